package aggregate

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/weir/weir/internal/sql/decimal"
	"github.com/weir/weir/internal/sql/row"
	"github.com/weir/weir/internal/sql/types"
)

// count is the index of its word.
type count int

func (c count) Add(a *Acc, _ row.Row, sign int64) error { a.Words[c] += sign; return nil }

func (c count) Merge(a, from *Acc) error { a.Words[c] += from.Words[c]; return nil }

func (c count) Result(a *Acc, b *row.Builder, field int) error {
	b.SetWord(field, max(a.Words[c], 0)) // what had expired may have been retracted
	return nil
}

// An exactSum keeps a count and a sum of 128 bits, so that only a result can overflow, and not
// what was passed on the way to it.
type exactSum struct {
	word, arg   int
	from, typed types.Type
	average     bool
}

var errDigits = errors.New("the sum has more than 38 digits")

func (s *exactSum) sum(a *Acc) decimal.Int {
	lo := a.Words[s.word+1]
	return decimal.Int{Hi: a.Words[s.word+2] + lo>>63, Lo: uint64(lo)}
}

func (s *exactSum) add(a *Acc, n int64, x decimal.Int) error {
	sum, ok := s.sum(a).Add(x)
	// The high word is kept less the low one's sign, so that it is nearly always zero.
	w := a.Words[s.word:][:3]
	if w[0], w[1], w[2] = w[0]+n, int64(sum.Lo), sum.Hi-int64(sum.Lo)>>63; !ok {
		return errDigits
	}
	return nil
}

func (s *exactSum) Add(a *Acc, r row.Row, sign int64) error {
	x := r.Decimal(s.arg)
	if sign < 0 {
		x = x.Neg()
	}
	return s.add(a, sign, x)
}

func (s *exactSum) Merge(a, from *Acc) error { return s.add(a, from.Words[s.word], s.sum(from)) }

func (s *exactSum) Result(a *Acc, b *row.Builder, field int) error {
	n, sum := a.Words[s.word], s.sum(a)
	if n <= 0 {
		return nil
	}
	if s.typed.Kind == types.Decimal {
		ok := true
		if s.average {
			sum, ok = decimal.Div(sum, s.from.Scale, decimal.Of(n), 0, s.typed.Scale)
		}
		if !ok || !sum.Fits(types.MaxDigits) {
			return errDigits
		}
		b.SetDecimal(field, sum)
		return nil
	}
	result, ok := sum.Int64()
	if s.average && ok {
		result /= n
	} else if s.average {
		result, ok = new(big.Int).Quo(sum.Big(), big.NewInt(n)).Int64(), true
	}
	if least, greatest := s.typed.Kind.Range(); !ok || result < least || result > greatest {
		return fmt.Errorf("the sum %s overflows %v: cast the argument to a wider type", sum.Append(nil, 0), s.typed)
	}
	b.SetWord(field, result)
	return nil
}

// A floatSum keeps a count, a sum and a sum of squares.
type floatSum struct {
	word, arg int
	kind      types.Kind
	name      string
	// whole has each division drop its remainder, as Flink's does for integers.
	whole bool
}

func asFloat(w int64) float64 { return math.Float64frombits(uint64(w)) }

func (s *floatSum) add(a *Acc, n int64, sum, squares float64) {
	w := a.Words[s.word:][:3]
	w[0], w[1] = w[0]+n, int64(math.Float64bits(asFloat(w[1])+sum))
	if s.name != "SUM" && s.name != "AVG" {
		w[2] = int64(math.Float64bits(asFloat(w[2]) + squares))
	}
}

func (s *floatSum) Add(a *Acc, r row.Row, sign int64) error {
	x := r.Float(s.arg)
	s.add(a, sign, float64(sign)*x, float64(sign)*x*x)
	return nil
}

func (s *floatSum) Merge(a, from *Acc) error {
	w := from.Words[s.word:]
	s.add(a, w[0], asFloat(w[1]), asFloat(w[2]))
	return nil
}

func (s *floatSum) divide(a, b float64) float64 {
	if s.whole {
		return math.Trunc(a / b)
	}
	return a / b
}

func (s *floatSum) Result(a *Acc, b *row.Builder, field int) error {
	w := a.Words[s.word:]
	n, result := float64(w[0]), asFloat(w[1])
	switch s.name {
	case "SUM":
	case "AVG":
		result /= n
	default:
		deviations := max(asFloat(w[2])-s.divide(result*result, n), 0)
		if !strings.HasSuffix(s.name, "_POP") {
			n--
		}
		if result = s.divide(deviations, n); strings.HasPrefix(s.name, "STDDEV") {
			result = math.Sqrt(result)
		}
	}
	if s.kind == types.Float {
		result = float64(float32(result))
	}
	if n > 0 {
		b.SetFloat(field, result)
	}
	return nil
}

// An extremeWord keeps whether it has a value, and the value.
type extremeWord struct {
	word, arg int
	greatest  bool
}

func (e *extremeWord) offer(a *Acc, x int64) {
	if w := a.Words[e.word:][:2]; w[0] == 0 || x > w[1] == e.greatest {
		w[0], w[1] = 1, x
	}
}

func (e *extremeWord) Add(a *Acc, r row.Row, _ int64) error { e.offer(a, r.Word(e.arg)); return nil }

func (e *extremeWord) Merge(a, from *Acc) error {
	if w := from.Words[e.word:]; w[0] != 0 {
		e.offer(a, w[1])
	}
	return nil
}

func (e *extremeWord) Result(a *Acc, b *row.Builder, field int) error {
	if w := a.Words[e.word:]; w[0] != 0 {
		b.SetWord(field, w[1])
	}
	return nil
}
