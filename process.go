package weir

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/watermark"
)

// keyedHandle lets package state reach an operator's keyed state.
type keyedHandle = keyed.Handle

// An Operator is one subtask of a keyed operator. While it processes a record or a
// timer there is a current key, to which its state and timers apply. It has all that a [Subtask]
// has, such as [Subtask.Emit].
type Operator[K comparable, Out any] struct {
	Subtask[Out]
	keyedHandle
	table *keyed.Table[K]
}

// Key returns the current key.
func (op *Operator[K, Out]) Key() K { return op.table.Key() }

// Process applies a stateful function to each record of a keyed stream. The name
// identifies the operator's state in checkpoints.
//
// Setup is called once for each subtask, and again whenever that restarts. It
// declares state, timers and hooks, and returns the function that takes records.
// An error from that function restarts the job from its last checkpoint, unless it
// is [Permanent].
//
//	totals := weir.Process(byCard, "total", func(op *weir.Operator[string, int64]) func(Payment) error {
//		total := state.NewValue[int64](op, "total")
//		return func(p Payment) error {
//			total.Set(total.Get() + p.Cents)
//			op.Emit(total.Get())
//			return nil
//		}
//	})
func Process[K comparable, In, Out any](s *KeyedStream[K, In], name string, setup func(*Operator[K, Out]) func(In) error) *Stream[Out] {
	in := s.input()
	return keyedOperator(s.pipe.Graph, name, s.ok, setup == nil, []*engine.Input{in}, func(op *Operator[K, Out]) {
		consume(op, in, setup(op))
	})
}

// Process2 is [Process] for two streams, which share each key's state and timers.
// The watermark is the lesser of theirs; a stream that has no event time has no
// say in it.
func Process2[K comparable, A, B, Out any](a *KeyedStream[K, A], b *KeyedStream[K, B], name string,
	setup func(*Operator[K, Out]) (func(A) error, func(B) error),
) *Stream[Out] {
	inA, inB := a.input(), b.input()
	return keyedOperator(a.pipe.Graph, name, a.ok, setup == nil, []*engine.Input{inA, inB}, func(op *Operator[K, Out]) {
		processA, processB := setup(op)
		consume(op, inA, processA)
		consume(op, inB, processB)
	})
}

func keyedOperator[K comparable, Out any](g *engine.Graph, name string, keyOK, noSetup bool, inputs []*engine.Input, setup func(*Operator[K, Out])) *Stream[Out] {
	needs(g, "Process", noSetup)
	out := newStream[Out](g)
	out.node = g.AddNamed(&engine.Node{Kind: "operator", Name: name, Inputs: inputs, Setup: func(c *engine.Context) {
		if !keyOK || noSetup {
			engine.NewOutput[Out](c, out.pipe) // only so that the rest of the job can be checked
			return
		}
		table := engine.Keyed[K](c)
		setup(&Operator[K, Out]{newSubtask[Out](c, out.pipe), keyed.HandleOf(table.Space), table})
	}})
	return out
}

var errNoFunction = errors.New("its setup function returned nil")

func consume[K comparable, In, Out any](op *Operator[K, Out], in *engine.Input, process func(In) error) {
	if process == nil {
		op.c.Fail(errNoFunction)
	}
	engine.ConsumeKeyed(op.c, op.table, in, process)
}

// ProcessUnkeyed is [Process] for a stream without keys. The operator can keep
// operator state, but neither keyed state nor timers.
func ProcessUnkeyed[In, Out any](s *Stream[In], name string, setup func(*Subtask[Out]) func(In) error) *Stream[Out] {
	g := s.pipe.Graph
	in, out := s.input(), newStream[Out](g)
	needs(g, "ProcessUnkeyed", setup == nil)
	out.node = g.AddNamed(&engine.Node{Kind: "operator", Name: name, Inputs: []*engine.Input{in}, Setup: func(c *engine.Context) {
		op := newSubtask[Out](c, out.pipe)
		if setup == nil {
			return
		}
		process := setup(&op)
		if process == nil {
			c.Fail(errNoFunction)
		}
		engine.ConsumeEach(c, in, process)
	}})
	return out
}

// A Timer calls a function for a key at the times that were set for that key.
// Times have millisecond resolution, and setting one twice is setting it once.
// Timers are state: they survive failures and move with their key.
type Timer struct{ timers *keyed.Timers }

// EventTimer declares a timer that fires when the watermark reaches its time, as
// all do when the input ends. What fire emits has that time. Like a state, a timer
// is known in checkpoints by its name.
func (op *Operator[K, Out]) EventTimer(name string, fire func(at time.Time) error) Timer {
	return op.timer(name, true, fire)
}

// ProcessingTimer declares a timer that fires when the clock reaches its time, or
// on the restore after that. What fire emits has no event time. Those that are
// still set when the input ends never fire.
func (op *Operator[K, Out]) ProcessingTimer(name string, fire func(at time.Time) error) Timer {
	return op.timer(name, false, fire)
}

func (op *Operator[K, Out]) timer(name string, eventTime bool, fire func(time.Time) error) Timer {
	if fire == nil {
		op.c.Refuse(errors.New("a timer needs a function, and was given nil"))
	}
	return Timer{keyed.NewTimers(op.table.Space, name, eventTime, func(at int64) error { return fire(watermark.Time(at)) })}
}

// Set makes the timer fire for the current key at the given time.
func (t Timer) Set(at time.Time) { t.timers.Set(watermark.Millis(at)) }

// Delete undoes a Set for the current key.
func (t Timer) Delete(at time.Time) { t.timers.Delete(watermark.Millis(at)) }

// Clear undoes every Set for the current key.
func (t Timer) Clear() { t.timers.Clear() }
