package parser

import (
	"cmp"

	"github.com/weir/weir/internal/sql/ast"
)

// A level is how tightly an operator binds.
type level uint8

const (
	orLevel level = iota + 1
	andLevel
	notLevel
	isLevel
	comparisonLevel
	predicateLevel
	sumLevel
	productLevel
	signLevel
)

var (
	levels = map[string]level{
		"OR": orLevel, "AND": andLevel, "IS": isLevel,
		"=": comparisonLevel, "<>": comparisonLevel, "<": comparisonLevel, "<=": comparisonLevel, ">": comparisonLevel, ">=": comparisonLevel,
		"BETWEEN": predicateLevel, "IN": predicateLevel, "LIKE": predicateLevel,
		"+": sumLevel, "-": sumLevel,
		"*": productLevel, "/": productLevel, "%": productLevel, "||": productLevel,
	}
	// clocks are functions that need no parentheses.
	clocks = setOf("CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP")
)

func (p *parser) expr() ast.Expr { return p.exprAt(orLevel) }

// scalar reads an expression with no comparison or logic outside parentheses.
func (p *parser) scalar() ast.Expr { return p.exprAt(sumLevel) }

// exprAt reads an expression whose operators bind at least as tightly as least.
func (p *parser) exprAt(least level) ast.Expr {
	defer p.endChain(p.startChain())
	from := p.tok.from
	e := p.operand()
	for l := p.level(); l >= least; l = p.level() {
		e = p.operation(from, e, l)
		p.link()
	}
	return e
}

// level returns that of the operator that comes next, or zero.
func (p *parser) level() level {
	switch {
	case p.isAny("IS DISTINCT", "IS NOT DISTINCT"):
		return comparisonLevel
	case p.isAny("SIMILAR TO", "NOT SIMILAR", "NOT BETWEEN", "NOT IN", "NOT LIKE"):
		return predicateLevel
	}
	return levels[p.tok.key]
}

// call returns a call that was read since an offset.
func (p *parser) call(from int, name string, args ...ast.Expr) *ast.Call {
	return &ast.Call{Span: p.since(from), Name: name, Args: args}
}

func (p *parser) negateIf(not bool, e ast.Expr) ast.Expr {
	if !not {
		return e
	}
	p.link()
	return p.call(e.Where().From, "NOT", e)
}

var opposite = map[string]string{"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

// operation reads an operator and what follows it.
func (p *parser) operation(from int, left ast.Expr, l level) ast.Expr {
	switch {
	case l == predicateLevel:
		return p.negateIf(p.accept("NOT"), p.predicate(from, left))
	case p.accept("IS"):
		return p.negateIf(p.accept("NOT"), p.test(from, left))
	}
	op := p.next().key
	if l == comparisonLevel && p.isAny("ANY (", "SOME (", "ALL (") {
		all := p.is("ALL")
		if p.next(); all {
			op = opposite[op]
		}
		if op == "=" {
			return p.negateIf(all, p.in(from, left))
		}
		query := between(p, "(", ")", p.query)
		return p.negateIf(all, &ast.Subquery{Span: p.since(from), Query: query, In: left, Operator: op})
	}
	args := []ast.Expr{left, p.exprAt(l + 1)}
	for l <= andLevel && p.accept(op) {
		args = append(args, p.exprAt(l+1))
	}
	return p.call(from, op, args...)
}

// test reads what follows IS [NOT].
func (p *parser) test(from int, left ast.Expr) ast.Expr {
	switch what := p.expectAny("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT FROM", "JSON"); what {
	case "UNKNOWN":
		return p.call(from, "IS NULL", left)
	case "DISTINCT FROM":
		return p.call(from, "IS "+what, left, p.exprAt(predicateLevel))
	case "JSON":
		at := p.tok.from
		return p.call(from, "IS "+what, left, p.keyword(at, cmp.Or(p.acceptAny("VALUE", "OBJECT", "ARRAY", "SCALAR"), "VALUE")))
	default:
		return p.call(from, "IS "+what, left)
	}
}

func (p *parser) predicate(from int, left ast.Expr) ast.Expr {
	switch name := p.expectAny("IN", "BETWEEN", "LIKE", "SIMILAR TO"); name {
	case "IN":
		return p.in(from, left)
	case "BETWEEN":
		if p.acceptAny("SYMMETRIC", "ASYMMETRIC") == "SYMMETRIC" {
			name += " SYMMETRIC"
		}
		low := p.scalar()
		p.expect("AND")
		return p.call(from, name, left, low, p.scalar())
	default:
		args := []ast.Expr{left, p.scalar()}
		if p.accept("ESCAPE") {
			args = append(args, p.scalar())
		}
		return p.call(from, name, args...)
	}
}

func (p *parser) in(from int, left ast.Expr) ast.Expr {
	query, values := p.queryOrList()
	if query != nil {
		return &ast.Subquery{Span: p.since(from), Query: query, In: left}
	}
	return p.call(from, "IN", append([]ast.Expr{left}, values...)...)
}

// queryOrList reads parentheses that hold either a query or expressions.
func (p *parser) queryOrList() (query *ast.Query, values []ast.Expr) {
	query = parens(p, func() *ast.Query {
		if p.startsQuery() {
			return p.query()
		}
		from := p.tok.from
		values = list(p, p.expr)
		if s, ok := values[0].(*ast.Subquery); ok && len(values) == 1 && !s.Exists && s.In == nil {
			return p.resumeQuery(from, s.Query)
		}
		return nil
	})
	return query, values
}

// operand reads a value with its prefixes, subscripts and fields.
func (p *parser) operand() ast.Expr {
	from := p.tok.from
	if p.isAny("NOT", "+") || p.is("-") && p.peek(1).kind != number {
		return p.prefixed()
	}
	for e := p.primary(); ; p.link() {
		switch {
		case p.is("["):
			e = p.call(from, "ITEM", e, between(p, "[", "]", p.expr))
		case p.accept("."):
			name := p.member()
			e = &ast.Field{Span: p.since(from), Of: e, Name: name}
		default:
			return e
		}
	}
}

func (p *parser) prefixed() ast.Expr {
	defer p.leave(p.enter())
	switch op := p.next(); op.key {
	case "NOT":
		return p.call(op.from, op.key, p.exprAt(notLevel))
	case "-":
		return p.call(op.from, op.key, p.exprAt(signLevel))
	default:
		return p.exprAt(signLevel)
	}
}

func (p *parser) primary() ast.Expr {
	if e := p.literal(); e != nil {
		return e
	}
	from, key := p.tok.from, p.tok.key
	switch {
	case p.is("("):
		query, values := p.queryOrList()
		switch {
		case query != nil:
			return &ast.Subquery{Span: p.since(from), Query: query}
		case len(values) == 1:
			return values[0]
		}
		return p.call(from, "ROW", values...)
	case p.is("CASE"):
		return p.caseExpr()
	case p.startsInterval():
		return p.interval()
	case p.isAny("CAST (", "TRY_CAST ("):
		p.next()
		cast := &ast.Cast{Try: key == "TRY_CAST"}
		cast.Value = parens(p, func() ast.Expr {
			value := p.expr()
			p.expect("AS")
			cast.To = p.dataType()
			return value
		})
		cast.Span = p.since(from)
		return cast
	case p.is("EXISTS ("):
		p.next()
		query := parens(p, p.query)
		return &ast.Subquery{Span: p.since(from), Query: query, Exists: true}
	case p.acceptAny("ARRAY [ ]", "MAP [ ]") != "":
		return p.call(from, key)
	case p.isAny("ARRAY [", "MAP ["):
		p.next()
		return p.call(from, key, between(p, "[", "]", p.exprs)...)
	case !p.tok.isName():
		p.expectedName("an expression")
	}
	parts := p.path()
	switch {
	case p.is("("):
		return p.function(from, unqualified(parts).Name)
	case len(parts) == 1 && clocks[key]:
		return p.call(from, key)
	}
	return &ast.Name{Span: p.since(from), Parts: parts}
}

func (p *parser) exprs() []ast.Expr { return list(p, p.expr) }

// exprAfter reads an expression if a phrase introduces one.
func (p *parser) exprAfter(phrase string) ast.Expr {
	if !p.accept(phrase) {
		return nil
	}
	return p.expr()
}

// tuple reads (a, b) or ROW(a, b) as its parts, or any other expression as one part.
func (p *parser) tuple() []ast.Expr {
	from := p.tok.from
	e := p.expr()
	if row, ok := e.(*ast.Call); ok && row.Name == "ROW" && row.From == from && len(row.Args) > 0 {
		return row.Args
	}
	return []ast.Expr{e}
}

func (p *parser) caseExpr() ast.Expr {
	defer p.leave(p.enter())
	from := p.next().from
	c := &ast.Case{}
	if !p.is("WHEN") {
		c.Operand = p.expr()
	}
	for len(c.Whens) == 0 || p.is("WHEN") {
		p.expect("WHEN")
		tests := p.exprs()
		p.expect("THEN")
		mark := p.size
		result := p.expr()
		p.repeat(mark, len(tests))
		for _, test := range tests {
			c.Whens = append(c.Whens, ast.When{Test: test, Result: result})
		}
	}
	c.Else = p.exprAfter("ELSE")
	p.expect("END")
	c.Span = p.since(from)
	return c
}
