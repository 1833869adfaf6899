package main

import (
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/event"
)

func parse(t *testing.T, command string) options {
	t.Helper()
	o, err := parseOptions(strings.Fields(command))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// verify runs a workload, and checks it against the reference.
func verify(t *testing.T, o options) outcome {
	t.Helper()
	out, err := measure(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if want := o.reference(o.events, o.keys); out.result != want {
		t.Errorf("got %v, want %v", out.result, want)
	}
	if l := out.line(o, time.Now()).String(); !json.Valid([]byte(l)) {
		t.Errorf("not JSON: %s", l)
	}
	return out
}

func TestWorkloads(t *testing.T) {
	for _, command := range []string{
		"keyed-sum --events 200000", "session --events 250000", "join --events 150000", "sparse --quick", "trivial",
		"keyed-sum --events 1", "keyed-sum --events 150001 --restore 1,3",
		"memory --events 20000", "memory --events 20000 --hold values", "memory --events 20000 --hold timers",
		"session --events 20000 --backend rocksdb", "keyed-sum --events 20000 --changelog",
		"huge-state --keys 3000", "huge-state --keys 3000 --events 105000 --restore 3,1 --memory 128m",
	} {
		t.Run(command, func(t *testing.T) {
			o := parse(t, command)
			if o.name == "sparse" && testing.Short() {
				t.Skip("it loads five million keys")
			}
			if err := o.check(verify(t, o).result); err != nil {
				t.Error(err)
			}
		})
	}
}

// The first window closes only after a million events, so few keys keep this short.
func TestWindow(t *testing.T) {
	o := parse(t, "window --events 1050000")
	o.keys = 1000
	verify(t, o)
}

// Few keys make each come up many times.
func TestBigState(t *testing.T) {
	for _, command := range []string{"big-state", "big-state-skewed --changelog", "big-state --backend hashmap"} {
		o := parse(t, command+" --events 20000")
		o.keys = 5000
		verify(t, o)
	}
}

func TestBudgetLimitsTheHeap(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "")
	before := debug.SetMemoryLimit(-1)
	for command, want := range map[string]int64{
		"trivial":               before,
		"trivial --memory 200m": 170 << 20,
		"big-state --events 10": 1792 << 20 / 100 * 85,
	} {
		tr := newTrial(parse(t, command), t.TempDir())
		_, err := driveToEnd(t.Context(), tr)
		if got := debug.SetMemoryLimit(before); err != nil || got != want {
			t.Errorf("%s: got a limit of %d and error %v, want %d", command, got, err, want)
		}
	}
}

func TestReferenceGivesTheListedResults(t *testing.T) {
	for _, name := range []string{"keyed-sum", "window", "session", "join", "memory", "huge-state"} {
		o := parse(t, name+" --quick")
		if err := o.check(o.reference(o.events, o.keys)); err != nil {
			t.Error(err)
		}
	}
}

func TestSparseReportsOnlyItsRounds(t *testing.T) {
	o := parse(t, "sparse")
	o.keys, o.events = 10_000, 11_000
	if got := len(verify(t, o).checkpoints); got != 9 {
		t.Errorf("got %d checkpoints, want 9", got)
	}
}

func TestPause(t *testing.T) {
	o := parse(t, "pause --rate 100000 --set execution.checkpointing.interval=50ms")
	o.keys, o.events = 10_000, 30_000
	verify(t, o)
}

func TestLatencyLeavesOutItsWarmUp(t *testing.T) {
	o := parse(t, "latency --rate 1000000 --events 30000")
	o.keys = 1000
	if got, want := verify(t, o).shared.String(), `"latency_records":20000,`; !strings.Contains(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWaitsCountFromWhenDueAndAreSplitByOverlap(t *testing.T) {
	const ms = time.Millisecond
	f := newFlow(50, 54, 100) // due at 0, 10, 20 and 30 ms
	f.start, f.micros = time.Now(), make([]int32, 4)
	for at, want := range map[time.Duration]uint64{0: 51, 19 * ms: 52, 20 * ms: 53, time.Hour: 54} {
		if got := f.dueBy(f.start.Add(at)); got != want {
			t.Errorf("at %v the events before %d are due, want %d", at, got, want)
		}
	}
	for i, at := range []time.Duration{1 * ms, 17 * ms, 22 * ms, 33 * ms} {
		f.arrived([]numbered[balance]{{I: 50 + uint64(i)}}, f.start.Add(at))
	}
	holding := func(millis ...int) (h histogram) {
		for _, n := range millis {
			h.add(time.Duration(n) * ms)
		}
		return h
	}
	during, otherwise := f.split([]weir.Checkpoint{{Started: f.start.Add(15 * ms), Duration: 6 * ms}})
	if f.waits != holding(1, 7, 2, 3) || *during != holding(7, 2) || *otherwise != holding(1, 3) {
		t.Errorf("the longest waits are %v of all, %v during the checkpoint and %v otherwise", f.waits.longest, during.longest, otherwise.longest)
	}
}

func TestHistogramIsCloseToExact(t *testing.T) {
	var h histogram
	if got := h.quantile(0.5); got != 0 {
		t.Errorf("got %v from no records", got)
	}
	exact := []time.Duration{math.MaxInt64}
	for i := range uint64(5000) {
		exact = append(exact, time.Duration(event.Hash(i)>>(1+i%63)))
	}
	for _, d := range exact {
		h.add(d)
	}
	for _, q := range []float64{0, 0.1, 0.15, 0.5, 0.99, 0.999, 1} {
		if got, want := h.quantile(q), quantile(exact, q); got < want || got-want > want/128 {
			t.Errorf("quantile %v: got %d, want %d", q, got, want)
		}
	}
}

func TestLineStartsWithFlinksFields(t *testing.T) {
	o := parse(t, "trivial")
	got := regexp.MustCompile(`:[^,]*|[{"]`).ReplaceAllString(verify(t, o).line(o, time.Now()).String(), "")
	const want = "workload,backend,events,seconds,events_per_sec,warm_events_per_sec,cpu_seconds,peak_rss_mb," +
		"startup_ms,checkpoints,checkpoint_p50_ms,checkpoint_max_ms,checkpoint_p50_bytes," +
		"checkpoint_total_bytes,state_max_bytes,count,checksum,"
	if !strings.HasPrefix(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestWrongResultIsRefused(t *testing.T) {
	o := parse(t, "trivial")
	result := o.reference(o.events, o.keys)
	result.Checksum++
	if o.check(result) == nil {
		t.Error("a wrong checksum passed")
	}
}

func TestUsageErrors(t *testing.T) {
	for command, want := range map[string]string{
		"window --backend tape":      "hashmap, rocksdb or forst",
		"window --async-state":       "needs --backend forst",
		"big-state --keys 5":         "needs huge-state",
		"huge-state --keys 0":        "from 1 to",
		"compare --long huge-state":  "needs big-state",
		"compare pause":              "not available",
		"compare latency --events 9": "no --events",
		"all latency nothing":        "unknown part",
		"all --runs 0":               "positive",
		"latency --rate 0":           "from 1 to",
		"window --rate 5":            "needs latency or pause",
		"nothing":                    "unknown workload",
		"window --events 0":          "positive",
		"window --restore 2":         "needs keyed-sum",
		"keyed-sum --restore 9":      "from 1 to 8",
		"sparse --events 1000":       "more than 5000000",
	} {
		err := dispatch(t.Context(), strings.Fields(command))
		if !errors.As(err, new(usageError)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a usage error with %q", command, err, want)
		}
	}
}
