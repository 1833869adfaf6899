package operator

import (
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
)

// A Condition is what a join asks of a pair of rows besides its key. The left row is the Head.
type Condition struct {
	Shape   expr.Shape
	Filters []*expr.Expr
}

// A matcher collects pairs, to try a condition on them together.
type matcher struct {
	*calc
	c     *engine.Context
	pairs []row.Record
}

// maxPairs is how many pairs are tried at a time.
const maxPairs = 1024

func (o Condition) compile(c *engine.Context) *matcher {
	return &matcher{calc: Calc{In: o.Shape, Filters: o.Filters}.compile(nil), c: c}
}

// try returns the positions of the pairs that match, and forgets the pairs.
func (m *matcher) try() []int32 {
	check(m.c, m.filter(m.pairs, nil))
	m.pairs = m.pairs[:0]
	return m.Selected()
}

func (m *matcher) matches(left, right row.Row) bool {
	if len(m.filters) == 0 {
		return true
	}
	m.pairs = append(m.pairs, row.Record{Head: left, Tail: right})
	return len(m.try()) > 0
}
