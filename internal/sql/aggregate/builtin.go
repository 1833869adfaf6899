package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/types"
)

// A Request is a call as it was written.
type Request struct {
	function.Env
	Name        string
	Args        []*expr.Expr
	IgnoreNulls bool
}

// A Resolved call may have a last step, which makes its value from the function's result.
type Resolved struct {
	Call
	Finish func(result *expr.Expr) (*expr.Expr, error)
}

// A Resolver checks a request's arguments, and picks the function for them.
type Resolver func(Request) (Resolved, error)

// Single is the function of a scalar subquery: the value of the only row.
const Single = "SINGLE_VALUE"

var builtins = map[string]Resolver{
	"COUNT": resolveCount, "SUM": resolveSum, "AVG": resolveSum, "MIN": resolveExtreme, "MAX": resolveExtreme,
	"VAR_POP": resolveSpread, "VAR_SAMP": resolveSpread, "VARIANCE": resolveSpread,
	"STDDEV_POP": resolveSpread, "STDDEV_SAMP": resolveSpread, "STDDEV": resolveSpread,
	"FIRST_VALUE": resolveEnd, "LAST_VALUE": resolveEnd, Single: resolveList, "LISTAGG": resolveListAgg,
	"ARRAY_AGG": resolveList, "COLLECT": resolveList, "JSON_ARRAYAGG": resolveJSON, "JSON_OBJECTAGG": resolveJSON,
}

// Builtin returns the resolver of a built-in function, or nil.
func Builtin(name string) Resolver { return builtins[name] }

// Names returns the names of the built-in functions, in order.
func Names() []string { return slices.Sorted(maps.Keys(builtins)) }

// one returns the only argument, which must be of a type that fits.
func (r Request) one(what string, fits func(types.Type) bool) (*expr.Expr, error) {
	if len(r.Args) != 1 {
		return nil, fmt.Errorf("%s takes one argument, and has %d", r.Name, len(r.Args))
	}
	if t := r.Args[0].Type; fits != nil && !fits(t) {
		return nil, fmt.Errorf("%s cannot be applied to %v; it takes %s", r.Name, t, what)
	}
	return r.Args[0], nil
}

func (r Request) of(f Func, args ...*expr.Expr) Resolved {
	f.Name = r.Name
	return Resolved{Call: Call{Func: &f, Args: args}}
}

func isNumber(t types.Type) bool { return t.Kind.IsNumber() }

func resolveCount(r Request) (Resolved, error) {
	args := slices.DeleteFunc(slices.Clone(r.Args), func(e *expr.Expr) bool { return e.Op == expr.Constant && !e.IsNull() })
	return r.of(Func{Type: types.Of(types.BigInt), Words: 1, Retracts: true, Merges: true, New: func(at Site) Steps { return count(at.Word) }}, args...), nil
}

func resolveSum(r Request) (Resolved, error) {
	arg, err := r.one("a number", isNumber)
	if err != nil {
		return Resolved{}, err
	}
	f, average := Func{Type: arg.Type, Words: 3, Retracts: true, Merges: true}, r.Name == "AVG"
	if scale := arg.Type.Scale; arg.Type.Kind == types.Decimal {
		if f.Type = types.DecimalOf(types.MaxDigits, scale); average {
			f.Type.Scale = max(scale, 6)
		}
	}
	f.New = func(at Site) Steps { return &exactSum{at.Word, at.Args[0], arg.Type, f.Type, average} }
	if arg.Type.Kind.Form() == types.AsFloat {
		f.New = func(at Site) Steps { return &floatSum{at.Word, at.Args[0], arg.Type.Kind, r.Name, false} }
	}
	return r.of(f, arg), nil
}

// resolveSpread gives the result the argument's type, as Flink does.
func resolveSpread(r Request) (Resolved, error) {
	arg, err := r.one("a number", isNumber)
	if err != nil {
		return Resolved{}, err
	}
	f := Func{Type: types.Of(types.Double), Words: 3, Retracts: true, Merges: true}
	result, whole := arg.Type, arg.Type.Kind.IsInteger()
	f.Detail, f.New = fmt.Sprint(whole), func(at Site) Steps { return &floatSum{at.Word, at.Args[0], types.Double, r.Name, whole} }
	if result.Kind == types.Decimal {
		result = types.DecimalOf(types.MaxDigits, max(result.Scale, 6))
	}
	arg, err = r.Cast(arg, f.Type, false)
	resolved := r.of(f, arg)
	resolved.Finish = func(e *expr.Expr) (*expr.Expr, error) { return r.Cast(e, result, false) }
	return resolved, err
}

func resolveExtreme(r Request) (Resolved, error) {
	arg, err := r.one("a value that can be sorted", func(t types.Type) bool { return t.Ordered() })
	if err != nil {
		return Resolved{}, err
	}
	f := Func{Type: arg.Type, Merges: true, extreme: 1}
	if r.Name == "MIN" {
		f.extreme = -1
	}
	if f.Type.Kind.Form() == types.AsWord {
		f.Words, f.New = 2, func(at Site) Steps { return &extremeWord{at.Word, at.Args[0], f.extreme > 0} }
	} else {
		f.Parts, f.New = 1, func(at Site) Steps { return &chosen{Site: at, prefers: beyond(f.Type, f.extreme)} }
	}
	return r.of(f, arg), nil
}

func resolveEnd(r Request) (Resolved, error) {
	arg, err := r.one("", nil)
	if err != nil {
		return Resolved{}, err
	}
	last := r.Name == "LAST_VALUE"
	f := Func{Type: arg.Type, Parts: 1, Merges: true, retracting: listOf(r.Name, arg.Type, endOf(last))}
	f.New = func(at Site) Steps { return &chosen{Site: at, prefers: always(last)} }
	return r.of(f, arg), nil
}

func resolveList(r Request) (Resolved, error) {
	arg, err := r.one("", nil)
	if err != nil {
		return Resolved{}, err
	}
	var f *Func
	switch r.Name {
	case Single:
		f = listOf(r.Name, arg.Type, only)
	case "COLLECT":
		return r.of(*listOf(r.Name, types.MultisetOf(arg.Type), multiset(arg.Type)), arg), nil
	default:
		f = listOf(r.Name, types.ArrayOf(arg.Type), array)
	}
	f.TakesNulls = !r.IgnoreNulls
	return r.of(*f, arg), nil
}

func resolveListAgg(r Request) (Resolved, error) {
	separator := ","
	if len(r.Args) == 2 {
		if given := r.Args[1]; given.Op != expr.Constant || given.Type.Kind != types.String {
			return Resolved{}, errors.New("the separator of LISTAGG must be a constant string")
		}
		separator, r.Args = r.Args[1].Value.Text(0), r.Args[:1]
	}
	arg, err := r.one("a string", func(t types.Type) bool { return t.Kind == types.String })
	return r.of(*listOf(r.Name, types.Of(types.String), joined(separator)), arg, expr.Text(separator)), err
}

// resolveJSON joins the JSON of each row.
func resolveJSON(r Request) (_ Resolved, err error) {
	call := func(name string, args ...*expr.Expr) (e *expr.Expr) {
		if err == nil {
			e, err = r.Call(name, args...)
		}
		return e
	}
	brackets, n := "[]", 2
	if r.Name == "JSON_OBJECTAGG" {
		brackets, n = "{}", 3
	}
	if len(r.Args) != n {
		return Resolved{}, fmt.Errorf("%s has the wrong number of arguments", r.Name)
	}
	item := call("JSON_STRING", r.Args[n-1])
	if r.Args[0].Value.Text(0) == "NULL" {
		item = call("COALESCE", item, expr.Text("null"))
	}
	if n == 3 {
		item = call("CONCAT", call("JSON_STRING", r.Args[1]), expr.Text(":"), item)
	}
	resolved := r.of(*listOf(r.Name, types.Of(types.String), joined(",")), item)
	resolved.Finish = func(e *expr.Expr) (*expr.Expr, error) {
		return r.Call("CONCAT", expr.Text(brackets[:1]), expr.New(expr.Coalesce, e, expr.Text("")), expr.Text(brackets[1:]))
	}
	return resolved, err
}
