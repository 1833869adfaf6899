package operator

import (
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/row"
)

type sorter struct {
	keys    []row.SortKey
	scratch []byte
}

// of returns bytes that sort as r does, until the next call.
func (s *sorter) of(r row.Row) []byte {
	s.scratch = row.AppendSorted(s.scratch[:0], r, s.keys)
	return s.scratch
}

func (s *sorter) compare(a, b row.Row) int { return row.Compare(a, b, s.keys) }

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
	_, last, ok := s.Floor(nil)
	return ok && s.Len() >= n && s.compare(last, r) <= 0
}

// trim removes the last row if there are more than n, and returns it.
func (s *shelf) trim(n int) (r row.Row, ok bool) {
	if s.Len() <= n {
		return "", false
	}
	place, r, _ := s.Floor(nil)
	return r, s.Delete(place)
}

// endsLevel reports whether the last row is level with r.
func (s *shelf) endsLevel(r row.Row) bool {
	_, last, ok := s.Floor(nil)
	return ok && s.compare(last, r) == 0
}
