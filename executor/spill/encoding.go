package spill

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/sql/vector"
)

// A column is written as
//
//	flags (1) | scale (2) | a byte for each row, if hasNulls | integers | the rows' bytes, if spanned
//
// where integers, which are the words or the rows' lengths, are
//
//	least (8) | width (1) | each one's excess over the least, in width bytes | 8 bytes of padding
//
// The padding lets every integer be moved as eight bytes.
const (
	hasNulls = 1 << iota
	isWide
)

var order = binary.LittleEndian

func (buf *Buffer) encode(v *vector.Vector) {
	var flags byte
	if v.Nulls != nil {
		flags |= hasNulls
	}
	if v.Wide {
		flags |= isWide
	}
	out := order.AppendUint16(append(buf.bytes, flags), uint16(v.Scale))
	for _, null := range v.Nulls {
		if out = append(out, 0); null {
			out[len(out)-1] = 1
		}
	}
	if !v.Spanned() {
		buf.bytes = appendIntegers(out, v.Words)
		return
	}
	buf.lengths = vector.Resize(buf.lengths, v.Len)
	for i := range buf.lengths {
		buf.lengths[i] = int64(len(v.Bytes(i)))
	}
	out = appendIntegers(out, buf.lengths)
	for i := range v.Len {
		out = append(out, v.Bytes(i)...)
	}
	buf.bytes = out
}

func appendIntegers(out []byte, words []int64) []byte {
	least, greatest := vector.WordBounds(words, nil)
	width := (bits.Len64(uint64(greatest-least)) + 7) / 8
	out = append(order.AppendUint64(out, uint64(least)), byte(width))
	at, size := len(out), width*len(words)+8
	out = slices.Grow(out, size)[:at+size]
	for i, w := range words {
		order.PutUint64(out[at+i*width:], uint64(w-least))
	}
	return out
}

// decode fills v, which borrows its bytes from in, and returns the rest of in.
func decode(v *vector.Vector, in []byte) []byte {
	flags := in[0]
	v.Wide, v.Scale, in = flags&isWide != 0, int(order.Uint16(in[1:])), in[3:]
	if flags&hasNulls != 0 {
		nulls := v.MakeNulls()
		for i := range nulls {
			nulls[i] = in[i] != 0
		}
		in = in[v.Len:]
	}
	least, width := int64(order.Uint64(in)), int(in[8])
	mask := uint64(1)<<(8*width) - 1
	in = in[9:]
	for i := range v.Words {
		v.Words[i] = least + int64(order.Uint64(in[i*width:])&mask)
	}
	in = in[width*v.Len+8:]
	if !v.Spanned() {
		return in
	}
	size := 0
	for i, length := range v.Words {
		v.Words[i] = vector.Span(size, int(length))
		size += int(length)
	}
	v.Data = in[:size]
	return in[size:]
}
