package gotype

import (
	"fmt"
	"math"
	"math/big"
	"reflect"
	"unsafe"

	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A number is a kind of Go number, which goes with every SQL number. A fraction is rounded to
// fit a decimal or a float, but never dropped to fit an integer.
type number interface {
	writer(types.Type) writer
	reader(types.Type) reader
}

var numbers = map[reflect.Kind]number{
	reflect.Int8: integer[int8]{}, reflect.Int16: integer[int16]{}, reflect.Int32: integer[int32]{}, reflect.Int64: integer[int64]{},
	reflect.Uint8: integer[uint8]{}, reflect.Uint16: integer[uint16]{}, reflect.Uint32: integer[uint32]{}, reflect.Uint64: integer[uint64]{},
	reflect.Int: integer[int]{}, reflect.Uint: integer[uint]{}, reflect.Uintptr: integer[uintptr]{},
	reflect.Float32: float[float32]{}, reflect.Float64: float[float64]{}, reflect.Struct: rational{},
}

func numberOf(g reflect.Type) number { return numbers[g.Kind()] }

type integer[N int8 | int16 | int32 | int64 | int | uint8 | uint16 | uint32 | uint64 | uint | uintptr] struct{}

func (integer[N]) widen(n N) decimal.Int {
	if n < 0 {
		return decimal.Of(int64(n))
	}
	return decimal.Int{Lo: uint64(n)}
}

func (k integer[N]) writer(t types.Type) writer {
	if t.Kind.Form() == types.AsWord {
		least, greatest := wordRange(t)
		return func(b *row.Builder, i int, p unsafe.Pointer) error {
			n := *(*N)(p)
			if w := int64(n); w < least || w > greatest || w < 0 && n > 0 {
				return noFit(n, t)
			}
			b.SetWord(i, int64(n))
			return nil
		}
	}
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		n := *(*N)(p)
		if t.Kind != types.Decimal {
			return setFloat(b, i, float64(n), &t)
		}
		x, ok := k.widen(n).Rescale(0, t.Scale)
		if !ok || !x.Fits(t.Precision) {
			return noFit(n, t)
		}
		b.SetDecimal(i, x)
		return nil
	}
}

func wordRange(t types.Type) (least, greatest int64) {
	if t.Kind == types.Months {
		return types.Int.Range()
	}
	return t.Kind.Range()
}

func (k integer[N]) reader(t types.Type) reader {
	form := t.Kind.Form()
	return func(r row.Row, i int, p unsafe.Pointer) error {
		x, ok := decimal.Of(r.Word(i)), true
		if form != types.AsWord {
			x, ok = wholeOf(r, i, &t)
		}
		if !ok || k.widen(N(x.Lo)) != x {
			return noFit(spell(r, i, t), reflect.TypeFor[N]())
		}
		*(*N)(p) = N(x.Lo)
		return nil
	}
}

// wholeOf returns a float or a decimal that has no fraction.
func wholeOf(r row.Row, i int, t *types.Type) (decimal.Int, bool) {
	if t.Kind == types.Decimal {
		whole, _ := r.Decimal(i).Rescale(t.Scale, 0)
		back, ok := whole.Rescale(0, t.Scale)
		return whole, ok && back == r.Decimal(i)
	}
	f := r.Float(i)
	if f < 0 {
		return decimal.Of(int64(f)), f == math.Trunc(f) && f >= math.MinInt64
	}
	return decimal.Int{Lo: uint64(f)}, f == math.Trunc(f) && f < 1<<64
}

func digits(x decimal.Int, scale int) string { return row.Seal(x.Append(nil, scale)) }

// spell returns the digits of any number.
func spell(r row.Row, i int, t types.Type) string {
	if t.Kind.Form() == types.AsFloat {
		return fmt.Sprint(r.Float(i))
	}
	return digits(r.Decimal(i), t.Scale)
}

func setDigits(b *row.Builder, i int, s string, t types.Type) error {
	x, err := decimal.Parse(s, t.Precision, t.Scale)
	if err != nil {
		return noFit(fmt.Sprintf("%.80q", s), t)
	}
	b.SetDecimal(i, x)
	return nil
}

func setFloat(b *row.Builder, i int, f float64, t *types.Type) error {
	ok := true
	switch t.Kind {
	case types.Double:
		b.SetFloat(i, f)
	case types.Float:
		ok = fits[float32](f)
		b.SetFloat(i, float64(float32(f)))
	case types.Decimal:
		var x decimal.Int
		x, ok = decimal.FromFloat(f, t.Precision, t.Scale)
		b.SetDecimal(i, x)
	default:
		least, _ := t.Kind.Range()
		ok = f == math.Trunc(f) && f >= float64(least) && f < -float64(least)
		b.SetWord(i, int64(f))
	}
	if !ok {
		return noFit(f, *t)
	}
	return nil
}

func fits[F float32 | float64](f float64) bool {
	return !math.IsInf(float64(F(f)), 0) || math.IsInf(f, 0)
}

type float[F float32 | float64] struct{}

func (float[F]) writer(t types.Type) writer {
	return func(b *row.Builder, i int, p unsafe.Pointer) error { return setFloat(b, i, float64(*(*F)(p)), &t) }
}

func (float[F]) reader(t types.Type) reader {
	form := t.Kind.Form()
	return func(r row.Row, i int, p unsafe.Pointer) error {
		f := r.Float(i)
		if form != types.AsFloat {
			f = r.Decimal(i).Float(t.Scale)
		}
		if !fits[F](f) {
			return noFit(f, reflect.TypeFor[F]())
		}
		*(*F)(p) = F(f)
		return nil
	}
}

type rational struct{}

func (rational) writer(t types.Type) writer {
	return func(b *row.Builder, i int, p unsafe.Pointer) error {
		x := (*big.Rat)(p)
		switch t.Kind.Form() {
		case types.AsDecimal:
			return setDigits(b, i, x.FloatString(t.Scale), t)
		case types.AsFloat:
			if f, _ := x.Float64(); !math.IsInf(f, 0) {
				return setFloat(b, i, f, &t)
			}
		default:
			least, greatest := t.Kind.Range()
			if n := x.Num().Int64(); x.IsInt() && x.Num().IsInt64() && least <= n && n <= greatest {
				b.SetWord(i, n)
				return nil
			}
		}
		return noFit(fmt.Sprintf("%.80s", x.RatString()), t)
	}
}

func (rational) reader(t types.Type) reader {
	return func(r row.Row, i int, p unsafe.Pointer) error {
		x, text := (*big.Rat)(p), spell(r, i, t)
		*x = big.Rat{} // whose digits a copy may share
		if _, ok := x.SetString(text); !ok {
			return noFit(text, "big.Rat")
		}
		return nil
	}
}
