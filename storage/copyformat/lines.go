package copyformat

import (
	"bytes"
	"io"

	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
)

const endMarker = `\.`

func (d *Decoder) readLines(b *block) {
	if d.cutter == nil {
		d.cutter = delimited.NewCutter(d.input, d.options.dialect, d.blockBytes)
	}
	var err error
	b.data, err = d.cutter.Next(b.data)
	b.dialect, b.crlf = d.cutter.Dialect, d.cutter.CRLF
	if b.last = err == io.EOF; err != nil && !b.last {
		b.failure = &failure{err: err}
	}
}

// lineParser parses one block of the text or CSV format. Each check may lower end, the number of
// records that are good, so the failure that remains is the first.
type lineParser struct {
	*block
	decoder *Decoder
	options *Options
	end     int
}

func (d *Decoder) parseLines(b *block) {
	if b.failure != nil {
		return
	}
	p := lineParser{block: b, decoder: d, options: d.options}
	p.split()
	p.countLines()
	p.checkNewlines()
	if b.index.InQuotes && p.end == b.records && (!p.isHeader(p.end-1) || p.options.matchHeader) {
		p.failLine(p.end-1, badFormat("unterminated CSV quoted field"))
	}
	if p.isHeader(0) {
		b.skipped = 1
		if p.options.matchHeader && (p.end > 0 || b.failure == nil) {
			p.matchHeader()
		}
	}
	p.checkWidths()
	b.fill(len(d.target.Columns), p.end, p.convert)
}

func (p *lineParser) isHeader(record int) bool { return record == 0 && p.first && p.options.header }

func (p *lineParser) fail(record int, err error) {
	p.end, p.failure = record, &failure{err: err, record: record}
}

func (p *lineParser) failLine(record int, err error) {
	p.fail(record, err)
	p.failure.context = shown(p.record(record))
}

// record returns a record without its line ending.
func (p *lineParser) record(record int) []byte {
	if record >= p.records {
		return nil
	}
	line := p.index.Record(record)
	if p.endsInCR(record) {
		line = bytes.TrimSuffix(line, []byte("\r"))
	}
	return line
}

func (p *lineParser) endsInCR(record int) bool { return p.crlf && record < p.finished() }

// finished returns the number of records that have a line ending.
func (p *lineParser) finished() int {
	if p.index.Unfinished {
		return p.index.Len() - 1
	}
	return p.index.Len()
}

// split indexes the block as far as a bad character or the end marker.
func (p *lineParser) split() {
	var data []byte
	var err error
	if p.options.charset == nil {
		data, err = checkUTF8(p.data)
	} else {
		p.decoded, err = p.options.charset.decode(p.decoded[:0], p.data)
		data = p.decoded
	}
	p.index.Build(p.dialect, data)
	if at, markerErr := p.findMarker(); at >= 0 {
		p.index.Build(p.dialect, data[:at])
		p.last, err = true, markerErr
	}
	p.records, p.end = p.index.Len(), p.index.Len()
	if err != nil {
		p.index.InQuotes = false
		p.fail(p.finished(), err)
	}
}

// findMarker returns the offset of the end marker, or -1. In CSV it is a line of its own; in text it must end one.
func (p *lineParser) findMarker() (int, error) {
	data := p.index.Data
	if !bytes.Contains(data, []byte(endMarker)) {
		return -1, nil
	}
	ending := string(p.dialect.End)
	if p.crlf {
		ending = "\r\n"
	}
	if p.options.csv {
		for record := range p.index.Len() {
			if at := p.index.Offset(record); bytes.HasPrefix(data[at:], []byte(endMarker+ending)) {
				return at, nil
			}
		}
		return -1, nil
	}
	for at := 0; at < len(data)-1; at++ {
		if data[at] != '\\' {
			continue
		}
		switch rest := data[at+2:]; {
		case data[at+1] != '.':
			at++
		case bytes.HasPrefix(rest, []byte(ending)):
			return at, nil
		case len(rest) > 0 && (rest[0] == '\n' || rest[0] == '\r'):
			return at, badFormat("end-of-copy marker does not match previous newline style")
		default:
			return at, badFormat("end-of-copy marker corrupt")
		}
	}
	return -1, nil
}

// countLines counts the newlines within quotes as PostgreSQL does: carriage returns, unless it knows that lines end in line feeds.
func (p *lineParser) countLines() {
	if !p.options.csv || len(p.index.Marked) == 0 {
		return
	}
	newline := []byte("\r")
	plain := p.dialect.End == '\n' && !p.crlf
	if plain && !p.first && bytes.Count(p.index.Data, []byte("\n")) == p.finished() {
		return
	}
	line := 0
	for record := range p.records {
		if plain && (record > 0 || !p.first) {
			newline[0] = '\n'
		}
		line += 1 + bytes.Count(p.record(record), newline)
		p.lineOf = append(p.lineOf, line)
	}
}

// checkNewlines finds the first line that does not end as the very first did.
func (p *lineParser) checkNewlines() {
	strays := p.index.Strays
	for record := 0; record < p.end && (p.crlf || len(strays) > 0); record++ {
		end := uint32(p.index.Offset(record+1) - 1)
		switch found := len(strays) > 0 && strays[0] < end; {
		case found && p.endsInCR(record) && strays[0] == end-1:
			strays = strays[1:]
		case found:
			p.fail(record, p.strayError(p.index.Data[strays[0]]))
		case p.endsInCR(record):
			p.fail(record, p.strayError('\n'))
		}
	}
}

func (p *lineParser) strayError(c byte) error {
	name, escape := "newline", `\n`
	if c == '\r' {
		name, escape = "carriage return", `\r`
	}
	if p.options.csv {
		return badFormat("unquoted %s found in data", name).WithHint("Use quoted CSV field to represent %s.", name)
	}
	return badFormat("literal %s found in data", name).WithHint(`Use "%s" to represent %s.`, escape, name)
}

func (p *lineParser) matchHeader() {
	columns, context := p.decoder.target.Columns, shown(p.record(0))
	if p.records == 0 {
		// No input is read as one empty line.
		p.index.Build(delimited.Dialect{Delimiter: p.dialect.Delimiter, End: '\n'}, []byte("\n"))
		p.crlf = false
	}
	var err error
	if n := p.index.Width(0); n != len(columns) {
		err = badFormat("wrong number of fields in header line: got %d, expected %d", n, len(columns))
	}
	for i := 0; i < len(columns) && err == nil; i++ {
		const mismatch = "column name mismatch in header line field %d: got "
		switch _, err = p.fields(i, 0, 1, false, false); {
		case err != nil:
		case p.text.IsNull(0):
			err = badFormat(mismatch+`null value ("%s"), expected "%s"`, i+1, p.options.null, columns[i].Name)
		case p.text.Text(0) != columns[i].Name:
			err = badFormat(mismatch+`"%s", expected "%s"`, i+1, p.text.Text(0), columns[i].Name)
		}
	}
	if err != nil {
		p.fail(0, err)
		p.failure.context = context
	}
}

func (p *lineParser) checkWidths() {
	columns := p.decoder.target.Columns
	for record := p.skipped; record < p.end; record++ {
		switch n := p.index.Width(record); {
		case n == len(columns), len(columns) == 0 && len(p.record(record)) == 0:
		case n > len(columns):
			p.failLine(record, badFormat("extra data after last expected column"))
		default:
			p.failLine(record, badFormat(`missing data for column "%s"`, columns[n].Name))
			// A bad value comes before the missing one.
			for column := range n {
				if f := p.convert(new(vector.Vector), column, record, 1); f != nil {
					p.failure = f
					return
				}
			}
		}
	}
}

// convert is a columnReader.
func (p *lineParser) convert(dst *vector.Vector, column, first, n int) (f *failure) {
	d := p.decoder
	c := &d.target.Columns[column]
	if row, err := p.fields(column, first, n, d.forceNotNull[column], d.forceNull[column]); err != nil {
		f = &failure{err: err, record: first + row}
		p.text.Len, p.text.Words = row, p.text.Words[:row]
	}
	row, err := delimited.Convert(dst, c.Type, &p.text, d.target.Style)
	if err != nil {
		f = &failure{err: err, record: first + row, context: ", column " + c.Name + shown(p.text.Bytes(row))}
		p.text.Len, p.text.Words = row, p.text.Words[:row]
		_, _ = delimited.Convert(dst, c.Type, &p.text, d.target.Style) // These rows have passed.
	}
	return f
}

// fields makes text one column of n records, with NULLs found and quotes or escapes undone. That
// rewrites the block, so it is done once for a field. An error comes with its row.
func (p *lineParser) fields(column, first, n int, forceNotNull, forceNull bool) (int, error) {
	text, firsts, null := &p.text, p.index.Records[first:first+n], p.options.null
	p.index.Column(text, firsts, column)
	if p.crlf && column == p.index.Width(first)-1 {
		for i := 0; i < n && p.endsInCR(first+i); i++ {
			delimited.Shrink(text, i, 0, len(text.Bytes(i))-1)
		}
	}
	if !forceNotNull {
		for i, span := range text.Words {
			if int(span>>32) == len(null) && text.Text(i) == null {
				text.SetNull(i)
			}
		}
	}
	if len(p.index.Marked) == 0 {
		return 0, nil
	}
	marked := p.index.Marked[column:]
	for i, field := range firsts {
		switch {
		case !marked[field] || text.IsNull(i):
		case p.options.csv:
			skip, length := p.dialect.Unquote(text.Bytes(i))
			if delimited.Shrink(text, i, skip, length); forceNull && text.Text(i) == null {
				text.SetNull(i)
			}
		default:
			value, err := checkUTF8(unescape(text.Bytes(i)))
			if err != nil {
				return i, err
			}
			delimited.Shrink(text, i, 0, len(value))
		}
	}
	return 0, nil
}
