package weirsql_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/weirtest"
)

var regenerate = flag.Bool("regenerate", false, "add to testdata what is new or missing; never to mend what has changed")

// explain returns the plan of the last statement of a script over the tables.
func explain(t *testing.T, script string) (plan string) {
	t.Helper()
	var err error
	weirtest.Run(t, func(job *weir.Job) {
		s := session(job)
		plan, err = s.Explain(lastOf(s, script))
		weirtest.Write(changes(s, "SELECT 1"), "out")
	}, func(*weirtest.Job) {})
	must(t, err)
	return plan
}

// upgrade plays one script, replaces the query, and plays another. If the new query is refused, the old one goes on.
func upgrade(t *testing.T, from, before, to, after string, options ...weirtest.Option) (refused error) {
	t.Helper()
	p := query(from)
	weirtest.Run(t, p.build, func(job *weirtest.Job) {
		p.check(t, job, before)
		refused = job.Upgrade(query(to).build, options...)
		p.check(t, job, after)
	}, p.options(before+"\n"+after)...)
	return refused
}

const (
	totals    = "SELECT k, SUM(v) AS total, COUNT(*) AS n FROM a WHERE v > 0 AND k <> 'z' GROUP BY k"
	firstFive = "a +I x 5 => +I[x,5,1]"
	thenTwo   = "a +I x 2 => -U[x,5,1] +U[x,7,2]"
)

func redefined(columns string) string {
	return "DROP TABLE a; CREATE TABLE a (" + columns + ") WITH ('connector' = 'played');"
}

func TestHarmlessEditKeepsState(t *testing.T) {
	for name, c := range map[string]struct{ sql, then string }{
		"aliases and spelling": {"select t.k as who, sum(t.`v`) s, count(1) c -- all\nfrom a t where t.v>0 and (t.k != 'z') group by t.k", thenTwo},
		"order of columns":     {"SELECT COUNT(*), SUM(v), k FROM a WHERE v > 0 AND k <> 'z' GROUP BY k", "a +I x 2 => -U[1,5,x] +U[2,7,x]"},
		"order of conditions":  {"SELECT k, SUM(v), COUNT(*) FROM a WHERE 'z' <> k AND 0 < v GROUP BY k", thenTwo},
		"a view":               {"CREATE VIEW good AS SELECT v AS amount, ts, k FROM a WHERE v > 0; SELECT k, SUM(amount), COUNT(*) FROM good WHERE k <> 'z' GROUP BY k", thenTwo},
		"a subquery":           {"WITH t AS (" + totals + ") SELECT * FROM (SELECT * FROM t)", thenTwo},
		"a HAVING":             {totals + " HAVING SUM(v) > 6", "a +I x 2 => +U[x,7,2]"},
		"an expression above":  {"SELECT UPPER(k), total * 10 / n FROM (" + totals + ")", "a +I x 2 => -U[X,50] +U[X,35]"},
		"an unused column":     {redefined("k STRING, v BIGINT, ts TIMESTAMP_LTZ(3), twice AS v * 2") + totals, thenTwo},
		"one column less":      {redefined("k STRING, v BIGINT") + totals, thenTwo},
		"mini-batch":           {miniBatch(100) + totals, "a +I x 2\n advance 5s => -U[x,5,1] +U[x,7,2]"},
		"a TTL":                {withTTL + totals, thenTwo},
		"an unused zone":       {"SET 'table.local-time-zone' = 'Asia/Tokyo';" + totals, thenTwo},
	} {
		t.Run(name, func(t *testing.T) {
			must(t, upgrade(t, totals, firstFive, c.sql, c.then, weirtest.Parallelism(2)))
		})
	}
}

func TestTurningMiniBatchOffKeepsState(t *testing.T) {
	must(t, upgrade(t, miniBatch(100)+totals, "a +I x 5", totals, "a +I x 2 => +I[x,5,1] -U[x,5,1] +U[x,7,2]"))
}

const hourTotals = "SELECT SUM(v) FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY window_start, window_end"

func TestWindowsSurviveAnotherDelayOrSpelling(t *testing.T) {
	for _, sql := range []string{
		redefined("k STRING, v BIGINT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts - INTERVAL '2' HOUR") + hourTotals,
		onePhase + hourTotals,
		"SELECT SUM(v) FROM TABLE(TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '60' MINUTE)) GROUP BY window_end, window_time, window_start",
		"SELECT SUM(v) FROM a GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)",
	} {
		must(t, upgrade(t, hourTotals, "a +I x 5 1m", sql, "a +I x 2 2m\n a until 1h => +I[7]"))
	}
}

func TestJoinSurvivesReorderedConditions(t *testing.T) {
	must(t, upgrade(t, "SELECT a.k, b.v FROM a JOIN b ON a.k = b.k AND a.v < b.v WHERE a.v > 0", "a +I x 1",
		"SELECT r.v, l.k FROM a l, b r WHERE l.v > 0 AND r.v > l.v AND r.k = l.k", "b +I x 2 => +I[2,x]"))
}

func TestOtherEditIsRefusedAndLeavesTheSnapshotWhole(t *testing.T) {
	for name, sql := range map[string]string{
		"another function": strings.Replace(totals, "SUM", "MAX", 1),
		"another argument": strings.Replace(totals, "SUM(v)", "SUM(v + 1)", 1),
		"one more":         strings.Replace(totals, "k,", "k, MIN(v),", 1),
		"another filter":   strings.Replace(totals, "v > 0", "v > 1", 1),
		"another key":      totals + ", v",
		"another type":     redefined("k STRING, v INT") + totals,
		"no aggregate":     "SELECT k, v FROM a",
	} {
		t.Run(name, func(t *testing.T) {
			mentions(t, upgrade(t, totals, firstFive, sql, thenTwo), "does not fit this job", `"group-`, "SUM(v)", "GROUP BY k of a WHERE", "ignore-unclaimed-state")
		})
	}
	for _, sql := range []string{strings.Replace(hourTotals, "'1'", "'2'", 1), "SET 'table.local-time-zone' = 'Asia/Kolkata';" + hourTotals} {
		mentions(t, upgrade(t, hourTotals, "a +I x 5 1m", sql, "a until 1h => +I[5]"), `"window-`, "TUMBLE(ts, 1h0m0s)")
	}
}

func TestNewStateOverInputAlreadyReadIsRefused(t *testing.T) {
	mentions(t, upgrade(t, totals, firstFive, "SELECT SUM(total), SUM(n) FROM ("+totals+")", thenTwo), "has no state for", `what "a" has read`)
}

func TestStateIsDroppedOnRequest(t *testing.T) {
	must(t, upgrade(t, totals, firstFive, "SELECT k, MAX(v) FROM a GROUP BY k", "a +I x 2 => +I[x,2]",
		weirtest.Set("execution.state-recovery.ignore-unclaimed-state", "true")))
}

// Each line of the file is a query, or the names of the stateful operators of the one above.
func TestOperatorNamesNeverChange(t *testing.T) {
	const path = "testdata/names.txt"
	golden, err := os.ReadFile(path)
	must(t, err)
	var got strings.Builder
	for line := range strings.Lines(string(golden)) {
		if strings.HasPrefix(line, "\t") {
			continue
		}
		got.WriteString(line)
		for _, match := range operatorName.FindAllStringSubmatch(explain(t, line), -1) {
			fmt.Fprintf(&got, "\t%s\n", match[1])
		}
	}
	if *regenerate {
		must(t, os.WriteFile(path, []byte(got.String()), 0o666))
	} else if got.String() != string(golden) {
		t.Errorf("no snapshot with the names in %s would restore, since they are now:\n%s", path, &got)
	}
}
