package binder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// description is what a client learns by preparing a statement.
type description struct {
	results []plan.Result
	params  []types.Type
	err     *pgerror.Error
}

func (d description) String() string {
	if d.err != nil {
		return fmt.Sprintf("%s at %d: %s", d.err.Code, d.err.Position, d.err.Message)
	}
	var parts []string
	for _, r := range d.results {
		part := fmt.Sprint(r.Name, " ", r.Type)
		if r.TableOID != 0 {
			part += fmt.Sprint(" #", r.Attribute)
		}
		parts = append(parts, part)
	}
	for i, t := range d.params {
		parts = append(parts, fmt.Sprintf("$%d %s", i+1, t))
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func describe(t *testing.T, sql string, opts Options) description {
	t.Helper()
	q, err := bindText(t, sql, opts)
	if err != nil {
		return description{err: pgerror.From(err)}
	}
	return description{results: q.Results, params: q.Params}
}

// eachLine answers a command whose input is one statement a line with one line for each.
func eachLine(d *datadriven.TestData, answer func(sql string) description) string {
	var out strings.Builder
	for sql := range strings.SplitSeq(d.Input, "\n") {
		fmt.Fprintln(&out, answer(sql))
	}
	return out.String()
}

// TestDescribe checks names, types, table columns (#n) and errors. The command "describe"
// holds PostgreSQL's answers, and "differs" those that are winnow's own.
func TestDescribe(t *testing.T) {
	opts := loadSchema("testdata/schema.sql")
	datadriven.Walk(t, "testdata/describe", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			return eachLine(d, func(sql string) description { return describe(t, sql, opts) })
		})
	})
}

// TestDescribeAgreesWithPostgres runs the same files on the PostgreSQL 15 whose URL is in WINNOW_TEST_POSTGRES.
// With -rewrite it records that server's answers.
func TestDescribeAgreesWithPostgres(t *testing.T) {
	url := os.Getenv("WINNOW_TEST_POSTGRES")
	if url == "" {
		t.Skip("WINNOW_TEST_POSTGRES is not set")
	}
	conn := must(pgconn.Connect(t.Context(), url))
	defer func() { _ = conn.Close(t.Context()) }()
	// Nothing is committed, so the tables go with the connection.
	run := func(sql string) { must(conn.Exec(t.Context(), sql).ReadAll()) }
	run("BEGIN;" + string(must(os.ReadFile("testdata/schema.sql"))) + "SAVEPOINT ready")
	datadriven.Walk(t, "testdata/describe", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "differs" {
				return d.Expected
			}
			return eachLine(d, func(sql string) description {
				defer run("ROLLBACK TO ready")
				return describeInPostgres(t, conn, sql)
			})
		})
	})
}

func describeInPostgres(t *testing.T, conn *pgconn.PgConn, sql string) (d description) {
	stmt, err := conn.Prepare(t.Context(), "", sql, nil)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return description{err: &pgerror.Error{Code: pgerror.Code(refusal.Code), Message: refusal.Message, Position: int(refusal.Position)}}
	}
	for _, f := range must(stmt, err).Fields {
		d.results = append(d.results, plan.Result{
			Name: f.Name, Type: types.Type{OID: types.OID(f.DataTypeOID), Mod: f.TypeModifier},
			TableOID: f.TableOID, Attribute: int16(f.TableAttributeNumber),
		})
	}
	for _, oid := range stmt.ParamOIDs {
		d.params = append(d.params, types.Of(types.OID(oid)))
	}
	return d
}

func TestPlans(t *testing.T) {
	opts := loadSchema("testdata/schema.sql")
	datadriven.Walk(t, "testdata/plan", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			q := must(bindText(t, d.Input, opts))
			return plan.Format(q.Root, q.Meta)
		})
	})
}

func TestTPCHBindsAlikeByBothRoutes(t *testing.T) {
	opts := loadSchema("testdata/tpch.sql")
	paths := must(filepath.Glob("../../testdata/tpch/q*.sql"))
	if len(paths) != 22 {
		t.Fatalf("found %d queries", len(paths))
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			sql := string(must(os.ReadFile(path)))
			full := must(bindText(t, sql, opts))
			fast := must(Bind(t.Context(), must(parser.Parse(sql))[0].Node, opts))
			if got, want := plan.Format(fast.Root, fast.Meta), plan.Format(full.Root, full.Meta); got != want {
				t.Errorf("the first route gives\n%s\nand the second\n%s", got, want)
			}
		})
	}
}

func TestPlansGrowLinearly(t *testing.T) {
	opts := loadSchema("testdata/schema.sql")
	nested := func(format string) string {
		e := "ok"
		for range 60 {
			e = fmt.Sprintf(format, e)
		}
		return e
	}
	for name, e := range map[string]string{
		"between":   nested("(%s BETWEEN SYMMETRIC false AND ok)"),
		"nullif":    nested("nullif(%s, false)"),
		"case":      nested("CASE %s WHEN true THEN false WHEN false THEN true END"),
		"in":        nested("(%s IN (ok, NOT ok))"),
		"any":       nested("(%s < ANY (ARRAY[ok, true]))"),
		"row":       nested("((%s, 1) < (ok, 2))"),
		"long list": "i2 IN (" + strings.Repeat("1, 2.5, ", 50_000) + "NULL)",
	} {
		t.Run(name, func(t *testing.T) {
			budget := 20 * len(e)
			plan.VisitExprs(must(bindText(t, "SELECT "+e+" FROM kinds", opts)).Root, func(e *expr.Expr) {
				if e.Any(func(*expr.Expr) bool { budget--; return budget < 0 }) {
					t.Error("the expression has many more nodes than its text has bytes")
				}
			})
		})
	}
}

func TestDeclaredParameters(t *testing.T) {
	opts := loadSchema("testdata/schema.sql")
	for _, c := range []struct {
		sql      string
		declared []types.Type
		allow    bool
		want     string
	}{
		{"SELECT $1", nil, false, "42P02 at 8: there is no parameter $1"},
		{"SELECT $1 + 1", []types.Type{types.Int8}, false, "(?column? bigint, $1 bigint)"},
		{"SELECT $1 + $2", []types.Type{{}, types.Int2}, true, "(?column? smallint, $1 smallint, $2 smallint)"},
		{"SELECT $1", []types.Type{types.Unknown, types.Date}, true, "(?column? text, $1 text, $2 date)"},
		{"SELECT 1", []types.Type{{}}, true, "42P18 at 0: could not determine data type of parameter $1"},
	} {
		opts.ParamTypes, opts.AllowParams = c.declared, c.allow
		if got := describe(t, c.sql, opts).String(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.sql, got, c.want)
		}
	}
}

func TestBindArgument(t *testing.T) {
	for text, want := range map[string]string{
		"'41'":       "41",
		"1.5 + 1":    "3",
		"true":       "parameter $2 of type boolean cannot be coerced to the expected type integer",
		"(SELECT 1)": "cannot use subquery in EXECUTE parameter",
		"count(*)":   "aggregate functions are not allowed in EXECUTE parameters",
		"a":          `column "a" does not exist`,
	} {
		node := must(parser.ParseFull("EXECUTE p(" + text + ")"))[0].Node.GetExecuteStmt().Params[0]
		e, err := BindArgument(t.Context(), node, 2, types.Int4, Options{Env: testEnv{}})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(must(expr.Fold(testEnv{}, e)).Word)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
