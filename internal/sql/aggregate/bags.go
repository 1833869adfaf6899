package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A distinct keeps the arguments that some calls have seen. Without retractions, calls with any
// filters share one, and an entry has a bit for each. With them, an entry is a count.
//
// In a sliced set each value follows its slice, and reaches the calls only when a window is complete.
type distinct struct {
	*Set
	fields []int
	users  []*site
	// One of these is nil. A single word, outside slices, is its own subkey.
	seen  *keyed.Maps[string, int64]
	words *keyed.Maps[int64, int64]
	arena row.Arena
}

// addDistinct returns where the call will find its arguments.
func (s *Set) addDistinct(c *site, fields []int) (args []int) {
	i := slices.IndexFunc(s.distincts, func(d *distinct) bool {
		first := d.users[0]
		return slices.Equal(d.fields, fields) && len(d.users) < 63 && first.TakesNulls == c.TakesNulls && (!s.Retractions || first.filter == c.filter)
	})
	if i < 0 {
		i = len(s.distincts)
		d := &distinct{Set: s, fields: fields}
		if len(fields) == 1 && c.Call.Args[0].Type.Kind.Form() == types.AsWord && !c.TakesNulls && !s.Sliced {
			d.words = keyed.NewMaps[int64, int64](s.Space, s.declare("distinct", i))
		} else {
			d.seen = keyed.NewMaps[string, int64](s.Space, s.declare("distinct", i))
		}
		s.distincts = append(s.distincts, d)
	}
	s.distincts[i].users = append(s.distincts[i].users, c)
	for i := range fields {
		args = append(args, i)
	}
	return args
}

const sliceBytes = 8

func (d *distinct) subkey(slice int64, value row.Row) string {
	d.scratch = append(binary.BigEndian.AppendUint64(d.scratch[:0], uint64(slice)^1<<63), value...)
	return d.arena.Text(d.scratch)
}

func (d *distinct) add(a *Acc, r row.Row, sign, slice int64) {
	var takers int64
	for i, c := range d.users {
		if c.takes(r) {
			takers |= 1 << i
		}
	}
	switch {
	case takers == 0:
	case d.Sliced:
		note(d, d.seen, d.subkey(slice, d.value(r)), takers, sign)
	case d.words == nil:
		value := d.value(r)
		d.give(a, value, note(d, d.seen, string(value), takers, sign), sign)
	default:
		if fresh := note(d, d.words, r.Word(d.fields[0]), takers, sign); fresh != 0 {
			d.give(a, d.value(r), fresh, sign)
		}
	}
}

func (d *distinct) value(r row.Row) row.Row {
	d.builder.Begin(len(d.fields))
	for i, field := range d.fields {
		d.builder.Copy(i, r, field)
	}
	return d.builder.End()
}

// note returns those of the takers for which a value is new, or has gone.
func note[S comparable](d *distinct, seen *keyed.Maps[S, int64], subkey S, takers, sign int64) (fresh int64) {
	before, _ := seen.Lookup(subkey)
	after, fresh := before|takers, takers&^before
	if d.Retractions {
		if after, fresh = before+sign, 0; min(before, after) == 0 {
			fresh = takers
		}
	}
	if after <= 0 {
		seen.Delete(subkey)
	} else if after != before || d.TTL.Millis != 0 {
		seen.Put(subkey, after)
	}
	return fresh
}

func (d *distinct) give(a *Acc, value row.Row, users, sign int64) {
	for i := 0; users != 0; i, users = i+1, users>>1 {
		if c := d.users[i]; users&1 != 0 {
			d.check(c, c.steps.Add(a, value, sign))
		}
	}
}

// Complete adds to a merged accumulator the distinct values of the slices from one time up to another.
func (s *Set) Complete(a *Acc, from, to int64) {
	for _, d := range s.distincts {
		given := map[row.Row]int64{}
		d.seen.Ascend(new(d.subkey(from, "")), new(d.subkey(to, "")), func(subkey string, users int64) bool {
			if s.Retractions {
				users = 1<<len(d.users) - 1
			}
			value := row.Row(subkey[sliceBytes:])
			d.give(a, value, users&^given[value], 1)
			given[value] |= users
			return true
		})
	}
}

// Drop removes the distinct values of the slices before a time.
func (s *Set) Drop(before int64) {
	for _, d := range s.distincts {
		d.seen.DeleteRange("", d.subkey(before, ""))
	}
}

// An extreme keeps the values of a MIN or MAX in order, so that the next can follow one that is retracted.
type extreme struct {
	*Set
	call   *site
	field  int
	values *keyed.Maps[string, tally]
	arena  row.Arena
}

type tally struct {
	Value row.Row
	Count int64
}

func newExtreme(s *Set, c *site, field int) *extreme {
	return &extreme{Set: s, call: c, field: field, values: keyed.NewMaps[string, tally](s.Space, s.declare("values", len(s.extremes)))}
}

func (e *extreme) add(a *Acc, r row.Row, sign int64) {
	c := e.call
	if !c.takes(r) {
		return
	}
	e.scratch = row.AppendOrdered(e.scratch[:0], r, e.field, c.Type)
	subkey := e.arena.Text(e.scratch[1:]) // never NULL
	t, _ := e.values.Lookup(subkey)
	if t.Count += sign; t.Count > 0 {
		t.Value = single(&e.builder, r, e.field)
		e.values.Put(subkey, t)
		e.check(c, c.steps.Add(a, t.Value, 1))
		return
	}
	e.values.Delete(subkey)
	clear(a.Words[c.Word:][:c.Words])
	clear(a.Parts[c.Part:][:c.Parts])
	next := e.values.Floor
	if c.extreme < 0 {
		next = e.values.Ceiling
	}
	if _, t, ok := next(nil); ok {
		e.check(c, c.steps.Add(a, t.Value, 1))
	}
}
