package sorter

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func randomValue(r *rand.Rand, t types.Type) types.Value {
	switch t {
	case types.Int8:
		return types.IntValue(r.Int64() >> r.IntN(64) * int64(1-2*r.IntN(2)))
	case types.Int4:
		return types.IntValue(r.Int64N(4))
	case types.Float8:
		return types.FloatValue([]float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(-1), r.NormFloat64()}[r.IntN(5)])
	case types.Numeric:
		return types.DecimalValue(types.NewDecimal(r.Int64N(200)-100, r.IntN(3)))
	}
	return types.TextValue(strings.Repeat("a", r.IntN(17)) + []string{"", "\x00", "b", "\xff"}[r.IntN(4)])
}

func TestSortAgreesWithComparison(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	kinds := []types.Type{types.Int8, types.Int4, types.Float8, types.Numeric, types.Bytea}
	for round := range 200 {
		n, keys := r.IntN(1+4*round), make([]Key, 1+r.IntN(3))
		if round%16 == 0 {
			n += 3 * leastShared
		}
		for k := range keys {
			typ, values, nulls := kinds[r.IntN(len(kinds))], make([]types.Value, n), r.IntN(2) == 0
			for i := range values {
				if values[i] = randomValue(r, typ); nulls && r.IntN(5) == 0 {
					values[i] = types.Null
				}
			}
			keys[k] = Key{vector.FromValues(typ, values...), r.IntN(2) == 0, r.IntN(2) == 0}
		}
		want := vector.Sequence(nil, 0, n)
		slices.SortStableFunc(want, func(a, b uint32) int {
			for _, k := range keys {
				order := filters.Order{Type: k.Column.Type, Desc: k.Desc, NullsFirst: k.NullsFirst}
				if c := order.Compare(k.Column.Value(int(a)), k.Column.Value(int(b))); c != 0 {
					return c
				}
			}
			return 0
		})
		if got, err := Sort(t.Context(), keys, n, allAtOnce); err != nil || !slices.Equal(got, want) {
			t.Fatalf("round %d: got %v, %v; want %v", round, got, err, want)
		}
	}
}

func allAtOnce(tasks int, work func(worker, task int) error) error {
	var running sync.WaitGroup
	for task := range tasks {
		running.Go(func() { _ = work(task, task) })
	}
	running.Wait()
	return nil
}

func TestSortSharesTiesOfSortedKeys(t *testing.T) {
	const n = 5 * leastShared
	for _, run := range []int{3, 2 * leastShared} {
		first, second := vector.New(types.Int8, n), vector.New(types.Int8, n)
		for i := range n {
			first.Words[i], second.Words[i] = int64(i/run), int64(-i)
		}
		order, err := Sort(t.Context(), []Key{{Column: first}, {Column: second}}, n, allAtOnce)
		if err != nil {
			t.Fatal(err)
		}
		for i, row := range order {
			if want := min((i/run+1)*run, n) - 1 - i%run; int(row) != want {
				t.Fatalf("runs of %d: place %d has row %d, want %d", run, i, row, want)
			}
		}
	}
}

func TestSortStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Sort(ctx, []Key{{Column: vector.New(types.Int8, 100)}}, 100, allAtOnce); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
