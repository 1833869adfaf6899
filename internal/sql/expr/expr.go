// Package expr is typed expressions, and the programs that evaluate them over batches.
//
// An [Expr] is immutable, and its [ID] is a hash of its meaning: two with one ID have one value, and
// a [Program] evaluates it at most once for a row. That is what keeps a random value from being drawn twice.
//
// A program is a tree of kernels, each a loop over typed vectors. It is walked once for a batch. A
// kernel sees only the selected positions, so a branch that is not taken cannot fail.
package expr

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// An ID is a hash of a meaning. Operators' names are made of these, so the way to make one never changes.
type ID string

// Hash returns the ID of a list of texts.
func Hash[S ~string](parts ...S) ID {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return ID(hex.EncodeToString(h.Sum(nil)[:16]))
}

// An Op is a kind of expression.
type Op uint8

// The kinds of expression. The last four evaluate an argument only for the rows that need it.
const (
	Column Op = iota
	Constant
	Call
	And
	Or
	Case // tests and results in turn, and then the result for the rest
	Coalesce
)

// A Stability says what a value depends on besides its arguments.
type Stability uint8

// The stabilities. Only what is Stable is folded, or moved to where it would be evaluated again.
const (
	Stable   Stability = iota
	Clock              // the time, which two calls for one row may share
	Volatile           // anything: each call has its own value
)

// An Expr is an expression.
type Expr struct {
	Op        Op
	Type      types.Type
	Args      []*Expr
	Name      string  // of a Column, for people
	Value     row.Row // of a Constant, in field 0
	Func      *Func   // of a Call
	ID        ID
	Stability Stability // the least of any part
	At        ast.Span  // where it was written, if that is known
}

// A Func is a function, with all choices made that depend on types and constants.
type Func struct {
	// Name is as in [ast.Call], or "CAST", "TRY_CAST" or "FIELD".
	Name string
	// Detail is all else that its meaning depends on, besides its arguments and the types: a
	// time zone, or a constant that is no longer an argument.
	Detail    string
	Stability Stability
	// New returns a kernel for one goroutine.
	New func() Kernel
}

// A Kernel sets out, its Null too, at the selected positions, which ascend. It must change nothing
// else, and a text that it makes must never change. With an error it returns the position at fault.
type Kernel func(args []*row.Vector, out *row.Vector, sel []int32) (failed int32, err error)

// NewColumn returns a column, which is the same as any other with that ID.
func NewColumn(name string, t types.Type, id ID) *Expr {
	return &Expr{Op: Column, Type: t, Name: name, ID: id}
}

// NewConstant returns field 0 of value as a constant.
func NewConstant(t types.Type, value row.Row) *Expr {
	return &Expr{Op: Constant, Type: t, Value: value, ID: Hash("constant", t.String(), string(value))}
}

// Null returns a NULL of type t.
func Null(t types.Type) *Expr { return NewConstant(t, row.Nulls(1)) }

// Word returns a constant that is held as a word.
func Word(t types.Type, v int64) *Expr {
	var b row.Builder
	b.Begin(1)
	b.SetWord(0, v)
	return NewConstant(t, b.End())
}

// Text returns a constant STRING.
func Text(v string) *Expr {
	var b row.Builder
	b.Begin(1)
	b.SetText(0, v)
	return NewConstant(types.Of(types.String), b.End())
}

// The truth values.
var (
	True  = Word(types.Of(types.Boolean), 1)
	False = Word(types.Of(types.Boolean), 0)
)

// NewCall returns f of args, or its value if that is constant.
func NewCall(f *Func, result types.Type, args ...*Expr) *Expr {
	return finish(Expr{Op: Call, Type: result, Func: f, Args: args})
}

// New returns an And, Or, Case or Coalesce. Tests must be BOOLEAN, and results all of the last argument's type.
func New(op Op, args ...*Expr) *Expr {
	switch {
	case len(args) == 1:
		return args[0]
	case len(args) == 0 && op == And:
		return True
	case len(args) == 0:
		return False
	}
	return finish(Expr{Op: op, Type: args[len(args)-1].Type, Args: args})
}

// Mirror gives, for each comparison of order, the one that holds with its operands swapped.
var Mirror = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (e *Expr) hash() ID {
	parts, args := []string{e.Op.String(), e.Type.String()}, e.Args
	if e.Func != nil {
		name := e.Func.Name
		if (Mirror[name] != "" || name == "<>") && len(args) == 2 && args[0].ID > args[1].ID { // a < b is b > a
			name, args = cmp.Or(Mirror[name], name), []*Expr{args[1], args[0]}
		}
		parts = append(parts, name, e.Func.Detail)
	}
	for _, arg := range args {
		parts = append(parts, string(arg.ID))
	}
	return Hash(parts...)
}

func finish(e Expr) *Expr {
	if e.ID, e.Stability = e.hash(), Stable; e.Func != nil {
		e.Stability = e.Func.Stability
	}
	for _, arg := range e.Args {
		e.Stability = max(e.Stability, arg.Stability)
	}
	if e.Stability == Stable && !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Op != Constant }) {
		// One that fails is left to fail when, and if, a row needs it.
		if value, err := Evaluate(&e); err == nil {
			return NewConstant(e.Type, value)
		}
	}
	return &e
}

func (op Op) String() string {
	return [...]string{"column", "constant", "call", "AND", "OR", "CASE", "COALESCE"}[op]
}

// IsNull reports whether e is a constant NULL.
func (e *Expr) IsNull() bool { return e.Op == Constant && e.Value.IsNull(0) }

// Is reports whether e is a call of the named function.
func (e *Expr) Is(name string) bool { return e.Op == Call && e.Func.Name == name }

// Written returns e with a place, which also goes to those of its parts that have none, such as
// the casts that a function has put around its arguments.
func (e *Expr) Written(at ast.Span) *Expr {
	placed := *e
	placed.At, placed.Args = at, slices.Clone(e.Args)
	for i, arg := range e.Args {
		if arg.At.Source == nil && len(arg.Args) > 0 {
			placed.Args[i] = arg.Written(at)
		}
	}
	return &placed
}

// Replace returns e with each part for which with returns something replaced by that.
func (e *Expr) Replace(with func(*Expr) *Expr) *Expr { return e.replace(with, map[*Expr]*Expr{}) }

func (e *Expr) replace(with func(*Expr) *Expr, done map[*Expr]*Expr) *Expr {
	result := done[e]
	if result == nil {
		result = with(e)
	}
	if result == nil {
		changed := *e
		changed.Args = make([]*Expr, len(e.Args))
		for i, arg := range e.Args {
			changed.Args[i] = arg.replace(with, done)
		}
		if result = e; !slices.Equal(changed.Args, e.Args) {
			result = finish(changed)
		}
	}
	done[e] = result
	return result
}

// Walk calls visit once for each distinct part of the expressions, parents first. Nil ones are skipped.
func Walk(visit func(*Expr), all ...*Expr) {
	seen := map[ID]bool{}
	var walk func([]*Expr)
	walk = func(list []*Expr) {
		for _, e := range list {
			if e != nil && !seen[e.ID] {
				seen[e.ID] = true
				visit(e)
				walk(e.Args)
			}
		}
	}
	walk(all)
}

// Columns returns the columns that the expressions read.
func Columns(all ...*Expr) (columns []*Expr) {
	Walk(func(e *Expr) {
		if e.Op == Column {
			columns = append(columns, e)
		}
	}, all...)
	return columns
}

// Index returns where list has an expression with the ID of e, or -1.
func Index(list []*Expr, e *Expr) int {
	return slices.IndexFunc(list, func(o *Expr) bool { return o.ID == e.ID })
}

// Conjuncts returns the conditions that all hold if e does.
func Conjuncts(e *Expr) (all []*Expr) {
	switch {
	case e == nil || e.ID == True.ID:
		return nil
	case e.Op != And:
		return []*Expr{e}
	}
	for _, arg := range e.Args {
		for _, c := range Conjuncts(arg) {
			if Index(all, c) < 0 {
				all = append(all, c)
			}
		}
	}
	return all
}
