package function

import (
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// timeField is something that extract can take from a value. The first fields are the values of types.Unit.
type timeField types.Unit

const (
	fieldDayOfWeek = timeField(types.Millennium) + 1 + iota
	fieldISODayOfWeek
	fieldDayOfYear
	fieldISOYear
	fieldJulian
	fieldEpoch
	fieldZone
	fieldZoneHour
	fieldZoneMinute
)

var otherTimeFields = map[string]timeField{
	"dow": fieldDayOfWeek, "isodow": fieldISODayOfWeek, "doy": fieldDayOfYear, "isoyear": fieldISOYear,
	"julian": fieldJulian, "jd": fieldJulian, "j": fieldJulian, "epoch": fieldEpoch, "mm": timeField(types.Minute),
	"timezone": fieldZone, "timezone_h": fieldZoneHour, "timezone_m": fieldZoneMinute,
}

// lookupTimeField returns the field of that name, or 0.
func lookupTimeField(name string) timeField {
	name = strings.ToLower(name)
	if unit := types.ParseUnit(name); unit != types.NoUnit {
		return timeField(unit)
	}
	return otherTimeFields[name[:min(len(name), len("timezone_h"))]]
}

func (f timeField) unit() types.Unit { return types.Unit(f) }

func (f timeField) ofClock() bool { return f != 0 && f.unit() <= types.Hour }

func (f timeField) ofZone() bool { return f >= fieldZone }

// unbounded reports whether f grows with time, rather than going round.
func (f timeField) unbounded() bool {
	return f.unit() >= types.Year && f.unit() <= types.Millennium || f >= fieldISOYear && f <= fieldEpoch
}

// appliesTo reports whether extract takes f from values of t.
func (f timeField) appliesTo(t types.Type) bool {
	switch t.OID {
	case types.OIDDate:
		return f != 0 && !f.ofClock() && !f.ofZone()
	case types.OIDTimestamp:
		return f != 0 && !f.ofZone()
	case types.OIDTime, types.OIDTimeTZ:
		return f.ofClock() || f == fieldEpoch || f.ofZone() && t.OID == types.OIDTimeTZ
	case types.OIDInterval:
		return f != 0 && f.unit() <= types.Millennium && f.unit() != types.Week || f == fieldEpoch
	}
	return f != 0
}

func badUnit(name string, recognized bool, t types.Type) *pgerror.Error {
	if name = strings.ToLower(name); recognized {
		return pgerror.New(pgerror.FeatureNotSupported, `unit "%s" not supported for type %s`, name, types.Of(t.OID))
	}
	return pgerror.New(pgerror.InvalidParameterValue, `unit "%s" not recognized for type %s`, name, types.Of(t.OID))
}

// scale returns the decimals that f has, when taken from a value of t.
func (f timeField) scale(t types.Type) int {
	switch {
	case f.unit() == types.Millisecond:
		return 3
	case f.unit() == types.Second || f == fieldEpoch && t.OID != types.OIDDate:
		return 6
	}
	return 0
}

// of returns f at its scale. For the epoch and the Julian day it returns only the date's part.
func (f timeField) of(w wallTime) int64 {
	switch f {
	case timeField(types.Microsecond), timeField(types.Millisecond), timeField(types.Second):
		return w.micros % types.MicrosPerMinute
	case timeField(types.Minute):
		return w.micros / types.MicrosPerMinute % 60
	case timeField(types.Hour):
		return w.micros / types.MicrosPerHour
	case timeField(types.Week):
		_, week := isoWeek(w.date)
		return week
	case fieldISOYear:
		year, _ := isoWeek(w.date)
		return eraYear(year)
	case fieldDayOfWeek:
		return int64(types.Weekday(w.date))
	case fieldISODayOfWeek:
		return isoWeekday(w.date)
	case fieldJulian:
		return w.date + types.EpochJulianDay
	case fieldEpoch:
		return (w.date + types.EpochUnixDays) * types.SecondsPerDay
	case fieldZone:
		return w.offset
	case fieldZoneHour:
		return w.offset / 3600
	case fieldZoneMinute:
		return w.offset / 60 % 60
	}
	return f.ofCalendar(w.date)
}

func (f timeField) ofCalendar(date int64) int64 {
	year, month, day := types.CivilOf(date)
	switch f {
	case timeField(types.Day):
		return day
	case timeField(types.Month):
		return month
	case timeField(types.Quarter):
		return (month + 2) / 3
	case fieldDayOfYear:
		return date - types.DateOf(year, 1, 0)
	case timeField(types.Decade):
		decade, _ := types.FloorDiv(year, 10)
		return decade
	case timeField(types.Century):
		return ordinalPeriod(year, 100)
	case timeField(types.Millennium):
		return ordinalPeriod(year, 1000)
	}
	return eraYear(year)
}

// eraYear skips the year 0: 1 BC is -1.
func eraYear(year int64) int64 { return year + (year-1)>>63 }

// ordinalPeriod numbers centuries and millennia, which start with a year 1.
func ordinalPeriod(year, length int64) int64 {
	before, _ := types.FloorDiv(year-1, length)
	return eraYear(before + 1)
}

// isoWeekday counts from 1 on Monday.
func isoWeekday(date int64) int64 { return int64(types.Weekday(date-1)) + 1 }

// isoWeek goes by the week's Thursday.
func isoWeek(date int64) (year, week int64) {
	thursday := date - isoWeekday(date) + 4
	year = types.YearOf(thursday)
	return year, (thursday-types.DateOf(year, 1, 1))/7 + 1
}
