package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
)

// framed is the functions of an ordering, in the order in which an operator emits them.
type framed struct {
	operator.Aggregation
	analytics []plan.Function
	bound     []plan.Function // as they were given
}

// framed also returns the fields of the operator's rows, with those that its order needs.
func (o ordering) framed(more []*expr.Expr) (f framed) {
	var calls []aggregate.Call
	for _, fn := range o.Functions {
		if fn.Func != nil {
			calls = append(calls, fn.Call)
		}
	}
	f.Aggregation, calls = o.calls(calls, !o.From.Unbounded)
	for _, fn := range o.Functions {
		if fn.Func != nil {
			fn.Call, calls = calls[0], calls[1:]
		} else {
			fn.Args = o.bindAll(fn.Args)
			f.analytics, more = append(f.analytics, fn), slices.Concat(more, fn.Args)
		}
		f.bound = append(f.bound, fn)
	}
	slices.SortFunc(f.analytics, func(a, b plan.Function) int { return cmp.Compare(a.ID(), b.ID()) })
	f.Inputs = ordered(f.Inputs, more, o.payload(o.need, false))
	return f
}

func (f framed) operators() []operator.Analytic {
	return plan.Map(f.analytics, func(fn plan.Function) operator.Analytic {
		a := operator.Analytic{Name: fn.Analytic, N: fn.N}
		if len(fn.Args) > 0 {
			a.Value, a.Default = expr.Index(f.Inputs, fn.Args[0]), expr.Index(f.Inputs, fn.Args[1])
		}
		return a
	})
}

// emitted returns the output of an operator that emits each row in Tail, and its functions in Head.
func (p *planning) emitted(o ordering, f framed, kind string, op operator.Operator, at *expr.Expr, details ...string) (relation, passage) {
	in := p.feed(o.relation, expr.Shape{Head: o.Partition, Tail: f.Inputs, Time: at})
	k := identify(kind, o.String(), []input{in}, append(details, callsDetail(f.Calls), string(expr.Hash(plan.Map(f.analytics, plan.Function.ID)...)))...)
	column := func(fn plan.Function) *expr.Expr { return k.column("result", fn.ID(), fn.Result.Name, fn.Result.Type) }
	out := p.keyed(k, op, expr.Shape{Head: slices.Concat(plan.Map(f.analytics, column), k.results(f.Calls)), Tail: k.columns("row", in.Tail)})
	through := passage{in.Tail, out.Tail}
	out.inherit(o.relation, through)
	for _, fn := range f.bound {
		out.values[fn.Result.ID] = column(fn)
	}
	out.updating = false
	return out, through
}

// whyNotRunning says what keeps the functions from being computed as time passes, if anything.
func (o ordering) whyNotRunning() string {
	switch {
	case !o.byTime() || o.Order[0].Descending:
		return "it is not in ascending order of a time attribute"
	case o.updating:
		return "the input is updated"
	case o.To != plan.Edge{} || o.From.Offset > 0:
		return "the frame does not end at the current row"
	case o.From.Value != nil && o.From.Value.Args[1].Type.Kind != types.Duration || !o.Rows && !o.From.Unbounded && len(o.Order) > 1:
		return "the frame is not a fixed length of time"
	}
	for _, f := range o.Functions {
		if f.Func == nil && !slices.Contains([]string{"ROW_NUMBER", "RANK", "DENSE_RANK", "LAG"}, f.Analytic) {
			return f.Analytic + " looks at later rows"
		}
	}
	return ""
}

func (p *planning) running(o ordering) relation {
	at, then := o.Order[0].Value, o.Order[1:]
	f := o.framed(plan.OrderValues(then))
	op := operator.Over{Aggregation: f.Aggregation, Analytics: f.operators(), Then: sortKeys(then, f.Inputs), Rows: o.Rows, Preceding: -o.From.Offset}
	if o.From.Unbounded {
		op.Preceding = -1
	} else if !o.Rows {
		op.Preceding /= calendar.Milli
	}
	if op.Processing = isClock(at); op.Processing {
		at = nil
	}
	out, through := p.emitted(o, f, "over", op, at, orderDetail(op.Then), fmt.Sprint(op.Rows, op.Preceding, op.Processing))
	if op.Processing {
		out.keepTime(o.relation, through)
	} else {
		out.keepTime(relation{times: []*expr.Expr{at}}, through)
	}
	return out
}

// sorted waits for all rows of a partition: until it is due or, if that is nil, to the end of the input.
func (p *planning) sorted(o ordering, due *expr.Expr) relation {
	more := plan.OrderValues(o.Order)
	for _, e := range []*plan.Edge{&o.From, &o.To} {
		if e.Value != nil {
			e.Value = o.bind(e.Value)
			more = append(more, e.Value)
		}
	}
	f := o.framed(more)
	order := sortKeys(o.Order, f.Inputs)
	edge := func(e plan.Edge) operator.Edge {
		edge := operator.Edge{Unbounded: e.Unbounded, Rows: o.Rows, Offset: e.Offset, Range: slices.Clone(order)}
		if e.Value != nil {
			edge.Range[0].Field = expr.Index(f.Inputs, e.Value)
		}
		return edge
	}
	op := operator.Sorted{
		Sorting: operator.Sorting{Order: order, Updating: o.updating}, Aggregation: f.Aggregation, Analytics: f.operators(),
		From: edge(o.From), To: edge(o.To), Windowed: due != nil, Limit: o.Limit,
		Last: o.Limit == 1 && len(order) == 1 && order[0].Descending && order[0].Type.Kind.IsTimestamp(),
	}
	frame := fmt.Sprint(o.Rows, o.From.Unbounded, o.From.Offset, o.To.Unbounded, o.To.Offset, o.Limit)
	out, through := p.emitted(o, f, "sort", op, due, orderDetail(order), orderDetail(op.From.Range), orderDetail(op.To.Range), frame)
	if due != nil {
		out.keepTime(o.relation, through)
	}
	return out
}
