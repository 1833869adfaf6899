package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/memory"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
)

// A Calc filters records and computes new ones.
type Calc struct {
	In      expr.Shape
	Filters []*expr.Expr
	// Out is what it computes. Without a Time, records keep theirs.
	Out expr.Shape
	// AtSource says that batches come as they were read, so that a failure can say where.
	AtSource bool
}

// A projection makes one part of the output.
type projection struct {
	same    int // the part of the input that it is: 0 or 1, or else -1
	nodes   []*expr.Node
	vectors []*row.Vector
	packer  row.Packer
}

func newProjection(p *expr.Program, in expr.Shape, columns []*expr.Expr) *projection {
	pr := &projection{same: slices.IndexFunc([][]*expr.Expr{in.Head, in.Tail}, func(part []*expr.Expr) bool {
		return len(part) > 0 && slices.EqualFunc(part, columns, func(a, b *expr.Expr) bool { return a.ID == b.ID })
	})}
	if pr.same < 0 {
		for _, e := range columns {
			pr.nodes = append(pr.nodes, p.Add(e))
		}
	}
	pr.vectors = expr.Vectors(pr.nodes)
	return pr
}

func (pr *projection) rows(p *expr.Program) ([]row.Row, *expr.Failure) {
	if pr.same >= 0 {
		return p.Part(pr.same), nil
	}
	for _, n := range pr.nodes {
		if f := p.Eval(n); f != nil {
			return nil, f
		}
	}
	return pr.packer.Pack(pr.vectors, p.Selected()), nil
}

// at returns, from the result of rows, that for the jth selected record, which is at position i.
func (pr *projection) at(rows []row.Row, j int, i int32) row.Row {
	if pr.same >= 0 {
		return rows[i]
	}
	return rows[j]
}

type calc struct {
	*expr.Program
	filters    []*expr.Node
	head, tail *projection
	time       *expr.Node
	noTime     *expr.Failure
	records    []row.Record
	times      []int64
}

func (o Calc) compile(load func(*expr.Expr) expr.Kernel) *calc {
	c := &calc{Program: expr.NewProgram(o.In)}
	if c.Load = load; load != nil {
		o.In.Tail = nil // no record has such a row to pass on
	}
	for _, f := range o.Filters {
		c.filters = append(c.filters, c.Add(f))
	}
	c.head, c.tail = newProjection(c.Program, o.In, o.Out.Head), newProjection(c.Program, o.In, o.Out.Tail)
	if t := o.Out.Time; t != nil && (o.In.Time == nil || o.In.Time.ID != t.ID) {
		c.time, c.noTime = c.Add(t), &expr.Failure{Expr: t, Err: fmt.Errorf("%v: %w", t, errNullTime)}
	}
	return c
}

var errNullTime = errors.New("a time attribute cannot be NULL")

// filter starts on a batch, and selects the records that pass.
func (c *calc) filter(records []row.Record, times []int64) *expr.Failure {
	c.Begin(records, times)
	for _, condition := range c.filters {
		if f := c.Filter(condition); f != nil {
			return f
		}
	}
	return nil
}

// run sets c.records and c.times.
func (c *calc) run(records []row.Record, times []int64) *expr.Failure {
	if f := c.filter(records, times); f != nil {
		return f
	}
	heads, f := c.head.rows(c.Program)
	if f != nil {
		return f
	}
	tails, f := c.tail.rows(c.Program)
	if f != nil {
		return f
	}
	sel := c.Selected()
	c.records, c.times = slices.Grow(c.records[:0], len(sel))[:len(sel)], slices.Grow(c.times[:0], len(sel))[:len(sel)]
	for j, i := range sel {
		c.records[j], c.times[j] = row.Record{Head: c.head.at(heads, j, i), Tail: c.tail.at(tails, j, i), Kind: records[i].Kind}, times[i]
	}
	if c.time == nil {
		return nil
	}
	if f := c.Eval(c.time); f != nil {
		return f
	}
	for j, i := range sel {
		if c.time.Null[i] {
			c.noTime.Position = int(i)
			return c.noTime
		}
		c.times[j] = calendar.FloorDiv(c.time.Words[i], calendar.Milli)
	}
	return nil
}

// Add implements [Operator].
func (o Calc) Add(at Site) Stream {
	return addCalc(o, at, at.Inputs[0], func() batcher[row.Record] { return rows{} })
}

func addCalc[T any](o Calc, at Site, from *weir.Stream[T], open func() batcher[T]) Stream {
	return chain(at, from, func(c *engine.Context, out *output) engine.Receiver[T] {
		b := open()
		c.AllInputsTimed = o.In.Time != nil
		c.OnOpen = append(c.OnOpen, func(context.Context) error { memory.Ballast(); return nil })
		calc := o.compile(b.Load())
		return func(batch []T, times []int64) {
			f := calc.run(b.Records(batch), times)
			if f != nil && o.AtSource {
				if place := c.Place(f.Position); place != "" {
					c.Fail(fault.Permanent(fmt.Errorf("%s: %w", place, f)))
				}
			}
			check(c, f)
			out.Push(calc.records, calc.times)
		}
	})
}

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

// An Unnest repeats Tail for each element of the array or map in Head. The new Head is the element,
// or a key and its value, and then its position.
type Unnest struct {
	Map bool
	// Outer keeps a record for which there is none, with NULLs.
	Outer bool
}

// Add implements [Operator].
func (o Unnest) Add(at Site) Stream {
	return chain(at, at.Inputs[0], func(_ *engine.Context, out *output) engine.Receiver[row.Record] {
		var b row.Builder
		width := 1
		if o.Map {
			width = 2
		}
		none := row.Nulls(width + 1)
		return func(records []row.Record, times []int64) {
			for i, r := range records {
				all, n := r.Head.Row(0), 0
				if !r.Head.IsNull(0) {
					n = all.Len()
				}
				if r.Head = none; n == 0 && o.Outer {
					out.EmitAt(r, times[i])
				}
				for k := range n {
					b.Begin(width + 1)
					for field := range width {
						b.Copy(field, all, 1+k*width+field)
					}
					b.SetWord(width, int64(k+1))
					r.Head = b.End()
					out.EmitAt(r, times[i])
				}
			}
		}
	})
}

// Upserts turns changes into those of a table whose key is in Head. The first half of an update
// goes if the second follows with the same key, and otherwise deletes.
type Upserts struct{ KeepKey bool }

// Add implements [Operator].
func (o Upserts) Add(at Site) Stream {
	return chain(at, at.Inputs[0], func(_ *engine.Context, out *output) engine.Receiver[row.Record] {
		return func(records []row.Record, times []int64) {
			for i, r := range records {
				if r.Kind == row.Before {
					if i+1 < len(records) && records[i+1].Head == r.Head && !records[i+1].Kind.Retracts() {
						continue
					}
					r.Kind = row.Delete
				}
				if !o.KeepKey {
					r.Head = ""
				}
				out.EmitAt(r, times[i])
			}
		}
	})
}
