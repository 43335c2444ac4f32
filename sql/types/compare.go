package types

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types/jsonb"
)

// Compare orders two values of t that are not NULL. Records whose fields cannot be
// compared raise a *pgerror.Error by a panic, since only their values tell.
func Compare(t Type, a, b Value) int {
	switch t.Layout() {
	case LayoutInt:
		return cmp.Compare(a.Word, b.Word)
	case LayoutFloat:
		return cmp.Compare(FloatKey(a.Float()), FloatKey(b.Float()))
	}
	return CompareBytes(t, view(a.Bytes), view(b.Bytes))
}

// CompareBytes is Compare for LayoutBytes and LayoutNumeric values where they lie.
func CompareBytes(t Type, a, b []byte) int {
	switch {
	case t.Bytewise():
		return bytes.Compare(a, b)
	case t.OID == OIDBpchar:
		return bytes.Compare(trimPadding(a), trimPadding(b))
	case t.OID == OIDNumeric:
		return DecodeDecimal(a).Cmp(DecodeDecimal(b))
	case t.OID == OIDInterval || t.OID == OIDTimeTZ:
		majorA, minorA := orderPair(t, a)
		majorB, minorB := orderPair(t, b)
		return cmp.Or(cmp.Compare(majorA, majorB), cmp.Compare(minorA, minorB))
	case t.OID == OIDRecord:
		return compareRecords(DecodeRecord(a), DecodeRecord(b))
	}
	return bytes.Compare(AppendBytesKey(nil, t, a), AppendBytesKey(nil, t, b))
}

func trimPadding(b []byte) []byte {
	for len(b) > 0 && b[len(b)-1] == ' ' {
		b = b[:len(b)-1]
	}
	return b
}

// orderPair returns the two numbers by which an interval or a timetz sorts.
func orderPair(t Type, b []byte) (major, minor int64) {
	if t.OID == OIDInterval {
		return DecodeDuration(b).Span()
	}
	z := DecodeZonedTime(b)
	return z.UTC(), -z.Offset
}

func compareRecords(a, b []Field) int {
	for i := range min(len(a), len(b)) {
		x, y := a[i], b[i]
		if x.Type.OID != y.Type.OID && (!x.Type.Bytewise() || !y.Type.Bytewise()) {
			panic(pgerror.New(pgerror.DatatypeMismatch, "cannot compare dissimilar column types %s and %s at record column %d",
				Of(x.Type.OID), Of(y.Type.OID), i+1))
		}
		order := cmp.Compare(memberMark(x.Value), memberMark(y.Value))
		if order == 0 && !x.Value.Null {
			order = Compare(x.Type, x.Value, y.Value)
		}
		if order != 0 {
			return order
		}
	}
	if len(a) != len(b) {
		panic(pgerror.New(pgerror.DatatypeMismatch, "cannot compare record types with different numbers of columns"))
	}
	return 0
}

// AppendKey appends the ordered key of a value that is not NULL: bytes that sort as the
// values do, are equal just when they are, and of which none is a prefix of another.
func AppendKey(dst []byte, t Type, v Value) []byte {
	switch t.Layout() {
	case LayoutInt:
		return appendIntKey(dst, v.Word)
	case LayoutFloat:
		return appendIntKey(dst, FloatKey(v.Float()))
	}
	return AppendBytesKey(dst, t, view(v.Bytes))
}

// AppendBytesKey is AppendKey for LayoutBytes and LayoutNumeric values where they lie.
func AppendBytesKey(dst []byte, t Type, b []byte) []byte {
	if t.Bytewise() {
		return appendEscapedKey(dst, b)
	}
	switch t.OID {
	case OIDBpchar:
		return appendEscapedKey(dst, trimPadding(b))
	case OIDNumeric:
		return DecodeDecimal(b).AppendKey(dst)
	case OIDInterval, OIDTimeTZ:
		major, minor := orderPair(t, b)
		return appendIntKey(appendIntKey(dst, major), minor)
	case OIDJSONB:
		return appendDocumentKey(dst, b)
	case OIDRecord:
		for _, f := range DecodeRecord(b) {
			dst = appendMemberKey(dst, f.Type, f.Value)
		}
		return append(dst, endMark)
	}
	elem, ok := t.Elem()
	if !ok {
		panic(pgerror.New(pgerror.UndefinedFunction, "could not identify a comparison function for type %s", t))
	}
	return DecodeArray(elem, b).appendKey(dst, elem)
}

func appendIntKey(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// appendEscapedKey writes a zero byte as 0 255, and the end as 0 0.
func appendEscapedKey(dst, b []byte) []byte {
	for i := bytes.IndexByte(b, 0); i >= 0; i = bytes.IndexByte(b, 0) {
		dst, b = append(append(dst, b[:i+1]...), 0xff), b[i+1:]
	}
	return append(append(dst, b...), 0, 0)
}

// In the key of an array or record, a mark precedes each member and follows the last.
const (
	endMark byte = iota
	valueMark
	nullMark
)

func memberMark(v Value) byte {
	if v.Null {
		return nullMark
	}
	return valueMark
}

func appendMemberKey(dst []byte, t Type, v Value) []byte {
	if dst = append(dst, memberMark(v)); v.Null {
		return dst
	}
	return AppendKey(dst, t, v)
}

// appendKey lets the shape decide only between arrays of the same elements.
func (a Array) appendKey(dst []byte, elem Type) []byte {
	for _, v := range a.Elems {
		dst = appendMemberKey(dst, elem, v)
	}
	dst = append(dst, endMark, byte(len(a.Dims)))
	for _, d := range a.Dims {
		dst = appendIntKey(dst, int64(d.Len))
	}
	for _, d := range a.Dims {
		dst = appendIntKey(dst, int64(d.Lower))
	}
	return dst
}

// AppendKey appends d's ordered key: its class, its exponent, and its digits in pairs without trailing zeros.
func (d Decimal) AppendKey(dst []byte) []byte {
	rank := 2 * byte(d.class-minusInfinity)
	if d.IsZero() {
		return append(dst, rank-1)
	}
	if dst = append(dst, rank); !d.IsFinite() {
		return dst
	}
	var buffer [maxPow128 + 2]byte
	start, digits := len(dst), d.appendDigits(buffer[:0])
	exponent := len(digits) - d.Scale() + MaxDecimalScale
	dst = append(dst, byte(exponent>>16), byte(exponent>>8), byte(exponent))
	for digits = append(trimZeros(digits), '0'); len(digits) > 1; digits = digits[2:] {
		dst = append(dst, 1+10*(digits[0]-'0')+digits[1]-'0')
	}
	if dst = append(dst, 0); d.class == negative {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

func appendDocumentKey(dst, text []byte) []byte {
	// Canonical text always parses. The bytes of a NULL row may not, and count as null.
	v, _ := jsonb.Parse(borrow(text))
	if v.Kind == jsonb.Array && len(v.Elems) == 0 {
		// In PostgreSQL an empty array at the top sorts before everything.
		return append(dst, 0)
	}
	return appendNodeKey(dst, v)
}

func appendNodeKey(dst []byte, v jsonb.Value) []byte {
	dst = append(dst, 1+byte(v.Kind))
	switch v.Kind {
	case jsonb.Null:
		return dst
	case jsonb.String, jsonb.Bool:
		return appendEscapedKey(dst, view(v.Text))
	case jsonb.Number:
		d, _ := ParseDecimal(v.Text)
		return d.AppendKey(dst)
	}
	dst = appendInt32s(dst, int32(len(v.Elems)))
	for i, elem := range v.Elems {
		if v.Kind == jsonb.Object {
			dst = appendEscapedKey(dst, view(v.Keys[i]))
		}
		dst = appendNodeKey(dst, elem)
	}
	return dst
}
