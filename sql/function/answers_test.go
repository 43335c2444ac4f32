package function

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// TestAnswers checks lines of the form "query ==> answer". A query is a SELECT of one column without
// that word. An answer is PostgreSQL 15's: the type and each row, or the start of the error.
func TestAnswers(t *testing.T) {
	paths, err := filepath.Glob("testdata/answers/*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no answers: %v", err)
	}
	for _, path := range paths {
		contents, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(contents)) {
			query, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ==> ")
			got := answerOf(query)
			if got != want && (!strings.HasPrefix(want, "ERROR") || !strings.HasPrefix(got, want)) {
				t.Errorf("%s\n got %s\nwant %s", query, got, want)
			}
		}
	}
}

func TestUntranslatablePatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{`(a)\1`, `a(?=b)`, `(?<!a)b`, `\m.`, `a?\M`, `(?b)a`, `[[.space.]]`, `((a{200}){200}){200}`} {
		if got := answerOf("'a' ~ '" + pattern + "'"); !strings.HasPrefix(got, "ERROR 0A000") {
			t.Errorf("%s: %s", pattern, got)
		}
	}
}

// stubSession is an Env with settings in a map.
type stubSession struct {
	Env
	ctx      context.Context
	settings map[string]string
}

func (s stubSession) Context() context.Context { return s.ctx }
func (stubSession) Style() *types.Style        { return nil }
func (stubSession) SearchPath() []string       { return []string{"public"} }

func (s stubSession) Setting(name string) (string, bool) {
	value, ok := s.settings[name]
	return value, ok
}

func (s stubSession) SetSetting(name, value string, _ bool) error {
	s.settings[name] = value
	return nil
}

func TestSessionFunctions(t *testing.T) {
	for query, want := range map[string]string{
		"concat(set_config('a.b', 'x', false), current_setting('a.b'))": "text <xx>",
		"current_setting('a.b', true)":                                  "text <NULL>",
		"current_setting('a.b')":                                        `ERROR 42704: unrecognized configuration parameter "a.b"`,
		"current_schemas(true)":                                         "name[] <{pg_catalog,public}>",
		"pg_typeof('a')":                                                "regtype <unknown>",
		"pg_typeof('a'::char(2))":                                       "regtype <character>",
		"pg_sleep(1e300)":                                               "ERROR 57014: canceling statement due to user request",
		"gen_random_uuid()::text ~ '^.{14}4.{4}[89ab].{16}$'":           "boolean <t>",
	} {
		if got := answerOf(query); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

func answerOf(query string) string {
	column, err := selectColumn(query)
	if err != nil {
		return "ERROR " + string(pgerror.From(err).Code) + ": " + err.Error()
	}
	answer := typeName(column.Type)
	for i := range column.Len {
		text := "NULL"
		if !column.IsNull(i) {
			text = string(types.AppendText(nil, column.Type, column.Value(i), nil))
		}
		answer += " <" + strings.ReplaceAll(text, "\n", `\n`) + ">"
	}
	return answer
}

// selectColumn runs a query in a statement that is already cancelled. It may have VALUES in FROM, with columns x and y.
func selectColumn(query string) (_ *vector.Vector, err error) {
	defer pgerror.Recover(&err)
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	e := treeEvaluator{env: stubSession{ctx: ctx, settings: map[string]string{}}, rows: 1}
	stmt := orPanic(pg_query.Parse("SELECT " + query)).Stmts[0].Stmt.GetSelectStmt()
	if len(stmt.FromClause) > 0 {
		e = e.over(stmt.FromClause[0].GetRangeSubselect().Subquery.GetSelectStmt().ValuesLists)
	}
	return e.eval(stmt.TargetList[0].GetResTarget().Val), nil
}

func orPanic[T any](result T, err error) T {
	panicOn(err)
	return result
}

func panicOn(err error) {
	if err != nil {
		panic(err)
	}
}
