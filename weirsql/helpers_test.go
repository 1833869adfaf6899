package weirsql_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirsql"
)

// epoch is where the fake clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got T, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func mentions(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want a mention of %q in: %v", part, err)
		}
	}
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

// fileOf returns the path of a new file.
func fileOf(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

// run runs a job to its end.
func run(t *testing.T, parallelism int, build func(*weir.Job, *weirsql.Session)) error {
	config := weir.Config{Parallelism: parallelism, Keys: map[string]string{"restart-strategy.type": "none"}, Logger: slog.New(slog.DiscardHandler)}
	return weir.Run(t.Context(), "test", func(job *weir.Job) { build(job, weirsql.New(job)) }, config)
}

// collect runs a job to its end, and returns the records of a stream.
func collect[T any](t *testing.T, build func(*weir.Job, *weirsql.Session) *weir.Stream[T]) ([]T, error) {
	out := inproc.NewCollector[T]()
	err := run(t, 1, func(job *weir.Job, s *weirsql.Session) { weir.Write(build(job, s), "out", out.Sink()) })
	return out.Records(), err
}

// view makes a table that ends of some records.
func view[T any](job *weir.Job, s *weirsql.Session, name string, records ...T) {
	weirsql.View(s, name, weir.Read(job, name, inproc.FromSlice(records)), weirsql.Bounded())
}

// lastOf carries out a script but for its last statement, which it returns.
func lastOf(s *weirsql.Session, script string) string {
	cut := strings.LastIndex(script, ";") + 1
	s.Exec(script[:cut])
	return script[cut:]
}

// changes returns those of the last statement of a script, spelt as in +I[ann,2,10s]. A time is that since the epoch.
func changes(s *weirsql.Session, script string) *weir.Stream[string] {
	sql := lastOf(s, script)
	names := weirsql.ColumnsOf(s, sql)
	if len(slices.Compact(sorted(names))) < len(names) { // a map needs them all different
		for i := range names {
			names[i] = fmt.Sprint("c", i)
		}
		sql = fmt.Sprintf("SELECT * FROM (%s) AS t (%s)", sql, strings.Join(names, ", "))
	}
	return weir.Map(weirsql.Changes[map[string]any](s, sql), func(c weirsql.Change[map[string]any]) string {
		var cells []string
		for _, name := range names {
			switch v := c.Row[name].(type) {
			case nil:
				cells = append(cells, "NULL")
			case time.Time:
				cells = append(cells, v.Sub(epoch).String())
			default:
				cells = append(cells, fmt.Sprint(v))
			}
		}
		return fmt.Sprintf("%v[%s]", c.Kind, strings.Join(cells, ","))
	})
}

// answer returns the changes of a script whose tables end.
func answer(t *testing.T, script string) ([]string, error) {
	return collect(t, func(_ *weir.Job, s *weirsql.Session) *weir.Stream[string] { return changes(s, script) })
}

// tableAfter applies changes in order, and counts the rows that are left.
func tableAfter(changes []string) (map[string]int, error) {
	rows := map[string]int{}
	for _, c := range changes {
		switch row := c[len("+I"):]; {
		case c[0] == '+':
			rows[row]++
		case rows[row] == 0:
			return nil, errors.New(c + " takes back a row that is not there")
		default:
			rows[row]--
		}
	}
	maps.DeleteFunc(rows, func(_ string, n int) bool { return n == 0 })
	return rows, nil
}
