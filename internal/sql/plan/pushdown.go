package plan

import (
	"math"
	"slices"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
)

// PushDown moves each condition as near to the sources as it can go, and lets joins and rankings
// take in those that concern them. It stops at aggregates, so that a new HAVING keeps their state.
func PushDown(n Node) Node { return pusher{}.push(n, nil) }

// A pusher remembers the nodes that it has done with no conditions, since they may be shared.
type pusher map[Node]Node

func (p pusher) push(n Node, conditions []*expr.Expr) Node {
	if len(conditions) == 0 && p[n] != nil {
		return p[n]
	}
	pushed := p.into(n, conditions)
	if len(conditions) == 0 {
		p[n] = pushed
	}
	return pushed
}

// movable returns the conditions that mean the same over the given columns alone, and the rest.
func movable(conditions, columns []*expr.Expr) (moved, rest []*expr.Expr) {
	return Split(conditions, func(c *expr.Expr) bool { return c.Stability == expr.Stable && Within(c, columns) })
}

func (p pusher) into(node Node, conditions []*expr.Expr) Node {
	var below []*expr.Expr
	switch n := node.(type) {
	case *Filter:
		return p.push(n.Node, slices.Concat(n.Conditions, conditions))
	case *Extend:
		_, conditions = Split(conditions, func(c *expr.Expr) bool {
			if c = n.Inline(c); c.Stability == expr.Stable {
				below = append(below, expr.Conjuncts(c)...)
			}
			return c.Stability == expr.Stable
		})
		node = &Extend{p.push(n.Input, below), n.Added, n.Values}
	case *Join:
		return p.intoJoin(*n, conditions)
	case *Aggregate:
		m := *n
		m.Input, node = p.push(n.Input, nil), &m
	case *Window:
		if !n.Session {
			below, conditions = movable(conditions, n.Input.Columns())
		}
		m := *n
		m.Input, node = p.push(n.Input, below), &m
	case *Unnest:
		below, conditions = movable(conditions, n.Input.Columns())
		m := *n
		m.Input, node = p.push(n.Input, below), &m
	case *Over:
		m := *n
		m.Input, node = p.push(n.Input, nil), &m
		conditions = m.limit(conditions)
	case *Union:
		m := *n
		m.Parts, node = slices.Clone(n.Parts), &m
		for i := range m.Parts {
			m.Parts[i].Node = p.push(m.Parts[i].Node, nil)
		}
	}
	return Where(node, conditions...)
}

func (p pusher) intoJoin(n Join, conditions []*expr.Expr) Node {
	if n.Kind == operator.Mark {
		for i, c := range conditions {
			negated := c.Is("NOT") && c.Args[0].ID == n.Mark.ID
			if !negated && c.ID != n.Mark.ID {
				continue
			}
			value := expr.True
			if n.Kind = operator.Semi; negated {
				n.Kind, value = operator.Anti, expr.False
			}
			return p.push(&Extend{&n, []*expr.Expr{n.Mark}, []*expr.Expr{value}}, slices.Delete(slices.Clone(conditions), i, i+1))
		}
	}
	if n.Kind == operator.Inner {
		var merged []*expr.Expr
		merged, conditions = movable(conditions, n.Columns())
		n.On = slices.Concat(n.On, merged)
	}
	var below [2][]*expr.Expr
	for side, columns := range [][]*expr.Expr{n.Left.Columns(), n.Right.Columns()} {
		switch unmatchedStay := n.Kind.Tracks(side) && n.Kind != operator.Semi; {
		case side == 1 && n.AsOf != nil: // a version that fails a condition must still replace the one before
		case !unmatchedStay:
			below[side], n.On = movable(n.On, columns)
		}
		if n.Kind != operator.Inner && n.Kind.Tracks(side) && !n.Kind.Tracks(1-side) {
			var more []*expr.Expr
			more, conditions = movable(conditions, columns)
			below[side] = append(below[side], more...)
		}
	}
	n.Left, n.Right = p.push(n.Left, below[0]), p.push(n.Right, below[1])
	return Where(&n, conditions...)
}

// limit takes in the conditions that bound a row number from above, and returns those that are still needed.
func (n *Over) limit(conditions []*expr.Expr) []*expr.Expr {
	if len(n.Functions) != 1 || n.Functions[0].Analytic != "ROW_NUMBER" {
		return conditions
	}
	_, rest := Split(conditions, func(c *expr.Expr) bool {
		if c.Op != expr.Call || expr.Mirror[c.Func.Name] == "" {
			return false
		}
		name, number, bound := c.Func.Name, c.Args[0], c.Args[1]
		if number.Op == expr.Constant {
			name, number, bound = expr.Mirror[name], bound, number
		}
		if number.ID != n.Functions[0].Result.ID || bound.Op != expr.Constant || bound.IsNull() || name[0] == '>' {
			return false
		}
		most := bound.Value.Word(0)
		if name == "<" {
			most = max(most, 0) - 1
		}
		if limit := int(min(max(most, 1), math.MaxInt32)); n.Limit == 0 || limit < n.Limit {
			n.Limit = limit
		}
		return most == 1 || most > 1 && name != "="
	})
	return rest
}
