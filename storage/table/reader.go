package table

import (
	"context"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table/chunk"
	"github.com/winnowdb/winnow/storage/table/segment"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// runUnit is a segment with its deleted positions.
type runUnit struct {
	table *Table
	run   *run
	marks trie.Set
}

func (u *runUnit) Rows() int { return u.run.Rows }

func (u *runUnit) Zone(column int) filters.Zone {
	if column == storage.RowID {
		z := storage.RowIDZone(u.run.First, u.run.Rows)
		z.Max = types.IntValue(u.run.Last)
		return u.weaken(z)
	}
	c := &u.table.Columns[column]
	if stored := u.run.Column(c.ID); stored != nil {
		return u.weaken(stored.Zone)
	}
	z := storage.ZoneOf(vector.FromValues(c.Type, c.missing()))
	z.Nulls *= int64(u.run.Rows)
	return u.weaken(z)
}

// weaken keeps of a zone what stays true when rows are deleted.
func (u *runUnit) weaken(z filters.Zone) filters.Zone {
	if u.marks.Len() > 0 {
		z.Exact, z.NullsKnown, z.Nulls = false, z.Nulls == 0, 0
	}
	return z
}

// listUnit is rows from anywhere: a tail, or what an index found.
type listUnit struct{ places []place }

func appendListUnits(units []storage.Unit, places []place) []storage.Unit {
	for some := range slices.Chunk(places, chunk.MaxRows) {
		units = append(units, &listUnit{some})
	}
	return units
}

func (u *listUnit) Rows() int             { return len(u.places) }
func (u *listUnit) Zone(int) filters.Zone { return filters.Zone{} }

// NewReader implements storage.Source.
func (v *View) NewReader(columns []int) storage.Reader {
	return &reader{db: v.db, table: v.table, columns: columns, slots: make([]columnReader, len(columns))}
}

type reader struct {
	db      *DB
	table   *Table
	columns []int
	slots   []columnReader
	// One of these is the open unit.
	run  *runUnit
	list *listUnit

	live   []uint32
	picked []place
}

func (r *reader) Open(ctx context.Context, unit storage.Unit) error {
	r.run, _ = unit.(*runUnit)
	r.list, _ = unit.(*listUnit)
	return ctx.Err()
}

func (r *reader) Live(start, n int) ([]uint32, error) {
	if r.run == nil || r.run.marks.Len() == 0 {
		return nil, nil
	}
	r.live = vector.Room(r.live, n)
	k := 0
	for at := 0; at < n; {
		position := start + at
		width := min(64-position&63, n-at)
		alive := ^r.run.marks.Word(int64(position>>6)) >> (position & 63) & (1<<width - 1)
		for ; alive != 0; alive &= alive - 1 {
			r.live[k] = uint32(at + bits.TrailingZeros64(alive))
			k++
		}
		at += width
	}
	if k == n {
		return nil, nil
	}
	return r.live[:k], nil
}

func (r *reader) Read(slot, start, n int, rows []uint32) (*vector.Vector, error) {
	c, column := &r.slots[slot], r.columns[slot]
	if r.run != nil {
		err := c.readRun(&c.out, r.db, r.table, column, r.run.run, segment.Selection{Start: start, N: n, Rows: rows})
		return &c.out, blame(r.table, err)
	}
	places := r.list.places[start : start+n]
	if rows != nil {
		r.picked = vector.Resize(r.picked, len(rows))
		vector.Gather(r.picked, places, rows)
		places = r.picked
	}
	return &c.out, blame(r.table, c.readPlaces(r.db, r.table, column, places))
}

func (r *reader) Pages(slot int) ([]storage.Page, error) {
	if r.run == nil || r.columns[slot] == storage.RowID {
		return nil, nil
	}
	stored := r.run.run.Column(r.table.Columns[r.columns[slot]].ID)
	if stored == nil {
		return nil, nil
	}
	pages := stored.Pages()
	for i := range pages {
		pages[i].Zone = r.run.weaken(pages[i].Zone)
	}
	return pages, nil
}

// MayContain rules nothing out, as segments have no Bloom filters.
func (r *reader) MayContain(int, []types.Value) (bool, error) { return true, nil }

func (r *reader) BytesRead() (n int64) {
	for i := range r.slots {
		n += r.slots[i].segments.BytesRead + r.slots[i].tailBytes
	}
	return n
}

func (r *reader) Size() int64 {
	size := int64(4*cap(r.live) + 32*cap(r.picked))
	for i := range r.slots {
		size += r.slots[i].out.Size() + r.slots[i].segments.Size()
	}
	return size
}

func (r *reader) Close() { r.run, r.list = nil, nil }
