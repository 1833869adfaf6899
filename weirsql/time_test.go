package weirsql_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/connector/inproc"
	"github.com/weir/weir/weirsql"
	"github.com/weir/weir/weirtest"
)

func TestTumblingWindowsDropLateRows(t *testing.T) {
	query(`SELECT k, window_start, window_time, SUM(v) FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '10' SECOND)
		GROUP BY k, window_start, window_end, window_time`).verify(t, `
		a +I x 1 9999ms
		a +I x 2 10s
		a until 5s
		a +I x 4 1s
		a until 10s => +I[x,0s,9.999s,5]
		a +I x 8 9s
		late 1
		a until 20s => +I[x,10s,19.999s,2]
		entries 0`)
}

func TestRowCountsInThoseOfItsWindowsThatAreOpen(t *testing.T) {
	query(`SELECT window_end, SUM(v), COUNT(DISTINCT v) FROM HOP(TABLE a, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '10' SECOND)
		GROUP BY window_start, window_end`).verify(t, `
		a +I x 1 1s
		a until 5s  => +I[5s,1,1]
		a +I x 2 2s
		a until 30s => +I[10s,3,2]
		late 0
		entries 0`)
	query(`SELECT window_end, SUM(v), COUNT(DISTINCT v) FROM CUMULATE(TABLE a, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '15' SECOND)
		GROUP BY window_start, window_end`).verify(t, `
		a +I x 1 1s
		a until 5s  => +I[5s,1,1]
		a +I x 2 2s
		a until 30s => +I[10s,3,2] +I[15s,3,2]
		entries 0`)
}

func TestWindowsTakeRetractions(t *testing.T) {
	query(`SELECT k, MAX(v) FROM TUMBLE(TABLE changing, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY k, window_start, window_end`).verify(t, `
		changing +I x 1 1s
		changing +I x 2 2s
		changing +I y 3 3s
		changing -D x 2 2s
		changing -D y 3 3s
		changing until 10s => +I[x,1]
		entries 0`)
}

func TestSilentSourceHoldsTimeBackUntilItsTimeout(t *testing.T) {
	query(`SET 'table.exec.source.idle-timeout' = '5 s';
		SELECT SUM(v) FROM (TABLE a UNION ALL TABLE b) GROUP BY TUMBLE(ts, INTERVAL '10' SECOND)`).run(t, `
		b +I x 1 1s
		advance 4s
		a +I x 2 11s
		a until 10s
		advance 2s => +I[1]`)
}

func TestWatermarkOfATableDecidesWhatIsLate(t *testing.T) {
	for watermark, want := range map[string]string{
		"ts - INTERVAL '2' SECOND":    "[+I[5]]",
		"ts":                          "[+I[1]]",
		"CASE WHEN v = 2 THEN ts END": "[+I[1]]",
		"CASE WHEN v = 8 THEN ts END": "[+I[5]]",
	} {
		var rows chan event
		weirtest.Run(t, func(job *weir.Job) {
			rows = make(chan event) // on the fake clock
			s := weirsql.New(job)
			weirsql.RegisterSource(s, "channel", func(*weirsql.Table) (weirsql.Source[event], error) {
				return weirsql.Source[event]{Inserts: inproc.FromChan(rows)}, nil
			})
			weirtest.Write(changes(s, `CREATE TABLE t (v BIGINT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS `+watermark+`) WITH ('connector' = 'channel');
				SELECT SUM(v) FROM t GROUP BY TUMBLE(ts, INTERVAL '10' SECOND)`), "out")
		}, func(job *weirtest.Job) {
			for i, seconds := range []int{1, 11, 9, 13} {
				rows <- event{V: new(int64(1) << i), TS: epoch.Add(time.Duration(seconds) * time.Second)}
				job.Advance(time.Second)
			}
			same(t, weirtest.Output[string](job, "out"), want)
		})
	}
}

func TestGroupWindowsOfTheOlderSyntax(t *testing.T) {
	query(`SELECT k, TUMBLE_END(ts, INTERVAL '10' SECOND), SUM(v) FROM a GROUP BY k, TUMBLE(ts, INTERVAL '10' SECOND)`).run(t, `
		a +I x 1 1s
		a until 10s => +I[x,10s,1]`)
}

func TestWindowsInProcessingTime(t *testing.T) {
	const sql = "SELECT window_start, window_end, SUM(v) FROM %s GROUP BY window_start, window_end"
	query(fmt.Sprintf(sql, "TUMBLE(TABLE a, DESCRIPTOR(pt), INTERVAL '10' SECOND)")).verify(t, `
		a +I x 1
		advance 9999ms
		a +I x 2
		advance 1ms => +I[0s,10s,3]
		entries 0
		a +I x 4
		end         => +I[10s,20s,4]`)
	query(fmt.Sprintf(sql, "HOP(TABLE a, DESCRIPTOR(pt), INTERVAL '5' SECOND, INTERVAL '10' SECOND)")).verify(t, `
		a +I x 1
		advance 6s => +I[-5s,5s,1]
		a +I x 2
		advance 9s => +I[0s,10s,3] +I[5s,15s,2]
		entries 0`)
	query(fmt.Sprintf(sql, "SESSION(TABLE a, DESCRIPTOR(pt), INTERVAL '5' SECOND)")).verify(t, `
		a +I x 1
		advance 4s
		a +I x 2
		advance 4s
		advance 2s => +I[0s,9s,3]
		entries 0`)
	query("SELECT v, window_end FROM TUMBLE(TABLE a, DESCRIPTOR(pt), INTERVAL '10' SECOND)").verify(t, `
		advance 12s
		a +I x 1 => +I[1,20s]`)
}

func TestSessionsMerge(t *testing.T) {
	const sessions = "SESSION(TABLE a PARTITION BY k, DESCRIPTOR(ts), INTERVAL '5' SECOND)"
	const rows = `
		a +I x 1 1s
		a +I x 2 9s
		a +I y 4 9s
		a +I x 2 5s
		a until 10s
		a until 15s ~> %s
		a +I x 8 2s
		late 1
		entries 0`
	query("SELECT k, window_start, window_end, COUNT(DISTINCT v) FROM "+sessions+" GROUP BY k, window_start, window_end").
		verify(t, fmt.Sprintf(rows, "+I[x,1s,14s,2] +I[y,9s,14s,1]"))
	query("SELECT ts, window_start, window_end FROM "+sessions).
		verify(t, fmt.Sprintf(rows, "+I[1s,1s,14s] +I[5s,1s,14s] +I[9s,1s,14s] +I[9s,9s,14s]"))
}

func TestWindowTopN(t *testing.T) {
	query(`SELECT k, n FROM (
		SELECT k, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY v DESC) AS n
		FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '10' SECOND)) WHERE n <= 2`).verify(t, `
		a +I x 1 1s
		a +I y 3 2s
		a +I z 2 3s
		a until 10s => +I[y,1] +I[z,2]
		a +I w 9 4s
		late 1
		entries 0`)
}

func TestOverInEventTime(t *testing.T) {
	const rows = `
		a +I x 2 2s
		a +I x 1 1s
		a +I x 4 2s
		a +I x 8 6s
		a until 10s => %s
		a +I x 16 3s
		late 1`
	for frame, want := range map[string]string{
		"": "+I[1,1] +I[2,7] +I[4,7] +I[8,15]",
		"ROWS BETWEEN 1 PRECEDING AND CURRENT ROW":                    "+I[1,1] +I[2,3] +I[4,6] +I[8,12]",
		"RANGE BETWEEN INTERVAL '4' SECOND PRECEDING AND CURRENT ROW": "+I[1,1] +I[2,7] +I[4,7] +I[8,14]",
	} {
		query("SELECT v, SUM(v) OVER (PARTITION BY k ORDER BY ts "+frame+") FROM a").verify(t, fmt.Sprintf(rows, want))
	}
}

func TestOverInProcessingTime(t *testing.T) {
	query("SELECT v, SUM(v) OVER w, LAG(v) OVER w FROM a WINDOW w AS (PARTITION BY k ORDER BY pt ROWS UNBOUNDED PRECEDING)").verify(t, `
		a +I x 1 => +I[1,1,NULL]
		a +I x 2 => +I[2,3,1]
		a +I y 4 => +I[4,4,NULL]`)
	query("SELECT v, MAX(v) OVER (ORDER BY pt ROWS 1 PRECEDING) FROM a").verify(t, `
		a +I x 9 => +I[9,9]
		a +I x 2 => +I[2,9]
		a +I x 1 => +I[1,2]`)
	query("SELECT v, SUM(v) OVER (PARTITION BY k ORDER BY pt RANGE INTERVAL '5' SECOND PRECEDING) FROM a").verify(t, `
		a +I x 1 => +I[1,1]
		advance 5s
		a +I x 2 => +I[2,3]
		advance 1s
		a +I x 4 => +I[4,6]
		advance 1m
		entries 0`)
}

func TestOverARangeOfTimeForgetsAQuietKey(t *testing.T) {
	query("SELECT COUNT(DISTINCT v) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL '5' SECOND PRECEDING) FROM a").verify(t, `
		a +I x 1 1s
		a until 2s => +I[1]
		a until 1m
		entries 0`)
}

func TestDeduplication(t *testing.T) {
	first := func(order string) *play {
		return query("SELECT k, v FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY " + order + ") AS n FROM a) WHERE n = 1")
	}
	first("pt").verify(t, `
		a +I x 1 => +I[x,1]
		a +I x 2
		a +I y 3 => +I[y,3]`)
	first("pt DESC").verify(t, `
		a +I x 1 => +I[x,1]
		a +I x 2 => -U[x,1] +U[x,2]`)
	first("ts").verify(t, `
		a +I x 1 5s
		a +I x 2 3s
		a until 5s => +I[x,2]
		a +I x 3 6s
		end`)
	first("ts DESC").verify(t, `
		a +I x 1 5s => +I[x,1]
		a +I x 2 3s
		a +I x 3 5s => -U[x,1] +U[x,3]`)
}

func TestStreamIsSortedByItsTime(t *testing.T) {
	query("SELECT v FROM a ORDER BY ts, v DESC").run(t, `
		a +I x 1 2s
		a +I y 2 1s
		a +I z 3 2s
		a +I w 4 9s
		a until 5s => +I[2] +I[3] +I[1]
		end        => +I[4]`)
}

// hourly returns a table with a row at half past each of some hours.
func hourly(t *testing.T, from time.Time, hours int) string {
	var lines strings.Builder
	for i := range hours {
		fmt.Fprintln(&lines, from.Add(time.Duration(i)*time.Hour+30*time.Minute).UnixMilli())
	}
	return fmt.Sprintf(`CREATE TABLE t (ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR ts AS ts)
		WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '%s');`, fileOf(t, "t.csv", lines.String()))
}

func TestWindowsFollowTheSessionZoneThroughClockChanges(t *testing.T) {
	const sql = `SET 'table.local-time-zone' = '%s'; %s SELECT DATE_FORMAT(window_start, 'dd/HH'), COUNT(*)
		FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' %s) GROUP BY window_start, window_end`
	utc := func(month time.Month, day, hour int) time.Time {
		return time.Date(2024, month, day, hour, 0, 0, 0, time.UTC)
	}
	for _, c := range []struct {
		zone, unit string
		from       time.Time
		hours      int
		want       string
	}{
		{"America/New_York", "DAY", utc(3, 9, 5), 71, "[+I[09/00,24] +I[10/00,23] +I[11/00,24]]"},
		{"America/New_York", "DAY", utc(11, 2, 4), 73, "[+I[02/00,24] +I[03/00,25] +I[04/00,24]]"},
		{"America/New_York", "HOUR", utc(3, 10, 5), 3, "[+I[10/00,1] +I[10/01,1] +I[10/03,1]]"},
		{"America/New_York", "HOUR", utc(11, 3, 4), 4, "[+I[03/00,1] +I[03/01,2] +I[03/02,1]]"},
		{"America/Sao_Paulo", "DAY", time.Date(2018, 11, 3, 3, 0, 0, 0, time.UTC), 48, "[+I[03/00,24] +I[04/00,23] +I[05/00,1]]"}, // it had no midnight
		{"GMT+05:45", "DAY", utc(3, 9, 0), 48, "[+I[09/00,18] +I[10/00,24] +I[11/00,6]]"},
		{"UTC", "DAY", utc(3, 9, 0), 48, "[+I[09/00,24] +I[10/00,24]]"},
	} {
		got, err := answer(t, fmt.Sprintf(sql, c.zone, hourly(t, c.from, c.hours), c.unit))
		must(t, err)
		same(t, got, c.want)
	}
}

func TestDayWindowClosesAtLocalMidnight(t *testing.T) {
	query(`SET 'table.local-time-zone' = 'Asia/Tokyo';
		SELECT window_end, window_time, SUM(v) FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '1' DAY)
		GROUP BY window_start, window_end, window_time`).verify(t, `
		a +I x 1 14h
		a +I x 2 15h
		a until 14h59m59s
		a until 15h => +I[24h0m0s,14h59m59.999s,1]`)
}

func TestSessionZoneGovernsFieldsAndCasts(t *testing.T) {
	const sql = "SELECT HOUR(ts), CAST(CAST(ts AS DATE) AS STRING), CAST(ts AS TIMESTAMP(3)), CAST(TIMESTAMP '2000-01-01 00:00:00' AS TIMESTAMP_LTZ(3)) FROM a"
	query(sql).run(t, "a +I x 1 2h => +I[2,2000-01-01,2h0m0s,0s]")
	query("SET 'table.local-time-zone' = 'America/New_York';"+sql).run(t, "a +I x 1 2h => +I[21,1999-12-31,-3h0m0s,5h0m0s]")
}

func TestHostZoneChangesNothing(t *testing.T) {
	host := exec.Command(os.Args[0], "-test.run=SessionZone|LocalMidnight")
	host.Env = append(os.Environ(), "TZ=Pacific/Chatham")
	if output, err := host.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestWindowSurvivesGroupingSets(t *testing.T) {
	query(`SELECT k, n FROM (SELECT window_start, window_end, k, COUNT(*) AS n FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '10' SECOND)
		GROUP BY window_start, window_end, ROLLUP (k)) QUALIFY ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY n DESC) <= 2`).verify(t, `
		a +I x 1 1s
		a +I x 1 2s
		a +I y 1 3s
		a until 10s ~> +I[NULL,3] +I[x,2]
		entries 0`)
}

func TestLastRowOfAWindowIsTheLaterOfTwoAtOneTime(t *testing.T) {
	query(`SELECT v FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '10' SECOND)
		QUALIFY ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY ts DESC) = 1`).run(t, `
		a +I x 1 5s
		a +I x 2 5s
		a +I x 3 4s
		a until 10s => +I[2]`)
}

func TestCurrentWatermarkFiltersLateRows(t *testing.T) {
	query("SELECT v, CURRENT_WATERMARK(ts) FROM a WHERE CURRENT_WATERMARK(ts) IS NULL OR ts > CURRENT_WATERMARK(ts)").run(t, `
		a +I x 1 5s => +I[1,NULL]
		a until 10s
		a +I x 2 10s
		a +I x 3 11s => +I[3,10s]`)
}

func TestTimeAttributesThatSurvive(t *testing.T) {
	for sql, operator := range map[string]string{
		"SELECT w.v FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '1' HOUR) w JOIN upserts FOR SYSTEM_TIME AS OF w.ts u ON w.k = u.k": "temporal-join-",
		`CREATE VIEW firsts AS SELECT k, v FROM b QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts) = 1;
		SELECT f.v FROM a JOIN firsts FOR SYSTEM_TIME AS OF a.ts f ON a.k = f.k`: "temporal-join-",
		"SELECT SUM(v) OVER (ORDER BY ts RANGE INTERVAL '0' SECOND PRECEDING) FROM a": "over-",
	} {
		if plan := explain(t, sql); !strings.Contains(plan, operator) {
			t.Errorf("%s has no %s:\n%s", sql, operator, plan)
		}
	}
}
