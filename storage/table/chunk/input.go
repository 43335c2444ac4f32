package chunk

import (
	"encoding/binary"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// ErrMalformed reports stored bytes that this program cannot have written.
var ErrMalformed = pgerror.New(pgerror.DataCorrupted, "stored data is malformed")

// Input reads stored bytes that are not trusted. After the first fault it yields zeros, and Err says so.
type Input struct {
	rest []byte
	bad  bool
}

// Unpacking reads this far past the end of its input.
const padding = 40

// NewInput returns a reader of a copy of data, which what is parsed from it may keep.
func NewInput(data []byte) *Input {
	padded := append(append(make([]byte, 0, len(data)+padding), data...), make([]byte, padding)...)
	return &Input{rest: padded[:len(data)]}
}

// Check notes a fault unless ok, and reports whether there has been none.
func (in *Input) Check(ok bool) bool {
	in.bad = in.bad || !ok
	return !in.bad
}

// Err returns ErrMalformed if there was a fault or some input is left.
func (in *Input) Err() error {
	if in.bad || len(in.rest) > 0 {
		return ErrMalformed
	}
	return nil
}

// Bytes returns the next n bytes. Padding follows them within their capacity.
func (in *Input) Bytes(n int) []byte {
	if !in.Check(n >= 0 && n <= len(in.rest)) {
		n = 0
	}
	b := in.rest[:n]
	in.rest = in.rest[n:]
	return b
}

// Int reads what binary.AppendVarint wrote.
func (in *Input) Int() int64 {
	v, n := binary.Varint(in.rest)
	if !in.Check(n > 0) {
		return 0
	}
	in.rest = in.rest[n:]
	return v
}

// Count reads what AppendCount wrote: a number from 0 to limit.
func (in *Input) Count(limit int) int {
	v := in.Int()
	if !in.Check(v >= 0 && v <= int64(limit)) {
		return 0
	}
	return int(v)
}

// Length is Count for a number of things that each take some of the input that is left.
func (in *Input) Length() int { return in.Count(len(in.rest)) }

// AppendCount appends a number that is not negative.
func AppendCount(dst []byte, n int) []byte { return binary.AppendVarint(dst, int64(n)) }
