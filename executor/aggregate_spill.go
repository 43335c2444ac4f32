package executor

import (
	"sync"

	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/sql/vector"
)

// When memory runs short, the groups that exist stay and go on taking their rows, which serves the
// frequent keys of skewed data best. Rows of other groups are partitioned on disk, and each
// partition is aggregated afterwards in the same way. So no aggregate's state is ever written.

// keyPlaces returns where the input has the set's keys.
func (a *aggregation) keyPlaces(set []int) []int {
	all, at := positions(a.input, a.keys), make([]int, len(set))
	for i, k := range set {
		at[i] = all[k]
	}
	return at
}

func (a *aggregation) newOverflow(set []int) *partitions {
	return a.r.newPartitions(a.node, a.r.meta.Types(a.input), a.depth, keysAt(a.keyPlaces(set)))
}

// addKnown aggregates the rows of b whose groups g has, and returns the others, or nil.
func (w *aggregateWorker) addKnown(b *vector.Batch, g *grouper) (*vector.Batch, error) {
	if g.groups == nil {
		return nil, w.add(b, []*grouper{g})
	}
	w.found, w.other = w.found[:0], w.other[:0]
	for row, id := range g.groups.Find(columnsAt(b, g.keyAt), &g.finder) {
		if id == hashtable.Absent {
			w.other = append(w.other, uint32(row))
		} else {
			w.found = append(w.found, uint32(row))
		}
	}
	if len(w.found) > 0 {
		if err := w.add(w.known.keep(b, w.found), []*grouper{g}); err != nil {
			return nil, err
		}
	}
	return w.rest.keep(b, w.other), nil
}

// spilledGroups returns the flow of the groups that g, which holds all that stayed in memory, does not
// have. One worker may have spilled rows of a group that another kept; those are added to g on the way.
func (g *grouper) spilledGroups(overflow *partitions) flow {
	var mu sync.Mutex
	return overflow.eachPart(func(part int) (flow, error) {
		if overflow.rows[part] == 0 {
			return emptyFlow, nil
		}
		inner := *g.aggregation
		inner.sets, inner.depth = [][]int{g.set}, g.depth+1
		flows, err := inner.group(g.ordered(overflow.read(overflow.blocks[part])).each(func() (step, error) {
			w, err := g.newWorker()
			return func(b *vector.Batch) (*vector.Batch, error) {
				mu.Lock()
				defer mu.Unlock()
				return w.addKnown(b, g)
			}, err
		}))
		if err != nil {
			return nil, err
		}
		return flows[0], nil
	})
}
