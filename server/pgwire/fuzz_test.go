package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/servertest"
)

// fuzzConnection sends the prelude and then each input on a connection of its own. The server must
// bring that to an end, without an internal error. It allows no path, so fuzzed SQL reaches no file.
func fuzzConnection(f *testing.F, prelude []byte) {
	var log lockedText
	server, err := servertest.Start(servertest.Options{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelError}))})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(server.Stop)
	f.Fuzz(func(t *testing.T, input []byte) {
		socket, err := net.Dial("tcp", server.Address)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = socket.Close() }()
		_ = socket.SetDeadline(time.Now().Add(patience))
		// Without this, thousands of closed sockets would use up the ports.
		_ = socket.(*net.TCPConn).SetLinger(0)
		go func() {
			// The server may have closed the connection by now.
			_, _ = socket.Write(slices.Concat(prelude, input))
			_ = socket.(*net.TCPConn).CloseWrite()
		}()
		reply, err := io.ReadAll(io.LimitReader(socket, 1<<20))
		log.Lock()
		defer log.Unlock()
		if errors.Is(err, os.ErrDeadlineExceeded) || bytes.Contains(reply, []byte("\x00CXX000\x00")) {
			t.Fatalf("got %.500q and error %v\n%s", reply, err, log.String())
		}
	})
}

func encoded(f *testing.F, messages ...pgproto3.FrontendMessage) (data []byte) {
	for _, msg := range messages {
		var err error
		if data, err = msg.Encode(data); err != nil {
			f.Fatal(err)
		}
	}
	return data
}

func FuzzStartup(f *testing.F) {
	plain := startup(3<<16, "user", "postgres")
	f.Add(plain)
	f.Add(startup(3<<16|2, "user", "postgres", "database", "postgres", "_pq_.x", "y", "replication", "off",
		"options", `-c search_path=a,"b\ c" --statement-timeout=1s`, "TimeZone", "<+01>-1", "DateStyle", "ISO", "client_encoding", "utf-8"))
	f.Add(slices.Concat(encoded(f, &pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}), plain))
	f.Add(encoded(f, &pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("1234")}))
	fuzzConnection(f, nil)
}

func FuzzMessages(f *testing.F) {
	for _, messages := range [][]pgproto3.FrontendMessage{
		{&pgproto3.Query{String: "BEGIN; DECLARE c SCROLL CURSOR FOR SELECT g, g::text FROM generate_series(1, 5) g; FETCH 2 c"},
			&pgproto3.Execute{Portal: "c", MaxRows: 1}, &pgproto3.Sync{}, &pgproto3.FunctionCall{Function: 1}, &pgproto3.Terminate{}},
		{&pgproto3.Parse{Name: "s", Query: "SELECT $1, $2::numeric[] FROM generate_series(1, 3)", ParameterOIDs: []uint32{23}},
			&pgproto3.Describe{ObjectType: 'S', Name: "s"},
			&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", ParameterFormatCodes: []int16{1, 0},
				Parameters: [][]byte{{0, 0, 0, 7}, []byte("{1.5}")}, ResultFormatCodes: []int16{1}},
			&pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 2}, &pgproto3.Flush{},
			&pgproto3.Execute{Portal: "p"}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Sync{}},
		{&pgproto3.Query{String: "BEGIN; CREATE TABLE t (a int PRIMARY KEY, b text); COPY t FROM STDIN"},
			&pgproto3.CopyData{Data: []byte("1\ta\n2")}, &pgproto3.Flush{}, &pgproto3.CopyData{Data: []byte("\tb\n")}, &pgproto3.CopyDone{},
			&pgproto3.Query{String: "COPY t TO STDOUT (FORMAT binary); COPY t FROM STDIN"}, &pgproto3.CopyFail{Message: "no"}},
	} {
		f.Add(encoded(f, messages...))
	}
	fuzzConnection(f, startup(3<<16, "user", "postgres", "statement_timeout", "1s"))
}
