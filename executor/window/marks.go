package window

import (
	"math/bits"
	"sort"
)

// marks is a set of rows, at a bit and a half for each row. It is filled, then counted, and then only read.
type marks struct {
	words []uint64
	// ranks holds, for each word, the number of marks in those before it.
	ranks []uint32
}

// newMarks returns the set of just n, which ends every search among the rows before it.
func newMarks(n int) *marks {
	m := &marks{words: make([]uint64, n/64+1), ranks: make([]uint32, n/64+1)}
	m.add(n, []uint32{0})
	return m
}

func marksSize(n int) int64 { return int64(12 * (n/64 + 1)) }

// add marks the rows at some offsets from first.
func (m *marks) add(first int, offsets []uint32) {
	for _, offset := range offsets {
		row := uint(first) + uint(offset)
		m.words[row/64] |= 1 << (row % 64)
	}
}

func (m *marks) count() {
	total := 0
	for i, w := range m.words {
		m.ranks[i] = uint32(total)
		total += bits.OnesCount64(w)
	}
}

// before returns the number of marks before a row.
func (m *marks) before(row int) int {
	at := uint(row)
	return int(m.ranks[at/64]) + bits.OnesCount64(m.words[at/64]&(1<<(at%64)-1))
}

// nth returns the row of the mark that has k others before it.
func (m *marks) nth(k int) int {
	i := sort.Search(len(m.ranks), func(i int) bool { return int(m.ranks[i]) > k }) - 1
	w := m.words[i]
	for range k - int(m.ranks[i]) {
		w &= w - 1
	}
	return 64*i + bits.TrailingZeros64(w)
}

// from returns the first marked row that is not before the given one.
func (m *marks) from(row int) int {
	at := uint(row)
	if w := m.words[at/64] >> (at % 64); w != 0 {
		return row + bits.TrailingZeros64(w)
	}
	return m.nth(m.before(row))
}
