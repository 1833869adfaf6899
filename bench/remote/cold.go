//go:build unix

package main

import (
	"context"
	"flag"
	"time"

	"github.com/weir/weir/bench/internal/gauge"
)

// cold compares batched fetching with one read at a time, with no cache on disk.
func cold(flags *flag.FlagSet) func(context.Context, bench) (report, error) {
	var (
		gb          = flags.Float64("gb", 0.25, "the size of the state")
		memory      = flags.String("memory", "64mb", "the memory budget, of which the block cache has a share")
		parallelism = flags.Int("parallelism", 1, "the job's parallelism")
		delay       = flags.Duration("delay", 20*time.Millisecond, "what the proxy adds to each request")
		warmUp      = flags.Int64("warm-up", 2000, "the lookups, without the delay, that bring in filters and indexes")
		batched     = flags.Int64("reads", 8000, "the lookups of a run with batched fetching")
		serial      = flags.Int64("serial-reads", 150, "the lookups of a run with one read at a time")
		rounds      = flags.Int("rounds", 3, "how many times each runs")
	)
	return func(ctx context.Context, b bench) (report, error) {
		s, err := openStorage(ctx)
		if err != nil {
			return nil, err
		}
		defer s.close()
		d := noise(*gb)
		size, err := s.fill(ctx, b, d, *parallelism)
		if err != nil {
			return nil, err
		}
		out := report{"state_bytes": size}
		measure := func(into *coldRuns, reads int64, keys settings) error {
			s.reset(0)
			uncached := settings{budgetKey: *memory, forst + "cache.size-based-limit": "0"}
			r, err := d.start(ctx, b.configure(s.location, *parallelism, s.keys, unsaved, uncached, keys), 0, nil)
			if err != nil {
				return err
			}
			defer r.abandon()
			if _, err := r.lookUp(*warmUp); err != nil {
				return err
			}
			meter := s.reset(*delay)
			rate, err := r.lookUp(reads)
			if err != nil {
				return err
			}
			into.Rates, into.Requests = append(into.Rates, rate), append(into.Requests, float64(meter.read().Requests)/float64(reads))
			out["block_cache_bytes"] = r.Stats().Memory.BlockCache
			return r.check()
		}
		var many, one coldRuns
		for range *rounds {
			if err := measure(&many, *batched, nil); err != nil {
				return nil, err
			}
			if err := measure(&one, *serial, settings{forst + "executor.read-io-parallelism": "1"}); err != nil {
				return nil, err
			}
		}
		out["batched"], out["serial"], out["ratio"] = many, one, ratio(gauge.Median(many.Rates), gauge.Median(one.Rates))
		return out, nil
	}
}

type coldRuns struct {
	Rates    []float64 `json:"reads_per_second"`
	Requests []float64 `json:"requests_per_read"`
}
