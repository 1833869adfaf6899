package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/fault"
)

// A layout is a plan at one parallelism. The coordinator and each host work it out alike.
//
// The subtasks of one index, of all operators, make up a slot, and are in one process.
// A region is tasks that channels connect, and which therefore restart together.
type layout struct {
	plan  *Plan
	width int // the parallelism of operators that have none of their own
	slots int

	places     []taskPlace       // in order of flow
	first      map[*operator]int // the task of each one's first subtask; the others follow
	regions    [][]int
	committers []int // by index, a task with a transactional sink

	described []checkpoint.Operator
	// Where manifests list each named operator, and the records in flight to an operator.
	entries, inFlightEntries map[*operator]int
}

// A taskPlace is where a task stands in a layout.
type taskPlace struct {
	id, index, region int
	head              *operator
	name              string
}

func (l *layout) parallelism(op *operator) int { return cmp.Or(op.Parallelism, l.width) }

// pointwise reports whether each subtask of the edge feeds only its namesake.
func (l *layout) pointwise(e *edge) bool {
	return e.input.Route == Forward && l.parallelism(e.from) == l.parallelism(e.to)
}

// chained reports whether op runs in the tasks of the operator that feeds it.
func (l *layout) chained(op *operator) bool {
	return !op.probe.PacesInput && len(op.in) == 1 && l.pointwise(op.in[0])
}

func (l *layout) placeOf(op *operator, subtask int) taskPlace { return l.places[l.first[op]+subtask] }

func (e *environment) layOut(p *Plan, parallelism int) (*layout, error) {
	l := &layout{plan: p, width: min(parallelism, e.keyGroups), first: map[*operator]int{}}
	for _, op := range p.operators {
		if l.chained(op) {
			l.first[op] = l.first[op.in[0].from]
			continue
		}
		n := l.parallelism(op)
		l.first[op], l.slots = len(l.places), max(l.slots, n)
		for i := range n {
			l.places = append(l.places, taskPlace{id: len(l.places), index: i, head: op, name: fmt.Sprintf("%v (%d/%d)", op, i+1, n)})
		}
	}
	l.findRegions()
	return l, l.describe(e.settings.Unaligned)
}

func (l *layout) findRegions() {
	leader := make([]int, len(l.places)) // a lower task of the same region, or itself
	for i := range leader {
		leader[i] = i
	}
	find := func(i int) int {
		for ; leader[i] != i; i = leader[i] {
			leader[i] = leader[leader[i]]
		}
		return i
	}
	unite := func(a, b int) {
		a, b = find(a), find(b)
		leader[max(a, b)] = min(a, b)
	}
	join := func(op *operator, with, step int) {
		for i := range l.parallelism(op) {
			unite(l.first[op]+i, with+i*step)
		}
	}
	for _, op := range l.plan.operators {
		for _, e := range op.in {
			if l.pointwise(e) {
				join(op, l.first[e.from], 1)
			} else {
				join(op, l.first[e.from], 0)
				join(e.from, l.first[op], 0)
			}
		}
		if op.sink == nil {
			continue
		}
		if _, ok := op.sink.connector.(connector.Coupled); ok {
			join(op, l.first[op], 0)
		}
		// An owner does not name its sink, and one sink may come upon another's transactions.
		// So all with one index must be of one attempt.
		if _, ok := op.sink.connector.(connector.Transactional); ok {
			for i := range l.parallelism(op) {
				if i == len(l.committers) {
					l.committers = append(l.committers, l.first[op]+i)
				}
				unite(l.committers[i], l.first[op]+i)
			}
		}
	}
	for i := range l.places {
		region := l.places[find(i)].region
		if find(i) == i {
			region, l.regions = len(l.regions), append(l.regions, nil)
		}
		l.places[i].region, l.regions[region] = region, append(l.regions[region], i)
	}
}

// describe lays out the manifests.
func (l *layout) describe(unaligned bool) error {
	l.entries, l.inFlightEntries = map[*operator]int{}, map[*operator]int{}
	for _, op := range l.plan.operators {
		if op.Name != "" {
			l.entries[op], l.described = len(l.described), append(l.described, op.describe())
		}
	}
	for i := 0; i < len(l.plan.operators) && unaligned; i++ {
		d, overtaken, err := l.describeInFlight(l.plan.operators[i])
		if err != nil {
			return err
		}
		if overtaken {
			l.inFlightEntries[l.plan.operators[i]], l.described = len(l.described), append(l.described, d)
		}
	}
	return nil
}

// A Feature is one thing about a plan that all processes of a cluster must agree on.
type Feature struct {
	What string // for people
	Sum  uint32 // of the types that are involved
}

// Shape lists the plan's features. It fails if the plan cannot span processes.
func (p *Plan) Shape() ([]Feature, error) {
	shape := []Feature{{What: fmt.Sprintf("the job %q", p.name)}}
	for _, op := range p.operators {
		what := fmt.Sprintf("%s %q", op.Kind, op.Name)
		if identity := op.identity(); identity != "" {
			what += " of " + identity
		}
		if op.Parallelism > 0 {
			what += fmt.Sprint(" at parallelism ", op.Parallelism)
		}
		details, err := json.Marshal(op.describe())
		for _, e := range op.in {
			details = fmt.Appendf(details, " %d %q %d %d %t", e.from.id, e.pipe.Name, slices.Index(op.Inputs, e.input), e.input.Route, e.input.First)
			if err != nil || e.input.Route == Forward && e.from.Parallelism == op.Parallelism {
				continue // it never leaves its slot
			}
			schema, schemaErr := e.input.cargo.schema()
			if schemaErr != nil {
				return nil, fault.Permanentf("%s: a cluster must encode the records on their way to %v: %w", op.site, op, schemaErr)
			}
			var encoded []byte
			encoded, err = json.Marshal(schema)
			details = append(details, encoded...)
		}
		if err != nil {
			return nil, err
		}
		shape = append(shape, Feature{what, checkpoint.Checksum(fmt.Append(details, op.probe.PacesInput, op.timed))})
	}
	return shape, nil
}
