package function

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

const maxTemplate = 64 << 10 // bytes

// A template is a format of Java's Formatter: directives, and the text after the last.
type template struct {
	directives []directive
	rest       string
}

type directive struct {
	before, flags    string
	arg              int
	width, precision int // -1 if there is none
	verb             byte
	upper            bool
}

var directiveSyntax = regexp.MustCompile(`^(?:([1-9]\d{0,5})\$)?([-+ 0,]*)(\d{1,6})?(?:\.(\d{1,6}))?([sSbBcCdoxXfeEn%])`)

func init() { declare("PRINTF", "TEMPLATE, [ANY?...]", printFormatted) }

func compileTemplate(source string) (*template, error) {
	if len(source) > maxTemplate {
		return nil, fmt.Errorf("the format is longer than %d bytes", maxTemplate)
	}
	t, next := &template{rest: source}, 1
	for {
		before, after, found := strings.Cut(t.rest, "%")
		if !found {
			return t, nil
		}
		m := directiveSyntax.FindStringSubmatch(after)
		if m == nil {
			return nil, fmt.Errorf("the format %.200q is not valid at %.20q: it takes the flags -+ 0, and the conversions s b c d o x f e n %%", source, "%"+after)
		}
		d := directive{before: before, flags: m[2], width: numberOr(m[3], -1), precision: numberOr(m[4], -1)}
		if d.verb = strings.ToLower(m[5])[0]; d.verb != '%' && d.verb != 'n' {
			d.arg, d.upper = numberOr(m[1], next), d.verb != m[5][0]
			next += int(wordOf(m[1] == ""))
		}
		t.directives, t.rest = append(t.directives, d), after[len(m[0]):]
	}
}

// printFormatted is NULL if a value is missing, or does not suit its directive.
func printFormatted(c fitted) (*expr.Expr, error) {
	usesZone := false
	for _, arg := range c.args {
		usesZone = usesZone || castUsesZone(arg.Type, sqlString)
	}
	c.zoned(usesZone)
	return rowwise(c, sqlString, func(a *operands) (string, error) {
		t, err := a.templates.get(a.text(0), compileTemplate)
		if err != nil {
			return "", err
		}
		buf := a.buf
		for _, d := range t.directives {
			if !a.has(d.arg) {
				return "", expr.ErrNull
			}
			value, ok := d.spell(a, c.args[d.arg].Type)
			if !ok {
				return "", expr.ErrNull
			}
			if buf = d.appendPadded(append(buf, d.before...), value); len(buf) > row.MaxSize {
				return "", errTooLarge
			}
		}
		return a.keep(append(buf, t.rest...))
	})
}

func (d directive) has(flag rune) bool { return strings.ContainsRune(d.flags, flag) }

// spell returns the directive's value without its padding, and whether it takes type t.
func (d directive) spell(a *operands, t types.Type) (string, bool) {
	value, k := a.single(d.arg), t.Kind
	var s string
	switch {
	case d.verb == '%':
		return "%", true
	case d.verb == 'n':
		return "\n", true
	case d.verb == 'b':
		s = strconv.FormatBool(!value.IsNull(0) && (k != types.Boolean || value.Word(0) != 0))
	case value.IsNull(0):
		s = "null"
	case d.verb == 's' && k == types.Boolean:
		s = strconv.FormatBool(value.Word(0) != 0)
	case d.verb == 's':
		s = string(text.Append(nil, value, 0, t, &a.zone))
	default:
		return d.spellNumber(value, t)
	}
	if d.precision >= 0 {
		s = s[:runeOffset(s, d.precision)]
	}
	return s, true
}

func (d directive) spellNumber(value row.Row, t types.Type) (string, bool) {
	switch k, fractional := t.Kind, d.verb == 'f' || d.verb == 'e'; {
	case fractional && k == types.Decimal:
		return d.signed(value.Decimal(0).Sign() < 0, d.fraction(value.Decimal(0).Abs(), t.Scale)), true
	case fractional && k.Form() == types.AsFloat:
		v := value.Float(0)
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return string(text.AppendFloat(nil, v, 64)), true
		}
		return d.signed(math.Signbit(v), d.fraction(decimal.Shortest(math.Abs(v)))), true
	case fractional || !k.IsInteger():
		return "", false
	}
	n := value.Word(0)
	switch bits := uint64(n) << spareBits(t.Kind) >> spareBits(t.Kind); d.verb {
	case 'c':
		return string(rune(n)), 0 <= n && n <= utf8.MaxRune
	case 'o':
		return d.zeroFilled("", strconv.FormatUint(bits, 8)), true
	case 'x':
		return d.zeroFilled("", strconv.FormatUint(bits, 16)), true
	}
	return d.signed(n < 0, strings.TrimPrefix(strconv.FormatInt(n, 10), "-")), true
}

// fraction rounds half up as the number is spelt. Go's fmt would round its binary value to even.
func (d directive) fraction(x decimal.Int, scale int) string {
	places, exponent := d.precision, 0
	if places < 0 {
		places = 6
	}
	if d.verb == 'e' && x.Sign() != 0 {
		exponent = len(x.Append(nil, 0)) - 1 - scale
	}
	if scale += exponent; scale > places {
		x, scale = x.Drop(scale-places, decimal.HalfUp), places
	}
	digits := string(x.Append(nil, 0)) + strings.Repeat("0", places-scale)
	digits = strings.Repeat("0", max(places+1-len(digits), 0)) + digits
	if d.verb == 'e' && len(digits) > places+1 { // it has been rounded up to ten
		digits, exponent = digits[:places+1], exponent+1
	}
	if point := len(digits) - places; places > 0 {
		digits = digits[:point] + "." + digits[point:]
	}
	if d.verb == 'e' {
		return fmt.Sprintf("%se%+03d", digits, exponent)
	}
	return digits
}

func (d directive) signed(negative bool, digits string) string {
	if d.has(',') {
		for at := strings.IndexAny(digits+".", ".e") - 3; at > 0; at -= 3 {
			digits = digits[:at] + "," + digits[at:]
		}
	}
	switch {
	case negative:
		return d.zeroFilled("-", digits)
	case d.has('+'):
		return d.zeroFilled("+", digits)
	case d.has(' '):
		return d.zeroFilled(" ", digits)
	}
	return d.zeroFilled("", digits)
}

func (d directive) zeroFilled(sign, digits string) string {
	if d.has('0') {
		sign += strings.Repeat("0", max(d.width-len(sign)-len(digits), 0))
	}
	return sign + digits
}

func (d directive) appendPadded(dst []byte, value string) []byte {
	if d.upper {
		value = strings.ToUpper(value)
	}
	blanks := bytes.Repeat([]byte{' '}, max(d.width-utf8.RuneCountInString(value), 0))
	if d.has('-') {
		return append(append(dst, value...), blanks...)
	}
	return append(append(dst, blanks...), value...)
}
