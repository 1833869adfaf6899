package weir

import (
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/engine"
)

// These let Weir's other packages add operators to a job, and report mistakes in it.
type (
	graphHandle = engine.GraphHandle
	pipeHandle  = engine.PipeHandle
)

// A Job is the dataflow that a build function describes. Mistakes in it are
// collected, each with its file and line, and reported together when it starts.
type Job struct {
	graphHandle
	graph *engine.Graph
}

// A Stream is a sequence of records of type T. Any number of operators may read
// it, and each gets every record.
type Stream[T any] struct {
	pipeHandle
	pipe *engine.Pipe
	node *engine.Node // nil unless the stream is one operator's main output
}

func newStream[T any](g *engine.Graph) *Stream[T] { return streamOf[T](&engine.Pipe{Graph: g}) }

func streamOf[T any](p *engine.Pipe) *Stream[T] { return &Stream[T]{pipeHandle: p.Handle(), pipe: p} }

func (s *Stream[T]) input() *engine.Input { return engine.NewInput[T](s.pipe, engine.Forward) }

// Parallelism sets the number of subtasks of the operator that produces s, in
// place of the job's. Records keep their order only between operators of equal
// parallelism, or for one key from one subtask.
func (s *Stream[T]) Parallelism(n int) *Stream[T] {
	setParallelism(s.pipe.Graph, s.node, n)
	return s
}

func setParallelism(g *engine.Graph, node *engine.Node, n int) {
	switch {
	case node == nil:
		g.Errorf("a union or side output has no parallelism of its own")
	case n < 1:
		g.Errorf("%v: a parallelism must be at least 1, not %d", node, n)
	default:
		node.Parallelism = n
	}
}

// Read returns the records of a source. Its name identifies its positions in
// checkpoints. At most one timing may be given; without one the stream has no
// event time.
func Read[T any](job *Job, name string, source connector.Source[T], timing ...Timing[T]) *Stream[T] {
	var t Timing[T]
	if len(timing) > 0 {
		t = timing[0]
	}
	if len(timing) > 1 {
		job.graph.Errorf("source %q has %d timings, and can use only one", name, len(timing))
	}
	t.check(job.graph, name)
	out := newStream[T](job.graph)
	out.node = engine.AddSource(job.graph, name, out.pipe, source, t.spec)
	return out
}

// SkipBad makes the source of s, which must come straight from [Read], go on past
// malformed records and count them in [Stats]. Otherwise the first ends the job,
// with its position. A record without an event time is malformed too.
func (s *Stream[T]) SkipBad() *Stream[T] { return s.keepBad("SkipBad", nil) }

// BadTo is [Stream.SkipBad], and also sends the bytes, position and error of each
// malformed record to side, without an event time.
func (s *Stream[T]) BadTo(side *Side[connector.Bad]) *Stream[T] {
	if side == nil {
		s.pipe.Graph.Errorf("BadTo needs a side output, and was given nil")
		return s
	}
	return s.keepBad("BadTo", side.pipe)
}

func (s *Stream[T]) keepBad(method string, to *engine.Pipe) *Stream[T] {
	switch g := s.pipe.Graph; {
	case !s.node.IsSource():
		g.Errorf("%s applies only to the stream that Read returns", method)
	case s.node.KeepBad:
		g.Errorf("%v has been told twice what to do with malformed records", s.node)
	default:
		s.node.KeepBad, s.node.BadTo = true, to
	}
	return s
}

// Throttle returns source limited to perSecond records a second, in total over all
// subtasks. Zero is no limit. The result must be given to [Read] itself. Subtasks
// compete for the rate, so splits drift apart in event time without [Timing.Aligned].
func Throttle[T any](source connector.Source[T], perSecond float64) connector.Source[T] {
	return engine.Throttled[T]{Source: source, Rate: perSecond}
}

// An Output is a sink in a job.
type Output struct {
	graph *engine.Graph
	node  *engine.Node
}

// Write sends the records of s to a sink. Its name identifies its state in checkpoints.
func Write[T any](s *Stream[T], name string, sink connector.Sink[T]) *Output {
	return &Output{s.pipe.Graph, engine.AddSink(s.pipe.Graph, name, s.input(), sink)}
}

// Parallelism sets the number of the sink's subtasks, in place of the job's.
func (o *Output) Parallelism(n int) *Output {
	setParallelism(o.graph, o.node, n)
	return o
}

// Union returns the records of all the streams, in no particular order between
// them. It has event time if they all do.
func Union[T any](first *Stream[T], others ...*Stream[T]) *Stream[T] {
	out := newStream[T](first.pipe.Graph)
	out.pipe.Parts = append(out.pipe.Parts, first.pipe)
	for _, s := range others {
		out.pipe.Parts = append(out.pipe.Parts, s.pipe)
	}
	return out
}

// A KeyedStream is a stream in which all records of one key go to one subtask.
type KeyedStream[K comparable, T any] struct {
	graphHandle
	pipe *engine.Pipe
	key  func(T) K
	site string
	ok   bool // K can be a key
}

// KeyBy partitions s by key, for an operator that keeps state for each.
//
// A key is a string, an integer, a bool, a [time.Time], or an array or struct of
// those. Pointers, interfaces and floats are refused, since they might not find
// their state again in another process.
func KeyBy[T any, K comparable](s *Stream[T], key func(T) K) *KeyedStream[K, T] {
	g := s.pipe.Graph
	_, err := codec.NewKey[K]()
	if err != nil {
		g.Errorf("KeyBy: %w", err)
	}
	needs(g, "KeyBy", key == nil)
	return &KeyedStream[K, T]{g.Handle(), s.pipe, key, engine.Site(), err == nil}
}

func (s *KeyedStream[K, T]) input() *engine.Input { return engine.NewKeyedInput(s.pipe, s.key, s.site) }

// needs reports a function that is missing.
func needs(g *engine.Graph, operator string, missing bool) {
	if missing {
		g.Errorf("%s needs a function, and was given nil", operator)
	}
}
