package planner

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
)

func (p *planning) union(n *plan.Union, need []*expr.Expr) relation {
	own := without(n.Own, without(n.Own, need))
	type part struct {
		relation
		columns []*expr.Expr // for own
		id      expr.ID
	}
	parts := plan.Map(n.Parts, func(q plan.Query) part {
		columns := plan.Map(own, passage{n.Own, q.Values}.of)
		r := p.lower(q.Node, columns)
		columns = r.bindAll(columns)
		return part{r, columns, expr.Hash(string(r.rows), idsOf(ordered(r.filters)), idsOf(ordered(columns)))}
	})
	p.at = n.At
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.id, b.id) })

	// A column of the union means the list of its parts' columns.
	meanings, known := make([]*expr.Expr, len(own)), relation{values: map[expr.ID]*expr.Expr{}}
	for i, c := range own {
		meanings[i] = expr.NewColumn(c.Name, c.Type, expr.ID(idsOf(plan.Map(parts, func(o part) *expr.Expr { return o.columns[i] }))))
		if !slices.ContainsFunc(parts, func(o part) bool { return !isClock(o.columns[i]) || o.updating }) {
			meanings[i] = parts[0].columns[i]
		} else if !slices.ContainsFunc(parts, func(o part) bool { return !o.isTime(o.columns[i]) }) {
			known.times = append(known.times, meanings[i])
		}
	}
	known.define(own, meanings)
	for i, start := range meanings {
		for k, end := range meanings {
			if !slices.ContainsFunc(parts, func(o part) bool {
				return !o.window.is(o.columns[i], o.columns[k]) || !o.window.sameZone(parts[0].window)
			}) {
				known.window = &window{start, end, parts[0].window.zone}
			}
		}
	}
	carried := known.payload(own, false)
	k := identify("union", "the union", plan.Map(parts, func(o part) input {
		return p.deliver(o.relation, passage{meanings, o.columns}.ofAll(carried), 0)
	}))
	out := expr.Shape{Tail: k.columns("row", carried)}
	inputs := plan.Map(k.inputs, func(in input) *step { return in.step })
	result := k.relation(p.share(&step{id: k.rows, op: operator.Union{}, inputs: inputs, text: "union"}), out)
	result.inherit(known, passage{carried, out.Tail})
	result.keepTime(known, passage{carried, out.Tail})
	return result
}
