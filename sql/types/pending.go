package types

import "time"

// Duration is a value of type interval.
type Duration struct {
	Months, Days int32
	Micros       int64
}

// DecodeDuration reads what Append wrote.
func DecodeDuration(b []byte) Duration { panic("pending") }

// Append appends d's encoding.
func (d Duration) Append(dst []byte) []byte { panic("pending") }

// Compare orders two values of t that are not NULL.
func Compare(t Type, a, b Value) int { panic("pending") }

// CompareBytes is Compare for LayoutBytes and LayoutNumeric values where they lie.
func CompareBytes(t Type, a, b []byte) int { panic("pending") }

// AppendKey appends the ordered key of a value that is not NULL: bytes that sort as the
// values do, are equal just when they are, and of which none is a prefix of another.
func AppendKey(dst []byte, t Type, v Value) []byte { panic("pending") }

// AppendBytesKey is AppendKey for LayoutBytes and LayoutNumeric values where they lie.
func AppendBytesKey(dst []byte, t Type, b []byte) []byte { panic("pending") }

// Style is the session's settings that text input and output depend on. A nil *Style means the defaults, in UTC.
type Style struct {
	Zone             *time.Location
	ExtraFloatDigits int
	// Now is the start of the transaction, for inputs such as 'today'.
	Now time.Time
}

// Parse is t's input function. It applies t's modifier as an assignment does.
func Parse(t Type, text string, style *Style) (Value, error) { panic("pending") }

// ParseBinary reads the protocol's binary form.
func ParseBinary(t Type, b []byte) (Value, error) { panic("pending") }

// AppendText is t's output function, for a value that is not NULL. It keeps no reference to v.
func AppendText(dst []byte, t Type, v Value, style *Style) []byte { panic("pending") }

// AppendBinary appends the protocol's binary form of a value that is not NULL.
func AppendBinary(dst []byte, t Type, v Value) []byte { panic("pending") }

// Lookup returns the type that pg_type names so (int4, not integer), with the modifiers
// of a parsed type name applied. An unknown name is error 42704.
func Lookup(name string, mods []int32) (Type, error) { panic("pending") }

// Known reports whether oid is a type.
func Known(oid OID) bool { panic("pending") }

// String returns t's name in SQL, as format_type does: "integer", "numeric(15,2)".
func (t Type) String() string { panic("pending") }

// Name returns t's name in pg_type: "int4".
func (t Type) Name() string { panic("pending") }

// Size returns pg_type.typlen.
func (t Type) Size() int16 { panic("pending") }

// Ordered reports whether t's values can be compared, sorted and grouped.
func (t Type) Ordered() bool { panic("pending") }

// ArrayOf returns the type of arrays of elem.
func ArrayOf(elem Type) (Type, bool) { panic("pending") }

// Elem returns the element type, if t is an array.
func (t Type) Elem() (Type, bool) { panic("pending") }

// Dim is one dimension of an array.
type Dim struct{ Len, Lower int32 }

// Array is a decoded array: its elements in row-major order. An empty one has no Dims.
type Array struct {
	Dims  []Dim
	Elems []Value
}

// DecodeArray reads what Append wrote.
func DecodeArray(elem Type, b []byte) Array { panic("pending") }

// Append appends a's encoding.
func (a Array) Append(dst []byte, elem Type) []byte { panic("pending") }

// Field is one field of a record. A record carries its own names and types.
type Field struct {
	Name  string
	Type  Type
	Value Value
}

// DecodeRecord reads what AppendRecord wrote.
func DecodeRecord(b []byte) []Field { panic("pending") }

// AppendRecord appends the encoding of a record.
func AppendRecord(dst []byte, fields []Field) []byte { panic("pending") }
