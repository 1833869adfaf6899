// Package function is SQL's operators, casts and scalar functions, with Flink's rules for their types.
//
// Resolving a call checks its arguments, puts in the casts that they need, and picks a kernel, so
// that nothing is decided for each row.
package function

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/sql/expr"
)

// An Env is what functions know of their statement.
type Env struct {
	Zone *time.Location // table.local-time-zone
}

// A call is a function's name and its arguments, waiting to be resolved.
type call struct {
	Env
	name string
	args []*expr.Expr
}

// A resolver returns the expression for a call, or says what the function needs.
type resolver func(call) (*expr.Expr, error)

// builtins is filled by each file of functions. Names are as in [ast.Call].
var builtins = map[string]resolver{}

// Names returns the names of the functions that are called by name, in order.
func Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(builtins)), func(name string) bool {
		return name[0] < 'A' || name[0] > 'Z' || strings.Contains(name, " ")
	})
}

// Has reports whether there is a function or an operator with that name.
func Has(name string) bool { return builtins[name] != nil }

// Call resolves a function or an operator. An error names it, and has no place.
func (env Env) Call(name string, args ...*expr.Expr) (*expr.Expr, error) {
	resolve := builtins[name]
	if resolve == nil {
		return nil, fmt.Errorf("there is no function %s", name)
	}
	return resolve(call{env, name, args})
}

// misfit is the error for arguments of the wrong number or types. Usage is as in "LPAD(STRING, INT, STRING)".
func (c call) misfit(usage string) error {
	given := make([]string, len(c.args))
	for i, arg := range c.args {
		given[i] = arg.Type.String()
	}
	return fmt.Errorf("%s cannot be applied to (%s); it takes %s", c.name, strings.Join(given, ", "), usage)
}
