package types

import (
	"encoding/binary"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// MaxDims is the most dimensions that an array can have.
const MaxDims = 6

func tooManyDims(n int) error {
	return pgerror.New(pgerror.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", n, MaxDims)
}

// Dim is one dimension of an array.
type Dim struct{ Len, Lower int32 }

// Array is a decoded array: its elements in row-major order. An empty one has no Dims.
type Array struct {
	Dims  []Dim
	Elems []Value
}

// DecodeArray reads what Append wrote. The result does not point into b.
func DecodeArray(elem Type, b []byte) Array {
	if len(b) == 0 {
		return Array{}
	}
	r, count := decoder(b), 1
	a := Array{Dims: make([]Dim, r.int())}
	for i := range a.Dims {
		a.Dims[i] = Dim{Len: int32(r.int()), Lower: int32(r.int())}
		count *= int(a.Dims[i].Len)
	}
	RequireValues(count)
	a.Elems = make([]Value, count)
	for i := range a.Elems {
		a.Elems[i] = r.value(elem)
	}
	return a
}

// Append appends a's encoding, which is no bytes for an empty array.
func (a Array) Append(dst []byte, elem Type) []byte {
	if len(a.Elems) == 0 {
		return dst
	}
	dst = binary.AppendVarint(dst, int64(len(a.Dims)))
	for _, d := range a.Dims {
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(d.Len)), int64(d.Lower))
	}
	for _, v := range a.Elems {
		memory.Require(len(dst) + len(v.Bytes))
		dst = appendMember(dst, elem, v)
	}
	return dst
}

// maxRecordDepth bounds records within records, which a recursive query can build and whose readers recurse.
const maxRecordDepth = 1000

// checkDepth refuses the encoding of a value of type t if it holds more than that many levels of records.
func (r decoder) checkDepth(t Type, levels int) {
	// Each level takes some bytes.
	if len(r) <= levels {
		return
	}
	if t.OID == OIDRecord {
		if levels == 0 {
			panic(pgerror.New(pgerror.StatementTooComplex, "stack depth limit exceeded").WithDetail("Records are nested more than %d deep.", maxRecordDepth))
		}
		for r != "" {
			f := r.field()
			decoder(f.Value.Bytes).checkDepth(f.Type, levels-1)
		}
	} else if elem, _ := t.Elem(); elem.OID == OIDRecord {
		for range 2 * r.int() {
			r.int()
		}
		for r != "" {
			decoder(r.value(elem).Bytes).checkDepth(elem, levels)
		}
	}
}

// Field is one field of a record. A record carries its own names and types.
type Field struct {
	Name  string
	Type  Type
	Value Value
}

// DecodeRecord reads what AppendRecord wrote. The result does not point into b.
func DecodeRecord(b []byte) []Field {
	var fields []Field
	for r := decoder(b); r != ""; {
		fields = append(fields, r.field())
	}
	return fields
}

// AppendRecord appends the encoding of a record.
func AppendRecord(dst []byte, fields []Field) []byte {
	for _, f := range fields {
		memory.Require(len(dst) + len(f.Value.Bytes))
		decoder(f.Value.Bytes).checkDepth(f.Type, maxRecordDepth-1)
		dst = appendMember(dst, Text, TextValue(f.Name))
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(f.Type.OID)), int64(f.Type.Mod))
		dst = appendMember(dst, f.Type, f.Value)
	}
	return dst
}

func (t Type) inWord() bool { return t.Layout() == LayoutInt || t.Layout() == LayoutFloat }

// appendMember appends -1 for NULL, 0 and a word, or a length and bytes.
func appendMember(dst []byte, t Type, v Value) []byte {
	switch {
	case v.Null:
		return binary.AppendVarint(dst, -1)
	case t.inWord():
		return binary.AppendVarint(append(dst, 0), v.Word)
	}
	return append(binary.AppendVarint(dst, int64(len(v.Bytes))), v.Bytes...)
}

// decoder is the part of an encoding that is still to be read.
type decoder string

func (r *decoder) int() int64 {
	n, size := binary.Varint(view(string(*r)))
	*r = (*r)[size:]
	return n
}

func (r *decoder) field() Field {
	f := Field{Name: r.value(Text).Bytes, Type: Type{OID: OID(r.int()), Mod: int32(r.int())}}
	f.Value = r.value(f.Type)
	return f
}

func (r *decoder) value(t Type) Value {
	n := r.int()
	switch {
	case n < 0:
		return Null
	case t.inWord():
		return IntValue(r.int())
	}
	v := TextValue(string((*r)[:n]))
	*r = (*r)[n:]
	return v
}
