// Package chunk encodes a column's values in pieces from which any rows can be decoded without the
// others: bit-packed, framed or run-length integers, dictionaries, and text compressed by a table
// of symbols. A vector goes in and vectors come out. Read chunk.go, then encode.go.
package chunk

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// MaxRows is the most rows in a chunk.
const MaxRows = 1 << 14

// How a chunk holds its values.
const (
	asWords = iota
	asText
	asCompressedText
	asCodes
)

// Chunk is a parsed piece of a column. It is safe for concurrent use.
type Chunk struct {
	rows, form, scale int
	size              int
	// nulls has a bit for each row, or is nil.
	nulls []byte
	// ints holds the words, the codes, or the rows+1 bounds of the strings in text.
	ints    Ints
	text    []byte
	symbols *symbols
	dict    *vector.Vector
}

// Parse checks and copies a chunk of that many rows of type t. Decoding it cannot fail.
func Parse(data []byte, t types.Type, rows int) (*Chunk, error) {
	in := NewInput(data)
	c := in.chunk(t, rows, true)
	c.size += len(data) + 256
	return c, in.Err()
}

func (in *Input) chunk(t types.Type, rows int, outer bool) *Chunk {
	c := &Chunk{rows: rows, form: in.Count(asCodes), scale: in.Count(types.MaxDecimalScale)}
	if in.Count(1) == 1 {
		c.nulls = in.Bytes((rows + 7) / 8)
	}
	switch layout := t.Layout(); c.form {
	case asWords:
		in.Check(layout != types.LayoutBytes)
		c.ints = in.Ints(rows)
	case asCodes:
		if entries := in.Count(rows); in.Check(outer && entries > 0) {
			in.codes(c, in.chunk(t, entries, false), t)
		}
	default:
		in.Check(layout == types.LayoutBytes || layout == types.LayoutNumeric)
		in.strings(c)
	}
	return c
}

func (in *Input) codes(c, entries *Chunk, t types.Type) {
	c.ints = in.Ints(c.rows)
	if !in.all(&c.ints, c.rows, func(codes []int64) bool {
		lo, hi := vector.WordBounds(codes, nil)
		return lo >= 0 && hi < int64(entries.rows)
	}) {
		return
	}
	var d Decoder
	c.dict = new(vector.Vector)
	d.Decode(c.dict, entries, t, 0, entries.rows, nil)
	c.dict.Seal()
	c.size = int(c.dict.Size()) + cap(d.text)
}

func (in *Input) strings(c *Chunk) {
	if c.form == asCompressedText {
		c.symbols = in.symbols()
		c.size = 9 * 256
	}
	c.text = in.Bytes(in.Length())
	c.ints = in.Ints(c.rows + 1)
	var previous int64
	in.all(&c.ints, c.rows+1, func(bounds []int64) bool {
		ok := bounds[0] >= previous && slices.IsSorted(bounds)
		previous = bounds[len(bounds)-1]
		return ok && previous <= int64(len(c.text))
	})
}

// all checks the n values of s, a piece at a time.
func (in *Input) all(s *Ints, n int, valid func([]int64) bool) bool {
	values := make([]int64, min(n, 1024))
	for start := 0; start < n && !in.bad; start += len(values) {
		values = values[:min(len(values), n-start)]
		s.Range(values, start)
		in.Check(valid(values))
	}
	return !in.bad
}

// Size returns about how much memory c holds.
func (c *Chunk) Size() int { return c.size }

// Decoder holds the memory that decoding needs, for one goroutine. The zero value is ready.
type Decoder struct {
	words []int64
	codes []uint32
	text  []byte
}

// Size returns the bytes of memory that d holds.
func (d *Decoder) Size() int64 {
	return int64(8*cap(d.words) + 4*cap(d.codes) + cap(d.text))
}

// Decode makes out those of the n rows from start that are at the ascending offsets in rows, or all if
// rows is nil. out may borrow from c, and from d until its next use.
func (d *Decoder) Decode(out *vector.Vector, c *Chunk, t types.Type, start, n int, rows []uint32) {
	count := len(rows)
	if rows == nil || count == n {
		rows, count = nil, n
	}
	switch c.form {
	case asWords:
		out.Reset(t, count)
		out.Scale = c.scale
		d.decodeInts(out.Words, &c.ints, start, n, rows)
	case asCodes:
		out.ResetCodes(c.dict, count)
		out.Type = t
		d.decodeCodes(out.Codes, &c.ints, start, n, rows)
	default:
		out.Reset(t, count)
		out.Wide = t.Layout() == types.LayoutNumeric
		d.decodeText(out, c, start, n, rows)
	}
	if c.nulls != nil {
		decodeNulls(out, c.nulls, start, rows)
	}
}

// sparse reports whether reading the rows one by one beats unpacking all n.
func sparse(rows []uint32, n int) bool { return rows != nil && 3*len(rows) < n }

func (d *Decoder) decodeInts(dst []int64, s *Ints, start, n int, rows []uint32) {
	switch {
	case rows == nil:
		s.Range(dst, start)
	case sparse(rows, n):
		s.Pick(dst, start, rows)
	default:
		d.words = vector.Resize(d.words, n)
		s.Range(d.words, start)
		vector.Gather(dst, d.words, rows)
	}
}

func (d *Decoder) decodeCodes(dst []uint32, s *Ints, start, n int, rows []uint32) {
	switch {
	case sparse(rows, n):
		d.words = vector.Resize(d.words, len(rows))
		s.Pick(d.words, start, rows)
		narrow(dst, d.words)
	case rows == nil:
		d.codeRange(dst, s, start)
	default:
		d.codes = vector.Resize(d.codes, n)
		d.codeRange(d.codes, s, start)
		vector.Gather(dst, d.codes, rows)
	}
}

func (d *Decoder) codeRange(dst []uint32, s *Ints, start int) {
	if s.kind == packed && s.base == 0 && s.step == 1 && s.width > 0 && s.width < 32 && start%8 == 0 {
		bitpack.Unpack(unsafecast.Slice[int32](dst), s.bits[start/8*int(s.width):], s.width)
		return
	}
	d.words = vector.Resize(d.words, len(dst))
	s.Range(d.words, start)
	narrow(dst, d.words)
}

func narrow(dst []uint32, words []int64) {
	dst = dst[:len(words)]
	for i, w := range words {
		dst[i] = uint32(w)
	}
}

// decodeText first makes out spans of c.text, and then expands them if that is compressed.
func (d *Decoder) decodeText(out *vector.Vector, c *Chunk, start, n int, rows []uint32) {
	spans := out.Words
	out.Data = c.text
	if sparse(rows, n) {
		d.words = vector.Resize(d.words, len(rows))
		c.ints.Pick(spans, start, rows)
		c.ints.Pick(d.words, start+1, rows)
		for i, end := range d.words {
			spans[i] |= (end - spans[i]) << 32
		}
		d.expandEach(out, c.symbols)
		return
	}
	d.words = vector.Resize(d.words, n+1)
	bounds := d.words
	c.ints.Range(bounds, start)
	if c.symbols != nil {
		out.Data = d.expandAll(c, bounds)
	}
	for i, r := range rows {
		spans[i] = (bounds[r+1]-bounds[r])<<32 | bounds[r]
	}
	if rows == nil {
		for i, end := range bounds[1:] {
			spans[i] = (end-bounds[i])<<32 | bounds[i]
		}
	}
}

// expandAll expands neighbouring strings in one loop, and moves their bounds to the result.
func (d *Decoder) expandAll(c *Chunk, bounds []int64) []byte {
	first := bounds[0]
	codes := c.text[first:bounds[len(bounds)-1]]
	d.text, d.codes = roomFor(d.text, 8*len(codes)+8), roomFor(d.codes, len(codes)+1)
	ends := d.codes
	ends[0] = 0
	size := c.symbols.expand(d.text, 0, codes, ends[1:])
	for i, bound := range bounds {
		bounds[i] = int64(ends[bound-first])
	}
	return d.text[:size]
}

func (d *Decoder) expandEach(out *vector.Vector, s *symbols) {
	if s == nil {
		return
	}
	total := 0
	for _, span := range out.Words {
		total += int(span >> 32)
	}
	d.text, d.codes = roomFor(d.text, 8*total+8), roomFor(d.codes, total)
	at := 0
	for i := range out.Words {
		end := s.expand(d.text, at, out.Bytes(i), d.codes)
		out.Words[i], at = vector.Span(at, end-at), end
	}
	out.Data = d.text[:at]
}

// roomFor is vector.Resize with some to spare, since the sizes of batches of text vary.
func roomFor[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}

func decodeNulls(out *vector.Vector, bitmap []byte, start int, rows []uint32) {
	nulls := out.MakeNulls()
	if rows != nil {
		for i, r := range rows {
			at := start + int(r)
			nulls[i] = bitmap[at>>3]>>(at&7)&1 != 0
		}
		return
	}
	i := 0
	if start%8 == 0 {
		flags := unsafecast.Slice[byte](nulls)
		for ; i+8 <= len(flags); i += 8 {
			// This spreads 8 bits over 8 bytes.
			spread := uint64(bitmap[(start+i)>>3]) * 0x0101010101010101 & 0x8040201008040201
			binary.LittleEndian.PutUint64(flags[i:], (spread+0x7f7f7f7f7f7f7f7f)>>7&0x0101010101010101)
		}
	}
	for ; i < len(nulls); i++ {
		nulls[i] = bitmap[(start+i)>>3]>>((start+i)&7)&1 != 0
	}
}
