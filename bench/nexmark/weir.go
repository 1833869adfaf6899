package main

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/weirsql"
)

// runWeir runs a query in this process, with its files under dir. The time includes the final checkpoint.
func runWeir(ctx context.Context, q query, dir string, set settings) (sample, error) {
	script, err := q.script(dir, set)
	if err != nil {
		return sample{}, err
	}
	keys := map[string]string{
		"parallelism.default":              "2",
		"pipeline.max-parallelism":         "128",
		"execution.checkpointing.interval": "1s",
		"restart-strategy.type":            "none",
		"process.working-dir":              filepath.Join(dir, "work"),
		"state.backend.type":               "hashmap",
	}
	maps.Copy(keys, set.keys())
	g, t := newGenerator(), &trial{}
	err = weir.Run(ctx, q.name, func(job *weir.Job) { build(job, script, g, t) }, weir.Config{
		Checkpoints: filepath.Join(dir, "checkpoints"),
		Logger:      slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Keys:        keys,
	})
	return t.end(q.events), cmp.Or(err, ctx.Err())
}

// A sideRow is a row of the table that q13 looks up.
type sideRow struct {
	ID    int64  `sql:"id"`
	Label string `sql:"label"`
}

// build runs a script, with the connectors and the function that the queries use.
func build(job *weir.Job, script string, g *generator, t *trial) {
	db := weirsql.New(job)
	weirsql.RegisterSource(db, "nexmark", func(table *weirsql.Table) (weirsql.Source[record], error) {
		events, err := strconv.ParseUint(table.Option("events", "0"), 10, 63)
		return weirsql.Source[record]{Inserts: eventSource{g, events, t}, Bounded: true}, err
	})
	weirsql.RegisterSource(db, "side-input", func(*weirsql.Table) (weirsql.Source[sideRow], error) {
		rows := generate.Source(10_000, func(i int64) sideRow { return sideRow{i, strconv.FormatInt(i, 10)} })
		return weirsql.Source[sideRow]{Inserts: rows, Bounded: true}, nil
	})
	weirsql.RegisterSink(db, "checksum", func(table *weirsql.Table) (weirsql.Sink[weirsql.Row], error) {
		sink, err := newChecksumSink(table, t)
		return weirsql.Sink[weirsql.Row]{Changes: sink}, err
	})
	db.RegisterFunction("count_char", weirsql.Func2(func(s, c string) (int64, error) { return int64(strings.Count(s, c)), nil }))
	db.Exec(script)
}
