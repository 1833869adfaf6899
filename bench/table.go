package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/bench/internal/gauge"
)

// A table is one kind of comparison.
type table struct {
	note        string
	headings    []string
	textColumns int // are aligned to the left, and the rest to the right
	// rows takes the runs that a workload needs, and returns its rows.
	rows func(context.Context, *contest, options) ([]string, error)
}

// print prints the table as Markdown. It goes on past a workload that fails, so as not
// to lose the others' minutes.
func (t *table) print(ctx context.Context, c *contest, workloads []options) (failures error) {
	var rows []string
	for _, o := range workloads {
		if ctx.Err() != nil {
			break
		}
		more, err := t.rows(ctx, c, o)
		rows, failures = append(rows, more...), errors.Join(failures, err)
	}
	if len(rows) > 0 {
		rule := strings.Repeat("|---", t.textColumns) + strings.Repeat("|--:", len(t.headings)-t.textColumns)
		fmt.Fprintf(c.out, "Medians of %d. %s\n\n| %s |\n%s|\n%s\n\n", c.runs, t.note, strings.Join(t.headings, " | "), rule, strings.Join(rows, "\n"))
	}
	return failures
}

// title names the workload, and its backend unless that is plain hashmap.
func (o options) title() string {
	if o.storage() != "hashmap" {
		return o.name + " (" + o.storage() + ")"
	}
	return o.name
}

// A figure is one number of a sample.
type figure func(sample) float64

func rate(s sample) float64          { return s.Rate }
func warmRate(s sample) float64      { return s.WarmRate }
func peakMB(s sample) float64        { return s.PeakRSS }
func checkpointP50(s sample) float64 { return s.CheckpointP50 }
func cpuPerMillion(s sample) float64 { return s.CPU / s.Events * 1e6 }

func sorted(samples []sample, f figure) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = f(s)
	}
	slices.Sort(values)
	return values
}

func median(samples []sample, f figure) float64 { return gauge.Median(sorted(samples, f)) }

// peakRate is the better of the whole run's rate and the second half's.
func peakRate(samples []sample) float64 { return max(median(samples, rate), median(samples, warmRate)) }
