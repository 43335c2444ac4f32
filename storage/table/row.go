package table

import (
	"encoding/binary"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// row is a row of a tail. Its data is the number of columns, each column's id and the end of
// its value (all as 4 bytes), and the values. So one column is found without reading the others.
type row struct {
	data []byte
	// version is the commit that wrote it, or 0 if that was before the DB was opened.
	version uint64
}

const nullFlag = 1 << 31

var le = binary.LittleEndian

// appendRow encodes row i of flat vectors.
func appendRow(dst []byte, columns []Column, values []*vector.Vector, i int) []byte {
	dst = append(le.AppendUint32(dst[:0], uint32(len(columns))), make([]byte, 8*len(columns))...)
	for c, v := range values {
		var flag uint32
		switch {
		case v.IsNull(i):
			flag = nullFlag
		case v.Spanned():
			dst = append(dst, v.Bytes(i)...)
		case v.Type.Layout() == types.LayoutNumeric:
			dst = v.Decimal(i).Append(dst)
		default:
			dst = le.AppendUint64(dst, uint64(v.Words[i]))
		}
		le.PutUint32(dst[4+8*c:], columns[c].ID)
		le.PutUint32(dst[8+8*c:], uint32(len(dst))|flag)
	}
	return dst
}

// wellFormed reports whether value can be used on r.
func (r *row) wellFormed() bool {
	if len(r.data) < 4 {
		return false
	}
	n := int(le.Uint32(r.data))
	end := 4 + 8*n
	for c := 0; c < n && end <= len(r.data); c++ {
		next := int(le.Uint32(r.data[8+8*c:]) &^ nullFlag)
		if next < end {
			return false
		}
		end = next
	}
	return end == len(r.data)
}

// value returns the column with that id, which is probably the guess-th.
func (r *row) value(id uint32, guess int) (value []byte, null, found bool) {
	n, c := int(le.Uint32(r.data)), guess
	if c >= n || le.Uint32(r.data[4+8*c:]) != id {
		for c = 0; c < n && le.Uint32(r.data[4+8*c:]) != id; c++ {
		}
		if c == n {
			return nil, false, false
		}
	}
	start, end := uint32(4+8*n), le.Uint32(r.data[8+8*c:])
	if c > 0 {
		start = le.Uint32(r.data[8*c:]) &^ nullFlag
	}
	return r.data[start : end&^nullFlag], end&nullFlag != 0, true
}

func (c *Column) missing() types.Value {
	if c.Missing == nil {
		return types.Null
	}
	return *c.Missing
}

// decodeRows makes out a column of rows that are in a tail.
func decodeRows(out *vector.Vector, t *Table, column int, places []place) error {
	c := &t.Columns[column]
	out.Reset(c.Type, len(places))
	out.Wide = c.Type.Layout() == types.LayoutNumeric
	spanned := out.Spanned()
	for i := range places {
		switch value, null, found := places[i].row.value(c.ID, column); {
		case !found:
			out.Set(i, c.missing())
		case null:
			out.SetNull(i)
		case spanned:
			out.SetBytes(i, value)
		case len(value) == 8:
			out.Words[i] = int64(le.Uint64(value))
		default:
			return errMalformed
		}
	}
	out.Narrow()
	return nil
}
