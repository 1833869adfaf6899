package acceptance

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/testenv"
)

var (
	seeds     = flag.Int("seeds", 300, "how many random queries to run")
	firstSeed = flag.Int("seed", 0, "the seed of the first random query")
)

// A puzzle is a random query over random changes.
type puzzle struct {
	*rand.Rand // for all that does not change the answer
	seed       int
	tables     database
	batch      bool
	result     relation
	lives      []int // how many there may be
	// The scripts are the whole of SQLite's, and Weir's query.
	sqlite, weir string
}

func newPuzzle(seed int) *puzzle {
	p := &puzzle{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), seed: seed, lives: []int{1, 1, 1, 1, 2, 3}}
	p.tables, p.batch = database{randomHistory(p.Rand), randomHistory(p.Rand), randomHistory(p.Rand)}, p.IntN(4) == 0
	p.write((*generator).query)
	return p
}

// write has a query written in both dialects.
func (p *puzzle) write(query func(*generator) (with string, last relation)) {
	write := func(sqlite bool) (string, relation) {
		return query(&generator{Rand: rand.New(rand.NewPCG(uint64(p.seed), 1)), sqlite: sqlite, batch: p.batch, tables: len(p.tables)})
	}
	with, last := write(true)
	p.sqlite = fmt.Sprintf("%s%sSELECT json_array(%s) FROM %s;\n", p.tables.forSQLite(), with, sqlOf(last.columns), last.name)
	with, p.result = write(false)
	p.weir = with + "SELECT * FROM " + p.result.name
}

// askSQLite returns the rows of each puzzle.
func askSQLite(t *testing.T, puzzles []*puzzle) (answers [][]string) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		testenv.Lacks(t, "the sqlite3 command, 3.39 or later")
	}
	const end = "end"
	var script, complaints bytes.Buffer
	for _, p := range puzzles {
		fmt.Fprintf(&script, "BEGIN;\n%sROLLBACK;\n.print %s\n", p.sqlite, end)
	}
	command := exec.CommandContext(t.Context(), "sqlite3", "-batch", "-bail", "-init", os.DevNull, ":memory:")
	command.Stdin, command.Stderr = &script, &complaints
	out, err := command.Output()
	for answer := range strings.SplitSeq(string(out), end+"\n") {
		answers = append(answers, linesOf(answer))
	}
	if answers = answers[:len(answers)-1]; err != nil || len(answers) != len(puzzles) {
		p := puzzles[min(len(answers), len(puzzles)-1)]
		t.Fatalf("sqlite3, at seed %d: %v: %s\n%s", p.seed, err, &complaints, p.sqlite)
	}
	return answers
}

func TestRandomQueries(t *testing.T) { solveAll(t, newPuzzle, *seeds) }

// solveAll compares Weir's answers to n puzzles with SQLite's. It returns how many had output before their job's last life.
func solveAll(t *testing.T, newPuzzle func(seed int) *puzzle, n int) (early int) {
	testenv.OwnStorage(t)
	const perProcess, maxFailures = 500, 10
	first, end := *firstSeed, *firstSeed+n
	var failures, filled, resumed int
	for from := first; from < end; from += perProcess {
		var puzzles []*puzzle
		for seed := from; seed < min(from+perProcess, end); seed++ {
			puzzles = append(puzzles, newPuzzle(seed))
		}
		for i, want := range askSQLite(t, puzzles) {
			p := puzzles[i]
			tr, o, complaint := p.solve(t, want)
			if complaint != "" || *seeds == 1 {
				t.Logf("seed %d, on %s with the lives %+v:\n%s", p.seed, tr.storage.name, tr.lives, tr.script)
			}
			if complaint != "" {
				t.Errorf("%s\nTo replay, with a count for races: go test ./internal/sql/acceptance -run %s -seed %d -seeds 1 -count 20", complaint, t.Name(), p.seed)
				if failures++; failures == maxFailures {
					t.FailNow()
				}
			}
			if len(want) > 0 {
				filled++
			}
			if len(tr.lives) > 1 && o.resumed(tr) {
				resumed++
				if o.stats[len(o.stats)-2].Written > 0 {
					early++
				}
			}
		}
	}
	t.Logf("of %d queries, %d had rows, and %d were resumed in the middle of their input", n, filled, resumed)
	if n >= 100 && (filled < n/3 || resumed < n/10) {
		t.Error("that is too few to prove much")
	}
	return early
}

// solve runs the query in a random way, and says what is wrong with its rows, if anything.
func (p *puzzle) solve(t *testing.T, want []string) (tr trial, o outcome, complaint string) {
	out := &ledger{}
	tr = trial{storage: storages[0], connectors: map[string]table.Connector{"history": p.tables.connector(), "ledger": out.connector()}}
	tr.script = p.settings() + p.tables.forWeir()
	toSink := p.IntN(3) > 0
	if toSink {
		var key []int
		if p.IntN(3) > 0 {
			key, want = p.uniqueKey(t, want)
		}
		tr.script += p.sink(key) + "INSERT INTO o "
	}
	tr.script += p.weir
	for range pick(p.Rand, p.lives...) {
		tr.lives = append(tr.lives, life{parallelism: 1 + p.IntN(4), stops: p.IntN(4) == 0})
	}
	if len(tr.lives) > 1 {
		tr.storage, tr.records = p.storage(), p.records()
	}
	o, err := tr.run(t)
	if err == nil && toSink {
		o.rows, err = out.rows()
	}
	if err != nil {
		return tr, o, err.Error()
	}
	return tr, o, difference(o.rows, want)
}

// storage is seldom on disk, where a start costs more than ten queries.
func (p *puzzle) storage() storage {
	for {
		if s := pick(p.Rand, storages...); !s.onDisk() || p.IntN(16) == 0 {
			return s.holding("0")
		}
	}
}

// records counts the changes of the tables that the query names.
func (p *puzzle) records() (n int64) {
	for i, h := range p.tables {
		if strings.Contains(p.weir, fmt.Sprintf(" t%d ", i)) {
			n += int64(len(slices.Concat(h.splits...)))
		}
	}
	return n
}

func (p *puzzle) settings() string {
	var b strings.Builder
	set := func(key, value string) { fmt.Fprintf(&b, "SET '%s' = '%s';\n", key, value) }
	if p.batch {
		set("execution.runtime-mode", "batch")
	}
	if p.IntN(2) == 0 {
		set("table.exec.mini-batch.enabled", "true")
		set("table.exec.mini-batch.allow-latency", pick(p.Rand, "15 ms", "50 ms", "1 min"))
		set("table.exec.mini-batch.size", pick(p.Rand, "1", "3", "1000"))
		set("table.optimizer.agg-phase-strategy", pick(p.Rand, "AUTO", "AUTO", "ONE_PHASE"))
	}
	if p.IntN(8) == 0 { // nothing expires so soon, but the plan differs
		set("table.exec.state.ttl", "1 d")
	}
	return b.String()
}

// uniqueKey returns random columns that tell the rows apart, and the rows with no NULL in those. If it finds none, it returns all rows.
func (p *puzzle) uniqueKey(t *testing.T, rows []string) (key []int, kept []string) {
	columns := p.Perm(len(p.result.columns))
	for n := 1; n <= len(columns); n++ {
		key, kept = columns[:n], nil
		seen := map[string]bool{}
		for _, r := range rows {
			var all []json.RawMessage
			if err := json.Unmarshal([]byte(r), &all); err != nil {
				t.Fatal(err)
			}
			if !slices.ContainsFunc(key, func(i int) bool { return string(all[i]) == "null" }) {
				kept, seen[list(n, func(i int) string { return string(all[key[i]]) })] = append(kept, r), true
			}
		}
		if len(seen) == len(kept) {
			return key, kept
		}
	}
	return nil, rows
}

func (p *puzzle) sink(key []int) string {
	columns := p.result.columns
	parts := list(len(columns), func(i int) string { return columns[i].sql + " " + string(columns[i].kind) })
	if key != nil {
		parts += ", PRIMARY KEY (" + list(len(key), func(i int) string { return columns[key[i]].sql }) + ") NOT ENFORCED"
	}
	return fmt.Sprintf("SET 'table.exec.sink.not-null-enforcer' = 'DROP';\nCREATE TABLE o (%s) WITH ('connector' = 'ledger', 'sink.parallelism' = '%d');\n",
		parts, pick(p.Rand, 0, 0, 1, 2))
}
