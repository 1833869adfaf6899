package operator

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
)

// A JoinKind says what a join emits.
type JoinKind uint8

// The first four emit pairs, with the left row in Head. The rest emit each left row at most
// once: if it has a match, if it has none, or always and with a BOOLEAN in Tail that says which.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
	Semi
	Anti
	Mark
)

func (k JoinKind) String() string {
	return [...]string{"inner", "left", "right", "full", "semi", "anti", "mark"}[k]
}

// Pairs reports whether the join emits columns of both sides.
func (k JoinKind) Pairs() bool { return k <= Full }

// Tracks reports whether it matters to a row of side 0 or 1 that it has a match, beyond the pairs.
func (k JoinKind) Tracks(side int) bool {
	if side == 0 {
		return k != Inner && k != Right
	}
	return k == Right || k == Full
}

// Joining is what all joins are told.
type Joining struct {
	Kind JoinKind
	Condition
	// Strict lists the fields of the key in which a NULL matches nothing.
	Strict []int
	// Gathers has a join with a table as of some time emit, for [Recall], each left row once, with an array of its matches.
	Gathers bool
}

type joiner struct {
	Joining
	*matcher
	*output
	nulls    [2]row.Row
	marks    [2]row.Row
	gathered row.Builder
}

func (j Joining) compile(c *engine.Context, out *output) *joiner {
	return &joiner{
		Joining: j, matcher: j.Condition.compile(c), output: out,
		nulls: [2]row.Row{row.Nulls(len(j.Shape.Head)), row.Nulls(len(j.Shape.Tail))}, marks: [2]row.Row{expr.False.Value, expr.True.Value},
	}
}

func (j *joiner) hopeless(key row.Row) bool { return slices.ContainsFunc(j.Strict, key.IsNull) }

// pair returns a row of one side with a row of the other.
func pair(side int, own, other row.Row, kind row.Kind) row.Record {
	if side == 0 {
		return row.Record{Head: own, Tail: other, Kind: kind}
	}
	return row.Record{Head: other, Tail: own, Kind: kind}
}

// alone emits what a row gives besides pairs, if anything.
func (j *joiner) alone(side int, r row.Row, matched bool, kind row.Kind) {
	switch {
	case !j.Kind.Tracks(side):
	case j.Kind.Pairs():
		if !matched {
			j.Emit(pair(side, r, j.nulls[1-side], kind))
		}
	case j.Kind == Mark && matched:
		j.Emit(pair(side, r, j.marks[1], kind))
	case j.Kind == Mark:
		j.Emit(pair(side, r, j.marks[0], kind))
	case matched == (j.Kind == Semi):
		j.Emit(pair(side, r, "", kind))
	}
}

// A Join keeps all rows of both sides.
type Join struct {
	Joining
	Updating [2]bool
}

// A held row counts its copies, and the distinct rows of the other side that it matches.
type held struct {
	Row             row.Row
	Copies, Matches int64
}

type join struct {
	*joiner
	sides [2]*keyed.Maps[uint64, held]
	// A side's rows are in order of arrival, unless they have to be found again.
	hashed     [2]bool
	candidates []candidate
	task       *subtask
	kept       row.Arena // for rows that can never go
}

type candidate struct {
	at uint64
	held
}

// Add implements [Operator].
func (o Join) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		j := &join{joiner: o.compile(s.Context, s.out), hashed: [2]bool{o.Updating[0], o.Updating[1] || !o.Kind.Pairs()}}
		j.task, j.kept.Lasting = s, true
		j.sides = [2]*keyed.Maps[uint64, held]{maps[uint64, held](s, "left", s.ttl), maps[uint64, held](s, "right", s.ttl)}
		return []handler{func(r row.Record) { j.take(0, r) }, func(r row.Record) { j.take(1, r) }}
	})
}

// find returns a row's entry, or where it would go. Rows with one hash follow each other.
func (j *join) find(side int, r row.Row) (c candidate) {
	const spread = 1 << 16
	c.at, c.Row = xxhash.Sum64String(string(r))>>1&^(spread-1), r
	from, to := c.at, c.at+spread
	j.sides[side].Ascend(&from, &to, func(at uint64, h held) bool {
		if c.at = at + 1; h.Row == r {
			c = candidate{at, h}
		}
		return c.Copies == 0
	})
	return c
}

func (j *join) take(side int, r row.Record) {
	if j.hopeless(r.Head) {
		j.alone(side, r.Tail, false, r.Kind)
		return
	}
	own, sign := candidate{held: held{Row: r.Tail}}, signOf(r.Kind)
	if j.hashed[side] {
		own = j.find(side, r.Tail)
	}
	if own.Copies+sign < 0 {
		return
	}
	var delta int64 // in the matches of the other side's rows
	if min(own.Copies, own.Copies+sign) == 0 {
		delta = sign
	}
	if own.Copies += sign; j.Kind.Pairs() || side == 0 && delta > 0 || side == 1 && delta != 0 {
		if matches := j.meet(side, r, delta); delta > 0 {
			own.Matches = matches
		}
	}
	j.alone(side, r.Tail, own.Matches > 0, r.Kind)
	switch rows := j.sides[side]; {
	case !j.hashed[side] && j.task.ttl == forever && j.task.table.InMemory():
		own.Row = j.kept.Clone(own.Row)
		*keyed.Appended(rows) = own.held
	case !j.hashed[side]:
		keyed.Append(rows, own.held)
	case own.Copies > 0:
		rows.Put(own.at, own.held)
	default:
		rows.Delete(own.at)
	}
}

// meet shows a record to the rows of the other side, and returns how many match.
func (j *join) meet(side int, r row.Record, delta int64) (matches int64) {
	try := func() {
		for _, i := range j.try() {
			matches++
			j.match(side, r, delta, j.candidates[i])
		}
		j.candidates = j.candidates[:0]
	}
	j.sides[1-side].Ascend(nil, nil, func(at uint64, h held) bool {
		if len(j.Filters) == 0 {
			matches++
			j.match(side, r, delta, candidate{at, h})
			return true
		}
		j.candidates, j.pairs = append(j.candidates, candidate{at, h}), append(j.pairs, pair(side, r.Tail, h.Row, 0))
		if len(j.pairs) == maxPairs {
			try()
		}
		return true
	})
	if len(j.pairs) > 0 {
		try()
	}
	return matches
}

func (j *join) match(side int, r row.Record, delta int64, other candidate) {
	was := other.Matches > 0
	if delta != 0 && j.Kind.Tracks(1-side) {
		other.Matches = max(other.Matches+delta, 0)
		j.sides[1-side].Put(other.at, other.held)
	}
	is := other.Matches > 0
	for range other.Copies {
		if was != is {
			j.alone(1-side, other.Row, was, row.Delete)
		}
		if j.Kind.Pairs() {
			j.Emit(pair(side, r.Tail, other.Row, r.Kind))
		}
		if was != is {
			j.alone(1-side, other.Row, is, row.Insert)
		}
	}
}
