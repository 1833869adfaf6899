package binder

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/sql/aggregate"
	"github.com/weir/weir/internal/sql/ast"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/function"
	"github.com/weir/weir/internal/sql/plan"
	"github.com/weir/weir/internal/sql/types"
	"github.com/weir/weir/internal/words"
)

// A context is where an expression stands. What is nil is not allowed there.
type context struct {
	*scope
	clause     string // for messages
	subqueries *subqueries
	group      *grouping
	overs      *overs
	// loose says that NULL and FALSE come to the same.
	loose bool
}

func (b *binder) expr(e ast.Expr, c context) *expr.Expr {
	loose := c.loose
	c.loose = false
	switch e := e.(type) {
	case *ast.Name:
		return b.lookUp(e.Parts, c.scope).Written(e.Span)
	case *ast.Literal:
		return b.literal(e)
	case *ast.Interval:
		return expr.Word(types.Of(e.Kind), e.Value)
	case *ast.Field:
		return fieldOf(b.expr(e.Of, c), e.Name)
	case *ast.Cast:
		cast, err := b.Cast(b.expr(e.Value, c), e.To, e.Try)
		ast.Check(e.Span, err)
		return cast.Written(e.Span)
	case *ast.Case:
		return b.choice(e, c)
	case *ast.Subquery:
		return b.subquery(e, c, loose, false)
	case *ast.Call:
		if e.Name == "NOT" && loose {
			if in, ok := e.Args[0].(*ast.Subquery); ok && in.In != nil {
				return b.subquery(in, c, true, true)
			}
		}
		c.loose = loose && (e.Name == "AND" || e.Name == "OR")
		return b.function(e, c)
	}
	ast.Fail(e.Where(), "%s cannot stand here", e.Where().Text())
	return nil
}

func (b *binder) exprs(all []ast.Expr, c context) []*expr.Expr {
	return plan.Map(all, func(e ast.Expr) *expr.Expr { return b.expr(e, c) })
}

func (b *binder) condition(e ast.Expr, c context) *expr.Expr {
	if e == nil {
		return expr.True
	}
	c.loose = true
	return b.truth(e.Where(), b.expr(e, c))
}

func (b *binder) truth(at ast.Span, e *expr.Expr) *expr.Expr {
	if e.Type.Kind == types.Null {
		return expr.Null(expr.Boolean)
	} else if e.Type.Kind != types.Boolean {
		ast.Fail(at, "a condition must be BOOLEAN, and this is %v", e.Type)
	}
	return e
}

// constant returns the value of an integer or an interval that must be known beforehand.
func (b *binder) constant(e ast.Expr, what string, fits func(types.Kind) bool) int64 {
	value := b.expr(e, context{clause: what})
	if value.Op != expr.Constant || value.IsNull() || !fits(value.Type.Kind) {
		ast.Fail(e.Where(), "this must be %s", what)
	}
	return value.Value.Word(0)
}

func (b *binder) count(e ast.Expr) int64 {
	n := b.constant(e, "a constant whole number", types.Kind.IsInteger)
	if n < 0 {
		ast.Fail(e.Where(), "this cannot be negative")
	}
	return min(n, 1<<40)
}

func (b *binder) literal(l *ast.Literal) *expr.Expr {
	t := types.Of(l.Kind)
	whole, fraction, dotted := strings.Cut(l.Value, ".")
	switch l.Kind {
	case types.Null:
		return expr.Null(t)
	case types.String, types.Bytes:
		return expr.NewConstant(t, expr.Text(l.Value).Value)
	case types.Decimal:
		if n, err := strconv.ParseInt(l.Value, 10, 64); err == nil && n == int64(int32(n)) {
			return expr.Word(types.Of(types.Int), n)
		} else if err == nil {
			return expr.Word(bigint, n)
		}
		t = types.DecimalOf(max(len(strings.TrimLeft(whole, "+-0"))+len(fraction), 1), len(fraction))
		if t.Precision > types.MaxDigits {
			ast.Fail(l.Span, "a DECIMAL has at most %d digits: write it with an exponent to make it a DOUBLE", types.MaxDigits)
		}
	case types.Time, types.Timestamp, types.TimestampLTZ:
		if digits := strings.IndexFunc(fraction+" ", func(r rune) bool { return r < '0' || r > '9' }); dotted {
			t.Precision = min(digits, types.MaxTimePrecision)
		}
	}
	cast := b.cast(l.Span, expr.Text(l.Value), t)
	if cast.Op != expr.Constant {
		ast.Fail(l.Span, "this is not a valid %v", l.Kind)
	}
	return cast
}

func (b *binder) choice(e *ast.Case, c context) *expr.Expr {
	var operand *expr.Expr
	if e.Operand != nil {
		operand = b.expr(e.Operand, c)
	}
	var tests, results, args []*expr.Expr
	for _, when := range e.Whens {
		if operand == nil {
			tests = append(tests, b.condition(when.Test, c))
		} else {
			tests = append(tests, b.call(when.Test.Where(), "=", operand, b.expr(when.Test, c)))
		}
		results = append(results, b.expr(when.Result, c))
	}
	otherwise := expr.Null(types.Of(types.Null))
	if e.Else != nil {
		otherwise = b.expr(e.Else, c)
	}
	results = b.unify(e.Span, append(results, otherwise)...)
	for i, test := range tests {
		args = append(args, test, results[i])
	}
	return expr.New(expr.Case, append(args, results[len(tests)])...).Written(e.Span)
}

func (b *binder) aggregateNamed(name string) aggregate.Resolver {
	if own := b.Aggregates[name]; own != nil || b.Scalars[name] != nil {
		return own
	}
	return aggregate.Builtin(name)
}

// Functions returns the names of all functions, in order.
func (env Env) Functions() []string {
	all := slices.Concat(function.Names(), aggregate.Names(), analytics, slices.Collect(maps.Keys(env.Scalars)), slices.Collect(maps.Keys(env.Aggregates)))
	slices.Sort(all)
	return slices.Compact(all)
}

func (b *binder) function(e *ast.Call, c context) *expr.Expr {
	switch {
	case e.Over != nil:
		return b.over(e, c)
	case b.aggregateNamed(e.Name) != nil:
		return b.aggregate(e, c)
	case b.Scalars[e.Name] == nil && !function.Has(e.Name):
		return b.special(e, c)
	case e.Distinct || e.Filter != nil || e.IgnoreNulls:
		ast.Fail(e.Span, "%s is no aggregate function, and takes no DISTINCT, FILTER or IGNORE NULLS", e.Name)
	}
	args := b.exprs(e.Args, c)
	var result *expr.Expr
	if own := b.Scalars[e.Name]; own != nil {
		var err error
		result, err = own(b.Env.Env, args)
		ast.Check(e.Span, err)
	} else {
		result = b.call(e.Span, e.Name, args...)
	}
	if result.Op == expr.Call && result.Func.Stability == expr.Volatile { // each call has its own value
		b.volatiles++
		f := *result.Func
		f.Detail = fmt.Sprintf("%s#%d", f.Detail, b.volatiles)
		result = expr.NewCall(&f, result.Type, result.Args...)
	}
	return result.Written(e.Span)
}

// special binds the functions that refer to the grouping.
func (b *binder) special(e *ast.Call, c context) *expr.Expr {
	kind, part, _ := strings.Cut(e.Name, "_")
	bound, isBound := map[string]int{"START": 0, "END": 1, "ROWTIME": 2, "PROCTIME": 2}[part]
	switch {
	case e.Name == "GROUPING" || e.Name == "GROUPING_ID":
		return b.groupingOf(e, c)
	case isGroupWindow(kind) && isBound:
		if c.group == nil || c.group.windowKind != kind {
			ast.Fail(e.Span, "%s needs GROUP BY %s(…)", e.Name, kind)
		}
		return c.group.window.Added[bound]
	case isGroupWindow(e.Name) || e.Name == "CUMULATE":
		ast.Fail(e.Span, "%s belongs in FROM, as in FROM TABLE(%[1]s(TABLE t, DESCRIPTOR(ts), …))", e.Name)
	case slices.Contains(analytics, e.Name):
		ast.Fail(e.Span, "%s needs OVER", e.Name)
	}
	ast.Fail(e.Span, "there is no function %s%s", e.Name, words.Suggest(e.Name, b.Functions()))
	return nil
}
