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
	source := o.Source.Source
	var timings []weir.Timing[row.Record]
	if o.Time != nil {
		timing := weir.SourceTime[row.Record](o.Lag)
		if o.Watermark != nil {
			timing = weir.SourceWatermarks[row.Record]()
		}
		if o.IdleAfter > 0 {
			timing = timing.IdleAfter(o.IdleAfter)
		}
		source, timings = table.Adapt(source, o.stamper), append(timings, timing)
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

func (o Scan) stamper() func(in, out *batch, place func(int) string) error {
	times, marks := expr.NewProgram(expr.Shape{Tail: o.Columns}), expr.NewProgram(expr.Shape{Tail: o.Columns, Time: o.TimeColumn})
	at := times.Add(o.Time)
	var mark *expr.Node
	if o.Watermark != nil {
		mark = marks.Add(o.Watermark)
	}
	return func(in, out *batch, place func(int) string) error {
		times.Begin(in.Records, nil)
		if f := times.Eval(at); f != nil {
			return connector.Permanent(&connector.RecordError{Place: place(f.Position), Err: f})
		}
		for i, r := range in.Records {
			switch {
			case !at.Null[i]:
				out.Records, out.Times = append(out.Records, r), append(out.Times, calendar.FloorDiv(at.Words[i], calendar.Milli))
			case r.Kind == row.Delete && o.Changes == table.Upserts: // it has only its key
				out.Records, out.Times = append(out.Records, r), append(out.Times, timeless)
			default:
				if err := out.Reject(place(i), nil, &expr.Failure{Expr: o.Time, Err: errNullTime}); err != nil {
					return err
				}
			}
		}
		if mark == nil {
			return nil
		}
		marks.Begin(out.Records, out.Times)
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

// Given is a stream that the job already has.
type Given func() Stream

// Add implements [Operator].
func (g Given) Add(Site) Stream { return g() }

// A Sink writes a table.
type Sink struct{ table.Sink }

// Add implements [Operator].
func (o Sink) Add(at Site) Stream {
	if out := o.Write(at.Inputs[0], at.Name); at.Parallelism > 0 {
		out.Parallelism(at.Parallelism)
	}
	return nil
}
