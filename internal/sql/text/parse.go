package text

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// NewParser returns a function, for one goroutine, that sets field i to s cast to a type that is
// not nested. The builder uses s until the row ends. The zone is used only for a TIMESTAMP_LTZ.
func NewParser(t types.Type, zone *time.Location) func(s string, b *row.Builder, i int) error {
	switch {
	case t.Kind == types.String || t.Kind == types.Bytes:
		return func(s string, b *row.Builder, i int) error {
			b.SetText(i, Fit(s, t, nil))
			return nil
		}
	case t.Kind == types.Decimal:
		return setting(func(s string) (decimal.Int, error) { return ParseDecimal(s, t) }, (*row.Builder).SetDecimal)
	case t.Kind.Form() == types.AsFloat:
		return setting(func(s string) (float64, error) { return ParseFloat(s, t.Kind) }, (*row.Builder).SetFloat)
	}
	return setting(NewWordParser(t, zone), (*row.Builder).SetWord)
}

func setting[T row.Value](parse func(string) (T, error), set func(*row.Builder, int, T)) func(string, *row.Builder, int) error {
	return func(s string, b *row.Builder, i int) error {
		v, err := parse(s)
		if err == nil {
			set(b, i, v)
		}
		return err
	}
}

// NewWordParser is [NewParser] for a type that is held as a word.
func NewWordParser(t types.Type, location *time.Location) func(string) (int64, error) {
	switch t.Kind {
	case types.Boolean:
		return parseBoolean
	case types.TinyInt, types.SmallInt, types.Int, types.BigInt:
		return func(s string) (int64, error) { return parseInteger(s, t.Kind) }
	case types.Date:
		return ParseDate
	case types.Time, types.Timestamp, types.TimestampLTZ:
		zone := calendar.In(location)
		parse := func(s string) (int64, error) { return parseTimestamp(s, false) }
		if t.Kind == types.Time {
			parse = ParseTime
		}
		return func(s string) (int64, error) {
			micros, err := parse(s)
			if err == nil && t.Kind == types.TimestampLTZ {
				micros = zone.Instant(micros)
			}
			return Truncate(micros, t.Precision), err
		}
	case types.Months:
		return parseMonths
	case types.Duration:
		return parseDuration
	}
	return func(s string) (int64, error) { return 0, invalid(s, t.Kind, "no text stands for one") }
}

// maxQuoted is the most bytes of a value that an error shows.
const maxQuoted = 64

// A parseError puts off its formatting, since TRY_CAST never reads it.
type parseError struct {
	value  string
	as     fmt.Stringer
	reason string
}

func invalid(s string, as fmt.Stringer, reason string) error {
	if len(s) > maxQuoted {
		s = strings.ToValidUTF8(s[:maxQuoted], "") + "…"
	}
	return &parseError{strings.Clone(s), as, reason}
}

func (e *parseError) Error() string {
	return fmt.Sprintf("cannot read %q as %v: %s", e.value, e.as, e.reason)
}

// trim drops spaces and control characters from both ends, as Java does.
func trim(s string) string {
	for s != "" && s[0] <= ' ' {
		s = s[1:]
	}
	for s != "" && s[len(s)-1] <= ' ' {
		s = s[:len(s)-1]
	}
	return s
}

func parseBoolean(s string) (int64, error) {
	for i, word := range [...]string{"false", "true", "f", "t", "0", "1", "no", "yes", "n", "y"} {
		if len(s) == len(word) && strings.EqualFold(s, word) {
			return int64(i & 1), nil
		}
	}
	return 0, invalid(s, types.Boolean, "it is neither true nor false")
}

// parseInteger drops any fraction.
func parseInteger(s string, k types.Kind) (int64, error) {
	in := scanner{rest: trim(s)}
	negative := in.sign()
	whole, fraction := in.digits(), ""
	if in.skip('.') {
		fraction = in.digits()
	}
	if !in.done() || len(whole)+len(fraction) == 0 {
		return 0, invalid(s, k, "it is not a whole number")
	}
	var n uint64
	for i := range len(whole) {
		n = 10*min(n, 1e18) + uint64(whole[i]-'0') // one that is too long stays too great
	}
	switch least, greatest := k.Range(); {
	case negative && n <= -uint64(least):
		return -int64(n), nil
	case !negative && n <= uint64(greatest):
		return int64(n), nil
	}
	return 0, invalid(s, k, "it is out of range")
}

// ParseDecimal reads a DECIMAL, and rounds it half up.
func ParseDecimal(s string, t types.Type) (decimal.Int, error) {
	x, err := decimal.Parse(trim(s), t.Precision, t.Scale)
	if err != nil {
		return x, invalid(s, t, err.Error())
	}
	return x, nil
}

// ParseFloat reads a FLOAT or a DOUBLE as Java does. One that is too great is infinite.
func ParseFloat(s string, k types.Kind) (float64, error) {
	number := trim(s)
	switch number {
	case "NaN", "+NaN", "-NaN":
		return math.NaN(), nil
	case "Infinity", "+Infinity":
		return math.Inf(1), nil
	case "-Infinity":
		return math.Inf(-1), nil
	}
	if n := len(number) - 1; n > 0 && (number[n]|0x20 == 'd' || number[n]|0x20 == 'f') {
		number = number[:n]
	}
	// Go would also take "inf", "nan" and 0x1_0p0.
	if n := len(number) - 1; n >= 0 && number[n] <= '9' && !strings.Contains(number, "_") {
		if f, err := strconv.ParseFloat(number, Bits(k)); err == nil || errors.Is(err, strconv.ErrRange) {
			return f, nil
		}
	}
	return 0, invalid(s, k, "it is not a number")
}

// Fit cuts a STRING or BYTES to the length of its type, and pads a CHAR or a BINARY. The arena may be nil.
func Fit(s string, t types.Type, arena *row.Arena) string {
	if t.Precision == 0 || !t.Fixed && len(s) <= t.Precision {
		return s
	}
	end, length, pad := min(len(s), t.Precision), min(len(s), t.Precision), byte(0)
	if t.Kind == types.String {
		for end, length, pad = 0, 0, ' '; end < len(s) && length < t.Precision; length++ {
			_, size := utf8.DecodeRuneInString(s[end:])
			end += size
		}
	}
	if !t.Fixed || length == t.Precision {
		return s[:end]
	}
	if arena == nil {
		return s + strings.Repeat(string(rune(pad)), t.Precision-length)
	}
	padded := arena.Take(end + t.Precision - length)
	for i := copy(padded, s); i < len(padded); i++ {
		padded[i] = pad
	}
	return row.Seal(padded)
}
