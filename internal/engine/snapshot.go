package engine

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/internal/checkpoint"
	"github.com/weir/weir/internal/keygroup"
	"github.com/weir/weir/internal/store/changelog"
	"github.com/weir/weir/internal/watermark"
)

func (c *Context) groups() keygroup.Range {
	return keygroup.RangeOf(c.Index, c.task.keyGroups, c.Parallelism)
}

// writer names this subtask as the writer of a manifest entry's files.
func (c *Context) writer(entry int) checkpoint.Writer {
	o := c.task.owner
	return checkpoint.Writer{Epoch: o.Epoch, Run: o.Run, Attempt: o.Attempt, Operator: entry, Subtask: c.Index}
}

// openLog starts the log of keyed state that is all in memory, or else that of records in flight.
func (c *Context) openLog(entry int, keyed bool) *changelog.Log {
	t, store := c.task, c.task.store
	if keyed && c.shelf != nil {
		store = c.shelf.Tee(store)
	}
	log := changelog.New(t.ctx, changelog.Options{
		Store: store, Writer: c.writer(entry), Groups: c.groups(), Wake: t.waker.wake,
		Incremental: keyed && t.settings.Incremental, Inline: t.settings.InlineThreshold,
	})
	c.OnClose = append(c.OnClose, func(context.Context) error { log.Close(); return nil })
	return log
}

// open restores the operator's state and runs its open hooks.
func (c *Context) open() {
	t := c.task
	stored := t.from.Manifest.Operator(c.op.Name)
	if stored != nil {
		c.call(func() error { return c.restore(stored) })
	}
	if c.space != nil {
		c.call(func() error { return c.openKeyed(stored) })
	}
	if stored := t.from.Manifest.InFlightTo(strconv.Itoa(c.op.id)); stored != nil {
		c.call(func() error { return c.loadInFlight(stored) })
	}
	if entry, ok := t.inFlightEntries[c.op]; ok {
		t.inFlight = c.openLog(entry, false)
	}
	for _, hook := range c.OnOpen {
		c.call(func() error { return hook(t.ctx) })
	}
}

func (c *Context) restore(stored *checkpoint.Operator) error {
	c.Restored = true
	if err := c.Lists.Restore(stored); err != nil {
		return err
	}
	if c.space == nil && c.op.source == nil && len(stored.Subtasks) > 0 { // a source keeps one for each split
		c.progress.Watermark = watermark.End
		for _, sub := range stored.Subtasks {
			c.progress.Watermark = min(c.progress.Watermark, sub.Watermark)
		}
	}
	return nil
}

// snapshot returns the operator's part of a checkpoint, without the keyed state.
func (c *Context) snapshot() checkpoint.Part {
	part := checkpoint.Part{Operator: c.task.entries[c.op], Index: c.Index}
	part.Watermark = c.progress.Watermark
	c.call(func() (err error) {
		part.Items, err = c.Lists.Snapshot()
		return err
	})
	return part
}

// A receipt gathers a task's uploads for one checkpoint, and reports when all have ended.
type receipt struct {
	task    *task
	mu      sync.Mutex
	ack     checkpoint.Ack
	expires time.Time
	awaited int
	err     error
}

func (r *receipt) expect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.awaited++
}

func (r *receipt) done(written int64, err error) {
	r.mu.Lock()
	r.ack.Written, r.err, r.awaited = r.ack.Written+written, cmp.Or(r.err, err), r.awaited-1
	last := r.awaited == 0
	r.mu.Unlock()
	if !last {
		return
	}
	t := r.task
	if r.ack.Passage = t.meter.passed(r.ack.ID); r.err != nil {
		t.report(wrap(checkpoint.Decline{ID: r.ack.ID, Task: t.id, Err: fmt.Errorf("%s: %w", t.name, r.err)}))
		return
	}
	for i := range r.ack.Parts {
		part := &r.ack.Parts[i]
		if part.Attempt = t.owner.Attempt; part.NextBatch != 0 {
			part.Batcher = t.batcher.Writer.Subtask
		}
	}
	if !r.expires.IsZero() {
		r.ack.Lasts = cmp.Or(time.Until(r.expires), -1)
	}
	t.report(wrap(r.ack))
}

// cut takes the task's part of a checkpoint, and passes the barrier on. If that
// overtakes records, overtaken records them.
func (t *task) cut(b barrier, overtaken func()) {
	t.meter.change(func() { t.meter.passage(b.Checkpoint).Aligned = time.Now() })
	if t.overrides.BeforeCut != nil {
		t.overrides.BeforeCut(t.ctx, t.name, b.Checkpoint)
	}
	head, r := t.chain[0], &receipt{task: t, ack: checkpoint.Ack{ID: b.Checkpoint, Task: t.id}, awaited: 1}
	if t.gate != nil {
		r.ack.Processed, t.gate.processed = t.gate.processed, 0
	}
	for _, c := range t.chain {
		for _, hook := range c.OnSnapshot {
			c.call(func() error { return hook(b.Barrier) })
		}
		if c.op.Name != "" {
			r.ack.Parts = append(r.ack.Parts, c.snapshot())
		}
	}
	t.broadcast(&packet{kind: barrierPacket, barrier: b})
	t.stopped, r.expires, t.expires = b.Last, t.expires, time.Time{}

	if t.inFlight != nil {
		r.ack.Parts = append(r.ack.Parts, checkpoint.Part{Operator: t.inFlightEntries[head.op], Index: head.Index})
		part := &r.ack.Parts[len(r.ack.Parts)-1]
		r.expect()
		if t.inFlight.Begin(0, 0); overtaken != nil {
			overtaken()
		}
		ending := changelog.Ending{Done: func(chain changelog.Chain, err error) {
			part.Groups, r.ack.Persisted = head.groups(), chain.Written
			chain.Fill(&part.Subtask)
			r.done(chain.Written, err)
		}}
		for !t.inFlight.Seal(ending) {
		}
	}
	if head.space != nil {
		part := &r.ack.Parts[0]
		r.expect()
		head.call(func() error {
			head.space.Cut(&part.Subtask, func(written int64, err error) {
				if err == nil && head.shelf != nil {
					head.shelf.Register(b.Checkpoint, &part.Subtask)
				}
				r.done(written, err)
			})
			return nil
		})
	}
	t.meter.change(func() { t.meter.passage(b.Checkpoint).Cut = time.Now() })
	r.done(0, nil)
}

// complete acts on the news that a checkpoint is complete.
func (t *task) complete(id uint64) {
	for _, c := range t.chain {
		for _, hook := range c.OnComplete {
			c.call(func() error { return hook(id) })
		}
	}
	t.report(wrap(checkpoint.Committed{ID: id, Task: t.id}))
}
