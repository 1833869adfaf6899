package operator

import (
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/row"
)

// Latest keeps one row of each key: the first or the last by some order or, where that is level, by arrival.
// It takes inserts, or upserts and their deletes.
type Latest struct {
	Order []row.SortKey
	Last  bool
}

// Add implements [Operator].
func (o Latest) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		state := values[row.Row](s, "row", s.ttl)
		if !o.Last && len(o.Order) == 0 {
			return []handler{func(r row.Record) {
				if _, seen := state.Lookup(); !seen {
					state.Set("")
					s.out.Emit(r)
				}
			}}
		}
		changes := s.newChanges(func() result { r, ok := state.Lookup(); return result{r, ok} })
		order := sorter{keys: o.Order}
		return []handler{func(r row.Record) {
			switch held, ok := state.Lookup(); {
			case r.Kind == row.Delete:
				changes.around(r.Head, state.Clear)
			case !ok || o.replaces(order.compare(r.Tail, held)):
				changes.around(r.Head, func() { state.Set(r.Tail) })
			}
		}}
	})
}

func (o Latest) replaces(order int) bool { return order < 0 || order == 0 && o.Last }

// Earliest emits the row of each key that is first in event time, once no earlier can come.
type Earliest struct{}

// Add implements [Operator].
func (Earliest) Add(at Site) Stream {
	type first struct {
		Row row.Row
		At  int64
	}
	return at.shuffle(func(s *subtask) []handler {
		waiting, done := values[first](s, "row", forever), values[bool](s, "done", s.ttl)
		clock := s.newClock(false, func(int64) {
			if f, ok := waiting.Lookup(); ok {
				s.emit(s.table.Key(), f.Row, row.Insert)
				waiting.Clear()
				done.Set(true)
			}
		})
		return []handler{func(r row.Record) {
			f, ok := waiting.Lookup()
			if _, over := done.Lookup(); over || ok && f.At <= clock.now() {
				return
			} else if clock.now() <= clock.passed() {
				s.late.Add(1)
				return
			}
			clock.timers.Clear()
			waiting.Set(first{Row: r.Tail, At: clock.now()})
			clock.set(clock.now())
		}}
	})
}

// Materialize makes the changes of a table with a primary key from those that come by several ways.
// An old row's retraction may overtake or trail the new one, so it keeps all that have yet to be retracted.
type Materialize struct{}

// Add implements [Operator].
func (Materialize) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		rows := maps[uint64, row.Row](s, "rows", s.ttl)
		s.fold = max(s.fold, 1) // a batch at least, so that an update is not first a delete
		changes := s.newChanges(func() result { _, r, ok := rows.Floor(nil); return result{r, ok} })
		return []handler{func(r row.Record) {
			changes.around(r.Head, func() {
				if !r.Kind.Retracts() {
					keyed.Append(rows, r.Tail)
					return
				}
				rows.Ascend(nil, nil, func(i uint64, held row.Row) bool { return held != r.Tail || !rows.Delete(i) })
			})
		}}
	})
}

// Upserts turns changes into those of a table whose key is in Head. The first half of an update
// goes if the second follows with the same key, and otherwise deletes.
type Upserts struct{ KeepKey bool }

// Add implements [Operator].
func (o Upserts) Add(at Site) Stream {
	return chain(at, at.Inputs[0], func(_ *engine.Context, out *output) engine.Receiver[row.Record] {
		return func(records []row.Record, times []int64) {
			for i, r := range records {
				if r.Kind == row.Before {
					if i+1 < len(records) && records[i+1].Head == r.Head && !records[i+1].Kind.Retracts() {
						continue
					}
					r.Kind = row.Delete
				}
				if !o.KeepKey {
					r.Head = ""
				}
				out.EmitAt(r, times[i])
			}
		}
	})
}
