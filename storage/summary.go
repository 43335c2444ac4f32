package storage

import (
	"math"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// ZoneOf returns the exact zone of v.
func ZoneOf(v *vector.Vector) filters.Zone {
	z := filters.Zone{Exact: true, NullsKnown: true}
	ordered := v.Type.Ordered()
	for i := range v.Len {
		switch value := v.Value(i); {
		case value.Null:
			z.Nulls++
		case !ordered:
		case !z.HasMin:
			z.Min, z.Max, z.HasMin, z.HasMax = value, value, true, true
		case types.Compare(v.Type, value, z.Min) < 0:
			z.Min = value
		case types.Compare(v.Type, value, z.Max) > 0:
			z.Max = value
		}
	}
	if v.Type.Layout() == types.LayoutFloat && math.IsNaN(z.Max.Float()) {
		z.Max, z.HasMax = types.Value{}, false
	}
	z.AllNull = v.Len > 0 && z.Nulls == int64(v.Len)
	return z
}

// Union returns the zone of the rows of both a and b, which each cover some rows of type t.
func Union(t types.Type, a, b filters.Zone) filters.Zone {
	z := a
	switch {
	case a.AllNull:
		z = b
	case !b.AllNull:
		z.HasMin, z.HasMax, z.Exact = a.HasMin && b.HasMin, a.HasMax && b.HasMax, a.Exact && b.Exact
		if z.HasMin && types.Compare(t, b.Min, a.Min) < 0 {
			z.Min = b.Min
		}
		if z.HasMax && types.Compare(t, b.Max, a.Max) > 0 {
			z.Max = b.Max
		}
	}
	z.Nulls, z.NullsKnown = a.Nulls+b.Nulls, a.NullsKnown && b.NullsKnown
	return z
}

// StatisticsOf describes the flat vector v by looking at every row.
func StatisticsOf(v *vector.Vector) ColumnStatistics {
	s := ColumnStatistics{Zone: ZoneOf(v), Distinct: float64(len(Frequencies(v))), Width: 8}
	if v.Len > 0 {
		s.NullFraction = float64(s.Zone.Nulls) / float64(v.Len)
	}
	if values := int64(v.Len) - s.Zone.Nulls; values > 0 && v.Spanned() {
		bytes := 0
		for i := range v.Len {
			if !v.IsNull(i) {
				bytes += len(v.Bytes(i))
			}
		}
		s.Width = float64(bytes) / float64(values)
	}
	return s
}

// Frequencies returns how often each distinct value of the flat vector v occurs, NULL aside.
func Frequencies(v *vector.Vector) []int {
	if v.Spanned() {
		return frequencies(v, v.Text)
	}
	return frequencies(v, func(i int) int64 { return v.Words[i] })
}

func frequencies[K comparable](v *vector.Vector, key func(int) K) (counts []int) {
	places := make(map[K]int, min(v.Len, 1024))
	for i := range v.Len {
		if v.IsNull(i) {
			continue
		}
		place, ok := places[key(i)]
		if !ok {
			place, places[key(i)] = len(counts), len(counts)
			counts = append(counts, 0)
		}
		counts[place]++
	}
	return counts
}

// RowIDs makes v the identifiers of the chosen rows, or of all if rows is nil, among n that are numbered from first.
func RowIDs(v *vector.Vector, first int64, n int, rows []uint32) {
	if rows != nil {
		v.Reset(types.Int8, len(rows))
		for i, r := range rows {
			v.Words[i] = first + int64(r)
		}
		return
	}
	v.Reset(types.Int8, n)
	for i := range v.Words {
		v.Words[i] = first + int64(i)
	}
}

// RowIDZone returns the zone of n identifiers that are numbered from first.
func RowIDZone(first int64, n int) filters.Zone {
	return filters.Zone{
		Min: types.IntValue(first), Max: types.IntValue(first + int64(n) - 1),
		HasMin: true, HasMax: true, Exact: true, NullsKnown: true,
	}
}
