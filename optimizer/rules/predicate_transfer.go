package rules

import (
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

const (
	// minTransferRows is the size of a build side below which its own cost is not worth a second reading of anything.
	minTransferRows = 20_000
	// transferMargin is how many times over the expected saving must cover that reading.
	transferMargin = 2
)

// transferPredicates thins a large build side by the keys that the probe side will bring. Runtime filters
// flow only from build to probe, so a selective table deep in the probe side cannot otherwise reach it.
//
// The part of the probe side that decides the keys is read once more, first, as the build side of a semi
// join whose runtime filter reaches the scans. Inputs are done first, so filters pass along a chain of joins.
func (p *planner) transferPredicates(n plan.Node) plan.Node {
	j, ok := n.(*plan.Join)
	// The right rows that match nothing must leave no trace.
	if !ok || !p.on(runtimeFilters) || j.Kind == plan.FullJoin || j.Kind == plan.RightJoin || j.Kind == plan.RightAntiJoin || plan.Volatile(j) {
		return n
	}
	build := p.estimator.Of(j.Right)
	if build.Rows < minTransferRows {
		return n
	}
	avoidable := build.Cost - build.Floor + cost.Join(cost.Side{}, cost.Side{Rows: build.Rows, Weight: p.estimator.Weight(build, j.Right.Output())}, cost.Side{}, true)
	var best keySource
	var target *expr.Expr
	saved := 0.0
	for _, key := range columnKeys(j.Conds, j.Left, j.Right) {
		for _, source := range keySources(j.Left, key.Left) {
			keys := p.estimator.Of(source.node)
			kept := cost.Coverage(cost.Scope{keys}.Column(source.key), cost.Scope{build}.Column(key.Right))
			price := keys.Cost + cost.Join(cost.Side{Rows: kept * build.Rows}, cost.Side{Rows: keys.Rows}, cost.Side{}, true)
			if saving := (1-kept)*avoidable - transferMargin*price; saving > saved && !key.NullSafe && canReadAgain(source.node) {
				best, target, saved = source, key.Right, saving
			}
		}
	}
	if target == nil {
		return n
	}
	p.fire(predicateTransfer)
	again, fresh := p.duplicate(best.node, []expr.ColID{best.key.Col})
	semi := &plan.Join{Kind: plan.SemiJoin, Left: j.Right, Right: again, Conds: []*expr.Expr{expr.Predicate(expr.OpEq, target, p.meta.Ref(fresh[0]))}}
	return plan.WithInputs(j, j.Left, semi)
}

// keySource is a node whose column key holds every value, NULL aside, that some column above it does.
type keySource struct {
	node plan.Node
	key  *expr.Expr
}

// keySources lists n and the nodes below it from which its column key, or one that equals it, comes.
func keySources(n plan.Node, key *expr.Expr) []keySource {
	if key.Op != expr.OpColumn || !outputs(n).Has(key.Col) {
		return nil
	}
	sources := []keySource{{n, key}}
	switch n := n.(type) {
	case *plan.Filter:
		return append(sources, keySources(n.Input, key)...)
	case *plan.Project:
		return append(sources, keySources(n.Input, key.Substitute(definitions(n)))...)
	case *plan.Join:
		for side, in := range n.Inputs() {
			sources = append(sources, keySources(in, key)...)
			if n.Kind != plan.InnerJoin && n.Kind != plan.SemiJoin && n.Kind != plan.RightSemiJoin {
				continue
			}
			other := n.Inputs()[1-side]
			for _, equal := range columnKeys(n.Conds, in, other) {
				if equal.Left.Equal(key) {
					sources = append(sources, keySources(other, equal.Right)...)
				}
			}
		}
	}
	return sources
}

// canReadAgain reports whether a copy of n gives the same rows, and cannot fail on those that n itself would be spared.
func canReadAgain(n plan.Node) bool { return repeatable(n) && !anyNode(n, failsHere) }
