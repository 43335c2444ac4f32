package function

import (
	"math/bits"
	"strings"

	"github.com/winnowdb/winnow/sql/vector"
)

// markCandidates sets out[i] to 0 if row i is known not to contain literal, and else to 1. Where
// the rows lie close together and in order, as a scan leaves them, one search passes over many,
// and it reports that every row marked does contain it.
func markCandidates(texts *vector.Vector, literal string, out []int64) (exact bool) {
	end, dense := denseExtent(texts.Words)
	if !dense || literal == "" {
		for i := range out {
			out[i] = 1
		}
		return false
	}
	// next is the first place of literal from the start of the current row on, or end.
	data, next := borrowString(texts.Data[:end]), -1
	for i, span := range texts.Words {
		start := int(uint32(span))
		if next < start {
			if next = start + indexByEnds(data[start:], literal); next < start {
				next = end
			}
		}
		out[i] = boolWord(next+len(literal) <= start+int(span>>32))
	}
	return true
}

// denseExtent reports whether spans ascend and fill half of their extent or more, and returns where that ends.
func denseExtent(spans []int64) (end int, dense bool) {
	total := 0
	for _, span := range spans {
		start, length := int(uint32(span)), int(span>>32)
		if start < end {
			return 0, false
		}
		end, total = start+length, total+length
	}
	return end, 2*total >= end-int(uint32(spans[0]))
}

// indexByEnds is strings.Index, but tests the first and last bytes of literal at eight places at
// once. In prose a single byte is met too often for the library's search by the first to be quick.
func indexByEnds(s, literal string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	// A long literal could make checking the candidates quadratic.
	const maxLiteral = 64
	if len(literal) < 2 || len(literal) > maxLiteral || len(s) < len(literal) {
		return strings.Index(s, literal)
	}
	first, last := ones*uint64(literal[0]), ones*uint64(literal[len(literal)-1])
	tails := s[len(literal)-1:]
	heads, at := s[:len(tails)], 0
	for ; at < len(tails)-7; at += 8 {
		differ := (loadWord(heads[at:at+8]) ^ first) | (loadWord(tails[at:at+8]) ^ last)
		for zeros := (differ - ones) &^ differ & highs; zeros != 0; zeros &= zeros - 1 {
			if place := at + bits.TrailingZeros64(zeros)/8; strings.HasPrefix(s[place:], literal) {
				return place
			}
		}
	}
	if rest := strings.Index(s[at:], literal); rest >= 0 {
		return at + rest
	}
	return -1
}
