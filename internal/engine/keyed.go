package engine

import (
	"time"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/watermark"
)

// Keyed makes the operator a keyed one, and returns its working set. It must come
// first in the setup function, and K must have been found fit to be a key.
func Keyed[K comparable](c *Context) *keyed.Table[K] {
	key, err := codec.NewKey[K]()
	c.Check(err)
	table := keyed.NewTable(key, keyed.Options{
		Host: c, KeyGroups: c.task.keyGroups, ObjectReuse: c.task.settings.ObjectReuse,
		Owned: keygroup.RangeOf(c.Index, c.task.keyGroups, c.Parallelism),
	})
	c.space, c.time, c.Worker = table.Space, &table.Time, &timerWorker{c: c}
	c.OnProgress = func(p Progress) { table.Advance(p.Watermark) }
	return table
}

// ConsumeKeyed declares how the operator takes an input from [NewKeyedInput].
func ConsumeKeyed[K comparable, T any](c *Context, table *keyed.Table[K], in *Input, process func(T) error) {
	space := table.Space
	c.addInlet(in, inlet{deliver: func(p *packet, from, to int) {
		defer c.task.guard(c.label)
		c.checkOpen()
		b := p.batch.(*batch[K, T])
		for ; from < to; from += keyed.Run {
			end := min(from+keyed.Run, to)
			records, times := b.records[from:end], b.times[from:end]
			sample(c, table, b.keys[from:end], b.digests[from:end])
			slots, upcoming := table.Resolve(b.keys[from:end], b.digests[from:end]), b.digests[end:b.size]
			for i, slot := range slots {
				if space.Anticipate(slots, i); i < len(upcoming) {
					table.Expect(upcoming[i])
				}
				space.Enter(slot, times[i])
				if err := process(records[i]); err != nil {
					c.Fail(err)
				}
			}
		}
		if space.Leave(); c.AfterBatch != nil {
			c.AfterBatch()
		}
		c.flush()
	}})
}

// sample counts a run of records, and has one of their keys stand for all.
func sample[K comparable](c *Context, table *keyed.Table[K], keys []K, digests []codec.Digest) {
	c.in.Add(int64(len(keys)))
	m := &c.task.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	i := m.hot.Pick(len(keys))
	m.hot.Add(c.task.now, digests[i].Hash, len(keys), func(b []byte) []byte { return table.AppendKey(b, &keys[i]) })
}

// A timerWorker fires a keyed operator's timers, a slice at a time. While
// event-time timers are due it holds back both records and the watermark.
type timerWorker struct {
	c      *Context
	behind bool
}

func (w *timerWorker) Work(limit int) bool {
	c := w.c
	fired, more := c.space.FireEventTimers(limit)
	if w.behind = more; !more {
		p := c.progress
		p.Watermark, p.Reached = watermark.Add(p.Watermark, -c.HoldBack), watermark.Add(p.Reached, -c.HoldBack)
		c.Announce(p)
	}
	if !c.task.drained { // as in Flink, processing time ends with the input
		firedToo, moreToo := c.space.FireProcessingTimers(limit)
		fired, more = fired || firedToo, more || moreToo
	}
	c.task.filled = more
	return fired
}

func (w *timerWorker) Room() int {
	if w.behind {
		return 0
	}
	return maxBatch
}

func (w *timerWorker) Drained() bool { return !w.behind }

func (w *timerWorker) NextWork() time.Time {
	if at, ok := w.c.space.NextWake(); ok && !w.c.task.drained {
		return time.UnixMilli(at)
	}
	return time.Time{}
}
