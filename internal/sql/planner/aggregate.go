package planner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
)

// calls returns aggregate calls over a relation: each once and in a fixed order, and then as they were given.
func (r relation) calls(logical []aggregate.Call, retractions bool) (a operator.Aggregation, bound []aggregate.Call) {
	bound = plan.Map(logical, func(c aggregate.Call) aggregate.Call {
		if c.Args = r.bindAll(c.Args); c.Distinct {
			c.Args = keyOf(c.Args)
		}
		if c.Filter != nil {
			c.Filter = r.bind(c.Filter)
		}
		if retractions && !c.CanRetract() {
			ast.Fail(c.At, "%s cannot take a row back, which it must when its input is updated or its frame moves", c.Name)
		}
		return c
	})
	a = operator.Aggregation{Calls: slices.Clone(bound), Retractions: retractions}
	slices.SortFunc(a.Calls, func(x, y aggregate.Call) int { return cmp.Compare(x.ID(), y.ID()) })
	a.Calls = slices.CompactFunc(a.Calls, func(x, y aggregate.Call) bool { return x.ID() == y.ID() })
	a.Inputs = ordered(plan.Map(a.Calls, aggregate.Call.Inputs)...)
	return a, bound
}

func callsDetail(calls []aggregate.Call) string {
	return string(expr.Hash(plan.Map(calls, aggregate.Call.ID)...))
}

func (k identity) results(calls []aggregate.Call) []*expr.Expr {
	return plan.Map(calls, func(c aggregate.Call) *expr.Expr { return k.column("result", c.ID(), c.String(), c.Type) })
}

// A grouping is an aggregate on its way to an operator.
type grouping struct {
	relation
	operator.Aggregation
	keys    []*expr.Expr // logical
	bound   []aggregate.Call
	results []*expr.Expr // logical, for bound
}

func (p *planning) grouping(n *plan.Aggregate) grouping {
	read := slices.Concat(n.Keys, slices.Concat(plan.Map(n.Calls, aggregate.Call.Inputs)...))
	r := p.lower(n.Input, read)
	p.at = n.At
	// A second row is an error, so if the input ends, one that is still to be retracted must not count.
	single := len(n.Calls) == 1 && n.Calls[0].Name == aggregate.Single
	if single && r.updating && r.bounded && (r.key == nil || len(without(r.key, r.bindAll(n.Keys))) > 0) {
		r = p.settled(r, expr.Columns(read...))
	}
	a, bound := r.calls(n.Calls, r.updating)
	return grouping{r, a, n.Keys, bound, n.Results}
}

func (g grouping) key() []*expr.Expr { return keyOf(g.bindAll(g.keys)) }

func (g grouping) String() string {
	text := strings.Join(plan.Map(g.Calls, aggregate.Call.String), ", ")
	if len(g.keys) > 0 {
		return strings.TrimSpace(text + " GROUP BY " + expr.List(ordered(g.key())))
	}
	return text
}

// aggregated returns the output of an operator that emits the key in Head, and in Tail some columns before the results.
func (p *planning) aggregated(g grouping, k identity, op operator.Operator, before []*expr.Expr) relation {
	out := p.keyed(k, op, expr.Shape{Head: k.columns("key", k.inputs[0].Head), Tail: slices.Concat(before, k.results(g.Calls))})
	out.define(g.keys, k.columns("key", g.key()))
	out.define(g.results, k.results(g.bound))
	return out
}

// combined aggregates an input before its shuffle, if it can.
func (p *planning) combined(in input, a operator.Aggregation, w *operator.Windows) input {
	if p.OnePhase || slices.ContainsFunc(a.Calls, func(c aggregate.Call) bool { return !c.Folds(a.Retractions) }) {
		return in
	}
	partial := expr.Shape{Head: in.Head, Tail: append(slices.Clip(in.Tail), expr.Text(callsDetail(a.Calls))), Time: in.Time}
	in.step = p.chain(in.step, "Combine", "aggregate locally", operator.Combine{Aggregation: a, Windows: w}, partial, windowsDetail(w))
	in.step.fold = p.fold()
	return in
}

func (p *planning) aggregate(whole *plan.Aggregate, need []*expr.Expr) relation {
	n := &plan.Aggregate{At: whole.At, Input: whole.Input, Keys: whole.Keys}
	for i, result := range whole.Results {
		if expr.Index(need, result) >= 0 {
			n.Calls, n.Results = append(n.Calls, whole.Calls[i]), append(n.Results, result)
		}
	}
	if r, ok := p.sliced(*n); ok {
		return r
	}
	g := p.grouping(n)
	if g.window.within(g.key()) {
		return p.attached(g)
	}
	in := p.feed(g.relation, expr.Shape{Head: ordered(g.key()), Tail: g.Inputs})
	if p.fold() > 0 {
		in = p.combined(in, g.Aggregation, nil)
	}
	out := p.aggregated(g, identify("group", g.String(), []input{in}, callsDetail(g.Calls)), operator.Group{Aggregation: g.Aggregation}, nil)
	out.key = append([]*expr.Expr{}, out.Head...)
	out.updating = g.updating || len(g.Calls) > 0 || out.step.TTL > 0
	if whole.Scalar {
		out.step.fold = max(out.step.fold, 1)
	}
	return out
}
