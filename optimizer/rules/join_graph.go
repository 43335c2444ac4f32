package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules/joinorder"
	"github.com/winnowdb/winnow/sql/expr"
)

// graph describes the region to joinorder. Only if estimated does it read statistics.
func (r *region) graph(needed expr.ColSet, estimated bool) *joinorder.Graph {
	g := &joinorder.Graph{RuntimeFilters: r.on(runtimeFilters)}
	for i, l := range r.leaves {
		leaf := joinorder.Leaf{Kind: plan.InnerJoin}
		if l.join != nil {
			leaf.Kind, leaf.Requires = l.join.Kind, r.requires(i)
		}
		g.Leaves = append(g.Leaves, leaf)
	}
	for _, class := range r.classes {
		g.Classes = append(g.Classes, mapEach(class, func(m member) cost.Member { return cost.Member{Input: m.leaf} }))
	}
	for _, p := range r.predicates {
		g.Predicates = append(g.Predicates, joinorder.Predicate{Leaves: p.leaves, Sides: r.sides(p.cond)})
	}
	if estimated {
		r.estimate(g)
		r.addColumns(g, needed)
	}
	return g
}

// requires returns the leaves that must be joined before a leaf that is the right side of an outer, semi or anti join.
func (r *region) requires(i int) joinorder.Set {
	var leaves joinorder.Set
	plan.VisitExprs(r.leaves[i].join, func(e *expr.Expr) { leaves |= r.leavesOf(e) })
	if leaves &^= joinorder.Only(i); leaves == 0 {
		return r.leaves[i].left
	}
	return leaves
}

func (r *region) estimate(g *joinorder.Graph) {
	scope := cost.Scope(mapEach(r.leaves, func(l leaf) *cost.Relation { return r.estimator.Of(l.node) }))
	describe := func(m member) cost.Member {
		return cost.Member{Input: m.leaf, Column: scope[m.leaf : m.leaf+1].Column(m.value)}
	}
	for i, class := range r.classes {
		g.Classes[i] = mapEach(class, describe)
	}
	for i, p := range r.predicates {
		g.Predicates[i].Selectivity = r.estimator.Selectivity(p.cond, scope)
	}
	for i, l := range r.leaves {
		g.Leaves[i].Estimate = scope[i]
		if l.join == nil {
			continue
		}
		g.Leaves[i].Factor = r.estimator.Matches(scope[:i], scope[i], l.join.Conds).Factor(l.join.Kind)
		g.Leaves[i].Hashed = l.join.Test != nil && len(l.join.Conds) == 0
		for _, cond := range l.join.Conds {
			sides := r.sides(cond)
			own := slices.Index(sides[:], joinorder.Only(i))
			if own < 0 {
				continue
			}
			g.Leaves[i].Hashed = true
			if other, ok := r.freeLeaf(sides[1-own]); ok && cond.Op == expr.OpEq {
				partner, key := member{other, cond.Args[1-own]}, describe(member{i, cond.Args[own]})
				if class := r.classOf(partner); class >= 0 {
					g.Classes[class] = append(g.Classes[class], key)
				} else {
					g.Classes = append(g.Classes, joinorder.Class{describe(partner), key})
				}
			}
		}
	}
}

func (r *region) addColumns(g *joinorder.Graph, needed expr.ColSet) {
	until := map[expr.ColID]joinorder.Set{}
	note := func(e *expr.Expr, leaves joinorder.Set) {
		for id := range e.Columns().All() {
			until[id] |= leaves
		}
	}
	for _, cond := range r.conds {
		note(cond, r.leavesOf(cond))
	}
	for i, l := range r.leaves {
		if l.join != nil {
			plan.VisitExprs(l.join, func(e *expr.Expr) { note(e, g.Leaves[i].Requires|joinorder.Only(i)) })
		}
	}
	for i, l := range r.leaves {
		for _, id := range l.node.Output() {
			if needed.Has(id) || until[id] != 0 {
				weight := cost.Scope{g.Leaves[i].Estimate}.Column(r.meta.Ref(id)).Weight()
				g.Columns = append(g.Columns, joinorder.Column{Leaf: i, Weight: weight, Until: until[id], Output: needed.Has(id)})
			}
		}
	}
}

var sideRules = map[joinorder.SidePolicy]id{joinorder.FewerRows: buildFewerRows, joinorder.StreamLargest: streamLargestTable}

// steer applies the rules that depart from the cheapest tree by the estimates.
func (r *region) steer(g *joinorder.Graph, byCost bool) {
	switch {
	case byCost && r.on(greedyJoinOrder):
		g.Strategy = joinorder.Greedy
		r.fire(greedyJoinOrder)
	case byCost && r.on(leftDeepJoins) && len(r.leaves) > 3:
		g.Strategy = joinorder.LeftDeep
		r.fire(leftDeepJoins)
	}
	for policy, rule := range sideRules {
		if r.on(rule) {
			g.Sides |= policy
		}
	}
	if r.estimator.Trusting() {
		keys := mapEach(r.leaves, func(l leaf) cost.Key { return cost.KeyOf(l.node) })
		g.Observed = func(leaves joinorder.Set) (float64, bool) {
			var sum cost.Key
			for i := range leaves.All() {
				sum += keys[i]
			}
			return r.estimator.Seen(sum)
		}
	}
}
