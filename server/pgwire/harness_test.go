package pgwire_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/server/pgwire"
	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/memtable"
)

// patience turns a hang into a failure. No test that passes waits for it.
const patience = time.Minute

// fixture is a server with these tables, each of one column n:
//
//	numbers  1 to 5000
//	stuck    a scan sends to entered, waits for its context to end, and sends the cause to left
//	broken   a scan panics
type fixture struct {
	*servertest.Server
	t       *testing.T
	entered chan struct{}
	left    chan error
	log     lockedText
}

func start(t *testing.T, adjust func(*pgwire.Server)) *fixture {
	t.Parallel()
	f := &fixture{t: t, entered: make(chan struct{}, 8), left: make(chan error, 8)}
	server, err := servertest.Start(servertest.Options{Adjust: adjust, Log: slog.New(slog.NewTextHandler(&f.log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	f.Server = server
	t.Cleanup(func() {
		server.Stop()
		if used := server.Budget.Used(); used != 0 {
			t.Errorf("%d bytes are still reserved", used)
		}
	})
	f.register("numbers", func(context.Context) error { return nil })
	f.register("broken", func(context.Context) error { panic("broken table") })
	f.register("stuck", func(ctx context.Context) error {
		f.entered <- struct{}{}
		<-ctx.Done()
		f.left <- context.Cause(ctx)
		return context.Cause(ctx)
	})
	return f
}

func (f *fixture) register(name string, beforeScan func(context.Context) error) {
	n := vector.New(types.Int4, 5000)
	for i := range n.Words {
		n.Words[i] = int64(i + 1)
	}
	source := hookedSource{memtable.New([]storage.Column{{Name: "n", Type: types.Int4}}, []*vector.Vector{n}, 1000), beforeScan}
	f.Catalog.Register("public", name, func(context.Context, *catalog.Statement) (storage.Source, error) { return source, nil })
}

type hookedSource struct {
	storage.Source
	beforeScan func(context.Context) error
}

func (s hookedSource) Parts(ctx context.Context) ([]storage.Part, error) {
	if err := s.beforeScan(ctx); err != nil {
		return nil, err
	}
	return s.Source.Parts(ctx)
}

type lockedText struct {
	sync.Mutex
	strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.Builder.Write(p)
}

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(patience):
		t.Fatal("nothing happened")
		panic("unreachable")
	}
}

// peer speaks the protocol message by message.
type peer struct {
	t        *testing.T
	socket   net.Conn
	frontend *pgproto3.Frontend
	key      pgproto3.CancelRequest
}

func (f *fixture) dial() *peer {
	socket, err := net.Dial("tcp", f.Address)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = socket.Close() })
	_ = socket.SetDeadline(time.Now().Add(patience))
	return &peer{t: f.t, socket: socket, frontend: pgproto3.NewFrontend(socket, socket)}
}

func (f *fixture) login() *peer {
	p := f.dial()
	p.write(startup(3<<16, "user", "postgres"))
	if got := p.receive(); !strings.HasSuffix(got, "ready I") {
		f.t.Fatalf("could not log in: %s", got)
	}
	return p
}

func startup(version uint32, fields ...string) []byte {
	return packet(version, strings.Join(append(fields, "", ""), "\x00"))
}

func packet(code uint32, body string) []byte {
	header := binary.BigEndian.AppendUint32(nil, uint32(8+len(body)))
	return append(binary.BigEndian.AppendUint32(header, code), body...)
}

func (p *peer) write(data []byte) {
	p.t.Helper()
	if _, err := p.socket.Write(data); err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) send(messages ...pgproto3.FrontendMessage) *peer {
	p.t.Helper()
	for _, msg := range messages {
		p.frontend.Send(msg)
	}
	if err := p.frontend.Flush(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

func (p *peer) query(sql string) *peer { return p.send(&pgproto3.Query{String: sql}) }

// expect reads as many messages as want has, between semicolons.
func (p *peer) expect(want string) {
	p.t.Helper()
	var got []string
	for piece := range strings.SplitSeq(want, "; ") {
		if got = append(got, p.next()); got[len(got)-1] != piece {
			p.t.Fatalf("expected %s\n     got %s", want, strings.Join(got, "; "))
		}
	}
}

// receive reads to the end of a round trip or of the connection.
func (p *peer) receive() string {
	for got := p.next(); ; got += "; " + p.next() {
		if strings.HasSuffix(got, "closed") || strings.Contains(got, "ready ") {
			return got
		}
	}
}

// next returns a message in a few words.
func (p *peer) next() string {
	msg, err := p.frontend.Receive()
	if timeout, ok := err.(net.Error); ok && timeout.Timeout() {
		p.t.Fatal("the server is silent")
	} else if err != nil {
		return "closed"
	}
	switch m := msg.(type) {
	case *pgproto3.ReadyForQuery:
		return "ready " + string(m.TxStatus)
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ErrorResponse:
		return strings.TrimSuffix(fmt.Sprintf("%s %s at %d", m.Severity, m.Code, m.Position), " at 0")
	case *pgproto3.NoticeResponse:
		return m.Severity + " " + m.Code
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		return fmt.Sprint("params ", m.ParameterOIDs)
	case *pgproto3.NegotiateProtocolVersion:
		return fmt.Sprintf("version %x %v", m.NewestMinorProtocol, m.UnrecognizedOptions)
	case *pgproto3.BackendKeyData:
		p.key = pgproto3.CancelRequest{ProcessID: m.ProcessID, SecretKey: append([]byte(nil), m.SecretKey...)}
	case *pgproto3.RowDescription:
		text := "columns"
		for _, field := range m.Fields {
			text += fmt.Sprintf(" %s:%d%s", field.Name, field.DataTypeOID, []string{"", "b"}[field.Format])
		}
		return text
	case *pgproto3.DataRow:
		text := "row"
		for _, value := range m.Values {
			if value == nil {
				text += " NULL"
			} else {
				text += fmt.Sprintf(" %q", value)
			}
		}
		return strings.ReplaceAll(text, `"`, "'")
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", msg), "*pgproto3.")
}
