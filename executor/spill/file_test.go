package spill

import (
	"math"
	"os"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func TestBlocksComeBackAndLeaveNoFile(t *testing.T) {
	integer, text := types.IntValue, types.TextValue
	decimal := func(unscaled int64, scale int) types.Value {
		return types.DecimalValue(types.NewDecimal(unscaled, scale))
	}
	b := &vector.Batch{Len: 3, Cols: []*vector.Vector{
		vector.FromValues(types.Int8, integer(math.MinInt64), integer(math.MaxInt64), types.Null),
		vector.FromValues(types.Int4, integer(7), integer(7), integer(7)),
		vector.FromValues(types.Int4, integer(-70000), integer(300), integer(0)),
		vector.FromValues(types.Text, text(""), types.Null, text("three")),
		vector.FromValues(types.Numeric, decimal(150, 2), types.Null, decimal(-1, 2)),
		vector.FromValues(types.Numeric, decimal(150, 2), decimal(15, 1), types.Null),
	}}
	var columns []types.Type
	for _, v := range b.Cols {
		columns = append(columns, v.Type)
	}
	dir := t.TempDir()
	f, err := Create(dir, columns)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	var buf Buffer
	for range 2 {
		block, err := f.Write(b, &buf)
		if err != nil {
			t.Fatal(err)
		}
		got, err := f.Read(block, &buf)
		if err != nil {
			t.Fatal(err)
		}
		for c, v := range b.Cols {
			for row := range b.Len {
				if got.Cols[c].Value(row) != v.Value(row) {
					t.Errorf("column %d, row %d: got %+v, want %+v", c, row, got.Cols[c].Value(row), v.Value(row))
				}
			}
		}
	}
	if names, err := os.ReadDir(dir); err != nil || len(names) > 0 {
		t.Errorf("the folder holds %v (%v)", names, err)
	}
}

func TestMissingFolderIsAnIOError(t *testing.T) {
	if _, err := Create(t.TempDir()+"/absent", nil); err == nil || pgerror.From(err).Code != pgerror.IOError {
		t.Errorf("got %v", err)
	}
}

func TestSweepRemovesOnlyTemporaryFiles(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{prefix + "123", "MANIFEST"} {
		if err := os.WriteFile(dir+"/"+name, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := Sweep(dir); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 || left[0].Name() != "MANIFEST" {
		t.Errorf("the folder holds %v (%v)", left, err)
	}
}
