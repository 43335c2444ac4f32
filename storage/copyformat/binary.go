package copyformat

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
)

const (
	binarySignature = "PGCOPY\n\377\r\n\000"
	// The upper half of the header's flags is those that a reader must understand.
	oidsFlag = 1 << 16
)

var errUnexpectedEOF = badFormat("unexpected EOF in COPY data")

// binaryReader walks the rows of the binary format, which can be found only one after another.
type binaryReader struct{ *bufio.Reader }

// take returns the next few bytes. If the input ends first, the error is short.
func (r binaryReader) take(n int, short error) ([]byte, error) {
	b, err := r.Peek(n)
	if err != nil {
		return nil, orShort(err, short)
	}
	_, err = r.Discard(n)
	return b, err
}

func orShort(err, short error) error {
	if err == io.EOF {
		return short
	}
	return err
}

func (r binaryReader) int32(short error) (int32, error) {
	b, err := r.take(4, short)
	if err != nil {
		return 0, err
	}
	return int32(binary.BigEndian.Uint32(b)), nil
}

func (r binaryReader) header() error {
	unknown := badFormat("COPY file signature not recognized")
	if b, err := r.take(len(binarySignature), unknown); err != nil {
		return err
	} else if string(b) != binarySignature {
		return unknown
	}
	switch flags, err := r.int32(badFormat("invalid COPY file header (missing flags)")); {
	case err != nil:
		return err
	case flags&oidsFlag != 0:
		return badFormat("invalid COPY file header (WITH OIDS)")
	case flags>>16 != 0:
		return badFormat("unrecognized critical flags in COPY file header")
	}
	missing := badFormat("invalid COPY file header (missing length)")
	extension, err := r.int32(missing)
	if err != nil {
		return err
	}
	if extension < 0 {
		return missing
	}
	_, err = r.Discard(int(extension))
	return orShort(err, badFormat("invalid COPY file header (wrong length)"))
}

// startRow reads a row's number of fields, and returns io.EOF if the data ends instead.
func (r binaryReader) startRow(columns int) error {
	b, err := r.take(2, io.EOF)
	if err != nil {
		return err
	}
	switch n := int(int16(binary.BigEndian.Uint16(b))); n {
	case columns:
		return nil
	case -1:
		if _, err := r.Peek(1); err != nil {
			return err
		}
		return badFormat("received copy data after EOF marker")
	default:
		return badFormat("row field count is %d, expected %d", n, columns)
	}
}

// field adds a field to b. Memory grows with the bytes that arrive, whatever length was announced.
func (r binaryReader) field(b *block) error {
	length, err := r.int32(errUnexpectedEOF)
	switch {
	case err != nil:
		return err
	case length < -1:
		return badFormat("invalid field size")
	case len(b.data)+int(length) > delimited.MaxRecordBytes:
		return delimited.ErrRecordTooLong
	}
	b.spans = append(b.spans, vector.Span(len(b.data), int(length)))
	for rest := int(length); rest > 0; {
		piece, err := r.take(min(rest, r.Size()), errUnexpectedEOF)
		if err != nil {
			return err
		}
		b.data, rest = append(b.data, piece...), rest-len(piece)
	}
	return nil
}

func (d *Decoder) readBinary(b *block) {
	b.data, b.spans = slices.Grow(b.data[:0], d.blockBytes), b.spans[:0]
	if b.first {
		d.rows = &binaryReader{bufio.NewReaderSize(d.input, 64<<10)}
		if d.err = d.rows.header(); d.err != nil {
			b.last = true
			return
		}
	}
	for ; b.records < vector.BatchRows && len(b.data)+len(b.spans) < d.blockBytes; b.records++ {
		err := d.rows.startRow(len(d.target.Columns))
		if b.last = err == io.EOF; err != nil {
			if !b.last {
				b.failure = &failure{err: err, record: b.records}
			}
			return
		}
		for i := range d.target.Columns {
			if err := d.rows.field(b); err != nil {
				b.failure = &failure{err: err, record: b.records, context: ", column " + d.target.Columns[i].Name}
				return
			}
		}
	}
}

func (d *Decoder) parseBinary(b *block) {
	columns := d.target.Columns
	b.fill(len(columns), b.records, func(dst *vector.Vector, column, first, n int) *failure {
		dst.Reset(columns[column].Type, n)
		for i := range n {
			span := b.spans[(first+i)*len(columns)+column]
			if span < 0 {
				dst.SetNull(i)
			} else if err := setBinary(dst, i, b.data[uint32(span):][:span>>32]); err != nil {
				return &failure{err: err, record: first + i, context: ", column " + columns[column].Name}
			}
		}
		dst.Narrow()
		return nil
	})
}

func setBinary(dst *vector.Vector, i int, field []byte) error {
	if dst.Type == types.Text {
		_, err := checkUTF8(field)
		dst.SetBytes(i, field)
		return err
	}
	value, err := types.ParseBinary(dst.Type, field)
	if err == nil {
		dst.Set(i, value)
	}
	return err
}
