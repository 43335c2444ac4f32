package catalog

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet"
)

// fileTable is a file or a folder that appears as a table.
type fileTable struct{ name, path string }

// pathListing is what one statement has seen in the server's paths. Files may come and go between statements.
type pathListing struct {
	catalog *Catalog
	// found is nil until the paths have been looked through.
	found atomic.Pointer[[]candidate]
}

// A candidate is a table, unless it is a folder without Parquet files.
type candidate struct {
	fileTable
	dir bool
}

func (l *pathListing) candidates(ctx context.Context) ([]candidate, error) {
	if found := l.found.Load(); found != nil {
		return *found, nil
	}
	var found []candidate
	add := func(path string, e files.Entry) {
		found = append(found, candidate{fileTable{tableName(e), path}, e.Dir})
	}
	for _, path := range l.catalog.paths {
		if err := l.catalog.visitPath(ctx, path, add); err != nil && !files.Missing(err) {
			return nil, err
		}
	}
	l.found.Store(&found)
	return found, nil
}

// tables returns the tables with wanted names.
func (l *pathListing) tables(ctx context.Context, wanted func(name string) bool) ([]fileTable, error) {
	ctx = files.Remembering(ctx)
	candidates, err := l.candidates(ctx)
	var tables []fileTable
	for _, t := range candidates {
		if !wanted(t.name) {
			continue
		}
		t.path = files.Clean(t.path)
		isTable := !slices.Contains(tables, t.fileTable)
		if isTable && t.dir {
			if isTable, err = l.catalog.parquet.Holds(ctx, t.path); err != nil {
				break
			}
		}
		if isTable {
			tables = append(tables, t.fileTable)
		}
	}
	return tables, err
}

// visitPath shows add whatever in one of the paths could be a table.
func (c *Catalog) visitPath(ctx context.Context, path string, add func(string, files.Entry)) error {
	info, err := c.files.Stat(ctx, path)
	if err != nil {
		return err
	}
	if !info.Dir {
		add(path, files.Entry{Name: filepath.Base(path)})
		return nil
	}
	entries, err := c.files.List(ctx, path)
	if err != nil {
		return err
	}
	for _, e := range csvTables(entries) {
		add(files.Join(path, e.Name), e)
	}
	partitioned := false
	for _, e := range entries {
		if _, isParquet := parquet.TableName(e.Name); !e.Hidden() && (e.Dir || isParquet) {
			add(files.Join(path, e.Name), e)
			partitioned = partitioned || e.Dir && strings.Contains(e.Name, "=")
		}
	}
	// Whoever names a folder of partitions expects to find the whole of it too.
	if abs, err := filepath.Abs(path); err == nil && partitioned {
		add(path, files.Entry{Name: filepath.Base(abs), Dir: true})
	}
	return nil
}

// find returns the table of that name, or nil. Since SQL folds names to lower
// case and file systems do not, such a name also finds the one table that folds to it.
func (l *pathListing) find(ctx context.Context, name string) (*fileTable, error) {
	found, err := l.tables(ctx, func(n string) bool { return n == name || strings.ToLower(n) == name })
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(found, func(t fileTable) bool { return t.name == name }) {
		found = slices.DeleteFunc(found, func(t fileTable) bool { return t.name != name })
	}
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return &found[0], nil
	}
	return nil, ambiguous(name, found[0], found[1])
}

func (c *Catalog) checkPaths(ctx context.Context) error {
	listing := pathListing{catalog: c}
	tables, err := listing.tables(ctx, func(string) bool { return true })
	if err != nil {
		return err
	}
	seen := map[string]fileTable{}
	for _, t := range tables {
		if other, ok := seen[t.name]; ok {
			return ambiguous(t.name, other, t)
		}
		seen[t.name] = t
	}
	return nil
}

func ambiguous(name string, a, b fileTable) error {
	return pgerror.New(pgerror.AmbiguousAlias, "table name %q is ambiguous: it names both %q and %q", name, a.path, b.path).
		WithHint("Rename one of them, or read them with read_parquet.")
}
