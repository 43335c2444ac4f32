package parquet

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/parquet/encoding"
)

// flatCursor reads a column of scalars, in which an entry is a row.
type flatCursor struct {
	chunkReader
	// mayBeNull says that the current page's levels must be looked at. Then its first
	// rowsPassed rows hold valuesPassed values.
	mayBeNull                bool
	rowsPassed, valuesPassed int

	out, dense, joined vector.Vector
	nulls              []bool
	rebased, picks     []uint32
	ranks              []uint32
	joinedCodes        []uint32
	joinedNulls        []bool
}

var flatCursors = sync.Pool{New: func() any { return new(flatCursor) }}

// read is storage.Reader's Read, for at least one row.
func (c *flatCursor) read(start, n int, rows []uint32) (*vector.Vector, error) {
	first := start
	if rows != nil {
		first, n = start+int(rows[0]), int(rows[len(rows)-1])+1
		if len(rows) == n {
			rows = nil
		}
	}
	if err := c.seek(first); err != nil {
		return nil, err
	}
	if start >= c.first && start+n <= c.last {
		return &c.out, c.readInPage(start-c.first, n, rows)
	}
	return c.readAcrossPages(start, n, rows)
}

// seek loads the page that holds a row. Of the pages before it, only headers are read.
func (c *flatCursor) seek(row int) error {
	if row >= c.last && c.located != nil {
		if err := c.jump(row); err != nil {
			return err
		}
	}
	for row >= c.last {
		if err := c.nextPage(); err != nil {
			return err
		}
	}
	if c.loaded {
		return nil
	}
	if err := c.load(); err != nil {
		return err
	}
	c.mayBeNull = c.leaf.maxDef > 0 && !c.def.Repeats(1, c.last-c.first)
	c.rowsPassed, c.valuesPassed = 0, 0
	return nil
}

// readAcrossPages joins a piece from each page that has a chosen row. The pieces stay coded as long as all are.
func (c *flatCursor) readAcrossPages(start, n int, rows []uint32) (*vector.Vector, error) {
	total := chosen(n, rows)
	c.joined.Reset(c.target, 0)
	c.joinedCodes, c.joinedNulls = c.joinedCodes[:0], c.joinedNulls[:0]
	for done := 0; done < total; done += c.out.Len {
		if err := c.readPiece(start, n, rows, done); err != nil {
			return nil, err
		}
		switch {
		case c.out.Len == total:
			return &c.out, nil
		case c.out.Dict != nil && c.joined.Len == 0:
			c.joinedCodes = append(c.joinedCodes, c.out.Codes...)
			if c.out.Nulls != nil {
				c.joinedNulls = append(pad(c.joinedNulls, done), c.out.Nulls...)
			}
		case c.joined.Len < done:
			c.joined.Append(c.joinCodes(&c.dense), nil)
			fallthrough
		default:
			c.joined.Append(&c.out, nil)
		}
	}
	if c.joined.Len == 0 {
		return c.joinCodes(&c.out), nil
	}
	return &c.joined, nil
}

// readPiece reads the chosen rows after the first done, up to the end of their page.
func (c *flatCursor) readPiece(start, n int, rows []uint32, done int) error {
	if rows == nil {
		if err := c.seek(start + done); err != nil {
			return err
		}
		return c.readInPage(start+done-c.first, min(start+n, c.last)-start-done, nil)
	}
	rows = rows[done:]
	first := start + int(rows[0])
	if err := c.seek(first); err != nil {
		return err
	}
	inPage, _ := slices.BinarySearch(rows, uint32(min(c.last-start, n)))
	c.rebased = vector.Resize(c.rebased, inPage)
	for i := range c.rebased {
		c.rebased[i] = rows[i] - rows[0]
	}
	return c.readInPage(first-c.first, int(c.rebased[inPage-1])+1, c.rebased)
}

func (c *flatCursor) joinCodes(v *vector.Vector) *vector.Vector {
	v.ResetCodes(&c.dictionary, 0)
	v.Len, v.Codes = len(c.joinedCodes), c.joinedCodes
	if len(c.joinedNulls) > 0 {
		c.joinedNulls = pad(c.joinedNulls, v.Len)
		v.Nulls = c.joinedNulls
	}
	return v
}

func pad(nulls []bool, n int) []bool { return append(nulls, make([]bool, n-len(nulls))...) }

// readInPage makes c.out the chosen ones of n rows from the page's row at.
func (c *flatCursor) readInPage(at, n int, rows []uint32) error {
	if !c.mayBeNull {
		return c.values.read(&c.out, at, n, rows)
	}
	skipped, err := c.def.Ones(c.rowsPassed, at-c.rowsPassed)
	if err != nil {
		return err
	}
	c.nulls = vector.Resize(c.nulls, n+8)[:n]
	if err := c.def.Zeros(c.nulls, at); err != nil {
		return err
	}
	firstValue, count := c.valuesPassed+skipped, c.rank()
	c.rowsPassed, c.valuesPassed = at+n, firstValue+count
	if count == n {
		return c.values.read(&c.out, firstValue, n, rows)
	}
	if rows != nil {
		rows = c.pickValues(rows)
	}
	switch chosen(count, rows) {
	case len(c.nulls):
		return c.values.read(&c.out, firstValue, count, rows)
	case 0:
		c.out.Reset(c.target, len(c.nulls))
		clear(c.out.Words)
		c.out.Nulls = c.nulls
		return nil
	}
	if err := c.values.read(&c.dense, firstValue, count, rows); err != nil {
		return err
	}
	spreadVector(&c.out, &c.dense, c.nulls)
	return nil
}

// rank notes in ranks how many NULLs come before each eighth row, and returns the number of values.
func (c *flatCursor) rank() int {
	n := len(c.nulls)
	clear(c.nulls[n : n+8])
	c.ranks = vector.Resize(c.ranks, (n+7)/8)
	nulls := 0
	for i, word := range encoding.Cast[uint64](c.nulls[:8*len(c.ranks)]) {
		c.ranks[i] = uint32(nulls)
		nulls += bits.OnesCount64(word)
	}
	return n - nulls
}

// pickValues returns which values the chosen rows have, and leaves in nulls those rows' flags alone.
func (c *flatCursor) pickValues(rows []uint32) []uint32 {
	c.picks = vector.Resize(c.picks, len(rows))
	flags, picks, ranks, count := encoding.Cast[byte](c.nulls[:len(c.nulls)+8]), c.picks, c.ranks, 0
	for _, row := range rows {
		before := binary.LittleEndian.Uint64(flags[row&^7:]) & (1<<(row&7*8) - 1)
		picks[count] = row - ranks[row>>3] - uint32(bits.OnesCount64(before))
		count += int(flags[row] ^ 1)
	}
	vector.Gather(c.nulls, c.nulls, rows)
	c.nulls = c.nulls[:len(rows)]
	return picks[:count]
}

// spreadVector makes out the values of dense, of which there is at least one, with NULLs among them.
func spreadVector(out, dense *vector.Vector, nulls []bool) {
	if dense.Dict != nil {
		out.ResetCodes(dense.Dict, len(nulls))
		spread(out.Codes, dense.Codes, nulls)
	} else {
		out.Reset(dense.Type, len(nulls))
		out.Data, out.Scale, out.Wide = dense.Data, dense.Scale, dense.Wide
		spread(out.Words, dense.Words, nulls)
	}
	out.Nulls = nulls
}

// spread gives a NULL row the next value, which spares a branch and keeps its word in range.
func spread[T uint32 | int64](dst, src []T, nulls []bool) {
	end := len(nulls)
	for ; nulls[end-1]; end-- {
		dst[end-1] = src[0]
	}
	dst = dst[:end]
	next := 0
	for i, null := range encoding.Cast[byte](nulls)[:end] {
		dst[i] = src[next]
		next += int(null ^ 1)
	}
}

func (c *flatCursor) size() int64 {
	indexes := cap(c.rebased) + cap(c.picks) + cap(c.ranks) + cap(c.joinedCodes)
	return c.chunkReader.size() + c.out.Size() + c.dense.Size() + c.joined.Size() + int64(4*indexes+cap(c.nulls)+cap(c.joinedNulls))
}

// maxPooledBytes keeps a cursor that met unusually large values from holding their memory.
const maxPooledBytes = 2 << 20

func (c *flatCursor) close() {
	c.release()
	forget(&c.out, &c.dense, &c.joined)
	if c.size() <= maxPooledBytes {
		flatCursors.Put(c)
	}
}
