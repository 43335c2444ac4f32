package function

import (
	"math/bits"

	"github.com/winnowdb/winnow/sql/simd"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	one, two := takes(types.Numeric), takes(types.Numeric, types.Numeric)
	operator("+", two, types.Numeric, narrowOrWide(addNarrow(1), wideLoop(types.Decimal.Add)))
	operator("-", two, types.Numeric, narrowOrWide(addNarrow(-1), wideLoop(types.Decimal.Sub)))
	operator("*", two, types.Numeric, narrowOrWide(multiplyNarrow, wideLoop(types.Decimal.Mul)))
	operator("/", two, types.Numeric, wideLoop(types.Decimal.Div))
	operator("%", two, types.Numeric, wideLoop(types.Decimal.Mod)).safeWith(nonZeroNumericDivisor)
	scalar("mod", two, types.Numeric, wideLoop(types.Decimal.Mod)).safeWith(nonZeroNumericDivisor)
	operator("+", one, types.Numeric, identity).monotone()
	operator("-", one, types.Numeric, narrowOrWide(atSameScale(negateWords), pure1(types.Decimal.Neg)))
	abs := narrowOrWide(atSameScale(absWords), pure1(types.Decimal.Abs))
	operator("@", one, types.Numeric, abs)
	scalar("abs", one, types.Numeric, abs)
}

func nonZeroNumericDivisor(args []*types.Value) bool {
	return args[1] != nil && !args[1].Decimal().IsZero()
}

// narrowKernel computes a narrow numeric from arguments that are not wide, unless some row may not fit.
type narrowKernel func(args []*vector.Vector, out *vector.Vector) (fit bool)

// narrowOrWide tries narrow on each batch, and redoes it with wide if it must.
func narrowOrWide(narrow narrowKernel, wide body) body {
	return stateful(func() Kernel {
		redo := wide.newKernel()
		return func(env Env, args []*vector.Vector, out *vector.Vector) error {
			if !args[0].Wide && !args[len(args)-1].Wide && narrow(args, out) {
				return nil
			}
			out.Scale = 0
			return redo(env, args, out)
		}
	}, wide.canFail)
}

// wideLoop is try2 for numerics, with one call per value.
func wideLoop(f func(a, b types.Decimal) (types.Decimal, error)) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		a, b := args[0], args[1]
		for i := range out.Len {
			d, err := f(a.Decimal(i), b.Decimal(i))
			if err != nil {
				return err
			}
			out.SetDecimal(i, d)
		}
		out.Narrow()
		return nil
	}, true)
}

func atSameScale(words func(out, a []int64) bool) narrowKernel {
	return func(args []*vector.Vector, out *vector.Vector) bool {
		out.Scale = args[0].Scale
		return words(out.Words, args[0].Words)
	}
}

func multiplyNarrow(args []*vector.Vector, out *vector.Vector) bool {
	a, b := args[0], args[1]
	out.Scale = a.Scale + b.Scale
	return out.Scale <= types.MaxDecimalScale && multiplyWords(out.Words, a.Words, b.Words)
}

// addNarrow returns the kernel of a + sign * b.
func addNarrow(sign int64) narrowKernel {
	return func(args []*vector.Vector, out *vector.Vector) bool {
		a, b := args[0], args[1]
		out.Scale = max(a.Scale, b.Scale)
		if out.Scale-min(a.Scale, b.Scale) > types.MaxNarrowPower {
			return false
		}
		factorA, factorB := types.Pow10(out.Scale-a.Scale), sign*types.Pow10(out.Scale-b.Scale)
		switch {
		case a.Const:
			constant, fit := checkedMultiply(a.Words[0], factorA)
			return fit && scaleAndShift(out.Words, b.Words, factorB, constant)
		case b.Const:
			constant, fit := checkedMultiply(b.Words[0], factorB)
			return fit && scaleAndShift(out.Words, a.Words, factorA, constant)
		case a.Scale != b.Scale:
			return addScaled(out.Words, a.Words, b.Words, factorA, factorB)
		case sign < 0:
			return subtractWords(out.Words, a.Words, b.Words)
		}
		return addWords(out.Words, a.Words, b.Words)
	}
}

// safeTerm reports whether a number of that bitLength, times factor, is small enough that two such can be added.
func safeTerm(length int, factor int64) bool {
	return length+bits.Len64(uint64(factor^factor>>63)) < 62
}

// scaleAndShift computes a * factor + constant.
func scaleAndShift(out, a []int64, factor, constant int64) (fit bool) {
	done, seen := simd.Scale(out, a, factor, constant)
	for i, x := range a[done:len(out)] {
		out[done+i] = x*factor + constant
		seen |= x
	}
	return safeTerm(bitLength(seen, a), factor) && safeTerm(0, constant)
}

// addScaled computes a * factorA + b * factorB.
func addScaled(out, a, b []int64, factorA, factorB int64) (fit bool) {
	a, b = a[:len(out)], b[:len(out)]
	var seenA, seenB int64
	for i := range out {
		x, y := a[i], b[i]
		out[i] = x*factorA + y*factorB
		seenA |= x
		seenB |= y
	}
	return safeTerm(bitLength(seenA, a), factorA) && safeTerm(bitLength(seenB, b), factorB)
}

// roundNarrow is Decimal.Round from one narrow vector to another, if it can be.
func roundNarrow(in, out *vector.Vector, scale int, mode types.Rounding) (fit bool) {
	drop := in.Scale - scale
	if in.Wide || scale < 0 || scale > types.MaxResultScale || max(drop, -drop) > types.MaxNarrowPower {
		return false
	}
	if out.Scale = scale; drop <= 0 {
		return scaleAndShift(out.Words, in.Words, types.Pow10(-drop), 0)
	}
	// A remainder beyond up or down moves the truncated quotient that way.
	unit := types.Pow10(drop)
	up, down := unit, -unit
	switch mode {
	case types.HalfAwayFromZero:
		up, down = unit/2-1, 1-unit/2
	case types.TowardPlusInfinity:
		up = 0
	case types.TowardMinusInfinity:
		down = 0
	}
	for i, w := range in.Words {
		quotient, rest := w/unit, w%unit
		out.Words[i] = quotient + boolWord(rest > up) - boolWord(rest < down)
	}
	return true
}
