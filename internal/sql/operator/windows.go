package operator

import (
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
)

// Windows are tumbling, hopping or cumulating windows, in milliseconds. They are cut on the clocks of
// a zone, so a day may be 23 or 25 hours long.
type Windows struct {
	Size, Step, Offset int64
	// Cumulate has all windows of one Size start together, and end a Step apart.
	Cumulate   bool
	Zone       *time.Location // nil if times have none
	Processing bool
}

// windows works on local times, unless it says otherwise. A window is known by its end, and is
// made of slices, each known by its start.
type windows struct {
	Windows
	zone  calendar.Zone
	width int64 // of a slice
	// The latest slice.
	from, to int64
}

func (w Windows) compile() *windows {
	width, other := w.Size, w.Step
	for other != 0 {
		width, other = other, width%other
	}
	return &windows{Windows: w, zone: calendar.In(w.Zone), width: width}
}

// local returns what the clocks show at an instant.
func (w *windows) local(instant int64) int64 {
	if w.Zone == nil {
		return instant
	}
	return w.zone.Local(instant*calendar.Milli) / calendar.Milli
}

// due returns the last instant of a window.
func (w *windows) due(end int64) int64 {
	if w.Zone == nil {
		return end - 1
	}
	return calendar.FloorDiv(w.zone.Last(end*calendar.Milli-1), calendar.Milli)
}

func (w *windows) floor(t, step int64) int64 {
	return calendar.FloorDiv(t-w.Offset, step)*step + w.Offset
}

// slice returns the slice of an instant.
func (w *windows) slice(instant int64) int64 {
	t := w.local(instant)
	if t < w.from || t >= w.to { // which spares most records a division
		w.from = w.floor(t, w.width)
		w.to = w.from + w.width
	}
	return w.from
}

// firstEnd returns the first end of a window after t.
func (w *windows) firstEnd(t int64) int64 { return w.floor(t-w.Size, w.Step) + w.Step + w.Size }

// lastEnd returns the last window that holds a slice. In a gap between windows it is not after the slice.
func (w *windows) lastEnd(slice int64) int64 {
	if w.Cumulate {
		return w.floor(slice, w.Size) + w.Size
	}
	return w.floor(slice, w.Step) + w.Size
}

func (w *windows) start(end int64) int64 {
	if w.Cumulate {
		return w.floor(end-1, w.Size)
	}
	return end - w.Size
}

// Due returns the last instant of the window that a column of local times ends. The zone may be nil.
func Due(end *expr.Expr, zone *time.Location) *expr.Expr {
	return expr.NewCall(&expr.Func{Name: "WINDOW_TIME", Detail: zone.String(), New: func() expr.Kernel {
		w := Windows{Zone: zone}.compile()
		return expr.Unary(func(end int64) (int64, error) { return w.due(end/calendar.Milli) * calendar.Milli, nil })
	}}, end.Type, end)
}

// beginWindow starts a row with window_start, window_end and window_time.
func beginWindow(b *row.Builder, start, end, due int64) {
	b.Begin(3)
	b.SetWord(0, start*calendar.Milli)
	b.SetWord(1, end*calendar.Milli)
	b.SetWord(2, due*calendar.Milli)
}

// Assign repeats Tail for each of its windows, with that in Head.
type Assign struct{ Windows }

// Add implements [Operator].
func (o Assign) Add(at Site) Stream {
	return chain(at, at.Inputs[0], func(_ *engine.Context, out *output) engine.Receiver[row.Record] {
		w := o.compile()
		var b row.Builder
		return func(records []row.Record, times []int64) {
			for i, r := range records {
				slice := w.slice(times[i])
				for end, last := w.firstEnd(slice), w.lastEnd(slice); end <= last; end += w.Step {
					beginWindow(&b, w.start(end), end, w.due(end))
					r.Head = b.End()
					out.EmitAt(r, times[i])
				}
			}
		}
	})
}
