package function

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/types"
)

// Common returns the least type that all can be cast to, as for CASE and UNION. A row's fields
// are named as the first one's, and a string has no length.
func Common(ts ...types.Type) (common types.Type, ok bool) {
	for _, t := range ts {
		if common, ok = commonOfTwo(common, t); !ok {
			return types.Type{}, false
		}
	}
	return common, true
}

func commonOfTwo(a, b types.Type) (types.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	if a.Kind == types.Null {
		a = b
	}
	switch {
	case a.Kind.IsNumber() && b.Kind == types.Decimal:
		a = asDecimalType(a)
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		scale := min(max(a.Scale, b.Scale), types.MaxDigits-whole)
		return types.DecimalOf(whole+scale, scale), true
	case a.Kind == types.Decimal && b.Kind == types.Float:
		return types.Of(types.Double), true
	case a.Kind.IsNumber() && b.Kind.IsNumber():
		return b, true
	case (a.Kind == types.Date || a.Kind.IsTimestamp()) && b.Kind.IsTimestamp(), a.Kind == types.Time && b.Kind == types.Time:
		return types.TimeOf(b.Kind, max(a.Precision, b.Precision)), true
	case a.Kind != b.Kind || a.GoType != b.GoType || len(a.Fields) != len(b.Fields):
		return types.Type{}, false
	}
	common := types.Type{Kind: a.Kind, GoType: a.GoType, Fields: slices.Clone(a.Fields)}
	for i := range common.Fields {
		var ok bool
		if common.Fields[i].Type, ok = commonOfTwo(a.Fields[i].Type, b.Fields[i].Type); !ok {
			return types.Type{}, false
		}
	}
	return common, true
}

// asDecimalType returns the DECIMAL that holds every value of an exact number's type.
func asDecimalType(t types.Type) types.Type {
	if t.Kind.IsInteger() {
		return types.DecimalOf([...]int{3, 5, 10, 19}[t.Kind-types.TinyInt], 0)
	}
	return t
}

// onCalendar reports whether k is DATE, TIME or a timestamp.
func onCalendar(k types.Kind) bool { return types.Date <= k && k <= types.TimestampLTZ }

func isStringLiteral(e *expr.Expr) bool { return e.Op == expr.Constant && e.Type.Kind == types.String }

// Unify casts expressions to their common type. A constant string may stand for a date or a time.
func (env Env) Unify(es ...*expr.Expr) ([]*expr.Expr, error) {
	dated := slices.ContainsFunc(es, func(e *expr.Expr) bool { return onCalendar(e.Type.Kind) })
	var common types.Type
	for _, e := range es {
		if dated && isStringLiteral(e) {
			continue
		}
		wider, ok := Common(common, e.Type)
		if !ok {
			return nil, fmt.Errorf("%v and %v have no common type; CAST one of them", common, e.Type)
		}
		common = wider
	}
	return env.castEach(es, common)
}

func (env Env) castEach(es []*expr.Expr, to types.Type) (cast []*expr.Expr, err error) {
	cast = make([]*expr.Expr, len(es))
	for i, e := range es {
		if cast[i], err = env.Cast(e, to, false); err != nil {
			return nil, err
		}
	}
	return cast, nil
}

// unified is [Env.Unify] for some arguments of a call, with an error that names it.
func (c call) unified(args ...*expr.Expr) ([]*expr.Expr, error) {
	args, err := c.Unify(args...)
	if err != nil {
		return nil, fmt.Errorf("in %s, %w", c.name, err)
	}
	return args, nil
}

// Coerce is the cast that needs no CAST, as of an argument or in an INSERT.
func (env Env) Coerce(e *expr.Expr, to types.Type) (*expr.Expr, error) {
	cast, err := env.Cast(e, to, false)
	switch {
	case err != nil:
		return nil, err
	case castsImplicitly(e.Type, to), isStringLiteral(e) && onCalendar(to.Kind) && cast.Op == expr.Constant:
		return cast, nil
	}
	return nil, fmt.Errorf("%v needs a CAST to become %v", e.Type, to)
}

// castsImplicitly reports whether a cast that is possible may go unwritten.
func castsImplicitly(from, to types.Type) bool {
	switch f, t := from.Kind, to.Kind; {
	case f == types.Null:
		return true
	case f.IsNumber() && t.IsNumber():
		return f <= t || t == types.Decimal
	case f != t:
		return f == types.Timestamp && onCalendar(t) || (f == types.Date || f == types.TimestampLTZ) && t.IsTimestamp()
	}
	return slices.EqualFunc(from.Fields, to.Fields, func(f, t types.Field) bool { return castsImplicitly(f.Type, t.Type) })
}
