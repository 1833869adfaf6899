package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir"
)

func pauseJob(job *weir.Job, t *trial) { timedSum(job, t, t.preloadedPayment) }

// drivePause loads every key, then lets records through at a steady rate.
func drivePause(ctx context.Context, t *trial) (outcome, error) {
	timed := newFlow(t.keys, t.events, t.rate)
	// Filling the slice now keeps its page faults out of the measurement.
	timed.micros = slices.Repeat([]int32{-1}, int(t.events-t.keys))
	if err := t.start(ctx, t.keys); err != nil {
		return outcome{}, err
	}
	if err := t.checkpointAt(ctx, t.keys); err != nil {
		return outcome{}, err
	}
	t.pace(timed)
	out, err := t.finish()
	if err != nil {
		return out, err
	}

	if out.checkpoints[0].Started.After(timed.start) {
		return out, errors.New("the run took more checkpoints than Stats keeps: make it shorter")
	}
	out.checkpoints = notEndedBy(timed.start, out.checkpoints)
	during, otherwise := timed.split(out.checkpoints)
	out.extras.whole("rate", int64(t.rate))
	out.extras.whole("rebases", rebases(out.checkpoints))
	out.extras.distribution("in_checkpoint", during)
	out.extras.distribution("outside", otherwise)
	return out, nil
}

// split returns the waits that overlapped one of the checkpoints, which are in
// order, and those that did not.
func (f *flow) split(checkpoints []weir.Checkpoint) (during, otherwise *histogram) {
	during, otherwise = new(histogram), new(histogram)
	for i, micros := range f.micros {
		due, wait := f.start.Add(f.due(f.first+uint64(i))), time.Duration(micros)*time.Microsecond
		if checkpoints = notEndedBy(due, checkpoints); len(checkpoints) > 0 && checkpoints[0].Started.Before(due.Add(wait)) {
			during.add(wait)
		} else {
			otherwise.add(wait)
		}
	}
	return during, otherwise
}

// rebases counts the checkpoints that replaced a chain of deltas. Nothing else
// makes one smaller than the one before.
func rebases(checkpoints []weir.Checkpoint) (n int64) {
	for i := 1; i < len(checkpoints); i++ {
		if checkpoints[i].Size < checkpoints[i-1].Size {
			n++
		}
	}
	return n
}
