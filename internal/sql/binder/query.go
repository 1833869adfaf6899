package binder

import (
	"slices"
	"strconv"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// query returns a query whose values and order are all columns.
func (b *binder) query(q *ast.Query, outer *scope) plan.Query {
	names := b.Names
	defer func() { b.Names, b.nesting = names, b.nesting-1 }()
	if b.nesting++; b.nesting > MaxNesting {
		ast.Fail(q.Span, "with its views written out, the statement nests more than %d queries", MaxNesting)
	}
	for _, w := range q.With {
		b.Names = &Names{Name: w.Name.Name, View: &ast.CreateView{Name: w.Name, Columns: w.Columns, Query: w.Query}, Rest: b.Names}
	}
	var result plan.Query
	if s, ok := q.Body.(*ast.Select); ok {
		result = b.selection(s, q.Order, outer)
	} else if result = b.body(q.Body, outer); q.Order != nil {
		result.Order = b.order(q.Order, result, context{scope: outer, clause: "ORDER BY"})
		b.settle(&result)
	}
	if result.At = q.Span; q.Limit != nil || q.Offset != nil {
		b.limit(&result, q)
	}
	return result
}

// settle makes columns of a query's values and order.
func (b *binder) settle(q *plan.Query) {
	var columns []*expr.Expr
	q.Node, columns = b.extend(q.Node, slices.Concat(q.Values, plan.OrderValues(q.Order)))
	q.Values, columns = columns[:len(q.Values):len(q.Values)], columns[len(q.Values):]
	for i := range q.Order {
		q.Order[i].Value = columns[i]
	}
}

// order binds ORDER BY, in which the query's own columns come first, by name or by number.
func (b *binder) order(order []ast.Order, q plan.Query, c context) []plan.Order {
	c.scope = &scope{relationOf(q, "").fields, c.scope}
	return plan.Map(order, func(o ast.Order) plan.Order {
		if i, ok := ordinal(o.Value, len(q.Values)); ok {
			return sortBy(o, q.Values[i])
		}
		return sortBy(o, b.expr(o.Value, c))
	})
}

func sortBy(o ast.Order, value *expr.Expr) plan.Order {
	if !value.Type.Ordered() {
		ast.Fail(o.Value.Where(), "%v cannot be sorted", value.Type)
	}
	return plan.Order{Value: value, Descending: o.Descending, NullsFirst: o.NullsFirst}
}

// ordinal returns the index of the column that a number stands for, if e is one.
func ordinal(e ast.Expr, columns int) (int, bool) {
	l, ok := e.(*ast.Literal)
	if !ok || l.Kind != types.Decimal {
		return 0, false
	}
	n, _ := strconv.Atoi(l.Value)
	if n < 1 || n > columns {
		ast.Fail(l.Span, "there is no column number %s: the query has %d", l.Value, columns)
	}
	return n - 1, true
}

// limit numbers the rows, and keeps some.
func (b *binder) limit(q *plan.Query, of *ast.Query) {
	number, offset := b.column("row number", bigint), int64(0)
	q.Limited = true
	q.Node = &plan.Over{At: of.Span, Input: q.Node, Order: q.Order, Functions: []plan.Function{{Analytic: "ROW_NUMBER", Result: number}}}
	if of.Offset != nil {
		offset = b.count(of.Offset)
		q.Node = plan.Where(q.Node, b.call(of.Span, ">", number, expr.Word(bigint, offset)))
	}
	if of.Limit != nil {
		q.Node = plan.Where(q.Node, b.call(of.Span, "<=", number, expr.Word(bigint, offset+b.count(of.Limit))))
	}
}

func (b *binder) body(body ast.Body, outer *scope) plan.Query {
	switch body := body.(type) {
	case *ast.Select:
		return b.selection(body, nil, outer)
	case *ast.Values:
		return b.values(body, outer)
	case *ast.SetOperation:
		return b.setOperation(body, b.body(body.Left, outer), b.body(body.Right, outer))
	}
	return b.query(body.(*ast.Query), outer)
}

// values makes an array of the rows, and takes it apart.
func (b *binder) values(v *ast.Values, outer *scope) plan.Query {
	rows := plan.Map(v.Rows, func(r []ast.Expr) *expr.Expr {
		if len(r) != len(v.Rows[0]) {
			ast.Fail(r[0].Where(), "this row has %s, and the first has %d", words.Count(len(r), "value"), len(v.Rows[0]))
		}
		return b.call(v.Span, "ROW", b.exprs(r, context{scope: outer, clause: "VALUES"})...)
	})
	all := b.call(v.Span, "ARRAY", rows...)
	n := &plan.Unnest{At: v.Span, Input: plan.One{}, Value: all, Added: []*expr.Expr{b.column("row", all.Type.Elem()), b.column("position", bigint)}}
	q := plan.Query{Node: n}
	for _, f := range fieldsOf(n.Added[0]) {
		q.Names, q.Values = append(q.Names, f.name), append(q.Values, f.value)
	}
	b.settle(&q)
	return q
}

// align gives the queries' columns common types.
func (b *binder) align(at ast.Span, parts []plan.Query) {
	for i := range parts {
		if len(parts[i].Values) != len(parts[0].Values) {
			ast.Fail(at, "one side has %s, and the other %d", words.Count(len(parts[0].Values), "column"), len(parts[i].Values))
		}
		parts[i].Values, parts[i].Order = slices.Clone(parts[i].Values), nil
	}
	for column, name := range parts[0].Names {
		values := plan.Map(parts, func(q plan.Query) *expr.Expr { return q.Values[column] })
		if !slices.ContainsFunc(values, func(v *expr.Expr) bool { return !v.Type.Equal(values[0].Type) }) {
			continue
		}
		values, err := b.Unify(values...)
		if err != nil {
			ast.Fail(at, "column %d, %s: %w", column+1, name, err)
		}
		for i, v := range values {
			parts[i].Values[column] = v
		}
	}
	for i := range parts {
		b.settle(&parts[i])
	}
}

func (b *binder) union(at ast.Span, parts ...plan.Query) plan.Query {
	b.align(at, parts)
	n := &plan.Union{At: at, Parts: parts}
	for i, v := range parts[0].Values {
		n.Own = append(n.Own, b.column(parts[0].Names[i], v.Type))
	}
	return plan.Query{Node: n, At: at, Names: parts[0].Names, Values: n.Own}
}

func distinct(at ast.Span, q plan.Query) plan.Query {
	q.Node = &plan.Aggregate{At: at, Input: q.Node, Keys: q.Values}
	return q
}

func (b *binder) setOperation(op *ast.SetOperation, parts ...plan.Query) plan.Query {
	switch {
	case op.Operator == "UNION" && op.All:
		return b.union(op.Span, parts...)
	case op.Operator == "UNION":
		return distinct(op.Span, b.union(op.Span, parts...))
	case op.All:
		return b.counted(op, parts)
	}
	b.align(op.Span, parts)
	q := distinct(op.Span, parts[0])
	n := &plan.Join{At: op.Span, Kind: operator.Semi, Left: q.Node, Right: parts[1].Node}
	if q.Node = n; op.Operator == "EXCEPT" {
		n.Kind = operator.Anti
	}
	for i, v := range q.Values {
		n.On = append(n.On, b.same(op.Span, v, parts[1].Values[i]))
	}
	return q
}

// same is equality in which NULL is a value.
func (b *binder) same(at ast.Span, x, y *expr.Expr) *expr.Expr {
	return b.call(at, "NOT", b.call(at, "IS DISTINCT FROM", x, y))
}

// counted is INTERSECT ALL and EXCEPT ALL. It counts each row's copies on each side.
func (b *binder) counted(op *ast.SetOperation, parts []plan.Query) plan.Query {
	for i, side := range []*expr.Expr{expr.True, expr.False} {
		parts[i].Names, parts[i].Values = append(slices.Clip(parts[i].Names), "left"), append(slices.Clip(parts[i].Values), side)
	}
	q := b.union(op.Span, parts...)
	last := len(q.Values) - 1
	left := q.Values[last]
	q.Names, q.Values = q.Names[:last], q.Values[:last]
	n := &plan.Aggregate{At: op.Span, Input: q.Node, Keys: q.Values}
	for _, side := range []*expr.Expr{left, b.call(op.Span, "NOT", left)} {
		count, _ := aggregate.Builtin("COUNT")(aggregate.Request{Name: "COUNT"})
		count.Filter = side
		n.Calls, n.Results = append(n.Calls, count.Call), append(n.Results, b.column("copies", bigint))
	}
	copies := b.call(op.Span, map[string]string{"INTERSECT": "LEAST", "EXCEPT": "-"}[op.Operator], n.Results...)
	array := expr.NewCall(&expr.Func{Name: "COPIES", New: func() expr.Kernel {
		var nulls row.Builder
		return expr.Unary(func(n int64) (string, error) { nulls.Begin(1 + int(max(n, 0))); return string(nulls.EndArray()), nil })
	}}, types.ArrayOf(bigint), copies)
	q.Node = &plan.Unnest{At: op.Span, Input: n, Value: array, Added: []*expr.Expr{b.column("copy", bigint), b.column("position", bigint)}}
	return q
}
