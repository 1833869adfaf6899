package parser

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/types"
)

var temporalKinds = map[string]types.Kind{
	"DATE": types.Date, "TIME": types.Time, "TIMESTAMP": types.Timestamp, "TIMESTAMP_LTZ": types.TimestampLTZ,
}

func (t token) isString() bool { return t.kind == plainText || t.kind == unicodeText }

// literal reads a constant other than an interval, or returns nil.
func (p *parser) literal() ast.Expr {
	from := p.tok.from
	kind, temporal := temporalKinds[p.tok.key]
	var value string
	switch {
	case p.tok.isString():
		kind, value = types.String, p.str()
	case p.tok.kind == hexText:
		bytes, err := hex.DecodeString(strings.ReplaceAll(p.next().value, " ", ""))
		if err != nil {
			fail(p.since(from), "a binary string needs pairs of hexadecimal digits")
		}
		kind, value = types.Bytes, string(bytes)
	case p.tok.kind == number, p.is("-") && p.peek(1).kind == number:
		if p.accept("-") {
			value = "-"
		}
		kind, value = types.Decimal, value+p.next().value
		if strings.ContainsAny(value, "eE") {
			kind = types.Double
		}
	case p.isAny("TRUE", "FALSE"):
		kind, value = types.Boolean, p.next().key
	case p.accept("NULL"):
		kind = types.Null
	case temporal && (p.peek(1).isString() || p.peek(1).key == "WITH" || p.peek(1).key == "WITHOUT" && p.peek(2).key == "TIME"):
		p.next()
		kind, value = p.zone(kind), p.str()
	default:
		return nil
	}
	return &ast.Literal{Span: p.since(from), Kind: kind, Value: value}
}

// str reads a string.
func (p *parser) str() string {
	if !p.tok.isString() {
		p.expected("a string in single quotes")
	}
	t := p.next()
	if t.kind == plainText {
		return t.value
	}
	escape := `\`
	if p.accept("UESCAPE") {
		if p.tok.kind != plainText || utf8.RuneCountInString(p.tok.value) != 1 {
			p.expected("one character in single quotes")
		}
		escape = p.next().value
	}
	s, err := unescape(t.value, escape)
	if err != nil {
		fail(p.since(t.from), "%w", err)
	}
	return s
}

// unescape replaces the \XXXX, \+XXXXXX and \\ of a U&'…'.
func unescape(s, escape string) (string, error) {
	var runes []rune
	for {
		plain, rest, found := strings.Cut(s, escape)
		runes = append(runes, []rune(plain)...)
		if !found {
			return joinSurrogates(runes)
		}
		if s, found = strings.CutPrefix(rest, escape); found {
			runes = append(runes, []rune(escape)...)
			continue
		}
		digits := 4
		if rest, found = strings.CutPrefix(rest, "+"); found {
			digits = 6
		}
		code, err := strconv.ParseUint(rest[:min(digits, len(rest))], 16, 24)
		if err != nil || len(rest) < digits || code > utf8.MaxRune {
			return "", fmt.Errorf("a Unicode escape is %s and four hexadecimal digits, or %[1]s+ and six", escape)
		}
		runes, s = append(runes, rune(code)), rest[digits:]
	}
}

func joinSurrogates(runes []rune) (string, error) {
	var b strings.Builder
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		if utf16.IsSurrogate(r) {
			i++
			if r = utf16.DecodeRune(r, runes[min(i, len(runes)-1)]); r == utf8.RuneError {
				return "", errors.New("a Unicode escape is half of a surrogate pair")
			}
		}
		b.WriteRune(r)
	}
	return b.String(), nil
}

// integer reads a whole number within bounds.
func (p *parser) integer(what string, least, greatest int) int {
	n, err := strconv.Atoi(p.tok.value)
	if p.tok.kind != number || err != nil || n < least || n > greatest {
		p.expected(fmt.Sprintf("%s from %d to %d", what, least, greatest))
	}
	p.next()
	return n
}

// keyword returns the argument that stands for a keyword of special syntax, which was read since an offset or left out.
func (p *parser) keyword(from int, value string) ast.Expr {
	return &ast.Literal{Span: p.since(min(from, p.end)), Kind: types.String, Value: value}
}

// null returns the argument that stands for a value that was left out.
func (p *parser) null() ast.Expr { return &ast.Literal{Span: p.since(p.end), Kind: types.Null} }
