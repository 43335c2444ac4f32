package function

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	scalar("width_bucket", takes(types.Float8, types.Float8, types.Float8, types.Int4), types.Int4, perRow(floatBucket))
	scalar("width_bucket", takes(types.Numeric, types.Numeric, types.Numeric, types.Int4), types.Int4, perRow(numericBucket))
	scalar("width_bucket", takes(anyCompatible, anyCompatibleArray), types.Int4, perRow(thresholdBucket))
}

// outerBucket checks the arguments of width_bucket, and says whether the operand lies outside the bounds, and where.
func outerBucket[T any](x, from, to T, count int64, compare func(a, b T) int, anyNaN, infiniteBound bool) (bucket int64, outside bool, err error) {
	problem, direction := "", compare(to, from)
	switch {
	case count <= 0:
		problem = "count must be greater than zero"
	case anyNaN:
		problem = "operand, lower bound, and upper bound cannot be NaN"
	case infiniteBound:
		problem = "lower and upper bounds must be finite"
	case direction == 0:
		problem = "lower bound cannot equal upper bound"
	case compare(from, x) == direction:
		return 0, true, nil
	case compare(to, x) == direction:
		return 0, false, nil
	case count == math.MaxInt32:
		return 0, true, outOfRange(types.Int4)
	default:
		return count + 1, true, nil
	}
	return 0, true, pgerror.New(pgerror.InvalidArgumentForWidthBucket, "%s", problem)
}

func floatBucket(c *call) (int64, error) {
	x, from, to, count := c.value(0).Float(), c.value(1).Float(), c.value(2).Float(), c.int(3)
	bucket, outside, err := outerBucket(x, from, to, count, cmp.Compare[float64],
		math.IsNaN(x) || math.IsNaN(from) || math.IsNaN(to), math.IsInf(from, 0) || math.IsInf(to, 0))
	if outside {
		return bucket, err
	}
	position := float64(count) * (x - from) / (to - from)
	if math.IsInf(to-from, 0) || math.IsInf(position, 0) {
		position = float64(count) * ((x/2 - from/2) / (to/2 - from/2))
	}
	return min(int64(position+1), count), nil
}

func numericBucket(c *call) (int64, error) {
	x, from, to, count := c.args[0].Decimal(c.row), c.args[1].Decimal(c.row), c.args[2].Decimal(c.row), c.int(3)
	bucket, outside, err := outerBucket(x, from, to, count, types.Decimal.Cmp,
		x.IsNaN() || from.IsNaN() || to.IsNaN(), from.IsInf() || to.IsInf())
	if outside {
		return bucket, err
	}
	distance, errDistance := x.Sub(from)
	width, errWidth := to.Sub(from)
	distance, errScaled := distance.Mul(types.NewDecimal(count, 0))
	position, err := distance.DivAt(width, 0, types.TowardZero)
	bucket, _ = position.Int64()
	return bucket + 1, cmp.Or(errDistance, errWidth, errScaled, err)
}

func thresholdBucket(c *call) (int64, error) {
	t, x := c.argType(0), c.value(0)
	thresholds := types.DecodeArray(t, c.bytes(1))
	switch {
	case len(thresholds.Dims) > 1:
		return 0, pgerror.New(pgerror.ArraySubscriptError, "thresholds must be one-dimensional array")
	case slices.Contains(thresholds.Elems, types.Null):
		return 0, pgerror.New(pgerror.NullValueNotAllowed, "thresholds array must not contain NULLs")
	}
	return int64(sort.Search(len(thresholds.Elems), func(i int) bool { return types.Compare(t, x, thresholds.Elems[i]) < 0 })), nil
}
