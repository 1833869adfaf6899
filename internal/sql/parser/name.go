package parser

import (
	"strings"

	"github.com/weir/weir/internal/sql/ast"
)

var (
	// reserved words are names only in backticks, or after a dot.
	reserved = setOf(`ALL AND AS BETWEEN CASE DISTINCT ELSE END EXCEPT FALSE FOR FROM GROUP HAVING IN INTERSECT IS
		JOIN LIKE NOT NULL ON OR ORDER SELECT TABLE THEN TRUE UNION VALUES WHEN WHERE WITH`)
	// followers may come after a value or a table, so they are aliases only after AS.
	followers = setOf(`CREATE CROSS FETCH FULL INNER INSERT LEFT LIMIT MATCH_RECOGNIZE NATURAL OFFSET OUTER QUALIFY
		RIGHT TABLESAMPLE USING WINDOW`)
)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		set[w] = true
	}
	return set
}

func (t token) isName() bool { return t.kind == quotedName || t.kind == word && !reserved[t.key] }

// expectedName fails at a place where a name could stand.
func (p *parser) expectedName(what string) {
	if reserved[p.tok.key] {
		fail(p.here(), "expected %s, found %s, which is a reserved word; to use it as a name, write it in backticks: `%[2]s`", what, p.tok.value)
	}
	p.expected(what)
}

func (p *parser) ident() ast.Ident {
	if !p.tok.isName() {
		p.expectedName("a name")
	}
	return p.member()
}

// member reads the name after a dot, where no word is reserved.
func (p *parser) member() ast.Ident {
	if p.tok.kind != word && p.tok.kind != quotedName {
		p.expected("a name")
	}
	at := p.here()
	return ast.Ident{Span: at, Name: p.next().value}
}

// path reads names with dots between, up to any ".*".
func (p *parser) path() []ast.Ident {
	parts := []ast.Ident{p.ident()}
	for !p.is(". *") && p.accept(".") {
		parts = append(parts, p.member())
	}
	return parts
}

// objectName reads the name of a table or a view.
func (p *parser) objectName() ast.Ident { return unqualified(p.path()) }

// unqualified drops the default catalog and database from a path.
func unqualified(parts []ast.Ident) ast.Ident {
	last := len(parts) - 1
	if last > 2 {
		fail(parts[0].Span, "this name has more parts than catalog.database.name")
	}
	for i, part := range parts[:last] {
		what := []string{"catalog", "database"}[i+2-last]
		if only := "default_" + what; part.Name != only {
			fail(part.Span, "Weir does not have a %s called %s, only %s", what, brief(part.Name), only)
		}
	}
	return parts[last]
}

// alias reads [AS] name, or returns nil.
func (p *parser) alias() *ast.Ident {
	if p.accept("AS") || p.tok.isName() && !followers[p.tok.key] {
		return new(p.ident())
	}
	return nil
}

// columnNames reads any list of names in parentheses.
func (p *parser) columnNames() []ast.Ident {
	if !p.is("(") {
		return nil
	}
	return parenList(p, p.ident)
}
