package types

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// FloatDigits returns how many decimal digits a float type is sure to keep.
func (t Type) FloatDigits() int {
	if t.OID == OIDFloat4 {
		return 6
	}
	return 15
}

func (t Type) floatBits() int {
	if t.OID == OIDFloat4 {
		return 32
	}
	return 64
}

// ParseFloat is the input function of the float type t.
func ParseFloat(t Type, text string) (float64, error) {
	s := trimSpace(text)
	unsigned, _ := cutSign(s)
	if strings.EqualFold(unsigned, "nan") {
		return math.NaN(), nil
	}
	exponentMarks := "eE"
	if len(unsigned) > 2 && unsigned[1]|0x20 == 'x' {
		if exponentMarks = "pP"; !strings.ContainsAny(s, exponentMarks) {
			s += "p0"
		}
	}
	f, err := strconv.ParseFloat(s, t.floatBits())
	if errors.Is(err, strconv.ErrSyntax) || strings.Contains(s, "_") {
		return 0, invalidInput(t, text)
	}
	underflow := false
	if f == 0 {
		i := strings.IndexAny(s, exponentMarks)
		if i < 0 {
			i = len(s)
		}
		underflow = strings.Trim(s[:i], "+-0.xX") != ""
	}
	if err != nil || underflow {
		return 0, pgerror.New(pgerror.NumericValueOutOfRange, `"%s" is out of range for type %s`, trimSpace(text), t)
	}
	return f, nil
}

// appendFloat appends the shortest text that reads back as f or, if extraDigits is not positive, a rounded one.
func appendFloat(dst []byte, t Type, f float64, extraDigits int) []byte {
	size, magnitude := t.floatBits(), math.Abs(f)
	switch {
	case f != f:
		return append(dst, "NaN"...)
	case math.IsInf(f, 0):
		return DecimalInf(int(math.Copysign(1, f))).AppendText(dst)
	case extraDigits <= 0:
		return strconv.AppendFloat(dst, f, 'g', max(t.FloatDigits()+extraDigits, 1), 64)
	}
	least := 1e-4
	if size == 32 {
		least = float64(float32(least))
	}
	if f == 0 || magnitude >= least && magnitude < math.Pow10(t.FloatDigits()) {
		return strconv.AppendFloat(dst, f, 'f', -1, size)
	}
	out := strconv.AppendFloat(dst, f, 'e', -1, size)
	// PostgreSQL does not count on a reader to break a tie toward f, and prints more digits.
	for magnitude > 1 {
		decimals, tie := isTie(out[len(dst):], size)
		if !tie {
			break
		}
		out = strconv.AppendFloat(dst, f, 'e', decimals+1, size)
	}
	return out
}

// isTie reports whether d.ddde+xx lies just between two floats: whether it needs one bit more than they have.
func isTie(text []byte, size int) (decimals int, tie bool) {
	mantissa, exponentText, _ := bytes.Cut(text, []byte("e+"))
	var n uint64
	decimals = -1
	for _, c := range mantissa {
		if isDigit(c) {
			n, decimals = 10*n+uint64(c-'0'), decimals+1
		}
	}
	tieBits := 54
	if size == 32 {
		tieBits = 25
	}
	exponent, _ := strconv.Atoi(string(exponentText))
	n >>= bits.TrailingZeros64(n)
	for exponent -= decimals; exponent > 0 && bits.Len64(n) <= tieBits; exponent-- {
		n *= 5
	}
	return decimals, exponent == 0 && bits.Len64(n) == tieBits
}
