package vector

import (
	"bytes"
	"cmp"
	"math"

	"github.com/winnowdb/winnow/sql/simd"
	"github.com/winnowdb/winnow/sql/types"
)

// OrderedWords returns words that compare as the values of v do, which is flat and not
// spanned. They are v's own, except for floats, which are converted into scratch.
func (v *Vector) OrderedWords(scratch *Vector) []int64 {
	if v.Type.Layout() != types.LayoutFloat {
		return v.Words
	}
	scratch.Reset(types.Int8, v.Len)
	for i, f := range v.Floats() {
		scratch.Words[i] = types.FloatKey(f)
	}
	return scratch.Words
}

// WordsAt returns the words of the narrow numeric v at a scale no less than its own, or nil if some do not fit.
func (v *Vector) WordsAt(scale int, scratch *Vector) []int64 {
	if scale == v.Scale {
		return v.Words
	}
	if scale-v.Scale > 18 {
		return nil
	}
	factor := int64(1)
	for range scale - v.Scale {
		factor *= 10
	}
	limit, overflow := math.MaxInt64/factor, 0
	scratch.Reset(types.Int8, v.Len)
	for i, w := range v.Words {
		overflow |= b2i(uint64(w+limit) > uint64(2*limit))
		scratch.Words[i] = w * factor
	}
	if overflow != 0 {
		return nil
	}
	return scratch.Words
}

// Compare orders row i of a and row j of b, flat vectors of one layout and order. Neither row is NULL.
func Compare(a *Vector, i int, b *Vector, j int) int {
	switch a.Type.Layout() {
	case types.LayoutFloat:
		return cmp.Compare(types.FloatKey(a.Floats()[i]), types.FloatKey(b.Floats()[j]))
	case types.LayoutBytes:
		if a.Type.Bytewise() {
			return bytes.Compare(a.Bytes(i), b.Bytes(j))
		}
		return types.CompareBytes(a.Type, a.Bytes(i), b.Bytes(j))
	case types.LayoutNumeric:
		if a.Wide || b.Wide || a.Scale != b.Scale {
			return a.Decimal(i).Cmp(b.Decimal(j))
		}
	}
	return cmp.Compare(a.Words[i], b.Words[j])
}

// WordBounds returns the least and greatest of the words that nulls does not mark. With none, lo > hi.
func WordBounds(words []int64, nulls []bool) (lo, hi int64) {
	if nulls == nil {
		done, lo, hi := simd.Bounds(words)
		for _, w := range words[done:] {
			lo, hi = min(lo, w), max(hi, w)
		}
		return lo, hi
	}
	lo, hi = math.MaxInt64, math.MinInt64
	for i, w := range words {
		if !nulls[i] {
			lo, hi = min(lo, w), max(hi, w)
		}
	}
	return lo, hi
}
