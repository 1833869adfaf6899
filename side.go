package weir

import "github.com/weir/weir/internal/engine"

// A Side is an extra output, into which any number of operators may emit. Its
// records have the same guarantees as all others.
type Side[T any] struct{ pipe *engine.Pipe }

// NewSide declares a side output. The name is for messages.
func NewSide[T any](job *Job, name string) *Side[T] {
	if name == "" {
		job.graph.Errorf("a side output needs a name")
	}
	return &Side[T]{&engine.Pipe{Graph: job.graph, Name: name}}
}

// Emitter returns the function with which op emits to the side output, as
// [Subtask.Emit] does to its main one. Call it in the operator's setup function.
func (s *Side[T]) Emitter(op Scope) func(T) {
	return engine.NewOutput[T](engine.ContextOf(op), s.pipe).Emit
}

// Stream returns all that is emitted to the side output.
func (s *Side[T]) Stream() *Stream[T] { return streamOf[T](s.pipe) }
