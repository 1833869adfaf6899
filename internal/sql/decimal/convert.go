package decimal

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"
)

// The errors of [Parse].
var (
	ErrSyntax = errors.New("it is not a number")
	ErrRange  = errors.New("it has too many digits before the point")
)

// Parse reads a number such as -1.50 or 2e3, and rounds it half up to a scale.
func Parse(s string, precision, scale int) (Int, error) {
	negative := strings.HasPrefix(s, "-")
	if negative || strings.HasPrefix(s, "+") {
		s = s[1:]
	}
	whole, s := leadingDigits(s)
	fraction := ""
	if strings.HasPrefix(s, ".") {
		fraction, s = leadingDigits(s[1:])
	}
	keep := int64(len(whole) + scale) // of the digits, those that come before the place of rounding
	if s != "" && s[0]|0x20 == 'e' {
		exponent, err := strconv.ParseInt(s[1:], 10, 32)
		if err != nil {
			return Int{}, ErrSyntax
		}
		keep, s = keep+exponent, ""
	}
	if s != "" || len(whole)+len(fraction) == 0 {
		return Int{}, ErrSyntax
	}
	var m magnitude
	for _, digits := range [...]string{whole, fraction} {
		for i := 0; i < len(digits) && keep >= 0; i, keep = i+1, keep-1 {
			switch digit := uint64(digits[i] - '0'); {
			case keep == 0:
				m = m.plus(digit / 5)
			case m.hi == 0 && m.lo < 1e18:
				m.lo = 10*m.lo + digit
			case m.less(powers[len(powers)-2]):
				m, _ = m.shifted(1)
				m = m.plus(digit)
			default:
				return Int{}, ErrRange
			}
		}
	}
	m, ok := m.shifted(int(max(keep, 0)))
	if !ok || !m.less(powers[precision]) {
		return Int{}, ErrRange
	}
	x, _ := m.signed(negative)
	return x, nil
}

func leadingDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && s[n]-'0' <= 9 {
		n++
	}
	return s[:n], s[n:]
}

// Append appends x with all the digits of its scale, and no exponent.
func (x Int) Append(dst []byte, scale int) []byte {
	var buf [40]byte
	at, m := len(buf), x.magnitude()
	for m.hi != 0 {
		var digit magnitude
		m, digit = m.divide(powers[1])
		at--
		buf[at] = '0' + byte(digit.lo)
	}
	for n := m.lo; n != 0 || len(buf)-at <= scale; n /= 10 {
		at--
		buf[at] = '0' + byte(n%10)
	}
	if x.Hi < 0 {
		dst = append(dst, '-')
	}
	point := len(buf) - scale
	if dst = append(dst, buf[at:point]...); scale > 0 {
		dst = append(append(dst, '.'), buf[point:]...)
	}
	return dst
}

// Float returns the float that is nearest to x at a scale, which may be negative.
func (x Int) Float(scale int) float64 {
	if m := x.magnitude(); m.hi == 0 && m.lo <= 1<<53 && 0 <= scale && scale <= 22 { // both are exact floats
		return float64(int64(x.Lo)) / math.Pow10(scale)
	}
	var buf [64]byte
	f, _ := strconv.ParseFloat(string(strconv.AppendInt(append(x.Append(buf[:0], 0), 'e'), int64(-scale), 10)), 64) // out of range is infinite
	return f
}

// Shortest returns the fewest digits that stand for a finite float, and their scale, which may be negative.
func Shortest(f float64) (x Int, scale int) {
	var buf [32]byte
	digits, power, _ := bytes.Cut(strconv.AppendFloat(buf[:0], math.Abs(f), 'e', -1, 64), []byte("e"))
	exponent, _ := strconv.Atoi(string(power))
	for _, c := range digits {
		if c != '.' {
			x.Lo, scale = 10*x.Lo+uint64(c-'0'), scale+1
		}
	}
	if f < 0 {
		x = x.Neg()
	}
	return x, scale - 1 - exponent
}

// FromFloat rounds f half up as it is spelt, so that 2.675 becomes 2.68, and reports whether that fits.
func FromFloat(f float64, precision, scale int) (Int, bool) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Int{}, false
	}
	x, from := Shortest(f)
	x, ok := x.Rescale(from, scale)
	return x, ok && x.Fits(precision)
}
