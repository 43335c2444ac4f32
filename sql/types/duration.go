package types

import "encoding/binary"

// Duration is a value of type interval.
type Duration struct {
	Months, Days int32
	Micros       int64
}

// DecodeDuration reads what Append wrote. Empty input is zero.
func DecodeDuration(b []byte) Duration {
	if len(b) < 16 {
		return Duration{}
	}
	return Duration{
		Micros: int64(binary.BigEndian.Uint64(b)),
		Days:   int32(binary.BigEndian.Uint32(b[8:])),
		Months: int32(binary.BigEndian.Uint32(b[12:])),
	}
}

// Append appends d's encoding, which is the protocol's.
func (d Duration) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(d.Micros))
	dst = binary.BigEndian.AppendUint32(dst, uint32(d.Days))
	return binary.BigEndian.AppendUint32(dst, uint32(d.Months))
}

// Span returns d's length as comparisons see it: whole days, and less than a day more.
func (d Duration) Span() (days, micros int64) {
	days, micros = FloorDiv(d.Micros, MicrosPerDay)
	return days + int64(d.Days) + int64(d.Months)*DaysPerMonth, micros
}

// Sign returns -1, 0 or 1 as d compares with zero.
func (d Duration) Sign() int {
	switch days, micros := d.Span(); {
	case days < 0:
		return -1
	case days == 0 && micros == 0:
		return 0
	}
	return 1
}

// ZonedTime is a value of type timetz.
type ZonedTime struct {
	Micros int64
	// Offset is in seconds east of Greenwich.
	Offset int64
}

// DecodeZonedTime reads what Append wrote. Empty input is midnight in UTC.
func DecodeZonedTime(b []byte) ZonedTime {
	if len(b) < 12 {
		return ZonedTime{}
	}
	return ZonedTime{Micros: int64(binary.BigEndian.Uint64(b)), Offset: -int64(int32(binary.BigEndian.Uint32(b[8:])))}
}

// Append appends z's encoding, which is the protocol's.
func (z ZonedTime) Append(dst []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, uint64(z.Micros)), uint32(-z.Offset))
}

// UTC returns the microseconds since midnight in Greenwich, which may be negative or more than a day.
func (z ZonedTime) UTC() int64 { return z.Micros - z.Offset*MicrosPerSecond }
