package function

import (
	"math/bits"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/simd"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func init() {
	newSum := func(Env, []types.Type, types.Type) Accumulator { return new(exactSum) }
	newAverage := func(Env, []types.Type, types.Type) Accumulator { return new(exactAverage) }
	// Overflow takes billions of rows in a group, or 131072 digits. That counts as a limit, like
	// that of memory, so that rules may add up groups which the query would not have reached.
	aggregate("sum", takes(types.Int2), types.Int8, newSum).infallible()
	aggregate("sum", takes(types.Int4), types.Int8, newSum).infallible()
	aggregate("sum", takes(types.Int8), types.Numeric, newSum).infallible()
	aggregate("sum", takes(types.Numeric), types.Numeric, newSum).infallible()
	for _, t := range exactTypes {
		aggregate("avg", takes(t), types.Numeric, newAverage).infallible()
	}
}

var exactTypes = takes(types.Int2, types.Int4, types.Int8, types.Numeric)

// exactSum adds integers and numerics. A group's sum is that of its word in each part and its
// rest. Nearly always there is one part and no rest, so a group takes eight bytes.
type exactSum struct {
	groups int
	parts  []sumPart
	// rest takes what overflows a word and what fits no part. It is nil until then.
	rest []sumRest
}

// sumPart holds the sums of the values of one scale. Keeping scales apart gives each group the
// greatest scale among its own values, as PostgreSQL does.
type sumPart struct {
	scale int
	// words holds twice the sum plus one, or 0 for a group that has had no value.
	words []int64
}

// maxSumParts allows for the scales of a few CASE arms.
const maxSumParts = 4

type sumRest struct {
	sum  types.Decimal
	used bool
}

func (*exactSum) rereadable() {}

func (a *exactSum) Grow(n int) {
	a.groups = max(a.groups, n)
	for i := range a.parts {
		a.parts[i].words = grown(a.parts[i].words, n)
	}
	if a.rest != nil {
		a.rest = grown(a.rest, n)
	}
}

func (a *exactSum) Size() int64 {
	size := bytesOf(a.rest)
	for _, p := range a.parts {
		size += bytesOf(p.words)
	}
	return size
}

// wordsAt returns the words of the part of that scale, or nil if there can be none.
func (a *exactSum) wordsAt(scale int) []int64 {
	for i := range a.parts {
		if a.parts[i].scale == scale {
			return a.parts[i].words
		}
	}
	if len(a.parts) == maxSumParts {
		return nil
	}
	words := make([]int64, a.groups)
	a.parts = append(a.parts, sumPart{scale, words})
	return words
}

// addToWord returns a part's word with x added, and whether it fits.
func addToWord(word, x int64) (int64, bool) {
	twice := x << 1
	sum := word + twice
	return sum | 1, (word^sum)&(twice^sum)|(x^twice) >= 0
}

// addRows adds values to their groups' words until one overflows, and returns how many it added.
func addRows(words []int64, groups []uint32, values []int64) int {
	values = values[:len(groups)]
	for i, g := range groups {
		word, ok := addToWord(words[g], values[i])
		if !ok {
			return i
		}
		words[g] = word
	}
	return len(groups)
}

// add adds x / 10^scale to a group.
func (a *exactSum) add(g uint32, x int64, scale int) error {
	if words := a.wordsAt(scale); words != nil {
		if word, ok := addToWord(words[g], x); ok {
			words[g] = word
			return nil
		}
		// Emptying the word lets the rows that follow take the fast way again.
		if err := a.addRest(g, types.NewDecimal(words[g]>>1, scale)); err != nil {
			return err
		}
		words[g] = 1
	}
	return a.addRest(g, types.NewDecimal(x, scale))
}

func (a *exactSum) addDecimal(g uint32, d types.Decimal) error {
	if x, scale, ok := d.Narrow(); ok {
		return a.add(g, x, scale)
	}
	return a.addRest(g, d)
}

func (a *exactSum) addRest(g uint32, d types.Decimal) (err error) {
	a.rest = grown(a.rest, a.groups)
	rest := &a.rest[g]
	rest.used = true
	rest.sum, err = rest.sum.Add(d)
	return err
}

func (a *exactSum) Update(groups []uint32, args []*vector.Vector) error {
	v := args[0]
	if v.Wide || len(groups) == 0 {
		for i, g := range groups {
			if err := a.addDecimal(g, v.Decimal(i)); err != nil {
				return err
			}
		}
		return nil
	}
	done := 0
	if a.groups <= fewGroups && len(groups) >= manyRows {
		var partial lanes
		var seen uint32
		seen, done = partial.addSmall(a.groups, groups, v.Words)
		for ; seen != 0; seen &= seen - 1 {
			g := bits.TrailingZeros32(seen)
			if err := a.add(uint32(g), partial.total(g), v.Scale); err != nil {
				return err
			}
		}
	}
	for words := a.wordsAt(v.Scale); ; done++ {
		if words != nil {
			done += addRows(words, groups[done:], v.Words[done:])
		}
		if done == len(groups) {
			return nil
		}
		if err := a.add(groups[done], v.Words[done], v.Scale); err != nil {
			return err
		}
	}
}

// safeMagnitude returns a power of two m such that n values from -m up to m cannot overflow when added.
// A value x is in that range if uint64(x+m) < 2m, which an OR of many such terms can test at once.
func safeMagnitude(n int) int64 { return 1 << (62 - bits.Len(uint(n))) }

// addSmall adds up a whole number of turns of rows, and returns their number and the set of their
// groups. If the values are so large that it may have overflowed, it returns none.
func (l *lanes) addSmall(size int, groups []uint32, values []int64) (seen uint32, n int) {
	m := safeMagnitude(len(groups))
	var counts [fewGroups]int64
	var met [fewGroups]bool
	n, spread := simd.SumGroups(l[0][:size], groups, values, m)
	simd.CountGroups(counts[:size], groups)
	values = values[:len(groups)]
	for ; n+4 <= len(groups); n += 4 {
		g, x := groups[n:n+4:n+4], values[n:n+4:n+4]
		g0, g1, g2, g3 := g[0]%fewGroups, g[1]%fewGroups, g[2]%fewGroups, g[3]%fewGroups
		spread |= (x[0] + m) | (x[1] + m) | (x[2] + m) | (x[3] + m)
		l[0][g0] += x[0]
		l[1][g1] += x[1]
		l[2][g2] += x[2]
		l[3][g3] += x[3]
		met[g0], met[g1], met[g2], met[g3] = true, true, true, true
	}
	if uint64(spread) >= uint64(2*m) {
		return 0, 0
	}
	for g, ok := range met {
		seen |= uint32(boolWord(ok || counts[g] > 0)) << g
	}
	return seen, n
}

func (a *exactSum) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	v := args[0]
	if !v.Wide && n > 0 {
		m, spread, sum := safeMagnitude(n), int64(0), int64(0)
		x := v.Words[:n]
		for ; len(x) >= 4; x = x[4:] {
			spread |= (x[0] + m) | (x[1] + m) | (x[2] + m) | (x[3] + m)
			sum += x[0] + x[1] + x[2] + x[3]
		}
		for _, last := range x {
			spread |= last + m
			sum += last
		}
		if uint64(spread) < uint64(2*m) {
			return a.add(group, sum, v.Scale)
		}
		return a.addDecimal(group, sum128(v.Words[:n], v.Scale))
	}
	for i := range n {
		if err := a.addDecimal(group, v.Decimal(i)); err != nil {
			return err
		}
	}
	return nil
}

func sum128(values []int64, scale int) types.Decimal {
	var hi int64
	var lo, carry uint64
	for _, x := range values {
		lo, carry = bits.Add64(lo, uint64(x), 0)
		hi += x>>63 + int64(carry)
	}
	return types.NewDecimal128(hi, lo, scale)
}

func (a *exactSum) Merge(other Accumulator, from, to []uint32) error {
	b := other.(*exactSum)
	for _, part := range b.parts {
		words := a.wordsAt(part.scale)
		for i, g := range to {
			theirs := part.words[from[i]]
			if theirs == 0 {
				continue
			}
			if words != nil {
				if word, ok := addToWord(words[g], theirs>>1); ok {
					words[g] = word
					continue
				}
			}
			if err := a.add(g, theirs>>1, part.scale); err != nil {
				return err
			}
		}
	}
	if b.rest == nil {
		return nil
	}
	for i, g := range to {
		if rest := b.rest[from[i]]; rest.used {
			if err := a.addRest(g, rest.sum); err != nil {
				return err
			}
		}
	}
	return nil
}

// total returns a group's sum, and whether it has had a value.
func (a *exactSum) total(g int) (sum types.Decimal, used bool, err error) {
	if a.rest != nil {
		sum, used = a.rest[g].sum, a.rest[g].used
	}
	for _, part := range a.parts {
		switch word := part.words[g]; {
		case word == 0:
		case !used:
			sum, used = types.NewDecimal(word>>1, part.scale), true
		default:
			if sum, err = sum.Add(types.NewDecimal(word>>1, part.scale)); err != nil {
				return sum, used, err
			}
		}
	}
	return sum, used, nil
}

func (a *exactSum) Result(first int, out *vector.Vector) error {
	if len(a.parts) == 1 && a.rest == nil {
		out.Scale = a.parts[0].scale
		for i, word := range a.parts[0].words[first : first+out.Len] {
			out.Words[i] = word >> 1
			if word == 0 {
				out.SetNull(i)
			}
		}
		return nil
	}
	for i := range out.Len {
		sum, used, err := a.total(first + i)
		switch {
		case err != nil:
			return err
		case used:
			out.SetDecimal(i, sum)
		default:
			out.SetNull(i)
		}
	}
	out.Narrow()
	if out.Wide && out.Type.OID == types.OIDInt8 {
		return pgerror.New(pgerror.NumericValueOutOfRange, "bigint out of range")
	}
	return nil
}

// exactAverage is the mean of integers or numerics.
type exactAverage struct {
	sum   exactSum
	count counter
}

func (*exactAverage) rereadable() {}

func (a *exactAverage) Size() int64 { return a.sum.Size() + a.count.Size() }

func (a *exactAverage) Grow(n int) {
	a.sum.Grow(n)
	a.count.Grow(n)
}

func (a *exactAverage) Update(groups []uint32, args []*vector.Vector) error {
	if err := a.sum.Update(groups, args); err != nil {
		return err
	}
	return a.count.Update(groups, args)
}

func (a *exactAverage) UpdateOne(group uint32, n int, args []*vector.Vector) error {
	a.count.counts[group] += int64(n)
	return a.sum.UpdateOne(group, n, args)
}

func (a *exactAverage) Merge(other Accumulator, from, to []uint32) error {
	b := other.(*exactAverage)
	if err := a.sum.Merge(&b.sum, from, to); err != nil {
		return err
	}
	return a.count.Merge(&b.count, from, to)
}

func (a *exactAverage) Result(first int, out *vector.Vector) error {
	for i, count := range a.count.counts[first : first+out.Len] {
		if count == 0 {
			out.SetNull(i)
			continue
		}
		sum, _, err := a.sum.total(first + i)
		if err != nil {
			return err
		}
		mean, err := sum.Div(types.NewDecimal(count, 0))
		if err != nil {
			return err
		}
		out.SetDecimal(i, mean)
	}
	out.Narrow()
	return nil
}
