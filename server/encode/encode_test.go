package encode

import (
	"bytes"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func TestEveryFormAgreesWithTheTypesOwnOutput(t *testing.T) {
	for _, c := range []struct {
		kind  types.Type
		texts []string
	}{
		{types.Int2, []string{"-32768", "7"}},
		{types.Bool, []string{"t", "f"}},
		{types.Float4, []string{"0.1", "NaN"}},
		{types.Numeric, []string{"-0.05", "12.50"}},
		{types.Numeric, []string{"1e30", "0.5"}},
		{types.Text, []string{"", "é"}},
		{types.Date, []string{"1969-12-31", "infinity"}},
		{types.Interval, []string{"1 day", "-2 hours"}},
	} {
		values := []types.Value{types.Null}
		for _, text := range c.texts {
			value, err := types.Parse(c.kind, text, nil)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, value)
		}
		flat, coded := vector.FromValues(c.kind, values...), new(vector.Vector)
		coded.ResetCodes(flat, 3)
		copy(coded.Codes, []uint32{2, 1, 1})
		coded.MakeNulls()[1] = true

		for _, v := range []*vector.Vector{flat, coded} {
			text, binary := Text(c.kind, v, nil), Binary(c.kind, v)
			for row := range v.Len {
				value := v.Value(row)
				same := text.IsNull(row) == value.Null && binary.IsNull(row) == value.Null
				if same && !value.Null {
					same = bytes.Equal(text.Append(nil, row), types.AppendText(nil, c.kind, value, nil)) &&
						bytes.Equal(binary.Append(nil, row), types.AppendBinary(nil, c.kind, value))
				}
				if !same {
					t.Errorf("%s %v: row %d differs (dictionary: %t)", c.kind, c.texts, row, v == coded)
				}
			}
		}
	}
}
