package types

import (
	"github.com/winnowdb/winnow/sql/pgerror"
)

// readISO reads the commonest spelling, yyyy-mm-dd with or without hh:mm:ss, without making tokens.
func (f *timeFields) readISO(s string) bool {
	const shape = "0000-00-00 00:00:00"
	if f.timeOnly || len(s) != len("0000-00-00") && len(s) != len(shape) {
		return false
	}
	var parts [6]int64
	n := 0
	for i := range len(s) {
		switch {
		case shape[i] == '0' && isDigit(s[i]):
			parts[n] = 10*parts[n] + int64(s[i]-'0')
		case shape[i] == s[i]:
			n++
		default:
			return false
		}
	}
	c := clock{hour: parts[3], minute: parts[4], second: parts[5]}
	if !c.withinDay() {
		return false
	}
	f.year, f.month, f.day, f.clock, f.seen = parts[0], parts[1], parts[2], c, hasDate|hasTime
	return true
}

// parseDateTime is the input function of dates, times and timestamps.
func parseDateTime(t Type, text string, style *Style) (Value, error) {
	f := timeFields{style: style, timeOnly: t.OID == OIDTime || t.OID == OIDTimeTZ}
	var err error
	if f.readISO(text) {
		err = f.settle()
	} else {
		err = f.read(text)
	}
	if err != nil {
		return Value{}, describeFault(err, t, text)
	}
	if f.timeOnly {
		offset, err := f.timeOffset()
		if err != nil || t.OID == OIDTime {
			return IntValue(f.total()), describeFault(err, t, text)
		}
		return bytesValue(ZonedTime{Micros: f.total(), Offset: offset}.Append(nil)), nil
	}
	word, ok, name := int64(0), false, "timestamp"
	if t.OID == OIDDate {
		word, ok = f.date()
		name = "date"
	} else {
		word, ok = f.timestamp(t.OID == OIDTimestampTZ)
	}
	if !ok {
		return Value{}, pgerror.New(pgerror.DatetimeFieldOverflow, `%s out of range: "%s"`, name, text)
	}
	return IntValue(word), nil
}

func (f *timeFields) date() (int64, bool) {
	if f.has(hasSpecial) {
		return [...]int64{DateMinusInfinity, -EpochUnixDays, DateInfinity}[f.special+1], true
	}
	date := DateOf(f.year, f.month, f.day)
	return date, ValidDate(date)
}

func (f *timeFields) timestamp(zoned bool) (int64, bool) {
	if f.has(hasSpecial) {
		return [...]int64{TimestampMinusInfinity, -EpochUnixDays * MicrosPerDay, TimestampInfinity}[f.special+1], true
	}
	switch date := DateOf(f.year, f.month, f.day); {
	case !zoned:
		return JoinTimestamp(date, f.total())
	case f.zone != nil:
		return FromLocal(f.zone, date, f.total())
	case f.has(hasZone):
		return JoinTimestamp(date, f.total()-f.offset*MicrosPerSecond)
	default:
		return FromLocal(f.style.Location(), date, f.total())
	}
}

// timeOffset returns the offset of a time. A named zone needs a date, unless its offset never changes.
func (f *timeFields) timeOffset() (int64, error) {
	zone := f.zone
	if zone == nil {
		if f.has(hasZone) {
			return f.offset, nil
		}
		zone = f.style.Location()
	}
	date, _ := SplitTimestamp(f.style.LocalNow())
	if f.has(hasDate) {
		date = min(DateOf(f.year, f.month, f.day), EndTimestampDate)
	} else if f.zone != nil && !IsFixedZone(zone) {
		return 0, badFormat
	}
	return LocalOffset(zone, date*MicrosPerDay+f.total()), nil
}
