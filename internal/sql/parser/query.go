package parser

import (
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/types"
)

var queryWords = setOf("SELECT WITH VALUES TABLE")

// startsQuery reports whether a query with no parenthesis before it comes next.
func (p *parser) startsQuery() bool { return queryWords[p.tok.key] && !p.is("TABLE (") }

func (p *parser) query() *ast.Query {
	defer p.endChain(p.startChain())
	from := p.tok.from
	var with []ast.With
	if p.accept("WITH") {
		if p.is("RECURSIVE") && p.peek(1).isName() {
			p.lacks("WITH RECURSIVE")
		}
		with = list(p, func() ast.With {
			name, columns := p.ident(), p.columnNames()
			p.expect("AS")
			return ast.With{Name: name, Columns: columns, Query: parens(p, p.query)}
		})
	}
	q := p.finishQuery(from, p.body())
	q.With = with
	return q
}

// resumeQuery goes on after a query in parentheses that was read as a value or a table, if it
// turns out to be the start of a larger one.
func (p *parser) resumeQuery(from int, first *ast.Query) *ast.Query {
	if p.isAny("UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "OFFSET", "FETCH") {
		return p.finishQuery(from, first)
	}
	return first
}

// finishQuery reads what follows a query's first body.
func (p *parser) finishQuery(from int, first ast.Body) *ast.Query {
	intersections := func(left ast.Body) ast.Body { return p.setOperations(left, p.body, "INTERSECT") }
	q := &ast.Query{}
	q.Body = p.setOperations(intersections(first), func() ast.Body {
		defer p.endChain(p.startChain())
		return intersections(p.body())
	}, "UNION", "EXCEPT")
	q.Order = p.orderBy()
	q.Limit = p.limit()
	if q.Offset = p.exprAfter("OFFSET"); q.Offset != nil {
		p.acceptAny("ROW", "ROWS")
	}
	if q.Limit == nil {
		q.Limit = p.limit()
	}
	q.Span = p.since(from)
	return q
}

func (p *parser) setOperations(left ast.Body, operand func() ast.Body, operators ...string) ast.Body {
	for p.isAny(operators...) {
		op := p.next()
		all := p.acceptAny("ALL", "DISTINCT") == "ALL"
		at := p.since(op.from)
		left = &ast.SetOperation{Span: at, Operator: op.key, All: all, Left: left, Right: operand()}
		p.link()
	}
	return left
}

// limit reads any LIMIT or FETCH.
func (p *parser) limit() ast.Expr {
	from := p.tok.from
	if p.accept("LIMIT ALL") {
		return nil
	}
	if !p.accept("FETCH") {
		return p.exprAfter("LIMIT")
	}
	p.expectAny("FIRST", "NEXT")
	var count ast.Expr = &ast.Literal{Span: p.since(from), Kind: types.Decimal, Value: "1"}
	if !p.isAny("ROW", "ROWS") {
		count = p.expr()
	}
	p.expectAny("ROW", "ROWS")
	p.refuse("WITH TIES")
	p.expect("ONLY")
	return count
}

func (p *parser) orderBy() []ast.Order {
	if !p.accept("ORDER") {
		return nil
	}
	p.expect("BY")
	return list(p, func() ast.Order {
		o := ast.Order{Value: p.expr(), Descending: p.acceptAny("ASC", "DESC") == "DESC"}
		o.NullsFirst = !o.Descending
		if p.accept("NULLS") {
			o.NullsFirst = p.expectAny("FIRST", "LAST") == "FIRST"
		}
		return o
	})
}

func (p *parser) body() ast.Body {
	from := p.tok.from
	switch {
	case p.is("("):
		return parens(p, p.query)
	case p.is("SELECT"):
		return p.selection()
	case p.accept("VALUES"):
		rows := list(p, p.tuple)
		return &ast.Values{Span: p.since(from), Rows: rows}
	case p.accept("TABLE"):
		table := p.tableName()
		return &ast.Select{Span: p.since(from), Items: []ast.Item{{Value: &ast.Star{Span: p.since(from)}}}, From: table}
	}
	p.expected("a query")
	return nil
}

func (p *parser) selection() *ast.Select {
	from := p.next().from
	s := &ast.Select{Distinct: p.acceptAny("DISTINCT", "ALL") == "DISTINCT", Items: list(p, p.item)}
	if p.accept("FROM") {
		s.From = p.tables()
	}
	s.Filter = p.exprAfter("WHERE")
	s.GroupBy = p.groupBy()
	s.Having = p.exprAfter("HAVING")
	if p.accept("WINDOW") {
		s.Windows = list(p, func() ast.NamedWindow {
			name := p.ident()
			p.expect("AS")
			return ast.NamedWindow{Name: name, Window: p.window()}
		})
	}
	s.Qualify = p.exprAfter("QUALIFY")
	s.Span = p.since(from)
	return s
}

func (p *parser) item() ast.Item {
	if !p.startsStar() {
		return ast.Item{Value: p.expr(), Alias: p.alias()}
	}
	from, star := p.tok.from, &ast.Star{}
	if !p.is("*") {
		star.Of = p.path()
		p.expect(".")
	}
	p.expect("*")
	star.Span = p.since(from)
	return ast.Item{Value: star}
}

// startsStar reports whether * or a.b.* comes next.
func (p *parser) startsStar() bool {
	t := p.tok
	for t.kind == word || t.kind == quotedName {
		dot := scan(p.text, t.to)
		if dot.key != "." {
			return false
		}
		t = scan(p.text, dot.to)
	}
	return t.key == "*"
}
