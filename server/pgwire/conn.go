package pgwire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// conn is one client's connection.
type conn struct {
	server *Server
	socket net.Conn
	// tls is nil unless socket encrypts.
	tls *tls.ConnectionState
	// life ends, with the reason as its cause, when the connection must stop what it is doing.
	life    context.Context
	watcher *watcher
	in      *receiver
	out     *sender

	session *session.Session
	secret  [4]byte
	// skipping says that an extended query failed, so that messages are dropped until Sync.
	skipping bool
}

// farewellTimeout bounds the wait for a client to take the message that ends its connection.
const farewellTimeout = 500 * time.Millisecond

// serve runs a connection to its end. When draining ends it takes no more messages, and
// when life ends its statement is stopped too.
func (s *Server) serve(life, draining context.Context, socket net.Conn) {
	life, end := context.WithCancelCause(life)
	defer end(nil)
	draining, drain := context.WithCancel(draining)
	defer drain()
	below := &outlet{Conn: socket, life: life, log: s.log}
	c := &conn{server: s, socket: below, life: life, out: &sender{socket: below, outlet: below, lost: end}}
	defer func() {
		end(nil) // Closing an encrypted stream writes to it, and must not wait long.
		_ = c.socket.Close()
	}()
	hurry := func() { _ = socket.SetWriteDeadline(time.Now().Add(farewellTimeout)) }
	wake := func() { _ = socket.SetReadDeadline(time.Now()) }
	defer context.AfterFunc(life, func() { hurry(); wake() })()
	defer context.AfterFunc(draining, wake)()

	err := c.run(draining, func(cause error) { end(cause); drain() })
	if err == nil {
		return
	}
	if draining.Err() != nil {
		err = cmp.Or(context.Cause(life), error(errShutdown))
	}
	// Any other error is the socket's, so there is no one to tell.
	var fatal *pgerror.Error
	if errors.As(err, &fatal) {
		switch fatal.Code {
		case pgerror.InternalError:
			s.log.Error("connection failed", "error", fatal.Message, "stack", fatal.Stack)
		case pgerror.TooManyConnections:
			s.log.Warn("connection refused", "client", socket.RemoteAddr().String(), "error", fatal.Message)
		}
		end(fatal)
		hurry()
		c.out.sendError("FATAL", fatal, "")
		_ = c.out.flush()
	}
}

func (c *conn) run(draining context.Context, end context.CancelCauseFunc) (err error) {
	defer pgerror.Recover(&err)
	login, err := c.identify(draining)
	if login == nil {
		return err
	}
	login.Notify, login.Terminate, login.Copy = c.out.sendNotice, end, copyClient{c}
	if c.session, err = c.server.engine.Open(c.life, *login); err != nil {
		return err
	}
	defer c.session.Close()
	c.out.outlet.session = c.session
	if err := c.greet(); err != nil {
		return err
	}
	defer c.server.dismiss(c)

	c.watcher = watch(draining, c.socket, end)
	defer c.watcher.pause()
	c.in = newReceiver(c.watcher)
	c.ready()
	for c.life.Err() == nil {
		if err := c.step(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return context.Cause(c.life)
}

// step handles one message. An error ends the connection; io.EOF does so in the ordinary way.
func (c *conn) step() error {
	waited := c.in.r.Buffered() == 0
	kind, body, err := c.in.next()
	if waited {
		// A cancel that came while the server waited for its client had nothing to stop.
		c.session.ForgetCancel()
	}
	switch {
	case err != nil:
		return err
	case kind == 'X':
		return io.EOF
	case kind == 'S':
		c.skipping = false
		c.report(c.session.Sync(), "")
		c.ready()
	case c.skipping:
	case kind == 'Q':
		c.query(body)
		c.ready()
	case kind == 'F':
		c.report(pgerror.Unsupported("the function call message"), "")
		c.ready()
	case kind == 'H':
		_ = c.out.flush()
	case kind == 'd', kind == 'c', kind == 'f':
		// The protocol has these dropped outside COPY: they may trail one that failed.
	default:
		if text, err := c.extended(kind, body); err != nil {
			c.skipping = true
			c.report(err, text)
			_ = c.out.flush()
		}
	}
	return nil
}

func (c *conn) query(body []byte) {
	var msg pgproto3.Query
	err := decode(&msg, body)
	if err == nil {
		err = c.session.Run(msg.String, c.out)
	}
	c.report(err, msg.String)
}

// report fails the transaction and sends err, if there is one. text is what its position refers to.
func (c *conn) report(err error, text string) {
	if err == nil || c.life.Err() != nil {
		return
	}
	c.session.Abort()
	c.out.sendError("ERROR", pgerror.From(err), text)
}

var statusLetters = [...]byte{session.Idle: 'I', session.InTransaction: 'T', session.Failed: 'E'}

// ready ends a round trip.
func (c *conn) ready() {
	if c.life.Err() != nil {
		return
	}
	c.session.SendWarnings()
	c.session.Rest()
	c.sendChangedSettings()
	c.out.send(&pgproto3.ReadyForQuery{TxStatus: statusLetters[c.session.Status()]})
	_ = c.out.flush()
}

func (c *conn) sendChangedSettings() {
	for _, setting := range c.session.ChangedSettings() {
		c.out.send(&pgproto3.ParameterStatus{Name: setting.Name, Value: setting.Value})
	}
}
