package operator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/watermark"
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
	c.Load = load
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
		load := b.Load()
		calc := o.compile(func(e *expr.Expr) expr.Kernel {
			if e.Is("CURRENT_WATERMARK") {
				return watermarkOf(c)
			}
			return load(e)
		})
		return func(batch []T, times []int64) {
			f := calc.run(b.Records(batch), times)
			if f != nil && o.AtSource {
				if place := c.Place(f.Position); place != "" {
					c.Fail(fault.Permanentf("%s: %w", place, f))
				}
			}
			check(c, f)
			out.Push(calc.records, calc.times)
		}
	})
}

func watermarkOf(c *engine.Context) expr.Kernel {
	return func(_ []*row.Vector, out *row.Vector, sel []int32) (int32, error) {
		const lastMilli = 253402300799999 // of the year 9999
		at := c.Watermark()
		for _, i := range sel {
			out.Null[i], out.Words[i] = at == watermark.None, min(at, lastMilli)*calendar.Milli
		}
		return 0, nil
	}
}
