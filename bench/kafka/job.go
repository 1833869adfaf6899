//go:build unix

package main

import (
	"context"
	"os"
	"runtime/pprof"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/gauge"
	"github.com/weir/weir/connector/kafka"
	"github.com/weir/weir/format"
	"github.com/weir/weir/window"
)

const users = 100_000

type payment struct {
	User   string `json:"user"`
	Amount uint64 `json:"amount"`
	Time   int64  `json:"time"`
}

type total struct {
	User  string `json:"user"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
	Count uint64 `json:"count"`
	Sum   uint64 `json:"sum"`
}

func build(job *weir.Job, brokers, in, out string) {
	type tally struct{ Count, Sum uint64 }
	payments := weir.Read(job, "payments", kafka.Source(brokers, in, format.JSON[payment](), kafka.Bounded()),
		weir.EventTime(func(p payment) time.Time { return time.UnixMilli(p.Time) }, time.Second))
	windows := window.By(weir.KeyBy(payments, func(p payment) string { return p.User }), window.Tumbling(10*time.Second))
	tallies := window.Aggregate(windows, "totals", func(t *tally, p payment) { t.Count++; t.Sum += p.Amount }, nil)
	totals := weir.Map(tallies, func(r window.Result[string, tally]) total {
		return total{r.Key, r.Start.UnixMilli(), r.End.UnixMilli(), r.Value.Count, r.Value.Sum}
	})
	weir.Write(totals, "out", kafka.Sink(brokers, out, format.JSON[total](), kafka.Compression("none"))) // as Flink's
}

// runWeir counts Weir's start against it, where Flink's times begin at its first record.
func runWeir(ctx context.Context, brokers, in, out string, events uint64) (s sample, _ error) {
	dir, err := os.MkdirTemp("", "weir-bench")
	if err != nil {
		return s, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if *profile != "" {
		f, err := os.Create(*profile)
		if err != nil {
			return s, err
		}
		if err := pprof.StartCPUProfile(f); err != nil {
			return s, err
		}
		defer pprof.StopCPUProfile()
	}

	began := time.Now()
	job, err := weir.Start(ctx, "kafka", func(job *weir.Job) { build(job, brokers, in, out) }, weir.Config{
		Parallelism: 2, Checkpoints: dir, Keys: map[string]string{
			"pipeline.max-parallelism": "128", "execution.checkpointing.interval": "1s", "restart-strategy.type": "none",
		},
	})
	if err != nil {
		return s, err
	}
	var half float64 // the last reading before the middle
	for running := true; running && uint64(job.Stats().Read) < events/2; {
		half = gauge.CPU().Seconds()
		select {
		case <-job.Done():
			running = false
		case <-time.After(20 * time.Millisecond):
		}
	}
	err = job.Wait()
	cpu := gauge.CPU().Seconds()
	return sample{"kafka", time.Since(began).Seconds(), cpu, cpu - half, float64(gauge.PeakRSS())}, err
}
