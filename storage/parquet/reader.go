package parquet

import (
	"cmp"
	"context"
	"fmt"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet/codec"
)

// reader implements storage.Reader. It keeps a file open from one of its row groups to the next.
type reader struct {
	dataset *dataset
	slots   []slot
	unit    *unit
	in      input
	index   codec.Buffer // for page indexes and Bloom filters
}

type slot struct {
	column int
	// opened says that the cursor is in the current unit, where the rows before next are passed.
	opened bool
	next   int
	flat   *flatCursor
	nested *nestedCursor
	// out holds what comes from no page.
	out vector.Vector
}

// NewReader implements storage.Source.
func (d *dataset) NewReader(columns []int) storage.Reader { return d.newReader(columns) }

func (d *dataset) newReader(columns []int) *reader {
	r := &reader{dataset: d, slots: make([]slot, len(columns))}
	for i, c := range columns {
		r.slots[i].column = c
	}
	return r
}

func (r *reader) Open(ctx context.Context, u storage.Unit) error {
	// A misfit is reported before the first row, while the statement can still be planned again unnoticed.
	if r.unit == nil {
		for _, p := range r.dataset.knownMisfits() {
			if err := r.check(p); err != nil {
				return err
			}
		}
	}
	if r.unit != u {
		r.in.dropFetched()
	}
	r.unit, r.in.ctx = u.(*unit), ctx
	for i := range r.slots {
		r.slots[i].opened, r.slots[i].next = false, 0
	}
	return cmp.Or(r.check(r.unit.part), ctx.Err())
}

// check says why the reader's columns cannot be read from a file, if they cannot.
func (r *reader) check(p *part) error {
	for i := range r.slots {
		if column := r.slots[i].column; column != storage.RowID {
			if err := p.checkColumn(column); err != nil {
				return err
			}
		}
	}
	return p.checkComplete(len(r.slots))
}

// openFile makes the unit's file the open one, provided that it is still the one whose footer was read.
func (r *reader) openFile() error {
	f := r.unit.part.file
	if r.in.file == f {
		return nil
	}
	r.closeFile()
	handle, err := files.Reopen(r.in.ctx, r.dataset.store.system, f.path, f.info)
	if err != nil {
		return files.Vanished(err)
	}
	if handle.Info() != f.info {
		handle.Close()
		return files.Outdated("Parquet file %q changed while it was being read", f.path)
	}
	r.in.handle, r.in.file = handle, f
	return nil
}

func (r *reader) closeFile() {
	if r.in.handle != nil {
		r.in.handle.Close()
		r.in.handle, r.in.file = nil, nil
	}
}

func (r *reader) Live(int, int) ([]uint32, error) { return nil, nil }

func (r *reader) Read(slot, start, n int, rows []uint32) (*vector.Vector, error) {
	s, p := &r.slots[slot], r.unit.part
	if start < s.next || start+n > r.unit.rows {
		return nil, pgerror.Internal("rows %d to %d are read out of turn", start, start+n)
	}
	if s.column == storage.RowID {
		storage.RowIDs(&s.out, r.unit.firstID+int64(start), n, rows)
		return &s.out, nil
	}
	count, typ, field := chosen(n, rows), r.dataset.columns[s.column].Type, p.fields[s.column]
	if count == 0 {
		s.out.Reset(typ, 0)
		return &s.out, nil
	}
	if field == nil {
		s.out.Fill(typ, p.constant(s.column), count)
		return &s.out, nil
	}
	if err := r.openFile(); err != nil {
		return nil, err
	}
	v, err := r.decode(s, field, typ, start, n, rows)
	if err != nil {
		s.opened = false
		return nil, r.locate(err, field)
	}
	s.next = start + n
	return v, nil
}

func (r *reader) decode(s *slot, field *node, typ types.Type, start, n int, rows []uint32) (*vector.Vector, error) {
	if !s.opened {
		if err := r.openCursor(s, field, typ); err != nil {
			return nil, err
		}
		s.opened = true
	}
	if field.shape == scalarShape {
		return s.flat.read(start, n, rows)
	}
	return s.nested.read(start, n, rows)
}

func (r *reader) openCursor(s *slot, field *node, typ types.Type) error {
	if field.shape == scalarShape {
		if s.flat == nil {
			s.flat = flatCursors.Get().(*flatCursor)
		}
		return s.flat.open(&r.in, r.unit.group, field.leaves[0], typ)
	}
	if s.nested == nil {
		s.nested = new(nestedCursor)
	}
	return s.nested.open(&r.in, r.unit.group, field, typ)
}

func (r *reader) locate(err error, field *node) error {
	return locate(err, fmt.Sprintf("column %q in row group %d of Parquet file %q", field.name, r.unit.group, r.unit.part.path))
}

func (r *reader) BytesRead() int64 { return r.in.bytes }

func (r *reader) Size() int64 {
	size := r.index.Size() + r.in.fetchedSize()
	for i := range r.slots {
		s := &r.slots[i]
		if size += s.out.Size(); s.flat != nil {
			size += s.flat.size()
		}
		if s.nested != nil {
			size += s.nested.size()
		}
	}
	return size
}

func (r *reader) Close() {
	r.closeFile()
	r.index.Release()
	r.in.dropFetched()
	for i := range r.slots {
		s := &r.slots[i]
		if s.flat != nil {
			s.flat.close()
		}
		if s.nested != nil {
			s.nested.close()
		}
		s.opened, s.flat, s.nested = false, nil, nil
	}
}
