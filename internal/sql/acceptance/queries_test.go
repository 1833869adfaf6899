package acceptance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator writes a query as a chain of WITH clauses, each of which reads tables and earlier clauses.
// Every query has one right answer. Two generators with equal random numbers write the same query in two dialects.
type generator struct {
	*rand.Rand
	sqlite, batch bool

	relations       []relation // the tables come first
	tables, aliases int
}

// A relation is a table or a WITH clause.
type relation struct {
	name, query string
	columns     []term
	rows        int // at most
	// vanishes says that it may be an aggregate of nothing, which has a row in a subquery and elsewhere none.
	vanishes bool
}

// maxJoined bounds the rows of a join.
const maxJoined = 800

// query returns the WITH clauses, and the last relation that they define.
func (g *generator) query() (with string, last relation) {
	for i := range g.tables {
		columns := []term{{"a", integer}, {"b", integer}, {"c", integer}, {"s", text}}
		g.relations = append(g.relations, relation{name: fmt.Sprint("t", i), columns: columns, rows: maxRows})
	}
	var clauses []string
	for i := range 1 + g.IntN(4) {
		last = pick(g.Rand, g.projection, g.projection, g.grouping, g.grouping, g.setOperation, g.topN, g.limit, g.over)()
		last.name, last.vanishes = fmt.Sprint("r", i), last.vanishes || g.relations[len(g.relations)-1].vanishes
		g.relations = append(g.relations, last)
		// SQLite's optimizer is kept out of it, since it has had faults with outer joins.
		clauses = append(clauses, fmt.Sprintf("%s AS %s(%s)", last.name, g.either("", "MATERIALIZED "), last.query))
	}
	return "WITH " + strings.Join(clauses, ",\n") + "\n", last
}

func (g *generator) either(weir, sqlite string) string {
	if g.sqlite {
		return sqlite
	}
	return weir
}

// opaque keeps SQLite 3.40 from finding a condition to be always false, after which it loses the rows of a later RIGHT JOIN.
func (g *generator) opaque(condition string) string {
	return fmt.Sprintf(g.either("%s", "(%s OR random() IS NULL)"), condition)
}

func (g *generator) input() relation { return pick(g.Rand, g.relations...) }

// askable returns a relation for a subquery.
func (g *generator) askable() relation {
	return pick(g.Rand, slices.DeleteFunc(slices.Clone(g.relations), func(r relation) bool { return r.vanishes })...)
}

// use returns a relation under a new alias, and its columns.
func (g *generator) use(r relation) (string, []term) {
	g.aliases++
	alias, columns := fmt.Sprint("x", g.aliases), slices.Clone(r.columns)
	for i := range columns {
		columns[i].sql = alias + "." + columns[i].sql
	}
	return r.name + " AS " + alias, columns
}

// A source is a FROM and a WHERE.
type source struct {
	sql     string
	columns []term
	rows    int
}

// source starts with the latest clause, if there is one, so that none goes unused.
func (g *generator) source() source {
	if latest := g.relations[len(g.relations)-1]; latest.query != "" {
		return g.sourceFrom(latest)
	}
	return g.sourceFrom(g.input())
}

func (g *generator) sourceFrom(first relation) source {
	s := source{rows: first.rows}
	s.sql, s.columns = g.use(first)
	for range pick(g.Rand, 0, 0, 0, 1, 1, 2) {
		if r := g.input(); s.rows*r.rows <= maxJoined {
			name, columns := g.use(r)
			how := g.oneOf("INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "FULL", "CROSS")
			if s.sql += " " + how + " JOIN " + name; how != "CROSS" {
				s.sql += " ON " + g.opaque(g.link(s.columns, columns))
			}
			s.columns, s.rows = slices.Concat(s.columns, columns), max(s.rows*r.rows, s.rows+r.rows)
			if how == "INNER" && g.oneIn(8) {
				s.sql += " AND " + g.opaque(g.testSubquery(scope{s.columns, 1}))
			}
		}
	}
	s.sql = " FROM " + s.sql + g.maybe(3, func() string { return " WHERE " + g.condition(scope{s.columns, g.IntN(3)}, 2) })
	return s
}

// selecting returns the relation of a SELECT with some values, and the rest of its text.
func selecting(values []term, rest string, rows int) relation {
	r := relation{rows: rows}
	for i, v := range values {
		r.columns = append(r.columns, term{fmt.Sprint("c", i), v.kind})
	}
	r.query = "SELECT " + list(len(values), func(i int) string { return values[i].sql + " AS " + r.columns[i].sql }) + rest
	return r
}

func (g *generator) kinds() (all []kind) {
	for range 1 + g.IntN(3) {
		all = append(all, g.kind())
	}
	return all
}

func (g *generator) values(s scope, kinds []kind) (all []term) {
	for _, k := range kinds {
		all = append(all, term{g.value(s, k, 2), k})
	}
	return all
}

// some returns up to n of the terms, in any order.
func (g *generator) some(terms []term, n int) []term {
	terms = slices.Clone(terms)
	g.Shuffle(len(terms), func(i, j int) { terms[i], terms[j] = terms[j], terms[i] })
	return terms[:min(n, len(terms))]
}

func (g *generator) projection() relation {
	s := g.source()
	r := selecting(slices.Concat(g.some(s.columns, g.IntN(3)), g.values(scope{s.columns, g.IntN(3)}, g.kinds())), s.sql, s.rows)
	if g.oneIn(3) {
		r.query = strings.Replace(r.query, "SELECT", "SELECT DISTINCT", 1)
	}
	return r
}

func (g *generator) grouping() relation {
	s := g.source()
	keys := g.some(s.columns, pick(g.Rand, 0, 1, 1, 1, 2))
	computed := len(keys) > 0 && keys[0].kind == integer && g.oneIn(4)
	if computed {
		keys[0].sql = "(" + keys[0].sql + " % 2)"
	}
	var calls []term
	for _, k := range g.kinds() {
		calls = append(calls, term{g.aggregate(scope{s.columns, g.IntN(5) / 4}, k, ""), k})
	}
	groups := flat(slices.Concat(keys, calls))
	var having []string
	if g.oneIn(3) {
		having = append(having, g.condition(groups, 1))
	}
	if len(keys) > 0 && !computed && g.oneIn(6) {
		having = append(having, g.testSubquery(scope{keys, 1}))
	}
	rest := s.sql
	if len(keys) > 0 {
		rest += " GROUP BY " + sqlOf(keys)
	} else if s.rows = 1; !g.batch && g.sqlite { // a stream has no aggregate of no rows
		having = append(having, "COUNT(*) > 0")
	}
	if having != nil {
		rest += " HAVING " + strings.Join(having, " AND ")
	}
	values := slices.Concat(g.some(keys, pick(g.Rand, 0, 2, 2, 2)), calls)
	if g.oneIn(3) {
		values = append(values, g.values(groups, []kind{g.kind()})...)
	}
	r := selecting(values, rest, s.rows)
	r.vanishes = len(keys) == 0 && !g.batch
	return r
}

func (g *generator) setOperation() relation {
	kinds := g.kinds()
	side := func(s source) relation { return selecting(g.values(flat(s.columns), kinds), s.sql, s.rows) }
	r, other := side(g.source()), side(g.sourceFrom(g.input()))
	operator := g.oneOf("UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL")
	if plain, all := strings.CutSuffix(operator, " ALL"); all && plain != "UNION" && g.sqlite { // which lacks these, so copies are numbered
		numbered := "SELECT *, ROW_NUMBER() OVER (PARTITION BY " + sqlOf(r.columns) + ") FROM"
		r.query = fmt.Sprintf("SELECT %s FROM (%s (%s) %s %[2]s (%[5]s))", sqlOf(r.columns), numbered, r.query, plain, other.query)
	} else {
		r.query += " " + operator + " " + other.query
	}
	r.rows += other.rows
	return r
}

func (g *generator) orderBy(terms []term) string {
	return " ORDER BY " + list(len(terms), func(i int) string { return terms[i].sql + g.direction() })
}

func (g *generator) partitionBy(columns []term) string {
	if keys := g.some(columns, g.IntN(3)); len(keys) > 0 {
		return "PARTITION BY " + sqlOf(keys)
	}
	return ""
}

// totalOrder sorts by all that is shown, so that rows which are level are also equal.
func (g *generator) totalOrder(s source, shown []term) string {
	return g.orderBy(g.some(slices.Concat(shown, g.some(s.columns, g.IntN(2))), len(shown)+1))
}

func (g *generator) limit() relation {
	s := g.source()
	shown, n := g.some(s.columns, 1+g.IntN(3)), pick(g.Rand, 0, 1, 1, 2, 2, 3, 3, 5, 5, 8)
	offset := g.maybe(3, func() string { return fmt.Sprint(" OFFSET ", g.IntN(4)) })
	return selecting(shown, fmt.Sprint(s.sql, g.totalOrder(s, shown), " LIMIT ", n, offset), n)
}

func (g *generator) topN() relation {
	s := g.source()
	shown := g.some(s.columns, 1+g.IntN(4))
	number := term{fmt.Sprintf("ROW_NUMBER() OVER (%s%s)", g.partitionBy(s.columns), g.totalOrder(s, shown)), integer}
	r := selecting(append(shown, number), s.sql, s.rows)
	bound := fmt.Sprintf(g.oneOf("%s <= %d", "%s <= %d", "%s = %d", "%s < 1 + %d", "%[2]d >= %[1]s", "%s BETWEEN 2 AND 1 + %d"), r.columns[len(shown)].sql, 1+g.IntN(3))
	bound += g.maybe(4, func() string { return " AND " + g.condition(flat(r.columns), 0) })
	return selecting(r.columns[:len(shown)+g.IntN(2)], " FROM ("+r.query+") WHERE "+bound, s.rows)
}

// over has at most one function that tells level rows apart, since two could do so differently.
func (g *generator) over() relation {
	s := g.source()
	shown := g.some(s.columns, 1+g.IntN(3))
	values, k := slices.Clone(shown), g.kind()
	if g.oneIn(3) {
		return selecting(append(values, g.byPeers(s.columns), g.byPeers(s.columns)), s.sql, s.rows)
	}
	window := " OVER (" + g.partitionBy(s.columns) + g.totalOrder(s, shown)
	switch g.IntN(5) {
	case 0:
		values = append(values, term{g.oneOf("ROW_NUMBER()", "NTILE(3)") + window + ")", integer})
	case 1:
		fallback := g.maybe(2, func() string { return ", " + g.value(flat(shown), k, 0) })
		values = append(values, term{fmt.Sprintf("%s(%s, %d%s)%s)", g.oneOf("LAG", "LEAD"), g.leaf(shown, k), g.IntN(3), fallback, window), k})
	default:
		values = append(values, term{g.aggregate(flat(shown), k, window+g.frame("ROWS")+")"), k})
	}
	if g.oneIn(2) {
		values = append(values, g.byPeers(shown))
	}
	return selecting(values, s.sql, s.rows)
}

// byPeers returns a function that is the same for level rows.
func (g *generator) byPeers(columns []term) term {
	k, by := g.kind(), g.some(columns, 1+g.IntN(2))
	window := " OVER (" + g.partitionBy(columns)
	switch n := g.IntN(4); {
	case n == 0:
		return term{g.oneOf("RANK()", "DENSE_RANK()") + window + g.orderBy(by) + ")", integer}
	case n == 1:
		window += g.orderBy(by)
	case n == 2 && by[0].kind == integer:
		window += g.orderBy(by[:1]) + g.frame("RANGE")
	}
	return term{g.aggregate(flat(columns), k, window+")"), k}
}

func (g *generator) frame(unit string) string {
	edges := []string{"UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW", "1 FOLLOWING", "3 FOLLOWING", "UNBOUNDED FOLLOWING"}
	from := g.IntN(len(edges) - 1)
	return fmt.Sprintf(" %s BETWEEN %s AND %s", unit, edges[from], pick(g.Rand, edges[max(from, 1):]...))
}
