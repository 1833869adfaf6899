package decimal

import (
	"math/big"
	"math/bits"
)

// Sign returns -1, 0 or +1.
func (x Int) Sign() int { return x.Compare(Int{}) }

// Abs returns x without its sign.
func (x Int) Abs() Int {
	if x.Hi < 0 {
		return x.Neg()
	}
	return x
}

// Fits reports whether x has no more digits than precision, which is at most 38.
func (x Int) Fits(precision int) bool { return x.magnitude().less(powers[precision]) }

// A Rounding says which way a value goes when it loses digits.
type Rounding uint8

// The roundings. HalfUp takes a tie away from zero, and Down goes towards zero.
const (
	HalfUp Rounding = iota
	Down
	Floor
	Ceiling
)

// Drop returns x without its last digits.
func (x Int) Drop(digits int, how Rounding) Int {
	m, negative := x.magnitude(), x.Hi < 0
	kept, rest := magnitude{}, m
	if digits < len(powers) && how == HalfUp {
		kept = m.over(powers[digits])
	} else if digits < len(powers) {
		kept, rest = m.divide(powers[digits])
	}
	if rest != (magnitude{}) && (how == Floor && negative || how == Ceiling && !negative) {
		kept = kept.plus(1)
	}
	x, _ = kept.signed(negative)
	return x
}

// Rescale returns x at another scale, rounded half up, and whether an Int holds it.
func (x Int) Rescale(from, to int) (Int, bool) {
	switch {
	case to == from:
		return x, true
	case to < from:
		return x.Drop(from-to, HalfUp), true
	}
	m, ok := x.magnitude().shifted(to - from)
	x, _ = m.signed(x.Hi < 0)
	return x, ok
}

// Sum returns x+y at a scale no greater than both of theirs, rounded half up, and whether an Int holds it.
func Sum(x Int, xScale int, y Int, yScale, scale int) (Int, bool) {
	exact := max(xScale, yScale)
	a, aOK := x.Rescale(xScale, exact)
	b, bOK := y.Rescale(yScale, exact)
	if sum, ok := a.Add(b); ok && aOK && bOK {
		return sum.Rescale(exact, scale)
	}
	sum := x.bigShifted(exact - xScale)
	return bigOver(sum.Add(sum, y.bigShifted(exact-yScale)), Of(1).bigShifted(exact-scale))
}

// Difference is [Sum] for x-y.
func Difference(x Int, xScale int, y Int, yScale, scale int) (Int, bool) {
	return Sum(x, xScale, y.Neg(), yScale, scale)
}

// Mul returns x*y at a scale no greater than the sum of theirs, rounded half up, and whether an Int holds it.
func Mul(x Int, xScale int, y Int, yScale, scale int) (Int, bool) {
	a, aSmall := x.Int64()
	if b, bSmall := y.Int64(); aSmall && bSmall {
		hi, lo := bits.Mul64(x.Lo, y.Lo)
		return Int{int64(hi) - x.Hi&b - y.Hi&a, lo}.Rescale(xScale+yScale, scale)
	}
	if m, ok := x.magnitude().mul(y.magnitude()); ok {
		product, _ := m.signed(x.Hi^y.Hi < 0)
		return product.Rescale(xScale+yScale, scale)
	}
	return bigOver(new(big.Int).Mul(x.Big(), y.Big()), Of(1).bigShifted(xScale+yScale-scale))
}

// Div returns x/y at a scale, rounded half up, and false if y is zero or no Int holds it.
func Div(x Int, xScale int, y Int, yScale, scale int) (Int, bool) {
	if y == (Int{}) {
		return Int{}, false
	}
	zeros := scale + yScale - xScale
	xZeros, yZeros := max(zeros, 0), max(-zeros, 0)
	m, mOK := x.magnitude().shifted(xZeros)
	n, nOK := y.magnitude().shifted(yZeros)
	if mOK && nOK {
		return m.over(n).signed(x.Hi^y.Hi < 0)
	}
	return bigOver(x.bigShifted(xZeros), y.bigShifted(yZeros))
}

// Mod returns the remainder of x/y, with the sign of x, at a scale, and false if y is zero or no Int holds it.
func Mod(x Int, xScale int, y Int, yScale, scale int) (rest Int, ok bool) {
	if y == (Int{}) {
		return Int{}, false
	}
	exact := max(xScale, yScale)
	m, mOK := x.magnitude().shifted(exact - xScale)
	n, nOK := y.magnitude().shifted(exact - yScale)
	if mOK && nOK {
		_, m = m.divide(n)
		rest, _ = m.signed(x.Hi < 0)
	} else { // it is no greater than either, and one of them has this scale already
		rest, _ = FromBig(new(big.Int).Rem(x.bigShifted(exact-xScale), y.bigShifted(exact-yScale)))
	}
	return rest.Rescale(exact, scale)
}
