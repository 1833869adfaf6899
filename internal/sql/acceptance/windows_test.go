package acceptance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// In a timed history, c is the second of a row, and only young rows change.
const (
	span, disorder, youth = 120, 4, 8
	timeColumn            = ", ts AS CAST(TO_TIMESTAMP_LTZ(c, 0) AS TIMESTAMP(3)), WATERMARK FOR ts AS ts - INTERVAL '%d' SECOND"
)

// Windows close along the way, behind a watermark that makes no retraction late.
func TestRandomWindows(t *testing.T) {
	n := max(*seeds/3, 1)
	if early := solveAll(t, windowPuzzles(false), n); early < n/10 {
		t.Errorf("only %d of %d jobs closed a window before their last life", early, n)
	}
}

// What is late for some windows must still count in those that are open until the input ends.
func TestRandomWindowsWithLateChanges(t *testing.T) {
	solveAll(t, windowPuzzles(true), max(*seeds/3, 1))
}

func windowPuzzles(late bool) func(seed int) *puzzle {
	delay := youth + 2*disorder
	if late {
		delay = 1
	}
	return func(seed int) *puzzle {
		p := &puzzle{Rand: rand.New(rand.NewPCG(uint64(seed), 2)), seed: seed, lives: []int{1, 2, 3, 4}}
		p.tables = database{timedHistory(p.Rand, delay), timedHistory(p.Rand, delay)}
		p.write(func(g *generator) (string, relation) { return g.windowQuery(p.tables, late) })
		return p
	}
}

func timedHistory(r *rand.Rand, delay int) *history {
	h := &history{changes: pick(r, table.Appends, table.Retractions, table.Upserts), delay: delay, splits: make([][]change, 1+r.IntN(3))}
	h.keyed = h.changes == table.Upserts || r.IntN(4) == 0
	shuffle := r.IntN(disorder)
	for now := range span {
		t := tuple{strconv.Itoa(now), pick(r, "NULL", "0", "1", "2", "2"), strconv.Itoa(now ^ shuffle), pick(r, "NULL", "'x'", "'y'", "'longer than a slot'")}
		tell := func(kind row.Kind, t tuple) {
			split := &h.splits[t.number(0)%len(h.splits)]
			*split = append(*split, change{kind, t, pick(r, 0, 0, 0, 1)})
		}
		old := len(h.final) - 1 - r.IntN(4)
		switch {
		case h.changes == table.Appends || old < 0 || h.final[old].number(2) < now-youth || r.IntN(3) == 0:
			tell(row.Insert, t)
			h.final = append(h.final, t)
		case r.IntN(3) > 0:
			if t[0] = h.final[old][0]; r.IntN(3) == 0 { // it stays in its windows
				t[2] = h.final[old][2]
			}
			if h.changes == table.Retractions {
				tell(row.Before, h.final[old])
			}
			tell(row.After, t)
			h.final[old] = t
		default:
			if t = h.final[old]; h.changes == table.Upserts {
				t = tuple{t[0], "NULL", "NULL", "NULL"}
			}
			tell(row.Delete, t)
			h.final = slices.Delete(h.final, old, old+1)
		}
	}
	return h
}

func (t tuple) number(column int) int {
	n, _ := strconv.Atoi(t[column])
	return n
}

// windowQuery returns the WITH clauses of a query by windows, and the last relation that they define.
func (g *generator) windowQuery(tables database, late bool) (with string, last relation) {
	const bounds = "window_start, window_end"
	columns := "a, b, c, s" + g.either(", ts", "")
	input := func(i int) string {
		from := fmt.Sprintf("t%d ", i)
		if tables[i].changes == table.Appends && !g.oneIn(4) {
			from = fmt.Sprintf("(SELECT *, ROW_NUMBER() OVER (PARTITION BY b, c / %d ORDER BY %s DESC) AS n FROM %s) AS latest", youth, g.either("ts", "c"), from)
			return "SELECT " + columns + " FROM " + from + " WHERE n = 1"
		}
		return "SELECT " + columns + " FROM " + from + g.maybe(4, func() string { return "WHERE s <> 'y'" })
	}
	rows := input(0) + g.maybe(3, func() string { return " UNION ALL " + input(1) })

	calls := g.some([]term{
		{"COUNT(*)", integer}, {"SUM(a)", integer}, {"COUNT(s)", integer}, {"MAX(c)", integer}, {"MIN(s)", text}, {"COUNT(DISTINCT s)", integer},
	}, 1+g.IntN(3))
	shown := []term{{"window_start", integer}, {"window_end", integer}, {"b", integer}}
	for i, bound := range shown[:2] {
		shown[i].sql = fmt.Sprintf(g.either("TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', %s)", "%s"), bound.sql)
	}
	ranked := func(from, order string) string {
		return fmt.Sprintf(" FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY %s) AS n FROM %s) AS ranked WHERE n <= %d", bounds, order, from, 1+g.IntN(2))
	}
	counts := "(SELECT " + bounds + ", b, COUNT(*) AS c FROM w GROUP BY " + bounds + ", b)"
	switch g.IntN(6) {
	case 0:
		last = selecting(append(shown, term{"c", integer}), ranked("w", "c DESC, b NULLS FIRST"), 0)
	case 1:
		last = selecting(append(shown, term{"c", integer}), ranked(counts+" AS counts", "c DESC, b NULLS FIRST"), 0)
	case 2:
		last = selecting(append(shown, term{"w.a", integer}, term{"counts.c", integer}), " FROM w JOIN "+counts+" AS counts USING ("+bounds+", b)", 0)
	case 3: // a filter on the window has each row given its windows first
		last = selecting(slices.Concat(shown, calls), " FROM w WHERE ("+shown[1].sql+" + a) % 5 <> 0 GROUP BY "+bounds+", b", 0)
	default:
		last = selecting(slices.Concat(shown, calls), " FROM w GROUP BY "+bounds+", b", 0)
	}
	if last.name = "r"; late {
		last.query = fmt.Sprintf("SELECT * FROM (%s) AS every WHERE c1 > %d", last.query, span)
	}
	return fmt.Sprintf("WITH v AS (%s),\nw AS (%s),\nr AS (%s)\n", rows, g.windows("v", late), last.query), last
}

// windows returns a query that repeats a relation's rows for each of their windows. Long ones outlast the input.
func (g *generator) windows(of string, long bool) string {
	name, step, steps := g.oneOf("TUMBLE", "HOP", "CUMULATE"), pick(g.Rand, 2, 5, 7), 2+g.IntN(3)
	if long {
		name, step = g.oneOf("HOP", "CUMULATE"), pick(g.Rand, 7, 13)
		steps += span / step
	}
	lengths := fmt.Sprintf("INTERVAL '%d' SECOND", step)
	if name == "TUMBLE" {
		steps = 1
	} else {
		lengths += fmt.Sprintf(", INTERVAL '%d' SECOND", step*steps)
	}
	if !g.sqlite {
		return fmt.Sprintf("SELECT * FROM %s(TABLE %s, DESCRIPTOR(ts), %s)", name, of, lengths)
	}
	var all []string
	for end, size := step, step*steps; end < span+size; end += step {
		start := end - size
		if name == "CUMULATE" {
			start = (end - 1) / size * size
		}
		all = append(all, fmt.Sprintf("(%d, %d)", start, end))
	}
	return fmt.Sprintf("SELECT %s.*, column1 AS window_start, column2 AS window_end FROM %[1]s JOIN (VALUES %s) ON c >= column1 AND c < column2", of, strings.Join(all, ", "))
}
