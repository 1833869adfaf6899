package weirsql_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/generate"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirsql"
)

// The savepoint in testdata/v1 has each kind of state that SQL keeps, from halfway through the input
// of these queries. Beside it are the changes that they had given by then.
var savedQueries = []string{
	"SELECT k, COUNT(*), SUM(v), AVG(v * 1.5), MAX(k || CAST(v AS STRING)), COUNT(DISTINCT v), COUNT(DISTINCT k || CAST(v AS STRING)), STDDEV_POP(CAST(v AS DOUBLE)) > 2 FROM a GROUP BY k",
	"SELECT MIN(n), MAX(n), COUNT(DISTINCT n) FROM (SELECT v, COUNT(*) n FROM a GROUP BY v)",
	"SELECT k, CARDINALITY(ARRAY_AGG(v)), COLLECT(v)[1], MAX(ROW(v, k)) IS NULL FROM a GROUP BY k",
	"SELECT k, window_end, SUM(v), COUNT(DISTINCT v) FROM HOP(TABLE a, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '15' SECOND) GROUP BY k, window_start, window_end",
	"SELECT window_end, SUM(v) FROM CUMULATE(TABLE a, DESCRIPTOR(ts), INTERVAL '4' SECOND, INTERVAL '32' SECOND) GROUP BY window_start, window_end",
	"SELECT k, window_end, SUM(v) FROM SESSION(TABLE a PARTITION BY k, DESCRIPTOR(ts), INTERVAL '9' SECOND) GROUP BY k, window_start, window_end",
	"SELECT v, window_end FROM SESSION(TABLE a PARTITION BY k, DESCRIPTOR(ts), INTERVAL '9' SECOND)",
	"SELECT ts FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '16' SECOND) QUALIFY ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY v, ts) <= 2",
	"SELECT a.ts, t.n FROM a LEFT JOIN (SELECT v, COUNT(*) n FROM b GROUP BY v) t ON a.v = t.v AND t.n > 5",
	"SELECT a.ts, b.v FROM a LEFT JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts + INTERVAL '1' SECOND AND a.ts + INTERVAL '6' SECOND AND a.v < b.v",
	"SELECT a.ts, versions.v FROM a JOIN versions FOR SYSTEM_TIME AS OF a.ts ON a.k = versions.k",
	"SELECT k, v FROM versions",
	"SELECT v, ts FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY v ORDER BY ts) = 1",
	"SELECT v, ts FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY v ORDER BY ts DESC) = 1",
	"SELECT ts, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC, ts) n FROM a QUALIFY n <= 3",
	"SELECT v, COUNT(*) n FROM a GROUP BY v ORDER BY n DESC, v LIMIT 2",
	"SELECT ts, SUM(v) OVER w, LAG(v) OVER w FROM a WINDOW w AS (PARTITION BY k ORDER BY ts ROWS 2 PRECEDING)",
	"SELECT k, COUNT(*), RAND() < 2 FROM a GROUP BY k",
}

const savedTables = `
	CREATE TABLE a (k STRING, v BIGINT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts - INTERVAL '3' SECOND) WITH ('connector' = 'paced');
	CREATE TABLE b LIKE a;
	CREATE TABLE versions (PRIMARY KEY (k) NOT ENFORCED) WITH ('upserts' = 'yes') LIKE a`

// registerPaced gives each table 40 events, so many a second or with zero all at once.
func registerPaced(s *weirsql.Session, rate float64) {
	at := func(i int64) event {
		return event{[]string{"x", "y", "a key that is long"}[i%3], new(i * i % 11), epoch.Add(time.Duration(i) * time.Second)}
	}
	weirsql.RegisterSource(s, "paced", func(table *weirsql.Table) (weirsql.Source[event], error) {
		if table.Option("upserts", "") == "" {
			return weirsql.Source[event]{Bounded: rate == 0, Inserts: weir.Throttle(generate.Source(40, at, generate.Splits(1)), rate)}, nil
		}
		upsert := func(i int64) weirsql.Change[event] {
			return weirsql.Change[event]{Row: at(i), Kind: weirsql.UpdateAfter}
		}
		return weirsql.Source[event]{Bounded: rate == 0, Changes: weir.Throttle(generate.Source(40, upsert, generate.Splits(1)), rate), Upserts: true}, nil
	})
}

// startSaved starts the queries. Each change has its query's number.
func startSaved(t *testing.T, config weir.Config) (*weir.Execution, *inproc.Collector[string]) {
	out := inproc.NewCollector[string]()
	config.Logger = slog.New(slog.DiscardHandler)
	run, err := weir.Start(t.Context(), "saved", func(job *weir.Job) {
		s := weirsql.New(job)
		registerPaced(s, 1)
		s.Exec(savedTables)
		var all []*weir.Stream[string]
		for i, sql := range savedQueries {
			all = append(all, weir.Map(changes(s, sql), func(change string) string { return fmt.Sprint(change, i) }))
		}
		weir.Write(weir.Union(all[0], all[1:]...), "out", out.Sink())
	}, config)
	must(t, err)
	return run, out
}

func TestSavepointOfTheFirstVersionRestores(t *testing.T) {
	const savepoint, given = "testdata/v1/savepoint", "testdata/v1/changes.txt"
	if _, err := os.Stat(given); err != nil && *regenerate {
		synctest.Test(t, func(t *testing.T) {
			run, out := startSaved(t, weir.Config{Parallelism: 2})
			time.Sleep(22 * time.Second)
			path, err := run.StopWithSavepoint(t.Context(), t.TempDir())
			must(t, errors.Join(err, run.Wait(), os.CopyFS(savepoint, os.DirFS(path))))
			must(t, os.WriteFile(given, []byte(strings.Join(out.Records(), "\n")), 0o666))
		})
	}
	before, err := os.ReadFile(given)
	must(t, err)
	synctest.Test(t, func(t *testing.T) {
		whole, want := startSaved(t, weir.Config{Parallelism: 1})
		resumed, got := startSaved(t, weir.Config{Parallelism: 3, From: savepoint})
		must(t, errors.Join(whole.Wait(), resumed.Wait()))
		must(t, sameTable(want.Records(), append(strings.Split(string(before), "\n"), got.Records()...)))
		if read := resumed.Stats().Read; read == 0 || read >= whole.Stats().Read {
			t.Errorf("it read %d records, so the savepoint is not from halfway", read)
		}
	})
}
