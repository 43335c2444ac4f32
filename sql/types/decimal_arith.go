package types

import (
	"math/big"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Errors of arithmetic.
var (
	ErrDivisionByZero  = pgerror.New(pgerror.DivisionByZero, "division by zero")
	ErrDecimalOverflow = pgerror.New(pgerror.NumericValueOutOfRange, "value overflows numeric format")
)

// An inexact result, such as a quotient, gets at least MinSignificantDigits digits and at most MaxResultScale decimals.
const (
	MinSignificantDigits = 16
	MaxResultScale       = 1000
)

// Checked returns d, or an error if it is beyond the range of numeric.
func (d Decimal) Checked() (Decimal, error) {
	if d.scale > MaxDecimalScale ||
		d.big != nil && d.big.BitLen() > 3*MaxDecimalIntDigits && d.IntDigits() > MaxDecimalIntDigits {
		return Decimal{}, ErrDecimalOverflow
	}
	return d, nil
}

// Add returns d + e, at the greater of their scales.
func (d Decimal) Add(e Decimal) (Decimal, error) {
	if !d.IsFinite() || !e.IsFinite() {
		return addSpecial(d, e), nil
	}
	scale := max(d.Scale(), e.Scale())
	a, okA := d.smallAt(scale)
	b, okB := e.smallAt(scale)
	switch {
	case !okA || !okB:
	case d.class == e.class:
		if sum, ok := a.add(b); ok {
			return Decimal{mag: sum, scale: int32(scale), class: d.class}, nil
		}
	case a.less(b):
		return smallDecimal(b.sub(a), e.class == negative, scale), nil
	default:
		return smallDecimal(a.sub(b), d.class == negative, scale), nil
	}
	sum := d.bigAt(scale)
	return bigDecimal(sum.Add(sum, e.bigAt(scale)), scale).Checked()
}

func addSpecial(d, e Decimal) Decimal {
	switch {
	case d.IsFinite():
		return e
	case e.IsFinite() || d.class == e.class:
		return d
	}
	return DecimalNaN()
}

// Sub returns d - e, at the greater of their scales.
func (d Decimal) Sub(e Decimal) (Decimal, error) { return d.Add(e.Neg()) }

// Mul returns d * e, at the sum of their scales.
func (d Decimal) Mul(e Decimal) (Decimal, error) {
	if !d.IsFinite() || !e.IsFinite() {
		if d.IsNaN() || e.IsNaN() || d.IsZero() || e.IsZero() {
			return DecimalNaN(), nil
		}
		return DecimalInf(d.Sign() * e.Sign()), nil
	}
	scale := d.Scale() + e.Scale()
	if mag, ok := d.mag.mul(e.mag); ok && d.big == nil && e.big == nil && scale <= MaxDecimalScale {
		return smallDecimal(mag, d.class != e.class, scale), nil
	}
	product := d.Unscaled()
	product.Mul(product, e.Unscaled())
	return bigDecimal(product, scale).Round(min(scale, MaxDecimalScale), HalfAwayFromZero).Checked()
}

// Div returns d / e, at the scale that PostgreSQL chooses.
func (d Decimal) Div(e Decimal) (Decimal, error) {
	return d.DivAt(e, d.DivScale(e), HalfAwayFromZero)
}

// DivScale returns the scale of d / e.
func (d Decimal) DivScale(e Decimal) int {
	if !d.IsFinite() || !e.IsFinite() {
		return 0
	}
	weightD, leadingD := d.Weight()
	weightE, leadingE := e.Weight()
	weight := weightD - weightE
	if leadingD <= leadingE {
		weight--
	}
	return min(max(MinSignificantDigits-4*weight, d.Scale(), e.Scale()), MaxResultScale)
}

// DivAt returns d / e rounded to a scale that is not negative.
func (d Decimal) DivAt(e Decimal, scale int, mode Rounding) (Decimal, error) {
	switch {
	case d.IsNaN() || e.IsNaN() || d.IsInf() && e.IsInf():
		return DecimalNaN(), nil
	case e.IsZero():
		return Decimal{}, ErrDivisionByZero
	case d.IsInf():
		return DecimalInf(d.Sign() * e.Sign()), nil
	case e.IsInf():
		return Decimal{}, nil
	}
	// The dividend is taken to have scale more decimals than the divisor.
	top := max(d.Scale(), e.Scale()+scale)
	a, okA := d.smallAt(top)
	b, okB := e.smallAt(top - scale)
	if neg := d.class != e.class; okA && okB {
		return smallDecimal(mode.divide(a, b, neg), neg, scale), nil
	}
	return bigDecimal(mode.divideBig(d.bigAt(top), e.bigAt(top-scale)), scale).Checked()
}

// Mod returns the remainder of d / e, which has d's sign.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	switch {
	case d.IsNaN() || e.IsNaN():
		return DecimalNaN(), nil
	case e.IsZero():
		return Decimal{}, ErrDivisionByZero
	case d.IsInf():
		return DecimalNaN(), nil
	case e.IsInf():
		return d, nil
	}
	scale := max(d.Scale(), e.Scale())
	a, okA := d.smallAt(scale)
	b, okB := e.smallAt(scale)
	if okA && okB {
		_, remainder := a.divMod(b)
		return smallDecimal(remainder, d.class == negative, scale), nil
	}
	n := d.bigAt(scale)
	return bigDecimal(n.Rem(n, e.bigAt(scale)), scale), nil
}

// RootAtOwnScale returns the square root of d, which is finite and not negative, rounded to d's scale.
func (d Decimal) RootAtOwnScale() Decimal {
	if n, ok := d.smallAt(2 * d.Scale()); ok && n.hi>>62 == 0 {
		// The root is nearer to the next integer once n exceeds root * (root + 1).
		root := uint128{lo: n.root()}
		if middle, _ := root.mul(uint128{lo: root.lo + 1}); middle.less(n) {
			root.lo++
		}
		return smallDecimal(root, false, d.Scale())
	}
	n := d.bigAt(2*d.Scale() + 2)
	return bigDecimal(n.Sqrt(n), d.Scale()+1).Round(d.Scale(), HalfAwayFromZero)
}

// Rounding says what becomes of the digits that are dropped.
type Rounding uint8

// The ways of round, trunc, floor and ceil.
const (
	HalfAwayFromZero Rounding = iota
	TowardZero
	TowardMinusInfinity
	TowardPlusInfinity
)

// grows reports whether an inexact result's magnitude is rounded up.
func (r Rounding) grows(neg, halfOrMore bool) bool {
	switch r {
	case HalfAwayFromZero:
		return halfOrMore
	case TowardMinusInfinity:
		return neg
	case TowardPlusInfinity:
		return !neg
	}
	return false
}

func (r Rounding) divide(a, b uint128, neg bool) uint128 {
	quotient, remainder := a.divMod(b)
	if !remainder.isZero() && r.grows(neg, !remainder.less(b.sub(remainder))) {
		quotient, _ = quotient.add(pow10[0])
	}
	return quotient
}

// divideBig overwrites a.
func (r Rounding) divideBig(a, b *big.Int) *big.Int {
	sign := a.Sign() * b.Sign()
	quotient, remainder := a.QuoRem(a, b, new(big.Int))
	if remainder.Sign() != 0 && r.grows(sign < 0, remainder.Lsh(remainder, 1).CmpAbs(b) >= 0) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}

// Round returns d with scale decimals. A negative scale rounds before the point, and shows no decimals.
func (d Decimal) Round(scale int, mode Rounding) Decimal {
	if !d.IsFinite() {
		return d
	}
	neg := d.class == negative
	switch drop := d.Scale() - scale; {
	case drop <= 0:
	case d.big == nil && drop <= maxPow128:
		d = smallDecimal(mode.divide(d.mag, pow10[drop], neg), neg, scale)
	default:
		d = bigDecimal(mode.divideBig(d.Unscaled(), bigPow10(drop)), scale)
	}
	if scale = max(scale, 0); scale == d.Scale() {
		return d
	}
	if mag, ok := d.smallAt(scale); ok {
		return Decimal{mag: mag, scale: int32(scale), class: d.class}
	}
	return bigDecimal(d.bigAt(scale), scale)
}

// PrecisionScale returns the modifiers of a numeric type, if it has them.
func (t Type) PrecisionScale() (precision, scale int, ok bool) {
	if t.OID != OIDNumeric || t.Mod < 4 {
		return 0, 0, false
	}
	mod := int(t.Mod - 4)
	return mod >> 16, (mod&0x7ff ^ 1024) - 1024, true
}

// Fit rounds d for the numeric type t, and fails if it has too many digits.
func (d Decimal) Fit(t Type) (Decimal, error) {
	precision, scale, ok := t.PrecisionScale()
	if !ok || d.IsNaN() {
		return d, nil
	}
	d = d.Round(scale, HalfAwayFromZero)
	if d.IsFinite() && (d.IsZero() || d.IntDigits() <= precision-scale) {
		return d, nil
	}
	err := pgerror.New(pgerror.NumericValueOutOfRange, "numeric field overflow")
	const field = "A field with precision %d, scale %d "
	switch {
	case d.IsInf():
		return d, err.WithDetail(field+"cannot hold an infinite value.", precision, scale)
	case precision == scale:
		return d, err.WithDetail(field+"must round to an absolute value less than 1.", precision, scale)
	}
	return d, err.WithDetail(field+"must round to an absolute value less than 10^%d.", precision, scale, precision-scale)
}
