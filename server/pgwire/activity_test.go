package pgwire_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func (f *fixture) loginAs(user string) *peer {
	p := f.dial()
	p.write(startup(version30, "user", user, "database", "postgres"))
	p.receive()
	return p
}

func TestActivityAndSignals(t *testing.T) {
	f := start(t, nil)
	admin := f.connect("")
	exec(t, admin, "CREATE USER ann; CREATE USER bob; CREATE USER keeper IN ROLE pg_signal_backend", "ok")
	p, ann, bob, keeper := f.loginAs("ann"), f.mustConnectAs("ann"), f.mustConnectAs("bob"), f.mustConnectAs("keeper")
	pid := p.key.ProcessID
	const seen = "SELECT concat_ws('|', usename, state, xact_start IS NOT NULL, query) FROM pg_stat_activity WHERE pid = $1"

	p.query("BEGIN").receive()
	ask(t, admin, "ann|idle in transaction|t|BEGIN", seen, pid)
	p.query("TABLE stuck")
	await(t, f.entered)
	ask(t, ann, "ann|active|t|TABLE stuck", seen, pid)
	ask(t, bob, "ann|f|<insufficient privilege>", seen, pid)

	ask(t, bob, "42501", "pg_cancel_backend($1)", pid)
	ask(t, bob, "42501", "pg_terminate_backend($1)", pid)
	ask(t, keeper, "42501", "pg_terminate_backend($1)", admin.PgConn().PID())
	ask(t, ann, "false", "pg_cancel_backend(0)")
	ask(t, ann, "57014", "pg_cancel_backend(pg_backend_pid())")
	ask(t, ann, "true", "pg_cancel_backend($1)", pid)
	p.expect("columns n:23; ERROR 57014; ready E")
	ask(t, ann, "ann|idle in transaction (aborted)|t|TABLE stuck", seen, pid)
	p.query("ROLLBACK").receive()
	ask(t, ann, "ann|idle|f|ROLLBACK", seen, pid)

	ask(t, keeper, "true", "pg_terminate_backend($1, 60000)", pid)
	p.expect("FATAL 57P01; closed")
	ask(t, admin, "0", "SELECT count(*) FROM pg_stat_activity WHERE pid = $1", pid)

	busy := f.loginAs("ann").query("TABLE stuck")
	await(t, f.entered)
	ask(t, ann, "true", "pg_terminate_backend($1)", busy.key.ProcessID)
	busy.expect("columns n:23; FATAL 57P01; closed")
}

func TestCancelBetweenBindAndExecuteStopsNothing(t *testing.T) {
	f := start(t, nil)
	p := f.login()
	p.send(&pgproto3.Parse{Query: "SELECT 1"}, &pgproto3.Bind{}, &pgproto3.Flush{}).expect("ParseComplete; BindComplete")
	f.dial().send(&p.key).expect("closed")
	p.send(&pgproto3.Execute{}, &pgproto3.Sync{}).expect("row '1'; SELECT 1; ready I")
}

func TestIdleTimeouts(t *testing.T) {
	f := start(t, nil)
	f.login().query("SET idle_session_timeout = 1").expect("SET; ready I; FATAL 57P05; closed")
	p := f.login()
	p.query("SET idle_in_transaction_session_timeout = 1").expect("SET; ready I")
	p.query("SELECT pg_sleep(0.02)").receive()
	p.query("BEGIN").expect("BEGIN; ready T; FATAL 25P03; closed")
}

func TestHeldCursorIsFreedWithItsSession(t *testing.T) {
	p := start(t, nil).login()
	p.query("DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT n, repeat('x', 500) FROM numbers ORDER BY n").expect("DECLARE CURSOR; ready I")
	for sql, want := range map[string]int{"MOVE LAST c; MOVE BACKWARD ALL c": 4999, "MOVE ABSOLUTE 4000 c; MOVE ALL c": 1000} {
		p.query(sql).expect(fmt.Sprintf("MOVE 1; MOVE %d; ready I", want))
	}
}
