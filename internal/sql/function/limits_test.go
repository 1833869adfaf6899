package function

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weir/weir/internal/sql/calendar"
	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/text"
	"github.com/weir/weir/internal/sql/types"
)

func oddValues() []*expr.Expr {
	values := []*expr.Expr{
		bareNull, expr.True, valueOf(tyBytes, "\xff"), valueOf(tyBytes, ""), aDouble("NaN"), aDouble("-1e308"), aDouble("4.9e-324"),
		aDecimal(38, 38, "-0.5"), aDecimal(38, 0, strings.Repeat("9", 38)), expr.Null(tyString), expr.Null(sqlStrings),
		resultOf("SPLIT", expr.Text(""), expr.Text(",")), resultOf("ARRAY", bareNull), resultOf("MAP", bareNull, bareNull), resultOf("ROW", bareNull),
		expr.Word(types.Of(types.Time), calendar.Day-1),
	}
	for _, s := range []string{"", " ", "é😀", "\xff\xc3", `\`, "%", "'", "[", `"`, "$", "(|)*", "{", `{"":[]}`, "[[]]", "http:"} {
		values = append(values, expr.Text(s))
	}
	for _, n := range []int64{math.MinInt64, math.MinInt32, -1, 0, math.MaxInt32, math.MaxInt64} {
		values = append(values, expr.Word(tyBig, n))
	}
	for _, n := range []int64{1 - maxMicros, maxMicros - 1} {
		values = append(values, expr.Word(tyStamp, n), expr.Word(tyInstant, n), expr.Word(tyDate, n/calendar.Day),
			expr.Word(types.Of(types.Duration), 2*n), expr.Word(types.Of(types.Months), n>>31))
	}
	return values
}

// TestOddArguments puts odd values in each place of each form of call in the scripts.
func TestOddArguments(t *testing.T) {
	odd, tried, zone := oddValues(), map[string]bool{}, calendar.In(inNewYork.Zone)
	try := func(name string, args []*expr.Expr) {
		defer func() {
			if r := recover(); r != nil {
				t.Errorf("%s%v panics: %v", name, args, r)
			}
		}()
		e, err := inNewYork.Call(name, args...)
		if err != nil || e.Op != expr.Constant {
			return
		}
		given := !slices.ContainsFunc(args, func(arg *expr.Expr) bool {
			return arg.Type.Kind == types.String && !utf8.ValidString(arg.Value.Text(0))
		})
		if got := text.Append(nil, e.Value, 0, e.Type, &zone); given && !utf8.Valid(got) {
			t.Errorf("%s%v gives %q, which is not UTF-8", name, args, got)
		}
	}
	for _, line := range scriptLines(t) {
		c := parseCall(line.sql)
		args, form := bindEach(c.Args), c.Name
		for _, arg := range args {
			form += " " + arg.Type.Kind.String()
		}
		for i := 0; i < len(args) && !tried[form]; i++ {
			for _, value := range odd {
				try(c.Name, slices.Replace(slices.Clone(args), i, i+1, value))
			}
		}
		tried[form] = true
	}
	for name := range builtins {
		for n := range 5 {
			try(name, slices.Repeat([]*expr.Expr{bareNull}, n))
		}
	}
}

// A runner evaluates a function of columns over batches of one row repeated.
type runner struct {
	kernel expr.Kernel
	args   []*row.Vector
	out    *row.Vector
	sel    []int32
}

func newRunner(e *expr.Expr, rows int, column row.Row) *runner {
	r := &runner{kernel: e.Func.New(), out: &row.Vector{Form: e.Type.Kind.Form()}}
	r.out.Resize(rows)
	for i := range rows {
		r.sel = append(r.sel, int32(i))
	}
	for _, arg := range e.Args {
		v, value := &row.Vector{Form: arg.Type.Kind.Form()}, arg.Value
		if v.Resize(rows); arg.Op == expr.Column {
			value = column
		}
		v.Load(slices.Repeat([]row.Row{value}, rows), 0, r.sel)
		r.args = append(r.args, v)
	}
	return r
}

func (r *runner) run() error {
	_, err := r.kernel(r.args, r.out, r.sel)
	return err
}

func TestNoResultIsTooLarge(t *testing.T) {
	s, list := expr.NewColumn("s", tyString, "s"), expr.NewColumn("l", sqlStrings, "l")
	table := expr.NewColumn("m", types.MapOf(tyString, tyString), "m")
	mebibyte, hundred := expr.Text(strings.Repeat("a", 1<<20)), expr.Text(strings.Repeat("a", 100))
	columns := map[types.Kind]row.Row{
		types.String: mebibyte.Value,
		types.Array:  resultOf("ARRAY", append(slices.Repeat([]*expr.Expr{hundred}, 99), mebibyte)...).Value,
		types.Map:    resultOf("MAP", hundred, mebibyte).Value,
	}
	many := func(e *expr.Expr) []*expr.Expr { return slices.Repeat([]*expr.Expr{e}, 5000) }
	a, huge := expr.Text("a"), anInt(math.MaxInt32)
	for i, e := range []*expr.Expr{
		resultOf("CONCAT", many(s)...), resultOf("CONCAT_WS", many(s)...), resultOf("REPEAT", s, huge), resultOf("LPAD", a, huge, s),
		resultOf("REPLACE", s, a, s), resultOf("REPLACE", s, expr.Text(""), s), resultOf("REGEXP_REPLACE", s, a, s),
		resultOf("PRINTF", expr.Text(strings.Repeat("%1$s", 100)), s), resultOf("ARRAY_JOIN", list, mebibyte),
		resultOf("ARRAY", many(s)...), resultOf("ARRAY_CONCAT", many(list)...), resultOf("MAP_UNION", many(table)...),
		resultOf("JSON_ARRAY", append([]*expr.Expr{expr.Text("NULL")}, many(s)...)...),
		orPanic(inNewYork.Cast(list, types.ArrayOf(types.Type{Kind: types.Bytes, Precision: 40 << 20, Fixed: true}), false)),
	} {
		if err := newRunner(e, 1, columns[expr.Columns(e)[0].Type.Kind]).run(); !errors.Is(err, errTooLarge) {
			t.Errorf("case %d, %s: got the error %v", i, e.Func.Name, err)
		}
	}
}

func TestLimitsOfSmallLanguages(t *testing.T) {
	a, long := expr.Text("a"), expr.Text(strings.Repeat("a", 1<<17))
	nested := func(depth int, value string) *expr.Expr {
		return expr.Text(strings.Repeat("[", depth) + value + strings.Repeat("]", depth))
	}
	kind, unknown := asWritten(expr.Text("VALUE")), asWritten(expr.Text("ERROR"))
	checkAnswers(t,
		callGives("!longer than 65536 bytes", "REGEXP", a, long),
		callGives("!longer than 65536 bytes", "LIKE", a, long),
		callGives("!longer than 65536 bytes", "PRINTF", long),
		callGives("!longer than 1024 bytes", "DATE_FORMAT", expr.Word(tyStamp, 0), long),
		callGives("!longer than 4096 bytes", "JSON_EXISTS", a, long, unknown),
		callGives("BOOLEAN TRUE", "IS JSON", nested(maxJSONDepth, ""), kind),
		callGives("BOOLEAN FALSE", "IS JSON", nested(maxJSONDepth+1, ""), kind),
		callGives("!larger than 64 MiB", "JSON_EXISTS", nested(40, `"`+long.Value.Text(0)+`"`), expr.Text("$..*..*"), unknown),
		callGives("!out of range", "+", expr.Word(tyStamp, maxMicros-1), expr.Word(types.Of(types.Duration), math.MaxInt64)),
		callGives("!out of range", "TIMESTAMPADD", asWritten(expr.Text("YEAR")), anInt(math.MaxInt32), expr.Word(tyDate, 0)),
	)
}

func TestBadPatternsFailEachTime(t *testing.T) {
	bad, now := expr.NewColumn("s", tyString, "s"), expr.Text("2024-01-01 00:00:00")
	for _, e := range []*expr.Expr{resultOf("CONVERT_TZ", now, bad, bad), resultOf("LIKE", now, bad, expr.Text("?"))} {
		r := newRunner(e, 1, expr.Text("Mars?").Value)
		for range 2 {
			if r.run() == nil {
				t.Errorf("%s has accepted a bad pattern", e.Func.Name)
			}
		}
	}
	if r := newRunner(resultOf("REGEXP_EXTRACT", now, bad), 1, expr.Text("(").Value); r.run() != nil || !r.out.Null[0] {
		t.Error("a bad regular expression in a column does not give NULL")
	}
}

func TestCommonFunctionsAllocateByTheChunk(t *testing.T) {
	const rows = 1000
	s, at := expr.NewColumn("s", tyString, "s"), expr.NewColumn("t", tyInstant, "t")
	columns := map[types.Kind]row.Row{
		types.String:       expr.Text("https://example.com/A/b/item.htm?query=1&channel_id=1234").Value,
		types.TimestampLTZ: expr.Word(tyInstant, 1730615400e6).Value,
	}
	for _, e := range []*expr.Expr{
		resultOf("HOUR", at), resultOf("DATE_FORMAT", at, expr.Text("yyyy-MM-dd HH:mm")), resultOf("LOWER", s),
		resultOf("SPLIT_INDEX", s, expr.Text("/"), anInt(4)), resultOf("REGEXP_EXTRACT", s, expr.Text("(&|^)channel_id=([^&]*)"), anInt(2)),
		resultOf("LIKE", s, expr.Text("%it_m%")), resultOf("CONCAT", s, s), resultOf("MD5", s),
	} {
		r := newRunner(e, rows, columns[e.Args[0].Type.Kind])
		var err error
		if n := testing.AllocsPerRun(20, func() { err = r.run() }); n > 2 || err != nil || r.out.Null[0] {
			t.Errorf("%s: %v allocations for %d rows, and the error %v", e.Func.Name, n, rows, err)
		}
	}
}
