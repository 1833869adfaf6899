package operator

import (
	"bytes"
	"sort"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/watermark"
)

// Sorted waits until it has all rows of a key, and then emits them as [Over] does. With functions it
// holds one key's rows in memory meanwhile.
type Sorted struct {
	Sorting
	Aggregation
	Analytics []Analytic
	From, To  Edge
	// Windowed says that a key is complete at its records' time, and not only when the input ends.
	Windowed bool
	// Limit, unless it is zero, is how many rows of a key are wanted.
	Limit int
	// Last, with a Limit of 1, keeps the later of two rows that are level.
	Last bool
}

// An Edge is an end of a frame.
type Edge struct {
	Unbounded bool
	// By rows, the edge is Offset from the current one. By range it is where the order would put the fields of Range.
	Rows   bool
	Offset int64
	Range  []row.SortKey
}

type sorted struct {
	*subtask
	Sorted
	shelf  *shelf
	set    *aggregate.Set
	rows   []row.Row
	orders []string
}

// Add implements [Operator].
func (o Sorted) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		w := &sorted{subtask: s, Sorted: o, shelf: o.Sorting.compile(s, forever), set: o.Aggregation.compile(s, forever, false)}
		clock, trims := s.newClock(false, w.fire), o.Limit > 0 && !o.Updating
		return []handler{func(r row.Record) {
			due := watermark.End
			if o.Windowed {
				if due = clock.now(); due <= clock.passed() {
					s.late.Add(1)
					return
				}
			}
			if trims && o.Last && w.shelf.endsLevel(r.Tail) {
				w.shelf.Clear()
			} else if trims && w.shelf.full(o.Limit, r.Tail) {
				return
			}
			if w.shelf.apply(r); trims {
				w.shelf.trim(o.Limit)
			}
			clock.set(due)
		}}
	})
}

func (w *sorted) fire(int64) {
	plain, n := len(w.Analytics)+len(w.Calls) == 0, 0
	w.shelf.Ascend(nil, nil, func(place string, r row.Row) bool {
		if plain {
			w.emit("", r, row.Insert)
		} else {
			w.rows, w.orders = append(w.rows, r), append(w.orders, orderOf(place))
		}
		n++
		return n != w.Limit
	})
	w.shelf.Clear()
	w.analyse()
	w.set.Clear()
	w.rows, w.orders = nil, nil
}

func (w *sorted) analyse() {
	var acc aggregate.Acc
	var p position
	w.set.Reset(&acc)
	first, end := 0, 0 // the rows in acc
	for i, r := range w.rows {
		p.advance(i > 0 && w.orders[i-1] == w.orders[i])
		if len(w.Calls) > 0 {
			from := w.edge(w.From, i, false)
			for to := max(w.edge(w.To, i, true), from); end < to; end++ {
				w.set.Add(&acc, w.rows[end], 1, 0)
			}
			for ; first < from; first++ {
				w.set.Add(&acc, w.rows[first], -1, 0)
			}
		}
		w.builder.Begin(len(w.Analytics))
		for field, a := range w.Analytics {
			w.setAnalytic(a, field, p)
		}
		w.set.Results(&acc, &w.builder)
		w.emit(w.builder.End(), r, row.Insert)
	}
}

// edge returns the index of the frame's first row or, for its end, of the first beyond it.
func (w *sorted) edge(e Edge, i int, end bool) int {
	switch {
	case e.Unbounded && end:
		return len(w.rows)
	case e.Unbounded:
		return 0
	case e.Rows && end:
		i++
		fallthrough
	case e.Rows:
		return int(min(max(int64(i)+e.Offset, 0), int64(len(w.rows))))
	}
	return w.search(row.AppendSorted(nil, w.rows[i], e.Range), end)
}

func (w *sorted) search(order []byte, beyond bool) int {
	return sort.Search(len(w.orders), func(k int) bool {
		c := bytes.Compare([]byte(w.orders[k]), order)
		return c > 0 || c == 0 && !beyond
	})
}

func (w *sorted) setAnalytic(a Analytic, field int, p position) {
	b, i, n := &w.builder, p.Number-1, int64(len(w.rows))
	switch a.Name {
	case "PERCENT_RANK":
		b.SetFloat(field, float64(p.Rank-1)/float64(max(n-1, 1)))
	case "CUME_DIST":
		b.SetFloat(field, float64(w.search([]byte(w.orders[i]), true))/float64(n))
	case "NTILE": // the first tiles have one more
		if size, larger := n/a.N, n%a.N; i < larger*(size+1) {
			b.SetWord(field, i/(size+1)+1)
		} else {
			b.SetWord(field, (i-larger)/size+1)
		}
	default:
		a.set(b, field, w.rows[i], p, func(number int64) (row.Row, bool) {
			if number < 1 || number > n {
				return "", false
			}
			return w.rows[number-1], true
		})
	}
}
