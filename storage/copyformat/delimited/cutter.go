package delimited

import (
	"bytes"
	"io"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// MaxRecordBytes bounds the memory that one record, or a quote that is never closed, can take.
const MaxRecordBytes = 256 << 20

// ErrRecordTooLong is the error of a record of more than MaxRecordBytes.
var ErrRecordTooLong = pgerror.New(pgerror.ProgramLimitExceeded, "row is longer than %d MB", MaxRecordBytes>>20)

// Cutter divides a stream into blocks of whole records.
type Cutter struct {
	// Dialect may have no End. The first Next then sets it, by how the first record ends.
	Dialect
	// CRLF is set along with End, if that record ends in a carriage return and a line feed.
	CRLF bool

	r    io.Reader
	size int
	rest []byte
	err  error
}

// NewCutter returns a cutter of blocks of about size bytes.
func NewCutter(r io.Reader, d Dialect, size int) *Cutter {
	return &Cutter{Dialect: d, r: r, size: size}
}

// Next returns the next block, in buf's memory if that is large enough, or io.EOF. Only the last block may end within a record.
func (c *Cutter) Next(buf []byte) ([]byte, error) {
	buf, c.rest = append(buf[:0], c.rest...), c.rest[:0]
	for size := max(c.size, 2*len(buf)); ; size *= 2 {
		buf = c.fill(buf, min(size, MaxRecordBytes))
		if c.End == 0 {
			c.detectEnd(buf)
		}
		if c.err == io.EOF && len(buf) > 0 {
			return buf, nil
		}
		if n := c.wholeRecords(buf); n > 0 {
			c.rest = append(c.rest, buf[n:]...)
			return buf[:n], nil
		}
		if c.err == nil && size >= MaxRecordBytes {
			c.err = ErrRecordTooLong
		}
		if c.err != nil {
			return nil, c.err
		}
	}
}

func (c *Cutter) fill(buf []byte, size int) []byte {
	buf = slices.Grow(buf, size-len(buf))
	for len(buf) < size && c.err == nil {
		var n int
		n, c.err = c.r.Read(buf[len(buf):size])
		buf = buf[:len(buf)+n]
	}
	return buf
}

func (c *Cutter) detectEnd(buf []byte) {
	switch at := c.FirstNewline(buf); {
	case c.err == nil && (at < 0 || at == len(buf)-1):
	case at < 0 || buf[at] == '\n':
		c.End = '\n'
	case bytes.HasPrefix(buf[at:], []byte("\r\n")):
		c.End, c.CRLF = '\n', true
	default:
		c.End = '\r'
	}
}

// wholeRecords returns the length of the records that end within data.
func (c *Cutter) wholeRecords(data []byte) (n int) {
	has := func(b byte) bool { return b != 0 && contains(data, b) }
	switch {
	case c.End == 0:
		return 0
	case !has(c.Quote) && (c.Quote != 0 || !has(c.Escape)):
		return bytes.LastIndexByte(data, c.End) + 1
	}
	s := c.scan(data)
	for words, offset := s.next(); words != nil; words, offset = s.next() {
		for i := len(words) - 1; i >= 0; i-- {
			if end := words[i].end; end != 0 {
				n = offset + i*wordBytes + bits.Len64(end)
				break
			}
		}
	}
	return n
}
