package csv

import (
	"bytes"
	"context"
	"regexp"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
	"github.com/winnowdb/winnow/storage/files"
)

// reader is a storage.Reader. It reads and indexes a unit when a first column is asked for.
type reader struct {
	dataset *dataset
	slots   []slot

	ctx    context.Context
	unit   *unit
	loaded bool
	block  block
	// text is the open text of the file of block.
	text      files.File
	textOf    *file
	firsts    []uint32
	bytesRead int64
}

type slot struct {
	column                   int
	cells, respelled, values vector.Vector
}

func (d *dataset) NewReader(columns []int) storage.Reader {
	r := &reader{dataset: d, slots: make([]slot, len(columns))}
	for i, column := range columns {
		r.slots[i].column = column
	}
	return r
}

func (r *reader) Open(ctx context.Context, u storage.Unit) error {
	r.ctx, r.unit, r.loaded = ctx, u.(*unit), false
	return nil
}

func (r *reader) load() (err error) {
	f := r.unit.part.file
	if r.textOf != f {
		r.Close()
		if r.text, err = f.open(r.ctx); err != nil {
			return err
		}
		r.textOf = f
	}
	r.bytesRead += int64(r.unit.size)
	err = r.block.read(r.ctx, f, r.text, r.unit.extent)
	r.loaded = err == nil
	return err
}

func (r *reader) Read(slot, start, n int, rows []uint32) (*vector.Vector, error) {
	s, p, count := &r.slots[slot], r.unit.part, n
	if rows != nil {
		count = len(rows)
	}
	switch {
	case s.column == storage.RowID:
		storage.RowIDs(&s.values, r.unit.firstRow+int64(start), n, rows)
	case p.isConstant(s.column):
		s.values.Fill(r.dataset.columns[s.column].Type, p.constant(s.column), count)
	default:
		if err := r.convert(s, start, n, rows); err != nil {
			return nil, p.file.locate(r.ctx, err)
		}
	}
	return &s.values, nil
}

func (r *reader) convert(s *slot, start, n int, rows []uint32) error {
	if !r.loaded {
		if err := r.load(); err != nil {
			return err
		}
	}
	firsts := r.block.firsts[start : start+n]
	if rows != nil {
		r.firsts = vector.Resize(r.firsts, len(rows))
		vector.Gather(r.firsts, firsts, rows)
		firsts = r.firsts
	}
	c, how, format := &r.dataset.columns[s.column], r.unit.part.readings[s.column], &r.unit.part.file.format
	if fault := r.block.cells(&s.cells, firsts, how.column); fault != nil {
		return fault
	}
	text := &s.cells
	switch {
	case isText(c.Type):
		markMissingText(text, format, r.dataset.codes[s.column])
	case how.needsRespelling(c.Type):
		text = &s.respelled
		if row, ok := how.respell(text, &s.cells, c.Type, format); !ok {
			return &fault{r.block.offsetOf(&s.cells, row), pgerror.New(pgerror.InvalidTextRepresentation,
				"column %q: %s needs the option date_order or decimal, or contradicts it", c.Name, excerpt(s.cells.Bytes(row)))}
		}
	default:
		markEmpty(text)
	}
	row, err := delimited.Convert(&s.values, c.Type, text, nil)
	if err != nil {
		located := *pgerror.From(err)
		located.Message = "column \"" + c.Name + "\": " + located.Message
		return &fault{r.block.offsetOf(&s.cells, row), &located}
	}
	return nil
}

func markEmpty(text *vector.Vector) {
	for i, span := range text.Words {
		if span>>32 == 0 {
			text.MakeNulls()[i] = true
		}
	}
}

func markMissingText(text *vector.Vector, f *format, codes bool) {
	const longest = len("#N/A")
	for i, span := range text.Words {
		switch n := int(span >> 32); {
		case f.hasNull:
			if text.Text(i) == f.null {
				text.SetNull(i)
			}
		case n <= longest && n != 1 && isMissingText(text.Bytes(i)) && (!codes || text.Text(i) != "NA"):
			text.SetNull(i)
		}
	}
}

// respell makes dst the cells as PostgreSQL spells values of t. What it cannot read it leaves to t's input
// function, unless that might take it in another order or with another mark: then it returns that row.
func (r *reading) respell(dst, cells *vector.Vector, t types.Type, f *format) (row int, ok bool) {
	dst.Reset(types.Text, cells.Len)
	numbers, dates := isNumber(t), isDate(t)
	for i := range cells.Len {
		cell := trim(cells.Bytes(i))
		var plain []byte
		var ok bool
		switch {
		case len(cell) == 0, f.isMissing(cell):
			dst.SetNull(i)
			continue
		case numbers:
			if plain, _, ok = respellNumber(dst.Tail(), cell, r.mark); ok && isInteger(t) {
				start := len(dst.Tail())
				plain = plain[:start+len(withoutZeroFraction(plain[start:]))]
			}
		case dates:
			if plain, _, ok = respellDate(dst.Tail(), cell, r.order, true); !ok {
				plain, ok = respellSerial(dst.Tail(), cell, r.mark)
			}
		case t.OID == types.OIDTime:
			plain, _, ok = respellClock(dst.Tail(), cell)
		}
		if dates && (!ok || r.guessedOrder) && otherOrder.Match(cell) ||
			numbers && (!ok && r.mark == ',' && bytes.IndexByte(cell, '.') >= 0 || r.guessedMark && bytes.IndexByte(cell, ',') >= 0) {
			return i, false
		}
		if !ok {
			plain = append(dst.Tail(), cell...)
		}
		dst.SetTail(i, plain)
	}
	return 0, true
}

var otherOrder = regexp.MustCompile(`^\d\d?[-/. ]\d\d?[-/. ]\d`)

func (r *reader) Live(int, int) ([]uint32, error)             { return nil, nil }
func (r *reader) Pages(int) ([]storage.Page, error)           { return nil, nil }
func (r *reader) MayContain(int, []types.Value) (bool, error) { return true, nil }
func (r *reader) BytesRead() int64                            { return r.bytesRead }

func (r *reader) Size() int64 {
	size := r.block.index.Size() + int64(cap(r.block.index.Data)+4*cap(r.block.firsts))
	for i := range r.slots {
		s := &r.slots[i]
		size += s.cells.Size() + s.respelled.Size() + s.values.Size()
	}
	return size
}

func (r *reader) Close() {
	if r.textOf != nil {
		r.text.Close()
		r.textOf = nil
	}
}
