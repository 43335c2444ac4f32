package executor

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/sql/vector"
)

// A grouping set whose keys are all among another's is derived: it is made of that set's groups, which are fewer
// than the rows. So a ROLLUP reads its rows once. Each worker does this for itself, at the end or when memory runs short.

func within(set, other []int) bool {
	return !slices.ContainsFunc(set, func(k int) bool { return !slices.Contains(other, k) })
}

// mostDerivedSets keeps a large CUBE from comparing every pair of its sets.
const mostDerivedSets = 256

// splitSets divides groupers into those that need the rows, and those that are derived, the finest first.
func (a *aggregation) splitSets(groupers []*grouper) (fed, derived []*grouper) {
	if len(groupers) > mostDerivedSets || slices.ContainsFunc(a.calls, func(c aggregateCall) bool { return !c.orderless() }) {
		return groupers, nil
	}
	for _, g := range slices.SortedStableFunc(slices.Values(groupers), func(x, y *grouper) int { return len(y.set) - len(x.set) }) {
		if slices.ContainsFunc(fed, func(finer *grouper) bool { return within(g.set, finer.set) }) {
			derived = append(derived, g)
		} else {
			fed = append(fed, g)
		}
	}
	return fed, derived
}

// derive brings the derived sets up to date, each from the smallest that it can. From then on they are fed too.
func (w *aggregateWorker) derive() error {
	for ; len(w.derived) > 0; w.derived = w.derived[1:] {
		g := w.derived[0]
		var source *grouper
		for _, finer := range w.fed {
			if within(g.set, finer.set) && (source == nil || finer.len() < source.len()) {
				source = finer
			}
		}
		if err := g.rollUp(source); err != nil {
			return err
		}
		w.fed = append(w.fed, g)
	}
	return nil
}

// rollUp adds the groups of a finer set.
func (g *grouper) rollUp(finer *grouper) error {
	var keys []*vector.Vector
	if g.groups != nil {
		all := finer.groups.CodedKeys()
		for _, k := range g.set {
			keys = append(keys, all[slices.Index(finer.set, k)])
		}
	}
	var view taker
	var from []uint32
	to := make([]uint32, min(vector.BatchRows, finer.len()))
	for lo := 0; lo < finer.len(); lo += vector.BatchRows {
		from = vector.Sequence(from, lo, min(vector.BatchRows, finer.len()-lo))
		if g.groups != nil {
			to = g.groups.Insert(view.slice(keys, lo, lo+len(from)).Cols)
			g.grow()
		}
		for i, acc := range g.accumulators {
			if err := acc.Merge(finer.accumulators[i], from, to[:len(from)]); err != nil {
				return err
			}
		}
		if err := cmp.Or(g.r.check(), g.reserve()); err != nil {
			return err
		}
	}
	return nil
}
