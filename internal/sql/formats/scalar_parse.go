package formats

import (
	"encoding/base64"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

// A parser sets field i from text, which must stay as it is until the row ends.
type parser func(s string, b *row.Builder, i int) error

// newParser reads a scalar as CSV and JSON spell it. It is stricter than a cast, which would cut
// 3.9 and a long string to fit, and take a number for a date or a time.
func newParser(t types.Type, zone *time.Location) parser {
	switch t.Kind {
	case types.Null:
		return func(string, *row.Builder, int) error { return nil }
	case types.String:
		return setString
	case types.Bytes:
		return base64Parser()
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Months, types.Duration:
		return integerParser(t)
	case types.Timestamp, types.TimestampLTZ:
		return timestampParser(t, zone)
	}
	cast, mark := text.NewParser(t, zone), map[types.Kind]string{types.Date: "-", types.Time: ":"}[t.Kind]
	return func(s string, b *row.Builder, i int) error {
		if !strings.Contains(s, mark) || cast(trim(s), b, i) != nil {
			return invalid(s, t)
		}
		return nil
	}
}

func invalid(s string, t types.Type) error { return refuse(s, "is not a valid %v", t) }

// trim is quick for text that has no blanks around it.
func trim(s string) string {
	if s != "" && s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return strings.TrimSpace(s)
}

func setString(s string, b *row.Builder, i int) error {
	if !utf8.ValidString(s) {
		return refuse(s, "is not UTF-8; save the input as UTF-8, or convert it with iconv")
	}
	b.SetText(i, s)
	return nil
}

func base64Parser() parser {
	var encoded, decoded []byte
	return func(s string, b *row.Builder, i int) (err error) {
		encoded = append(encoded[:0], strings.TrimRight(trim(s), "=")...)
		if decoded, err = base64.RawStdEncoding.AppendDecode(decoded[:0], encoded); err != nil {
			return refuse(s, "is not base64, as BYTES must be")
		}
		b.SetBytes(i, decoded)
		return nil
	}
}

// integerSetter checks the range of an integer. An interval is one of months or of milliseconds.
func integerSetter(t types.Type) func(n int64, b *row.Builder, i int) error {
	least, greatest, unit := int64(math.MinInt32), int64(math.MaxInt32), int64(1)
	if t.Kind.IsInteger() {
		least, greatest = t.Kind.Range()
	} else if t.Kind == types.Duration {
		least, greatest, unit = math.MinInt64/calendar.Milli, math.MaxInt64/calendar.Milli, calendar.Milli
	}
	return func(n int64, b *row.Builder, i int) error {
		if n < least || n > greatest {
			return outOfRange(n, t)
		}
		b.SetWord(i, n*unit)
		return nil
	}
}

func integerParser(t types.Type) parser {
	set := integerSetter(t)
	return func(s string, b *row.Builder, i int) error {
		if n, ok := shortNumber(s); ok {
			return set(n, b, i)
		}
		n, err := strconv.ParseInt(trim(s), 10, 64)
		switch {
		case errors.Is(err, strconv.ErrRange):
			return outOfRange(s, t)
		case err != nil:
			return invalid(s, t)
		}
		return set(n, b, i)
	}
}

// shortNumber reads text that is only digits, and too few to overflow.
func shortNumber(s string) (n int64, ok bool) {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return 0, false
		}
		n = 10*n + int64(s[i]-'0')
	}
	return n, s != "" && len(s) <= 18
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// timestampParser reads SQL's and ISO 8601's spellings. An instant without an offset is in the zone.
func timestampParser(t types.Type, location *time.Location) parser {
	zone := calendar.In(location)
	var buf []byte
	return func(s string, b *row.Builder, i int) error {
		clock, offset, zoned := cutOffset(trim(s))
		if at := len("2000-01-01"); len(clock) > at && clock[at] == 'T' {
			buf = append(buf[:0], clock...)
			if buf[at] = ' '; len(buf) == len("2000-01-01 00:00") {
				buf = append(buf, ":00"...)
			}
			clock = row.Seal(buf)
		}
		micros, err := text.ParseTimestamp(clock)
		switch {
		case err != nil:
			return invalid(s, t)
		case t.Kind == types.Timestamp && offset != 0:
			return refuse(s, "has an offset, which %v cannot hold; make the column a TIMESTAMP_LTZ", t)
		case t.Kind == types.TimestampLTZ && !zoned:
			micros = zone.Instant(micros)
		}
		b.SetWord(i, text.Truncate(micros-offset, t.Precision))
		return nil
	}
}

// cutOffset takes Z, +01, +0100 or +01:00 from the end of a timestamp.
func cutOffset(s string) (clock string, offset int64, found bool) {
	if clock, found = strings.CutSuffix(s, "Z"); found {
		return clock, 0, true
	}
	for at := len(s) - 3; at >= max(len(s)-6, len("2000-01-01 0:0")); at-- {
		if s[at] != '+' && s[at] != '-' {
			continue
		}
		hours, ok := shortNumber(s[at+1 : at+3])
		rest := strings.TrimPrefix(s[at+3:], ":")
		minutes, whole := shortNumber(rest)
		if !ok || hours > 18 || at+3 < len(s) && (!whole || len(rest) != 2 || minutes > 59) {
			break
		}
		if offset = hours*calendar.Hour + minutes*calendar.Minute; s[at] == '-' {
			offset = -offset
		}
		return trim(s[:at]), offset, true
	}
	return s, 0, false
}

// The days of the years 0 to 9999.
const minDay, maxDay = -719528, 2932896

func setDate(days int64, b *row.Builder, i int) error {
	if days < minDay || days > maxDay {
		return outOfRange(days, types.Of(types.Date))
	}
	b.SetWord(i, days)
	return nil
}
