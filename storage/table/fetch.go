package table

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table/segment"
)

// columnReader decodes one column of a table from wherever its rows lie, reusing its memory.
type columnReader struct {
	segments  segment.Reader
	tailBytes int64
	out       vector.Vector
	// piece and offsets serve rows that lie in several places.
	piece   *vector.Vector
	offsets []uint32
}

func (t *Table) typeOf(column int) types.Type {
	if column == storage.RowID {
		return types.Int8
	}
	return t.Columns[column].Type
}

// readRun makes out some rows of a segment.
func (r *columnReader) readRun(out *vector.Vector, db *DB, t *Table, column int, from *run, sel segment.Selection) error {
	if column == storage.RowID {
		from.IDs(out, sel.Start, sel.N, sel.Rows)
		return nil
	}
	c := &t.Columns[column]
	stored := from.Column(c.ID)
	if stored == nil {
		out.Fill(c.Type, c.missing(), sel.Len())
		return nil
	}
	return r.segments.Read(out, db.cache, from.Segment, stored, c.Type, sel)
}

// readPlaces makes r.out the rows at the places.
func (r *columnReader) readPlaces(db *DB, t *Table, column int, places []place) error {
	if column == storage.RowID || len(places) == 0 {
		r.out.Reset(t.typeOf(column), len(places))
		for i := range places {
			r.out.Words[i] = places[i].id
		}
		return nil
	}
	n := neighbours(places)
	if n == len(places) {
		return r.readNeighbours(&r.out, db, t, column, places)
	}
	if r.piece == nil {
		r.piece = new(vector.Vector)
	}
	r.out.Reset(t.typeOf(column), 0)
	for ; len(places) > 0; places = places[n:] {
		n = neighbours(places)
		if err := r.readNeighbours(r.piece, db, t, column, places[:n]); err != nil {
			return err
		}
		r.out.Append(r.piece, nil)
	}
	return nil
}

// neighbours returns how many of the first places are in a tail, or ascend within one segment.
func neighbours(places []place) int {
	n, r := 1, places[0].run
	for n < len(places) && places[n].run == r && (r == nil || places[n].position > places[n-1].position) {
		n++
	}
	return n
}

func (r *columnReader) readNeighbours(out *vector.Vector, db *DB, t *Table, column int, places []place) error {
	first := places[0]
	if first.run == nil {
		err := decodeRows(out, t, column, places)
		r.tailBytes += int64(segment.RawSize(out))
		return err
	}
	sel := segment.Selection{Start: first.position, N: places[len(places)-1].position - first.position + 1}
	if sel.N > len(places) {
		r.offsets = vector.Room(r.offsets, len(places))
		for i := range places {
			r.offsets[i] = uint32(places[i].position - first.position)
		}
		sel.Rows = r.offsets
	}
	return r.readRun(out, db, t, column, first.run, sel)
}

// fetcher reads chosen columns of rows by their places.
type fetcher struct {
	db      *DB
	table   *Table
	columns []int
	readers []columnReader
	batch   vector.Batch
}

func newFetcher(db *DB, t *Table, columns []int) *fetcher {
	return &fetcher{db: db, table: t, columns: columns}
}

// fetch returns vectors that are valid until its next call.
func (f *fetcher) fetch(places []place) (*vector.Batch, error) {
	if len(f.readers) < len(f.columns) {
		f.readers, f.batch.Cols = make([]columnReader, len(f.columns)), make([]*vector.Vector, len(f.columns))
	}
	f.batch = vector.Batch{Len: len(places), Cols: f.batch.Cols[:len(f.columns)]}
	for i, column := range f.columns {
		if err := f.readers[i].readPlaces(f.db, f.table, column, places); err != nil {
			return nil, blame(f.table, err)
		}
		f.batch.Cols[i] = &f.readers[i].out
	}
	return &f.batch, nil
}
