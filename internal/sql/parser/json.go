package parser

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/types"
)

// jsonConstructor reads the entries of an object or an array, and what to do with a NULL.
func (p *parser) jsonConstructor(onNull string, entry func() []ast.Expr) []ast.Expr {
	var args []ast.Expr
	if !p.isAny(")", "NULL ON", "ABSENT ON") {
		args = slices.Concat(list(p, entry)...)
	}
	p.refuse("FORMAT JSON")
	from := p.tok.from
	if given := p.acceptAny("NULL", "ABSENT"); given != "" {
		p.expect("ON NULL")
		onNull = given
	}
	return slices.Insert(args, 0, p.keyword(from, onNull))
}

func (p *parser) jsonMember() []ast.Expr {
	if p.is("KEY") {
		// It is a column if an operator follows, or VALUE and the value.
		after := p.peek(1)
		if (after.kind != symbol || after.key == "(") && (after.key != "VALUE" || p.peek(2).key == "VALUE" && p.peek(3).kind != symbol) {
			p.next()
		}
	}
	key := p.expr()
	p.expectAny("VALUE", ":", ",")
	return []ast.Expr{key, p.expr()}
}

// jsonPath reads a document and a path.
func (p *parser) jsonPath() []ast.Expr {
	document := p.expr()
	p.expect(",")
	return []ast.Expr{document, p.expr()}
}

func (p *parser) jsonExists() []ast.Expr {
	args := p.jsonPath()
	from := p.tok.from
	given := p.acceptAny("TRUE", "FALSE", "UNKNOWN", "ERROR")
	if given != "" {
		p.expect("ON ERROR")
	}
	return append(args, p.keyword(from, cmp.Or(given, "FALSE")))
}

func (p *parser) jsonValue() []ast.Expr {
	args := p.jsonPath()
	returned := &ast.Cast{Span: p.since(p.end), Value: p.null(), To: types.Of(types.String)}
	if from := p.tok.from; p.accept("RETURNING") {
		returned.To = p.dataType()
		returned.Span = p.since(from)
	}
	onEmpty, onError := p.jsonFallbacks("NULL", "ERROR", "DEFAULT")
	return append(args, returned, onEmpty.action, onEmpty.value, onError.action, onError.value)
}

func (p *parser) jsonQuery() []ast.Expr {
	args := p.jsonPath()
	if from := p.tok.from; p.accept("RETURNING") && p.dataType().Kind != types.String {
		fail(p.since(from), "Weir does not have JSON_QUERY returning anything but STRING")
	}
	from, wrapper := p.tok.from, "WITHOUT"
	if given := p.acceptAny("WITHOUT", "WITH CONDITIONAL", "WITH UNCONDITIONAL", "WITH"); given != "" {
		p.accept("ARRAY")
		p.expect("WRAPPER")
		if wrapper = strings.TrimPrefix(given, "WITH "); wrapper == "WITH" {
			wrapper = "UNCONDITIONAL"
		}
	}
	args = append(args, p.keyword(from, wrapper))
	onEmpty, onError := p.jsonFallbacks("NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT")
	return append(args, onEmpty.action, onError.action)
}

// A fallback is what comes before ON EMPTY or ON ERROR.
type fallback struct{ action, value ast.Expr }

func (p *parser) jsonFallbacks(actions ...string) (onEmpty, onError fallback) {
	given := map[string]fallback{}
	for p.isAny(actions...) {
		from := p.tok.from
		action := p.acceptAny(actions...)
		f := fallback{p.keyword(from, action), p.null()}
		if action == "DEFAULT" {
			f.value = p.expr()
		}
		p.expect("ON")
		event := p.expectAny("EMPTY", "ERROR")
		if _, twice := given[event]; twice {
			fail(p.since(from), "ON %s is given twice", event)
		}
		given[event] = f
	}
	null := fallback{p.keyword(p.end, "NULL"), p.null()}
	return cmp.Or(given["EMPTY"], null), cmp.Or(given["ERROR"], null)
}
