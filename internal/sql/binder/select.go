package binder

import (
	"strconv"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/plan"
)

// selection first binds all clauses over the rows of FROM, noting the aggregates, subqueries and
// OVER calls that it meets. Only then does it know whether there are groups, and stack the nodes.
func (b *binder) selection(s *ast.Select, order []ast.Order, outer *scope) plan.Query {
	from := b.from(s.From, outer)
	rows, early := &scope{from.fields, outer}, &subqueries{}
	where := b.condition(s.Filter, context{scope: rows, clause: "WHERE", subqueries: early})
	node := plan.Where(early.onto(from.node, nil), where)

	group := b.groupBy(s, rows)
	c := context{scope: rows, clause: "SELECT", subqueries: &subqueries{}, group: group, overs: &overs{named: s.Windows}}
	q := plan.Query{At: s.Span}
	for _, item := range s.Items {
		for _, f := range b.item(item, len(q.Names), c) {
			q.Names, q.Values = append(q.Names, f.name), append(q.Values, f.value)
		}
	}
	// HAVING and QUALIFY may use the names of the select list, where FROM has no such column.
	aliases := c
	aliases.scope = &scope{from.fields, &scope{relationOf(q, "").fields, outer}}
	qualify := b.condition(s.Qualify, aliases)
	q.Order = b.order(order, q, c)
	aliases.clause, aliases.overs = "HAVING", nil
	having := b.condition(s.Having, aliases)

	lift := func(e *expr.Expr) *expr.Expr { return e }
	if s.GroupBy != nil || s.Having != nil || len(group.calls) > 0 {
		node, lift = b.grouped(s.Span, node, group)
	}
	node = plan.Where(c.subqueries.onto(node, lift), lift(having))
	q.Node, q.Values = plan.Where(c.overs.onto(node, lift), lift(qualify)), plan.Map(q.Values, lift)
	for i, o := range q.Order {
		if q.Order[i].Value = lift(o.Value); s.Distinct && expr.Index(q.Values, q.Order[i].Value) < 0 {
			ast.Fail(order[i].Value.Where(), "with DISTINCT, ORDER BY can use only what is selected")
		}
	}
	if b.settle(&q); s.Distinct {
		return distinct(s.Span, q)
	}
	return q
}

func (b *binder) item(item ast.Item, position int, c context) []field {
	name := "EXPR$" + strconv.Itoa(position)
	switch e := item.Value.(type) {
	case *ast.Star:
		return plan.Map(b.star(e, c.scope), func(f field) field { f.value = f.value.Written(e.Span); return f })
	case *ast.Name:
		name = e.Parts[len(e.Parts)-1].Name
	case *ast.Field:
		name = e.Name.Name
	}
	if item.Alias != nil {
		name = item.Alias.Name
	}
	return []field{{name: name, value: b.expr(item.Value, c)}}
}
