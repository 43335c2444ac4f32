package parquet

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
)

// seedFiles returns small files of one column, which together have every type, codec and encoding.
func seedFiles(f *testing.F) [][]byte {
	seeds := [][]byte{withoutChecksums(nestedFile())}
	for seed := range 3 * len(generators) {
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		tab, options, column := randomTable(random, 20), variedOptions(seed, random), seed%len(generators)
		if seed%2 == 0 {
			options.Codec = "none"
		}
		path := table{tab.columns[column : column+1], tab.values[column:]}.write(filepath.Join(f.TempDir(), "t.parquet"), options)
		seeds = append(seeds, withoutChecksums(must(os.ReadFile(path))))
	}
	return seeds
}

// split returns what precedes a file's footer, and the footer.
func split(file []byte) (pages, footer []byte) {
	end := len(file) - 8
	start := end - int(binary.LittleEndian.Uint32(file[end:]))
	return file[:start], file[start:end]
}

func checkFuzzed(t *testing.T, pages, footer []byte) {
	defer memory.SetCeiling(0)()
	data := append(binary.LittleEndian.AppendUint32(slices.Concat(pages, footer), uint32(len(footer))), magic...)
	if f, err := NewStore(memoryFile{data: data}).load(context.Background(), "", files.Info{}); err == nil {
		for _, group := range f.footer.RowGroups {
			if group.Rows > 100_000 {
				t.Skip("a few bytes can rightly stand for billions of rows")
			}
		}
	}
	for _, err := range exercise(data) {
		if err != nil && pgerror.From(err).Code == pgerror.InternalError {
			t.Fatalf("%v\n%s", err, pgerror.From(err).Stack)
		}
	}
}

func FuzzFooter(f *testing.F) {
	seeds := seedFiles(f)
	for i, file := range seeds {
		_, footer := split(file)
		f.Add(uint8(i), footer)
	}
	f.Fuzz(func(t *testing.T, which uint8, footer []byte) {
		pages, _ := split(seeds[int(which)%len(seeds)])
		checkFuzzed(t, pages, footer)
	})
}

// The page indexes and Bloom filters lie among these bytes too.
func FuzzPages(f *testing.F) {
	seeds := seedFiles(f)
	for i, file := range seeds {
		pages, _ := split(file)
		f.Add(uint8(i), pages)
	}
	f.Fuzz(func(t *testing.T, which uint8, changed []byte) {
		pages, footer := split(seeds[int(which)%len(seeds)])
		pages = slices.Clone(pages)
		copy(pages, changed)
		checkFuzzed(t, pages, footer)
	})
}
