package cli

import (
	"context"
	"io"
)

// standardStreams makes COPY's STDIN and STDOUT the program's own.
type standardStreams struct {
	in  io.Reader
	out io.Writer
}

func (s standardStreams) Receive(ctx context.Context, _ bool, _ int) (io.Reader, error) {
	return &interruptible{ctx: ctx, from: s.in}, nil
}

func (s standardStreams) Send(_ bool, _ int, write func(io.Writer) error) error { return write(s.out) }

// interruptible is a reader whose waits end with a context. The read itself cannot be stopped, so it gets a buffer of its own.
type interruptible struct {
	ctx    context.Context
	from   io.Reader
	buffer []byte
}

func (r *interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, r.ctx.Err()
	}
	if len(r.buffer) < len(p) {
		r.buffer = make([]byte, len(p))
	}
	var n int
	done, buffer := make(chan error, 1), r.buffer[:len(p)]
	go func() {
		var err error
		n, err = r.from.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}
