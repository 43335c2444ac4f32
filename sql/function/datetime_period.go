package function

import (
	"cmp"
	"time"

	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	for _, t := range takes(types.Timestamp, types.TimestampTZ) {
		scalar("age", takes(t, t), types.Interval, dependingOnZone(t, perRow(func(c *call) (types.Duration, error) {
			return age(zoneOf(c.env, t), c.int(0), c.int(1))
		})))
		scalar("age", takes(t), types.Interval, env1(func(env Env, ts int64) (types.Duration, error) {
			midnight, _ := types.FromLocal(zoneOf(env, t), wallTimeNow(env).date, 0)
			return age(zoneOf(env, t), midnight, ts)
		}))
		scalar("isfinite", takes(t), types.Bool, pure1(types.IsFiniteTimestamp))
	}
	scalar("isfinite", takes(types.Date), types.Bool, pure1(types.IsFiniteDate))
	scalar("isfinite", takes(types.Interval), types.Bool, pure1(func(types.Duration) bool { return true }))

	for _, t := range takes(types.Timestamp, types.TimestampTZ, types.Time) {
		scalar("overlaps", takes(t, t, t, t), types.Bool, perRow(overlaps)).seesNulls().infallible()
		for _, ends := range [][2]types.Type{{t, types.Interval}, {types.Interval, t}, {types.Interval, types.Interval}} {
			scalar("overlaps", takes(t, ends[0], t, ends[1]), types.Bool, dependingOnZone(t, perRow(overlaps))).seesNulls()
		}
	}
	scalar("overlaps", takes(types.TimeTZ, types.TimeTZ, types.TimeTZ, types.TimeTZ), types.Bool, perRow(overlaps)).seesNulls().infallible()

	scalar("justify_hours", takes(types.Interval), types.Interval, try1(func(d types.Duration) (types.Duration, error) {
		days, micros := carry(int64(d.Days), d.Micros, types.MicrosPerDay)
		return makeDuration(int64(d.Months), days, micros, true)
	}))
	scalar("justify_days", takes(types.Interval), types.Interval, try1(func(d types.Duration) (types.Duration, error) {
		months, days := carry(int64(d.Months), int64(d.Days), types.DaysPerMonth)
		return makeDuration(months, days, d.Micros, true)
	}))
	scalar("justify_interval", takes(types.Interval), types.Interval, try1(func(d types.Duration) (types.Duration, error) {
		days, micros := carry(int64(d.Months)*types.DaysPerMonth+int64(d.Days), d.Micros, types.MicrosPerDay)
		return makeDuration(days/types.DaysPerMonth, days%types.DaysPerMonth, micros, true)
	}))
}

// carry moves whole units from low to high, and gives the two the same sign.
func carry(high, low, unit int64) (int64, int64) {
	switch high, low = high+low/unit, low%unit; {
	case high > 0 && low < 0:
		return high - 1, low + unit
	case high < 0 && low > 0:
		return high + 1, low - unit
	}
	return high, low
}

// age subtracts field by field. A month that it borrows is as long as the earlier date's.
func age(zone *time.Location, later, earlier int64) (types.Duration, error) {
	if !types.IsFiniteTimestamp(later) || !types.IsFiniteTimestamp(earlier) {
		return types.Duration{}, errTimestampRange
	}
	sign := int64(1)
	if later < earlier {
		sign, later, earlier = -1, earlier, later
	}
	to, from := wallTimeAt(zone, later), wallTimeAt(zone, earlier)
	toYear, toMonth, toDay := types.CivilOf(to.date)
	year, month, day := types.CivilOf(from.date)
	borrowed, micros := types.SplitTimestamp(to.micros - from.micros)
	months, days := (toYear-year)*types.MonthsPerYear+toMonth-month, toDay-day+borrowed
	for days < 0 {
		months, days = months-1, days+types.DaysInMonth(year, month)
	}
	return makeDuration(sign*months, sign*days, sign*micros, true)
}

// periodAt returns the ends of the period that two arguments give, in order. Only the end is NULL, unless both are.
func periodAt(c *call, arg int) (start, end types.Value, err error) {
	t := c.argType(arg)
	start, end = c.value(arg), c.value(arg+1)
	if c.argType(arg+1).OID == types.OIDInterval && !end.Null {
		switch length := types.DecodeDuration(c.bytes(arg + 1)); {
		case start.Null:
			end = types.Null
		case t.OID == types.OIDTime:
			end = types.IntValue(addToTime(start.Word, length.Micros))
		default:
			end.Word, err = addToInstant(zoneOf(c.env, t), start.Word, length)
		}
	}
	if start.Null || !end.Null && types.Compare(t, start, end) > 0 {
		return end, start, err
	}
	return start, end, err
}

func overlaps(c *call) (bool, error) {
	firstStart, firstEnd, errFirst := periodAt(c, 0)
	secondStart, secondEnd, errSecond := periodAt(c, 2)
	if err := cmp.Or(errFirst, errSecond); err != nil || firstStart.Null || secondStart.Null {
		return false, cmp.Or(err, errNull)
	}
	order := types.Compare(c.argType(0), firstStart, secondStart)
	if order > 0 {
		firstEnd, secondStart, secondEnd = secondEnd, firstStart, firstEnd
	}
	switch {
	case order != 0 && !firstEnd.Null && types.Compare(c.argType(0), secondStart, firstEnd) < 0:
		return true, nil
	case firstEnd.Null || secondEnd.Null:
		return false, errNull
	}
	return order == 0, nil
}
