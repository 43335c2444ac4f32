package parquet

import (
	"math"
	"slices"
	"sort"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// common is how often a value must be sampled to say nothing of those that were missed.
const common = 10

// estimateDistinct estimates the distinct values in a column of so many rows from a
// sample, in which follows marks each row that is the neighbour of the one before.
//
// Estimators assume rows drawn at random, and neighbours that share a key, as an order's lines do,
// would pass for a few values that recur everywhere. So this counts runs of equal values, not rows:
// the rows that begin a run are a fair sample of the runs, and their share tells how many there are.
func estimateDistinct(sample *vector.Vector, follows []bool, rows float64) float64 {
	seen := float64(len(storage.Frequencies(sample)))
	if float64(sample.Len) >= rows {
		return seen
	}
	pairs, starts := 0, []uint32{}
	for i := 1; i < sample.Len; i++ {
		if follows[i] {
			if pairs++; !sample.IsNull(i) && !sameAsPrevious(sample, i) {
				starts = append(starts, uint32(i))
			}
		}
	}
	if len(starts) == 0 {
		return seen
	}
	var heads vector.Vector
	heads.Take(sample, starts)
	frequencies := storage.Frequencies(&heads)
	var once, rare, rareRuns float64
	for _, f := range frequencies {
		if f < common {
			rare, rareRuns = rare+1, rareRuns+float64(f)
		}
		if f == 1 {
			once++
		}
	}
	// Haas and Stokes's Duj1, which is sound where values are about equally common: so the very common ones are set aside.
	share := float64(pairs) / rows
	if rareRuns == 0 {
		return seen
	}
	return max(seen, math.Round(float64(len(frequencies))-rare+rareRuns*rare/(rareRuns-once+once*share)))
}

// sameAsPrevious looks past NULLs, which would otherwise split a run.
func sameAsPrevious(v *vector.Vector, i int) bool {
	j := i - 1
	for j > 0 && v.IsNull(j) {
		j--
	}
	if v.Spanned() {
		return !v.IsNull(j) && v.Text(i) == v.Text(j)
	}
	return !v.IsNull(j) && v.Words[i] == v.Words[j]
}

// distinctFromUnits estimates from below with each unit's own count. Units
// whose ranges overlap are taken to share their values, and others cannot.
func distinctFromUnits(t types.Type, zones []filters.Zone, counts []float64) float64 {
	var mins, maxes []types.Value
	for _, z := range zones {
		if z.HasMin && z.HasMax {
			mins, maxes = append(mins, z.Min), append(maxes, z.Max)
		} else if !z.AllNull {
			return slices.Max(counts)
		}
	}
	compare := func(a, b types.Value) int { return types.Compare(t, a, b) }
	slices.SortFunc(mins, compare)
	slices.SortFunc(maxes, compare)
	below := func(sorted []types.Value, v types.Value, orEqual bool) int {
		return sort.Search(len(sorted), func(i int) bool {
			c := compare(sorted[i], v)
			return c > 0 || c == 0 && !orEqual
		})
	}
	total := 0.0
	for i, z := range zones {
		if z.AllNull {
			continue
		}
		// Sorted units touch at their ends. That is no overlap, except for a unit of one value.
		single := compare(z.Min, z.Max) == 0
		total += counts[i] / float64(max(below(mins, z.Max, single)-below(maxes, z.Min, !single), 1))
	}
	return max(math.Round(total), slices.Max(counts))
}

// valuesBetween returns how many values of type t lie within the zone.
func valuesBetween(t types.Type, z filters.Zone) float64 {
	if !z.HasMin || !z.HasMax {
		return math.Inf(1)
	}
	if t.Layout() == types.LayoutInt {
		return float64(uint64(z.Max.Word-z.Min.Word)) + 1
	}
	if _, scale, ok := exactDigits(t); ok {
		lo, exactMin := z.Min.Decimal().Floor(scale)
		hi, exactMax := z.Max.Decimal().Floor(scale)
		if exactMin && exactMax {
			return float64(uint64(hi-lo)) + 1
		}
	}
	return math.Inf(1)
}
