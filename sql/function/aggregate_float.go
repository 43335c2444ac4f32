package function

import (
	"math"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	aggregate("sum", takes(types.Float4), types.Float4, newFloatSum[float32](false))
	aggregate("sum", takes(types.Float8), types.Float8, newFloatSum[float64](false))
	aggregate("avg", takes(types.Float4), types.Float8, newFloatSum[float64](true))
	aggregate("avg", takes(types.Float8), types.Float8, newFloatSum[float64](true))
}

var errSumOverflow = pgerror.New(pgerror.NumericValueOutOfRange, "value out of range: overflow")

// floatSum is the sum or mean of floats, added in the order given and in the precision of F.
type floatSum[F float32 | float64] struct {
	mean   bool
	states []floatTotal[F]
}

type floatTotal[F float32 | float64] struct {
	sum   F
	count int64
}

func newFloatSum[F float32 | float64](mean bool) accumulatorMaker {
	return func(Env, []types.Type, types.Type) Accumulator { return &floatSum[F]{mean: mean} }
}

// add adds the sum x of count values, and reports whether finite terms gave a finite sum.
func (s *floatTotal[F]) add(x F, count int64) bool {
	old := s.sum
	s.sum, s.count = old+x, s.count+count
	// Zero times an infinity or NaN is NaN.
	return s.sum*0 == 0 || old*0 != 0 || x*0 != 0
}

func (a *floatSum[F]) Size() int64 { return bytesOf(a.states) }

func (a *floatSum[F]) Grow(n int) {
	var empty floatTotal[F]
	if !a.mean {
		// Only from -0 does a sum of negative zeros come out as -0.
		empty.sum = F(math.Copysign(0, -1))
	}
	a.states = grownWith(a.states, n, empty)
}

func (a *floatSum[F]) Update(groups []uint32, args []*vector.Vector) error {
	states, values := a.states, args[0].Floats()[:len(groups)]
	for i, g := range groups {
		if !states[g].add(F(values[i]), 1) {
			return errSumOverflow
		}
	}
	return nil
}

func (a *floatSum[F]) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	values, state := args[0].Floats()[:n], &a.states[group]
	sum := state.sum
	for _, x := range values {
		sum += F(x)
	}
	if sum*0 == 0 {
		state.sum, state.count = sum, state.count+int64(n)
		return nil
	}
	for _, x := range values {
		if !state.add(F(x), 1) {
			return errSumOverflow
		}
	}
	return nil
}

func (a *floatSum[F]) Merge(other Accumulator, from, to []uint32) error {
	theirs := other.(*floatSum[F]).states
	for i, g := range to {
		if s := theirs[from[i]]; !a.states[g].add(s.sum, s.count) {
			return errSumOverflow
		}
	}
	return nil
}

func (a *floatSum[F]) Result(first int, out *vector.Vector) error {
	results := out.Floats()
	for i, s := range a.states[first : first+out.Len] {
		switch {
		case s.count == 0:
			out.SetNull(i)
		case a.mean:
			results[i] = float64(s.sum) / float64(s.count)
		default:
			results[i] = float64(s.sum)
		}
	}
	return nil
}
