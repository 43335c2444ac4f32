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
	// verdicts, once made, says which entries of the dictionary with that ID pass. dictRows rows have used it.
	verdicts []bool
	dictID   uint64
	dictRows int
}

// bloomBitsPerKey lets about 1% of absent keys through, with four bits set in one word for each key.
const bloomBitsPerKey = 16

// Keys is a runtime filter: the values of one key on a join's build side. It lets through
// all that are there, and few others.
type Keys struct {
	MinMax
	list []types.Value
	// sorted holds sparse integers in order, if they are few enough.
	sorted []int64
	bitmap *Bitmap
	// gapless says that every integer within the bounds is a key.
	gapless bool
	bloom   []uint64
}

// Keys returns a filter that suits the keys. It is ready once they are all added to it, or to others merged into it, and it is sealed.
func (s *Summary) Keys(nullSafe bool) *Keys {
	k := &Keys{MinMax: *s.MinMax(nullSafe)}
	if s.bounds.AllNull {
		return k
	}
	if s.rows <= maxListed {
		k.list = s.list
	}
	if s.dense() {
		k.bitmap = emptyBitmap(s.bounds.Min.Word, s.bounds.Max.Word)
		return k
	}
	k.bloom = make([]uint64, s.KeysSize()/8)
	if s.integers() && s.rows <= maxSorted {
		k.sorted = slices.Sorted(slices.Values(s.words))
	}
	return k
}

func (s *Summary) dense() bool {
	return s.integers() && suitsBitmap(s.rows, s.bounds.Min.Word, s.bounds.Max.Word)
}

// KeysSize returns the bytes that a filter from Keys holds.
func (s *Summary) KeysSize() int64 {
	switch {
	case s.bounds.AllNull:
		return 0
	case s.dense():
		return 8 * bitmapWords(s.bounds.Min.Word, s.bounds.Max.Word)
	}
	return 8 << bits.Len(uint(s.rows*bloomBitsPerKey/64))
}

// Add takes in some of the keys that were summarized.
func (k *Keys) Add(v *vector.Vector, s *Scratch) {
	switch {
	case k.bitmap != nil:
		v = v.Flat(&s.flat)
		k.bitmap.add(v.Words, v.Nulls)
	case k.bloom != nil:
		for _, h := range s.hasher.Hash(v) {
			k.bloom[bloomWord(h, len(k.bloom))] |= bloomBits(h)
		}
	}
}

// Merge takes in the keys of another filter from the same summary.
func (k *Keys) Merge(other *Keys) {
	to, from := k.bloom, other.bloom
	if k.bitmap != nil {
		to, from = k.bitmap.Words, other.bitmap.Words
	}
	for i, w := range from {
		to[i] |= w
	}
}

// Seal ends the adding.
func (k *Keys) Seal() { k.gapless = k.bitmap != nil && k.bitmap.full() }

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

// Test implements Live.
func (k *Keys) Test(z Zone) Verdict {
	switch {
	case k.nullMayMatch(z):
		return MayMatch
	case k.MinMax.Test(z) == CannotMatch:
		return CannotMatch
	case k.gapless && z.NoNulls() && z.HasMin && z.HasMax && z.Min.Word >= k.bounds.Min.Word && z.Max.Word <= k.bounds.Max.Word:
		return AllMatch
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
	case k.bloom != nil && v.Dict != nil && k.judgeDictionary(v, s):
		s.flags = vector.Resize(s.flags, v.Len)
		vector.Gather(s.flags, s.verdicts, v.Codes)
		s.rows = vector.SelectBools(s.rows, s.flags, true)
	case k.bloom != nil:
		s.rows = vector.Room(s.rows, v.Len)
		n := 0
		for i, h := range s.hasher.Hash(v) {
			s.rows[n] = uint32(i)
			if k.mayHold(h) {
				n++
			}
		}
		s.rows = s.rows[:n]
	default:
		s.rows = vector.Room(s.rows, 0)
	}
	return s.settleNulls(v, k.passNull)
}

func (k *Keys) mayHold(hash uint64) bool {
	return bloomBits(hash)&^k.bloom[bloomWord(hash, len(k.bloom))] == 0
}

// judgeDictionary tests the entries of v's dictionary, once as many rows have used it, and reports whether it has.
func (k *Keys) judgeDictionary(v *vector.Vector, s *Scratch) bool {
	if s.dictID != v.Dict.ID || v.Dict.ID == 0 {
		s.dictID, s.dictRows, s.verdicts = v.Dict.ID, 0, s.verdicts[:0]
	}
	if s.dictRows += v.Len; len(s.verdicts) == 0 && v.Dict.Len <= s.dictRows {
		for _, h := range s.hasher.Hash(v.Dict) {
			s.verdicts = append(s.verdicts, k.mayHold(h))
		}
	}
	return len(s.verdicts) > 0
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
