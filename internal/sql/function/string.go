package function

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// These make strings from strings.

func init() {
	declare("|| CONCAT", "STRING|BYTES...", concatTexts)
	declareRowwise("CONCAT_WS", "STRING, STRING?...", sqlString, concatSeparated)
	declareRowwise("UPPER", "STRING", sqlString, func(a *operands) (string, error) { return a.recase('a', unicode.UpperCase) })
	declareRowwise("LOWER", "STRING", sqlString, func(a *operands) (string, error) { return a.recase('A', unicode.LowerCase) })
	declareRowwise("INITCAP", "STRING", sqlString, initCap)
	declareRowwise("REPLACE", "STRING, STRING, STRING", sqlString, replaceText)
	declareRowwise("OVERLAY", "STRING, STRING, INT, [INT]", sqlString, overlayText)
	declareRowwise("LPAD", "STRING, INT, STRING", sqlString, func(a *operands) (string, error) { return a.pad(true) })
	declareRowwise("RPAD", "STRING, INT, STRING", sqlString, func(a *operands) (string, error) { return a.pad(false) })
	declareRowwise("TRANSLATE", "STRING, STRING?, STRING", sqlString, translateText)
	declareRowwise("REPEAT", "STRING, INT", sqlString, func(a *operands) (string, error) {
		buf, err := appendRepeated(a.buf, a.text(0), a.count(1))
		if err != nil {
			return "", err
		}
		return a.keep(buf)
	})
	declareRowwise("REVERSE", "STRING", sqlString, func(a *operands) (string, error) {
		buf := a.buf
		for s := a.text(0); s != ""; {
			_, size := utf8.DecodeLastRuneInString(s)
			buf, s = append(buf, s[len(s)-size:]...), s[:len(s)-size]
		}
		return a.keep(buf)
	})
	declareRowwise("CHR", "INT", sqlString, func(a *operands) (string, error) {
		if a.word(0) < 0 {
			return "", nil
		}
		return a.keep(utf8.AppendRune(a.buf, rune(a.word(0)&math.MaxUint8)))
	})
	declare("ELT", "INT, STRING|BYTES?...", func(c fitted) (*expr.Expr, error) {
		return rowwise(c, textTypeOf(c.args), func(a *operands) (string, error) {
			if k := a.count(0); k > 0 && a.has(k) && !a.null(k) {
				return a.text(k), nil
			}
			return "", expr.ErrNull
		})
	})
}

// textTypeOf returns BYTES if some argument is, and else STRING.
func textTypeOf(args []*expr.Expr) types.Type {
	for _, arg := range args {
		if arg.Type.Kind == types.Bytes {
			return types.Of(types.Bytes)
		}
	}
	return sqlString
}

func concatTexts(c fitted) (*expr.Expr, error) {
	return rowwise(c, textTypeOf(c.args), func(a *operands) (string, error) {
		size := 0
		for k := range a.args {
			size += len(a.text(k))
		}
		if size > row.MaxSize {
			return "", errTooLarge
		}
		out := a.arena.Take(size)[:0]
		for k := range a.args {
			out = append(out, a.text(k)...)
		}
		return row.Seal(out), nil
	})
}

func concatSeparated(a *operands) (string, error) {
	buf, separator := a.buf, ""
	for k := 1; a.has(k) && len(buf) <= row.MaxSize; k++ {
		if !a.null(k) {
			buf, separator = append(append(buf, separator...), a.text(k)...), a.text(0)
		}
	}
	return a.keep(buf)
}

// recase changes the case of argument 0, in which the ASCII letters from first on are wrong.
func (a *operands) recase(first byte, to int) (string, error) {
	s, i := a.text(0), 0
	for i < len(s) && s[i] < utf8.RuneSelf && s[i]-first >= 26 {
		i++
	}
	if i == len(s) {
		return s, nil
	}
	buf := append(a.buf, s...)
	for ; i < len(buf) && buf[i] < utf8.RuneSelf; i++ {
		if buf[i]-first < 26 {
			buf[i] ^= 'a' - 'A'
		}
	}
	buf = buf[:i]
	for at, r := range s[i:] {
		switch {
		case r == 'ß' && to == unicode.UpperCase:
			buf = append(buf, "SS"...)
		case r == 'İ' && to == unicode.LowerCase:
			buf = append(buf, "i\u0307"...)
		case r == 'Σ' && to == unicode.LowerCase && endsWord(s[:i+at], s[i+at+len("Σ"):]):
			buf = append(buf, "ς"...)
		default:
			buf = utf8.AppendRune(buf, unicode.To(to, r))
		}
	}
	return a.keep(buf)
}

// endsWord reports whether the letter between two texts is the last of several.
func endsWord(before, after string) bool {
	previous, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	return unicode.IsLetter(previous) && !unicode.IsLetter(next)
}

func isASCIILetter(c byte) bool { return c|0x20-'a' < 26 }
func isASCIIAlnum(c byte) bool  { return isASCIILetter(c) || c-'0' < 10 }

func initCap(a *operands) (string, error) {
	buf := append(a.buf, a.text(0)...)
	for i, c := range buf {
		if isASCIILetter(c) {
			if buf[i] = c | 0x20; i == 0 || !isASCIIAlnum(buf[i-1]) {
				buf[i] -= 0x20
			}
		}
	}
	return a.keep(buf)
}

func replaceText(a *operands) (string, error) {
	s, old, with, buf := a.text(0), a.text(1), a.text(2), a.buf
	if !strings.Contains(s, old) {
		return s, nil
	}
	if old == "" && s != "" { // it is found on both sides of every character
		buf = append(buf, with...)
	}
	for piece := range strings.SplitSeq(s, old) {
		if buf = append(append(buf, piece...), with...); len(buf)-len(with) > row.MaxSize {
			return "", errTooLarge
		}
	}
	switch {
	case old != "":
		buf = buf[:len(buf)-len(with)]
	case s == "":
		return with, nil
	}
	return a.keep(buf)
}

func overlayText(a *operands) (string, error) {
	s, with, from := a.text(0), a.text(1), a.count(2)
	at := runeOffset(s, from-1)
	if from < 1 || at == len(s) {
		return s, nil
	}
	buf := append(append(a.buf, s[:at]...), with...)
	if n := a.countOr(3, utf8.RuneCountInString(with)); n > 0 { // Flink drops the rest otherwise
		buf = append(buf, s[at+runeOffset(s[at:], n):]...)
	}
	return a.keep(buf)
}

func appendRepeated(dst []byte, s string, n int) ([]byte, error) {
	if int64(len(s))*int64(n) > row.MaxSize {
		return nil, errTooLarge
	}
	for ; n > 0 && s != ""; n-- {
		dst = append(dst, s...)
	}
	return dst, nil
}

func (a *operands) pad(left bool) (string, error) {
	s, n, filler, buf := a.text(0), a.count(1), a.text(2), a.buf
	if n < 0 || filler == "" {
		return "", expr.ErrNull
	}
	short, cycle := n-utf8.RuneCountInString(s), utf8.RuneCountInString(filler)
	if short <= 0 {
		return s[:runeOffset(s, n)], nil
	}
	if !left {
		buf, s = append(buf, s...), ""
	}
	buf, err := appendRepeated(buf, filler, short/cycle)
	if err != nil {
		return "", err
	}
	return a.keep(append(append(buf, filler[:runeOffset(filler, short%cycle)]...), s...))
}

func translateText(a *operands) (string, error) {
	if a.null(1) {
		return a.text(0), nil
	}
	from, buf := a.text(1), a.buf
	for _, r := range a.text(0) {
		if at := strings.IndexRune(from, r); at < 0 {
			buf = utf8.AppendRune(buf, r)
		} else if !a.null(2) {
			buf = append(buf, substringOf(a.text(2), utf8.RuneCountInString(from[:at])+1, 1)...)
		}
	}
	return a.keep(buf)
}
