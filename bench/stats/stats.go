// Package stats reduces repeated measurements to the figures that benchmarks print.
package stats

import (
	"math"
	"slices"
	"time"
)

// Median returns the middle sample, or the mean of the middle two. It is zero for no samples.
func Median(samples []time.Duration) time.Duration {
	n := len(samples)
	if n == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// GeoMean returns the geometric mean of positive ratios. It is NaN for none.
func GeoMean(ratios []float64) float64 {
	var logs float64
	for _, r := range ratios {
		logs += math.Log(r)
	}
	return math.Exp(logs / float64(len(ratios)))
}
