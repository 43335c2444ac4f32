package function

import (
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	addCast(types.Date, types.Timestamp, Implicit, loop(datesToTimestamps, true)).monotone()
	addCast(types.Date, types.TimestampTZ, Implicit, inSessionZone(dateToInstant)).monotone()
	addCast(types.Timestamp, types.Date, Assignment, loop(timestampsToDates, false)).monotone()
	addCast(types.Timestamp, types.TimestampTZ, Implicit, inSessionZone(localToInstant)).monotoneWith(steadyZone)
	addCast(types.TimestampTZ, types.Timestamp, Assignment, inSessionZone(instantToLocal)).monotoneWith(steadyZone)
	addCast(types.TimestampTZ, types.Date, Assignment, inSessionZone(func(zone *time.Location, ts int64) (int64, error) {
		if !types.IsFiniteTimestamp(ts) {
			return timestampToDate(ts), nil
		}
		return wallTimeAt(zone, ts).date, nil
	})).infallible().monotoneWith(steadyZone)

	addCast(types.Timestamp, types.Time, Assignment, try1(func(ts int64) (int64, error) { return timeOfDay(time.UTC, ts) })).infallible()
	addCast(types.TimestampTZ, types.Time, Assignment, inSessionZone(timeOfDay)).infallible()
	addCast(types.TimestampTZ, types.TimeTZ, Assignment, env1(func(env Env, ts int64) ([]byte, error) {
		if !types.IsFiniteTimestamp(ts) {
			return nil, errNull
		}
		return wallTimeAt(env.Style().Location(), ts).zonedTime(), nil
	})).infallible()
	addCast(types.Time, types.TimeTZ, Implicit, env1(func(env Env, micros int64) ([]byte, error) {
		today := timestampToDate(env.Style().LocalNow())
		offset := types.LocalOffset(env.Style().Location(), today*types.MicrosPerDay+micros)
		return types.ZonedTime{Micros: micros, Offset: offset}.Append(nil), nil
	})).infallible()
	addCast(types.TimeTZ, types.Time, Assignment, pure1(func(b []byte) int64 { return types.DecodeZonedTime(b).Micros }))
	addCast(types.Time, types.Interval, Implicit, pure1(func(micros int64) types.Duration { return types.Duration{Micros: micros} })).monotone()
	addCast(types.Interval, types.Time, Assignment, pure1(func(d types.Duration) int64 { return addToTime(0, d.Micros) }))
}

var (
	errDateRange        = pgerror.New(pgerror.DatetimeFieldOverflow, "date out of range")
	errTimestampRange   = pgerror.New(pgerror.DatetimeFieldOverflow, "timestamp out of range")
	errDateForTimestamp = pgerror.New(pgerror.DatetimeFieldOverflow, "date out of range for timestamp")
)

// wallTime is what the calendar and clock of some zone show.
type wallTime struct {
	date, micros int64
	// offset is in seconds east of Greenwich.
	offset int64
}

// wallTimeAt takes a finite timestamptz, or a timestamp and UTC.
func wallTimeAt(zone *time.Location, ts int64) (w wallTime) {
	w.offset = types.OffsetAt(zone, ts)
	w.date, w.micros = types.SplitTimestamp(ts + w.offset*types.MicrosPerSecond)
	return w
}

func (w wallTime) zonedTime() []byte {
	return types.ZonedTime{Micros: w.micros, Offset: w.offset}.Append(nil)
}

// zoneOf returns the zone in which values of t are seen.
func zoneOf(env Env, t types.Type) *time.Location {
	if t.OID == types.OIDTimestampTZ {
		return env.Style().Location()
	}
	return time.UTC
}

// steadyZone reports whether the session's clocks are never set back or forward.
func steadyZone(env Env, _ []*types.Value) bool { return types.IsFixedZone(env.Style().Location()) }

func inSessionZone(f func(*time.Location, int64) (int64, error)) body {
	return loop(func(env Env, args []*vector.Vector, out *vector.Vector) (err error) {
		zone := env.Style().Location()
		for i, w := range args[0].Words {
			if out.Words[i], err = f(zone, w); err == errNull {
				out.SetNull(i)
			} else if err != nil {
				return err
			}
		}
		return nil
	}, true).usingEnv()
}

// validTimestamp turns the results of types.JoinTimestamp and types.FromLocal into those of a function.
func validTimestamp(ts int64, ok bool) (int64, error) {
	if !ok {
		return 0, errTimestampRange
	}
	return ts, nil
}

func dateToInstant(zone *time.Location, date int64) (int64, error) {
	switch date {
	case types.DateInfinity:
		return types.TimestampInfinity, nil
	case types.DateMinusInfinity:
		return types.TimestampMinusInfinity, nil
	}
	ts, ok := types.FromLocal(zone, date, 0)
	if !ok {
		return 0, errDateForTimestamp
	}
	return ts, nil
}

func datesToTimestamps(_ Env, args []*vector.Vector, out *vector.Vector) (err error) {
	for i, date := range args[0].Words {
		if uint64(date-types.MinDate) < types.EndTimestampDate-types.MinDate {
			out.Words[i] = date * types.MicrosPerDay
		} else if out.Words[i], err = dateToInstant(time.UTC, date); err != nil {
			return err
		}
	}
	return nil
}

func timestampToDate(ts int64) int64 {
	switch ts {
	case types.TimestampInfinity:
		return types.DateInfinity
	case types.TimestampMinusInfinity:
		return types.DateMinusInfinity
	}
	date, _ := types.SplitTimestamp(ts)
	return date
}

func timestampsToDates(_ Env, args []*vector.Vector, out *vector.Vector) error {
	for i, ts := range args[0].Words {
		out.Words[i] = timestampToDate(ts)
	}
	return nil
}

func localToInstant(zone *time.Location, local int64) (int64, error) {
	if zone == time.UTC || !types.IsFiniteTimestamp(local) {
		return local, nil
	}
	date, micros := types.SplitTimestamp(local)
	return validTimestamp(types.FromLocal(zone, date, micros))
}

func instantToLocal(zone *time.Location, ts int64) (int64, error) {
	if zone == time.UTC || !types.IsFiniteTimestamp(ts) {
		return ts, nil
	}
	local := types.ToLocal(zone, ts)
	return validTimestamp(local, types.ValidTimestamp(local))
}

func timeOfDay(zone *time.Location, ts int64) (int64, error) {
	if !types.IsFiniteTimestamp(ts) {
		return 0, errNull
	}
	return wallTimeAt(zone, ts).micros, nil
}
