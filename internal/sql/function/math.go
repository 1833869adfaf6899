package function

import (
	"encoding/hex"
	"math"
	"strconv"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func init() {
	for name, f := range map[string]func(float64) float64{
		"SQRT": math.Sqrt, "EXP": math.Exp, "LN": math.Log, "LOG2": math.Log2, "LOG10": commonLogarithm,
		"SIN": math.Sin, "COS": math.Cos, "TAN": math.Tan, "ASIN": math.Asin, "ACOS": math.Acos, "ATAN": math.Atan,
		"SINH": math.Sinh, "COSH": math.Cosh, "TANH": math.Tanh,
		"COT":     func(v float64) float64 { return 1 / math.Tan(v) },
		"DEGREES": func(v float64) float64 { return v * (180 / math.Pi) },
		"RADIANS": func(v float64) float64 { return v * (math.Pi / 180) },
	} {
		builtins[name] = onDoubles("(number)", map[int]expr.Kernel{1: infallible(f)})
	}
	for name, f := range map[string]func(a, b float64) float64{"POWER": math.Pow, "POW": math.Pow, "ATAN2": math.Atan2} {
		builtins[name] = onDoubles("(number, number)", map[int]expr.Kernel{2: expr.Binary(func(a, b float64) (float64, error) { return f(a, b), nil })})
	}
	for name, v := range map[string]float64{"PI": math.Pi, "E": math.E} {
		builtins[name] = onDoubles("()", map[int]expr.Kernel{0: expr.Strict(func([]*row.Vector, int32) (float64, error) { return v, nil })})
	}
	builtins["LOG"] = onDoubles("([base, ] number)", map[int]expr.Kernel{
		1: infallible(math.Log),
		2: expr.Binary(func(base, v float64) (float64, error) { return math.Log(v) / math.Log(base), nil }),
	})
	builtins["BIN"], builtins["HEX"], builtins["UNHEX"] = toBinaryDigits, toHexDigits, fromHexDigits
}

// onDoubles resolves a function of DOUBLEs, which has a kernel for each number of arguments that it takes.
func onDoubles(params string, kernels map[int]expr.Kernel) resolver {
	return func(c call) (*expr.Expr, error) {
		kernel := kernels[len(c.args)]
		if kernel == nil || len(c.args) > 0 && !takesAll(c.args, types.Kind.IsNumber) {
			return nil, c.misfit(c.name + params)
		}
		return c.applied(types.Of(types.Double), types.Of(types.Double), sharedKernel(kernel))
	}
}

// commonLogarithm is exact for powers of ten, as Java's is and Go's is not.
func commonLogarithm(v float64) float64 {
	log := math.Log10(v)
	if whole := math.Round(log); math.Abs(whole) < 309 && math.Pow10(int(whole)) == v {
		return whole
	}
	return log
}

func toBinaryDigits(c call) (*expr.Expr, error) {
	if len(c.args) != 1 || !takesAll(c.args, types.Kind.IsInteger) {
		return nil, c.misfit("BIN(integer)")
	}
	return spelt(c, types.BigInt, func(dst []byte, v int64) []byte { return strconv.AppendUint(dst, uint64(v), 2) })
}

func isStringOrBytes(k types.Kind) bool { return k == types.String || k == types.Bytes }

func toHexDigits(c call) (*expr.Expr, error) {
	upper := func(digits []byte) []byte {
		for i, digit := range digits {
			if digit >= 'a' {
				digits[i] -= 'a' - 'A'
			}
		}
		return digits
	}
	switch {
	case len(c.args) == 1 && takesAll(c.args, types.Kind.IsInteger):
		return spelt(c, types.BigInt, func(dst []byte, v int64) []byte { return upper(strconv.AppendUint(dst, uint64(v), 16)) })
	case len(c.args) == 1 && takesAll(c.args, isStringOrBytes):
		return spelt(c, types.Bytes, func(dst []byte, v string) []byte { return upper(hex.AppendEncode(dst, []byte(v))) })
	}
	return nil, c.misfit("HEX(integer) or HEX(STRING)")
}

// spelt returns a function of one argument whose result is the STRING that spell appends.
func spelt[A row.Value](c call, param types.Kind, spell func(dst []byte, v A) []byte) (*expr.Expr, error) {
	result := types.Of(types.String)
	return c.applied(types.Of(param), result, func() expr.Kernel { return spelling(result, spell) })
}

// fromHexDigits is NULL for anything but digits. The first of an odd number of them stands for a zero byte.
func fromHexDigits(c call) (*expr.Expr, error) {
	if len(c.args) != 1 || !takesAll(c.args, isStringOrBytes) {
		return nil, c.misfit("UNHEX(STRING)")
	}
	return c.applied(types.Of(types.Bytes), types.Of(types.Bytes), func() expr.Kernel {
		var arena row.Arena
		return expr.Unary(func(s string) (string, error) {
			odd, decoded := len(s)%2, arena.Take((len(s)+1)/2)
			if _, err := hex.Decode(decoded[odd:], []byte(s[odd:])); err != nil {
				return "", expr.ErrNull
			}
			return row.Seal(decoded), nil
		})
	})
}
