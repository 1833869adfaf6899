package text

import (
	"strings"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/types"
)

// Truncate rounds a time down to some digits of a second.
func Truncate(micros int64, precision int) int64 {
	unit := [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}[min(precision, types.MaxTimePrecision)]
	return calendar.FloorDiv(micros, unit) * unit
}

// ParseDate reads yyyy-M-d, yyyy-M or yyyy, and ignores what follows a space.
func ParseDate(s string) (days int64, err error) {
	date, _, _ := strings.Cut(trim(s), " ")
	in := scanner{rest: date}
	days = in.date(true)
	return in.result(days, s, types.Date, "it is not a date such as 2024-12-31")
}

// ParseTime reads H:m:s with any fraction, H:m or H.
func ParseTime(s string) (micros int64, err error) {
	in := scanner{rest: trim(s)}
	micros = in.clock(true)
	return in.result(micros, s, types.Time, "it is not a time such as 23:59:59.999")
}

// ParseTimestamp reads yyyy-M-d, and perhaps a space and H:m:s with any fraction. Unlike a cast,
// it also takes ISO 8601's T, after which the seconds may be missing.
func ParseTimestamp(s string) (micros int64, err error) { return parseTimestamp(s, true) }

func parseTimestamp(s string, iso bool) (micros int64, err error) {
	in := scanner{rest: trim(s)}
	if micros = in.date(false) * calendar.Day; in.skip(' ') {
		micros += in.clock(false)
	} else if iso && in.skip('T') {
		micros += in.clock(true)
	}
	return in.result(micros, s, types.Timestamp, "it is not a timestamp such as 2024-12-31 23:59:59.999")
}

func parseMonths(s string) (int64, error) {
	in := scanner{rest: trim(s)}
	negative := in.sign()
	months := 12*in.number(0, 9999) + in.next('-', false, 0, 11)
	if negative {
		months = -months
	}
	return in.result(months, s, types.Months, "it is not an interval such as +1-06")
}

func parseDuration(s string) (int64, error) {
	in := scanner{rest: trim(s)}
	negative := in.sign()
	micros := in.number(0, 999999) * calendar.Day
	in.bad = in.bad || !in.skip(' ')
	if micros += in.clock(false); negative {
		micros = -micros
	}
	return in.result(micros, s, types.Duration, "it is not an interval such as +1 12:00:00.000")
}

// A scanner reads on after a mistake, so that only its end needs a check.
type scanner struct {
	rest string
	bad  bool
}

func (in *scanner) done() bool { return !in.bad && in.rest == "" }

func (in *scanner) result(v int64, s string, k types.Kind, reason string) (int64, error) {
	if !in.done() {
		return 0, invalid(s, k, reason)
	}
	return v, nil
}

func (in *scanner) skip(c byte) bool {
	if in.rest == "" || in.rest[0] != c {
		return false
	}
	in.rest = in.rest[1:]
	return true
}

func (in *scanner) sign() (negative bool) { return !in.skip('+') && in.skip('-') }

func (in *scanner) digits() string {
	s, n := in.rest, 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	in.rest = s[n:]
	return s[:n]
}

func (in *scanner) number(least, greatest int64) (n int64) {
	digits := in.digits()
	for i := 0; i < len(digits) && n <= greatest; i++ {
		n = 10*n + int64(digits[i]-'0')
	}
	in.bad = in.bad || digits == "" || n < least || n > greatest
	return n
}

// next reads a separator and a number. If they are optional and missing, the number is the least.
func (in *scanner) next(separator byte, optional bool, least, greatest int64) int64 {
	if in.skip(separator) {
		return in.number(least, greatest)
	}
	in.bad = in.bad || !optional
	return least
}

func (in *scanner) date(partial bool) (days int64) {
	year, month, day := in.number(0, 9999), in.next('-', partial, 1, 12), in.next('-', partial, 1, 31)
	t := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	in.bad = in.bad || day > 28 && t.Day() != int(day)
	return t.Unix() / (calendar.Day / calendar.Second)
}

func (in *scanner) clock(partial bool) (micros int64) {
	micros = in.number(0, 23)*calendar.Hour + in.next(':', partial, 0, 59)*calendar.Minute
	seconds := strings.HasPrefix(in.rest, ":")
	if micros += in.next(':', partial, 0, 59) * calendar.Second; seconds && in.skip('.') {
		fraction := in.digits()
		for i, unit := 0, int64(calendar.Second/10); i < len(fraction) && unit > 0; i, unit = i+1, unit/10 {
			micros += unit * int64(fraction[i]-'0')
		}
	}
	return micros
}
