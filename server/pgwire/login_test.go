package pgwire_test

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/pgwire"
	"github.com/winnowdb/winnow/server/servertest"
)

// code returns an error's SQLSTATE, or "ok" for none.
func code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	if err != nil {
		return err.Error()
	}
	return "ok"
}

func (f *fixture) connectAs(user, password, options string) (*pgx.Conn, error) {
	address := url.URL{Scheme: "postgres", User: url.UserPassword(user, password), Host: f.Address, Path: "postgres", RawQuery: options}
	conn, err := pgx.Connect(f.t.Context(), address.String())
	if err == nil {
		f.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	}
	return conn, err
}

func (f *fixture) mustConnectAs(user string) *pgx.Conn {
	f.t.Helper()
	conn, err := f.connectAs(user, "", "")
	if err != nil {
		f.t.Fatal(err)
	}
	return conn
}

func exec(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql); code(err) != want {
		t.Fatalf("%s: expected %s, got %v", sql, want, err)
	}
}

func ask(t *testing.T, conn *pgx.Conn, want, sql string, args ...any) {
	t.Helper()
	var got string
	if err := conn.QueryRow(t.Context(), "SELECT ("+sql+")::text", args...).Scan(&got); err != nil {
		got = code(err)
	}
	if got != want {
		t.Errorf("%s: expected %s, got %s", sql, want, got)
	}
}

func TestPasswords(t *testing.T) {
	f := start(t, nil)
	exec(t, f.connect(""), `
		CREATE USER ann PASSWORD 'sesame';
		CREATE USER open;
		CREATE USER accents PASSWORD 'pâté Ⅸ';
		CREATE USER expired PASSWORD 'sesame' VALID UNTIL '2001-01-01';
		CREATE USER current PASSWORD 'sesame' VALID UNTIL 'infinity';
		CREATE ROLE team PASSWORD 'sesame';
		CREATE USER single CONNECTION LIMIT 1;
		CREATE USER hashed PASSWORD
			'SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU='`, "ok")
	for _, c := range [][3]string{
		{"ann", "sesame", "ok"}, {"ann", "barley", "28P01"}, {"ann", "", "28P01"}, {"nobody", "sesame", "28P01"},
		{"open", "", "ok"}, {"accents", "pâté IX", "ok"}, {"hashed", "pencil", "ok"},
		{"expired", "sesame", "28P01"}, {"current", "sesame", "ok"},
		{"team", "sesame", "28000"}, {"team", "barley", "28P01"},
		{"single", "", "ok"}, {"single", "", "53300"},
	} {
		if _, err := f.connectAs(c[0], c[1], ""); code(err) != c[2] {
			t.Errorf("%s with %q: expected %s, got %v", c[0], c[1], c[2], err)
		}
	}
	f.log.Lock()
	defer f.log.Unlock()
	if log := f.log.String(); !strings.Contains(log, "login failed") || strings.Contains(log, "sesame") || strings.Contains(log, "barley") {
		t.Errorf("the log is:\n%s", log)
	}
}

func (f *fixture) challenged(user string) *peer {
	p := f.dial()
	p.write(startup(version30, "user", user, "database", "postgres"))
	p.expect("AuthenticationSASL")
	return p
}

func TestUnknownUserIsChallengedLikeAKnownOne(t *testing.T) {
	f := start(t, nil)
	exec(t, f.connect(""), "CREATE USER ann PASSWORD 'sesame'", "ok")
	salt := func(user string) string {
		p := f.challenged(user).send(&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=abc")})
		msg, err := p.frontend.Receive()
		if err != nil {
			t.Fatal(err)
		}
		_, rest, _ := strings.Cut(string(msg.(*pgproto3.AuthenticationSASLContinue).Data), ",")
		return rest
	}
	if known, unknown := salt("ann"), salt("bob"); len(known) != len(unknown) || unknown != salt("bob") || unknown == salt("eve") {
		t.Errorf("a known user gets %s, and an unknown one %s", known, unknown)
	}
}

func TestMalformedLogin(t *testing.T) {
	f := start(t, nil)
	for _, msg := range []pgproto3.FrontendMessage{
		&pgproto3.Query{String: "SELECT 1"},
		&pgproto3.PasswordMessage{Password: "sesame"},
		&pgproto3.SASLInitialResponse{AuthMechanism: "PLAIN", Data: []byte("n,,n=,r=abc")},
		&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256-PLUS", Data: []byte("p=tls-server-end-point,,n=,r=abc")},
		&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("nonsense")},
	} {
		f.challenged("ann").send(msg).expect("FATAL 08P01")
	}
	p := f.challenged("ann")
	p.write([]byte("p\x7f\x00\x00\x00"))
	p.expect("FATAL 08P01")
}

// distant makes its connections, which are on loopback, report an address that is not.
type distant struct{ net.Listener }

func (l distant) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return distantConn{conn}, err
}

type distantConn struct{ net.Conn }

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestRoleWithoutPasswordNeedsLoopback(t *testing.T) {
	var server *pgwire.Server
	f := start(t, func(s *pgwire.Server) { server = s })
	exec(t, f.connect(""), "CREATE USER ann PASSWORD 'sesame'", "ok")
	listener, err := server.Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stopped := make(chan struct{})
	go func() { server.Serve(t.Context(), distant{listener}); close(stopped) }()
	t.Cleanup(func() { <-stopped })
	f.Address = listener.Addr().String()
	for user, want := range map[string]string{"postgres": "28P01", "ann": "ok"} {
		if _, err := f.connectAs(user, "sesame", ""); code(err) != want {
			t.Errorf("%s: expected %s, got %v", user, want, err)
		}
	}
}

func TestTLS(t *testing.T) {
	certificate, key, err := servertest.WriteCertificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	secure, err := pgwire.LoadTLS(certificate, key)
	if err != nil {
		t.Fatal(err)
	}
	secure.Required = true
	f := start(t, func(s *pgwire.Server) { s.TLS = secure })
	if _, err := f.connectAs("postgres", "", "sslmode=disable"); code(err) != "28000" {
		t.Errorf("in the clear: %v", err)
	}
	exec(t, f.mustConnectAs("postgres"), "CREATE USER ann PASSWORD 'sesame'", "ok")
	for _, binding := range []string{"require", "disable"} {
		conn, err := f.connectAs("ann", "sesame", "sslmode=verify-full&sslrootcert="+url.QueryEscape(certificate)+"&channel_binding="+binding)
		if err != nil {
			t.Fatal(err)
		}
		// The wait lets the server read ahead, and then interrupt that read, in the encrypted stream.
		exec(t, conn, "SELECT pg_sleep(0.1)", "ok")
		ask(t, conn, "TLSv1.3", "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
	}

	// The stream also outlasts a write that waits for its client until the statement is stopped.
	stuck, other := f.mustConnectAs("postgres"), f.mustConnectAs("postgres")
	exec(t, stuck, "CREATE TABLE held ()", "ok")
	exec(t, stuck, "BEGIN; LOCK held; SET LOCAL statement_timeout = 500", "ok")
	unread := stuck.PgConn().Exec(t.Context(), "SELECT repeat('x', 1000) FROM ("+endless+") e")
	exec(t, other, "TABLE held", "ok")
	if err := unread.Close(); code(err) != "57014" {
		t.Errorf("the unread result ends with %v", err)
	}
	exec(t, stuck, "ROLLBACK", "ok")
	ask(t, stuck, "60000", "SELECT boot_val FROM pg_settings WHERE name = 'winnow.send_timeout'")
}

func TestSettingsOfRolesAndDatabases(t *testing.T) {
	f := start(t, nil)
	admin := f.connect("")
	exec(t, admin, `
		CREATE USER ann; CREATE ROLE gone; GRANT gone TO ann;
		ALTER DATABASE postgres SET my.a = 'database'; ALTER DATABASE postgres SET my.b = 'database';
		ALTER ROLE ann SET my.b = 'role'; ALTER ROLE ann SET my.c = 'role'; ALTER ROLE ann SET my.d = 'role';
		ALTER ROLE ann IN DATABASE postgres SET my.c = 'both';
		ALTER ROLE ann SET role = gone; DROP ROLE gone`, "ok")
	conn, err := f.connectAs("ann", "", "my.d=client")
	if err != nil {
		t.Fatal(err)
	}
	exec(t, conn, "SET my.b = 'changed'; RESET ALL", "ok")
	ask(t, conn, "ann database role both client",
		"concat_ws(' ', current_user, current_setting('my.a'), current_setting('my.b'), current_setting('my.c'), current_setting('my.d'))")
	for _, option := range []string{"role=postgres", "session_authorization=postgres"} {
		if _, err := f.connectAs("ann", "", option); code(err) != "42501" {
			t.Errorf("%s: %v", option, err)
		}
	}
	exec(t, conn, "SET SESSION AUTHORIZATION postgres", "42501")
	exec(t, admin, "REVOKE CONNECT ON DATABASE postgres FROM PUBLIC", "ok")
	if _, err := f.connectAs("ann", "", ""); code(err) != "42501" {
		t.Errorf("without CONNECT: %v", err)
	}
}

func TestPasswordIsNotShown(t *testing.T) {
	f := start(t, nil)
	admin, watcher := f.connect(""), f.connect("")
	for _, sql := range []string{
		"CREATE USER ann PASSWORD 'sesame'", "alter /* */ role ann with encrypted\npassword $$sesame$$", "ALTER USER ann PASSWORD sesame",
		"ALTER USER ann PASSWORD 'sesame", "ALTER USER ann PASSWORD 'x' 'sesame'", "CREATE USER bob IDENTIFIED BY 'sesame'",
	} {
		if _, err := admin.Exec(t.Context(), sql); err != nil && strings.Contains(err.Error(), "sesame") {
			t.Errorf("the error is %v", err)
		}
		ask(t, watcher, "true", "SELECT query ILIKE '% ...' AND query NOT LIKE '%sesame%' FROM pg_stat_activity WHERE pid = $1", admin.PgConn().PID())
	}
}
