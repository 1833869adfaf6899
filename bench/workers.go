package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/gauge"
	"github.com/weir/weir/bench/internal/reference"
)

// A share is what one worker's meter has seen.
type share struct {
	First  time.Time
	Halves []time.Time
	CPU    time.Duration
	RSS    int64
	Result reference.Result
}

// driveWorkers makes this process a coordinator, and runs each lane in a worker process.
func driveWorkers(ctx context.Context, t *trial) (out outcome, err error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return out, err
	}
	address := l.Addr().String()
	_ = l.Close()
	maps.Copy(t.config.Keys, map[string]string{"cluster.role": "coordinator", "cluster.listen": address, "cluster.workers": strconv.Itoa(lanes)})
	if err := t.start(ctx, wideOpen); err != nil {
		return out, err
	}
	var shares [lanes]share
	workers, workersCtx := errgroup.WithContext(ctx)
	defer context.AfterFunc(workersCtx, t.job.Cancel)()
	for i := range shares {
		workers.Go(func() error {
			output, err := runSelf(workersCtx, append([]string{"worker", address}, t.args...)...)
			return errors.Join(err, json.Unmarshal(output, &shares[i]))
		})
	}
	out, err = t.finish()
	if err = errors.Join(err, workers.Wait()); err != nil {
		return out, err
	}
	for _, s := range shares {
		if first := &t.meter.first.wall; first.IsZero() || s.First.Before(*first) {
			*first = s.First
		}
		for _, half := range s.Halves {
			t.meter.halves = append(t.meter.halves, reading{wall: half})
		}
		out.last.cpu, out.peakRSS = out.last.cpu+s.CPU, out.peakRSS+s.RSS
		out.result.Merge(s.Result)
	}
	out.last.allocs = 0 // those of workers are not counted
	return out, nil
}

// work runs a workload's tasks for the coordinator that args begin with, and prints its share.
func work(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return usagef("name a coordinator")
	}
	o, err := parseOptions(args[1:])
	if err != nil {
		return err
	}
	t := newTrial(o, os.TempDir())
	t.gate.moveTo(wideOpen)
	t.config.Checkpoints, t.config.Keys = "", map[string]string{"cluster.role": "worker", "cluster.coordinator": args[0]}
	if err := weir.Run(ctx, t.name, func(job *weir.Job) { t.build(job, t) }, t.config); err != nil {
		return err
	}
	s := share{First: t.meter.first.wall, CPU: gauge.CPU(), RSS: gauge.PeakRSS(), Result: t.meter.result}
	for _, half := range t.meter.halves {
		s.Halves = append(s.Halves, half.wall)
	}
	line, err := json.Marshal(s)
	fmt.Println(string(line))
	return err
}
