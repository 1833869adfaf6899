package aggregate

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
)

// Options say how a [Set] is used.
type Options struct {
	Host keyed.Host
	// Space is nil for a set whose calls all fold.
	Space       *keyed.Space
	TTL         keyed.TTL
	Retractions bool
	// Sliced says that a key has an accumulator for each slice of time, and that they are merged.
	Sliced bool
}

// A Set is the calls of one operator subtask. It fails the task if any of them fails.
type Set struct {
	Options
	calls        []*site
	direct       []*site // those that need no keyed map
	distincts    []*distinct
	extremes     []*extreme
	words, parts int
	builder      row.Builder
	scratch      []byte
	partial      Acc
}

// A site is a call with its places.
type site struct {
	Call
	Site
	steps  Steps
	nulls  []int // the fields in which a NULL makes it skip a row
	filter int   // or -1
}

func (c *site) takes(r row.Row) bool {
	for _, field := range c.nulls {
		if r.IsNull(field) {
			return false
		}
	}
	return c.filter < 0 || r.Word(c.filter) != 0
}

// NewSet returns the set of calls for rows that hold the given inputs.
func NewSet(calls []Call, inputs []*expr.Expr, o Options) *Set {
	s := &Set{Options: o, words: 1}
	for _, call := range calls {
		if o.Retractions && call.retracting != nil {
			call.Func = call.retracting
		}
		c := &site{Call: call, Site: Site{Word: s.words, Part: s.parts}, filter: -1}
		s.calls, s.words, s.parts = append(s.calls, c), s.words+call.Words, s.parts+call.Parts
		var fields []int
		for _, arg := range call.Args {
			fields = append(fields, expr.Index(inputs, arg))
		}
		if !call.TakesNulls {
			c.nulls = fields
		}
		if call.Filter != nil {
			c.filter = expr.Index(inputs, call.Filter)
		}
		switch forgets := o.Retractions && call.extreme != 0; {
		case forgets && !o.Sliced:
			c.Site.Args = []int{0}
			s.extremes = append(s.extremes, newExtreme(s, c, fields[0]))
		case forgets || call.Distinct && call.extreme == 0:
			c.Site.Args = s.addDistinct(c, fields)
		default:
			c.Site.Args, s.direct = fields, append(s.direct, c)
		}
		c.steps = call.New(c.Site)
	}
	return s
}

func (s *Set) declare(kind string, n int) keyed.Declaration {
	return keyed.Declaration{Name: fmt.Sprint(kind, " ", n), Kind: "map", TTL: s.TTL}
}

func (s *Set) check(c *site, err error) {
	if err != nil {
		s.Host.Fail(fault.Permanent(c.failure(err)))
	}
}

// Reset makes a the accumulator of no rows, in the memory that it has.
func (s *Set) Reset(a *Acc) {
	a.Words = append(a.Words[:0], make([]int64, s.words)...)
	if s.parts > 0 {
		a.Parts = append(a.Parts[:0], make([]Part, s.parts)...)
	}
}

// Add takes a row in or, if sign is -1, back out. Slice is ignored unless the set is sliced.
func (s *Set) Add(a *Acc, r row.Row, sign, slice int64) {
	if a.Words == nil {
		s.Reset(a)
	}
	a.Words[0] += sign
	for _, c := range s.direct {
		if c.takes(r) {
			s.check(c, c.steps.Add(a, r, sign))
		}
	}
	for _, d := range s.distincts {
		d.add(a, r, sign, slice)
	}
	for _, e := range s.extremes {
		e.add(a, r, sign)
	}
}

// Merge adds the rows of another accumulator.
func (s *Set) Merge(a, from *Acc) {
	if a.Words == nil {
		s.Reset(a)
	}
	a.Words[0] += from.Words[0]
	for _, c := range s.direct {
		s.check(c, c.steps.Merge(a, from))
	}
}

// Pack returns an accumulator as a row, for [Set.MergePacked].
func (s *Set) Pack(a *Acc) row.Row {
	b := &s.builder
	b.Begin(s.words + s.parts)
	for i, w := range a.Words {
		b.SetWord(i, w)
	}
	for i := range a.Parts {
		var err error
		if s.scratch, err = a.Parts[i].AppendBinary(s.scratch[:0]); err != nil {
			s.Host.Fail(fault.Permanent(err))
		}
		b.SetBytes(s.words+i, s.scratch)
	}
	return b.End()
}

// MergePacked is [Set.Merge] for what another subtask has packed.
func (s *Set) MergePacked(a *Acc, packed row.Row) {
	p := &s.partial
	p.Words, p.Parts = slices.Grow(p.Words[:0], s.words)[:s.words], slices.Grow(p.Parts[:0], s.parts)[:s.parts]
	for i := range p.Words {
		p.Words[i] = packed.Word(i)
	}
	for i := range p.Parts {
		p.Parts[i] = Part{Bytes: append(p.Parts[i].Bytes[:0], packed.Text(s.words+i)...)}
	}
	s.Merge(a, p)
}

// Results adds a field for each call to the row being built, which must be ended before a changes.
func (s *Set) Results(a *Acc, b *row.Builder) {
	first := b.Grow(len(s.calls))
	for i, c := range s.calls {
		s.check(c, c.steps.Result(a, b, first+i))
	}
}

// Clear removes all that the current key has beside its accumulator.
func (s *Set) Clear() {
	for _, d := range s.distincts {
		if d.words != nil {
			d.words.Clear()
		} else {
			d.seen.Clear()
		}
	}
	for _, e := range s.extremes {
		e.values.Clear()
	}
}
