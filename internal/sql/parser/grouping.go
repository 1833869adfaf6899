package parser

import (
	"slices"

	"github.com/weir/weir/internal/sql/ast"
)

func (p *parser) groupBy() []ast.Grouping {
	if !p.accept("GROUP") {
		return nil
	}
	p.expect("BY")
	sets := 1
	return list(p, func() ast.Grouping {
		g := p.grouping()
		sets *= len(g)
		p.checkSets(sets)
		return g
	})
}

func (p *parser) grouping() (sets ast.Grouping) {
	switch {
	case p.accept("( )"):
		return ast.Grouping{nil}
	case p.accept("GROUPING SETS"):
		parenList(p, func() ast.Grouping {
			sets = append(sets, p.grouping()...)
			p.checkSets(len(sets))
			return sets
		})
		return sets
	case !p.isAny("ROLLUP (", "CUBE ("):
		return ast.Grouping{p.tuple()}
	}
	cube, mark := p.next().key == "CUBE", p.size
	parts := parenList(p, p.tuple)
	n := len(parts) + 1
	if cube {
		n = 1 << min(len(parts), 30)
	}
	p.checkSets(n)
	p.repeat(mark, n)
	// The sets run from the fullest to the empty one.
	for i := n - 1; i >= 0; i-- {
		if cube {
			sets = append(sets, subset(parts, i))
		} else {
			sets = append(sets, slices.Concat(parts[:i]...))
		}
	}
	return sets
}

// subset returns the parts whose bits are set, where the last part has the lowest.
func subset(parts [][]ast.Expr, bits int) (set []ast.Expr) {
	for i, part := range parts {
		if bits>>(len(parts)-1-i)&1 == 1 {
			set = append(set, part...)
		}
	}
	return set
}
