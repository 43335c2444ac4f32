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
	socket   net.Conn
	draining context.Context
	lost     context.CancelCauseFunc

	timer   *time.Timer
	armed   bool
	stopped chan struct{}
	ahead   []byte
}

// watch starts watching. Read fails once draining ends, provided that this also sets the read deadline.
func watch(draining context.Context, socket net.Conn, lost context.CancelCauseFunc) *watcher {
	w := &watcher{socket: socket, draining: draining, lost: lost, armed: true, stopped: make(chan struct{}, 1)}
	w.timer = time.AfterFunc(watchDelay, w.readAhead)
	return w
}

func (w *watcher) Read(p []byte) (int, error) {
	w.pause()
	// pause clears the deadline, so it may have undone the one that tells of a shutdown.
	if err := w.draining.Err(); err != nil {
		return 0, err
	}
	defer w.resume()
	if len(w.ahead) == 0 {
		w.ahead = nil
		return w.socket.Read(p)
	}
	n := copy(p, w.ahead)
	w.ahead = w.ahead[n:]
	return n, nil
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
