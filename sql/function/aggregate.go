package function

import (
	"unsafe"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/simd"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// accumulatorMaker is the type of Func.NewAccumulator.
type accumulatorMaker = func(env Env, args []types.Type, result types.Type) Accumulator

// aggregate registers an aggregate that skips rows with NULLs and can fail.
func aggregate(name string, args []types.Type, result types.Type, newAccumulator accumulatorMaker) *Func {
	return register(&Func{
		Name: name, Kind: Aggregate, Args: args, Result: result,
		Strict: true, CanFail: true, NewAccumulator: newAccumulator,
	})
}

// grown returns s, which has never been longer, with at least n elements. The new ones are zero.
func grown[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:max(n, len(s))]
	}
	larger := memory.Make[T](n, max(n, 2*cap(s)))
	copy(larger, s)
	return larger
}

// grownWith is grown with new elements that are fill.
func grownWith[T any](s []T, n int, fill T) []T {
	old := len(s)
	s = grown(s, n)
	for i := old; i < len(s); i++ {
		s[i] = fill
	}
	return s
}

func bytesOf[T any](s []T) int64 {
	var element T
	return int64(cap(s)) * int64(unsafe.Sizeof(element))
}

// With at most fewGroups groups, neighbouring rows often belong to one group, and each addition
// would wait for the store of the one before. The rows then take turns among four partial results.
const (
	fewGroups = 16
	// manyRows is the least batch for which adding up the partial results pays.
	manyRows = 128
)

type lanes [4][fewGroups]int64

func (l *lanes) total(group int) int64 { return l[0][group] + l[1][group] + l[2][group] + l[3][group] }

func init() {
	newCounter := func(Env, []types.Type, types.Type) Accumulator { return new(counter) }
	aggregate("count", nil, types.Int8, newCounter).infallible()
	aggregate("count", takes(anyType), types.Int8, newCounter).infallible()
	aggregate("regr_count", takes(types.Float8, types.Float8), types.Int8, newCounter).infallible()
}

// counter counts rows.
type counter struct{ counts []int64 }

func (a *counter) Grow(n int)  { a.counts = grown(a.counts, n) }
func (a *counter) Size() int64 { return bytesOf(a.counts) }

func (a *counter) Update(groups []uint32, _ []*vector.Vector) error {
	counts := a.counts
	if len(groups) >= manyRows {
		groups = groups[simd.CountGroups(counts, groups):]
	}
	if len(counts) <= fewGroups && len(groups) >= manyRows {
		var partial lanes
		for ; len(groups) >= 4; groups = groups[4:] {
			partial[0][groups[0]%fewGroups]++
			partial[1][groups[1]%fewGroups]++
			partial[2][groups[2]%fewGroups]++
			partial[3][groups[3]%fewGroups]++
		}
		for g := range counts {
			counts[g] += partial.total(g)
		}
	}
	for _, g := range groups {
		counts[g]++
	}
	return nil
}

func (a *counter) UpdateOne(group uint32, n int, _ []*vector.Vector) error {
	a.counts[group] += int64(n)
	return nil
}

func (a *counter) Merge(other Accumulator, from, to []uint32) error {
	counts, theirs := a.counts, other.(*counter).counts
	for i, g := range to {
		counts[g] += theirs[from[i]]
	}
	return nil
}

func (a *counter) Result(first int, out *vector.Vector) error {
	copy(out.Words, a.counts[first:])
	return nil
}
