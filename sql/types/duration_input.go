package types

import (
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Unit is a unit of time.
type Unit uint8

// The units, from the shortest.
const (
	NoUnit Unit = iota
	Microsecond
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
)

// unitSignificance is how many letters of a unit's name count.
const unitSignificance = 10

var unitsByName = func() map[string]Unit {
	units := map[string]Unit{}
	for unit, names := range [...]string{
		Microsecond: "us usec usecs usecond useconds microsecon",
		Millisecond: "ms msec msecs msecond mseconds millisecon",
		Second:      "s sec secs second seconds",
		Minute:      "m min mins minute minutes",
		Hour:        "h hr hrs hour hours",
		Day:         "d day days",
		Week:        "w week weeks",
		Month:       "mon mons month months",
		Quarter:     "qtr quarter",
		Year:        "y yr yrs year years",
		Decade:      "dec decs decade decades",
		Century:     "c cent century centuries",
		Millennium:  "mil mils millennia millennium",
	} {
		for name := range strings.FieldsSeq(names) {
			units[name] = Unit(unit)
		}
	}
	return units
}()

// ParseUnit returns the unit of a lower-case name, or NoUnit.
func ParseUnit(name string) Unit { return unitsByName[name[:min(len(name), unitSignificance)]] }

// Length returns u as an interval, of which one field is not zero.
func (u Unit) Length() Duration {
	return [...]Duration{
		Microsecond: {Micros: 1}, Millisecond: {Micros: 1000}, Second: {Micros: MicrosPerSecond},
		Minute: {Micros: MicrosPerMinute}, Hour: {Micros: MicrosPerHour}, Day: {Days: 1}, Week: {Days: 7},
		Month: {Months: 1}, Quarter: {Months: 3}, Year: {Months: 12},
		Decade: {Months: 120}, Century: {Months: 1200}, Millennium: {Months: 12000},
	}[u]
}

// ErrIntervalRange is the error of an interval that does not fit.
var ErrIntervalRange = pgerror.New(pgerror.DatetimeFieldOverflow, "interval out of range")

// durationSum adds up the parts of an interval's text.
type durationSum struct {
	years, months, days, micros int64
	overflow                    bool
}

// accumulate adds n * scale to a field of that many bits.
func (s *durationSum) accumulate(field *int64, n, scale int64, width int) {
	product := n * scale
	sum := *field + product
	fits := product/scale == n && (sum > *field) == (product > 0) && sum<<(64-width)>>(64-width) == sum
	*field, s.overflow = sum, s.overflow || !fits
}

// add adds whole + fraction units. A fraction spills into the shorter fields, but one of years only into months.
func (s *durationSum) add(unit Unit, whole int64, fraction float64) {
	switch length := unit.Length(); {
	case unit >= Year:
		years := length.Months / MonthsPerYear
		s.accumulate(&s.years, whole, int64(years), 32)
		s.accumulate(&s.months, int64(math.RoundToEven(fraction*float64(years)*MonthsPerYear)), 1, 32)
	case unit == Month:
		s.accumulate(&s.months, whole, 1, 32)
		s.addDays(fraction * DaysPerMonth)
	case unit >= Day:
		s.accumulate(&s.days, whole, int64(length.Days), 32)
		s.addDays(fraction * float64(length.Days))
	default:
		s.accumulate(&s.micros, whole, length.Micros, 64)
		s.addMicros(fraction * float64(length.Micros))
	}
}

func (s *durationSum) addDays(days float64) {
	whole, fraction := math.Modf(days)
	s.accumulate(&s.days, int64(whole), 1, 32)
	s.addMicros(fraction * MicrosPerDay)
}

// addMicros rounds halves toward zero.
func (s *durationSum) addMicros(micros float64) {
	whole, fraction := math.Modf(micros)
	s.accumulate(&s.micros, int64(whole+math.RoundToEven(fraction)), 1, 64)
}

func parseDuration(t Type, text string) (Duration, error) {
	var s durationSum
	fields, _ := t.intervalModifier()
	err := s.readWords(text, fields)
	if err == badFormat {
		s = durationSum{}
		err = s.readISO(text)
	}
	if err == nil && s.overflow {
		err = fieldOverflow
	}
	if err != nil {
		return Duration{}, describeFault(err, t, text)
	}
	months := s.years*MonthsPerYear + s.months
	if months != int64(int32(months)) {
		return Duration{}, ErrIntervalRange
	}
	return Duration{Months: int32(months), Days: int32(s.days), Micros: s.micros}, nil
}

// lastUnit returns the unit of a bare number: the last of the type's fields.
func lastUnit(fields int) Unit {
	switch {
	case fields == yearField:
		return Year
	case fields&^yearField == monthField:
		return Month
	case fields == dayField:
		return Day
	}
	return Hour - Unit(min(bits.Len(uint(fields/minuteField)), 2))
}

// readWords reads the traditional and SQL forms. It goes backward, so that a unit is known before its number.
func (s *durationSum) readWords(text string, fields int) error {
	tokens, err := splitTime(text)
	if err != nil {
		return err
	}
	unit, ago, seen := lastUnit(fields), false, 0
	for _, token := range slices.Backward(tokens) {
		stated := 0
		switch {
		case token.text == "ago":
			ago, unit = true, NoUnit
		case token.kind == wordToken:
			if unit = ParseUnit(token.text); unit == NoUnit || unit == Quarter {
				return badFormat
			}
		case token.kind == clockToken || token.kind == signedToken && strings.Contains(token.text, ":"):
			err = s.readClock(token.text, fields == minuteField|secondField)
			unit, stated = Day, 1<<Day-1
		default:
			unit, stated, err = s.readQuantity(token.text, unit)
		}
		if err != nil || seen&stated != 0 {
			return firstError(err, badFormat)
		}
		seen |= stated
	}
	if seen == 0 {
		return badFormat
	}
	if ago {
		s.overflow = s.overflow || s.micros == math.MinInt64 || min(s.days, s.months, s.years) == math.MinInt32
		s.years, s.months, s.days, s.micros = -s.years, -s.months, -s.days, -s.micros
	}
	return nil
}

func (s *durationSum) readClock(text string, minutesFirst bool) error {
	unsigned, neg := cutSign(text)
	c, err := parseClock(unsigned, minutesFirst)
	if err != nil && unsigned != text {
		return badFormat
	}
	sign := int64(1)
	if neg {
		sign = -1
	}
	s.add(Hour, sign*c.hour, 0)
	c.hour = 0
	s.add(Microsecond, sign*c.total(), 0)
	return err
}

// readQuantity reads a number of the unit, or years-months. It returns the unit
// of a bare number before this one, and the set of units that it stated.
func (s *durationSum) readQuantity(text string, unit Unit) (next Unit, stated int, err error) {
	whole, rest, err := cutInt(text, 64)
	if err != nil {
		return unit, 0, err
	}
	sign := int64(1)
	if text[0] == '-' {
		sign = -1
	}
	if byteAt(rest, 0) == '-' {
		months, rest, err := cutInt(rest[1:], 32)
		switch {
		case err != nil || months < 0 || months >= MonthsPerYear:
			return unit, 0, fieldOverflow
		case rest != "":
			return unit, 0, badFormat
		}
		s.accumulate(&s.months, whole, MonthsPerYear, 32)
		s.accumulate(&s.months, sign*months, 1, 32)
		return Month, 1 << Month, nil
	}
	fraction, err := parseFraction(rest)
	if err != nil || unit == NoUnit {
		return unit, 0, badFormat
	}
	s.add(unit, whole, float64(sign)*fraction)
	switch {
	case unit == Hour:
		return Day, 1 << Hour, nil
	case unit == Second && fraction != 0:
		return unit, 1<<Second | 1<<Millisecond | 1<<Microsecond, nil
	}
	return unit, 1 << unit, nil
}

// readISO reads the forms of ISO 8601: P1Y2M3DT4H5M6S, P0001-02-03T04:05:06 and P00010203T040506.
func (s *durationSum) readISO(text string) error {
	if len(text) < 2 || text[0] != 'P' {
		return badFormat
	}
	date, clock, _ := strings.Cut(text[1:], "T")
	return firstError(
		s.readISOPart(date, "YMDW", []Unit{Year, Month, Day, Week}, '-', len("yyyymmdd")),
		s.readISOPart(clock, "HMS", []Unit{Hour, Minute, Second}, ':', len("hhmmss")))
}

func (s *durationSum) readISOPart(text, letters string, units []Unit, separator byte, packedWidth int) error {
	// position counts the fields of the form with separators, and is negative in the form with letters.
	for position := 0; text != ""; {
		whole, fraction, rest, err := cutISONumber(text)
		if err != nil {
			return err
		}
		letter := strings.IndexByte(letters, byteAt(rest, 0))
		switch digits, _ := cutDigits(strings.TrimPrefix(text, "-")); {
		case letter >= 0 && position <= 0:
			s.add(units[letter], whole, fraction)
			position = -1
		case position == 0 && rest == "" && len(digits) == packedWidth:
			s.add(units[0], whole/10000, 0)
			s.add(units[1], whole/100%100, 0)
			s.add(units[2], whole%100, fraction)
		case position >= 0 && (rest == "" || position < 2 && len(rest) > 1 && rest[0] == separator):
			s.add(units[position], whole, fraction)
			position++
		default:
			return badFormat
		}
		text = rest[min(1, len(rest)):]
	}
	return nil
}

func cutISONumber(text string) (whole int64, fraction float64, rest string, err error) {
	end := span(text, len(text)-len(strings.TrimPrefix(text, "-")), isDigit, ".")
	if byteAt(text, end)|0x20 == 'e' {
		exponent, _ := cutSign(text[end+1:])
		end = span(text, len(text)-len(exponent), isDigit, "")
	}
	f, err := strconv.ParseFloat(text[:end], 64)
	switch {
	case err != nil:
		return 0, 0, "", badFormat
	case math.Abs(f) > 1e15:
		return 0, 0, "", fieldOverflow
	}
	integer, fraction := math.Modf(f)
	return int64(integer), fraction, text[end:], nil
}
