package types

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/sql/pgerror"
)

const jsonbVersion = 1

// AppendBinary appends the protocol's binary form of a value that is not NULL.
func AppendBinary(dst []byte, t Type, v Value) []byte {
	b := view(v.Bytes)
	switch t.OID {
	case OIDText, OIDVarchar, OIDBpchar, OIDBytea:
		return append(dst, b...)
	case OIDBool:
		return append(dst, byte(v.Word))
	case OIDInt2:
		return binary.BigEndian.AppendUint16(dst, uint16(v.Word))
	case OIDInt4, OIDOid, OIDDate:
		return binary.BigEndian.AppendUint32(dst, uint32(v.Word))
	case OIDInt8, OIDTime, OIDTimestamp, OIDTimestampTZ:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Word))
	case OIDFloat4:
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	case OIDFloat8:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Word))
	case OIDNumeric:
		return DecodeDecimal(b).AppendWire(dst)
	case OIDChar:
		return append(dst, byteAt(v.Bytes, 0))
	case OIDJSONB:
		return append(append(dst, jsonbVersion), b...)
	case OIDRecord:
		fields := DecodeRecord(b)
		dst = appendInt32s(dst, int32(len(fields)))
		for _, f := range fields {
			dst = appendSized(appendInt32s(dst, int32(f.Type.OID)), f.Type, f.Value)
		}
		return dst
	}
	if t.Layout() == LayoutInt {
		return AppendBinary(dst, Oid, v)
	}
	if elem, ok := t.Elem(); ok {
		return DecodeArray(elem, b).appendBinary(dst, elem)
	}
	return append(dst, b...)
}

func appendInt32s(dst []byte, values ...int32) []byte {
	for _, n := range values {
		dst = binary.BigEndian.AppendUint32(dst, uint32(n))
	}
	return dst
}

// appendSized appends a length, which is -1 for NULL, and the binary form.
func appendSized(dst []byte, t Type, v Value) []byte {
	if dst = appendInt32s(dst, -1); v.Null {
		return dst
	}
	start := len(dst)
	dst = AppendBinary(dst, t, v)
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func (a Array) appendBinary(dst []byte, elem Type) []byte {
	hasNull := BoolValue(slices.ContainsFunc(a.Elems, func(v Value) bool { return v.Null }))
	dst = appendInt32s(dst, int32(len(a.Dims)), int32(hasNull.Word), int32(elem.OID))
	for _, d := range a.Dims {
		dst = appendInt32s(dst, d.Len, d.Lower)
	}
	for _, v := range a.Elems {
		dst = appendSized(dst, elem, v)
	}
	return dst
}

var errShortMessage = pgerror.New(pgerror.ProtocolViolation, "insufficient data left in message")

func badBinary(format string, args ...any) error {
	return pgerror.New(pgerror.InvalidBinaryRepresentation, format, args...)
}

// wireReader reads a binary form. Reading past its end gives zeros, and sets short.
type wireReader struct {
	rest  []byte
	short bool
}

func (r *wireReader) take(n int) []byte {
	r.short = r.short || n > len(r.rest)
	n = min(n, len(r.rest))
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

// int reads a signed integer of that many bytes.
func (r *wireReader) int(size int) int64 {
	var word [8]byte
	copy(word[:], r.take(size))
	return int64(binary.BigEndian.Uint64(word[:])) >> (64 - 8*size)
}

// ParseBinary reads the protocol's binary form, and applies t's modifier. The result does not point into b.
func ParseBinary(t Type, b []byte) (Value, error) {
	r := wireReader{rest: b}
	v, err := r.value(t)
	switch {
	case r.short:
		return Value{}, errShortMessage
	case err != nil:
		return Value{}, err
	case len(r.rest) > 0:
		return Value{}, badBinary("incorrect binary data format")
	}
	return ApplyModifier(t, v, false)
}

func (r *wireReader) value(t Type) (Value, error) {
	switch t.OID {
	case OIDBool:
		return BoolValue(r.int(1) != 0), nil
	case OIDChar:
		return CharValue(byte(r.int(1))), nil
	case OIDInt2, OIDInt4, OIDInt8, OIDFloat8:
		return IntValue(r.int(int(t.Size()))), nil
	case OIDOid:
		return IntValue(int64(uint32(r.int(4)))), nil
	case OIDFloat4:
		return FloatValue(float64(math.Float32frombits(uint32(r.int(4))))), nil
	case OIDDate, OIDTime, OIDTimestamp, OIDTimestampTZ:
		word := r.int(int(t.Size()))
		return IntValue(word), checkTimeWord(t, word)
	case OIDTimeTZ:
		z := DecodeZonedTime(r.take(int(t.Size())))
		if max(z.Offset, -z.Offset) >= (MaxOffsetHours+1)*3600 {
			return Value{}, pgerror.New(pgerror.InvalidTimeZoneDisplacement, "time zone displacement out of range")
		}
		return bytesValue(z.Append(nil)), checkTimeWord(Time, z.Micros)
	case OIDInterval, OIDUUID:
		return TextValue(string(r.take(int(t.Size())))), nil
	case OIDBytea:
		return TextValue(string(r.take(len(r.rest)))), nil
	case OIDNumeric:
		d, err := r.decimal()
		return DecimalValue(d), err
	case OIDJSONB:
		if version := r.int(1); version != jsonbVersion {
			return Value{}, badBinary("unsupported jsonb version number %d", version)
		}
	case OIDRecord:
		return Value{}, errRecordInput
	}
	if t.Layout() == LayoutInt {
		return r.value(Oid)
	}
	if t.IsVector() {
		return r.vector(t)
	}
	if elem, ok := t.Elem(); ok {
		return r.array(Of(elem.OID))
	}
	text := string(r.take(len(r.rest)))
	if err := CheckEncoding(text); err != nil {
		return Value{}, err
	}
	return ParseUnmodified(t, text, nil)
}

// CheckEncoding fails unless text is UTF-8 without a zero byte.
func CheckEncoding(text string) error {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return pgerror.New(pgerror.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, text[0])
		}
		text = text[size:]
	}
}

func checkTimeWord(t Type, word int64) error {
	ok := ValidTimestamp(word) || !IsFiniteTimestamp(word)
	switch t.OID {
	case OIDDate:
		ok = ValidDate(word) || !IsFiniteDate(word)
	case OIDTime:
		ok = word >= 0 && word <= MicrosPerDay
	}
	if !ok {
		return pgerror.New(pgerror.DatetimeFieldOverflow, "%s out of range", strings.TrimSuffix(t.Name(), "tz"))
	}
	return nil
}

func (r *wireReader) array(elem Type) (Value, error) {
	rank, flags, oid := r.int(4), r.int(4), OID(r.int(4))
	switch {
	case rank < 0:
		return Value{}, badBinary("invalid number of dimensions: %d", rank)
	case rank > MaxDims:
		return Value{}, tooManyDims(int(rank))
	case flags&^1 != 0:
		return Value{}, badBinary("invalid array flags")
	case oid != elem.OID:
		return Value{}, pgerror.New(pgerror.DatatypeMismatch,
			"binary data has array element type %d (%s) instead of expected %d (%s)", oid, Of(oid), elem.OID, elem)
	}
	var a Array
	count := min(rank, 1)
	for range rank {
		length, lower := r.int(4), r.int(4)
		if count *= length; length < 0 || count > math.MaxInt32 || lower+length > math.MaxInt32 {
			return Value{}, pgerror.New(pgerror.ProgramLimitExceeded, "array size exceeds the maximum allowed")
		}
		a.Dims = append(a.Dims, Dim{Len: int32(length), Lower: int32(lower)})
	}
	for ; count > 0 && !r.short; count-- {
		v, err := Null, error(nil)
		if size := int(r.int(4)); size < -1 || size > len(r.rest) {
			err = badBinary("insufficient data left in message")
		} else if size >= 0 {
			v, err = ParseBinary(elem, r.take(size))
		}
		if err != nil {
			return Value{}, err
		}
		a.Elems = append(a.Elems, v)
		RequireValues(len(a.Elems))
	}
	return bytesValue(a.Append(nil, elem)), nil
}

// wireSigns holds the sign word of each decimalClass, from minusInfinity on.
var wireSigns = []uint16{0xf000, 0x4000, 0, 0xd000, 0xc000}

// AppendWire appends the protocol's binary form of d: a header, and digits in base 10000.
func (d Decimal) AppendWire(dst []byte) []byte {
	var buffer [maxPow128 + 2]byte
	digits := d.appendDigits(buffer[:0])
	// place is the power of ten of the next digit.
	place := len(digits) - d.Scale() - 1
	weight, count := place>>2, 0
	if digits = trimZeros(digits); len(digits) == 0 {
		weight = 0
	} else {
		count = weight - (place-len(digits)+1)>>2 + 1
	}
	for _, word := range [...]uint16{uint16(count), uint16(weight), wireSigns[d.class-minusInfinity], uint16(d.scale)} {
		dst = binary.BigEndian.AppendUint16(dst, word)
	}
	var group uint16
	for i, c := range digits {
		group += uint16(c-'0') * uint16(pow10[place&3].lo)
		if place&3 == 0 || i == len(digits)-1 {
			dst, group = binary.BigEndian.AppendUint16(dst, group), 0
		}
		place--
	}
	return dst
}

func (r *wireReader) decimal() (Decimal, error) {
	count, weight, sign, scale := int(uint16(r.int(2))), int(r.int(2)), uint16(r.int(2)), int(uint16(r.int(2)))
	index := slices.Index(wireSigns, sign)
	switch {
	case index < 0:
		return Decimal{}, badBinary(`invalid sign in external "numeric" value`)
	case scale > MaxDecimalScale:
		return Decimal{}, badBinary(`invalid scale in external "numeric" value`)
	}
	var digits []byte
	for i := 0; i < count && !r.short; i++ {
		group := uint16(r.int(2))
		if group > 9999 {
			return Decimal{}, badBinary(`invalid digit in external "numeric" value`)
		}
		digits = AppendPadded(digits, uint64(group), 4)
	}
	d := Decimal{class: decimalClass(index) + minusInfinity}
	if !d.IsFinite() {
		return d, nil
	}
	given := len(digits) - 4*(weight+1)
	hidden := max(given-scale, 0)
	d, err := decimalFromDigits(string(digits[:max(len(digits)-hidden, 0)]), "", d.class == negative, given-hidden)
	return d.Round(scale, TowardZero), err
}
