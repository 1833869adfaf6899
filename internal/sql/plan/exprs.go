package plan

import (
	"slices"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/types"
)

// Map returns f of each element.
func Map[A, B any](all []A, f func(A) B) []B {
	results := make([]B, len(all))
	for i, a := range all {
		results[i] = f(a)
	}
	return results
}

// OrderValues returns what is sorted by.
func OrderValues(order []Order) []*expr.Expr {
	return Map(order, func(o Order) *expr.Expr { return o.Value })
}

// Substitute returns e with each part that is one of from replaced by its counterpart.
func Substitute(e *expr.Expr, from, to []*expr.Expr) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		if i := expr.Index(from, part); i >= 0 {
			return to[i]
		}
		return nil
	})
}

// Within reports whether e reads only the given columns.
func Within(e *expr.Expr, columns []*expr.Expr) bool {
	return !slices.ContainsFunc(expr.Columns(e), func(c *expr.Expr) bool { return expr.Index(columns, c) < 0 })
}

// Reads reports whether any of the expressions reads any of the columns.
func Reads(columns []*expr.Expr, all ...*expr.Expr) bool {
	return slices.ContainsFunc(expr.Columns(all...), func(c *expr.Expr) bool { return expr.Index(columns, c) >= 0 })
}

// Split returns the expressions that pass a test, and the rest.
func Split(all []*expr.Expr, test func(*expr.Expr) bool) (passed, rest []*expr.Expr) {
	for _, e := range all {
		if test(e) {
			passed = append(passed, e)
		} else {
			rest = append(rest, e)
		}
	}
	return passed, rest
}

// Shifted takes apart a timestamp plus or minus constant intervals, whose sum is in microseconds.
func Shifted(e *expr.Expr) (base *expr.Expr, offset int64) {
	for (e.Is("+") || e.Is("-")) && len(e.Args) == 2 && e.Args[1].Op == expr.Constant && e.Args[1].Type.Kind == types.Duration && !e.Args[1].IsNull() {
		if e.Is("+") {
			offset += e.Args[1].Value.Word(0)
		} else {
			offset -= e.Args[1].Value.Word(0)
		}
		e = e.Args[0]
	}
	return e, offset
}
