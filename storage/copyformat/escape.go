package copyformat

import "strings"

// The control characters that the text format writes as a backslash and a letter.
const controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"

// unescape undoes the backslashes of the text format in place.
func unescape(field []byte) []byte {
	out := field[:0]
	for len(field) > 0 {
		c, used := field[0], 1
		if c == '\\' {
			if len(field) == 1 {
				break
			}
			c, used = escaped(field[1:])
			used++
		}
		out, field = append(out, c), field[used:]
	}
	return out
}

// escaped reads what follows a backslash.
func escaped(b []byte) (c byte, used int) {
	if c, used = digits(b, 8, 3); used > 0 {
		return c, used
	}
	if b[0] == 'x' {
		if c, used = digits(b[1:], 16, 2); used > 0 {
			return c, used + 1
		}
	}
	if i := strings.IndexByte(controlLetters, b[0]); i >= 0 {
		return controls[i], 1
	}
	return b[0], 1
}

func digits(b []byte, base byte, most int) (value byte, used int) {
	for ; used < min(most, len(b)); used++ {
		digit := b[used] - '0'
		if letter := b[used] | 0x20 - 'a'; digit > 9 {
			digit = min(letter, base) + 10
		}
		if digit >= base {
			break
		}
		value = value*base + digit
	}
	return value, used
}

func appendEscaped(dst []byte, c byte) []byte {
	if i := strings.IndexByte(controls, c); i >= 0 {
		c = controlLetters[i]
	}
	return append(dst, '\\', c)
}
