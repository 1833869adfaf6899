package planner

import (
	"slices"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/table"
	"github.com/weir/weir/internal/sql/types"
)

// looked returns the table beneath a node, and the node's rows as they would be made from that table's.
func (p *planning) looked(node plan.Node) (*plan.Scan, relation) {
	switch n := node.(type) {
	case *plan.Scan:
		return n, stored(n, table.Source{})
	case *plan.Extend:
		scan, r := p.looked(n.Input)
		return scan, r.extended(n, n.Added)
	case *plan.Filter:
		scan, r := p.looked(n.Node)
		return scan, r.filtered(n.Conditions)
	}
	ast.Fail(p.at, "in processing time, the right side must be a table, or a view that only filters one and computes columns")
	return nil, relation{}
}

// lookup plans a join with a table as it is now.
func (p *planning) lookup(j *joining) relation {
	p.at = j.At
	scan, right := p.looked(j.Right)
	j.sides[1] = right
	op := operator.LookupJoin{}
	var key []*expr.Expr
	for _, c := range j.rest {
		of, _, ok := j.operands(c)
		if !ok || !c.Is("=") {
			continue
		} else if of[1].Is("CAST") && of[1].Type.Kind.IsNumber() && of[1].Args[0].Type.Kind.IsNumber() {
			of[1] = of[1].Args[0]
		}
		// Unless the match is exact the condition stays, so the cast need only find each row that could match.
		if field := expr.Index(right.Tail[:len(scan.Spec.Columns)], of[1]); field >= 0 && !slices.Contains(op.Key, field) {
			value, err := p.env().Cast(of[0], of[1].Type, true)
			ast.Check(c.At, err)
			op.Strict, op.Key, key = append(op.Strict, len(key)), append(op.Key, field), append(key, value)
			if exact := value == of[0] || of[0].Type.Kind.IsInteger() && of[1].Type.Kind == types.BigInt; exact && scan.Connector.Lookup == nil {
				j.rest = without(j.rest, []*expr.Expr{c})
			}
		}
	}
	if len(key) == 0 {
		ast.Fail(j.At, "a lookup needs a condition that equates a column of %s with a value of the left side", scan.Name)
	}
	p.openLookup(scan, &op)

	// The operator has the table's own rows, so the rest is computed from those.
	in := p.feed(j.sides[0], expr.Shape{Head: key, Tail: j.payload(0, j.sides[0].updating)})
	fields := identity{}.columns("field", right.Tail)
	logical := func(e *expr.Expr) *expr.Expr { return plan.Substitute(e, right.Tail, fields) }
	j.rest = slices.Concat(plan.Map(right.filters, logical), plan.Map(j.rest, func(c *expr.Expr) *expr.Expr {
		own := right.has(expr.Columns(c))
		return plan.Substitute(c, own, plan.Map(right.bindAll(own), logical))
	}))
	j.sides[1] = relation{values: map[expr.ID]*expr.Expr{}}
	j.sides[1].define(fields, right.Tail)

	pairing := j.pair("lookup", []input{in}, [2][]*expr.Expr{in.Tail, right.Tail}, string(right.rows), idsOf(plan.Map(op.Key, func(i int) *expr.Expr { return right.Tail[i] })))
	op.Kind, op.Condition, op.Gathers = pairing.Kind, pairing.Condition, in.updating
	s := p.chain(in.step, "lookup-"+string(pairing.rows[:12]), "look up "+scan.Name+" by "+expr.List(key), op, pairing.shape())
	out := p.recalled(pairing.relation(s, pairing.shape()), in.updating)
	out.inherit(j.sides[0], pairing.through[0])
	out.keepTime(j.sides[0], pairing.through[0])
	found := expr.True
	if j.Kind == operator.Left {
		found = p.call("NOT", p.call("IS NULL", out.Tail[op.Key[0]]))
	}
	for id, v := range right.values {
		out.values[id] = guarded(found, plan.Substitute(v, right.Tail, out.Tail))
	}
	return out
}

func (p *planning) openLookup(scan *plan.Scan, op *operator.LookupJoin) {
	if scan.Connector.Lookup != nil {
		var err error
		op.Lookup, err = scan.Connector.Lookup(scan.Spec, op.Key)
		checkOptions(scan.Table, err)
	} else if op.Source = p.open(scan.Table); !op.Source.Bounded || op.Source.Changes != table.Appends || scan.Given {
		ast.Fail(scan.At, "%s cannot be looked up in processing time: it is neither a database's table nor one of inserts that has an end", scan.Name)
	}
}

// recalled follows a join with a table as of some time, which may have changed when a left row is retracted.
func (p *planning) recalled(r relation, updating bool) relation {
	if r.updating = updating; updating {
		in := input{r.step, r.Shape, r.rows, r.text, true, r.bounded}
		r.step = p.keyed(identify("recall", "the matches", []input{in}), operator.Recall{}, r.Shape).step
	}
	return r
}
