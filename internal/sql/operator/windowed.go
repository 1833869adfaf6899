package operator

import (
	"math"

	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/row"
)

// Windowed aggregates each key's rows by window, and emits each window once: the key in Head, and
// in Tail the window and then the results. A row goes into one slice, however many windows hold it.
type Windowed struct {
	Aggregation
	Windows
}

type windowed struct {
	*subtask
	*windows
	set    *aggregate.Set
	slices *keyed.Maps[int64, aggregate.Acc]
	clock  *clock
	sum    aggregate.Acc
}

// Add implements [Operator].
func (o Windowed) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		w := &windowed{subtask: s, windows: o.Windows.compile(), slices: maps[int64, aggregate.Acc](s, "slices", forever)}
		w.set, w.clock = o.Aggregation.compile(s, forever, true), s.newClock(o.Processing, w.fire)
		return []handler{w.add}
	})
}

func (w *windowed) add(r row.Record) {
	now, passed := w.clock.now(), w.clock.passed()
	slice := w.slice(now)
	if now <= passed || w.Size < w.Step {
		if last := w.lastEnd(slice); last <= slice {
			return
		} else if w.due(last) <= passed {
			w.late.Add(1)
			return
		}
	}
	acc, added := w.slices.Ref(slice)
	if !accumulate(w.set, acc, r, slice) {
		w.slices.Delete(slice)
	} else if added {
		w.clock.set(w.due(w.firstOpen(slice, passed)))
	}
}

// firstOpen returns the first window after a slice that has not passed.
func (w *windowed) firstOpen(slice, passed int64) int64 {
	end := w.firstEnd(slice)
	for w.due(end) <= passed {
		end += w.Step
	}
	return end
}

// fire emits the windows that are due at an instant: several, if the clocks skip their ends.
func (w *windowed) fire(at int64) {
	end := w.firstEnd(w.local(at))
	for ; w.due(end) <= at; end += w.Step {
		w.emitWindow(end)
		keep := w.start(end + w.Step)
		w.slices.DeleteRange(math.MinInt64, keep)
		w.set.Drop(keep)
	}
	if first, _, ok := w.slices.Ceiling(nil); ok {
		w.clock.set(w.due(max(end, w.firstEnd(first))))
	}
}

func (w *windowed) emitWindow(end int64) {
	start, sum := w.start(end), &w.sum
	if w.Size == w.width {
		*sum, _ = w.slices.Lookup(start) // its last use
	} else {
		w.set.Reset(sum)
		var slice aggregate.Acc
		w.slices.Ascend(&start, &end, func(_ int64, acc aggregate.Acc) bool {
			slice = acc
			w.set.Merge(sum, &slice)
			return true
		})
	}
	if sum.Rows() == 0 {
		return
	}
	if w.Cumulate && !w.set.Retractions && end < start+w.Size { // so that the next merges two slices, and not all
		w.slices.DeleteRange(start, end)
		acc, _ := w.slices.Ref(start)
		w.set.Merge(acc, sum)
	}
	w.set.Complete(sum, start, end)
	beginWindow(&w.builder, start, end, w.due(end))
	w.set.Results(sum, &w.builder)
	w.emit(w.table.Key(), w.builder.End(), row.Insert)
}

// Sessions puts each key's rows in sessions, and emits these as [Windowed] does. With Rows it
// aggregates nothing, and emits each row in Tail with its session in Head.
type Sessions struct {
	Aggregation
	Windows // whose Size is the gap
	Rows    bool
}

type session struct {
	End int64
	Acc aggregate.Acc
}

type sessions struct {
	*subtask
	*windows
	set   *aggregate.Set
	open  *keyed.Maps[int64, session] // by start
	rows  *timeline                   // or nil
	clock *clock
}

// Add implements [Operator].
func (o Sessions) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		w := &sessions{subtask: s, windows: o.Windows.compile(), open: maps[int64, session](s, "sessions", forever)}
		if w.set, w.clock = o.Aggregation.compile(s, forever, true), s.newClock(o.Processing, w.fire); o.Rows {
			w.rows = new(s.newTimeline("rows"))
		}
		return []handler{w.add}
	})
}

// add keeps a timer at or before the end of the first session. Ends only move later, so it sets one
// for a new session alone.
func (w *sessions) add(r row.Record) {
	now := w.clock.now()
	start, end := now, now+w.Size
	if before, s, ok := w.open.Floor(&now); ok && s.End >= now {
		start = before
	}
	after, next, bridges := w.open.Ceiling(new(now + 1))
	bridges = bridges && after <= end
	s, added := w.open.Ref(start)
	if added && !bridges {
		if end-1 <= w.clock.passed() {
			w.open.Delete(start)
			w.late.Add(1)
			return
		}
		w.clock.set(end - 1)
	}
	s.End = max(s.End, end)
	if w.set.Add(&s.Acc, r.Tail, 1, now); bridges {
		s.End = max(s.End, next.End)
		w.set.Merge(&s.Acc, new(next.Acc))
		w.open.Delete(after)
	}
	if w.rows != nil {
		w.rows.add(now, timed{Row: r.Tail})
	}
}

func (w *sessions) fire(at int64) {
	start, s, ok := w.open.Ceiling(nil)
	for ; ok && s.End-1 <= at; start, s, ok = w.open.Ceiling(nil) {
		w.open.Delete(start)
		acc := s.Acc
		w.set.Complete(&acc, start, s.End)
		w.set.Drop(s.End)
		beginWindow(&w.builder, w.local(start), w.local(s.End), s.End-1)
		w.set.Results(&acc, &w.builder)
		if window := w.builder.End(); w.rows == nil {
			w.emit(w.table.Key(), window, row.Insert)
		} else {
			w.rows.drain(s.End-1, func(_ int64, v timed) { w.emit(window, v.Row, row.Insert) })
		}
	}
	if ok {
		w.clock.set(s.End - 1)
	}
}
