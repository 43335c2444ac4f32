package catalog

import (
	"context"
	"slices"

	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/csv"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet"
)

// tableName returns the name under which a file or a folder appears.
func tableName(e files.Entry) string {
	if e.Dir {
		return e.Name
	}
	if name, isCSV := csv.TableName(e.Name); isCSV {
		return name
	}
	name, _ := parquet.TableName(e.Name)
	return name
}

// csvTables returns the CSV files of a folder that appear as tables. One is
// often kept beside its Parquet copy, which then has the name to itself.
func csvTables(entries []files.Entry) []files.Entry {
	taken := map[string]bool{}
	for _, e := range entries {
		if _, isParquet := parquet.TableName(e.Name); isParquet || e.Dir {
			taken[tableName(e)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e files.Entry) bool {
		name, isCSV := csv.TableName(e.Name)
		if !isCSV || e.Dir || e.Hidden() || taken[name] {
			return true
		}
		taken[name] = true
		return false
	})
}

// openPath returns the table of a file or a folder among the paths.
func (c *Catalog) openPath(ctx context.Context, path string) (storage.Source, error) {
	if _, isCSV := csv.TableName(path); isCSV {
		if info, err := c.files.Stat(ctx, path); err != nil || !info.Dir {
			return c.csv.Open(ctx, []string{path}, nil)
		}
	}
	return c.parquet.Open(ctx, []string{path})
}
