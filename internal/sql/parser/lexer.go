package parser

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/ast"
)

type tokenKind uint8

const (
	endOfText    tokenKind = iota
	word                   // a keyword or a bare name
	quotedName             // `…`
	number                 // without a sign
	plainText              // '…'
	unicodeText            // U&'…'
	hexText                // x'…'
	symbol                 // an operator, punctuation, or a character that means nothing
	malformed              // no rule takes it, and its value says why
	unterminated           // likewise, and it runs to the end of the script
)

type token struct {
	kind     tokenKind
	from, to int
	key      string // what the grammar matches: a word in upper case, or a symbol
	value    string // as written, but without quotes
	hints    []hint // those just before it that have OPTIONS
}

// A hint is where the inside of /*+ … */ lies.
type hint struct{ from, to int }

var (
	numberPattern  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	optionsPattern = regexp.MustCompile(`(?i)\bOPTIONS\s*\(`)
	pairs          = map[string]string{"<=": "<=", ">=": ">=", "<>": "<>", "!=": "<>", "||": "||", "=>": "=>"}
)

// scan returns the first token at or after an offset.
func scan(text string, at int) token {
	var hints []hint
	for {
		at = len(text) - len(strings.TrimLeftFunc(text[at:], isSpace))
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, "--"):
			if n := strings.IndexAny(rest, "\r\n"); n >= 0 {
				at += n
			} else {
				at = len(text)
			}
		case strings.HasPrefix(rest, "/*"):
			n, options := comment(rest)
			if n < 0 {
				return token{kind: unterminated, from: at, to: len(text), value: "this comment has no closing */"}
			}
			if options {
				hints = append(hints, hint{at + len("/*+"), at + n - len("*/")})
			}
			at += n
		default:
			t := first(rest)
			t.from, t.to, t.hints = at, at+t.to, hints
			return t
		}
	}
}

// comment returns the length of the /* comment that starts s, or -1, and whether it is a hint with OPTIONS.
func comment(s string) (n int, options bool) {
	inside, _, closed := strings.Cut(s[len("/*"):], "*/")
	if !closed {
		return -1, false
	}
	if !strings.HasPrefix(inside, "+") || !optionsPattern.MatchString(inside) {
		return len(inside) + len("/**/"), false
	}
	// An option's value may hold */, as a path with a wildcard does.
	for i, inQuotes := len("/*+"), false; i < len(s); i++ {
		inQuotes = inQuotes != (s[i] == '\'')
		if !inQuotes && strings.HasPrefix(s[i:], "*/") {
			return i + len("*/"), true
		}
	}
	return -1, false
}

// first returns the token that starts s.
func first(s string) token {
	r, size := utf8.DecodeRuneInString(s)
	switch {
	case s == "":
		return token{}
	case r == '\'':
		return quoted(s, 0, plainText, "string")
	case (r == 'x' || r == 'X') && strings.HasPrefix(s[1:], "'"):
		return quoted(s, 1, hexText, "string")
	case (r == 'u' || r == 'U') && strings.HasPrefix(s[1:], "&'"):
		return quoted(s, 2, unicodeText, "string")
	case r == '`':
		return quoted(s, 0, quotedName, "name")
	case r == '"':
		t := quoted(s, 0, malformed, "")
		t.value = "double quotes mean nothing here: write a name in backticks, as in `name`, and a string in single quotes, as in 'text'"
		return t
	case isDigit(r) || r == '.' && len(s) > 1 && isDigit(rune(s[1])):
		n := len(numberPattern.FindString(s))
		if more := wordLength(s[n:]); more > 0 {
			return token{kind: malformed, to: n + more, value: fmt.Sprintf("%s is not a number; write a name that starts with a digit in backticks", brief(s[:n+more]))}
		}
		return token{kind: number, to: n, value: s[:n]}
	case inWord(r):
		w := s[:wordLength(s)]
		return token{kind: word, to: len(w), key: strings.ToUpper(w), value: w}
	}
	if key, ok := pairs[s[:min(2, len(s))]]; ok {
		return token{kind: symbol, to: 2, key: key}
	}
	return token{kind: symbol, to: size, key: s[:size]}
}

// quoted returns the token whose opening quote is s[open]. Within it, two quotes stand for one.
func quoted(s string, open int, kind tokenKind, what string) token {
	quote := s[open : open+1]
	for end := open + 1; ; end++ {
		n := strings.Index(s[end:], quote)
		if n < 0 {
			return token{kind: unterminated, to: len(s), value: fmt.Sprintf("this %s has no closing %s", what, quote)}
		}
		if end += n + 1; strings.HasPrefix(s[end:], quote) {
			continue
		}
		value := strings.ReplaceAll(s[open+1:end-1], quote+quote, quote)
		switch {
		case !utf8.ValidString(value):
			kind, value = malformed, fmt.Sprintf("this %s is not valid UTF-8", what)
		case kind == quotedName && value == "":
			kind, value = malformed, "a name cannot be empty"
		}
		return token{kind: kind, to: end, value: value}
	}
}

func wordLength(s string) int { return len(s) - len(strings.TrimLeftFunc(s, inWord)) }

func isSpace(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func inWord(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// brief returns as much of s as a message should quote.
func brief(s string) string {
	line, _, _ := strings.Cut(s, "\n")
	if short := fmt.Sprintf("%.40s", strings.TrimRight(line, "\r")); short != s {
		return short + "…"
	}
	return s
}

// Complete reports whether a shell has read enough to parse: whether text ends with a semicolon
// that is outside quotes, comments and any statement set. Comments may follow it.
func Complete(text string) bool {
	var (
		last  string
		inSet bool
		cases int // whose END is still to come
	)
	for t := scan(text, 0); t.kind != endOfText; last, t = t.key, scan(text, t.to) {
		switch {
		case t.key == ";":
			cases = 0
		case last == ".": // a field, whatever it is called
		case last == "STATEMENT" && t.key == "SET":
			inSet = true
		case t.key == "CASE":
			cases++
		case t.key == "END" && cases > 0:
			cases--
		case t.key == "END":
			inSet = false
		}
	}
	return last == ";" && !inSet
}

var hintPattern = regexp.MustCompile(`/\*\+\s*(\w+)`)

// IgnoredHints returns the first word of each hint in a script, unless it is OPTIONS.
func IgnoredHints(src *ast.Source) (all []ast.Ident) {
	for at := 0; at < len(src.Text); {
		t := scan(src.Text, at)
		for _, m := range hintPattern.FindAllStringSubmatchIndex(src.Text[at:t.from], -1) {
			if name := (ast.Span{Source: src, From: at + m[2], To: at + m[3]}); !strings.EqualFold(name.Text(), "OPTIONS") {
				all = append(all, ast.Ident{Span: name, Name: name.Text()})
			}
		}
		at = t.to
	}
	return all
}
