package memtable

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
)

func TestTable(t *testing.T) {
	ctx := context.Background()
	rows := [][]types.Value{{types.Null}, {types.Null}, {types.IntValue(9)}, {types.IntValue(4)}, {types.IntValue(9)}}
	table := FromRows([]storage.Column{{Name: "n", Type: types.Int4}}, rows, 2)
	units, unitsErr := table.Units(ctx)
	r := table.NewReader([]int{0, storage.RowID})
	openErr := r.Open(ctx, units[1])
	values, valuesErr := r.Read(0, 0, 2, []uint32{1})
	ids, idsErr := r.Read(1, 0, 2, nil)
	stats, statsErr := table.Statistics(ctx, []int{0})
	if err := errors.Join(unitsErr, openErr, valuesErr, idsErr, statsErr); err != nil {
		t.Fatal(err)
	}
	if z := units[1].Zone(0); len(units) != 3 || !units[0].Zone(0).AllNull || z.Min.Word != 4 || z.Max.Word != 9 || !z.NoNulls() {
		t.Errorf("%d units, the second with zone %+v", len(units), z)
	}
	if !slices.Equal(values.Words, []int64{4}) || !slices.Equal(ids.Words, []int64{2, 3}) {
		t.Errorf("read the values %v and the ids %v", values.Words, ids.Words)
	}
	if c := stats.Columns[0]; stats.Rows != 5 || stats.Sample.Len != 5 || c.Distinct != 2 || c.NullFraction != 0.4 {
		t.Errorf("statistics are %+v", stats)
	}
}
