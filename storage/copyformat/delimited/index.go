package delimited

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Index locates the fields of a block. Fields are numbered through all its records.
type Index struct {
	Data []byte
	// Starts holds the offset of each field, and one more. A field ends one byte before the next starts.
	Starts []uint32
	// Records holds the first field of each record, and one more.
	Records []uint32
	// Marked tells the fields that hold a quote or an escape. It is empty if none does.
	Marked []bool
	// Strays holds the offsets of the unprotected newline bytes that are not the dialect's End.
	Strays []uint32
	// Unfinished says that the last record has no End, and InQuotes that it also lacks a closing quote.
	Unfinished, InQuotes bool

	marks []uint32
}

// Build makes x the index of data, which starts with a record.
func (x *Index) Build(d Dialect, data []byte) {
	x.Data, x.Starts, x.Records = data, append(x.Starts[:0], 0), append(x.Records[:0], 0)
	x.Marked, x.Strays, x.marks = x.Marked[:0], x.Strays[:0], x.marks[:0]
	s := d.scan(data)
	for words, offset := s.next(); words != nil; words, offset = s.next() {
		x.add(words, uint32(offset))
	}
	x.InQuotes = s.inside != 0
	if x.Unfinished = x.Offset(x.Len()) < len(data); x.Unfinished {
		x.Records = append(x.Records, uint32(len(x.Starts)))
		x.Starts = append(x.Starts, uint32(len(data)+1))
	}
	if len(x.marks) > 0 {
		x.Marked = append(x.Marked, make([]bool, len(x.Starts))...)
		for _, field := range x.marks {
			x.Marked[field] = true
		}
	}
}

func (x *Index) add(words []masks, offset uint32) {
	const group = 4
	n := len(x.Starts)
	starts := slices.Grow(x.Starts, len(words)*wordBytes+3*group)
	starts = starts[:cap(starts)]
	for i := range words {
		m := &words[i]
		separators := m.delimiter | m.end
		for rest := m.end; rest != 0; rest &= rest - 1 {
			x.Records = append(x.Records, uint32(n+bits.OnesCount64(separators&(rest-1)&^rest)))
		}
		for rest := m.quote; rest != 0; rest &= rest - 1 {
			x.marks = append(x.marks, uint32(n-1+bits.OnesCount64(separators&(rest-1)&^rest)))
		}
		for rest := m.stray; rest != 0; rest &= rest - 1 {
			x.Strays = append(x.Strays, offset+uint32(bits.TrailingZeros64(rest)))
		}
		// Writing too many, which later words overwrite, spares a branch that cannot be predicted.
		end, base := n+bits.OnesCount64(separators), offset+1
		for at, limit := n, max(end, n+3*group); at < limit; at += group {
			out := (*[group]uint32)(starts[at:])
			out[0], separators = base+uint32(bits.TrailingZeros64(separators)), separators&(separators-1)
			out[1], separators = base+uint32(bits.TrailingZeros64(separators)), separators&(separators-1)
			out[2], separators = base+uint32(bits.TrailingZeros64(separators)), separators&(separators-1)
			out[3], separators = base+uint32(bits.TrailingZeros64(separators)), separators&(separators-1)
		}
		n, offset = end, offset+wordBytes
	}
	x.Starts = starts[:n]
}

// Len returns the number of records.
func (x *Index) Len() int { return len(x.Records) - 1 }

// Width returns the number of fields in a record.
func (x *Index) Width(record int) int { return int(x.Records[record+1] - x.Records[record]) }

// Offset returns where a record starts.
func (x *Index) Offset(record int) int { return int(x.Starts[x.Records[record]]) }

// Record returns the bytes of a record, without its End.
func (x *Index) Record(record int) []byte { return x.Data[x.Offset(record) : x.Offset(record+1)-1] }

// Field returns the bytes of a field as they stand.
func (x *Index) Field(field uint32) []byte { return x.Data[x.Starts[field] : x.Starts[field+1]-1] }

// IsMarked reports whether a field holds a quote or an escape.
func (x *Index) IsMarked(field uint32) bool { return len(x.Marked) > 0 && x.Marked[field] }

// Column makes text the raw fields that come column places after each of firsts. It borrows Data.
func (x *Index) Column(text *vector.Vector, firsts []uint32, column int) {
	text.Reset(types.Text, len(firsts))
	text.Data = x.Data
	starts, words := x.Starts[min(column, len(x.Starts)):], text.Words[:len(firsts)]
	for i, first := range firsts {
		start := starts[first]
		words[i] = vector.Span(int(start), int(starts[first+1]-1-start))
	}
}

// Size returns the bytes of memory that x holds, Data aside.
func (x *Index) Size() int64 {
	return int64(4*(cap(x.Starts)+cap(x.Records)+cap(x.Strays)+cap(x.marks)) + cap(x.Marked))
}

// Shrink makes row i of text the n bytes that come skip bytes after its start.
func Shrink(text *vector.Vector, i, skip, n int) {
	text.Words[i] = vector.Span(int(uint32(text.Words[i]))+skip, n)
}

// Unquote removes a field's quotes and escapes. The result is field[skip:skip+n], which is rewritten if need be.
func (d Dialect) Unquote(field []byte) (skip, n int) {
	escape := d.Escape
	if escape == 0 {
		escape = d.Quote
	}
	if last := len(field) - 1; last > 0 && field[0] == d.Quote && field[last] == d.Quote {
		if inner := field[1:last]; !contains(inner, d.Quote) && (escape == d.Quote || !contains(inner, escape)) {
			return 1, len(inner)
		}
	}
	inside := false
	for i := 0; i < len(field); i++ {
		switch c := field[i]; {
		case inside && c == escape && i+1 < len(field) && (field[i+1] == escape || field[i+1] == d.Quote):
			i++
		case c == d.Quote:
			inside = !inside
			continue
		}
		field[n] = field[i]
		n++
	}
	return 0, n
}

func contains(data []byte, b byte) bool { return bytes.IndexByte(data, b) >= 0 }
