// Package pgwire serves PostgreSQL's protocol, version 3.0. Messages come in and become
// calls of a session; its batches go out as rows. Each connection has one goroutine, which
// does all the waiting for its client. Read server.go, then conn.go.
package pgwire

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// Server holds what connections share. Set its exported fields before Serve, or take them from NewServer.
type Server struct {
	// MaxConnections is the most clients that may be logged in at once.
	MaxConnections int
	// LoginTimeout is how long a client has to log in.
	LoginTimeout time.Duration
	// DrainTimeout is how long running statements may go on after a shutdown begins.
	DrainTimeout time.Duration
	// TLS is nil if the server cannot encrypt.
	TLS *TLS

	engine *session.Engine
	log    *slog.Logger

	mu       sync.Mutex
	loggedIn map[int32]*conn
}

// NewServer returns a server of the engine's sessions, with the default limits.
func NewServer(engine *session.Engine, log *slog.Logger) *Server {
	return &Server{
		MaxConnections: 1000,
		LoginTimeout:   30 * time.Second,
		DrainTimeout:   5 * time.Second,
		engine:         engine,
		log:            log,
		loggedIn:       map[int32]*conn{},
	}
}

// Listen opens a TCP address. Until the superuser has a password it must be a loopback one.
func (s *Server) Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", address, err)
	}
	if !resolved.IP.IsLoopback() && !s.engine.Protected() {
		return nil, fmt.Errorf("cannot listen on %q: only loopback addresses are allowed while role \"postgres\" has no password; "+
			"give it one with WINNOW_PASSWORD or --password-file", address)
	}
	return net.Listen("tcp", resolved.String())
}

// acceptPause lets descriptors be freed after Accept fails for lack of them.
const acceptPause = 50 * time.Millisecond

// Serve accepts connections until ctx ends. Then it closes the listener, dismisses idle
// clients, lets running statements drain, and returns once every connection has ended.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	life, terminate := context.WithCancelCause(context.Background())
	defer terminate(nil)

	var connections sync.WaitGroup
	for {
		socket, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil {
			s.log.Warn("could not accept a connection", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		connections.Go(func() { s.serve(life, ctx, socket) })
	}
	deadline := time.AfterFunc(s.DrainTimeout, func() { terminate(errShutdown) })
	defer deadline.Stop()
	connections.Wait()
}

var errShutdown = session.ErrTerminated

// admit counts a connection as logged in, and lets cancel requests find it.
func (s *Server) admit(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.loggedIn) >= s.MaxConnections {
		return pgerror.New(pgerror.TooManyConnections, "sorry, too many clients already")
	}
	s.loggedIn[c.session.PID()] = c
	return nil
}

func (s *Server) dismiss(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.loggedIn, c.session.PID())
}

// cancel stops the statement of the connection with that key. A wrong key is ignored, as the protocol asks.
func (s *Server) cancel(pid int32, secret []byte) {
	s.mu.Lock()
	c := s.loggedIn[pid]
	s.mu.Unlock()
	if c != nil && subtle.ConstantTimeCompare(secret, c.secret[:]) == 1 {
		c.session.Cancel()
	}
}
