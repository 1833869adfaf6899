package operator

import (
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
)

// A ledger keeps what each copy of a row was given, for its retraction.
type ledger struct {
	given *keyed.Maps[uint64, row.Row]
	// early counts retractions that have overtaken their rows, as they can when a rescale deals out pending lookups.
	early   *keyed.Values[int64]
	expires bool
}

func (s *subtask) newLedger() ledger {
	return ledger{maps[uint64, row.Row](s, "values", s.ttl), values[int64](s, "early", forever), s.ttl != forever}
}

// pass returns what a change of the current row is to carry, unless it is to be dropped.
func (l ledger) pass(kind row.Kind, fresh func() row.Row) (row.Row, bool) {
	early, _ := l.early.Lookup()
	switch i, given, ok := l.given.Floor(nil); {
	case kind.Retracts() && ok:
		return given, l.given.Delete(i)
	case kind.Retracts() && l.expires: // its row has most likely expired
	case kind.Retracts():
		l.early.Set(early + 1)
	case early > 1:
		l.early.Set(early - 1)
	case early == 1:
		l.early.Clear()
	default:
		given = fresh()
		keyed.Append(l.given, given)
		return given, true
	}
	return "", false
}

// Remember evaluates, for the changing rows in Head, what would differ the next time. A retraction gets
// the values that its row got.
type Remember struct {
	Columns, Values []*expr.Expr
}

// Add implements [Operator].
func (o Remember) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		ledger, calc := s.newLedger(), Calc{In: expr.Shape{Head: o.Columns}, Out: expr.Shape{Tail: o.Values}}.compile(nil)
		return []handler{func(r row.Record) {
			evaluate := func() row.Row {
				check(s.Context, calc.run([]row.Record{r}, []int64{0}))
				return calc.records[0].Tail
			}
			if values, ok := ledger.pass(r.Kind, evaluate); ok {
				s.emit(r.Head, values, r.Kind)
			}
		}}
	})
}

// Recall emits the pairs of a join that Gathers. A retraction gets the matches that its row got, whatever the table holds by then.
type Recall struct{}

// Add implements [Operator].
func (Recall) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		ledger := s.newLedger()
		return []handler{func(r row.Record) {
			matches, ok := ledger.pass(r.Kind, func() row.Row { return r.Tail })
			for i := 0; ok && i < matches.Len(); i++ {
				s.emit(r.Head, matches.Row(i+1), r.Kind)
			}
		}}
	})
}
