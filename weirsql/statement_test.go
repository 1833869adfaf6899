package weirsql_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/weirsql"
)

func TestStatementSetWritesSeveralTables(t *testing.T) {
	const tables = `CREATE TABLE x (v INT) WITH ('connector' = 'memory', 'name' = 'x');
		CREATE TABLE y WITH ('name' = 'y') LIKE x;
		CREATE VIEW t (v) AS VALUES (1), (2);`
	const inserts = "INSERT INTO x SELECT v FROM t WHERE v = 1; INSERT INTO y SELECT v * 10 FROM t; INSERT INTO x VALUES (7);"
	for _, set := range []string{"EXECUTE STATEMENT SET BEGIN %s END", "BEGIN STATEMENT SET; %s END;"} {
		got, err := written(t, tables+fmt.Sprintf(set, inserts))
		must(t, err)
		same(t, sorted(got["x"]), "[+I[1] +I[7]]")
		same(t, got["y"], "[+I[10] +I[20]]")
	}
	_, err := written(t, tables+inserts)
	mentions(t, err, "an earlier statement of this job writes x")
}

func TestColumnsMapByTheRuleOfTheStatement(t *testing.T) {
	const tables = `CREATE TABLE o (a INT, b INT, r ROW<a INT, b INT>) WITH ('connector' = 'memory');
		CREATE VIEW ab AS SELECT 1 AS a, 2 AS b, CAST((1, 2) AS ROW<a INT, b INT>) AS r;
		CREATE VIEW ba AS SELECT 3 AS b, 4 AS a, CAST((3, 4) AS ROW<b INT, a INT>) AS r;`
	for insert, want := range map[string]string{
		"INSERT INTO o SELECT * FROM ba":                                                    "[+I[3,4,(3, 4)]]",
		"INSERT INTO o (b, a) SELECT a, b FROM ab":                                          "[+I[2,1,]]",
		"INSERT INTO o SELECT ab.r.a, ba.r.a, ba.r FROM ab, ba":                             "[+I[1,4,(3, 4)]]",
		"INSERT INTO o (a, b) SELECT a, u.r.a FROM (TABLE ab UNION ALL TABLE ba) AS u":      "[+I[1,1,] +I[3,3,]]",
		"INSERT INTO o (a, b) SELECT a, u.r.a FROM (TABLE ba UNION ALL TABLE ab) AS u":      "[+I[2,2,] +I[4,4,]]",
		"CREATE TABLE c (a BIGINT) WITH ('connector' = 'memory') AS SELECT b, a, r FROM ba": "[+I[4,3,(3, 4)]]",
	} {
		got, err := written(t, tables+insert)
		must(t, err)
		same(t, sorted(got[""]), want)
	}
}

func TestRowsWithOtherFieldNamesAreOtherTypes(t *testing.T) {
	got, err := answer(t, `SELECT JSON_STRING(CAST(ROW(v) AS ROW<a INT>)), JSON_STRING(CAST(ROW(v) AS ROW<b INT>)) FROM (VALUES (1), (2)) AS t (v)`)
	must(t, err)
	same(t, got, `[+I[{"a":1},{"b":1}] +I[{"a":2},{"b":2}]]`)
}

func TestNullInANotNullColumn(t *testing.T) {
	for _, column := range []string{"v INT NOT NULL", "v INT PRIMARY KEY NOT ENFORCED"} {
		script := "CREATE TABLE o (" + column + ") WITH ('connector' = 'memory'); INSERT INTO o VALUES (1), (NULL), (2)"
		_, err := written(t, script)
		mentions(t, err, "o.v is NOT NULL", "not-null-enforcer")
		got, err := written(t, "SET 'table.exec.sink.not-null-enforcer' = 'DROP';"+script)
		must(t, err)
		same(t, got[""], "[+I[1] +I[2]]")
	}
}

func TestViewKeepsTheTablesThatItWasMadeOf(t *testing.T) {
	got, err := answer(t, `CREATE VIEW t AS SELECT 1 AS v; CREATE VIEW u AS SELECT v + 1 FROM t;
		CREATE VIEW IF NOT EXISTS u AS SELECT 0; DROP VIEW t; DROP VIEW IF EXISTS t; CREATE VIEW t AS SELECT 10 AS v;
		SELECT * FROM t, u`)
	must(t, err)
	same(t, got, "[+I[10,2]]")
}

func fileTable(t *testing.T, columns, format, text string) string {
	return fmt.Sprintf("CREATE TABLE t (%s) WITH ('connector' = 'filesystem', 'format' = '%s', 'path' = '%s');\n", columns, format, fileOf(t, "t.txt", text))
}

func TestDebeziumChanges(t *testing.T) {
	const created, updated = `{"op":"c","after":{"id":1,"v":10}}` + "\n", `{"op":"u","before":{"id":1,"v":10},"after":{"id":1,"v":11}}` + "\n"
	const others = `{"op":"r","after":{"id":2,"v":5}}` + "\n" + `{"op":"d","before":{"id":2,"v":5}}` + "\n"
	const columns = "id INT PRIMARY KEY NOT ENFORCED, v INT"
	got, err := answer(t, fileTable(t, columns, "debezium-json", created+updated+others)+"SELECT * FROM t")
	must(t, err)
	same(t, got, "[+I[1,10] -U[1,10] +U[1,11] +I[2,5] -D[2,5]]")

	got, err = answer(t, "SET 'table.exec.source.cdc-events-duplicate' = 'true';"+
		fileTable(t, columns, "debezium-json", created+created+updated+updated+others+others)+"SELECT COUNT(*), SUM(v) FROM t")
	must(t, err)
	rows, err := tableAfter(got)
	must(t, err)
	same(t, rows, "map[[1,11]:1]")
}

func TestHeadersAndEmptyCellsJustWork(t *testing.T) {
	got, err := answer(t, fileTable(t, "k STRING, v INT", "csv", "V,K\n1,x\n,y\n")+"SELECT * FROM t")
	must(t, err)
	same(t, got, "[+I[x,1] +I[y,NULL]]")
}

func TestOverflowInSumIsAnError(t *testing.T) {
	for _, c := range []struct{ kind, most string }{{"TINYINT", "127"}, {"INT", "2147483647"}, {"BIGINT", "9223372036854775807"}} {
		for _, settings := range []string{"", miniBatch(100)} {
			_, err := answer(t, settings+fileTable(t, "v "+c.kind, "csv", c.most+"\n1\n")+"SELECT SUM(v) FROM t")
			mentions(t, err, "SUM(v)", "line", c.kind)
		}
	}
}

func TestRunTimeErrorNamesTheExpressionAndTheRecord(t *testing.T) {
	table := fileTable(t, "k STRING, v INT", "csv", "1,1\nx,0\n")
	_, err := answer(t, table+"SELECT 1 + 6 / v FROM t")
	mentions(t, err, "t.txt, line 2", "6 / v (line 2, column 12)", "division by zero")
	_, err = answer(t, table+"SELECT SUM(CAST(k AS INT)) FROM t")
	mentions(t, err, "t.txt, line 2", "CAST(k AS INT) (line 2, column 12)", "x")
	_, err = answer(t, table+"SELECT 6 / MIN(v) FROM t")
	mentions(t, err, "6 / MIN(v) (line 2, column 8)", "division by zero")
	_, err = answer(t, fileTable(t, "v INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts", "csv", "1,2000-01-01 00:00:00\n2,\n")+"SELECT * FROM t")
	mentions(t, err, "t.txt, line 2", "a time attribute cannot be NULL")
}

func TestMistakeIsShownWhereItIs(t *testing.T) {
	mentions(t, refusal(t, "SELECT k,\n       vv FROM a"), "line 2, column 8: there is no column vv", "\n         vv FROM a\n         ^")
	for sql, want := range map[string]string{
		"SELECT v AS order FROM a":                                                                            "reserved",
		"SELECT " + strings.Repeat("(", 201) + "1":                                                            "limit of 200 levels",
		"CREATE TABLE a (v INT); SELECT 1":                                                                    "already a table or view a",
		"CREATE TABLE t (v INT) WITH ('connector' = 'datgen'); TABLE t":                                       "datagen",
		"CREATE TABLE t (v INT) WITH ('connector' = 'datagen', 'row-per-second' = '1'); TABLE t":              "rows-per-second",
		"CREATE VIEW w AS SELECT 1; CREATE TABLE t LIKE w; SELECT 1":                                          "LIKE needs a table",
		"CREATE TABLE t LIKE a (EXCLUDING GENERATED); SELECT pt FROM t":                                       "no column pt",
		"CREATE TABLE t LIKE a (EXCLUDING OPTIONS); TABLE t":                                                  "'connector'",
		"CREATE TABLE t LIKE a (EXCLUDING WATERMARKS); SELECT 1 FROM t GROUP BY TUMBLE(ts, INTERVAL '1' DAY)": "not a time attribute",
		"CREATE VIEW w AS SELECT v, v + 1 AS v FROM a; SELECT 1":                                              "two columns named v",
		"DROP VIEW a; SELECT 1":                                                                               "use DROP TABLE",
		"SELECT 1; SELECT 2":                                                                                  "Exec has nowhere to show this",
		"SHOW VIEWS; SELECT 2":                                                                                "Exec has nowhere to show this",
		"SET 'parallelism.default' = '2'; SELECT 1":                                                           "only the keys of queries",
		"SET 'table.exec.state.tll' = '1 s'; SELECT 1":                                                        "table.exec.state.ttl",
		"SET 'table.local-time-zone' = 'Mars'; SELECT 1":                                                      "Mars",
	} {
		mentions(t, refusal(t, sql), want, "line ")
	}
}

func TestViewsNestedPastTheLimitAreRefused(t *testing.T) {
	script := "CREATE VIEW v0 AS SELECT 1 AS n;"
	for i := range 201 {
		script += fmt.Sprintf("CREATE VIEW v%d AS SELECT n FROM v%d;", i+1, i)
	}
	mentions(t, refusal(t, script+"SELECT 1"), "nests more than 200 queries")
}

func TestExplainAddsNothingToTheJob(t *testing.T) {
	var m memory
	must(t, run(t, 1, func(_ *weir.Job, s *weirsql.Session) {
		m.register(s)
		s.Exec("CREATE TABLE o (v INT) WITH ('connector' = 'memory'); INSERT INTO o VALUES (1)")
		plan, err := s.Explain("INSERT INTO o VALUES (2)")
		must(t, err)
		same(t, strings.HasPrefix(plan, "write o\n"), "true")
		for statement, want := range map[string]string{"DROP TABLE o": "can be explained", "SELECT x": "no column x", "": "there are 0"} {
			_, err = s.Explain(statement)
			mentions(t, err, want)
		}
	}))
	same(t, m.rows[""], "[+I[1]]")
}

func TestHintWithNoEffectSaysSo(t *testing.T) {
	var log strings.Builder
	must(t, weir.Run(t.Context(), "test", func(job *weir.Job) {
		weirsql.Query[int](weirsql.New(job), "SELECT /*+ STATE_TTL('t' = '1d') */ 1")
	}, weir.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}))
	mentions(t, errors.New(log.String()), "no effect", "STATE_TTL", "line 1, column 12")
}
