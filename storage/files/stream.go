package files

import (
	"context"
	"io"
)

// An object is streamed in pieces, of which a few are on their way at once.
const (
	pieceBytes  = 4 << 20
	piecesAhead = 4
)

// Section returns a reader of a file's bytes from start up to end.
func Section(ctx context.Context, in File, start, end int64) io.Reader {
	return &section{ctx, in, start, end}
}

type section struct {
	ctx     context.Context
	in      File
	at, end int64
}

func (r *section) Read(p []byte) (int, error) {
	if r.at >= r.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.end-r.at)]
	if err := r.in.ReadAt(r.ctx, p, r.at); err != nil {
		return 0, err
	}
	r.at += int64(len(p))
	return len(p), nil
}

// Whole returns a reader of a file that is to be read to its end.
func Whole(ctx context.Context, in File) io.Reader {
	if in.Info().Remote() {
		return &download{ctx: ctx, in: in}
	}
	return Section(ctx, in, 0, in.Info().Size)
}

type download struct {
	ctx context.Context
	in  File
	// asked is where the pieces that were asked for end.
	asked   int64
	coming  []chan piece
	current piece
}

type piece struct {
	data []byte
	err  error
}

func (d *download) Read(p []byte) (int, error) {
	if len(d.current.data) == 0 && d.current.err == nil {
		for len(d.coming) < piecesAhead && d.asked < d.in.Info().Size {
			d.ask()
		}
		if len(d.coming) == 0 {
			return 0, io.EOF
		}
		d.current, d.coming = <-d.coming[0], d.coming[1:]
	}
	if d.current.err != nil {
		return 0, d.current.err
	}
	n := copy(p, d.current.data)
	d.current.data = d.current.data[n:]
	return n, nil
}

func (d *download) ask() {
	offset, data := d.asked, make([]byte, min(pieceBytes, d.in.Info().Size-d.asked))
	arrived := make(chan piece, 1)
	d.asked, d.coming = offset+int64(len(data)), append(d.coming, arrived)
	go func() { arrived <- piece{data, d.in.ReadAt(d.ctx, data, offset)} }()
}
