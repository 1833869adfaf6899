// Package text spells SQL's values and reads them back, as Flink's casts to and from STRING do.
//
// Nothing here allocates for a value that is well formed, or keeps a string that it is given.
package text

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// Append appends field i. The zone is used only for a TIMESTAMP_LTZ.
func Append(dst []byte, r row.Row, i int, t types.Type, zone *calendar.Zone) []byte {
	switch {
	case r.IsNull(i):
		return append(dst, "NULL"...)
	case t.Kind.Form() == types.AsText:
		return AppendText(dst, r.Text(i), t, zone)
	case t.Kind.Form() == types.AsFloat:
		return AppendFloat(dst, r.Float(i), Bits(t.Kind))
	case t.Kind == types.Decimal:
		return r.Decimal(i).Append(dst, t.Scale)
	}
	return AppendWord(dst, r.Word(i), t, zone)
}

// AppendText is [Append] for a value that is held as text.
func AppendText(dst []byte, v string, t types.Type, zone *calendar.Zone) []byte {
	switch r := row.Row(v); t.Kind {
	case types.Row:
		dst = append(dst, '(')
		for i, f := range t.Fields {
			dst = Append(separate(dst, i), r, i, f.Type, zone)
		}
		return append(dst, ')')
	case types.Array:
		dst = append(dst, '[')
		for i := range r.Len() {
			dst = Append(separate(dst, i), r, i+1, t.Elem(), zone)
		}
		return append(dst, ']')
	case types.Map:
		dst = append(dst, '{')
		for i := range r.Len() {
			dst = append(Append(separate(dst, i), r, 2*i+1, t.Key(), zone), '=')
			dst = Append(dst, r, 2*i+2, t.Elem(), zone)
		}
		return append(dst, '}')
	case types.Raw:
		return append(hex.AppendEncode(append(dst, "x'"...), []byte(v)), '\'')
	case types.Bytes:
		v = strings.ToValidUTF8(v, string(utf8.RuneError))
	}
	return append(dst, v...)
}

func separate(dst []byte, i int) []byte {
	if i == 0 {
		return dst
	}
	return append(dst, ", "...)
}

// AppendWord is [Append] for a value that is held as a word.
func AppendWord(dst []byte, v int64, t types.Type, zone *calendar.Zone) []byte {
	switch t.Kind {
	case types.Boolean:
		return append(dst, [...]string{"FALSE", "TRUE"}[v&1]...)
	case types.Date:
		return AppendDate(dst, v)
	case types.Time: // unlike a timestamp, it keeps just one digit of a fraction that is all zeros
		dst = AppendTime(dst, v, t.Precision)
		for n := t.Precision; n > 1 && dst[len(dst)-1] == '0'; n-- {
			dst = dst[:len(dst)-1]
		}
		return dst
	case types.Timestamp:
		return AppendTimestamp(dst, v, t.Precision)
	case types.TimestampLTZ:
		return AppendTimestamp(dst, zone.Local(v), t.Precision)
	case types.Months:
		dst, n := appendSign(dst, v)
		return appendPadded(append(strconv.AppendUint(dst, n/12, 10), '-'), int64(n%12), 2)
	case types.Duration:
		dst, n := appendSign(dst, v)
		precision := 3
		if n%calendar.Milli != 0 {
			precision = types.MaxTimePrecision
		}
		return AppendTime(append(strconv.AppendUint(dst, n/calendar.Day, 10), ' '), int64(n%calendar.Day), precision)
	}
	return strconv.AppendInt(dst, v, 10)
}

func appendSign(dst []byte, v int64) (_ []byte, magnitude uint64) {
	if v < 0 {
		return append(dst, '-'), -uint64(v)
	}
	return append(dst, '+'), uint64(v)
}

// appendPadded appends the last digits of v, which is not negative.
func appendPadded(dst []byte, v int64, digits int) []byte {
	dst = append(dst, "000000"[:digits]...)
	for i := len(dst) - 1; i >= len(dst)-digits; i, v = i-1, v/10 {
		dst[i] += byte(v % 10)
	}
	return dst
}

// AppendDate appends yyyy-MM-dd.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*(calendar.Day/calendar.Second), 0).UTC().Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year/10000), 10)
	}
	dst = append(appendPadded(dst, int64(year), 4), '-')
	dst = append(appendPadded(dst, int64(month), 2), '-')
	return appendPadded(dst, int64(day), 2)
}

// AppendTime appends HH:mm:ss, and as many digits of a second as precision says.
func AppendTime(dst []byte, micros int64, precision int) []byte {
	dst = append(appendPadded(dst, micros/calendar.Hour, 2), ':')
	dst = append(appendPadded(dst, micros/calendar.Minute%60, 2), ':')
	if dst = appendPadded(dst, micros/calendar.Second%60, 2); precision == 0 {
		return dst
	}
	dst = appendPadded(append(dst, '.'), micros%calendar.Second, types.MaxTimePrecision)
	return dst[:len(dst)-max(types.MaxTimePrecision-precision, 0)]
}

// AppendTimestamp appends a date, a space and a time.
func AppendTimestamp(dst []byte, micros int64, precision int) []byte {
	days := calendar.FloorDiv(micros, calendar.Day)
	return AppendTime(append(AppendDate(dst, days), ' '), micros-days*calendar.Day, precision)
}

// Bits returns 32 for FLOAT, and 64 for DOUBLE.
func Bits(k types.Kind) int {
	if k == types.Float {
		return 32
	}
	return 64
}

// AppendFloat appends a float of 32 or 64 bits as Java spells it: 1.0, 0.001, 1.0E7, Infinity.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	from := len(dst)
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || 1e-3 <= size && size < 1e7:
		return withPoint(strconv.AppendFloat(dst, f, 'f', -1, bits), from)
	}
	dst = strconv.AppendFloat(dst, f, 'E', -1, bits)
	e := bytes.LastIndexByte(dst, 'E')
	exponent, _ := strconv.Atoi(row.Seal(dst[e+1:]))
	return strconv.AppendInt(append(withPoint(dst[:e], from), 'E'), int64(exponent), 10)
}

func withPoint(dst []byte, from int) []byte {
	if bytes.IndexByte(dst[from:], '.') < 0 {
		return append(dst, ".0"...)
	}
	return dst
}
