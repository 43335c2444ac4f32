package function

import (
	"math"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	for i, left := range floatTypes {
		for j, right := range floatTypes {
			for _, op := range []floatOperator{'+', '-', '*', '/'} {
				operator(string(rune(op)), takes(left, right), floatTypes[max(i, j)], loop(op.kernel, true))
			}
		}
		operator("+", takes(left), left, identity).monotone()
		operator("-", takes(left), left, floatLoop(func(f float64) float64 { return -f }))
		operator("@", takes(left), left, floatLoop(math.Abs))
		scalar("abs", takes(left), left, floatLoop(math.Abs))
	}
}

var (
	errFloatOverflow  = pgerror.New(pgerror.NumericValueOutOfRange, "value out of range: overflow")
	errFloatUnderflow = pgerror.New(pgerror.NumericValueOutOfRange, "value out of range: underflow")
)

// checkedFloat refuses a result that is infinite or zero when the arguments give no cause.
func checkedFloat(result float64, mayBeInf, mayBeZero bool) (float64, error) {
	switch {
	case !mayBeInf && math.IsInf(result, 0):
		return 0, errFloatOverflow
	case !mayBeZero && result == 0:
		return 0, errFloatUnderflow
	}
	return result, nil
}

// floatLoop is pure1 for floats, with one call per value.
func floatLoop(f func(float64) float64) body {
	return loop(func(_ Env, args []*vector.Vector, out *vector.Vector) error {
		results := out.Floats()
		for i, x := range args[0].Floats()[:len(results)] {
			results[i] = f(x)
		}
		return nil
	}, false)
}

type floatOperator byte

// kernel computes a real in double precision and then rounds it, which gives the same result for these operators.
func (op floatOperator) kernel(_ Env, args []*vector.Vector, out *vector.Vector) error {
	results := out.Floats()
	a, b := args[0].Floats()[:len(results)], args[1].Floats()[:len(results)]
	op.compute(results, a, b)
	if out.Type.OID == types.OIDFloat4 {
		for i, r := range results {
			results[i] = float64(float32(r))
		}
	}
	if op.allOrdinary(out.Words, args[0].Words, args[1].Words) {
		return nil
	}
	for i, r := range results {
		if err := op.check(r, a[i], b[i]); err != nil {
			return err
		}
	}
	return nil
}

func (op floatOperator) compute(results, a, b []float64) {
	a, b = a[:len(results)], b[:len(results)]
	switch op {
	case '+':
		for i := range results {
			results[i] = a[i] + b[i]
		}
	case '-':
		for i := range results {
			results[i] = a[i] - b[i]
		}
	case '*':
		for i := range results {
			results[i] = a[i] * b[i]
		}
	case '/':
		for i := range results {
			results[i] = a[i] / b[i]
		}
	}
}

// allOrdinary reports, from the bits of the floats, that every result is finite and none has underflowed.
func (op floatOperator) allOrdinary(results, a, b []int64) bool {
	const magnitude, exponentUnit = math.MaxInt64, 1 << 52
	var odd int64
	if op == '+' || op == '-' {
		for _, r := range results {
			odd |= r&magnitude + exponentUnit
		}
		return odd >= 0
	}
	a, b = a[:len(results)], b[:len(results)]
	for i, r := range results {
		r &= magnitude
		odd |= (r + exponentUnit) | (r-1)&-(a[i]&magnitude)&-(b[i]&magnitude)
	}
	return odd >= 0
}

func (op floatOperator) check(result, x, y float64) error {
	mayBeZero := true
	switch {
	case op == '/' && y == 0 && !math.IsNaN(x):
		return types.ErrDivisionByZero
	case op == '/':
		mayBeZero = x == 0 || math.IsInf(y, 0)
	case op == '*':
		mayBeZero = x == 0 || y == 0
	}
	_, err := checkedFloat(result, math.IsInf(x, 0) || math.IsInf(y, 0), mayBeZero)
	return err
}
