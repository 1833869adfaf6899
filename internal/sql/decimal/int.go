// Package decimal is exact arithmetic on numbers of up to 38 digits.
//
// A value is a 128-bit integer, and its scale is in its type. Nothing here allocates unless
// an intermediate result needs more than 128 bits.
package decimal

import (
	"cmp"
	"math/bits"
)

// An Int is a signed 128-bit integer in two's complement.
type Int struct {
	Hi int64
	Lo uint64
}

// Of returns n as an Int.
func Of(n int64) Int { return Int{n >> 63, uint64(n)} }

// Int64 returns x, and whether an int64 holds it.
func (x Int) Int64() (int64, bool) { return int64(x.Lo), x.Hi == int64(x.Lo)>>63 }

// Compare returns -1, 0 or +1.
func (x Int) Compare(y Int) int { return cmp.Or(cmp.Compare(x.Hi, y.Hi), cmp.Compare(x.Lo, y.Lo)) }

// Neg returns -x.
func (x Int) Neg() Int {
	lo, borrow := bits.Sub64(0, x.Lo, 0)
	return Int{-x.Hi - int64(borrow), lo}
}

// Add returns x+y, and whether 128 bits hold it.
func (x Int) Add(y Int) (Int, bool) {
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	hi := x.Hi + y.Hi + int64(carry)
	return Int{hi, lo}, (hi^x.Hi)&(hi^y.Hi) >= 0
}
