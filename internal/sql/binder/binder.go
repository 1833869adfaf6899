// Package binder turns syntax into a plan: it resolves names, checks types, and writes subqueries,
// set operations and the like in the plan's few kinds of node.
//
// A view is bound anew wherever it is used, so each use has columns of its own. Inside the package a
// mistake is an [ast.Fail], which the exported functions return.
package binder

import (
	"log/slog"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// Limits of one statement, with its views written out.
const (
	MaxNesting   = 200
	MaxRelations = 10_000
)

// Names is a list of tables and views, in which an entry hides the later ones of its name. It is never
// changed, so a view keeps the meaning that it had when it was made. Nil is the empty list.
type Names struct {
	Name  string
	Table *Table
	View  *ast.CreateView // with neither, the name has been dropped
	Rest  *Names
}

// Find returns the entry of a table or a view, or nil.
func (n *Names) Find(name string) *Names {
	for n != nil && n.Name != name {
		n = n.Rest
	}
	if n == nil || n.Table == nil && n.View == nil {
		return nil
	}
	return n
}

// All returns the names of the tables and views, in order.
func (n *Names) All() (all []string) {
	for e := n; e != nil; e = e.Rest {
		if n.Find(e.Name) == e {
			all = append(all, e.Name)
		}
	}
	slices.Sort(all)
	return all
}

// Must is Find with an error for a name that is unknown.
func (n *Names) Must(name ast.Ident) (*Names, error) {
	if found := n.Find(name.Name); found != nil {
		return found, nil
	}
	return nil, name.Errorf("there is no table or view %s%s", name.Name, words.Suggest(name.Name, n.All()))
}

// A Scalar resolves a call of a user's function.
type Scalar func(function.Env, []*expr.Expr) (*expr.Expr, error)

// An Env is all that a statement can refer to.
type Env struct {
	function.Env
	Log        *slog.Logger
	Names      *Names
	Scalars    map[string]Scalar
	Aggregates map[string]aggregate.Resolver
	// Batch gives an aggregate of no rows a result, which a stream's has not.
	Batch bool
}

type binder struct {
	Env
	columns, volatiles int // so far
	nesting, relations int
	// asked is the body of the latest subquery in an expression.
	asked ast.Body
}

func bind[T any](env Env, f func(*binder) T) (T, error) {
	return ast.Try(func() T { return f(&binder{Env: env}) })
}

// Query binds a query.
func (env Env) Query(q *ast.Query) (plan.Query, error) {
	return bind(env, func(b *binder) plan.Query { return b.query(q, nil) })
}

// View binds a view's query, with the names that it gives.
func (env Env) View(v *ast.CreateView) (plan.Query, error) {
	return bind(env, func(b *binder) plan.Query { return b.view(v) })
}

func (b *binder) view(v *ast.CreateView) plan.Query {
	q := b.query(v.Query, nil)
	if v.Columns != nil {
		q.Names = renamed(v.Name, len(q.Names), v.Columns)
	}
	return q
}

func renamed(of ast.Ident, n int, columns []ast.Ident) (names []string) {
	if len(columns) != n {
		ast.Fail(of.Span, "%s has %s, and is given %s", of.Name, words.Count(n, "column"), words.Count(len(columns), "name"))
	}
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

func (b *binder) column(name string, t types.Type) *expr.Expr {
	b.columns++
	return expr.NewColumn(name, t, expr.ID(strconv.Itoa(b.columns)))
}

// extend returns n with the values as columns, and those columns.
func (b *binder) extend(n plan.Node, values []*expr.Expr) (plan.Node, []*expr.Expr) {
	extend, columns := &plan.Extend{Input: n}, slices.Clone(values)
	for i, v := range values {
		if at := expr.Index(extend.Values, v); at >= 0 {
			columns[i] = extend.Added[at]
		} else if v.Op != expr.Column {
			columns[i] = b.column(v.String(), v.Type)
			extend.Added, extend.Values = append(extend.Added, columns[i]), append(extend.Values, v)
		}
	}
	if len(extend.Added) == 0 {
		return n, columns
	}
	return extend, columns
}

// call resolves a built-in function.
func (b *binder) call(at ast.Span, name string, args ...*expr.Expr) *expr.Expr {
	e, err := b.Call(name, args...)
	ast.Check(at, err)
	return e.Written(at)
}

func (b *binder) cast(at ast.Span, e *expr.Expr, to types.Type) *expr.Expr {
	cast, err := b.Cast(e, to, false)
	ast.Check(at, err)
	return cast.Written(at)
}

func (b *binder) unify(at ast.Span, all ...*expr.Expr) []*expr.Expr {
	all, err := b.Unify(all...)
	ast.Check(at, err)
	return all
}

var bigint = types.Of(types.BigInt)
