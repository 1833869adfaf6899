// Package parser turns Flink's SQL into the trees of package ast.
//
// It descends recursively, looks a few tokens ahead and never goes back, so its time is linear.
// Where a parenthesis may open a query or something else, it reads the something else, and goes on
// with a query if what it read was one. The first mistake ends the parse: it travels up as a panic,
// which [Parse] returns as an [*ast.Error].
//
// A word is reserved only if the grammar needs that. Trees are bounded in depth and in size, so
// later passes may recurse without limits of their own.
package parser

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/weir/weir/internal/sql/ast"
)

// Parse returns the statements of a script.
func Parse(src *ast.Source) (statements []ast.Statement, err error) {
	if len(src.Text) > MaxScriptSize {
		return nil, ast.Span{Source: src}.Errorf("the script is larger than the limit of %d MiB", MaxScriptSize>>20)
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			statements, err = nil, r.err
		default:
			panic(r)
		}
	}()
	p := newParser(src, 0, len(src.Text))
	for p.tok.kind != endOfText {
		if p.accept(";") {
			continue
		}
		statements = append(statements, p.statement())
		if p.tok.kind != endOfText && !p.is(";") {
			p.expected(`";" or the end of the statement`)
		}
	}
	p.next()
	return statements, nil
}

type failure struct{ err error }

type parser struct {
	src  *ast.Source
	text string // the script, up to where this parser stops
	tok  token  // the next one to take
	end  int    // of the last one taken
	usage
}

func newParser(src *ast.Source, from, to int) *parser {
	return &parser{src: src, text: src.Text[:to], tok: scan(src.Text[:to], from), end: from}
}

// next takes a token.
func (p *parser) next() token {
	t := p.tok
	if t.hints != nil {
		fail(p.span(t.hints[0].from-len("/*+"), t.hints[0].to), "an OPTIONS hint belongs right after the name of a table")
	}
	p.tok, p.end = scan(p.text, t.to), t.to
	p.size++
	return t
}

// peek returns the token n after the next one.
func (p *parser) peek(n int) token {
	t := p.tok
	for range n {
		t = scan(p.text, t.to)
	}
	return t
}

// is reports whether a phrase comes next: keywords and symbols, with spaces between.
func (p *parser) is(phrase string) bool {
	for t := p.tok; ; t = scan(p.text, t.to) {
		key, rest, more := strings.Cut(phrase, " ")
		if t.key != key || !more {
			return t.key == key
		}
		phrase = rest
	}
}

func (p *parser) isAny(phrases ...string) bool { return slices.ContainsFunc(phrases, p.is) }

// accept takes a phrase if all of it comes next.
func (p *parser) accept(phrase string) bool {
	if !p.is(phrase) {
		return false
	}
	p.expect(phrase)
	return true
}

// acceptAny takes and returns the first of the phrases that comes next, or returns "".
func (p *parser) acceptAny(phrases ...string) string {
	if i := slices.IndexFunc(phrases, p.accept); i >= 0 {
		return phrases[i]
	}
	return ""
}

func (p *parser) expect(phrase string) {
	for key := range strings.SplitSeq(phrase, " ") {
		if p.tok.key != key {
			p.expected(spell(key))
		}
		p.next()
	}
}

func (p *parser) expectAny(phrases ...string) string {
	phrase := p.acceptAny(phrases...)
	if phrase == "" {
		p.expected(oneOf(phrases))
	}
	return phrase
}

// list reads one or more items with commas between.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// between reads something in brackets, which are a level of nesting.
func between[T any](p *parser, opening, closing string, inside func() T) T {
	defer p.leave(p.enter())
	p.expect(opening)
	v := inside()
	p.expect(closing)
	return v
}

func parens[T any](p *parser, inside func() T) T { return between(p, "(", ")", inside) }

func parenList[T any](p *parser, item func() T) []T {
	return parens(p, func() []T { return list(p, item) })
}

func (p *parser) span(from, to int) ast.Span { return ast.Span{Source: p.src, From: from, To: to} }

// since returns the span from an offset to the end of the last token taken.
func (p *parser) since(from int) ast.Span { return p.span(from, p.end) }

// here returns the span of the next token.
func (p *parser) here() ast.Span {
	if p.tok.kind == endOfText {
		return p.since(p.end)
	}
	return p.span(p.tok.from, p.tok.to)
}

func fail(at ast.Span, format string, args ...any) { panic(failure{at.Errorf(format, args...)}) }

// expected fails at the next token.
func (p *parser) expected(what string) {
	found := brief(p.here().Text())
	switch p.tok.kind {
	case malformed, unterminated:
		fail(p.here(), "%s", p.tok.value)
	case endOfText:
		found = "the end of the text"
	case symbol:
		found = fmt.Sprintf("%q", p.here().Text())
	}
	fail(p.here(), "expected %s, found %s", what, found)
}

// lacks fails at Flink's syntax for something that Weir does not have.
func (p *parser) lacks(what string) { fail(p.here(), "Weir does not have %s", what) }

// refuse fails if any of the phrases, which Weir lacks, comes next.
func (p *parser) refuse(phrases ...string) {
	if i := slices.IndexFunc(phrases, p.is); i >= 0 {
		p.lacks(strings.TrimSuffix(phrases[i], " ("))
	}
}

// spell returns a phrase as a message shows it.
func spell(phrase string) string {
	if unicode.IsLetter(rune(phrase[0])) {
		return phrase
	}
	return `"` + phrase + `"`
}

// oneOf returns two or more phrases as "A, B or C".
func oneOf(phrases []string) string {
	spelt := make([]string, len(phrases))
	for i, phrase := range phrases {
		spelt[i] = spell(phrase)
	}
	last := len(spelt) - 1
	return strings.Join(spelt[:last], ", ") + " or " + spelt[last]
}
