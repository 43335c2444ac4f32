package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
)

// Decimal is an exact number with its display scale, or NaN or an infinity.
// One of up to 38 digits is worked on without allocating. The zero value is 0.
type Decimal struct {
	// The magnitude is mag / 10^scale, or big / 10^scale if mag cannot hold it. big is never written.
	mag   uint128
	big   *big.Int
	scale int32
	class decimalClass
}

// decimalClass is in the order of the values. Zero is nonNegative.
type decimalClass int8

const (
	minusInfinity decimalClass = iota - 2
	negative
	nonNegative
	plusInfinity
	notANumber
)

// The most digits that a numeric has after and before the point.
const (
	MaxDecimalScale     = 16383
	MaxDecimalIntDigits = 131072
)

// DecimalNaN returns NaN.
func DecimalNaN() Decimal { return Decimal{class: notANumber} }

// DecimalInf returns the infinity of that sign.
func DecimalInf(sign int) Decimal {
	if sign < 0 {
		return Decimal{class: minusInfinity}
	}
	return Decimal{class: plusInfinity}
}

// NewDecimal returns unscaled / 10^scale. The scale is not negative.
func NewDecimal(unscaled int64, scale int) Decimal {
	sign := unscaled >> 63
	return Decimal{mag: uint128{lo: uint64(unscaled ^ sign - sign)}, scale: int32(scale), class: decimalClass(sign)}
}

// NewDecimal128 returns the two's-complement integer hi:lo over 10^scale.
func NewDecimal128(hi int64, lo uint64, scale int) Decimal {
	mag := uint128{uint64(hi), lo}
	if hi < 0 {
		mag = uint128{}.sub(mag)
	}
	return smallDecimal(mag, hi < 0, scale)
}

// NewDecimalBig returns unscaled / 10^scale, where scale may be negative. It keeps no reference to unscaled.
func NewDecimalBig(unscaled *big.Int, scale int) Decimal {
	if scale < 0 {
		return bigDecimal(new(big.Int).Mul(unscaled, bigPow10(-scale)), 0)
	}
	return bigDecimal(new(big.Int).Set(unscaled), scale)
}

func smallDecimal(mag uint128, neg bool, scale int) Decimal {
	d := Decimal{mag: mag, scale: int32(scale)}
	if neg && !mag.isZero() {
		d.class = negative
	}
	return d
}

// bigDecimal takes over the signed n.
func bigDecimal(n *big.Int, scale int) Decimal {
	d := Decimal{scale: int32(scale)}
	if n.Sign() < 0 {
		d.class = negative
	}
	if n.BitLen() > 128 {
		d.big = n.Abs(n)
		return d
	}
	var b [16]byte
	n.FillBytes(b[:])
	d.mag = uint128{binary.BigEndian.Uint64(b[:]), binary.BigEndian.Uint64(b[8:])}
	return d
}

// Unscaled returns a new integer: the finite d times 10^d.Scale().
func (d Decimal) Unscaled() *big.Int {
	var n *big.Int
	if d.big != nil {
		n = new(big.Int).Set(d.big)
	} else {
		n = d.mag.toBig()
	}
	if d.class == negative {
		n.Neg(n)
	}
	return n
}

// bigAt returns a new integer: d * 10^scale, for a scale no less than d's.
func (d Decimal) bigAt(scale int) *big.Int {
	n := d.Unscaled()
	if scale > d.Scale() {
		n.Mul(n, bigPow10(scale-d.Scale()))
	}
	return n
}

// smallAt is bigAt for the magnitude, if it fits.
func (d Decimal) smallAt(scale int) (uint128, bool) {
	mag, ok := d.mag.shift(scale - d.Scale())
	return mag, ok && d.big == nil
}

// The encoding is a little-endian 16-bit header, and then the magnitude: one or two
// little-endian words, or more than 16 big-endian bytes. Any other class is one byte.
const (
	headerSize     = 2
	headerNegative = 1 << 15
)

// DecodeDecimal reads what Append wrote. Empty input is zero.
func DecodeDecimal(b []byte) Decimal {
	if len(b) < headerSize+8 {
		if len(b) == 1 {
			return Decimal{class: decimalClass(b[0])}
		}
		return Decimal{}
	}
	header := binary.LittleEndian.Uint16(b)
	d := Decimal{scale: int32(header &^ headerNegative), class: decimalClass(int16(header) >> 15)}
	switch b = b[headerSize:]; len(b) {
	case 16:
		d.mag.hi = binary.LittleEndian.Uint64(b[8:])
		fallthrough
	case 8:
		d.mag.lo = binary.LittleEndian.Uint64(b)
	default:
		d.big = new(big.Int).SetBytes(b)
	}
	return d
}

// Append appends d's encoding, which keeps its display scale.
func (d Decimal) Append(dst []byte) []byte {
	if !d.IsFinite() {
		return append(dst, byte(d.class))
	}
	dst = binary.LittleEndian.AppendUint16(dst, uint16(d.scale)|uint16(d.class)&headerNegative)
	if d.big != nil {
		return append(dst, d.big.Bytes()...)
	}
	dst = binary.LittleEndian.AppendUint64(dst, d.mag.lo)
	if d.mag.hi != 0 {
		dst = binary.LittleEndian.AppendUint64(dst, d.mag.hi)
	}
	return dst
}

// IsFinite reports whether d is neither NaN nor an infinity.
func (d Decimal) IsFinite() bool { return d.class == nonNegative || d.class == negative }

// IsNaN reports whether d is NaN.
func (d Decimal) IsNaN() bool { return d.class == notANumber }

// IsInf reports whether d is an infinity.
func (d Decimal) IsInf() bool { return d.class == plusInfinity || d.class == minusInfinity }

// IsZero reports whether d equals 0.
func (d Decimal) IsZero() bool { return d.class == nonNegative && d.big == nil && d.mag.isZero() }

// Scale returns the number of decimals that d shows.
func (d Decimal) Scale() int { return int(d.scale) }

// Sign returns -1, 0 or 1. NaN is positive.
func (d Decimal) Sign() int {
	switch {
	case d.class < nonNegative:
		return -1
	case d.IsZero():
		return 0
	}
	return 1
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	if !d.IsNaN() && !d.IsZero() {
		d.class = -1 - d.class
	}
	return d
}

// Abs returns |d|.
func (d Decimal) Abs() Decimal {
	if d.class < nonNegative {
		return d.Neg()
	}
	return d
}

// Narrow returns d as unscaled / 10^scale at its display scale, if that fits.
func (d Decimal) Narrow() (unscaled int64, scale int, ok bool) {
	sign := int64(d.class)
	unscaled = int64(d.mag.lo) ^ sign - sign
	if d.mag.hi != 0 || d.big != nil || unscaled>>63 != sign {
		return 0, 0, false
	}
	return unscaled, int(d.scale), true
}

// Int128 returns d * 10^d.Scale() as a two's-complement integer, if that fits.
func (d Decimal) Int128() (hi int64, lo uint64, ok bool) {
	mag := d.mag
	if d.class == negative {
		mag = uint128{}.sub(mag)
	}
	return int64(mag.hi), mag.lo, d.big == nil && int64(mag.hi)>>63 == int64(d.class)
}

// Int64 returns d rounded to an integer, if that fits.
func (d Decimal) Int64() (int64, bool) {
	n, _, ok := d.Round(0, HalfAwayFromZero).Narrow()
	return n, ok
}

// Floor returns the greatest integer at most d * 10^scale, and whether that is exact. A result
// beyond int64 (NaN is above everything) is clamped to the nearest extreme, and is not exact.
func (d Decimal) Floor(scale int) (floor int64, exact bool) {
	rounded := d.Round(scale, TowardMinusInfinity)
	floor, _, ok := rounded.Narrow()
	switch {
	case ok:
		return floor, scale >= d.Scale() || rounded.Cmp(d) == 0
	case d.Sign() < 0:
		return math.MinInt64, false
	}
	return math.MaxInt64, false
}

// Reduce returns d without trailing zeros after the point.
func (d Decimal) Reduce() Decimal {
	if d.big != nil {
		digits := d.appendDigits(nil)
		return d.Round(d.Scale()-min(d.Scale(), len(digits)-len(trimZeros(digits))), TowardZero)
	}
	for d.scale > 0 && d.mag.hi != 0 {
		q, r := d.mag.divMod(pow10[1])
		if r.lo != 0 {
			return d
		}
		d.mag, d.scale = q, d.scale-1
	}
	for d.scale > 0 && d.mag.lo%10 == 0 {
		d.mag.lo, d.scale = d.mag.lo/10, d.scale-1
	}
	return d
}

// IsInteger reports whether d is finite and has no fraction.
func (d Decimal) IsInteger() bool { return d.IsFinite() && d.Reduce().scale == 0 }

// Cmp orders d and e. NaN equals itself and is the greatest.
func (d Decimal) Cmp(e Decimal) int {
	if d.class != e.class || !d.IsFinite() {
		return cmp.Compare(d.class, e.class)
	}
	scale := max(d.Scale(), e.Scale())
	a, okA := d.smallAt(scale)
	b, okB := e.smallAt(scale)
	switch {
	case !okA || !okB:
		return d.bigAt(scale).Cmp(e.bigAt(scale))
	case a == b:
		return 0
	case a.less(b) == (d.class == negative):
		return 1
	}
	return -1
}

// IntDigits returns n such that 10^(n-1) <= |d| < 10^n, for a finite d that is not zero.
func (d Decimal) IntDigits() int {
	if d.big == nil {
		return d.mag.digits() - d.Scale()
	}
	n := int(float64(d.big.BitLen()) * (math.Ln2 / math.Ln10))
	if d.big.Cmp(bigPow10(n)) >= 0 {
		n++
	}
	return n - d.Scale()
}

// Weight describes the finite d in base 10000, on which PostgreSQL's choices of scale
// rest: it returns the leading digit and its power. Both are 0 for zero.
func (d Decimal) Weight() (weight, leading int) {
	if d.IsZero() {
		return 0, 0
	}
	weight = (d.IntDigits() - 1) >> 2
	d.scale += int32(4 * weight)
	switch {
	case d.big != nil || d.mag.hi != 0 || d.scale > maxPow64:
	case d.scale < 0:
		return weight, int(d.mag.lo * pow10[-d.scale].lo)
	default:
		return weight, int(d.mag.lo / pow10[d.scale].lo)
	}
	return weight, int(d.Round(0, TowardZero).mag.lo)
}
