package parser

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/sql/ast"
)

// parse checks what must hold of any text: errors can be printed, spans are in range, and depth is bounded.
func parse(t *testing.T, text string) ([]ast.Statement, *ast.Error) {
	t.Helper()
	src := &ast.Source{Text: text}
	inRange := func(s ast.Span) {
		if s != (ast.Span{}) && (s.Source != src || s.From < 0 || s.From > s.To || s.To > len(text)) {
			t.Fatalf("%.80q: a span runs from %d to %d", text, s.From, s.To)
		}
	}
	statements, err := Parse(src)
	if err != nil {
		mistake, ok := errors.AsType[*ast.Error](err)
		if !ok || !strings.HasSuffix(err.Error(), "^") {
			t.Fatalf("%.80q: an error without a place: %v", text, err)
		}
		inRange(mistake.At)
		return nil, mistake
	}
	if depth := walk(reflect.ValueOf(statements), inRange); depth > MaxDepth {
		t.Fatalf("%.80q: the tree is %d deep", text, depth)
	}
	return statements, nil
}

var contexts = []struct {
	text, tree string
	examples   []example
}{
	{"SELECT %s", "[Select{[%s]}]", expressionExamples},
	{"SELECT CAST(a AS %s)", "[Select{[Cast{a To:%s}]}]", typeExamples},
	{"SELECT * FROM %s", "[Select{[*] From:%s}]", tableExamples},
	{"%s", "[%s]", scriptExamples},
}

func TestTrees(t *testing.T) {
	for _, c := range contexts {
		for _, e := range c.examples {
			statements, err := parse(t, fmt.Sprintf(c.text, e.text))
			if err != nil {
				t.Error(err)
			} else if got, want := show(statements), fmt.Sprintf(c.tree, e.want); got != want {
				t.Errorf("%s\n got %s\nwant %s", e.text, got, want)
			}
		}
	}
}

func TestSpans(t *testing.T) {
	const query = "SELECT (a + 1) * -2, b NOT IN (3), f(c) OVER (ROWS 4 PRECEDING) FROM t u LEFT JOIN (TABLE v) ON d[5].e"
	statements, err := parse(t, " INSERT INTO s "+query+" ; SET 'k' = 'v' ")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	walk(reflect.ValueOf(statements), func(s ast.Span) { got = append(got, s.Text()) })
	for _, want := range []string{
		"INSERT INTO s " + query, query, "(a + 1) * -2", "a + 1", "-2", "b NOT IN (3)", "f(c) OVER (ROWS 4 PRECEDING)",
		"(ROWS 4 PRECEDING)", "ROWS 4 PRECEDING", "t u", "LEFT JOIN", "TABLE v", "d[5]", "d[5].e", "SET 'k' = 'v'", "'k'", "'v'",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no span covers %s", want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, e := range mistakes {
		before, after, _ := strings.Cut(e.text, "^")
		if _, err := parse(t, before+after); err == nil || err.At.From != len(before) || !strings.Contains(err.Err.Error(), e.want) {
			t.Errorf("%s\n got %v\nwant %s", e.text, err, e.want)
		}
	}
}

func TestErrorShowsItsPlace(t *testing.T) {
	_, err := Parse(&ast.Source{Name: "job.sql", Text: "SELECT a,\r\n 'é' + ? FROM t\r\n"})
	const want = "job.sql, line 2, column 8: expected an expression, found \"?\"\n   'é' + ? FROM t\n         ^"
	if err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestLimits(t *testing.T) {
	const nested, long, sets, large = "nested deeper", "chain is too long", "grouping sets", "larger than the limit"
	for _, c := range []struct {
		before, opening, middle, closing, after string
		fits, exceeds                           int
		want                                    string
	}{
		{"SELECT ", "(", "1", ")", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT ", "f(", "1", ")", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT ", "a[", "1", "]", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT ", "NOT ", "a", "", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT ", "- ", "a", "", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT ", "CASE WHEN a THEN ", "1", " END", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT ", "(SELECT ", "1", ")", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT ", "(", "SELECT 1", " UNION SELECT 1)", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT * FROM ", "(SELECT * FROM ", "t", ") a", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT * FROM ", "(", "t", " JOIN t ON a)", "", MaxNesting, MaxNesting + 1, nested},
		{"", "WITH w AS (", "TABLE t", ") TABLE w", "", MaxNesting, MaxNesting + 1, nested},
		{"CREATE TABLE t (a ", "ARRAY<", "INT", ">", ")", MaxNesting, MaxNesting + 1, nested},
		{"SELECT 1 GROUP BY ", "GROUPING SETS (", "a", ")", "", MaxNesting, MaxNesting + 1, nested},
		{"SELECT a", " + a * a", "", "", "", 990, MaxDepth, long},
		{"SELECT a", "[1]", "", "", "", 980, MaxDepth, long},
		{"SELECT a", " IS NOT NULL", "", "", "", 490, MaxDepth / 2, long},
		{"SELECT * FROM t", ", t", "", "", "", 990, MaxDepth, long},
		{"SELECT * FROM t", " JOIN t ON a = b", "", "", "", 990, MaxDepth, long},
		{"SELECT 1", " UNION SELECT a + b FROM t, u", "", "", "", 990, MaxDepth, long},
		{"CREATE TABLE t (a INT", " ARRAY", "", "", ")", 990, MaxDepth, long},
		{"SELECT ", "(", "a", strings.Repeat(" + a", 97) + ")", "", 9, 11, long},
		{"SELECT ", "(SELECT ", "a", " + a + a)", "", 190, MaxNesting, long},
		{"SELECT 1 GROUP BY CUBE(a", ", a", ")", "", "", 11, 12, sets},
		{"SELECT 1 GROUP BY a", ", ROLLUP(a)", "", "", "", 12, 13, sets},
		{"SELECT ", "CASE a WHEN 1, 2 THEN ", "1", " END", "", 10, 30, large},
		{"", " ", "", "", "", 1, MaxScriptSize + 1, large},
	} {
		text := func(n int) string {
			return c.before + strings.Repeat(c.opening, n) + c.middle + strings.Repeat(c.closing, n) + c.after
		}
		if _, err := parse(t, text(c.fits)); err != nil {
			t.Errorf("%s, %d times: %v", text(1), c.fits, err)
		}
		if _, err := parse(t, text(c.exceeds)); err == nil || !strings.Contains(err.Err.Error(), c.want) {
			t.Errorf("%s, %d times: got %v, want %s", text(1), c.exceeds, err, c.want)
		}
	}
	if _, err := parse(t, "SELECT a"+strings.Repeat(" OR a = 1 AND b", 2*MaxDepth)); err != nil {
		t.Errorf("AND and OR are not chains: %v", err)
	}
}

func TestComplete(t *testing.T) {
	const set = "EXECUTE STATEMENT SET BEGIN INSERT INTO t SELECT CASE WHEN a THEN t.end END"
	for text, want := range map[string]bool{
		"": false, "SELECT 1": false, "SELECT 1;": true, "SELECT 1; -- done\n": true, "SELECT 1; SELECT": false, "SELECT ?;": true,
		"SELECT ';": false, "SELECT `;": false, `SELECT ";`: false, "SELECT 1 -- ;": false, "SELECT 1; /* ;": false,
		"BEGIN STATEMENT SET;": false, set + ";": false, set + "; END": false, set + "; end;": true, set + " END;": true,
	} {
		if Complete(text) != want {
			t.Errorf("Complete(%q) is not %v", text, want)
		}
	}
}

func TestDamagedScripts(t *testing.T) {
	for _, c := range contexts {
		for _, e := range c.examples {
			text := fmt.Sprintf(c.text, e.text)
			for i := range len(text) {
				_, _ = parse(t, text[:i])
				_, _ = parse(t, text[:i]+text[i+1:])
				_, _ = parse(t, text[:i]+text[scan(text, i).to:])
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range contexts {
		for _, e := range c.examples {
			f.Add(fmt.Sprintf(c.text, e.text))
		}
	}
	for _, e := range mistakes {
		f.Add(strings.Replace(e.text, "^", "", 1))
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parse(t, text)
		Complete(text)
	})
}
