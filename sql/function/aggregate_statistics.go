package function

import (
	"math"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// dispersion is a variance, or its root, of a sample or a population.
type dispersion struct{ sample, root bool }

func init() {
	for name, d := range map[string]dispersion{
		"var_pop": {}, "var_samp": {sample: true}, "variance": {sample: true},
		"stddev_pop": {root: true}, "stddev_samp": {true, true}, "stddev": {true, true},
	} {
		for _, t := range exactTypes {
			aggregate(name, takes(t), types.Numeric, func(Env, []types.Type, types.Type) Accumulator {
				return &exactDispersion{kind: d}
			}).infallible()
		}
		aggregate(name, takes(types.Float4), types.Float8, folded(d.ofFloats))
		aggregate(name, takes(types.Float8), types.Float8, folded(d.ofFloats))
	}
	for name, f := range regressions {
		aggregate(name, takes(types.Float8, types.Float8), types.Float8, folded(func(s *comoments, _ *foldCall) (types.Value, error) {
			result, defined := f(s, float64(s.n))
			if !defined {
				return types.Null, nil
			}
			return types.FloatValue(result), nil
		}))
	}
}

// exactDispersion works from the exact sums of the values and of their squares.
type exactDispersion struct {
	kind    dispersion
	values  exactAverage
	squares exactSum
	scratch vector.Vector
}

func (*exactDispersion) rereadable() {}

func (a *exactDispersion) Size() int64 { return a.values.Size() + a.squares.Size() + a.scratch.Size() }

func (a *exactDispersion) Grow(n int) {
	a.values.Grow(n)
	a.squares.Grow(n)
}

func (a *exactDispersion) square(v *vector.Vector, n int) ([]*vector.Vector, error) {
	const limit = 1 << 31
	out, spread := &a.scratch, int64(0)
	out.Reset(types.Numeric, n)
	for i, x := range v.Words[:n] {
		out.Words[i], spread = x*x, spread|(x+limit)
	}
	if !v.Wide && uint64(spread) < 2*limit {
		out.Scale = 2 * v.Scale
		return []*vector.Vector{out}, nil
	}
	for i := range n {
		d, err := v.Decimal(i).Mul(v.Decimal(i))
		if err != nil {
			return nil, err
		}
		out.SetDecimal(i, d)
	}
	return []*vector.Vector{out}, nil
}

func (a *exactDispersion) Update(groups []uint32, args []*vector.Vector) error {
	squares, err := a.square(args[0], len(groups))
	if err == nil {
		err = a.squares.Update(groups, squares)
	}
	if err != nil {
		return err
	}
	return a.values.Update(groups, args)
}

func (a *exactDispersion) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	squares, err := a.square(args[0], n)
	if err == nil {
		err = a.squares.UpdateOne(group, n, squares)
	}
	if err != nil {
		return err
	}
	return a.values.UpdateOne(group, n, args)
}

func (a *exactDispersion) Merge(other Accumulator, from, to []uint32) error {
	b := other.(*exactDispersion)
	if err := a.squares.Merge(&b.squares, from, to); err != nil {
		return err
	}
	return a.values.Merge(&b.values, from, to)
}

func (a *exactDispersion) Result(first int, out *vector.Vector) error {
	for i, n := range a.values.count.counts[first : first+out.Len] {
		if n <= boolWord(a.kind.sample) {
			out.SetNull(i)
			continue
		}
		d, err := a.result(first+i, n)
		if err != nil {
			return err
		}
		out.SetDecimal(i, d)
	}
	out.Narrow()
	return nil
}

// result is (n * sum of squares - sum * sum) / (n * n), with one n less for a sample.
func (a *exactDispersion) result(g int, n int64) (d types.Decimal, err error) {
	sum, _, err := a.values.sum.total(g)
	if err != nil || !sum.IsFinite() {
		return types.DecimalNaN(), err
	}
	squares, _, err := a.squares.total(g)
	check := func(d types.Decimal, failure error) types.Decimal {
		if err == nil {
			err = failure
		}
		return d
	}
	count := types.NewDecimal(n, 0)
	numerator := check(check(count.Mul(squares)).Sub(check(sum.Mul(sum))))
	if numerator.Sign() <= 0 {
		return types.Decimal{}, err
	}
	d = check(numerator.Div(check(count.Mul(types.NewDecimal(n-boolWord(a.kind.sample), 0)))))
	if a.kind.root {
		d = d.RootAtOwnScale()
	}
	return d, err
}

// moment is the sum of floats and of their squared deviations, kept by the method of Youngs and Cramer.
// The order of operations is PostgreSQL's, so that the last digits agree too.
type moment struct{ sum, squares float64 }

// include adds the nth value to the sum, and returns n times its deviation from the new mean.
func (m *moment) include(x, n float64) (deviation float64, err error) {
	finite := m.sum*0 == 0 && x*0 == 0
	if m.sum += x; m.sum*0 != 0 {
		m.squares = math.NaN()
		if finite {
			return 0, errSumOverflow
		}
	}
	return x*n - m.sum, nil
}

// absorb adds the moment of k other values to that of n, and returns the difference of their means.
func (m *moment) absorb(other moment, n, k float64) (gap float64) {
	gap = m.sum/n - other.sum/k
	m.sum, m.squares = m.sum+other.sum, m.squares+other.squares+n*k*gap*gap/(n+k)
	return gap
}

func (m *moment) overflow() error {
	if math.IsInf(m.squares, 0) {
		return errSumOverflow
	}
	return nil
}

type moments struct {
	rowCount
	moment
}

func (s *moments) Add(c *call) error {
	s.n++
	n := float64(s.n)
	deviation, err := s.include(c.args[0].Floats()[c.row], n)
	if err != nil || s.n == 1 {
		return err
	}
	s.squares += deviation * deviation / (n * (n - 1))
	return s.overflow()
}

func (s *moments) Merge(other *moments) error {
	if s.Empty() {
		*s = *other
		return nil
	}
	s.absorb(other.moment, float64(s.n), float64(other.n))
	s.n += other.n
	return s.overflow()
}

func (d dispersion) ofFloats(s *moments, _ *foldCall) (types.Value, error) {
	n := s.n - boolWord(d.sample)
	switch {
	case n == 0:
		return types.Null, nil
	case d.root:
		return types.FloatValue(math.Sqrt(s.squares / float64(n))), nil
	}
	return types.FloatValue(s.squares / float64(n)), nil
}

// comoments is the state of the aggregates of a dependent y and an independent x.
type comoments struct {
	rowCount
	x, y     moment
	products float64
}

func (s *comoments) Add(c *call) error {
	s.n++
	n := float64(s.n)
	dy, err := s.y.include(c.args[0].Floats()[c.row], n)
	if err != nil {
		return err
	}
	dx, err := s.x.include(c.args[1].Floats()[c.row], n)
	if err != nil {
		return err
	}
	scale := 0.0
	if s.n > 1 {
		scale = 1 / (n * (n - 1))
	}
	s.x.squares += dx * dx * scale
	s.y.squares += dy * dy * scale
	s.products += dx * dy * scale
	return s.overflow()
}

func (s *comoments) Merge(other *comoments) error {
	if s.Empty() {
		*s = *other
		return nil
	}
	n, k := float64(s.n), float64(other.n)
	s.products = s.products + other.products + n*k*s.x.absorb(other.x, n, k)*s.y.absorb(other.y, n, k)/(n+k)
	s.n += other.n
	return s.overflow()
}

func (s *comoments) overflow() error {
	if err := s.x.overflow(); err != nil {
		return err
	}
	return s.y.overflow()
}

// regressions holds each aggregate's result for n rows, and whether that is defined.
var regressions = map[string]func(s *comoments, n float64) (float64, bool){
	"regr_avgx":  func(s *comoments, n float64) (float64, bool) { return s.x.sum / n, true },
	"regr_avgy":  func(s *comoments, n float64) (float64, bool) { return s.y.sum / n, true },
	"regr_sxx":   func(s *comoments, _ float64) (float64, bool) { return s.x.squares, true },
	"regr_syy":   func(s *comoments, _ float64) (float64, bool) { return s.y.squares, true },
	"regr_sxy":   func(s *comoments, _ float64) (float64, bool) { return s.products, true },
	"covar_pop":  func(s *comoments, n float64) (float64, bool) { return s.products / n, true },
	"covar_samp": func(s *comoments, n float64) (float64, bool) { return s.products / (n - 1), n > 1 },
	"regr_slope": func(s *comoments, _ float64) (float64, bool) { return s.products / s.x.squares, s.x.squares != 0 },
	"regr_intercept": func(s *comoments, n float64) (float64, bool) {
		return (s.y.sum - s.x.sum*s.products/s.x.squares) / n, s.x.squares != 0
	},
	"corr": func(s *comoments, _ float64) (float64, bool) {
		return s.products / math.Sqrt(s.x.squares*s.y.squares), s.x.squares != 0 && s.y.squares != 0
	},
	"regr_r2": func(s *comoments, _ float64) (float64, bool) {
		if s.y.squares == 0 {
			return 1, s.x.squares != 0
		}
		return s.products * s.products / (s.x.squares * s.y.squares), s.x.squares != 0
	},
}
