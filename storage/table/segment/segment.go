// Package segment stores rows as immutable columns: vectors and their row ids go in; a small header
// with zone maps, and chunks under keys of their own, come out, and are read back through a cache.
// Which rows are deleted, and who may see a segment, is decided above. Read segment.go, then reader.go.
package segment

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table/chunk"
	"github.com/winnowdb/winnow/storage/table/kv"
)

// MaxRows is the most rows in a segment.
const MaxRows = 1 << 16

// Segment is a parsed header. It is safe for concurrent use.
type Segment struct {
	// Prefix begins the keys of the segment's chunks.
	Prefix []byte
	Rows   int
	// The row ids ascend from First to Last.
	First, Last int64
	// Bytes is the size as stored, and RawBytes as vectors.
	Bytes, RawBytes int64

	ids     chunk.Ints
	columns []Column
}

// Column is one column of a segment.
type Column struct {
	Zone   filters.Zone
	id     uint32
	pieces []piece
}

type piece struct {
	start, end, bytes int
	zone              filters.Zone
	cached            atomic.Pointer[chunk.Chunk]
	used              atomic.Bool
	// damage is kept once found, as Pebble takes seconds to describe a wrong checksum.
	damage atomic.Pointer[pgerror.Error]
}

// A column's sketch of distinct values is stored after its chunks.
const sketchPiece = math.MaxUint32

func pieceKey(prefix []byte, column, piece uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(slices.Clip(prefix), column), piece)
}

// Data is a column to be written.
type Data struct {
	ID     uint32
	Values *vector.Vector
}

// Write stores flat columns, whose rows have the ascending ids, under prefix, and returns the header.
func Write(store *kv.Store, prefix []byte, ids []int64, columns []Data) (header []byte, err error) {
	columns = slices.SortedFunc(slices.Values(columns), func(a, b Data) int { return int(a.ID) - int(b.ID) })
	var keys, values [][]byte
	size, raw := 0, 0
	header = chunk.AppendCount(appendIDs(nil, ids), len(columns))
	for _, c := range columns {
		distinct := chunk.NewSketch()
		chunks := chunk.Encode(c.Values, distinct)
		zone := chunks[0].Zone
		header = chunk.AppendCount(chunk.AppendCount(header, int(c.ID)), len(chunks))
		for i, e := range chunks {
			header = appendZone(chunk.AppendCount(chunk.AppendCount(header, e.Rows), len(e.Data)), e.Zone)
			keys, values, size = append(keys, pieceKey(prefix, c.ID, uint32(i))), append(values, e.Data), size+len(e.Data)
			if i > 0 {
				zone = storage.Union(c.Values.Type, zone, e.Zone)
			}
		}
		header, raw = appendZone(header, zone), raw+RawSize(c.Values)
		sketch, err := distinct.MarshalBinary()
		if err != nil {
			return nil, err
		}
		keys, values = append(keys, pieceKey(prefix, c.ID, sketchPiece)), append(values, sketch)
	}
	return chunk.AppendCount(header, raw), store.Load(size, func(yield func(key, value []byte) bool) {
		for i := 0; i < len(keys) && yield(keys[i], values[i]); i++ {
		}
	})
}

// RawSize returns the bytes of a vector that borrows nothing.
func RawSize(v *vector.Vector) int { return 8*v.Len + len(v.Data) }

func appendIDs(dst []byte, ids []int64) []byte {
	first, last := ids[0], ids[len(ids)-1]
	dst = binary.AppendVarint(binary.AppendVarint(chunk.AppendCount(dst, len(ids)), first), last)
	if last-first >= int64(len(ids)) {
		dst = chunk.AppendInts(dst, slices.Clone(ids))
	}
	return dst
}

// Parse reads the header of the segment whose chunks are under prefix.
func Parse(prefix, header []byte) (*Segment, error) {
	in := chunk.NewInput(header)
	s := &Segment{Prefix: prefix, Rows: in.Count(MaxRows), First: in.Int(), Last: in.Int(), Bytes: int64(len(header))}
	in.Check(s.Rows > 0 && s.First >= 0 && s.Last >= s.First && s.Last-s.First >= int64(s.Rows)-1)
	if !s.Dense() {
		s.ids = in.Ints(s.Rows)
	}
	s.columns = make([]Column, in.Length())
	for i := range s.columns {
		c := &s.columns[i]
		c.id, c.pieces = uint32(in.Count(math.MaxUint32)), make([]piece, in.Length())
		end := 0
		for j := range c.pieces {
			p := &c.pieces[j]
			p.start, p.end, p.bytes, p.zone = end, end+in.Count(chunk.MaxRows), in.Count(math.MaxInt), readZone(in)
			end, s.Bytes = p.end, s.Bytes+int64(p.bytes)
			in.Check(p.start < p.end)
		}
		c.Zone = readZone(in)
		if !in.Check(end == s.Rows) {
			break
		}
	}
	s.RawBytes = in.Int()
	return s, in.Err()
}

func appendZone(dst []byte, z filters.Zone) []byte {
	flags := 0
	for i, set := range [...]bool{z.HasMin, z.HasMax, z.Exact, z.AllNull} {
		if set {
			flags |= 1 << i
		}
	}
	dst = chunk.AppendCount(chunk.AppendCount(dst, flags), int(z.Nulls))
	for _, v := range [...]types.Value{z.Min, z.Max} {
		dst = append(chunk.AppendCount(binary.AppendVarint(dst, v.Word), len(v.Bytes)), v.Bytes...)
	}
	return dst
}

func readZone(in *chunk.Input) filters.Zone {
	flags := in.Count(15)
	return filters.Zone{
		HasMin: flags&1 != 0, HasMax: flags&2 != 0, Exact: flags&4 != 0, AllNull: flags&8 != 0,
		Nulls: int64(in.Count(MaxRows)), NullsKnown: true,
		Min: types.Value{Word: in.Int(), Bytes: string(in.Bytes(in.Length()))},
		Max: types.Value{Word: in.Int(), Bytes: string(in.Bytes(in.Length()))},
	}
}

// Dense reports whether the row ids have no gap.
func (s *Segment) Dense() bool { return s.Last-s.First < int64(s.Rows) }

// ID returns the id of the row at a position.
func (s *Segment) ID(position int) int64 {
	if s.Dense() {
		return s.First + int64(position)
	}
	return s.ids.At(position)
}

// Search returns the first position whose id is at least id, or Rows.
func (s *Segment) Search(id int64) int {
	if s.Dense() {
		return int(min(max(id-s.First, 0), int64(s.Rows)))
	}
	return sort.Search(s.Rows, func(i int) bool { return s.ids.At(i) >= id })
}

// IDs makes out the ids of some of the n rows from start, which are chosen as in Reader.Read.
func (s *Segment) IDs(out *vector.Vector, start, n int, rows []uint32) {
	switch {
	case s.Dense():
		storage.RowIDs(out, s.First+int64(start), n, rows)
	case rows == nil:
		out.Reset(types.Int8, n)
		s.ids.Range(out.Words, start)
	default:
		out.Reset(types.Int8, len(rows))
		s.ids.Pick(out.Words, start, rows)
	}
}

// Column returns the column with that id, or nil if the segment was written without it.
func (s *Segment) Column(id uint32) *Column {
	at := sort.Search(len(s.columns), func(i int) bool { return s.columns[i].id >= id })
	if at == len(s.columns) || s.columns[at].id != id {
		return nil
	}
	return &s.columns[at]
}

// Pages returns the zone of each chunk, or nil if there is only one.
func (c *Column) Pages() []storage.Page {
	if len(c.pieces) == 1 {
		return nil
	}
	pages := make([]storage.Page, len(c.pieces))
	for i := range c.pieces {
		p := &c.pieces[i]
		pages[i] = storage.Page{Start: p.start, End: p.end, Zone: p.zone}
	}
	return pages
}
