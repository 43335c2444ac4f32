package delimited

import (
	"encoding/binary"
	"math/bits"

	"github.com/winnowdb/winnow/sql/types"
)

// The functions here read the plainest spelling of a value, and decline all others.

const (
	eachByte   = 0x0101010101010101
	zeroDigits = '0' * eachByte
	highBits   = 0x80 * eachByte
)

// nonDigits sets the high bit of each byte of w, from which '0' was removed, that is no digit.
func nonDigits(w uint64) uint64 { return (w&^highBits + 0x76*eachByte | w) & highBits }

// digitsValue returns the number whose eight digits are the bytes of w, the first in the lowest.
func digitsValue(w uint64) int64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(w * (10000<<32 + 1) >> 32)
}

// PlainNumber reads the span of data as an optional minus and up to 18 digits, which may
// have a point between them. The value is unscaled / 10^scale. A negative scale declines.
func PlainNumber(data []byte, span int64) (unscaled int64, scale int) {
	start, n := uint(uint32(span)), uint(span>>32)
	if n-1 >= 8 || start+8 > uint(len(data)) {
		return longNumber(data[start : start+n])
	}
	// The last byte of the field becomes the highest, and zero digits come before the first.
	w := (binary.LittleEndian.Uint64(data[start:]) ^ zeroDigits) << ((64 - 8*n) & 63)
	odd := nonDigits(w)
	if odd == 0 {
		return digitsValue(w), 0
	}
	at := uint(bits.TrailingZeros64(odd)) & 56
	if odd&(odd-1) != 0 || byte(w>>at) != '.'^'0' || at == 56 || at == 64-8*n {
		return longNumber(data[start : start+n])
	}
	before := uint64(1)<<at - 1
	return digitsValue(w&before<<8 | w&(^before<<8)), int(7 - at/8)
}

func longNumber(b []byte) (unscaled int64, scale int) {
	sign := int64(1)
	if len(b) > 0 && b[0] == '-' {
		sign, b = -1, b[1:]
	}
	for i, c := range b {
		switch {
		case c-'0' <= 9:
			unscaled = unscaled*10 + int64(c-'0')
		case c != '.' || scale > 0 || i == 0 || i == len(b)-1:
			return 0, -1
		default:
			scale = len(b) - 1 - i
		}
	}
	if len(b) == 0 || len(b)-min(scale, 1) > types.MaxNarrowPower {
		return 0, -1
	}
	return sign * unscaled, scale
}

const dateBytes, clockBytes = len("2000-01-01"), len("00:00:00")

// PlainDate reads YYYY-MM-DD.
func PlainDate(b []byte) (date int64, ok bool) {
	if len(b) != dateBytes {
		return 0, false
	}
	const dashes = 0xff<<32 | 0xff<<56
	w := binary.LittleEndian.Uint64(b) ^ ('-'*eachByte&dashes | zeroDigits&^dashes)
	tens, units := b[8]-'0', b[9]-'0'
	if nonDigits(w)|w&dashes != 0 || tens > 9 || units > 9 {
		return 0, false
	}
	pairs := w*10 + w>>8
	year, month, day := int64(pairs&0xff*100+pairs>>16&0xff), int64(pairs>>40&0xff), int64(tens*10+units)
	if year == 0 || uint64(month-1) >= 12 || day == 0 || day > 28 && day > types.DaysInMonth(year, month) {
		return 0, false
	}
	return types.DateOf(year, month, day), true
}

// PlainTimestamp reads a plain date, a space or T, HH:MM:SS with up to six decimals, and perhaps Z, +HH or +HH:MM.
// It returns the time as written and, if zoned, the offset in seconds east.
func PlainTimestamp(b []byte) (local, offset int64, zoned, ok bool) {
	if len(b) < dateBytes+1+clockBytes || b[dateBytes] != ' ' && b[dateBytes] != 'T' {
		return 0, 0, false, false
	}
	date, ok := PlainDate(b[:dateBytes])
	b = b[dateBytes+1:]
	hour, minute, second := twoDigits(b), twoDigits(b[3:]), twoDigits(b[6:])
	if !ok || b[2] != ':' || b[5] != ':' || hour > 23 || minute > 59 || second > 59 {
		return 0, 0, false, false
	}
	local = date*types.MicrosPerDay + ((hour*60+minute)*60+second)*types.MicrosPerSecond
	if b = b[clockBytes:]; len(b) > 1 && b[0] == '.' && b[1]-'0' <= 9 {
		b = b[1:]
		for unit := int64(types.MicrosPerSecond / 10); unit > 0 && len(b) > 0 && b[0]-'0' <= 9; unit /= 10 {
			local, b = local+unit*int64(b[0]-'0'), b[1:]
		}
	}
	if len(b) == 0 {
		return local, 0, false, true
	}
	offset, ok = plainOffset(b)
	return local, offset, true, ok
}

func plainOffset(b []byte) (seconds int64, ok bool) {
	var minutes int64
	switch {
	case len(b) == 1:
		return 0, b[0] == 'Z'
	case len(b) == 6 && b[3] == ':':
		minutes = twoDigits(b[4:])
	case len(b) != 3:
		return 0, false
	}
	hours := twoDigits(b[1:])
	if seconds = (hours*60 + minutes) * 60; b[0] == '-' {
		seconds = -seconds
	}
	return seconds, (b[0] == '+' || b[0] == '-') && hours <= types.MaxOffsetHours && minutes <= 59
}

// twoDigits returns 100 if b does not start with two digits.
func twoDigits(b []byte) int64 {
	if tens, units := b[0]-'0', b[1]-'0'; tens <= 9 && units <= 9 {
		return int64(tens*10 + units)
	}
	return 100
}
