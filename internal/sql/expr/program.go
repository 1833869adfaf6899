package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// A Shape says where a stream's records hold which columns.
type Shape struct {
	Head, Tail []*Expr
	Time       *Expr // a timestamp that is the record's event time, or nil
}

// A Program evaluates expressions over one batch after another, on one goroutine.
type Program struct {
	// Load, if it is set, is asked for each expression first. It may return a kernel that needs no arguments.
	Load func(*Expr) Kernel

	shape Shape
	nodes map[ID]*Node
	size  int // of every vector

	records []row.Record
	times   []int64
	parts   [2][]row.Row // heads and tails, gathered when first needed
	batch   uint64
	all     []int32
	sel     []int32 // what the filters have left
	kept    []int32
}

// A Node is a compiled expression.
type Node struct {
	row.Vector
	expr *Expr
	run  func(sel []int32) *Failure

	shared  bool
	whole   uint64   // the batch for whose selection it has all values
	done    []uint64 // by position, likewise; only if it is shared
	missing []int32
}

// A Failure is an expression that could not be evaluated for a record.
type Failure struct {
	Position int // in the batch
	Expr     *Expr
	Err      error
}

func (f *Failure) Error() string {
	at := f.Expr.At
	if at.Source == nil {
		return f.Err.Error()
	}
	return fmt.Sprintf("%.200s (%s): %v", strings.Join(strings.Fields(at.Text()), " "), at.Place(), f.Err)
}

func (f *Failure) Unwrap() error { return f.Err }

// NewProgram returns a program for records of a shape, with no expressions yet.
func NewProgram(shape Shape) *Program { return &Program{shape: shape, nodes: map[ID]*Node{}} }

// Evaluate returns, in field 0, the value of an expression that reads no column.
func Evaluate(e *Expr) (row.Row, error) {
	p := NewProgram(Shape{})
	n := p.Add(e)
	p.Begin(make([]row.Record, 1), nil)
	if f := p.Eval(n); f != nil {
		return "", f
	}
	return new(row.Packer).Pack([]*row.Vector{&n.Vector}, p.sel)[0], nil
}

// Add compiles an expression, before the first batch.
func (p *Program) Add(e *Expr) *Node {
	if n := p.nodes[e.ID]; n != nil {
		n.shared = true
		return n
	}
	n := &Node{Vector: row.Vector{Form: e.Type.Kind.Form()}, expr: e}
	p.nodes[e.ID] = n
	if p.Load != nil {
		if kernel := p.Load(e); kernel != nil {
			n.run = p.call(n, kernel, nil)
			return n
		}
	}
	args := make([]*Node, len(e.Args))
	for i, arg := range e.Args {
		args[i] = p.Add(arg)
	}
	switch e.Op {
	case Column:
		n.run = p.column(n)
	case Call:
		n.run = p.call(n, e.Func.New(), args)
	case And, Or:
		n.run = p.logic(n, args)
	case Case:
		n.run = p.choose(n, args)
	case Coalesce:
		n.run = p.coalesce(n, args)
	}
	return n
}

// Begin starts on a batch, with all of its records selected.
func (p *Program) Begin(records []row.Record, times []int64) {
	if len(records) > p.size {
		p.resize(max(len(records), 2*p.size))
	}
	p.records, p.times, p.sel = records, times, p.all[:len(records)]
	p.parts[0], p.parts[1] = p.parts[0][:0], p.parts[1][:0]
	p.batch++
}

func (p *Program) resize(size int) {
	for p.size = size; len(p.all) < size; {
		p.all = append(p.all, int32(len(p.all)))
	}
	p.kept = make([]int32, size)
	for _, n := range p.nodes {
		if n.Resize(size); n.expr.Op == Constant {
			for _, i := range p.all {
				n.Set(i, n.expr.Value, 0)
			}
		} else if n.shared && n.expr.Op != Column {
			n.done = make([]uint64, size)
		}
	}
}

// Selected returns the positions of the records that the filters have left.
func (p *Program) Selected() []int32 { return p.sel }

// Filter narrows the selection to the records for which a condition is true.
func (p *Program) Filter(condition *Node) *Failure {
	if f := p.Eval(condition); f != nil {
		return f
	}
	p.sel = condition.where(1, p.sel, p.kept)
	return nil
}

// where returns, in room, the selected positions at which a condition is true or, for 0, is not. Room may be sel itself.
func (n *Node) where(truth int64, sel, room []int32) []int32 {
	null, words, found := n.Null, n.Words[:len(n.Null)], 0
	for _, i := range sel {
		room[found] = i
		value := words[i] & 1
		if null[i] {
			value = 0
		}
		found += int(value ^ truth ^ 1)
	}
	return room[:found]
}

// Eval gives n its values for the selected records.
func (p *Program) Eval(n *Node) *Failure { return p.eval(n, p.sel) }

func (p *Program) eval(n *Node, sel []int32) *Failure {
	if n.run == nil || n.whole == p.batch || len(sel) == 0 {
		return nil
	}
	if len(sel) == len(p.sel) {
		n.whole = p.batch
	}
	if n.done != nil {
		n.missing = n.missing[:0]
		for _, i := range sel {
			if n.done[i] != p.batch {
				n.done[i], n.missing = p.batch, append(n.missing, i)
			}
		}
		sel = n.missing
	}
	return n.run(sel)
}

func (p *Program) column(n *Node) func([]int32) *Failure {
	if time := p.shape.Time; time != nil && time.ID == n.expr.ID {
		return func(sel []int32) *Failure {
			for _, i := range sel {
				n.Words[i] = p.times[i] * 1000
			}
			return nil
		}
	}
	part, field := 1, Index(p.shape.Tail, n.expr)
	if field < 0 {
		part, field = 0, Index(p.shape.Head, n.expr)
	}
	if field < 0 {
		panic(fmt.Sprintf("the plan has lost the column %s", n.expr.Name))
	}
	return func(sel []int32) *Failure {
		n.Load(p.Part(part), field, sel)
		return nil
	}
}

// Part returns the heads of the batch or, for 1, its tails.
func (p *Program) Part(which int) []row.Row {
	if len(p.parts[which]) > 0 {
		return p.parts[which]
	}
	rows := slices.Grow(p.parts[which], len(p.records))[:len(p.records)]
	for i := range rows {
		if rows[i] = p.records[i].Tail; which == 0 {
			rows[i] = p.records[i].Head
		}
	}
	p.parts[which] = rows
	return rows
}

func (p *Program) call(n *Node, kernel Kernel, args []*Node) func([]int32) *Failure {
	vectors := Vectors(args)
	return func(sel []int32) *Failure {
		for _, arg := range args {
			if f := p.eval(arg, sel); f != nil {
				return f
			}
		}
		if i, err := kernel(vectors, &n.Vector, sel); err != nil {
			return &Failure{int(i), n.expr, err}
		}
		return nil
	}
}

// Vectors returns where the values of some nodes will be.
func Vectors(nodes []*Node) []*row.Vector {
	vectors := make([]*row.Vector, len(nodes))
	for i, n := range nodes {
		vectors[i] = &n.Vector
	}
	return vectors
}

// Boolean is the type of conditions.
var Boolean = types.Of(types.Boolean)
