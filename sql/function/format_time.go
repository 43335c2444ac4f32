package function

import (
	"cmp"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// shownTime is a timestamp or an interval as to_char sees it.
type shownTime struct {
	wallTime
	year, month, day int64
	zone             string
	interval         bool
}

func timeToChar(c *call, template []templateItem) (types.Value, error) {
	var t shownTime
	switch from := c.argType(0); {
	case c.text(1) == "":
		return types.Null, nil
	case from.OID == types.OIDInterval:
		d := types.DecodeDuration(c.bytes(0))
		t = shownTime{year: int64(d.Months / types.MonthsPerYear), month: int64(d.Months % types.MonthsPerYear), day: int64(d.Days), interval: true}
		t.date, t.micros = addMonths(types.DateOf(0, 1, 1), int64(d.Months)-1)+t.day-1, d.Micros
	case !types.IsFiniteTimestamp(c.int(0)):
		return types.Null, nil
	default:
		t.wallTime = wallTimeAt(zoneOf(c.env, from), c.int(0))
		if t.year, t.month, t.day = types.CivilOf(t.date); from.OID == types.OIDTimestampTZ {
			t.zone, _ = types.ZoneAt(zoneOf(c.env, from), c.int(0))
		}
	}
	text := make([]byte, 0, 64)
	for _, item := range template {
		if t.interval && item.needsCalendar() {
			return types.Null, pgerror.New(pgerror.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		}
		text = t.appendItem(text, item)
	}
	return types.TextValue(string(text)), nil
}

func (item templateItem) needsCalendar() bool {
	switch item.pattern {
	case "A.D.", "B.C.", "AD", "BC", "DAY", "DY", "D", "ID", "MONTH", "MON", "TZ", "TZH", "TZM", "OF":
		return true
	}
	return false
}

func (t *shownTime) appendItem(dst []byte, item templateItem) []byte {
	start := len(dst)
	switch pattern := item.pattern; {
	case pattern == "":
		return append(dst, item.text...)
	case pattern == "OF" || pattern == "TZH" || pattern == "TZM":
		return t.appendOffset(dst, item)
	case pattern == "FX" || t.month == 0 && (pattern == "Q" || pattern == "RM" && t.year == 0):
		return dst
	case item.isName():
		word, width := t.word(pattern)
		dst = appendInCaseOf(dst, word, item.text)
		for n := len(word); n < width && !item.compact; n++ {
			dst = append(dst, ' ')
		}
		return dst
	case pattern == "Y,YYY":
		year := t.shownYear(t.year)
		dst = appendSigned(append(appendSigned(dst, year/1000, 0), ','), year%1000, 3)
	default:
		n, width := t.number(pattern)
		if item.compact && !isFractionPattern(pattern) {
			width = 0
		} else if n < 0 && pattern != "DD" && pattern != "DDD" && !isFractionPattern(pattern) {
			width++
		}
		dst = appendSigned(dst, n, width)
	}
	if item.ordinal != "" {
		dst = appendInCaseOf(dst, ordinalSuffix(dst[start:]), item.ordinal)
	}
	return dst
}

func isFractionPattern(pattern string) bool {
	return pattern == "MS" || pattern == "US" || pattern[0] == 'F'
}

// fractionDigits returns how many decimals of a second a pattern has.
func fractionDigits(pattern string) int {
	switch pattern {
	case "MS":
		return 3
	case "US":
		return types.MaxTimePrecision
	}
	return int(pattern[2] - '0')
}

// appendSigned pads with zeros to a width that includes any minus sign.
func appendSigned(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, width = append(dst, '-'), width-1
	}
	return types.AppendPadded(dst, unsignedAbs(n), width)
}

func (t *shownTime) appendOffset(dst []byte, item templateItem) []byte {
	seconds := unsignedAbs(t.offset)
	if item.pattern == "TZM" {
		return types.AppendPadded(dst, seconds/60%60, 2)
	}
	full := item.pattern == "OF"
	dst = types.AppendPadded(append(dst, "+-"[boolWord(t.offset < 0)]), seconds/3600, 2-int(boolWord(full && item.compact)))
	if full && seconds%3600 != 0 {
		dst = types.AppendPadded(append(dst, ':'), seconds/60%60, 2)
	}
	return dst
}

// word returns the word for a pattern, and the width to which it is padded.
func (t *shownTime) word(pattern string) (string, int) {
	afternoon, bc := boolWord(t.micros%types.MicrosPerDay >= 12*types.MicrosPerHour), boolWord(t.year <= 0)
	switch pattern {
	case "A.M.", "P.M.":
		return [...]string{"A.M.", "P.M."}[afternoon], 0
	case "AM", "PM":
		return [...]string{"AM", "PM"}[afternoon], 0
	case "A.D.", "B.C.":
		return [...]string{"A.D.", "B.C."}[bc], 0
	case "AD", "BC":
		return [...]string{"AD", "BC"}[bc], 0
	case "MONTH":
		return time.Month(t.month).String(), len("September")
	case "MON":
		return time.Month(t.month).String()[:3], 0
	case "DAY":
		return types.Weekday(t.date).String(), len("Wednesday")
	case "DY":
		return types.Weekday(t.date).String()[:3], 0
	case "RM":
		// A negative interval counts back from December.
		_, month := types.FloorDiv(t.month-boolWord(t.month > 0 || t.year > 0), types.MonthsPerYear)
		return romanNumeral(month + 1), len("VIII")
	}
	return t.zone, 0
}

func (t *shownTime) shownYear(year int64) int64 {
	if year <= 0 && !t.interval {
		return 1 - year
	}
	return year
}

func (t *shownTime) dayOfYear() int64 {
	if t.interval {
		return (t.year*types.MonthsPerYear+t.month)*types.DaysPerMonth + t.day
	}
	return fieldDayOfYear.of(t.wallTime)
}

// number returns the number for a pattern, and the width to which it is padded.
func (t *shownTime) number(pattern string) (int64, int) {
	switch pattern {
	case "HH24":
		return t.micros / types.MicrosPerHour, 2
	case "HH", "HH12":
		return cmp.Or(t.micros/types.MicrosPerHour%12, 12), 2
	case "MI":
		return t.micros / types.MicrosPerMinute % 60, 2
	case "SS":
		return t.micros / types.MicrosPerSecond % 60, 2
	case "SSSS", "SSSSS":
		return t.micros / types.MicrosPerSecond, 0
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		digits := fractionDigits(pattern)
		return t.micros % types.MicrosPerSecond / types.Pow10(types.MaxTimePrecision-digits), digits
	case "MM":
		return t.month, 2
	case "DD":
		return t.day, 2
	case "DDD":
		return t.dayOfYear(), 3
	case "D":
		return int64(types.Weekday(t.date)) + 1, 0
	case "W":
		return (t.day-1)/7 + 1, 0
	case "WW":
		return (t.dayOfYear()-1)/7 + 1, 2
	case "Q":
		return (t.month-1)/3 + 1, 0
	case "J":
		return t.date + types.EpochJulianDay, 0
	case "CC":
		if t.interval {
			return t.year / 100, 2
		}
		return ordinalPeriod(t.year, 100), 2
	}
	return t.yearNumber(pattern)
}

// yearNumber is number for the patterns of years and of ISO weeks.
func (t *shownTime) yearNumber(pattern string) (int64, int) {
	year, week := t.year, int64(0)
	if pattern[0] == 'I' {
		year, week = isoWeek(t.date)
	}
	switch year = t.shownYear(year); pattern {
	case "IW":
		return week, 2
	case "ID":
		return isoWeekday(t.date), 0
	case "IDDD":
		return 7*(week-1) + isoWeekday(t.date), 3
	case "YYYY", "IYYY", "Y,YYY":
		return year, 4
	}
	return year % types.Pow10(len(pattern)), len(pattern)
}
