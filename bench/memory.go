package main

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/gauge"
	"github.com/weir/weir/state"
)

// timerDelay is so long that only the end of input fires a timer.
const timerDelay = 365 * 24 * time.Hour

// memoryJob gives each key a value and a pending timer, or only one of them.
func memoryJob(job *weir.Job, t *trial) {
	values, timers := t.hold != "timers", t.hold != "values"
	payments := readEvents(job, t, t.preloadedPayment)
	balances := weir.Process(byKey(payments), "hold", func(op *weir.Operator[int64, balance]) func(payment[int64]) error {
		totals := state.NewValue[total](op, "total")
		fired := op.Metric("fired")
		expiry := op.EventTimer("expiry", func(time.Time) error {
			fired.Add(1)
			return nil
		})
		return func(p payment[int64]) error {
			first := total{1, p.Amount} // no key comes twice
			if values {
				totals.Set(first)
			}
			if timers {
				expiry.Set(op.Time().Add(timerDelay))
			}
			op.Emit(balance{p, first})
			return nil
		}
	})
	writeChecksum(balances, t, balance.term)
}

// driveMemory weighs the job while it holds every key, just after a checkpoint.
func driveMemory(ctx context.Context, t *trial) (outcome, error) {
	if err := t.start(ctx, t.events); err != nil {
		return outcome{}, err
	}
	if err := t.checkpointAt(ctx, t.events); err != nil {
		return outcome{}, err
	}
	peak, live := gauge.PeakRSS(), float64(liveHeap())
	out, err := t.finish()
	if err != nil {
		return out, err
	}
	if fired := t.job.Stats().Metrics["hold"]["fired"]; t.hold != "values" && fired != int64(t.events) {
		return out, fmt.Errorf("%d of %d timers fired", fired, t.events)
	}
	out.extras.text("hold", t.hold)
	out.extras.whole("loaded_peak_rss_mb", peak)
	out.extras.decimal("live_heap_mb", live/(1<<20), 1)
	out.extras.decimal("live_bytes_per_key", live/float64(t.events), 1)
	return out, nil
}
