package table

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// viewOf returns a view that lasts as long as the test.
func viewOf(t testing.TB, db *DB, table *Table) *View {
	tx := db.Begin(ReadCommitted)
	s := must(tx.Statement())
	tx.Rollback()
	t.Cleanup(s.Close)
	return s.View(table)
}

func TestColumnsComeAndGo(t *testing.T) {
	db := open(t, Options{SegmentRows: 4})
	old := create(db, series(0, 4, 0)...)
	check(inTxn(db, func(tx *Txn) error { return insert(tx, old, 4, 0) }))
	price, other := types.DecimalValue(types.NewDecimal(150, 2)), types.DecimalValue(types.NewDecimal(7, 0))
	altered := &Table{ID: old.ID, Columns: []Column{old.Columns[0], {ID: 4, Type: types.Numeric, Missing: &price}, {ID: 5, Type: types.Text}}}
	added := [][]types.Value{{types.IntValue(5), other, types.TextValue("")}, {types.IntValue(6), types.Null, types.Null}}
	var want [][]types.Value
	for k := range int64(5) {
		want = append(want, []types.Value{types.IntValue(k), price, types.Null})
	}
	want = append(want, added...)
	check(inTxn(db, func(tx *Txn) error {
		return inStatement(tx, func(s *Statement) error {
			rows := &vector.Batch{Len: 2}
			for c, column := range altered.Columns {
				rows.Cols = append(rows.Cols, vector.FromValues(column.Type, added[0][c], added[1][c]))
			}
			_, err := s.Insert(ctx, altered, rows)
			return err
		})
	}))
	// A vacuum that has not heard of the new columns must keep them too.
	for _, known := range []*Table{old, altered, altered} {
		if got := must(scan(viewOf(t, db, altered), 0, 1, 2)); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		check(db.Vacuum(ctx, known))
	}
}

func TestKeyRanges(t *testing.T) {
	db := open(t, Options{SegmentRows: 4})
	v := viewOf(t, db, create(db, series(0, 6, 9)...))
	for _, c := range []struct {
		r    KeyRange
		want []int64
	}{
		{KeyRange{Low: keyOf(2), High: keyOf(2)}, []int64{2}},
		{KeyRange{Low: keyOf(1), High: keyOf(4), ExcludeLow: true, ExcludeHigh: true}, []int64{2, 3}},
		{KeyRange{Low: keyOf(4), High: []byte{ValuePart}}, []int64{4, 5}},
		{KeyRange{High: keyOf(1)}, []int64{0, 1}},
		{KeyRange{Low: keyOf(3), High: keyOf(2)}, nil},
	} {
		if got := must(v.Find(ctx, 0, []KeyRange{c.r})); !slices.Equal(got, c.want) {
			t.Errorf("%+v finds %v, want %v", c.r, got, c.want)
		}
	}
	var keys Keys
	keys.AddColumns(&vector.Batch{Len: 3, Cols: []*vector.Vector{vector.FromValues(types.Int8, types.IntValue(9), types.Null, types.IntValue(8))}})
	if got := must(v.Probe(ctx, 1, &keys)); !slices.Equal(got, []int64{0, NoRow, NoRow}) {
		t.Errorf("the probe finds %v", got)
	}
}

func TestBuildIndex(t *testing.T) {
	db := open(t, Options{})
	before := create(db, 1, 10, 2, 10, 3, 30, 4, 0, 5, 0, 6, -1, 7, -1)
	old := db.Begin(RepeatableRead)
	defer old.Rollback()
	readIn(old, before)
	// The index leaves out negative values, and takes 0 for NULL.
	keys := func(rows *vector.Batch, out *Keys) error {
		for i := range rows.Len {
			v := rows.Cols[0].Value(i).Word
			out.Add(keyOf(v), map[int64]KeyKind{0: HasNull, -1: Excluded}[v])
		}
		return nil
	}
	after := *before
	build := func(id uint32) error {
		after.Indexes = append(slices.Clip(before.Indexes), Index{ID: id, Unique: true, Columns: []int{1}, Keys: keys})
		return inTxn(db, func(tx *Txn) error {
			return inStatement(tx, func(s *Statement) error { return s.BuildIndex(ctx, &after, 2) })
		})
	}
	wantCode(t, build(3), "conflict")
	check(inTxn(db, func(tx *Txn) error { return modify(tx, before, 2, 2, nil) }))
	check(build(4))
	wantCode(t, inTxn(db, func(tx *Txn) error { return insert(tx, &after, 8, 30) }), "conflict")
	wantCode(t, inTxn(db, func(tx *Txn) error { return insert(tx, &after, 8, 0, 9, -1) }), "")
	wantContents(t, contentsOf(viewOf(t, db, &after).Lookup(2, []KeyRange{{}})), 1, 10, 3, 30, 4, 0, 5, 0, 8, 0)
	s := must(old.Statement())
	defer s.Close()
	wantContents(t, contentsOf(s.View(&after).Lookup(2, between(10, 10))), 1, 10, 2, 10)
}

func TestVacuumRestoresDenseSegments(t *testing.T) {
	db := open(t, Options{SegmentRows: 64})
	db.background.stop() // Where it would cut segments depends on when it runs.
	db.background.done.Wait()
	table := create(db, series(0, 256, 0)...)
	for k := int64(0); k < 256; k += 3 {
		check(inTxn(db, func(tx *Txn) error { return modify(tx, table, k, k, plus(1)) }))
	}
	wantNoOrphans(t, db, table)
	v := viewOf(t, db, table)
	for i, row := range must(scan(v, storage.RowID, 0)) {
		if row[0].Word != int64(i) || row[1].Word != int64(i) {
			t.Fatalf("row %d is %v", i, row)
		}
	}
	for _, u := range must(v.Units(ctx)) {
		if !u.Zone(0).Exact {
			t.Errorf("a unit of %d rows has no exact zone", u.Rows())
		}
	}
}

func TestStatistics(t *testing.T) {
	db := open(t, Options{SegmentRows: 4096})
	kvs := series(0, 20000, 0)
	for i := 1; i < len(kvs); i += 2 {
		kvs[i] = kvs[i-1] % 3000
	}
	stats := must(viewOf(t, db, create(db, kvs...)).Statistics(ctx, []int{0, 1, storage.RowID}))
	if k, v := stats.Columns[0], stats.Columns[1]; k.Distinct != 20000 || k.Zone.Max.Word != 19999 || math.Abs(v.Distinct-3000) > 300 {
		t.Errorf("got %+v", stats.Columns)
	}
	for i := range sampleRows {
		if k, v := stats.Sample.Cols[0].Words[i], stats.Sample.Cols[1].Words[i]; v != k%3000 {
			t.Fatalf("the sample has the row %d, %d", k, v)
		}
	}
}

func TestSequences(t *testing.T) {
	db := open(t, Options{})
	for name, c := range map[string]struct {
		seq  Sequence
		want []int64
	}{
		"runs out":       {Sequence{Start: 1, Step: 2, Min: 1, Max: 5}, []int64{1, 3, 5}},
		"cycles down":    {Sequence{Start: 2, Step: -1, Min: 1, Max: 3, Cycle: true}, []int64{2, 1, 3, 2}},
		"does not wrap":  {Sequence{Start: math.MaxInt64, Step: 1, Min: math.MinInt64, Max: math.MaxInt64}, []int64{math.MaxInt64}},
		"nor wraps down": {Sequence{Start: -2, Step: math.MinInt64, Min: math.MinInt64, Max: math.MaxInt64}, []int64{-2}},
	} {
		out := make([]int64, 4)
		if got := out[:must(db.Next(name, c.seq, out))]; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
