package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnowdb/winnow/bench/engine"
)

// A dataset is a folder of Parquet files that DuckDB writes, with its default settings unless a file names others.
type dataset struct {
	name      string
	generator string // DuckDB statement that creates the tables, with %g for the scale.
	files     []file // In place of a generator. They have one size, whatever the scale.
}

// A file is a query's rows under a table's name, which may end in the extension of another format.
type file struct{ name, query, options string }

// ensure returns the dataset's folder, generating it if it is missing.
func (d dataset) ensure(ctx context.Context, t *target) (string, error) {
	name := d.name
	if d.files == nil {
		name = fmt.Sprintf("%s-sf%g", d.name, t.scale)
	}
	dir, err := filepath.Abs(filepath.Join(t.dataDir, name))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		return dir, err
	}
	fmt.Fprintln(os.Stderr, "generating", dir)
	if err := os.MkdirAll(t.dataDir, 0o755); err != nil {
		return "", err
	}
	// The folder takes its name only when complete, so an interrupted run leaves no half dataset.
	scratch, err := os.MkdirTemp(t.dataDir, "partial-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if err := d.generate(ctx, scratch, t.scale); err != nil {
		return "", err
	}
	return dir, os.Rename(filepath.Join(scratch, "tables"), dir)
}

func (d dataset) generate(ctx context.Context, scratch string, scale float64) error {
	if err := os.Mkdir(filepath.Join(scratch, "tables"), 0o755); err != nil {
		return err
	}
	duck := engine.NewDuckDB("SET temp_directory = " + engine.Literal(filepath.Join(scratch, "spill")))
	defer duck.Close()
	if d.generator != "" {
		if _, err := duck.Query(ctx, fmt.Sprintf(d.generator, scale)); err != nil {
			return err
		}
		tables, err := duck.Query(ctx, "SELECT table_name FROM duckdb_tables()")
		if err != nil {
			return err
		}
		for _, row := range tables.Rows {
			d.files = append(d.files, file{name: row[0], query: "FROM " + engine.Identifier(row[0])})
		}
	}
	for _, f := range d.files {
		format := cmp.Or(strings.TrimPrefix(filepath.Ext(f.name), "."), "parquet")
		path := filepath.Join(scratch, "tables", strings.TrimSuffix(f.name, "."+format)+"."+format)
		options := strings.TrimSuffix("FORMAT "+format+", "+f.options, ", ")
		if _, err := duck.Query(ctx, fmt.Sprintf("COPY (%s) TO %s (%s)", f.query, engine.Literal(path), options)); err != nil {
			return err
		}
	}
	return nil
}

// duckDBOver returns DuckDB with a view for each Parquet file in dir.
func duckDBOver(dir string, threads int) (*engine.DuckDB, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	setup := duckDBSettings(threads)
	for _, file := range files {
		if table, ok := strings.CutSuffix(file.Name(), ".parquet"); ok {
			setup = append(setup, fmt.Sprintf("CREATE VIEW %s AS SELECT * FROM read_parquet(%s)",
				engine.Identifier(table), engine.Literal(filepath.Join(dir, file.Name()))))
		}
	}
	return engine.NewDuckDB(setup...), nil
}

// duckDBSettings makes DuckDB divide integers and sort NULLs as PostgreSQL does.
func duckDBSettings(threads int) []string {
	return []string{
		fmt.Sprintf("SET threads = %d", threads),
		"SET integer_division = true",
		"SET default_null_order = 'nulls_last_on_asc_first_on_desc'",
	}
}
