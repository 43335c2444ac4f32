package pgwire_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/pgwire"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// endless has more rows than any test waits for.
const endless = "SELECT a.n, b.n + c.n AS m FROM numbers a, numbers b, numbers c"

func (f *fixture) cancel(key pgproto3.CancelRequest) { f.dial().send(&key).expect("closed") }

// expectAfterRows is expect for what follows a result that was cut short.
func (p *peer) expectAfterRows(first, rest string) {
	p.t.Helper()
	got := p.next()
	for strings.HasPrefix(got, "row") || strings.HasPrefix(got, "columns") {
		got = p.next()
	}
	if got != first {
		p.t.Fatalf("expected %s, got %s", first, got)
	}
	p.expect(rest)
}

func TestCancel(t *testing.T) {
	f := start(t, nil)
	p := f.login()
	f.cancel(p.key)
	p.query("SELECT").expect("columns; row; SELECT 1; ready I")

	p.query("SELECT * FROM stuck")
	await(t, f.entered)
	f.cancel(pgproto3.CancelRequest{ProcessID: p.key.ProcessID, SecretKey: append([]byte{^p.key.SecretKey[0]}, p.key.SecretKey[1:]...)})
	f.login().query("SELECT").expect("columns; row; SELECT 1; ready I")
	if len(f.left) > 0 {
		t.Fatal("a wrong key cancelled the statement")
	}
	f.cancel(p.key)
	p.expectAfterRows("ERROR 57014", "ready I")

	p.query(endless).expect("columns n:23 m:23")
	f.cancel(p.key)
	p.expectAfterRows("ERROR 57014", "ready I")
}

func TestCancelSparesOtherCursors(t *testing.T) {
	f := start(t, nil)
	p := f.login()
	p.query("BEGIN; DECLARE c CURSOR FOR TABLE numbers; MOVE c; SAVEPOINT s; DECLARE d CURSOR FOR TABLE stuck; MOVE d")
	await(t, f.entered)
	f.cancel(p.key)
	if got := p.receive(); !strings.HasSuffix(got, "ERROR 57014; ready E") {
		t.Fatal(got)
	}
	p.query("ROLLBACK TO s; MOVE ALL c").expect("ROLLBACK; MOVE 4999; ready T")
}

func TestStatementTimeout(t *testing.T) {
	p := start(t, nil).login()
	p.query("SET statement_timeout = '1ms'; SELECT * FROM stuck").expect("SET")
	p.expectAfterRows("ERROR 57014", "ready I")
	p.query("SET LOCAL statement_timeout = 20; SELECT sum(m) FROM (" + endless + ") s").expect("SET")
	p.expectAfterRows("ERROR 57014", "ready I")
}

func TestVanishedClientEndsItsStatement(t *testing.T) {
	f := start(t, nil)
	p := f.login().send(&query{String: "SELECT * FROM stuck"})
	await(t, f.entered)
	p.query("SELECT 'waits in the pipeline'")
	_ = p.socket.Close()
	if cause := pgerror.From(await(t, f.left)); cause.Code != pgerror.ConnectionFailure {
		t.Errorf("the statement ended with %v", cause)
	}
}

func TestMessagesSentDuringAStatementAreKept(t *testing.T) {
	f := start(t, nil)
	// The timeout outlasts the delay after which the server reads ahead.
	p := f.login().query("SET statement_timeout = 300; SELECT * FROM stuck")
	for i := range 100 {
		p.query(fmt.Sprintf("SELECT %d AS i -- %s", i, strings.Repeat("x", 500)))
	}
	p.expect("SET")
	p.expectAfterRows("ERROR 57014", "ready I")
	for i := range 100 {
		p.expect(fmt.Sprintf("columns i:23; row '%d'; SELECT 1; ready I", i))
	}
}

func TestClientThatNeverReadsHoldsUpNoOne(t *testing.T) {
	f := start(t, func(s *pgwire.Server) { s.DrainTimeout = 0 })
	for range 8 {
		f.login().query(endless).expect("columns n:23 m:23")
	}
	f.login().query("SELECT sum(n) FROM numbers").expect("columns sum:20; row '12502500'; SELECT 1; ready I")
	f.Stop()
}

func TestPanicEndsOnlyItsStatement(t *testing.T) {
	f := start(t, nil)
	p := f.login().query("SELECT * FROM broken")
	p.expectAfterRows("ERROR XX000", "ready I")
	p.query("SELECT").expect("columns; row; SELECT 1; ready I")
	f.Stop()
	if log := f.log.String(); !strings.Contains(log, "broken table") || !strings.Contains(log, "hookedSource") {
		t.Errorf("the log lacks the cause or the stack: %s", log)
	}
}

func TestShutdownLetsStatementsFinish(t *testing.T) {
	f := start(t, func(s *pgwire.Server) { s.DrainTimeout = time.Hour })
	released := make(chan struct{})
	f.register("slow", func(ctx context.Context) error {
		f.entered <- struct{}{}
		<-released
		return ctx.Err()
	})
	idle, busy := f.login(), f.login().query("SELECT max(n) FROM slow")
	await(t, f.entered)
	go f.Stop()
	idle.expect("FATAL 57P01; closed")
	close(released)
	busy.expect("columns max:23; row '5000'; SELECT 1; ready I; FATAL 57P01; closed")
}

func TestShutdownStopsStatementsThatLinger(t *testing.T) {
	f := start(t, func(s *pgwire.Server) { s.DrainTimeout = 0 })
	p := f.login().query("SELECT * FROM stuck")
	await(t, f.entered)
	f.Stop()
	p.expectAfterRows("FATAL 57P01", "closed")
}
