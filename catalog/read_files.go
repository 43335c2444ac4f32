package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/parquet"
)

// ReadFiles returns the table that the function read_parquet or read_csv makes of the files, folders and globs in patterns.
func (s *Statement) ReadFiles(ctx context.Context, function string, patterns []string, options map[string]string) (*Table, error) {
	open := s.tx.catalog.openParquet
	if function == "read_csv" {
		open = s.tx.catalog.csv.Open
	}
	source, err := s.noteFiles(open(ctx, patterns, options))
	if err != nil {
		return nil, err
	}
	return &Table{Name: function, Source: source}, nil
}

func (c *Catalog) openParquet(ctx context.Context, patterns []string, options map[string]string) (storage.Source, error) {
	pathColumn := ""
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch wanted, err := types.Parse(types.Bool, options[name], nil); {
		case name != "filename":
			return nil, pgerror.Unsupported(`option "%s" of read_parquet`, name)
		case err != nil:
			return nil, pgerror.New(pgerror.InvalidParameterValue, `option "%s" of read_parquet requires a Boolean value`, name)
		case wanted.Word != 0:
			pathColumn = name
		}
	}
	return c.parquet.OpenWithPaths(ctx, patterns, pathColumn)
}

// noteFiles passes on the result of opening some files.
func (s *Statement) noteFiles(source storage.Source, err error) (storage.Source, error) {
	if err == nil {
		s.files = append(s.files, source)
	}
	return source, err
}

// ReadsFiles reports whether the statement has opened a table of files.
func (s *Statement) ReadsFiles() bool { return len(s.files) > 0 }

// FindColumns reports whether the statement's tables of files have columns that a new statement will see too.
// Large datasets are opened without a look at every file, which this takes.
func (s *Statement) FindColumns(ctx context.Context) bool {
	return slices.ContainsFunc(s.files, func(source storage.Source) bool { return parquet.FindColumns(ctx, source) })
}
