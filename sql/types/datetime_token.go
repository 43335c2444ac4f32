package types

import (
	"math"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// timeFault is why the text of a date, time or interval is refused. describeFault makes it an error for a client.
type timeFault uint8

const (
	badFormat timeFault = iota
	fieldOverflow
	monthDayOverflow
	offsetOverflow
)

func (timeFault) Error() string { return "invalid date or time" }

func describeFault(err error, t Type, text string) error {
	fault, ok := err.(timeFault)
	switch {
	case !ok:
		return err
	case fault == badFormat:
		name := strings.TrimSuffix(Of(t.OID).String(), " without time zone")
		return pgerror.New(pgerror.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, name, text)
	case fault == offsetOverflow:
		return pgerror.New(pgerror.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	case t.OID == OIDInterval:
		return pgerror.New(pgerror.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	}
	overflow := pgerror.New(pgerror.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	if fault == monthDayOverflow {
		return overflow.WithHint(`Perhaps you need a different "datestyle" setting.`)
	}
	return overflow
}

type tokenKind uint8

const (
	numberToken tokenKind = iota // 19990108, 1.5
	wordToken                    // jan, pm, -infinity
	dateToken                    // 1999-01-08, jan-8-99, europe/rome
	clockToken                   // 04:05:06.7
	signedToken                  // -08:00, +3
)

type timeToken struct {
	kind tokenKind
	text string
}

const maxTimeTokens = 25

// span returns the first place from i on whose byte is neither in the class nor in extra.
func span(s string, i int, class func(byte) bool, extra string) int {
	for i < len(s) && (class(s[i]) || strings.IndexByte(extra, s[i]) >= 0) {
		i++
	}
	return i
}

func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

// byteAt returns s[i], or 0 past the end.
func byteAt(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// splitTime cuts the text of a date, time or interval into lower-case tokens.
func splitTime(text string) ([]timeToken, error) {
	tokens := make([]timeToken, 0, 4)
	for s := strings.ToLower(text); s != ""; {
		kind, end, sign := numberToken, 0, ""
		switch c := s[0]; {
		case isDigit(c):
			kind, end = scanFromDigit(s)
		case c == '.':
			end = span(s, 1, isDigit, "")
		case isLetter(c):
			kind, end = scanFromLetter(s)
		case c == '+' || c == '-':
			sign, s = s[:1], skipSpace(s[1:])
			if kind, end = wordToken, span(s, 0, isLetter, ""); isDigit(byteAt(s, 0)) {
				kind, end = signedToken, span(s, 0, isDigit, ":.-")
			}
		case isSpace(c) || c > ' ' && c <= '~':
			s = s[1:]
			continue
		}
		if end == 0 || len(tokens) == maxTimeTokens {
			return nil, badFormat
		}
		tokens, s = append(tokens, timeToken{kind, sign + s[:end]}), s[end:]
	}
	return tokens, nil
}

func scanFromDigit(s string) (tokenKind, int) {
	i := span(s, 0, isDigit, "")
	switch byteAt(s, i) {
	case ':':
		return clockToken, span(s, i, isDigit, ":.")
	case '-', '/', '.':
	default:
		return numberToken, i
	}
	separator := s[i : i+1]
	if !isDigit(byteAt(s, i+1)) {
		return dateToken, span(s, i, isAlphanumeric, separator)
	}
	switch i = span(s, i+1, isDigit, ""); {
	case byteAt(s, i) == separator[0]:
		return dateToken, span(s, i, isDigit, separator)
	case separator == ".":
		return numberToken, i
	}
	return dateToken, i
}

func scanFromLetter(s string) (tokenKind, int) {
	i := span(s, 0, isLetter, "")
	_, keyword := timeKeywords[s[:i]]
	if c := byteAt(s, i); c == '-' || c == '/' || c == '.' || !keyword && (c == '+' || isDigit(c)) {
		return dateToken, span(s, i, isAlphanumeric, "+-/_.:")
	}
	return wordToken, i
}

// cutInt reads the signed integer of that many bits at the start of s. Without digits it is 0, and takes nothing.
func cutInt(s string, bits int) (n int64, rest string, err error) {
	unsigned, _ := cutSign(s)
	digits, rest := cutDigits(unsigned)
	if digits == "" {
		return 0, s, nil
	}
	if n, err = strconv.ParseInt(s[:len(s)-len(rest)], 10, bits); err != nil {
		return 0, rest, fieldOverflow
	}
	return n, rest, nil
}

// parseFraction reads a point and digits, or nothing.
func parseFraction(s string) (float64, error) {
	if s == "" || s == "." {
		return 0, nil
	}
	if s[0] != '.' || span(s, 1, isDigit, "") != len(s) {
		return 0, badFormat
	}
	return strconv.ParseFloat(s, 64)
}

func parseMicros(s string) (int64, error) {
	fraction, err := parseFraction(s)
	return int64(math.RoundToEven(fraction * MicrosPerSecond)), err
}

// clock is a time as it was written.
type clock struct{ hour, minute, second, micros int64 }

func (c clock) total() int64 {
	return c.hour*MicrosPerHour + c.minute*MicrosPerMinute + c.second*MicrosPerSecond + c.micros
}

func (c clock) withinDay() bool {
	return c.hour <= 24 && c.minute < 60 && c.second <= 60 && c.total() <= MicrosPerDay
}

// parseClock reads h:m:s.f, m:s.f, or two fields that are h:m unless minutesFirst.
func parseClock(s string, minutesFirst bool) (c clock, err error) {
	if c.hour, s, err = cutInt(s, 64); err != nil {
		return c, err
	}
	if byteAt(s, 0) != ':' {
		return c, badFormat
	}
	if c.minute, s, err = cutInt(s[1:], 32); err != nil {
		return c, err
	}
	if byteAt(s, 0) == ':' {
		if c.second, s, err = cutInt(s[1:], 32); err != nil {
			return c, err
		}
	} else if s != "" || minutesFirst {
		c = clock{minute: c.hour, second: c.minute}
	}
	if c.micros, err = parseMicros(s); err == nil && (c.minute > 59 || c.second > 60 || c.minute|c.second < 0) {
		err = fieldOverflow
	}
	return c, err
}

// MaxOffsetHours bounds the offsets that can be written in a value.
const MaxOffsetHours = 15

// parseOffset reads +h, +hmm, +h:m or +h:m:s as seconds east.
func parseOffset(text string) (int64, error) {
	s, neg := cutSign(text)
	var parts [3]int64
	count := 0
	for ; count == 0 || count < len(parts) && byteAt(s, 0) == ':'; count++ {
		var err error
		if parts[count], s, err = cutInt(s[min(count, 1):], 32); err != nil || parts[count] < 0 {
			return 0, offsetOverflow
		}
	}
	if count == 1 && s == "" && len(text) > len("+hh") {
		parts[0], parts[1] = parts[0]/100, parts[0]%100
	}
	offset := parts[0]*3600 + parts[1]*60 + parts[2]
	switch {
	case parts[0] > MaxOffsetHours || parts[1] > 59 || parts[2] > 59:
		return 0, offsetOverflow
	case s != "":
		return 0, badFormat
	case neg:
		return -offset, nil
	}
	return offset, nil
}
