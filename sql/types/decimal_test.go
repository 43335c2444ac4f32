package types

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// randomDecimal favours the sizes at which the representation changes.
func randomDecimal(r *rand.Rand) Decimal {
	length := []int{0, 1, 10, 63, 64, 65, 127, 128, 129, r.IntN(200)}[r.IntN(10)]
	n := new(big.Int)
	for range 4 {
		n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(r.Uint64()))
	}
	if n.Rsh(n, uint(256-length)); r.IntN(4) == 0 {
		n.Lsh(big.NewInt(1), uint(length)).Sub(n, big.NewInt(r.Int64N(2)))
	}
	if r.IntN(2) == 0 {
		n.Neg(n)
	}
	return NewDecimalBig(n, r.IntN(1+r.IntN(45)))
}

func ratOf(d Decimal) *big.Rat { return new(big.Rat).SetFrac(d.Unscaled(), bigPow10(d.Scale())) }

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func TestDecimalsAgreeWithRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		a, b := randomDecimal(r), randomDecimal(r)
		x, y := ratOf(a), ratOf(b)
		check := func(name string, got Decimal, exact *big.Rat, scale int) {
			// FloatString rounds halves away from zero too.
			if want := must(ParseDecimal(exact.FloatString(scale))); got.String() != want.String() {
				t.Fatalf("%s of %s and %s: got %s, want %s", name, a, b, got, want)
			}
		}
		check("encoding", DecodeDecimal(a.Append(nil)), x, a.Scale())
		check("wire form", must(ParseBinary(Numeric, a.AppendWire(nil))).Decimal(), x, a.Scale())
		check("round", a.Round(b.Scale(), HalfAwayFromZero), x, b.Scale())
		check("sum", must(a.Add(b)), new(big.Rat).Add(x, y), max(a.Scale(), b.Scale()))
		check("difference", must(a.Sub(b)), new(big.Rat).Sub(x, y), max(a.Scale(), b.Scale()))
		check("product", must(a.Mul(b)), new(big.Rat).Mul(x, y), a.Scale()+b.Scale())
		if !b.IsZero() {
			check("quotient", must(a.Div(b)), new(big.Rat).Quo(x, y), a.DivScale(b))
			check("short quotient", must(a.DivAt(b, 0, HalfAwayFromZero)), new(big.Rat).Quo(x, y), 0)
		}
		if want := x.Cmp(y); a.Cmp(b) != want || bytes.Compare(a.AppendKey(nil), b.AppendKey(nil)) != want {
			t.Fatalf("%s and %s are out of order", a, b)
		}
		if want, _ := x.Float64(); a.Float64() != want || a.Reduce().Cmp(a) != 0 {
			t.Fatalf("%s as a float is %v, and reduced %s", a, a.Float64(), a.Reduce())
		}
		if n, scale, ok := a.Narrow(); ok != a.Unscaled().IsInt64() || ok && string(AppendNarrowText(nil, n, scale)) != x.FloatString(scale) {
			t.Fatalf("%s narrows to %d, %d, %v", a, n, scale, ok)
		}
		if hi, lo, ok := a.Int128(); ok && NewDecimal128(hi, lo, a.Scale()).Cmp(a) != 0 {
			t.Fatalf("%s has the words %x, %x", a, hi, lo)
		}
	}
}

func TestFloor(t *testing.T) {
	for _, c := range []struct {
		text  string
		scale int
		floor int64
		exact bool
	}{
		{"1.5", 2, 150, true}, {"1.500", 1, 15, true}, {"1.55", 1, 15, false}, {"-1.55", 1, -16, false},
		{"1e30", 0, math.MaxInt64, false}, {"-Infinity", 2, math.MinInt64, false}, {"NaN", 0, math.MaxInt64, false},
		{"-9223372036854775808", 0, math.MinInt64, true},
	} {
		if floor, exact := must(ParseDecimal(c.text)).Floor(c.scale); floor != c.floor || exact != c.exact {
			t.Errorf("%s at %d: got %d, %v", c.text, c.scale, floor, exact)
		}
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	a, b, buffer := must(ParseDecimal("12345678901234567890123.45")), NewDecimal(-7001, 3), make([]byte, 0, 256)
	if n := testing.AllocsPerRun(10, func() {
		d := must(must(must(a.Mul(b)).Add(b)).Div(b)).Round(2, HalfAwayFromZero)
		text := DecodeDecimal(d.Append(buffer)).AppendText(buffer)
		text = AppendText(AppendText(text, TimestampTZ, IntValue(1e15+1), nil), Date, IntValue(-5), nil)
		d.AppendKey(AppendNarrowText(text, -1234, 2))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestRootsAndWeights(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 10000 {
		d := randomDecimal(r).Abs()
		if r.IntN(3) == 0 { // Roots that are nearly a half are the hardest to round.
			n := NewDecimal(r.Int64()>>r.IntN(63), 0)
			d = must(must(must(n.Mul(n)).Add(n)).Add(NewDecimal(r.Int64N(2), 0)))
		}
		if d.IsZero() {
			continue
		}
		root, half := d.RootAtOwnScale(), ratOf(NewDecimal(5, d.Scale()+1))
		below, above := new(big.Rat).Sub(ratOf(root), half), new(big.Rat).Add(ratOf(root), half)
		if root.Scale() != d.Scale() || below.Mul(below, below).Cmp(ratOf(d)) > 0 || above.Mul(above, above).Cmp(ratOf(d)) <= 0 {
			t.Fatalf("the root of %v is not %v", ratOf(d), ratOf(root))
		}
		weight, leading := d.Weight()
		if NewDecimalBig(big.NewInt(int64(leading)), -4*weight).Cmp(d) > 0 || leading < 1 || leading > 9999 ||
			NewDecimalBig(big.NewInt(int64(leading+1)), -4*weight).Cmp(d) <= 0 {
			t.Fatalf("%v does not begin with %d at weight %d", ratOf(d), leading, weight)
		}
	}
}
