package connectors

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// random returns the generator of a type's random values, and the greatest size of their text.
func (g *datagen) random(o *table.Options, t types.Type, level int) (generator, float64) {
	switch t.Kind {
	case types.Boolean:
		return uniform(0, 1, 1), 0
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt:
		least, most := t.Kind.Range()
		return integers(o, least, most, 1), 0
	case types.Months:
		return integers(o, 0, 120000, 1), 0
	case types.Duration:
		return integers(o, 0, math.MaxInt64/calendar.Milli, calendar.Milli), 0
	case types.Float, types.Double:
		return floats(o, t.Kind), 0
	case types.Decimal:
		return decimals(o, t), 16
	case types.String, types.Bytes:
		return texts(o, t)
	case types.Date, types.Time, types.Timestamp, types.TimestampLTZ:
		return times(o, t), 0
	case types.Array, types.Map:
		return g.collection(o, t, level+1)
	case types.Row:
		inner, size := g.row(o, t.Fields, level+1)
		return func(d *draw, b *row.Builder, i int) { b.SetRow(i, inner(d)) }, size
	}
	o.Refuse("kind", "values of type %v cannot be generated", t)
	return nil, 0
}

func parseRate(s string) (float64, error) {
	rate, err := strconv.ParseFloat(s, 64)
	if err != nil || !(rate >= 0 && rate <= 1) {
		return 0, fmt.Errorf("%q is not a number from 0 to 1", s)
	}
	return rate, nil
}

func integers(o *table.Options, least, most, unit int64) generator {
	least = within(o, "min", least, least, most)
	return uniform(least, within(o, "max", most, least, most), unit)
}

func uniform(least, most, unit int64) generator {
	count := uint64(most-least) + 1
	if count == 0 { // all of them
		return func(d *draw, b *row.Builder, i int) { b.SetWord(i, int64(d.Uint64())) }
	}
	return func(d *draw, b *row.Builder, i int) { b.SetWord(i, (least+int64(d.Uint64N(count)))*unit) }
}

// narrow rounds a number to what a kind holds.
func narrow(k types.Kind, f float64) float64 {
	if k == types.Float {
		return float64(float32(f))
	}
	return f
}

func floats(o *table.Options, k types.Kind) generator {
	parse := func(s string) (float64, error) {
		f, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
		if f = narrow(k, f); err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
			return 0, fmt.Errorf("%q is not a finite %v", s, k)
		}
		return f, nil
	}
	greatest := map[types.Kind]float64{types.Float: math.MaxFloat32, types.Double: math.MaxFloat64}[k]
	least, most := table.Parsed(o, "min", 0, parse), table.Parsed(o, "max", greatest, parse)
	if least > most {
		o.Refuse("max", "it must be at least the min, %v", least)
	}
	return func(d *draw, b *row.Builder, i int) {
		u := d.Float64() // the difference of the bounds might overflow
		b.SetFloat(i, narrow(k, min(max(least*(1-u)+most*u, least), most)))
	}
}

// tenTo returns a power of ten, up to the 38th.
func tenTo(n int) decimal.Int {
	power, _ := decimal.FromBig(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil))
	return power
}

func decimals(o *table.Options, t types.Type) generator {
	parse := func(s string) (decimal.Int, error) { return decimal.Parse(s, t.Precision, t.Scale) }
	greatest, _ := tenTo(t.Precision).Add(decimal.Of(-1))
	least, most := table.Parsed(o, "min", decimal.Int{}, parse), table.Parsed(o, "max", greatest, parse)
	if least.Compare(most) > 0 {
		o.Refuse("max", "it must be at least the min, %s", least.Append(nil, t.Scale))
	}
	span, _ := most.Add(least.Neg()) // right if it is read without a sign
	high := uint64(span.Hi)
	highMask, lowMask := uint64(1)<<bits.Len64(high)-1, uint64(math.MaxUint64)
	if high == 0 {
		lowMask = 1<<bits.Len64(span.Lo) - 1
	}
	return func(d *draw, b *row.Builder, i int) {
		for { // more than half of the draws are within the span
			if hi, lo := d.Uint64()&highMask, d.Uint64()&lowMask; hi < high || hi == high && lo <= span.Lo {
				value, _ := least.Add(decimal.Int{Hi: int64(hi), Lo: lo})
				b.SetDecimal(i, value)
				return
			}
		}
	}
}

// texts returns the generator of strings of hex digits, or of any bytes, and their greatest length.
func texts(o *table.Options, t types.Type) (generator, float64) {
	least, most, usual := int64(1), int64(row.MaxSize), int64(100)
	if t.Precision > 0 {
		most, usual = int64(t.Precision), int64(t.Precision)
	}
	varies := o.Bool("var-len", false)
	if t.Fixed {
		if least = most; varies {
			o.Refuse("var-len", "%v has a fixed length", t)
		}
	}
	length := int(within(o, "length", usual, least, most))
	return func(d *draw, b *row.Builder, i int) {
		n := length
		if varies {
			n = 1 + d.IntN(length)
		}
		for d.scratch = d.scratch[:0]; len(d.scratch) < n; {
			for u, left := d.Uint64(), 8; left > 0; u, left = u>>8, left-1 {
				if t.Kind == types.Bytes {
					d.scratch = append(d.scratch, byte(u))
				} else {
					d.scratch = append(d.scratch, "0123456789abcdef"[u&15], "0123456789abcdef"[u>>4&15])
				}
			}
		}
		b.SetBytes(i, d.scratch[:n])
	}, float64(length)
}

// times returns the generator of the present, or for a timestamp of the recent past.
func times(o *table.Options, t types.Type) generator {
	unit := int64(math.Pow10(types.MaxTimePrecision - t.Precision))
	switch t.Kind {
	case types.Date:
		return func(d *draw, b *row.Builder, i int) { b.SetWord(i, d.local/calendar.Day) }
	case types.Time:
		return func(d *draw, b *row.Builder, i int) { b.SetWord(i, d.local%calendar.Day/unit*unit) }
	}
	past := max(o.Duration("max-past", 0).Milliseconds(), 0)
	return func(d *draw, b *row.Builder, i int) {
		at := d.local
		if t.Kind == types.TimestampLTZ {
			at = d.now
		}
		b.SetWord(i, calendar.FloorDiv(at-d.Int64N(past+1)*calendar.Milli, unit)*unit)
	}
}

// sequence returns the generator of the numbers from start to end, and ends the table with them.
func (g *datagen) sequence(o *table.Options, t types.Type) generator {
	least, most := types.BigInt.Range()
	var set func(d *draw, b *row.Builder, i int, n int64)
	switch {
	case t.Kind.IsInteger():
		least, most = t.Kind.Range()
		set = func(_ *draw, b *row.Builder, i int, n int64) { b.SetWord(i, n) }
	case t.Kind == types.Decimal:
		if limit, fits := tenTo(t.Precision - t.Scale).Int64(); fits {
			least, most = 1-limit, limit-1
		}
		set = func(_ *draw, b *row.Builder, i int, n int64) {
			value, _ := decimal.Of(n).Rescale(0, t.Scale)
			b.SetDecimal(i, value)
		}
	case t.Kind.IsNumber():
		set = func(_ *draw, b *row.Builder, i int, n int64) { b.SetFloat(i, narrow(t.Kind, float64(n))) }
	case t.Kind == types.String || t.Kind == types.Bytes:
		set = func(d *draw, b *row.Builder, i int, n int64) {
			d.scratch = strconv.AppendInt(d.scratch[:0], n, 10)
			b.SetBytes(i, d.scratch)
		}
	default:
		o.Refuse("kind", "there is no sequence of %v, only of numbers, strings and bytes", t)
	}
	o.Require("start")
	o.Require("end")
	start := within(o, "start", 0, least, most)
	if steps := uint64(within(o, "end", start, start, most) - start); steps < uint64(g.rows) {
		g.rows = int64(steps) + 1
	}
	return func(d *draw, b *row.Builder, i int) { set(d, b, i, start+d.index) }
}
