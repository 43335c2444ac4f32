package types

import (
	"math"
	"unsafe"

	"github.com/winnowdb/winnow/sql/memory"
)

// Value is one value of a type that is known from elsewhere: a constant, a
// parameter or a bound. Rows travel in vectors, never in Values.
type Value struct {
	Null bool
	// Word holds LayoutInt values, and the bits of LayoutFloat ones.
	Word int64
	// Bytes holds LayoutBytes values, and LayoutNumeric ones as Decimal.Append wrote them.
	Bytes string
}

// Null is the NULL of every type.
var Null = Value{Null: true}

// RequireValues is memory.Require for a list of n values.
func RequireValues(n int) { memory.Require(n * int(unsafe.Sizeof(Value{}))) }

// IntValue returns a value of LayoutInt.
func IntValue(i int64) Value { return Value{Word: i} }

// BoolValue returns a boolean.
func BoolValue(b bool) Value {
	if b {
		return Value{Word: 1}
	}
	return Value{}
}

// FloatValue returns a value of LayoutFloat.
func FloatValue(f float64) Value { return Value{Word: int64(math.Float64bits(f))} }

// TextValue returns a value of LayoutBytes.
func TextValue(s string) Value { return Value{Bytes: s} }

// DecimalValue returns a numeric.
func DecimalValue(d Decimal) Value { return Value{Bytes: string(d.Append(nil))} }

// Float returns a value of LayoutFloat.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.Word)) }

// Decimal returns a numeric.
func (v Value) Decimal() Decimal { return DecodeDecimal(view(v.Bytes)) }

// FloatKey maps a float to an integer of the same order and equality in SQL:
// -0 equals 0, and NaN equals itself and is the greatest.
func FloatKey(f float64) int64 {
	if f != f {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f + 0))
	return bits ^ int64(uint64(bits>>63)>>1)
}
