package expr

import (
	"iter"
	"math/bits"
	"slices"
)

// ColSet is a set of columns. The zero value is empty. Add and Remove change memory
// that copies share, so Clone a set before changing one that came from elsewhere.
type ColSet struct{ words []uint64 }

// SetOf returns the set of the given columns.
func SetOf(ids ...ColID) ColSet {
	var s ColSet
	for _, id := range ids {
		s.Add(id)
	}
	return s
}

// Add puts id in s.
func (s *ColSet) Add(id ColID) {
	if missing := int(id>>6) + 1 - len(s.words); missing > 0 {
		s.words = append(s.words, make([]uint64, missing)...)
	}
	s.words[id>>6] |= 1 << (id & 63)
}

// Remove takes id out of s.
func (s *ColSet) Remove(id ColID) {
	if s.Has(id) {
		s.words[id>>6] &^= 1 << (id & 63)
	}
}

func (s ColSet) word(i int) uint64 {
	if i < len(s.words) {
		return s.words[i]
	}
	return 0
}

// Has reports whether id is in s.
func (s ColSet) Has(id ColID) bool { return s.word(int(id>>6))>>(id&63)&1 != 0 }

// Clone returns a copy of s that shares no memory with it.
func (s ColSet) Clone() ColSet { return ColSet{slices.Clone(s.words)} }

// Len returns the number of columns in s.
func (s ColSet) Len() int {
	n := 0
	for _, w := range s.words {
		n += bits.OnesCount64(w)
	}
	return n
}

// Empty reports whether s has no columns.
func (s ColSet) Empty() bool { return !s.Intersects(s) }

// Intersects reports whether s and t share a column.
func (s ColSet) Intersects(t ColSet) bool {
	for i, w := range s.words {
		if w&t.word(i) != 0 {
			return true
		}
	}
	return false
}

// SubsetOf reports whether every column of s is in t.
func (s ColSet) SubsetOf(t ColSet) bool {
	for i, w := range s.words {
		if w&^t.word(i) != 0 {
			return false
		}
	}
	return true
}

// Union returns a new set of the columns in s or t.
func (s ColSet) Union(t ColSet) ColSet {
	if len(s.words) < len(t.words) {
		s, t = t, s
	}
	s = s.Clone()
	for i, w := range t.words {
		s.words[i] |= w
	}
	return s
}

// Intersect returns a new set of the columns in both s and t.
func (s ColSet) Intersect(t ColSet) ColSet {
	s = s.Clone()
	for i := range s.words {
		s.words[i] &= t.word(i)
	}
	return s
}

// Minus returns a new set of the columns in s and not in t.
func (s ColSet) Minus(t ColSet) ColSet {
	s = s.Clone()
	for i := range s.words {
		s.words[i] &^= t.word(i)
	}
	return s
}

// All yields the columns of s in ascending order.
func (s ColSet) All() iter.Seq[ColID] {
	return func(yield func(ColID) bool) {
		for i, w := range s.words {
			for ; w != 0; w &= w - 1 {
				if !yield(ColID(i<<6 + bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}
