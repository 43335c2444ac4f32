package joinorder

import (
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
)

// A join's right side runs to the end before anything on its left side starts, and its keys then
// filter the scans there, those of lower build sides included. So what a subtree costs depends on
// the joins above it, and each candidate is priced from its root down.

const (
	// flipCost keeps small joins as they were written.
	flipCost = 2000
	// uselessShare is the share of rows beyond which a filter that passes them switches itself off.
	uselessShare = 0.9
)

// link is a runtime filter that a join can send to its left side.
type link struct {
	targets Set
	// keys is the number of distinct keys on the right side, and perKey the share of the targets' rows that each lets through.
	keys, perKey float64
}

// filter is a runtime filter in force: any set that holds one of the targets shrinks to that share.
type filter struct {
	targets Set
	share   float64
}

// coverages returns, for each source and target in a class, the share of the target's rows that one of the source's values matches.
func coverages(class Class) [][]float64 {
	shares := make([][]float64, len(class))
	for i, source := range class {
		shares[i] = make([]float64, len(class))
		for j, target := range class {
			if i != j {
				shares[i][j] = cost.Coverage(source.Column, target.Column) / source.Distinct
			}
		}
	}
	return shares
}

func (s *search) leaf(i int) *Tree {
	t := &Tree{Leaves: Only(i)}
	if s.costed {
		t.size, t.cost = s.sizeOf(t.Leaves), s.Leaves[i].Estimate.Cost
	}
	return t
}

// join returns the join of two joinable trees, built on the cheaper side if that may be chosen.
func (s *search) join(a, b *Tree) *Tree {
	if s.waiting(a.Leaves) || !s.waiting(b.Leaves) && b.Leaves.First() < a.Leaves.First() {
		a, b = b, a
	}
	kind := plan.InnerJoin
	if s.waiting(b.Leaves) {
		kind = s.Leaves[b.Leaves.First()].Kind
	}
	best := s.oriented(kind, a, b)
	if s.mayFlip && kind != plan.SingleJoin && kind != plan.MarkJoin {
		return s.better(best, s.oriented(kind.Mirror(), b, a))
	}
	return best
}

func (s *search) oriented(kind plan.JoinKind, left, right *Tree) *Tree {
	t := &Tree{Leaves: left.Leaves | right.Leaves, Left: left, Right: right, Kind: kind}
	if !s.costed {
		return t
	}
	t.size = s.sizeOf(t.Leaves)
	// equated holds the leaves whose members of classes take part in this join.
	equated := t.Leaves &^ s.bound
	for _, side := range [...]Set{left.Leaves, right.Leaves} {
		if s.waiting(side) {
			equated, t.hashed = equated|side, s.Leaves[side.First()].Hashed
		}
	}
	for i, leaves := range s.classes {
		if leaves&equated&left.Leaves == 0 || leaves&equated&right.Leaves == 0 {
			continue
		}
		t.hashed = true
		if s.RuntimeFilters && kind.DropsUnmatchedLeft() {
			if l := s.link(t, i, equated); l.targets != 0 {
				t.links = append(t.links, l)
			}
		}
	}
	for _, p := range s.Predicates {
		t.hashed = t.hashed || kind == plan.InnerJoin && p.Sides[0] != 0 &&
			(left.Leaves.Covers(p.Sides[0]) && right.Leaves.Covers(p.Sides[1]) || left.Leaves.Covers(p.Sides[1]) && right.Leaves.Covers(p.Sides[0]))
	}
	t.cost = s.priceJoin(t, s.filters[:0])
	return t
}

func (s *search) link(t *Tree, class int, equated Set) link {
	var l link
	source := -1
	for i, m := range s.Classes[class] {
		if (t.Right.Leaves & equated).Has(m.Input) {
			if keys := t.Right.distinct(m); source < 0 || keys < l.keys {
				source, l.keys = i, keys
			}
		}
	}
	for i, m := range s.Classes[class] {
		if t.Left.Leaves.Has(m.Input) && m.Reachable {
			l.targets, l.perKey = l.targets|Only(m.Input), max(l.perKey, s.coverage[class][source][i])
		}
	}
	return l
}

// distinct returns how many of a member's values can be left in t: no more than the rows of any join on the way.
func (t *Tree) distinct(m cost.Member) float64 {
	switch {
	case t.Left == nil:
		return m.Distinct
	case t.Left.Leaves.Has(m.Input):
		return min(t.rows, t.Left.distinct(m))
	}
	return min(t.rows, t.Right.distinct(m))
}

// remaining returns the share of the rows of leaves that pass the filters, leaving out those that also reach except.
func remaining(filters []filter, leaves, except Set) float64 {
	share := 1.0
	for _, f := range filters {
		if f.targets&leaves != 0 && f.targets&except == 0 {
			share *= f.share
		}
	}
	return share
}

// price returns the cost of t under the filters.
func (s *search) price(t *Tree, filters []filter) float64 {
	share := remaining(filters, t.Leaves, 0)
	switch {
	case share == 1:
		return t.cost
	case t.Left == nil:
		floor := s.Leaves[t.Leaves.First()].Estimate.Floor
		return floor + (t.cost-floor)*share
	}
	return s.priceJoin(t, filters)
}

func (s *search) priceJoin(t *Tree, filters []filter) float64 {
	left, right := t.Left, t.Right
	total := s.price(right, filters)
	build := cost.Side{Rows: right.rows * remaining(filters, right.Leaves, 0), Weight: right.weight}
	output := cost.Side{Rows: t.rows * remaining(filters, t.Leaves, 0), Weight: t.weight}
	keys := max(1, right.rows*remaining(filters, right.Leaves, left.Leaves))
	for _, l := range t.links {
		if share := min(l.keys, keys) * l.perKey; share < uselessShare {
			filters = append(filters, filter{l.targets, share})
			s.filters = filters
		}
	}
	probe := cost.Side{Rows: left.rows * remaining(filters, left.Leaves, 0)}
	if t.flipped() {
		total += flipCost
	}
	return total + s.price(left, filters) + cost.Join(probe, build, output, t.hashed)
}
