package weirsql_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/weirsql"
)

const withTTL = "SET 'table.exec.state.ttl' = '10 s';"

func miniBatch(size int) string {
	return fmt.Sprintf(`SET 'table.exec.mini-batch.enabled' = 'true'; SET 'table.exec.mini-batch.allow-latency' = '5 s';
		SET 'table.exec.mini-batch.size' = '%d';`, size)
}

const onePhase = "SET 'table.optimizer.agg-phase-strategy' = 'ONE_PHASE';"

func TestUnchangedResultIsNotEmitted(t *testing.T) {
	query("SELECT k, MAX(v) FROM a GROUP BY k").verify(t, `
		a +I x 5 => +I[x,5]
		a +I x 3
		a +I x 7 => -U[x,5] +U[x,7]`)
}

func TestUnchangedResultKeepsStateDownstreamAliveUnderTTL(t *testing.T) {
	query(withTTL+"SELECT k, MAX(v) FROM a GROUP BY k").run(t, `
		a +I x 5 => +I[x,5]
		a +I x 3 => -U[x,5] +U[x,5]`)
	query(withTTL+"SELECT m.k, m.top, b.v FROM (SELECT k, MAX(v) AS top FROM a GROUP BY k) m JOIN b ON m.k = b.k").run(t, `
		a +I x 5
		advance 8s
		a +I x 3
		advance 8s
		b +I x 1 => +I[x,5,1]`)
}

func TestExpiredGroupStartsAnew(t *testing.T) {
	query(withTTL+"SELECT k, SUM(v), COUNT(DISTINCT v) FROM a GROUP BY k").run(t, `
		a +I x 5 => +I[x,5,1]
		advance 11s
		a +I x 5 => +I[x,5,1]`)
}

func TestRetractionOfAnExpiredRowIsIgnored(t *testing.T) {
	for sql, first := range map[string]string{
		"SELECT k, COUNT(*) FROM changing GROUP BY k":                                   "+I[x,1]",
		"SELECT k, MIN(v) FROM changing GROUP BY k":                                     "+I[x,5]",
		"SELECT k, COUNT(DISTINCT v) FROM changing GROUP BY k":                          "+I[x,1]",
		"SELECT k, v FROM changing ORDER BY v LIMIT 2":                                  "+I[x,5]",
		"SELECT l.k, r.v FROM changing l JOIN changing r ON l.k = r.k":                  "+I[x,5]",
		"SELECT k, v FROM changing WHERE k IN (SELECT k FROM changing WHERE v > 0)":     "+I[x,5]",
		miniBatch(1) + "SELECT k, COUNT(*) FROM changing GROUP BY k":                    "+I[x,1]",
		miniBatch(1) + "SELECT k, SUM(v) FROM changing GROUP BY k HAVING COUNT(v) <> 2": "+I[x,5]",
	} {
		t.Run(sql, func(t *testing.T) {
			query(withTTL+sql).run(t, `
				changing +I x 5 => `+first+`
				advance 11s
				changing -D x 5
				changing +I x 5 => `+first)
		})
	}
}

func TestRetractionOfAnExpiredRowMakesNoCountNegative(t *testing.T) {
	query(withTTL+"SELECT k, COUNT(*), COUNT(v), COUNT(DISTINCT v) FROM changing GROUP BY k").run(t, `
		changing +I x 5    => +I[x,1,1,1]
		advance 11s
		changing +I x NULL => +I[x,1,0,0]
		changing +I x NULL => -U[x,1,0,0] +U[x,2,0,0]
		changing -D x 5    => -U[x,2,0,0] +U[x,1,0,0]`)
}

func TestDistinctValuesLiveAsLongAsTheirGroup(t *testing.T) {
	query(withTTL+"SELECT k, MIN(v) FROM changing GROUP BY k").run(t, `
		changing +I x 1 => +I[x,1]
		advance 8s
		changing +I x 2 => -U[x,1] +U[x,1]
		advance 8s
		changing +I x 3 => -U[x,1] +U[x,1]
		changing -D x 1 => -U[x,1] +U[x,2]`)
}

func TestRowThatLeavesAFilterIsTakenBack(t *testing.T) {
	query("SELECT k, total FROM (SELECT k, SUM(v) AS total FROM a GROUP BY k) WHERE total < 10").verify(t, `
		a +I x 6  => +I[x,6]
		a +I x 6  => -U[x,6]
		a +I x -9 => +U[x,3]`)
	query("SELECT COUNT(*) FROM upserts WHERE v < 10").verify(t, `
		upserts +I x 1  => +I[1]
		upserts +I y 2  => -U[1] +U[2]
		upserts +U x 11 => -U[2] +U[1]`)
}

func TestRowPushedOutOfATopNIsDeletedAndTheNextPromoted(t *testing.T) {
	query("SELECT k, v FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY v DESC) AS n FROM changing) WHERE n <= 2").verify(t, `
		changing +I w 1 => +I[w,1]
		changing +I x 2 => +I[x,2]
		changing +I y 3 ~> -D[w,1] +I[y,3]
		changing +I z 4 ~> -D[x,2] +I[z,4]
		changing -D x 2
		changing -D z 4 ~> -D[z,4] +I[w,1]
		changing -D y 3 => -D[y,3]
		changing -D w 1 => -D[w,1]
		entries 0`)
}

func TestLastRetractionLeavesNoState(t *testing.T) {
	query("SELECT k, MAX(v), COUNT(DISTINCT v) FROM changing GROUP BY k").verify(t, `
		changing +I x 1 => +I[x,1,1]
		changing +I x 2 => -U[x,1,1] +U[x,2,2]
		changing -D x 2 => -U[x,2,2] +U[x,1,1]
		changing -D x 1 => -D[x,1,1]
		entries 0`)
	query("SELECT c.k, c.v, u.v FROM changing c FULL JOIN upserts u ON c.k = u.k").verify(t, `
		changing +I x 1 => +I[x,1,NULL]
		upserts +I x 2  => -D[x,1,NULL] +I[x,1,2]
		changing -D x 1 => -D[x,1,2] +I[NULL,NULL,2]
		upserts -D x 2  => -D[NULL,NULL,2]
		entries 0`)
}

func TestMiniBatchIsFlushedBySize(t *testing.T) {
	for _, phases := range []string{"", onePhase} {
		query(miniBatch(3)+phases+"SELECT k, SUM(v) FROM a GROUP BY k").verify(t, `
			a +I x 1
			a +I y 2
			a +I z 3 => +I[x,1] +I[y,2] +I[z,3]`)
	}
	query(miniBatch(3)+onePhase+"SELECT k, SUM(v) FROM a GROUP BY k").run(t, `
		a +I x 1
		a +I x 2
		a +I x 3 => +I[x,6]`)
}

func TestMiniBatchIsFlushedByOneMarkThroughAllOperators(t *testing.T) {
	query(miniBatch(100)+"SELECT total, COUNT(*) FROM (SELECT k, SUM(v) AS total FROM a GROUP BY k) GROUP BY total").verify(t, `
		a +I x 1
		a +I x 2
		a +I y 3
		advance 4999ms
		advance 1ms => +I[3,2]
		a +I y 1
		a +I y -1
		advance 5s`)
}

func TestMiniBatchIsFlushedBeforeABarrierAndAtTheEnd(t *testing.T) {
	query(miniBatch(100)+"SELECT k, SUM(v) FROM a GROUP BY k").verify(t, `
		a +I x 1
		a +I x 2
		checkpoint => +I[x,3]
		a +I x 4
		end        => -U[x,3] +U[x,7]`)
}

func TestMiniBatchMarksPassAnIdleSource(t *testing.T) {
	query(miniBatch(100)+"SELECT k, SUM(v) FROM (SELECT k, v FROM a UNION ALL SELECT k, v FROM b) GROUP BY k").run(t, `
		b idle
		a +I x 1
		advance 5s => +I[x,1]
		a +I x 1
		a idle
		advance 5s => -U[x,1] +U[x,2]`)
}

func TestMiniBatchFoldsDeduplicationAndUpserts(t *testing.T) {
	query(miniBatch(100)+"SELECT k, v FROM upserts").verify(t, `
		upserts +I x 1
		upserts +U x 2
		upserts +I y 1
		upserts -D y 1
		advance 5s => +I[x,2]`)
}

func TestMiniBatchMakesNoRowLateForAWindow(t *testing.T) {
	query(miniBatch(100)+"SELECT SUM(v) FROM upserts GROUP BY TUMBLE(ts, INTERVAL '10' SECOND)").verify(t, `
		upserts +I x 1 1s
		upserts +U x 2 2s
		upserts until 10s => +I[2]
		late 0`)
}

func TestLocalAggregationChangesNoResult(t *testing.T) {
	const sql = "SELECT k, COUNT(*), SUM(v), AVG(v), MIN(v), COUNT(DISTINCT v) FROM %s GROUP BY k"
	random := rand.New(rand.NewPCG(1, 2))
	var rows []string
	for range 300 {
		rows = append(rows, fmt.Sprintf("(%d, %d)", random.IntN(5), random.IntN(20)))
	}
	values := "(VALUES " + strings.Join(rows, ", ") + ") AS t (k, v)"
	for _, from := range []string{values, "(SELECT v % 3 AS k, SUM(k) AS v FROM " + values + " GROUP BY v)"} {
		want, err := answer(t, fmt.Sprintf(sql, from))
		must(t, err)
		got, err := answer(t, miniBatch(7)+fmt.Sprintf(sql, from))
		must(t, err)
		must(t, sameTable(want, got))
	}
}

func TestAggregationIsLocalFirstOnlyWhereItMayBe(t *testing.T) {
	const sum = "SELECT k, SUM(v) FROM a GROUP BY k"
	const window = "SELECT SUM(v) FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY window_start, window_end"
	for sql, local := range map[string]bool{
		sum: false, miniBatch(9) + sum: true, miniBatch(9) + onePhase + sum: false, window: true, onePhase + window: false,
	} {
		if plan := explain(t, sql); strings.Contains(plan, "aggregate locally") != local {
			t.Errorf("%s:\n%s", sql, plan)
		}
	}
}

func TestWhichQueriesUpdate(t *testing.T) {
	const first = "SELECT k FROM a QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY %s) = 1"
	for sql, updates := range map[string]bool{
		"SELECT k FROM a UNION SELECT k FROM b":                           false,
		withTTL + "SELECT DISTINCT k FROM a":                              true,
		"SELECT k FROM a INTERSECT SELECT k FROM b":                       false,
		"SELECT k FROM a EXCEPT SELECT k FROM b":                          true,
		"SELECT k FROM a WHERE v IN (SELECT v FROM b)":                    false,
		"SELECT k FROM a WHERE v NOT IN (SELECT v FROM b)":                true,
		"SELECT k FROM a WHERE v = (SELECT v FROM b)":                     true,
		"SELECT a.k FROM a JOIN b ON a.k = b.k":                           false,
		"SELECT k FROM a ORDER BY v LIMIT 2":                              true,
		"SELECT k FROM a LIMIT 2":                                         false,
		"SELECT k FROM changing GROUP BY k, TUMBLE(ts, INTERVAL '1' DAY)": false,
		fmt.Sprintf(first, "ts"):                                          false,
		fmt.Sprintf(first, "ts DESC"):                                     true,
	} {
		_, err := collect(t, func(job *weir.Job, _ *weirsql.Session) *weir.Stream[string] {
			s := session(job)
			return weirsql.Query[string](s, lastOf(s, sql))
		})
		if (err != nil) != updates || updates && !strings.Contains(err.Error(), "use Changes") {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestVarianceOfIntegersDropsRemainders(t *testing.T) {
	got, err := answer(t, "SET 'execution.runtime-mode' = 'batch'; SELECT VAR_POP(v), STDDEV_SAMP(v) FILTER (WHERE v > 1) FROM (VALUES 1, 4, 5) AS t (v)")
	must(t, err)
	same(t, got, "[+I[3,1]]")
}

func TestLagLastsAsLongAsItsKey(t *testing.T) {
	query("SET 'table.exec.state.ttl' = '3 s'; SELECT v, LAG(v, 2) OVER (ORDER BY pt) FROM a").run(t, `
		a +I x 1 => +I[1,NULL]
		advance 2s
		a +I x 2 => +I[2,NULL]
		advance 2s
		a +I x 3 => +I[3,1]`)
}
