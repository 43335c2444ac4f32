package filters

import (
	"bytes"
	"slices"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

const (
	// maxListed is the most values that are kept as a list, to be tested one by one against zones and files' Bloom filters.
	maxListed = 64
	// maxSorted is the most sparse integers that are kept in order, to be searched for a zone's range.
	maxSorted = 4096
	// maxBoundBytes is the longest string kept as a bound.
	maxBoundBytes = 1024
)

// Summary is what a first pass over a build side's keys learns: enough to choose their filter and its size.
// Each worker adds to its own, and they are merged at the end.
type Summary struct {
	typ      types.Type
	extremes func(v, scratch *vector.Vector) (least, greatest int)
	scratch  vector.Vector

	rows    int
	anyNull bool
	bounds  Zone
	// list and words hold the keys, and are complete only while rows is within their limits.
	// The arbitrary words of NULLs only make a zone seem to match.
	list  []types.Value
	words []int64
}

// NewSummary returns the summary of no keys.
func NewSummary(t types.Type) *Summary {
	s := &Summary{typ: t, bounds: Zone{AllNull: true}, extremes: comparedExtremes}
	if t.Bytewise() {
		s.extremes = bytewiseExtremes
	}
	return s
}

// Add takes in the flat vector v.
func (s *Summary) Add(v *vector.Vector) {
	s.rows += v.Len
	s.anyNull = s.anyNull || slices.Contains(v.Nulls, true)
	s.widen(s.boundsOf(v))
	for i := 0; i < v.Len && s.rows <= maxListed; i++ {
		if !v.IsNull(i) {
			s.list = append(s.list, v.Value(i))
		}
	}
	if s.rows <= maxSorted && s.integers() {
		s.words = append(s.words, v.Words...)
	}
}

// Merge takes in another worker's keys.
func (s *Summary) Merge(other *Summary) {
	s.rows, s.anyNull = s.rows+other.rows, s.anyNull || other.anyNull
	s.list, s.words = append(s.list, other.list...), append(s.words, other.words...)
	s.widen(other.bounds)
}

func (s *Summary) integers() bool { return s.typ.Layout() == types.LayoutInt }

func (s *Summary) widen(z Zone) {
	switch b := &s.bounds; {
	case z.AllNull:
	case b.AllNull:
		*b = z
	default:
		if types.Compare(s.typ, z.Min, b.Min) < 0 {
			b.Min = z.Min
		}
		if b.HasMax = b.HasMax && z.HasMax; b.HasMax && types.Compare(s.typ, z.Max, b.Max) > 0 {
			b.Max = z.Max
		}
	}
}

func (s *Summary) boundsOf(v *vector.Vector) Zone {
	z := Zone{HasMin: true, HasMax: true}
	if s.integers() {
		if z.Min.Word, z.Max.Word = vector.WordBounds(v.Words, v.Nulls); z.Min.Word > z.Max.Word {
			return Zone{AllNull: true}
		}
		return z
	}
	least, greatest := s.extremes(v, &s.scratch)
	if least < 0 {
		return Zone{AllNull: true}
	}
	z.Min, z.Max = v.Value(least), v.Value(greatest)
	if s.typ.Bytewise() {
		z.Min.Bytes = z.Min.Bytes[:min(len(z.Min.Bytes), maxBoundBytes)]
		z.Max.Bytes, z.HasMax = roundUp(z.Max.Bytes)
	}
	return z
}

func bytewiseExtremes(v, _ *vector.Vector) (least, greatest int) {
	return extremesBy(v, func(a, b int) bool { return bytes.Compare(v.Bytes(a), v.Bytes(b)) < 0 })
}

// comparedExtremes serves the other types. A numeric may be words in one batch and spans in the next.
func comparedExtremes(v, scratch *vector.Vector) (least, greatest int) {
	if v.Spanned() {
		return extremesBy(v, func(a, b int) bool { return vector.Compare(v, a, v, b) < 0 })
	}
	words := v.OrderedWords(scratch)
	return extremesBy(v, func(a, b int) bool { return words[a] < words[b] })
}

// extremesBy returns the rows of the least and the greatest value, or -1 if all are NULL.
func extremesBy(v *vector.Vector, less func(a, b int) bool) (least, greatest int) {
	least, greatest = -1, -1
	for i := range v.Len {
		switch {
		case v.IsNull(i):
		case least < 0:
			least, greatest = i, i
		case less(i, least):
			least = i
		case less(greatest, i):
			greatest = i
		}
	}
	return least, greatest
}

// roundUp returns a string of at most maxBoundBytes that is not less than s, if there is one.
func roundUp(s string) (string, bool) {
	if len(s) <= maxBoundBytes {
		return s, true
	}
	for end := maxBoundBytes - 1; end >= 0; end-- {
		if s[end] < 0xff {
			return s[:end] + string([]byte{s[end] + 1}), true
		}
	}
	return "", false
}
