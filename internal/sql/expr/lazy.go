package expr

import "slices"

// These narrow the selection from one argument to the next.

func (p *Program) logic(n *Node, args []*Node) func([]int32) *Failure {
	var decisive int64
	if n.expr.Op == Or {
		decisive = 1
	}
	var open []int32
	return func(sel []int32) *Failure {
		for _, i := range sel {
			n.Null[i], n.Words[i] = false, 1-decisive
		}
		for _, arg := range args {
			if f := p.eval(arg, sel); f != nil {
				return f
			}
			open = open[:0]
			for _, i := range sel {
				if null := arg.Null[i]; null || arg.Words[i] != decisive {
					n.Null[i], open = n.Null[i] || null, append(open, i)
				} else {
					n.Null[i], n.Words[i] = false, decisive
				}
			}
			sel = open
		}
		return nil
	}
}

func (p *Program) choose(n *Node, args []*Node) func([]int32) *Failure {
	var open, taken []int32
	take := func(result *Node, sel []int32) *Failure {
		f := p.eval(result, sel)
		n.CopyFrom(&result.Vector, sel)
		return f
	}
	return func(sel []int32) *Failure {
		for k := 0; k+1 < len(args); k += 2 {
			test := args[k]
			if f := p.eval(test, sel); f != nil {
				return f
			}
			open, taken = slices.Grow(open[:0], len(sel))[:len(sel)], slices.Grow(taken[:0], len(sel))[:len(sel)]
			if f := take(args[k+1], test.where(1, sel, taken)); f != nil {
				return f
			}
			sel = test.where(0, sel, open)
		}
		return take(args[len(args)-1], sel)
	}
}

func (p *Program) coalesce(n *Node, args []*Node) func([]int32) *Failure {
	var open []int32
	return func(sel []int32) *Failure {
		for _, arg := range args {
			if f := p.eval(arg, sel); f != nil {
				return f
			}
			n.CopyFrom(&arg.Vector, sel)
			open = open[:0]
			for _, i := range sel {
				if arg.Null[i] {
					open = append(open, i)
				}
			}
			sel = open
		}
		return nil
	}
}
