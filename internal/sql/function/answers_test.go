package function

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

var (
	inNewYork = Env{Zone: orPanic(time.LoadLocation("America/New_York"))}

	tyBool, tyTiny, tyInt, tyBig = types.Of(types.Boolean), types.Of(types.TinyInt), types.Of(types.Int), types.Of(types.BigInt)
	tyFloat, tyDouble            = types.Of(types.Float), types.Of(types.Double)
	tyString, tyBytes, tyDate    = types.Of(types.String), types.Of(types.Bytes), types.Of(types.Date)
	tyStamp, tyInstant           = types.TimeOf(types.Timestamp, 3), types.TimeOf(types.TimestampLTZ, 3)

	bareNull = expr.Null(types.Type{})
)

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func valueOf(t types.Type, s string) *expr.Expr {
	return orPanic(inNewYork.Cast(expr.Text(s), t, false))
}
func anInt(v int64) *expr.Expr    { return expr.Word(tyInt, v) }
func aDouble(s string) *expr.Expr { return valueOf(tyDouble, s) }

func aDecimal(precision, scale int, s string) *expr.Expr {
	return valueOf(types.DecimalOf(precision, scale), s)
}

func resultOf(name string, args ...*expr.Expr) *expr.Expr {
	return orPanic(inNewYork.Call(name, args...))
}

// asWritten marks an argument that must stay a constant.
func asWritten(e *expr.Expr) *expr.Expr {
	marked := *e
	marked.Name = "constant"
	return &marked
}

// An answer is "TYPE value", or "!" and a part of an error, for some arguments.
type answer struct {
	want    string
	args    []*expr.Expr
	resolve func(...*expr.Expr) (*expr.Expr, error)
}

func callGives(want, name string, args ...*expr.Expr) answer {
	return answer{want, args, func(args ...*expr.Expr) (*expr.Expr, error) { return inNewYork.Call(name, args...) }}
}

func checkAnswers(t *testing.T, answers ...answer) {
	t.Helper()
	for i, a := range answers {
		for how, evaluate := range map[string]func() (*expr.Expr, row.Row, error){"folded": a.folded, "over columns": a.overColumns} {
			e, value, err := evaluate()
			got := fmt.Sprint("!", err)
			if zone := calendar.In(inNewYork.Zone); err == nil {
				got = fmt.Sprintf("%v %s", e.Type, text.Append(nil, value, 0, e.Type, &zone))
			}
			if part, fails := strings.CutPrefix(a.want, "!"); got != a.want && (!fails || err == nil || !strings.Contains(got, part)) {
				t.Errorf("case %d, %s: got %q, want %q", i, how, got, a.want)
			}
		}
	}
}

func (a answer) folded() (*expr.Expr, row.Row, error) {
	e, err := a.resolve(a.args...)
	if err != nil {
		return nil, "", err
	}
	value, err := expr.Evaluate(e)
	return e, value, err
}

// overColumns puts the arguments in a batch among rows of NULLs, and rows that are not selected.
func (a answer) overColumns() (*expr.Expr, row.Row, error) {
	keep := expr.NewColumn("keep", tyBool, "keep")
	args, shape := slices.Clone(a.args), expr.Shape{Head: []*expr.Expr{keep}}
	var b row.Builder
	b.Begin(0)
	for i, arg := range args {
		if arg.Op == expr.Constant && arg.Name == "" {
			args[i] = expr.NewColumn("c", arg.Type, expr.ID(fmt.Sprint(i)))
			shape.Tail = append(shape.Tail, args[i])
			b.Copy(b.Grow(1), arg.Value, 0)
		}
	}
	e, err := a.resolve(args...)
	if err != nil {
		return nil, "", err
	}
	given, nulls := row.Record{Head: expr.True.Value, Tail: b.End()}, row.Record{Head: expr.True.Value, Tail: row.Nulls(len(args))}
	p := expr.NewProgram(shape)
	filter, node := p.Add(keep), p.Add(e)
	var results []row.Row
	for _, batch := range [][]row.Record{{given, nulls, nulls, given}, {nulls, {Head: expr.False.Value, Tail: given.Tail}, given, nulls}} {
		p.Begin(batch, nil)
		if f := p.Filter(filter); f != nil {
			return nil, "", f
		}
		if f := p.Eval(node); f != nil {
			return nil, "", f
		}
		results = append(results, new(row.Packer).Pack([]*row.Vector{&node.Vector}, p.Selected())...)
	}
	if v, null := results[0], results[1]; !slices.Equal(results, []row.Row{v, null, null, v, null, v, null}) {
		return nil, "", fmt.Errorf("equal rows have unequal results: %q", results)
	}
	return e, results[0], nil
}
