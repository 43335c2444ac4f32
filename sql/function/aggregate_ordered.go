package function

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// The aggregates of this file are given each group's rows in the order of WITHIN GROUP, with the
// direct arguments before the sort keys on every row.

// SortKey is the direction of one key of WITHIN GROUP.
type SortKey struct{ Descending, NullsFirst bool }

// Directed is an Accumulator that must be told the directions of its keys before its first row.
// Those of the hypothetical ranks are: the order of the rows does not show where another would stand.
type Directed interface {
	SetOrder(keys []SortKey)
}

// maxHypotheticalKeys bounds the overloads, of which there is one for each number of keys.
const maxHypotheticalKeys = 6

func init() {
	aggregate("mode", takes(anyElement), anyElement, folded(mostFrequent)).withinGroup(0).infallible()
	percentiles("percentile_disc", anyElement, anyArray, discretePercentile)
	percentiles("percentile_cont", types.Float8, float8Array, continuousPercentile(func(lo, hi types.Value, share float64) (types.Value, error) {
		return types.FloatValue(lo.Float() + share*(hi.Float()-lo.Float())), nil
	}))
	for name, result := range map[string]types.Type{"rank": types.Int8, "dense_rank": types.Int8, "percent_rank": types.Float8, "cume_dist": types.Float8} {
		for keys := 1; keys <= maxHypotheticalKeys; keys++ {
			aggregate(name, slices.Repeat(takes(anyType), 2*keys), result, func(Env, []types.Type, types.Type) Accumulator {
				return &hypotheticalRank{name: name}
			}).withinGroup(keys).seesNulls().refinedBy(unifyHypothetical)
		}
	}
}

func (f *Func) withinGroup(direct int) *Func {
	f.OrderedSet, f.Direct = true, direct
	return f
}

func mostFrequent(l *valueList, f *foldCall) (types.Value, error) {
	best, bestRun := 0, 0
	for start, end := 0, 0; start < l.len(); start = end {
		for end < l.len() && types.Compare(f.result, l.at(start), l.at(end)) == 0 {
			end++
		}
		if end-start > bestRun {
			best, bestRun = start, end-start
		}
	}
	return l.at(best), nil
}

// sample is sorted values, and the fraction or the array of fractions at which to read them.
type sample struct {
	valueList
	fractions types.Value
}

func (s *sample) Add(c *call) error {
	if s.Empty() {
		s.fractions = c.value(0)
	}
	return s.valueList.Add(c)
}

func (s *sample) Merge(other *sample) error {
	if !s.Empty() {
		return pgerror.Internal("a group of an ordered-set aggregate is in two parts")
	}
	s.fractions = other.fractions
	return s.valueList.Merge(&other.valueList)
}

// percentile reads sorted values at a fraction from 0 to 1.
type percentile func(sorted *valueList, fraction float64) (types.Value, error)

// percentiles registers the overloads for one fraction and for an array of them.
func percentiles(name string, elem, array types.Type, read percentile) {
	one := func(s *sample, fraction types.Value) (types.Value, error) {
		if fraction.Null {
			return types.Null, nil
		}
		if f := fraction.Float(); f < 0 || f > 1 || math.IsNaN(f) {
			return types.Null, pgerror.New(pgerror.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", f)
		}
		return read(&s.valueList, fraction.Float())
	}
	aggregate(name, takes(types.Float8, elem), elem, folded(func(s *sample, _ *foldCall) (types.Value, error) {
		return one(s, s.fractions)
	})).withinGroup(1)
	aggregate(name, takes(float8Array, elem), array, folded(func(s *sample, f *foldCall) (_ types.Value, err error) {
		results := arrayOfValue(float8Array, s.fractions)
		for i, fraction := range results.Elems {
			if results.Elems[i], err = one(s, fraction); err != nil {
				return types.Null, err
			}
		}
		return arrayValue(f.args[1], results), nil
	})).withinGroup(1)
}

func discretePercentile(sorted *valueList, fraction float64) (types.Value, error) {
	return sorted.at(max(int(math.Ceil(fraction*float64(sorted.len())))-1, 0)), nil
}

func continuousPercentile(interpolate func(lo, hi types.Value, share float64) (types.Value, error)) percentile {
	return func(sorted *valueList, fraction float64) (types.Value, error) {
		whole, share := math.Modf(fraction * float64(sorted.len()-1))
		if share == 0 {
			return sorted.at(int(whole)), nil
		}
		return interpolate(sorted.at(int(whole)), sorted.at(int(whole)+1), share)
	}
}

// unifyHypothetical gives each direct argument and its key one type.
func unifyHypothetical(m *Match, given []types.Type) error {
	keys := len(given) / 2
	for i := range keys {
		common, err := CommonType("WITHIN GROUP", takes(given[keys+i], given[i]))
		if err != nil {
			return err
		}
		m.Args[i], m.Args[keys+i] = common, common
	}
	return nil
}

// hypotheticalRank finds where a row of the direct arguments would stand in its group.
type hypotheticalRank struct {
	name   string
	order  []SortKey
	places []rankPlace
	key    []byte
	held   int64
}

// rankPlace counts a group's rows by where they stand from the hypothetical one.
type rankPlace struct {
	rows, before, peers, distinctBefore int64
	// lastKey is that of the last row counted in distinctBefore.
	lastKey []byte
}

func (a *hypotheticalRank) SetOrder(keys []SortKey) { a.order = keys }
func (a *hypotheticalRank) Grow(n int)              { a.places = grown(a.places, n) }
func (a *hypotheticalRank) Size() int64             { return bytesOf(a.places) + a.held }

// compare orders a row's keys and its direct arguments.
func (a *hypotheticalRank) compare(args []*vector.Vector, row int) int {
	for i, key := range a.order {
		x, y := args[len(a.order)+i].Value(row), args[i].Value(row)
		order, reverse := int(boolWord(x.Null)-boolWord(y.Null)), key.NullsFirst
		if !x.Null && !y.Null {
			order, reverse = types.Compare(args[i].Type, x, y), key.Descending
		}
		if order != 0 {
			return order * int(1-2*boolWord(reverse))
		}
	}
	return 0
}

func (a *hypotheticalRank) Update(groups []uint32, args []*vector.Vector) error {
	if 2*len(a.order) != len(args) {
		return pgerror.Internal("%s was not told the order of its keys", a.name)
	}
	for row, g := range groups {
		p, order := &a.places[g], a.compare(args, row)
		p.rows, p.before, p.peers = p.rows+1, p.before+boolWord(order < 0), p.peers+boolWord(order == 0)
		if order < 0 && a.name == "dense_rank" {
			a.countDistinct(p, args[len(a.order):], row)
		}
	}
	return nil
}

func (a *hypotheticalRank) countDistinct(p *rankPlace, keys []*vector.Vector, row int) {
	a.key = a.key[:0]
	for _, v := range keys {
		if a.key = append(a.key, byte(boolWord(v.IsNull(row)))); !v.IsNull(row) {
			a.key = types.AppendKey(a.key, v.Type, v.Value(row))
		}
	}
	if !slices.Equal(a.key, p.lastKey) {
		a.held += int64(len(a.key) - len(p.lastKey))
		p.distinctBefore, p.lastKey = p.distinctBefore+1, append(p.lastKey[:0], a.key...)
	}
}

func (a *hypotheticalRank) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	return a.Update(slices.Repeat([]uint32{group}, n), args)
}

func (a *hypotheticalRank) Merge(other Accumulator, from, to []uint32) error {
	for i, g := range to {
		switch theirs := other.(*hypotheticalRank).places[from[i]]; {
		case theirs.rows == 0:
		case a.places[g].rows > 0:
			return pgerror.Internal("a group of an ordered-set aggregate is in two parts")
		default:
			theirs.lastKey = slices.Clone(theirs.lastKey)
			a.places[g] = theirs
		}
	}
	return nil
}

func (a *hypotheticalRank) Result(first int, out *vector.Vector) error {
	for i, p := range a.places[first : first+out.Len] {
		switch a.name {
		case "rank":
			out.Words[i] = p.before + 1
		case "dense_rank":
			out.Words[i] = p.distinctBefore + 1
		case "percent_rank":
			out.Floats()[i] = float64(p.before) / float64(max(p.rows, 1))
		default:
			out.Floats()[i] = float64(p.before+p.peers+1) / float64(p.rows+1)
		}
	}
	return nil
}
