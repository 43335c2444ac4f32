package binder

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/memtable"
)

// testEnv answers what binding asks of a session.
type testEnv struct{ function.Env }

func (testEnv) Context() context.Context { return context.Background() }
func (testEnv) Style() *types.Style      { return nil }
func (testEnv) Database() string         { return "postgres" }
func (testEnv) SearchPath() []string     { return []string{"public"} }

// testCatalog holds the empty tables of schema public.
type testCatalog map[string]*catalog.Table

func (c testCatalog) Table(_ context.Context, schema, name string) (*catalog.Table, error) {
	if schema != "" && schema != "public" {
		return nil, nil
	}
	return c[name], nil
}

// ReadFiles returns a table with the columns of t, and a name that shows what was asked for.
func (c testCatalog) ReadFiles(_ context.Context, function string, paths []string, options map[string]string) (*catalog.Table, error) {
	return &catalog.Table{Name: fmt.Sprint(function, paths, options), Source: c["t"].Source}, nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// loadSchema returns options whose catalog has the tables of a file of CREATE TABLE statements.
func loadSchema(path string) Options {
	tables := testCatalog{}
	opts := Options{Catalog: tables, Env: testEnv{}, AllowParams: true}
	b := newBinder(context.Background(), opts)
	for i, stmt := range must(parser.ParseFull(string(must(os.ReadFile(path))))) {
		create := stmt.Node.GetCreateStmt()
		var columns []storage.Column
		for _, element := range create.TableElts {
			def := element.GetColumnDef()
			columns = append(columns, storage.Column{Name: def.Colname, Type: must(b.typeName(def.TypeName))})
		}
		name := create.Relation.Relname
		tables[name] = &catalog.Table{OID: uint32(i + 1), Schema: "public", Name: name, Source: memtable.FromRows(columns, nil, 0)}
	}
	return opts
}

// bindText binds one statement, and checks that its plan is well formed.
func bindText(t *testing.T, sql string, opts Options) (*plan.Query, error) {
	t.Helper()
	stmts, err := parser.ParseFull(sql)
	if err != nil {
		return nil, err
	}
	q, err := Bind(t.Context(), stmts[0].Node, opts)
	if err == nil {
		for _, fault := range faultsOf(q) {
			t.Errorf("%.200s: %s", sql, fault)
		}
	}
	return q, err
}
