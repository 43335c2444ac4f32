package function

import "github.com/winnowdb/winnow/sql/types"

func init() {
	interval := takes(types.Interval)
	aggregate("sum", interval, types.Interval, folded(func(s *durationSum, _ *foldCall) (types.Value, error) {
		return durationResult(s.sum, nil)
	}))
	aggregate("avg", interval, types.Interval, folded(func(s *durationSum, _ *foldCall) (types.Value, error) {
		return durationResult(scaleDuration(s.sum, func(x float64) float64 { return x / float64(s.n) }))
	}))
	percentiles("percentile_cont", types.Interval, intervalArray, continuousPercentile(interpolateDurations))
}

func durationResult(d types.Duration, err error) (types.Value, error) {
	return types.TextValue(string(d.Append(nil))), err
}

type durationSum struct {
	rowCount
	sum types.Duration
}

func (s *durationSum) Add(c *call) error {
	return s.Merge(&durationSum{rowCount{1}, types.DecodeDuration(c.bytes(0))})
}

func (s *durationSum) Merge(other *durationSum) (err error) {
	s.n += other.n
	s.sum, err = addDurations(s.sum, other.sum)
	return err
}

func interpolateDurations(lo, hi types.Value, share float64) (types.Value, error) {
	start := types.DecodeDuration([]byte(lo.Bytes))
	gap, err := subtractDurations(types.DecodeDuration([]byte(hi.Bytes)), start)
	if err == nil {
		gap, err = scaleDuration(gap, func(x float64) float64 { return x * share })
	}
	if err != nil {
		return types.Null, err
	}
	return durationResult(addDurations(gap, start))
}
