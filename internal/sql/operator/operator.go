// Package operator is what a query runs as: one type for each kind of step, on the engine's
// keyed state and timers.
//
// A [Calc] comes before each keyed operator, and gives it exactly what it needs: the key in Head, the
// rest in Tail, and the time that it goes by as the record's event time. So the others evaluate almost
// nothing, and all that they emit is made of rows that they were given or hold.
//
// A retraction always follows the row that it takes back, by the same way: each is routed by the
// row's own values, and changes are never dealt out in turn. One whose row is unknown, because that
// has expired, is ignored.
package operator

import (
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/metrics"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
)

// A Stream is the output of an operator.
type Stream = *weir.Stream[row.Record]

// An Operator is a step of a query.
type Operator interface {
	// Add adds the operator to a job.
	Add(Site) Stream
}

// A Site is an operator's place in a job.
type Site struct {
	Job    *weir.Job
	Inputs []Stream
	// Name identifies the operator's state, or else says what it is.
	Name    string
	Meaning string
	// Layout identifies the columns of the output, for records in flight.
	Layout      expr.ID
	TTL         time.Duration
	Parallelism int // zero for the job's
	// Fold returns how many records may be folded before changes are passed on, or zero for none.
	// It is asked once the whole job is planned.
	Fold func() int
}

type output = engine.Output[row.Record]

func (at Site) newStream() (Stream, *engine.Pipe) {
	stream := weir.NewSide[row.Record](at.Job, string(at.Layout)).Stream()
	return stream, engine.PipeOf(stream)
}

// chain adds an operator without keyed state, which runs in the task of its input.
func chain[T any](at Site, from *weir.Stream[T], setup func(*engine.Context, *output) engine.Receiver[T]) Stream {
	stream, pipe := at.newStream()
	in := engine.NewInput[T](engine.PipeOf(from), engine.Forward)
	in.Borrows = true
	engine.GraphOf(at.Job).Add(&engine.Node{Kind: at.Name, Parallelism: at.Parallelism, Inputs: []*engine.Input{in}, Setup: func(c *engine.Context) {
		engine.Consume(c, in, setup(c, engine.NewOutput[row.Record](c, pipe)))
	}})
	return stream
}

// A subtask is one instance of a keyed operator.
type subtask struct {
	*engine.Context
	table   *keyed.Table[row.Row]
	out     *output
	ttl     keyed.TTL
	fold    int
	late    *metrics.Cell
	builder row.Builder
}

// A handler takes one record, with its key current.
type handler func(row.Record)

// shuffle adds a keyed operator. Setup returns a handler for each input.
func (at Site) shuffle(setup func(*subtask) []handler) Stream {
	stream, pipe := at.newStream()
	var inputs []*engine.Input
	for _, in := range at.Inputs {
		inputs = append(inputs, engine.NewKeyedInput(engine.PipeOf(in), func(r row.Record) row.Row { return r.Head }, at.Name))
	}
	node := engine.GraphOf(at.Job).AddNamed(&engine.Node{Kind: "operator", Name: at.Name, Meaning: at.Meaning, Parallelism: at.Parallelism, Inputs: inputs})
	node.Setup = func(c *engine.Context) {
		c.TimeOptional = true // the planner has checked; and no input may be left out of the end of time
		s := &subtask{Context: c, table: engine.Keyed[row.Row](c), ttl: keyed.TTL{Millis: at.TTL.Milliseconds()}, fold: at.Fold()}
		s.out, s.late = engine.NewOutput[row.Record](c, pipe), c.Metric(metrics.LateRecords)
		for i, handle := range setup(s) {
			engine.ConsumeKeyed(c, s.table, inputs[i], func(r row.Record) error { handle(r); return nil })
		}
	}
	return stream
}

func (s *subtask) emit(head, tail row.Row, kind row.Kind) {
	s.out.Emit(row.Record{Head: head, Tail: tail, Kind: kind})
}

// update emits both halves of an update in one batch, where a sink can see that they belong together.
func (s *subtask) update(head, before, after row.Row) {
	s.out.Together(2)
	s.emit(head, before, row.Before)
	s.emit(head, after, row.After)
}

// word returns a row of one word.
func (s *subtask) word(v int64) row.Row {
	s.builder.Begin(1)
	s.builder.SetWord(0, v)
	return s.builder.End()
}

func values[V any](s *subtask, name string, ttl keyed.TTL) *keyed.Values[V] {
	return keyed.NewValues[V](s.table.Space, keyed.Declaration{Name: name, Kind: "value", TTL: ttl})
}

func maps[S comparable, V any](s *subtask, name string, ttl keyed.TTL) *keyed.Maps[S, V] {
	return keyed.NewMaps[S, V](s.table.Space, keyed.Declaration{Name: name, Kind: "map", TTL: ttl})
}

// forever is the TTL of state that time itself cleans up.
var forever keyed.TTL

func signOf(k row.Kind) int64 { return 1 - 2*int64(k&1) }

// check ends the job if an expression has failed, since it would again.
func check(c *engine.Context, f *expr.Failure) {
	if f != nil {
		c.Fail(fault.Permanent(f))
	}
}

// Union passes on the records of all its inputs.
type Union struct{}

// Add implements [Operator].
func (Union) Add(at Site) Stream { return weir.Union(at.Inputs[0], at.Inputs[1:]...) }

// Shuffle sends the records of each key to one subtask.
type Shuffle struct{}

// Add implements [Operator].
func (Shuffle) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler { return []handler{s.out.Emit} })
}

// Beat sends the marks that end mini-batches.
type Beat time.Duration

// Add implements [Operator].
func (b Beat) Add(at Site) Stream {
	return chain(at, at.Inputs[0], func(c *engine.Context, out *output) engine.Receiver[row.Record] {
		c.Beat(time.Duration(b))
		return out.Push
	})
}
