package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/term"
)

const paymentsTable = `CREATE TABLE payments (card STRING, cents BIGINT)
	WITH ('connector' = 'filesystem', 'path' = 'payments.csv', 'format' = 'csv');
`

const (
	totalsQuery = "SELECT card, SUM(cents) AS total FROM payments GROUP BY card"
	totalsJSON  = `["a",12]` + "\n" + `["b",null]` + "\n"
	endless     = `CREATE TABLE endless (n BIGINT) WITH ('connector' = 'datagen');`
)

func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o666))
}

// withPayments moves to a new folder, which has payments.csv and its table in tables.sql.
func withPayments(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "payments.csv", "card,cents\nb,\na,5\na,7\n")
	write(t, "tables.sql", paymentsTable)
}

// redirect puts a file with some text in the place of a standard stream, and returns what puts that back.
func redirect(t *testing.T, stream **os.File, text string) (restore func() string) {
	path, was := filepath.Join(t.TempDir(), "stream"), *stream
	write(t, path, text)
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	check(t, err)
	*stream = f
	return func() string {
		*stream = was
		f.Close()
		written, err := os.ReadFile(path)
		check(t, err)
		return string(written)
	}
}

// pipeSQL runs weir sql with some input, and returns what it prints.
func pipeSQL(t *testing.T, input string, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	defer redirect(t, &os.Stdin, input)()
	messages := redirect(t, &os.Stderr, "") // where a job's go
	var out strings.Builder
	got := run(t.Context(), append([]string{"sql"}, args...), &out, os.Stderr)
	if stderr = messages(); got != status {
		t.Errorf("%q has the status %d, want %d:\n%s%s", args, got, status, &out, stderr)
	}
	return out.String(), stderr
}

// shown returns the results of a command that succeeds.
func shown(t *testing.T, args ...string) string {
	t.Helper()
	stdout, _ := pipeSQL(t, "", 0, args...)
	return stdout
}

func TestSQLResultForms(t *testing.T) {
	withPayments(t)
	same(t, shown(t, "-f", "tables.sql", "-e", totalsQuery+" ORDER BY card"), `+------+--------+
| card |  total |
+------+--------+
| a    |     12 |
| b    | <NULL> |
+------+--------+
2 rows
`)
	same(t, shown(t, "-f", "tables.sql", "-e", totalsQuery, "--result", "json"), totalsJSON)
	same(t, shown(t, "-f", "tables.sql", "-e", "SELECT cents * 2 FROM payments", "--result=json"), "[10]\n[14]\n[null]\n")
	same(t, shown(t, "-f", "tables.sql", "-e", "SELECT cents FROM payments ORDER BY cents DESC", "--result=json"), "[7]\n[5]\n[null]\n")
	same(t, shown(t, "-f", "tables.sql", "-e", totalsQuery, "--result", "changelog", "-p", "1"), `+I["b",null]
+I["a",5]
-U["a",5]
+U["a",12]
`)
}

func TestSQLSpellsEachType(t *testing.T) {
	same(t, shown(t, "--result", "json", "-e", `SET 'table.local-time-zone' = 'Asia/Tokyo';
		SELECT TRUE, 1.50, 2E0, CAST('NaN' AS DOUBLE), '"<é', x'ff', DATE '2026-01-02', TIMESTAMP '2026-01-02 03:04:05',
			TIMESTAMP '2026-01-02 03:04:05.000006', TO_TIMESTAMP_LTZ(0, 3), ARRAY[1, NULL], MAP[10, 'a', 9, NULL], ROW(1, 'a')`),
		`[true,"1.50",2.0,"NaN","\"<é","/w==","2026-01-02","2026-01-02 03:04:05.000","2026-01-02 03:04:05.000006",`+
			`"1970-01-01 09:00:00.000",[1,null],{"10":"a","9":null},[1,"a"]]`+"\n")
}

func TestSQLTableFitsATerminal(t *testing.T) {
	same(t, shown(t, "-e", "SELECT * FROM (VALUES ('日本語'), ('e\u0301'), (CHR(27) || '[J')) AS t (text) ORDER BY text"), `+--------+
| text   |
+--------+
| \x1b[J |
| `+"e\u0301"+`      |
| 日本語 |
+--------+
3 rows
`)
}

func TestSQLTakesFilesThenStatements(t *testing.T) {
	withPayments(t)
	stdout, _ := pipeSQL(t, "CREATE VIEW totals AS "+totalsQuery, 0, "-e", "SHOW TABLES", "-f", "tables.sql", "-f", "-", "-e", "SHOW VIEWS; DESCRIBE totals")
	same(t, stdout, "payments\ntotals\ntotals\ncard   STRING\ntotal  BIGINT\n")
	same(t, shown(t, "-e", `CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, ts AS TO_TIMESTAMP_LTZ(id, 0), WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen'); DESC t`),
		"id  INT               PRIMARY KEY\nts  TIMESTAMP_LTZ(3)  AS TO_TIMESTAMP_LTZ(id, 0), WATERMARK ts\n")
	mentions(t, shown(t, "-f", "tables.sql", "-e", "EXPLAIN "+totalsQuery), "SUM(cents) GROUP BY card\n", "  read payments\n")
	mentions(t, shown(t, "-e", "SHOW FUNCTIONS"), "\nSUBSTRING\n", "\nSUM\n")
}

func TestSQLHelp(t *testing.T) {
	mentions(t, shown(t, "--help"), "weir sql [-f FILE", "-result FORM", "-checkpoints DIR", "-role")
}

func TestSQLExitStatuses(t *testing.T) {
	withPayments(t)
	write(t, "bad.sql", "SELECT 1;\nSELECT crad FROM payments")
	for _, c := range []struct {
		status int
		says   string
		args   []string
	}{
		{exitUsage, "-nonsense", []string{"--nonsense"}},
		{exitUsage, "table, json or changelog", []string{"--result", "xml"}},
		{exitUsage, "give a file with -f", []string{"job.sql"}},
		{exitUsage, "table.exec.state.ttl", []string{"-D", "table.exec.state.tll=1s"}},
		{exitUsage, "Mars", []string{"-Dtable.local-time-zone=Mars", "-e", "SELECT 1"}},
		{exitUsage, "no snapshot to check", []string{"--check", "-e", "SELECT 1"}},
		{exitFailed, "missing.sql", []string{"-f", "missing.sql"}},
		{exitFailed, "bad.sql, line 2, column 8: there is no column crad", []string{"-f", "bad.sql"}},
		{exitFailed, "parallelism.default", []string{"-e", "SET 'paralelism.default' = '2'"}},
		{exitFailed, "payments.csv, line 4: 1 / (cents - 7)", []string{"-e", "SELECT 1 / (cents - 7) FROM payments; SELECT 1"}},
		{exitFailed, "more than 2 rows", []string{"-e", "SET 'sql-client.execution.max-table-result.rows' = '2'; TABLE payments"}},
		{exitFailed, "would never run", []string{"-e", endless + "TABLE endless; SELECT 1"}},
		{exitFailed, "a second job", []string{"-s", "snapshot", "-e", "SELECT 1; SELECT 2"}},
	} {
		stdout, stderr := pipeSQL(t, "", c.status, append([]string{"-f", "tables.sql"}, c.args...)...)
		same(t, stdout, "")
		mentions(t, stderr, c.says)
	}
}

func TestSQLShellOnAPipe(t *testing.T) {
	withPayments(t)
	stdout, _ := pipeSQL(t, paymentsTable+"\n-- a comment; and more\nSELECT ';\nquit;\n'; "+totalsQuery+";\r\nquit;\nSELECT 3;", 0, "--result", "json")
	same(t, stdout, `[";\nquit;\n"]`+"\n"+totalsJSON)

	stdout, _ = pipeSQL(t, "SELECT 1; -- one\n/* two */\nexit\nSELECT 2;", 0, "--result", "json")
	same(t, stdout, "[1]\n")

	stdout, _ = pipeSQL(t, `CREATE TABLE o (v INT) WITH ('connector' = 'filesystem', 'path' = 'o', 'format' = 'csv');
		EXECUTE STATEMENT SET BEGIN
			INSERT INTO o VALUES (1);
			INSERT INTO o VALUES (2);
		END;
		TABLE o`, 0, "--result", "json")
	same(t, stdout, "[1]\n[2]\n")
}

func TestSQLShellGoesOnAfterAMistake(t *testing.T) {
	stdout, stderr := pipeSQL(t, "help\nSELEC 1;\nCREATE TABLE t WITH ('connector' = 'datagen') AS SELECT 1;\nSHOW TABLES;\nSELECT 2;\nSELECT '", exitFailed, "--result", "json")
	same(t, stdout, "[2]\n")
	mentions(t, stderr, "End each statement", "found SELEC", "t cannot be written", "3 statements failed")
}

func TestSQLShellTellsCtrlCFromTheEndOfInput(t *testing.T) {
	keys := &keyboard{Reader: io.MultiReader(strings.NewReader("SELECT 1;"), strings.NewReader("\x03"), strings.NewReader("\x04"))}
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys, io.Discard}, "")
	_, err := terminal.ReadLine()
	check(t, err)
	same(t, keys.interrupted, true)
	_, err = terminal.ReadLine()
	same(t, err, io.EOF)
}

func TestSQLSetsTheKeysOfItsJobs(t *testing.T) {
	withPayments(t)
	write(t, "config.yaml", "table.local-time-zone: Asia/Tokyo\n")
	const hour = "SELECT HOUR(TO_TIMESTAMP_LTZ(0, 3));"
	same(t, shown(t, "--config", "config.yaml", "--result", "json", "-e", hour+"SET 'table.local-time-zone' = 'GMT+01:00';"+hour+"RESET;"+hour), "[9]\n[1]\n[9]\n")

	_, stderr := pipeSQL(t, "", 0, "-f", "tables.sql", "-e", `SET 'pipeline.name' = 'totals'; SET 'parallelism.default' = '3';
		SET 'execution.checkpointing.dir' = 'kept';`+totalsQuery)
	mentions(t, stderr, "totals: finished")
	mentions(t, inspectWith(t, 0, "kept/totals"), "2        480-719")

	listed := shown(t, "-D", "parallelism.default=2", "-e", "SET 's3.secret-key' = 'hunter2'; SET")
	mentions(t, listed, "'parallelism.default' = '2'\n", "'s3.secret-key'")
	same(t, strings.Contains(listed, "hunter2"), false)
}

func TestSQLScriptRunsItsJobsInTurnAndEachOnce(t *testing.T) {
	withPayments(t)
	write(t, "copy.sql", paymentsTable+`CREATE TABLE copy WITH ('path' = 'copy') LIKE payments;
		INSERT INTO copy SELECT * FROM payments;
		SELECT card, SUM(cents) FROM copy GROUP BY card;`)
	args := []string{"-f", "copy.sql", "--checkpoints", "kept", "--result", "json"}
	stdout, stderr := pipeSQL(t, "", 0, args...)
	same(t, stdout, totalsJSON)
	mentions(t, stderr, "copy: finished", "copy-2: finished")

	before := fmt.Sprint(filesIn(t, "."))
	stdout, stderr = pipeSQL(t, "", 0, append(args, "-p", "3")...)
	same(t, stdout, totalsJSON)
	mentions(t, stderr, "copy: already finished", "copy-2: already finished")
	same(t, fmt.Sprint(filesIn(t, ".")), before)

	same(t, shown(t, append(args, "--fresh")...), `["a",24]`+"\n"+`["b",null]`+"\n")
}

func TestSQLFinishedQueryShowsItsTableAgain(t *testing.T) {
	for _, backend := range []string{"hashmap", "rocksdb", "forst"} {
		withPayments(t)
		args := []string{"-f", "tables.sql", "--checkpoints", "kept", "--result", "json", "-D", "state.backend.type=" + backend, "-e"}
		same(t, shown(t, append(args, totalsQuery)...), totalsJSON)
		check(t, os.Remove("payments.csv"))
		same(t, shown(t, append(args, totalsQuery)...), totalsJSON)
		_, stderr := pipeSQL(t, "", exitFailed, append(args, strings.Replace(totalsQuery, "SUM", "MAX", 1))...)
		mentions(t, stderr, "SUM(cents) GROUP BY card of payments")
	}
}

func TestSQLNameOfAResultNeverChanges(t *testing.T) {
	withPayments(t)
	shown(t, "-f", "tables.sql", "--checkpoints", "kept", "-e", totalsQuery)
	mentions(t, inspectWith(t, 0, "kept/tables"), `Operator "payments"`, `Operator "result-29724528c690"`)
}

// A stopper ends a command once its output has some text, as a signal would.
type stopper struct {
	strings.Builder
	at   string
	stop func()
}

func (s *stopper) Write(p []byte) (int, error) {
	if s.Builder.Write(p); strings.Contains(s.String(), s.at) {
		s.stop()
	}
	return len(p), nil
}

func TestSQLQueryWithNoEndShowsChangesAndResumes(t *testing.T) {
	withPayments(t)
	defer redirect(t, &os.Stderr, "")()
	check(t, os.Mkdir("in", 0o777))
	until := func(file, text, change string) string {
		write(t, file, text)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		out := &stopper{at: change, stop: cancel}
		same(t, run(ctx, []string{"sql", "-f", "tables.sql", "--checkpoints", "kept", "-e",
			"SELECT SUM(cents) FROM payments /*+ OPTIONS('path' = 'in', 'source.monitor-interval' = '1 s') */"}, out, t.Output()), 0)
		return out.String()
	}
	same(t, until("in/1.csv", "a,5\n", "+I"), "+I[5]\n")
	same(t, until("in/2.csv", "a,7\n", "+U"), "-U[5]\n+U[12]\n")
}

func TestSQLStopEndsAScriptOnAPipe(t *testing.T) {
	defer redirect(t, &os.Stderr, "")()
	defer redirect(t, &os.Stdin, endless+"\nSELECT 1 FROM endless LIMIT 1;\nSHOW TABLES;")()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out := &stopper{at: "+I", stop: cancel}
	same(t, run(ctx, []string{"sql"}, out, t.Output()), 0)
	same(t, out.String(), "+I[1]\n")
}

func TestSQLOnACluster(t *testing.T) {
	withPayments(t)
	defer redirect(t, &os.Stderr, "")()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := free.Addr().String()
	check(t, free.Close())
	outputs := make([]strings.Builder, 3)
	var processes sync.WaitGroup
	for i, role := range []string{"coordinator --workers 2 --listen", "worker --coordinator", "worker --coordinator"} {
		args := strings.Fields("sql -f tables.sql -p 2 --result json --checkpoints kept --role " + role + " " + address)
		processes.Go(func() { same(t, run(t.Context(), append(args, "-e", totalsQuery), &outputs[i], io.Discard), 0) })
	}
	processes.Wait()
	same(t, outputs[0].String()+outputs[1].String()+outputs[2].String(), totalsJSON)
}

func TestSQLWritesAStaticPartition(t *testing.T) {
	withPayments(t)
	stdout, _ := pipeSQL(t, "", 0, "-f", "tables.sql", "--result", "json", "-e", `
		CREATE TABLE days (card STRING, d INT, n BIGINT) PARTITIONED BY (d) WITH ('connector' = 'filesystem', 'path' = 'days', 'format' = 'csv');
		INSERT INTO days PARTITION (d = '7') SELECT card, cents FROM payments WHERE cents > 6;
		SELECT * FROM days`)
	same(t, stdout, `["a",7,7]`+"\n")
}
