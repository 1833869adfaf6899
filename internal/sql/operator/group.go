package operator

import (
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyed"
	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/watermark"
)

// partial is the kind of a record whose Tail is a packed accumulator.
const partial row.Kind = 4

// Aggregation is the calls of an operator, over the inputs in Tail.
type Aggregation struct {
	Calls       []aggregate.Call
	Inputs      []*expr.Expr
	Retractions bool
}

func (a Aggregation) compile(s *subtask, ttl keyed.TTL, sliced bool) *aggregate.Set {
	return aggregate.NewSet(a.Calls, a.Inputs, aggregate.Options{Host: s, Space: s.table.Space, TTL: ttl, Retractions: a.Retractions, Sliced: sliced})
}

// accumulate adds a record, and reports whether the group has any rows left.
func accumulate(set *aggregate.Set, acc *aggregate.Acc, r row.Record, slice int64) bool {
	switch {
	case r.Kind == partial:
		set.MergePacked(acc, r.Tail)
	case !r.Kind.Retracts() || acc.Rows() > 0:
		set.Add(acc, r.Tail, signOf(r.Kind), slice)
	}
	return acc.Rows() > 0
}

// A Group aggregates all rows of each key so far. It emits the key in Head and the results in Tail.
type Group struct{ Aggregation }

// Add implements [Operator].
func (o Group) Add(at Site) Stream {
	return at.shuffle(func(s *subtask) []handler {
		accs := values[aggregate.Acc](s, "accumulator", s.ttl)
		set := o.compile(s, s.ttl, false)
		var acc aggregate.Acc
		changes := s.newChanges(func() (r result) {
			if acc, r.ok = accs.Lookup(); r.ok {
				s.builder.Begin(0)
				set.Results(&acc, &s.builder)
				r.row = s.builder.End()
			}
			return r
		})
		return []handler{func(r row.Record) {
			changes.around(r.Head, func() {
				if !accumulate(set, accs.Ref(), r, 0) {
					accs.Clear()
					set.Clear()
				}
			})
		}}
	})
}

// A Combine aggregates before the shuffle, for a [Group] or, with Windows, a [Windowed]. All its calls must fold.
type Combine struct {
	Aggregation
	Windows *Windows
}

const (
	// Every trial records, a combiner that has not halved them gives up for a rest.
	trial, rest = 1 << 13, 1 << 18
	// maxGroups bounds one that has no mini-batch's size to go by.
	maxGroups = 1 << 16
)

type sliceKey struct {
	key   row.Row
	slice int64
}

type combiner struct {
	out     *output
	set     *aggregate.Set
	windows *windows // or nil
	limit   int

	index            map[sliceKey]int
	groups           []combined
	keys             row.Arena
	records, resting int
	watermark, due   int64 // due is when the first window of any group ends
}

type combined struct {
	key  row.Row
	time int64
	acc  aggregate.Acc
}

// Add implements [Operator].
func (o Combine) Add(at Site) Stream {
	return chain(at, at.Inputs[0], func(c *engine.Context, out *output) engine.Receiver[row.Record] {
		set := aggregate.NewSet(o.Calls, o.Inputs, aggregate.Options{Host: c, Retractions: o.Retractions})
		b := &combiner{out: out, set: set, limit: at.Fold(), index: map[sliceKey]int{}, watermark: watermark.None, due: watermark.End}
		if o.Windows != nil {
			b.windows, b.limit = o.Windows.compile(), 0
			c.OnProgress = func(p engine.Progress) {
				if b.watermark = p.Watermark; b.due <= p.Watermark || p.Idle {
					b.flush()
				}
				c.Announce(p)
			}
		}
		flushOnMarks(c, b.flush)
		return b.receive
	})
}

func (b *combiner) receive(records []row.Record, times []int64) {
	if b.resting > 0 {
		b.resting -= len(records)
		b.out.Push(records, times)
		return
	}
	for i, r := range records {
		key := sliceKey{key: r.Head}
		if b.windows != nil {
			key.slice = b.windows.slice(times[i])
		}
		at, ok := b.index[key]
		if !ok {
			if b.windows != nil {
				due := b.windows.due(b.windows.firstEnd(key.slice))
				if due <= b.watermark { // only the other side can say if it is late
					b.out.EmitAt(r, times[i])
					continue
				}
				b.due = min(b.due, due)
			}
			at = b.open(key, times[i])
		}
		b.set.Add(&b.groups[at].acc, r.Tail, signOf(r.Kind), 0)
	}
	before := b.records
	if b.records += len(records); before/trial != b.records/trial && 2*len(b.groups) > b.records {
		b.resting = rest
	}
	if b.resting > 0 || len(b.groups) >= maxGroups || b.limit > 0 && b.records >= b.limit {
		b.flush()
	}
}

func (b *combiner) open(key sliceKey, time int64) int {
	at := len(b.groups)
	if at < cap(b.groups) {
		b.groups = b.groups[:at+1]
	} else {
		b.groups = append(b.groups, combined{})
	}
	g := &b.groups[at]
	key.key = b.keys.Clone(key.key)
	g.key, g.time, b.index[key] = key.key, time, at
	b.set.Reset(&g.acc)
	return at
}

func (b *combiner) flush() {
	for i := range b.groups {
		g := &b.groups[i]
		b.out.EmitAt(row.Record{Head: g.key, Tail: b.set.Pack(&g.acc), Kind: partial}, g.time)
	}
	clear(b.index)
	b.groups, b.records, b.due = b.groups[:0], 0, watermark.End
}
