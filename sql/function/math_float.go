package function

import (
	"math"

	"github.com/winnowdb/winnow/sql/function/libm"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	one, two := takes(types.Float8), takes(types.Float8, types.Float8)
	scalar("ceil", one, types.Float8, floatLoop(math.Ceil)).monotone().alias("ceiling")
	scalar("floor", one, types.Float8, floatLoop(math.Floor)).monotone()
	scalar("round", one, types.Float8, floatLoop(math.RoundToEven)).monotone()
	scalar("trunc", one, types.Float8, floatLoop(math.Trunc)).monotone()
	scalar("sign", one, types.Float8, floatLoop(func(x float64) float64 { return float64(boolWord(x > 0) - boolWord(x < 0)) }))

	sqrt := try1(func(x float64) (float64, error) {
		if x < 0 {
			return 0, errNegativeRoot
		}
		return math.Sqrt(x), nil
	})
	scalar("sqrt", one, types.Float8, sqrt)
	operator("|/", one, types.Float8, sqrt)
	scalar("cbrt", one, types.Float8, libmLoop(libm.Cbrt, nil))
	operator("||/", one, types.Float8, libmLoop(libm.Cbrt, nil))
	scalar("power", two, types.Float8, loop(floatPowers, true)).alias("pow")
	operator("^", two, types.Float8, loop(floatPowers, true))
	scalar("exp", one, types.Float8, libmLoop(libm.Exp, func(x, result float64) (float64, error) {
		return checkedFloat(result, math.IsInf(x, 0), math.IsInf(x, 0))
	}))
	positive := func(x, result float64) (float64, error) { return result, checkLogarithm(x == 0, x < 0) }
	scalar("ln", one, types.Float8, libmLoop(libm.Log, positive))
	scalar("log", one, types.Float8, libmLoop(libm.Log10, positive)).alias("log10")
}

var (
	errNegativeRoot = pgerror.New(pgerror.InvalidArgumentForPower, "cannot take square root of a negative number")
	errZeroPower    = pgerror.New(pgerror.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower = pgerror.New(pgerror.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
)

func checkLogarithm(zero, negative bool) error {
	switch {
	case zero:
		return pgerror.New(pgerror.InvalidArgumentForLog, "cannot take logarithm of zero")
	case negative:
		return pgerror.New(pgerror.InvalidArgumentForLog, "cannot take logarithm of a negative number")
	}
	return nil
}

// libmLoop applies f. Then finish, if there is one, sees each argument and result, and may change or refuse it.
func libmLoop(f libm.Unary, finish func(x, result float64) (float64, error)) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) (err error) {
		results, xs := out.Floats(), args[0].Floats()
		f.Map(results, xs)
		for i := 0; finish != nil && err == nil && i < len(results); i++ {
			results[i], err = finish(xs[i], results[i])
		}
		return err
	}, finish != nil)
}

func floatPowers(_ Env, args []*vector.Vector, out *vector.Vector) error {
	results, bases, exponents := out.Floats(), args[0].Floats(), args[1].Floats()
	libm.Pow.Map(results, bases, exponents)
	for i, result := range results {
		x, y := bases[i], exponents[i]
		switch {
		case x == 0 && y < 0:
			return errZeroPower
		case x < 0 && math.Floor(y) < y:
			return errComplexPower
		}
		infinite := math.IsInf(x, 0) || math.IsInf(y, 0)
		if _, err := checkedFloat(result, infinite, infinite || x == 0); err != nil {
			return err
		}
	}
	return nil
}
