package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
)

// A joining is a join on its way to an operator.
type joining struct {
	*plan.Join
	sides [2]relation
	need  []*expr.Expr // logical
	rest  []*expr.Expr // the logical conditions that nothing else has taken care of
	keys  []equality
}

// An equality is a condition by which rows are brought together.
type equality struct {
	of        [2]*expr.Expr // physical
	nullSafe  bool
	condition *expr.Expr
}

// operands returns those of a comparison, bound and the left first, if each reads one side only.
func (j *joining) operands(c *expr.Expr) (of [2]*expr.Expr, swapped, ok bool) {
	reads := func(side int, e *expr.Expr) bool {
		columns := expr.Columns(e)
		return len(columns) > 0 && len(j.sides[side].has(columns)) == len(columns)
	}
	for first := range 2 {
		if len(c.Args) == 2 && reads(0, c.Args[first]) && reads(1, c.Args[1-first]) {
			return [2]*expr.Expr{j.sides[0].bind(c.Args[first]), j.sides[1].bind(c.Args[1-first])}, first == 1, true
		}
	}
	return of, false, false
}

// sameBytes reports whether equal values of two types are held alike.
func sameBytes(a, b types.Type) bool {
	return a.Equal(b) || a.Kind.IsInteger() && b.Kind.IsInteger() || a.Kind == b.Kind && a.Scale == b.Scale && a.Fields == nil
}

// takeKeys moves the equalities that are wanted from the conditions to the keys.
func (j *joining) takeKeys(wanted func(equality) bool) {
	_, j.rest = plan.Split(j.rest, func(c *expr.Expr) bool {
		e, comparison := equality{condition: c}, c
		if e.nullSafe = c.Is("NOT") && c.Args[0].Is("IS DISTINCT FROM"); e.nullSafe {
			comparison = c.Args[0]
		} else if !c.Is("=") {
			return false
		}
		var ok bool
		if e.of, _, ok = j.operands(comparison); !ok || !sameBytes(e.of[0].Type, e.of[1].Type) || !wanted(e) {
			return false
		}
		j.keys = append(j.keys, e)
		return true
	})
	slices.SortFunc(j.keys, func(a, b equality) int { return cmp.Compare(idsOf(a.of[:]), idsOf(b.of[:])) })
}

func (j *joining) key(side int) []*expr.Expr {
	return plan.Map(j.keys, func(e equality) *expr.Expr { return e.of[side] })
}

// payload returns what the rows of a side must hold.
func (j *joining) payload(side int, retracts bool) []*expr.Expr {
	r := j.sides[side]
	read := r.bindAll(r.has(expr.Columns(j.rest...)))
	if j.Kind.Pairs() && j.Kind.Tracks(1-side) { // even a constant must turn NULL where there is no match
		return ordered(read, r.bindAll(r.has(j.need)))
	}
	return ordered(read, r.payload(j.need, retracts))
}

// A pairing is what any join makes of its inputs.
type pairing struct {
	identity
	operator.Joining
	through [2]passage
}

// pair identifies a join, given the values that the rows of each side hold.
func (j *joining) pair(kind string, inputs []input, held [2][]*expr.Expr, details ...string) pairing {
	// The condition is part of the identity, so its columns cannot depend on that.
	p, both := pairing{Joining: operator.Joining{Kind: j.Kind}}, relation{values: map[expr.ID]*expr.Expr{}}
	p.Shape = expr.Shape{Head: identity{}.columns("left", held[0]), Tail: identity{}.columns("right", held[1])}
	both.inherit(j.sides[0], passage{held[0], p.Shape.Head})
	both.inherit(j.sides[1], passage{held[1], p.Shape.Tail})
	p.Filters = both.filtered(j.rest).filters
	for i, e := range j.keys {
		if !e.nullSafe {
			p.Strict = append(p.Strict, i)
		}
	}
	text := fmt.Sprintf("the %v join ON %v", j.Kind, expr.New(expr.And, j.On...))
	p.identity = identify(kind, text, inputs, append(details, j.Kind.String(), idsOf(ordered(p.Filters)), fmt.Sprint(p.Strict))...)
	p.through = [2]passage{{held[0], p.columns("left", held[0])}, {held[1], p.columns("right", held[1])}}
	return p
}

// shape returns the records that a join emits.
func (p pairing) shape() expr.Shape {
	out := expr.Shape{Head: p.through[0].to}
	if p.Kind.Pairs() {
		out.Tail = p.through[1].to
	} else if p.Kind == operator.Mark {
		out.Tail = []*expr.Expr{p.column("mark", "", "matched", expr.Boolean)}
	}
	return out
}

// define gives a join's output its columns.
func (j *joining) define(out *relation, p pairing) {
	if out.inherit(j.sides[0], p.through[0]); j.Kind.Pairs() {
		out.inherit(j.sides[1], p.through[1])
	} else if j.Kind == operator.Mark {
		out.values[j.Mark.ID] = out.Tail[0]
	}
}

// shuffled feeds both sides to a keyed join, with the times that it goes by if any.
func (p *planning) shuffled(j *joining, kind string, times [2]*expr.Expr, retracts bool, details ...string) pairing {
	inputs := plan.Map([]int{0, 1}, func(side int) input {
		return p.feed(j.sides[side], expr.Shape{Head: keyOf(j.key(side)), Tail: j.payload(side, retracts), Time: times[side]})
	})
	return j.pair(kind, inputs, [2][]*expr.Expr{inputs[0].Tail, inputs[1].Tail}, details...)
}

func (p *planning) join(n *plan.Join, need []*expr.Expr) relation {
	read := slices.Concat(need, expr.Columns(n.On...), expr.Columns(n.AsOf))
	own := func(node plan.Node) []*expr.Expr { return without(read, without(read, node.Columns())) }
	j := &joining{Join: n, need: need, rest: n.On}
	if j.sides[0] = p.lower(n.Left, own(n.Left)); !n.Kind.Pairs() {
		j.need = j.sides[0].has(need)
	}
	if n.AsOf != nil {
		return p.asOf(j, own(n.Right))
	}
	j.sides[1] = p.lower(n.Right, own(n.Right))
	p.at = n.At
	updating := [2]bool{j.sides[0].updating, j.sides[1].updating}
	if updating == [2]bool{} && !p.Batch {
		if out, ok := p.timedJoin(j); ok {
			return out
		}
	}
	j.takeKeys(func(equality) bool { return true })
	if i := slices.IndexFunc(j.rest, unstable); i >= 0 && updating != [2]bool{} {
		ast.Fail(cmp.Or(j.rest[i].At, n.At), "this may differ when a row is retracted, so it cannot be a condition of a join whose input is updated")
	}
	pairing := p.shuffled(j, "join", [2]*expr.Expr{}, true)
	out := p.keyed(pairing.identity, operator.Join{Joining: pairing.Joining, Updating: updating}, pairing.shape())
	out.updating = out.updating || n.Kind != operator.Inner && n.Kind != operator.Semi
	j.define(&out, pairing)
	return out
}
