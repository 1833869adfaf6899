package weirsql_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/weirsql"
)

type point struct{ X, Y float64 }

type weighted struct {
	Value  int64
	Weight *int64
}

// kept gives away its accumulator, and changes that in place.
var kept = weirsql.Aggregator[int64, []int64, []int64]{
	Add: func(all *[]int64, v int64) error {
		*all = append(*all, v)
		slices.Sort(*all)
		return nil
	},
	Result: func(all *[]int64) ([]int64, error) { return *all, nil },
	Retract: func(all *[]int64, v int64) error {
		i := slices.Index(*all, v)
		*all = slices.Delete(*all, i, i+1)
		return nil
	},
	Merge: func(all, from *[]int64) error {
		*all = append(*all, *from...)
		slices.Sort(*all)
		return nil
	},
}

func functions(s *weirsql.Session) {
	var serial atomic.Int64
	next := weirsql.Func0(func() (int64, error) { return serial.Add(1), nil })
	for name, f := range map[string]weirsql.Function{
		"serial": next.NonDeterministic(),
		"answer": weirsql.Func0(func() (int32, error) { return 42, nil }),
		"half":   weirsql.Func1(func(v float64) (float64, error) { return v / 2, nil }),
		"upper":  weirsql.Func1(func(s string) (string, error) { return s + "!", nil }),
		"known":  weirsql.Func1(func(v *int64) (bool, error) { return v != nil, nil }),
		"words":  weirsql.Func1(func(s string) ([]string, error) { return strings.Fields(s), nil }),
		"later":  weirsql.Func2(func(at time.Time, d time.Duration) (time.Time, error) { return at.Add(d), nil }),
		"point":  weirsql.Func2(func(x, y float64) (point, error) { return point{x, y}, nil }),
		"across": weirsql.Func1(func(p point) (float64, error) { return p.X, nil }),
		"weigh": weirsql.FuncN(func(w weighted) (string, error) {
			return fmt.Sprint(w.Value, w.Weight != nil), nil
		}),
		"small": weirsql.Func1(func(v int8) (int8, error) {
			if v == 13 {
				return 0, errors.New("unlucky")
			}
			return v, nil
		}),
		"kept":     weirsql.Aggregate(kept),
		"grown":    weirsql.Aggregate(weirsql.Aggregator[int64, []int64, []int64]{Add: kept.Add, Result: kept.Result}),
		"no_steps": weirsql.Aggregate(weirsql.Aggregator[int64, int64, int64]{}),
		"weights": weirsql.Aggregate(weirsql.Aggregator[weighted, int64, int64]{
			Add: func(sum *int64, w weighted) error {
				if w.Weight == nil {
					return errors.New("no weight")
				}
				*sum += w.Value * *w.Weight
				return nil
			},
			Result: func(sum *int64) (int64, error) { return *sum, nil },
		}),
		"ticket": weirsql.Aggregate(weirsql.Aggregator[int64, int64, int64]{
			Add:    func(*int64, int64) error { return nil },
			Result: func(*int64) (int64, error) { return serial.Add(1), nil },
		}).NonDeterministic(),
	} {
		s.RegisterFunction(name, f)
	}
}

func calling(sql string) *play { return &play{sql: sql, setup: functions} }

func answerCalling(t *testing.T, sql string) ([]string, error) {
	return collect(t, func(job *weir.Job, _ *weirsql.Session) *weir.Stream[string] {
		s := session(job)
		functions(s)
		return changes(s, sql)
	})
}

func TestScalarFunctions(t *testing.T) {
	for call, want := range map[string]string{
		"Answer(), TYPEOF(answer())":                       "42,INT",
		"half(v), half(1.5), half(NULL)":                   "1.5,0.75,NULL",
		"upper(k), upper(CAST(NULL AS STRING))":            "a b!,NULL",
		"known(v), known(NULLIF(v, 3))":                    "true,false",
		"words(k)[2], CARDINALITY(words(k))":               "b,2",
		"later(ts, INTERVAL '2' SECOND)":                   "3s",
		"point(v, 2).Y, across(point(v, 2))":               "2,3",
		"across(CAST((1, 2) AS ROW<y INT, x INT>))":        "2",
		"weigh(v, 1), weigh(v, NULL), weigh(NULL, 1)":      "3 true,3 false,NULL",
		"CASE WHEN v > 5 THEN small(13) ELSE small(v) END": "3",
	} {
		got, err := answerCalling(t, "SELECT "+call+" FROM (VALUES ('a b', 3, TIMESTAMP '2000-01-01 00:00:01')) AS t (k, v, ts)")
		must(t, err)
		same(t, got, "[+I["+want+"]]")
	}
}

func TestMistakesWithFunctions(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT half(1, 2)":             "HALF takes 1 argument, and has 2",
		"SELECT weigh(1)":               "WEIGH takes 2 arguments, and has 1",
		"SELECT half(ARRAY[1])":         "argument 1 of HALF",
		"SELECT weigh(1, ARRAY[1])":     "argument 2 of WEIGH",
		"SELECT halv(1)":                "HALF",
		"SELECT no_steps(v) FROM a":     "NO_STEPS needs Add and Result",
		"SELECT kept(v, v) FROM a":      "KEPT takes one argument, and has 2",
		"SELECT grown(v) FROM changing": "cannot take a row back",
		"SELECT grown(v) FROM a GROUP BY SESSION(ts, INTERVAL '1' HOUR)": "cannot merge",
		"SELECT small(v) FROM (VALUES (1), (13)) AS t (v)":               "small(v) (line 1, column 8): unlucky",
		"SELECT small(v) FROM (VALUES (1), (300)) AS t (v)":              "300",
		"SELECT weights(v, NULLIF(v, 1)) FROM (VALUES (1)) AS t (v)":     "no weight",
	} {
		_, err := answerCalling(t, sql)
		mentions(t, err, want)
	}
	for want, f := range map[string]weirsql.Function{"registered twice": weirsql.Aggregate(kept), "the zero value": {}} {
		mentions(t, run(t, 1, func(_ *weir.Job, s *weirsql.Session) { s.RegisterFunction("f", f); s.RegisterFunction("F", f) }), want)
	}
}

func TestNonDeterministicFunctionIsNotFolded(t *testing.T) {
	calling("SELECT serial() + 0 FROM a").run(t, `
		a +I x 1 => +I[1]
		a +I x 1 => +I[2]`)
	calling("SELECT serial() = serial() FROM a").run(t, "a +I x 1 => +I[false]")
}

func TestNonDeterministicFunctionIsCalledOnceForAValue(t *testing.T) {
	const numbered = "CREATE VIEW t AS SELECT k, ts, serial() AS n FROM a;"
	for sql, want := range map[string][2]string{
		"SELECT n, n * 10 FROM t WHERE n > 0":                             {"+I[1,10]", "+I[2,20]"},
		"SELECT n, COUNT(*) FROM t WHERE n > 0 GROUP BY n":                {"+I[1,1]", "+I[2,1]"},
		"SELECT n, e FROM t, UNNEST(ARRAY[n]) AS u (e) WHERE n > 0":       {"+I[1,1]", "+I[2,2]"},
		"SELECT serial() BETWEEN 1 AND 1 FROM a":                          {"+I[true]", "+I[false]"},
		"SELECT COALESCE(serial(), 0) FROM a":                             {"+I[1]", "+I[2]"},
		"SELECT NULLIF(serial(), 0) FROM a":                               {"+I[1]", "+I[2]"},
		"SELECT CASE serial() WHEN 2 THEN 'b' WHEN 1 THEN 'a' END FROM a": {"+I[a]", "+I[b]"},
		"SELECT LEFT(weigh(serial(), 1), 1) FROM a":                       {"+I[1]", "+I[2]"},
	} {
		t.Run(sql, func(t *testing.T) { calling(numbered+sql).run(t, "a +I x 1 => "+want[0]+"\na +I x 1 => "+want[1]) })
	}
}

func TestRetractionCarriesTheValueThatItsRowGot(t *testing.T) {
	calling("SELECT k, serial() FROM changing").run(t, `
		changing +I x 1 => +I[x,1]
		changing +I y 1 => +I[y,2]
		changing -D x 1 => -D[x,1]
		changing -D y 1 => -D[y,2]
		entries 0`)
	calling("SELECT k FROM changing WHERE serial() = 1").run(t, `
		changing +I x 1 => +I[x]
		changing +I y 1
		changing -D y 1
		changing -D x 1 => -D[x]`)
	calling("SELECT ticket(v) FROM a").run(t, `
		a +I x 1 => +I[1]
		a +I x 1 => -U[1] +U[2]`)
	for _, clock := range []string{"CURRENT_TIMESTAMP", "pt"} {
		query("SELECT k, "+clock+" FROM changing").run(t, `
			changing +I x 1 => +I[x,0s]
			advance 1s
			changing -D x 1 => -D[x,0s]`)
	}
}

func TestResultIsCopiedBeforeItsAccumulatorChanges(t *testing.T) {
	const sql = "SELECT ARRAY_JOIN(CAST(kept(v) AS ARRAY<STRING>), '<') FROM changing"
	calling(sql).verify(t, `
		changing +I x 3 => +I[3]
		changing +I x 2 => -U[3] +U[2<3]
		changing +I x 4 => -U[2<3] +U[2<3<4]
		changing +I x 1 => -U[2<3<4] +U[1<2<3<4]
		changing -D x 2 => -U[1<2<3<4] +U[1<3<4]`)
	calling(miniBatch(100)+sql).verify(t, `
		changing +I x 3
		changing +I x 2
		advance 5s => +I[2<3]
		changing -D x 2
		changing +I x 1
		advance 5s => -U[2<3] +U[1<3]`)
}

func TestAggregateFunctionInWindowsAndFrames(t *testing.T) {
	const text = "ARRAY_JOIN(CAST(%s AS ARRAY<STRING>), '<')"
	const rows = `
		a +I x 3 1s
		a +I x NULL 2s
		a +I x 1 7s
		a +I x 2 4s
		end => `
	for _, c := range []struct{ call, rest, want string }{
		{"kept(v)", "GROUP BY HOP(ts, INTERVAL '5' SECOND, INTERVAL '10' SECOND)", "+I[2<3] +I[1<2<3] +I[1]"},
		{"kept(v)", "GROUP BY SESSION(ts, INTERVAL '4' SECOND)", "+I[1<2<3]"},
		{"grown(v) FILTER (WHERE v > 1)", "GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)", "+I[2<3]"},
		{"grown(DISTINCT v / 2)", "GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)", "+I[0<1]"},
		{"kept(v) OVER (ORDER BY ts ROWS 1 PRECEDING)", "", "+I[3] +I[3] +I[2] +I[1<2]"},
	} {
		calling("SELECT "+fmt.Sprintf(text, c.call)+" FROM a "+c.rest).verify(t, rows+c.want)
	}
	calling("SELECT weights(v, 10) FROM a").verify(t, `
		a +I x 1 => +I[10]
		a +I x NULL
		a +I x 2 => -U[10] +U[30]`)
}
