package function

import (
	"errors"
	"math"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// These measure strings, search them, and cut parts from them. Positions count code points from 1.

// javaDouble matches what Java reads as a double, but for the hexadecimal form.
var javaDouble = regexp.MustCompile(`^\s*[+-]?(NaN|Infinity|(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[fFdD]?)\s*$`)

func init() {
	declareRowwise("CHAR_LENGTH CHARACTER_LENGTH", "STRING", sqlInt, func(a *operands) (int64, error) {
		return int64(utf8.RuneCountInString(a.text(0))), nil
	})
	declareRowwise("ASCII", "STRING", sqlInt, func(a *operands) (int64, error) {
		if s := a.text(0); s != "" {
			return int64(int8(s[0])), nil // a Java byte, as in Flink
		}
		return 0, nil
	})
	declareRowwise("STARTSWITH", "STRING|BYTES, STRING|BYTES", expr.Boolean, func(a *operands) (int64, error) {
		return wordOf(strings.HasPrefix(a.text(0), a.text(1))), nil
	})
	declareRowwise("ENDSWITH", "STRING|BYTES, STRING|BYTES", expr.Boolean, func(a *operands) (int64, error) {
		return wordOf(strings.HasSuffix(a.text(0), a.text(1))), nil
	})
	declareRowwise("POSITION LOCATE", "STRING, STRING, [INT]", sqlInt, func(a *operands) (int64, error) {
		if a.text(0) == "" {
			return 1, nil
		}
		return nthPosition(a.text(1), a.text(0), max(a.countOr(2, 1), 1), 1), nil
	})
	declareRowwise("INSTR", "STRING, STRING, [INT], [INT]", sqlInt, func(a *operands) (int64, error) {
		if a.countOr(3, 1) < 1 {
			return 0, errors.New("INSTR counts appearances from 1")
		}
		return nthPosition(a.text(0), a.text(1), a.countOr(2, 1), a.countOr(3, 1)), nil
	})
	declareClassifier("IS_DECIMAL", types.Kind.IsNumber, javaDouble.MatchString)
	declareClassifier("IS_DIGIT", types.Kind.IsInteger, func(s string) bool { return strings.TrimFunc(s, unicode.IsDigit) == "" })
	declareClassifier("IS_ALPHA", func(types.Kind) bool { return false }, func(s string) bool { return strings.TrimFunc(s, unicode.IsLetter) == "" })

	declareRowwise("SUBSTRING SUBSTR", "STRING, INT, [INT]", sqlString, func(a *operands) (string, error) {
		if n := a.countOr(2, math.MaxInt32); n >= 0 {
			return substringOf(a.text(0), a.count(1), n), nil
		}
		return "", expr.ErrNull
	})
	declareRowwise("LEFT", "STRING, INT", sqlString, func(a *operands) (string, error) { return substringOf(a.text(0), 1, a.count(1)), nil })
	declareRowwise("RIGHT", "STRING, INT", sqlString, func(a *operands) (string, error) {
		s := a.text(0)
		return s[runeOffset(s, utf8.RuneCountInString(s)-a.count(1)):], nil
	})
	trims := map[string]func(s, set string) string{"BOTH": strings.Trim, "LEADING": strings.TrimLeft, "TRAILING": strings.TrimRight}
	declare("TRIM", "KEYWORD, STRING, STRING", func(c fitted) (*expr.Expr, error) {
		side, err := c.keyword(0, "BOTH", "LEADING", "TRAILING")
		if err != nil {
			return nil, err
		}
		trim := trims[side]
		return rowwise(c, sqlString, func(a *operands) (string, error) { return trim(a.text(1), a.text(0)), nil })
	})
	for name, trim := range map[string]func(s, set string) string{"BTRIM": strings.Trim, "LTRIM": strings.TrimLeft, "RTRIM": strings.TrimRight} {
		declareRowwise(name, "STRING, [STRING]", sqlString, func(a *operands) (string, error) { return trim(a.text(0), a.textOr(1, " ")), nil })
	}
	declareRowwise("SPLIT", "STRING, STRING", sqlStrings, splitText)
	declare("SPLIT_INDEX", "STRING, STRING|INT, INT", splitIndex)
}

// declareClassifier adds a test that holds for values of some kinds and for some strings, and is never NULL.
func declareClassifier(name string, byKind func(types.Kind) bool, byText func(string) bool) {
	declare(name, "ANY?", func(c fitted) (*expr.Expr, error) {
		isText, always := c.args[0].Type.Kind == types.String, byKind(c.args[0].Type.Kind)
		return rowwise(c, expr.Boolean, func(a *operands) (int64, error) {
			return wordOf(!a.null(0) && (always || isText && a.text(0) != "" && byText(a.text(0)))), nil
		})
	})
}

// runeOffset returns the bytes of the first n characters of s, or of all if it has fewer.
func runeOffset(s string, n int) int {
	if n < len(s) {
		for at := range s {
			if n--; n < 0 {
				return at
			}
		}
	}
	return len(s)
}

// substringOf returns n characters from a position, which counts from the end if it is negative.
func substringOf(s string, from, n int) string {
	if from < 0 {
		if from += utf8.RuneCountInString(s) + 1; from < 1 {
			return ""
		}
	}
	s = s[runeOffset(s, from-1):]
	return s[:runeOffset(s, n)]
}

// nthPosition returns where part appears for the nth time, or 0. A negative from searches backwards.
func nthPosition(s, part string, from, nth int) int64 {
	at := -1
	switch {
	case from != 0 && part == "":
		return 1
	case from > 0:
		for start := runeOffset(s, from-1); nth > 0; nth, start = nth-1, at+1 {
			if at = start + strings.Index(s[start:], part); at < start {
				return 0
			}
		}
	case from < 0:
		for end := runeOffset(s, utf8.RuneCountInString(s)+from+1); nth > 0; nth, end = nth-1, at+len(part)-1 {
			if at = strings.LastIndex(s[:end], part); at < 0 {
				return 0
			}
		}
	default:
		return 0
	}
	return int64(utf8.RuneCountInString(s[:at]) + 1)
}

func splitText(a *operands) (string, error) {
	b, s := &a.builder, a.text(0)
	if b.Begin(1); s != "" {
		for piece := range strings.SplitSeq(s, a.text(1)) {
			if err := a.pushText(piece); err != nil {
				return "", err
			}
		}
	}
	return keepRow(b.EndArray())
}

// pushText adds an element to the array or the map that is being built.
func (a *operands) pushText(s string) error {
	const leastSize = 9 // of an element
	field := a.builder.Grow(1)
	if a.builder.SetText(field, s); field > row.MaxSize/leastSize {
		return errTooLarge
	}
	return nil
}

func splitIndex(c fitted) (*expr.Expr, error) {
	if c.args[1].Type.Kind == types.String {
		return rowwise(c, sqlString, func(a *operands) (string, error) { return pieceAt(a.text(0), a.text(1), a.count(2)) })
	}
	return rowwise(c, sqlString, func(a *operands) (string, error) {
		if code := a.word(1); 0 < code && code <= math.MaxUint8 {
			return pieceAt(a.text(0), string(rune(code)), a.count(2))
		}
		return "", expr.ErrNull
	})
}

// pieceAt returns piece n of s, from 0. An empty separator stands for any one blank.
func pieceAt(s, separator string, n int) (string, error) {
	if s == "" {
		return "", expr.ErrNull
	}
	for ; n >= 0; n-- {
		var at int
		if separator == "" {
			at = strings.IndexAny(s, " \t\n\v\f\r")
		} else {
			at = strings.Index(s, separator)
		}
		switch {
		case n == 0 && at < 0:
			return s, nil
		case n == 0:
			return s[:at], nil
		case at < 0:
			return "", expr.ErrNull
		}
		s = s[at+max(len(separator), 1):]
	}
	return "", expr.ErrNull
}
