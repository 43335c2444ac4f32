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

func (s standardStreams) Receive(context.Context, bool, int) (io.Reader, error) { return s.in, nil }

func (s standardStreams) Send(_ bool, _ int, write func(io.Writer) error) error { return write(s.out) }
