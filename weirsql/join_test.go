package weirsql_test

import (
	"fmt"
	"testing"
)

func TestIntervalJoinPadsAndForgetsAsTimePasses(t *testing.T) {
	query("SELECT a.v, b.v FROM a FULL JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND").verify(t, `
		a +I x 1 10s
		a +I y 2 10s
		b +I x 3 15s => +I[1,3]
		b +I x 4 15001ms
		a until 14s
		b until 14s
		a until 20s
		b until 20s ~> +I[2,NULL] +I[NULL,4]
		entries 0`)
}

func TestIntervalJoinInProcessingTime(t *testing.T) {
	query("SELECT a.v, b.v FROM a LEFT JOIN b ON a.k = b.k AND b.pt BETWEEN a.pt - INTERVAL '1' SECOND AND a.pt + INTERVAL '5' SECOND").verify(t, `
		a +I x 1
		a +I y 2
		advance 5s
		b +I x 3   => +I[1,3]
		advance 1s => +I[2,NULL]
		b +I x 4
		a +I x 5   => +I[5,3] +I[5,4]
		advance 1m
		entries 0`)
}

func TestLateRowIsJoinedWithWhatIsStillHeld(t *testing.T) {
	query("SELECT a.v, b.v FROM a LEFT JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND").run(t, `
		b +I x 1 3s
		b +I x 2 12s
		a until 10s
		b until 10s
		a +I x 3 1s => +I[3,NULL]
		late 1
		a +I x 4 8s => +I[4,2]`)
	query("SELECT a.v, u.v FROM a LEFT JOIN upserts FOR SYSTEM_TIME AS OF a.ts AS u ON a.k = u.k").run(t, `
		upserts +I x 1 1s
		upserts +U x 2 5s
		a until 10s
		upserts until 10s
		a +I x 3 2s => +I[3,NULL]
		a +I x 4 6s => +I[4,2]`)
}

func TestWindowFollowsAnIntervalJoin(t *testing.T) {
	query(`CREATE VIEW pairs AS SELECT a.ts, b.v FROM a JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '5' SECOND;
		SELECT window_end, SUM(v) FROM TUMBLE(TABLE pairs, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY window_start, window_end`).verify(t, `
		a +I x 1 9s
		a until 12s
		b until 12s
		b +I x 2 13s
		a until 20s
		b until 20s => +I[10s,2]
		late 0
		entries 0`)
}

func TestWindowJoin(t *testing.T) {
	const windows = `CREATE VIEW l AS SELECT * FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '10' SECOND);
		CREATE VIEW r AS SELECT * FROM TUMBLE(TABLE b, DESCRIPTOR(ts), INTERVAL '10' SECOND);`
	const on = "l.k = r.k AND l.window_start = r.window_start AND l.window_end = r.window_end"
	const rows = `
		a +I x 1 1s
		a +I y 2 2s
		b +I y 3 12s
		b +I x 4 9s => %s
		a until 20s
		b until 20s ~> %s
		entries 0`
	for sql, want := range map[string][2]string{
		"SELECT l.v, r.v FROM l JOIN r ON " + on:                              {"+I[1,4]", ""},
		"SELECT l.v, r.v FROM l FULL JOIN r ON " + on:                         {"+I[1,4]", "+I[2,NULL] +I[NULL,3]"},
		"SELECT v FROM l WHERE EXISTS (SELECT * FROM r WHERE " + on + ")":     {"+I[1]", ""},
		"SELECT v FROM l WHERE NOT EXISTS (SELECT * FROM r WHERE " + on + ")": {"", "+I[2]"},
	} {
		query(windows+sql).verify(t, fmt.Sprintf(rows, want[0], want[1]))
	}
}

func TestUpsertsBecomeRetractions(t *testing.T) {
	query("SELECT k, v FROM upserts").verify(t, `
		upserts +U x 1    => +I[x,1]
		upserts +I x 2    => -U[x,1] +U[x,2]
		upserts +U x 2
		upserts -D y NULL
		upserts -D x NULL => -D[x,2]
		entries 0`)
}

func TestTemporalJoinFindsTheVersionOfItsTime(t *testing.T) {
	query("SELECT a.v, u.v FROM a LEFT JOIN upserts FOR SYSTEM_TIME AS OF a.ts AS u ON a.k = u.k").verify(t, `
		a +I x 1 1s
		a +I x 2 5s
		a +I x 3 9s
		a until 10s
		upserts +I x 10 2s
		upserts +U x 20 9s
		upserts until 10s => +I[1,NULL] +I[2,10] +I[3,20]
		upserts -D x 20 15s
		a +I x 4 14s
		a +I x 5 16s
		a until 20s
		upserts until 20s => +I[4,20] +I[5,NULL]`)
}

func TestTemporalJoinForgetsADeletedRow(t *testing.T) {
	query("SELECT a.v, u.v FROM a JOIN upserts FOR SYSTEM_TIME AS OF a.ts AS u ON a.k = u.k").verify(t, `
		upserts +I x 10 2s
		upserts +U x 20 3s
		a +I x 1 2s
		upserts -D x 20 4s
		a until 10s
		upserts until 10s => +I[1,10]
		entries 0`)
}

func TestVersionThatFailsAConditionHidesTheOneBefore(t *testing.T) {
	query("SELECT a.v, u.v FROM a JOIN upserts FOR SYSTEM_TIME AS OF a.ts AS u ON a.k = u.k WHERE u.v < 15").verify(t, `
		upserts +I x 10 1s
		upserts +U x 20 5s
		a +I x 1 2s
		a +I x 2 6s
		end => +I[1,10]`)
}

func TestLookupJoin(t *testing.T) {
	names := fmt.Sprintf(`CREATE TABLE names (id INT, name STRING, loud AS UPPER(name)) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '%s');`,
		fileOf(t, "names.csv", "1,one\n2,two\n2,deux\n,none\n"))
	query(names+"SELECT v, loud FROM a LEFT JOIN names FOR SYSTEM_TIME AS OF a.pt ON v = id AND name <> 'one'").verify(t, `
		a +I x 1          => +I[1,NULL]
		a +I x 2          => +I[2,TWO] +I[2,DEUX]
		a +I x 4294967298 => +I[4294967298,NULL]
		a +I x NULL       => +I[NULL,NULL]`)
	query(names+`CREATE VIEW named AS SELECT ts, name FROM a JOIN names FOR SYSTEM_TIME AS OF PROCTIME() ON v = id;
		SELECT name, COUNT(*) FROM TUMBLE(TABLE named, DESCRIPTOR(ts), INTERVAL '10' SECOND) GROUP BY name, window_start, window_end`).verify(t, `
		a +I x 1 1s
		a +I x 3 2s
		a until 10s => +I[one,1]`)
}

func TestJoinsThatCouldGoWrongAreRefused(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a.v FROM a JOIN b FOR SYSTEM_TIME AS OF a.ts ON a.k = b.k":         "has no versions",
		"SELECT a.v FROM a JOIN b FOR SYSTEM_TIME AS OF a.pt ON a.k = b.k":         "cannot be looked up",
		"SELECT a.v FROM a JOIN upserts FOR SYSTEM_TIME AS OF a.ts u ON a.v = u.v": "lacks k",
		"SELECT c.v FROM changing c JOIN a ON c.k = a.k AND RAND() * c.v < a.v":    "may differ when a row is retracted",
	} {
		mentions(t, refusal(t, sql), want)
	}
}

func TestUnnestRepeatsTheElementsOfAMultiset(t *testing.T) {
	got, err := answer(t, `SET 'execution.runtime-mode' = 'batch';
		SELECT x, n FROM (SELECT COLLECT(v) AS vs FROM (VALUES 'a', 'b', 'a') AS t (v)), UNNEST(vs) WITH ORDINALITY AS u (x, n)`)
	must(t, err)
	same(t, sorted(got), "[+I[a,1] +I[a,2] +I[b,3]]")
}

func TestRetractionGetsTheMatchesThatItsRowGot(t *testing.T) {
	query("SELECT c.v, u.v FROM changing c LEFT JOIN upserts FOR SYSTEM_TIME AS OF c.ts u ON c.k = u.k").verify(t, `
		upserts +I x 10 1s
		changing +I x 1 2s
		upserts +U x 20 3s
		changing until 5s
		upserts until 5s => +I[1,10]
		changing -U x 1 2s => -U[1,10]
		changing +U x 2 6s
		end => +U[2,20]`)
	names := fmt.Sprintf(`CREATE TABLE names (id BIGINT, name STRING) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '%s');`,
		fileOf(t, "names.csv", "2,two\n2,deux\n"))
	query(names+"SELECT v, name FROM upserts u LEFT JOIN names FOR SYSTEM_TIME AS OF u.pt ON v = id").verify(t, `
		upserts +I x 2 ~> +I[2,two] +I[2,deux]
		upserts +U x 3 ~> -U[2,two] -U[2,deux] +U[3,NULL]
		upserts -D x 3 => -D[3,NULL]
		entries 0`)
}

func TestComparisonWithAnyOrAllOfASubquery(t *testing.T) {
	got, err := answer(t, `SET 'execution.runtime-mode' = 'batch';
		CREATE VIEW few (n) AS VALUES 2, 3; CREATE VIEW gappy (n) AS VALUES 2, CAST(NULL AS INT);
		SELECT v, v > ALL (SELECT n FROM few), v >= ANY (SELECT n FROM few), v > ALL (SELECT n FROM gappy), v < ALL (SELECT n FROM few WHERE n > 5)
		FROM (VALUES 1, 3, 4) AS t (v)`)
	must(t, err)
	same(t, sorted(got), "[+I[1,false,false,false,true] +I[3,false,true,NULL,true] +I[4,true,true,NULL,true]]")
}
