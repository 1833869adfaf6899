package main

import (
	"sync"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/event"
	"github.com/weir/weir/state"
)

const (
	// defaultRate and maxRate are in records a second.
	defaultRate = 500_000
	maxRate     = 1_000_000_000

	// tick is how often the source is woken, here and in flink/src/Flow.java.
	tick = time.Millisecond
)

// A numbered record carries the number of its event, which says when it was due.
type numbered[T any] struct {
	I      uint64
	Record T
}

// A flow is a range of events that fall due at a steady rate. A record's wait counts
// from when it was due, not from when it was read, so a stall is charged to every
// record that it delays.
type flow struct {
	first, end uint64
	period     float64 // in nanoseconds
	start      time.Time

	mu     sync.Mutex
	waits  histogram
	micros []int32 // each record's wait; nil unless they are to be split
}

func newFlow(first, end, perSecond uint64) *flow {
	return &flow{first: first, end: end, period: 1e9 / float64(perSecond)}
}

// due returns how long after the start event i is due.
func (f *flow) due(i uint64) time.Duration { return time.Duration(float64(i-f.first) * f.period) }

// dueBy returns the first event that is not due by now.
func (f *flow) dueBy(now time.Time) uint64 {
	return min(f.end, f.first+uint64(float64(now.Sub(f.start))/f.period)+1)
}

func (f *flow) arrived(batch []numbered[balance], now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	elapsed := now.Sub(f.start)
	for _, b := range batch {
		wait := elapsed - f.due(b.I)
		f.waits.add(wait)
		if f.micros != nil {
			f.micros[b.I-f.first] = int32(wait.Microseconds())
		}
	}
}

// timedSum is runningSum with a sink that tells the trial's flow when each record arrives.
func timedSum(job *weir.Job, t *trial, record func(uint64, event.Event) payment[int64]) {
	type in = numbered[payment[int64]]
	type out = numbered[balance]
	payments := readEvents(job, t, func(i uint64, e event.Event) in { return in{i, record(i, e)} })
	keyed := weir.KeyBy(payments, func(p in) int64 { return p.Record.Key })
	balances := weir.Process(keyed, "sum", func(op *weir.Operator[int64, out]) func(in) error {
		totals := state.NewValue[total](op, "total")
		return func(p in) error {
			op.Emit(out{p.I, pay(totals, p.Record)})
			return nil
		}
	})
	weir.Write(balances, "checksum", checksumSink[out]{
		term:  func(b out) uint64 { return b.Record.term() },
		meter: t.meter,
		observe: func(batch []out) {
			if f := t.flow.Load(); f != nil {
				f.arrived(batch, time.Now())
			}
		},
	})
}

// pace starts a flow, and at each tick opens the gate to the events that are due,
// until all are. The sink must have had every event before the flow's first.
func (t *trial) pace(f *flow) {
	f.start = time.Now()
	t.flow.Store(f)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for t.gate.limit.Load() < f.end {
		select {
		case <-ticker.C:
			t.gate.moveTo(f.dueBy(time.Now()))
		case <-t.job.Done():
			return
		}
	}
}

// notEndedBy drops the checkpoints, which are in order, that ended before a time.
func notEndedBy(at time.Time, checkpoints []weir.Checkpoint) []weir.Checkpoint {
	for len(checkpoints) > 0 && checkpoints[0].Started.Add(checkpoints[0].Duration).Before(at) {
		checkpoints = checkpoints[1:]
	}
	return checkpoints
}
