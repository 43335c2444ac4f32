package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"

	"github.com/winnowdb/winnow/server/encode"
	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// format lays out results as text. Each method appends to dst.
type format interface {
	begin(dst []byte, columns []session.Column) []byte
	// row takes cells that are valid during the call, and nil for NULL.
	row(dst []byte, cells [][]byte) []byte
	end(dst []byte) []byte
	// command shows the tag of a statement that has no rows.
	command(dst []byte, tag string) []byte
}

var formats = map[string]func() format{
	"table": func() format { return new(tableFormat) },
	"csv":   func() format { return csvFormat{} },
	"json":  func() format { return new(jsonFormat) },
}

// printer is a session.Output that writes in a format.
type printer struct {
	w      *bufio.Writer
	format format
	inRows bool
}

func (p *printer) write(text []byte) error {
	_, err := p.w.Write(text)
	return writeFailure(err)
}

func writeFailure(err error) error {
	if err != nil {
		return pgerror.New(pgerror.IOError, "could not write the result: %v", err)
	}
	return nil
}

func (p *printer) Describe(columns []session.Column) error {
	p.inRows = true
	return p.write(p.format.begin(nil, columns))
}

func (p *printer) Rows(columns []session.Column, batch *vector.Batch, style *types.Style) error {
	encoders := make([]encode.Column, len(columns))
	for i, column := range columns {
		encoders[i] = encode.Text(column.Type, batch.Cols[i], style)
	}
	cells := make([][]byte, len(columns))
	text := make([]byte, 0, 1024)
	for row := range batch.Len {
		text = text[:0]
		for i := range encoders {
			if cells[i] = nil; !encoders[i].IsNull(row) {
				start := len(text)
				text = encoders[i].Append(text, row)
				cells[i] = text[start:]
			}
		}
		if err := p.write(p.format.row(p.w.AvailableBuffer(), cells)); err != nil {
			return err
		}
	}
	return nil
}

// Complete shows the result at once, since the next statement may take long.
func (p *printer) Complete(tag string) error {
	var text []byte
	if p.inRows {
		p.inRows, text = false, p.format.end(nil)
	} else if tag != "" {
		text = p.format.command(nil, tag)
	}
	return cmp.Or(p.write(text), writeFailure(p.w.Flush()))
}

// csvFormat is PostgreSQL's CSV with a header. Unlike encoding/csv it keeps NULL (nothing) apart from empty text ("").
type csvFormat struct{}

func (f csvFormat) begin(dst []byte, columns []session.Column) []byte {
	names := make([][]byte, len(columns))
	for i, column := range columns {
		names[i] = []byte(column.Name)
	}
	return f.row(dst, names)
}

func (csvFormat) row(dst []byte, cells [][]byte) []byte {
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		if cell != nil && (len(cell) == 0 || bytes.ContainsAny(cell, ",\"\r\n")) {
			dst = append(dst, '"')
			dst = append(dst, bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))...)
			dst = append(dst, '"')
		} else {
			dst = append(dst, cell...)
		}
	}
	return append(dst, '\n')
}

func (csvFormat) end(dst []byte) []byte               { return dst }
func (csvFormat) command(dst []byte, _ string) []byte { return dst }

// jsonFormat is an array for each result, with an object on a line for each row.
type jsonFormat struct {
	columns []session.Column
	keys    [][]byte
	rows    int
}

func (f *jsonFormat) begin(dst []byte, columns []session.Column) []byte {
	*f = jsonFormat{columns: columns}
	for _, column := range columns {
		f.keys = append(f.keys, append(appendJSONString(nil, column.Name), ':'))
	}
	return append(dst, '[')
}

func (f *jsonFormat) row(dst []byte, cells [][]byte) []byte {
	if f.rows++; f.rows > 1 {
		dst = append(dst, ',')
	}
	dst = append(dst, "\n{"...)
	for i, cell := range cells {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendJSONValue(append(dst, f.keys[i]...), f.columns[i].Type, cell)
	}
	return append(dst, '}')
}

func (f *jsonFormat) end(dst []byte) []byte {
	if f.rows > 0 {
		dst = append(dst, '\n')
	}
	return append(dst, "]\n"...)
}

func (*jsonFormat) command(dst []byte, _ string) []byte { return dst }

func appendJSONValue(dst []byte, t types.Type, cell []byte) []byte {
	switch {
	case cell == nil:
		return append(dst, "null"...)
	case t.OID == types.OIDBool && cell[0] == 't':
		return append(dst, "true"...)
	case t.OID == types.OIDBool:
		return append(dst, "false"...)
	// NaN and the infinities are not JSON numbers, and so become strings.
	case t.OID == types.OIDJSON, t.OID == types.OIDJSONB, isNumber(t) && json.Valid(cell):
		return append(dst, cell...)
	}
	return appendJSONString(dst, string(cell))
}

func appendJSONString(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	return append(dst, quoted...)
}

func isNumber(t types.Type) bool {
	switch t.OID {
	case types.OIDInt2, types.OIDInt4, types.OIDInt8, types.OIDOid, types.OIDFloat4, types.OIDFloat8, types.OIDNumeric:
		return true
	}
	return false
}
