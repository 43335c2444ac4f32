package filters

import (
	"slices"

	"github.com/winnowdb/winnow/sql/vector"
)

// Bitmap is an exact set of integers that lie close together.
type Bitmap struct {
	// Bit i of Words stands for Min+i. The bit at Span, past the greatest member, exists and is
	// clear, so that a lookup clamps its offset instead of branching.
	Min   int64
	Span  uint64
	Words []uint64
}

// A bitmap is used up to a size that stays in cache, and beyond that while it costs no more than a hash table.
const (
	cachedBitmapBits = 1 << 23
	bitmapBitsPerKey = 128
	// Up to largeBitmapBits it may cost some times more, since it is probed much faster, above all in key order.
	largeBitmapBits, largeBitsPerKey = 1 << 27, 1024
)

// NewBitmap returns the set of the words that nulls does not mark, which lie from lo to hi, or nil if they are too sparse.
func NewBitmap(words []int64, nulls []bool, lo, hi int64) *Bitmap {
	if !suitsBitmap(len(words), lo, hi) {
		return nil
	}
	b := emptyBitmap(lo, hi)
	b.add(words, nulls)
	return b
}

func suitsBitmap(keys int, lo, hi int64) bool {
	// A few keys do not pay for clearing a large bitmap.
	limit := max(min(cachedBitmapBits, uint64(keys)<<18), min(largeBitmapBits, uint64(keys)*largeBitsPerKey), uint64(keys)*bitmapBitsPerKey)
	return lo <= hi && uint64(hi-lo) < limit
}

func bitmapWords(lo, hi int64) int64 { return (hi-lo+1)/64 + 1 }

func emptyBitmap(lo, hi int64) *Bitmap {
	return &Bitmap{Min: lo, Span: uint64(hi-lo) + 1, Words: make([]uint64, bitmapWords(lo, hi))}
}

func (b *Bitmap) add(words []int64, nulls []bool) {
	set, lo := b.Words, b.Min
	for i, w := range words {
		if nulls == nil || !nulls[i] {
			offset := uint64(w - lo)
			set[offset/64] |= 1 << (offset % 64)
		}
	}
}

// full reports whether every integer of the span is a member.
func (b *Bitmap) full() bool {
	last := len(b.Words) - 1
	return b.Words[last] == 1<<(b.Span%64)-1 && !slices.ContainsFunc(b.Words[:last], func(w uint64) bool { return ^w != 0 })
}

// Select returns the rows whose word is in the set, in buf's memory.
func (b *Bitmap) Select(buf []uint32, words []int64) []uint32 {
	buf = vector.Room(buf, len(words))
	k, set, lo, span := 0, b.Words, b.Min, b.Span
	for i, w := range words {
		offset := min(uint64(w-lo), span)
		buf[k] = uint32(i)
		k += int(set[offset/64] >> (offset % 64) & 1)
	}
	return buf[:k]
}

// intersects reports whether the set has a member from lo to hi.
func (b *Bitmap) intersects(lo, hi int64) bool {
	lo, hi = max(lo, b.Min), min(hi, b.Min+int64(b.Span-1))
	if lo > hi {
		return false
	}
	first, last := uint64(lo-b.Min), uint64(hi-b.Min)
	head, tail := ^uint64(0)<<(first%64), ^uint64(0)>>(63-last%64)
	words := b.Words[first/64 : last/64+1]
	if len(words) == 1 {
		return words[0]&head&tail != 0
	}
	return words[0]&head != 0 || words[len(words)-1]&tail != 0 ||
		slices.ContainsFunc(words[1:len(words)-1], func(w uint64) bool { return w != 0 })
}
