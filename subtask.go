package weir

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/unkeyed"
	"github.com/weir/weir/internal/watermark"
	"github.com/weir/weir/state"
)

// These let Weir's other packages reach a subtask and its operator state.
type (
	subtaskHandle = engine.Handle
	listsHandle   = unkeyed.Handle
)

// A Subtask is one parallel instance of an operator, from one start to the next
// failure. All its functions and hooks run on one goroutine, and only they may use it.
type Subtask[Out any] struct {
	subtaskHandle
	listsHandle
	c   *engine.Context
	out *engine.Output[Out]
}

// A Scope is a [*Subtask] or an [*Operator], whatever its types. Only Weir implements it.
type Scope interface {
	engine.Scope
	state.Scope
}

func newSubtask[Out any](c *engine.Context, pipe *engine.Pipe) Subtask[Out] {
	return Subtask[Out]{engine.HandleOf(c), unkeyed.HandleOf(c.Lists), c, engine.NewOutput[Out](c, pipe)}
}

// Emit sends a copy of v on, with the event time of the record or timer being
// processed. Changing v afterwards, or anything that it refers to, has no effect.
func (op *Subtask[Out]) Emit(v Out) { op.out.Emit(v) }

// EmitAt is [Subtask.Emit] with another event time. One that is not after the
// watermark makes the record late.
func (op *Subtask[Out]) EmitAt(v Out, at time.Time) { op.out.EmitAt(v, watermark.Millis(at)) }

// Time returns the event time of the record or timer being processed, or the zero
// time if it has none.
func (op *Subtask[Out]) Time() time.Time { return watermark.Time(op.c.Time()) }

// Watermark returns the event time up to which the input is complete. That is the
// zero time at first, and [EndOfTime] once the input has ended.
func (op *Subtask[Out]) Watermark() time.Time { return watermark.Time(op.c.Watermark()) }

// Now returns the processing time. The clock is read once for each batch.
func (op *Subtask[Out]) Now() time.Time { return watermark.Time(op.c.Now().UnixMilli()) }

// Index returns which subtask this is, from 0 to the parallelism less one.
func (op *Subtask[Out]) Index() int { return op.c.Index }

// Parallelism returns the number of the operator's subtasks.
func (op *Subtask[Out]) Parallelism() int { return op.c.Parallelism }

// Logger returns the job's logger, with the operator and subtask as attributes.
func (op *Subtask[Out]) Logger() *slog.Logger { return op.c.Logger() }

// OnInitialize adds a hook that runs when operator state has been loaded, before
// any record. Restored says whether it came from a checkpoint. Hooks of this kind
// and those of [Subtask.OnOpen] run in the order in which they were added.
func (op *Subtask[Out]) OnInitialize(hook func(restored bool) error) {
	op.OnOpen(func(context.Context) error { return hook(op.c.Restored) })
}

// OnOpen adds a hook that runs before any record, to acquire resources. The
// context is cancelled when the subtask ends.
func (op *Subtask[Out]) OnOpen(hook func(context.Context) error) {
	op.c.Declaring("a hook")
	op.c.OnOpen = append(op.c.OnOpen, hook)
}

// OnClose adds a hook that runs when the subtask ends, however it does: also if an
// open hook failed or never ran. The last one added runs first. It must not emit.
func (op *Subtask[Out]) OnClose(hook func(context.Context) error) {
	op.c.OnClose = append(op.c.OnClose, hook)
}

// OnSnapshot adds a hook that runs just before operator state is saved for a
// checkpoint. What it emits is inside that checkpoint; since the last one comes
// after the end of input, an operator that emits here should in [Subtask.OnEnd] too.
func (op *Subtask[Out]) OnSnapshot(hook func(checkpoint uint64) error) {
	op.c.Declaring("a hook")
	op.c.OnSnapshot = append(op.c.OnSnapshot, func(b connector.Barrier) error { return hook(b.Checkpoint) })
}

// OnCheckpointComplete adds a hook that runs when the job can no longer fall back
// behind a checkpoint. Calls may be lost; a later one covers the earlier. It must
// not emit.
func (op *Subtask[Out]) OnCheckpointComplete(hook func(checkpoint uint64) error) {
	op.c.Declaring("a hook")
	op.c.OnComplete = append(op.c.OnComplete, hook)
}

// OnEnd adds a hook that runs when all input has ended, to emit what the operator
// has held back. It runs again if the job is restored from a later checkpoint, so
// it should clear the state that it emits. It has no key, and so only operator state: to
// flush each key of a stream with event time, set a timer at [EndOfTime].
func (op *Subtask[Out]) OnEnd(hook func() error) {
	op.c.Declaring("a hook")
	op.c.OnEnd = append(op.c.OnEnd, hook)
}

// A Metric is a number that an operator reports, for [Stats]. It is not state: it
// starts at zero in each process, and a restart does not take it back. Any
// goroutine may use it.
type Metric struct{ cell *metrics.Cell }

// Metric returns this subtask's share of the named metric.
func (op *Subtask[Out]) Metric(name string) Metric {
	if name == "" || strings.HasPrefix(name, metrics.Builtin) {
		op.c.Refuse(fmt.Errorf("a metric needs a name that does not start with %q", metrics.Builtin))
	}
	return Metric{op.c.Metric(name)}
}

// Add adds n, as to a counter.
func (m Metric) Add(n int64) { m.cell.Add(n) }

// Set replaces the value, as of a gauge.
func (m Metric) Set(n int64) { m.cell.Store(n) }
