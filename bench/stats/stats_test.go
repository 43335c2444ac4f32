package stats

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestMedian(t *testing.T) {
	for _, c := range []struct {
		samples []time.Duration
		want    time.Duration
	}{
		{nil, 0},
		{[]time.Duration{7}, 7},
		{[]time.Duration{900, 1, 5}, 5},
		{[]time.Duration{8, 900, 2, 4}, 6},
	} {
		before := slices.Clone(c.samples)
		if got := Median(c.samples); got != c.want {
			t.Errorf("Median(%v) = %v, want %v", before, got, c.want)
		}
		if !slices.Equal(before, c.samples) {
			t.Errorf("Median reordered %v", before)
		}
	}
}

func TestGeoMean(t *testing.T) {
	for _, c := range []struct {
		ratios []float64
		want   float64
	}{
		{[]float64{3}, 3},
		{[]float64{0.25, 4}, 1},
		{[]float64{1, 2, 4}, 2},
		{slices.Repeat([]float64{1e9}, 99), 1e9}, // The product would overflow.
	} {
		if got := GeoMean(c.ratios); !(math.Abs(got/c.want-1) < 1e-9) {
			t.Errorf("GeoMean(%v) = %v, want %v", c.ratios, got, c.want)
		}
	}
	if got := GeoMean(nil); !math.IsNaN(got) {
		t.Errorf("GeoMean(nil) = %v, want NaN", got)
	}
}
