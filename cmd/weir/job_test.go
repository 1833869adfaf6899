package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// The job that wrote the snapshots in testdata. Each kind of state shows in its
// output, which depends on neither the parallelism nor the timing.

const payments = 96

type payment struct {
	N, Cents int64
	Card     string
	Till     till
	At       time.Time
}

type till struct {
	Shop   string
	Number uint8
}

type balance struct {
	Cents int64
	Since time.Time
}

type mean struct{ Sum, Count int64 }

var (
	cards = []string{"ann", "bob", "cy", "dee", "eve", "flo", "gus", "hal"}
	shops = []string{"baker", "grocer", "smith"}
	noon  = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

func paymentAt(n int64) payment {
	return payment{n, n*37%101 + 1, cards[n%8], till{shops[n%3], uint8(n % 2)}, noon.Add(time.Duration(n) * time.Second)}
}

func (w *world) build(job *weir.Job) {
	paid := weir.Read(job, "payments", gatedSource{generate.Source(payments, paymentAt), &w.allowed},
		weir.EventTime(func(p payment) time.Time { return p.At }, 0))
	fees := weir.Broadcast(weir.Read(job, "fees", inproc.FromSlice(shops)), "fees", func(fees *state.Broadcast[string, int64], shop string) error {
		fees.Set(shop, int64(len(shop)))
		return nil
	}).LoadFirst()

	byCard := weir.KeyBy(paid, func(p payment) string { return p.Card })
	weir.Write(weir.Process(byCard, "accounts", func(op *weir.Operator[string, string]) func(payment) error {
		fee, remember, sample := fees.View(op), keyedState(op), operatorState(op)
		return func(p payment) error {
			p.Cents += fee.Get(p.Till.Shop)
			op.Emit(remember(p))
			sample(p)
			return nil
		}
	}), "statements", hoardingSink{w})

	byTill := window.By(weir.KeyBy(paid, func(p payment) till { return p.Till }), window.Tumbling(25*time.Second))
	takings := window.Aggregate(byTill, "tills", func(sum *int64, p payment) { *sum += p.Cents }, func(sum *int64, more int64) { *sum += more })
	weir.Write(weir.Map(takings, func(r window.Result[till, int64]) string {
		return fmt.Sprint(r.Key, r.Start.Sub(noon), r.Value)
	}), "takings", hoardingSink{w})
}

// keyedState returns a function that changes each state, and describes them all.
func keyedState(op *weir.Operator[string, string]) func(payment) string {
	total := state.NewValue[balance](op, "balance", state.TTL(24*time.Hour))
	recent := state.NewList[int64](op, "recent")
	visits := state.NewMap[string, int](op, "visits", state.EventTimeTTL(time.Hour))
	amounts := state.NewSortedMap[int64, bool](op, "amounts")
	most := state.NewReducing(op, "most", func(a, b int64) int64 { return max(a, b) })
	average := state.NewAggregating(op, "average", func(m *mean, cents int64) { m.Sum, m.Count = m.Sum+cents, m.Count+1 })
	due := op.EventTimer("due", func(at time.Time) error { op.Emit(fmt.Sprint(op.Key(), " due ", at.Sub(noon))); return nil })
	welcome := op.ProcessingTimer("welcome", func(time.Time) error { op.Emit(op.Key() + " welcome"); return nil })
	return func(p payment) string {
		b, known := total.Lookup()
		if !known {
			b.Since = p.At
			welcome.Set(op.Now().Truncate(time.Minute).Add(time.Minute))
		}
		total.Set(balance{b.Cents + p.Cents, b.Since})
		if recent.Len() == 3 {
			recent.Clear()
		}
		recent.Add(p.N)
		visits.Update(p.Till.Shop, func(n *int) { *n++ })
		least, _, _ := amounts.First()
		if amounts.Set(p.Cents, true); amounts.Len() > 3 {
			amounts.Delete(least)
		}
		most.Add(p.Cents)
		average.Add(p.Cents)
		due.Set(p.At.Add(12 * time.Second))
		return fmt.Sprint(p.N, total.Get().Cents, b.Since.Sub(noon), slices.Collect(recent.All()),
			visits.Get(p.Till.Shop), least, most.Get(), average.Get())
	}
}

// operatorState returns a function that notes some payments, to be emitted at the end.
func operatorState(op *weir.Operator[string, string]) func(payment) {
	split, union := state.NewSplitList[string](op, "tenths"), state.NewUnionList[string](op, "twelfths")
	op.OnInitialize(func(bool) error {
		all := slices.Collect(union.All())
		if union.Clear(); op.Index() == 0 {
			union.Set(all)
		}
		return nil
	})
	op.OnEnd(func() error {
		for _, list := range []*state.OperatorList[string]{split, union} {
			for row := range list.All() {
				op.Emit(row)
			}
			list.Clear()
		}
		return nil
	})
	return func(p payment) {
		if p.N%10 == 0 {
			split.Add(fmt.Sprint("tenth ", p.N))
		}
		if p.N%12 == 0 {
			union.Add(fmt.Sprint("twelfth ", p.N))
		}
	}
}
