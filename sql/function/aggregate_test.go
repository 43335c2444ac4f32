package function

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// randomColumn returns values whose magnitude, and for numerics whose scale and form, vary from call to call.
func randomColumn(r *rand.Rand, t types.Type, n int) *vector.Vector {
	v, shift := vector.New(t, n), []int{0, 1, 12, 50, 62}[r.IntN(5)]
	for i := range n {
		v.Words[i] = int64(r.Uint64()) >> shift
		if shift == 0 && r.IntN(4) == 0 {
			v.Words[i] = math.MaxInt64 ^ -r.Int64N(2)
		}
	}
	switch t {
	case types.Text:
		for i, word := range v.Words {
			v.SetText(i, strconv.FormatInt(word, 36)[1:])
		}
	case types.Float8:
		for i, word := range v.Words {
			v.Floats()[i] = float64(word >> 30)
		}
	case types.Numeric:
		if v.Scale = r.IntN(6); r.IntN(4) == 0 {
			for i, word := range v.Words {
				v.SetDecimal(i, types.NewDecimal128(word>>60, uint64(word), r.IntN(6)))
			}
		}
	}
	return v
}

// plainAggregate is what the accumulators must agree with.
func plainAggregate(name string, t types.Type, values []types.Value) types.Value {
	if name == "count" {
		return types.IntValue(int64(len(values)))
	}
	if len(values) == 0 {
		return types.Null
	}
	best, sum, floatSum := values[0], types.Decimal{}, 0.0
	for _, v := range values {
		if order := types.Compare(t, v, best); order != 0 && order < 0 == (name == "min") {
			best = v
		}
		if t != types.Text && t != types.Float8 {
			sum = orPanic(sum.Add(vector.FromValues(t, v).Decimal(0)))
		}
		floatSum += v.Float()
	}
	switch {
	case name == "min" || name == "max":
		return best
	case t == types.Float8:
		return types.FloatValue(floatSum)
	case name == "avg":
		sum = orPanic(sum.Div(types.NewDecimal(int64(len(values)), 0)))
	}
	return types.DecimalValue(sum)
}

// feedRandomly grows a and adds a few batches to it, and to the values of each group.
func feedRandomly(r *rand.Rand, a Accumulator, t types.Type, members [][]types.Value) {
	for groups := 0; groups < len(members); {
		groups += 1 + r.IntN(len(members)-groups)
		a.Grow(groups)
		for range r.IntN(3) {
			column, one := randomColumn(r, t, 1+r.IntN(1<<r.IntN(10))), r.IntN(3) == 0
			ids := make([]uint32, column.Len)
			for i := range ids {
				if ids[i] = ids[0]; i == 0 || !one {
					ids[i] = r.Uint32N(uint32(groups))
				}
				members[ids[i]] = append(members[ids[i]], column.Value(i))
			}
			if one {
				panicOn(a.UpdateOne(ids[0], len(ids), []*vector.Vector{column}))
			} else {
				panicOn(a.Update(ids, []*vector.Vector{column}))
			}
		}
	}
}

func TestAccumulatorsAgreeWithPlainArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name string
		arg  types.Type
	}{
		{"count", types.Int8}, {"sum", types.Int8}, {"sum", types.Numeric}, {"sum", types.Float8}, {"avg", types.Int8}, {"avg", types.Numeric},
		{"min", types.Int8}, {"max", types.Int8}, {"min", types.Numeric}, {"max", types.Numeric},
		{"min", types.Float8}, {"max", types.Float8}, {"min", types.Text}, {"max", types.Text},
	} {
		m := orPanic(Resolve(c.name, takes(c.arg)))
		for range 60 {
			members := make([][]types.Value, 1+r.IntN(2*fewGroups))
			a, b := m.Func.NewAccumulator(nil, m.Args, m.Result), m.Func.NewAccumulator(nil, m.Args, m.Result)
			theirs := make([][]types.Value, len(members))
			feedRandomly(r, a, c.arg, members)
			feedRandomly(r, b, c.arg, theirs)
			var from, to []uint32
			for f, g := range r.Perm(len(members)) {
				from, to, members[g] = append(from, uint32(f)), append(to, uint32(g)), append(members[g], theirs[f]...)
			}
			panicOn(a.Merge(b, from, to))
			first := r.IntN(len(members))
			out := vector.New(m.Result, len(members)-first)
			panicOn(a.Result(first, out))
			for i, values := range members[first:] {
				got, want := out.Value(i), plainAggregate(c.name, c.arg, values)
				// Which of two equal extremes is kept is not settled.
				if got != want && (c.name == "sum" || c.name == "avg" || !notDistinct(m.Result, got, want)) {
					t.Fatalf("%s(%s) of %d values: got %+v, want %+v", c.name, c.arg, len(values), got, want)
				}
			}
		}
	}
}

func TestSumOfNarrowNumericsIsSmallAndNarrow(t *testing.T) {
	const groups = 1000
	var a exactSum
	a.Grow(groups)
	column, out := vector.New(types.Numeric, 2), vector.New(types.Numeric, groups)
	column.Words[0], column.Words[1], column.Scale = 150, -175, 2
	panicOn(a.Update([]uint32{7, 7}, []*vector.Vector{column}))
	panicOn(a.Result(0, out))
	if a.Size() != 8*groups || out.Wide || out.Scale != 2 || out.Words[7] != -25 || !out.IsNull(6) {
		t.Errorf("size %d, wide %t, scale %d, word %d", a.Size(), out.Wide, out.Scale, out.Words[7])
	}
}

func BenchmarkAccumulators(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	column, ids := vector.New(types.Int8, vector.BatchRows), make([]uint32, vector.BatchRows)
	args := []*vector.Vector{column}
	for _, name := range []string{"count", "sum", "max"} {
		for _, groups := range []int{1, 4, 1000} {
			for i := range ids {
				// Runs of one group are usual in real data.
				if column.Words[i], ids[i] = r.Int64N(1e9), ids[max(i-1, 0)]; i%4 == 0 {
					ids[i] = r.Uint32N(uint32(groups))
				}
			}
			b.Run(fmt.Sprintf("%s/%d", name, groups), func(b *testing.B) {
				m := orPanic(Resolve(name, takes(types.Int8)))
				a := m.Func.NewAccumulator(nil, m.Args, m.Result)
				a.Grow(groups)
				for b.Loop() {
					panicOn(a.Update(ids, args))
				}
			})
		}
	}
}
