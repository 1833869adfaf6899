package planner

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
)

// An interval says that the right time less the left is from lower to upper, in microseconds.
type interval struct {
	times        [2]*expr.Expr
	lower, upper int64
}

// timeOf takes apart a time attribute plus a constant, if that is what e is.
func (r relation) timeOf(e *expr.Expr) (at *expr.Expr, offset int64, ok bool) {
	for at, offset = plan.Shifted(e); at.Is("CAST") && at.Type.Kind == at.Args[0].Type.Kind && at.Type.Precision > at.Args[0].Type.Precision; {
		var more int64
		at, more = plan.Shifted(at.Args[0])
		offset += more
	}
	return at, offset, r.isTime(at) || isClock(at)
}

// interval returns the bounds that the conditions put on two time attributes, and the other conditions.
func (j *joining) interval() (v interval, rest []*expr.Expr, ok bool) {
	v.lower, v.upper = math.MinInt64, math.MaxInt64
	_, rest = plan.Split(j.rest, func(c *expr.Expr) bool {
		if c.Op != expr.Call || expr.Mirror[c.Func.Name] == "" {
			return false
		}
		of, swapped, ok := j.operands(c)
		if !ok {
			return false
		}
		left, leftOffset, leftOK := j.sides[0].timeOf(of[0])
		right, rightOffset, rightOK := j.sides[1].timeOf(of[1])
		if !leftOK || !rightOK || isClock(left) != isClock(right) || v.times[0] != nil && idsOf(v.times[:]) != idsOf([]*expr.Expr{left, right}) {
			return false
		}
		name, bound := c.Func.Name, leftOffset-rightOffset
		if v.times = [2]*expr.Expr{left, right}; !swapped {
			name = expr.Mirror[name]
		}
		strict := map[string]int64{"<": -1, ">": 1}[name]
		if name[0] != '<' {
			v.lower = max(v.lower, bound+strict)
		}
		if name[0] != '>' {
			v.upper = min(v.upper, bound+strict)
		}
		return true
	})
	return v, rest, v.lower != math.MinInt64 && v.upper != math.MaxInt64
}

// sameWindow reports whether only rows of one window can match.
func (j joining) sameWindow() bool {
	left, right := j.sides[0].window, j.sides[1].window
	if left == nil || right == nil || !left.sameZone(right) {
		return false
	}
	j.takeKeys(func(e equality) bool {
		return e.of[0].ID == left.start.ID && e.of[1].ID == right.start.ID || e.of[0].ID == left.end.ID && e.of[1].ID == right.end.ID
	})
	return left.within(j.key(0))
}

// timedJoin plans a join of inserts whose rows can be forgotten as time passes, if it is one.
func (p *planning) timedJoin(j *joining) (relation, bool) {
	v, rest, ok := j.interval()
	windowed := j.sameWindow()
	switch {
	case windowed:
		v = interval{times: [2]*expr.Expr{j.sides[0].window.due(), j.sides[1].window.due()}}
	case ok:
		j.rest = rest
	default:
		return relation{}, false
	}
	j.takeKeys(func(equality) bool { return true })
	op := operator.IntervalJoin{Lower: -calendar.FloorDiv(-v.lower, calendar.Milli), Upper: calendar.FloorDiv(v.upper, calendar.Milli), Processing: isClock(v.times[0])}
	times := v.times
	if op.Processing {
		times = [2]*expr.Expr{}
	}
	pairing := p.shuffled(j, "interval-join", times, false, fmt.Sprint(op.Lower, op.Upper, op.Processing))
	op.Joining = pairing.Joining
	out := p.keyed(pairing.identity, op, pairing.shape())
	j.define(&out, pairing)
	for _, side := range []int{1, 0} {
		if side == 1 && !j.Kind.Pairs() || j.Kind.Pairs() && j.Kind.Tracks(1-side) { // it is not there, or may be NULL
			continue
		} else if windowed {
			out.keepTime(j.sides[side], pairing.through[side])
		} else if !op.Processing {
			out.keepTime(relation{times: v.times[side : side+1]}, pairing.through[side])
		}
	}
	return out, true
}

// asOf plans a join with a table as it was at some time.
func (p *planning) asOf(j *joining, read []*expr.Expr) relation {
	left := j.sides[0]
	at := left.bind(j.AsOf)
	switch {
	case j.Kind != operator.Inner && j.Kind != operator.Left:
		ast.Fail(j.At, "FOR SYSTEM_TIME AS OF takes an inner or a left join")
	case isClock(at):
		return p.lookup(j)
	case !left.isTime(at):
		ast.Fail(cmp.Or(j.AsOf.At, j.At), "%v is not a time attribute of the left side", j.AsOf)
	}
	p.versions = tableUnder(j.Right)
	right := p.lower(j.Right, read)
	p.versions = nil
	if p.at = j.At; right.key == nil || len(right.times) == 0 {
		ast.Fail(j.At, "the right side has no versions: it must be a table with a PRIMARY KEY and a WATERMARK, or a view that keeps the last row of each key by event time")
	}
	j.sides[1] = j.unfiltered(right)
	j.takeKeys(func(e equality) bool { return expr.Index(right.key, e.of[1]) >= 0 && expr.Index(j.key(1), e.of[1]) < 0 })
	if missing := without(right.key, j.key(1)); len(missing) > 0 {
		ast.Fail(j.At, "the condition must equate each column of the right side's key with a value of its type, and lacks %s", expr.List(missing))
	}
	pairing := p.shuffled(j, "temporal-join", [2]*expr.Expr{at, right.times[0]}, left.updating)
	pairing.Gathers = left.updating
	out := p.recalled(p.keyed(pairing.identity, operator.TemporalJoin{Joining: pairing.Joining}, pairing.shape()), left.updating)
	j.define(&out, pairing)
	out.keepTime(relation{times: []*expr.Expr{at}}, pairing.through[0])
	return out
}

// unfiltered makes the right side's filters conditions of the join, since a version that fails
// them must still replace the one before.
func (j *joining) unfiltered(right relation) relation {
	passes, values := expr.New(expr.And, right.filters...), map[expr.ID]*expr.Expr{}
	for id, v := range right.values {
		values[id] = guarded(passes, v)
	}
	if len(right.filters) > 0 {
		column := expr.NewColumn("passes", expr.Boolean, "passes")
		values[column.ID], j.rest = passes, append([]*expr.Expr{column}, j.rest...)
	}
	right.values, right.filters = values, nil
	return right
}

// tableUnder returns the table that a node only filters and extends, or nil.
func tableUnder(node plan.Node) *plan.Scan {
	switch n := node.(type) {
	case *plan.Extend:
		return tableUnder(n.Input)
	case *plan.Filter:
		return tableUnder(n.Node)
	}
	scan, _ := node.(*plan.Scan)
	return scan
}
