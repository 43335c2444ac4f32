package writetest

import (
	"fmt"
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

func TestLocksAreListed(t *testing.T) {
	server := startServer(t, servertest.Options{})
	holder, writer, dropper := connect(t, server.URL()), connect(t, server.URL()), connect(t, server.URL())
	holder.run("CREATE TABLE t AS SELECT 1 AS n")
	holder.run("BEGIN; UPDATE t SET n = 2")
	updated := writer.blocked(server, "UPDATE t SET n = 3")
	dropped := dropper.blocked(server, "DROP TABLE t")
	h, w, d := holder.PID(), writer.PID(), dropper.PID()

	holder.expect("SELECT pid, locktype, mode, granted FROM pg_locks WHERE relation = 't'::regclass AND mode <> 'AccessShareLock' ORDER BY 1, 2", fmt.Sprintf(
		"%d,relation,RowExclusiveLock,t %d,relation,RowExclusiveLock,t %d,tuple,ExclusiveLock,f %d,relation,AccessExclusiveLock,f", h, w, w, d))
	holder.expect("SELECT pg_blocking_pids(pid), cardinality(pg_blocking_pids(pid)) FROM pg_stat_activity ORDER BY pid", fmt.Sprintf("{},0 {%d},1 {%d,%d},2", h, h, w))
	holder.expect("SELECT pid, wait_event FROM pg_stat_activity WHERE wait_event_type = 'Lock' ORDER BY pid", fmt.Sprintf("%d,tuple %d,relation", w, d))
	holder.run("COMMIT")
	<-updated
	<-dropped
	holder.expect("SELECT count(*) FROM pg_locks WHERE pid <> pg_backend_pid()", "0")
}

func TestStatementsAndCursorsAreListed(t *testing.T) {
	server := startServer(t, servertest.Options{})
	c := connect(t, server.URL())
	c.run("PREPARE q (int, text) AS SELECT $1")
	if _, err := c.Prepare(t.Context(), "wire", "SELECT 1", nil); err != nil {
		t.Fatal(err)
	}
	c.expect("SELECT name, statement, parameter_types, from_sql, prepare_time <= now() FROM pg_prepared_statements",
		"q,PREPARE q (int, text) AS SELECT $1,{integer,text},t,t wire,SELECT 1,{},f,t")
	c.expect("DEALLOCATE q; SELECT name FROM pg_prepared_statements", "wire")

	c.run("DECLARE kept SCROLL CURSOR WITH HOLD FOR SELECT 1")
	c.run("BEGIN; DECLARE brief BINARY NO SCROLL CURSOR FOR SELECT 2")
	c.expect("SELECT name, is_holdable, is_binary, is_scrollable FROM pg_cursors", "brief,f,t,f kept,t,f,t")
	c.expect("COMMIT; SELECT statement FROM pg_cursors", "DECLARE kept SCROLL CURSOR WITH HOLD FOR SELECT 1")
	connect(t, server.URL()).expect("SELECT (SELECT count(*) FROM pg_cursors), count(*) FROM pg_prepared_statements", "0,0")
}

func TestStatisticsAreListed(t *testing.T) {
	dir := t.TempDir()
	server := startServer(t, servertest.Options{AllowPaths: []string{dir}})
	c := connect(t, server.URL())
	c.run(`CREATE TABLE t AS SELECT g AS id, 0 AS gone, CASE WHEN g % 4 > 0 THEN 'kind' || g % 5 END AS kind FROM generate_series(1, 1000) g;
		ALTER TABLE t DROP gone; CREATE USER bi`)
	stored := c.try("SELECT pg_database_size('postgres')")
	c.run(fmt.Sprintf("COPY t TO '%[1]s/t.parquet' (FORMAT parquet); CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path '%[1]s/t.parquet')", dir))
	c.expect("SELECT tablename, attname, round(null_frac::numeric, 2), n_distinct FROM pg_stats ORDER BY 1, 2",
		"f,id,0.00,-1 f,kind,0.25,5 t,id,0.00,-1 t,kind,0.25,5")
	c.expect("SELECT pg_relation_size('f') > 0, pg_database_size('postgres') - pg_relation_size('f')", "t,"+stored)
	c.run("GRANT SELECT ON f TO bi")
	connect(t, asUser(server.URL(), "bi")).expect("SELECT DISTINCT tablename FROM pg_stats", "f")
	c.expect("SELECT setting, unit, context FROM pg_settings WHERE name = 'log_min_duration_statement'", "-1,ms,superuser")
}

func TestDatabaseSizeNeedsConnect(t *testing.T) {
	server := startServer(t, servertest.Options{})
	c := connect(t, server.URL())
	c.run("CREATE DATABASE private")
	c.run("CREATE USER bi; REVOKE CONNECT ON DATABASE private FROM PUBLIC")
	bi := connect(t, asUser(server.URL(), "bi"))
	bi.expect("SELECT pg_database_size('private')", "42501")
	bi.expect("SELECT pg_database_size(oid) FROM pg_database", "42501")
	// This is how psql lists the sizes.
	bi.expect(`SELECT datname, CASE WHEN has_database_privilege(datname, 'CONNECT') THEN pg_database_size(datname) ELSE -1 END
		FROM pg_database WHERE datname LIKE 'p%' ORDER BY 1`, "postgres,0 private,-1")
	c.expect("SELECT pg_database_size('private')", "0")
}
