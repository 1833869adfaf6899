package function

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/row"
)

// JSON is never turned into a tree. A document is checked once, and its values are then slices of its text.

const (
	maxJSONDepth = 128
	jsonBlanks   = " \t\r\n"
)

func skipJSONBlanks(s string) string {
	for s != "" && (s[0] == ' ' || s[0] == '\n' || s[0] == '\t' || s[0] == '\r') {
		s = s[1:]
	}
	return s
}

// checkJSON returns a document without the blanks around it, and whether it is valid.
func checkJSON(s string) (string, bool) {
	s = strings.Trim(s, jsonBlanks)
	rest, ok := skipJSON(s, maxJSONDepth)
	return s, ok && rest == ""
}

// skipJSON returns what follows the value with which s begins.
func skipJSON(s string, depth int) (rest string, ok bool) {
	switch {
	case s == "":
		return s, false
	case s[0] == '"':
		return skipJSONString(s)
	case s[0] != '{' && s[0] != '[':
		return skipJSONWord(s)
	case depth == 0:
		return s, false
	}
	end := s[0] + 2 // the closing bracket
	if s = skipJSONBlanks(s[1:]); s != "" && s[0] == end {
		return s[1:], true
	}
	for {
		if end == '}' {
			if s, ok = skipJSONString(s); !ok {
				return s, false
			}
			if s, ok = strings.CutPrefix(skipJSONBlanks(s), ":"); !ok {
				return s, false
			}
		}
		s, ok = skipJSON(skipJSONBlanks(s), depth-1)
		if s = skipJSONBlanks(s); !ok || s == "" {
			return s, false
		} else if s[0] != ',' {
			return s[1:], s[0] == end
		}
		s = skipJSONBlanks(s[1:])
	}
}

func skipJSONString(s string) (rest string, ok bool) {
	for i := 1; i < len(s) && s[0] == '"' && s[i] >= ' '; i++ {
		switch s[i] {
		case '"':
			return s[i+1:], true
		case '\\':
			_, size := jsonEscape(s[i:])
			if i += size - 1; size == 0 {
				return s, false
			}
		}
	}
	return s, false
}

// jsonEscape reads the escape with which s begins. Its size is 0 if there is none.
func jsonEscape(s string) (r rune, size int) {
	if len(s) < 2 || s[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(jsonEscapeLetters, s[1]); i >= 0 {
		return rune(jsonEscaped[i]), 2
	}
	if len(s) >= 6 && s[1] == 'u' {
		if code, err := strconv.ParseUint(s[2:6], 16, 16); err == nil {
			return rune(code), 6
		}
	}
	return 0, 0
}

const jsonEscapeLetters, jsonEscaped = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// skipJSONWord skips a number, true, false or null.
func skipJSONWord(s string) (rest string, ok bool) {
	for _, word := range [...]string{"true", "false", "null"} {
		if rest, ok = strings.CutPrefix(s, word); ok {
			return rest, true
		}
	}
	skip := func(set string) bool {
		if s == "" || s[0] != set[0] && s[0] != set[len(set)-1] {
			return false
		}
		s = s[1:]
		return true
	}
	digits := func() (some bool) {
		for s != "" && s[0]-'0' < 10 {
			s, some = s[1:], true
		}
		return some
	}
	skip("-")
	if ok = (skip("0") || digits()) && (!skip(".") || digits()); ok && skip("eE") {
		skip("+-")
		ok = digits()
	}
	return s, ok
}

func isJSONScalar(value string) bool { return value[0] != '{' && value[0] != '[' }

// jsonMembers yields the quoted keys and the values of a valid object, or those of an array with empty keys.
func jsonMembers(value string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for s := skipJSONBlanks(value[1:]); len(s) > 1; {
			var key string
			if value[0] == '{' {
				rest, _ := skipJSONString(s)
				key, s = s[:len(s)-len(rest)], skipJSONBlanks(skipJSONBlanks(rest)[1:])
			}
			rest, _ := skipJSON(s, -1)
			if !yield(key, s[:len(s)-len(rest)]) {
				return
			}
			s = skipJSONBlanks(skipJSONBlanks(rest)[1:])
		}
	}
}

// A jsonScratch is the room in which a kernel reads and writes JSON.
type jsonScratch struct {
	unescaped   []byte
	draft       []byte
	members     []jsonMember // of the objects that are being written
	found, next []string
	parse       func(string, *row.Builder, int) error
}

type jsonMember struct{ key, value string }

// unquoteJSON returns the text of a valid JSON string.
func (a *operands) unquoteJSON(s string) string {
	if s = s[1 : len(s)-1]; !strings.Contains(s, `\`) {
		return s
	}
	buf := a.json.unescaped[:0]
	for s != "" {
		r, size := jsonEscape(s)
		if size == 0 {
			buf, s = append(buf, s[0]), s[1:]
			continue
		}
		if low, more := jsonEscape(s[size:]); utf16.DecodeRune(r, low) != utf8.RuneError {
			r, size = utf16.DecodeRune(r, low), size+more
		}
		buf, s = utf8.AppendRune(buf, r), s[size:]
	}
	a.json.unescaped = buf
	return a.arena.Text(buf)
}

// appendJSONString quotes s. With ascii, it also escapes slashes and all that is beyond ASCII.
func appendJSONString(dst []byte, s string, ascii bool) []byte {
	digits := upperHexDigits
	if ascii {
		digits = "0123456789abcdef"
	}
	dst = append(dst, '"')
	for _, r := range s {
		if r >= ' ' && r != '"' && r != '\\' && (!ascii || r < utf8.RuneSelf && r != '/') {
			dst = utf8.AppendRune(dst, r)
		} else if i := strings.IndexRune(jsonEscaped, r); i >= 0 {
			dst = append(dst, '\\', jsonEscapeLetters[i])
		} else {
			for _, u := range utf16.AppendRune(make([]uint16, 0, 2), r) {
				dst = append(dst, '\\', 'u', digits[u>>12], digits[u>>8&15], digits[u>>4&15], digits[u&15])
			}
		}
	}
	return append(dst, '"')
}

// appendTidyJSON appends a valid value as Flink writes it: without blanks, and with each key once and in order.
func (a *operands) appendTidyJSON(dst []byte, value string) []byte {
	if value[0] == '"' {
		return appendJSONString(dst, a.unquoteJSON(value), false)
	} else if isJSONScalar(value) {
		return append(dst, value...)
	}
	first, object := len(a.json.members), value[0] == '{'
	for key, member := range jsonMembers(value) {
		if object {
			key = a.unquoteJSON(key)
		}
		a.json.members = append(a.json.members, jsonMember{key, member})
	}
	members := a.json.members[first:]
	if object {
		slices.Reverse(members) // so that the last with a key stays
		slices.SortStableFunc(members, func(x, y jsonMember) int { return strings.Compare(x.key, y.key) })
		members = slices.CompactFunc(members, func(x, y jsonMember) bool { return x.key == y.key })
	}
	dst = append(dst, value[0])
	for _, m := range members {
		if object {
			dst = append(appendJSONString(dst, m.key, false), ':')
		}
		dst = append(a.appendTidyJSON(dst, m.value), ',')
	}
	a.json.members = a.json.members[:first]
	return closeJSON(dst, value[len(value)-1])
}

// closeJSON ends an array or an object, in which a comma follows each member.
func closeJSON(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}
