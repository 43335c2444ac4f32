package writetest

import (
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/servertest"
)

// send starts a query, and reads nothing.
func (c client) send(sql string) {
	c.t.Helper()
	c.Frontend().Send(&pgproto3.Query{String: sql})
	if err := c.Frontend().Flush(); err != nil {
		c.t.Fatal(err)
	}
}

// outcome reads up to an error's SQLSTATE, or else the end of the round trip or of the connection.
func (c client) outcome() string {
	for {
		switch msg, err := c.Frontend().Receive(); msg := msg.(type) {
		case *pgproto3.ErrorResponse:
			return msg.Code
		case *pgproto3.ReadyForQuery:
			return "ready"
		default:
			if err != nil {
				return "closed"
			}
		}
	}
}

func TestStuckClientLetsGo(t *testing.T) {
	t.Parallel()
	const endless = "SELECT * FROM (SELECT g FROM generate_series(1, 50000) g ORDER BY -g) a, generate_series(1, 1000000)"
	hangUp := func(c client) { _ = c.Conn().Close() }
	cancel := func(c client) {
		// By then the server waits for the client. The outcome is the same if it does not.
		time.Sleep(300 * time.Millisecond)
		_ = c.CancelRequest(t.Context())
	}
	for name, test := range map[string]struct {
		sql  string
		then func(client)
		want string
	}{
		"never reads":                {"SET winnow.send_timeout = 200;" + endless, nil, "closed"},
		"never reads a copy":         {"SET winnow.send_timeout = 200; COPY (" + endless + ") TO STDOUT", nil, "closed"},
		"never reads, and times out": {"SET statement_timeout = 700;" + endless, nil, "57014"},
		"a copy times out":           {"SET statement_timeout = 700; COPY (" + endless + ") TO STDOUT", nil, "57014"},
		"never reads, and cancels":   {endless, cancel, "57014"},
		"vanishes from a result":     {endless, hangUp, "closed"},
		"vanishes from a statement":  {"SELECT pg_sleep(1000)", hangUp, "closed"},
		"vanishes from a load":       {"COPY t FROM STDIN", hangUp, "closed"},
		"vanishes from a cursor":     {"DECLARE c CURSOR FOR " + endless + "; FETCH c", hangUp, "closed"},
		"idles with a cursor":        {"SET idle_in_transaction_session_timeout = 50; DECLARE c CURSOR FOR " + endless + "; FETCH c", nil, "ready 25P03"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := startServer(t, servertest.Options{})
			stuck, other := connect(t, server.URL()), connect(t, server.URL())
			other.run("CREATE TABLE t (n int PRIMARY KEY); SET winnow.send_timeout = 0; SET lock_timeout = '30s'")
			stuck.run("BEGIN; INSERT INTO t VALUES (1)")
			if stuck.send(test.sql); test.then != nil {
				test.then(stuck)
			}
			other.expect("BEGIN; LOCK t; COMMIT; SELECT count(*) FROM t", "0")
			for deadline := time.Now().Add(time.Minute); server.Budget.Used() != 0; time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%d bytes stay reserved", server.Budget.Used())
				}
			}
			got := stuck.outcome()
			if got == "ready" {
				got += " " + stuck.outcome()
			}
			if got != test.want {
				t.Errorf("the client gets %s, not %s", got, test.want)
			}
		})
	}
}

func TestIdleTimeoutSparesBusyAndIdleSessions(t *testing.T) {
	t.Parallel()
	c := connect(t, startServer(t, servertest.Options{}).URL())
	c.run("SET idle_in_transaction_session_timeout = 20")
	time.Sleep(60 * time.Millisecond)
	c.expect("BEGIN; SELECT pg_sleep(0.06); COMMIT", "COMMIT")
	c.expect("BEGIN; SAVEPOINT s; SELECT 1 / 0", "22012")
	if got := c.outcome(); got != "25P03" {
		t.Errorf("idle in a failed transaction gives %s", got)
	}
}

func TestLockTimeoutEndsEveryWait(t *testing.T) {
	t.Parallel()
	server := startServer(t, servertest.Options{})
	holder, waiter := connect(t, server.URL()), connect(t, server.URL())
	holder.run(`CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0); CREATE VIEW v AS TABLE t;
		CREATE TABLE child (id int REFERENCES t); CREATE TABLE late (id int REFERENCES t INITIALLY DEFERRED); CREATE ROLE r`)
	waiter.run("PREPARE p AS TABLE t; EXECUTE p; SET statement_timeout = '20s'; SET lock_timeout = 5")
	for held, waiting := range map[string][]string{
		"LOCK t": {
			"TABLE t", "TABLE v", "EXECUTE p", "COPY t TO STDOUT", "LOCK t IN ACCESS SHARE MODE; SELECT", "INSERT INTO child VALUES (1)",
			"ANALYZE t", "VACUUM t", "EXPLAIN TABLE t", "CREATE TABLE u (LIKE t)", "CREATE VIEW w AS TABLE t",
		},
		"TABLE t": {"DROP TABLE t CASCADE", "TRUNCATE t CASCADE", "ALTER TABLE t ADD m int", "ALTER TABLE t RENAME TO u", "DROP SCHEMA public CASCADE"},
		"DELETE FROM t": {
			"UPDATE t SET n = 1", "DELETE FROM t", "SELECT FROM t FOR SHARE", "INSERT INTO t VALUES (1)", "CREATE INDEX ON t (n)",
			"INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET n = 2", "INSERT INTO child VALUES (1)", "INSERT INTO late VALUES (1)",
			"MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id WHEN MATCHED THEN DELETE",
		},
		"CREATE TABLE u ()":  {"CREATE TABLE u ()"},
		"ALTER ROLE r LOGIN": {"DROP ROLE r"},
	} {
		holder.run("BEGIN; " + held)
		for _, sql := range waiting {
			waiter.expect(sql, "55P03")
		}
		holder.run("ROLLBACK")
	}
	// The value in force at the commit governs its checks.
	holder.run("BEGIN; DELETE FROM t")
	waiter.expect("BEGIN; SET lock_timeout = 0; INSERT INTO late VALUES (1); SET lock_timeout = 5; COMMIT", "55P03")
}
