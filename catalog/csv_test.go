package catalog

import (
	"slices"
	"testing"

	"github.com/winnowdb/winnow/storage/files"
)

func TestCSVFilesYieldTheirNameToParquet(t *testing.T) {
	var entries []files.Entry
	for _, name := range []string{".hidden.csv", "a.csv", "a.parquet", "b.CSV", "b.csv.gz", "c.tsv.gz", "d.txt"} {
		entries = append(entries, files.Entry{Name: name})
	}
	var got []string
	for _, e := range csvTables(entries) {
		got = append(got, e.Name+" as "+tableName(e))
	}
	if want := []string{"b.CSV as b", "c.tsv.gz as c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
