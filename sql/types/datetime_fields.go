package types

import (
	"strings"
	"time"
)

// fieldSet is a set of the things that a date or time can state, each only once.
type fieldSet uint16

const (
	hasYear fieldSet = 1 << iota
	hasMonth
	hasDay
	hasTime
	hasZone
	hasMeridiem
	hasEra
	hasWeekday
	hasDaylight
	hasSpecial
	hasDate = hasYear | hasMonth | hasDay
)

// keyword is a word of a date or time: what it states, and with which value.
type keyword struct {
	states fieldSet
	value  int64
}

var timeKeywords = func() map[string]keyword {
	words := map[string]keyword{
		"am": {hasMeridiem, 0}, "pm": {hasMeridiem, 12}, "ad": {hasEra, 0}, "bc": {hasEra, 1},
		"yesterday": {hasDate, -1}, "today": {hasDate, 0}, "tomorrow": {hasDate, 1},
		"now": {states: hasDate | hasTime | hasZone}, "allballs": {states: hasTime | hasZone},
		"epoch": {hasSpecial, 0}, "infinity": {hasSpecial, 1}, "-infinity": {hasSpecial, -1},
		"sept": {hasMonth, 9}, "dst": {hasDaylight, 3600},
	}
	for _, word := range strings.Fields("at on t j jd julian y m d h mm s") {
		words[word] = keyword{}
	}
	for _, word := range strings.Fields("tues weds thur thurs") {
		words[word] = keyword{states: hasWeekday}
	}
	add := func(name string, k keyword) { words[strings.ToLower(name)], words[strings.ToLower(name[:3])] = k, k }
	for month := time.January; month <= time.December; month++ {
		add(month.String(), keyword{hasMonth, int64(month)})
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		add(day.String(), keyword{states: hasWeekday})
	}
	return words
}()

// timeFields gathers what the tokens of a date or time say. Ambiguous dates are read as month, day, year.
type timeFields struct {
	style    *Style
	timeOnly bool
	seen     fieldSet

	year, month, day, dayOfYear int64
	clock
	// The zone is named, or else an offset.
	zone   *time.Location
	offset int64
	// The values of keywords.
	meridiem, special, daylight int64

	bc, shortYear, namedMonth bool
	// exactYear says that year needs no adjusting for its era or century.
	exactYear bool
	// label is the word "t" or "j" if the next token is a time or a Julian day.
	label string
}

func (f *timeFields) has(fields fieldSet) bool { return f.seen&fields == fields }

func (f *timeFields) state(fields fieldSet) error {
	if f.seen&fields != 0 {
		return badFormat
	}
	f.seen |= fields
	return nil
}

func (f *timeFields) setDate(date int64) {
	f.year, f.month, f.day = CivilOf(date)
	f.exactYear = true
}

func (f *timeFields) read(text string) error {
	tokens, err := splitTime(text)
	if err != nil {
		return err
	}
	for i, token := range tokens {
		// A time may have a date before it.
		mayBeDate := !f.timeOnly || i == 0 && len(tokens) > 1 && (tokens[1].kind == clockToken || tokens[len(tokens)-1].kind == dateToken)
		if err := f.readToken(token, mayBeDate); err != nil {
			return err
		}
	}
	if f.label != "" {
		return badFormat
	}
	return f.settle()
}

func (f *timeFields) readToken(token timeToken, mayBeDate bool) (err error) {
	s, label := token.text, f.label
	f.label = ""
	switch {
	case token.kind == clockToken && label != "j":
		if f.clock, err = parseClock(s, false); err == nil && !f.withinDay() {
			err = fieldOverflow
		}
		return firstError(err, f.state(hasTime))
	case label != "" && token.kind != numberToken && token.kind != dateToken:
		return badFormat
	case label != "":
		return f.readRun(s, label == "j")
	case token.kind == signedToken:
		return f.readOffset(s)
	case token.kind == wordToken:
		return f.readWord(s)
	case token.kind == numberToken:
		return f.readNumberToken(s, mayBeDate)
	case mayBeDate && !f.has(hasMonth|hasDay):
		return f.readDate(s)
	case isDigit(s[0]) && strings.Contains(s, "-"):
		return f.readRun(s, false)
	case isDigit(s[0]):
		return badFormat
	}
	if f.zone = findZone(s); f.zone == nil {
		return unknownZone(s)
	}
	return f.state(hasZone)
}

func firstError(a, b error) error {
	if a != nil {
		return a
	}
	return b
}

func (f *timeFields) readOffset(s string) (err error) {
	f.offset, err = parseOffset(s)
	return firstError(err, f.state(hasZone))
}

// readRun reads a Julian day or a time without colons, and the negative offset that may cling to it.
func (f *timeFields) readRun(s string, julian bool) error {
	if i := strings.IndexByte(s, '-'); i >= 0 {
		if f.has(hasTime) {
			return badFormat
		}
		return firstError(f.readOffset(s[i:]), f.readRun(s[:i], julian))
	}
	if !julian {
		return f.readPacked(s, false)
	}
	day, rest, err := cutInt(s, 32)
	f.setDate(day - EpochJulianDay)
	if err != nil || rest == "" {
		return firstError(err, f.state(hasDate))
	}
	fraction, err := parseFraction(rest)
	f.clock = clock{micros: int64(fraction * MicrosPerDay)}
	return firstError(err, f.state(hasDate|hasTime))
}

func (f *timeFields) readWord(s string) error {
	if zone := abbreviations()[s]; zone != nil {
		f.offset = OffsetAt(zone, 0)
		return f.state(hasZone)
	}
	k, ok := timeKeywords[s]
	if !ok {
		if f.zone = findZone(s); f.zone == nil {
			return badFormat
		}
		return f.state(hasZone)
	}
	if f.timeOnly && k.states&(hasMonth|hasWeekday|hasSpecial) != 0 && s != "now" {
		return badFormat
	}
	switch k.states {
	case 0:
		return f.readLabel(s)
	case hasMonth:
		if f.seen&(hasMonth|hasDay) == hasMonth && !f.namedMonth && f.month >= 1 && f.month <= 31 {
			f.day, f.seen = f.month, f.seen&^hasMonth|hasDay
		}
		f.month, f.namedMonth = k.value, true
	case hasMeridiem:
		f.meridiem = k.value
	case hasEra:
		f.bc = k.value != 0
	case hasDaylight:
		f.daylight = k.value
	case hasSpecial:
		f.special = k.value
	case hasDate:
		today, _ := SplitTimestamp(f.style.LocalNow())
		f.setDate(today + k.value)
	case hasDate | hasTime | hasZone:
		today, micros := SplitTimestamp(f.style.LocalNow())
		f.setDate(today)
		f.clock, f.offset = clock{micros: micros}, OffsetAt(f.style.Location(), f.style.Instant())
	}
	return f.state(k.states)
}

func (f *timeFields) readLabel(s string) error {
	switch {
	case s == "at" || s == "on":
	case s[0] == 'j' || s == "t" && (f.timeOnly || f.has(hasDate)):
		f.label = s[:1]
	default:
		return badFormat
	}
	return nil
}

func (f *timeFields) readNumberToken(s string, mayBeDate bool) error {
	point := strings.IndexByte(s, '.')
	switch {
	case point >= 0 && mayBeDate && f.seen&hasDate == 0:
		return f.readDate(s)
	case f.timeOnly:
		return f.readPacked(s, false)
	case point > 2 || len(s) >= 6 && (f.seen&hasDate == 0 || !f.has(hasTime)):
		return f.readPacked(s, !f.has(hasDate))
	}
	return f.readNumber(s, f.namedMonth)
}

// readPacked reads fields that have nothing between them: yyyymmdd, hhmmss.f or hhmm.
func (f *timeFields) readPacked(s string, mayBeDate bool) (err error) {
	digits, fraction := cutDigits(s)
	n, _, overflow := cutInt(digits, 48)
	switch {
	case mayBeDate && fraction == "" && len(digits) >= 6:
		f.year, f.month, f.day, f.shortYear = n/10000, n/100%100, n%100, len(digits) == 6
		return firstError(overflow, f.state(hasDate))
	case len(digits) == 4:
		n *= 100
	case len(digits) != 6:
		return badFormat
	}
	f.clock = clock{hour: n / 10000, minute: n / 100 % 100, second: n % 100}
	f.micros, err = parseMicros(fraction)
	return firstError(err, f.state(hasTime))
}

// readNumber gives a lone number to the field that is due.
func (f *timeFields) readNumber(s string, namedMonth bool) error {
	n, fraction, err := cutInt(s, 32)
	known, long := f.seen&hasDate, len(s) >= 3
	switch {
	case err != nil:
		return err
	case known == hasDate:
		return f.readPacked(s, false)
	case fraction != "":
		return badFormat
	case known == hasYear && len(s) == 3 && n >= 1 && n <= 366:
		f.dayOfYear = n
		return f.state(hasMonth | hasDay)
	case known == 0 && long, known == hasMonth && namedMonth && long, known == hasMonth|hasDay:
		f.year, f.shortYear = n, !long
		return f.state(hasYear)
	case known&hasMonth == 0:
		f.month = n
		return f.state(hasMonth)
	}
	f.day = n
	return f.state(hasDay)
}

// readDate reads a token that has a date's fields with separators.
func (f *timeFields) readDate(s string) error {
	var numbers []string
	namedMonth := false
	for s != "" {
		s = s[span(s, 0, func(c byte) bool { return !isAlphanumeric(c) }, ""):]
		end := span(s, 0, isDigit, "")
		if end > 0 {
			numbers = append(numbers, s[:end])
		} else {
			end = span(s, 0, isLetter, "")
			k := timeKeywords[s[:end]]
			if k.states != hasMonth || f.state(hasMonth) != nil {
				return badFormat
			}
			f.month, namedMonth = k.value, true
		}
		s = s[min(end+1, len(s)):]
	}
	for _, number := range numbers {
		if err := f.readNumber(number, namedMonth); err != nil {
			return err
		}
	}
	if f.seen&^hasZone != hasDate {
		return badFormat
	}
	return nil
}

// settle checks the fields against each other.
func (f *timeFields) settle() error {
	if err := f.settleDate(); err != nil {
		return err
	}
	if f.has(hasMeridiem) {
		if f.hour > 12 {
			return fieldOverflow
		}
		f.hour = f.hour%12 + f.meridiem
	}
	f.offset += f.daylight
	switch {
	case f.has(hasSpecial):
		return nil
	case f.timeOnly && !f.withinDay():
		return fieldOverflow
	case f.timeOnly && !f.has(hasTime), !f.timeOnly && !f.has(hasDate):
		return badFormat
	case f.has(hasDaylight) && (f.zone != nil || !f.has(hasZone)):
		return badFormat
	}
	return nil
}

func (f *timeFields) settleDate() error {
	switch {
	case !f.has(hasYear) || f.exactYear:
	case f.shortYear && !f.bc:
		f.year = 1970 + (f.year+30)%100
	case f.year <= 0:
		return fieldOverflow
	case f.bc:
		f.year = 1 - f.year
	}
	if f.dayOfYear != 0 {
		f.setDate(DateOf(f.year, 1, f.dayOfYear))
	}
	switch {
	case f.has(hasMonth) && (f.month < 1 || f.month > 12), f.has(hasDay) && (f.day < 1 || f.day > 31):
		return monthDayOverflow
	case f.has(hasDate) && f.day > DaysInMonth(f.year, f.month):
		return fieldOverflow
	}
	return nil
}
