package function

import (
	"cmp"
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// Roots, powers and logarithms of numerics. Each estimates the size of its result, chooses
// a scale from that as PostgreSQL does, works with some digits to spare, and rounds.

func init() {
	one, two := takes(types.Numeric), takes(types.Numeric, types.Numeric)
	scalar("sqrt", one, types.Numeric, try1(numericSqrt))
	scalar("exp", one, types.Numeric, try1(numericExp))
	scalar("ln", one, types.Numeric, try1(numericLn))
	scalar("log", two, types.Numeric, wideLoop(numericLog))
	scalar("log", one, types.Numeric, try1(func(x types.Decimal) (types.Decimal, error) {
		return numericLog(types.NewDecimal(10, 0), x)
	})).alias("log10")
	scalar("power", two, types.Numeric, wideLoop(numericPower)).alias("pow")
	operator("^", two, types.Numeric, wideLoop(numericPower))
}

const (
	spareDigits = 12
	roughLog10E = 0.434294481903252
	// maxExpArgument is where exp overflows or vanishes.
	maxExpArgument = 6000
	// maxExactPowerBits bounds the integers with which a whole power is worked out exactly.
	maxExactPowerBits = 1 << 21
)

var decimalOne = types.NewDecimal(1, 0)

// resultScale returns the scale of a result that is about 10^weight.
func resultScale(weight int, args ...types.Decimal) int {
	scale := max(types.MinSignificantDigits-weight, 0)
	for _, d := range args {
		scale = max(scale, d.Scale())
	}
	return min(scale, types.MaxResultScale)
}

// approximation computes with apd to some number of significant digits, and keeps the first error.
type approximation struct{ apd.ErrDecimal }

func approximate(digits int) *approximation {
	return &approximation{apd.MakeErrDecimal(apd.BaseContext.WithPrecision(uint32(max(digits, 0) + spareDigits)))}
}

func toAPD(d types.Decimal) *apd.Decimal {
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(d.Unscaled()), -int32(d.Scale()))
}

func (a *approximation) ln(x types.Decimal) *apd.Decimal { return a.Ln(new(apd.Decimal), toAPD(x)) }

// exp halves x until its series is short, since apd sums only so many terms, and squares the result as often.
func (a *approximation) exp(x *apd.Decimal) *apd.Decimal {
	if !x.IsZero() && int64(x.Exponent)+x.NumDigits() < -100 {
		// apd sizes its series with floats, in which such an x can vanish.
		one := apd.New(1, 0)
		return a.Quo(new(apd.Decimal), a.exp(a.Add(new(apd.Decimal), x, one)), a.exp(one))
	}
	halvings := 0
	if a.Ctx.Precision > 100 {
		halvings = 32
		a.Ctx = a.Ctx.WithPrecision(a.Ctx.Precision + spareDigits)
		x = a.Quo(new(apd.Decimal), x, apd.New(1<<halvings, 0))
	}
	result := a.Exp(new(apd.Decimal), x)
	for range halvings {
		a.Mul(result, result, result)
	}
	return result
}

func (a *approximation) rounded(x *apd.Decimal, scale int) (types.Decimal, error) {
	if a.Err() != nil {
		return types.Decimal{}, pgerror.Unsupported("a power or logarithm of this size and precision")
	}
	d := types.NewDecimalBig(x.Coeff.MathBigInt(), -int(x.Exponent)).Round(scale, types.HalfAwayFromZero)
	if x.Negative {
		d = d.Neg()
	}
	return d.Checked()
}

func numericSqrt(x types.Decimal) (types.Decimal, error) {
	switch {
	case x.Sign() < 0:
		return x, errNegativeRoot
	case !x.IsFinite():
		return x, nil
	}
	weight, _ := x.Weight()
	scale := resultScale(2*weight+1, x)
	square := x.Round(2*(scale+1), types.TowardZero).Unscaled()
	return types.NewDecimalBig(square.Sqrt(square), scale+1).Round(scale, types.HalfAwayFromZero), nil
}

func numericExp(x types.Decimal) (types.Decimal, error) {
	f := x.Float64()
	switch {
	case x.IsInf() && x.Sign() < 0:
		return types.Decimal{}, nil
	case !x.IsFinite():
		return x, nil
	case f >= maxExpArgument:
		return x, types.ErrDecimalOverflow
	case f <= -maxExpArgument:
		return types.NewDecimal(0, types.MaxResultScale), nil
	}
	weight := int(f * roughLog10E)
	scale := resultScale(weight, x)
	a := approximate(weight + scale)
	return a.rounded(a.exp(toAPD(x)), scale)
}

// estimateLn returns about ln(x) for a positive x, and that number's power of ten.
func estimateLn(x types.Decimal) (ln float64, weight int) {
	if x.Cmp(types.NewDecimal(9, 1)) >= 0 && x.Cmp(types.NewDecimal(11, 1)) <= 0 {
		excess, _ := x.Sub(decimalOne)
		if excess.IsZero() {
			return 0, 0
		}
		return math.Log1p(excess.Float64()), excess.IntDigits() - 1
	}
	digits := x.IntDigits()
	ln = math.Log(types.NewDecimalBig(x.Unscaled(), x.Scale()+digits).Float64()) + float64(digits)*math.Ln10
	return ln, int(math.Log10(math.Abs(ln)))
}

func numericLn(x types.Decimal) (types.Decimal, error) {
	if err := checkLogarithm(x.IsZero(), x.Sign() < 0); err != nil || !x.IsFinite() {
		return x, err
	}
	_, weight := estimateLn(x)
	scale := resultScale(weight, x)
	a := approximate(max(weight, 0) + scale)
	return a.rounded(a.ln(x), scale)
}

func numericLog(base, x types.Decimal) (types.Decimal, error) {
	switch err := cmp.Or(checkLogarithm(base.IsZero(), base.Sign() < 0), checkLogarithm(x.IsZero(), x.Sign() < 0)); {
	case base.IsNaN() || x.IsNaN():
		return types.DecimalNaN(), nil
	case err != nil:
		return x, err
	case base.IsInf() || x.IsInf():
		return x.Div(base)
	case base.Cmp(decimalOne) == 0:
		return x, types.ErrDivisionByZero
	}
	_, baseWeight := estimateLn(base)
	_, weight := estimateLn(x)
	scale := resultScale(weight-baseWeight, base, x)
	a := approximate(max(weight-baseWeight, 0) + scale)
	return a.rounded(a.Quo(new(apd.Decimal), a.ln(x), a.ln(base)), scale)
}

func numericPower(base, exponent types.Decimal) (types.Decimal, error) {
	switch {
	case base.IsNaN() && exponent.IsZero(), exponent.IsNaN() && base.Cmp(decimalOne) == 0:
		return decimalOne, nil
	case base.IsNaN() || exponent.IsNaN():
		return types.DecimalNaN(), nil
	case base.IsZero() && exponent.Sign() < 0:
		return base, errZeroPower
	case base.Sign() < 0 && exponent.IsFinite() && !exponent.IsInteger():
		return base, errComplexPower
	}
	power := finitePower
	if base.IsInf() || exponent.IsInf() {
		power = infinitePower
	}
	result, err := power(base.Abs(), exponent)
	if parity, _ := exponent.Mod(types.NewDecimal(2, 0)); base.Sign() < 0 && parity.IsFinite() && !parity.IsZero() {
		result = result.Neg()
	}
	return result, err
}

func infinitePower(base, exponent types.Decimal) (types.Decimal, error) {
	switch base.Cmp(decimalOne) * exponent.Sign() {
	case 1:
		return types.DecimalInf(1), nil
	case -1:
		return types.Decimal{}, nil
	}
	return decimalOne, nil
}

// finitePower takes a base that is not negative.
func finitePower(base, exponent types.Decimal) (types.Decimal, error) {
	n, fits := exponent.Int64()
	whole := fits && n == int64(int32(n)) && exponent.IsInteger()
	scale := resultScale(0, base)
	switch {
	case base.IsZero() && whole:
		return types.NewDecimal(boolWord(n == 0), 0).Round(scale, types.TowardZero), nil
	case base.IsZero():
		return types.NewDecimal(0, types.MinSignificantDigits), nil
	}
	ln, lnWeight := estimateLn(base)
	if ln != 0 {
		// The weight is cut to an integer, so near a power of ten it matters that the estimate is as rough as PostgreSQL's.
		unit := math.Pow10(min(8-lnWeight, 300))
		ln = math.Round(math.Round(ln*unit)*exponent.Float64()) / unit
	}
	weight := ln * roughLog10E
	switch limit := maxExpArgument + 20.0; {
	case weight > types.MaxDecimalIntDigits+1 || !whole && ln > limit:
		return base, types.ErrDecimalOverflow
	case !whole && ln < -limit:
		return types.NewDecimal(0, types.MaxResultScale), nil
	case !whole:
		scale = resultScale(int(weight), base, exponent)
	case weight < float64(-scale-2):
		return types.NewDecimal(0, scale), nil
	default:
		if reduced := base.Reduce(); int64(reduced.Unscaled().BitLen())*max(n, -n) < maxExactPowerBits {
			return wholePower(reduced, n, scale)
		}
	}
	a := approximate(max(int(weight)+scale, 0) + max(-lnWeight, 0) + spareDigits)
	return a.rounded(a.exp(a.Mul(new(apd.Decimal), a.ln(base), toAPD(exponent))), scale)
}

func wholePower(base types.Decimal, n int64, scale int) (types.Decimal, error) {
	times := max(n, -n)
	power := types.NewDecimalBig(new(big.Int).Exp(base.Unscaled(), big.NewInt(times), nil), base.Scale()*int(times))
	if n < 0 {
		return decimalOne.DivAt(power, scale, types.HalfAwayFromZero)
	}
	return power.Round(scale, types.HalfAwayFromZero).Checked()
}
