package parquet

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

// part is a file of a dataset.
type part struct {
	dataset *dataset
	index   int
	path    string
	// listed is what a listing told of an object, or zero.
	listed files.Info

	mu   sync.Mutex // guards the setting of the rest, which happens once
	file *file
	// fields has the file's field for each of the dataset's columns, or nil where all rows have one value.
	fields []*node
	// A file that was not surveyed may have an extra field, and fields whose types are misfits for their columns.
	extra   *node
	misfits []int
	units   []storage.Unit
}

// constant returns the value of a column that the file does not store.
func (p *part) constant(column int) types.Value {
	if values := p.dataset.details[column].partition; values != nil {
		return values[p.index]
	}
	return types.Null
}

func (p *part) Zone(column int) filters.Zone {
	if column == storage.RowID {
		z := storage.RowIDZone(int64(p.index)*metadata.MaxRows, metadata.MaxRows)
		z.Exact = false
		return z
	}
	if p.dataset.details[column].partition == nil {
		return filters.Zone{}
	}
	// Unopened, the file may have no rows at all, so no bound is known to be the value of one.
	z := constantZone(p.constant(column), 0)
	z.Exact, z.NullsKnown = false, !z.AllNull
	return z
}

func constantZone(v types.Value, rows int) filters.Zone {
	if v.Null {
		return filters.Zone{AllNull: true, Nulls: int64(rows), NullsKnown: true, Exact: true}
	}
	return filters.Zone{Min: v, Max: v, HasMin: true, HasMax: true, Exact: true, NullsKnown: true}
}

func (p *part) Units(ctx context.Context) ([]storage.Unit, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil {
		f, err := p.dataset.store.load(ctx, p.path, p.listed)
		if err != nil {
			return nil, p.dataset.store.unlessForeign(ctx, p.path, err)
		}
		p.file = f
		if p.bind(); p.extra != nil || p.misfits != nil {
			p.dataset.noteMisfit(p)
		}
	}
	return slices.Clone(p.units), nil
}

// bind matches the file's fields to the dataset's columns, and lists its row groups that have rows.
func (p *part) bind() {
	d, f := p.dataset, p.file
	p.fields = make([]*node, len(d.columns))
	for i, c := range d.positions(f) {
		switch field := f.columns[i]; {
		case c < 0:
			p.extra = field
		case d.details[c].partition != nil, field.err == nil && field.shape == scalarShape && field.untyped():
		default:
			p.fields[c] = field
			t := d.columns[c].Type
			if common, ok := commonType(t, field.typ); field.err == nil && (!ok || common != t) && !fitsAsNulls(field, t) {
				p.misfits = append(p.misfits, c)
			}
		}
	}
	units, id := make([]unit, len(f.footer.RowGroups)), int64(p.index)*metadata.MaxRows
	for i, g := range f.footer.RowGroups {
		if units[i] = (unit{part: p, group: i, rows: int(g.Rows), firstID: id}); g.Rows > 0 {
			p.units, id = append(p.units, &units[i]), id+g.Rows
		}
	}
}

// checkColumn says why a column cannot be read from this file, if it cannot.
func (p *part) checkColumn(column int) error {
	switch field := p.fields[column]; {
	case p.dataset.details[column].err != nil:
		return p.dataset.details[column].err
	case field != nil && field.err != nil:
		return locate(field.err, fmt.Sprintf("column %q of Parquet file %q", field.name, p.path))
	case slices.Contains(p.misfits, column):
		return files.Outdated("column %q has type %v in %q but was planned as type %v from %q",
			field.name, field.typ, p.path, p.dataset.columns[column].Type, p.dataset.details[column].origin.path)
	}
	return nil
}

// checkComplete fails a reader of so many columns that it may want them all, if the file has one more.
func (p *part) checkComplete(columns int) error {
	if p.extra == nil || columns < len(p.dataset.columns) {
		return nil
	}
	return files.Outdated("Parquet file %q has a column %q that was not known when the statement was planned", p.path, p.extra.name)
}

// unit is a row group.
type unit struct {
	part        *part
	group, rows int
	firstID     int64
}

func (u *unit) Rows() int { return u.rows }

func (u *unit) Zone(column int) filters.Zone {
	if column == storage.RowID {
		return storage.RowIDZone(u.firstID, u.rows)
	}
	if l := u.leaf(column); l != nil {
		return widenZone(u.part.file.zones(l)[u.group], l.typ, u.part.dataset.columns[column].Type)
	}
	if u.part.fields[column] == nil && u.part.checkColumn(column) == nil {
		return constantZone(u.part.constant(column), u.rows)
	}
	return filters.Zone{}
}

// leaf returns the leaf that stores a readable column of scalars, or nil.
func (u *unit) leaf(column int) *leaf {
	if column == storage.RowID {
		return nil
	}
	if field := u.part.fields[column]; field != nil && field.shape == scalarShape && u.part.checkColumn(column) == nil {
		return field.leaves[0]
	}
	return nil
}

func (u *unit) chunk(l *leaf) *metadata.Chunk {
	return &u.part.file.footer.RowGroups[u.group].Chunks[l.index]
}
