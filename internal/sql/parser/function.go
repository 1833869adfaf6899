package parser

import (
	"cmp"
	"strings"

	"github.com/weir/weir/internal/sql/ast"
)

// function reads what follows the name of a function.
func (p *parser) function(from int, name string) ast.Expr {
	c := &ast.Call{Name: strings.ToUpper(name)}
	if c.Name == "CEILING" {
		c.Name = "CEIL"
	}
	c.Args = parens(p, func() []ast.Expr { return p.arguments(c) })
	p.nullTreatment(c)
	p.refuse("WITHIN GROUP")
	if p.is("FILTER (") {
		p.next()
		c.Filter = parens(p, func() ast.Expr {
			p.expect("WHERE")
			return p.expr()
		})
	}
	switch {
	case p.is("OVER ("):
		p.next()
		c.Over = p.window()
	case p.is("OVER") && p.peek(1).isName():
		p.next()
		base := p.ident()
		c.Over = &ast.Window{Span: base.Span, Base: &base}
	}
	c.Span = p.since(from)
	return c
}

func (p *parser) nullTreatment(c *ast.Call) {
	if how := p.acceptAny("IGNORE NULLS", "RESPECT NULLS"); how != "" {
		c.IgnoreNulls = how == "IGNORE NULLS"
	}
}

// arguments reads what is between a call's parentheses.
func (p *parser) arguments(c *ast.Call) []ast.Expr {
	switch c.Name {
	case "SUBSTRING":
		return p.separated(p.expr(), "FROM", "FOR")
	case "OVERLAY":
		return p.separated(p.expr(), "PLACING", "FROM", "FOR")
	case "POSITION":
		return p.separated(p.scalar(), "IN", "FROM")
	case "EXTRACT":
		unit := p.timeUnit()
		p.expect("FROM")
		return []ast.Expr{unit, p.expr()}
	case "TIMESTAMPADD", "TIMESTAMPDIFF":
		return p.separated(p.timeUnit())
	case "FLOOR", "CEIL":
		value := p.expr()
		if p.accept("TO") {
			return []ast.Expr{value, p.timeUnit()}
		}
		return []ast.Expr{value}
	case "TRIM":
		return p.trim()
	case "JSON_OBJECT", "JSON_OBJECTAGG":
		return p.jsonConstructor("NULL", p.jsonMember)
	case "JSON_ARRAY", "JSON_ARRAYAGG":
		return p.jsonConstructor("ABSENT", func() []ast.Expr { return []ast.Expr{p.expr()} })
	case "JSON_EXISTS":
		return p.jsonExists()
	case "JSON_VALUE":
		return p.jsonValue()
	case "JSON_QUERY":
		return p.jsonQuery()
	}
	if p.is(")") || c.Name == "COUNT" && p.acceptAny("*", "ALL *") != "" {
		return nil
	}
	c.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
	args := list(p, func() ast.Expr {
		switch {
		case p.peek(1).key == "=>":
			p.lacks("named arguments, but for those of window functions")
		case p.is("SELECT"):
			fail(p.here(), "a query as an argument needs parentheses of its own")
		}
		return p.expr()
	})
	p.nullTreatment(c)
	if p.is("ORDER BY") {
		p.lacks("ORDER BY within an aggregate")
	}
	return args
}

// separated reads the arguments after the first: each after its keyword, or all after commas.
func (p *parser) separated(first ast.Expr, keywords ...string) []ast.Expr {
	args := []ast.Expr{first}
	if p.accept(",") {
		return append(args, p.exprs()...)
	}
	for _, keyword := range keywords {
		if !p.accept(keyword) {
			break
		}
		args = append(args, p.expr())
	}
	return args
}

func (p *parser) trim() []ast.Expr {
	from, side := p.tok.from, ""
	if after := p.peek(1).key; after != ")" && after != "." { // or it is a column
		side = p.acceptAny("BOTH", "LEADING", "TRAILING")
	}
	args := []ast.Expr{p.keyword(from, cmp.Or(side, "BOTH")), p.keyword(p.end, " "), nil}
	if !p.is("FROM") {
		args[2] = p.expr()
	}
	if p.accept("FROM") {
		args[1], args[2] = cmp.Or(args[2], args[1]), p.expr()
	}
	return args
}

// window reads the parentheses after OVER, or in the WINDOW clause.
func (p *parser) window() *ast.Window {
	from := p.tok.from
	w := parens(p, func() *ast.Window {
		w := &ast.Window{}
		if p.tok.isName() && !p.isAny("PARTITION", "ROWS", "RANGE") {
			w.Base = new(p.ident())
		}
		if p.accept("PARTITION") {
			p.expect("BY")
			w.Partition = p.exprs()
		}
		w.Order = p.orderBy()
		if p.isAny("ROWS", "RANGE") {
			w.Frame = p.frame()
		}
		p.refuse("GROUPS", "EXCLUDE")
		return w
	})
	w.Span = p.since(from)
	return w
}

func (p *parser) frame() *ast.Frame {
	t := p.next()
	f := &ast.Frame{Rows: t.key == "ROWS"}
	both := p.accept("BETWEEN")
	f.From = p.bound()
	if both {
		p.expect("AND")
		f.To = p.bound()
	}
	f.Span = p.since(t.from)
	return f
}

func (p *parser) bound() ast.Bound {
	if p.accept("CURRENT ROW") {
		return ast.Bound{}
	}
	b := ast.Bound{Sign: +1}
	if !p.accept("UNBOUNDED") {
		b.Offset = p.scalar()
	}
	if p.expectAny("PRECEDING", "FOLLOWING") == "PRECEDING" {
		b.Sign = -1
	}
	return b
}
