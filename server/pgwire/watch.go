package pgwire

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

const (
	// watchDelay spares short statements the cost of a second goroutine.
	watchDelay = 50 * time.Millisecond
	// maxReadAhead bounds what is kept of a pipeline that a client sends during a statement.
	maxReadAhead = 1 << 20
)

var errClientLost = pgerror.New(pgerror.ConnectionFailure, "connection to client lost")

// watcher reads a socket, and notices a client that leaves while nobody reads. The end of a
// stream shows only to a reader, so after a while between calls of Read a goroutine reads ahead.
type watcher struct {
	socket net.Conn
	// until ends the reading, provided that its end also sets the read deadline.
	until context.Context
	lost  context.CancelCauseFunc

	timer   *time.Timer
	armed   bool
	stopped chan struct{}
	ahead   []byte
}

// watch starts watching.
func watch(until context.Context, socket net.Conn, lost context.CancelCauseFunc) *watcher {
	w := &watcher{socket: socket, until: until, lost: lost, armed: true, stopped: make(chan struct{}, 1)}
	w.timer = time.AfterFunc(watchDelay, w.readAhead)
	return w
}

func (w *watcher) Read(p []byte) (int, error) {
	w.pause()
	// pause clears the deadline, so it may have undone the one that tells of a shutdown.
	if err := w.until.Err(); err != nil {
		return 0, err
	}
	defer w.resume()
	if len(w.ahead) == 0 {
		w.ahead = nil
		return w.readSocket(p)
	}
	n := copy(p, w.ahead)
	w.ahead = w.ahead[n:]
	return n, nil
}

// readSocket ignores a deadline that tells of another context's end.
func (w *watcher) readSocket(p []byte) (int, error) {
	for {
		n, err := w.socket.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		_ = w.socket.SetReadDeadline(time.Time{})
		if err = w.until.Err(); n > 0 || err != nil {
			return n, err
		}
	}
}

func (w *watcher) resume() {
	w.armed = true
	w.timer.Reset(watchDelay)
}

// pause returns once nothing reads ahead.
func (w *watcher) pause() {
	if w.armed && !w.timer.Stop() {
		_ = w.socket.SetReadDeadline(time.Now())
		<-w.stopped
		_ = w.socket.SetReadDeadline(time.Time{})
	}
	w.armed = false
}

func (w *watcher) readAhead() {
	defer func() { w.stopped <- struct{}{} }()
	var chunk [4096]byte
	for len(w.ahead) < maxReadAhead {
		n, err := w.socket.Read(chunk[:])
		w.ahead = append(w.ahead, chunk[:n]...)
		if err != nil {
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				w.lost(errClientLost)
			}
			return
		}
	}
}
