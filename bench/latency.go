package main

import (
	"context"

	"github.com/weir/weir"
)

func latencyJob(job *weir.Job, t *trial) { timedSum(job, t, t.randomPayment) }

// driveLatency warms up on a third of the events, and times the rest. Their clock starts
// when a checkpoint holds the warm-up, so they inherit no backlog from it.
func driveLatency(ctx context.Context, t *trial) (outcome, error) {
	warmUp, timed := newFlow(0, t.events/3, t.rate), newFlow(t.events/3, t.events, t.rate)
	if err := t.start(ctx, 0); err != nil {
		return outcome{}, err
	}
	t.pace(warmUp)
	if err := t.checkpointAt(ctx, warmUp.end); err != nil {
		return outcome{}, err
	}
	t.pace(timed)
	out, err := t.finish()
	if err != nil {
		return out, err
	}
	out.checkpoints = notEndedBy(timed.start, out.checkpoints)
	out.shared.whole("rate", int64(t.rate))
	out.shared.distribution("latency", &timed.waits)
	return out, nil
}
