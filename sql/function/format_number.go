package function

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func numberToChar(c *call, template *numberTemplate) ([]byte, error) {
	t, from := *template, c.argType(0)
	var text string
	if from.Layout() == types.LayoutFloat {
		text = t.floatDigits(c.value(0).Float(), from)
	} else {
		// The word of an integer is a numeric of scale 0.
		text = t.exactDigits(c.args[0].Decimal(c.row))
	}
	if t.scientific {
		return t.scientificText(text), nil
	}
	p := numberPrinter{numberTemplate: t}
	p.prepare(text)
	return p.print()
}

// floatDigits gives up the decimals that the float does not hold.
func (t *numberTemplate) floatDigits(f float64, from types.Type) string {
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		text := types.DecimalFromFloat(f, 1).String()
		if !t.scientific {
			t.decimals = max(min(t.decimals, from.FloatDigits()-len(strings.TrimPrefix(text, "-"))), 0)
		}
		return text
	case t.scientific:
		return strconv.FormatFloat(f, 'e', t.decimals, 64)
	}
	f *= math.Pow10(t.shifted)
	whole := len(strconv.FormatFloat(math.Abs(f), 'f', 0, 64))
	t.decimals = max(min(t.decimals, from.FloatDigits()-whole), 0)
	return strconv.FormatFloat(f, 'f', t.decimals, 64)
}

func (t *numberTemplate) exactDigits(d types.Decimal) string {
	if !d.IsFinite() {
		return d.String()
	}
	exponent, suffix := -t.shifted, ""
	if t.scientific {
		if !d.IsZero() {
			exponent = d.IntDigits() - 1
		}
		suffix = fmt.Sprintf("e%+03d", exponent)
	}
	return timesPowerOfTen(d, -exponent).Round(t.decimals, types.HalfAwayFromZero).String() + suffix
}

func timesPowerOfTen(d types.Decimal, n int) types.Decimal {
	if n == 0 {
		return d
	}
	return types.NewDecimalBig(d.Unscaled(), d.Scale()-n)
}

func (t *numberTemplate) scientificText(text string) []byte {
	switch {
	case !isASCIIDigit(rune(text[len(text)-1])):
		text = " " + strings.Repeat("#", t.whole) + "." + strings.Repeat("#", t.decimals+len("e+00"))
	case text[0] != '-':
		text = " " + text
	}
	return []byte(text)
}

// numberPrinter lays digits into a template. A place is one of the patterns 9, 0, . and D.
type numberPrinter struct {
	numberTemplate
	out      []byte
	negative bool
	// digits has no sign; next is the first that is not yet laid.
	digits string
	next   int
	// lastShown is the index of the last digit that FM keeps, or -1 for all.
	lastShown int
	// blanks is how many places come before the first digit.
	place, blanks, lastPlace int
	signDue, signTrails      bool
	// inDigits says that the last place showed a digit, so a comma may follow.
	inDigits bool
}

func (p *numberPrinter) prepare(text string) {
	p.digits, p.negative = strings.CutPrefix(text, "-")
	p.whole += p.shifted
	if p.roman {
		n, _ := strconv.ParseFloat(text, 64)
		if p.digits = strings.Repeat("#", romanWidth); n >= 0.5 && n < maxRoman+0.5 {
			p.digits = romanNumeral(int64(math.Round(n)))
		}
		return
	}
	whole, _, _ := strings.Cut(p.digits, ".")
	if p.blanks = max(p.whole-len(whole), 0); len(whole) > p.whole {
		p.digits = strings.Repeat("#", p.whole) + "." + strings.Repeat("#", p.decimals)
	}
	p.signDue = !p.minus && (p.plus || p.negative || !p.compact || p.anchoredSign)
	p.brackets = p.brackets && (p.negative || !p.compact || p.minus || p.plus)
	p.signTrails = p.digitsBeforeSign < 0 || p.digitsBeforeSign == p.whole
	p.lastPlace = p.whole + p.decimals - 2 + int(boolWord(p.signDue || p.blanks > 0)+boolWord(p.point))
	if p.lastShown = -1; p.compact && p.point && strings.Contains(p.digits, ".") {
		p.lastShown = max(len(strings.TrimRight(p.digits, "0"))-1, min(p.zeroTo-p.blanks, len(p.digits)-1))
	}
}

const romanWidth = 15

func (p *numberPrinter) print() ([]byte, error) {
	for _, item := range p.items {
		switch item.pattern {
		case "":
			p.out = append(p.out, item.text...)
		case "9", "0", ".", "D":
			if !p.roman {
				p.printPlace(item.pattern == "0")
			}
		case ",", "G":
			p.printIf(p.inDigits, ',')
		case "L":
			// The C locale has no currency symbol.
			p.out = append(p.out, ' ')
		case "MI":
			p.printIf(p.negative, '-')
		case "PL":
			p.printIf(!p.negative, '+')
		case "SG":
			p.printSign("+-")
		case "RN":
			for range romanWidth - len(p.digits) {
				p.printIf(false, 0)
			}
			p.out = appendInCaseOf(p.out, p.digits, item.text)
		case "TH":
			if p.roman || p.negative || p.point || p.digits[0] == '#' {
				continue
			}
			if !isASCIIDigit(rune(p.digits[0])) {
				return nil, pgerror.New(pgerror.InvalidTextRepresentation, `"%s" is not a number`, p.digits)
			}
			p.out = appendInCaseOf(p.out, ordinalSuffix(p.digits), item.text)
		}
	}
	text, _, _ := bytes.Cut(p.out, []byte{endOfDigits})
	return text, nil
}

// endOfDigits is laid in a place for which no digit is left. As in PostgreSQL, the result ends there.
const endOfDigits = 0

// printIf prints c, or else the space that FM leaves out.
func (p *numberPrinter) printIf(condition bool, c byte) {
	if condition {
		p.out = append(p.out, c)
	} else if !p.compact {
		p.out = append(p.out, ' ')
	}
}

// printSign prints the first or second of a pair of characters.
func (p *numberPrinter) printSign(pair string) { p.out = append(p.out, pair[boolWord(p.negative)]) }

func (p *numberPrinter) printPlace(zero bool) {
	// The 0 of 0.5 is not shown, unless FM leaves no decimals.
	loneZero := !p.padded && p.next == 0 && p.digits[0] == '0' && p.decimals != 0
	noDecimals := p.lastShown >= 0 && p.digits[p.lastShown] == '.'
	padding := p.padded && p.place >= p.zeroFrom
	if p.signDue && (p.place >= p.blanks || padding) && (!loneZero || noDecimals) {
		p.printLeadingSign()
	}
	p.inDigits = false
	if p.place < p.blanks {
		p.printIf(padding, '0')
		p.inDigits = padding
	} else {
		digit := byte(endOfDigits)
		if p.next < len(p.digits) {
			digit = p.digits[p.next]
		}
		switch {
		case digit != '.' && p.lastShown >= 0 && p.next > p.lastShown && !zero:
		case loneZero:
			p.printIf(p.compact && noDecimals, '0')
		default:
			p.out, p.inDigits = append(p.out, digit), digit != '.'
		}
		p.next = min(p.next+1, len(p.digits))
	}
	if p.place == p.lastPlace && p.lastShown != p.next {
		p.printTrailingSign()
	}
	p.place++
}

func (p *numberPrinter) printLeadingSign() {
	switch {
	case p.anchoredSign && p.signTrails:
		return
	case p.anchoredSign:
		p.printSign("+-")
	case p.brackets:
		p.printSign(" <")
	default:
		p.printIf(p.negative, '-')
	}
	p.signDue = false
}

func (p *numberPrinter) printTrailingSign() {
	switch {
	case p.brackets && !p.signDue:
		p.printSign(" >")
	case p.anchoredSign && p.signTrails:
		p.printSign("+-")
	}
}
