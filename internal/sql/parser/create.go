package parser

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/sql/ast"
)

// tableOrView reads the kind of thing that a verb creates or drops.
func (p *parser) tableOrView(verb string) string {
	p.acceptAny("TEMPORARY SYSTEM", "TEMPORARY")
	for _, what := range []string{"FUNCTION", "CATALOG", "DATABASE", "MODEL", "MATERIALIZED TABLE", "OR REPLACE", "OR ALTER"} {
		if p.is(what) {
			p.lacks(verb + " " + what)
		}
	}
	return p.expectAny("TABLE", "VIEW")
}

func (p *parser) create(from int) ast.Statement {
	what := p.tableOrView("CREATE")
	ifNotExists := p.is("IF NOT")
	if ifNotExists {
		p.expect("IF NOT EXISTS")
	}
	name := p.objectName()
	if what == "TABLE" {
		t := &ast.CreateTable{Name: name, IfNotExists: ifNotExists}
		p.tableDefinition(t)
		t.Span = p.since(from)
		return t
	}
	columns := p.columnNames()
	p.skipComment()
	p.expect("AS")
	query := p.query()
	return &ast.CreateView{Span: p.since(from), Name: name, IfNotExists: ifNotExists, Columns: columns, Query: query}
}

func (p *parser) skipComment() {
	if p.accept("COMMENT") {
		p.str()
	}
}

func (p *parser) tableDefinition(t *ast.CreateTable) {
	if p.accept("(") {
		p.tableElement(t)
		for p.expectAny(",", ")") == "," {
			p.tableElement(t)
		}
	}
	p.skipComment()
	p.refuse("DISTRIBUTED")
	if p.accept("PARTITIONED") {
		p.expect("BY")
		t.Partitions = parenList(p, p.ident)
	}
	if !p.accept("WITH ( )") && p.accept("WITH") {
		t.Options = parenList(p, p.option)
	}
	switch {
	case p.accept("LIKE"):
		t.Like = p.like()
	case p.accept("AS"):
		t.As = p.query()
	}
}

func (p *parser) tableElement(t *ast.CreateTable) {
	at := p.here()
	switch {
	case p.accept("WATERMARK FOR"):
		if t.Watermark != nil {
			fail(at, "the table already has a watermark")
		}
		column := p.ident()
		p.expect("AS")
		t.Watermark = &ast.Watermark{Column: column, Value: p.expr()}
	case p.startsConstraint():
		p.primaryKey(t, func() []ast.Ident { return parenList(p, p.ident) })
	default:
		p.refuse("PERIOD FOR SYSTEM_TIME")
		t.Columns = append(t.Columns, p.column(t))
	}
}

func (p *parser) startsConstraint() bool {
	return p.isAny("PRIMARY KEY", "UNIQUE (") || p.is("CONSTRAINT") && (p.peek(2).key == "PRIMARY" || p.peek(2).key == "UNIQUE")
}

func (p *parser) primaryKey(t *ast.CreateTable, columns func() []ast.Ident) {
	if p.accept("CONSTRAINT") {
		p.ident()
	}
	p.refuse("UNIQUE")
	if t.PrimaryKey != nil {
		fail(p.here(), "the table already has a primary key")
	}
	p.expect("PRIMARY KEY")
	t.PrimaryKey = columns()
	if p.is("ENFORCED") {
		p.lacks("keys that are ENFORCED; write NOT ENFORCED")
	}
	p.accept("NOT ENFORCED")
}

func (p *parser) column(t *ast.CreateTable) ast.Column {
	c := ast.Column{Name: p.ident(), Computed: p.exprAfter("AS")}
	if c.Computed == nil {
		c.Type, c.NotNull = p.columnType()
		if p.accept("METADATA") {
			c.Metadata = c.Name.Name
			if p.accept("FROM") {
				at := p.here()
				if c.Metadata = p.str(); c.Metadata == "" {
					fail(at, "a key cannot be empty")
				}
			}
			c.Virtual = p.accept("VIRTUAL")
		}
		if p.isAny("CONSTRAINT", "PRIMARY", "UNIQUE") {
			p.primaryKey(t, func() []ast.Ident { return []ast.Ident{c.Name} })
		}
	}
	p.skipComment()
	return c
}

var likeParts = []string{"CONSTRAINTS", "GENERATED", "METADATA", "OPTIONS", "PARTITIONS", "WATERMARKS"}

// like reads what follows LIKE. What is said of a part outweighs what is said of ALL, in any order.
func (p *parser) like() *ast.Like {
	like := &ast.Like{Table: p.objectName()}
	said := map[string]string{}
	if p.accept("(") {
		for !p.accept(")") {
			from := p.tok.from
			verb := p.expectAny("INCLUDING", "EXCLUDING", "OVERWRITING")
			part := p.expectAny(slices.Concat([]string{"ALL", "DISTRIBUTION"}, likeParts)...)
			if said[part] != "" {
				fail(p.since(from), "%s is given twice", part)
			}
			said[part] = verb
			p.accept(",")
		}
	}
	for _, part := range likeParts {
		if cmp.Or(said[part], said["ALL"]) == "EXCLUDING" {
			like.Excluding = append(like.Excluding, part)
		}
	}
	return like
}
