package copyformat

import (
	"encoding/binary"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Encoder writes the rows of a COPY TO: AppendHeader, then AppendRow for each row, then AppendTrailer.
// Over the wire each of them is one message, unless it adds nothing.
type Encoder struct {
	options    *Options
	target     Target
	forceQuote []bool
	// special tells the bytes that need an escape in text, or quotes in CSV.
	special [256]bool
	scratch []byte
}

// NewEncoder returns an encoder of batches that have the target's columns.
func NewEncoder(options *Options, target Target) (e *Encoder, err error) {
	e = &Encoder{options: options, target: target}
	if e.forceQuote, err = options.forced("force_quote", target); err != nil {
		return nil, err
	}
	special := []byte(controls + `\`)
	if options.csv {
		special = []byte{'\r', '\n', options.dialect.Quote}
	}
	for _, c := range append(special, options.dialect.Delimiter) {
		e.special[c] = true
	}
	return e, nil
}

// AppendHeader appends what comes before the rows, if anything does.
func (e *Encoder) AppendHeader(dst []byte) ([]byte, error) {
	if e.options.Binary {
		const noFlagsOrExtension = 0
		return binary.BigEndian.AppendUint64(append(dst, binarySignature...), noFlagsOrExtension), nil
	}
	if !e.options.header {
		return dst, nil
	}
	line := len(dst)
	for i, c := range e.target.Columns {
		if i > 0 {
			dst = append(dst, e.options.dialect.Delimiter)
		}
		dst = e.protect(append(dst, c.Name...), len(dst), false)
	}
	return e.endLine(dst, line)
}

// AppendRow appends a row of the batch. It fails only if the encoding lacks a character.
func (e *Encoder) AppendRow(dst []byte, batch *vector.Batch, row int) ([]byte, error) {
	if e.options.Binary {
		return e.appendBinaryRow(dst, batch, row), nil
	}
	line := len(dst)
	for i, v := range batch.Cols {
		if i > 0 {
			dst = append(dst, e.options.dialect.Delimiter)
		}
		if v.IsNull(row) {
			dst = append(dst, e.options.null...)
		} else {
			dst = e.protect(e.appendText(dst, e.target.Columns[i].Type, v, row), len(dst), e.forceQuote[i])
		}
	}
	return e.endLine(dst, line)
}

// AppendTrailer appends what comes after the rows, if anything does.
func (e *Encoder) AppendTrailer(dst []byte) []byte {
	if e.options.Binary {
		return append(dst, 0xff, 0xff)
	}
	return dst
}

func (e *Encoder) endLine(dst []byte, line int) ([]byte, error) {
	if c := e.options.charset; c != nil {
		encoded, err := c.encode(dst[line:])
		if err != nil {
			return dst[:line], err
		}
		dst = dst[:line+len(encoded)]
	}
	return append(dst, '\n'), nil
}

func (e *Encoder) appendText(dst []byte, t types.Type, v *vector.Vector, row int) []byte {
	if v.Dict != nil {
		v, row = v.Dict, int(v.Codes[row])
	}
	if t.OID == types.OIDNumeric && !v.Wide {
		return types.AppendNarrowText(dst, v.Words[row], v.Scale)
	}
	return types.AppendText(dst, t, borrow(v, row), e.target.Style)
}

// borrow is Vector.Value without the copy.
func borrow(v *vector.Vector, row int) types.Value {
	if v.Dict != nil {
		v, row = v.Dict, int(v.Codes[row])
	}
	if v.Spanned() {
		return types.Value{Bytes: v.Text(row)}
	}
	return v.Value(row)
}

// protect quotes or escapes the value that dst holds from start, if it needs that.
func (e *Encoder) protect(dst []byte, start int, force bool) []byte {
	value, d := dst[start:], e.options.dialect
	needed := force || e.options.csv && (string(value) == e.options.null || len(e.forceQuote) == 1 && string(value) == endMarker)
	for i := 0; i < len(value) && !needed; i++ {
		needed = e.special[value[i]]
	}
	if !needed {
		return dst
	}
	e.scratch, dst = append(e.scratch[:0], value...), dst[:start]
	if e.options.csv {
		dst = append(dst, d.Quote)
		for _, c := range e.scratch {
			if c == d.Quote || c == d.Escape {
				dst = append(dst, d.Escape)
			}
			dst = append(dst, c)
		}
		return append(dst, d.Quote)
	}
	for _, c := range e.scratch {
		if e.special[c] {
			dst = appendEscaped(dst, c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

func (e *Encoder) appendBinaryRow(dst []byte, batch *vector.Batch, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(batch.Cols)))
	for i, v := range batch.Cols {
		if dst = append(dst, 0xff, 0xff, 0xff, 0xff); !v.IsNull(row) {
			start := len(dst)
			dst = types.AppendBinary(dst, e.target.Columns[i].Type, borrow(v, row))
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}
