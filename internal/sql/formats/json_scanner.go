package formats

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/words"
)

// maxJSONDepth bounds the nesting of a value that no type describes.
const maxJSONDepth = 1000

// A jsonScanner reads one document from left to right. The strings that it returns hold until the next reset.
type jsonScanner struct {
	text    string
	at      int
	scratch []byte
}

func (s *jsonScanner) reset(text string) { s.text, s.at, s.scratch = text, 0, s.scratch[:0] }

// peek passes over blanks, and returns the next byte, or zero at the end.
func (s *jsonScanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if c := s.text[s.at]; c > ' ' || c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *jsonScanner) atEnd() bool { return s.peek() == 0 && s.at == len(s.text) }

func (s *jsonScanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *jsonScanner) word(w string) bool {
	if !strings.HasPrefix(s.text[s.at:], w) {
		return false
	}
	s.at += len(w)
	return true
}

func (s *jsonScanner) null() bool { return s.peek() == 'n' && s.word("null") }

func (s *jsonScanner) expected(what string) error {
	if s.at >= len(s.text) {
		return fmt.Errorf("the JSON ends where %s should be", what)
	}
	return fmt.Errorf("at byte %d of the JSON, %s should be where %s is", s.at+1, what, words.Excerpt(s.text[s.at:]))
}

// more reports whether an array or an object has another part. Before the first, s stands at its opening.
func (s *jsonScanner) more(first bool, closing byte) (bool, error) {
	if first {
		s.at++
		return !s.take(closing), nil
	}
	if s.take(',') {
		return true, nil
	} else if s.take(closing) {
		return false, nil
	}
	return false, s.expected("a comma or " + string(closing))
}

// key reads the name of a member, and its colon.
func (s *jsonScanner) key() (string, error) {
	if s.peek() != '"' {
		return "", s.expected("a name in quotes")
	}
	key, err := s.string()
	if err == nil && !s.take(':') {
		err = s.expected("a colon")
	}
	return key, err
}

// string reads the string at whose quote s stands.
func (s *jsonScanner) string() (string, error) {
	text, start := s.text, s.at+1
	at := start
	for at < len(text) && text[at] != '"' && text[at] != '\\' && text[at] >= ' ' {
		at++
	}
	if s.at = at; at < len(text) && text[at] == '"' {
		s.at++
		return text[start:at], nil
	}
	from := len(s.scratch)
	for s.scratch = append(s.scratch, text[start:at]...); s.at < len(text) && text[s.at] >= ' '; {
		switch c := text[s.at]; c {
		case '"':
			s.at++
			return row.Seal(s.scratch[from:]), nil
		case '\\':
			r, ok := s.escape()
			if !ok {
				return "", s.expected("a valid escape")
			}
			s.scratch = utf8.AppendRune(s.scratch, r)
		default:
			s.scratch = append(s.scratch, c)
			s.at++
		}
	}
	return "", s.expected("a closing quote")
}

// The letters that may follow a backslash, and what they mean.
const jsonEscapes, jsonEscaped = `"\bfnrt/`, "\"\\\b\f\n\r\t/"

func (s *jsonScanner) escape() (r rune, ok bool) {
	if rest := s.text[s.at:]; len(rest) > 1 {
		if i := strings.IndexByte(jsonEscapes, rest[1]); i >= 0 {
			s.at += 2
			return rune(jsonEscaped[i]), true
		}
	}
	if r, ok = s.codeUnit(); ok {
		s.at += len(`\u0000`)
	}
	if utf16.IsSurrogate(r) {
		low, _ := s.codeUnit()
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			s.at += len(`\u0000`)
		}
	}
	return r, ok
}

// codeUnit looks at an escape of four hexadecimal digits.
func (s *jsonScanner) codeUnit() (rune, bool) {
	digits, ok := strings.CutPrefix(s.text[s.at:], `\u`)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	n, err := strconv.ParseUint(digits[:4], 16, 16)
	return rune(n), err == nil
}

// number reads a number, and says whether it has no fraction and no exponent.
func (s *jsonScanner) number() (text string, whole bool, err error) {
	start := s.at
	s.word("-")
	ok := s.word("0") || s.digits()
	end := s.at
	if ok && s.word(".") {
		ok = s.digits()
	}
	if ok && (s.word("e") || s.word("E")) {
		_ = s.word("+") || s.word("-")
		ok = s.digits()
	}
	if !ok {
		s.at = start
		return "", false, s.expected("a value")
	}
	return s.text[start:s.at], s.at == end, nil
}

func (s *jsonScanner) digits() bool {
	start, at := s.at, s.at
	for at < len(s.text) && isDigit(s.text[at]) {
		at++
	}
	s.at = at
	return at > start
}

// value reads any value. It returns the content of a string, and all else as it is written.
func (s *jsonScanner) value(depth int) (text string, err error) {
	c, start := s.peek(), s.at
	switch {
	case c == '"':
		return s.string()
	case c == '{' || c == '[':
		err = s.skipParts(c, depth+1)
	case c < 'a' || !s.word("true") && !s.word("false") && !s.word("null"):
		_, _, err = s.number()
	}
	return s.text[start:s.at], err
}

func (s *jsonScanner) skipParts(opening byte, depth int) error {
	if depth > maxJSONDepth {
		return fmt.Errorf("the JSON is nested deeper than the limit of %d", maxJSONDepth)
	}
	for first := true; ; first = false {
		more, err := s.more(first, opening+'}'-'{')
		if more && opening == '{' {
			_, err = s.key()
		}
		if more && err == nil {
			_, err = s.value(depth)
		}
		if !more || err != nil {
			return err
		}
	}
}

// compact returns sound JSON without the blanks between its tokens.
func (s *jsonScanner) compact(text string) string {
	from, quoted, escaped := len(s.scratch), false, false
	for _, c := range view(text) {
		if quoted || c > ' ' {
			s.scratch = append(s.scratch, c)
		}
		quoted, escaped = quoted != (c == '"' && !escaped), c == '\\' && !escaped
	}
	return row.Seal(s.scratch[from:])
}
