package formats

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"unsafe"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// A spelling is what options can change in how scalars are written.
type spelling struct {
	iso        bool // a T stands between a date and a time
	scientific bool // decimals lose their last zeros, and may get an exponent
}

// A printer adds the text of field i, which is not NULL.
type printer func(dst []byte, r row.Row, i int) []byte

// printer writes a scalar as CSV and JSON spell it, without quotes.
func (s spelling) printer(t types.Type) printer {
	switch t.Kind {
	case types.Boolean:
		return func(dst []byte, r row.Row, i int) []byte { return strconv.AppendBool(dst, r.Word(i) != 0) }
	case types.Decimal:
		if s.scientific {
			return func(dst []byte, r row.Row, i int) []byte { return appendScientific(dst, r.Decimal(i), t.Scale) }
		}
		return func(dst []byte, r row.Row, i int) []byte { return r.Decimal(i).Append(dst, t.Scale) }
	case types.Float:
		return func(dst []byte, r row.Row, i int) []byte { return text.AppendFloat(dst, r.Float(i), 32) }
	case types.Double:
		return func(dst []byte, r row.Row, i int) []byte { return text.AppendFloat(dst, r.Float(i), 64) }
	case types.String:
		return func(dst []byte, r row.Row, i int) []byte { return append(dst, r.Text(i)...) }
	case types.Bytes:
		return func(dst []byte, r row.Row, i int) []byte {
			return base64.StdEncoding.AppendEncode(dst, view(r.Text(i)))
		}
	case types.Date:
		return func(dst []byte, r row.Row, i int) []byte { return text.AppendDate(dst, r.Word(i)) }
	case types.Time:
		return func(dst []byte, r row.Row, i int) []byte { return appendTime(dst, r.Word(i)) }
	case types.Timestamp:
		return func(dst []byte, r row.Row, i int) []byte { return s.appendTimestamp(dst, r.Word(i)) }
	case types.TimestampLTZ:
		return func(dst []byte, r row.Row, i int) []byte { return append(s.appendTimestamp(dst, r.Word(i)), 'Z') }
	case types.Duration:
		return func(dst []byte, r row.Row, i int) []byte { return strconv.AppendInt(dst, r.Word(i)/calendar.Milli, 10) }
	}
	return func(dst []byte, r row.Row, i int) []byte { return strconv.AppendInt(dst, r.Word(i), 10) }
}

// view returns the bytes of s, which must not be changed.
func view(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// appendTime writes as much of a fraction as there is.
func appendTime(dst []byte, micros int64) []byte {
	if micros%calendar.Second == 0 {
		return text.AppendTime(dst, micros, 0)
	}
	return bytes.TrimRight(text.AppendTime(dst, micros, types.MaxTimePrecision), "0")
}

func (s spelling) appendTimestamp(dst []byte, micros int64) []byte {
	days, between := calendar.FloorDiv(micros, calendar.Day), byte(' ')
	if s.iso {
		between = 'T'
	}
	return appendTime(append(text.AppendDate(dst, days), between), micros-days*calendar.Day)
}

// appendScientific spells x as Java does a BigDecimal without trailing zeros: 1.5, 1E+2, 1.2E-7.
func appendScientific(dst []byte, x decimal.Int, scale int) []byte {
	if x == (decimal.Int{}) {
		return append(dst, '0')
	}
	start := len(dst)
	dst = x.Append(dst, 0)
	first := start
	if dst[first] == '-' {
		first++
	}
	exponent := len(dst) - first - 1 - scale
	dst = bytes.TrimRight(dst, "0")
	digits := len(dst) - first
	if exponent >= digits || exponent < -6 {
		if digits > 1 {
			dst = slices.Insert(dst, first+1, '.')
		}
		if dst = append(dst, 'E'); exponent > 0 {
			dst = append(dst, '+')
		}
		return strconv.AppendInt(dst, int64(exponent), 10)
	}
	switch {
	case exponent < 0:
		return slices.Insert(dst, first, view("0.00000"[:1-exponent])...)
	case exponent+1 < digits:
		return slices.Insert(dst, first+exponent+1, '.')
	}
	return dst
}
