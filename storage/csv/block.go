package csv

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/copyformat/delimited"
)

const (
	quoteHint = `If quotes are ordinary characters in this file, give quote => ''. If a backslash escapes them, give escape => '\'.`
	widthHint = "Give skip or skip_last to leave out lines above or below the table, null_padding => true to fill short rows, " +
		"or the delimiter if it is another."
)

// block is the rows of one unit.
type block struct {
	file   *file
	offset int64
	index  delimited.Index
	// firsts holds the first field of each row. Empty records are no rows.
	firsts []uint32
	// short says that some row lacks its last columns.
	short bool
}

// load indexes whole records, and checks that they fit the file's layout.
func (b *block) load(f *file, data []byte, offset int64) *fault {
	b.file, b.offset, b.firsts, b.short = f, offset, b.firsts[:0], false
	x := &b.index
	x.Build(f.dialect, data)
	if x.InQuotes {
		return malformed(offset+int64(x.Offset(x.Len()-1)), quoteHint, "a quote is never closed")
	}
	for record, first := range x.Records[:x.Len()] {
		if !plainEdge[data[x.Starts[first]]] || data[x.Starts[first]] == f.dialect.Delimiter {
			if isEmpty(x, record, f.dialect) {
				continue
			}
		}
		if n := x.Width(record); n != f.width {
			if n < f.required || n > f.width && !allEmpty(x, first+uint32(f.width), first+uint32(n), f.dialect.Quote) {
				return malformed(offset+int64(x.Offset(record)), widthHint,
					"expected %d fields, found %d: %s", f.width, n, excerpt(x.Record(record)))
			}
			b.short = b.short || n < f.width
		}
		b.firsts = append(b.firsts, first)
	}
	return b.checkReturns()
}

// checkReturns refuses a newline of the other kind amid a line, which may be meant to end a row.
func (b *block) checkReturns() *fault {
	data := b.index.Data
	for _, at := range b.index.Strays {
		next := int(at) + 1
		if next < len(data) && data[next] != '\n' && data[next] != '\r' {
			return malformed(b.offset+int64(at), "End all lines in one way, and quote the values that hold line breaks.",
				"the line holds a line break of another kind than the first line's")
		}
	}
	return nil
}

// isEmpty reports whether a record has only separators and spaces. In a single column, "" is a row.
func isEmpty(x *delimited.Index, record int, d delimited.Dialect) bool {
	if x.Width(record) == 1 {
		d.Quote = 0
	}
	return allEmpty(x, x.Records[record], x.Records[record+1], d.Quote)
}

func allEmpty(x *delimited.Index, first, end uint32, quote byte) bool {
	for field := first; field < end; field++ {
		if b := trim(x.Field(field)); len(b) > 0 && (len(b) != 2 || b[0] != quote || b[1] != quote) {
			return false
		}
	}
	return true
}

// plainEdge tells the bytes at which a cell surely needs no trimming.
var plainEdge = func() (table [256]bool) {
	for c := '!'; c <= '~'; c++ {
		table[c] = c != '"'
	}
	return table
}()

// blanks includes the no-break space, and the character with which DOS ends a file.
const blanks = " \t\r\n\x1a\u00a0"

func trim(b []byte) []byte {
	if len(b) == 0 || plainEdge[b[0]] && plainEdge[b[len(b)-1]] {
		return b
	}
	return bytes.Trim(b, blanks)
}

func excerpt(b []byte) string {
	const most = 80
	if b = trim(b); len(b) > most {
		b = append(b[:most:most], "..."...)
	}
	return `"` + string(bytes.ToValidUTF8(b, nil)) + `"`
}

// cells makes text one column of the rows that start at firsts, without quotes and line ends. That
// rewrites the block, so it is done once for a cell.
func (b *block) cells(text *vector.Vector, firsts []uint32, column int) *fault {
	if b.short {
		b.paddedColumn(text, firsts, column)
	} else {
		b.index.Column(text, firsts, column)
	}
	data, f := b.index.Data, b.file
	if f.trimmed || len(b.index.Strays) > 0 && column >= f.required-1 {
		for i, span := range text.Words {
			start, end := int(uint32(span)), int(uint32(span))+int(span>>32)
			for start < end && f.sheds(data[end-1]) {
				end--
			}
			for start < end && f.sheds(data[start]) {
				start++
			}
			text.Words[i] = vector.Span(start, end-start)
		}
	}
	if len(b.index.Marked) == 0 {
		return nil
	}
	for i, first := range firsts {
		if text.Words[i]>>32 > 0 && b.index.Marked[first+uint32(column)] {
			skip, n, ok := unquote(text.Bytes(i), f.dialect)
			if !ok {
				return malformed(b.offsetOf(text, i), quoteHint, "text follows a closing quote in %s", excerpt(text.Bytes(i)))
			}
			delimited.Shrink(text, i, skip, n)
		}
	}
	return nil
}

func (f *file) sheds(c byte) bool {
	return c == '\r' || c == '\n' || f.trimmed && (c == ' ' || c == '\t')
}

func (b *block) paddedColumn(text *vector.Vector, firsts []uint32, column int) {
	x := &b.index
	text.Reset(types.Text, len(firsts))
	text.Data = x.Data
	for i, first := range firsts {
		text.Words[i] = vector.Span(int(x.Starts[first]), 0)
		if record, _ := slices.BinarySearch(x.Records, first); column < x.Width(record) {
			field := first + uint32(column)
			text.Words[i] = vector.Span(int(x.Starts[field]), len(x.Field(field)))
		}
	}
}

// offsetOf returns where a cell is in the file.
func (b *block) offsetOf(text *vector.Vector, i int) int64 {
	return b.offset + int64(uint32(text.Words[i]))
}

// unquote rewrites a field that has an opening quote, so that its value is field[skip:skip+n]. It
// fails, and leaves the field as it was, if anything but spaces follows the closing quote.
func unquote(field []byte, d delimited.Dialect) (skip, n int, ok bool) {
	open := bytes.IndexByte(field, d.Quote)
	end := open + 1
	if d.Escape == 0 {
		end += max(bytes.IndexByte(field[end:], d.Quote), 0)
		if end == len(field)-1 && field[end] == d.Quote {
			return open + 1, end - open - 1, true
		}
	}
	escape := cmp.Or(d.Escape, d.Quote)
	for ; end < len(field); end++ {
		if field[end] == escape && end+1 < len(field) && (field[end+1] == d.Quote || field[end+1] == escape) {
			end++
		} else if field[end] == d.Quote {
			break
		}
	}
	if end == len(field) || len(trim(field[end+1:])) > 0 {
		return 0, 0, false
	}
	skip, n = d.Unquote(field[open : end+1])
	return open + skip, n, true
}
