package segment

import (
	"slices"
	"sort"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table/chunk"
)

// Reader decodes one column at a time, reusing its memory. It is for one goroutine, and the zero value is ready.
type Reader struct {
	// BytesRead counts the stored bytes of the chunks that have been visited.
	BytesRead int64

	piece   *piece
	chunk   *chunk.Chunk
	decoder chunk.Decoder
	// part and offsets serve reads that span chunks.
	part    *vector.Vector
	offsets []uint32
}

// Size returns the bytes of memory that r holds.
func (r *Reader) Size() int64 {
	size := r.decoder.Size() + 4*int64(cap(r.offsets))
	if r.part != nil {
		size += r.part.Size()
	}
	return size
}

// Selection is some of the N rows from Start: those at the ascending offsets in Rows, or all if that is nil.
type Selection struct {
	Start, N int
	Rows     []uint32
}

// Len returns the number of rows selected.
func (s Selection) Len() int {
	if s.Rows == nil {
		return s.N
	}
	return len(s.Rows)
}

// Read makes out the selected rows of a column of s, whose type is t. out is valid until the next call.
func (r *Reader) Read(out *vector.Vector, cache *Cache, s *Segment, c *Column, t types.Type, sel Selection) error {
	if sel.Len() == 0 {
		out.Reset(t, 0)
		return nil
	}
	at := sort.Search(len(c.pieces), func(i int) bool { return c.pieces[i].end > sel.Start })
	if sel.Start+sel.N <= c.pieces[at].end {
		return r.readPiece(out, cache, s, c, at, t, sel)
	}
	if r.part == nil {
		r.part = new(vector.Vector)
	}
	out.Reset(t, 0)
	for ; at < len(c.pieces) && c.pieces[at].start < sel.Start+sel.N; at++ {
		if part := r.within(sel, &c.pieces[at]); part.Len() > 0 {
			if err := r.readPiece(r.part, cache, s, c, at, t, part); err != nil {
				return err
			}
			out.Append(r.part, nil)
		}
	}
	return nil
}

// within returns the part of sel that lies in p.
func (r *Reader) within(sel Selection, p *piece) Selection {
	start, end := max(sel.Start, p.start), min(sel.Start+sel.N, p.end)
	part := Selection{Start: start, N: end - start}
	if sel.Rows != nil {
		shift := uint32(start - sel.Start)
		lo, _ := slices.BinarySearch(sel.Rows, shift)
		hi, _ := slices.BinarySearch(sel.Rows, uint32(end-sel.Start))
		r.offsets = vector.Room(r.offsets, hi-lo)
		for i, row := range sel.Rows[lo:hi] {
			r.offsets[i] = row - shift
		}
		part.Rows = r.offsets
	}
	return part
}

func (r *Reader) readPiece(out *vector.Vector, cache *Cache, s *Segment, c *Column, at int, t types.Type, sel Selection) error {
	p := &c.pieces[at]
	if p != r.piece {
		parsed, err := cache.chunk(s, c, at, t)
		if err != nil {
			return err
		}
		r.piece, r.chunk = p, parsed
		r.BytesRead += int64(p.bytes)
	}
	r.decoder.Decode(out, r.chunk, t, sel.Start-p.start, sel.N, sel.Rows)
	return nil
}
