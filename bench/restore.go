package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// restoreTail is how many events are left for a restored job.
const restoreTail = 100_000

// driveRestores stops just short of the end, then finishes from that one
// checkpoint at each parallelism. All run in this process, so its peak RSS covers them all.
func driveRestores(ctx context.Context, t *trial) (outcome, error) {
	limit := t.events - restoreTail
	if err := t.start(ctx, limit); err != nil {
		return outcome{}, err
	}
	if err := t.checkpointAt(ctx, limit); err != nil {
		return outcome{}, err
	}
	t.abandon()
	stats := t.job.Stats()
	t.job = nil // its memory must not count against the restored jobs
	from := stats.Recent[len(stats.Recent)-1]
	out := outcome{meter: t.meter, budget: t.heapBudget, taken: stats.Checkpoints, checkpoints: stats.Recent}
	out.shared.whole("restored_bytes", from.Size)

	for i, parallelism := range t.restores {
		// In a shared folder, a job would resume from the end of the one before.
		again := newTrial(t.options, filepath.Join(t.dir, fmt.Sprint("restore-", i)))
		again.config.From, again.config.Parallelism = from.Path, parallelism
		submitted := time.Now()
		end, err := driveToEnd(ctx, again)
		if err != nil {
			return out, err
		}
		if err := os.RemoveAll(again.dir); err != nil { // it may hold a copy of all the state
			return out, err
		}
		if i > 0 && end.result != out.result {
			return out, fmt.Errorf("the restores disagree: %v, then %v", out.result, end.result)
		}
		out.last, out.peakRSS, out.result = end.last, end.peakRSS, end.result
		out.shared.millis(fmt.Sprint("restore_ms_p", parallelism), again.meter.writersStarted.Sub(submitted))
	}
	return out, nil
}
