package function

import (
	"math/big"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	one, two := takes(types.Numeric), takes(types.Numeric, types.Numeric)
	scalar("ceil", one, types.Numeric, roundToWhole(types.TowardPlusInfinity)).monotone().alias("ceiling")
	scalar("floor", one, types.Numeric, roundToWhole(types.TowardMinusInfinity)).monotone()
	scalar("round", one, types.Numeric, roundToWhole(types.HalfAwayFromZero)).monotone()
	scalar("trunc", one, types.Numeric, roundToWhole(types.TowardZero)).monotone()
	scalar("round", takes(types.Numeric, types.Int4), types.Numeric, roundToScale(types.HalfAwayFromZero)).monotoneWith(constantArgument(1))
	scalar("trunc", takes(types.Numeric, types.Int4), types.Numeric, roundToScale(types.TowardZero)).monotoneWith(constantArgument(1)).infallible()
	scalar("sign", one, types.Numeric, pure1(func(d types.Decimal) types.Decimal {
		if d.IsNaN() {
			return d
		}
		return types.NewDecimal(int64(d.Sign()), 0)
	})).monotone()
	scalar("div", two, types.Numeric, wideLoop(divideWhole))
	scalar("gcd", two, types.Numeric, pure2(numericGCD))
	scalar("lcm", two, types.Numeric, wideLoop(numericLCM))
	scalar("scale", one, types.Int4, try1(scaleOf)).infallible()
	scalar("min_scale", one, types.Int4, try1(func(d types.Decimal) (int64, error) { return scaleOf(d.Reduce()) })).infallible()
	scalar("trim_scale", one, types.Numeric, pure1(types.Decimal.Reduce)).monotone()
}

// roundToWhole can fail only by carrying into a digit beyond the last that a numeric can have.
func roundToWhole(mode types.Rounding) body {
	b := narrowOrWide(func(args []*vector.Vector, out *vector.Vector) bool {
		return roundNarrow(args[0], out, 0, mode)
	}, try1(func(d types.Decimal) (types.Decimal, error) { return d.Round(0, mode).Checked() }))
	b.canFail = mode != types.TowardZero
	return b
}

func roundToScale(mode types.Rounding) body {
	return narrowOrWide(func(args []*vector.Vector, out *vector.Vector) bool {
		return args[1].Const && roundNarrow(args[0], out, int(args[1].Words[0]), mode)
	}, try2(func(d types.Decimal, scale int64) (types.Decimal, error) {
		return d.Round(int(min(max(scale, -types.MaxDecimalIntDigits-1), types.MaxDecimalScale)), mode).Checked()
	}))
}

func scaleOf(d types.Decimal) (int64, error) {
	if !d.IsFinite() {
		return 0, errNull
	}
	return int64(d.Scale()), nil
}

func divideWhole(a, b types.Decimal) (types.Decimal, error) { return a.DivAt(b, 0, types.TowardZero) }

func numericGCD(a, b types.Decimal) types.Decimal {
	if !a.IsFinite() || !b.IsFinite() {
		return types.DecimalNaN()
	}
	scale := max(a.Scale(), b.Scale())
	x, y := a.Round(scale, types.TowardZero).Unscaled(), b.Round(scale, types.TowardZero).Unscaled()
	return types.NewDecimalBig(new(big.Int).GCD(nil, nil, x, y), scale)
}

func numericLCM(a, b types.Decimal) (types.Decimal, error) {
	divisor := numericGCD(a, b)
	if divisor.IsZero() {
		return divisor, nil
	}
	times, err := divideWhole(a, divisor)
	if err != nil {
		return times, err
	}
	multiple, err := times.Mul(b)
	return multiple.Abs().Round(divisor.Scale(), types.TowardZero), err
}
