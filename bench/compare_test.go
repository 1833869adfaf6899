package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

// A scripted contest has engines that answer at once, and notes what they were asked.
type scripted struct {
	contest
	printed  strings.Builder
	launched []string // but not the reference
}

func script(runs int, answer func(command string) (sample, error)) *scripted {
	s := &scripted{}
	s.contest = contest{runs: runs, out: &s.printed, progress: io.Discard, taken: map[string][]sample{}}
	s.launch = func(_ context.Context, e engine, args []string) ([]byte, error) {
		if e == byLoops {
			return []byte("{}"), nil
		}
		command := string(e) + " " + strings.Join(args, " ")
		s.launched = append(s.launched, command)
		got, err := answer(command)
		if err != nil {
			return nil, err
		}
		return json.Marshal(got)
	}
	return s
}

func (s *scripted) compare(t *testing.T, command string) {
	t.Helper()
	asked, err := parseComparison(strings.Fields(command))
	if err == nil {
		err = asked.print(t.Context(), &s.contest)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (s *scripted) wantPrinted(t *testing.T, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(s.printed.String(), want) {
			t.Errorf("got\n%swant %s", &s.printed, want)
		}
	}
}

func steady(command string) (sample, error) {
	s := sample{Events: 50e6, Rate: 8e6, WarmRate: 7e6, CPU: 10, PeakRSS: 100, CheckpointP50: 30, LatencyP50: 1, LatencyP99: 2, LatencyP999: 3, LatencyMax: 4}
	if strings.HasPrefix(command, "Flink") {
		s.Rate, s.WarmRate, s.CPU, s.PeakRSS, s.CheckpointP50 = 1e6, 2e6, 80, 4000, 500
	}
	if strings.Contains(command, "--events 500000000") {
		s.Events, s.CPU, s.PeakRSS = 500e6, 9*s.CPU, s.PeakRSS+1
	}
	return s, nil
}

func TestCompareGivesBothEnginesTheSameOptions(t *testing.T) {
	for command, want := range map[string][]string{
		"big-state --changelog --events 9": {
			"Flink big-state --events 9 --backend rocksdb --changelog", "Weir big-state --events 9 --backend rocksdb --changelog"},
		"--long --backend forst big-state": {
			"Flink big-state --events 4000000 --backend forst --async-state", "Weir big-state --events 4000000 --backend forst",
			"Weir big-state --events 40000000 --backend forst"},
		"--quick huge-state": {
			"Flink huge-state --events 200000 --backend rocksdb --keys 100000", "Weir huge-state --events 200000 --backend rocksdb --keys 100000"},
		"--backend forst --quick join": {
			"Flink join --events 1000000 --backend forst", "Weir join --events 1000000 --backend forst", "Weir join --events 10000000 --backend forst"},
		"sparse": {
			"Flink sparse --events 5500000 --backend hashmap --changelog", "Weir sparse --events 5500000 --backend hashmap"},
	} {
		s := script(1, steady)
		if s.compare(t, command); !slices.Equal(s.launched, want) {
			t.Errorf("%s: got %q, want %q", command, s.launched, want)
		}
	}
}

func TestLatencyAndCostShareTheRunsOfKeyedSum(t *testing.T) {
	s := script(2, steady)
	s.compare(t, "latency keyed-sum")
	want := slices.Concat(
		slices.Repeat([]string{"Flink keyed-sum --events 50000000 --backend hashmap", "Weir keyed-sum --events 50000000 --backend hashmap"}, 2),
		slices.Repeat([]string{
			"Flink latency --events 30000000 --backend hashmap --rate 1000000",
			"Weir latency --events 30000000 --backend hashmap --rate 1000000",
			"Weir latency --events 120000000 --backend hashmap --rate 4000000"}, 2),
		[]string{"Weir keyed-sum --events 500000000 --backend hashmap", "Flink keyed-sum --events 500000000 --backend hashmap"})
	if !slices.Equal(s.launched, want) {
		t.Errorf("got %q, want %q", s.launched, want)
	}
	s.wantPrinted(t, "| latency | Weir | half of Flink's peak | 1.00M | 1.0 | 2.0 | 3.0 | 4.0 | 30 |",
		"| keyed-sum | Weir | 50M | 0.200 | 0.180 | 100 | 101 |", "| keyed-sum | Flink | 50M | 1.600 | 1.440 | 4000 | 4001 |")
}

func TestTablesUseMediansAndFlinksBetterRate(t *testing.T) {
	rates := []float64{90e6, 10e6, 12e6, 1e6}
	s := script(3, func(command string) (sample, error) {
		got, err := steady(command)
		if strings.HasPrefix(command, "Weir window") {
			got.Rate, rates = rates[0], rates[1:]
		}
		return got, err
	})
	s.compare(t, "window big-state")
	s.wantPrinted(t, "| window | 12.00M | 1.00M | 2.00M | 6.0 |",
		"| big-state (rocksdb) | 4M | 8000k | 1000k | 8.0 | 3.5 | 100 and 4000 MB | 30 and 500 ms |")
}

func TestAFailureLosesNothingElse(t *testing.T) {
	chosen, err := chooseParts(strings.Fields("throughput latency cost disk huge-state sparse trivial"))
	if err != nil {
		t.Fatal(err)
	}
	for _, quick := range []bool{false, true} {
		s := script(1, func(command string) (sample, error) {
			switch {
			case strings.HasPrefix(command, "Flink window"):
				return sample{Checksum: "bad"}, nil
			case strings.HasPrefix(command, "Weir huge-state"):
				return sample{}, errors.New("the disk is full")
			}
			return steady(command)
		})
		if err := runParts(t.Context(), &s.contest, chosen, quick); err == nil || !strings.HasSuffix(err.Error(), ": throughput, huge-state") {
			t.Errorf("got %v, want two parts to fail", err)
		}
		s.wantPrinted(t, "Failed: Flink window", "checksum bad", "| join | 8.00M |", "| big-state (forst) |", "the disk is full", "| trivial | startup")
	}
}
