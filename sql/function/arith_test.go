package function

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// zonedSession is an Env with a style.
type zonedSession struct {
	Env
	style *types.Style
}

func (s zonedSession) Style() *types.Style { return s.style }

// runBatch returns the text of each row of f's result, or else just its error.
func runBatch(f *Func, result types.Type, args ...*vector.Vector) []string {
	out := vector.New(result, args[0].Len)
	if err := f.NewKernel()(zonedSession{}, args, out); err != nil {
		return []string{err.Error()}
	}
	texts := make([]string, out.Len)
	for i := range texts {
		if !out.IsNull(i) {
			texts[i] = string(types.AppendText(nil, result, out.Value(i), nil))
		}
	}
	return texts
}

// randomWords returns a vector of words of some one length, which is sometimes constant.
func randomWords(r *rand.Rand, t types.Type, n int) *vector.Vector {
	v, spare := vector.New(t, n), r.IntN(64)
	for i := range v.Words {
		if v.Words[i] = int64(r.Uint64()) >> spare; r.IntN(50) == 0 {
			v.Words[i] = []int64{0, -1, 5, -50, math.MinInt64, math.MaxInt64}[r.IntN(6)]
		}
	}
	if v.Const = r.IntN(3) == 0; v.Const {
		copy(v.Words, slices.Repeat(v.Words[:1], n))
	}
	if t == types.Numeric {
		v.Scale = r.IntN(1 + r.IntN(24))
	}
	return v
}

func constantOf(t types.Type, value types.Value, n int) *vector.Vector {
	v := new(vector.Vector)
	v.Fill(t, value, n)
	return v
}

func widened(args []*vector.Vector) (wide []*vector.Vector) {
	for _, arg := range args {
		if arg = arg.Clone(); arg.Type == types.Numeric {
			arg.Widen()
		}
		wide = append(wide, arg)
	}
	return wide
}

func TestNarrowNumericsAgreeWithWide(t *testing.T) {
	const rows = 3
	r := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		a, b := randomWords(r, types.Numeric, rows), randomWords(r, types.Numeric, rows)
		check := func(f *Func, result types.Type, args ...*vector.Vector) {
			if narrow, wide := runBatch(f, result, args...), runBatch(f, result, widened(args)...); !slices.Equal(narrow, wide) {
				t.Fatalf("%s of %v at %d and %v at %d: narrow %v, wide %v", f.Name, a.Words, a.Scale, b.Words, b.Scale, narrow, wide)
			}
		}
		for _, name := range []string{"+", "-", "*"} {
			check(orPanic(ResolveOperator(name, takes(a.Type, b.Type))).Func, types.Numeric, a, b)
		}
		check(orPanic(ResolveOperator("-", takes(a.Type))).Func, types.Numeric, a)
		for _, name := range []string{"abs", "ceil", "floor", "round", "trunc"} {
			check(orPanic(Resolve(name, takes(a.Type))).Func, types.Numeric, a)
		}
		scale := constantOf(types.Int4, types.IntValue(r.Int64N(12)-2), rows)
		check(orPanic(Resolve("round", takes(a.Type, scale.Type))).Func, types.Numeric, a, scale)
		for _, to := range takes(types.Float8, types.NumericOf(1+r.IntN(22), r.IntN(8)-1)) {
			f, _ := FindCast(a.Type, to, Explicit)
			check(f, to, a)
		}
	}
}

func TestIntegersOverflowJustWhenTheExactResultDoes(t *testing.T) {
	const rows = 3
	r := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		a, b := randomWords(r, types.Int8, rows), randomWords(r, types.Int8, rows)
		for name, exact := range map[string]func(a, b types.Decimal) (types.Decimal, error){
			"+": types.Decimal.Add, "-": types.Decimal.Sub, "*": types.Decimal.Mul,
		} {
			var want []string
			for i := range rows {
				d := orPanic(exact(a.Decimal(i), b.Decimal(i)))
				if _, fits := d.Int64(); !fits {
					want = []string{"bigint out of range"}
					break
				}
				want = append(want, d.String())
			}
			if got := runBatch(orPanic(ResolveOperator(name, takes(a.Type, b.Type))).Func, types.Int8, a, b); !slices.Equal(got, want) {
				t.Fatalf("%v %s %v: got %v, want %v", a.Words, name, b.Words, got, want)
			}
		}
	}
}

// The evaluator runs casts, operators and functions that cannot fail on the arbitrary words of NULL rows.
func TestArbitraryWordsAreHarmless(t *testing.T) {
	r, all := rand.New(rand.NewPCG(5, 6)), All()
	for _, c := range conversions {
		all = append(all, c.Func)
	}
	for _, f := range all {
		spanned := slices.ContainsFunc(f.Args, func(t types.Type) bool { return t.Layout() == types.LayoutBytes })
		if f.NewKernel == nil || !f.Strict || spanned || len(f.Args) == 0 || f.CanFail && f.Kind == Scalar || f.Volatility == Volatile {
			continue
		}
		for range 20 {
			var args []*vector.Vector
			for _, arg := range f.Args {
				args = append(args, randomWords(r, arg, 1))
			}
			if err := f.NewKernel()(stubSession{}, args, vector.New(f.Result, 1)); err != nil && !f.CanFail {
				t.Fatalf("%s%v was not to fail: %v", f.Name, f.Args, err)
			}
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	column := func(t types.Type, scale int) *vector.Vector {
		v := vector.New(t, vector.BatchRows)
		for i := range v.Words {
			v.Words[i] = 1 + int64(i*7919%10007)
		}
		v.Scale = scale
		return v
	}
	price, ints, dates := column(types.Numeric, 2), column(types.Int4, 0), column(types.Date, 0)
	for _, c := range []struct {
		name, function string
		args           []*vector.Vector
	}{
		{"add integers", "+", []*vector.Vector{ints, ints}},
		{"one minus numeric", "-", []*vector.Vector{constantOf(types.Numeric, types.DecimalValue(decimalOne), price.Len), price}},
		{"multiply numerics", "*", []*vector.Vector{price, price}},
		{"divide numerics", "/", []*vector.Vector{price, price}},
		{"year", "extract", []*vector.Vector{constantOf(types.Text, types.TextValue("year"), dates.Len), dates}},
		{"month", "extract", []*vector.Vector{constantOf(types.Text, types.TextValue("month"), dates.Len), dates}},
	} {
		m, err := ResolveOperator(c.function, typesOfVectors(c.args))
		if err != nil {
			m = orPanic(Resolve(c.function, typesOfVectors(c.args)))
		}
		b.Run(c.name, func(b *testing.B) {
			kernel, out := m.Func.NewKernel(), new(vector.Vector)
			for b.Loop() {
				out.Reset(m.Result, vector.BatchRows)
				panicOn(kernel(zonedSession{}, c.args, out))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*vector.BatchRows), "ns/row")
		})
	}
}
