package function

import (
	"slices"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func init() {
	builtins["BETWEEN"], builtins["BETWEEN SYMMETRIC"], builtins["IN"] = isBetween, isBetween, isIn
}

func isBetween(c call) (*expr.Expr, error) {
	if len(c.args) != 3 {
		return nil, c.misfit("a value and two bounds")
	}
	ranges := [][2]*expr.Expr{{c.args[1], c.args[2]}}
	if c.name == "BETWEEN SYMMETRIC" {
		ranges = append(ranges, [2]*expr.Expr{c.args[2], c.args[1]})
	}
	var either []*expr.Expr
	for _, bounds := range ranges {
		for i, name := range [...]string{">=", "<="} {
			var err error
			if bounds[i], err = c.compare(name, c.args[0], bounds[i]); err != nil {
				return nil, err
			}
		}
		either = append(either, expr.New(expr.And, bounds[:]...))
	}
	return expr.New(expr.Or, either...), nil
}

// isIn is an OR of equalities, in which those of one value with constants become one look-up.
func isIn(c call) (*expr.Expr, error) {
	if len(c.args) < 2 {
		return nil, c.misfit("a value and a list")
	}
	var groups [][]*expr.Expr
	groupOf := map[expr.ID]int{} // by the value, as it has been cast
	for _, item := range c.args[1:] {
		test, err := c.compare("=", c.args[0], item)
		if err != nil {
			return nil, err
		}
		if test.Is("=") && test.Args[1].Op == expr.Constant && !test.Args[1].IsNull() && len(test.Args[1].Type.Fields) == 0 {
			if i, ok := groupOf[test.Args[0].ID]; ok {
				groups[i] = append(groups[i], test)
				continue
			}
			groupOf[test.Args[0].ID] = len(groups)
		}
		groups = append(groups, []*expr.Expr{test})
	}
	tests := make([]*expr.Expr, len(groups))
	for i, group := range groups {
		switch args := group[0].Args; {
		case len(group) == 1:
			tests[i] = group[0]
		case args[0].Type.Kind.Form() == types.AsWord:
			tests[i] = inSet(group, row.Row.Word)
		case args[0].Type.Kind.Form() == types.AsFloat:
			tests[i] = inSet(group, row.Row.Float)
		case args[0].Type.Kind.Form() == types.AsDecimal:
			tests[i] = inSet(group, row.Row.Decimal)
		default:
			tests[i] = inSet(group, row.Row.Text)
		}
	}
	return expr.New(expr.Or, tests...), nil
}

// maxScanned is the longest list that is quicker to scan than to hash into.
const maxScanned = 8

// inSet returns the OR of equalities between one value and constants.
func inSet[T row.Value](equalities []*expr.Expr, read func(row.Row, int) T) *expr.Expr {
	var list []T
	var ids []expr.ID
	set := map[T]int64{}
	for _, e := range equalities {
		v := read(e.Args[1].Value, 0)
		list, ids, set[v] = append(list, v), append(ids, e.Args[1].ID), 1
	}
	kernel := infallible(func(v T) int64 { return set[v] })
	if len(list) <= maxScanned {
		kernel = infallible(func(v T) int64 { return wordOf(slices.Contains(list, v)) })
	}
	slices.Sort(ids) // the order of a list is no part of its meaning
	f := &expr.Func{Name: "IN", Detail: string(expr.Hash(slices.Compact(ids)...)), New: sharedKernel(kernel)}
	return expr.NewCall(f, expr.Boolean, equalities[0].Args[0])
}
