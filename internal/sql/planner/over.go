package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/row"
)

func sortKeys(order []plan.Order, fields []*expr.Expr) []row.SortKey {
	return plan.Map(order, func(o plan.Order) row.SortKey {
		return row.SortKey{Field: expr.Index(fields, o.Value), Type: o.Value.Type, Descending: o.Descending, NullsFirst: o.NullsFirst}
	})
}

func orderDetail(keys []row.SortKey) string {
	return strings.Join(plan.Map(keys, func(k row.SortKey) string { return fmt.Sprint(k.Field, k.Descending, k.NullsFirst) }), ",")
}

// An ordering is an Over node whose expressions are physical.
type ordering struct {
	relation
	plan.Over
	need []*expr.Expr // logical
}

func (o ordering) String() string {
	var parts []string
	if len(o.Partition) > 0 {
		parts = append(parts, "PARTITION BY "+expr.List(o.Partition))
	}
	if len(o.Order) > 0 {
		parts = append(parts, "ORDER BY "+strings.Join(plan.Map(o.Order, func(by plan.Order) string {
			if by.Descending {
				return by.Value.String() + " DESC"
			}
			return by.Value.String()
		}), ", "))
	}
	what := strings.Join(plan.Map(o.Functions, func(f plan.Function) string { return f.Result.Name }), ", ")
	if o.Limit > 0 {
		what = fmt.Sprint("the first ", o.Limit)
	}
	return fmt.Sprintf("%s OVER (%s)", cmp.Or(what, "the rows"), strings.Join(parts, " "))
}

// byTime reports whether rows are sorted first by a time attribute.
func (o ordering) byTime() bool {
	return len(o.Order) > 0 && (o.isTime(o.Order[0].Value) || isClock(o.Order[0].Value))
}

func (p *planning) overNode(n plan.Over, need []*expr.Expr) relation {
	n.Functions = slices.DeleteFunc(slices.Clone(n.Functions), func(f plan.Function) bool { return expr.Index(need, f.Result) < 0 })
	if len(n.Functions) == 0 && n.Limit == 0 {
		return p.lower(n.Input, need)
	}
	read := slices.Concat(need, n.Partition, plan.OrderValues(n.Order), []*expr.Expr{n.From.Value, n.To.Value})
	for _, f := range n.Functions {
		read = append(read, f.Inputs()...)
	}
	return p.over(p.lower(n.Input, read), &n, need)
}

// over plans a node on a relation that has all that it reads.
func (p *planning) over(r relation, n *plan.Over, need []*expr.Expr) relation {
	p.at = n.At
	o := ordering{r, *n, need}
	o.Partition, o.Order = ordered(keyOf(r.bindAll(n.Partition))), r.bindOrder(n.Order)
	switch {
	case r.window.within(o.Partition):
		return p.sorted(o, r.window.due())
	case n.Limit == 1 && !r.updating:
		return p.deduplicate(o)
	case n.Limit > 0:
		return p.topN(o)
	}
	why := o.whyNotRunning()
	if why == "" && !p.Batch {
		return p.running(o)
	} else if !r.bounded {
		ast.Fail(n.At, "this needs all rows, and the input has no end: %s. To rank a stream, filter ROW_NUMBER() by <= or use LIMIT", why)
	}
	return p.sorted(o, nil)
}

// oneRow returns the output of an operator that emits at most one row for a key, as it was given.
func (p *planning) oneRow(k identity, r relation, op operator.Operator) (relation, passage) {
	in := k.inputs[0]
	out := p.keyed(k, op, expr.Shape{Head: k.columns("row", in.Head), Tail: k.columns("row", in.Tail)})
	through := passage{slices.Concat(in.Head, in.Tail), slices.Concat(out.Head, out.Tail)}
	out.inherit(r, through)
	out.key = append([]*expr.Expr{}, out.Head...)
	return out, through
}

func (p *planning) deduplicate(o ordering) relation {
	byTime := o.byTime() && len(o.Order) == 1
	order, last := o.Order, byTime && o.Order[0].Descending
	want := expr.Shape{Head: o.Partition}
	if byTime && isClock(order[0].Value) {
		order = nil
	} else if byTime && !last {
		order, want.Time = nil, order[0].Value
	}
	updating := last || len(order) > 0
	want.Tail = ordered(without(o.payload(o.need, updating), want.Head), plan.OrderValues(order))
	if want.Time != nil { // for a temporal join
		want.Tail = ordered(want.Tail, []*expr.Expr{want.Time})
	}
	if len(want.Tail) == 0 && updating { // so that each key's row is like any other's
		want.Tail = []*expr.Expr{expr.True}
	}
	keys := sortKeys(order, want.Tail)
	var op operator.Operator = operator.Latest{Order: keys, Last: last}
	if want.Time != nil {
		op = operator.Earliest{}
	}
	out, through := p.oneRow(identify("first", o.String(), []input{p.feed(o.relation, want)}, orderDetail(keys), fmt.Sprint(last)), o.relation, op)
	if out.updating = updating; want.Time != nil { // only that time is known not to have passed
		out.keepTime(relation{times: []*expr.Expr{want.Time}}, through)
	} else if byTime || !updating {
		out.keepTime(o.relation, through)
	}
	for _, f := range o.Functions {
		out.values[f.Result.ID] = expr.Word(f.Result.Type, 1)
	}
	return out
}

func (p *planning) topN(o ordering) relation {
	updating, numbered := o.updating || len(o.Order) > 0, len(o.Functions) > 0
	in := p.feed(o.relation, expr.Shape{Head: o.Partition, Tail: ordered(o.payload(o.need, updating), plan.OrderValues(o.Order))})
	op := operator.TopN{Sorting: operator.Sorting{Order: sortKeys(o.Order, in.Tail), Updating: o.updating}, N: o.Limit, Numbered: numbered}
	k := identify("top", o.String(), []input{in}, orderDetail(op.Order), fmt.Sprint(op.N, numbered))
	shape := expr.Shape{Head: plan.Map(o.Functions, func(f plan.Function) *expr.Expr { return k.column("rank", "", f.Result.Name, f.Result.Type) }), Tail: k.columns("row", in.Tail)}
	out, through := p.keyed(k, op, shape), passage{in.Tail, shape.Tail}
	out.updating = updating
	if out.inherit(o.relation, through); numbered {
		out.values[o.Functions[0].Result.ID] = shape.Head[0]
		if partition := through.ofAll(o.Partition); partition != nil {
			out.key = append(partition, shape.Head[0])
		}
	}
	return out
}
