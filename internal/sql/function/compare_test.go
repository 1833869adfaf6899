package function

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/types"
)

const isTrueAnswer, isFalseAnswer, isUnknownAnswer = "BOOLEAN TRUE", "BOOLEAN FALSE", "BOOLEAN NULL"

func TestComparisonsOfEveryType(t *testing.T) {
	says := func(b bool) string { return "BOOLEAN " + strings.ToUpper(fmt.Sprint(b)) }
	for _, rising := range [][2]*expr.Expr{
		{expr.False, expr.True}, {anInt(-1), expr.Word(tyBig, 1<<40)}, {anInt(1), aDouble("1.5")}, {anInt(1), aDecimal(2, 1, "1.1")},
		{aDecimal(38, 2, "0.01"), aDecimal(4, 3, "0.011")}, {aDecimal(38, 38, "0.9"), aDecimal(38, 0, "9e37")}, {anInt(-2), aDecimal(38, 38, "-0.9")},
		{expr.Text("a"), expr.Text("ab")}, {valueOf(tyDate, "2020-01-01"), valueOf(tyStamp, "2020-01-01 00:00:01")},
		{expr.Word(tyStamp, 1000), expr.Word(types.TimeOf(types.Timestamp, 6), 1001)}, {expr.Word(tyInstant, 1e9), expr.Word(tyStamp, 0)},
		{expr.Text("2020-1-2"), valueOf(tyDate, "2020-01-10")}, {anInt(3), asWritten(expr.Text("3.1"))}, {asWritten(expr.Text("9")), anInt(10)},
		{resultOf("ARRAY", anInt(2)), resultOf("ARRAY", aDouble("2"), aDouble("-1"))},
		{resultOf("ROW", anInt(1), expr.Text("z")), resultOf("ROW", anInt(256), expr.Text("a"))},
	} {
		low, high := rising[0], rising[1]
		t.Run(fmt.Sprint(low.Type, high.Type), func(t *testing.T) {
			for name, op := range comparisons {
				checkAnswers(t, callGives(says(op.less), name, low, high), callGives(says(op.greater), name, high, low),
					callGives(says(op.equal), name, high, high), callGives(isUnknownAnswer, name, low, bareNull))
			}
			checkAnswers(t, callGives(isTrueAnswer, "IS DISTINCT FROM", low, high), callGives(isFalseAnswer, "IS DISTINCT FROM", low, low),
				callGives(isTrueAnswer, "IS DISTINCT FROM", bareNull, high))
		})
	}
}

func TestLogic(t *testing.T) {
	yes, no, unknown := isTrueAnswer, isFalseAnswer, isUnknownAnswer
	one, two, s := anInt(1), anInt(2), expr.Text
	in := func(want string, args ...*expr.Expr) answer {
		for i := 1; i < len(args); i++ {
			args[i] = asWritten(args[i])
		}
		return callGives(want, "IN", args...)
	}
	many := []*expr.Expr{s("7")}
	for i := range 2 * maxScanned {
		many = append(many, s(fmt.Sprint(i)))
	}
	holed, aMap := resultOf("ROW", one, expr.Null(tyInt)), resultOf("MAP", one, two)
	checkAnswers(t,
		callGives(no, "=", aDouble("NaN"), aDouble("NaN")), callGives(yes, "<>", aDouble("NaN"), aDouble("NaN")), callGives(no, ">=", aDouble("NaN"), aDouble("1")),
		callGives(yes, "=", aMap, aMap), callGives("!no order", "<", aMap, aMap), callGives("!cannot compare", "=", one, expr.True),
		callGives(`!"x"`, "=", one, asWritten(s("x"))), callGives(yes, "<", two, s("10")),
		callGives(unknown, "=", asWritten(holed), asWritten(holed)), callGives(yes, "=", resultOf("ARRAY", holed), resultOf("ARRAY", holed)),
		callGives(no, "IS DISTINCT FROM", bareNull, bareNull),
		callGives(no, "AND", bareNull, expr.False), callGives(unknown, "AND", bareNull, expr.True), callGives(yes, "OR", bareNull, expr.True),
		callGives("!BOOLEAN", "OR", one, expr.True), callGives(unknown, "NOT", bareNull), callGives(no, "NOT", expr.True),
		callGives(no, "IS TRUE", bareNull), callGives(yes, "IS FALSE", expr.False), callGives(yes, "IS NULL", bareNull), callGives(no, "IS NULL", aMap),
		callGives(yes, "BETWEEN", one, one, two), callGives(no, "BETWEEN", one, two, one), callGives(yes, "BETWEEN SYMMETRIC", one, two, one),
		callGives(no, "BETWEEN", one, two, bareNull), callGives(unknown, "BETWEEN", two, one, bareNull),
		in(yes, one, two, one), in(no, anInt(3), two, one), in(unknown, anInt(3), two, one, bareNull), in(yes, one, bareNull, two, one),
		in(unknown, expr.Null(tyInt), one, two), in(yes, aDouble("-0.0"), one, anInt(0)), in(yes, many...),
		in(yes, aDecimal(5, 2, "2.5"), one, aDecimal(2, 1, "1.5"), aDecimal(2, 1, "2.5")), in(yes, aMap, aMap, aMap), callGives(yes, "IN", two, one, two),
		callGives("DOUBLE 2.0", "COALESCE", bareNull, two, aDouble("3")), callGives("STRING ?", "IFNULL", expr.Null(tyString), s("?")),
		callGives("DATE 2020-01-02", "NVL", expr.Null(tyDate), asWritten(s("2020-1-2"))),
		callGives("INT NULL", "NULLIF", one, aDouble("1")), callGives("INT 1", "NULLIF", one, bareNull), callGives("INT 2", "IF", bareNull, one, two),
		callGives("INT 2", "GREATEST", one, two, one), callGives("INT NULL", "GREATEST", one, bareNull), callGives("STRING a", "LEAST", s("b"), s("a")),
		callGives("DOUBLE NaN", "GREATEST", aDouble("1"), aDouble("NaN")), callGives("DOUBLE 1.0", "LEAST", aDouble("2"), one),
		callGives("!an order", "LEAST"), callGives("STRING MAP<INT, INT>", "TYPEOF", aMap),
	)
}

func TestComparisonsHaveTheShapesThatPlansNeed(t *testing.T) {
	column := func(t types.Type) *expr.Expr { return expr.NewColumn("c", t, expr.ID(t.String())) }
	coarse, fine := column(tyStamp), column(types.TimeOf(types.Timestamp, 6))
	if e := resultOf("<=", coarse, fine); !e.Is("<=") || e.Args[0] != coarse || e.Args[1] != fine {
		t.Errorf("timestamps: %+v", e)
	}
	for _, other := range []types.Type{tyBig, tyDouble, types.DecimalOf(38, 38)} {
		if e := resultOf("=", column(tyInt), column(other)); !e.Is("=") || !e.Args[0].Type.Equal(e.Args[1].Type) {
			t.Errorf("INT = %v: %+v", other, e)
		}
	}
	if _, err := inNewYork.Call("=", column(tyString), anInt(1)); err == nil || !strings.Contains(err.Error(), "CAST") {
		t.Errorf("STRING = INT: %v", err)
	}
	in := func(a, b int64) *expr.Expr { return resultOf("IN", column(tyInt), anInt(a), anInt(b)) }
	if !in(1, 2).Is("IN") || in(1, 2).ID != in(2, 1).ID || in(1, 2).ID == in(1, 3).ID {
		t.Error("IN is not one look-up that its set identifies")
	}
}
