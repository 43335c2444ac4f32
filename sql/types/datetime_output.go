package types

import (
	"strconv"
	"time"
)

func appendTwo(dst []byte, n uint32) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

// appendDay appends a finite date without its era.
func appendDay(dst []byte, date int64) []byte {
	year, month, day := CivilOf(date)
	if year <= 0 {
		year = 1 - year
	}
	if year < 10000 {
		dst = appendTwo(appendTwo(dst, uint32(year)/100), uint32(year)%100)
	} else {
		dst = strconv.AppendInt(dst, year, 10)
	}
	return appendTwo(append(appendTwo(append(dst, '-'), uint32(month)), '-'), uint32(day))
}

// firstDateAD is 0001-01-01.
const firstDateAD = -730119

func appendEra(dst []byte, date int64) []byte {
	if date < firstDateAD {
		return append(dst, " BC"...)
	}
	return dst
}

func appendInfinity(dst []byte, sign int64) []byte {
	if sign < 0 {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

func appendDate(dst []byte, date int64) []byte {
	if !IsFiniteDate(date) {
		return appendInfinity(dst, date)
	}
	return appendEra(appendDay(dst, date), date)
}

// appendClock appends hours, minutes, seconds, and the decimals that are not trailing zeros.
func appendClock(dst []byte, micros uint64) []byte {
	if hours := micros / MicrosPerHour; hours < 100 {
		dst = appendTwo(dst, uint32(hours))
	} else {
		dst = strconv.AppendUint(dst, hours, 10)
	}
	rest := uint32(micros % MicrosPerHour)
	dst = appendTwo(append(dst, ':'), rest/MicrosPerMinute)
	dst = appendTwo(append(dst, ':'), rest%MicrosPerMinute/MicrosPerSecond)
	if rest %= MicrosPerSecond; rest != 0 {
		dst = appendTwo(appendTwo(appendTwo(append(dst, '.'), rest/10000), rest/100%100), rest%100)
		for dst[len(dst)-1] == '0' {
			dst = dst[:len(dst)-1]
		}
	}
	return dst
}

// AppendOffset appends seconds east of Greenwich as +hh, with minutes and seconds if they are needed.
func AppendOffset(dst []byte, offset int64) []byte {
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = AppendPadded(append(dst, sign), uint64(offset/3600), 2)
	if offset%3600 != 0 {
		dst = appendTwo(append(dst, ':'), uint32(offset/60%60))
	}
	if offset%60 != 0 {
		dst = appendTwo(append(dst, ':'), uint32(offset%60))
	}
	return dst
}

// appendTimestamp appends a timestamptz as seen in zone, or a timestamp if zone is nil.
func appendTimestamp(dst []byte, ts int64, zone *time.Location) []byte {
	if !IsFiniteTimestamp(ts) {
		return appendInfinity(dst, ts)
	}
	var offset int64
	if zone != nil {
		offset = OffsetAt(zone, ts)
	}
	date, micros := SplitTimestamp(ts + offset*MicrosPerSecond)
	dst = appendClock(append(appendDay(dst, date), ' '), uint64(micros))
	if zone != nil {
		dst = AppendOffset(dst, offset)
	}
	return appendEra(dst, date)
}

// appendDuration appends d in the IntervalStyle postgres.
func appendDuration(dst []byte, d Duration) []byte {
	start, previous := len(dst), int32(0)
	separate := func(positive bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if positive && previous < 0 {
			dst = append(dst, '+')
		}
	}
	for i, n := range [...]int32{d.Months / MonthsPerYear, d.Months % MonthsPerYear, d.Days} {
		if n == 0 {
			continue
		}
		separate(n > 0)
		dst = append(strconv.AppendInt(dst, int64(n), 10), [...]string{" year", " mon", " day"}[i]...)
		if previous = n; n != 1 {
			dst = append(dst, 's')
		}
	}
	if d.Micros == 0 && len(dst) > start {
		return dst
	}
	if separate(d.Micros > 0); d.Micros < 0 {
		return appendClock(append(dst, '-'), -uint64(d.Micros))
	}
	return appendClock(dst, uint64(d.Micros))
}
