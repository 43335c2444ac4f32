package pgwire

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// copyClient is the session's CopyClient.
type copyClient struct{ *conn }

func copyFormats(binary bool, columns int) (overall byte, each []uint16) {
	if binary {
		overall = pgproto3.BinaryFormat
	}
	return overall, slices.Repeat([]uint16{uint16(overall)}, columns)
}

func (c copyClient) Receive(ctx context.Context, binary bool, columns int) (io.Reader, error) {
	overall, each := copyFormats(binary, columns)
	c.out.send(&pgproto3.CopyInResponse{OverallFormat: overall, ColumnFormatCodes: each})
	return &copyReader{conn: c.conn, ctx: ctx}, c.out.flush()
}

func (c copyClient) Send(binary bool, columns int, write func(io.Writer) error) error {
	overall, each := copyFormats(binary, columns)
	c.out.send(&pgproto3.CopyOutResponse{OverallFormat: overall, ColumnFormatCodes: each})
	if err := write(c); err != nil {
		return err
	}
	c.out.send(&pgproto3.CopyDone{})
	return c.out.err
}

// Write sends one message, which clients expect to be one row.
func (c copyClient) Write(row []byte) (int, error) {
	c.out.send(&pgproto3.CopyData{Data: row})
	return len(row), cmp.Or(c.out.err, c.out.outlet.interruption())
}

// copyReader joins the client's CopyData messages, up to CopyDone.
type copyReader struct {
	*conn
	ctx  context.Context
	rest []byte
	err  error
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 && r.err == nil {
		r.rest, r.err = r.message()
	}
	if len(r.rest) == 0 {
		return 0, r.err
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *copyReader) message() ([]byte, error) {
	// Like any running statement, a COPY may go on for a while after a shutdown begins.
	defer func(until context.Context) { r.watcher.until = until }(r.watcher.until)
	r.watcher.until = r.life
	kind, body, err := r.in.next()
	switch {
	case err != nil:
		// The stream is broken or out of step, so the connection cannot go on.
		if pgerror.From(err).Code != pgerror.ProtocolViolation {
			err = errClientLost
		}
	case r.ctx.Err() != nil:
		return nil, context.Cause(r.ctx)
	case kind == 'd':
		return body, nil
	case kind == 'c':
		return nil, io.EOF
	case kind == 'H', kind == 'S':
		// A driver sends these after Execute, before it knows that the statement is a COPY.
		return nil, nil
	case kind == 'f':
		var msg pgproto3.CopyFail
		if err := decode(&msg, body); err != nil {
			return nil, err
		}
		return nil, pgerror.New(pgerror.QueryCanceled, "COPY from stdin failed: %s", msg.Message)
	default:
		err = violation("unexpected message type 0x%02X during COPY from stdin", kind)
	}
	r.out.lost(err)
	return nil, err
}
