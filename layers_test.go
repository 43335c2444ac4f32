package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/winnowdb/winnow/"

// layers lists the folders from the top. Each may import only itself and those after it.
var layers = []string{"server", "executor", "optimizer", "catalog", "storage", "filters", "sql"}

// Tests are exempt: that of a rule may well run its plan.
func TestFoldersImportOnlyThoseBelow(t *testing.T) {
	for i, layer := range layers {
		err := filepath.WalkDir(layer, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range file.Imports {
				imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
				if folder, _, _ := strings.Cut(imported, "/"); ours && !slices.Contains(layers[i:], folder) {
					t.Errorf("%s imports %s, which is not below %s", path, imported, layer)
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}
