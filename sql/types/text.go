package types

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types/jsonb"
)

// Style is the session's settings that text input and output depend on. A nil *Style means the defaults, in UTC.
type Style struct {
	Zone *time.Location
	// ExtraFloatDigits is extra_float_digits, whose default is 1.
	ExtraFloatDigits int
	// Now is the start of the transaction, for inputs such as 'today'.
	Now time.Time
	// Names is the catalog, for the reg* types. Without it they know only numbers and the built-in types.
	Names Names
}

// Location returns the time zone.
func (s *Style) Location() *time.Location {
	if s == nil || s.Zone == nil {
		return time.UTC
	}
	return s.Zone
}

// Instant returns Now as a timestamptz.
func (s *Style) Instant() int64 {
	if s == nil || s.Now.IsZero() {
		return TimestampOf(time.Now())
	}
	return TimestampOf(s.Now)
}

// LocalNow returns Now as a timestamp.
func (s *Style) LocalNow() int64 { return ToLocal(s.Location(), s.Instant()) }

func (s *Style) extraFloatDigits() int {
	if s == nil {
		return 1
	}
	return s.ExtraFloatDigits
}

// Parse is t's input function. It applies t's modifier as an assignment does. The result may share text's memory.
func Parse(t Type, text string, style *Style) (Value, error) {
	v, err := ParseUnmodified(t, text, style)
	if err != nil {
		return Value{}, err
	}
	return ApplyModifier(t, v, false)
}

// ParseUnmodified is Parse without ApplyModifier. An interval's modifier still says what a bare number means.
func ParseUnmodified(t Type, text string, style *Style) (Value, error) {
	switch t.OID {
	case OIDText, OIDVarchar, OIDBpchar, OIDUnknown:
		return TextValue(text), nil
	case OIDName:
		return TextValue(ClipName(text)), nil
	case OIDChar:
		return parseChar(text), nil
	case OIDBool:
		return parseBool(text)
	case OIDInt2, OIDInt4, OIDInt8, OIDOid:
		return parseInt(t, text)
	case OIDFloat4, OIDFloat8:
		f, err := ParseFloat(t, text)
		return FloatValue(f), err
	case OIDNumeric:
		d, err := ParseDecimal(text)
		return DecimalValue(d), err
	case OIDDate, OIDTime, OIDTimeTZ, OIDTimestamp, OIDTimestampTZ:
		return parseDateTime(t, text, style)
	case OIDInterval:
		d, err := parseDuration(t, text)
		return bytesValue(d.Append(nil)), err
	case OIDBytea:
		return parseBytea(text)
	case OIDUUID:
		return parseUUID(text)
	case OIDJSON:
		return TextValue(text), jsonb.Validate(text)
	case OIDJSONB:
		document, err := jsonb.Parse(text)
		return bytesValue(document.Append(nil)), err
	case OIDVoid:
		return Value{}, nil
	case OIDRecord:
		return Value{}, errRecordInput
	}
	if t.ofCatalog() {
		return parseCatalogValue(t, text, style)
	}
	if elem, ok := t.Elem(); ok {
		return parseArray(elem, text, style)
	}
	return Value{}, pgerror.New(pgerror.FeatureNotSupported, "cannot accept a value of type %s", t)
}

var errRecordInput = pgerror.New(pgerror.FeatureNotSupported, "input of anonymous composite types is not implemented")

// AppendText is t's output function, for a value that is not NULL. It keeps no reference to v.
func AppendText(dst []byte, t Type, v Value, style *Style) []byte {
	b := view(v.Bytes)
	switch t.OID {
	case OIDText, OIDVarchar, OIDBpchar, OIDName, OIDUnknown, OIDJSON, OIDJSONB, OIDVoid:
		return append(dst, b...)
	case OIDInt2, OIDInt4, OIDInt8, OIDOid:
		return strconv.AppendInt(dst, v.Word, 10)
	case OIDBool:
		return append(dst, "ft"[v.Word&1])
	case OIDFloat4, OIDFloat8:
		return appendFloat(dst, t, v.Float(), style.extraFloatDigits())
	case OIDNumeric:
		return DecodeDecimal(b).AppendText(dst)
	case OIDDate:
		return appendDate(dst, v.Word)
	case OIDTime:
		return appendClock(dst, uint64(v.Word))
	case OIDTimeTZ:
		z := DecodeZonedTime(b)
		return AppendOffset(appendClock(dst, uint64(z.Micros)), z.Offset)
	case OIDTimestamp:
		return appendTimestamp(dst, v.Word, nil)
	case OIDTimestampTZ:
		return appendTimestamp(dst, v.Word, style.Location())
	case OIDInterval:
		return appendDuration(dst, DecodeDuration(b))
	case OIDChar:
		return appendChar(dst, b)
	case OIDBytea:
		return hex.AppendEncode(append(dst, `\x`...), b)
	case OIDUUID:
		return appendUUID(dst, b)
	case OIDRecord:
		return appendRecordText(dst, DecodeRecord(b), style)
	}
	if t.ofCatalog() {
		return appendCatalogValue(dst, t, v, style)
	}
	if elem, ok := t.Elem(); ok {
		return DecodeArray(elem, b).appendText(dst, elem, style)
	}
	return append(dst, b...)
}

// IntRange returns the least and greatest values of an integer type or oid.
func (t Type) IntRange() (least, greatest int64) {
	switch t.OID {
	case OIDInt2:
		return math.MinInt16, math.MaxInt16
	case OIDInt4:
		return math.MinInt32, math.MaxInt32
	case OIDOid:
		return 0, math.MaxUint32
	}
	return math.MinInt64, math.MaxInt64
}

func parseInt(t Type, text string) (Value, error) {
	s := trimSpace(text)
	n, rest, err := cutInt(s, 64)
	if t.OID == OIDOid && n < 0 && n >= math.MinInt32 {
		n = int64(uint32(n))
	}
	switch least, greatest := t.IntRange(); {
	case err != nil || n < least || n > greatest:
		return Value{}, pgerror.New(pgerror.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, t)
	case s == "" || rest != "":
		return Value{}, invalidInput(t, text)
	}
	return IntValue(n), nil
}

func parseBool(text string) (Value, error) {
	switch s := strings.ToLower(trimSpace(text)); {
	case s == "":
	case s == "1" || s == "on" || strings.HasPrefix("true", s) || strings.HasPrefix("yes", s):
		return BoolValue(true), nil
	case s == "0" || s == "of" || s == "off" || strings.HasPrefix("false", s) || strings.HasPrefix("no", s):
		return BoolValue(false), nil
	}
	return Value{}, invalidInput(Bool, text)
}

// cutOctal reads the escape \ooo at the start of s.
func cutOctal(s string) (c byte, rest string, ok bool) {
	if len(s) < 4 || s[0] != '\\' {
		return 0, s, false
	}
	n, err := strconv.ParseUint(s[1:4], 8, 8)
	return byte(n), s[4:], err == nil
}

// CharValue returns a value of type "char". The zero byte is held as no bytes.
func CharValue(c byte) Value {
	if c == 0 {
		return Value{}
	}
	return bytesValue([]byte{c})
}

func parseChar(text string) Value {
	if c, rest, ok := cutOctal(text); ok && rest == "" {
		return CharValue(c)
	}
	return CharValue(byteAt(text, 0))
}

func appendChar(dst, b []byte) []byte {
	if len(b) == 1 && b[0] >= utf8.RuneSelf {
		return strconv.AppendUint(append(dst, '\\'), uint64(b[0]), 8)
	}
	return append(dst, b...)
}

func parseBytea(text string) (Value, error) {
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		return parseHex(digits)
	}
	out := make([]byte, 0, len(text))
	for s := text; s != ""; {
		switch c, rest, ok := cutOctal(s); {
		case ok:
			out, s = append(out, c), rest
		case s[0] != '\\':
			out, s = append(out, s[0]), s[1:]
		case byteAt(s, 1) == '\\':
			out, s = append(out, '\\'), s[2:]
		default:
			return Value{}, pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
	return bytesValue(out), nil
}

func isHexDigit(c byte) bool { return isDigit(c) || c|0x20-'a' < 6 }

func parseHex(s string) (Value, error) {
	out := make([]byte, 0, len(s)/2)
	for s = strings.TrimLeft(s, " \t\r\n"); s != ""; s = strings.TrimLeft(s, " \t\r\n") {
		n := span(s, 0, isHexDigit, "")
		switch {
		case n%2 == 0 && n > 0:
			out, _ = hex.AppendDecode(out, view(s[:n]))
			s = s[n:]
		case n == len(s):
			return Value{}, pgerror.New(pgerror.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
		default:
			r, _ := utf8.DecodeRuneInString(s[n:])
			return Value{}, pgerror.New(pgerror.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, r)
		}
	}
	return bytesValue(out), nil
}

const uuidSize = 16

// parseUUID allows braces, and a hyphen after any four digits.
func parseUUID(text string) (Value, error) {
	s, out := text, make([]byte, 0, uuidSize)
	if strings.HasPrefix(s, "{") && strings.HasSuffix(s, "}") {
		s = s[1 : len(s)-1]
	}
	for len(s) >= 4 && len(out) < uuidSize {
		var err error
		if out, err = hex.AppendDecode(out, view(s[:4])); err != nil {
			break
		}
		if s = s[4:]; len(out) < uuidSize {
			s = strings.TrimPrefix(s, "-")
		}
	}
	if s != "" || len(out) != uuidSize {
		return Value{}, invalidInput(UUID, text)
	}
	return bytesValue(out), nil
}

func appendUUID(dst, b []byte) []byte {
	for i := range b {
		if i >= 4 && i <= 10 && i%2 == 0 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, b[i:i+1])
	}
	return dst
}
