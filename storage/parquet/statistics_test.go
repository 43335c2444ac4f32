package parquet

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/winnowdb/winnow/storage"
)

func TestDistinctCounts(t *testing.T) {
	const rows = 400000
	random := rand.New(rand.NewPCG(1, 2))
	// Values are spread apart, so that their range gives nothing away.
	scatter := func(n int) int64 { return int64(n) * 2654435761 % (1 << 40) }
	cases := map[string]func(i int) int64{
		"unique":    func(i int) int64 { return scatter(i) },
		"clustered": func(i int) int64 { return int64(i / 4 * 32) },
		"long runs": func(i int) int64 { return int64(i / 1000 * 32) },
		"few":       func(int) int64 { return scatter(random.IntN(25)) },
		"foreign":   func(int) int64 { return scatter(random.IntN(50000)) },
		"runs that recur": func(i int) int64 {
			return scatter(rand.New(rand.NewPCG(uint64(i/10), 3)).IntN(5000))
		},
		"skewed": func(int) int64 { return scatter(random.IntN(2) * random.IntN(50000)) },
	}
	var tab table
	for _, name := range []string{"unique", "clustered", "long runs", "few", "foreign", "runs that recur", "skewed"} {
		column := numbers(name, rows, cases[name])
		tab = table{append(tab.columns, column.columns...), append(tab.values, column.values...)}
	}
	source := open(tab.write(filepath.Join(t.TempDir(), "t.parquet"), WriteOptions{RowGroupRows: 20000}))
	for c, column := range tab.columns {
		distinct := map[int64]bool{}
		for _, v := range tab.values[c] {
			distinct[v.Word] = true
		}
		stats := must(source.Statistics(context.Background(), []int{c, storage.RowID}))
		if ratio := stats.Columns[0].Distinct / float64(len(distinct)); ratio < 0.75 || ratio > 1.33 || stats.Rows != rows {
			t.Errorf("%s: estimated %v distinct of %v rows, want %d", column.Name, stats.Columns[0].Distinct, stats.Rows, len(distinct))
		}
		ids := stats.Sample.Cols[1].Words
		if len(ids) != sampleBlocks || ids[0] > rows/8 || ids[len(ids)-1] < rows-rows/8 {
			t.Fatalf("the sample has %d rows, from %d to %d", len(ids), ids[0], ids[len(ids)-1])
		}
		for i, id := range ids {
			if stats.Sample.Cols[0].Value(i) != tab.values[c][id] {
				t.Fatalf("%s: row %d of the sample is not row %d", column.Name, i, id)
			}
		}
	}
}

func TestEmptyFile(t *testing.T) {
	source := open(numbers("n", 0, identity).write(filepath.Join(t.TempDir(), "t.parquet"), WriteOptions{}))
	wantDump(t, source, "n bigint:\n")
	if stats := must(source.Statistics(context.Background(), []int{0})); stats.Rows != 0 || stats.Sample.Len != 0 {
		t.Errorf("statistics are %+v", stats)
	}
}
