package filters

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

var kinds = []types.Type{types.Int4, types.Int8, types.Float8, types.Numeric, types.Text}

func randomValue(r *rand.Rand, t types.Type) types.Value {
	i := r.Int64N(9) - 4
	switch {
	case r.IntN(8) == 0:
		return types.Null
	case t == types.Int4:
		return types.IntValue(i * 40)
	case t == types.Int8:
		return types.IntValue(i << 60)
	case t == types.Float8:
		return types.FloatValue([]float64{float64(i), math.Copysign(0, -1), math.NaN()}[r.IntN(3)])
	case t == types.Numeric:
		return types.DecimalValue(types.NewDecimal(i*10, r.IntN(2)))
	}
	return types.TextValue(strings.Repeat("a", r.IntN(2)*maxBoundBytes) + string(rune('e'+i)))
}

func randomColumn(r *rand.Rand, t types.Type, n int) ([]types.Value, *vector.Vector) {
	values := make([]types.Value, n)
	for i := range values {
		values[i] = randomValue(r, t)
	}
	return values, vector.FromValues(t, values...)
}

// zoneOf returns a true zone of v, with some of what it could say left out.
func zoneOf(r *rand.Rand, v *vector.Vector) Zone {
	z := NewSummary(v.Type).boundsOf(v)
	z.HasMin, z.HasMax, z.NullsKnown = z.HasMin && r.IntN(6) > 0, z.HasMax && r.IntN(6) > 0, r.IntN(6) > 0
	for row := range v.Len {
		if z.NullsKnown && v.IsNull(row) {
			z.Nulls++
		}
	}
	return z
}

func randomCondition(r *rand.Rand, t types.Type, depth int) *expr.Expr {
	column, constant := expr.Column(1, t), func() *expr.Expr { return expr.Const(t, randomValue(r, t)) }
	switch r.IntN(4 + 3*depth) {
	case 0:
		return expr.Predicate(expr.OpIsNull+expr.Op(r.IntN(2)), column)
	case 1:
		return expr.Predicate(expr.OpIn, column, constant(), constant())
	case 2:
		return expr.Predicate(expr.OpEq+expr.Op(r.IntN(6)), constant(), column)
	case 3:
		return expr.Predicate(expr.OpEq+expr.Op(r.IntN(6)), column, constant())
	case 4:
		return expr.Predicate(expr.OpNot, randomCondition(r, t, depth-1))
	}
	return expr.Predicate(expr.OpAnd+expr.Op(r.IntN(2)), randomCondition(r, t, depth-1), randomCondition(r, t, depth-1))
}

func TestVerdictsAgreeWithRows(t *testing.T) {
	r, proved := rand.New(rand.NewPCG(1, 2)), map[Verdict]int{}
	for range 5000 {
		typ := kinds[r.IntN(len(kinds))]
		_, v := randomColumn(r, typ, 1+r.IntN(3))
		cond, zone := randomCondition(r, typ, 2), zoneOf(r, v)
		filter, err := expr.NewFilter(cond, expr.Scope{Input: []expr.ColID{1}})
		if err != nil {
			t.Fatal(err)
		}
		rows, err := filter.Select(&vector.Batch{Len: v.Len, Cols: []*vector.Vector{v}})
		verdict := Zones{Of: func(expr.ColID) Zone { return zone }}.Test(cond)
		if proved[verdict]++; err != nil || verdict == CannotMatch && len(rows) > 0 || verdict == AllMatch && len(rows) < v.Len {
			t.Fatalf("%s: verdict %d, but %d of %d rows pass (%v)", expr.Format(cond, func(expr.ColID) string { return "x" }), verdict, len(rows), v.Len, err)
		}
	}
	if proved[CannotMatch] < 500 || proved[AllMatch] < 250 {
		t.Errorf("too little was proved: %v", proved)
	}
}

// filtersOf builds a join's filters as two workers would, who each see some of the keys.
func filtersOf(r *rand.Rand, t types.Type, keys []types.Value, nullSafe bool) (*Keys, *MinMax) {
	cut := r.IntN(len(keys) + 1)
	first, second := vector.FromValues(t, keys[:cut]...), vector.FromValues(t, keys[cut:]...)
	summary, other := NewSummary(t), NewSummary(t)
	summary.Add(first)
	other.Add(second)
	summary.Merge(other)
	filter, part := summary.Keys(nullSafe), summary.Keys(nullSafe)
	filter.Add(first, new(Scratch))
	part.Add(second, new(Scratch))
	filter.Merge(part)
	filter.Seal()
	return filter, summary.MinMax(nullSafe)
}

func TestKeysWithoutGapsPassWholeZones(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for _, n := range []int64{1, 63, 64, 65, 200} {
		var keys []types.Value
		for i := range n {
			keys = append(keys, types.IntValue(i-7))
		}
		within := Zone{Min: keys[0], Max: keys[n-1], HasMin: true, HasMax: true, NullsKnown: true}
		beyond, nullable := within, within
		beyond.Max.Word++
		nullable.Nulls = 1
		filter, _ := filtersOf(r, types.Int4, keys, false)
		if got := [...]Verdict{filter.Test(within), filter.Test(beyond), filter.Test(nullable)}; got != [...]Verdict{AllMatch, MayMatch, MayMatch} {
			t.Errorf("%d keys: verdicts %v", n, got)
		}
		for gap := 1; gap < len(keys)-1; gap++ {
			if filter, _ := filtersOf(r, types.Int4, slices.Delete(slices.Clone(keys), gap, gap+1), false); filter.Test(within) != MayMatch {
				t.Errorf("%d keys: the gap at %d is overlooked", n, gap)
			}
		}
	}
}

func TestLiveFiltersKeepWhatIsNeeded(t *testing.T) {
	r, removed := rand.New(rand.NewPCG(3, 4)), 0
	for range 5000 {
		order := Order{kinds[r.IntN(len(kinds))], r.IntN(2) == 0, r.IntN(2) == 0}
		keys, _ := randomColumn(r, order.Type, r.IntN(4)+maxListed*(r.IntN(20)/19))
		nullSafe, worst, bound := r.IntN(2) == 0, randomValue(r, order.Type), NewBound(order)
		bound.Tighten(worst)
		members, minMax := filtersOf(r, order.Type, keys, nullSafe)
		isKey := func(v types.Value) bool {
			return (nullSafe || !v.Null) && slices.ContainsFunc(keys, func(k types.Value) bool { return order.Compare(k, v) == 0 })
		}
		needs := map[Live]func(types.Value) bool{
			bound:   func(v types.Value) bool { return order.Compare(v, worst) <= 0 },
			members: isKey,
			minMax:  isKey,
		}
		values, probe := randomColumn(r, order.Type, 1+r.IntN(3))
		zone := zoneOf(r, probe)
		for live, needed := range needs {
			rows := live.Select(probe, new(Scratch))
			removed += probe.Len - len(rows)
			for row, v := range values {
				if needed(v) && (!slices.Contains(rows, uint32(row)) || live.Test(zone) == CannotMatch) {
					t.Fatalf("%T on %v drops %+v", live, order, v)
				}
			}
		}
	}
	if removed < 10000 {
		t.Errorf("only %d rows were removed", removed)
	}
}
