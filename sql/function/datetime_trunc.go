package function

import (
	"strings"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	for _, t := range takes(types.Timestamp, types.TimestampTZ) {
		scalar("date_trunc", takes(types.Text, t), t, dependingOnZone(t, stateful(newTruncKernel, true))).
			monotoneWith(func(env Env, args []*types.Value) bool { return args[0] != nil && types.IsFixedZone(zoneOf(env, t)) })
		scalar("date_bin", takes(types.Interval, t, t), t, try3(dateBin)).
			monotoneWith(func(_ Env, args []*types.Value) bool { return args[0] != nil && args[2] != nil })
	}
	scalar("date_trunc", takes(types.Text, types.TimestampTZ, types.Text), types.TimestampTZ, stateful(newTruncKernel, true))
	scalar("date_trunc", takes(types.Text, types.Interval), types.Interval, try2(truncDuration))
}

func truncUnit(name string, t types.Type) (types.Unit, error) {
	unit := types.ParseUnit(strings.ToLower(name))
	if unit == types.NoUnit {
		return unit, badUnit(name, lookupTimeField(name).ofZone(), t)
	}
	return unit, nil
}

func newTruncKernel() Kernel {
	var units lastParsed[types.Unit]
	var zones lastParsed[*time.Location]
	return func(env Env, args []*vector.Vector, out *vector.Vector) (err error) {
		zone, unit := zoneOf(env, out.Type), types.NoUnit
		parseUnit := func(name string) (types.Unit, error) { return truncUnit(name, out.Type) }
		for i, ts := range args[1].Words {
			if out.Words[i] = ts; !types.IsFiniteTimestamp(ts) {
				continue
			}
			if len(args) > 2 {
				if zone, err = zones.get(args[2].Text(i), types.LookupZone); err != nil {
					return err
				}
			}
			if unit == types.NoUnit || !args[0].Const {
				if unit, err = units.get(args[0].Text(i), parseUnit); err != nil {
					return err
				}
			}
			if out.Words[i], err = truncInstant(zone, ts, unit); err != nil {
				return err
			}
		}
		return nil
	}
}

// truncInstant keeps the offset within a day, and for longer units takes the one that held at their start.
func truncInstant(zone *time.Location, ts int64, unit types.Unit) (int64, error) {
	w := wallTimeAt(zone, ts)
	if unit < types.Day {
		ts -= w.micros % unit.Length().Micros
		return validTimestamp(ts, types.ValidTimestamp(ts))
	}
	return validTimestamp(types.FromLocal(zone, truncDate(w.date, unit), 0))
}

func truncDate(date int64, unit types.Unit) int64 {
	switch unit {
	case types.Day:
		return date
	case types.Week:
		return date - isoWeekday(date) + 1
	}
	year, month, day := types.CivilOf(date)
	switch unit {
	case types.Month:
		return date - day + 1
	case types.Quarter:
		return types.DateOf(year, month-(month-1)%3, 1)
	}
	// Decades start with a year 0, centuries and millennia with a year 1.
	_, past := types.FloorDiv(year-boolWord(unit > types.Decade), int64(unit.Length().Months/types.MonthsPerYear))
	return types.DateOf(year-past, 1, 1)
}

func truncDuration(name string, d types.Duration) (types.Duration, error) {
	unit, err := truncUnit(name, types.Interval)
	switch length := unit.Length(); {
	case err != nil:
	case unit == types.Week:
		err = badUnit(name, true, types.Interval).WithDetail("Months usually have fractional weeks.")
	case unit == types.Day:
		d.Micros = 0
	case unit < types.Day:
		d.Micros -= d.Micros % length.Micros
	default:
		d = types.Duration{Months: d.Months - d.Months%length.Months}
	}
	return d, err
}

func dateBin(stride types.Duration, ts, origin int64) (int64, error) {
	days, daysFit := checkedMultiply(int64(stride.Days), types.MicrosPerDay)
	length, lengthFits := checkedAdd(days, stride.Micros)
	distance, distanceFits := checkedSubtract(ts, origin)
	switch {
	case !types.IsFiniteTimestamp(ts):
		return ts, nil
	case !types.IsFiniteTimestamp(origin):
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, "origin out of range")
	case stride.Months != 0:
		return 0, pgerror.New(pgerror.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case daysFit && lengthFits && length <= 0:
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, "stride must be greater than zero")
	case !daysFit || !lengthFits || !distanceFits:
		return 0, types.ErrIntervalRange
	}
	_, past := types.FloorDiv(distance, length)
	ts, fits := checkedSubtract(ts, past)
	return validTimestamp(ts, fits && types.ValidTimestamp(ts))
}
