package function

import (
	"cmp"
	"math"

	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/types"
)

func init() {
	ceiling := toWholeNumber("CEIL", decimal.Ceiling, math.Ceil)
	builtins["FLOOR"], builtins["CEIL"], builtins["CEILING"] = toWholeNumber("FLOOR", decimal.Floor, math.Floor), ceiling, ceiling
	builtins["ROUND"], builtins["TRUNCATE"] = toPlaces(decimal.HalfUp), toPlaces(decimal.Down)
	builtins["ABS"], builtins["SIGN"] = absoluteValue, signOfNumber
}

func absoluteValue(c call) (*expr.Expr, error) {
	abs := func(v int64) int64 { return max(v, -v) }
	if len(c.args) == 1 && (c.args[0].Type.Kind == types.Months || c.args[0].Type.Kind == types.Duration) {
		return c.applied(c.args[0].Type, c.args[0].Type, sharedKernel(infallible(abs)))
	}
	return c.keepingType(abs, math.Abs, decimal.Int.Abs)
}

func signOfNumber(c call) (*expr.Expr, error) {
	return c.keepingType(
		func(v int64) int64 { return int64(cmp.Compare(v, 0)) },
		func(v float64) float64 {
			if v == 0 || math.IsNaN(v) {
				return v
			}
			return math.Copysign(1, v)
		},
		func(x decimal.Int) decimal.Int {
			x, _ = decimal.Of(int64(x.Sign())).Rescale(0, c.args[0].Type.Scale) // 128 bits hold 39 digits that begin with 10
			return x
		})
}

func toWholeNumber(name string, how decimal.Rounding, ofFloat func(float64) float64) resolver {
	return func(c call) (*expr.Expr, error) {
		if c.name = name; len(c.args) == 2 {
			return roundTime(c)
		}
		if len(c.args) != 1 || !takesAll(c.args, types.Kind.IsNumber) {
			return nil, c.misfit(name + "(number) or " + name + "(time TO unit)")
		}
		switch t := numberType(c.args[0].Type); {
		case t.Kind.IsInteger():
			return c.Cast(c.args[0], t, false)
		case t.Kind == types.Decimal:
			return c.applied(t, types.DecimalOf(t.Precision, 0), sharedKernel(infallible(func(x decimal.Int) decimal.Int { return x.Drop(t.Scale, how) })))
		default:
			return c.applied(t, t, sharedKernel(infallible(ofFloat)))
		}
	}
}

// toPlaces resolves ROUND or TRUNCATE. A float is rounded as it is spelt, so 2.675 goes to 2.68.
func toPlaces(how decimal.Rounding) resolver {
	// round returns x with no more than so many places, and its new scale.
	round := func(x decimal.Int, scale int, places int64) (decimal.Int, int) {
		const beyondAll = 400 // no number has a digit this far before the point
		kept := int(max(min(places, int64(scale)), -beyondAll))
		return x.Drop(scale-kept, how), kept
	}
	return func(c call) (*expr.Expr, error) {
		args := c.args
		if len(args) == 1 {
			args = []*expr.Expr{args[0], expr.Word(types.Of(types.Int), 0)}
		}
		if len(args) != 2 || !takesAll(args[:1], types.Kind.IsNumber) || !takesAll(args[1:], types.Kind.IsInteger) {
			return nil, c.misfit(c.name + "(number [, INT])")
		}
		t := numberType(args[0].Type)
		result := t
		var kernel expr.Kernel
		switch t.Kind.Form() {
		case types.AsWord:
			kernel = expr.Binary(func(v, places int64) (int64, error) {
				x, scale := round(decimal.Of(v), 0, places)
				x, _ = x.Rescale(scale, 0) // it has at most 20 digits
				return wrapInteger(int64(x.Lo), spareBits(t.Kind)), nil
			})
		case types.AsFloat:
			kernel = expr.Binary(func(v float64, places int64) (float64, error) {
				if math.IsNaN(v) || math.IsInf(v, 0) {
					return v, nil
				}
				x, scale := decimal.Shortest(v)
				x, scale = round(x, scale, places)
				return narrowFloat(x.Float(scale), t.Kind), nil
			})
		default:
			if places := args[1]; places.Op == expr.Constant && !places.IsNull() && places.Value.Word(0) < int64(t.Scale) {
				scale := int(max(places.Value.Word(0), 0))
				result = types.DecimalOf(min(1+t.Precision-t.Scale+scale, types.MaxDigits), scale)
			}
			kernel = expr.Binary(func(x decimal.Int, places int64) (decimal.Int, error) {
				x, scale := round(x, t.Scale, places)
				x, ok := x.Rescale(scale, result.Scale)
				return fittedDecimal(x, ok, result.Precision)
			})
		}
		return expr.NewCall(&expr.Func{Name: c.name, New: sharedKernel(kernel)}, result, args...), nil
	}
}
