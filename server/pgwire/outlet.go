package pgwire

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/winnowdb/winnow/server/session"
)

// outletPoll is how often a write that waits for its client looks for a reason to stop.
const outletPoll = 100 * time.Millisecond

// outlet is the socket, below any encryption. It keeps a client that does not read from holding a
// statement's locks and memory: the wait ends with the statement, or after winnow.send_timeout.
type outlet struct {
	net.Conn
	life context.Context
	log  *slog.Logger
	// session is nil until the login is over, which has a deadline of its own.
	session *session.Session
	// mu is for TLS, which may answer a record on the goroutine that reads ahead.
	mu sync.Mutex
	// unsent is what the client had not taken when its statement was stopped. It counts as
	// written, since TLS cannot go on after a failed write, and goes out before anything else.
	unsent []byte
}

func (o *outlet) Write(p []byte) (int, error) {
	if o.session == nil {
		return o.Conn.Write(p)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	data := p
	if o.unsent != nil {
		if o.unsent = append(o.unsent, p...); o.session.Interruption() != nil {
			return len(p), nil
		}
		data, o.unsent = o.unsent, nil
	}
	began := time.Now()
	for now, progress := began, began; ; {
		_ = o.SetWriteDeadline(now.Add(outletPoll))
		n, err := o.Conn.Write(data)
		if err == nil {
			return len(p), nil
		}
		if now, data = time.Now(), data[n:]; n > 0 {
			progress = now
		}
		switch limit := o.session.SendTimeout(); {
		case !errors.Is(err, os.ErrDeadlineExceeded),
			o.life.Err() != nil && now.Sub(began) >= farewellTimeout:
			return 0, err
		case limit > 0 && now.Sub(progress) >= limit:
			o.log.Info("session terminated", "pid", o.session.PID(), "client", o.RemoteAddr().String(), "error", "the client left its results unread for winnow.send_timeout")
			return 0, err
		case o.session.Interruption() != nil:
			o.unsent = append([]byte{}, data...)
			return len(p), nil
		}
	}
}

func (o *outlet) hasUnsent() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.unsent != nil
}

// interruption returns why the statement must send no more rows, or nil.
func (o *outlet) interruption() error {
	if !o.hasUnsent() {
		return nil
	}
	return o.session.Interruption()
}
