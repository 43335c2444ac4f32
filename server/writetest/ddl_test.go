package writetest

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/storage/table"
)

func inDatabase(url, name string) string { return strings.Replace(url, "/postgres?", "/"+name+"?", 1) }

const everyKind = `
	CREATE SCHEMA s;
	CREATE TABLE s.parent (id serial PRIMARY KEY, gone int, name text CHECK (name <> ''));
	CREATE UNIQUE INDEX ON s.parent (lower(name));
	CREATE TABLE child (id int GENERATED ALWAYS AS IDENTITY, parent int REFERENCES s.parent ON DELETE CASCADE);
	INSERT INTO s.parent (name) VALUES ('a'), ('b');
	INSERT INTO child (parent) VALUES (1), (2);
	CREATE VIEW v AS SELECT name FROM s.parent;
	CREATE MATERIALIZED VIEW m AS SELECT count(*) FROM child;
	ALTER TABLE s.parent DROP gone, ADD added bytea DEFAULT '\xff00';
	ALTER TABLE s.parent RENAME name TO label;
	COMMENT ON TABLE child IS 'kept';
	CREATE SEQUENCE counter;
	SELECT setval('counter', 41);
	CREATE TEMP TABLE scratch AS SELECT 1`

func checkEveryKind(t *testing.T, url string) {
	c := connect(t, url)
	c.expect("SELECT * FROM s.parent ORDER BY id", `1,a,\xff00 2,b,\xff00`)
	c.expect("SELECT name, m.count FROM v, m ORDER BY 1", "a,2 b,2")
	c.expect("INSERT INTO s.parent (label) VALUES ('A')", "23505")
	c.expect("INSERT INTO s.parent (label) VALUES ('')", "23514")
	c.expect("INSERT INTO child (parent) VALUES (1) RETURNING id > 2", "t")
	c.expect("DELETE FROM s.parent WHERE id = 1; SELECT parent FROM child", "2")
	c.expect("SELECT nextval('counter')", "42")
	c.expect("DROP TABLE s.parent", "2BP01")
	c.expect("SELECT obj_description('child'::regclass)", "kept")
	c.expect("SELECT count(*) FROM pg_class WHERE relname IN ('scratch', 'unfinished')", "0")
	c.expect("SELECT * FROM child", "2,2")
	connect(t, inDatabase(url, "other")).expect("SELECT * FROM child", "42P01")
}

func TestCatalogSurvivesRestart(t *testing.T) {
	options := servertest.Options{Storage: table.Options{Dir: t.TempDir()}}
	server := startServer(t, options)
	c := connect(t, server.URL())
	c.run(everyKind)
	c.run("CREATE DATABASE other")
	c.run("SELECT nextval('child_id_seq')")
	server.Stop()
	url := startServer(t, options).URL()
	connect(t, url).expect("SELECT last_value FROM child_id_seq", "3")
	checkEveryKind(t, url)
}

func TestCatalogSurvivesKill(t *testing.T) {
	dir := t.TempDir()
	server := serve(t, dir)
	c := connect(t, server.url)
	c.run(everyKind)
	c.run("CREATE DATABASE other")
	c.run("BEGIN; CREATE TABLE unfinished (a serial); DROP TABLE child CASCADE; ALTER SEQUENCE counter RESTART")
	server.kill()
	server = serve(t, dir)
	checkEveryKind(t, server.url)
}

// TestStatementWaitsForDDL has one transaction hold what a statement of another needs, and then end.
func TestStatementWaitsForDDL(t *testing.T) {
	for _, test := range []struct{ first, second, ifCommitted, ifRolledBack string }{
		{"DROP TABLE t", "SELECT * FROM t", "42P01", "1"},
		{"ALTER TABLE t ADD b int DEFAULT 2", "SELECT * FROM t", "1,2", "1"},
		{"ALTER TABLE t ALTER a TYPE text USING a + 5", "SELECT * FROM t", "6", "1"},
		{"ALTER TABLE t RENAME TO old; CREATE TABLE t AS SELECT 9 AS a", "SELECT * FROM t", "9", "1"},
		{"TRUNCATE t", "SELECT count(*) FROM t", "0", "1"},
		{"CREATE UNIQUE INDEX ON t (a)", "INSERT INTO t VALUES (1)", "23505", "INSERT 0 1"},
		{"INSERT INTO t VALUES (1)", "CREATE UNIQUE INDEX ON t (a)", "23505", "CREATE INDEX"},
		{"INSERT INTO t VALUES (NULL)", "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; ALTER TABLE t ALTER a SET NOT NULL", "23502", "ALTER TABLE"},
		{"INSERT INTO t VALUES (2)", "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; ALTER TABLE t ALTER a TYPE int8; COMMIT; SELECT sum(a) FROM t", "3", "1"},
		{"CREATE TABLE n ()", "CREATE TABLE n ()", "42P07", "CREATE TABLE"},
		{"CREATE TABLE n AS SELECT 1", "CREATE TABLE IF NOT EXISTS n AS SELECT 2; TABLE n", "1", "2"},
		{"CREATE SCHEMA n", "CREATE SCHEMA n", "42P06", "CREATE SCHEMA"},
		{"CREATE INDEX one ON t (a)", "CREATE INDEX two ON t (a); DROP INDEX one, two", "DROP INDEX", "42704"},
		{"CREATE VIEW v AS TABLE t", "DROP TABLE t", "2BP01", "DROP TABLE"},
		{"CREATE TABLE s.n ()", "DROP SCHEMA s", "2BP01", "DROP SCHEMA"},
		{"DROP SCHEMA s", "CREATE TABLE s.n ()", "3F000", "CREATE TABLE"},
		{"LOCK t IN SHARE MODE", "DELETE FROM t", "DELETE 1", "DELETE 1"},
	} {
		for end, want := range map[string]string{"COMMIT": test.ifCommitted, "ROLLBACK": test.ifRolledBack} {
			server := startServer(t, servertest.Options{})
			first, second := connect(t, server.URL()), connect(t, server.URL())
			first.run("CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 AS a")
			first.run("BEGIN; " + test.first)
			done := second.blocked(server, test.second)
			first.run(end)
			if got := <-done; got != want {
				t.Errorf("%s, after %s and %s: got %s, want %s", test.second, test.first, end, got, want)
			}
			server.Stop()
		}
	}
}

func TestLocksThatDoNotWait(t *testing.T) {
	url := startServer(t, servertest.Options{}).URL()
	first, second := connect(t, url), connect(t, url)
	first.run("CREATE TABLE t AS SELECT 1 AS a; CREATE MATERIALIZED VIEW m AS TABLE t; CREATE UNIQUE INDEX ON m (a)")
	first.run("BEGIN; CREATE TABLE hidden (); CREATE INDEX ON t (a); UPDATE t SET a = 2; REFRESH MATERIALIZED VIEW CONCURRENTLY m")
	second.expect("SELECT * FROM t, m", "1,1")
	second.expect("SELECT * FROM hidden", "42P01")
	second.expect("SET LOCAL lock_timeout = 1; DROP TABLE t", "55P03")
	second.expect("BEGIN; LOCK t NOWAIT", "55P03")
	second.expect("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "1")
	first.run("COMMIT")
	second.expect("SELECT * FROM t, m WHERE t.a = 1", "1,1")
	second.expect("COMMIT; SELECT * FROM t, m WHERE t.a = 2", "2,2")
	second.expect("BEGIN ISOLATION LEVEL SERIALIZABLE", "0A000")
}

// TestRacingDDL has sessions create, fill, change and drop the same few tables. Only expected errors may come of it.
func TestRacingDDL(t *testing.T) {
	url := startServer(t, servertest.Options{}).URL()
	statements := []string{
		"CREATE TABLE IF NOT EXISTS %s (id serial PRIMARY KEY, a int)", "INSERT INTO %s (a) VALUES (1), (2)",
		"CREATE OR REPLACE VIEW %[1]s_v AS SELECT id FROM %[1]s", "CREATE INDEX ON %s (a)", "SELECT count(*) FROM %s_v",
		"ALTER TABLE %s ADD IF NOT EXISTS b int DEFAULT 1", "UPDATE %s SET a = 3 WHERE a = 1", "ALTER TABLE %s ALTER a TYPE bigint", "VACUUM ANALYZE %s",
		"ALTER TABLE %s DROP IF EXISTS b", "TRUNCATE %s RESTART IDENTITY", "DROP TABLE IF EXISTS %s CASCADE", "SELECT sum(a) FROM %s",
	}
	var sessions sync.WaitGroup
	for n := range 4 {
		c := connect(t, url)
		sessions.Go(func() {
			for i := range 200 {
				sql := fmt.Sprintf(statements[i*(n+1)%len(statements)], []string{"x", "y"}[i/7%2])
				if err := c.Exec(t.Context(), sql).Close(); err != nil && stateOf(err) != "42P01" && stateOf(err) != "40P01" {
					t.Errorf("%s: %v", sql, err)
				}
			}
		})
	}
	sessions.Wait()
}

func TestTemporaryTablesBelongToOneSession(t *testing.T) {
	server := startServer(t, servertest.Options{})
	first, second := connect(t, server.URL()), connect(t, server.URL())
	first.run("CREATE TEMP TABLE t (a serial); CREATE VIEW v AS TABLE t")
	second.expect("SELECT * FROM t", "42P01")
	second.expect(fmt.Sprintf("SELECT * FROM pg_temp_%d.t", first.PID()), "0A000")
	second.expect("CREATE TEMP TABLE t AS SELECT 5; TABLE t", "5")
	second.expect(fmt.Sprintf("SELECT pg_terminate_backend(%d, 60000)", first.PID()), "t")
	if schema := server.Catalog.Snapshot().SchemaNamed(catalog.DefaultDatabaseOID, fmt.Sprint("pg_temp_", first.PID())); schema != nil {
		t.Errorf("schema %s has outlived its session", schema.Name)
	}
	second.expect("TABLE t", "5")
}

func TestDatabases(t *testing.T) {
	url := startServer(t, servertest.Options{}).URL()
	c := connect(t, url)
	c.run("CREATE DATABASE one TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'")
	c.expect("CREATE DATABASE one", "42P04")
	c.expect("CREATE DATABASE two LOCALE 'en_US'", "0A000")
	c.expect("DROP DATABASE postgres", "55006")
	c.run("ALTER DATABASE one RENAME TO two")
	other := connect(t, inDatabase(url, "two"))
	other.expect("CREATE TABLE t AS SELECT current_database(); TABLE t", "two")
	c.expect("TABLE t", "42P01")
	c.run("DROP DATABASE two WITH (FORCE)")
	c.expect("DROP DATABASE two", "3D000")
	if _, err := pgconn.Connect(t.Context(), inDatabase(url, "two")); err == nil || stateOf(err) != "3D000" {
		t.Errorf("connecting to a dropped database: %v", err)
	}
}

func TestTablesOverFiles(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "events.parquet")
	c := connect(t, startServer(t, servertest.Options{Paths: []string{dir}, AllowPaths: []string{dir}}).URL())
	write := func(query string) { c.run(fmt.Sprintf("COPY (%s) TO '%s' (FORMAT parquet)", query, path)) }
	foreign := func(name, columns string) string {
		return fmt.Sprintf("CREATE FOREIGN TABLE %s (%s) SERVER parquet OPTIONS (path '%s')", name, columns, path)
	}
	write(`SELECT 1 AS id, 'a' AS "Kind"`)
	c.run(foreign("inferred", ""))
	c.run(foreign("declared", "kind text, id numeric(3,1)"))
	c.run(fmt.Sprintf("CREATE VIEW by_name AS TABLE events; CREATE VIEW by_path AS SELECT * FROM read_parquet('%s')", path))
	c.expect(foreign("bad", "nosuch int"), "42703")
	c.expect(foreign("bad", "id date"), "42804")
	c.expect(foreign("bad", "id int CHECK (id > 0)"), "0A000")
	c.expect("CREATE TABLE events ()", "42P07")
	c.expect("DROP TABLE events", "42809")
	c.expect("CREATE TABLE shaped (LIKE events); INSERT INTO shaped TABLE inferred; SELECT \"Kind\" FROM shaped", "a")

	write(`SELECT true AS added, 'b' AS "Kind", 2::bigint AS id`)
	for _, name := range []string{"inferred", "by_name", "by_path"} {
		c.expect("TABLE "+name, "2,b")
	}
	c.expect("ALTER TABLE declared RENAME kind TO sort; SELECT sort, id FROM declared", "b,2.0")
	write("SELECT 3 AS id")
	for _, name := range []string{"inferred", "by_name", "by_path"} {
		c.expect("TABLE "+name, "42703")
	}
	c.run("DROP FOREIGN TABLE inferred; DROP TABLE declared")
}

func TestOlderSnapshotNeverSeesARewrittenTableAsEmpty(t *testing.T) {
	server := startServer(t, servertest.Options{})
	a, b := connect(t, server.URL()), connect(t, server.URL())
	b.run("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int); INSERT INTO t VALUES (1), (2), (3)")
	for _, rewrite := range []string{"REINDEX TABLE t", "VACUUM FULL t", "CLUSTER t USING t_pkey"} {
		for _, use := range []string{"SELECT count(*) FROM t", "UPDATE t SET id = 1 WHERE id = 1"} {
			a.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT * FROM other")
			b.run(rewrite)
			a.expect(use, "40001")
			a.run("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ")
			a.expect("SELECT count(*) FROM t", "3")
			a.run("COMMIT")
		}
	}
}

func TestAnOlderSnapshotFindsRowsThatAnIndexBuilderDeleted(t *testing.T) {
	server := startServer(t, servertest.Options{})
	reader, builder := connect(t, server.URL()), connect(t, server.URL())
	builder.run("CREATE TABLE t AS SELECT g AS k FROM generate_series(1, 10) g")
	reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	builder.expect("DELETE FROM t WHERE k = 3; CREATE UNIQUE INDEX ON t (k); SELECT count(*) FROM t WHERE k = 3", "0")
	reader.expect("SELECT count(*) FROM t WHERE k = 3", "1")
}
