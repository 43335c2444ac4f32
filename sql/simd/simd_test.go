package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachCase gives words of every magnitude, in slices of every length up to some turns of a kernel.
func eachCase(t *testing.T, check func(r *rand.Rand, a, b []int64)) {
	if n, _, _ := Bounds(make([]int64, 8)); n == 0 {
		t.Skip("there are no kernels for this processor")
	}
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 2000 {
		words := make([]int64, 2*(round%70))
		for i := range words {
			if words[i] = int64(r.Uint64()) >> r.IntN(64); r.IntN(40) == 0 {
				words[i] = math.MaxInt64 + int64(r.IntN(2))
			}
		}
		check(r, words[:len(words)/2], words[len(words)/2:])
	}
}

func TestGroupTotals(t *testing.T) {
	eachCase(t, func(r *rand.Rand, values, _ []int64) {
		size, groups, bias := 1+r.IntN(MostGroups), make([]uint32, len(values)), r.Int64()
		for i := range groups {
			groups[i] = uint32(r.IntN(size))
		}
		counts, sums := make([]int64, size), make([]int64, size)
		n, spread := SumGroups(sums, groups, values, bias)
		if counted := CountGroups(counts, groups); counted != n || len(groups)-n >= 8 {
			t.Fatalf("of %d rows, %d were counted and %d added", len(groups), counted, n)
		}
		var wantSpread int64
		for i, g := range groups[:n] {
			counts[g], sums[g], wantSpread = counts[g]-1, sums[g]-values[i], wantSpread|(values[i]+bias)
		}
		if zeros := make([]int64, size); !slices.Equal(counts, zeros) || !slices.Equal(sums, zeros) || spread != wantSpread {
			t.Fatalf("counts are off by %v and sums by %v; spread is %x, want %x", counts, sums, spread, wantSpread)
		}
	})
}

func TestArithmetic(t *testing.T) {
	eachCase(t, func(r *rand.Rand, a, b []int64) {
		products, scaled, factor, constant := make([]int64, len(a)), make([]int64, len(a)), int64(r.Uint64()), r.Int64()
		n, unionA, unionB := Multiply(products, a, b)
		m, union := Scale(scaled, a, factor, constant)
		var wantA, wantB int64
		for i, x := range a[:n] {
			if wantA, wantB = wantA|x, wantB|b[i]; products[i] != x*b[i] || scaled[i] != x*factor+constant {
				t.Fatalf("%d and %d gave %d and %d", x, b[i], products[i], scaled[i])
			}
		}
		if m != n || unionA != wantA || union != wantA || unionB != wantB {
			t.Fatalf("%d and %d values gave %x, %x and %x; want %x and %x", n, m, unionA, union, unionB, wantA, wantB)
		}
	})
}

func TestBoundsAndRanges(t *testing.T) {
	eachCase(t, func(r *rand.Rand, words, _ []int64) {
		n, lo, hi := Bounds(words)
		if n == 0 {
			return
		}
		if lo != slices.Min(words[:n]) || hi != slices.Max(words[:n]) {
			t.Fatalf("got %d and %d for %v", lo, hi, words[:n])
		}
		x, y, negate, rows := words[r.IntN(n)], words[r.IntN(n)], r.IntN(2) == 0, make([]uint32, len(words))
		n, k := SelectRange(rows, words, min(x, y), max(x, y), negate)
		var want []uint32
		for i, w := range words[:n] {
			if (w >= min(x, y) && w <= max(x, y)) != negate {
				want = append(want, uint32(i))
			}
		}
		if !slices.Equal(rows[:k], want) {
			t.Fatalf("got %v, want %v", rows[:k], want)
		}
	})
}
