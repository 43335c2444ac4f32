package steering

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Answer is a digest of a query's rows that does not depend on their order. The zero value has none.
type Answer struct {
	rows, sum uint64
	// Sums of floats differ in their last digits from plan to plan. So a float column is kept as a
	// sum, weighted by the hash of the rest of each row, and as the size of its terms.
	floats []floatSum

	hasher vector.Hasher
	flat   vector.Vector
	hashes []hash
}

type floatSum struct{ sum, size float64 }

// Add takes in a batch.
func (a *Answer) Add(b *vector.Batch) {
	a.hashes = vector.Resize(a.hashes, b.Len)
	clear(a.hashes)
	var floats []*vector.Vector
	for _, v := range b.Cols {
		if v.Type.Layout() == types.LayoutFloat {
			floats = append(floats, v)
			continue
		}
		for i, h := range a.hasher.Hash(v) {
			a.hashes[i] = a.hashes[i].word(h)
		}
	}
	if a.floats == nil {
		a.floats = make([]floatSum, len(floats))
	}
	for c, v := range floats {
		a.addFloats(&a.floats[c], v.Flat(&a.flat))
	}
	for _, h := range a.hashes {
		a.rows, a.sum = a.rows+1, a.sum+uint64(h)
	}
}

func (a *Answer) addFloats(to *floatSum, v *vector.Vector) {
	const large = 1e200
	for i, f := range v.Floats()[:v.Len] {
		switch {
		case v.IsNull(i):
			a.hashes[i] = a.hashes[i].word(1)
		case !(math.Abs(f) < large):
			a.hashes[i] = a.hashes[i].word(2)
		default:
			weight := 1 + float64(a.hashes[i]>>40)/(1<<24)
			to.sum, to.size = to.sum+weight*f, to.size+math.Abs(f)
		}
	}
}

func (a *Answer) agrees(b *Answer) bool {
	const tolerance = 1e-6
	return a.rows == b.rows && a.sum == b.sum &&
		slices.EqualFunc(a.floats, b.floats, func(x, y floatSum) bool { return math.Abs(x.sum-y.sum) <= tolerance*max(x.size, y.size) })
}
