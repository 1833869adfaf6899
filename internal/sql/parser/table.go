package parser

import (
	"slices"

	"github.com/weir/weir/internal/sql/ast"
)

var outerJoins = map[string]ast.JoinKind{"LEFT": ast.Left, "RIGHT": ast.Right, "FULL": ast.Full}

// tables reads what follows FROM.
func (p *parser) tables() ast.Table {
	defer p.endChain(p.startChain())
	left := p.joins()
	for p.is(",") {
		at := p.since(p.next().from)
		left = &ast.Join{Span: at, Left: left, Right: p.joins()}
		p.link()
	}
	return left
}

func (p *parser) joins() ast.Table {
	defer p.endChain(p.startChain())
	left := p.table()
	for p.isAny("JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "NATURAL") {
		left = p.join(left)
		p.link()
	}
	return left
}

func (p *parser) join(left ast.Table) ast.Table {
	from := p.tok.from
	j := &ast.Join{Left: left, Natural: p.accept("NATURAL")}
	cross := !j.Natural && p.accept("CROSS")
	if !cross {
		if j.Kind = outerJoins[p.acceptAny("INNER", "LEFT", "RIGHT", "FULL")]; j.Kind != ast.Inner {
			p.accept("OUTER")
		}
	}
	p.expect("JOIN")
	j.Span = p.since(from)
	j.Right = p.table()
	switch {
	case cross || j.Natural:
	case p.expectAny("ON", "USING") == "ON":
		j.On = p.expr()
	default:
		j.Using = parenList(p, p.ident)
	}
	return j
}

// table reads one operand of a join, with any alias.
func (p *parser) table() ast.Table {
	from := p.tok.from
	t := p.bareTable()
	if p.is("FOR SYSTEM_TIME") {
		fail(p.here(), "FOR SYSTEM_TIME AS OF belongs right after the name of a table or a view")
	}
	if name := p.alias(); name != nil {
		columns := p.columnNames()
		t = &ast.Alias{Span: p.since(from), Table: t, Name: *name, Columns: columns}
	}
	p.refuse("MATCH_RECOGNIZE", "TABLESAMPLE", "CROSS APPLY", "OUTER APPLY")
	return t
}

func (p *parser) bareTable() ast.Table {
	if p.is("LATERAL TABLE") {
		p.lacks("LATERAL TABLE, or table functions but UNNEST and those of windows")
	}
	if p.isAny("LATERAL (", "LATERAL UNNEST") {
		p.next()
	}
	from := p.tok.from
	switch {
	case p.is("("):
		return parens(p, p.queryOrTables)
	case p.is("UNNEST ("):
		p.next()
		values := parenList(p, p.expr)
		if len(values) > 1 {
			fail(values[1].Where(), "Weir does not have UNNEST of more than one value")
		}
		ordinality := p.accept("WITH ORDINALITY")
		return &ast.Unnest{Span: p.since(from), Value: values[0], Ordinality: ordinality}
	case p.is("TABLE ("):
		p.next()
		w := parens(p, p.windowTable)
		w.Span = p.since(from)
		return w
	case !p.tok.isName():
		p.expectedName("a table")
	case p.peek(1).key == "(":
		return p.windowTable()
	}
	t := p.tableName()
	if p.accept("FOR") {
		defer p.leave(p.enter())
		p.expect("SYSTEM_TIME AS OF")
		t.AsOf = p.scalar()
	}
	return t
}

// queryOrTables reads what parentheses hold in FROM.
func (p *parser) queryOrTables() ast.Table {
	if p.startsQuery() {
		return p.query()
	}
	from := p.tok.from
	t := p.tables()
	if q, ok := t.(*ast.Query); ok {
		return p.resumeQuery(from, q)
	}
	return t
}

// tableName reads a name and the OPTIONS of any hints after it.
func (p *parser) tableName() *ast.TableName {
	t := &ast.TableName{Ident: p.objectName()}
	for _, h := range p.tok.hints {
		for inside := newParser(p.src, h.from, h.to); inside.tok.kind != endOfText; {
			if inside.next().key == "OPTIONS" && inside.is("(") {
				t.Options = append(t.Options, parenList(inside, inside.hintOption)...)
			}
		}
	}
	p.tok.hints = nil
	return t
}

// hintOption reads an option whose key needs no quotes if it is a name.
func (p *parser) hintOption() ast.Option {
	if !p.tok.isName() {
		return p.option()
	}
	key := p.ident()
	return p.optionValue(key.Name, key.Span)
}

// windowParameters are those of each function, in order. Only OFFSET may be left out.
var windowParameters = map[string][]string{
	"TUMBLE":   {"DATA", "TIMECOL", "SIZE", "OFFSET"},
	"HOP":      {"DATA", "TIMECOL", "SLIDE", "SIZE", "OFFSET"},
	"CUMULATE": {"DATA", "TIMECOL", "STEP", "SIZE", "OFFSET"},
	"SESSION":  {"DATA", "TIMECOL", "GAP"},
}

func (p *parser) windowTable() *ast.WindowTable {
	from, w := p.tok.from, &ast.WindowTable{Function: p.tok.key}
	parameters := windowParameters[w.Function]
	if parameters == nil {
		if p.tok.isName() {
			p.lacks("the table function " + brief(p.tok.value) + "; it has TUMBLE, HOP, CUMULATE, SESSION and UNNEST")
		}
		p.expected("TUMBLE, HOP, CUMULATE or SESSION")
	}
	p.next()
	w.Intervals = make([]ast.Expr, len(parameters)-2)
	position := 0
	var given []string
	parenList(p, func() int {
		at := p.here()
		if p.peek(1).key == "=>" {
			if position = slices.Index(parameters, p.tok.value); position >= 0 && p.tok.isName() { // in backticks, as OFFSET is in Flink
				p.next()
			} else {
				position = slices.Index(parameters, p.expectAny(parameters...))
			}
			p.next()
		}
		switch {
		case position == len(parameters):
			fail(at, "%s takes no argument after its %s", w.Function, parameters[position-1])
		case slices.Contains(given, parameters[position]):
			fail(at, "%s is given twice", parameters[position])
		}
		given = append(given, parameters[position])
		p.windowArgument(w, position)
		position++
		return position
	})
	w.Span = p.since(from)
	for _, name := range parameters {
		switch {
		case slices.Contains(given, name):
		case name == "OFFSET":
			w.Intervals = w.Intervals[:len(w.Intervals)-1]
		default:
			fail(w.Span, "%s needs its %s argument", w.Function, name)
		}
	}
	return w
}

func (p *parser) windowArgument(w *ast.WindowTable, position int) {
	switch position {
	case 0:
		w.Input = p.windowInput()
		if p.accept("PARTITION BY") {
			w.Partition = p.tuple()
			for p.is(",") && !p.is(", DESCRIPTOR (") && p.peek(2).key != "=>" {
				p.next()
				w.Partition = append(w.Partition, p.expr())
			}
		}
	case 1:
		p.expect("DESCRIPTOR")
		w.Time = parens(p, p.ident)
	default:
		w.Intervals[position-2] = p.expr()
	}
}

func (p *parser) windowInput() ast.Table {
	if !p.is("(") {
		p.expect("TABLE")
	}
	switch {
	case !p.is("("):
		return p.tableName()
	case p.peek(1).isName():
		return parens(p, p.tableName)
	}
	return parens(p, p.query)
}
