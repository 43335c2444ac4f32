package filters

import (
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Live is a filter that a join or a TopN publishes to scans. It is safe for concurrent use.
type Live interface {
	// Test returns what a zone of the filtered expression proves.
	Test(z Zone) Verdict
	// Select returns the rows of v that may be needed, in the scratch's memory.
	Select(v *vector.Vector, scratch *Scratch) []uint32
	// Describe returns the filter's kind, and its bounds as a zone.
	Describe() (kind string, bounds Zone)
}

// Scratch is the memory that one goroutine uses for one Live filter.
type Scratch struct {
	rows       []uint32
	flags      []bool
	flat, keys vector.Vector
	hasher     vector.Hasher
}

const (
	// maxListed is the most values that are kept as a list, to be tested one by one against zones and files' Bloom filters.
	maxListed = 64
	maxSorted = 4096
	// maxBoundBytes is the longest string kept as a bound.
	maxBoundBytes = 1024
	// bloomBitsPerKey lets about 1% of absent keys through, with four bits set in one word for each key.
	bloomBitsPerKey = 16
)

// Keys is a runtime filter: the values of one key on a join's build side. It lets through
// all that are there, and few others.
type Keys struct {
	typ    types.Type
	bounds Zone
	// passNull is set for a null-safe key that is NULL on some build row.
	passNull bool
	list     []types.Value
	// sorted holds sparse integers in order, if they are few enough, to be searched for a zone's range.
	sorted []int64
	bitmap *Bitmap
	bloom  []uint64
}

// NewKeys summarizes the flat vector v.
func NewKeys(v *vector.Vector, nullSafe bool) *Keys {
	k := &Keys{typ: v.Type, passNull: nullSafe && slices.Contains(v.Nulls, true), bounds: boundsOf(v)}
	if k.bounds.AllNull {
		return k
	}
	if v.Len <= maxListed {
		for i := range v.Len {
			if !v.IsNull(i) {
				k.list = append(k.list, v.Value(i))
			}
		}
	}
	if v.Type.Layout() == types.LayoutInt {
		k.bitmap = NewBitmap(v.Words, v.Nulls, k.bounds.Min.Word, k.bounds.Max.Word)
	}
	if k.bitmap == nil {
		k.fillBloom(v)
		if v.Type.Layout() == types.LayoutInt && v.Len <= maxSorted {
			k.sorted = slices.Sorted(slices.Values(v.Words))
		}
	}
	return k
}

func boundsOf(v *vector.Vector) Zone {
	z := Zone{HasMin: true, HasMax: true}
	if v.Type.Layout() == types.LayoutInt {
		if z.Min.Word, z.Max.Word = vector.WordBounds(v.Words, v.Nulls); z.Min.Word > z.Max.Word {
			return Zone{AllNull: true}
		}
		return z
	}
	least, greatest := -1, -1
	for i := range v.Len {
		switch {
		case v.IsNull(i):
		case least < 0:
			least, greatest = i, i
		case vector.Compare(v, i, v, least) < 0:
			least = i
		case vector.Compare(v, i, v, greatest) > 0:
			greatest = i
		}
	}
	if least < 0 {
		return Zone{AllNull: true}
	}
	z.Min, z.Max = v.Value(least), v.Value(greatest)
	if v.Type.Bytewise() {
		z.Min.Bytes = z.Min.Bytes[:min(len(z.Min.Bytes), maxBoundBytes)]
		z.Max.Bytes, z.HasMax = roundUp(z.Max.Bytes)
	}
	return z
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

func (k *Keys) fillBloom(v *vector.Vector) {
	k.bloom = make([]uint64, 1<<bits.Len(uint(v.Len*bloomBitsPerKey/64)))
	var hasher vector.Hasher
	var part vector.Vector
	for lo := 0; lo < v.Len; lo += vector.BatchRows {
		part.Slice(v, lo, min(lo+vector.BatchRows, v.Len))
		for _, h := range hasher.Hash(&part) {
			k.bloom[bloomWord(h, len(k.bloom))] |= bloomBits(h)
		}
	}
}

func bloomWord(h uint64, words int) uint64 { return h >> 16 & uint64(words-1) }

func bloomBits(h uint64) uint64 {
	return 1<<(h>>58) | 1<<(h>>52&63) | 1<<(h>>46&63) | 1<<(h>>40&63)
}

// Bitmap returns the keys as a bitmap, if they are dense integers.
func (k *Keys) Bitmap() *Bitmap { return k.bitmap }

// List returns the keys, if they are few and NULL is not among those that match.
func (k *Keys) List() []types.Value {
	if k.passNull {
		return nil
	}
	return k.list
}

// Size returns the bytes that the filter holds.
func (k *Keys) Size() int64 {
	if k.bitmap != nil {
		return 8 * int64(len(k.bitmap.Words))
	}
	return 8 * int64(len(k.bloom))
}

// Test implements Live.
func (k *Keys) Test(z Zone) Verdict {
	switch {
	case k.passNull && !z.NoNulls():
		return MayMatch
	case testOrder(k.typ, z, expr.OpEq, k.bounds) == CannotMatch:
		return CannotMatch
	case k.bitmap != nil && z.HasMin && z.HasMax && !k.bitmap.intersects(z.Min.Word, z.Max.Word):
		return CannotMatch
	case k.sorted != nil && z.HasMin && z.HasMax:
		if at, _ := slices.BinarySearch(k.sorted, z.Min.Word); at == len(k.sorted) || k.sorted[at] > z.Max.Word {
			return CannotMatch
		}
	case k.list != nil && !slices.ContainsFunc(k.list, func(v types.Value) bool { return z.Test(k.typ, expr.OpEq, v) != CannotMatch }):
		return CannotMatch
	}
	return MayMatch
}

// Select implements Live.
func (k *Keys) Select(v *vector.Vector, s *Scratch) []uint32 {
	switch {
	case k.bitmap != nil:
		s.rows = k.bitmap.Select(s.rows, v.Flat(&s.flat).Words)
	case k.bloom != nil:
		s.rows = vector.Room(s.rows, v.Len)
		n := 0
		for i, h := range s.hasher.Hash(v) {
			s.rows[n] = uint32(i)
			if bloomBits(h)&^k.bloom[bloomWord(h, len(k.bloom))] == 0 {
				n++
			}
		}
		s.rows = s.rows[:n]
	default:
		s.rows = vector.Room(s.rows, 0)
	}
	return s.settleNulls(v, k.passNull)
}

// settleNulls returns s.rows with all of v's NULL rows, or with none.
func (s *Scratch) settleNulls(v *vector.Vector, pass bool) []uint32 {
	if !pass || v.Nulls == nil {
		return vector.DropNulls(s.rows, v.Nulls)
	}
	s.flags = append(s.flags[:0], v.Nulls...)
	for _, row := range s.rows {
		s.flags[row] = true
	}
	s.rows = vector.SelectBools(s.rows, s.flags, true)
	return s.rows
}

// Describe implements Live.
func (k *Keys) Describe() (string, Zone) {
	switch {
	case k.bitmap != nil:
		return "bitmap", k.bounds
	case k.list != nil:
		return "list", k.bounds
	case k.bloom != nil:
		return "bloom", k.bounds
	}
	return "empty", k.bounds
}
