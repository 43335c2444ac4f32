package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/winnowdb/winnow/bench/engine"
)

// A dataset is a folder of Parquet files that DuckDB writes with its default settings.
type dataset struct {
	name      string
	generator string // DuckDB statement that creates the tables, with %g for the scale.
}

// ensure returns the dataset's folder, generating it if it is missing.
func (d dataset) ensure(ctx context.Context, t *target) (string, error) {
	dir, err := filepath.Abs(filepath.Join(t.dataDir, fmt.Sprintf("%s-sf%g", d.name, t.scale)))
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
	duck := engine.NewDuckDB(
		"SET temp_directory = "+engine.Literal(filepath.Join(scratch, "spill")),
		fmt.Sprintf(d.generator, scale))
	defer duck.Close()
	tables, err := duck.Query(ctx, "SELECT table_name FROM duckdb_tables()")
	if err != nil {
		return err
	}
	for _, row := range tables.Rows {
		file := filepath.Join(scratch, "tables", row[0]+".parquet")
		sql := fmt.Sprintf("COPY %s TO %s (FORMAT parquet)", engine.Identifier(row[0]), engine.Literal(file))
		if _, err := duck.Query(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// duckDBOver returns DuckDB with a view for each Parquet file in dir, set to divide integers and
// sort NULLs as PostgreSQL does.
func duckDBOver(dir string, threads int) (*engine.DuckDB, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	setup := []string{
		fmt.Sprintf("SET threads = %d", threads),
		"SET integer_division = true",
		"SET default_null_order = 'nulls_last_on_asc_first_on_desc'",
	}
	for _, file := range files {
		if table, ok := strings.CutSuffix(file.Name(), ".parquet"); ok {
			setup = append(setup, fmt.Sprintf("CREATE VIEW %s AS SELECT * FROM read_parquet(%s)",
				engine.Identifier(table), engine.Literal(filepath.Join(dir, file.Name()))))
		}
	}
	return engine.NewDuckDB(setup...), nil
}
