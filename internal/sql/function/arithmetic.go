package function

import (
	"errors"
	"math"
	"slices"

	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

var errDivisionByZero = errors.New("division by zero")

func init() {
	for _, name := range []string{"+", "-", "*", "/", "%", "MOD"} {
		builtins[name] = arithmetic
	}
}

func arithmetic(c call) (*expr.Expr, error) {
	op := c.name[0]
	if c.name == "MOD" {
		op = '%'
	}
	timed := slices.ContainsFunc(c.args, func(e *expr.Expr) bool { return types.Date <= e.Type.Kind && e.Type.Kind <= types.Duration })
	switch numbers := takesAll(c.args, types.Kind.IsNumber); {
	case timed && op != '%':
		return timeArithmetic(c)
	case numbers && len(c.args) == 1 && op == '+':
		return c.args[0], nil
	case numbers && len(c.args) == 1 && op == '-':
		return c.keepingType(func(v int64) int64 { return -v }, func(v float64) float64 { return -v }, decimal.Int.Neg)
	case !numbers || len(c.args) != 2:
		return nil, c.misfit("two numbers")
	}
	a, b := numberType(c.args[0].Type, c.args[1].Type), numberType(c.args[1].Type, c.args[0].Type)
	result, _ := Common(a, b)
	switch c.name = string(op); result.Kind {
	case types.Decimal:
		return c.decimalArithmetic(op, asDecimalType(a), asDecimalType(b))
	case types.Float, types.Double:
		return c.applied(result, result, sharedKernel(floatArithmetic(op, result.Kind)))
	}
	if op == '%' {
		result = b
	}
	// All integers are words, and so need no cast.
	return expr.NewCall(&expr.Func{Name: c.name, New: sharedKernel(integerArithmetic(op, result.Kind))}, result, c.args...), nil
}

// numberType returns the first type that is not that of a bare NULL, or else INT.
func numberType(ts ...types.Type) types.Type {
	for _, t := range ts {
		if t.Kind != types.Null {
			return t
		}
	}
	return types.Of(types.Int)
}

// keepingType returns a function of one number whose result has the same type.
func (c call) keepingType(ofWord func(int64) int64, ofFloat func(float64) float64, ofDecimal func(decimal.Int) decimal.Int) (*expr.Expr, error) {
	if len(c.args) != 1 || !takesAll(c.args, types.Kind.IsNumber) {
		return nil, c.misfit("a number")
	}
	t, kernel := numberType(c.args[0].Type), infallible(ofFloat)
	if t.Kind.IsInteger() {
		spare := spareBits(t.Kind)
		kernel = infallible(func(v int64) int64 { return wrapInteger(ofWord(v), spare) })
	} else if t.Kind == types.Decimal {
		kernel = expr.Unary(func(x decimal.Int) (decimal.Int, error) { return fittedDecimal(ofDecimal(x), true, t.Precision) })
	}
	return c.applied(t, t, sharedKernel(kernel))
}

// combinePlain is +, - or *, or the / of floats. None can fail, so NULLs need no branch.
func combinePlain[T int64 | float64](op byte, args []*row.Vector, out *row.Vector, sel []int32) {
	n := len(out.Null)
	a, b, results := row.Values[T](args[0])[:n], row.Values[T](args[1])[:n], row.Values[T](out)[:n]
	aNull, bNull, null := args[0].Null[:n], args[1].Null[:n], out.Null
	switch op {
	case '+':
		for _, i := range sel {
			null[i], results[i] = aNull[i] || bNull[i], a[i]+b[i]
		}
	case '-':
		for _, i := range sel {
			null[i], results[i] = aNull[i] || bNull[i], a[i]-b[i]
		}
	case '*':
		for _, i := range sel {
			null[i], results[i] = aNull[i] || bNull[i], a[i]*b[i]
		}
	case '/':
		for _, i := range sel {
			null[i], results[i] = aNull[i] || bNull[i], a[i]/b[i]
		}
	}
}

func floatArithmetic(op byte, result types.Kind) expr.Kernel {
	if op == '%' {
		return expr.Binary(func(a, b float64) (float64, error) { return math.Mod(a, b), nil })
	}
	return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		if combinePlain[float64](op, args, out, sel); result == types.Float {
			for _, i := range sel {
				out.Floats[i] = narrowFloat(out.Floats[i], types.Float)
			}
		}
		return 0, nil
	}
}

func integerArithmetic(op byte, result types.Kind) expr.Kernel {
	spare := spareBits(result)
	if op != '/' && op != '%' {
		return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
			combinePlain[int64](op, args, out, sel)
			if results := out.Words; spare > 0 {
				for _, i := range sel {
					results[i] = wrapInteger(results[i], spare)
				}
			}
			return 0, nil
		}
	}
	return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		a, b, results := args[0].Words, args[1].Words, out.Words
		aNull, bNull, null := args[0].Null, args[1].Null, out.Null
		for _, i := range sel {
			switch null[i] = aNull[i] || bNull[i]; {
			case null[i]:
			case b[i] == 0:
				return i, errDivisionByZero
			case op == '%':
				results[i] = a[i] % b[i]
			default:
				results[i] = wrapInteger(a[i]/b[i], spare)
			}
		}
		return 0, nil
	}
}

func (c call) decimalArithmetic(op byte, a, b types.Type) (_ *expr.Expr, err error) {
	args := make([]*expr.Expr, 2)
	for i, t := range [...]types.Type{a, b} {
		if args[i], err = c.Cast(c.args[i], t, false); err != nil {
			return nil, err
		}
	}
	result, divides := decimalResult(op, a, b), op == '/' || op == '%'
	f := map[byte]func(decimal.Int, int, decimal.Int, int, int) (decimal.Int, bool){
		'+': decimal.Sum, '-': decimal.Difference, '*': decimal.Mul, '/': decimal.Div, '%': decimal.Mod,
	}[op]
	return expr.NewCall(&expr.Func{Name: c.name, New: sharedKernel(expr.Binary(func(x, y decimal.Int) (decimal.Int, error) {
		if divides && y == (decimal.Int{}) {
			return y, errDivisionByZero
		}
		z, ok := f(x, a.Scale, y, b.Scale, result.Scale)
		return fittedDecimal(z, ok, result.Precision)
	}))}, result, args...), nil
}

// minKeptScale is the scale that a quotient has at least, and that no result gives up to fit in 38 digits.
const minKeptScale = 6

func decimalResult(op byte, a, b types.Type) types.Type {
	aWhole, bWhole := a.Precision-a.Scale, b.Precision-b.Scale
	whole, scale := max(aWhole, bWhole)+1, max(a.Scale, b.Scale)
	switch {
	case op == '*':
		whole, scale = aWhole+bWhole+1, a.Scale+b.Scale
	case op == '/':
		whole, scale = aWhole+b.Scale, max(minKeptScale, a.Scale+b.Precision+1)
	case op == '%' && scale == 0:
		return b
	case op == '%':
		whole = min(aWhole, bWhole)
	}
	if whole+scale > types.MaxDigits {
		return types.DecimalOf(types.MaxDigits, max(types.MaxDigits-whole, min(scale, minKeptScale)))
	}
	return types.DecimalOf(whole+scale, scale)
}
