package weirsql_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/console"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirsql"
)

// runJob is what weir.Main does in a program, but quietly and in one subtask.
func runJob(build func(*weir.Job)) {
	if err := weir.Run(context.Background(), "example", build, weir.Config{Parallelism: 1, Logger: slog.New(slog.DiscardHandler)}); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	type Payment struct {
		Card  string `sql:"card"`
		Cents int64  `sql:"cents"`
		At    time.Time
	}
	type Spend struct {
		Card          string
		Starts, Cents int64
	}
	ten := time.Date(2026, 1, 1, 10, 0, 0, 0, time.UTC)
	source := inproc.FromSlice([]Payment{{"a", 5, ten}, {"a", 7, ten.Add(time.Minute)}, {"a", 1, ten.Add(time.Hour)}})

	runJob(func(job *weir.Job) {
		payments := weir.Read(job, "payments", source, weir.EventTime(func(p Payment) time.Time { return p.At }, time.Minute))
		s := weirsql.New(job)
		weirsql.View(s, "payments", payments, weirsql.EventTime("ts"))
		spend := weirsql.Query[Spend](s, `
			SELECT card, HOUR(window_start) AS starts, SUM(cents) AS cents
			FROM TUMBLE(TABLE payments, DESCRIPTOR(ts), INTERVAL '1' HOUR)
			GROUP BY card, window_start, window_end`)
		weir.Write(spend, "out", console.Sink[Spend]())
	})
	// Output:
	// {a 10 12}
	// {a 11 1}
}

func ExampleChanges() {
	type Count struct {
		Word string
		N    int
	}
	runJob(func(job *weir.Job) {
		s := weirsql.New(job)
		weirsql.View(s, "words", weir.Read(job, "words", inproc.FromSlice([]string{"to", "be", "to"})))
		counts := weirsql.Changes[Count](s, "SELECT f0 AS word, COUNT(*) AS n FROM words GROUP BY f0")
		weir.Write(counts, "out", console.Sink[weirsql.Change[Count]]())
	})
	// Output:
	// {{to 1} +I}
	// {{be 1} +I}
	// {{to 1} -U}
	// {{to 2} +U}
}

func ExampleSession_Exec() {
	runJob(func(job *weir.Job) {
		weirsql.New(job).Exec(`
			CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '3');
			CREATE TABLE squares (n INT, square INT) WITH ('connector' = 'print');
			INSERT INTO squares SELECT n, n * n FROM numbers`)
	})
	// Output:
	// +I[1, 1]
	// +I[2, 4]
	// +I[3, 9]
}

func ExampleFunc1() {
	runJob(func(job *weir.Job) {
		s := weirsql.New(job)
		s.RegisterFunction("words", weirsql.Func1(func(text string) ([]string, error) { return strings.Fields(text), nil }))
		weir.Write(weirsql.Query[string](s, "SELECT w FROM UNNEST(words(' to  be ')) AS t (w)"), "out", console.Sink[string]())
	})
	// Output:
	// to
	// be
}

func ExampleAggregate() {
	type Sums struct{ Count, Inverses float64 }
	harmonicMean := weirsql.Aggregate(weirsql.Aggregator[float64, Sums, float64]{
		Add:    func(s *Sums, v float64) error { s.Count++; s.Inverses += 1 / v; return nil },
		Result: func(s *Sums) (float64, error) { return s.Count / s.Inverses, nil },
	})
	runJob(func(job *weir.Job) {
		s := weirsql.New(job)
		s.RegisterFunction("harmonic_mean", harmonicMean)
		s.Exec("SET 'execution.runtime-mode' = 'batch'") // for the final row alone
		weir.Write(weirsql.Query[float64](s, "SELECT harmonic_mean(v) FROM (VALUES (1), (4), (4)) AS t (v)"), "out", console.Sink[float64]())
	})
	// Output: 2
}

func ExampleRegisterSource() {
	type Number struct{ N int64 }
	runJob(func(job *weir.Job) {
		s := weirsql.New(job)
		weirsql.RegisterSource(s, "count", func(t *weirsql.Table) (weirsql.Source[Number], error) {
			n, err := strconv.ParseInt(t.Option("to", "10"), 10, 64)
			return weirsql.Source[Number]{Inserts: generate.Source(n, func(i int64) Number { return Number{i + 1} }), Bounded: true}, err
		})
		s.Exec("CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'count', 'to' = '2')")
		weir.Write(weirsql.Query[int](s, "SELECT n FROM numbers ORDER BY n DESC"), "out", console.Sink[int]())
	})
	// Output:
	// 2
	// 1
}

func ExampleRegisterSink() {
	type Total struct {
		Card  string
		Cents int
	}
	totals := map[string]int{}
	store := inproc.ToFunc(func(_ context.Context, c weirsql.Change[Total]) error {
		if totals[c.Row.Card] = c.Row.Cents; c.Kind.Retracts() {
			delete(totals, c.Row.Card)
		}
		return nil
	})
	runJob(func(job *weir.Job) {
		s := weirsql.New(job)
		weirsql.RegisterSink(s, "map", func(*weirsql.Table) (weirsql.Sink[Total], error) {
			return weirsql.Sink[Total]{Changes: store, Upserts: true}, nil
		})
		s.Exec(`
			CREATE TABLE totals (card STRING PRIMARY KEY NOT ENFORCED, cents INT) WITH ('connector' = 'map');
			INSERT INTO totals SELECT card, SUM(cents) FROM (VALUES ('a', 5), ('b', 1), ('a', 7)) AS t (card, cents) GROUP BY card`)
	})
	fmt.Println(totals)
	// Output: map[a:12 b:1]
}
