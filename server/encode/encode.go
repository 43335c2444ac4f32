// Package encode writes the values of a vector in PostgreSQL's text or binary form. The
// type and the vector's form are looked at once, so that a cell costs one call and no allocation.
package encode

import (
	"strconv"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Column writes the cells of one vector, for as long as that vector is valid.
type Column struct {
	nulls []bool
	codes []uint32
	write writer
}

// A writer appends one row of a flat vector.
type writer func(dst []byte, row int) []byte

// Text returns the text form of v, whose values are of type t.
func Text(t types.Type, v *vector.Vector, style *types.Style) Column {
	c, flat := newColumn(v)
	c.write = textWriter(t, flat, style)
	return c
}

// Binary returns the binary form of v, whose values are of type t.
func Binary(t types.Type, v *vector.Vector) Column {
	c, flat := newColumn(v)
	c.write = binaryWriter(t, flat)
	return c
}

func newColumn(v *vector.Vector) (c Column, flat *vector.Vector) {
	if v.Dict != nil {
		return Column{nulls: v.Nulls, codes: v.Codes}, v.Dict
	}
	return Column{nulls: v.Nulls}, v
}

// IsNull reports whether a row is NULL.
func (c *Column) IsNull(row int) bool { return c.nulls != nil && c.nulls[row] }

// Append appends a row that is not NULL.
func (c *Column) Append(dst []byte, row int) []byte {
	if c.codes != nil {
		row = int(c.codes[row])
	}
	return c.write(dst, row)
}

func textWriter(t types.Type, v *vector.Vector, style *types.Style) writer {
	switch {
	case t.OID == types.OIDInt2, t.OID == types.OIDInt4, t.OID == types.OIDInt8:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, v.Words[row], 10) }
	case isString(t):
		return copier(v)
	case v.Spanned():
		return func(dst []byte, row int) []byte {
			return types.AppendText(dst, t, types.TextValue(v.Text(row)), style)
		}
	case t.OID == types.OIDNumeric:
		return func(dst []byte, row int) []byte { return types.AppendNarrowText(dst, v.Words[row], v.Scale) }
	}
	return func(dst []byte, row int) []byte { return types.AppendText(dst, t, types.IntValue(v.Words[row]), style) }
}

func binaryWriter(t types.Type, v *vector.Vector) writer {
	switch {
	case isString(t):
		return copier(v)
	case v.Spanned():
		return func(dst []byte, row int) []byte { return types.AppendBinary(dst, t, types.TextValue(v.Text(row))) }
	case t.OID == types.OIDNumeric:
		var wide vector.Vector
		return func(dst []byte, row int) []byte {
			wide.Reset(t, 1)
			wide.SetDecimal(0, v.Decimal(row))
			return types.AppendBinary(dst, t, types.TextValue(wide.Text(0)))
		}
	}
	return func(dst []byte, row int) []byte { return types.AppendBinary(dst, t, types.IntValue(v.Words[row])) }
}

func isString(t types.Type) bool {
	return t.OID == types.OIDText || t.OID == types.OIDVarchar || t.OID == types.OIDName
}

func copier(v *vector.Vector) writer {
	return func(dst []byte, row int) []byte { return append(dst, v.Bytes(row)...) }
}
