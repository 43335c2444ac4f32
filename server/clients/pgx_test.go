//go:build clients

package clients

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

func TestPgx(t *testing.T) {
	winnow, postgres := twins(t, readFile(t, "drivers/setup.sql"))
	same(t, withPgx(t, winnow), withPgx(t, postgres))
}

func withPgx(t *testing.T, d database) string {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	conn, err := pgx.Connect(ctx, d.url())
	must(err)
	defer func() { must(conn.Close(ctx)) }()
	var out strings.Builder
	show := func(sql string, args ...any) {
		rows, _ := conn.Query(ctx, sql, args...)
		values, err := pgx.CollectRows(rows, pgx.RowToMap)
		must(err)
		fmt.Fprintln(&out, values)
	}

	day := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	copied, err := conn.CopyFrom(ctx, pgx.Identifier{"notes"}, []string{"body", "day", "price"},
		pgx.CopyFromRows([][]any{{"a", day, 1.25}, {nil, nil, nil}}))
	must(err)
	var batch pgx.Batch
	batch.Queue("INSERT INTO notes (body) VALUES ($1)", "b")
	batch.Queue("UPDATE notes SET price = $1 WHERE body = ANY ($2)", 7, []string{"b"})
	must(conn.SendBatch(ctx, &batch).Close())
	must(pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		failure := pgx.BeginFunc(ctx, tx, func(nested pgx.Tx) error {
			_, err := nested.Exec(ctx, "INSERT INTO notes (id) VALUES ($1)", 1)
			return err
		})
		e, ok := errors.AsType[*pgconn.PgError](failure)
		if !ok {
			return fmt.Errorf("a duplicate gave %v", failure)
		}
		fmt.Fprintln(&out, copied, e.Code, e.Message)
		return nil
	}))
	must(conn.Ping(ctx))
	show("SELECT id, body, day, price::text FROM notes ORDER BY id")
	show("SELECT small, whole, big, ratio, flag, label, raw, day, moment, span, key, doc, list FROM kinds WHERE whole = $1", 2)
	return out.String()
}
