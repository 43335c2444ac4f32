package function

import (
	"math/big"
	"math/bits"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	for _, t := range intTypes {
		operator("&", takes(t, t), t, wordLoop(func(a, b int64) int64 { return a & b }))
		operator("|", takes(t, t), t, wordLoop(func(a, b int64) int64 { return a | b }))
		operator("#", takes(t, t), t, wordLoop(func(a, b int64) int64 { return a ^ b }))
		operator("~", takes(t), t, pure1(func(a int64) int64 { return ^a }))
		// As in PostgreSQL, the count is taken modulo the width of a register, and bits that leave the type are lost.
		width := 8 * int64(t.Size())
		spare, countMask := 64-width, max(width, 32)-1
		operator("<<", takes(t, types.Int4), t, wordLoop(func(a, n int64) int64 { return a << (n & countMask) << spare >> spare }))
		operator(">>", takes(t, types.Int4), t, wordLoop(func(a, n int64) int64 { return a >> (n & countMask) }))
	}
	for _, t := range takes(types.Int4, types.Int8) {
		_, greatest := t.IntRange()
		fit := func(high, low uint64) (int64, error) {
			if high != 0 || low > uint64(greatest) {
				return 0, outOfRange(t)
			}
			return int64(low), nil
		}
		scalar("gcd", takes(t, t), t, try2(func(a, b int64) (int64, error) { return fit(0, gcd(unsignedAbs(a), unsignedAbs(b))) }))
		scalar("lcm", takes(t, t), t, try2(func(a, b int64) (int64, error) {
			x, y := unsignedAbs(a), unsignedAbs(b)
			return fit(bits.Mul64(x/max(gcd(x, y), 1), y))
		}))
	}
	scalar("factorial", takes(types.Int8), types.Numeric, try1(factorial))
}

// wordLoop is pure2 for integers, with one call per value.
func wordLoop(f func(a, b int64) int64) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		a, b := args[0].Words[:out.Len], args[1].Words[:out.Len]
		for i := range a {
			out.Words[i] = f(a[i], b[i])
		}
		return nil
	}, false)
}

func unsignedAbs(n int64) uint64 { return uint64(max(n, -n)) }

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// maxFactorial is the greatest number whose factorial is a numeric.
const maxFactorial = 32177

func factorial(n int64) (types.Decimal, error) {
	switch {
	case n < 0:
		return types.Decimal{}, pgerror.New(pgerror.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > maxFactorial:
		return types.Decimal{}, types.ErrDecimalOverflow
	}
	return types.NewDecimalBig(new(big.Int).MulRange(1, n), 0), nil
}
