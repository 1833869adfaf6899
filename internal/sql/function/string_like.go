package function

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/expr"
)

func init() {
	for name, compile := range map[string]func(pattern, escape string) (*likePattern, error){"LIKE": compileLike, "SIMILAR TO": compileSimilar} {
		builtins[name] = fitting("STRING, STRING, [STRING]", func(c fitted) (*expr.Expr, error) { return resolveLike(c, compile) })
	}
}

// A likePattern is the texts that lie between its % signs, or else a regular expression.
type likePattern struct {
	pieces []string
	regexp *matcher
}

func resolveLike(c fitted, compile func(pattern, escape string) (*likePattern, error)) (*expr.Expr, error) {
	escapes := len(c.args) > 2
	checked := func(pattern, escape string) (*likePattern, error) {
		if len(pattern) > maxRegexp {
			return nil, errLongPattern
		} else if escapes && utf8.RuneCountInString(escape) != 1 {
			return nil, fmt.Errorf("the ESCAPE of %s must be one character, not %q", c.name, escape)
		}
		return compile(pattern, escape)
	}
	pattern, constant := literalText(c.args[1])
	var escape string
	if escapes && constant {
		escape, constant = literalText(c.args[2])
	}
	if constant {
		if _, err := checked(pattern, escape); err != nil {
			return nil, err
		}
	}
	return rowwise(c, expr.Boolean, func(a *operands) (int64, error) {
		if escapes && a.text(2) != a.escape {
			a.escape, a.likes = a.text(2), memo[likePattern]{}
		}
		p, err := a.likes.get(a.text(1), func(pattern string) (*likePattern, error) { return checked(pattern, a.escape) })
		return wordOf(err == nil && p.matches(a.text(0))), err
	})
}

func (p *likePattern) matches(s string) bool {
	last := len(p.pieces) - 1
	switch {
	case p.regexp != nil:
		return p.regexp.find(s, 0)
	case last == 0:
		return s == p.pieces[0]
	}
	s, ok := strings.CutPrefix(s, p.pieces[0])
	for i := 1; ok && i < last; i++ {
		_, s, ok = strings.Cut(s, p.pieces[i])
	}
	return ok && strings.HasSuffix(s, p.pieces[last])
}

// scanPattern visits each character, and says whether it was escaped, as only the special ones may be.
func scanPattern(pattern, escape, special string, visit func(char string, escaped bool)) error {
	escaped := false
	for char := range strings.SplitSeq(pattern, "") {
		if escaped && char != escape && !strings.Contains(special, char) {
			break
		}
		if !escaped && char == escape {
			escaped = true
			continue
		}
		visit(char, escaped)
		escaped = false
	}
	if escaped {
		return fmt.Errorf("in the pattern %.200q, the escape %s must come before itself or one of %s", pattern, escape, special)
	}
	return nil
}

func compileLike(pattern, escape string) (*likePattern, error) {
	if escape == "" && strings.Contains(pattern, "_") { // Flink's default, which it forgets in simpler patterns
		escape = `\`
	}
	var pieces []string
	var piece, source strings.Builder
	plain := true
	err := scanPattern(pattern, escape, "%_", func(char string, escaped bool) {
		switch {
		case char == "%" && !escaped:
			pieces = append(pieces, piece.String())
			piece.Reset()
			source.WriteString(".*")
		case char == "_" && !escaped:
			plain = false
			source.WriteString(".")
		default:
			piece.WriteString(char)
			source.WriteString(regexp.QuoteMeta(char))
		}
	})
	if err != nil || plain {
		return &likePattern{pieces: append(pieces, piece.String())}, err
	}
	return wholeMatch(source.String())
}

func compileSimilar(pattern, escape string) (*likePattern, error) {
	var source strings.Builder
	depth := 0 // of brackets
	err := scanPattern(pattern, escape, "[]()|^-+*_%?{}", func(char string, escaped bool) {
		switch {
		case escaped && char == "-":
			char = `\-`
		case escaped || strings.Contains(`\$`, char):
			char = fmt.Sprintf(`\x{%x}`, []rune(char)[0])
		case char == "[":
			depth++
		case char == "]":
			depth--
		case depth == 0 && char == "%":
			char = ".*"
		case depth == 0 && char == "_":
			char = "."
		}
		source.WriteString(char)
	})
	if err != nil {
		return nil, err
	}
	return wholeMatch(similarClasses.Replace(source.String()))
}

var similarClasses = strings.NewReplacer("[:ALPHA:]", "[:alpha:]", "[:UPPER:]", "[:upper:]", "[:LOWER:]", "[:lower:]",
	"[:DIGIT:]", "[:digit:]", "[:ALNUM:]", "[:alnum:]", "[:SPACE:]", " ", "[:WHITESPACE:]", "[:space:]")

func wholeMatch(source string) (*likePattern, error) {
	if _, err := syntax.Parse(source, syntax.Perl); err != nil { // alone, or a stray ) would close the group below
		return nil, fmt.Errorf("the pattern is not valid: %w", err)
	}
	m, err := newMatcher(`(?s)^(?:` + source + `)$`)
	return &likePattern{regexp: m}, err
}
