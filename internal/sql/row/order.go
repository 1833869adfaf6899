package row

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"strings"

	"github.com/weir/weir/internal/sql/types"
)

const signBit = 1 << 63

// AppendOrdered appends bytes that sort as field i does, with NULL first and NaN last, and that
// begin no other value's. Equal values, such as the two zeros, have equal bytes.
func AppendOrdered(dst []byte, r Row, i int, t types.Type) []byte {
	if r.IsNull(i) {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch t.Kind {
	case types.Float, types.Double:
		bits := math.Float64bits(Canonical(r.Float(i)))
		return binary.BigEndian.AppendUint64(dst, bits^(uint64(int64(bits)>>63)|signBit))
	case types.Decimal:
		d := r.Decimal(i)
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(d.Hi)^signBit), d.Lo)
	case types.Row:
		for j, f := range t.Fields {
			dst = AppendOrdered(dst, r.Row(i), j, f.Type)
		}
		return dst
	case types.Array:
		array := r.Row(i)
		for j := range array.Len() {
			dst = AppendOrdered(append(dst, 1), array, j+1, t.Elem())
		}
		return append(dst, 0)
	case types.String, types.Bytes, types.Map, types.Raw:
		return append(append(dst, strings.ReplaceAll(r.Text(i), "\x00", "\x00\xff")...), 0, 0)
	}
	return binary.BigEndian.AppendUint64(dst, uint64(r.Word(i))^signBit)
}

// Canonical returns the one float that stands for all that group with f.
func Canonical(f float64) float64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.NaN()
	}
	return f
}

// A SortKey is one field by which rows are sorted.
type SortKey struct {
	Field                  int
	Type                   types.Type
	Descending, NullsFirst bool
}

// AppendSorted appends bytes that sort as rows do by the keys.
func AppendSorted(dst []byte, r Row, keys []SortKey) []byte {
	for i := range keys {
		k, from := &keys[i], len(dst)
		dst = AppendOrdered(dst, r, k.Field, k.Type)
		if !k.NullsFirst {
			dst[from] ^= 1
		}
		for j := from + 1; k.Descending && j < len(dst); j++ {
			dst[j] = ^dst[j]
		}
	}
	return dst
}

// Compare returns the order of two rows, which is that of the bytes of [AppendSorted].
func Compare(a, b Row, keys []SortKey) int {
	for i := range keys {
		k, order := &keys[i], 0
		switch aNull, bNull := a.IsNull(k.Field), b.IsNull(k.Field); {
		case aNull && bNull:
		case aNull != bNull && aNull == k.NullsFirst:
			return -1
		case aNull != bNull:
			return 1
		case k.Type.Kind.Form() == types.AsWord:
			order = cmp.Compare(a.Word(k.Field), b.Word(k.Field))
		case k.Type.Kind == types.String:
			order = strings.Compare(a.Text(k.Field), b.Text(k.Field))
		default:
			var x, y [32]byte
			order = bytes.Compare(AppendOrdered(x[:0], a, k.Field, k.Type), AppendOrdered(y[:0], b, k.Field, k.Type))
		}
		if order != 0 && k.Descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}
