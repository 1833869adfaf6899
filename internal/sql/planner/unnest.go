package planner

import (
	"fmt"
	"strconv"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
)

func (p *planning) unnest(n *plan.Unnest, need []*expr.Expr) relation {
	r := p.lower(n.Input, append(without(need, n.Added), n.Value))
	p.at = n.At
	in := p.feed(r, expr.Shape{Head: []*expr.Expr{r.bind(n.Value)}, Tail: r.payload(need, r.updating)})
	k := identify("unnest", "the elements "+expr.List(in.Head), []input{in}, fmt.Sprint(n.Outer))
	out := expr.Shape{Tail: k.columns("row", in.Tail)}
	for i, c := range n.Added {
		out.Head = append(out.Head, k.column("element", expr.ID(strconv.Itoa(i)), c.Name, c.Type))
	}
	op := operator.Unnest{Map: n.Value.Type.Kind == types.Map, Outer: n.Outer}
	result := k.relation(p.chain(in.step, "Unnest", "unnest "+expr.List(in.Head), op, out), out)
	result.inherit(r, passage{in.Tail, out.Tail})
	result.keepTime(r, passage{in.Tail, out.Tail})
	result.define(n.Added, out.Head)
	return result
}
