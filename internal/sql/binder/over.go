package binder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
)

var analytics = []string{"CUME_DIST", "DENSE_RANK", "LAG", "LEAD", "NTILE", "PERCENT_RANK", "RANK", "ROW_NUMBER"}

// overs are the OVER calls of one SELECT, in a node for each window.
type overs struct {
	named []ast.NamedWindow
	nodes []*plan.Over
	ids   []expr.ID
}

// onto stacks the nodes.
func (o *overs) onto(node plan.Node, lift func(*expr.Expr) *expr.Expr) plan.Node {
	for _, n := range o.nodes {
		n.Input, node, n.Partition = node, n, plan.Map(n.Partition, lift)
		for i := range n.Order {
			n.Order[i].Value = lift(n.Order[i].Value)
		}
		for _, edge := range []*plan.Edge{&n.From, &n.To} {
			if edge.Value != nil {
				edge.Value = lift(edge.Value)
			}
		}
		for i := range n.Functions {
			f := &n.Functions[i]
			if f.Args = plan.Map(f.Args, lift); f.Filter != nil {
				f.Filter = lift(f.Filter)
			}
		}
	}
	return node
}

// inherit fills in what a window takes from those that it names, each of which must come before it.
func inherit(w ast.Window, named []ast.NamedWindow) ast.Window {
	if w.Base == nil {
		return w
	}
	i := slices.IndexFunc(named, func(n ast.NamedWindow) bool { return n.Name.Name == w.Base.Name })
	if i < 0 {
		ast.Fail(w.Base.Span, "there is no window %s", w.Base.Name)
	}
	base := inherit(*named[i].Window, named[:i])
	if w.Partition != nil || w.Order != nil && base.Order != nil || w.Frame != nil && base.Frame != nil {
		ast.Fail(w.Span, "a window can only add to %s", w.Base.Name)
	}
	w.Partition, w.Order = base.Partition, slices.Concat(base.Order, w.Order)
	if w.Frame == nil {
		w.Frame = base.Frame
	}
	return w
}

func (b *binder) over(e *ast.Call, c context) *expr.Expr {
	all := c.overs
	if all == nil {
		ast.Fail(e.Span, "OVER cannot be used in %s: put it in a subquery, or use QUALIFY", c.clause)
	}
	c.overs, c.clause = nil, "another OVER"
	w := inherit(*e.Over, all.named)
	n := &plan.Over{At: e.Span, Partition: b.exprs(w.Partition, c), Frame: plan.Frame{From: plan.Edge{Unbounded: true}}}
	n.Order = plan.Map(w.Order, func(o ast.Order) plan.Order { return sortBy(o, b.expr(o.Value, c)) })

	f, finish := plan.Function{}, func(result *expr.Expr) *expr.Expr { return result }
	if b.aggregateNamed(e.Name) != nil {
		f.Call, finish = b.resolve(e, c)
		if f.Result = b.column(f.String(), f.Type); w.Frame != nil {
			b.frame(n, w.Frame)
		}
	} else if f = b.analytic(e, c); f.Args != nil && f.N == 0 {
		return f.Args[0]
	}
	parts := []string{fmt.Sprint(n.Rows, n.From.Unbounded, n.From.Offset, n.To.Unbounded, n.To.Offset, len(n.Partition))}
	for _, e := range slices.Concat(n.Partition, []*expr.Expr{cmp.Or(n.From.Value, expr.True), cmp.Or(n.To.Value, expr.True)}) {
		parts = append(parts, string(e.ID))
	}
	for _, o := range n.Order {
		parts = append(parts, fmt.Sprint(o.Value.ID, o.Descending, o.NullsFirst))
	}
	i := slices.Index(all.ids, expr.Hash(parts...))
	if i < 0 {
		i, all.ids, all.nodes = len(all.ids), append(all.ids, expr.Hash(parts...)), append(all.nodes, n)
	}
	n = all.nodes[i]
	if i := slices.IndexFunc(n.Functions, func(o plan.Function) bool { return o.ID() == f.ID() }); i >= 0 {
		return finish(n.Functions[i].Result)
	}
	n.Functions = append(n.Functions, f)
	return finish(f.Result)
}

func (b *binder) analytic(e *ast.Call, c context) plan.Function {
	if !slices.Contains(analytics, e.Name) {
		ast.Fail(e.Span, "%s cannot be used with OVER: it is neither an aggregate function nor one of %v", e.Name, analytics)
	} else if e.Distinct || e.Filter != nil || e.IgnoreNulls {
		ast.Fail(e.Span, "%s takes no DISTINCT, FILTER or IGNORE NULLS", e.Name)
	}
	f, t, least, most := plan.Function{Analytic: e.Name}, bigint, 0, 0
	switch e.Name {
	case "LAG", "LEAD":
		least, most = 1, 3
	case "NTILE":
		least, most = 1, 1
	case "PERCENT_RANK", "CUME_DIST":
		t = types.Of(types.Double)
	}
	if len(e.Args) < least || len(e.Args) > most {
		ast.Fail(e.Span, "%s has the wrong number of arguments", e.Name)
	}
	if e.Name == "NTILE" {
		if f.N = b.count(e.Args[0]); f.N == 0 {
			ast.Fail(e.Args[0].Where(), "there must be at least one tile")
		}
	} else if least > 0 {
		value := b.expr(e.Args[0], c)
		if f.N, f.Args = 1, []*expr.Expr{value, expr.Null(value.Type)}; len(e.Args) > 1 {
			f.N = b.count(e.Args[1])
		}
		if len(e.Args) > 2 {
			f.Args = b.unify(e.Span, value, b.expr(e.Args[2], c))
		}
		t = f.Args[0].Type
	}
	f.At, f.Result = e.Span, b.column(e.Name, t)
	return f
}

func (b *binder) frame(n *plan.Over, f *ast.Frame) {
	if f.From.Sign > f.To.Sign || f.From.Sign > 0 && f.From.Offset == nil || f.To.Sign < 0 && f.To.Offset == nil {
		ast.Fail(f.Span, "the frame ends before it starts")
	}
	n.Rows, n.From, n.To = f.Rows, b.edge(n, f, f.From), b.edge(n, f, f.To)
	if n.From.Value != nil || n.To.Value != nil {
		key := n.Order[0].Value
		alike := b.unify(f.Span, key, cmp.Or(n.From.Value, key), cmp.Or(n.To.Value, key))
		for i, value := range []**expr.Expr{&n.Order[0].Value, &n.From.Value, &n.To.Value} {
			if *value != nil && !key.Type.Kind.IsTimestamp() { // all of which sort alike
				*value = alike[i]
			}
		}
	}
}

func (b *binder) edge(n *plan.Over, f *ast.Frame, bound ast.Bound) (edge plan.Edge) {
	sign := int64(bound.Sign)
	switch {
	case bound.Offset == nil:
		return plan.Edge{Unbounded: sign != 0}
	case f.Rows:
		return plan.Edge{Offset: sign * b.count(bound.Offset)}
	case len(n.Order) != 1:
		ast.Fail(f.Span, "RANGE with an offset needs ORDER BY one value")
	}
	at, offset := bound.Offset.Where(), b.expr(bound.Offset, context{clause: "a frame"})
	if offset.Op != expr.Constant || offset.IsNull() || strings.HasPrefix(strings.TrimPrefix(offset.String(), "INTERVAL '"), "-") {
		ast.Fail(at, "this must be a constant, and not negative")
	}
	if offset.Type.Kind == types.Duration {
		edge.Offset = sign * offset.Value.Word(0)
	}
	key, direction := n.Order[0].Value, "-"
	if sign > 0 != n.Order[0].Descending {
		direction = "+"
	}
	if key.Type.Kind.IsInteger() { // which must not wrap
		key = b.cast(at, key, types.DecimalOf(20, 0))
	}
	edge.Value = b.call(at, direction, key, offset)
	return edge
}
