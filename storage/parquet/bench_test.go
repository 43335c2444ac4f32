package parquet

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/winnowdb/winnow/sql/vector"
)

// BenchmarkColumns reads each column of the file that WINNOW_PARQUET_FILE names: every row, and one in fifty.
func BenchmarkColumns(b *testing.B) {
	path := os.Getenv("WINNOW_PARQUET_FILE")
	if path == "" {
		b.Skip("WINNOW_PARQUET_FILE is not set")
	}
	source := open(path)
	units := must(unitsOf(source))
	var sparse []uint32
	for row := uint32(3); row < vector.BatchRows; row += 50 {
		sparse = append(sparse, row)
	}
	for c, column := range source.Columns() {
		for _, rows := range [][]uint32{nil, sparse} {
			b.Run(fmt.Sprintf("%s/sparse=%v", column.Name, rows != nil), func(b *testing.B) {
				for b.Loop() {
					r := source.NewReader([]int{c})
					for _, u := range units {
						check(r.Open(context.Background(), u))
						for start := 0; start+vector.BatchRows <= u.Rows(); start += vector.BatchRows {
							must(r.Read(0, start, vector.BatchRows, rows))
						}
					}
					r.Close()
				}
			})
		}
	}
}
