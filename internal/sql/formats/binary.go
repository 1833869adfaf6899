package formats

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// A setter sets field i to a scalar of a binary format. Those who make one return nil if no value would fit.
type setter[V any] func(v V, b *row.Builder, i int) error

// A measure says what a stored integer counts. The zero value is a plain number.
type measure struct {
	kind  types.Kind // Date, Time, Timestamp or Decimal
	scale int        // the digits after the point, which for a time are those of a second
}

func wordSetter(m measure, t types.Type) setter[int64] {
	plain := m.kind == types.Null
	switch k := t.Kind; {
	case plain && (k.IsInteger() || k == types.Months || k == types.Duration):
		return integerSetter(t)
	case (plain || m.kind == types.Decimal) && k.IsNumber():
		return before(decimal.Of, decimalSetter(m.scale, t))
	case (plain || m.kind == types.Date) && k == types.Date:
		return setDate
	case plain && (k == types.Time || k.IsTimestamp()):
		return timeSetter(3, t)
	case m.kind == types.Time && k == types.Time, m.kind == types.Timestamp && k.IsTimestamp():
		return timeSetter(m.scale, t)
	}
	return nil
}

// before converts a value for a setter.
func before[V, W any](convert func(V) W, set setter[W]) setter[V] {
	if set == nil {
		return nil
	}
	return func(v V, b *row.Builder, i int) error { return set(convert(v), b, i) }
}

func timeSetter(scale int, t types.Type) setter[int64] {
	times, over := int64(math.Pow10(max(6-scale, 0))), int64(math.Pow10(max(scale-6, 0)))
	from, to := minDay*calendar.Day/times, (maxDay+1)*calendar.Day/times
	if t.Kind == types.Time {
		from, to = 0, calendar.Day/times
	}
	return func(n int64, b *row.Builder, i int) error {
		whole := calendar.FloorDiv(n, over)
		if whole < from || whole >= to {
			return outOfRange(n, t)
		}
		b.SetWord(i, text.Truncate(whole*times, t.Precision))
		return nil
	}
}

func decimalSetter(scale int, t types.Type) setter[decimal.Int] {
	switch {
	case scale < 0 || scale > types.MaxDigits:
	case t.Kind.Form() == types.AsFloat:
		return before(func(x decimal.Int) float64 { return x.Float(scale) }, floatSetter(t))
	case t.Kind == types.Decimal:
		return func(x decimal.Int, b *row.Builder, i int) error {
			y, ok := x.Rescale(scale, t.Scale)
			if !ok || !y.Fits(t.Precision) {
				return outOfRange(string(x.Append(nil, scale)), t)
			}
			b.SetDecimal(i, y)
			return nil
		}
	case t.Kind.IsInteger() && scale == 0:
		set := integerSetter(t)
		return func(x decimal.Int, b *row.Builder, i int) error {
			if n, ok := x.Int64(); ok {
				return set(n, b, i)
			}
			return outOfRange(x.Big(), t)
		}
	}
	return nil
}

func unsignedSetter(t types.Type) setter[uint64] {
	return before(func(n uint64) decimal.Int { return decimal.Int{Lo: n} }, decimalSetter(0, t))
}

func floatSetter(t types.Type) setter[float64] {
	if t.Kind.Form() != types.AsFloat {
		return nil
	}
	return func(f float64, b *row.Builder, i int) error {
		if t.Kind == types.Float {
			f = float64(float32(f))
		}
		b.SetFloat(i, f)
		return nil
	}
}

func boolSetter(t types.Type) setter[bool] {
	if t.Kind != types.Boolean {
		return nil
	}
	return func(v bool, b *row.Builder, i int) error {
		if b.SetWord(i, 0); v {
			b.SetWord(i, 1)
		}
		return nil
	}
}

// bytesSetter takes bytes that stay as they are until the row ends. Those of a decimal are in two's complement.
func bytesSetter(m measure, t types.Type) setter[[]byte] {
	switch {
	case m.kind == types.Decimal:
		set := decimalSetter(m.scale, t)
		if set == nil {
			return nil
		}
		return func(data []byte, b *row.Builder, i int) error {
			var x decimal.Int
			if len(data) > 0 && data[0] >= 0x80 {
				x = decimal.Of(-1)
			}
			for _, c := range data {
				if x.Hi<<8>>8 != x.Hi {
					return outOfRange(fmt.Sprintf("0x%.40x", data), t)
				}
				x = decimal.Int{Hi: x.Hi<<8 | int64(x.Lo>>56), Lo: x.Lo<<8 | uint64(c)}
			}
			return set(x, b, i)
		}
	case t.Kind == types.String:
		return before(row.Seal, setString)
	case t.Kind == types.Bytes:
		return func(data []byte, b *row.Builder, i int) error {
			b.SetText(i, row.Seal(data))
			return nil
		}
	}
	return nil
}

// twosComplement returns the fewest bytes that hold x, or at least size of them.
func twosComplement(buf *[16]byte, x decimal.Int, size int) []byte {
	binary.BigEndian.PutUint64(buf[:], uint64(x.Hi))
	binary.BigEndian.PutUint64(buf[8:], x.Lo)
	data := buf[:]
	for len(data) > size && int8(data[0]) == int8(data[1])>>7 {
		data = data[1:]
	}
	return data
}

// decimalSize returns the bytes that any decimal of a precision fits in.
func decimalSize(precision int) int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil).BitLen()/8 + 1
}

// findName returns which of the names is a column's: the exact one, or else the only one that is alike, or -1.
func findName(column string, names []string) int {
	if i := slices.Index(names, column); i >= 0 {
		return i
	}
	alike := func(name string) bool { return words.Fold(name) == words.Fold(column) }
	if i := slices.IndexFunc(names, alike); i >= 0 && !slices.ContainsFunc(names[i+1:], alike) {
		return i
	}
	return -1
}

// matchNames returns which of the names each column has, or -1. No two have the same.
func matchNames(columns []types.Field, names []string) []int {
	places := make([]int, len(columns))
	for i, c := range columns {
		j := findName(c.Name, names)
		if j >= 0 && names[j] != c.Name && (slices.Contains(places[:i], j) || slices.ContainsFunc(columns, func(o types.Field) bool { return o.Name == names[j] })) {
			j = -1
		}
		places[i] = j
	}
	return places
}

func mapped[A, B any](list []A, f func(A) B) []B {
	out := make([]B, len(list))
	for i, a := range list {
		out[i] = f(a)
	}
	return out
}

// noneMatches refuses data of which every column would be NULL.
func noneMatches(places []int, names []string) error {
	if len(places) > 0 && slices.Max(places) >= 0 {
		return nil
	}
	return fmt.Errorf("no column is among the fields %.80q", names[:min(len(names), 50)])
}

// misfit says that two types do not go together. It is no [format.FieldError], as it is not one record's fault.
func misfit(theirs any, t types.Type) error { return fmt.Errorf("%v does not go with %v", theirs, t) }

func inColumn(name string, err error) error { return fmt.Errorf("column %q: %w", name, err) }
