package function

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	for _, t := range takes(types.Date, types.Time, types.TimeTZ, types.Timestamp, types.TimestampTZ, types.Interval) {
		registerExtract("extract", t, t, types.Numeric)
		if t == types.Date {
			registerExtract("date_part", t, types.Timestamp, types.Float8)
		} else {
			registerExtract("date_part", t, t, types.Float8)
		}
	}
}

// registerExtract registers a function that takes, from values of t, the fields that seenAs has.
func registerExtract(name string, t, seenAs, result types.Type) {
	constantField := func(args []*types.Value) timeField {
		if args[0] == nil {
			return 0
		}
		return lookupTimeField(args[0].Bytes)
	}
	scalar(name, takes(types.Text, t), result, dependingOnZone(t, stateful(func() Kernel {
		return (&extractor{from: t, seenAs: seenAs}).kernel
	}, true))).safeWith(func(args []*types.Value) bool {
		return constantField(args).appliesTo(seenAs)
	}).monotoneWith(func(env Env, args []*types.Value) bool {
		return constantField(args).unbounded() && slices.Contains(instants, t) && types.IsFixedZone(zoneOf(env, t))
	})
}

// lastParsed keeps what was made of an argument's text, which seldom changes from row to row.
type lastParsed[T any] struct {
	text  string
	value T
	valid bool
}

func (l *lastParsed[T]) get(text string, parse func(string) (T, error)) (T, error) {
	if l.valid && text == l.text {
		return l.value, nil
	}
	var err error
	l.text = strings.Clone(text)
	l.value, err = parse(l.text)
	l.valid = err == nil
	return l.value, err
}

// extractor is the kernel of extract, which gives numerics, and of date_part, which gives floats.
type extractor struct {
	from, seenAs types.Type
	last         lastParsed[timeField]
}

func (e *extractor) parse(name string) (timeField, error) {
	f := lookupTimeField(name)
	if !f.appliesTo(e.seenAs) {
		return 0, badUnit(name, f != 0, e.seenAs)
	}
	return f, nil
}

func (e *extractor) kernel(env Env, args []*vector.Vector, out *vector.Vector) error {
	zone, names, values := zoneOf(env, e.from), args[0], args[1]
	asFloat := out.Type.OID == types.OIDFloat8
	for i := range out.Len {
		f, err := e.last.get(names.Text(i), e.parse)
		if err != nil {
			return err
		}
		if i == 0 && names.Const && e.narrow(f, zone, values.Words, out.Words) {
			e.finishNarrow(f, out, asFloat)
			return nil
		}
		switch exact, ok := e.exact(f, zone, values, i); {
		case !ok:
			out.SetNull(i)
		case asFloat:
			out.Floats()[i] = fieldAsFloat(f, exact)
		default:
			out.SetDecimal(i, exact)
		}
	}
	out.Narrow()
	return nil
}

// narrow takes f from all the words at once, unless one is not ordinary.
func (e *extractor) narrow(f timeField, zone *time.Location, words, out []int64) bool {
	switch e.from.OID {
	case types.OIDDate:
		return fieldOfDates(f, words, out)
	case types.OIDTimestamp, types.OIDTimestampTZ:
		return f != fieldJulian && fieldOfTimestamps(f, zone, words, out)
	}
	return false
}

func fieldOfDates(f timeField, dates, out []int64) bool {
	var infinite int64
	out = out[:len(dates)]
	if f.unit() == types.Year {
		for i, date := range dates {
			out[i] = eraYear(types.YearOf(date))
			infinite |= (date - types.MinDate) | (types.EndDate - date)
		}
		return infinite >= 0
	}
	for i, date := range dates {
		out[i] = f.of(wallTime{date: date})
		infinite |= (date - types.MinDate) | (types.EndDate - date)
	}
	return infinite >= 0
}

const unixEpochMicros = types.EpochUnixDays * types.MicrosPerDay

func fieldOfTimestamps(f timeField, zone *time.Location, timestamps, out []int64) bool {
	for i, ts := range timestamps {
		switch {
		case ts < types.MinTimestamp || ts > math.MaxInt64-unixEpochMicros:
			return false
		case f == fieldEpoch:
			out[i] = ts + unixEpochMicros
		default:
			out[i] = f.of(wallTimeAt(zone, ts))
		}
	}
	return true
}

func (e *extractor) finishNarrow(f timeField, out *vector.Vector, asFloat bool) {
	scale := f.scale(e.from)
	if !asFloat {
		out.Scale = scale
		return
	}
	floats := out.Floats()
	for i, w := range out.Words {
		floats[i] = narrowFieldAsFloat(f, w, scale)
	}
}

// narrowFieldAsFloat adds whole seconds and their fraction as floats, as PostgreSQL does, so that the last digits agree.
func narrowFieldAsFloat(f timeField, n int64, scale int) float64 {
	if scale == 0 {
		return float64(n)
	}
	unit := math.Pow10(scale)
	if f == fieldEpoch {
		return float64(n) / unit
	}
	fraction := n % types.MicrosPerSecond
	return float64(n-fraction)/unit + float64(fraction)/unit
}

func fieldAsFloat(f timeField, d types.Decimal) float64 {
	if n, scale, ok := d.Narrow(); ok && f != fieldJulian {
		return narrowFieldAsFloat(f, n, scale)
	}
	return d.Float64()
}

// exact takes f from one row. It is NULL for an infinity, unless f is infinite too.
func (e *extractor) exact(f timeField, zone *time.Location, values *vector.Vector, i int) (types.Decimal, bool) {
	word := values.Words[i]
	w := wallTime{micros: word}
	switch e.from.OID {
	case types.OIDInterval:
		return fieldOfDuration(f, types.DecodeDuration(values.Bytes(i))), true
	case types.OIDTimeTZ:
		z := types.DecodeZonedTime(values.Bytes(i))
		w, word = wallTime{micros: z.Micros, offset: z.Offset}, z.UTC()
		fallthrough
	case types.OIDTime:
		if f == fieldEpoch {
			return types.NewDecimal(word, f.scale(e.from)), true
		}
	case types.OIDDate:
		if !types.IsFiniteDate(word) {
			return types.DecimalInf(int(word)), f.unbounded()
		}
		w = wallTime{date: word}
	default:
		if !types.IsFiniteTimestamp(word) {
			return types.DecimalInf(int(word)), f.unbounded()
		}
		if w = wallTimeAt(zone, word); f == fieldEpoch {
			return secondsAndMicros(types.EpochUnixDays*types.SecondsPerDay, word), true
		}
		if f == fieldJulian {
			// Numbers of this size can neither overflow nor divide by zero.
			fraction, _ := types.NewDecimal(w.micros, 0).Div(types.NewDecimal(types.MicrosPerDay, 0))
			day, _ := fraction.Add(types.NewDecimal(f.of(w), 0))
			return day, true
		}
	}
	return types.NewDecimal(f.of(w), f.scale(e.from)), true
}

func secondsAndMicros(seconds, micros int64) types.Decimal {
	// Two 64-bit numbers are far from numeric's limit.
	sum, _ := types.NewDecimal(seconds, 0).Add(types.NewDecimal(micros, types.MaxTimePrecision))
	return sum
}

func fieldOfDuration(f timeField, d types.Duration) types.Decimal {
	const secondsPerYear = 365.25 * types.SecondsPerDay
	years, months := int64(d.Months/types.MonthsPerYear), int64(d.Months%types.MonthsPerYear)
	var n int64
	switch unit := f.unit(); {
	case f == fieldEpoch:
		return secondsAndMicros(years*secondsPerYear+(months*types.DaysPerMonth+int64(d.Days))*types.SecondsPerDay, d.Micros)
	case f.ofClock():
		n = f.of(wallTime{micros: d.Micros})
	case unit == types.Day:
		n = int64(d.Days)
	case unit == types.Month:
		n = months
	case unit == types.Quarter:
		n = months/3 + 1
	default:
		n = int64(d.Months / unit.Length().Months)
	}
	return types.NewDecimal(n, f.scale(types.Interval))
}
