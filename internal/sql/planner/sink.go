package planner

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// final is for batch mode, in which changes are held until only the last rows are left.
func (p *planning) final(r relation, columns []*expr.Expr) relation {
	if !p.Batch || !r.updating {
		return r
	}
	return p.settled(r, columns)
}

// settled returns the rows that are left when the input ends.
func (p *planning) settled(r relation, columns []*expr.Expr) relation {
	return p.sorted(ordering{r, plan.Over{Partition: r.payload(columns, true)}, columns}, nil)
}

// required returns e, or fails if that is NULL.
func required(e *expr.Expr, column string) *expr.Expr {
	return expr.New(expr.Coalesce, e, expr.NewCall(&expr.Func{Name: "REFUSE_NULL", Detail: column, New: func() expr.Kernel {
		return func(_ []*row.Vector, _ *row.Vector, sel []int32) (int32, error) {
			return sel[0], fmt.Errorf("%s is NOT NULL, and was given a NULL; to leave such rows out, set %s to DROP", column, config.KeyNotNull)
		}
	}}, e.Type))
}

func (p *planning) openSink(t plan.Table) table.Sink {
	if t.Connector.Sink == nil {
		ast.Fail(t.At, "%s cannot be written: its connector only reads", t.Name)
	} else if p.written[nameOf(t)] {
		ast.Fail(t.At, "an earlier statement of this job writes %s: put both in one statement set", t.Name)
	}
	sink, err := t.Connector.Sink(t.Spec)
	checkOptions(t, err)
	p.written[nameOf(t)] = true
	return sink
}

func (p *planning) write(r relation, in plan.Insert) *step {
	t := in.Table
	p.at = t.At
	sink := p.openSink(t)
	r = p.final(r, in.Values)
	values := r.bindAll(in.Values)
	primaryKey := func() []*expr.Expr { return plan.Map(t.PrimaryKey, func(i int) *expr.Expr { return values[i] }) }
	// Changes are in order for the table's key if they are for a part of it.
	inOrder := r.key != nil && len(without(r.key, primaryKey())) == 0 && !slices.ContainsFunc(slices.Concat(values, r.filters), unstable)
	for i, v := range values {
		if in.NotNull[i] && p.DropNulls {
			r.filters = append(slices.Clip(r.filters), p.call("NOT", p.call("IS NULL", v)))
		} else if in.NotNull[i] {
			values[i] = required(v, t.Name+"."+in.Names[i])
		}
	}

	var last *step
	switch {
	case sink.Changes == table.Upserts:
		last = p.upserts(p.feed(r, expr.Shape{Head: primaryKey(), Tail: values}), inOrder, sink.Parallelism)
	case r.updating && sink.Changes == table.Appends:
		ast.Fail(t.At, "%s takes only inserts, and the query updates its rows. Write a table with a PRIMARY KEY or a changelog format; "+
			"or, if the input has an end, SET '%s' = 'batch'", t.Name, config.KeyRuntimeMode)
	default:
		last = p.deliver(r, values, sink.Parallelism).step
	}
	name := "into " + nameOf(t)
	return &step{Site: operator.Site{Name: name, Parallelism: sink.Parallelism}, op: operator.Sink{Sink: sink}, inputs: []*step{last}, text: "write " + nameOf(t), at: t.At}
}

// upserts turns records with a table's key in Head into that table's changes.
func (p *planning) upserts(in input, inOrder bool, parallelism int) *step {
	s := in.step
	switch {
	case in.updating && !inOrder:
		k := identify("materialize", "the rows by "+expr.List(in.Head), []input{in}, strconv.Itoa(parallelism))
		s = p.keyed(k, operator.Materialize{}, in.Shape).step
		s.Parallelism = parallelism
	case !in.updating || s.Parallelism != parallelism:
		s = p.shuffle(in, parallelism)
	}
	return p.chain(s, "Upserts", "upsert by "+expr.List(in.Head), operator.Upserts{}, expr.Shape{Tail: in.Tail})
}
