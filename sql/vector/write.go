package vector

import (
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/types"
)

// MakeNulls returns v's own Nulls for writing, all false if it had none.
func (v *Vector) MakeNulls() []bool {
	if v.Nulls == nil {
		v.nulls = Resize(v.nulls, v.Len)
		clear(v.nulls)
		v.Nulls = v.nulls
	}
	return v.Nulls
}

// SetNull makes row i of a flat vector NULL.
func (v *Vector) SetNull(i int) {
	v.MakeNulls()[i] = true
	v.Words[i] = 0
}

// Tail returns v's own bytes. Append one value to them and hand the result to SetTail.
func (v *Vector) Tail() []byte { return v.data }

// SetTail makes row i the bytes that were appended to Tail.
func (v *Vector) SetTail(i int, data []byte) {
	memory.Require(len(data))
	v.Words[i] = Span(len(v.data), len(data)-len(v.data))
	v.data, v.Data = data, data
}

// SetBytes makes row i a copy of b. A vector either copies all its rows or borrows its Data.
func (v *Vector) SetBytes(i int, b []byte) { v.SetTail(i, append(v.data, b...)) }

// SetText is SetBytes for a string.
func (v *Vector) SetText(i int, s string) { v.SetTail(i, append(v.data, s...)) }

// SetDecimal writes row i in the wide form, which all of v's rows must then have. See Narrow.
func (v *Vector) SetDecimal(i int, d types.Decimal) {
	v.Wide = true
	v.SetTail(i, d.Append(v.data))
}

// Set writes row i of a flat vector of any type. Numerics are written wide.
func (v *Vector) Set(i int, value types.Value) {
	switch layout := v.Type.Layout(); {
	case value.Null:
		v.SetNull(i)
	case layout == types.LayoutNumeric || layout == types.LayoutBytes:
		v.Wide = layout == types.LayoutNumeric
		v.SetText(i, value.Bytes)
	default:
		v.Words[i] = value.Word
	}
}

// Narrow turns v from wide to narrow if all its values fit at one scale, since what follows then runs faster.
func (v *Vector) Narrow() {
	if !v.Wide {
		return
	}
	scale := -1
	for i := range v.Len {
		if v.IsNull(i) {
			continue
		}
		_, s, ok := v.Decimal(i).Narrow()
		if !ok || scale >= 0 && s != scale {
			return
		}
		scale = s
	}
	for i := range v.Len {
		v.Words[i], _, _ = v.Decimal(i).Narrow()
	}
	v.data = v.data[:0]
	v.Wide, v.Scale, v.Data = false, max(scale, 0), v.data
}

// Widen turns v, which is flat and numeric, from narrow to wide.
func (v *Vector) Widen() {
	if v.Wide {
		return
	}
	for i, w := range v.Words {
		v.SetDecimal(i, types.NewDecimal(w, v.Scale))
	}
	v.Wide, v.Scale = true, 0
}

// Fill makes v a constant vector of n rows.
func (v *Vector) Fill(t types.Type, value types.Value, n int) {
	v.Reset(t, max(n, 1))
	v.Len, v.Words = 1, v.Words[:1]
	v.Set(0, value)
	v.Narrow()
	word := v.Words[0]
	v.Len, v.Words, v.Nulls, v.Const = n, v.words[:n], nil, true
	for i := range v.Words {
		v.Words[i] = word
	}
	if value.Null {
		nulls := v.MakeNulls()
		for i := range nulls {
			nulls[i] = true
		}
	}
}

// FromValues returns a flat vector of the values.
func FromValues(t types.Type, values ...types.Value) *Vector {
	v := New(t, len(values))
	for i, value := range values {
		v.Set(i, value)
	}
	v.Narrow()
	return v
}
