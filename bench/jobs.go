package main

import (
	"strconv"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/event"
	"github.com/weir/weir/join"
	"github.com/weir/weir/state"
	"github.com/weir/weir/window"
)

// A payment is the input record of most workloads.
type payment[K comparable] struct {
	Key    K
	Amount uint64
}

func byKey[K comparable](s *weir.Stream[payment[K]]) *weir.KeyedStream[K, payment[K]] {
	return weir.KeyBy(s, func(p payment[K]) K { return p.Key })
}

type total struct{ Count, Sum uint64 }

func (t *total) add(amount uint64) {
	t.Count++
	t.Sum += amount
}

func (t *total) merge(other total) {
	t.Count += other.Count
	t.Sum += other.Sum
}

// A balance is a key's total just after a payment.
type balance struct {
	payment[int64]
	total
}

func (b balance) term() uint64 {
	key := uint64(b.Key)
	return event.Hash(key, b.Count, b.Sum) - event.Hash(key, b.Count-1, b.Sum-b.Amount)
}

// pay adds a payment to the total of its key.
func pay(totals state.Value[total], p payment[int64]) balance {
	b := balance{payment: p}
	totals.Update(func(t *total) {
		t.add(p.Amount)
		b.total = *t
	})
	return b
}

func (t *trial) randomPayment(_ uint64, e event.Event) payment[int64] {
	return payment[int64]{int64(e.R % t.keys), e.Amount}
}

// preloadedPayment visits each key in turn before it picks them at random.
func (t *trial) preloadedPayment(i uint64, e event.Event) payment[int64] {
	if i < t.keys {
		return payment[int64]{int64(i), e.Amount}
	}
	return t.randomPayment(i, e)
}

func keyedSumJob(job *weir.Job, t *trial) { runningSum(t, readEvents(job, t, t.randomPayment)) }

func sparseJob(job *weir.Job, t *trial) { runningSum(t, readEvents(job, t, t.preloadedPayment)) }

func runningSum(t *trial, payments *weir.Stream[payment[int64]]) {
	writeChecksum(balances(payments), t, balance.term)
}

func balances(payments *weir.Stream[payment[int64]]) *weir.Stream[balance] {
	return weir.Process(byKey(payments), "sum", func(op *weir.Operator[int64, balance]) func(payment[int64]) error {
		totals := state.NewValue[total](op, "total")
		return func(p payment[int64]) error {
			op.Emit(pay(totals, p))
			return nil
		}
	})
}

func windowJob(job *weir.Job, t *trial) {
	names := make([]string, t.keys)
	for key := range names {
		names[key] = "user-" + strconv.Itoa(key)
	}
	payments := readEvents(job, t, func(_ uint64, e event.Event) payment[string] {
		return payment[string]{names[e.R%t.keys], e.Amount}
	})
	windowTotals(t, payments, window.Tumbling(10*time.Second), event.HashText)
}

func sessionJob(job *weir.Job, t *trial) {
	payments := readEvents(job, t, t.randomPayment)
	windowTotals(t, payments, window.Session(2*time.Second), func(key int64) uint64 { return uint64(key) })
}

func windowTotals[K comparable](t *trial, payments *weir.Stream[payment[K]], windows window.Assigner, hashKey func(K) uint64) {
	totals := window.Aggregate(window.By(byKey(payments), windows), "totals",
		func(sum *total, p payment[K]) { sum.add(p.Amount) }, (*total).merge)
	writeChecksum(totals, t, func(w window.Result[K, total]) uint64 {
		return event.Hash(hashKey(w.Key), uint64(w.Start.UnixMilli()), uint64(w.End.UnixMilli()), w.Value.Count, w.Value.Sum)
	})
}

// An order is the input record of the join.
type order struct {
	Key          int64
	Time, Amount uint64
	Left         bool
}

type match struct {
	Key                                          int64
	LeftTime, RightTime, LeftAmount, RightAmount uint64
}

func joinJob(job *weir.Job, t *trial) {
	orders := readEvents(job, t, func(_ uint64, e event.Event) order {
		return order{int64(e.R % t.keys), e.Time, e.Amount, e.Left()}
	})
	key := func(o order) int64 { return o.Key }
	left := weir.KeyBy(weir.Filter(orders, func(o order) bool { return o.Left }), key)
	right := weir.KeyBy(weir.Filter(orders, func(o order) bool { return !o.Left }), key)
	matches := join.Inner(join.Between(left, right, -time.Second, time.Second), "matches", func(l, r order) match {
		return match{l.Key, l.Time, r.Time, l.Amount, r.Amount}
	})
	writeChecksum(matches, t, func(m match) uint64 {
		return event.Hash(uint64(m.Key), m.LeftTime, m.RightTime, m.LeftAmount, m.RightAmount)
	})
}
