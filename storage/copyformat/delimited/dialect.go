// Package delimited is what COPY and CSV files share: bytes go in, typed columns come out.
//
// A Cutter (cutter.go) divides a stream into blocks of whole records, which can then be worked on
// in parallel. An Index (index.go) finds the fields of a block, from bit masks of 64 bytes at a
// time (dialect.go). Convert (convert.go) turns a column of fields into a vector.
package delimited

import (
	"encoding/binary"
	"math/bits"
)

// Dialect says which bytes divide fields and records, and which protect them.
type Dialect struct {
	Delimiter byte
	// End closes a record. It is a line feed or a carriage return.
	End byte
	// Quote is 0 if there is none.
	Quote byte
	// Escape, unless it is 0 or Quote, protects the next byte: within quotes, or anywhere if there is no Quote.
	Escape byte
	// Lenient makes a quote in the middle of an unquoted field an ordinary byte.
	Lenient bool
}

const wordBytes = 64

// masks has a bit for each of wordBytes bytes. The assembly relies on its layout.
type masks struct{ delimiter, end, stray, quote, escape uint64 }

// needles holds the bytes that the fields of masks stand for, in the same order.
type needles [5]byte

// classifyWords fills out from the first len(out) words of data.
func classifyWords(out []masks, data []byte, n *needles) {
	const ones, low7, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	for i := range out {
		var found [len(n)]uint64
		for at := 0; at < wordBytes; at += 8 {
			w := binary.LittleEndian.Uint64(data[i*wordBytes+at:])
			for k, needle := range n {
				x := w ^ uint64(needle)*ones
				found[k] |= ^((x&low7 + low7) | x | low7) * gather >> 56 << at
			}
		}
		out[i] = masks{found[0], found[1], found[2], found[3], found[4]}
	}
}

// scanner goes through data that starts with a record.
type scanner struct {
	Dialect
	data []byte
	at   int
	// What one word leaves to the next: inside is all ones within quotes. The others are 1
	// if the next byte is escaped, or is where a lenient quote may open.
	inside, escaped, opens uint64
	buffer                 [64]masks
}

func (d Dialect) scan(data []byte) scanner {
	if d.Escape == d.Quote {
		d.Escape = 0
	}
	return scanner{Dialect: d, data: data, opens: 1}
}

// next returns the masks of some more words and the offset of the first, or no masks at the end. Separators
// that are protected are left out, and quote holds the bytes that did the protecting, escapes included.
func (s *scanner) next() (words []masks, offset int) {
	offset, rest := s.at, s.data[s.at:]
	n := needles{s.Delimiter, s.End, '\n' + '\r' - s.End, s.Quote, s.Escape}
	switch {
	case len(rest) == 0:
		return nil, offset
	case len(rest) < wordBytes:
		var padded [wordBytes]byte
		copy(padded[:], rest)
		words = s.buffer[:1]
		classifyWords(words, padded[:], &n)
	default:
		words = s.buffer[:min(len(s.buffer), len(rest)/wordBytes)]
		classify(words, rest, &n)
	}
	s.at = min(len(s.data), offset+len(words)*wordBytes)
	quotes, escapes := allIf(s.Quote != 0), allIf(s.Escape != 0)
	for i := range words {
		m := &words[i]
		m.quote, m.escape = m.quote&quotes, m.escape&escapes
		if m.quote|m.escape|s.inside|s.escaped == 0 {
			s.opens = (m.delimiter | m.end) >> 63
		} else {
			s.protect(m, offset+i*wordBytes)
		}
	}
	return words, offset
}

func allIf(b bool) uint64 {
	if b {
		return ^uint64(0)
	}
	return 0
}

// protect first supposes that every quote opens or closes, which needs no loop.
func (s *scanner) protect(m *masks, offset int) {
	toggles, hidden := m.quote, uint64(0)
	inside := prefixXor(toggles) ^ s.inside
	opens := (m.delimiter|m.end|toggles)<<1 | s.opens
	if m.escape|s.escaped != 0 || s.Lenient && toggles&inside&^opens != 0 {
		toggles, hidden = s.walk(m, offset)
		inside = prefixXor(toggles) ^ s.inside
	}
	free := ^(inside | hidden)
	m.delimiter, m.end, m.stray, m.quote = m.delimiter&free, m.end&free, m.stray&free, toggles|m.escape
	s.inside, s.opens = uint64(int64(inside)>>63), (m.delimiter|m.end|toggles)>>63
}

// walk returns the quotes that open or close and the bytes that are escaped. It leaves in m the escapes that count.
func (s *scanner) walk(m *masks, offset int) (toggles, hidden uint64) {
	inside, opens, escapes := s.inside != 0, s.opens, uint64(0)
	hidden = s.escaped
	for rest := m.quote | m.escape; rest != 0; rest &= rest - 1 {
		switch bit := rest & -rest; {
		case hidden&bit != 0:
		case m.escape&bit != 0:
			if inside || s.Quote == 0 {
				escapes, hidden = escapes|bit, hidden|bit<<1
			}
		case inside || !s.Lenient || opens&bit != 0 || s.startsField(offset+bits.TrailingZeros64(bit)):
			inside, toggles, opens = !inside, toggles|bit, opens|bit<<1
		}
	}
	m.escape, s.escaped = escapes, escapes>>63
	return toggles, hidden
}

// startsField reports whether only spaces come before an unquoted byte in its field.
func (s *scanner) startsField(at int) bool {
	for ; at > 0; at-- {
		if c := s.data[at-1]; c != ' ' || c == s.Delimiter {
			return c == s.Delimiter || c == s.End
		}
	}
	return true
}

// prefixXor sets each bit to the parity of the bits up to it.
func prefixXor(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// FirstNewline returns the offset of the first line feed or carriage return that is not protected, or -1.
func (d Dialect) FirstNewline(data []byte) int {
	d.End = '\n'
	s := d.scan(data)
	for words, offset := s.next(); words != nil; words, offset = s.next() {
		for i, m := range words {
			if found := m.end | m.stray; found != 0 {
				return offset + i*wordBytes + bits.TrailingZeros64(found)
			}
		}
	}
	return -1
}
