// Package reference computes the results of the workloads in WORKLOADS.md with
// plain loops: no watermarks, timers, checkpoints or parallelism.
package reference

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/weir/weir/bench/internal/event"
)

// A Result is the number of a workload's outputs and the wrapping sum of their terms.
type Result struct{ Count, Checksum uint64 }

// Add counts one output.
func (r *Result) Add(term uint64) {
	r.Count++
	r.Checksum += term
}

// Merge counts all the outputs of other.
func (r *Result) Merge(other Result) {
	r.Count += other.Count
	r.Checksum += other.Checksum
}

func (r Result) String() string {
	return fmt.Sprintf("count %d, checksum %016x", r.Count, r.Checksum)
}

type total struct{ count, sum uint64 }

func (t *total) add(e event.Event) {
	t.count++
	t.sum += e.Amount
}

// KeyedSum is the result of keyed-sum, latency and trivial.
func KeyedSum(n, keys uint64) Result { return runningSums(n, keys, 0) }

// Preloaded is the result of sparse, pause and memory, whose first events visit
// each key in turn.
func Preloaded(n, keys uint64) Result { return runningSums(n, keys, keys) }

func runningSums(n, keys, preload uint64) Result {
	totals := make([]total, keys)
	for i := range n {
		e := event.At(i)
		key := e.R % keys
		if i < preload {
			key = i
		}
		totals[key].add(e)
	}
	r := Result{Count: n}
	for key, t := range totals {
		r.Checksum += event.Hash(uint64(key), t.count, t.sum) - event.Hash(uint64(key), 0, 0)
	}
	return r
}

// Window is the result of window.
func Window(n, keys uint64) (r Result) {
	const size = 10_000
	windows := map[uint64][]total{} // by start, then by key
	for i := range n {
		e := event.At(i)
		start := e.Time - e.Time%size
		if windows[start] == nil {
			windows[start] = make([]total, keys)
		}
		windows[start][e.R%keys].add(e)
	}
	for key := range keys {
		name := event.HashText(fmt.Sprint("user-", key))
		for start, totals := range windows {
			if t := totals[key]; t.count > 0 {
				r.Add(event.Hash(name, start, start+size, t.count, t.sum))
			}
		}
	}
	return r
}

// Session is the result of session.
func Session(n, keys uint64) (r Result) {
	const gap = 2000
	for key, events := range byKey(n, keys) {
		first, t := 0, total{}
		for j, e := range events {
			t.add(e)
			if j+1 == len(events) || events[j+1].Time > e.Time+gap {
				r.Add(event.Hash(key, events[first].Time, e.Time+gap, t.count, t.sum))
				first, t = j+1, total{}
			}
		}
	}
	return r
}

// Join is the result of join.
func Join(n, keys uint64) (r Result) {
	for key, events := range byKey(n, keys) {
		for j, a := range events {
			for _, b := range events[j+1:] {
				if b.Time > a.Time+1000 {
					break
				}
				left, right := a, b
				if !left.Left() {
					left, right = b, a
				}
				if left.Left() && !right.Left() {
					r.Add(event.Hash(key, left.Time, right.Time, left.Amount, right.Amount))
				}
			}
		}
	}
	return r
}

// byKey yields each key's events in time order.
func byKey(n, keys uint64) iter.Seq2[uint64, []event.Event] {
	return func(yield func(uint64, []event.Event) bool) {
		groups := make([][]uint64, keys) // indexes take a quarter of the events' memory
		for i := range n {
			key := event.At(i).R % keys
			groups[key] = append(groups[key], i)
		}
		for key, group := range groups {
			events := make([]event.Event, len(group))
			for j, i := range group {
				events[j] = event.At(i)
			}
			slices.SortFunc(events, func(a, b event.Event) int { return cmp.Compare(a.Time, b.Time) })
			if !yield(uint64(key), events) {
				return
			}
		}
	}
}

// BigState is the result of big-state.
func BigState(n, keys uint64) Result {
	return profiles(n, keys, 12, event.Hash, func(_ uint64, e event.Event) uint64 { return e.R % keys })
}

// BigStateSkewed is the result of big-state-skewed.
func BigStateSkewed(n, keys uint64) Result {
	return profiles(n, keys, 12, event.Hash, func(_ uint64, e event.Event) uint64 {
		if (e.G>>32)%100 < 80 {
			return e.R % (keys / 100) * 100
		}
		return e.R % keys
	})
}

// HugeState is the result of huge-state.
func HugeState(n, keys uint64) Result {
	return profiles(n, keys, 64, weightedSum, func(i uint64, e event.Event) uint64 {
		if i < keys {
			return i
		}
		return e.R % keys
	})
}

func weightedSum(p ...uint64) (sum uint64) {
	for j, v := range p {
		sum += uint64(2*j+1) * v
	}
	return sum
}

// profiles goes over the events once for each range of keys, so that it needs
// 256 MB however large the state is.
func profiles(n, keys, fields uint64, digest func(...uint64) uint64, keyOf func(uint64, event.Event) uint64) Result {
	empty := make([]uint64, fields)
	empty[2], empty[4] = math.MaxInt64, math.MaxInt64
	span := min(keys, 256<<20/8/fields)
	all := make([]uint64, span*fields)
	r := Result{Count: n}
	for first := uint64(0); first < keys; first += span {
		for p := range slices.Chunk(all, int(fields)) {
			copy(p, empty)
		}
		for i := range n {
			e := event.At(i)
			if key := keyOf(i, e); first <= key && key < first+span {
				update(all[(key-first)*fields:][:fields], e)
			}
		}
		for k := range span {
			if p := all[k*fields:][:fields]; p[0] > 0 {
				r.Checksum += event.Hash(first+k, digest(p...)) - event.Hash(first+k, digest(empty...))
			}
		}
	}
	return r
}

func update(p []uint64, e event.Event) {
	p[0]++
	p[1] += e.Amount
	p[2], p[3] = min(p[2], e.Amount), max(p[3], e.Amount)
	p[4], p[5] = min(p[4], e.Time), max(p[5], e.Time)
	for j := 6; j < len(p); j++ {
		p[j] += event.Hash(e.Time, e.Amount, uint64(j))
	}
}
