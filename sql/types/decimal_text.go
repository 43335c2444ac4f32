package types

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// appendDigits appends the digits of d's unscaled magnitude.
func (d Decimal) appendDigits(dst []byte) []byte {
	if d.big != nil {
		return append(dst, d.big.String()...)
	}
	var groups [2]uint64
	n, mag := 0, d.mag
	for ; mag.hi != 0; n++ {
		var rest uint128
		mag, rest = mag.divMod(pow10[maxPow64])
		groups[n] = rest.lo
	}
	dst = strconv.AppendUint(dst, mag.lo, 10)
	for n--; n >= 0; n-- {
		dst = AppendPadded(dst, groups[n], maxPow64)
	}
	return dst
}

// AppendPadded appends n with leading zeros up to width digits.
func AppendPadded(dst []byte, n uint64, width int) []byte {
	dst = appendZeros(dst, width-max(uint128{lo: n}.digits(), 1))
	return strconv.AppendUint(dst, n, 10)
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}

func trimZeros(digits []byte) []byte { return bytes.TrimRight(digits, "0") }

// AppendText appends d as PostgreSQL prints it.
func (d Decimal) AppendText(dst []byte) []byte {
	switch d.class {
	case notANumber:
		return append(dst, "NaN"...)
	case plusInfinity:
		return append(dst, "Infinity"...)
	case minusInfinity:
		return append(dst, "-Infinity"...)
	case negative:
		dst = append(dst, '-')
	}
	var buffer [maxPow128 + 2]byte
	digits := d.appendDigits(buffer[:0])
	whole := len(digits) - d.Scale()
	switch {
	case d.scale == 0:
		return append(dst, digits...)
	case whole <= 0:
		return append(appendZeros(append(dst, '0', '.'), -whole), digits...)
	}
	return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
}

func (d Decimal) String() string { return string(d.AppendText(nil)) }

// AppendNarrowText appends the text of unscaled / 10^scale.
func AppendNarrowText(dst []byte, unscaled int64, scale int) []byte {
	d := NewDecimal(unscaled, scale)
	if scale == 0 || scale > MaxNarrowPower {
		return d.AppendText(dst)
	}
	var buffer [24]byte
	at, n := len(buffer), d.mag.lo
	for range scale {
		at--
		buffer[at], n = '0'+byte(n%10), n/10
	}
	at--
	buffer[at] = '.'
	for more := true; more; more = n != 0 {
		at--
		buffer[at], n = '0'+byte(n%10), n/10
	}
	if unscaled < 0 {
		at--
		buffer[at] = '-'
	}
	return append(dst, buffer[at:]...)
}

// ParseDecimal is the input function of numeric.
func ParseDecimal(text string) (Decimal, error) {
	s, neg := cutSign(trimSpace(text))
	if s == "" {
		return Decimal{}, invalidInput(Numeric, text)
	}
	if s[0] > '9' {
		switch strings.ToLower(trimSpace(text)) {
		case "nan":
			return DecimalNaN(), nil
		case "inf", "+inf", "infinity", "+infinity":
			return DecimalInf(1), nil
		case "-inf", "-infinity":
			return DecimalInf(-1), nil
		}
	}
	whole, s := cutDigits(s)
	fraction := ""
	if s != "" && s[0] == '.' {
		fraction, s = cutDigits(s[1:])
	}
	if whole == "" && fraction == "" || s != "" && s[0]|0x20 != 'e' {
		return Decimal{}, invalidInput(Numeric, text)
	}
	scale := len(fraction)
	if s != "" {
		exponent, err := strconv.ParseInt(trimSpace(s[1:]), 10, 31)
		if err != nil && exponent == 0 {
			return Decimal{}, invalidInput(Numeric, text)
		} else if err != nil {
			return Decimal{}, ErrDecimalOverflow
		}
		scale -= int(exponent)
	}
	return decimalFromDigits(whole, fraction, neg, scale)
}

// decimalFromDigits returns the digits of high and then low, over 10^scale.
func decimalFromDigits(high, low string, neg bool, scale int) (Decimal, error) {
	if high = strings.TrimLeft(high, "0"); high == "" {
		low = strings.TrimLeft(low, "0")
	}
	count := len(high) + len(low)
	switch {
	case scale > MaxDecimalScale || count > 0 && count-scale > MaxDecimalIntDigits:
		return Decimal{}, ErrDecimalOverflow
	case count == 0:
		return NewDecimal(0, max(scale, 0)), nil
	case count > maxPow128:
		n, _ := new(big.Int).SetString(high+low, 10)
		if neg {
			n.Neg(n)
		}
		return NewDecimalBig(n, scale), nil
	}
	var mag uint128
	for _, digits := range [...]string{high, low} {
		for i := range len(digits) {
			mag, _ = mag.mul(uint128{lo: 10})
			mag, _ = mag.add(uint128{lo: uint64(digits[i] - '0')})
		}
	}
	return smallDecimal(mag, neg, scale).Round(max(scale, 0), TowardZero), nil
}

// DecimalFromFloat returns f rounded to that many significant digits, without trailing zeros.
func DecimalFromFloat(f float64, digits int) Decimal {
	switch {
	case f != f:
		return DecimalNaN()
	case math.IsInf(f, 0):
		return DecimalInf(int(math.Copysign(1, f)))
	}
	// Every float is within numeric's range, so this cannot fail.
	d, _ := ParseDecimal(strconv.FormatFloat(f, 'e', digits-1, 64))
	return d.Reduce()
}

// Floats hold integers up to MaxExactInt, and powers of ten up to MaxExactPower, exactly. So
// the quotient of two such is the nearest float.
const (
	MaxExactInt   = 1 << 53
	MaxExactPower = 22
)

// Float64 returns the nearest float.
func (d Decimal) Float64() float64 {
	if n, scale, ok := d.Narrow(); ok && d.mag.lo <= MaxExactInt && scale <= MaxExactPower {
		return float64(n) / math.Pow10(scale)
	}
	// Beyond the range of floats, the infinity that comes with the error is the nearest.
	f, _ := strconv.ParseFloat(string(d.AppendText(make([]byte, 0, 48))), 64)
	return f
}
