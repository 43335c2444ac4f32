package pgwire

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/sql/pgerror"
)

const (
	// maxLargeBody bounds messages that carry SQL or values, and maxSmallBody those that carry a name at most.
	maxLargeBody = 256 << 20
	maxSmallBody = 10_000

	receiveBuffer = 16 << 10
)

// receiver cuts a stream into messages. It frames them itself, where pgproto3.Backend could,
// because a malformed body must fail one statement and not the connection, and because
// memory must follow the bytes that arrive and not the length that a header claims.
type receiver struct {
	r *bufio.Reader
}

func newReceiver(r io.Reader) *receiver { return &receiver{bufio.NewReaderSize(r, receiveBuffer)} }

// next returns a message of a known kind. Its body is valid until the next call.
func (r *receiver) next() (kind byte, body []byte, err error) {
	header, err := r.take(5)
	if err != nil {
		return 0, nil, err
	}
	kind = header[0]
	length := int64(int32(binary.BigEndian.Uint32(header[1:]))) - 4
	limit := bodyLimit(kind)
	switch {
	case limit == 0:
		return 0, nil, violation("invalid frontend message type %d", kind)
	case length < 0:
		return 0, nil, violation("invalid message length")
	case length > limit:
		return 0, nil, violation("invalid message length").
			WithDetail("A message of type %q has %d bytes; the limit is %d.", kind, length, limit)
	}
	body, err = r.take(int(length))
	return kind, body, err
}

func bodyLimit(kind byte) int64 {
	switch kind {
	case 'Q', 'P', 'B', 'F', 'd':
		return maxLargeBody
	case 'D', 'E', 'C', 'H', 'S', 'X', 'c', 'f':
		return maxSmallBody
	}
	return 0
}

func (r *receiver) take(n int) ([]byte, error) {
	if n <= receiveBuffer {
		data, err := r.r.Peek(n)
		if err != nil {
			return nil, err
		}
		_, err = r.r.Discard(n)
		return data, err
	}
	var data []byte
	for len(data) < n {
		have := len(data)
		more := min(max(have, receiveBuffer), n-have)
		data = slices.Grow(data, more)[:have+more]
		if _, err := io.ReadFull(r.r, data[have:]); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func decode(msg pgproto3.FrontendMessage, body []byte) error {
	if msg.Decode(body) != nil {
		return violation("invalid message format")
	}
	return nil
}

func violation(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.ProtocolViolation, format, args...)
}
