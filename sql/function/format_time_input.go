package function

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// statedTime is what a text says of each field. A field that it does not state is 0.
type statedTime struct {
	century, year, month, day, dayOfYear, weekday, week, weekOfMonth, quarter, julian int64
	hour, minute, second, secondOfDay, millis, micros                                 int64
	bc, afternoon, zoneSign, zoneHour, zoneMinute                                     int64

	precision                          int
	twelveHour, fullYear               bool
	usesGregorianDate, usesISOWeekDate bool
}

// timeScanner reads a text by a template.
type timeScanner struct {
	statedTime
	text, rest string
	// exact is the pattern FX. Without it, spaces and separators need not match.
	exact bool
	// skipped counts the characters passed over that the template has not yet accounted for.
	skipped int
}

func badTimeText(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidDatetimeFormat, format, args...)
}

func isTemplateSeparator(c byte) bool {
	return strings.IndexByte(asciiSpace, c) >= 0 || c > ' ' && c <= '~' && !isASCIILetter(rune(c)) && !isASCIIDigit(rune(c))
}

func (s *timeScanner) skipSpaces() {
	if !s.exact {
		trimmed := strings.TrimLeft(s.rest, asciiSpace)
		s.rest, s.skipped = trimmed, s.skipped+len(s.rest)-len(trimmed)
	}
}

func (s *timeScanner) scan(template []templateItem) error {
	for i, item := range template {
		if s.rest == "" {
			break
		}
		if item.pattern != "FX" && (item.pattern != "" || i == 0) {
			s.skipSpaces()
		}
		if item.pattern == "" {
			s.skipText(item)
			continue
		}
		// A number has its full width only if digits follow at once.
		fixed := !item.compact && item.ordinal == "" && i+1 < len(template) && template[i+1].showsDigits()
		if err := s.field(item, fixed); err != nil {
			return err
		}
		for range len(item.ordinal) {
			_, s.rest = cutCharacter(s.rest)
		}
		s.skipped = 0
		s.skipSpaces()
	}
	return nil
}

func (item templateItem) showsDigits() bool {
	if item.pattern == "" {
		return isASCIIDigit(rune(item.text[0]))
	}
	return !item.isName() && item.pattern != "TZH"
}

func (s *timeScanner) skipText(item templateItem) {
	switch separator := !item.quoted && isTemplateSeparator(item.text[0]); {
	case !s.exact && separator && s.rest != "" && isTemplateSeparator(s.rest[0]):
		s.rest = s.rest[1:]
	case !s.exact && (separator || s.skipped > 0):
		s.skipped--
	default:
		_, s.rest = cutCharacter(s.rest)
	}
}

func (s *timeScanner) field(item templateItem, fixed bool) error {
	switch item.pattern {
	case "IDDD", "ID", "IW", "IYYY", "IYY", "IY", "I":
		s.usesISOWeekDate = true
	case "DDD", "DD", "D", "MM", "MONTH", "MON", "RM", "WW", "W", "Y,YYY", "YYYY", "YYY", "YY", "Y":
		s.usesGregorianDate = true
	case "TZH":
		s.readZoneSign()
	}
	switch {
	case s.usesGregorianDate && s.usesISOWeekDate:
		return badTimeText("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	case item.isName():
		return s.nameField(item)
	case item.pattern == "Y,YYY":
		return s.yearWithComma(item)
	}
	field, width := s.numberField(item.pattern)
	before := len(s.rest)
	n, err := s.number(item, width, fixed)
	if err != nil {
		return err
	}
	switch digits := before - len(s.rest); {
	case isFractionPattern(item.pattern):
		n *= types.Pow10(max(fractionUnitDigits(item.pattern)-digits, 0))
	case field == &s.year && width < 4 && digits < 4 && n < 1000:
		// A short year is the one nearest to 2020.
		span := types.Pow10(2 + int(boolWord(n >= 100)))
		n += 2000 - span*boolWord(n >= 20+span/2)
	case item.pattern == "ID":
		n = cmp.Or(n+1, 1) - 7*boolWord(n == 7)
	}
	return setStated(field, n, item)
}

// fractionUnitDigits returns the decimals of the unit in which a fraction is kept.
func fractionUnitDigits(pattern string) int {
	if pattern == "MS" {
		return fractionDigits(pattern)
	}
	return types.MaxTimePrecision
}

func setStated(field *int64, n int64, item templateItem) error {
	if *field != 0 && *field != n {
		return badTimeText(`conflicting values for "%s" field in formatting string`, item.text).
			WithDetail("This value contradicts a previous setting for the same field type.")
	}
	*field = n
	return nil
}

// readZoneSign also finds a minus sign that was passed over as a separator.
func (s *timeScanner) readZoneSign() {
	read := s.text[:len(s.text)-len(s.rest)]
	negative := s.skipped > 0 && strings.HasSuffix(read, "-")
	if s.rest != "" && strings.IndexByte("+- ", s.rest[0]) >= 0 {
		negative, s.rest = s.rest[0] == '-', s.rest[1:]
	}
	s.zoneSign = 1 - 2*boolWord(negative)
}

// numberField returns where a pattern's number goes, and its full width.
func (s *timeScanner) numberField(pattern string) (*int64, int) {
	switch pattern {
	case "HH", "HH12", "HH24":
		s.twelveHour = s.twelveHour || pattern != "HH24"
		return &s.hour, 2
	case "MI":
		return &s.minute, 2
	case "SS":
		return &s.second, 2
	case "SSSS", "SSSSS":
		return &s.secondOfDay, len(pattern)
	case "MS":
		return &s.millis, 3
	case "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		s.precision = fractionDigits(pattern)
		return &s.micros, s.precision
	case "TZH":
		return &s.zoneHour, 2
	case "TZM":
		s.zoneSign = cmp.Or(s.zoneSign, 1)
		return &s.zoneMinute, 2
	case "MM":
		return &s.month, 2
	case "DD":
		return &s.day, 2
	case "DDD", "IDDD":
		return &s.dayOfYear, 3
	case "D", "ID":
		return &s.weekday, 1
	case "WW", "IW":
		return &s.week, 2
	case "W":
		return &s.weekOfMonth, 1
	case "Q":
		s.quarter = 0
		return &s.quarter, 1
	case "CC":
		return &s.century, 2
	case "J":
		return &s.julian, 1
	}
	s.fullYear = len(pattern) > 2
	return &s.year, len(pattern)
}

// signedDigits returns the length of the integer that s starts with, or 0.
func signedDigits(s string) int {
	unsigned := s
	if s != "" && (s[0] == '+' || s[0] == '-') {
		unsigned = s[1:]
	}
	if rest := strings.TrimLeft(unsigned, "0123456789"); rest != unsigned {
		return len(s) - len(rest)
	}
	return 0
}

func (s *timeScanner) number(item templateItem, width int, fixed bool) (int64, error) {
	const hint = `If your source string is not fixed-width, try using the "FM" modifier.`
	s.rest = strings.TrimLeft(s.rest, asciiSpace)
	shown, length := s.rest[:min(width, len(s.rest))], signedDigits(s.rest)
	if fixed {
		length = signedDigits(shown)
	}
	invalid := func() *pgerror.Error {
		return badTimeText(`invalid value "%s" for "%s"`, strings.ToValidUTF8(shown, ""), item.text)
	}
	switch {
	case fixed && len(shown) < width:
		return 0, badTimeText(`source string too short for "%s" formatting field`, item.text).
			WithDetail("Field requires %d characters, but only %d remain.", width, len(shown)).WithHint(hint)
	case length == 0:
		return 0, invalid().WithDetail("Value must be an integer.")
	case fixed && length < width:
		return 0, invalid().WithDetail("Field requires %d characters, but only %d could be parsed.", width, length).WithHint(hint)
	}
	n, err := strconv.ParseInt(s.rest[:length], 10, 32)
	if s.rest = s.rest[length:]; err != nil {
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, item.text)
	}
	return n, nil
}

func (s *timeScanner) yearWithComma(item templateItem) error {
	thousands, errThousands := s.number(item, 1, false)
	rest, comma := strings.CutPrefix(s.rest, ",")
	length := signedDigits(rest[:min(3, len(rest))])
	years, err := strconv.ParseInt(rest[:length], 10, 32)
	if errThousands != nil || !comma || err != nil {
		return badTimeText(`invalid input string for "Y,YYY"`)
	}
	s.rest, s.fullYear = rest[length:], true
	return setStated(&s.year, 1000*thousands+years, item)
}

func (s *timeScanner) nameField(item templateItem) error {
	// length is how much of a name must match.
	length := len("September")
	if item.pattern == "MON" || item.pattern == "DY" {
		length = 3
	}
	var name func(n int64) string
	field, first, last := &s.month, int64(1), int64(types.MonthsPerYear)
	switch item.pattern {
	case "FX":
		s.exact = true
		return nil
	case "TZ", "OF":
		return pgerror.New(pgerror.FeatureNotSupported, `formatting field "%s" is only supported in to_char`, item.text)
	case "MONTH", "MON":
		name = func(n int64) string { return time.Month(n).String() }
	case "RM":
		name = romanNumeral
	case "DAY", "DY":
		field, last, name = &s.weekday, 7, func(n int64) string { return time.Weekday(n - 1).String() }
	default:
		field, first, last, name = &s.bc, 0, 1, func(n int64) string {
			word, _ := (&shownTime{year: 1 - n, wallTime: wallTime{micros: n * 12 * types.MicrosPerHour}}).word(item.pattern)
			return word
		}
		if strings.Contains(item.pattern, "M") {
			field, s.twelveHour = &s.afternoon, true
		}
	}
	var found int64
	longest := 0
	for n := first; n <= last; n++ {
		word := name(n)
		if word = word[:min(len(word), length)]; len(word) > longest && strings.EqualFold(word, s.rest[:min(len(word), len(s.rest))]) {
			found, longest = n, len(word)
		}
	}
	if longest == 0 {
		word, _, _ := strings.Cut(s.rest, " ")
		return badTimeText(`invalid value "%s" for "%s"`, word, item.text).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	s.rest = s.rest[longest:]
	return setStated(field, found, item)
}
