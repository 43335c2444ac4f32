package function

import (
	"math"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	commuted("+", types.Date, types.Int4, types.Date, shiftDates(1))
	operator("-", takes(types.Date, types.Int4), types.Date, shiftDates(-1)).monotoneWith(constantArgument(1))
	operator("-", takes(types.Date, types.Date), types.Int4, loop(subtractDates, true)).monotoneWith(constantArgument(1))
	commuted("+", types.Date, types.Time, types.Timestamp, try2(dateAndTime))
	commuted("+", types.Date, types.TimeTZ, types.TimestampTZ, try2(func(date int64, b []byte) (int64, error) {
		return dateAndTime(date, types.DecodeZonedTime(b).UTC())
	}))

	for _, t := range instants {
		result := t
		if t == types.Date {
			result = types.Timestamp
		} else {
			operator("-", takes(t, t), types.Interval, try2(subtractTimestamps))
		}
		commuted("+", t, types.Interval, result, shiftInstants(t, false)).monotoneWith(evenShift(t))
		operator("-", takes(t, types.Interval), result, shiftInstants(t, true)).monotoneWith(evenShift(t))
	}

	commuted("+", types.Time, types.Interval, types.Time, shiftTimes(1))
	operator("-", takes(types.Time, types.Interval), types.Time, shiftTimes(-1))
	commuted("+", types.TimeTZ, types.Interval, types.TimeTZ, shiftZonedTimes(1))
	operator("-", takes(types.TimeTZ, types.Interval), types.TimeTZ, shiftZonedTimes(-1))
	operator("-", takes(types.Time, types.Time), types.Interval, pure2(func(a, b int64) types.Duration {
		return types.Duration{Micros: a - b}
	}))

	operator("+", takes(types.Interval, types.Interval), types.Interval, try2(addDurations))
	operator("-", takes(types.Interval, types.Interval), types.Interval, try2(subtractDurations))
	operator("-", takes(types.Interval), types.Interval, try1(negateDuration))
	commuted("*", types.Interval, types.Float8, types.Interval, try2(func(d types.Duration, factor float64) (types.Duration, error) {
		return scaleDuration(d, func(x float64) float64 { return x * factor })
	}))
	operator("/", takes(types.Interval, types.Float8), types.Interval, try2(func(d types.Duration, divisor float64) (types.Duration, error) {
		if divisor == 0 {
			return d, types.ErrDivisionByZero
		}
		return scaleDuration(d, func(x float64) float64 { return x / divisor })
	}))
}

// evenShift is the MonotoneWith of adding an interval to values of t. Months differ in length, and so do days where clocks are set.
func evenShift(t types.Type) func(Env, []*types.Value) bool {
	return func(env Env, args []*types.Value) bool {
		if args[1] == nil {
			return false
		}
		d := types.DecodeDuration([]byte(args[1].Bytes))
		return d.Months == 0 && (d.Days == 0 || types.IsFixedZone(zoneOf(env, t)))
	}
}

// commuted registers an operator with its arguments in either order, and returns it in the given one.
func commuted(name string, left, right, result types.Type, b body) *Func {
	// Of these, only days added to a date keep the order of both arguments.
	monotone := right == types.Int4
	straight := operator(name, takes(left, right), result, b)
	straight.Monotone = monotone
	swapped := b
	swapped.newKernel = func() Kernel {
		kernel, pair := b.newKernel(), make([]*vector.Vector, 2)
		return func(env Env, args []*vector.Vector, out *vector.Vector) error {
			pair[0], pair[1] = args[1], args[0]
			return kernel(env, pair, out)
		}
	}
	operator(name, takes(right, left), result, swapped).Monotone = monotone
	return straight
}

func shiftDates(sign int64) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		for i, date := range args[0].Words {
			if types.IsFiniteDate(date) {
				if date += sign * args[1].Words[i]; !types.ValidDate(date) {
					return errDateRange
				}
			}
			out.Words[i] = date
		}
		return nil
	}, true)
}

func subtractDates(_ Env, args []*vector.Vector, out *vector.Vector) error {
	for i, a := range args[0].Words {
		b := args[1].Words[i]
		if !types.IsFiniteDate(a) || !types.IsFiniteDate(b) {
			return pgerror.New(pgerror.DatetimeFieldOverflow, "cannot subtract infinite dates")
		}
		out.Words[i] = a - b
	}
	return nil
}

func dateAndTime(date, micros int64) (int64, error) {
	if midnight, err := dateToInstant(time.UTC, date); err != nil || !types.IsFiniteDate(date) {
		return midnight, err
	}
	return validTimestamp(types.JoinTimestamp(date, micros))
}

func shiftInstants(t types.Type, backward bool) body {
	return dependingOnZone(t, loop(func(env Env, args []*vector.Vector, out *vector.Vector) (err error) {
		zone, starts := zoneOf(env, t), args[0].Words
		if t == types.Date {
			if err := datesToTimestamps(env, args, out); err != nil {
				return err
			}
			starts = out.Words
		}
		for i, ts := range starts {
			d := types.DecodeDuration(args[1].Bytes(i))
			if backward {
				if d, err = negateDuration(d); err != nil {
					return err
				}
			}
			if out.Words[i], err = addToInstant(zone, ts, d); err != nil {
				return err
			}
		}
		return nil
	}, true))
}

// dependingOnZone makes b stable if it works on values of t in the session's zone.
func dependingOnZone(t types.Type, b body) body {
	if t == types.TimestampTZ {
		return b.usingEnv()
	}
	return b
}

// addToInstant adds months and then days on the calendar of zone, and then the rest as time that passes.
func addToInstant(zone *time.Location, ts int64, d types.Duration) (int64, error) {
	if !types.IsFiniteTimestamp(ts) {
		return ts, nil
	}
	ok := true
	if d.Months != 0 {
		w := wallTimeAt(zone, ts)
		ts, ok = types.FromLocal(zone, addMonths(w.date, int64(d.Months)), w.micros)
	}
	if ok && d.Days != 0 {
		w := wallTimeAt(zone, ts)
		ts, ok = types.FromLocal(zone, w.date+int64(d.Days), w.micros)
	}
	ts, fit := checkedAdd(ts, d.Micros)
	return validTimestamp(ts, ok && fit && types.ValidTimestamp(ts))
}

// addMonths stops at the end of a month that is too short.
func addMonths(date, months int64) int64 {
	year, month, day := types.CivilOf(date)
	year, month = types.FloorDiv(year*types.MonthsPerYear+month-1+months, types.MonthsPerYear)
	return types.DateOf(year, month+1, min(day, types.DaysInMonth(year, month+1)))
}

func subtractTimestamps(a, b int64) (types.Duration, error) {
	if !types.IsFiniteTimestamp(a) || !types.IsFiniteTimestamp(b) {
		return types.Duration{}, pgerror.New(pgerror.DatetimeFieldOverflow, "cannot subtract infinite timestamps")
	}
	micros, fit := checkedSubtract(a, b)
	return makeDuration(0, micros/types.MicrosPerDay, micros%types.MicrosPerDay, fit)
}

// addToTime wraps around midnight.
func addToTime(micros, more int64) int64 {
	_, micros = types.SplitTimestamp(micros + more%types.MicrosPerDay)
	return micros
}

func shiftTimes(sign int64) body {
	return pure2(func(micros int64, d types.Duration) int64 { return addToTime(micros, sign*d.Micros) })
}

func shiftZonedTimes(sign int64) body {
	return pure2(func(b []byte, d types.Duration) []byte {
		z := types.DecodeZonedTime(b)
		z.Micros = addToTime(z.Micros, sign*d.Micros)
		return z.Append(nil)
	})
}

// makeDuration fails if a field is too large, or if working them out did not fit.
func makeDuration(months, days, micros int64, fit bool) (types.Duration, error) {
	d := types.Duration{Months: int32(months), Days: int32(days), Micros: micros}
	if !fit || int64(d.Months) != months || int64(d.Days) != days {
		return d, types.ErrIntervalRange
	}
	return d, nil
}

func addDurations(a, b types.Duration) (types.Duration, error) {
	micros, fit := checkedAdd(a.Micros, b.Micros)
	return makeDuration(int64(a.Months)+int64(b.Months), int64(a.Days)+int64(b.Days), micros, fit)
}

func subtractDurations(a, b types.Duration) (types.Duration, error) {
	micros, fit := checkedSubtract(a.Micros, b.Micros)
	return makeDuration(int64(a.Months)-int64(b.Months), int64(a.Days)-int64(b.Days), micros, fit)
}

func negateDuration(d types.Duration) (types.Duration, error) {
	return subtractDurations(types.Duration{}, d)
}

// fitsInt64 is false for NaN.
func fitsInt64(f float64) bool { return f >= math.MinInt64 && f < -math.MinInt64 }

// scaleDuration scales each field, and lets fractions spill into the shorter ones. The
// order of the operations on floats is PostgreSQL's, so that the last digits agree.
func scaleDuration(d types.Duration, scale func(float64) float64) (types.Duration, error) {
	toMillionths := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	months, monthRest := math.Modf(scale(float64(d.Months)))
	days, dayRest := math.Modf(scale(float64(d.Days)))
	spilled := toMillionths(monthRest * types.DaysPerMonth)
	seconds := toMillionths((dayRest + spilled - math.Trunc(spilled)) * types.SecondsPerDay)
	carried := math.Trunc(seconds / types.SecondsPerDay)
	days += carried + math.Trunc(spilled)
	seconds -= carried * types.SecondsPerDay
	micros := math.RoundToEven(float64(scale(float64(d.Micros))) + float64(seconds*types.MicrosPerSecond))
	return makeDuration(int64(months), int64(days), int64(micros), fitsInt64(months) && fitsInt64(days) && fitsInt64(micros))
}
