package types

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// uint128 is the magnitude of most decimals.
type uint128 struct{ hi, lo uint64 }

const (
	maxPow64  = 19
	maxPow128 = 38
)

// pow10 holds the powers of ten that fit.
var pow10 = func() (p [maxPow128 + 1]uint128) {
	p[0].lo = 1
	for i := 1; i < len(p); i++ {
		p[i], _ = p[i-1].mul(uint128{lo: 10})
	}
	return p
}()

// MaxNarrowPower is the greatest n for which 10^n is an int64.
const MaxNarrowPower = 18

// Pow10 returns 10^n for n from 0 to MaxNarrowPower.
func Pow10(n int) int64 { return int64(pow10[:MaxNarrowPower+1][n].lo) }

func (a uint128) isZero() bool { return a.hi|a.lo == 0 }

func (a uint128) less(b uint128) bool { return a.hi < b.hi || a.hi == b.hi && a.lo < b.lo }

func (a uint128) add(b uint128) (sum uint128, ok bool) {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	hi, carry := bits.Add64(a.hi, b.hi, carry)
	return uint128{hi, lo}, carry == 0
}

// sub wraps around, so that zero minus a is a's two's complement.
func (a uint128) sub(b uint128) uint128 {
	lo, borrow := bits.Sub64(a.lo, b.lo, 0)
	hi, _ := bits.Sub64(a.hi, b.hi, borrow)
	return uint128{hi, lo}
}

func (a uint128) mul(b uint128) (product uint128, ok bool) {
	hi, lo := bits.Mul64(a.lo, b.lo)
	if a.hi|b.hi == 0 {
		return uint128{hi, lo}, true
	}
	if b.hi != 0 {
		a, b = b, a
	}
	over, cross := bits.Mul64(a.hi, b.lo)
	hi, carry := bits.Add64(hi, cross, 0)
	return uint128{hi, lo}, b.hi|over|carry == 0
}

// shift returns a * 10^n.
func (a uint128) shift(n int) (uint128, bool) {
	switch {
	case n == 0:
		return a, true
	case n > maxPow128:
		return a, a.isZero()
	}
	return a.mul(pow10[n])
}

func (a uint128) divMod(b uint128) (quotient, remainder uint128) {
	if b.hi == 0 {
		rest := a.hi
		if a.hi >= b.lo {
			quotient.hi, rest = a.hi/b.lo, a.hi%b.lo
		}
		quotient.lo, remainder.lo = bits.Div64(rest, a.lo, b.lo)
		return quotient, remainder
	}
	// Dividing by b's leading 64 bits gives the quotient, or one more.
	n := uint(bits.LeadingZeros64(b.hi))
	q, _ := bits.Div64(a.hi>>1, a.hi<<63|a.lo>>1, b.hi<<n|b.lo>>(64-n))
	if q >>= 63 - n; q != 0 {
		q--
	}
	product, _ := b.mul(uint128{lo: q})
	if remainder = a.sub(product); !remainder.less(b) {
		return uint128{lo: q + 1}, remainder.sub(b)
	}
	return uint128{lo: q}, remainder
}

// root returns the integer square root of a, which is less than 2^126.
func (a uint128) root() uint64 {
	if a.isZero() {
		return 0
	}
	// A step of Newton's method from a close guess gives the root, or one more.
	guess := uint64(math.Sqrt(float64(a.hi)*0x1p64 + float64(a.lo)))
	quotient, _ := bits.Div64(a.hi, a.lo, guess)
	for root := guess/2 + quotient/2 + guess&quotient&1; ; root-- {
		if hi, lo := bits.Mul64(root, root); !a.less(uint128{hi, lo}) {
			return root
		}
	}
}

// digits returns the number of a's decimal digits; zero has none.
func (a uint128) digits() int {
	length := bits.Len64(a.lo)
	if a.hi != 0 {
		length = 64 + bits.Len64(a.hi)
	}
	n := length * 1233 >> 12 // log10(2) is about 1233/4096
	if a.less(pow10[n]) {
		return n
	}
	return n + 1
}

func (a uint128) toBig() *big.Int {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], a.hi)
	binary.BigEndian.PutUint64(b[8:], a.lo)
	return new(big.Int).SetBytes(b[:])
}

func bigPow10(n int) *big.Int {
	if n <= maxPow128 {
		return pow10[n].toBig()
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}
