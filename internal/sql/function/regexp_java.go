package function

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

var errJavaRegexp = errors.New("lookaround, backreferences, possessive repeats, && and [^ within a class are not supported")

// javaToken matches a quotation, an escape, the start of a class or of a group, or one character.
var javaToken = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\u[[:xdigit:]]{4}|\\[pP]\{[^}]*\}|\\.|\[\^?\]?|\(\?[a-zA-Z-]+[:)]|&&|.`)

// javaClasses has the members of the classes that Go lacks, or means otherwise.
var javaClasses = map[string]string{
	`\s`: `[:space:]`, `\S`: `[:^space:]`,
	`\h`: `\t\p{Zs}\x{180e}`, `\v`: `\n-\r\x{85}\x{2028}\x{2029}`,
}

var posixClasses = strings.Fields("Alnum Alpha ASCII Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit")

// A javaTranslator respells one of Java's regular expressions for package regexp.
type javaTranslator struct {
	strings.Builder
	classes int    // that are open
	dotAll  []bool // whether . takes a line's end, in each open group
}

func fromJavaRegexp(source string) (string, error) {
	t := javaTranslator{dotAll: []bool{false}}
	for _, token := range javaToken.FindAllString(source, -1) {
		switch {
		case token[0] == '\\':
			t.escape(token)
		case t.classes == 0:
			t.outsideClass(token)
		case token == "&&" || strings.HasPrefix(token, "[^"):
			return "", errJavaRegexp
		default:
			t.insideClass(token)
		}
	}
	return t.String(), nil
}

func (t *javaTranslator) escape(token string) {
	members := javaClasses[token]
	if name, ok := strings.CutPrefix(token[min(2, len(token)):], "{"); ok && token[1] != 'Q' {
		if name = strings.TrimSuffix(name, "}"); !slices.Contains(posixClasses, name) {
			token = token[:3] + strings.TrimPrefix(name, "Is") + "}"
		} else if token[1] == 'P' {
			members = "[:^" + strings.ToLower(name) + ":]"
		} else {
			members = "[:" + strings.ToLower(name) + ":]"
		}
	}
	switch {
	case members != "" && t.classes > 0:
		token = members
	case members != "":
		token = "[" + members + "]"
	case len(token) == len(`\u0000`) && token[1] == 'u':
		token = `\x{` + token[2:] + `}`
	}
	t.WriteString(token)
}

// insideClass merges a class within a class into it.
func (t *javaTranslator) insideClass(token string) {
	switch {
	case token[0] == '[':
		t.classes++
		token = strings.ReplaceAll(token[1:], "]", `\]`)
	case token == "]":
		if t.classes--; t.classes > 0 {
			return
		}
	}
	t.WriteString(token)
}

func (t *javaTranslator) outsideClass(token string) {
	last := len(t.dotAll) - 1
	switch {
	case token[0] == '[':
		t.classes++
	case token == "." && !t.dotAll[last]:
		token = `[^\n\r\x{85}\x{2028}\x{2029}]`
	case token == ")" && last > 0:
		t.dotAll = t.dotAll[:last]
	case token[0] == '(':
		on, off, _ := strings.Cut(token, "-")
		dotAll := (t.dotAll[last] || strings.Contains(on, "s")) && !strings.Contains(off, "s")
		if strings.HasSuffix(token, ")") { // flags for the rest of this group
			t.dotAll[last] = dotAll
		} else {
			t.dotAll = append(t.dotAll, dotAll)
		}
	}
	t.WriteString(token)
}

// mayBeJavaOnly reports whether Java might accept what package regexp has refused.
func mayBeJavaOnly(err *syntax.Error) bool {
	switch err.Code {
	case syntax.ErrInvalidPerlOp, syntax.ErrInvalidEscape, syntax.ErrInvalidRepeatOp, syntax.ErrInvalidRepeatSize, syntax.ErrInvalidNamedCapture:
		return true
	}
	return strings.HasPrefix(strings.ToLower(err.Expr), `\p`)
}
