package function

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A comparison is the signs of a difference for which an operator holds.
type comparison struct{ less, equal, greater bool }

var comparisons = map[string]comparison{
	"=": {equal: true}, "<>": {less: true, greater: true},
	"<": {less: true}, "<=": {less: true, equal: true},
	">": {greater: true}, ">=": {greater: true, equal: true},
}

func (op comparison) orders() bool { return op.less != op.greater }

func init() {
	for name := range comparisons {
		builtins[name] = func(c call) (*expr.Expr, error) {
			if len(c.args) != 2 {
				return nil, c.misfit("two values")
			}
			return c.compare(name, c.args[0], c.args[1])
		}
	}
	builtins["IS DISTINCT FROM"] = isDistinctFrom
}

// compare returns "a name b", which may be a part of c.
func (c call) compare(name string, a, b *expr.Expr) (*expr.Expr, error) {
	op := comparisons[name]
	if !op.orders() && isWrittenRow(a) && isWrittenRow(b) && len(a.Type.Fields) == len(b.Type.Fields) {
		return c.compareFields(name, a, b)
	}
	sides, err := c.comparands(a, b, op.orders())
	if err != nil {
		return nil, err
	}
	return expr.NewCall(&expr.Func{Name: name, New: op.kernel(sides[0].Type)}, expr.Boolean, sides...), nil
}

func isWrittenRow(e *expr.Expr) bool {
	return e.Is("ROW") || e.Op == expr.Constant && e.Type.Kind == types.Row
}

// compareFields is for two rows that are written out, in which a NULL is unknown, as in the
// standard. In all other nested values one NULL equals another.
func (c call) compareFields(name string, a, b *expr.Expr) (_ *expr.Expr, err error) {
	tests := make([]*expr.Expr, len(a.Type.Fields))
	for i := range tests {
		if tests[i], err = c.compare(name, Field(a, i), Field(b, i)); err != nil {
			return nil, err
		}
	}
	if name == "=" {
		return expr.New(expr.And, tests...), nil
	}
	return expr.New(expr.Or, tests...), nil
}

// comparands returns a and b in one form.
func (c call) comparands(a, b *expr.Expr, ordered bool) (sides []*expr.Expr, err error) {
	sides = []*expr.Expr{a, b}
	for i, side := range sides {
		if side.Type.Kind == types.String {
			if sides[i], err = c.stringAgainst(side, sides[1-i].Type, ordered); err != nil {
				return nil, err
			}
		}
	}
	s, t := sides[0].Type, sides[1].Type
	common, ok := Common(s, t)
	switch scale := max(s.Scale, t.Scale); {
	case !ok:
		return nil, fmt.Errorf("%s cannot compare %v with %v; CAST one of them", c.name, a.Type, b.Type)
	case ordered && !common.Ordered():
		return nil, fmt.Errorf("%s cannot be applied to %v, which has no order", c.name, common)
	case s.Equal(t), s.Kind == t.Kind && s.Kind.IsTimestamp():
		return sides, nil
	case common.Kind == types.Decimal && common.Scale < scale:
		for i, side := range sides {
			if side, err = c.Cast(side, asDecimalType(side.Type), false); err != nil {
				return nil, err
			}
			sides[i] = saturated(side, scale)
		}
		return sides, nil
	}
	return c.castEach(sides, common)
}

// stringAgainst returns what a string stands for when it is compared with another type.
func (c call) stringAgainst(s *expr.Expr, other types.Type, ordered bool) (*expr.Expr, error) {
	switch k := other.Kind; {
	case !onCalendar(k) && !k.IsNumber() && k != types.Boolean:
		return s, nil
	case s.Op != expr.Constant && (ordered || onCalendar(k)):
		return c.Cast(s, other, false)
	case s.Op != expr.Constant:
		return nil, fmt.Errorf("%s cannot compare %v with %v; CAST one of them", c.name, s.Type, other)
	case k.IsInteger() || k == types.Decimal:
		other = typeOfNumeral(s.Value.Text(0))
	}
	constant, err := c.Cast(s, other, false)
	if err == nil && constant.Op != expr.Constant {
		_, err = expr.Evaluate(constant)
	}
	if err != nil {
		return nil, fmt.Errorf("in %s, %w", c.name, err)
	}
	return constant, nil
}

// typeOfNumeral returns a type that holds a number without rounding it.
func typeOfNumeral(s string) types.Type {
	whole, fraction, _ := strings.Cut(strings.TrimLeft(strings.TrimSpace(s), "+-"), ".")
	switch digits := len(whole) + len(fraction); {
	case strings.ContainsAny(s, "eE") || digits > types.MaxDigits:
		return types.Of(types.Double)
	case fraction == "" && digits < 19:
		return types.Of(types.BigInt)
	default:
		return types.DecimalOf(digits, len(fraction))
	}
}

// saturated brings a decimal to a greater scale, for a comparison in which no DECIMAL holds both
// sides. A value that overflows becomes one beyond every DECIMAL, and so still compares as it should.
func saturated(e *expr.Expr, scale int) *expr.Expr {
	to, from := types.DecimalOf(types.MaxDigits, scale), e.Type.Scale
	if e.Type.Equal(to) {
		return e
	}
	return expr.NewCall(&expr.Func{Name: "RESCALE", New: sharedKernel(infallible(func(x decimal.Int) decimal.Int {
		if scaled, ok := x.Rescale(from, scale); ok {
			return scaled
		}
		return decimal.Int{Hi: int64(x.Sign()) * (1<<63 - 1)}
	}))}, to, e)
}

func (op comparison) kernel(t types.Type) kernelMaker {
	switch {
	case t.Kind.Form() == types.AsWord:
		return sharedKernel(comparePlain[int64](op))
	case t.Kind.Form() == types.AsFloat:
		return sharedKernel(comparePlain[float64](op))
	case t.Kind == types.Decimal:
		return sharedKernel(compareBy(op, decimal.Int.Compare))
	case len(t.Fields) == 0:
		return sharedKernel(comparePlain[string](op))
	}
	return func() expr.Kernel { return compareBy(op, nestedOrder(t)) }
}

// comparePlain compares as Go and Java do, so NaN is neither equal to anything, nor less, nor greater.
func comparePlain[T int64 | float64 | string](op comparison) expr.Kernel {
	return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		n := len(out.Null) // which spares the loops their bounds checks
		a, b, results := row.Values[T](args[0])[:n], row.Values[T](args[1])[:n], out.Words[:n]
		aNull, bNull, null, equal := args[0].Null[:n], args[1].Null[:n], out.Null, op.equal
		if op.greater {
			a, b = b, a
		}
		switch {
		case !op.orders():
			for _, i := range sel {
				null[i], results[i] = aNull[i] || bNull[i], wordOf((a[i] == b[i]) == equal)
			}
		case op.equal:
			for _, i := range sel {
				null[i], results[i] = aNull[i] || bNull[i], wordOf(a[i] <= b[i])
			}
		default:
			for _, i := range sel {
				null[i], results[i] = aNull[i] || bNull[i], wordOf(a[i] < b[i])
			}
		}
		return 0, nil
	}
}

func compareBy[T row.Value](op comparison, order func(a, b T) int) expr.Kernel {
	results := [...]int64{wordOf(op.less), wordOf(op.equal), wordOf(op.greater)}
	return expr.Binary(func(a, b T) (int64, error) { return results[order(a, b)+1], nil })
}

// nestedOrder returns the order of rows, arrays or maps, for one goroutine.
func nestedOrder(t types.Type) func(a, b string) int {
	var pair row.Builder
	var x, y []byte
	return func(a, b string) int {
		if a == b {
			return 0
		}
		pair.Begin(2)
		pair.SetText(0, a)
		pair.SetText(1, b)
		both := pair.End()
		x, y = row.AppendOrdered(x[:0], both, 0, t), row.AppendOrdered(y[:0], both, 1, t)
		return bytes.Compare(x, y)
	}
}

func isDistinctFrom(c call) (*expr.Expr, error) {
	if len(c.args) != 2 {
		return nil, c.misfit("two values")
	}
	sides, err := c.comparands(c.args[0], c.args[1], false)
	if err != nil {
		return nil, err
	}
	return expr.NewCall(&expr.Func{Name: c.name, New: func() expr.Kernel {
		differ := comparisons["<>"].kernel(sides[0].Type)()
		return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
			failed, err := differ(args, out, sel)
			for _, i := range sel {
				if out.Null[i] {
					out.Null[i], out.Words[i] = false, wordOf(args[0].Null[i] != args[1].Null[i])
				}
			}
			return failed, err
		}
	}}, expr.Boolean, sides...), nil
}
