package decimal

import (
	"encoding/binary"
	"math/big"
	"math/bits"

	"github.com/weir/weir/internal/sql/types"
)

// A magnitude is an unsigned 128-bit integer.
type magnitude struct{ hi, lo uint64 }

var powers = func() (p [types.MaxDigits + 1]magnitude) {
	p[0].lo = 1
	for i := 1; i < len(p); i++ {
		p[i], _ = p[i-1].mul(magnitude{lo: 10})
	}
	return p
}()

func (x Int) magnitude() magnitude {
	x = x.Abs()
	return magnitude{uint64(x.Hi), x.Lo}
}

// signed returns m or -m, and whether 127 bits hold m.
func (m magnitude) signed(negative bool) (Int, bool) {
	x := Int{int64(m.hi), m.lo}
	if negative {
		return x.Neg(), x.Hi >= 0
	}
	return x, x.Hi >= 0
}

func (m magnitude) less(n magnitude) bool { return m.hi < n.hi || m.hi == n.hi && m.lo < n.lo }

func (m magnitude) plus(n uint64) magnitude {
	lo, carry := bits.Add64(m.lo, n, 0)
	return magnitude{m.hi + carry, lo}
}

func (m magnitude) minus(n magnitude) magnitude {
	lo, borrow := bits.Sub64(m.lo, n.lo, 0)
	return magnitude{m.hi - n.hi - borrow, lo}
}

// mul returns m*n, and whether 127 bits hold it.
func (m magnitude) mul(n magnitude) (magnitude, bool) {
	if n.hi != 0 {
		m, n = n, m
	}
	hi, lo := bits.Mul64(m.lo, n.lo)
	over, cross := bits.Mul64(m.hi, n.lo)
	hi, carry := bits.Add64(hi, cross, 0)
	return magnitude{hi, lo}, n.hi|over|carry|hi>>63 == 0
}

// shifted returns m with some more zeros, and whether 127 bits hold it.
func (m magnitude) shifted(zeros int) (magnitude, bool) {
	if zeros >= len(powers) {
		return m, m == magnitude{}
	}
	return m.mul(powers[zeros])
}

func (m magnitude) divide(n magnitude) (quotient, rest magnitude) {
	switch {
	case m.hi|n.hi == 0:
		return magnitude{lo: m.lo / n.lo}, magnitude{lo: m.lo % n.lo}
	case n.hi == 0:
		lo, r := bits.Div64(m.hi%n.lo, m.lo, n.lo)
		return magnitude{m.hi / n.lo, lo}, magnitude{lo: r}
	}
	// The top 64 bits of n give an estimate that is right, or one too low.
	zeros := uint(bits.LeadingZeros64(n.hi))
	q, _ := bits.Div64(m.hi>>1, m.hi<<63|m.lo>>1, n.hi<<zeros|n.lo>>(64-zeros))
	quotient.lo = max(q>>(63-zeros), 1) - 1
	product, _ := n.mul(quotient)
	if rest = m.minus(product); !rest.less(n) {
		return quotient.plus(1), rest.minus(n)
	}
	return quotient, rest
}

// over returns m/n, rounded half up.
func (m magnitude) over(n magnitude) magnitude {
	quotient, rest := m.divide(n)
	if !rest.less(n.minus(rest)) {
		return quotient.plus(1)
	}
	return quotient
}

// Big returns x as a big.Int.
func (x Int) Big() *big.Int {
	n := big.NewInt(x.Hi)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(x.Lo))
}

// FromBig returns n, and whether an Int holds it.
func FromBig(n *big.Int) (Int, bool) {
	if n.BitLen() > 127 {
		return Int{}, false
	}
	var b [16]byte
	n.FillBytes(b[:])
	return magnitude{binary.BigEndian.Uint64(b[:]), binary.BigEndian.Uint64(b[8:])}.signed(n.Sign() < 0)
}

// bigShifted returns x with some more zeros.
func (x Int) bigShifted(zeros int) *big.Int {
	n := big.NewInt(10)
	return n.Exp(n, big.NewInt(int64(zeros)), nil).Mul(n, x.Big())
}

// bigOver returns m/n rounded half up, and whether an Int holds it.
func bigOver(m, n *big.Int) (Int, bool) {
	quotient, rest := new(big.Int).QuoRem(m, n, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(n) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(m.Sign()*n.Sign())))
	}
	return FromBig(quotient)
}
