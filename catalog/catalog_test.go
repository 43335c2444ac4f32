package catalog

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/memtable"
	"github.com/winnowdb/winnow/storage/parquet"
	"github.com/winnowdb/winnow/storage/table"
)

var columns = []storage.Column{{Name: "n", Type: types.Int4}}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func write(paths ...string) {
	batch := &vector.Batch{Len: 1, Cols: []*vector.Vector{vector.FromValues(types.Int4, types.IntValue(1))}}
	for _, path := range paths {
		check(os.MkdirAll(filepath.Dir(path), 0o777))
		check(parquet.WriteBatch(context.Background(), files.Anywhere(), path, columns, parquet.WriteOptions{}, batch))
	}
}

// open returns a catalog for the rest of the test.
func open(t *testing.T, options Options) *Catalog {
	c := must(Open(options))
	t.Cleanup(func() { check(c.Close()) })
	return c
}

func lookUp(c *Catalog, schema, name string) (*Table, error) {
	tx := c.Begin(table.ReadCommitted)
	defer tx.Rollback()
	return tx.Statement(Scope{Database: DefaultDatabaseOID}).Open(context.Background(), schema, name, table.AccessShare)
}

func wantCode(t *testing.T, err error, code pgerror.Code) {
	t.Helper()
	if err == nil || pgerror.From(err).Code != code {
		t.Errorf("got error %v, want SQLSTATE %s", err, code)
	}
}

func TestPathsBecomeTables(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx := context.Background()
	write("data/a.parquet", "data/Sales.parquet", "data/sub/deep/1.parquet", "data/_hidden.parquet", "x.parquet", "y.parquet", "events/day=1/1.parquet")
	check(os.Mkdir("data/empty", 0o777))
	check(os.WriteFile("data/broken.parquet", nil, 0o666))
	c := open(t, Options{Paths: []string{"data", "x.parquet", "events/", "data/a.parquet"}})
	write("data/later.parquet")
	for _, name := range []string{"a", "Sales", "sales", "sub", "x", "events", "later"} {
		table := must(lookUp(c, Public, name))
		if table == nil || table.Source.Columns()[0] != columns[0] {
			t.Errorf("table %s is %+v", name, table)
		}
	}
	for _, name := range []string{"y", "A", "empty", "_hidden", "../y", "sub/deep", ""} {
		if table := must(lookUp(c, Public, name)); table != nil {
			t.Errorf("there is a table %q", name)
		}
	}
	_, err := lookUp(c, Public, "broken")
	wantCode(t, err, pgerror.DataCorrupted)
	must(c.openParquet(ctx, []string{"data/a*", "x.parquet"}, nil))
	_, err = c.openParquet(ctx, []string{"y.parquet"}, nil)
	wantCode(t, err, pgerror.InsufficientPrivilege)
}

func TestBadPaths(t *testing.T) {
	t.Chdir(t.TempDir())
	write("a/t.parquet", "b/t.parquet")
	_, err := Open(Options{Paths: []string{"a", "b"}})
	wantCode(t, err, pgerror.AmbiguousAlias)
	_, err = Open(Options{Paths: []string{"missing"}})
	wantCode(t, err, pgerror.UndefinedFile)
}

func TestViews(t *testing.T) {
	c, source := open(t, Options{}), memtable.FromRows(columns, nil, 0)
	c.Register("winnow", "rules", func(context.Context, *Statement) (storage.Source, error) { return source, nil })
	if must(lookUp(c, "winnow", "rules")).Source != source || must(lookUp(c, Public, "rules")) != nil {
		t.Error("the view is not in its schema alone")
	}
}
