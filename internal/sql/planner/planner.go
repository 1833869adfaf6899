// Package planner chooses the operators that run a plan, and names them.
//
// A stateful operator's name is a hash of what it computes, down to the tables: no alias, order of
// columns, unused column or setting is part of it. So an edit that leaves a result as it was
// keeps the state behind it, and queries of one job that compute the same thing share it.
// Names are in snapshots, and the way to make them never changes.
package planner

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/table"
)

// maxNodes bounds a plan, whose shared parts are each planned for every use.
const maxNodes = 100_000

// A Planner plans the statements of one job.
type Planner struct {
	steps   map[expr.ID]*step
	sources map[sourceKey]table.Source
	written map[string]bool
}

// New returns a planner that has seen no statement.
func New() *Planner {
	return &Planner{map[expr.ID]*step{}, map[sourceKey]table.Source{}, map[string]bool{}}
}

// A Plan is the steps of a statement.
type Plan struct {
	ends []*step
	// Updating says that rows may be retracted, and Bounded that the input ends.
	Updating, Bounded bool
}

// A planning is the work on one statement.
type planning struct {
	*Planner
	config.SQL
	at    ast.Span // of what is being planned
	nodes int
	// versions is the table, if any, whose upserts go to a temporal join as they are.
	versions *plan.Scan
}

func (p *planning) env() function.Env { return function.Env{Zone: p.Zone} }

func (p *planning) call(name string, args ...*expr.Expr) *expr.Expr {
	e, err := p.env().Call(name, args...)
	ast.Check(p.at, err)
	return e
}

func (p *Planner) plan(settings config.SQL, f func(*planning) Plan) (Plan, error) {
	work := &planning{Planner: p, SQL: settings}
	result, err := ast.Try(func() Plan { return f(work) })
	if e, ok := errors.AsType[*ast.Error](err); ok && e.At.Source == nil {
		e.At = work.at
	}
	return result, err
}

// Inserts plans statements that write tables.
func (p *Planner) Inserts(all []plan.Insert, settings config.SQL) (Plan, error) {
	return p.plan(settings, func(p *planning) Plan {
		whole := Plan{Bounded: true}
		for _, in := range all {
			r := p.query(in.Query, in.Values)
			whole.ends, whole.Bounded = append(whole.ends, p.write(r, in)), whole.Bounded && r.bounded
		}
		return whole
	})
}

// Changes plans a query as records with its columns in Tail, and the first time attribute among them as their time.
func (p *Planner) Changes(q plan.Query, settings config.SQL) (Plan, error) {
	return p.plan(settings, func(p *planning) Plan {
		r := p.query(q, slices.Concat(q.Values, plan.OrderValues(q.Order)))
		if len(q.Order) > 0 && (r.bounded || !q.Limited) {
			r = p.over(r, &plan.Over{At: q.At, Order: q.Order, Frame: plan.Frame{From: plan.Edge{Unbounded: true}}}, q.Values)
		}
		r = p.final(r, q.Values)
		want := expr.Shape{Tail: r.bindAll(q.Values)}
		if i := slices.IndexFunc(want.Tail, r.isTime); i >= 0 && !p.Batch {
			want.Time = want.Tail[i]
			r.step.hurry()
		}
		return r.ending(p.feed(r, want).step)
	})
}

// Table plans a query whose rows are kept, and given to show when the job ends or stops.
func (p *Planner) Table(q plan.Query, settings config.SQL, show func([]row.Row)) (Plan, error) {
	return p.plan(settings, func(p *planning) Plan {
		columns := slices.Concat(q.Values, plan.OrderValues(q.Order))
		r := p.query(q, columns)
		in := p.feed(r, expr.Shape{Tail: r.bindAll(columns)})
		sorting := operator.Sorting{Order: sortKeys(r.bindOrder(q.Order), in.Tail), Updating: r.updating}
		k := identify("result", "the result "+expr.List(in.Tail), []input{in}, orderDetail(sorting.Order))
		return r.ending(p.keyed(k, operator.Result{Sorting: sorting, Limit: p.ResultRows, Show: show}, expr.Shape{}).step)
	})
}

func (r relation) ending(s *step) Plan { return Plan{[]*step{s}, r.updating, r.bounded} }

func (p *planning) query(q plan.Query, need []*expr.Expr) relation {
	p.at = q.At
	return p.lower(plan.PushDown(q.Node), need)
}

// lower returns a node's rows, with at least the columns that some expressions need.
func (p *planning) lower(node plan.Node, need []*expr.Expr) relation {
	if p.nodes++; p.nodes > maxNodes {
		ast.Fail(p.at, "with its subqueries written out, the statement has more than %d parts", maxNodes)
	}
	need = expr.Columns(need...)
	switch n := node.(type) {
	case *plan.Scan:
		return p.scan(n, need)
	case *plan.Extend:
		return p.lower(n.Input, plan.Map(need, n.Inline)).extended(n, need)
	case *plan.Filter:
		return p.lower(n.Node, slices.Concat(need, n.Conditions)).filtered(n.Conditions)
	case *plan.Join:
		return p.join(n, need)
	case *plan.Aggregate:
		return p.aggregate(n, need)
	case *plan.Window:
		return p.assign(n, need)
	case *plan.Over:
		return p.overNode(*n, need)
	case *plan.Unnest:
		return p.unnest(n, need)
	case *plan.Union:
		return p.union(n, need)
	}
	return p.one()
}
