package parser

import (
	"strings"

	"github.com/weir/weir/internal/sql/ast"
)

func (p *parser) statement() ast.Statement {
	from := p.tok.from
	switch {
	case p.accept("CREATE"):
		return p.create(from)
	case p.accept("DROP"):
		d := &ast.Drop{View: p.tableOrView("DROP") == "VIEW", IfExists: p.accept("IF EXISTS"), Name: p.objectName()}
		d.Span = p.since(from)
		return d
	case p.accept("BEGIN"):
		p.expect("STATEMENT SET ;")
		return p.statementSet(from)
	case p.accept("SET"):
		option := p.setting()
		return &ast.Set{Span: p.since(from), Option: option}
	case p.accept("RESET"):
		key, _ := p.settingKey()
		return &ast.Reset{Span: p.since(from), Key: key}
	case p.accept("EXPLAIN"):
		p.explainDetails()
		explained := p.job("a query, INSERT or a statement set")
		return &ast.Explain{Span: p.since(from), Statement: explained}
	case p.accept("SHOW"):
		if p.tok.kind == word && !p.isAny("TABLES", "VIEWS", "FUNCTIONS") {
			p.lacks("SHOW " + brief(p.tok.key) + "; it has SHOW TABLES, VIEWS and FUNCTIONS")
		}
		what := p.expectAny("TABLES", "VIEWS", "FUNCTIONS")
		return &ast.Show{Span: p.since(from), What: what}
	case p.acceptAny("DESCRIBE", "DESC") != "":
		if p.isAny("CATALOG", "FUNCTION", "MODEL", "JOB", "EXTENDED") && p.peek(1).kind != symbol && p.peek(1).kind != endOfText {
			p.lacks("DESCRIBE " + p.tok.key)
		}
		name := p.objectName()
		return &ast.Describe{Span: p.since(from), Name: name}
	}
	return p.job("a statement")
}

// job reads a statement that runs, and so can be explained.
func (p *parser) job(what string) ast.Statement {
	from := p.tok.from
	p.refuse("USE", "ALTER", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "ANALYZE", "CALL", "UPSERT", "REPLACE TABLE",
		"LOAD MODULE", "UNLOAD MODULE", "ADD JAR", "REMOVE JAR", "STOP JOB", "COMPILE", "EXECUTE PLAN")
	p.accept("EXECUTE")
	switch {
	case p.accept("STATEMENT"):
		p.expect("SET BEGIN")
		return p.statementSet(from)
	case p.is("INSERT"):
		return p.insert(from)
	case !p.startsQuery() && !p.is("("):
		p.expected(what)
	}
	return p.query()
}

// explainDetails skips the choice of what to explain, since there is one explanation.
func (p *parser) explainDetails() {
	details := []string{"ESTIMATED_COST", "CHANGELOG_MODE", "JSON_EXECUTION_PLAN", "PLAN_ADVICE"}
	if !p.accept("PLAN FOR") && p.isAny(details...) {
		list(p, func() string { return p.expectAny(details...) })
	}
}

func (p *parser) insert(from int) *ast.Insert {
	p.refuse("INSERT OVERWRITE")
	p.expect("INSERT INTO")
	s := &ast.Insert{Table: *p.tableName()}
	if p.accept("PARTITION") {
		s.Partition = parenList(p, func() (item ast.Item) {
			item.Alias = new(p.ident())
			if p.accept("=") {
				item.Value = p.expr()
			}
			return item
		})
	}
	if p.is("(") && p.peek(1).key != "(" && !queryWords[p.peek(1).key] {
		s.Columns = p.columnNames()
	}
	s.Query = p.query()
	s.Span = p.since(from)
	return s
}

// statementSet reads the inserts of a set, and its END.
func (p *parser) statementSet(from int) ast.Statement {
	s := &ast.StatementSet{}
	for len(s.Inserts) == 0 || !p.accept("END") {
		switch {
		case p.accept(";"):
		case p.is("INSERT"):
			s.Inserts = append(s.Inserts, p.insert(p.tok.from))
			if !p.is("END") {
				p.expect(";")
			}
		case len(s.Inserts) == 0:
			p.expected("INSERT")
		default:
			p.expected("INSERT or END")
		}
	}
	s.Span = p.since(from)
	return s
}

func (p *parser) atStatementEnd() bool { return p.tok.kind == endOfText || p.is(";") }

// setting reads what follows SET. As in Flink's client, the key and the value need no quotes.
func (p *parser) setting() ast.Option {
	key, keyAt := p.settingKey()
	if key == "" {
		return ast.Option{}
	}
	p.expect("=")
	value, valueAt := p.bareText("a value", ";")
	return ast.Option{Key: key, KeyAt: keyAt, Value: value, ValueAt: valueAt}
}

// settingKey reads a key, or returns "" at the end of the statement.
func (p *parser) settingKey() (string, ast.Span) {
	if p.atStatementEnd() {
		return "", ast.Span{}
	}
	key, at := p.bareText("a key", "=")
	if key == "" {
		fail(at, "a key cannot be empty")
	}
	return key, at
}

// bareText reads a string, or else text as it is written, up to a symbol or the end of the line or statement.
func (p *parser) bareText(what, stop string) (string, ast.Span) {
	from := p.tok.from
	if p.tok.isString() {
		return p.str(), p.since(from)
	}
	ended := func() bool {
		return p.atStatementEnd() || p.is(stop) || p.tok.kind == unterminated || p.text[p.tok.from] == '"'
	}
	if ended() {
		p.expected(what)
	}
	p.next()
	for !ended() && !strings.Contains(p.text[p.end:p.tok.from], "\n") {
		p.next()
	}
	return p.since(from).Text(), p.since(from)
}

// option reads 'key' = 'value'.
func (p *parser) option() ast.Option {
	from := p.tok.from
	return p.optionValue(p.str(), p.since(from))
}

func (p *parser) optionValue(key string, keyAt ast.Span) ast.Option {
	p.expect("=")
	from := p.tok.from
	return ast.Option{Key: key, KeyAt: keyAt, Value: p.str(), ValueAt: p.since(from)}
}
