package function

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// charSet holds the first and last characters of ranges, in turn.
type charSet []rune

// namedClasses are those of the C locale, with their ranges in order.
var namedClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "ascii": "\x00\x7f", "blank": "\t\t  ", "cntrl": "\x00\x1f\x7f\u009f",
	"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\r  ",
	"upper": "AZ", "word": "09AZ__az", "xdigit": "09AFaf",
}

// complement returns the characters outside s, whose ranges are in order.
func (s charSet) complement() charSet {
	others := charSet{0}
	for span := range slices.Chunk(s, 2) {
		others = append(others, span[0]-1, span[1]+1)
	}
	return append(others, utf8.MaxRune)
}

// class spells out a set. Go's own case folding is not used, since it goes beyond ASCII.
func (t *regexpTranslator) class(set charSet, negated bool) regexpPart {
	if negated && t.newlineStops {
		set = append(set, '\n', '\n')
	}
	if len(set) == 0 {
		return regexpPart{text: "(?s:.)"}
	}
	text := []byte("[")
	if negated {
		text = append(text, '^')
	}
	for span := range slices.Chunk(set, 2) {
		text = fmt.Appendf(text, `\x{%x}-\x{%x}`, span[0], span[1])
		for _, a := range "aA" {
			if lo, hi := max(span[0], a), min(span[1], a+25); t.ignoreCase && lo <= hi {
				text = fmt.Appendf(text, "%c-%c", lo^0x20, hi^0x20)
			}
		}
	}
	return regexpPart{text: string(text) + "]"}
}

// bracket reads what follows a [.
func (t *regexpTranslator) bracket() regexpPart {
	negated := t.accept("^")
	var set charSet
	for first := true; first || !t.accept("]"); first = false {
		if t.rest == "" {
			return t.fail(invalidRegexp("brackets [] not balanced"))
		}
		item, single := t.bracketItem()
		if len(t.rest) > 1 && t.rest[1] != ']' && t.accept("-") {
			last, lastSingle := t.bracketItem()
			if !single || !lastSingle || last[0] < item[0] {
				return t.fail(invalidRegexp("invalid character range"))
			}
			item[1] = last[0]
		}
		set = append(set, item...)
	}
	return t.class(set, negated)
}

// bracketItem reads a single character or a class.
func (t *regexpTranslator) bracketItem() (set charSet, single bool) {
	if t.accept(`\`) {
		return t.escape()
	}
	if len(t.rest) < 2 || t.rest[0] != '[' || strings.IndexByte(":.=", t.rest[1]) < 0 {
		r := t.next()
		return charSet{r, r}, true
	}
	kind := t.rest[1:2]
	name, rest, closed := strings.Cut(t.rest[2:], kind+"]")
	t.rest = rest
	switch ranges, known := namedClasses[name]; {
	case !closed:
		t.fail(invalidRegexp("brackets [] not balanced"))
	case kind == ":" && known:
		return charSet(ranges), false
	case kind == ":":
		t.fail(invalidRegexp("invalid character class"))
	case textUnit.count(name) == 1:
		return charSet(name + name), true
	default:
		t.fail(pgerror.Unsupported("a named collating element in a regular expression"))
	}
	return nil, false
}

// escape reads what follows a backslash, when that is a single character or a class.
func (t *regexpTranslator) escape() (set charSet, single bool) {
	const letters, meanings = "abBefnrtv", "\a\b\\\x1b\f\n\r\t\v"
	start := t.rest
	r := t.next()
	switch at := strings.IndexRune(letters, r); {
	case start == "":
		r = -1
	case at >= 0:
		r = rune(meanings[at])
	case strings.ContainsRune("dswDSW", r):
		set = charSet(namedClasses[map[rune]string{'d': "digit", 's': "space", 'w': "word"}[r|0x20]])
		if r < 'a' {
			set = set.complement()
		}
		return set, false
	case r == 'c' && t.rest != "":
		r = t.next() & 0x1f
	case r == 'u':
		r = t.code(16, 4, 4)
	case r == 'U':
		r = t.code(16, 8, 8)
	case r == 'x':
		r = t.code(16, 1, 255)
	case r == '0':
		t.rest = start
		r = t.code(8, 1, 3)
	case isASCIIDigit(r):
		t.fail(pgerror.Unsupported("a back reference in a regular expression"))
	case isASCIILetter(r):
		r = -1
	}
	if r < 0 {
		t.fail(invalidRegexp(`invalid escape \ sequence`))
	}
	return charSet{r, r}, true
}

// code reads the number of a character, and returns -1 if there is none.
func (t *regexpTranslator) code(base, least, most int) rune {
	digits := "0123456789abcdefABCDEF"
	if base == 8 {
		digits = digits[:8]
	}
	n := min(len(t.rest)-len(strings.TrimLeft(t.rest, digits)), most)
	code, err := strconv.ParseInt(t.rest[:n], base, 32)
	if t.rest = t.rest[n:]; err != nil || n < least || code > utf8.MaxRune {
		return -1
	}
	return rune(code)
}

// similarToRegexp rewrites a pattern of SIMILAR TO as a regular expression. The part
// between two escaped double quotes becomes its only capturing group.
func similarToRegexp(pattern, escape string) (string, error) {
	if textUnit.count(escape) > 1 {
		return "", errLongEscape
	}
	separators := []string{"){1,1}?(", "){1,1}(?:"}
	out := []byte("^(?:")
	// brackets counts the open ones, and a ] at closableFrom or later closes one.
	escaped, brackets, closableFrom := false, 0, 0
	for i, r := range pattern {
		s := string(r)
		switch {
		case escaped && r == '"' && brackets == 0:
			if len(separators) == 0 {
				return "", pgerror.New(pgerror.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			s, separators, escaped = separators[0], separators[1:], false
		case escaped:
			s, escaped = `\`+s, false
		case s == escape:
			s, escaped = "", true
		case r == '\\':
			s = `\\`
		case r == '[':
			if brackets++; brackets == 1 {
				closableFrom = i + 2 + int(boolWord(strings.HasPrefix(pattern[i:], "[^")))
			}
		case brackets > 0:
			brackets -= int(boolWord(r == ']' && i >= closableFrom))
		case r == '%':
			s = ".*"
		case r == '_':
			s = "."
		case r == '(':
			s = "(?:"
		case r == '.' || r == '^' || r == '$':
			s = `\` + s
		}
		out = append(out, s...)
	}
	return string(out) + ")$", nil
}
