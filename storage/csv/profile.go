package csv

import (
	"bytes"
	"math/bits"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
)

// kind is a set of things that were seen in a column.
type kind uint32

const (
	kindText kind = 1 << iota
	// kindDigits is text of digits, such as a code with leading zeros. kindCode is text of two capitals, as NA is.
	kindDigits
	kindCode
	kindNumber
	kindBool
	kindDate
	kindTime
	// kindMissing is a word that stands for no value.
	kindMissing
	// kindRespelled is a value that must be rewritten before it is converted.
	kindRespelled

	// These describe numbers. One that can be read with only one of the decimal marks rules out the other.
	notDecimalPoint
	notDecimalComma
	hasPoint
	hasComma
	hasExponent
	// likeCode is a number such as 12E3 or 123 456, which is taken for one only among numbers with decimals.
	likeCode
	// hasUsualSign is a number that is neither in brackets nor followed by its minus.
	hasUsualSign
	beyondBigint
	notFinite
	// These are in the order of currencySigns.
	inDollars
	inEuros
	inPounds
	inYen
	inRupees

	// These describe dates.
	notDayFirst
	notMonthFirst
	hasClock
	hasZone
	lacksZone
)

// mixesCurrencies reports whether amounts have different signs, so that as numbers they would not be comparable.
func (k kind) mixesCurrencies() bool {
	return bits.OnesCount32(uint32(k&(inDollars|inEuros|inPounds|inYen|inRupees))) > 1
}

// profile is what all the cells of a column have shown.
type profile struct {
	kinds kind
	// scales has a bit for each number of decimals seen, with a point and with a comma as the mark.
	scales [2]uint64
	// digits is the most significant digits of any number, and wholeDigits about the most before the mark.
	digits, wholeDigits int
	// number and date are the first values that can be read in two ways.
	number, date example
}

type example struct {
	offset int64
	text   string
}

// note keeps the earlier example.
func (e *example) note(text []byte, offset int64) {
	if len(text) > 0 && (e.text == "" || offset < e.offset) {
		*e = example{offset, string(text)}
	}
}

func (p *profile) merge(other *profile) {
	p.kinds |= other.kinds
	p.scales[0], p.scales[1] = p.scales[0]|other.scales[0], p.scales[1]|other.scales[1]
	p.digits, p.wholeDigits = max(p.digits, other.digits), max(p.wholeDigits, other.wholeDigits)
	p.number.note([]byte(other.number.text), other.number.offset)
	p.date.note([]byte(other.date.text), other.date.offset)
}

// observeAll has a quick loop for what the column has held so far. The cells are spans of a unit at offset.
func (p *profile) observeAll(text *vector.Vector, offset int64, f *format) {
	data := text.Data
	for rest := text.Words; len(rest) > 0; rest = rest[1:] {
		switch {
		case f.hasNull && len(f.null) > 0 && f.null[len(f.null)-1]-'0' <= 9:
			// A marker such as -999 must not be taken for a number.
		case p.kinds&kindText != 0:
			rest = skipText(rest, p.kinds)
		case p.kinds&kindNumber != 0:
			rest = p.skipNumbers(data, rest)
		case p.kinds&kindDate != 0:
			rest = p.skipDates(data, rest)
		}
		if len(rest) == 0 {
			return
		}
		p.observe(cellOf(data, rest[0]), offset+int64(uint32(rest[0])), f)
	}
}

func cellOf(data []byte, span int64) []byte { return data[uint32(span):][:span>>32] }

// skipText stops only at what could be a code of two letters, the one thing left to learn of text.
func skipText(spans []int64, seen kind) []int64 {
	if seen&kindCode == 0 {
		for i, span := range spans {
			if span>>32 == 2 {
				return spans[i:]
			}
		}
	}
	return nil
}

// skipNumbers observes plain numbers, and returns the spans from the first other cell.
func (p *profile) skipNumbers(data []byte, spans []int64) []int64 {
	var scales, magnitudes uint64
	i, whole := 0, 0
	for ; i < len(spans); i++ {
		span := spans[i]
		n, scale := delimited.PlainNumber(data, span)
		// Until the decimal mark is known, a number with three decimals may have none.
		if scale < 0 || scale == 3 && p.kinds&notDecimalComma == 0 {
			break
		}
		start, length := int(uint32(span)), int(span>>32)-scale-min(scale, 1)
		if data[start] == '-' {
			start, length = start+1, length-1
		}
		if data[start] == '0' && length > 1 {
			break
		}
		scales, magnitudes, whole = scales|1<<(scale&63), magnitudes|uint64(max(n, -n)), max(whole, length)
		if magnitudes >= shortNumber {
			p.digits, magnitudes = max(p.digits, digitCount(max(n, -n))), 0
		}
	}
	if p.scales[0], p.scales[1] = p.scales[0]|scales, p.scales[1]|scales&1; scales > 1 {
		p.kinds |= hasPoint | notDecimalComma
	}
	if p.wholeDigits = max(p.wholeDigits, whole); i > 0 {
		p.kinds |= hasUsualSign
	}
	return spans[i:]
}

// shortNumber is a power of two below which the count of digits decides nothing.
const shortNumber = 1 << 49

func digitCount(n int64) int {
	digits := bits.Len64(uint64(n)) * 3 / 10
	for digits <= types.MaxNarrowPower && n >= types.Pow10(digits) {
		digits++
	}
	return digits
}

// skipDates is skipNumbers for dates and timestamps.
func (p *profile) skipDates(data []byte, spans []int64) []int64 {
	for i, span := range spans {
		cell := cellOf(data, span)
		if _, ok := delimited.PlainDate(cell); ok {
			p.kinds |= lacksZone
		} else if _, _, zoned, ok := delimited.PlainTimestamp(cell); ok {
			p.kinds |= hasClock | zoneKind(zoned)
		} else {
			return spans[i:]
		}
	}
	return nil
}

func zoneKind(zoned bool) kind {
	if zoned {
		return hasZone
	}
	return lacksZone
}

// observe looks at one cell, which is at offset.
func (p *profile) observe(raw []byte, offset int64, f *format) {
	cell := trim(raw)
	if len(cell) != len(raw) {
		p.kinds |= kindRespelled
	}
	switch {
	case len(cell) == 0:
	case f.isMissing(cell):
		p.kinds |= kindMissing
	case len(cell) == 2 && cell[0]-'A' < 26 && cell[1]-'A' < 26:
		p.kinds |= kindText | kindCode
	case p.kinds&kindText != 0:
	case bytes.EqualFold(cell, []byte("true")), bytes.EqualFold(cell, []byte("false")):
		p.kinds |= kindBool
	case p.observeNumber(cell, offset), p.observeDate(cell, offset, f.order):
	case len(bytes.Trim(cell, "0123456789")) == 0:
		p.kinds |= kindText | kindDigits
	default:
		p.kinds |= kindText
	}
}

// isMissing reports whether a cell that is not empty stands for no value, in a column that is not text.
func (f *format) isMissing(cell []byte) bool {
	if f.hasNull {
		return string(cell) == f.null
	}
	return isMissing(cell)
}

func isMissing(cell []byte) bool {
	switch string(cell) {
	case "null", "Null", "None", "na", "N/a", "<NA>", "NaT", "-", "--", "–", "—", ".":
		return true
	}
	return isMissingText(cell)
}

// isMissingText is stricter than isMissing, since any word can be meant as text.
func isMissingText(cell []byte) bool {
	switch string(cell) {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", `\N`:
		return true
	}
	return false
}
