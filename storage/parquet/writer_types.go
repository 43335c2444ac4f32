package parquet

import (
	"encoding/binary"
	"math"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/sql/types"
)

const maxWrittenDigits = 38

// encoder returns a value that is not NULL as it is stored, if it can be.
type encoder func(types.Value) (parquetgo.Value, bool)

// scalarOf returns t, or its elements' type if it is an array.
func scalarOf(t types.Type) (_ types.Type, isArray bool) {
	if elem, ok := t.Elem(); ok {
		return elem, true
	}
	return t, false
}

// storedAs returns the field for scalars of type t, or nil if there is none. A type that Parquet lacks is written as text.
func storedAs(t types.Type, style *types.Style) (parquetgo.Node, encoder) {
	switch t.OID {
	case types.OIDBool:
		return parquetgo.Leaf(parquetgo.BooleanType), func(v types.Value) (parquetgo.Value, bool) {
			return parquetgo.BooleanValue(v.Word != 0), true
		}
	case types.OIDInt2:
		return parquetgo.Int(16), encodeInt32
	case types.OIDInt4:
		return parquetgo.Int(32), encodeInt32
	case types.OIDInt8, types.OIDOid:
		return parquetgo.Int(64), encodeInt64
	case types.OIDFloat4:
		return parquetgo.Leaf(parquetgo.FloatType), func(v types.Value) (parquetgo.Value, bool) {
			return parquetgo.FloatValue(float32(v.Float())), true
		}
	case types.OIDFloat8:
		return parquetgo.Leaf(parquetgo.DoubleType), func(v types.Value) (parquetgo.Value, bool) {
			return parquetgo.DoubleValue(v.Float()), true
		}
	case types.OIDNumeric:
		return decimalStoredAs(t)
	case types.OIDDate:
		return parquetgo.Date(), unshifted(dateShift, encodeInt32)
	case types.OIDTime:
		return parquetgo.TimeAdjusted(parquetgo.Microsecond, false), encodeInt64
	case types.OIDTimeTZ:
		return parquetgo.TimeAdjusted(parquetgo.Microsecond, true), func(v types.Value) (parquetgo.Value, bool) {
			zoned := types.DecodeZonedTime([]byte(v.Bytes))
			return parquetgo.Int64Value(zoned.Micros), zoned.Offset == 0
		}
	case types.OIDTimestamp, types.OIDTimestampTZ:
		return parquetgo.TimestampAdjusted(parquetgo.Microsecond, t.OID == types.OIDTimestampTZ), unshifted(timestampShift(1), encodeInt64)
	case types.OIDInterval:
		return parquetgo.IntervalNode(), encodeInterval
	case types.OIDText, types.OIDVarchar, types.OIDBpchar, types.OIDName, types.OIDUnknown:
		return parquetgo.String(), encodeBytes
	case types.OIDBytea:
		return parquetgo.Leaf(parquetgo.ByteArrayType), encodeBytes
	case types.OIDUUID:
		return parquetgo.UUID(), func(v types.Value) (parquetgo.Value, bool) {
			return parquetgo.FixedLenByteArrayValue([]byte(v.Bytes)), true
		}
	case types.OIDJSON, types.OIDJSONB:
		return parquetgo.JSON(), encodeText(t, style)
	}
	return parquetgo.String(), encodeText(t, style)
}

func encodeText(t types.Type, style *types.Style) encoder {
	return func(v types.Value) (parquetgo.Value, bool) {
		return parquetgo.ByteArrayValue(types.AppendText(nil, t, v, style)), true
	}
}

func encodeInt32(v types.Value) (parquetgo.Value, bool) {
	return parquetgo.Int32Value(int32(v.Word)), true
}
func encodeInt64(v types.Value) (parquetgo.Value, bool) { return parquetgo.Int64Value(v.Word), true }

func encodeBytes(v types.Value) (parquetgo.Value, bool) {
	return parquetgo.ByteArrayValue([]byte(v.Bytes)), true
}

// unshifted undoes a shift that does not multiply.
func unshifted(s shift, encode encoder) encoder {
	return func(v types.Value) (parquetgo.Value, bool) {
		switch {
		case v.Word == s.infinite:
		case v.Word == -s.infinite-1:
			v.Word = -s.infinite
		case v.Word > s.hi+s.plus:
			return parquetgo.Value{}, false
		default:
			v.Word -= s.plus
		}
		return encode(v)
	}
}

func encodeInterval(v types.Value) (parquetgo.Value, bool) {
	d := types.DecodeDuration([]byte(v.Bytes))
	var stored []byte
	for _, part := range []int64{int64(d.Months), int64(d.Days), d.Micros / 1000} {
		if part < 0 || part > math.MaxUint32 {
			return parquetgo.Value{}, false
		}
		stored = binary.LittleEndian.AppendUint32(stored, uint32(part))
	}
	return parquetgo.FixedLenByteArrayValue(stored), d.Micros%1000 == 0
}

func isWritableDecimal(t types.Type) bool {
	precision, scale, ok := t.PrecisionScale()
	return ok && precision <= maxWrittenDigits && scale >= 0 && scale <= precision
}

func decimalStoredAs(t types.Type) (parquetgo.Node, encoder) {
	if !isWritableDecimal(t) {
		return nil, nil
	}
	precision, scale, _ := t.PrecisionScale()
	physical := parquetgo.FixedLenByteArrayType(16)
	switch {
	case precision <= 9:
		physical = parquetgo.Int32Type
	case precision <= 18:
		physical = parquetgo.Int64Type
	}
	return parquetgo.Decimal(scale, precision, physical), func(v types.Value) (parquetgo.Value, bool) {
		d, err := v.Decimal().Fit(t)
		if err != nil || !d.IsFinite() || d.Cmp(v.Decimal()) != 0 {
			return parquetgo.Value{}, false
		}
		hi, lo, ok := d.Int128()
		switch physical.Kind() {
		case parquetgo.Int32:
			return parquetgo.Int32Value(int32(lo)), ok
		case parquetgo.Int64:
			return parquetgo.Int64Value(int64(lo)), ok
		}
		return parquetgo.FixedLenByteArrayValue(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(hi)), lo)), ok
	}
}
