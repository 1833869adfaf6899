package operator

import (
	"reflect"
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/gotype"
	"github.com/weir/weir/internal/sql/row"
)

// Values is a table whose records are Go values. No row is made of one: each [Calc] loads from it just what it reads.
type Values interface {
	// Scan adds the table to a job, and returns what stands in for each Calc of its records.
	Scan(Scan, Site) func(Calc) Operator
}

// ValuesOf is its Own source, or else a Stream, of a type U that begins with a record.
type ValuesOf[U any] struct {
	// Source gives the same records as rows, for lookups.
	connector.Source[row.Record]
	Own    connector.Source[U]
	Stream *weir.Stream[U]
	Record reflect.Type
	Kind   func(*U) row.Kind // nil for inserts
}

// Scan implements [Values].
func (v ValuesOf[U]) Scan(o Scan, at Site) func(Calc) Operator {
	open := func() batcher[U] {
		return &valueBatcher[U]{Loader: gotype.NewLoader[U](v.Record, o.Columns), kind: v.Kind}
	}
	if v.Stream == nil {
		v.Stream = scan(o, at, v.Own, open)
	}
	return func(c Calc) Operator {
		c.In.Tail = nil // no record has such a row to pass on
		return valueCalc[U]{c, v.Stream, open}
	}
}

type valueCalc[U any] struct {
	Calc
	from *weir.Stream[U]
	open func() batcher[U]
}

func (o valueCalc[U]) Add(at Site) Stream { return addCalc(o.Calc, at, o.from, o.open) }

type valueBatcher[U any] struct {
	*gotype.Loader[U]
	kind  func(*U) row.Kind
	blank []row.Record
}

func (b *valueBatcher[U]) Load() func(*expr.Expr) expr.Kernel { return b.Kernel }

func (b *valueBatcher[U]) Records(batch []U) []row.Record {
	b.Batch, b.blank = batch, slices.Grow(b.blank[:0], len(batch))[:len(batch)]
	for i := 0; b.kind != nil && i < len(batch); i++ {
		b.blank[i].Kind = b.kind(&batch[i])
	}
	return b.blank
}

// Convert adds a step from a query's records to a job's own. Open returns, for one subtask, what sets a zero U to a record.
func Convert[U any](job *weir.Job, from Stream, open func() func(row.Record, *U) error) *weir.Stream[U] {
	stream := weir.NewSide[U](job, "rows").Stream()
	in := engine.NewInput[row.Record](engine.PipeOf(from), engine.Forward)
	engine.GraphOf(job).Add(&engine.Node{Kind: "Query", Inputs: []*engine.Input{in}, Setup: func(c *engine.Context) {
		convert, out := open(), engine.NewOutput[U](c, engine.PipeOf(stream))
		var results []U
		engine.Consume(c, in, func(records []row.Record, times []int64) {
			results = append(results[:0], make([]U, len(records))...)
			for i, r := range records {
				if err := convert(r, &results[i]); err != nil {
					c.Fail(fault.Permanent(err))
				}
			}
			out.Push(results, times)
		})
	}})
	return stream
}
