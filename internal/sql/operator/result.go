package operator

import (
	"slices"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/sql/row"
)

// A Result keeps the table that a query shows, under the empty key. So it is whole after any restore. At
// the last barrier, of the input's end or of a stop, the subtask that has it gives it to Show.
type Result struct {
	Sorting
	Limit int
	Show  func([]row.Row)
}

// Add implements [Operator].
func (o Result) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		rows := o.compile(s, forever)
		s.OnSnapshot = append(s.OnSnapshot, func(b connector.Barrier) error {
			if b.Last {
				s.table.Visit([]row.Row{""}, func(int) { o.Show(rows.all()) })
			}
			return nil
		})
		count := -1
		return []handler{func(r row.Record) {
			if count < 0 {
				count = rows.Len()
			}
			if rows.apply(r) != "" {
				count += int(signOf(r.Kind))
			}
			if count > o.Limit {
				s.Fail(fault.Permanentf("the result has more than %d rows: show its changelog, insert it into a table, or raise %s", o.Limit, config.KeyResultRows))
			}
		}}
	})
}

func (s *shelf) all() (rows []row.Row) {
	s.Ascend(nil, nil, func(_ string, r row.Row) bool { rows = append(rows, r); return true })
	return slices.Clip(rows)
}
