package weirsql_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirsql"
	"github.com/weir/weir/weirtest"
)

type visit struct {
	Page   string
	Millis int64 `sql:"took"`
	From   netip.Addr
	At     time.Time
}

var home, away = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")

var visits = []visit{{"a", 30, home, epoch}, {"b", 10, away, epoch.Add(time.Second)}, {"a", 30, home, epoch.Add(time.Minute)}}

// ofVisits returns the rows of a query over the view visits.
func ofVisits[T any](t *testing.T, sql string) ([]T, error) {
	return collect(t, func(job *weir.Job, s *weirsql.Session) *weir.Stream[T] {
		view(job, s, "visits", visits...)
		s.RegisterFunction("is4", weirsql.Func1(func(a netip.Addr) (bool, error) { return a.Is4(), nil }))
		return weirsql.Query[T](s, sql)
	})
}

func TestQueryMatchesFieldsByName(t *testing.T) {
	type result struct {
		PageName string
		Slow     *int32
	}
	got, err := ofVisits[result](t, "SELECT NULLIF(took, 10) AS slow, 1 AS unused, Page AS page_name FROM visits WHERE took = 10")
	must(t, err)
	same(t, got, "[{b <nil>}]")
}

func TestStreamOfPlainValuesIsOneColumn(t *testing.T) {
	got, err := collect(t, func(job *weir.Job, s *weirsql.Session) *weir.Stream[string] {
		view(job, s, "numbers", 1, 2, 3)
		return weirsql.Query[string](s, "SELECT REPEAT('*', f0) FROM numbers WHERE f0 > 1")
	})
	must(t, err)
	same(t, got, "[** ***]")
}

func TestValueWithNoSQLTypePassesThrough(t *testing.T) {
	got, err := ofVisits[netip.Addr](t, "SELECT DISTINCT `From` FROM visits")
	must(t, err)
	same(t, got, "[192.0.2.1 2001:db8::1]")
	got, err = ofVisits[netip.Addr](t, "SELECT r.`From` FROM visits l JOIN visits r ON l.took = r.took WHERE NOT is4(l.`From`)")
	must(t, err)
	same(t, got, "[2001:db8::1]")
}

func TestOrderByAndRankOnInputThatEnds(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT took FROM visits ORDER BY took":                                                  "[10 30 30]",
		"SELECT SUM(took) FROM visits GROUP BY Page ORDER BY Page DESC":                          "[10 60]",
		"SELECT took FROM visits ORDER BY took DESC LIMIT 2 OFFSET 1":                            "[30 10]",
		"SELECT RANK() OVER (ORDER BY took DESC) AS r FROM visits ORDER BY r":                    "[1 1 3]",
		"SELECT DENSE_RANK() OVER (ORDER BY took DESC) AS r FROM visits ORDER BY r DESC":         "[2 1 1]",
		"SET 'execution.runtime-mode' = 'batch'; SELECT SUM(took) FROM visits WHERE Page <> 'c'": "[70]",
	} {
		got, err := collect(t, func(job *weir.Job, s *weirsql.Session) *weir.Stream[int] {
			view(job, s, "visits", visits...)
			return weirsql.Query[int](s, lastOf(s, sql))
		})
		must(t, err)
		same(t, got, want)
	}
}

func TestWhatNeedsAllRowsIsRefusedOnInputWithNoEnd(t *testing.T) {
	for _, sql := range []string{
		"SELECT v FROM a ORDER BY v",
		"SELECT v FROM a ORDER BY ts DESC",
		"SELECT RANK() OVER (ORDER BY v) FROM a",
		"SELECT LEAD(v) OVER (ORDER BY ts) FROM a",
		"SET 'execution.runtime-mode' = 'batch'; SELECT v FROM a",
	} {
		mentions(t, refusal(t, sql), "has no end")
	}
}

func TestEventTimeGoesIntoAQueryAndOut(t *testing.T) {
	type count struct{ N int64 }
	for _, column := range []string{"At", "rowtime"} {
		in := weirtest.Input[visit]("visits")
		build := func(job *weir.Job) {
			s := weirsql.New(job)
			weirsql.View(s, "visits", in.Read(job, weir.EventTime(func(v visit) time.Time { return v.At }, 0)), weirsql.EventTime(column))
			weirtest.Write(weirsql.Query[count](s, `SELECT COUNT(*) AS n, window_time
				FROM TUMBLE(TABLE visits, DESCRIPTOR(`+column+`), INTERVAL '10' SECOND) GROUP BY window_start, window_end, window_time`), "out")
		}
		weirtest.Run(t, build, func(job *weirtest.Job) {
			in.Send(visits...)
			same(t, weirtest.TimedOutput[count](job, "out"), "[{{2} 2000-01-01 00:00:09.999 +0000 UTC}]")
		}, in)
		weirtest.Verify(t, build, func(*weirtest.Script) { in.Send(visits...) }, in, weirtest.Trials(4), weirtest.Seed(1))
	}
}

func TestQueriesOfOneJobShareWhatTheyCan(t *testing.T) {
	a := weirtest.Input[event]("a")
	weirtest.Run(t, func(job *weir.Job) {
		s := session(job)
		weirtest.Write(changes(s, "SELECT COUNT(*) FROM a"), "one")
		weirtest.Write(changes(s, "SELECT COUNT(*) * 10 FROM a"), "ten")
		weirtest.Write(changes(weirsql.New(job), "SELECT 7"), "other")
	}, func(job *weirtest.Job) {
		a.Send(event{TS: epoch})
		same(t, weirtest.Output[string](job, "one"), "[+I[1]]")
		same(t, weirtest.Output[string](job, "ten"), "[+I[10]]")
		same(t, weirtest.Output[string](job, "other"), "[+I[7]]")
	}, a)
}

func TestSessionStartsWithTheKeysOfItsJob(t *testing.T) {
	weirtest.Run(t, func(job *weir.Job) {
		s := weirsql.New(job)
		const hour = "SELECT HOUR(TO_TIMESTAMP_LTZ(0, 3))"
		weirtest.Write(weir.Union(changes(s, hour), changes(s, "SET 'table.local-time-zone' = 'GMT+01:00';"+hour), changes(s, "RESET;"+hour+" + 10")), "out")
	}, func(job *weirtest.Job) {
		same(t, sorted(weirtest.Output[string](job, "out")), "[+I[19] +I[1] +I[9]]")
	}, weirtest.Set("table.local-time-zone", "Asia/Tokyo"))
}

func TestMistakesInTheUseOfAStream(t *testing.T) {
	type page struct{ Page, Title string }
	_, err := ofVisits[page](t, "SELECT Page FROM visits")
	mentions(t, err, "Title", "stream_test.go")
	_, err = ofVisits[page](t, "SELECT l.Page, r.Page, '' AS Title FROM visits l, visits r")
	mentions(t, err, `"Page"`)
	for sql, want := range map[string]string{
		"SELECT COUNT(*) FROM visits":                       "use Changes",
		"SELECT Page FROM visits":                           "STRING",
		"SELECT took, took FROM visits":                     "2",
		"SELECT NULLIF(took, 10) FROM visits":               "NULL",
		"SELECT took * 5 FROM visits":                       "150",
		"SELECT `From` + 1 FROM visits":                     "RAW",
		"SELECT 1; SELECT 2":                                "one statement, and there are 2",
		"SHOW TABLES":                                       "use Exec",
		"SELECT took FROM visits /*+ OPTIONS('a' = 'b') */": "'a'",
	} {
		_, err := ofVisits[int8](t, sql)
		if mentions(t, err, want); err != nil && strings.Count(err.Error(), "_test.go") > 1 {
			t.Errorf("one mistake has led to another: %v", err)
		}
	}
	for want, options := range map[string][]weirsql.ViewOption{
		"already a table or view visits": nil,
		"Page is STRING":                 {weirsql.EventTime("Page")},
		"event time":                     {weirsql.EventTime("At")},
	} {
		_, err := collect(t, func(job *weir.Job, s *weirsql.Session) *weir.Stream[string] {
			if options == nil {
				view(job, s, "visits", 1)
			}
			weirsql.View(s, "visits", weir.Read(job, "untimed", inproc.FromSlice(visits)), options...)
			return changes(s, "SELECT COUNT(*) FROM visits GROUP BY TUMBLE(`At`, INTERVAL '1' HOUR)")
		})
		mentions(t, err, want)
	}
}
