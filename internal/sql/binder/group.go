package binder

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
)

// MaxGroupingSets is the most sets that GROUP BY may stand for. Each has its own operator.
const MaxGroupingSets = 64

// A grouping is a GROUP BY, and the aggregates over it.
type grouping struct {
	keys []*expr.Expr
	sets [][]int // of indexes of keys
	// window is that of a GROUP BY TUMBLE(…) or its kin.
	window     *plan.Window
	windowKind string
	// always says that an aggregate of no rows has a result: in a batch, and where an expression asks for it.
	always bool

	subqueries subqueries // in keys and arguments
	calls      []aggregate.Call
	results    []*expr.Expr
	// Each call of GROUPING has a column, and the keys that it asks about.
	flags    []*expr.Expr
	flagKeys [][]int
}

func isGroupWindow(name string) bool { return name == "TUMBLE" || name == "HOP" || name == "SESSION" }

func (b *binder) groupBy(s *ast.Select, rows *scope) *grouping {
	g := &grouping{sets: [][]int{nil}, always: b.Batch || b.asked == s}
	c := context{scope: rows, clause: "GROUP BY", subqueries: &g.subqueries}
	for _, element := range s.GroupBy {
		var product [][]int
		for _, set := range element {
			var indexes []int
			for _, e := range set {
				indexes = append(indexes, b.groupKey(g, selected(e, s, rows), c)...)
			}
			for _, before := range g.sets {
				product = append(product, slices.Concat(before, indexes))
			}
			if len(product) > MaxGroupingSets {
				ast.Fail(s.Span, "GROUP BY stands for more than %d grouping sets", MaxGroupingSets)
			}
		}
		g.sets = product
	}
	return g
}

// selected returns the item that a number or an alias in GROUP BY stands for, or else e.
func selected(e ast.Expr, s *ast.Select, rows *scope) ast.Expr {
	if i, ok := ordinal(e, len(s.Items)); ok {
		return s.Items[i].Value
	}
	if name, ok := e.(*ast.Name); ok && len(name.Parts) == 1 {
		i := slices.IndexFunc(s.Items, func(item ast.Item) bool { return item.Alias != nil && item.Alias.Name == name.Parts[0].Name })
		if column, _ := rows.find(name.Parts); column == nil && i >= 0 {
			return s.Items[i].Value
		}
	}
	return e
}

func (b *binder) groupKey(g *grouping, e ast.Expr, c context) (indexes []int) {
	var keys []*expr.Expr
	if call, ok := e.(*ast.Call); ok && isGroupWindow(call.Name) && len(call.Args) > 0 {
		if g.window != nil {
			ast.Fail(call.Span, "GROUP BY can have only one window")
		}
		g.window, g.windowKind = b.window(call.Span, call.Name, b.expr(call.Args[0], c), call.Args[1:]), call.Name
		keys = g.window.Added
	} else {
		keys = []*expr.Expr{b.expr(e, c)}
	}
	for _, key := range keys {
		if expr.Index(g.keys, key) < 0 {
			g.keys = append(g.keys, key)
		}
		indexes = append(indexes, expr.Index(g.keys, key))
	}
	return indexes
}

// resolve binds an aggregate function. The last step makes its value from its result.
func (b *binder) resolve(e *ast.Call, c context) (aggregate.Call, func(*expr.Expr) *expr.Expr) {
	r, err := b.aggregateNamed(e.Name)(aggregate.Request{Env: b.Env.Env, Name: e.Name, Args: b.exprs(e.Args, c), IgnoreNulls: e.IgnoreNulls})
	ast.Check(e.Span, err)
	if r.At, r.Distinct = e.Span, e.Distinct; e.Filter != nil {
		r.Filter = b.condition(e.Filter, c)
	}
	return r.Call, func(result *expr.Expr) *expr.Expr {
		if r.Finish != nil {
			result, err = r.Finish(result)
			ast.Check(e.Span, err)
		}
		return result.Written(e.Span)
	}
}

func (b *binder) aggregate(e *ast.Call, c context) *expr.Expr {
	g := c.group
	if g == nil {
		ast.Fail(e.Span, "the aggregate function %s cannot be used in %s", e.Name, c.clause)
	}
	call, finish := b.resolve(e, context{scope: c.scope, clause: "the argument of another", subqueries: &g.subqueries})
	if plan.Reads(g.results, call.Inputs()...) { // by an alias
		ast.Fail(e.Span, "aggregate functions cannot be nested")
	}
	i := slices.IndexFunc(g.calls, func(o aggregate.Call) bool { return o.ID() == call.ID() })
	if i < 0 {
		i, g.calls, g.results = len(g.calls), append(g.calls, call), append(g.results, b.column(call.String(), call.Type))
	}
	return finish(g.results[i])
}

func (b *binder) groupingOf(e *ast.Call, c context) *expr.Expr {
	g := c.group
	if g == nil || len(g.keys) == 0 {
		ast.Fail(e.Span, "%s needs GROUP BY, and cannot be used in it or in WHERE", e.Name)
	}
	g.flagKeys = append(g.flagKeys, plan.Map(e.Args, func(arg ast.Expr) int {
		i := expr.Index(g.keys, b.expr(arg, context{scope: c.scope, clause: e.Name}))
		if i < 0 {
			ast.Fail(arg.Where(), "this is not in GROUP BY")
		}
		return i
	}))
	g.flags = append(g.flags, b.column(e.Name, bigint))
	return g.flags[len(g.flags)-1]
}

// grouped returns the groups of a node's rows, and what turns an expression over the rows into one over the groups.
func (b *binder) grouped(at ast.Span, node plan.Node, g *grouping) (plan.Node, func(*expr.Expr) *expr.Expr) {
	node, keys := b.extend(g.subqueries.onto(node, nil), g.keys)
	ungrouped := node.Columns()
	if g.window != nil {
		_, g.window.Partition = plan.Split(keys, func(k *expr.Expr) bool { return expr.Index(g.window.Added, k) >= 0 })
		g.window.Input, node = node, g.window
	}
	parts := plan.Map(g.sets, func(set []int) plan.Query { return b.groupingSet(at, node, g, keys, set) })
	q := parts[0]
	if len(parts) > 1 {
		q = b.union(at, parts...)
	} else {
		b.settle(&q)
	}
	from := slices.Concat(g.keys, g.results, g.flags)
	_, ungrouped = plan.Split(ungrouped, func(c *expr.Expr) bool { return expr.Index(q.Values, c) >= 0 })
	return q.Node, func(e *expr.Expr) *expr.Expr {
		return e.Replace(func(part *expr.Expr) *expr.Expr {
			if i := expr.Index(from, part); i >= 0 && part.Op != expr.Constant {
				return q.Values[i].Written(part.At)
			} else if expr.Index(ungrouped, part) >= 0 {
				ast.Fail(cmp.Or(part.At, at), "%s is neither in GROUP BY nor inside an aggregate function", part.Name)
			}
			return nil
		})
	}
}

// groupingSet returns all keys, with NULL for those that are not in the set, and then the results and the flags.
func (b *binder) groupingSet(at ast.Span, node plan.Node, g *grouping, keys []*expr.Expr, set []int) plan.Query {
	n := &plan.Aggregate{At: at, Input: node, Keys: plan.Map(set, func(i int) *expr.Expr { return keys[i] }), Calls: g.calls, Results: g.results}
	q := plan.Query{Node: n}
	for i, key := range keys {
		if !slices.Contains(set, i) {
			key = expr.Null(key.Type)
		}
		q.Values = append(q.Values, key)
	}
	if len(set) > 0 || !g.always {
		q.Values = append(q.Values, g.results...)
	} else {
		q.Node = &plan.Join{At: at, Kind: operator.Left, Left: plan.One{}, Right: n}
		q.Values = append(q.Values, evenOfNothing(n)...)
	}
	for _, asked := range g.flagKeys {
		var bits int64
		for _, key := range asked {
			if bits <<= 1; !slices.Contains(set, key) {
				bits |= 1
			}
		}
		q.Values = append(q.Values, expr.Word(bigint, bits))
	}
	q.Names = plan.Map(slices.Concat(keys, g.results, g.flags), (*expr.Expr).String)
	return q
}

// evenOfNothing returns an aggregate's results for after an outer join, in which a missing count is zero.
func evenOfNothing(n *plan.Aggregate) []*expr.Expr {
	results := slices.Clone(n.Results)
	for i, call := range n.Calls {
		if call.Name == "COUNT" {
			results[i] = expr.New(expr.Coalesce, results[i], expr.Word(bigint, 0))
		}
	}
	return results
}
