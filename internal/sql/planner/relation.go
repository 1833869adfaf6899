package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A relation is a node of the plan as the records of a step, and the work on them that is still
// to be done. That work waits for the next operator, so that it is all done in one pass.
//
// The plan's columns are logical: their IDs are only numbers. Those of records are physical, and
// their IDs are hashes of what they mean. All expressions in a relation are physical.
type relation struct {
	step *step
	expr.Shape
	filters []*expr.Expr
	values  map[expr.ID]*expr.Expr // of the logical columns

	rows              expr.ID // what the records mean, before the filters
	text              string  // likewise, for people
	updating, bounded bool

	// times are the values that the watermark speaks of.
	times  []*expr.Expr
	window *window // or nil
	// key, unless it is nil, tells the rows apart, and all changes for one key come in order.
	key []*expr.Expr
}

// A window says that each row belongs to one, and comes before the watermark has passed its end.
type window struct {
	start, end *expr.Expr
	zone       *time.Location
}

// due returns when a row's window is complete.
func (w *window) due() *expr.Expr { return operator.Due(w.end, w.zone) }

// within reports whether there is a window, and rows that agree in some values are in the same one.
func (w *window) within(values []*expr.Expr) bool {
	return w != nil && expr.Index(values, w.start) >= 0 && expr.Index(values, w.end) >= 0
}

func (w *window) is(start, end *expr.Expr) bool {
	return w != nil && w.start.ID == start.ID && w.end.ID == end.ID
}

// sameZone reports whether windows with equal bounds are due at once.
func (w *window) sameZone(other *window) bool { return w.zone.String() == other.zone.String() }

func isClock(e *expr.Expr) bool { return e.Is("PROCTIME") }

func (r relation) isTime(e *expr.Expr) bool { return expr.Index(r.times, e) >= 0 }

// bind returns the physical form of a logical expression.
func (r relation) bind(e *expr.Expr) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		if part.Op != expr.Column {
			return nil
		} else if r.values[part.ID] == nil {
			ast.Fail(part.At, "%s belongs to an outer query, and can be used only in the WHERE of a subquery, outside any union or outer join", part.Name)
		}
		return r.values[part.ID]
	})
}

func (r relation) bindAll(all []*expr.Expr) []*expr.Expr { return plan.Map(all, r.bind) }

func (r relation) bindOrder(order []plan.Order) []plan.Order {
	return plan.Map(order, func(o plan.Order) plan.Order { o.Value = r.bind(o.Value); return o })
}

// has returns those of the logical columns that are the relation's.
func (r relation) has(columns []*expr.Expr) []*expr.Expr {
	own, _ := plan.Split(columns, func(c *expr.Expr) bool { return r.values[c.ID] != nil })
	return own
}

func (r relation) extended(n *plan.Extend, need []*expr.Expr) relation {
	values := maps.Clone(r.values)
	for i, c := range n.Added {
		if expr.Index(need, c) >= 0 {
			values[c.ID] = r.bind(n.Values[i])
		}
	}
	r.values = values
	return r
}

func (r relation) filtered(conditions []*expr.Expr) relation {
	r.filters = expr.Conjuncts(expr.New(expr.And, slices.Concat(r.filters, r.bindAll(conditions))...))
	return r
}

// ordered returns each value once, in an order that depends only on their meanings.
func ordered(lists ...[]*expr.Expr) []*expr.Expr {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, func(a, b *expr.Expr) int { return cmp.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b *expr.Expr) bool { return a.ID == b.ID })
}

func without(all, unwanted []*expr.Expr) []*expr.Expr {
	_, rest := plan.Split(all, func(e *expr.Expr) bool { return expr.Index(unwanted, e) >= 0 })
	return rest
}

// payload returns what an operator must carry for the needed columns. Constants can wait until after
// it. So can the processing time, which then stays a time attribute, if nothing will be retracted.
func (r relation) payload(need []*expr.Expr, retracts bool) []*expr.Expr {
	_, carried := plan.Split(r.bindAll(r.has(need)), func(e *expr.Expr) bool { return e.Op == expr.Constant || isClock(e) && !retracts })
	return ordered(carried)
}

// A passage is values that go into an operator, and the columns in which they come out.
type passage struct{ from, to []*expr.Expr }

func (p passage) of(e *expr.Expr) *expr.Expr {
	if i := expr.Index(p.from, e); i >= 0 {
		return p.to[i]
	}
	return nil
}

// ofAll returns nil unless all values come out.
func (p passage) ofAll(all []*expr.Expr) []*expr.Expr {
	if out := plan.Map(all, p.of); !slices.Contains(out, nil) {
		return out
	}
	return nil
}

// inherit gives r those columns of an input that have come through, or did not need to.
func (r *relation) inherit(in relation, through passage) {
	for id, v := range in.values {
		if c := through.of(v); c != nil {
			r.values[id] = c
		} else if v.Op == expr.Constant || isClock(v) {
			r.values[id] = v
		}
	}
}

// keepTime is for an operator whose rows keep ahead of its watermark.
func (r *relation) keepTime(in relation, through passage) {
	for _, t := range in.times {
		if c := through.of(t); c != nil {
			r.times = append(r.times, c)
		}
	}
	if w := in.window; w != nil && w.within(through.from) {
		r.window = &window{through.of(w.start), through.of(w.end), w.zone}
	}
}

// keyOf returns the values as a key, in which equal floats must be equal bytes.
func keyOf(values []*expr.Expr) []*expr.Expr {
	return plan.Map(values, func(e *expr.Expr) *expr.Expr {
		if e.Type.Kind.Form() != types.AsFloat || e.Is("CANONICAL") {
			return e
		}
		return expr.NewCall(&expr.Func{Name: "CANONICAL", New: func() expr.Kernel {
			return expr.Unary(func(f float64) (float64, error) { return row.Canonical(f), nil })
		}}, e.Type, e)
	})
}

// guarded returns e where a condition holds, and elsewhere a NULL for which e is not evaluated.
func guarded(condition, e *expr.Expr) *expr.Expr {
	if condition.ID == expr.True.ID || e.Op == expr.Column {
		return e
	}
	return expr.New(expr.Case, condition, e, expr.Null(e.Type))
}

// define gives logical columns their values.
func (r *relation) define(columns, values []*expr.Expr) {
	for i, c := range columns {
		r.values[c.ID] = values[i]
	}
}
