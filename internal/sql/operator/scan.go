package operator

import (
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// A Scan reads a table. Time is worked out inside the source, so that each split has its own watermark.
type Scan struct {
	table.Source
	Columns []*expr.Expr
	// Time is the event time, or nil. The watermark is Lag behind the latest, or else the
	// greatest value of Watermark, which may read TimeColumn.
	Time, TimeColumn, Watermark *expr.Expr
	Lag                         time.Duration
}

// Add implements [Operator].
func (o Scan) Add(at Site) Stream {
	return scan(o, at, o.Source.Source, func() batcher[row.Record] { return rows{} })
}

// A batcher lets programs read batches of T, on one goroutine.
type batcher[T any] interface {
	// Load returns the Load of a program.
	Load() func(*expr.Expr) expr.Kernel
	// Records makes a batch the one that is loaded from, and returns the records to begin a program with.
	Records([]T) []row.Record
}

type rows struct{}

func (rows) Load() func(*expr.Expr) expr.Kernel {
	return func(*expr.Expr) expr.Kernel { return nil }
}

func (rows) Records(batch []row.Record) []row.Record { return batch }

func scan[T any](o Scan, at Site, source connector.Source[T], open func() batcher[T]) *weir.Stream[T] {
	var timings []weir.Timing[T]
	if o.Time != nil {
		timing := weir.SourceTime[T](o.Lag)
		if o.Watermark != nil {
			timing = weir.SourceWatermarks[T]()
		}
		if o.IdleAfter > 0 {
			timing = timing.IdleAfter(o.IdleAfter)
		}
		source, timings = table.Adapt(source, func() table.Converter[T, T] { return stamper(o, open()) }), append(timings, timing)
	}
	stream := weir.Read(at.Job, at.Name, weir.Throttle(source, o.Rate), timings...)
	if o.SkipBad {
		stream.SkipBad()
	}
	if at.Parallelism > 0 {
		stream.Parallelism(at.Parallelism)
	}
	return stream
}

type batch = connector.Batch[row.Record]

func stamper[T any](o Scan, b batcher[T]) table.Converter[T, T] {
	times, marks := expr.NewProgram(expr.Shape{Tail: o.Columns}), expr.NewProgram(expr.Shape{Tail: o.Columns, Time: o.TimeColumn})
	times.Load, marks.Load = b.Load(), b.Load()
	at := times.Add(o.Time)
	var mark *expr.Node
	if o.Watermark != nil {
		mark = marks.Add(o.Watermark)
	}
	return func(in, out *connector.Batch[T], place func(int) string) error {
		records := b.Records(in.Records)
		times.Begin(records, nil)
		if f := times.Eval(at); f != nil {
			return connector.Permanent(&connector.RecordError{Place: place(f.Position), Err: f})
		}
		from := 0 // of the records that have yet to be copied
		for i := range records {
			switch {
			case !at.Null[i]:
				out.Times = append(out.Times, calendar.FloorDiv(at.Words[i], calendar.Milli))
			case records[i].Kind == row.Delete && o.Changes == table.Upserts: // it has only its key
				out.Times = append(out.Times, timeless)
			default:
				out.Records, from = append(out.Records, in.Records[from:i]...), i+1
				if err := out.Reject(place(i), nil, &expr.Failure{Expr: o.Time, Err: errNullTime}); err != nil {
					return err
				}
			}
		}
		if out.Records = append(out.Records, in.Records[from:]...); mark == nil {
			return nil
		}
		marks.Begin(b.Records(out.Records), out.Times)
		if f := marks.Eval(mark); f != nil {
			return connector.Permanent(f)
		}
		for i := range out.Records {
			if promised := time.UnixMicro(mark.Words[i]).Add(-time.Millisecond); !mark.Null[i] && promised.After(out.Watermark) {
				out.Watermark = promised
			}
		}
		return nil
	}
}

// timeless is the event time of a tombstone. It moves no watermark, and is older than any row.
const timeless = -62135596800000 + 1

// A Sink writes a table.
type Sink struct{ table.Sink }

// Add implements [Operator].
func (o Sink) Add(at Site) Stream {
	if out := o.Write(at.Inputs[0], at.Name); at.Parallelism > 0 {
		out.Parallelism(at.Parallelism)
	}
	return nil
}
