package operator

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/connector"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/row"
)

type sorter struct {
	keys []row.SortKey
	a, b []byte
}

// of returns bytes that sort as r does, until the next call.
func (s *sorter) of(r row.Row) []byte {
	s.a = row.AppendSorted(s.a[:0], r, s.keys)
	return s.a
}

func (s *sorter) compare(a, b row.Row) int {
	s.b = row.AppendSorted(s.b[:0], b, s.keys)
	return bytes.Compare(s.of(a), s.b)
}

// Sorting is the order of a key's rows. Those that are level stay in order of arrival, unless rows are retracted.
type Sorting struct {
	Order    []row.SortKey
	Updating bool
}

// A shelf holds a key's rows in order, each under its sort key and a serial number. If rows have to be found
// again, the number starts from the row's hash.
type shelf struct {
	*keyed.Maps[string, row.Row]
	sorter
	hashed bool
	arena  row.Arena
}

const serialSize = 8

func (o Sorting) compile(s *subtask, ttl keyed.TTL) *shelf {
	return &shelf{Maps: maps[string, row.Row](s, "rows", ttl), sorter: sorter{keys: o.Order}, hashed: o.Updating}
}

func (s *shelf) place(order []byte, serial uint64) string {
	b := s.arena.Take(len(order) + serialSize)
	binary.BigEndian.PutUint64(b[copy(b, order):], serial)
	return row.Seal(b)
}

func orderOf(place string) string { return place[:len(place)-serialSize] }

// next returns the place for another copy of r, and that of the last copy if it has to be found and is.
func (s *shelf) next(r row.Row) (free, found string) {
	const spread = 1 << 32
	order, from, to := s.of(r), uint64(0), uint64(math.MaxUint64)
	if s.hashed {
		from = xxhash.Sum64String(string(r)) &^ (spread - 1)
		to = from + spread - 1
	}
	first := s.place(order, from)
	last, held, ok := s.Floor(new(s.place(order, to)))
	if !ok || last < first {
		return first, ""
	}
	free = s.place(order, binary.BigEndian.Uint64([]byte(last[len(order):]))+1)
	if held == r {
		return free, last
	}
	if s.hashed { // another row has the same hash
		s.Ascend(&first, &free, func(place string, held row.Row) bool {
			if held == r {
				found = place
			}
			return true
		})
	}
	return free, found
}

// apply adds or removes a row, and returns its place, or nothing if it was not there to remove.
func (s *shelf) apply(r row.Record) (place string) {
	free, found := s.next(r.Tail)
	if !r.Kind.Retracts() {
		s.Put(free, r.Tail)
		return free
	}
	if found != "" {
		s.Delete(found)
	}
	return found
}

// full reports whether n rows come before r, or are level with it.
func (s *shelf) full(n int, r row.Row) bool {
	last, _, ok := s.Floor(nil)
	return ok && orderOf(last) <= string(s.of(r)) && s.Len() >= n
}

// trim removes the last row if there are more than n, and returns it.
func (s *shelf) trim(n int) (r row.Row, ok bool) {
	if s.Len() <= n {
		return "", false
	}
	place, r, _ := s.Floor(nil)
	return r, s.Delete(place)
}

// A TopN emits the first rows of each key as they change, in Tail. If they are Numbered, their rank is in Head.
// With retractions it keeps all rows, since any may rise again.
type TopN struct {
	Sorting
	N        int
	Numbered bool
}

type topN struct {
	*subtask
	TopN
	rows  *shelf
	after []row.Row
	ranks []row.Row
}

// Add implements [Operator].
func (o TopN) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		return []handler{(&topN{subtask: s, TopN: o, rows: o.compile(s, s.ttl)}).take}
	})
}

func (t *topN) take(r row.Record) {
	if !t.Updating && t.rows.full(t.N, r.Tail) {
		return
	}
	place := t.rows.apply(r)
	if t.Updating || t.Numbered {
		t.shift(r, place)
	}
	if t.Updating {
		return
	}
	last, out := t.rows.trim(t.N)
	if t.Numbered {
		return
	} else if out {
		t.emit("", last, row.Delete)
	}
	t.emit("", r.Tail, row.Insert)
}

// shift emits what follows from a row that has come to a place, or gone from it.
func (t *topN) shift(r row.Record, place string) {
	if place == "" {
		return
	}
	// The row is at index rank of the longer list, and after holds those behind it, as far as they matter.
	rank, after := 0, t.after[:0]
	t.rows.Ascend(nil, nil, func(other string, held row.Row) bool {
		switch strings.Compare(other, place) {
		case -1:
			rank++
		case 1:
			after = append(after, held)
		}
		return rank+len(after) < t.N
	})
	if t.after = after; rank >= t.N {
		return
	}
	gone, pushed := r.Kind.Retracts(), rank+len(after) == t.N
	if !t.Numbered {
		if pushed && !gone {
			t.emit("", after[len(after)-1], row.Delete)
		}
		if t.emit("", r.Tail, r.Kind&row.Delete); pushed && gone {
			t.emit("", after[len(after)-1], row.Insert)
		}
		return
	}
	with := r.Tail // at each rank: what is there with the row, and what without it
	for i, without := range after {
		if number := t.rank(rank + i); with != without && gone {
			t.update(number, with, without)
		} else if with != without {
			t.update(number, without, with)
		}
		with = without
	}
	if !pushed {
		t.emit(t.rank(rank+len(after)), with, r.Kind&row.Delete)
	}
}

func (t *topN) rank(index int) row.Row {
	const cached = 1024
	if index >= cached {
		return t.word(int64(index + 1))
	}
	for len(t.ranks) <= index {
		t.ranks = append(t.ranks, t.word(int64(len(t.ranks)+1)))
	}
	return t.ranks[index]
}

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
				s.Fail(fault.Permanent(fmt.Errorf("the result has more than %d rows: show its changelog, insert it into a table, or raise %s", o.Limit, config.KeyResultRows)))
			}
		}}
	})
}

func (s *shelf) all() (rows []row.Row) {
	s.Ascend(nil, nil, func(_ string, r row.Row) bool { rows = append(rows, r); return true })
	return slices.Clip(rows)
}
