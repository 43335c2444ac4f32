package pgwire_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/server/pgwire"
)

const (
	version30  = 3 << 16
	sslRequest = 1234<<16 | 5679
	gssRequest = 1234<<16 | 5680
)

func TestStartup(t *testing.T) {
	f := start(t, nil)
	asPostgres := func(fields ...string) []byte { return startup(version30, append(fields, "user", "postgres")...) }
	for _, c := range []struct {
		packet []byte
		want   string
	}{
		{asPostgres(), "server_version=15."},
		{asPostgres("client_encoding", "'utf-8'", "DateStyle", "ISO"), "client_encoding=UTF8; DateStyle=ISO, MDY"},
		{asPostgres("options", `-c application-name=a\ b --TimeZone=UTC`), "application_name=a b;"},
		{asPostgres("application_name", "wins", "options", "-capplication_name=loses"), "application_name=wins"},
		{startup(version30|9999, "user", "postgres"), "version 30000 []; AuthenticationOk"},
		{asPostgres("_pq_.new", "1"), "version 30000 [_pq_.new]; AuthenticationOk"},
		{startup(2<<16, "user", "postgres"), "FATAL 0A000; closed"},
		{startup(version30, "database", "postgres"), "FATAL 28000; closed"},
		{asPostgres("database", "other"), "FATAL 3D000; closed"},
		{asPostgres("missing", "1"), "FATAL 42704; closed"},
		{asPostgres("client_encoding", "LATIN1"), "FATAL 0A000; closed"},
		{asPostgres("replication", "database"), "FATAL 0A000; closed"},
		{asPostgres("options", "-x"), "FATAL 42601; closed"},
		{packet(version30, "user\x00postgres"), "FATAL 08P01; closed"},
		{packet(version30, ""), "FATAL 08P01; closed"},
		{[]byte("GET "), "FATAL 08P01; closed"},
	} {
		p := f.dial()
		p.write(c.packet)
		if got := p.receive(); !strings.Contains(got, c.want) {
			t.Errorf("%q: expected %s, got %s", c.packet, c.want, got)
		}
	}
}

func TestResetReturnsToStartupValue(t *testing.T) {
	p := start(t, nil).dial()
	p.write(startup(version30, "user", "postgres", "application_name", "first"))
	p.receive()
	p.query("SET application_name = 'second'").expect("SET; application_name=second; ready I")
	p.query("DISCARD ALL").expect("DISCARD ALL; application_name=first; ready I")
}

func TestEncryptionIsRefusedOnceEach(t *testing.T) {
	f := start(t, nil)
	for want, last := range map[string][]byte{"AuthenticationOk": startup(version30, "user", "postgres"), "FATAL 0A000": packet(sslRequest, "")} {
		p := f.dial()
		for _, request := range []uint32{gssRequest, sslRequest} {
			p.write(packet(request, ""))
			var answer [1]byte
			if _, err := io.ReadFull(p.socket, answer[:]); err != nil || answer[0] != 'N' {
				t.Fatalf("got %q, %v", answer, err)
			}
		}
		p.write(last)
		p.expect(want)
	}
}

func TestSilentClientIsDroppedBeforeLogin(t *testing.T) {
	start(t, func(s *pgwire.Server) { s.LoginTimeout = time.Millisecond }).dial().expect("closed")
}

func TestConnectionLimit(t *testing.T) {
	f := start(t, func(s *pgwire.Server) { s.MaxConnections = 1 })
	first, second := f.login(), f.dial()
	second.write(startup(version30, "user", "postgres"))
	second.expect("FATAL 53300; closed")
	first.write([]byte("X\x00\x00\x00\x04"))
	first.expect("closed")
	f.login()
}

func TestListenRefusesOtherThanLoopback(t *testing.T) {
	var server *pgwire.Server
	start(t, func(s *pgwire.Server) { server = s })
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := server.Listen(address); err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
