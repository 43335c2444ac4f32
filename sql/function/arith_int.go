package function

import (
	"math"
	"math/bits"

	"github.com/winnowdb/winnow/sql/simd"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	for i, left := range intTypes {
		for j, right := range intTypes {
			args, result := takes(left, right), intTypes[max(i, j)]
			operator("+", args, result, intLoop(addWords)).monotone()
			operator("-", args, result, intLoop(subtractWords)).monotoneWith(constantArgument(1))
			operator("*", args, result, intLoop(multiplyWords))
			operator("/", args, result, loop(divideInts, true)).safeWith(safeDivisor)
		}
		operator("%", takes(left, left), left, loop(remainderInts, true)).safeWith(safeDivisor)
		scalar("mod", takes(left, left), left, loop(remainderInts, true)).safeWith(safeDivisor)
		operator("+", takes(left), left, identity).monotone()
		operator("-", takes(left), left, loop(negateInts, true))
		operator("@", takes(left), left, loop(absInts, true))
		scalar("abs", takes(left), left, loop(absInts, true))
	}
}

// constantArgument is the MonotoneWith of a function that is monotone in its other argument.
func constantArgument(arg int) func(Env, []*types.Value) bool {
	return func(_ Env, args []*types.Value) bool { return args[arg] != nil }
}

func safeDivisor(args []*types.Value) bool {
	return args[1] != nil && args[1].Word != 0 && args[1].Word != -1
}

// intLoop makes a kernel of a loop that reports whether its results fit 64 bits.
func intLoop(words func(out, a, b []int64) bool) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		return checkInts(out, words(out.Words, args[0].Words, args[1].Words))
	}, true)
}

// checkInts fails unless the results fit 64 bits, and then also their type.
func checkInts(out *vector.Vector, fit bool) error {
	if least, _ := out.Type.IntRange(); fit && least != math.MinInt64 {
		var seen int64
		for _, w := range out.Words {
			seen |= w - least
		}
		fit = uint64(seen) < uint64(-2*least)
	}
	if !fit {
		return outOfRange(out.Type)
	}
	return nil
}

func addWords(out, a, b []int64) (fit bool) {
	a, b = a[:len(out)], b[:len(out)]
	var overflow int64
	for i := range out {
		x, y := a[i], b[i]
		sum := x + y
		out[i] = sum
		overflow |= (x ^ sum) & (y ^ sum)
	}
	return overflow >= 0
}

func subtractWords(out, a, b []int64) (fit bool) {
	a, b = a[:len(out)], b[:len(out)]
	var overflow int64
	for i := range out {
		x, y := a[i], b[i]
		difference := x - y
		out[i] = difference
		overflow |= (x ^ y) & (x ^ difference)
	}
	return overflow >= 0
}

// multiplyWords first only bounds the products by the bits that the factors use, which nearly always settles it.
func multiplyWords(out, a, b []int64) (fit bool) {
	a, b = a[:len(out)], b[:len(out)]
	done, seenA, seenB := simd.Multiply(out, a, b)
	for i := done; i < len(out); i++ {
		x, y := a[i], b[i]
		out[i] = x * y
		seenA |= x
		seenB |= y
	}
	if bitLength(seenA, a)+bitLength(seenB, b) < 63 {
		return true
	}
	var overflow int64
	for i, product := range out {
		overflow |= highProduct(a[i], b[i]) ^ product>>63
	}
	return overflow == 0
}

// bitLength returns an n for which no word's magnitude exceeds 2^n, given the union of their bits.
func bitLength(union int64, words []int64) int {
	if union < 0 {
		union = 0
		for _, w := range words {
			union |= w ^ w>>63
		}
	}
	return bits.Len64(uint64(union))
}

// highProduct returns the upper half of the signed x * y.
func highProduct(x, y int64) int64 {
	high, _ := bits.Mul64(uint64(x), uint64(y))
	return int64(high) - x>>63&y - y>>63&x
}

func checkedAdd(x, y int64) (int64, bool) {
	sum := x + y
	return sum, (x^sum)&(y^sum) >= 0
}

func checkedSubtract(x, y int64) (int64, bool) {
	difference := x - y
	return difference, (x^y)&(x^difference) >= 0
}

func checkedMultiply(x, y int64) (int64, bool) { return x * y, highProduct(x, y) == x*y>>63 }

func divideInts(_ Env, args []*vector.Vector, out *vector.Vector) error {
	a, b := args[0].Words[:out.Len], args[1].Words[:out.Len]
	var overflow int64
	for i, y := range b {
		if y == 0 {
			return types.ErrDivisionByZero
		}
		out.Words[i] = a[i] / y
		// Two negatives give a negative only by overflowing.
		overflow |= a[i] & y & out.Words[i]
	}
	return checkInts(out, overflow >= 0)
}

func remainderInts(_ Env, args []*vector.Vector, out *vector.Vector) error {
	a, b := args[0].Words[:out.Len], args[1].Words[:out.Len]
	for i, y := range b {
		if y == 0 {
			return types.ErrDivisionByZero
		}
		out.Words[i] = a[i] % y
	}
	return nil
}

func negateWords(out, a []int64) (fit bool) {
	var overflow int64
	for i, x := range a[:len(out)] {
		out[i] = -x
		overflow |= x & -x
	}
	return overflow >= 0
}

func absWords(out, a []int64) (fit bool) {
	var overflow int64
	for i, x := range a[:len(out)] {
		out[i] = max(x, -x)
		overflow |= out[i]
	}
	return overflow >= 0
}

func negateInts(_ Env, args []*vector.Vector, out *vector.Vector) error {
	return checkInts(out, negateWords(out.Words, args[0].Words))
}

func absInts(_ Env, args []*vector.Vector, out *vector.Vector) error {
	return checkInts(out, absWords(out.Words, args[0].Words))
}
