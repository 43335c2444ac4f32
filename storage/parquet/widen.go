package parquet

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// integerDigits is the precision that holds each integer type.
var integerDigits = map[types.Type]int{types.Int2: 5, types.Int4: 10, types.Int8: 19}

func exactDigits(t types.Type) (precision, scale int, ok bool) {
	if t.OID == types.OIDNumeric {
		return t.PrecisionScale()
	}
	precision, ok = integerDigits[t]
	return precision, 0, ok
}

// commonType returns the type for a column that is a in one file and b in another.
func commonType(a, b types.Type) (types.Type, bool) {
	if a == b {
		return a, true
	}
	if elemA, ok := a.Elem(); ok {
		elemB, isArray := b.Elem()
		if elem, ok := commonType(elemA, elemB); ok && isArray {
			return types.ArrayOf(elem)
		}
		return a, false
	}
	if t, ok := widerType(a, b); ok {
		return t, true
	}
	return widerType(b, a)
}

// widerType is commonType for the pairs in which a is the narrower.
func widerType(a, b types.Type) (types.Type, bool) {
	digitsA, digitsB := integerDigits[a], integerDigits[b]
	switch {
	case digitsA > 0 && digitsB > digitsA, a == types.Date && b == types.Timestamp, a == types.JSON && b == types.Text:
		return b, true
	case b.Layout() == types.LayoutFloat && (digitsA > 0 || a == types.Float4):
		return types.Float8, true
	case b.OID == types.OIDNumeric:
		precisionA, scaleA, ok := exactDigits(a)
		precisionB, scaleB, _ := exactDigits(b)
		scale := max(scaleA, scaleB)
		precision := max(precisionA-scaleA, precisionB-scaleB) + scale
		return types.NumericOf(precision, scale), ok && precision <= maxPrecision
	}
	return b, false
}

// widen makes dst the values of src, which is flat and has no NULLs, as a type that commonType gave. It may borrow src's Data.
func widen(dst, src *vector.Vector, to types.Type) error {
	dst.Reset(to, src.Len)
	switch from := src.Type; {
	case src.Len == 0:
	case to.OID == types.OIDNumeric:
		_, scale, _ := to.PrecisionScale()
		rescale(dst, src, scale)
	case from == types.Date && to == types.Timestamp:
		return datesToTimestamps(dst.Words, src.Words)
	case from == types.Time && to == types.TimeTZ:
		for i, micros := range src.Words {
			var wire [12]byte
			binary.BigEndian.PutUint64(wire[:], uint64(micros))
			value, err := types.ParseBinary(to, wire[:])
			if err != nil {
				return err
			}
			dst.Set(i, value)
		}
	case integerDigits[from] > 0 && to == types.Float8:
		for i, w := range src.Words {
			if dst.Floats()[i] = float64(w); w == math.MaxInt64 || int64(float64(w)) != w {
				return pgerror.New(pgerror.NumericValueOutOfRange, "%d has no exact value in %v, the type that other files give the column", w, to)
			}
		}
	default:
		if common, ok := commonType(from, to); !ok || common != to {
			return errors.New("a column of only NULLs has a value")
		}
		dst.Data = src.Data
		copy(dst.Words, src.Words)
	}
	return nil
}

func rescale(dst, src *vector.Vector, scale int) {
	if !src.Wide && scale <= types.MaxNarrowPower && scale >= src.Scale {
		times, fits := types.Pow10(scale-src.Scale), true
		limit := math.MaxInt64 / times
		for i, w := range src.Words {
			dst.Words[i], fits = w*times, fits && -limit <= w && w <= limit
		}
		if fits {
			dst.Scale = scale
			return
		}
	}
	for i := range src.Len {
		// The scale only grows, so nothing is rounded in any mode.
		var anyMode types.Rounding
		dst.SetDecimal(i, src.Decimal(i).Round(scale, anyMode))
	}
}

func datesToTimestamps(dst, days []int64) error {
	for i, day := range days {
		switch {
		case day == math.MaxInt32:
			dst[i] = math.MaxInt64
		case day == math.MinInt32:
			dst[i] = math.MinInt64
		case day >= (math.MaxInt64-epochMicros)/microsPerDay:
			return outOfRange(types.Timestamp)
		default:
			dst[i] = day * microsPerDay
		}
	}
	return nil
}
