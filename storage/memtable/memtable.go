// Package memtable is a storage.Source over vectors in memory, for computed views and for tests.
package memtable

import (
	"context"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

const (
	defaultUnitRows = 1 << 16
	sampleRows      = 1024
)

// Table is rows that never change. It is its own only part.
type Table struct {
	columns []storage.Column
	data    []*vector.Vector
	rows    int
	units   []storage.Unit
}

// New returns a table of one vector for each column, all of one length, which it keeps and never writes.
// Its units have unitRows rows, or a default number if that is 0.
func New(columns []storage.Column, data []*vector.Vector, unitRows int) *Table {
	t := &Table{columns: columns, data: data}
	if len(data) > 0 {
		t.rows = data[0].Len
	}
	if unitRows <= 0 {
		unitRows = defaultUnitRows
	}
	for start := 0; start < t.rows; start += unitRows {
		u := &unit{start: start, rows: min(unitRows, t.rows-start)}
		var part vector.Vector
		for _, v := range data {
			part.Slice(v, start, start+u.rows)
			u.zones = append(u.zones, storage.ZoneOf(&part))
		}
		t.units = append(t.units, u)
	}
	return t
}

// FromRows is New for rows that have a value for each column.
func FromRows(columns []storage.Column, rows [][]types.Value, unitRows int) *Table {
	data := make([]*vector.Vector, len(columns))
	values := make([]types.Value, len(rows))
	for c, column := range columns {
		for r, row := range rows {
			values[r] = row[c]
		}
		data[c] = vector.FromValues(column.Type, values...)
	}
	return New(columns, data, unitRows)
}

// Columns implements storage.Source.
func (t *Table) Columns() []storage.Column { return t.columns }

// Parts implements storage.Source.
func (t *Table) Parts(context.Context) ([]storage.Part, error) { return []storage.Part{t}, nil }

// Zone implements storage.Part. It claims nothing, which leaves all skipping to the units.
func (t *Table) Zone(int) filters.Zone { return filters.Zone{} }

// Units implements storage.Part.
func (t *Table) Units(context.Context) ([]storage.Unit, error) { return t.units, nil }

// Statistics implements storage.Source. All but the sample is exact.
func (t *Table) Statistics(_ context.Context, columns []int) (*storage.Statistics, error) {
	picked := make([]uint32, min(t.rows, sampleRows))
	for i := range picked {
		picked[i] = uint32(i * t.rows / len(picked))
	}
	stats := &storage.Statistics{Rows: float64(t.rows), Sample: &vector.Batch{Len: len(picked)}}
	for _, c := range columns {
		var all *vector.Vector
		if c == storage.RowID {
			all = new(vector.Vector)
			storage.RowIDs(all, 0, t.rows, nil)
		} else {
			all = t.data[c].Clone()
		}
		stats.Columns = append(stats.Columns, storage.StatisticsOf(all))
		sample := vector.New(all.Type, 0)
		sample.Append(all, picked)
		stats.Sample.Cols = append(stats.Sample.Cols, sample)
	}
	return stats, nil
}

type unit struct {
	start, rows int
	zones       []filters.Zone
}

func (u *unit) Rows() int { return u.rows }

func (u *unit) Zone(column int) filters.Zone {
	if column == storage.RowID {
		return storage.RowIDZone(int64(u.start), u.rows)
	}
	return u.zones[column]
}

// NewReader implements storage.Source.
func (t *Table) NewReader(columns []int) storage.Reader {
	return &reader{table: t, columns: columns, out: make([]vector.Vector, len(columns))}
}

type reader struct {
	table   *Table
	columns []int
	out     []vector.Vector
	view    vector.Vector
	start   int
	bytes   int64
}

func (r *reader) Open(ctx context.Context, u storage.Unit) error {
	r.start = u.(*unit).start
	return ctx.Err()
}

func (r *reader) Read(slot, start, n int, rows []uint32) (*vector.Vector, error) {
	out, column := &r.out[slot], r.columns[slot]
	start += r.start
	switch {
	case column == storage.RowID:
		storage.RowIDs(out, int64(start), n, rows)
	case rows == nil:
		out.Slice(r.table.data[column], start, start+n)
	default:
		r.view.Slice(r.table.data[column], start, start+n)
		out.Take(&r.view, rows)
	}
	r.bytes += 8 * int64(out.Len)
	return out, nil
}

func (r *reader) Live(int, int) ([]uint32, error)             { return nil, nil }
func (r *reader) Pages(int) ([]storage.Page, error)           { return nil, nil }
func (r *reader) MayContain(int, []types.Value) (bool, error) { return true, nil }
func (r *reader) BytesRead() int64                            { return r.bytes }
func (r *reader) Close()                                      {}

func (r *reader) Size() (size int64) {
	for i := range r.out {
		size += r.out[i].Size()
	}
	return size
}
