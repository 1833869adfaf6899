package function

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func init() {
	builtins["AND"], builtins["OR"] = connective(expr.And), connective(expr.Or)
	builtins["NOT"], builtins["IS TRUE"], builtins["IS FALSE"] = truthTest(negation), truthTest(isTruth(1)), truthTest(isTruth(0))
	builtins["IS NULL"], builtins["TYPEOF"] = isNullTest, typeOfValue
	builtins["COALESCE"], builtins["IFNULL"], builtins["NVL"] = firstNotNull, firstNotNull, firstNotNull
	builtins["NULLIF"], builtins["IF"] = nullIfEqual, ifThenElse
	builtins["GREATEST"], builtins["LEAST"] = extremeOf(+1), extremeOf(-1)
}

// takesAll reports whether there are arguments, and each is a bare NULL or of a kind that fits.
func takesAll(args []*expr.Expr, fits func(types.Kind) bool) bool {
	return len(args) > 0 && !slices.ContainsFunc(args, func(e *expr.Expr) bool { return e.Type.Kind != types.Null && !fits(e.Type.Kind) })
}

func isBooleanKind(k types.Kind) bool { return k == types.Boolean }

// applied returns the call with all its arguments cast to one type.
func (c call) applied(params, result types.Type, kernel kernelMaker) (*expr.Expr, error) {
	args, err := c.castEach(c.args, params)
	if err != nil {
		return nil, err
	}
	return expr.NewCall(&expr.Func{Name: c.name, New: kernel}, result, args...), nil
}

func connective(op expr.Op) resolver {
	return func(c call) (*expr.Expr, error) {
		if !takesAll(c.args, isBooleanKind) {
			return nil, c.misfit("BOOLEAN " + c.name + " BOOLEAN")
		}
		args, err := c.castEach(c.args, expr.Boolean)
		if err != nil {
			return nil, err
		}
		return expr.New(op, args...), nil
	}
}

func truthTest(kernel expr.Kernel) resolver {
	return func(c call) (*expr.Expr, error) {
		if len(c.args) != 1 || !takesAll(c.args, isBooleanKind) {
			return nil, c.misfit("a BOOLEAN")
		}
		return c.applied(expr.Boolean, expr.Boolean, sharedKernel(kernel))
	}
}

func negation(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
	a, aNull, results, null := args[0].Words, args[0].Null, out.Words, out.Null
	for _, i := range sel {
		null[i], results[i] = aNull[i], a[i]^1
	}
	return 0, nil
}

func isTruth(truth int64) expr.Kernel {
	return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		a, aNull, results, null := args[0].Words, args[0].Null, out.Words, out.Null
		for _, i := range sel {
			null[i], results[i] = false, wordOf(!aNull[i] && a[i] == truth)
		}
		return 0, nil
	}
}

func isNullTest(c call) (*expr.Expr, error) {
	if len(c.args) != 1 {
		return nil, c.misfit("one value")
	}
	return c.applied(c.args[0].Type, expr.Boolean, sharedKernel(func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		aNull, results, null := args[0].Null, out.Words, out.Null
		for _, i := range sel {
			null[i], results[i] = false, wordOf(aNull[i])
		}
		return 0, nil
	}))
}

// typeOfValue takes Flink's second argument, which asks for a spelling that can be parsed: ours always can.
func typeOfValue(c call) (*expr.Expr, error) {
	if len(c.args) != 1 && (len(c.args) != 2 || !takesAll(c.args[1:], isBooleanKind)) {
		return nil, c.misfit("TYPEOF(value [, BOOLEAN])")
	}
	return expr.Text(c.args[0].Type.String()), nil
}

func firstNotNull(c call) (*expr.Expr, error) {
	switch {
	case c.name != "COALESCE" && len(c.args) != 2:
		return nil, c.misfit(c.name + "(value, replacement)")
	case len(c.args) == 0:
		return nil, c.misfit("COALESCE(value, …)")
	}
	args, err := c.unified(c.args...)
	if err != nil {
		return nil, err
	}
	return expr.New(expr.Coalesce, args...), nil
}

func nullIfEqual(c call) (*expr.Expr, error) {
	if len(c.args) != 2 {
		return nil, c.misfit("NULLIF(value, value)")
	}
	equal, err := c.compare("=", c.args[0], c.args[1])
	if err != nil {
		return nil, err
	}
	return expr.New(expr.Case, equal, expr.Null(c.args[0].Type), c.args[0]), nil
}

func ifThenElse(c call) (*expr.Expr, error) {
	if len(c.args) != 3 || !takesAll(c.args[:1], isBooleanKind) {
		return nil, c.misfit("IF(BOOLEAN, value, value)")
	}
	test, err := c.Cast(c.args[0], expr.Boolean, false)
	if err != nil {
		return nil, err
	}
	results, err := c.unified(c.args[1:]...)
	if err != nil {
		return nil, err
	}
	return expr.New(expr.Case, test, results[0], results[1]), nil
}

// extremeOf resolves GREATEST or LEAST, which are NULL if any argument is.
func extremeOf(sign int) resolver {
	return func(c call) (*expr.Expr, error) {
		args, err := c.unified(c.args...)
		if err != nil {
			return nil, err
		}
		if len(args) == 0 || !args[0].Type.Ordered() {
			return nil, c.misfit("one or more values that have an order")
		}
		t := args[0].Type
		return expr.NewCall(&expr.Func{Name: c.name, New: func() expr.Kernel {
			switch {
			case t.Kind.Form() == types.AsWord:
				return extremeBy(sign, cmp.Compare[int64])
			case t.Kind.Form() == types.AsFloat:
				return extremeBy(sign, func(a, b float64) int { return cmp.Compare(-b, -a) }) // NaN is the greatest
			case t.Kind == types.Decimal:
				return extremeBy(sign, decimal.Int.Compare)
			case len(t.Fields) == 0:
				return extremeBy(sign, strings.Compare)
			}
			return extremeBy(sign, nestedOrder(t))
		}}, t, args...), nil
	}
}

func extremeBy[T row.Value](sign int, order func(a, b T) int) expr.Kernel {
	return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		out.CopyFrom(args[0], sel)
		best := row.Values[T](out)
		for _, arg := range args[1:] {
			values := row.Values[T](arg)
			for _, i := range sel {
				if out.Null[i] = out.Null[i] || arg.Null[i]; !out.Null[i] && order(values[i], best[i]) == sign {
					best[i] = values[i]
				}
			}
		}
		return 0, nil
	}
}
