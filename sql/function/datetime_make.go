package function

import (
	"math"
	"slices"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	ints := func(n int, more ...types.Type) []types.Type {
		return append(slices.Repeat(takes(types.Int4), n), more...)
	}
	scalar("make_date", ints(3), types.Date, try3(makeDate))
	scalar("make_time", ints(2, types.Float8), types.Time, try3(makeTime))
	scalar("make_timestamp", ints(5, types.Float8), types.Timestamp, perRow(makeTimestamp))
	scalar("make_timestamptz", ints(5, types.Float8), types.TimestampTZ, perRow(makeTimestamp)).stable()
	scalar("make_timestamptz", ints(5, types.Float8, types.Text), types.TimestampTZ, perRow(makeTimestamp))
	scalar("make_interval", ints(6, types.Float8), types.Interval, perRow(makeInterval))
	scalar("to_timestamp", takes(types.Float8), types.TimestampTZ, try1(fromUnixSeconds)).monotone()
}

// makeDate takes a negative year as BC.
func makeDate(year, month, day int64) (int64, error) {
	given := year
	if year < 0 {
		year++
	}
	if given == 0 || month < 1 || month > types.MonthsPerYear || day < 1 || day > types.DaysInMonth(year, month) {
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	}
	date := types.DateOf(year, month, day)
	if !types.ValidDate(date) {
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, "date out of range: %d-%02d-%02d", year, month, day)
	}
	return date, nil
}

func makeTime(hour, minute int64, seconds float64) (int64, error) {
	micros := math.RoundToEven(seconds * types.MicrosPerSecond)
	total := hour*types.MicrosPerHour + minute*types.MicrosPerMinute + int64(micros)
	if valid := uint64(hour) <= 24 && uint64(minute) < 60 && micros >= 0 && micros <= types.MicrosPerMinute && total <= types.MicrosPerDay; !valid {
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%02.6g", hour, minute, seconds)
	}
	return total, nil
}

func makeTimestamp(c *call) (int64, error) {
	date, err := makeDate(c.int(0), c.int(1), c.int(2))
	if err != nil {
		return 0, err
	}
	micros, err := makeTime(c.int(3), c.int(4), c.value(5).Float())
	zone := zoneOf(c.env, c.result)
	if err == nil && len(c.args) > 6 {
		zone, err = offsetOrZone(c.text(6))
	}
	if err != nil {
		return 0, err
	}
	return validTimestamp(types.FromLocal(zone, date, micros))
}

// offsetOrZone reads a number as ISO 8601 does, where AT TIME ZONE takes it for POSIX's.
func offsetOrZone(name string) (*time.Location, error) {
	if name == "" || name[0] > '9' || name[0] < '+' {
		return types.LookupZone(name)
	}
	if name[0] != '+' && name[0] != '-' {
		return nil, pgerror.New(pgerror.InvalidParameterValue, `invalid input syntax for type numeric time zone: "%s"`, name).
			WithHint(`Numeric time zones must have "-" or "+" as first character.`)
	}
	midnight, err := types.Parse(types.TimeTZ, "00:00"+name, nil)
	if err != nil {
		return nil, pgerror.New(pgerror.InvalidParameterValue, `numeric time zone "%s" out of range`, name)
	}
	return time.FixedZone("", int(types.DecodeZonedTime([]byte(midnight.Bytes)).Offset)), nil
}

func makeInterval(c *call) (types.Duration, error) {
	years, months, weeks, days, hours, minutes := c.int(0), c.int(1), c.int(2), c.int(3), c.int(4), c.int(5)
	seconds := math.RoundToEven(c.value(6).Float() * types.MicrosPerSecond)
	micros, fit := checkedAdd(hours*types.MicrosPerHour+minutes*types.MicrosPerMinute, int64(seconds))
	return makeDuration(years*types.MonthsPerYear+months, weeks*7+days, micros, fit && fitsInt64(seconds))
}

func fromUnixSeconds(seconds float64) (int64, error) {
	switch {
	case math.IsNaN(seconds):
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return types.TimestampInfinity, nil
	case math.IsInf(seconds, -1):
		return types.TimestampMinusInfinity, nil
	}
	micros := math.RoundToEven((seconds - types.EpochUnixDays*types.SecondsPerDay) * types.MicrosPerSecond)
	if !fitsInt64(micros) || !types.ValidTimestamp(int64(micros)) {
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, `timestamp out of range: "%.6g"`, seconds)
	}
	return int64(micros), nil
}
