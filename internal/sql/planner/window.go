package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
)

func windowsDetail(w *operator.Windows) string {
	if w == nil {
		return ""
	}
	return fmt.Sprint(w.Size, w.Step, w.Offset, w.Cumulate, w.Processing, w.Zone != nil, w.Zone.String())
}

func windowsText(n *plan.Window) string {
	size, step := time.Duration(n.Size)*time.Millisecond, time.Duration(n.Step)*time.Millisecond
	switch {
	case n.Session:
		return fmt.Sprintf("SESSION(%v, %v)", n.Time, size)
	case n.Cumulate:
		return fmt.Sprintf("CUMULATE(%v, %v, %v)", n.Time, step, size)
	case step != size:
		return fmt.Sprintf("HOP(%v, %v, %v)", n.Time, step, size)
	}
	return fmt.Sprintf("TUMBLE(%v, %v)", n.Time, size)
}

// windows returns a node's windows over a relation, and the time that they go by.
func (p *planning) windows(n *plan.Window, r relation) (operator.Windows, *expr.Expr) {
	w, at := n.Windows, r.bind(n.Time)
	if w.Processing = isClock(at); at.Type.Kind == types.TimestampLTZ {
		w.Zone = p.Zone
	}
	switch {
	case !w.Processing && !r.isTime(at) && !p.Batch:
		ast.Fail(cmp.Or(n.Time.At, n.At), "%v is not a time attribute: a window needs the column of a WATERMARK, or PROCTIME(), as it comes from its table", n.Time)
	case r.updating && (n.Session || w.Processing):
		ast.Fail(n.At, "the input is updated, and a retraction would not find its row's window: sessions and windows in processing time take only inserts")
	}
	return w, at
}

// bounds returns the columns in which an operator emits a window.
func (k identity) bounds(added []*expr.Expr) []*expr.Expr {
	return plan.Map(added, func(c *expr.Expr) *expr.Expr { return k.column("window", expr.ID(c.Name), c.Name, c.Type) })
}

// windowed notes that each row of r is in the window that some columns give.
func (r *relation) windowed(n *plan.Window, bounds []*expr.Expr, w operator.Windows, at *expr.Expr) {
	if r.define(n.Added, bounds); w.Processing {
		r.values[n.Added[2].ID] = at
	} else {
		r.times, r.window = append(r.times, bounds[2]), &window{bounds[0], bounds[1], w.Zone}
	}
}

// assign gives each row its windows.
func (p *planning) assign(n *plan.Window, need []*expr.Expr) relation {
	r := p.lower(n.Input, slices.Concat(without(need, n.Added), n.Partition, []*expr.Expr{n.Time}))
	p.at = n.At
	w, at := p.windows(n, r)
	want := expr.Shape{Tail: r.payload(need, true), Time: at}
	if n.Session {
		want.Head = ordered(keyOf(r.bindAll(n.Partition)))
	}
	in := p.feed(r, want)
	k := identify("windows", windowsText(n), []input{in}, windowsDetail(&w), fmt.Sprint(n.Session))
	shape := expr.Shape{Head: k.bounds(n.Added), Tail: k.columns("row", in.Tail)}
	var out relation
	if n.Session {
		out = p.keyed(k, operator.Sessions{Windows: w, Rows: true}, shape)
	} else {
		out = k.relation(p.chain(in.step, "Window", "assign "+k.text, operator.Assign{Windows: w}, shape), shape)
	}
	if out.inherit(r, passage{in.Tail, shape.Tail}); !n.Session {
		out.keepTime(relation{times: r.times}, passage{in.Tail, shape.Tail})
	}
	out.windowed(n, shape.Head, w, at)
	return out
}

// sliced plans an aggregate by the windows of its input, if it can do without giving each row its windows first.
func (p *planning) sliced(n plan.Aggregate) (relation, bool) {
	keys := n.Keys
	for extend, ok := n.Input.(*plan.Extend); ok; extend, ok = n.Input.(*plan.Extend) {
		n.Input, n.Keys = extend.Input, plan.Map(n.Keys, extend.Inline)
		n.Calls = plan.Map(n.Calls, func(c aggregate.Call) aggregate.Call {
			if c.Args = plan.Map(c.Args, extend.Inline); c.Filter != nil {
				c.Filter = extend.Inline(c.Filter)
			}
			return c
		})
	}
	win, ok := n.Input.(*plan.Window)
	if !ok || len(without(win.Added[:2], n.Keys)) > 0 {
		return relation{}, false
	}
	inlined, others := n.Keys, without(n.Keys, win.Added)
	read := slices.Concat(others, slices.Concat(plan.Map(n.Calls, aggregate.Call.Inputs)...))
	if plan.Reads(win.Added, read...) || win.Session && idsOf(ordered(others)) != idsOf(ordered(win.Partition)) {
		return relation{}, false
	}

	g := grouping{relation: p.lower(win.Input, append(read, win.Time)), keys: others, results: n.Results}
	p.at = n.At
	g.Aggregation, g.bound = g.calls(n.Calls, g.updating)
	out := p.windowAggregate(g, win)
	for i, key := range keys { // others stand in values under their own IDs
		out.values[key.ID] = out.values[inlined[i].ID]
	}
	return out, true
}

func (p *planning) windowAggregate(g grouping, n *plan.Window) relation {
	w, at := p.windows(n, g.relation)
	want := expr.Shape{Head: ordered(g.key()), Tail: g.Inputs}
	if !w.Processing {
		want.Time = at
	}
	in := p.feed(g.relation, want)
	var op operator.Operator = operator.Windowed{Aggregation: g.Aggregation, Windows: w}
	if n.Session {
		op = operator.Sessions{Aggregation: g.Aggregation, Windows: w}
	} else if !w.Processing {
		in = p.combined(in, g.Aggregation, &w)
	}
	if n.Session || w.Size != w.Step {
		requireMerge(g.Calls)
	}
	k := identify("window", g.String()+" in "+windowsText(n), []input{in}, callsDetail(g.Calls), windowsDetail(&w), fmt.Sprint(n.Session))
	bounds := k.bounds(n.Added)
	out := p.aggregated(g, k, op, bounds)
	out.updating = false
	out.windowed(n, bounds, w, at)
	return out
}

func requireMerge(calls []aggregate.Call) {
	for _, c := range calls {
		if !c.Merges && !c.Distinct {
			ast.Fail(c.At, "%s cannot merge accumulators, which it must in sessions and in windows that overlap", c.Name)
		}
	}
}

// attached aggregates rows that already have their windows, in one of a millisecond at the end of each.
func (p *planning) attached(g grouping) relation {
	w := operator.Windows{Size: 1, Step: 1}
	in := p.combined(p.feed(g.relation, expr.Shape{Head: ordered(g.key()), Tail: g.Inputs, Time: g.window.due()}), g.Aggregation, &w)
	k := identify("window", g.String(), []input{in}, callsDetail(g.Calls))
	unused := slices.Repeat([]*expr.Expr{k.column("window", "", "", in.Time.Type)}, 3)
	out := p.aggregated(g, k, operator.Windowed{Aggregation: g.Aggregation, Windows: w}, unused)
	out.updating = false
	out.keepTime(g.relation, passage{in.Head, out.Head})
	return out
}
