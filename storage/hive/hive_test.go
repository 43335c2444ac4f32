package hive

import (
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
)

func TestTypesOfFolders(t *testing.T) {
	for folders, want := range map[string]string{
		"k=1 K=-2 k= k=null k=NULL":               "int8 1 -2 ∅ ∅ ∅",
		"k=01 k=12":                               "text 01 12",
		"k=null":                                  "text null",
		"k=True k=false":                          "bool t f",
		"k=2026-01-01%2010%3A00%3A00.000000000":   "timestamp 2026-01-01 10:00:00",
		"k=2026-01-01%2010%3A00%3A00.000000%2B02": "timestamptz 2026-01-01 08:00:00+00",
	} {
		keys := Keys(strings.Fields(strings.ReplaceAll(folders+" ", " ", "/file ")))
		typ, values := keys[0].Infer()
		got := typ.Name()
		for _, v := range values {
			if v.Null {
				got += " ∅"
			} else {
				got += " " + string(types.AppendText(nil, typ, v, nil))
			}
		}
		if got != want || len(keys) != 1 {
			t.Errorf("%s: got %s in %d keys, want %s", folders, got, len(keys), want)
		}
	}
}

func TestTextStaysInItsFolder(t *testing.T) {
	for _, text := range []string{"", "..", "a/b", `a\b`, "a=b", "é %41+", "NULL", "null", nullPartition} {
		folder := Folder("_k", types.Text, types.TextValue(text))
		key := Keys([]string{folder + "/file"})[0]
		// DuckDB takes null, in any case, for NULL.
		if key.Name != "_k" || key.Values(types.Text)[0] != types.TextValue(text) || strings.ContainsAny(folder, `/\`) || strings.HasSuffix(folder, "=null") {
			t.Errorf("%q lies in %q", text, folder)
		}
	}
}
