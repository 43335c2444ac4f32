package csv

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// decimalMarks is in the order of a profile's scales.
const decimalMarks = ".,"

// anyScale is that of a number which is written without digits.
const anyScale = -1

// number describes a cell that was read with one decimal mark.
type number struct {
	kinds                      kind
	scale, digits, wholeDigits int
}

// observeNumber reports whether the cell is a number with either decimal mark.
func (p *profile) observeNumber(cell []byte, offset int64) bool {
	var buf [64]byte
	var failed kind
	for i, ruledOut := range [...]kind{notDecimalPoint, notDecimalComma} {
		plain, n, ok := respellNumber(buf[:0], cell, decimalMarks[i])
		if !ok {
			failed |= ruledOut
			continue
		}
		if p.kinds |= kindNumber | n.kinds; i == 0 && !bytes.Equal(plain, cell) {
			p.kinds |= kindRespelled
		}
		if n.scale != anyScale {
			p.scales[i] |= 1 << min(n.scale, 63)
		}
		p.digits, p.wholeDigits = max(p.digits, n.digits), max(p.wholeDigits, n.wholeDigits)
	}
	if failed == notDecimalPoint|notDecimalComma {
		return false
	}
	if p.kinds |= failed; failed == 0 && bytes.ContainsAny(cell, decimalMarks) {
		p.number.note(cell, offset)
	}
	return true
}

// respellNumber appends a cell as PostgreSQL spells numbers. It declines those that are more
// likely codes: with leading zeros, or with a plus and the length of a telephone number.
func respellNumber(dst, cell []byte, mark byte) (_ []byte, n number, ok bool) {
	start := len(dst)
	if cell[len(cell)-1] >= utf8.RuneSelf {
		cell = width.Fold.Bytes(cell)
	}
	cell, currency := cutCurrency(cell)
	if currency != 0 && string(cell) == "-" {
		// This is zero in a spreadsheet's accounting format.
		return append(dst, '0'), number{kinds: currency, scale: anyScale}, true
	}
	body, sign := cutSign(cell, &n)
	if currency == 0 && len(body) > 0 {
		body, currency = cutCurrency(body)
	}
	n.kinds |= currency
	if sign == '-' {
		dst = append(dst, '-')
	}
	for _, word := range [...]string{"nan", "inf", "infinity"} {
		if len(body) == len(word) && bytes.EqualFold(body, []byte(word)) {
			return append(dst, word...), number{kinds: notFinite}, word != "nan" || sign == 0
		}
	}
	first := len(dst)
	if dst, body, ok = appendWhole(dst, body, mark, &n); !ok {
		return dst, n, false
	}
	n.wholeDigits = len(dst) - first
	n.digits = len(bytes.TrimLeft(dst[first:], "0"))
	if len(body) > 0 && body[0] == mark {
		fraction := leadingDigits(body[1:])
		if n.scale = len(fraction); n.digits == 0 {
			n.digits -= len(fraction) - len(bytes.TrimLeft(fraction, "0"))
		}
		n.digits, n.kinds = n.digits+n.scale, n.kinds|markKind(rune(mark))
		dst, body, ok = append(append(dst, '.'), fraction...), body[1+len(fraction):], n.scale > 0
	}
	switch {
	case !ok || n.wholeDigits+n.scale == 0:
		return dst, n, false
	case mark == ',' && n.scale == 3 && currency&^inEuros != 0:
		// $1,234 is never a dollar and a bit.
		return dst, n, false
	case len(body) > 0:
		n.kinds |= hasExponent
		dst = append(dst, body...)
		if body[0]|0x20 != 'e' || len(body) < 2 || bytes.IndexByte(body, '_') >= 0 {
			return dst, n, false
		}
		if n.scale == 0 && body[1]-'0' <= 9 && (body[0] == 'E' || n.wholeDigits > 1) {
			n.kinds |= likeCode
		}
		_, err := strconv.ParseFloat(string(dst[start:]), 64)
		return dst, n, err == nil
	case n.scale == 0 && n.digits > 18:
		if _, err := strconv.ParseInt(string(dst[start:]), 10, 64); err != nil {
			n.kinds |= beyondBigint
		}
	}
	return dst, n, sign != '+' || n.scale > 0 || n.digits < 7
}

var currencySigns = [...]string{"$", "€", "£", "¥", "₹"}

// cutCurrency removes a currency's sign from either end of a cell, if something is left.
func cutCurrency(cell []byte) (rest []byte, currency kind) {
	for i, sign := range currencySigns {
		rest, found := bytes.CutPrefix(cell, []byte(sign))
		if !found {
			rest, found = bytes.CutSuffix(cell, []byte(sign))
		}
		if found {
			if rest = bytes.Trim(rest, " \u00a0\u202f"); len(rest) > 0 {
				return rest, inDollars << i
			}
		}
	}
	return cell, 0
}

// withoutZeroFraction turns 12.0, which is how pandas writes integers among NULLs, into 12.
func withoutZeroFraction(plain []byte) []byte {
	if whole, fraction, _ := bytes.Cut(plain, []byte(".")); len(whole) > 0 && len(bytes.Trim(fraction, "0")) == 0 {
		return whole
	}
	return plain
}

func cutSign(cell []byte, n *number) (body []byte, sign byte) {
	last := len(cell) - 1
	switch {
	case cell[0] == '-' || cell[0] == '+':
		n.kinds |= hasUsualSign
		return cell[1:], cell[0]
	case bytes.HasPrefix(cell, []byte("−")):
		n.kinds |= hasUsualSign
		return cell[len("−"):], '-'
	case cell[0] == '(' && cell[last] == ')':
		return cell[1:last], '-'
	case cell[last] == '-':
		return cell[:last], '-'
	}
	n.kinds |= hasUsualSign
	return cell, 0
}

// appendWhole appends the digits before the decimal mark, which may come in groups of three.
func appendWhole(dst, body []byte, mark byte, n *number) (_, rest []byte, ok bool) {
	lead := leadingDigits(body)
	if len(lead) > 1 && lead[0] == '0' {
		return dst, nil, false
	}
	dst, body = append(dst, lead...), body[len(lead):]
	separator, size := utf8.DecodeRune(body)
	switch separator {
	case rune(mark):
		return dst, body, true
	case '.', ',', ' ', '\'', '’', '\u00a0', '\u2009', '\u202f':
		n.kinds |= markKind(separator)
	default:
		return dst, body, true
	}
	if n.kinds&inRupees != 0 && separator == ',' {
		// Lakhs and crores come in pairs of digits.
		for len(lead) > 0 && len(body) > 3 && body[0] == ',' && len(leadingDigits(body[1:])) == 2 && body[3] == ',' {
			dst, body = append(dst, body[1:3]...), body[3:]
		}
	}
	for between := body[:size]; bytes.HasPrefix(body, between); body = body[size+3:] {
		group := leadingDigits(body[size:])
		if len(group) != 3 || len(lead) == 0 || len(lead) > 3 || lead[0] == '0' {
			return dst, nil, false
		}
		dst = append(dst, group...)
	}
	return dst, body, true
}

func markKind(mark rune) kind {
	switch mark {
	case '.':
		return hasPoint
	case ',':
		return hasComma
	case ' ':
		return likeCode
	}
	return 0
}

func leadingDigits(b []byte) []byte {
	n := 0
	for n < len(b) && b[n]-'0' <= 9 {
		n++
	}
	return b[:n]
}
