// Package gofunc makes SQL's functions of a user's Go functions.
//
// Arguments are checked, and cast if need be, when a call is bound.
package gofunc

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/gotype"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// A Call is a function with its arguments, which are cast as they are bound.
type Call struct {
	function.Env
	Name   string
	Varies bool
	Args   []*expr.Expr
	err    error // the first mistake in binding
}

// reader returns what reads argument i as a T: as it is if that can be done, or else after a cast.
func reader[T any](c *Call, i int) func() func(row.Row, int, *T) error {
	newReader, err := gotype.Reader[T](c.Args[i].Type, c.Zone)
	if err == nil {
		return newReader
	}
	t, err := gotype.TypeOf(reflect.TypeFor[T]())
	var cast *expr.Expr
	if err == nil {
		cast, err = c.Coerce(c.Args[i], t)
	}
	if err == nil {
		c.Args[i] = cast
		newReader, err = gotype.Reader[T](t, c.Zone)
	}
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("argument %d of %s: %w", i+1, c.Name, err)
	}
	return newReader
}

func writer[T any](c *Call) (t types.Type, newWriter func() func(*row.Builder, int, *T) error) {
	t, err := gotype.TypeOf(reflect.TypeFor[T]())
	if err == nil {
		newWriter, err = gotype.Writer[T](t, c.Zone)
	}
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("the result of %s: %w", c.Name, err)
	}
	return t, newWriter
}

// An Arg is an argument's value for one row after another.
type Arg[T any] struct {
	Value    T
	index    int
	nullable bool
	// held returns the values of a vector, if that holds them as T.
	held    func(*row.Vector) []T
	read    func(row.Row, int, *T) error
	builder row.Builder
}

// heldAs returns what gives a vector's own values, if those of type t are exactly Ts.
func heldAs[T any](t types.Type) func(*row.Vector) []T {
	var held any
	switch {
	case t.Kind.IsInteger():
		held = row.Values[int64]
	case t.Kind.Form() == types.AsFloat:
		held = row.Values[float64]
	case t.Kind == types.String:
		held = row.Values[string]
	}
	values, _ := held.(func(*row.Vector) []T)
	return values
}

// Argument binds argument i, and returns what makes its [Arg] for one goroutine.
func Argument[T any](c *Call, i int) func() *Arg[T] {
	newReader := reader[T](c, i)
	return func() *Arg[T] {
		return &Arg[T]{index: i, nullable: gotype.Nullable(reflect.TypeFor[T]()), held: heldAs[T](c.Args[i].Type), read: newReader()}
	}
}

// Load sets the value to that at a position. It returns [expr.ErrNull] for a NULL that T cannot hold.
func (a *Arg[T]) Load(args []*row.Vector, i int32) error {
	switch v := args[a.index]; {
	case v.Null[i] && !a.nullable:
		return expr.ErrNull
	case a.held != nil:
		a.Value = a.held(v)[i]
		return nil
	default:
		a.builder.Begin(1)
		a.builder.SetFrom(0, v, i)
		a.Value = *new(T) // the function may have kept the last
		return a.read(a.builder.End(), 0, &a.Value)
	}
}

// A Body returns, for one goroutine, what calls a function for a position.
type Body[R any] func() func(args []*row.Vector, i int32) (R, error)

// Scalar resolves a call, whose arguments bind takes with [Argument].
func Scalar[R any](c *Call, arity int, bind func(*Call) Body[R]) (*expr.Expr, error) {
	if len(c.Args) != arity {
		return nil, wrongCount(c.Name, arity, c.Args)
	}
	body := bind(c)
	t, newWriter := writer[R](c)
	if c.err != nil {
		return nil, c.err
	}
	f := &expr.Func{Name: c.Name + userMark, New: func() expr.Kernel { return kernel(body(), heldAs[R](t), newWriter()) }}
	if c.Varies {
		f.Stability = expr.Volatile
	}
	return expr.NewCall(f, t, c.Args...), nil
}

// userMark ends a function's name, so that it is not taken for a built-in one.
const userMark = "'"

func wrongCount(name string, arity int, args []*expr.Expr) error {
	return fmt.Errorf("%s takes %s, and has %d", name, words.Count(arity, "argument"), len(args))
}

func kernel[R any](call func([]*row.Vector, int32) (R, error), held func(*row.Vector) []R, write func(*row.Builder, int, *R) error) expr.Kernel {
	var b row.Builder
	result := new(R)
	return func(args []*row.Vector, out *row.Vector, sel []int32) (_ int32, err error) {
		for _, i := range sel {
			switch *result, err = call(args, i); {
			case errors.Is(err, expr.ErrNull):
				out.Null[i] = true
			case err != nil:
				return i, err
			case held != nil:
				out.Null[i], held(out)[i] = false, *result
			default:
				b.Begin(1)
				if err := write(&b, 0, result); err != nil {
					return i, err
				}
				out.Set(i, b.End(), 0)
			}
		}
		return 0, nil
	}
}

// Gather returns arguments as one ROW, with the fields of the struct T. It is NULL if one of them is, and its field cannot be.
func Gather[T any](env function.Env, name string, args []*expr.Expr) (*expr.Expr, error) {
	t, err := gotype.TypeOf(reflect.TypeFor[T]())
	switch {
	case err != nil:
		return nil, err
	case t.Kind != types.Row:
		return nil, fmt.Errorf("%s takes one argument, and has %d", name, len(args))
	case len(t.Fields) != len(args):
		return nil, wrongCount(name, len(t.Fields), args)
	}
	parts, nulls := make([]*expr.Expr, len(args)), []*expr.Expr(nil)
	for i, nullable := range gotype.NullableFields(reflect.TypeFor[T]()) {
		if parts[i], err = env.Coerce(args[i], t.Fields[i].Type); err != nil {
			return nil, fmt.Errorf("argument %d of %s: %w", i+1, name, err)
		} else if !nullable {
			isNull, _ := env.Call("IS NULL", parts[i]) // it takes any type
			nulls = append(nulls, isNull)
		}
	}
	return expr.New(expr.Case, expr.New(expr.Or, nulls...), expr.Null(t), function.Assemble(t, parts...)), nil
}
