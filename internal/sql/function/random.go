package function

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/weir/weir/internal/sql/expr"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

func init() {
	builtins["RAND"] = drawing("RAND([seed])", 0, types.Double, func(r *javaRandom, _ []*row.Vector, _ int32) (float64, error) {
		return float64(r.next(26)<<27+r.next(27)) / (1 << 53), nil
	})
	builtins["RAND_INTEGER"] = drawing("RAND_INTEGER([seed, ] bound)", 1, types.Int, func(r *javaRandom, args []*row.Vector, i int32) (int64, error) {
		return r.below(args[len(args)-1].Words[i])
	})
}

// drawing resolves a function of some integers, before which there may be a seed. A constant seed
// starts one sequence for each task, and any other starts one for each row.
func drawing[R row.Value](usage string, params int, result types.Kind, draw func(*javaRandom, []*row.Vector, int32) (R, error)) resolver {
	return func(c call) (*expr.Expr, error) {
		seeded := len(c.args) == params+1
		if !seeded && len(c.args) != params || len(c.args) > 0 && !takesAll(c.args, types.Kind.IsInteger) {
			return nil, c.misfit(usage)
		}
		return expr.NewCall(&expr.Func{Name: c.name, Stability: expr.Volatile, New: func() expr.Kernel {
			r, reseed := javaRandom(rand.Int64()), seeded
			return expr.Strict(func(args []*row.Vector, i int32) (R, error) {
				if reseed {
					r, reseed = javaRandom(args[0].Words[i]^javaMultiplier), c.args[0].Op != expr.Constant
				}
				return draw(&r, args, i)
			})
		}}, types.Of(result), c.args...), nil
	}
}

// A javaRandom is the generator that java.util.Random specifies, so that a seed gives Flink's numbers.
type javaRandom int64

const javaMultiplier = 0x5DEECE66D

func (r *javaRandom) next(bits int) int64 {
	*r = (*r*javaMultiplier + 11) & (1<<48 - 1)
	return int64(*r) >> (48 - bits)
}

func (r *javaRandom) below(bound int64) (int64, error) {
	switch {
	case bound <= 0 || bound > math.MaxInt32:
		return 0, fmt.Errorf("the bound must be a positive INT, and is %d", bound)
	case bound&(bound-1) == 0:
		return bound * r.next(31) >> 31, nil
	}
	for {
		if v := r.next(31); v-v%bound+bound <= 1<<31 { // or it is in the last stretch, which is too short to be fair
			return v % bound, nil
		}
	}
}
