package cost

import (
	"maps"
	"math"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
)

// Filtered returns the cost of a finished plan in nanoseconds, less what its runtime filters spare it.
func (e *Estimator) Filtered(root plan.Node) float64 {
	e.Of(root)
	cost, _ := e.underFilters(root, map[int]Column{})
	return cost
}

// shares holds, by serial, the share of a node's rows that pass each runtime filter from a join above it.
type shares map[int]float64

func (s shares) product() float64 {
	// Filters on one table are rarely independent, so all but the strongest count half.
	least, all := 1.0, 1.0
	for _, serial := range slices.Sorted(maps.Keys(s)) {
		least, all = min(least, s[serial]), all*s[serial]
	}
	return math.Sqrt(least * all)
}

// underFilters prices n, given the keys that the joins above it publish.
func (e *Estimator) underFilters(n plan.Node, published map[int]Column) (float64, shares) {
	r, passing := e.Of(n), shares{}
	switch n := n.(type) {
	case *plan.Scan:
		for _, target := range n.Live {
			if keys, ok := published[target.Serial]; ok {
				passing[target.Serial] = Coverage(keys, Scope{r}.Column(target.Expr))
			}
		}
		return r.Floor + (r.Cost-r.Floor)*passing.product(), passing
	case *plan.Join:
		return e.joinUnderFilters(n, published)
	}
	own, below := r.Cost, 0.0
	for _, in := range n.Inputs() {
		cost, thinned := e.underFilters(in, published)
		own, below = own-e.Of(in).Cost, below+cost
		maps.Copy(passing, thinned)
	}
	return below + max(own, 0)*passing.product(), passing
}

func (e *Estimator) joinUnderFilters(n *plan.Join, published map[int]Column) (float64, shares) {
	left, right := e.Of(n.Left), e.Of(n.Right)
	rightCost, rightShares := e.underFilters(n.Right, published)
	for _, key := range n.Keys {
		if key.Live != 0 && !key.BoundsOnly {
			published[key.Live] = Scope{right}.Column(key.Right)
		}
	}
	leftCost, passing := e.underFilters(n.Left, published)
	probe := Side{Rows: left.Rows * passing.product()}
	build := Side{right.Rows * rightShares.product(), e.Weight(right, n.Right.Output())}
	for _, key := range n.Keys {
		delete(passing, key.Live)
	}
	maps.Copy(passing, rightShares)
	output := Side{e.Of(n).Rows * passing.product(), float64(len(n.Output()))}
	return leftCost + rightCost + joinOf(n, probe, build, output), passing
}
