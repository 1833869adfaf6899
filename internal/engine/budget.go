package engine

import (
	"context"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/metrics"
)

func divideMemory(s config.Settings) memory.Split {
	split := memory.Divide(memory.Budget(s.Memory), s.Backend != config.HashMap)
	if s.WorkingSet > 0 && s.Backend != config.HashMap {
		split.WorkingSets = s.WorkingSet
	}
	return split
}

// Memory returns how the run's budget is divided.
func (r *Run) Memory() memory.Split { return r.memory }

// batchBytes returns the size to which batches must keep, for all full channels to fit their share.
func (o *orders) batchBytes(share int64) int {
	channels := int64(1)
	for _, op := range o.plan.operators {
		for _, e := range op.out {
			from, to := o.countHere(e.from), o.countHere(e.to)
			if !o.pointwise(e) {
				channels += int64(from*o.parallelism(e.to) + (o.parallelism(e.from)-from)*to)
			} else if !o.chained(e.to) {
				channels += int64(from)
			}
		}
	}
	return int(min(share/channels/(softLimit+2), 1<<30))
}

const outgrownAdvice = "set " + config.KeyBackend + " to rocksdb to keep it on disk, or raise " + config.KeyMemory

// weigher returns the function that is told the weight of the operator's working
// set. State that has no store to go to draws a warning once it exceeds its share,
// and ends the job at the whole budget, which is better than being killed without a word.
func (c *Context) weigher() func(int64) {
	t, cell := c.task, c.Metric(metrics.WorkingSet)
	cell.Store(0)
	c.OnClose = append(c.OnClose, func(context.Context) error { t.weight.Add(-cell.Load()); return nil })
	return func(weight int64) {
		total := t.weight.Add(weight - cell.Swap(weight))
		// The weight is an estimate, so the heap has to bear it out.
		if t.settings.Backend != config.HashMap || total <= t.memory.WorkingSets || total <= t.memory.Budget && t.warned.Load() {
			return
		}
		switch total = min(total, memory.Heap()); {
		case total > t.memory.Budget:
			c.Fail(fault.Permanentf("keyed state takes about %d MB, and has outgrown the memory budget of %d MB: %s", total>>20, t.memory.Budget>>20, outgrownAdvice))
		case total > t.memory.WorkingSets && !t.warned.Swap(true):
			t.log.Warn("keyed state is outgrowing the memory budget: "+outgrownAdvice, "stateMB", total>>20, "budgetMB", t.memory.Budget>>20)
		}
	}
}
