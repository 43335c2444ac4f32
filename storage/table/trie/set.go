package trie

import (
	"iter"
	"math/bits"
)

// Set is a persistent bitmap of numbers that are not negative. Bit b of word w is the number 64w+b.
// The zero value is empty.
type Set struct {
	words Map[uint64]
	count int
}

// Len returns the number of members.
func (s *Set) Len() int { return s.count }

// Word returns one word of the bitmap.
func (s *Set) Word(w int64) uint64 {
	mask, _ := s.words.Get(uint64(w))
	return mask
}

// Has reports whether n is a member.
func (s *Set) Has(n int64) bool { return s.Word(n>>6)>>(n&63)&1 != 0 }

// AddWord adds the members in mask to word w.
func (s *Set) AddWord(e Edit, w int64, mask uint64) {
	if mask != 0 {
		word := s.words.slot(e, uint64(w))
		s.count += bits.OnesCount64(mask &^ *word)
		*word |= mask
	}
}

// Add makes all the numbers members.
func (s *Set) Add(e Edit, numbers ...int64) {
	for len(numbers) > 0 {
		w, mask, n := LeadingWord(numbers)
		s.AddWord(e, w, mask)
		numbers = numbers[n:]
	}
}

// LeadingWord returns the word of the first number, and the mask of the n leading numbers that share it.
func LeadingWord(numbers []int64) (w int64, mask uint64, n int) {
	w = numbers[0] >> 6
	for ; n < len(numbers) && numbers[n]>>6 == w; n++ {
		mask |= 1 << (numbers[n] & 63)
	}
	return w, mask, n
}

// Words yields the words that are not zero, in order.
func (s *Set) Words() iter.Seq2[int64, uint64] {
	return func(yield func(int64, uint64) bool) {
		for w, mask := range s.words.All() {
			if !yield(int64(w), mask) {
				return
			}
		}
	}
}

// Members yields the numbers that mask stands for in word w, in order.
func Members(w int64, mask uint64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for ; mask != 0; mask &= mask - 1 {
			if !yield(w<<6 | int64(bits.TrailingZeros64(mask))) {
				return
			}
		}
	}
}
