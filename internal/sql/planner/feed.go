package planner

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
)

// An input is the records that an operator is given.
type input struct {
	step *step
	expr.Shape
	rows              expr.ID
	text              string
	updating, bounded bool
}

func unstable(e *expr.Expr) bool { return e != nil && e.Stability != expr.Stable }

// feed does the work that waits in a relation, and makes records of the wanted shape.
func (p *planning) feed(r relation, want expr.Shape) input {
	out := want
	if r.updating && slices.ContainsFunc(slices.Concat(r.filters, want.Head, want.Tail), unstable) {
		r, out = p.remember(r, want)
	}
	in := input{r.step, want, r.rows, r.text, r.updating, r.bounded}
	text := "compute " + expr.List(slices.Concat(out.Head, out.Tail))
	if len(r.filters) > 0 {
		where := " WHERE " + expr.New(expr.And, r.filters...).String()
		in.rows, in.text, text = expr.Hash(string(r.rows), idsOf(ordered(r.filters))), r.text+where, text+where
	}
	if len(r.filters) > 0 || r.step.values != nil || layoutOf(r.Shape) != layoutOf(expr.Shape{Head: out.Head, Tail: out.Tail, Time: cmp.Or(out.Time, r.Time)}) {
		in.step = p.chain(r.step, "Calc", text, operator.Calc{In: r.Shape, Filters: r.filters, Out: out, AtSource: r.step.located}, out, idsOf(r.filters))
	}
	if r.step.source {
		in.step = p.beating(in.step)
	}
	return in
}

// remember evaluates what would differ the next time in an operator that keeps the values, so that a
// retraction gets those of its row. It returns what is then left to do.
func (p *planning) remember(r relation, want expr.Shape) (relation, expr.Shape) {
	first := slices.IndexFunc(r.filters, unstable)
	if first < 0 {
		first = len(r.filters)
	}
	passes := expr.New(expr.And, r.filters[first:]...)
	r.filters = r.filters[:first]
	varying, _ := plan.Split(ordered(want.Head, want.Tail), unstable)
	values := append(plan.Map(varying, func(e *expr.Expr) *expr.Expr { return guarded(passes, e) }), passes)
	read := ordered(expr.Columns(slices.Concat(want.Head, want.Tail, []*expr.Expr{want.Time, passes})...))

	k := identify("remember", "the values "+expr.List(values), []input{p.feed(r, expr.Shape{Head: read})}, idsOf(values))
	kept := k.columns("value", values)
	out := p.keyed(k, operator.Remember{Columns: read, Values: values}, expr.Shape{Head: read, Tail: kept})
	out.filters = kept[len(varying):]
	recalled := func(e *expr.Expr) *expr.Expr { return plan.Substitute(e, varying, kept) }
	return out, expr.Shape{Head: plan.Map(want.Head, recalled), Tail: plan.Map(want.Tail, recalled), Time: want.Time}
}

// shuffle sends the records with one Head to one of so many subtasks.
func (p *planning) shuffle(in input, parallelism int) *step {
	k := identify("shuffle", "by "+expr.List(in.Head), []input{in}, strconv.Itoa(parallelism))
	s := p.keyed(k, operator.Shuffle{}, in.Shape).step
	s.Parallelism = parallelism
	return s
}

// deliver makes records of the values for an operator with some parallelism. Changes are not
// dealt out in turn, which would part a row from its retraction, but by key if there is one.
func (p *planning) deliver(r relation, values []*expr.Expr, parallelism int) input {
	if !r.updating || r.step.Parallelism == parallelism {
		return p.feed(r, expr.Shape{Tail: values})
	}
	key := values
	if r.key != nil {
		key = r.key
	}
	in := p.feed(r, expr.Shape{Head: key, Tail: values})
	in.step, in.Head = p.chain(p.shuffle(in, parallelism), "Calc", "drop the key", operator.Calc{In: in.Shape, Out: expr.Shape{Tail: values}}, expr.Shape{Tail: values}), nil
	return in
}
