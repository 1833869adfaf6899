package campaign

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/async"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/join"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

type items = *weir.Stream[item]

// A stage gives the same set of numbers that it takes, none of them late. Its state is bounded.
type stage struct {
	name string
	add  func(at site, in items) items
}

// A site is where in a job a stage is.
type site struct {
	job  *weir.Job
	name string
	keys int64
}

var stages = []stage{
	{"renumber", renumber}, {"distinct", distinct}, {"batch", batch}, {"delay", delay},
	{"tumble", tumble}, {"slide", slide}, {"session", session}, {"join", selfJoin},
	{"broadcast", broadcast}, {"lookup", lookup}, {"fork", fork},
}

func (at site) keyed(in items) *weir.KeyedStream[int64, item] {
	return weir.KeyBy(in, func(v item) int64 { return v.N % at.keys })
}

func byNumber(in items) *weir.KeyedStream[int64, item] {
	return weir.KeyBy(in, func(v item) int64 { return v.N })
}

// renumber gives the nth item of key k the number n*keys + k.
func renumber(at site, in items) items {
	return weir.Process(at.keyed(in), at.name, func(op *weir.Operator[int64, item]) func(item) error {
		seen := state.NewValue[int64](op, "seen")
		return func(v item) error {
			op.Emit(itemOf(seen.Get()*at.keys + op.Key()))
			seen.Set(seen.Get() + 1)
			return v.check()
		}
	})
}

// distinct fails on a number that it has lately seen. Its state goes only by expiry.
func distinct(at site, in items) items {
	neighbours := weir.KeyBy(in, func(v item) int64 { return v.N / 64 })
	return weir.Process(neighbours, at.name, func(op *weir.Operator[int64, item]) func(item) error {
		seen := state.NewMap[int64, bool](op, "seen", state.TTL(5*time.Second))
		return func(v item) error {
			if seen.Get(v.N) {
				return fault.Permanentf("%d came twice", v.N)
			}
			seen.Set(v.N, true)
			op.Emit(v)
			return nil
		}
	})
}

// batch holds a key's items in a list, until there are many or a timer fires.
func batch(at site, in items) items {
	return weir.Process(at.keyed(in), at.name, func(op *weir.Operator[int64, item]) func(item) error {
		held := state.NewList[item](op, "held")
		release := func(time.Time) error {
			for _, v := range slices.Collect(held.All()) {
				op.Emit(v)
			}
			held.Clear()
			return nil
		}
		timer := op.EventTimer("release", release)
		return func(v item) error {
			switch held.Add(v); held.Len() {
			case 1:
				timer.Set(op.Time().Add(2 * time.Second))
			case 40:
				timer.Clear()
				return release(op.Time())
			}
			return nil
		}
	})
}

// delay holds items in a sorted map, until a timer of either clock fires.
func delay(at site, in items) items {
	return weir.Process(at.keyed(in), at.name, func(op *weir.Operator[int64, item]) func(item) error {
		held := state.NewSortedMap[int64, []item](op, "held")
		emit := func(due int64, all []item) {
			for _, v := range all {
				op.EmitAt(v, time.UnixMilli(due))
			}
			held.Delete(due)
		}
		late := op.EventTimer("late", func(due time.Time) error {
			emit(due.UnixMilli(), held.Get(due.UnixMilli()))
			return nil
		})
		early := op.ProcessingTimer("early", func(time.Time) error {
			if due, all, ok := held.Last(); ok {
				emit(due, all)
				late.Delete(time.UnixMilli(due))
			}
			return nil
		})
		return func(v item) error {
			due := op.Time().Add(time.Second)
			held.Update(due.UnixMilli(), func(all *[]item) { *all = append(*all, v) })
			late.Set(due)
			early.Set(op.Now().Truncate(100 * time.Millisecond).Add(200 * time.Millisecond))
			return nil
		}
	})
}

func tumble(at site, in items) items {
	windows := window.By(at.keyed(in), window.Tumbling(time.Second))
	results := window.Aggregate(windows, at.name, func(all *[]item, v item) { *all = append(*all, v) }, nil)
	return weir.FlatMap(results, func(r window.Result[int64, []item], emit func(item)) { _ = emitAll(r.Window, r.Value, emit) })
}

func emitAll(_ window.Window[int64], all []item, emit func(item)) error {
	for _, v := range all {
		emit(v)
	}
	return nil
}

// slide has each item in two windows, and then counts that it was.
func slide(at site, in items) items {
	twice := window.Process(window.By(at.keyed(in), window.Sliding(time.Second, time.Second/2)), at.name, emitAll)
	return weir.Process(byNumber(twice), at.name+" count", func(op *weir.Operator[int64, item]) func(item) error {
		count := state.NewValue[int](op, "count")
		timer := op.EventTimer("check", func(time.Time) error {
			if n := count.Get(); n != 2 {
				return fault.Permanentf("%d was in %d windows", op.Key(), n)
			}
			op.Emit(itemOf(op.Key()))
			count.Clear()
			return nil
		})
		return func(v item) error {
			if count.Set(count.Get() + 1); count.Get() == 1 {
				timer.Set(op.Time().Add(time.Second))
			}
			return v.check()
		}
	})
}

func session(at site, in items) items {
	neighbours := weir.KeyBy(in, func(v item) int64 { return v.N / 16 })
	return window.Process(window.By(neighbours, window.Session(25*time.Millisecond)), at.name, emitAll)
}

func selfJoin(at site, in items) items {
	return join.Full(join.Between(byNumber(in), byNumber(weir.Rebalance(in)), 0, time.Second), at.name, func(l, r *item) item {
		if l == nil || r == nil || *l != *r {
			return item{N: -1, Note: "unmatched"}
		}
		return *l
	})
}

// broadcast checks that each subtask has had each record of a second source once.
func broadcast(at site, in items) items {
	const size = 20
	entries := weir.Read(at.job, at.name+" in", generate.Source(size, func(i int64) int64 { return i }, generate.Splits(2)))
	counts := weir.Broadcast(entries, at.name+" counts", func(m *state.Broadcast[int64, int], k int64) error {
		m.Set(k, m.Get(k)+1)
		return nil
	}).LoadFirst()
	return weir.Process(at.keyed(in), at.name, func(op *weir.Operator[int64, item]) func(item) error {
		view := counts.View(op)
		return func(v item) error {
			if n := view.Get(v.N % size); n != 1 {
				return fault.Permanentf("entry %d of the broadcast came %d times", v.N%size, n)
			}
			op.Emit(v)
			return nil
		}
	})
}

func lookup(at site, in items) items {
	var options []async.Option
	if at.keys%2 == 0 {
		options = append(options, async.Unordered())
	}
	results := async.Lookup(in, at.name, func(v item) int64 { return v.N }, func(_ context.Context, n int64) (item, error) {
		time.Sleep(time.Duration(n%3) * 10 * time.Millisecond)
		return itemOf(n), nil
	}, options...)
	return weir.Map(results, func(r async.Result[item, item]) item { return r.Value })
}

// fork sends items two ways, of which one is longer.
func fork(at site, in items) items {
	odd := weir.NewSide[item](at.job, at.name+" odd")
	even := weir.ProcessUnkeyed(in, at.name, func(op *weir.Subtask[item]) func(item) error {
		ways := []func(item){op.Emit, odd.Emitter(op)}
		return func(v item) error {
			ways[v.N&1](v)
			return nil
		}
	})
	return weir.Union(even, weir.Rebalance(odd.Stream()))
}

// buffer holds items in operator state. It lets go of the last when time has ended, so no stage may follow.
func buffer(at site, in items) items {
	return weir.ProcessUnkeyed(in, at.name, func(op *weir.Subtask[item]) func(item) error {
		held := state.NewSplitList[item](op, "held")
		release := func() error {
			for v := range held.All() {
				op.Emit(v)
			}
			held.Clear()
			return nil
		}
		op.OnEnd(release)
		return func(v item) error {
			if held.Add(v); held.Len() < 30 {
				return nil
			}
			return release()
		}
	})
}
