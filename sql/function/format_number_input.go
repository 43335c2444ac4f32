package function

import (
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// numberScanner picks a sign and digits out of a text, as a template guides it.
type numberScanner struct {
	*numberTemplate
	rest string
	// sign is a space until one is found.
	sign                 byte
	digits               []byte
	afterPoint           bool
	count, countDecimals int
}

func textToNumber(c *call, t *numberTemplate) (types.Decimal, error) {
	switch {
	case c.text(1) == "":
		return types.Decimal{}, errNull
	case t.roman:
		return types.Decimal{}, pgerror.New(pgerror.FeatureNotSupported, `"RN" not supported for input`)
	case t.scientific:
		return types.Decimal{}, pgerror.New(pgerror.FeatureNotSupported, `"EEEE" not supported for input`)
	}
	s := numberScanner{numberTemplate: t, rest: c.text(0), sign: ' '}
	for i := 0; i < len(t.items) && s.rest != ""; i++ {
		s.scanItem(t.items[i].pattern)
	}
	d, err := types.ParseDecimal(string(s.sign) + strings.TrimSuffix(string(s.digits), "."))
	if err == nil {
		d, err = d.Fit(types.NumericOf(t.whole+t.shifted+s.countDecimals, s.countDecimals))
	}
	if err != nil || !t.shift {
		return d, err
	}
	return timesPowerOfTen(d, -t.shifted).Round(types.MinSignificantDigits, types.HalfAwayFromZero), nil
}

// at reports whether one of the characters comes next.
func (s *numberScanner) at(characters string) bool {
	return s.rest != "" && strings.IndexByte(characters, s.rest[0]) >= 0
}

func (s *numberScanner) skip() { _, s.rest = cutCharacter(s.rest) }

// skipText passes over up to n characters that cannot be part of a number.
func (s *numberScanner) skipText(n int) {
	for ; n > 0 && !s.at("0123456789.,+-"); n-- {
		s.skip()
	}
}

// takeSign reads one of the signs, if it comes next.
func (s *numberScanner) takeSign(signs string) bool {
	if !s.at(signs) {
		return false
	}
	if s.sign = s.rest[0]; s.sign == '<' {
		s.sign = '-'
	}
	s.skip()
	return true
}

func (s *numberScanner) scanItem(pattern string) {
	switch pattern {
	case "":
		s.skip()
	case "9", "0", ".", "D":
		s.scanPlace(pattern == "9" || pattern == "0")
	case ",", "G":
		if !s.compact {
			s.rest = strings.TrimPrefix(s.rest, ",")
		}
	case "L":
		s.skipText(1)
	case "TH":
		if !s.point && s.sign != '-' {
			s.skipText(2)
		}
	case "MI", "PL", "SG":
		if !s.takeSign(map[string]string{"MI": "-", "PL": "+", "SG": "+-"}[pattern]) {
			s.skipText(1)
		}
	}
}

// scanPlace passes over one character, and any space or sign that stands with it.
func (s *numberScanner) scanPlace(forDigit bool) {
	s.rest = strings.TrimPrefix(s.rest, " ")
	if s.sign == ' ' && forDigit && s.count == 0 && !s.takeSign("+-") && s.brackets {
		s.takeSign("<")
	}
	digit, point := s.at("0123456789"), s.point && !s.afterPoint && s.at(".")
	switch {
	case digit && s.afterPoint && s.countDecimals == s.decimals:
		s.skip()
		return
	case digit:
		s.count, s.countDecimals = s.count+1, s.countDecimals+int(boolWord(s.afterPoint))
	case point:
		s.afterPoint = true
	case s.sign == ' ' && s.count > 0 && (s.minus || s.plus) && s.takeSign("+-"):
		return
	default:
		s.skip()
		return
	}
	s.digits = append(s.digits, s.rest[0])
	if s.skip(); s.sign == ' ' && s.count > 0 && s.anchoredSign {
		s.takeSign("+-")
	}
}
