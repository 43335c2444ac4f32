package table

import (
	"context"
	"sort"
	"sync"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// View is a table at one moment. It is a storage.Source and its own only part, and is safe
// for concurrent use. Wherever it takes columns, storage.RowID is one.
type View struct {
	db    *DB
	table *Table

	mu sync.Mutex
	// statement gives the store and layers when they are first needed.
	statement *Statement
	store     *store
	layers    layers
	flat      *rowSet
	columns   []storage.Column
}

func (v *View) resolve() (layers, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.store == nil {
		s := v.db.store(v.table.ID)
		l, err := v.statement.layers(s)
		if err != nil {
			return l, blame(v.table, err)
		}
		v.store, v.layers = s, l
	}
	return v.layers, nil
}

func (v *View) rows() (*rowSet, error) {
	l, err := v.resolve()
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.flat == nil {
		v.flat = l.flatten()
	}
	return v.flat, nil
}

// Columns implements storage.Source.
func (v *View) Columns() []storage.Column {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.columns == nil {
		v.columns = make([]storage.Column, len(v.table.Columns))
		for i, c := range v.table.Columns {
			v.columns[i] = storage.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull}
		}
	}
	return v.columns
}

// Parts implements storage.Source.
func (v *View) Parts(context.Context) ([]storage.Part, error) { return []storage.Part{v}, nil }

// Zone implements storage.Part. It claims nothing, which leaves all skipping to the units.
func (v *View) Zone(int) filters.Zone { return filters.Zone{} }

// Units implements storage.Part. Rows that were only ever inserted tend to come in the order of insertion.
func (v *View) Units(context.Context) ([]storage.Unit, error) {
	rows, err := v.rows()
	if err != nil {
		return nil, err
	}
	tail := rows.tailPlaces()
	units, segments := make([]storage.Unit, 0, len(rows.runs)+1), make([]runUnit, len(rows.runs))
	for i, r := range rows.runs {
		if len(tail) > 0 && (i == 0 || tail[0].id > rows.reach[i-1]) {
			n := sort.Search(len(tail), func(j int) bool { return tail[j].id >= r.First })
			units, tail = appendListUnits(units, tail[:n]), tail[n:]
		}
		segments[i] = runUnit{table: v.table, run: r, marks: rows.marksOf(r)}
		units = append(units, &segments[i])
	}
	return appendListUnits(units, tail), nil
}

// Usage is the size of a table.
type Usage struct {
	Rows     int64
	Segments int
	// Bytes is the size of the rows as stored, without indexes.
	Bytes int64
	// Changes counts the rows written since the DB was opened.
	Changes int64
}

// Usage returns the exact number of rows, and the room that they take.
func (v *View) Usage() (Usage, error) {
	rows, err := v.rows()
	if err != nil {
		return Usage{}, err
	}
	u := Usage{Rows: rows.live, Segments: len(rows.runs), Bytes: int64(rows.tailBytes)}
	_, u.Changes = v.layers.size()
	for _, r := range rows.runs {
		u.Bytes += r.Bytes
	}
	return u, nil
}

// Fetch returns new vectors with the given columns of rows that exist in the view, in the order of ids.
// They may be dictionary-coded and may borrow, so they are only for reading, but they stay valid.
func (v *View) Fetch(ids []int64, columns []int) (*vector.Batch, error) {
	l, err := v.resolve()
	if err != nil {
		return nil, err
	}
	places, err := l.locateAll(v.table, ids)
	if err != nil {
		return nil, err
	}
	return newFetcher(v.db, v.table, columns).fetch(places)
}

// IndexBytes returns about how much room the entries of an index take.
func (v *View) IndexBytes(index uint32) (int64, error) {
	return v.db.kv.Size(indexPrefix(v.table.ID, index))
}
