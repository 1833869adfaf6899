package acceptance

import (
	"fmt"
	"slices"
	"strings"
)

// A kind is the type of a value, as both dialects spell it in a cast.
type kind string

const (
	integer kind = "BIGINT"
	text    kind = "VARCHAR(1000)"
)

// A term is an expression that may be used as it is, such as a column.
type term struct {
	sql  string
	kind kind
}

// A scope is what an expression is made of.
type scope struct {
	terms   []term
	nesting int // how deep its subqueries may go
}

// flat returns a scope without subqueries.
func flat(terms []term) scope { return scope{terms, 0} }

func sqlOf(terms []term) string {
	return list(len(terms), func(i int) string { return terms[i].sql })
}

func list(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ", ")
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) oneOf(choices ...string) string { return pick(g.Rand, choices...) }

// maybe returns a clause one time in n.
func (g *generator) maybe(n int, clause func() string) string {
	if g.oneIn(n) {
		return clause()
	}
	return ""
}

func (g *generator) kind() kind { return pick(g.Rand, integer, integer, integer, text) }

func (g *generator) literal(k kind) string {
	switch {
	case g.oneIn(12):
		return fmt.Sprintf("CAST(NULL AS %s)", k)
	case k == text:
		return g.oneOf("''", "'x'", "'y'", "'longer than a slot'")
	}
	return g.oneOf("0", "1", "1", "2", "3", "(-1)")
}

// leaf returns one of the terms, if any is of the kind.
func (g *generator) leaf(terms []term, k kind) string {
	fitting := slices.DeleteFunc(slices.Clone(terms), func(t term) bool { return t.kind != k })
	if len(fitting) == 0 {
		return g.literal(k)
	}
	return pick(g.Rand, fitting...).sql
}

// value returns an expression that cannot fail, and stays far from overflow.
func (g *generator) value(s scope, k kind, depth int) string {
	operand := func() string { return g.value(s, k, depth-1) }
	switch n := g.IntN(20); {
	case n == 0:
		return g.literal(k)
	case n < 10 || depth == 0:
		return g.leaf(s.terms, k)
	case n < 12 && s.nesting > 0:
		return g.scalarSubquery(s, k)
	case n < 13:
		return fmt.Sprintf("%s(%s, %s)", g.oneOf("COALESCE", "COALESCE", "NULLIF"), operand(), operand())
	case n < 15:
		return fmt.Sprintf("CASE WHEN %s THEN %s%s END", g.condition(s, depth-1), operand(), g.maybe(2, func() string { return " ELSE " + operand() }))
	case k == text:
		return fmt.Sprintf("SUBSTR(%s || %s, 1, 12)", operand(), operand())
	case n < 16: // all three truth values
		return fmt.Sprintf("CASE %s WHEN TRUE THEN 1 WHEN FALSE THEN 0 END", g.condition(s, depth-1))
	}
	return fmt.Sprintf(g.oneOf("(%s + %s)", "(%s - %s)", "(%s %% 4 * (%s %% 3))", "(%s / NULLIF(%s, 0))"), operand(), operand())
}

func (g *generator) comparison() string {
	return g.oneOf("=", "<>", "<>", "<", "<=", "<=", ">", ">=", ">=", "IS DISTINCT FROM", "IS DISTINCT FROM", "IS NOT DISTINCT FROM")
}

func (g *generator) condition(s scope, depth int) string {
	k := g.kind()
	operand := func() string { return g.value(s, k, max(depth-1, 0)) }
	switch n := g.IntN(12); {
	case n < 4 && s.nesting > 0:
		return g.testSubquery(s)
	case n < 6 && depth > 0:
		return fmt.Sprintf("(%s %s %s)", g.condition(s, depth-1), g.oneOf("AND", "OR", "OR"), g.condition(s, depth-1))
	case n < 7 && depth > 0:
		return fmt.Sprintf(g.oneOf("(NOT %s)", "(NOT %s)", "(%s IS NOT TRUE)", "(%s IS NOT FALSE)"), g.condition(s, depth-1))
	case n == 7:
		return fmt.Sprintf("(%s %s)", operand(), g.oneOf("IS NULL", "IS NOT NULL", "IS NOT NULL"))
	case n == 8:
		return fmt.Sprintf(g.oneOf("(%s IN (%s, %s))", "(%s NOT IN (%s, %s))", "(%s BETWEEN %s AND %s)"), operand(), g.literal(k), operand())
	case n == 9:
		return fmt.Sprintf("(%s %s %s)", operand(), g.comparison(), g.literal(k))
	}
	return fmt.Sprintf("(%s %s %s)", operand(), g.comparison(), operand())
}

// link returns conditions between two lists of terms: mostly equalities, and at times any other.
func (g *generator) link(left, right []term) string {
	var all []string
	for range pick(g.Rand, 0, 1, 1, 1, 1, 2) {
		k := g.kind()
		all = append(all, fmt.Sprintf("(%s %s %s)", g.value(flat(left), k, g.IntN(2)), g.oneOf("=", "=", "=", "IS NOT DISTINCT FROM"), g.leaf(right, k)))
	}
	if all == nil || g.oneIn(3) {
		all = append(all, g.condition(flat(slices.Concat(left, right)), 1))
	}
	return strings.Join(all, " AND ")
}

// aggregate returns a call, with an OVER clause unless that is empty.
func (g *generator) aggregate(s scope, k kind, over string) string {
	name := g.oneOf("MIN", "MAX")
	if k == integer {
		name = g.oneOf("COUNT", "COUNT", "SUM", "SUM", "AVG", name, name)
	}
	argument := g.value(s, k, 1)
	if name == "COUNT" && g.oneIn(2) {
		argument = "*"
	} else if g.oneIn(3) && over == "" { // SQLite has no DISTINCT with OVER
		argument = "DISTINCT " + argument
	}
	call := name + "(" + argument + ")"
	if g.oneIn(4) && (over == "" || name != "MIN" && name != "MAX") { // for which SQLite 3.40 gives values that were filtered out
		call += " FILTER (WHERE " + g.condition(s, 0) + ")"
	}
	call += over
	if name == "AVG" { // of integers, which SQLite does not truncate
		return g.either(call, "CAST("+call+" AS INT)")
	}
	return call
}

// inner returns the FROM and WHERE of a subquery, and what it may select.
func (g *generator) inner(outer scope) (from string, _ scope) {
	from, columns := g.use(g.askable())
	if g.oneIn(6) {
		name, more := g.use(g.relations[g.IntN(g.tables)])
		from, columns = from+g.oneOf(" JOIN ", " LEFT JOIN ", " FULL JOIN ")+name+" ON "+g.opaque(g.link(columns, more)), slices.Concat(columns, more)
	}
	s := scope{columns, outer.nesting - 1}
	var conditions []string
	if len(outer.terms) > 0 && !g.oneIn(3) {
		conditions = append(conditions, g.link(outer.terms, columns))
	}
	if g.oneIn(3) {
		conditions = append(conditions, g.condition(s, 1))
	}
	if conditions != nil {
		from += " WHERE " + strings.Join(conditions, " AND ")
	}
	return " FROM " + from, flat(columns)
}

// summary returns a subquery that aggregates all its rows.
func (g *generator) summary(from string, s scope, k kind) string {
	return "SELECT " + g.oneOf("", "", "", "", "DISTINCT ") + g.aggregate(s, k, "") + from + g.maybe(4, g.having(s)) + g.oneOf("", "", "", "", " LIMIT 1")
}

func (g *generator) having(s scope) func() string {
	return func() string {
		return fmt.Sprintf(" HAVING %s %s %s", g.aggregate(s, integer, ""), g.comparison(), g.literal(integer))
	}
}

func (g *generator) scalarSubquery(outer scope, k kind) string {
	from, s := g.inner(outer)
	if g.oneIn(4) {
		return fmt.Sprintf("(SELECT %s%s ORDER BY 1%s LIMIT 1)", g.value(s, k, 1), from, g.direction())
	}
	return "(" + g.summary(from, s, k) + ")"
}

func (g *generator) testSubquery(outer scope) string {
	from, s := g.inner(outer)
	kinds := []kind{g.kind()}
	var query string
	switch g.IntN(8) {
	case 0:
		query = g.summary(from, s, kinds[0])
	case 1:
		query = "SELECT " + g.aggregate(s, kinds[0], "") + from + " GROUP BY " + pick(g.Rand, s.terms...).sql + g.maybe(2, g.having(s))
	case 2:
		query = fmt.Sprintf("SELECT %s%s ORDER BY 1%s LIMIT %d", g.value(s, kinds[0], 1), from, g.direction(), 1+g.IntN(3))
	case 3:
		kinds = append(kinds, g.kind())
		fallthrough
	default:
		query = "SELECT " + g.oneOf("", "", "DISTINCT ") + list(len(kinds), func(i int) string { return g.value(s, kinds[i], 1) }) + from
	}
	if g.oneIn(3) {
		return fmt.Sprintf("(%sEXISTS (%s))", g.oneOf("", "NOT "), query)
	}
	left := list(len(kinds), func(i int) string { return g.value(flat(outer.terms), kinds[i], 1) })
	return fmt.Sprintf("((%s) %sIN (%s))", left, g.oneOf("", "NOT "), query)
}

func (g *generator) direction() string {
	return g.oneOf("", " DESC") + g.oneOf("", "", " NULLS FIRST", " NULLS LAST")
}
