package types

import (
	"math"
	"time"
)

// The lengths of the units of time. Where an interval's months must become days, a month has DaysPerMonth.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
	SecondsPerDay   = 86400
	DaysPerMonth    = 30
	MonthsPerYear   = 12
)

// Dates and timestamps count from 2000-01-01, which is this Julian day, and this many days after 1970-01-01.
const (
	EpochJulianDay = 2451545
	EpochUnixDays  = 10957
)

// The infinities.
const (
	DateMinusInfinity      = math.MinInt32
	DateInfinity           = math.MaxInt32
	TimestampMinusInfinity = math.MinInt64
	TimestampInfinity      = math.MaxInt64
)

// Finite values start at 4714-11-24 BC. Dates end with the year 5874897, timestamps with 294276.
const (
	MinDate          = -EpochJulianDay
	EndDate          = 2147483494 - EpochJulianDay
	EndTimestampDate = 109203528 - EpochJulianDay
	MinTimestamp     = MinDate * MicrosPerDay
	EndTimestamp     = EndTimestampDate * MicrosPerDay
)

// IsFiniteDate reports whether date is not an infinity.
func IsFiniteDate(date int64) bool { return date != DateInfinity && date != DateMinusInfinity }

// IsFiniteTimestamp reports whether ts is not an infinity.
func IsFiniteTimestamp(ts int64) bool { return ts != TimestampInfinity && ts != TimestampMinusInfinity }

// ValidDate reports whether date is finite and in range.
func ValidDate(date int64) bool { return uint64(date-MinDate) < EndDate-MinDate }

// ValidTimestamp reports whether ts is finite and in range.
func ValidTimestamp(ts int64) bool { return uint64(ts-MinTimestamp) < EndTimestamp-MinTimestamp }

// FloorDiv returns the greatest integer at most a / b, and what remains. b is positive.
func FloorDiv(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	below := remainder >> 63
	return quotient + below, remainder + b&below
}

// SplitTimestamp returns the date and the time of a finite timestamp.
func SplitTimestamp(ts int64) (date, micros int64) { return FloorDiv(ts, MicrosPerDay) }

// JoinTimestamp returns the instant that many microseconds from the start of date, if that is in range.
func JoinTimestamp(date, micros int64) (int64, bool) {
	days, micros := SplitTimestamp(micros)
	date += days
	return date*MicrosPerDay + micros, date >= MinDate && date < EndTimestampDate
}

// The calendar is reckoned in years that start in March, so that a leap day comes last, and
// from a multiple of 400 years so far back that all the arithmetic is unsigned.
const (
	daysPer400Years = 146097
	originCycles    = 1 << 24
	originYear      = 2000 - 400*originCycles
	originDate      = 31 + 29 - daysPer400Years*originCycles
)

// marchYear returns the year, starting in March, of a date, and the days since its start.
func marchYear(date int64) (year int64, day uint32) {
	n := 4*uint64(date-originDate) + 3
	century, rest := n/daysPer400Years, uint32(n%daysPer400Years)|3
	return int64(100*century) + int64(rest/1461) + originYear, rest % 1461 / 4
}

// daysFromMarch is the length of March to December.
const daysFromMarch = 306

// YearOf returns the year of a date. Year 0 is 1 BC.
func YearOf(date int64) int64 {
	year, day := marchYear(date)
	return year + int64((daysFromMarch-1-day)>>31)
}

// CivilOf returns the year, month and day of a date. Year 0 is 1 BC.
func CivilOf(date int64) (year, month, day int64) {
	year, n := marchYear(date)
	m := (5*n + 2) / 153
	late := int64((daysFromMarch - 1 - n) >> 31)
	return year + late, int64(m) + 3 - 12*late, int64(n-(153*m+2)/5) + 1
}

// DateOf is the reverse of CivilOf, for a month from 1 to 12. The day may lie outside the month.
func DateOf(year, month, day int64) int64 {
	early := (month - 3) >> 63
	y, m := uint64(year+early-originYear), uint64(month-3-12*early)
	return int64(365*y+y/4-y/100+y/400+(153*m+2)/5) + day - 1 + originDate
}

// DaysInMonth returns the length of a month.
func DaysInMonth(year, month int64) int64 {
	if month != 2 {
		return 30 + (month+month>>3)&1
	}
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return 28
}

// Weekday returns a date's day of the week.
func Weekday(date int64) time.Weekday {
	_, day := FloorDiv(date+int64(time.Saturday), 7)
	return time.Weekday(day)
}

// TimestampOf returns t as a timestamptz.
func TimestampOf(t time.Time) int64 { return t.UnixMicro() - EpochUnixDays*MicrosPerDay }
