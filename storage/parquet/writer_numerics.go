package parquet

import (
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// NumericSizer finds types for the columns of numerics, or arrays of them, that have none which Parquet's readers take.
type NumericSizer []numericSize

type numericSize struct {
	column        int
	digits, scale int
}

// NewNumericSizer returns nil if all the columns can be written as they are.
func NewNumericSizer(columns []storage.Column) (s NumericSizer) {
	for i, c := range columns {
		if t, _ := scalarOf(c.Type); t.OID == types.OIDNumeric && !isWritableDecimal(t) {
			s = append(s, numericSize{column: i})
		}
	}
	return s
}

// Observe takes note of some rows.
func (s NumericSizer) Observe(batch *vector.Batch) {
	for i := range s {
		v := batch.Cols[s[i].column]
		elem, isArray := scalarOf(v.Type)
		for row := range batch.Len {
			if value := v.Value(row); !isArray {
				s[i].observe(value)
			} else if !value.Null {
				for _, e := range types.DecodeArray(elem, []byte(value.Bytes)).Elems {
					s[i].observe(e)
				}
			}
		}
	}
}

func (n *numericSize) observe(v types.Value) {
	if v.Null {
		return
	}
	if d := v.Decimal(); d.IsFinite() {
		n.digits, n.scale = max(n.digits, d.IntDigits()), max(n.scale, d.Scale())
	}
}

// Apply gives the columns the widest type with the largest scale that was seen, or as much of it
// as the largest value leaves room for. The writer refuses a value that would be rounded.
func (s NumericSizer) Apply(columns []storage.Column) {
	for _, n := range s {
		t := types.NumericOf(maxWrittenDigits, max(min(n.scale, maxWrittenDigits-n.digits), 0))
		if _, isArray := columns[n.column].Type.Elem(); isArray {
			t, _ = types.ArrayOf(t)
		}
		columns[n.column].Type = t
	}
}
