package vector

import (
	"hash/maphash"
	"math/bits"

	"github.com/winnowdb/winnow/sql/types"
)

var bytesSeed = maphash.MakeSeed()

const nullHash = 0x2545f4914f6cdd1d

// Mix spreads every bit of w over all bits of the result.
func Mix(w uint64) uint64 {
	hi, lo := bits.Mul64(w^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return (hi ^ lo) * 0x9e3779b97f4a7c15
}

// Hasher hashes the rows of one column so that equal values hash alike, whatever the
// vector's form. It hashes a dictionary once, when enough rows have used it.
type Hasher struct {
	dictID  uint64
	seen    int
	entries []uint64
	hashes  []uint64
	flat    Vector
	key     []byte
}

// Hash returns a hash for each row of v, NULLs too. The result is valid until the next call.
func (h *Hasher) Hash(v *Vector) []uint64 {
	h.hashes = Resize(h.hashes, v.Len)
	if v.Dict != nil && h.knows(v) {
		Gather(h.hashes, h.entries, v.Codes)
	} else {
		h.hashFlat(h.hashes, v.Flat(&h.flat))
	}
	for i, null := range v.Nulls {
		if null {
			h.hashes[i] = nullHash
		}
	}
	return h.hashes
}

func (h *Hasher) knows(v *Vector) bool {
	if h.dictID != v.Dict.ID || v.Dict.ID == 0 {
		h.dictID, h.seen, h.entries = v.Dict.ID, 0, h.entries[:0]
	}
	if h.seen += v.Len; len(h.entries) == 0 && v.Dict.Len <= h.seen {
		h.entries = Resize(h.entries, v.Dict.Len)
		h.hashFlat(h.entries, v.Dict)
	}
	return len(h.entries) > 0
}

func (h *Hasher) hashFlat(hashes []uint64, v *Vector) {
	switch layout := v.Type.Layout(); {
	case layout == types.LayoutInt:
		for i, w := range v.Words {
			hashes[i] = Mix(uint64(w))
		}
	case layout == types.LayoutFloat:
		for i, f := range v.Floats() {
			hashes[i] = Mix(uint64(types.FloatKey(f)))
		}
	case v.Type.Bytewise():
		for i := range hashes {
			hashes[i] = maphash.Bytes(bytesSeed, v.Bytes(i))
		}
	case !v.Spanned():
		for i, w := range v.Words {
			hashes[i] = hashNarrow(w, v.Scale)
		}
	default:
		for i := range hashes {
			if !v.IsNull(i) {
				hashes[i] = h.hashEncoded(v, i)
			}
		}
	}
}

func hashNarrow(unscaled int64, scale int) uint64 {
	for scale > 0 && unscaled%10 == 0 {
		unscaled, scale = unscaled/10, scale-1
	}
	return Mix(uint64(unscaled) + uint64(scale)<<58)
}

func (h *Hasher) hashEncoded(v *Vector, i int) uint64 {
	if v.Wide {
		if unscaled, scale, ok := v.Decimal(i).Reduce().Narrow(); ok {
			return hashNarrow(unscaled, scale)
		}
	}
	h.key = types.AppendBytesKey(h.key[:0], v.Type, v.Bytes(i))
	return maphash.Bytes(bytesSeed, h.key)
}

// Same reports whether row i of a and row j of b, which are flat, are equal or both NULL.
func Same(a *Vector, i int, b *Vector, j int) bool {
	if an, bn := a.IsNull(i), b.IsNull(j); an || bn {
		return an == bn
	}
	return Compare(a, i, b, j) == 0
}

// SameRow is Same for several columns.
func SameRow(a []*Vector, i int, b []*Vector, j int) bool {
	for c := range a {
		if !Same(a[c], i, b[c], j) {
			return false
		}
	}
	return true
}

// AppendDiffering appends each of rows at which a is not the Same as b's row of that index. Both are flat.
func AppendDiffering(dst []uint32, a *Vector, rows []uint32, b *Vector) []uint32 {
	plain := a.Nulls == nil && b.Nulls == nil
	switch {
	case a.Type.Bytewise():
		touchSpans(b)
		for i, row := range rows {
			if !sameBytes(a, int(row), b, i) || !plain && a.IsNull(int(row)) != b.IsNull(i) {
				dst = appendUnlessSame(dst, a, row, b, i)
			}
		}
	case !a.Spanned() && !b.Spanned() && a.Scale == b.Scale:
		for i, w := range b.Words[:len(rows)] {
			if row := rows[i]; w != a.Words[row] || !plain && a.IsNull(int(row)) != b.IsNull(i) {
				dst = appendUnlessSame(dst, a, row, b, i)
			}
		}
	default:
		touchSpans(b)
		for i, row := range rows {
			dst = appendUnlessSame(dst, a, row, b, i)
		}
	}
	return dst
}

func appendUnlessSame(dst []uint32, a *Vector, row uint32, b *Vector, i int) []uint32 {
	if Same(a, int(row), b, i) {
		return dst
	}
	return append(dst, row)
}

func sameBytes(a *Vector, i int, b *Vector, j int) bool {
	return string(a.Bytes(i)) == string(b.Bytes(j))
}

// touchSpans loads both ends of each row in a loop with no branch to mispredict, so that
// cache misses overlap. It is not inlined, or the loads would be compiled away.
//
//go:noinline
func touchSpans(v *Vector) (sum byte) {
	const cachedBytes = 1 << 18
	if len(v.Data) > cachedBytes {
		for _, w := range v.Words {
			start, last := int(uint32(w)), len(v.Data)-1
			sum += v.Data[min(start, last)] + v.Data[min(start+int(w>>32), last)]
		}
	}
	return sum
}
