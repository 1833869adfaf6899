package function

import (
	"math"
	"testing"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
)

func TestArithmetic(t *testing.T) {
	temp, factor, huge := aDecimal(5, 2, "35.06"), aDecimal(2, 1, "1.8"), aDecimal(38, 0, "9e37")
	checkAnswers(t,
		callGives("INT -2147483648", "+", anInt(math.MaxInt32), anInt(1)), callGives("BIGINT 2147483648", "+", anInt(math.MaxInt32), expr.Word(tyBig, 1)),
		callGives("TINYINT -56", "*", expr.Word(tyTiny, 100), expr.Word(tyTiny, 2)), callGives("INT -1", "-", anInt(1), anInt(2)),
		callGives("INT -2147483648", "-", anInt(math.MinInt32)), callGives("INT -2147483648", "/", anInt(math.MinInt32), anInt(-1)),
		callGives("INT -3", "/", anInt(-7), anInt(2)), callGives("INT -1", "MOD", expr.Word(tyBig, -7), anInt(2)), callGives("INT 3", "+", anInt(3)),
		callGives("!division by zero", "/", anInt(1), anInt(0)), callGives("!division by zero", "%", temp, anInt(0)),
		callGives("INT NULL", "/", bareNull, anInt(0)), callGives("INT NULL", "+", bareNull, bareNull), callGives("DOUBLE NULL", "*", aDouble("1"), bareNull),
		callGives("DOUBLE Infinity", "/", aDouble("1"), anInt(0)), callGives("DOUBLE -1.5", "%", aDouble("-5.5"), anInt(2)),
		callGives("FLOAT 0.33333334", "/", valueOf(tyFloat, "1"), anInt(3)), callGives("DOUBLE 3.6", "*", aDouble("2"), factor),
		callGives("DECIMAL(13, 2) 3.06", "-", temp, anInt(32)), callGives("DECIMAL(8, 3) 63.108", "*", temp, factor),
		callGives("DECIMAL(16, 13) 11.6866666666667", "/", temp, anInt(3)), callGives("DECIMAL(18, 6) 1.700000", "/", resultOf("-", temp, anInt(32)), factor),
		callGives("DECIMAL(6, 2) 36.86", "+", temp, factor), callGives("DECIMAL(3, 2) 0.86", "MOD", temp, factor), callGives("DECIMAL(5, 2) -35.06", "-", temp),
		callGives("DECIMAL(38, 0) NULL", "+", huge, huge), callGives("DECIMAL(38, 6) 1.000000", "/", huge, huge), callGives("DECIMAL(10, 0) 6", "%", huge, anInt(7)),
		callGives("DECIMAL(38, 6) 0.000002", "*", aDecimal(38, 18, "1.5"), aDecimal(38, 18, "0.000001")),
		callGives("!two numbers", "+", expr.Text("1"), anInt(1)),
	)
}

func TestMath(t *testing.T) {
	places := func(n int64) *expr.Expr { return asWritten(anInt(n)) }
	d := aDecimal(4, 2, "-99.95")
	checkAnswers(t,
		callGives("DECIMAL(4, 1) -100.0", "ROUND", d, places(1)), callGives("DECIMAL(3, 0) -100", "ROUND", d), callGives("DECIMAL(4, 2) -99.95", "ROUND", d, places(5)),
		callGives("DECIMAL(3, 0) -90", "TRUNCATE", d, places(-1)), callGives("DECIMAL(4, 2) NULL", "ROUND", d, bareNull),
		callGives("DOUBLE 2.68", "ROUND", aDouble("2.675"), anInt(2)), callGives("DOUBLE 1.0E300", "ROUND", aDouble("1e300"), anInt(2)),
		callGives("DOUBLE 0.0", "ROUND", aDouble("5"), anInt(math.MinInt32)), callGives("DOUBLE 1200.0", "TRUNCATE", aDouble("1299"), anInt(-2)),
		callGives("INT -130", "ROUND", anInt(-125), anInt(-1)), callGives("DOUBLE NaN", "ROUND", aDouble("NaN")),
		callGives("DECIMAL(4, 0) -100", "FLOOR", d), callGives("DECIMAL(4, 0) -99", "CEILING", d), callGives("DOUBLE 2.0", "CEIL", aDouble("1.1")), callGives("INT 3", "FLOOR", anInt(3)),
		callGives("DECIMAL(4, 2) 99.95", "ABS", d), callGives("INT 3", "ABS", anInt(-3)), callGives("DECIMAL(4, 2) -1.00", "SIGN", d), callGives("DOUBLE 1.0", "SIGN", aDouble("0.06")),
		callGives("DOUBLE 3.0", "SQRT", anInt(9)), callGives("DOUBLE 1024.0", "POWER", anInt(2), anInt(10)), callGives("DOUBLE 15.0", "LOG10", aDouble("1e15")),
		callGives("DOUBLE 2.0", "LOG", anInt(2), anInt(4)), callGives("DOUBLE 0.0", "LOG", anInt(1)), callGives("DOUBLE NaN", "LN", anInt(-1)), callGives("DOUBLE NULL", "EXP", bareNull),
		callGives("DOUBLE 180.0", "DEGREES", resultOf("PI")), callGives("DOUBLE 2.718281828459045", "E"), callGives("!SQRT(number)", "SQRT", expr.Text("9")),
		callGives("STRING 1100", "BIN", anInt(12)), callGives("STRING FFFFFFFFFFFFFFFF", "HEX", anInt(-1)), callGives("STRING 6A6B", "HEX", expr.Text("jk")),
		callGives("BYTES jk", "UNHEX", expr.Text("6a6B")), callGives("BYTES \x00F", "UNHEX", expr.Text("146")), callGives("BYTES NULL", "UNHEX", expr.Text("zz")),
		callGives("!positive", "RAND_INTEGER", anInt(0)),
	)
}

func TestASeedGivesJavasNumbers(t *testing.T) {
	draw := func(e *expr.Expr) *expr.Node {
		p := expr.NewProgram(expr.Shape{Tail: expr.Columns(e)})
		n, record := p.Add(e), row.Record{Tail: anInt(42).Value}
		p.Begin([]row.Record{record, record}, nil)
		if f := p.Eval(n); f != nil || e.Stability != expr.Volatile {
			t.Fatal(f, e.Stability)
		}
		return n
	}
	if got := draw(resultOf("RAND", anInt(42))).Floats; got[0] != 0.7275636800328681 || got[1] != 0.6832234717598454 {
		t.Error("a constant seed:", got)
	}
	if got := draw(resultOf("RAND", expr.NewColumn("seed", tyInt, "seed"))).Floats; got[0] != 0.7275636800328681 || got[1] != got[0] {
		t.Error("a seed for each row:", got)
	}
	if got := draw(resultOf("RAND_INTEGER", anInt(42), anInt(10))).Words; got[0] != 0 || got[1] != 3 {
		t.Error("integers:", got)
	}
	if got := draw(resultOf("RAND")).Floats; got[0] == got[1] || min(got[0], got[1]) < 0 || max(got[0], got[1]) >= 1 {
		t.Error("no seed:", got)
	}
}
