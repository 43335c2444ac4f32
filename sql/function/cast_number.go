package function

import (
	"math"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Each of these lists goes from narrow to wide.
var (
	intTypes   = takes(types.Int2, types.Int4, types.Int8)
	floatTypes = takes(types.Float4, types.Float8)
)

func init() {
	for i, t := range intTypes {
		for _, wider := range intTypes[i+1:] {
			addRelabel(t, wider, Implicit)
			addCast(wider, t, Assignment, loop(narrowInts, true)).monotone()
		}
		for _, float := range floatTypes {
			addCast(t, float, Implicit, loop(intsToFloats, false)).monotone()
			addCast(float, t, Assignment, loop(floatsToInts, true)).monotone()
		}
		// An integer is a narrow numeric of scale 0 as it stands.
		addCast(t, types.Numeric, Implicit, identity).monotone()
		addCast(types.Numeric, t, Assignment, perRow(func(c *call) (int64, error) {
			return decimalToInt(c.args[0].Decimal(c.row), t)
		})).monotone()
	}
	for _, t := range floatTypes {
		addCast(types.Numeric, t, Implicit, loop(numericsToFloats, true)).monotone()
		addCast(t, types.Numeric, Assignment, pure1(func(f float64) types.Decimal {
			return types.DecimalFromFloat(f, t.FloatDigits())
		})).monotone()
	}
	addRelabel(types.Float4, types.Float8, Implicit)
	addCast(types.Float8, types.Float4, Assignment, try1(func(f float64) (float64, error) {
		return checkedFloat(float64(float32(f)), math.IsInf(f, 0), f == 0)
	})).monotone()

	addCast(types.Bool, types.Int4, Explicit, identity).monotone()
	addCast(types.Int4, types.Bool, Explicit, pure1(func(n int64) bool { return n != 0 }))

	unsigned := pure1(func(n int64) int64 { return int64(uint32(n)) })
	addCast(types.Int2, types.Oid, Implicit, unsigned)
	addCast(types.Int4, types.Oid, Implicit, unsigned)
	addCast(types.Int8, types.Oid, Implicit, try1(bigintToOID)).monotone()
	addCast(types.Oid, types.Int4, Assignment, pure1(func(n int64) int64 { return int64(int32(n)) }))
	addRelabel(types.Oid, types.Int8, Assignment)
}

func bigintToOID(n int64) (int64, error) {
	if n != int64(uint32(n)) {
		return 0, pgerror.New(pgerror.NumericValueOutOfRange, "OID out of range")
	}
	return n, nil
}

func outOfRange(t types.Type) error {
	return pgerror.New(pgerror.NumericValueOutOfRange, "%s out of range", types.Of(t.OID))
}

func narrowInts(_ Env, args []*vector.Vector, out *vector.Vector) error {
	copy(out.Words, args[0].Words)
	return checkInts(out, true)
}

func intsToFloats(_ Env, args []*vector.Vector, out *vector.Vector) error {
	floats := out.Floats()
	ints := args[0].Words[:len(floats)]
	if out.Type.OID == types.OIDFloat4 {
		for i, n := range ints {
			floats[i] = float64(float32(n))
		}
		return nil
	}
	for i, n := range ints {
		floats[i] = float64(n)
	}
	return nil
}

func floatsToInts(_ Env, args []*vector.Vector, out *vector.Vector) error {
	least, _ := out.Type.IntRange()
	for i, f := range args[0].Floats() {
		f = math.RoundToEven(f)
		if inRange := f >= float64(least) && f < -float64(least); !inRange {
			return outOfRange(out.Type)
		}
		out.Words[i] = int64(f)
	}
	return nil
}

func decimalToInt(d types.Decimal, t types.Type) (int64, error) {
	n, ok := d.Int64()
	switch least, greatest := t.IntRange(); {
	case d.IsNaN():
		return 0, pgerror.New(pgerror.FeatureNotSupported, "cannot convert NaN to %s", t)
	case d.IsInf():
		return 0, pgerror.New(pgerror.FeatureNotSupported, "cannot convert infinity to %s", t)
	case !ok || n < least || n > greatest:
		return 0, outOfRange(t)
	}
	return n, nil
}

func numericsToFloats(_ Env, args []*vector.Vector, out *vector.Vector) (err error) {
	in, floats := args[0], out.Floats()
	double := out.Type.OID == types.OIDFloat8
	if double && !in.Wide && in.Scale <= types.MaxExactPower {
		unit, seen := math.Pow10(in.Scale), int64(0)
		for i, w := range in.Words[:len(floats)] {
			floats[i] = float64(w) / unit
			seen |= w ^ w>>63
		}
		if seen < types.MaxExactInt {
			return nil
		}
	}
	for i := range floats {
		d := in.Decimal(i)
		if double {
			if floats[i] = d.Float64(); floats[i] != 0 && !math.IsInf(floats[i], 0) {
				continue
			}
		}
		// The input function rounds once, and says what is out of range.
		if floats[i], err = types.ParseFloat(out.Type, d.String()); err != nil {
			return err
		}
	}
	return nil
}

// fitNumerics applies the modifier of out's type.
func fitNumerics(_ Env, args []*vector.Vector, out *vector.Vector) error {
	in := args[0]
	precision, scale, _ := out.Type.PrecisionScale()
	if roundNarrow(in, out, scale, types.HalfAwayFromZero) &&
		(precision > types.MaxNarrowPower || allBelow(out.Words, types.Pow10(precision))) {
		return nil
	}
	out.Scale = 0
	for i := range out.Len {
		d, err := in.Decimal(i).Fit(out.Type)
		if err != nil {
			return err
		}
		out.SetDecimal(i, d)
	}
	out.Narrow()
	return nil
}

// allBelow reports whether every word's magnitude is less than limit.
func allBelow(words []int64, limit int64) bool {
	var greatest uint64
	for _, w := range words {
		greatest = max(greatest, uint64(w+limit-1))
	}
	return greatest < uint64(2*limit-1)
}
