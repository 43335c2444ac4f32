package function

import (
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

var numberPatterns = strings.Fields(", . 0 9 B C D EEEE FM G L MI PL PR RN SG SP S TH V")

// numberTemplate is a parsed template of to_char or to_number.
type numberTemplate struct {
	items []templateItem
	// The digits before the point, after it, and after V.
	whole, decimals, shifted int
	// If padded, zeros are shown from the digit zeroFrom up to the digit zeroTo.
	zeroFrom, zeroTo int
	// digitsBeforeSign is how many digits stand before S, if that is before the point, and otherwise -1.
	digitsBeforeSign int

	point, shift, padded, compact, roman, scientific bool
	// The patterns S, MI, PL and PR. SG is both MI and PL.
	anchoredSign, minus, plus, brackets bool
}

func parseNumberTemplate(s string) (*numberTemplate, error) {
	t := &numberTemplate{digitsBeforeSign: -1}
	for s != "" {
		item, rest, ok := cutPattern(s, numberPatterns)
		if !ok {
			t.items, s = cutTemplateText(t.items, s)
			continue
		}
		if problem := t.conflict(item.pattern); problem != "" {
			return nil, pgerror.New(pgerror.SyntaxError, "%s", problem)
		}
		t.note(item.pattern)
		t.items, s = append(t.items, item), rest
	}
	return t, nil
}

// conflict says why a pattern cannot follow those before it, if it cannot.
func (t *numberTemplate) conflict(pattern string) string {
	otherSign, point := t.minus || t.plus, pattern == "." || pattern == "D"
	switch {
	case t.scientific && pattern == "EEEE":
		return `cannot use "EEEE" twice`
	case t.scientific:
		return `"EEEE" must be the last pattern used`
	case pattern == "EEEE" && (t.compact || t.anchoredSign || otherSign || t.brackets || t.roman || t.shift):
		return `"EEEE" is incompatible with other formats`
	case t.brackets && (pattern == "9" || pattern == "0"):
		return `"` + pattern + `" must be ahead of "PR"`
	case point && t.point:
		return "multiple decimal points"
	case point && t.shift, pattern == "V" && t.point:
		return `cannot use "V" and decimal point together`
	case pattern == "S" && t.anchoredSign:
		return `cannot use "S" twice`
	case pattern == "S" && (otherSign || t.brackets):
		return `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
	case t.anchoredSign && (pattern == "MI" || pattern == "PL" || pattern == "SG"):
		return `cannot use "S" and "` + pattern + `" together`
	case pattern == "PR" && (t.anchoredSign || otherSign):
		return `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
	}
	return ""
}

func (t *numberTemplate) note(pattern string) {
	switch pattern {
	case "9", "0":
		t.noteDigit(pattern == "0")
	case ".", "D":
		t.point = true
	case "V":
		t.shift = true
	case "FM":
		t.compact = true
	case "RN":
		t.roman = true
	case "EEEE":
		t.scientific = true
	case "S":
		if t.anchoredSign = true; !t.point {
			t.digitsBeforeSign = t.whole
		}
	case "MI", "PL", "SG":
		t.minus, t.plus = t.minus || pattern != "PL", t.plus || pattern != "MI"
	case "PR":
		t.brackets = true
	}
}

func (t *numberTemplate) noteDigit(zero bool) {
	if zero && !t.padded && !t.point {
		t.padded, t.zeroFrom = true, t.whole
	}
	switch {
	case t.point:
		t.decimals++
	case t.shift && !zero:
		t.shifted++
	default:
		t.whole++
	}
	if zero {
		t.zeroTo = t.whole + t.decimals
	}
}
