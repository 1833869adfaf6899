package function

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/types"
)

func TestCasts(t *testing.T) {
	by := func(f func(*expr.Expr, types.Type) (*expr.Expr, error)) func(*expr.Expr, types.Type, string) answer {
		return func(e *expr.Expr, to types.Type, want string) answer {
			if !strings.HasPrefix(want, "!") {
				want = to.String() + " " + want
			}
			return answer{want, []*expr.Expr{e}, func(args ...*expr.Expr) (*expr.Expr, error) { return f(args[0], to) }}
		}
	}
	cast := by(func(e *expr.Expr, to types.Type) (*expr.Expr, error) { return inNewYork.Cast(e, to, false) })
	try := by(func(e *expr.Expr, to types.Type) (*expr.Expr, error) { return inNewYork.Cast(e, to, true) })
	coerce, s := by(inNewYork.Coerce), expr.Text
	sized := func(k types.Kind, n int, fixed bool) types.Type {
		return types.Type{Kind: k, Precision: n, Fixed: fixed}
	}
	before1970, pair := valueOf(tyStamp, "1969-12-31 23:59:59.5"), resultOf("ROW", s("7"), bareNull)
	checkAnswers(t,
		cast(s("3.9"), tyInt, "3"), cast(s(" 12 "), tyInt, "12"), cast(s("abc"), tyInt, `!"abc" as INT`),
		try(s("2147483648"), tyInt, "NULL"), try(s("2147483648"), tyDouble, "2.147483648E9"),
		try(s("2147483648"), types.DecimalOf(6, 1), "NULL"), try(s("plain"), tyStamp, "NULL"),
		cast(s(strings.Repeat("x", 1000)), tyDate, `!x…" as DATE`),
		cast(aDouble("2.675"), types.DecimalOf(10, 2), "2.68"), cast(aDouble("NaN"), types.DecimalOf(10, 2), "!NaN"),
		cast(aDouble("-2.5"), tyInt, "-2"), cast(aDouble("1e30"), tyInt, "2147483647"), cast(aDouble("1e30"), tyTiny, "-1"),
		cast(aDouble("-1e30"), tyBig, "-9223372036854775808"), cast(aDouble("NaN"), tyBig, "0"), cast(aDouble("0.1"), tyFloat, "0.1"),
		cast(anInt(200), tyTiny, "-56"), cast(anInt(2), tyBool, "TRUE"), cast(expr.True, tyInt, "1"), cast(expr.True, types.DecimalOf(3, 1), "1.0"),
		cast(anInt(16777217), tyFloat, "1.6777216E7"), cast(anInt(1000), types.DecimalOf(4, 1), "NULL"), cast(aDouble("1"), tyBool, "!cannot be cast"),
		cast(aDecimal(5, 2, "35.96"), tyInt, "35"), cast(aDecimal(5, 2, "35.96"), types.DecimalOf(4, 1), "36.0"),
		cast(aDecimal(6, 2, "21.86"), types.DecimalOf(3, 2), "NULL"), cast(aDecimal(6, 2, "21.86"), tyDouble, "21.86"),
		cast(aDecimal(6, 2, "-0.5"), tyString, "-0.50"), cast(aDouble("1e3"), tyString, "1000.0"), cast(bareNull, types.ArrayOf(tyInt), "NULL"),
		cast(s("Zürich"), sized(types.String, 2, false), "Zü"), cast(s("ü"), sized(types.String, 3, true), "ü  "),
		cast(s("ab"), sized(types.Bytes, 3, true), "ab\x00"), cast(anInt(1234), sized(types.String, 2, false), "12"),
		cast(valueOf(tyBytes, "a\xff"), tyString, "a\uFFFD"), cast(s("a"), sized(types.String, 1<<30, true), "!bytes"),
		cast(before1970, tyDate, "1969-12-31"), cast(before1970, types.TimeOf(types.Timestamp, 0), "1969-12-31 23:59:59"),
		cast(before1970, types.TimeOf(types.Time, 3), "23:59:59.5"), cast(valueOf(tyDate, "2013-03-10"), tyInstant, "2013-03-10 00:00:00.000"),
		cast(valueOf(tyStamp, "2013-03-10 02:30:00"), tyInstant, "2013-03-10 03:30:00.000"),
		cast(expr.Word(tyInstant, 0), tyStamp, "1969-12-31 19:00:00.000"), cast(expr.Word(tyInstant, 0), tyString, "1969-12-31 19:00:00.000"),
		cast(valueOf(types.Of(types.Time), "10:00"), tyStamp, "1970-01-01 10:00:00.000"), cast(valueOf(types.Of(types.Time), "10"), tyDate, "!cannot be cast"),
		cast(anInt(1), tyStamp, "!TO_TIMESTAMP_LTZ"), cast(anInt(14), types.Of(types.Months), "+1-02"),
		cast(expr.Word(types.Of(types.Duration), 5000), tyBig, "5"), cast(expr.Word(tyBig, 1<<62), types.Of(types.Duration), "!too many"),
		cast(pair, tyString, "(7, NULL)"), cast(pair, types.RowOf(types.Field{Name: "a", Type: tyDouble}, types.Field{Name: "b", Type: tyDate}), "(7.0, NULL)"),
		cast(pair, types.RowOf(types.Field{Name: "a", Type: tyInt}), "!cannot be cast"),
		cast(resultOf("ARRAY", s("1"), s("x")), types.ArrayOf(tyInt), `!"x"`), try(resultOf("ARRAY", s("1"), s("x")), types.ArrayOf(tyInt), "NULL"),
		cast(resultOf("MAP", s("10"), anInt(1), s("9"), anInt(2)), types.MapOf(tyInt, tyDouble), "{9=2.0, 10=1.0}"),
		coerce(anInt(1), tyBig, "1"), coerce(aDouble("1.25"), types.DecimalOf(3, 1), "1.3"), coerce(expr.Word(tyBig, 1), tyInt, "!needs a CAST"),
		coerce(anInt(1), tyString, "!needs a CAST"), coerce(asWritten(s("2020-01-02")), tyDate, "2020-01-02"), coerce(s("x"), tyDate, "!needs a CAST"),
		coerce(resultOf("ARRAY", aDouble("1")), types.ArrayOf(tyInt), "!needs a CAST"),
	)
}

func TestACastNamesTheZoneOnlyIfItUsesIt(t *testing.T) {
	for _, c := range []struct {
		from, to types.Type
		zoned    bool
	}{
		{tyInstant, tyStamp, true}, {tyString, tyInstant, true}, {types.ArrayOf(tyInstant), tyString, true},
		{types.ArrayOf(tyDate), types.ArrayOf(tyInstant), true}, {tyStamp, tyString, false},
		{tyInstant, types.TimeOf(types.TimestampLTZ, 6), false}, {types.Type{}, tyInstant, false},
	} {
		if e := orPanic(inNewYork.Cast(expr.NewColumn("c", c.from, "c"), c.to, false)); !e.Is("CAST") || (e.Func.Detail != "") != c.zoned {
			t.Errorf("%v to %v: %+v", c.from, c.to, e.Func)
		}
	}
}

func TestCommonTypes(t *testing.T) {
	for want, ts := range map[string][]types.Type{
		"BIGINT":           {tyInt, {}, tyBig},
		"FLOAT":            {tyBig, tyFloat},
		"DOUBLE":           {tyFloat, types.DecimalOf(3, 1)},
		"DECIMAL(21, 2)":   {tyInt, tyBig, types.DecimalOf(2, 2)},
		"DECIMAL(38, 8)":   {types.DecimalOf(30, 0), types.DecimalOf(20, 20)},
		"STRING":           {{Kind: types.String, Precision: 2, Fixed: true}},
		"TIMESTAMP_LTZ(6)": {tyDate, tyInstant, types.TimeOf(types.Timestamp, 6)},
		"ROW<a BIGINT>":    {types.RowOf(types.Field{Name: "a", Type: tyInt}), types.RowOf(types.Field{Name: "b", Type: tyBig})},
		"NULL":             {tyInt, tyString},
	} {
		if got, ok := Common(ts...); got.String() != want || ok != (want != "NULL") {
			t.Errorf("%v: got %v, %v, want %s", ts, got, ok, want)
		}
	}
}

func TestAssembly(t *testing.T) {
	field := func(args ...*expr.Expr) (*expr.Expr, error) { return Field(args[0], 1), nil }
	pair := resultOf("ROW", anInt(1), expr.Text("a text of some length"))
	checkAnswers(t,
		callGives("ROW<EXPR$0 INT, EXPR$1 STRING> (1, a)", "ROW", anInt(1), expr.Text("a")),
		callGives("ARRAY<DECIMAL(11, 1)> [1.0, NULL, 2.5]", "ARRAY", anInt(1), bareNull, aDecimal(2, 1, "2.5")),
		callGives("MAP<INT, INT> {1=4, 2=5}", "MAP", anInt(2), anInt(3), anInt(1), anInt(4), anInt(2), anInt(5)),
		callGives("!no common type", "ARRAY", anInt(1), expr.True), callGives("!MAP[key, value", "MAP", anInt(1)),
		answer{"STRING a text of some length", []*expr.Expr{pair}, field}, answer{"STRING NULL", []*expr.Expr{expr.Null(pair.Type)}, field},
	)
}
