// Package plan is a query as relational algebra, with every name resolved and every type known.
//
// A column is known by its ID wherever it goes, and a node passes on those of its inputs unless it
// says otherwise. So nothing is renumbered when a condition moves, and a column that nobody asks
// for costs nothing. Nodes are never changed once made, and may be shared.
package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/operator"
	"github.com/weir/weir/internal/sql/table"
)

// A Node is a relation.
type Node interface {
	// Columns returns all that it has.
	Columns() []*expr.Expr
}

// A Query is a relation with the columns that it shows.
type Query struct {
	Node
	At     ast.Span
	Names  []string
	Values []*expr.Expr
	Order  []Order
	// Limited says that the order has served to choose some rows.
	Limited bool
}

// An Order is one thing to sort by.
type Order struct {
	Value                  *expr.Expr
	Descending, NullsFirst bool
}

// A Table is one use of a table.
type Table struct {
	*table.Spec
	Connector table.Connector
	// At is the use, and Defined the definition.
	At, Defined ast.Span
	// Variant tells it from uses with other options.
	Variant string
	// Given says that it is a stream of the job, which has its own event time.
	Given bool
}

// An Insert writes a query to a table. The values are the table's columns, and then its metadata.
type Insert struct {
	Query
	Table   Table
	NotNull []bool
}

// A Scan is a table's columns, and then its metadata.
type Scan struct {
	Table
	Fields []*expr.Expr
	// Time is the column of event time, if any, and TimeValue computes it from Fields.
	Time, TimeValue *expr.Expr
	// The watermark is Watermark or, if that is nil, Lag behind Time.
	Watermark *expr.Expr
	Lag       time.Duration
}

// Columns implements [Node].
func (n *Scan) Columns() []*expr.Expr {
	if n.Time == nil {
		return n.Fields
	}
	return append(slices.Clip(n.Fields), n.Time)
}

// One is one row, of no columns.
type One struct{}

// Columns implements [Node].
func (One) Columns() []*expr.Expr { return nil }

// An Extend adds columns.
type Extend struct {
	Input         Node
	Added, Values []*expr.Expr
}

// Columns implements [Node].
func (n *Extend) Columns() []*expr.Expr { return slices.Concat(n.Input.Columns(), n.Added) }

// Inline returns e with the added columns replaced by their values.
func (n *Extend) Inline(e *expr.Expr) *expr.Expr { return Substitute(e, n.Added, n.Values) }

// A Filter keeps the rows for which all conditions hold.
type Filter struct {
	Node
	Conditions []*expr.Expr
}

// Where returns n filtered, if there is any condition.
func Where(n Node, conditions ...*expr.Expr) Node {
	if conditions = expr.Conjuncts(expr.New(expr.And, conditions...)); len(conditions) == 0 {
		return n
	}
	return &Filter{n, conditions}
}

// A Join joins two relations.
type Join struct {
	At          ast.Span
	Kind        operator.JoinKind
	Left, Right Node
	On          []*expr.Expr
	Mark        *expr.Expr // the column that a mark join adds
	AsOf        *expr.Expr // the left row's time, at which the right side is read; or nil
}

// Columns implements [Node].
func (n *Join) Columns() []*expr.Expr {
	switch {
	case n.Kind.Pairs():
		return slices.Concat(n.Left.Columns(), n.Right.Columns())
	case n.Kind == operator.Mark:
		return append(slices.Clip(n.Left.Columns()), n.Mark)
	}
	return n.Left.Columns()
}

// An Aggregate has only its keys, which are columns of its input, and a result for each call.
type Aggregate struct {
	At      ast.Span
	Input   Node
	Keys    []*expr.Expr
	Calls   []aggregate.Call
	Results []*expr.Expr
	// Scalar says that it stands for a value, each change of which reaches many rows.
	Scalar bool
}

// Columns implements [Node].
func (n *Aggregate) Columns() []*expr.Expr { return slices.Concat(n.Keys, n.Results) }

// A Window repeats each row for each window that it is in.
type Window struct {
	At    ast.Span
	Input Node
	Time  *expr.Expr
	// Windows lack a zone and a clock. Sessions have only a Size, which is the gap.
	operator.Windows
	Session   bool
	Partition []*expr.Expr
	Added     []*expr.Expr // window_start, window_end and window_time
}

// Columns implements [Node].
func (n *Window) Columns() []*expr.Expr { return slices.Concat(n.Input.Columns(), n.Added) }

// An Over adds a column for each function of a row's neighbours.
type Over struct {
	At        ast.Span
	Input     Node
	Partition []*expr.Expr
	Order     []Order
	Frame
	Functions []Function
	// Limit, unless it is zero, keeps only so many rows of each partition. The only function is then ROW_NUMBER.
	Limit int
}

// A Frame is the rows that aggregates see.
type Frame struct {
	Rows     bool
	From, To Edge
}

// An Edge is an end of a frame. The zero value is the current row.
type Edge struct {
	Unbounded bool
	Offset    int64      // in rows, or in microseconds if it is an interval of those; negative for PRECEDING
	Value     *expr.Expr // by range, what is sorted by plus the offset
}

// A Function is an aggregate or, if its Func is nil, an analytic with the Call's arguments.
type Function struct {
	aggregate.Call
	Analytic string
	N        int64
	Result   *expr.Expr
}

// ID returns the hash of the function's meaning.
func (f Function) ID() expr.ID {
	if f.Func != nil {
		return f.Call.ID()
	}
	parts := []expr.ID{expr.ID(fmt.Sprint(f.Analytic, " ", f.N))}
	for _, arg := range f.Args {
		parts = append(parts, arg.ID)
	}
	return expr.Hash(parts...)
}

// Columns implements [Node].
func (n *Over) Columns() []*expr.Expr {
	all := slices.Clip(n.Input.Columns())
	for _, f := range n.Functions {
		all = append(all, f.Result)
	}
	return all
}

// An Unnest repeats each row for each element of a value.
type Unnest struct {
	At    ast.Span
	Input Node
	Value *expr.Expr
	Outer bool
	Added []*expr.Expr // the element, or a key and its value; and then its position
}

// Columns implements [Node].
func (n *Unnest) Columns() []*expr.Expr { return slices.Concat(n.Input.Columns(), n.Added) }

// A Union has the rows of all its parts, in columns of its own.
type Union struct {
	At    ast.Span
	Parts []Query
	Own   []*expr.Expr
}

// Columns implements [Node].
func (n *Union) Columns() []*expr.Expr { return n.Own }
