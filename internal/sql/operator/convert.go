package operator

import (
	"github.com/weir/weir"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
)

// Convert adds a step between a job's own records and those of a query. Open returns, for one
// subtask, what sets a zero U to a record with its time. With timed, the input must have event time.
func Convert[T, U any](job *weir.Job, from *weir.Stream[T], name string, timed bool, open func() func(in *T, at int64, out *U) error) *weir.Stream[U] {
	stream := weir.NewSide[U](job, name).Stream()
	in := engine.NewInput[T](engine.PipeOf(from), engine.Forward)
	engine.GraphOf(job).Add(&engine.Node{Kind: name, Inputs: []*engine.Input{in}, Setup: func(c *engine.Context) {
		convert, out := open(), engine.NewOutput[U](c, engine.PipeOf(stream))
		var results []U
		c.AllInputsTimed = timed
		engine.Consume(c, in, func(records []T, times []int64) {
			results = append(results[:0], make([]U, len(records))...)
			for i := range records {
				if err := convert(&records[i], times[i], &results[i]); err != nil {
					c.Fail(fault.Permanent(err))
				}
			}
			out.Push(results, times)
		})
	}})
	return stream
}
