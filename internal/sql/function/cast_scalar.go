package function

import (
	"fmt"
	"math"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// infallible is [expr.Unary] for a function that always has a value.
func infallible[A, R row.Value](f func(A) R) expr.Kernel {
	return func(args []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		a, null, results := row.Values[A](args[0]), args[0].Null, row.Values[R](out)
		for _, i := range sel {
			if out.Null[i] = null[i]; !null[i] {
				results[i] = f(a[i])
			}
		}
		return 0, nil
	}
}

// spareBits returns how many bits of a word an integer kind does not use.
func spareBits(k types.Kind) uint { return 64 - 8<<(k-types.TinyInt) }

// wrapInteger keeps the low bits of v, as Java's narrowing does.
func wrapInteger(v int64, spare uint) int64 { return v << (spare & 63) >> (spare & 63) }

// narrowFloat rounds v to a FLOAT, if k is that.
func narrowFloat(v float64, k types.Kind) float64 {
	if k == types.Float {
		return float64(float32(v))
	}
	return v
}

// fittedDecimal makes a decimal that overflows NULL.
func fittedDecimal(x decimal.Int, ok bool, precision int) (decimal.Int, error) {
	if !ok || !x.Fits(precision) {
		return x, expr.ErrNull
	}
	return x, nil
}

func wordOf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// castNumber casts between numbers and BOOLEAN.
func castNumber(from, to types.Type) expr.Kernel {
	switch {
	case to.Kind == types.Boolean:
		return infallible(func(v int64) int64 { return wordOf(v != 0) })
	case to.Kind.IsInteger():
		return castToInteger(from, to.Kind)
	case to.Kind == types.Decimal:
		return castToDecimal(from, to.Precision, to.Scale)
	case from.Kind == types.Decimal:
		return infallible(func(x decimal.Int) float64 { return narrowFloat(x.Float(from.Scale), to.Kind) })
	case from.Kind.Form() == types.AsFloat:
		return infallible(func(v float64) float64 { return narrowFloat(v, to.Kind) })
	case to.Kind == types.Float:
		return infallible(func(v int64) float64 { return float64(float32(v)) })
	}
	return infallible(func(v int64) float64 { return float64(v) })
}

func castToInteger(from types.Type, to types.Kind) expr.Kernel {
	switch spare := spareBits(to); {
	case from.Kind <= to:
		return sameValues
	case from.Kind.IsInteger():
		return infallible(func(v int64) int64 { return wrapInteger(v, spare) })
	case from.Kind == types.Decimal:
		return infallible(func(x decimal.Int) int64 { return wrapInteger(int64(x.Drop(from.Scale, decimal.Down).Lo), spare) })
	default: // Java stops at the ends of an int or a long, and only then narrows
		least, greatest := max(to, types.Int).Range()
		return infallible(func(v float64) int64 {
			switch {
			case math.IsNaN(v):
				return 0
			case v >= float64(greatest):
				return wrapInteger(greatest, spare)
			}
			return wrapInteger(int64(max(v, float64(least))), spare)
		})
	}
}

func castToDecimal(from types.Type, precision, scale int) expr.Kernel {
	rescale := func(x decimal.Int) (decimal.Int, error) {
		x, ok := x.Rescale(from.Scale, scale)
		return fittedDecimal(x, ok, precision)
	}
	switch {
	case from.Kind == types.Decimal:
		return expr.Unary(rescale)
	case from.Kind.IsInteger() && scale == 0 && precision >= asDecimalType(from).Precision:
		return infallible(decimal.Of)
	case from.Kind.Form() == types.AsWord:
		return expr.Unary(func(v int64) (decimal.Int, error) { return rescale(decimal.Of(v)) })
	}
	return expr.Unary(func(v float64) (decimal.Int, error) {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return decimal.Int{}, fmt.Errorf("%s cannot be cast to DECIMAL", text.AppendFloat(nil, v, 64))
		}
		x, ok := decimal.FromFloat(v, precision, scale)
		return fittedDecimal(x, ok, precision)
	})
}

// castInterval casts between an interval and its number of months or milliseconds.
func castInterval(from, to types.Kind) expr.Kernel {
	switch {
	case from == types.Duration:
		return infallible(func(micros int64) int64 { return micros / calendar.Milli })
	case to == types.Duration:
		return expr.Unary(func(millis int64) (int64, error) {
			if millis*calendar.Milli/calendar.Milli != millis {
				return 0, fmt.Errorf("%d milliseconds are too many for an interval", millis)
			}
			return millis * calendar.Milli, nil
		})
	case to == types.Months:
		to = types.Int
	}
	return castToInteger(types.Of(types.BigInt), to)
}

// castTime casts between dates, times and timestamps. A time alone is on the first day of 1970.
func (env Env) castTime(from, to types.Type) expr.Kernel {
	f, t, zone := from.Kind, to.Kind, calendar.In(env.Zone)
	switch {
	case f == t && from.Precision <= to.Precision:
		return sameValues
	case f == t:
		return infallible(func(v int64) int64 { return text.Truncate(v, to.Precision) })
	}
	return infallible(func(v int64) int64 {
		switch f {
		case types.Date:
			v *= calendar.Day
		case types.TimestampLTZ:
			v = zone.Local(v)
		}
		switch t {
		case types.Date:
			return calendar.FloorDiv(v, calendar.Day)
		case types.Time:
			v -= calendar.FloorDiv(v, calendar.Day) * calendar.Day
		case types.TimestampLTZ:
			v = zone.Instant(v)
		}
		return text.Truncate(v, to.Precision)
	})
}

func (env Env) castFromString(to types.Type) expr.Kernel {
	switch to.Kind.Form() {
	case types.AsDecimal:
		return expr.Unary(func(s string) (decimal.Int, error) { return text.ParseDecimal(s, to) })
	case types.AsFloat:
		return expr.Unary(func(s string) (float64, error) { return text.ParseFloat(s, to.Kind) })
	}
	return expr.Unary(text.NewWordParser(to, env.Zone))
}

// castToText casts to STRING or BYTES.
func (env Env) castToText(from, to types.Type) expr.Kernel {
	switch zone := calendar.In(env.Zone); {
	case from.Kind == types.Decimal:
		return spelling(to, func(dst []byte, x decimal.Int) []byte { return x.Append(dst, from.Scale) })
	case from.Kind.Form() == types.AsFloat:
		return spelling(to, func(dst []byte, v float64) []byte { return text.AppendFloat(dst, v, text.Bits(from.Kind)) })
	case from.Kind.Form() == types.AsWord:
		return spelling(to, func(dst []byte, v int64) []byte { return text.AppendWord(dst, v, from, &zone) })
	case from.Kind != types.String && to.Kind == types.String:
		return spelling(to, func(dst []byte, v string) []byte { return text.AppendText(dst, v, from, &zone) })
	case to.Precision == 0:
		return sameValues
	}
	var arena row.Arena
	return infallible(func(s string) string { return text.Fit(s, to, &arena) })
}

// spelling returns a kernel whose results, of a type of text, are what spell appends.
func spelling[A row.Value](to types.Type, spell func(dst []byte, v A) []byte) expr.Kernel {
	var arena row.Arena
	var buf []byte
	return expr.Unary(func(v A) (string, error) {
		if buf = spell(buf[:0], v); len(buf) > row.MaxSize {
			return "", errTooLarge
		}
		return text.Fit(arena.Text(buf), to, &arena), nil
	})
}
