package weirsql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/binder"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/gofunc"
	"github.com/weir/weir/internal/sql/row"
)

// A Function is a Go function that queries can call, once it is given to [Session.RegisterFunction].
//
// Its types are those of its Go types, and arguments are cast as for a built-in function. A NULL
// reaches it only as a type that can stand for one, such as a pointer; otherwise a scalar function is
// not called and gives NULL, and an aggregate skips the row. An error ends the job. Subtasks call it concurrently.
type Function struct {
	scalar    func(definition) binder.Scalar
	aggregate func(definition) aggregate.Resolver
	varies    bool
}

type definition struct {
	name   string
	varies bool
}

// NonDeterministic says that the same arguments may give another result. Each call is then made
// once for its row, never while planning, and a retraction carries the result that its row got.
func (f Function) NonDeterministic() Function {
	f.varies = true
	return f
}

// RegisterFunction gives a function a name, in any case, which hides a built-in function's. The name and the
// types are all that a snapshot knows of it: give it another if its meaning changes.
func (s *Session) RegisterFunction(name string, f Function) {
	d := definition{strings.ToUpper(name), f.varies}
	switch {
	case s.session.Scalars[d.name] != nil || s.session.Aggregates[d.name] != nil:
		s.check(fmt.Errorf("the function %s is registered twice", name))
	case f.scalar != nil:
		s.session.Scalars[d.name] = f.scalar(d)
	case f.aggregate != nil:
		s.session.Aggregates[d.name] = f.aggregate(d)
	default:
		s.check(fmt.Errorf("the function %s is the zero value", name))
	}
}

// Func0 returns a scalar function without arguments.
func Func0[R any](f func() (R, error)) Function {
	return scalar(0, func(*gofunc.Call) gofunc.Body[R] {
		return func() func([]*row.Vector, int32) (R, error) {
			return func([]*row.Vector, int32) (R, error) { return f() }
		}
	})
}

// Func1 returns a scalar function of one argument.
func Func1[A, R any](f func(A) (R, error)) Function {
	return scalar(1, func(c *gofunc.Call) gofunc.Body[R] {
		newA := gofunc.Argument[A](c, 0)
		return func() func([]*row.Vector, int32) (R, error) {
			a := newA()
			return func(args []*row.Vector, i int32) (r R, err error) {
				if err = a.Load(args, i); err != nil {
					return r, err
				}
				return f(a.Value)
			}
		}
	})
}

// Func2 returns a scalar function of two arguments.
func Func2[A, B, R any](f func(A, B) (R, error)) Function {
	return scalar(2, func(c *gofunc.Call) gofunc.Body[R] {
		newA, newB := gofunc.Argument[A](c, 0), gofunc.Argument[B](c, 1)
		return func() func([]*row.Vector, int32) (R, error) {
			a, b := newA(), newB()
			return func(args []*row.Vector, i int32) (r R, err error) {
				if err = cmp.Or(a.Load(args, i), b.Load(args, i)); err != nil {
					return r, err
				}
				return f(a.Value, b.Value)
			}
		}
	})
}

// FuncN returns a scalar function whose arguments are the fields of the struct Args, in order.
func FuncN[Args, R any](f func(Args) (R, error)) Function {
	one := Func1(f).scalar
	return Function{scalar: func(d definition) binder.Scalar {
		return func(env function.Env, args []*expr.Expr) (*expr.Expr, error) {
			all, err := gofunc.Gather[Args](env, d.name, args)
			if err != nil {
				return nil, err
			}
			return one(d)(env, []*expr.Expr{all})
		}
	}}
}

func scalar[R any](arity int, bind func(*gofunc.Call) gofunc.Body[R]) Function {
	return Function{scalar: func(d definition) binder.Scalar {
		return func(env function.Env, args []*expr.Expr) (*expr.Expr, error) {
			return gofunc.Scalar(&gofunc.Call{Env: env, Name: d.name, Varies: d.varies, Args: slices.Clone(args)}, arity, bind)
		}
	}}
}

// An Aggregator is the steps of an aggregate function. Acc starts as its zero value, and is stored as state is.
// For several arguments, In is a struct with a field for each.
type Aggregator[In, Acc, Out any] struct {
	Add    func(*Acc, In) error
	Result func(*Acc) (Out, error)
	// Retract is needed for an input that is updated, and for a frame that moves.
	Retract func(*Acc, In) error
	// Merge is needed for sessions and for windows that overlap, and allows aggregating before the shuffle.
	Merge func(into, from *Acc) error
}

// Aggregate returns an aggregate function. Its result is copied, so it may share memory with the accumulator.
func Aggregate[In, Acc, Out any](a Aggregator[In, Acc, Out]) Function {
	return Function{aggregate: func(d definition) aggregate.Resolver {
		return func(r aggregate.Request) (aggregate.Resolved, error) {
			return gofunc.Aggregator[In, Acc, Out](a).Resolve(&gofunc.Call{Env: r.Env, Name: d.name, Varies: d.varies, Args: slices.Clone(r.Args)})
		}
	}}
}
