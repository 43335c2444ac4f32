package parquet

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
)

// corpusVariable names a folder of public Parquet files, each with a NAME.expected.json of what other readers find in it.
const corpusVariable = "WINNOW_PARQUET_CORPUS"

func corpusFiles(t *testing.T) []string {
	dir := os.Getenv(corpusVariable)
	if dir == "" {
		t.Skip(corpusVariable + " is not set")
	}
	paths := append(must(filepath.Glob(dir+"/*.parquet")), must(filepath.Glob(dir+"/*/*.parquet"))...)
	if len(paths) == 0 {
		t.Fatalf("%s has no Parquet files", dir)
	}
	return paths
}

type expectedColumn struct {
	Name     string
	NonNull  int `json:"non_null"`
	Min, Max *string
}

func TestCorpus(t *testing.T) {
	for _, path := range corpusFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var want struct {
				Rows    int
				Columns []expectedColumn
			}
			check(json.Unmarshal(must(os.ReadFile(strings.TrimSuffix(path, "parquet")+"expected.json")), &want))
			if filepath.Base(path) == "int96_from_spark.parquet" { // as its authors document it; the other readers overflow
				want.Columns[0].Min, want.Columns[0].Max = new("2024-01-01 01:00:00"), new("290000-12-30 23:00:00")
			}
			source := open(path)
			if len(source.Columns()) != len(want.Columns) {
				t.Fatalf("got %d columns, want %d", len(source.Columns()), len(want.Columns))
			}
			for i, c := range source.Columns() {
				values, err := scan(source, i)
				if err != nil || len(values[0]) != want.Rows || c.Name != want.Columns[i].Name {
					t.Fatalf("column %s: error %v, or not %d rows of %s", c.Name, err, want.Rows, want.Columns[i].Name)
				}
				checkColumn(t, source, i, values[0], rand.New(rand.NewPCG(1, 2)))
				checkFigures(t, c.Type, values[0], want.Columns[i])
			}
		})
	}
}

func checkFigures(t *testing.T, typ types.Type, values []types.Value, want expectedColumn) {
	if values = slices.DeleteFunc(values, func(v types.Value) bool { return v.Null }); len(values) != want.NonNull {
		t.Errorf("column %s has %d values, want %d", want.Name, len(values), want.NonNull)
	}
	if want.Min == nil || len(values) == 0 {
		return
	}
	if typ == types.JSON {
		typ = types.Text
	}
	compare := func(a, b types.Value) int { return types.Compare(typ, a, b) }
	for text, got := range map[*string]types.Value{want.Min: slices.MinFunc(values, compare), want.Max: slices.MaxFunc(values, compare)} {
		if date, clock, ok := strings.Cut(*text, " (BC)"); ok {
			*text = date + clock + " BC"
		}
		if value, err := types.Parse(typ, strings.Replace(*text, "-nan", "nan", 1), nil); err != nil || compare(value, got) != 0 {
			t.Errorf("column %s of %v has the bound %s, want %s (%v)", want.Name, typ, show(typ, got), *text, err)
		}
	}
}
