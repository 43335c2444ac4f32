package pgwire_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/servertest"
)

func TestPathsNeedTheFileRoles(t *testing.T) {
	dir := t.TempDir()
	server, err := servertest.Start(servertest.Options{AllowPaths: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	f, path := &fixture{Server: server, t: t}, "'"+filepath.Join(dir, "a.parquet")+"'"
	admin := f.connect("")
	exec(t, admin, "CREATE USER ann; CREATE USER bob; GRANT CREATE ON SCHEMA public TO ann", "ok")
	ann, bob := f.mustConnectAs("ann"), f.mustConnectAs("bob")
	write := "COPY (SELECT 7 AS n) TO " + path + " (FORMAT parquet)"
	view := "CREATE VIEW v AS SELECT n FROM read_parquet(" + path + "); GRANT SELECT ON v TO bob"

	exec(t, ann, write, "42501")
	exec(t, admin, "GRANT pg_write_server_files TO ann", "ok")
	exec(t, ann, write, "ok")
	exec(t, ann, view, "42501")
	exec(t, ann, "CREATE TABLE t (n int); COPY t FROM "+path+" (FORMAT parquet)", "42501")
	exec(t, admin, "GRANT pg_read_server_files TO ann", "ok")
	exec(t, ann, view, "ok")
	ask(t, bob, "7", "TABLE v")
	exec(t, admin, "REVOKE pg_read_server_files FROM ann", "ok")
	ask(t, bob, "42501", "TABLE v")
}

func TestErrorShowsNoRowToOneWhoMayNotRead(t *testing.T) {
	f := start(t, nil)
	exec(t, f.connect(""), "CREATE USER ann; CREATE TABLE t (a int NOT NULL, b text); INSERT INTO t VALUES (1, 'x'); GRANT UPDATE ON t TO ann", "ok")
	for user, shown := range map[string]bool{"postgres": true, "ann": false} {
		_, err := f.mustConnectAs(user).Exec(t.Context(), "UPDATE t SET a = NULL")
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "23502" || (e.Detail != "") != shown {
			t.Errorf("%s got %#v", user, err)
		}
	}
}

func TestCopyShowsItsProgress(t *testing.T) {
	f := start(t, nil)
	admin, p := f.connect(""), f.login()
	exec(t, admin, "CREATE TABLE t (a int)", "ok")
	p.query("COPY t FROM STDIN").next()
	ask(t, admin, "t COPY FROM PIPE", "SELECT concat_ws(' ', relid::regclass, command, type) FROM pg_stat_progress_copy")
	p.send(&pgproto3.CopyData{Data: []byte("1\n")}, &pgproto3.CopyDone{}).expect("COPY 1; ready I")
	ask(t, admin, "0", "SELECT count(*) FROM pg_stat_progress_copy")
}
