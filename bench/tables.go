package main

import (
	"context"
	"fmt"
	"slices"
)

var throughputWorkloads = []string{"keyed-sum", "window", "session", "join"}

var throughputTable = table{
	note: "The ratio is Weir's whole run over the better of Flink's whole run and its second half.",
	headings: []string{"Workload", "Weir, events/s", "Flink, events/s", "Flink's second half", "Ratio",
		"Weir's checkpoints/s", "Peak RSS, Weir and Flink"},
	textColumns: 1, rows: throughputRows,
}

func throughputRows(ctx context.Context, c *contest, o options) ([]string, error) {
	flink, weir, err := c.both(ctx, o)
	if err != nil {
		return nil, err
	}
	return []string{fmt.Sprintf("| %s | %.2fM | %.2fM | %.2fM | %.1f | %.2f | %.0f and %.0f MB |", o.title(),
		median(weir, rate)/1e6, median(flink, rate)/1e6, median(flink, warmRate)/1e6, median(weir, rate)/peakRate(flink),
		median(weir, func(s sample) float64 { return s.CheckpointsPerSec }), median(weir, peakMB), median(flink, peakMB))}, nil
}

var latencyTable = table{
	note: "Times are in ms, from when an event was due until the sink had it; the longest is of all runs. An engine's peak is the " +
		"better of its whole run and its second half on keyed-sum. Both have their default buffer timeout, 100 ms.",
	headings:    []string{"Workload", "Engine", "Load", "Events/s", "p50", "p99", "p99.9", "Longest", "Checkpoint p50"},
	textColumns: 3, rows: latencyRows,
}

func latencyRows(ctx context.Context, c *contest, o options) (rows []string, err error) {
	flatOut, err := parseOptions(append([]string{"keyed-sum"}, o.args[1:]...))
	if err != nil {
		return nil, err
	}
	flink, weir, err := c.both(ctx, flatOut)
	if err != nil {
		return nil, err
	}
	entries := []entry{{engine: onFlink}, {engine: onWeir}, {engine: onWeir}}
	loads := []string{"half of its peak", "half of Flink's peak", "half of its peak"}
	for i, peak := range []float64{peakRate(flink), peakRate(flink), peakRate(weir)} {
		if entries[i].options, err = parseOptions(slices.Concat(o.args, []string{"--rate", fmt.Sprint(uint64(peak / 2))})); err != nil {
			return nil, err
		}
	}
	if err := c.alternate(ctx, c.runs, entries...); err != nil {
		return nil, err
	}
	for i, e := range entries {
		runs := c.samples(e)
		rows = append(rows, fmt.Sprintf("| %s | %s | %s | %.2fM | %.1f | %.1f | %.1f | %.1f | %.0f |", o.title(), e.engine, loads[i], float64(e.rate)/1e6,
			median(runs, func(s sample) float64 { return s.LatencyP50 }),
			median(runs, func(s sample) float64 { return s.LatencyP99 }),
			median(runs, func(s sample) float64 { return s.LatencyP999 }),
			slices.Max(sorted(runs, func(s sample) float64 { return s.LatencyMax })), median(runs, checkpointP50)))
	}
	return rows, nil
}

var costTable = table{
	note: "Figures at 10N are from one run. The number of keys does not grow with N, but the big-state workloads " +
		"touch more of theirs. Flink's RSS is mostly its fixed heap of 4 GB.",
	headings: []string{"Workload", "Engine", "N", "CPU s per million events, at N", "at 10N", "Peak RSS in MB, at N", "at 10N",
		"Events/s, at N", "at 10N"},
	textColumns: 2, rows: costRows,
}

// costRows runs Flink only on keyed-sum, since each run at 10N takes it many minutes.
func costRows(ctx context.Context, c *contest, o options) (rows []string, err error) {
	entries := []entry{{onWeir, o}}
	if o.name == "keyed-sum" {
		entries = append(entries, entry{onFlink, o})
	}
	if err := c.alternate(ctx, c.runs, entries...); err != nil {
		return nil, err
	}
	for _, e := range entries {
		tenfold := e
		tenfold.events *= 10
		if err := c.alternate(ctx, 1, tenfold); err != nil {
			return rows, err
		}
		usual, long := c.samples(e), c.samples(tenfold)[0]
		rows = append(rows, fmt.Sprintf("| %s | %s | %gM | %.3f | %.3f | %.0f | %.0f | %.2fM | %.2fM |", o.title(), e.engine, float64(o.events)/1e6,
			median(usual, cpuPerMillion), cpuPerMillion(long), median(usual, peakMB), long.PeakRSS, median(usual, rate)/1e6, long.Rate/1e6))
	}
	return rows, nil
}

var diskTable = table{
	note: "Ratios are Weir's rate over Flink's.",
	headings: []string{"Workload", "N", "Weir, events/s", "Flink, events/s", "Ratio", "Second half",
		"Peak RSS, Weir and Flink", "Checkpoint p50, Weir and Flink"},
	textColumns: 1, rows: diskRows,
}

func diskRows(ctx context.Context, c *contest, o options) ([]string, error) {
	flink, weir, err := c.both(ctx, o)
	if err != nil {
		return nil, err
	}
	return []string{fmt.Sprintf("| %s | %gM | %.0fk | %.0fk | %.1f | %.1f | %.0f and %.0f MB | %.0f and %.0f ms |", o.title(), float64(o.events)/1e6,
		median(weir, rate)/1e3, median(flink, rate)/1e3, median(weir, rate)/median(flink, rate), median(weir, warmRate)/median(flink, warmRate),
		median(weir, peakMB), median(flink, peakMB), median(weir, checkpointP50), median(flink, checkpointP50))}, nil
}

var measuresTable = table{
	note:        "Less is better.",
	headings:    []string{"Workload", "Measure", "Weir", "Flink", "Flink over Weir"},
	textColumns: 2, rows: measuresRows,
}

// ownMeasures lists what matters in the workloads that are not about rates.
var ownMeasures = map[string][]struct {
	label string
	figure
}{
	"sparse": {
		{"checkpoint p50, ms", checkpointP50},
		{"checkpoint max, ms", func(s sample) float64 { return s.CheckpointMax }},
		{"checkpoint p50, kB", func(s sample) float64 { return s.CheckpointBytes / 1000 }},
		{"peak RSS, MB", peakMB},
	},
	"trivial": {
		{"startup, ms", func(s sample) float64 { return s.Startup }},
		{"peak RSS, MB", peakMB},
	},
}

func measuresRows(ctx context.Context, c *contest, o options) (rows []string, err error) {
	flink, weir, err := c.both(ctx, o)
	if err != nil {
		return nil, err
	}
	for _, m := range ownMeasures[o.name] {
		ours, theirs := median(weir, m.figure), median(flink, m.figure)
		rows = append(rows, fmt.Sprintf("| %s | %s | %.1f | %.1f | %.1f |", o.title(), m.label, ours, theirs, theirs/ours))
	}
	return rows, nil
}
