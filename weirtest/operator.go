package weirtest

import (
	"context"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/fault"
)

// Operator returns the build function of a job that passes in through one operator
// to a sink named "out". Times and watermarks are those that the test sets.
func Operator[In, Out any](in *Source[In], operator func(*weir.Stream[In]) *weir.Stream[Out]) func(*weir.Job) {
	return func(job *weir.Job) { Write(operator(in.Read(job)), "out") }
}

// Read is [weir.Read] for a job that exists only in a test. Without a timing, times
// and watermarks are those that the test sets: see [weir.SourceWatermarks].
func (s *Source[T]) Read(job *weir.Job, timing ...weir.Timing[T]) *weir.Stream[T] {
	if len(timing) == 0 {
		timing = append(timing, weir.SourceWatermarks[T]())
	}
	return weir.Read(job, s.name, absentSource[T]{}, timing...)
}

// Write is [weir.Write] for a job that exists only in a test.
func Write[T any](s *weir.Stream[T], name string) *weir.Output {
	return weir.Write(s, name, absentSink[T]{})
}

// These hold a place in a job until the kit fills it.
type (
	absentSource[T any] struct{ connector.Source[T] }
	absentSink[T any]   struct{}
)

func (absentSource[T]) Splits(context.Context) ([]connector.Split, error) {
	return nil, errAbsent("pass its input to Run or Verify as an option")
}

func (absentSink[T]) Open(context.Context, *connector.Task, [][]byte) (connector.Writer[T], error) {
	return nil, errAbsent("it cannot be kept")
}

func errAbsent(remedy string) error {
	return fault.Permanentf("it works only where weirtest replaces it: %s", remedy)
}
