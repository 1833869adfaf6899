package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// TestHardQueries keeps the faults that random queries have found, each in its smallest form.
func TestHardQueries(t *testing.T) {
	first, second := tuple{"1", "1", "1", "'x'"}, tuple{"2", "2", "2", "'y'"}
	tables := database{
		{splits: [][]change{{{tuple: first}, {tuple: second}}}},
		{splits: [][]change{{{tuple: first}}}},
		// For a while this has both rows.
		{changes: table.Retractions, splits: [][]change{{{tuple: first}, {row.Delete, first, 9}}, {{tuple: second, pauses: 3}}}},
	}
	const (
		batch    = "SET 'execution.runtime-mode' = 'batch';"
		matching = "FROM t1 WHERE t1.a = t0.a"
		lower    = "(SELECT COUNT(*) FROM t1 WHERE t1.a + %d < t0.a)"
	)
	for name, c := range map[string]struct{ query, rows string }{
		"HAVING sees a correlated count of nothing":   {"SELECT a FROM t0 WHERE EXISTS (SELECT COUNT(*) " + matching + " HAVING COUNT(*) = 0)", "[2]"},
		"HAVING sees a count of nothing":              {"SELECT (SELECT COUNT(*) FROM t1 WHERE a > 5 HAVING COUNT(*) < 3) FROM t1", "[0]"},
		"LIMIT sees a count of nothing":               {"SELECT a, (SELECT COUNT(*) " + matching + " LIMIT 1) FROM t0", "[1,1] [2,0]"},
		"DISTINCT sees a count of nothing":            {"SELECT a FROM t0 WHERE 0 IN (SELECT DISTINCT COUNT(*) " + matching + ")", "[2]"},
		"a batch counts nothing inside a subquery":    {batch + "SELECT a FROM t0 WHERE a IN (SELECT n + 2 FROM (SELECT COUNT(*) AS n FROM t1 WHERE a > 5) WHERE n < 3)", "[2]"},
		"a batch counts nothing in a lateral join":    {batch + "SELECT a, n FROM t0, LATERAL (SELECT COUNT(*) AS n " + matching + ")", "[1,1] [2,0]"},
		"a stream has no count of nothing":            {"SELECT COUNT(*) FROM t1 WHERE a > 5", ""},
		"a retracted row is no second value":          {"SELECT a, (SELECT b FROM t2) FROM t0", "[1,2] [2,2]"},
		"subqueries do not double the plan each time": {"SELECT 0" + repeated(" + "+lower, 24) + " FROM t0", "[0] [1]"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, p := range []int{1, 3} {
				o, err := tables.trial(c.query, p).run(t)
				if d := difference(o.rows, strings.Fields(c.rows)); err != nil || d != "" {
					t.Errorf("at parallelism %d: %v: %s", p, err, d)
				}
			}
		})
	}
	t.Run("a second value that stays is an error", func(t *testing.T) {
		_, err := tables.trial("SELECT (SELECT t2.b FROM t2, t0) FROM t1", 3).run(t)
		if err == nil || !strings.Contains(err.Error(), "more than one row") {
			t.Errorf("got %v", err)
		}
	})
}

func (d database) trial(query string, parallelism int) trial {
	return trial{script: d.forWeir() + query, connectors: map[string]table.Connector{"history": d.connector()}, lives: []life{{parallelism: parallelism}}}
}

func repeated(format string, n int) (all string) {
	for i := range n {
		all += fmt.Sprintf(format, i)
	}
	return all
}
