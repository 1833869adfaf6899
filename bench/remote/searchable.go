//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/bench/internal/gauge"
	"github.com/weir/weir/connector/file"
	"github.com/weir/weir/format"
)

// A row is a line of the input, and as JSON a value.
type row struct {
	Scheduled time.Time `csv:"sched_dep" json:"sched_dep"`
	Carrier   string    `json:"carrier"`
	Flight    int       `json:"flight"`
	Tailnum   string    `json:"tailnum"`
	Origin    string    `json:"origin"`
	Dest      string    `json:"dest"`
	DepDelay  *int      `json:"dep_delay"`
	ArrDelay  *int      `json:"arr_delay"`
	AirTime   *int      `json:"air_time"`
	Distance  int       `json:"distance"`
}

// A flight is a row as a struct value. It has no pointers, or each lookup would count as a write.
type flight struct {
	Scheduled                                     int64
	Carrier, Tailnum, Origin, Dest                string
	Flight, DepDelay, ArrDelay, AirTime, Distance int
	Departed, Arrived                             bool
}

func (r row) flight() flight {
	minutes := func(p *int) int {
		if p == nil {
			return 0
		}
		return *p
	}
	return flight{
		r.Scheduled.Unix(), r.Carrier, r.Tailnum, r.Origin, r.Dest,
		r.Flight, minutes(r.DepDelay), minutes(r.ArrDelay), minutes(r.AirTime), r.Distance, r.DepDelay != nil, r.ArrDelay != nil,
	}
}

type comparison struct {
	bench
	copies, reads int64
	rounds        int
}

// searchable compares searchable compression with Snappy blocks, in a local folder.
func searchable(flags *flag.FlagSet) func(context.Context, bench) (report, error) {
	var c comparison
	input := flags.String("input", "", "a CSV `file` of flights, with the columns of examples/flights/blizzard.csv")
	flags.Int64Var(&c.copies, "copies", 4, "under how many keys each flight is stored")
	flags.Int64Var(&c.reads, "reads", 100_000, "the lookups of one run")
	flags.IntVar(&c.rounds, "rounds", 5, "how many times each runs, after one that warms the cache on disk")
	return func(ctx context.Context, b bench) (report, error) {
		c.bench = b
		rows, err := readRows(ctx, b, *input)
		if err != nil {
			return nil, err
		}
		texts, flights := make([]string, len(rows)), make([]flight, len(rows))
		for i, r := range rows {
			text, err := json.Marshal(r)
			if err != nil {
				return nil, err
			}
			texts[i], flights[i] = string(text), r.flight()
		}
		out := report{"flights": len(rows), "keys": c.copies * int64(len(rows))}
		if out["json"], err = compare(ctx, c, "json", texts); err != nil {
			return nil, err
		}
		out["struct"], err = compare(ctx, c, "struct", flights)
		return out, err
	}
}

// readRows shuffles the flights, since neighbours in a table are seldom neighbours in time.
func readRows(ctx context.Context, b bench, path string) (rows []row, _ error) {
	if path == "" {
		return nil, errors.New("give --input")
	}
	err := weir.Run(ctx, "rows", func(job *weir.Job) {
		in := weir.Read(job, "in", file.Source(path, format.CSV[row]()))
		weir.Write(in, "out", sink[row](func(batch []row) { rows = append(rows, batch...) }))
	}, b.configure("", 1, settings{"state.backend.type": "hashmap"}))
	if err == nil && len(rows) == 0 {
		err = fmt.Errorf("%s has no flights", path)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	return rows, err
}

type contender struct {
	run   *run
	Bytes int64     `json:"checkpoint_bytes"`
	Rates []float64 `json:"reads_per_second"`
}

// compare keeps a job of each compression running, and has them read in turn.
func compare[V comparable](ctx context.Context, c comparison, name string, values []V) (report, error) {
	n := int64(len(values))
	d := dataset[V]{c.copies * n, func(key int64) V { return values[key%n] }}
	small := settings{budgetKey: "32mb", "state.backend.working-set.size": "1mb"}
	var snappy, packed contender
	for compression, x := range map[string]*contender{"snappy": &snappy, "searchable": &packed} {
		dir, keys := filepath.Join(c.dir, name+"-"+compression), settings{forst + "compression": compression}
		stats, err := d.build(ctx, c.configure(dir, 1, keys), c.settle)
		if err != nil {
			return nil, err
		}
		x.Bytes = latest(stats).Size
		if x.run, err = d.start(ctx, c.configure(dir, 1, keys, small, unsaved), 0, nil); err != nil {
			return nil, err
		}
		defer x.run.abandon()
		if _, err := x.run.lookUp(c.reads); err != nil {
			return nil, err
		}
	}
	for range c.rounds {
		for _, x := range []*contender{&snappy, &packed} {
			rate, err := x.run.lookUp(c.reads)
			if err != nil {
				return nil, err
			}
			x.Rates = append(x.Rates, rate)
		}
	}
	return report{
		"snappy": snappy, "searchable": packed, "block_cache_bytes": snappy.run.Stats().Memory.BlockCache,
		"size_ratio": ratio(float64(packed.Bytes), float64(snappy.Bytes)), "read_ratio": ratio(gauge.Median(packed.Rates), gauge.Median(snappy.Rates)),
	}, errors.Join(snappy.run.check(), packed.run.check())
}
