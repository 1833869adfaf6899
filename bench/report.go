package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/reference"
)

// An outcome is what one run of a workload has shown.
type outcome struct {
	meter       *meter
	last        reading
	peakRSS     int64
	budget      int64 // in bytes; zero if none was set
	result      reference.Result
	taken       int               // all checkpoints
	checkpoints []weir.Checkpoint // those to report
	shared      line              // fields that Flink has too
	extras      line              // fields that it has not
}

// line returns the fields of flink/run in the same order, followed by Weir's own.
func (out outcome) line(o options, launched time.Time) (l line) {
	first, events := out.meter.first, float64(o.events)
	seconds := out.last.wall.Sub(first.wall).Seconds()
	warmSeconds, warmAllocs := out.meter.secondHalf(out.last)

	var durations []time.Duration
	var written []int64
	var totalWritten, largest int64
	for _, c := range out.checkpoints {
		durations, written = append(durations, c.Duration), append(written, c.Written)
		totalWritten, largest = totalWritten+c.Written, max(largest, c.Size)
	}

	l.text("workload", o.name)
	l.text("backend", o.storage())
	l.whole("events", int64(o.events))
	l.decimal("seconds", seconds, 4)
	l.whole("events_per_sec", int64(events/seconds))
	l.whole("warm_events_per_sec", int64(events/2/warmSeconds))
	l.decimal("cpu_seconds", (out.last.cpu - first.cpu).Seconds(), 4)
	l.whole("peak_rss_mb", out.peakRSS)
	l.millis("startup_ms", first.wall.Sub(launched))
	l.whole("checkpoints", int64(len(out.checkpoints)))
	l.millis("checkpoint_p50_ms", quantile(durations, 0.5))
	l.millis("checkpoint_max_ms", quantile(durations, 1))
	l.whole("checkpoint_p50_bytes", quantile(written, 0.5))
	l.whole("checkpoint_total_bytes", totalWritten)
	l.whole("state_max_bytes", largest)
	l = append(l, out.shared...)
	l.result(out.result)

	l.decimal("checkpoints_per_sec", float64(out.taken)/seconds, 2)
	l.decimal("allocs_per_event", warmAllocs/(events/2), 6)
	if out.budget > 0 {
		l.whole("budget_mb", out.budget>>20)
	}
	return append(l, out.extras...)
}

// quantile sorts values and picks one as flink/run does, or zero if there are none.
func quantile[T cmp.Ordered](values []T, q float64) (zero T) {
	if len(values) == 0 {
		return zero
	}
	slices.Sort(values)
	return values[int(float64(len(values)-1)*q)]
}

// A line is a JSON object whose fields keep their order.
type line []string

func (l line) String() string { return "{" + strings.Join(l, ",") + "}" }

func (l *line) text(name, v string)        { *l = append(*l, fmt.Sprintf("%q:%q", name, v)) }
func (l *line) whole(name string, v int64) { *l = append(*l, fmt.Sprintf("%q:%d", name, v)) }

func (l *line) decimal(name string, v float64, places int) {
	*l = append(*l, fmt.Sprintf("%q:%.*f", name, places, v))
}

func (l *line) millis(name string, d time.Duration) { l.decimal(name, d.Seconds()*1000, 3) }

func (l *line) result(r reference.Result) {
	l.whole("count", int64(r.Count))
	l.text("checksum", fmt.Sprintf("%016x", r.Checksum))
}

func (l *line) distribution(prefix string, waits *histogram) {
	l.whole(prefix+"_records", waits.records)
	l.millis(prefix+"_p50_ms", waits.quantile(0.5))
	l.millis(prefix+"_p99_ms", waits.quantile(0.99))
	l.millis(prefix+"_p999_ms", waits.quantile(0.999))
	l.millis(prefix+"_max_ms", waits.longest)
}
