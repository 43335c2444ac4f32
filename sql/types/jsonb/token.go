package jsonb

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
)

func isDigit(c byte) bool { return c-'0' <= 9 }

func inWord(c byte) bool { return isDigit(c) || c|0x20-'a' < 26 || c == '_' || c >= utf8.RuneSelf }

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

// skip returns the first place from i on whose byte is not in the class.
func skip(s string, i int, class func(byte) bool) int {
	for i < len(s) && class(s[i]) {
		i++
	}
	return i
}

func invalidToken(token string) error { return errSyntax.WithDetail(`Token "%s" is invalid.`, token) }

// advance reads the next token.
func (p *parser) advance() (err error) {
	start := skip(p.text, p.end, isSpace)
	s, length, valid := p.text[start:], 0, true
	switch {
	case s == "":
	case strings.IndexByte("[]{},:", s[0]) >= 0:
		length = 1
	case s[0] == '"':
		length, err = p.scanString(s)
	case s[0] == '-' || isDigit(s[0]):
		length, valid = scanNumber(s)
	default:
		length = max(skip(s, 0, inWord), 1)
		valid = s[:length] == "true" || s[:length] == "false" || s[:length] == "null"
	}
	if p.token, p.end = s[:length], start+length; !valid {
		return invalidToken(p.token)
	}
	return err
}

func scanNumber(s string) (length int, valid bool) {
	digits := func(from int) int {
		to := skip(s, from, isDigit)
		valid = valid && to > from
		return to
	}
	first := 0
	if s[0] == '-' {
		first = 1
	}
	valid = true
	i := digits(first)
	valid = valid && (s[first] != '0' || i == first+1)
	if i < len(s) && s[i] == '.' {
		i = digits(i + 1)
	}
	if i < len(s) && s[i]|0x20 == 'e' {
		if i++; i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		i = digits(i)
	}
	length = skip(s, i, inWord)
	return length, valid && length == i
}

func (p *parser) scanString(s string) (length int, err error) {
	plain := true
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case c == '"':
			if p.contents = s[1:i]; !plain && p.mode != checkOnly {
				p.contents, err = unescape(p.contents)
			}
			return i + 1, err
		case c < ' ':
			return 0, errSyntax.WithDetail("Character with value 0x%02x must be escaped.", c)
		case c == '\\' && i+1 < len(s):
			plain, i = false, i+1
			if _, ok := codeUnit(s[i-1:]); s[i] == 'u' && !ok {
				return 0, errSyntax.WithDetail(`"\u" must be followed by four hexadecimal digits.`)
			}
			if s[i] != 'u' && strings.IndexByte(escapeLetters, s[i]) < 0 {
				r, _ := utf8.DecodeRuneInString(s[i:])
				return 0, errSyntax.WithDetail(`Escape sequence "\%c" is invalid.`, r)
			}
		}
	}
	return 0, invalidToken(s)
}

const unicodeEscapeLength = len(`\u0000`)

// codeUnit reads the Unicode escape at the start of s.
func codeUnit(s string) (rune, bool) {
	if len(s) < unicodeEscapeLength || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:unicodeEscapeLength], 16, 16)
	return rune(n), err == nil
}

// unescape resolves escapes that are well formed.
func unescape(s string) (string, error) {
	out := make([]byte, 0, len(s))
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return string(append(out, s...)), nil
		}
		out, s = append(out, s[:i]...), s[i:]
		r, ok := codeUnit(s)
		if !ok {
			out, s = append(out, escaped[strings.IndexByte(escapeLetters, s[1])]), s[2:]
			continue
		}
		s = s[unicodeEscapeLength:]
		if r == 0 {
			return "", pgerror.New(pgerror.UntranslatableCharacter, "unsupported Unicode escape sequence").
				WithDetail(`\u0000 cannot be converted to text.`)
		}
		if utf16.IsSurrogate(r) {
			low, _ := codeUnit(s)
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return "", errSyntax.WithDetail("Unicode low surrogate must follow a high surrogate.")
			}
			s = s[unicodeEscapeLength:]
		}
		out = utf8.AppendRune(out, r)
	}
}

// The limits of numeric, after and before the point.
const (
	maxScale     = 16383
	maxIntDigits = 131072
)

// canonicalNumber spells a valid number without an exponent or a negative zero.
func canonicalNumber(token string) (string, error) {
	mantissa, neg := strings.CutPrefix(token, "-")
	exponent := int64(0)
	if i := strings.IndexAny(mantissa, "eE"); i >= 0 {
		// An exponent out of range is clamped, and is then refused below.
		exponent, _ = strconv.ParseInt(mantissa[i+1:], 10, 31)
		mantissa = mantissa[:i]
	} else if len(token) <= maxScale && !strings.HasPrefix(token, "-0") {
		return token, nil
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, scale := strings.TrimLeft(whole+fraction, "0"), len(fraction)-int(exponent)
	if digits == "" {
		neg, scale = false, max(scale, 0)
	}
	if scale > maxScale || len(digits)-scale > maxIntDigits {
		return "", pgerror.New(pgerror.NumericValueOutOfRange, "value overflows numeric format")
	}
	digits += strings.Repeat("0", max(-scale, 0))
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	if scale > 0 {
		digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	}
	if neg {
		return "-" + digits, nil
	}
	return digits, nil
}
