package vector

import (
	"slices"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/types"
)

// A selection is a []uint32 of row numbers.

// Gather sets dst[i] to src[rows[i]].
func Gather[T any](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, r := range rows {
		dst[i] = src[r]
	}
}

// Take makes v the given rows of src. It borrows src's Data or Dict.
func (v *Vector) Take(src *Vector, rows []uint32) {
	if src.Dict != nil {
		v.ResetCodes(src.Dict, len(rows))
		v.Type = src.Type
		Gather(v.Codes, src.Codes, rows)
	} else {
		v.takeWords(src, rows)
	}
	if src.Nulls != nil {
		Gather(v.MakeNulls(), src.Nulls, rows)
	}
}

func (v *Vector) takeWords(src *Vector, rows []uint32) {
	v.Reset(src.Type, len(rows))
	v.Data, v.Scale, v.Wide, v.Const = src.Data, src.Scale, src.Wide, src.Const
	Gather(v.Words, src.Words, rows)
}

// Flat returns v if it is flat, and otherwise scratch, made a flat vector that borrows from v.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.Dict == nil {
		return v
	}
	scratch.takeWords(v.Dict, v.Codes)
	scratch.Type = v.Type
	if v.Nulls != nil {
		copy(scratch.MakeNulls(), v.Nulls)
	}
	return scratch
}

// Slice makes v a view of the rows from lo up to hi of src, for reading only.
func (v *Vector) Slice(src *Vector, lo, hi int) {
	v.clear(src.Type, hi-lo)
	v.Data, v.Scale, v.Wide, v.Const, v.Dict = src.Data, src.Scale, src.Wide, src.Const, src.Dict
	if src.Dict != nil {
		v.Codes = src.Codes[lo:hi]
	} else {
		v.Words = src.Words[lo:hi]
	}
	if src.Nulls != nil {
		v.Nulls = src.Nulls[lo:hi]
	}
}

// Grow makes room to Append n more rows to v.
func (v *Vector) Grow(n int) {
	if v.Len+n > cap(v.words) {
		v.words = append(memory.Make[int64](0, max(v.Len+n, 2*v.Len)), v.Words...)
		v.Words = v.words
	}
}

// Append copies the given rows of src, or all of them if rows is nil, to the end of v.
// v is flat and borrows nothing: it was Reset to no rows, and only appended to since.
func (v *Vector) Append(src *Vector, rows []uint32) {
	n := len(rows)
	if rows == nil {
		n = src.Len
	}
	if n == 0 {
		return
	}
	values := src
	if src.Dict != nil {
		values = src.Dict
	}
	if v.Type.OID == types.OIDNumeric {
		v.matchForm(values, src.allNull(rows))
	}
	at := v.Len
	v.Grow(n)
	v.Len, v.words = at+n, v.words[:at+n]
	v.Words = v.words
	words := v.Words[at:]
	switch {
	case src.Dict != nil && rows != nil:
		for i, r := range rows {
			words[i] = values.Words[src.Codes[r]]
		}
	case src.Dict != nil:
		Gather(words, values.Words, src.Codes)
	case rows != nil:
		Gather(words, src.Words, rows)
	default:
		copy(words, src.Words)
	}
	v.appendNulls(src, rows, at)
	switch {
	case v.Wide && !values.Wide:
		for i, w := range words {
			v.SetDecimal(at+i, types.NewDecimal(w, values.Scale))
		}
	case v.Spanned():
		v.copySpans(words, values.Data)
	}
}

// matchForm gives the numeric v a form that can hold src's values too. NULLs fit any form.
func (v *Vector) matchForm(src *Vector, srcAllNull bool) {
	switch {
	case v.Wide || srcAllNull || !src.Wide && src.Scale == v.Scale:
	case !src.Wide && v.allNull(nil):
		v.Scale = src.Scale
	default:
		v.Widen()
	}
}

func (v *Vector) allNull(rows []uint32) bool {
	if v.Nulls == nil {
		return v.Len == 0
	}
	if rows == nil {
		return !slices.Contains(v.Nulls, false)
	}
	return !slices.ContainsFunc(rows, func(r uint32) bool { return !v.Nulls[r] })
}

func (v *Vector) appendNulls(src *Vector, rows []uint32, at int) {
	if v.Nulls == nil && src.Nulls == nil {
		return
	}
	v.nulls = append(v.nulls[:len(v.Nulls)], make([]bool, v.Len-len(v.Nulls))...)
	v.Nulls = v.nulls
	switch {
	case src.Nulls == nil:
	case rows == nil:
		copy(v.Nulls[at:], src.Nulls)
	default:
		Gather(v.Nulls[at:], src.Nulls, rows)
	}
}

// copySpans copies the bytes that words point at in from to v's own, and points words there.
func (v *Vector) copySpans(words []int64, from []byte) {
	total := 0
	for _, w := range words {
		total += int(w >> 32)
	}
	at := len(v.data)
	memory.Require(at + total)
	if at+total > cap(v.data) {
		v.data = append(memory.Make[byte](0, max(at+total, 2*at)), v.data...)
	}
	data := v.data[:at+total]
	for i, w := range words {
		start, length := int(uint32(w)), int(w>>32)
		copy(data[at:at+length], from[start:start+length])
		words[i] = Span(at, length)
		at += length
	}
	v.data, v.Data = data, data
}

// Clone returns a flat copy of v that borrows nothing.
func (v *Vector) Clone() *Vector {
	c := New(v.Type, 0)
	c.Append(v, nil)
	return c
}

// Pick is Take from a flat, sealed vector that lives long. Rows of LayoutBytes become codes into
// it, so that what follows can work once for each of its rows rather than for each of v's.
func (v *Vector) Pick(src *Vector, rows []uint32) {
	if src.Type.Layout() != types.LayoutBytes || src.Len == 0 {
		v.Take(src, rows)
		return
	}
	v.ResetCodes(src, len(rows))
	copy(v.Codes, rows)
	if src.Nulls != nil {
		Gather(v.MakeNulls(), src.Nulls, rows)
	}
}

// DropUnusedNulls sets Nulls to nil if it marks no row, which lets what follows take its faster paths.
func (v *Vector) DropUnusedNulls() {
	if !slices.Contains(v.Nulls, true) {
		v.Nulls = nil
	}
}

// Concat returns the rows of all the pieces, which borrow nothing, as one sealed vector.
// check is called before each piece, and its error stops the work.
func Concat(t types.Type, pieces []*Vector, check func() error) (*Vector, error) {
	if len(pieces) == 1 {
		pieces[0].Seal()
		return pieces[0], nil
	}
	rows, size := 0, 0
	for _, p := range pieces {
		rows, size = rows+p.Len, size+len(p.Data)
	}
	memory.Require(size)
	v := &Vector{words: memory.Make[int64](0, rows), data: memory.Make[byte](0, size)}
	v.Reset(t, 0)
	for _, p := range pieces {
		if err := check(); err != nil {
			return nil, err
		}
		if t.Layout() != types.LayoutBytes {
			v.Append(p, nil)
			continue
		}
		// The bytes are copied in one go, and the spans moved by as much.
		at, shift := v.Len, int64(len(v.data))
		v.Len, v.words, v.data = at+p.Len, v.words[:at+p.Len], append(v.data, p.Data...)
		v.Words, v.Data = v.words, v.data
		for i, w := range p.Words {
			v.words[at+i] = w + shift
		}
		v.appendNulls(p, nil, at)
	}
	v.Seal()
	return v, nil
}
