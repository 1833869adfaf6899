package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/gauge"
)

const keyMemory = "taskmanager.memory.process.size"

// measure runs a workload with its state and checkpoints in a temporary folder.
func measure(ctx context.Context, o options) (out outcome, err error) {
	dir, err := os.MkdirTemp("", "weir-bench-")
	if err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	t := newTrial(o, dir)
	defer t.abandon()
	if len(o.restores) > 0 {
		return driveRestores(ctx, t)
	}
	if o.workers {
		return driveWorkers(ctx, t)
	}
	if o.watch {
		return driveWatched(ctx, t)
	}
	return o.drive(ctx, t)
}

// A trial is one execution of a workload's job, with the instruments around it.
type trial struct {
	options
	dir        string
	config     weir.Config
	heapBudget int64 // what the collector is held to, or zero
	gate       *gate
	meter      *meter
	flow       atomic.Pointer[flow] // of latency and pause only
	slowed     atomic.Bool          // of backpressure only
	job        *weir.Execution
}

func newTrial(o options, dir string) *trial {
	t := &trial{options: o, dir: dir, gate: &gate{}, meter: &meter{}, config: weir.Config{
		Checkpoints: filepath.Join(dir, "checkpoints"),
		Logger:      slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Keys: map[string]string{
			"parallelism.default":              "2",
			"pipeline.max-parallelism":         "128",
			"execution.checkpointing.interval": "1s",
			"restart-strategy.type":            "none",
			"process.working-dir":              filepath.Join(dir, "work"),
			"state.backend.type":               o.backend,
			"state.changelog.enabled":          strconv.FormatBool(o.changelog),
		},
	}}
	if o.memory != "" {
		t.config.Keys[keyMemory] = o.memory
	}
	return t
}

// start starts the job with its source held at limit.
func (t *trial) start(ctx context.Context, limit uint64) (err error) {
	t.gate.moveTo(limit)
	maps.Copy(t.config.Keys, t.overrides)
	t.job, err = weir.Start(ctx, t.name, func(job *weir.Job) { t.build(job, t) }, t.config)
	if err == nil && t.config.Keys[keyMemory] != "" {
		t.limitHeap()
	}
	return err
}

// limitHeap does what weir.Main does for its process and weir.Start leaves alone.
func (t *trial) limitHeap() {
	t.heapBudget = t.job.Stats().Memory.Budget
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(t.heapBudget / 100 * 85)
	}
}

// checkpointAt lets the events before limit through, and takes a checkpoint once
// the job is idle. The job must have one output for each event.
func (t *trial) checkpointAt(ctx context.Context, limit uint64) error {
	t.gate.moveTo(limit)
	for t.job.Stats().Written < int64(limit) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-t.job.Done():
			return t.endedEarly()
		}
	}
	return t.job.Checkpoint(ctx)
}

// finish lets all events through, and waits until the final checkpoint is durable.
func (t *trial) finish() (outcome, error) {
	t.gate.moveTo(wideOpen)
	err := t.job.Wait()
	last, peak, stats := takeReading(), gauge.PeakRSS(), t.job.Stats()
	if err != nil || !stats.Finished {
		return outcome{}, t.endedEarly()
	}
	return outcome{
		meter: t.meter, last: last, peakRSS: peak, budget: t.heapBudget, result: t.meter.result,
		taken: stats.Checkpoints, checkpoints: stats.Recent,
	}, nil
}

func (t *trial) endedEarly() error { return cmp.Or(t.job.Wait(), errors.New("interrupted")) }

// abandon ends the job, if it still runs, so that its folder can be removed.
func (t *trial) abandon() {
	if t.job != nil {
		t.job.Cancel()
		<-t.job.Done()
	}
}

// driveToEnd runs the job as fast as it goes.
func driveToEnd(ctx context.Context, t *trial) (outcome, error) {
	if err := t.start(ctx, wideOpen); err != nil {
		return outcome{}, err
	}
	return t.finish()
}
