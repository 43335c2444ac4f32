package types

import (
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
)

const (
	// lengthBias is added to a length to make a modifier.
	lengthBias   = 4
	maxLength    = 10485760
	maxPrecision = 1000
	// MaxTimePrecision is the number of decimals that seconds have.
	MaxTimePrecision = 6
)

// An interval's modifier holds a set of fields, as the grammar numbers them, above a precision.
const (
	monthField   = 1 << 1
	yearField    = 1 << 2
	dayField     = 1 << 3
	hourField    = 1 << 10
	minuteField  = 1 << 11
	secondField  = 1 << 12
	allFields    = 0x7fff
	anyPrecision = 0xffff
)

var intervalFieldNames = map[int]string{
	allFields: "", yearField: " year", monthField: " month", dayField: " day",
	hourField: " hour", minuteField: " minute", secondField: " second",
	yearField | monthField:                           " year to month",
	dayField | hourField:                             " day to hour",
	dayField | hourField | minuteField:               " day to minute",
	dayField | hourField | minuteField | secondField: " day to second",
	hourField | minuteField:                          " hour to minute",
	hourField | minuteField | secondField:            " hour to second",
	minuteField | secondField:                        " minute to second",
}

func (t Type) intervalModifier() (fields, precision int) {
	if t.Mod < 0 {
		return allFields, anyPrecision
	}
	return int(t.Mod >> 16), int(t.Mod & anyPrecision)
}

func badModifier(format string, args ...any) (int32, error) {
	return -1, pgerror.New(pgerror.InvalidParameterValue, format, args...)
}

// makeModifier checks and packs the numbers that follow a type's name.
func makeModifier(t Type, mods []int32) (int32, error) {
	switch t.OID {
	case OIDNumeric:
		return makeNumericModifier(mods)
	case OIDInterval:
		return makeIntervalModifier(mods)
	case OIDBpchar, OIDVarchar:
		switch name := strings.TrimPrefix(t.Name(), "bp"); {
		case len(mods) != 1:
			return badModifier("invalid type modifier")
		case mods[0] < 1:
			return badModifier("length for type %s must be at least 1", name)
		case mods[0] > maxLength:
			return badModifier("length for type %s cannot exceed %d", name, maxLength)
		}
		return mods[0] + lengthBias, nil
	case OIDTime, OIDTimeTZ, OIDTimestamp, OIDTimestampTZ:
		if len(mods) != 1 {
			return badModifier("invalid type modifier")
		}
		return makeTimePrecision(t, mods[0])
	}
	return -1, pgerror.New(pgerror.SyntaxError, `type modifier is not allowed for type "%s"`, t.Name())
}

func makeTimePrecision(t Type, precision int32) (int32, error) {
	if precision < 0 {
		return badModifier("%s(%d) precision must not be negative", strings.ToUpper(t.Name()), precision)
	}
	return min(precision, MaxTimePrecision), nil
}

func makeNumericModifier(mods []int32) (int32, error) {
	precision, scale := int(mods[0]), 0
	if len(mods) > 1 {
		scale = int(mods[1])
	}
	switch {
	case len(mods) > 2:
		return badModifier("invalid NUMERIC type modifier")
	case precision < 1 || precision > maxPrecision:
		return badModifier("NUMERIC precision %d must be between 1 and %d", precision, maxPrecision)
	case scale < -maxPrecision || scale > maxPrecision:
		return badModifier("NUMERIC scale %d must be between %d and %d", scale, -maxPrecision, maxPrecision)
	}
	return NumericOf(precision, scale).Mod, nil
}

func makeIntervalModifier(mods []int32) (int32, error) {
	_, known := intervalFieldNames[int(mods[0])]
	switch {
	case !known || len(mods) > 2:
		return badModifier("invalid INTERVAL type modifier")
	case len(mods) == 2:
		precision, err := makeTimePrecision(Interval, mods[1])
		return mods[0]<<16 | precision, err
	case mods[0] == allFields:
		return -1, nil
	}
	return mods[0]<<16 | anyPrecision, nil
}

// MaxChars returns the n of character(n) or character varying(n), if t is one.
func (t Type) MaxChars() (int, bool) {
	return int(t.Mod - lengthBias), t.Mod >= lengthBias && (t.OID == OIDBpchar || t.OID == OIDVarchar)
}

// ApplyModifier makes a value fit t's modifier. Text that is too long is cut by an explicit cast, and otherwise an error.
func ApplyModifier(t Type, v Value, explicit bool) (Value, error) {
	if t.Mod < 0 || v.Null {
		return v, nil
	}
	switch t.OID {
	case OIDNumeric:
		d, err := v.Decimal().Fit(t)
		return DecimalValue(d), err
	case OIDBpchar, OIDVarchar:
		kept, padding, err := FitText(t, v.Bytes, explicit)
		return TextValue(kept + strings.Repeat(" ", padding)), err
	case OIDTime, OIDTimestamp, OIDTimestampTZ:
		return IntValue(RoundMicros(v.Word, int(t.Mod))), nil
	case OIDTimeTZ:
		z := DecodeZonedTime(view(v.Bytes))
		z.Micros = RoundMicros(z.Micros, int(t.Mod))
		return bytesValue(z.Append(nil)), nil
	case OIDInterval:
		return bytesValue(DecodeDuration(view(v.Bytes)).fit(t).Append(nil)), nil
	}
	elem, ok := t.Elem()
	if !ok {
		return v, nil
	}
	a := DecodeArray(elem, view(v.Bytes))
	size := 0
	for i, e := range a.Elems {
		var err error
		if a.Elems[i], err = ApplyModifier(elem, e, explicit); err != nil {
			return Value{}, err
		}
		size += len(a.Elems[i].Bytes)
		memory.Require(size)
	}
	return bytesValue(a.Append(nil, elem)), nil
}

// FitText is ApplyModifier for text: it returns the part of s to keep, and how many spaces to add.
func FitText(t Type, s string, explicit bool) (kept string, padding int, err error) {
	room, ok := t.MaxChars()
	if !ok || t.OID == OIDVarchar && len(s) <= room {
		return s, 0, nil
	}
	for i := range s {
		if room--; room >= 0 {
			continue
		}
		if !explicit && strings.TrimLeft(s[i:], " ") != "" {
			return "", 0, pgerror.New(pgerror.StringDataRightTruncation, "value too long for type %s", t)
		}
		return s[:i], 0, nil
	}
	if t.OID == OIDVarchar {
		return s, 0, nil
	}
	return s, room, nil
}

// maxNameBytes is the longest value of type name.
const maxNameBytes = 63

// ClipName returns as much of s as the type name holds.
func ClipName(s string) string {
	n := min(len(s), maxNameBytes)
	for n < len(s) && n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// RoundMicros rounds a time or timestamp to that many decimals of a second, halves away from zero.
func RoundMicros(micros int64, precision int) int64 {
	if precision >= MaxTimePrecision || !IsFiniteTimestamp(micros) {
		return micros
	}
	unit := Pow10(MaxTimePrecision - precision)
	rest := micros % unit
	return micros - rest + 2*rest/unit*unit
}

// fit drops what is finer than the last field of the interval type t.
func (d Duration) fit(t Type) Duration {
	switch fields, precision := t.intervalModifier(); {
	case fields&secondField != 0:
		d.Micros = RoundMicros(d.Micros, precision)
	case fields&minuteField != 0:
		d.Micros -= d.Micros % MicrosPerMinute
	case fields&hourField != 0:
		d.Micros -= d.Micros % MicrosPerHour
	case fields&dayField != 0:
		d.Micros = 0
	case fields&monthField != 0:
		return Duration{Months: d.Months}
	default:
		return Duration{Months: d.Months - d.Months%MonthsPerYear}
	}
	return d
}
