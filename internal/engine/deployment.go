package engine

import (
	"slices"
	"sync/atomic"

	"github.com/weir/weir/internal/checkpoint"
)

// A deployment is what the coordinator knows of the tasks of one layout.
type deployment struct {
	*layout
	hosts    []*Member // by slot
	states   []regionState
	attempts []uint64 // by region
	drained  []bool   // by task
	loaded   []int    // the channels that have ended, of each of the plan's loads
	dealers  map[*operator]*dealer

	// The latest checkpoint that was triggered, and that each task has answered.
	triggered atomic.Uint64
	answered  []atomic.Uint64
}

type regionState uint8

const (
	down regionState = iota
	up
	condemned // it is to be halted
)

func newDeployment(l *layout, hosts []*Member) *deployment {
	return &deployment{
		layout: l, hosts: hosts, states: make([]regionState, len(l.regions)), attempts: make([]uint64, len(l.regions)),
		drained: make([]bool, len(l.places)), answered: make([]atomic.Uint64, len(l.places)),
		loaded: make([]int, len(l.plan.loads)), dealers: map[*operator]*dealer{},
	}
}

func (d *deployment) live() checkpoint.Attempts {
	return slices.Compact(slices.Sorted(slices.Values(d.attempts)))
}

func (d *deployment) running(s subtask) bool {
	return s.index < d.parallelism(s.op) && d.states[d.placeOf(s.op, s.index).region] != down
}

func (d *deployment) regionsUp() (n int) {
	for i := 0; d != nil && i < len(d.states); i++ {
		if d.states[i] == up {
			n++
		}
	}
	return n
}

func (d *deployment) anyUp() bool { return d.regionsUp() > 0 }

// renumber gives the regions that are down their next attempt.
func (d *deployment) renumber(attempt uint64) {
	for region, state := range d.states {
		if state == down {
			d.attempts[region] = attempt
		}
	}
}

func (d *deployment) condemnAll() {
	for region, state := range d.states {
		if state == up {
			d.states[region] = condemned
		}
	}
}

// byHost lists the regions in a state under each host that has a part of them.
func (d *deployment) byHost(state regionState) map[*Member][]int {
	lists := map[*Member][]int{}
	for region, tasks := range d.regions {
		for i := 0; d.states[region] == state && i < len(tasks); i++ {
			m := d.hosts[d.places[tasks[i]].index]
			if list := lists[m]; len(list) == 0 || list[len(list)-1] != region {
				lists[m] = append(list, region)
			}
		}
	}
	return lists
}

func (d *deployment) drainedTasks() (events []checkpoint.Event) {
	for task, drained := range d.drained {
		if drained {
			events = append(events, checkpoint.Drained{Task: task})
		}
	}
	return events
}

// awaited names a task that has not answered the latest barrier. Tasks are in order of
// flow, so the first is the one that the others wait for. Any goroutine may call it.
func (d *deployment) awaited() string {
	for task := range d.answered {
		if d.answered[task].Load() < d.triggered.Load() {
			return d.places[task].name
		}
	}
	return ""
}
