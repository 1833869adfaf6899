package function

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/parser"
	"github.com/weir/weir/internal/sql/types"
)

// TestScripts checks each "call => answer" in testdata, in New York's time zone. The values are
// those that Flink 2.2.0 gives, but where a line goes on with "-- Flink:".
func TestScripts(t *testing.T) {
	for _, line := range scriptLines(t) {
		t.Run(line.place, func(t *testing.T) { checkAnswers(t, sqlGives(line.want, line.sql)) })
	}
}

type scriptLine struct{ place, sql, want string }

func scriptLines(t *testing.T) (lines []scriptLine) {
	for _, path := range orPanic(filepath.Glob("testdata/*.txt")) {
		for i, line := range strings.Split(string(orPanic(os.ReadFile(path))), "\n") {
			if line == "" || line[0] == '#' {
				continue
			}
			line, _, _ = strings.Cut(line, "  -- Flink:")
			sql, want, _ := strings.Cut(line, " => ")
			if unquoted, err := strconv.Unquote(want); err == nil {
				want = unquoted
			}
			lines = append(lines, scriptLine{filepath.Base(path) + ":" + strconv.Itoa(i+1), sql, want})
		}
	}
	if len(lines) == 0 {
		t.Fatal("there are no scripts")
	}
	return lines
}

func parseCall(sql string) *ast.Call {
	statements := orPanic(parser.Parse(&ast.Source{Text: "SELECT " + sql}))
	return statements[0].(*ast.Query).Body.(*ast.Select).Items[0].Value.(*ast.Call)
}

// sqlGives is [callGives] for a call that is written in SQL. What must be constant stays so.
func sqlGives(want, sql string) answer {
	c := parseCall(sql)
	args := bindEach(c.Args)
	_, asConstant := inNewYork.Call(c.Name, args...)
	for i, arg := range args {
		varied := slices.Clone(args)
		varied[i] = expr.NewColumn("c", arg.Type, "c")
		_, asColumn := inNewYork.Call(c.Name, varied...)
		if isKey := c.Name == "JSON_OBJECT" && i%2 == 1; arg.Name == "" && (asConstant != nil || asColumn != nil || isKey) {
			args[i] = asWritten(arg)
		}
	}
	return callGives(want, c.Name, args...)
}

func bindEach(all []ast.Expr) (bound []*expr.Expr) {
	for _, e := range all {
		switch e := e.(type) {
		case *ast.Literal:
			bound = append(bound, bindLiteral(e))
		case *ast.Interval:
			bound = append(bound, expr.Word(types.Of(e.Kind), e.Value))
		case *ast.Cast:
			bound = append(bound, orPanic(inNewYork.Cast(bindEach([]ast.Expr{e.Value})[0], e.To, e.Try)))
		default:
			c := e.(*ast.Call)
			bound = append(bound, resultOf(c.Name, bindEach(c.Args)...))
		}
	}
	return bound
}

func bindLiteral(l *ast.Literal) *expr.Expr {
	whole, fraction, dotted := strings.Cut(l.Value, ".")
	switch l.Kind {
	case types.Null:
		return bareNull
	case types.Time, types.Timestamp:
		return valueOf(types.TimeOf(l.Kind, len(fraction)), l.Value)
	case types.Decimal:
		if dotted {
			return aDecimal(len(strings.TrimLeft(whole, "-0")+fraction), len(fraction), l.Value)
		} else if n, err := strconv.ParseInt(l.Value, 10, 32); err == nil {
			return anInt(n)
		}
		return valueOf(tyBig, l.Value)
	}
	return valueOf(types.Of(l.Kind), l.Value)
}
