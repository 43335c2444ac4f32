package writetest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/servertest"
)

func startServer(t *testing.T, options servertest.Options) *servertest.Server {
	t.Helper()
	server, err := servertest.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Stop()
		if used := server.Budget.Used(); used != 0 {
			t.Errorf("%d bytes are still reserved", used)
		}
	})
	return server
}

// client is a session whose failures, unless they are asked for, end the test.
type client struct {
	*pgconn.PgConn
	t *testing.T
}

func connect(t *testing.T, url string) client {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return client{conn, t}
}

// try returns the last statement's rows as "a,b c,d", or its tag if it has no columns, or the SQLSTATE of a failure.
func (c client) try(sql string) string {
	results, err := c.Exec(c.t.Context(), sql).ReadAll()
	if err != nil {
		return stateOf(err)
	}
	return show(results[len(results)-1])
}

func show(result *pgconn.Result) string {
	if len(result.Rows) == 0 {
		return result.CommandTag.String()
	}
	rows := make([]string, len(result.Rows))
	for i, row := range result.Rows {
		values := make([]string, len(row))
		for k, value := range row {
			values[k] = string(value)
		}
		rows[i] = strings.Join(values, ",")
	}
	return strings.Join(rows, " ")
}

func stateOf(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return err.Error()
}

func (c client) run(sql string) {
	c.t.Helper()
	if err := c.Exec(c.t.Context(), sql).Close(); err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
}

func (c client) expect(sql, want string) {
	c.t.Helper()
	if got := c.try(sql); got != want {
		c.t.Errorf("%s\n got: %s\nwant: %s", sql, got, want)
	}
}

// blocked starts a statement and returns once that waits for a lock. The channel gives what try does.
func (c client) blocked(server *servertest.Server, sql string) <-chan string {
	c.t.Helper()
	store, done := server.Catalog.Store(), make(chan string, 1)
	before := store.LockWaiters()
	go func() { done <- c.try(sql) }()
	for store.LockWaiters() == before {
		select {
		case got := <-done:
			c.t.Fatalf("%s did not wait: %s", sql, got)
		case <-time.After(time.Millisecond):
		}
	}
	return done
}
