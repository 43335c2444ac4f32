package optimizer_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor"
	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/memtable"
)

// testEnv answers what the queries of these tests ask of a session.
type testEnv struct{ function.Env }

func (testEnv) Context() context.Context { return context.Background() }
func (testEnv) Style() *types.Style      { return nil }
func (testEnv) Database() string         { return "postgres" }
func (testEnv) SearchPath() []string     { return []string{"public"} }

type testCatalog struct {
	binder.Catalog
	tables map[string]*catalog.Table
}

func (c testCatalog) Table(_ context.Context, _, name string) (*catalog.Table, error) {
	return c.tables[name], nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// tables holds those of testdata/tables.sql, and a stored one.
var tables = sync.OnceValue(func() testCatalog {
	c := testCatalog{tables: map[string]*catalog.Table{"keyed": keyedTable()}}
	for _, stmt := range must(parser.ParseFull(string(must(os.ReadFile("testdata/tables.sql"))))) {
		create := stmt.Node.GetCreateTableAsStmt()
		q := must(c.bind(create.Query))
		var columns []storage.Column
		for _, result := range q.Results {
			columns = append(columns, storage.Column{Name: result.Name, Type: result.Type})
		}
		rows, _, err := execute(q)
		name := create.Into.Rel.Relname
		c.tables[name] = &catalog.Table{Schema: "public", Name: name, Source: memtable.FromRows(columns, must(rows, err), 10_000)}
	}
	return c
})

func (c testCatalog) bind(node *pg_query.Node) (*plan.Query, error) {
	return binder.Bind(context.Background(), node, binder.Options{Catalog: c, Env: testEnv{}, AllowParams: true})
}

func bind(sql string) (*plan.Query, error) {
	stmts, err := parser.ParseFull(sql)
	if err != nil {
		return nil, err
	}
	return tables().bind(stmts[0].Node)
}

// optimize plans q with the named rules switched from their defaults.
func optimize(q *plan.Query, flipped ...string) (*optimizer.Result, error) {
	var disabled []string
	for _, r := range rules.All() {
		if r.Category != rules.OffByDefault && slices.Contains(flipped, r.Name) {
			disabled = append(disabled, r.Name)
		}
	}
	config, err := rules.NewConfig(disabled, flipped)
	if err != nil {
		return nil, err
	}
	opts := optimizer.Options{Env: testEnv{}, Config: config}
	if config.Enabled()&rules.ObservedRows != 0 {
		unfiltered := must(optimize(q, "runtime_filters")).Query
		_, profile, _ := execute(unfiltered)
		opts.Observed = cost.Observe(unfiltered.Root, profile)
	}
	return optimizer.Optimize(context.Background(), q, opts)
}

func planOf(t testing.TB, sql string, disabled ...string) *optimizer.Result {
	t.Helper()
	q, err := bind(sql)
	if err != nil {
		t.Fatal(err)
	}
	r, err := optimize(q, disabled...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func optionalRules() []string {
	var names []string
	for _, r := range rules.All() {
		if r.Category == rules.OnByDefault {
			names = append(names, r.Name)
		}
	}
	return names
}

func execute(q *plan.Query) ([][]types.Value, plan.Profile, error) {
	rows, err := executor.Start(q, executor.Options{Env: testEnv{}, Budget: memory.NewBudget(1 << 30), Threads: 1, Profile: true})
	if err != nil {
		return nil, nil, err
	}
	var result [][]types.Value
	for {
		batch, err := rows.Next(context.Background())
		if batch == nil || err != nil {
			rows.Close()
			return result, rows.Profile(), err
		}
		for i := range batch.Len {
			row := make([]types.Value, len(batch.Cols))
			for c, col := range batch.Cols {
				row[c] = col.Value(i)
			}
			result = append(result, row)
		}
	}
}

// answer returns the rows of q as text.
func answer(q *plan.Query) ([]string, error) {
	rows, _, err := execute(q)
	lines := make([]string, len(rows))
	for i, row := range rows {
		fields := make([]string, len(row))
		for c, value := range row {
			if fields[c] = "NULL"; !value.Null {
				fields[c] = string(types.AppendText(nil, q.Results[c].Type, value, nil))
			}
		}
		lines[i] = strings.Join(fields, " ")
	}
	return lines, err
}
