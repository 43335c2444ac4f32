package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/sql/vector"
)

// Dictionary implements storage.DictionaryReader. The slot's cursor keeps what is loaded, so nothing is read twice.
func (r *reader) Dictionary(slot int) (*vector.Vector, error) {
	s := &r.slots[slot]
	l := r.unit.leaf(s.column)
	if l == nil || !r.unit.chunk(l).HasDictionary {
		return nil, nil
	}
	field := r.unit.part.fields[s.column]
	if !s.opened {
		if err := r.openFile(); err != nil {
			return nil, err
		}
		err := r.openCursor(s, field, r.dataset.columns[s.column].Type)
		if err == nil {
			err = s.flat.nextPage()
		}
		if err != nil {
			return nil, r.locate(err, field)
		}
		s.opened = true
	}
	if !s.flat.hasDictionary {
		return nil, nil
	}
	return &s.flat.dictionary, nil
}

// SkipCoded implements storage.DictionaryReader. It goes by the pages' headers, since not all footers tell whether a writer gave up its dictionary.
func (r *reader) SkipCoded(slot int) (int, error) {
	s := &r.slots[slot]
	c := s.flat
	for c.header.Encoding == format.RLEDictionary || c.header.Encoding == plainDictionary {
		if c.last >= r.unit.rows {
			return r.unit.rows, nil
		}
		if err := c.nextPage(); err != nil {
			s.opened = false
			return 0, r.locate(err, r.unit.part.fields[s.column])
		}
	}
	return c.first, nil
}
