package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// flinkLauncher is relative to the repository's root.
const flinkLauncher = "bench/flink/run"

// A sample is the JSON line of one run.
type sample struct {
	Count    uint64 `json:"count"`
	Checksum string `json:"checksum"`

	Events            float64 `json:"events"`
	Rate              float64 `json:"events_per_sec"`
	WarmRate          float64 `json:"warm_events_per_sec"`
	CPU               float64 `json:"cpu_seconds"`
	PeakRSS           float64 `json:"peak_rss_mb"`
	Startup           float64 `json:"startup_ms"`
	CheckpointP50     float64 `json:"checkpoint_p50_ms"`
	CheckpointMax     float64 `json:"checkpoint_max_ms"`
	CheckpointBytes   float64 `json:"checkpoint_p50_bytes"`
	CheckpointsPerSec float64 `json:"checkpoints_per_sec"`
	LatencyP50        float64 `json:"latency_p50_ms"`
	LatencyP99        float64 `json:"latency_p99_ms"`
	LatencyP999       float64 `json:"latency_p999_ms"`
	LatencyMax        float64 `json:"latency_max_ms"`
}

// An engine is something that gives a workload's count and checksum.
type engine string

const (
	onFlink engine = "Flink"
	onWeir  engine = "Weir"
	byLoops engine = "reference"
)

// An entry is a workload on one engine.
type entry struct {
	engine engine
	options
}

// arguments gives each engine the same options, and Flink what it needs besides to be at its best.
func (e entry) arguments() []string {
	args := []string{e.name, "--events", fmt.Sprint(e.events), "--backend", e.backend}
	switch e.name {
	case "huge-state":
		args = append(args, "--keys", fmt.Sprint(e.keys))
	case "latency":
		args = append(args, "--rate", fmt.Sprint(e.rate))
	}
	if e.changelog || e.engine == onFlink && e.name == "sparse" {
		args = append(args, "--changelog")
	}
	if e.engine == onFlink && e.backend == "forst" && e.onDisk() {
		args = append(args, "--async-state")
	}
	return args
}

func (e entry) String() string { return string(e.engine) + " " + strings.Join(e.arguments(), " ") }

// A contest runs the engines for one invocation. It keeps every sample, so that
// tables which need the same runs share them.
type contest struct {
	runs int
	// launch runs an engine in a fresh process, and returns its standard output.
	launch        func(ctx context.Context, e engine, args []string) ([]byte, error)
	out, progress io.Writer
	taken         map[string][]sample // by entry
}

func newContest(runs int, flink string) (*contest, error) {
	if runs < 1 {
		return nil, usagef("--runs must be positive")
	}
	if _, err := os.Stat(flink); err != nil {
		return nil, usagef("run it from the repository's root: %w", err)
	}
	launch := func(ctx context.Context, e engine, args []string) ([]byte, error) {
		if e == onFlink {
			return runProgram(ctx, flink, args...)
		}
		if e == byLoops {
			args = slices.Insert(args, 0, "reference")
		}
		return runSelf(ctx, args...)
	}
	return &contest{runs: runs, launch: launch, out: os.Stdout, progress: os.Stderr, taken: map[string][]sample{}}, nil
}

// alternate runs the entries in turn until each has that many samples, so that a
// change in the machine's speed falls on all.
func (c *contest) alternate(ctx context.Context, runs int, entries ...entry) error {
	for run := range runs {
		for _, e := range entries {
			if len(c.samples(e)) > run {
				continue
			}
			s, err := c.take(ctx, e)
			if err == nil && e.engine != byLoops {
				err = c.check(ctx, e.options, s)
			}
			if err != nil {
				return fmt.Errorf("%v: %w", e, err)
			}
			c.taken[e.String()] = append(c.samples(e), s)
		}
	}
	return nil
}

func (c *contest) samples(e entry) []sample { return c.taken[e.String()] }

// both alternates the two engines on a workload.
func (c *contest) both(ctx context.Context, o options) (flink, weir []sample, err error) {
	err = c.alternate(ctx, c.runs, entry{onFlink, o}, entry{onWeir, o})
	return c.samples(entry{onFlink, o}), c.samples(entry{onWeir, o}), err
}

func (c *contest) take(ctx context.Context, e entry) (s sample, _ error) {
	output, err := c.launch(ctx, e.engine, e.arguments())
	if len(output) > 0 {
		fmt.Fprintf(c.progress, "%-9s %s\n", e.engine, bytes.TrimSpace(output))
	}
	if err == nil {
		// A JVM may print warnings before the line.
		err = json.Unmarshal(output[max(0, bytes.Index(output, []byte(`{"workload"`))):], &s)
	}
	return s, err
}

// check compares a run's result with the reference's.
func (c *contest) check(ctx context.Context, o options, got sample) error {
	loops := entry{byLoops, o}
	if err := c.alternate(ctx, 1, loops); err != nil {
		return err
	}
	if want := c.samples(loops)[0]; got.Count != want.Count || got.Checksum != want.Checksum {
		return fmt.Errorf("it gave count %d, checksum %s; want %d, %s", got.Count, got.Checksum, want.Count, want.Checksum)
	}
	return nil
}
