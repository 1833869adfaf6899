package binder

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/words"
)

// subqueries are the joins that some expressions need before they can be evaluated. Each
// waits for its left side, and is given what makes the expressions fit that.
type subqueries struct {
	joins []func(left plan.Node, lift func(*expr.Expr) *expr.Expr) plan.Node
}

func (s *subqueries) onto(node plan.Node, lift func(*expr.Expr) *expr.Expr) plan.Node {
	if lift == nil {
		lift = func(e *expr.Expr) *expr.Expr { return e }
	}
	for _, join := range s.joins {
		node = join(node, lift)
	}
	return node
}

func (b *binder) attach(c context, n plan.Join) {
	c.subqueries.joins = append(c.subqueries.joins, func(left plan.Node, lift func(*expr.Expr) *expr.Expr) plan.Node {
		var correlated []*expr.Expr
		n.Right, correlated = b.decorrelate(n.At, n.Right, left)
		n.Left, n.On = left, slices.Concat(plan.Map(n.On, lift), correlated)
		return &n
	})
}

// mark returns a column that says whether a query has a row for which the conditions hold.
func (b *binder) mark(c context, q plan.Query, on ...*expr.Expr) *expr.Expr {
	mark := b.column("matched", expr.Boolean)
	b.attach(c, plan.Join{At: q.At, Kind: operator.Mark, Right: q.Node, On: on, Mark: mark})
	return mark
}

// subquery binds e, or with negated its opposite.
func (b *binder) subquery(e *ast.Subquery, c context, loose, negated bool) *expr.Expr {
	if c.subqueries == nil {
		ast.Fail(e.Span, "a subquery cannot be used in %s", c.clause)
	}
	around := b.asked
	b.asked = e.Query.Body
	q := b.query(e.Query, c.scope)
	b.asked = around
	whole, values := oneRow(q)
	var left []*expr.Expr
	if row, ok := e.In.(*ast.Call); ok && row.Name == "ROW" && e.Operator == "" && len(q.Values) > 1 {
		left = b.exprs(row.Args, c)
	} else if e.In != nil {
		left = []*expr.Expr{b.expr(e.In, c)}
	}
	switch {
	case e.Exists && whole != nil:
		return expr.True
	case e.Exists:
		return b.mark(c, q)
	case len(q.Values) != max(len(left), 1):
		ast.Fail(q.At, "the subquery has %s, and must have %d", words.Count(len(q.Values), "column"), max(len(left), 1))
	case whole == nil && e.In != nil:
		return b.in(e, c, left, q, loose, negated)
	case whole == nil:
		single, _ := aggregate.Builtin(aggregate.Single)(aggregate.Request{Name: aggregate.Single, Args: q.Values})
		single.At, values = e.Span, []*expr.Expr{b.column(q.Names[0], single.Type)}
		whole = &plan.Aggregate{At: e.Span, Input: q.Node, Calls: []aggregate.Call{single.Call}, Results: values}
	}
	scalar := *whole
	scalar.Scalar = true
	b.attach(c, plan.Join{At: e.Span, Kind: operator.Left, Right: &scalar})
	if e.In == nil {
		return values[0]
	}
	equal := expr.New(expr.And, b.pairwise(e.Span, cmp.Or(e.Operator, "="), left, values)...)
	if negated {
		return b.call(e.Span, "NOT", equal)
	}
	return equal
}

func (b *binder) pairwise(at ast.Span, name string, left, right []*expr.Expr) (all []*expr.Expr) {
	for i := range left {
		all = append(all, b.call(at, name, left[i], right[i]))
	}
	return all
}

// oneRow returns the aggregate without keys that a query is, if it is one, and the query's values for after an outer join with that.
func oneRow(q plan.Query) (*plan.Aggregate, []*expr.Expr) {
	for node, values := q.Node, q.Values; ; {
		switch n := node.(type) {
		case *plan.Extend:
			node, values = n.Input, plan.Map(values, n.Inline)
			continue
		case *plan.Join:
			if whole := padded(n); whole != nil {
				return whole, values
			}
		case *plan.Aggregate:
			if len(n.Keys) == 0 {
				return n, plan.Map(values, func(e *expr.Expr) *expr.Expr { return plan.Substitute(e, n.Results, evenOfNothing(n)) })
			}
		}
		return nil, nil
	}
}

// padded returns the aggregate without keys to which a join gives a row even of nothing, if it is such a join.
func padded(n *plan.Join) *plan.Aggregate {
	if whole, ok := n.Right.(*plan.Aggregate); ok && n.Left == (plan.One{}) {
		return whole
	}
	return nil
}

// in is true if a row compares as asked, and otherwise NULL if one might.
func (b *binder) in(e *ast.Subquery, c context, left []*expr.Expr, q plan.Query, loose, negated bool) *expr.Expr {
	at := e.Span
	equal := b.pairwise(at, cmp.Or(e.Operator, "="), left, q.Values)
	marks := []*expr.Expr{b.mark(c, q, equal...)}
	switch {
	case loose && !negated:
		return marks[0]
	case len(left) == 1: // two joins that look at each row once, for one that would try all pairs
		marks = append(marks, b.mark(c, q, b.call(at, "IS NULL", left[0])), b.mark(c, q, b.call(at, "IS NULL", q.Values[0])))
	default:
		marks = append(marks, b.mark(c, q, plan.Map(equal, func(e *expr.Expr) *expr.Expr { return b.call(at, "NOT", b.call(at, "IS FALSE", e)) })...))
	}
	if negated {
		return expr.New(expr.And, plan.Map(marks, func(m *expr.Expr) *expr.Expr { return b.call(at, "NOT", m) })...)
	}
	return expr.New(expr.Or, marks[0], expr.New(expr.And, expr.New(expr.Or, marks[1:]...), expr.Null(expr.Boolean)))
}

// decorrelate takes out of a node the conditions that read the columns of an outer one, to be those
// of their join. What it cannot take out stays, and is refused by the planner.
func (b *binder) decorrelate(at ast.Span, node, outer plan.Node) (plan.Node, []*expr.Expr) {
	d := decorrelator{b, at, outer, outer.Columns()}
	return d.lift(node)
}

type decorrelator struct {
	*binder
	at      ast.Span
	outer   plan.Node
	foreign []*expr.Expr
}

func (d decorrelator) correlated(e *expr.Expr) bool { return plan.Reads(d.foreign, e) }

func (d decorrelator) lift(node plan.Node) (_ plan.Node, lifted []*expr.Expr) {
	switch n := node.(type) {
	case *plan.Filter:
		node, lifted = d.lift(n.Node)
		more, rest := plan.Split(n.Conditions, d.correlated)
		return plan.Where(node, rest...), append(lifted, more...)
	case *plan.Extend:
		m := *n
		m.Input, lifted = d.lift(n.Input)
		return &m, lifted
	case *plan.Unnest:
		m := *n
		m.Input, lifted = d.lift(n.Input)
		return &m, lifted
	case *plan.Join:
		m := *n
		if padded(n) != nil { // it then has a row for each outer value
			if m.Right, lifted = d.lift(n.Right); len(lifted) > 0 {
				m.Left, _, m.On, lifted = d.domain(lifted)
			}
			return &m, lifted
		}
		if !n.Kind.Tracks(1) {
			m.Left, lifted = d.lift(n.Left)
		}
		if n.Kind == operator.Inner {
			var right, on []*expr.Expr
			m.Right, right = d.lift(n.Right)
			on, m.On = plan.Split(n.On, d.correlated)
			lifted = slices.Concat(lifted, right, on)
		}
		return &m, lifted
	case *plan.Aggregate:
		m := *n
		m.Input, m.Keys, lifted = d.partition(n.Input, n.Keys)
		return &m, lifted
	case *plan.Over:
		m := *n
		m.Input, m.Partition, lifted = d.partition(n.Input, n.Partition)
		return &m, lifted
	}
	return node, nil
}

// partition lifts conditions past something that works on groups of rows, by making a group for each outer value.
func (d decorrelator) partition(input plan.Node, keys []*expr.Expr) (_ plan.Node, _, lifted []*expr.Expr) {
	input, conditions := d.lift(input)
	var inner, outer []*expr.Expr
	_, rest := plan.Split(conditions, func(c *expr.Expr) bool {
		for side := 0; c.Is("=") && side < 2; side++ {
			if !d.correlated(c.Args[side]) && plan.Within(c.Args[1-side], d.foreign) {
				inner, outer = append(inner, c.Args[side]), append(outer, c.Args[1-side])
				return true
			}
		}
		return false
	})
	if len(rest) == 0 {
		input, inner = d.extend(input, inner)
		return input, slices.Concat(keys, inner), d.pairwise(d.at, "=", outer, inner)
	}
	// Otherwise the rows are joined with each distinct outer value.
	join := &plan.Join{At: d.at, Left: input}
	join.Right, outer, join.On, lifted = d.domain(conditions)
	return join, slices.Concat(keys, outer), lifted
}

// domain returns the distinct outer values that some conditions read, in columns of their own. It also returns
// the conditions over those columns, and the ones that lead from an outer row to its values.
func (d decorrelator) domain(conditions []*expr.Expr) (_ plan.Node, columns, on, lifted []*expr.Expr) {
	outer, _ := plan.Split(expr.Columns(conditions...), d.correlated)
	values := distinct(d.at, plan.Query{Node: origin(d.outer, outer), Names: plan.Map(outer, (*expr.Expr).String), Values: outer})
	values = d.union(d.at, values)
	for _, c := range conditions {
		on = append(on, plan.Substitute(c, outer, values.Values))
	}
	for i := range outer {
		lifted = append(lifted, d.same(d.at, outer[i], values.Values[i]))
	}
	return values.Node, values.Values, on, lifted
}

// origin leaves out the joins that do not change which values some columns have. Among them
// are those of earlier subqueries, with each of which the plan would otherwise double.
func origin(node plan.Node, columns []*expr.Expr) plan.Node {
	n, ok := node.(*plan.Join)
	if ok && (n.Kind == operator.Left || n.Kind == operator.Mark) {
		if _, others := plan.Split(columns, func(c *expr.Expr) bool { return plan.Within(c, n.Left.Columns()) }); others == nil {
			return origin(n.Left, columns)
		}
	}
	return node
}
