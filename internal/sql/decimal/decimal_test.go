package decimal

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func tenTo(n int) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil))
}

// random returns a value of any length, often at an edge, with a scale and what the two stand for.
func random(r *rand.Rand) (Int, int, *big.Rat) {
	m, scale := powers[r.IntN(len(powers))], r.IntN(len(powers))
	switch r.IntN(5) {
	case 0:
		m = m.minus(powers[0])
	case 1:
		m, _ = m.divide(magnitude{lo: 2})
	case 2:
		m = magnitude{lo: 1 << 63}.plus(r.Uint64N(3)).minus(powers[0])
	default:
		_, m = magnitude{r.Uint64() >> 1, r.Uint64()}.divide(m)
	}
	x, _ := m.signed(r.IntN(2) == 0)
	exact := new(big.Rat).SetInt(x.Big())
	return x, scale, exact.Quo(exact, tenTo(scale))
}

func TestArithmeticAgreesWithBigRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		x, xs, a := random(r)
		y, ys, b := random(r)
		check := func(name string, f func(Int, int, Int, int, int) (Int, bool), scale int, exact *big.Rat) {
			want, _ := new(big.Int).SetString(exact.Mul(exact, tenTo(scale)).FloatString(0), 10)
			if got, ok := f(x, xs, y, ys, scale); ok != (want.BitLen() < 128) || ok && got.Big().Cmp(want) != 0 {
				t.Fatalf("%s of %s and %s at scale %d: got %v, %v, want %v", name, x.Append(nil, xs), y.Append(nil, ys), scale, got.Big(), ok, want)
			}
		}
		check("sum", Sum, r.IntN(max(xs, ys)+1), new(big.Rat).Add(a, b))
		check("difference", Difference, max(xs, ys), new(big.Rat).Sub(a, b))
		check("product", Mul, r.IntN(xs+ys+1), new(big.Rat).Mul(a, b))
		check("rescaling", func(x Int, from int, _ Int, _, to int) (Int, bool) { return x.Rescale(from, to) }, ys, new(big.Rat).Set(a))
		if y.Sign() == 0 {
			continue
		}
		q := new(big.Rat).Quo(a, b)
		whole := new(big.Rat).SetInt(new(big.Int).Quo(q.Num(), q.Denom()))
		check("quotient", Div, r.IntN(len(powers)), q)
		check("remainder", Mod, max(xs, ys), whole.Sub(a, whole.Mul(whole, b)))
	}
}

func TestConversionsAgreeWithBigRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		x, scale, exact := random(r)
		spelt, to := string(x.Append(nil, scale)), r.IntN(len(powers))
		want, fits := x.Rescale(scale, to)
		if got, err := Parse(spelt, 38, to); spelt != exact.FloatString(scale) || (err == nil) != (fits && want.Fits(38)) || err == nil && got != want {
			t.Fatalf("%v is spelt %s, and at scale %d read as %v, %v", exact, spelt, to, got.Big(), err)
		}
		if f, _ := exact.Float64(); x.Float(scale) != f {
			t.Fatalf("%s as a float: %v", spelt, x.Float(scale))
		}
		floor := new(big.Int).Div(exact.Num(), exact.Denom())
		if x.Drop(scale, Floor).Big().Cmp(floor) != 0 || x.Neg().Drop(scale, Ceiling).Neg().Big().Cmp(floor) != 0 ||
			x.Drop(scale, Down).Big().Cmp(new(big.Int).Quo(exact.Num(), exact.Denom())) != 0 {
			t.Fatalf("%s is rounded wrongly", spelt)
		}
	}
}

func TestParse(t *testing.T) {
	for s, want := range map[string]int64{"+1.005": 101, "-.005": -1, "0.0049": 0, "7.": 700, "12e-1": 120, "5E-3": 1, "5e-4": 0, "0e999999999": 0, "000999.994": 99999} {
		if got, err := Parse(s, 5, 2); got != Of(want) || err != nil {
			t.Errorf("%s: %v, %v", s, got, err)
		}
	}
	for s, want := range map[string]error{"": ErrSyntax, ".": ErrSyntax, "1e": ErrSyntax, "--1": ErrSyntax, "1.2.3": ErrSyntax, "999.995": ErrRange, "1e999999999": ErrRange} {
		if _, err := Parse(s, 5, 2); !errors.Is(err, want) {
			t.Errorf("%q: %v", s, err)
		}
	}
}

func TestFromFloat(t *testing.T) {
	for f, want := range map[float64]string{2.675: "2.68", -0.005: "-0.01", 1e-300: "0.00", 100: "100.00", 1000: "", 1e300: "", math.Inf(1): ""} {
		if x, ok := FromFloat(f, 5, 2); ok != (want != "") || ok && string(x.Append(nil, 2)) != want {
			t.Errorf("%v: %v, %v", f, x, ok)
		}
	}
}
