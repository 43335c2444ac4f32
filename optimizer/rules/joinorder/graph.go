// Package joinorder chooses the order and the build sides of a set of joins. A Graph of numbered
// leaves and the conditions among them comes in, and a Tree goes out. Read graph.go, then search.go.
package joinorder

import (
	"iter"
	"math"
	"math/bits"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
)

// MaxLeaves is the most leaves that a graph can have.
const MaxLeaves = 64

// Set is a set of leaves.
type Set uint64

// Only returns the set of one leaf.
func Only(leaf int) Set { return 1 << leaf }

// Has reports whether leaf is in s.
func (s Set) Has(leaf int) bool { return s&Only(leaf) != 0 }

// Covers reports whether every leaf of t is in s.
func (s Set) Covers(t Set) bool { return t&^s == 0 }

// Len returns the number of leaves in s.
func (s Set) Len() int { return bits.OnesCount64(uint64(s)) }

// First returns the lowest leaf of s.
func (s Set) First() int { return bits.TrailingZeros64(uint64(s)) }

// All yields the leaves of s in ascending order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := s; rest != 0 && yield(rest.First()); rest &= rest - 1 {
		}
	}
}

// Graph is the joins to be ordered. Only its sets need be filled in for Written.
type Graph struct {
	Leaves     []Leaf
	Classes    []Class
	Predicates []Predicate
	Columns    []Column
	// RuntimeFilters says that build sides will filter the scans on their probe sides.
	RuntimeFilters bool
	Strategy       Strategy
	Sides          SidePolicy
	// Observed, if not nil, returns the rows that a set of leaves was seen to give.
	Observed func(Set) (rows float64, ok bool)
}

// Leaf is an input of the joins.
type Leaf struct {
	Estimate *cost.Relation
	// Kind is InnerJoin for a free leaf. Any other is the right side of a join of that kind, and is
	// joined, alone, to a set that covers Requires. It multiplies that set's rows by Factor.
	Kind     plan.JoinKind
	Requires Set
	Factor   float64
	// Hashed says that this join has an equality to hash on.
	Hashed bool
}

// Class is expressions that must all be equal, at most one for each leaf. A member on a leaf
// that is not free is equal to the rest only within that leaf's own join.
type Class []cost.Member

// Predicate is any other condition on several leaves.
type Predicate struct {
	Leaves      Set
	Selectivity float64
	// Sides holds the leaves on each side, if it is an equality that a join can hash on.
	Sides [2]Set
}

// Column is a leaf's column. It is carried until the leaves of Until have been joined, or to the end if Output.
type Column struct {
	Leaf   int
	Weight float64
	Until  Set
	Output bool
}

// Tree is a leaf, or a join whose Right side is built.
type Tree struct {
	Leaves      Set
	Left, Right *Tree
	// Kind is the kind of join, mirrored if the leaf that is not free stands on the left.
	Kind plan.JoinKind

	size
	cost   float64
	hashed bool
	// forced is the policy, if any, that built the side that costs more.
	forced SidePolicy
	links  []link
}

// size is the result of joining a set of leaves, in whatever order.
type size struct{ rows, weight float64 }

// Flipped reports whether some join builds the side that was written first.
func (t *Tree) Flipped() bool {
	return t.Left != nil && (t.flipped() || t.Left.Flipped() || t.Right.Flipped())
}

func (t *Tree) flipped() bool {
	return t.Kind.DrivenByRight() || t.Right.Leaves.First() < t.Left.Leaves.First()
}

// SameOrder reports whether t and u join the same sets, whichever sides they build.
func (t *Tree) SameOrder(u *Tree) bool {
	if t.Leaves != u.Leaves || t.Left == nil {
		return t.Leaves == u.Leaves
	}
	return t.Left.SameOrder(u.Left) && t.Right.SameOrder(u.Right) || t.Left.SameOrder(u.Right) && t.Right.SameOrder(u.Left)
}

// search is the state of one ordering.
type search struct {
	*Graph
	// bound holds the leaves that are not free.
	bound Set
	// neighbours holds, for each leaf, those that share a condition with it, and classes the leaves of each class.
	neighbours []Set
	classes    []Set

	// The rest is set only where costs are compared.
	costed      bool
	mayFlip     bool
	equalities  *cost.Equalities
	logRows     []float64
	logShares   []float64
	sizes       map[Set]size
	coverage    [][][]float64
	filters     []filter
	corrections map[Set]correction
}

func newSearch(g *Graph) *search {
	s := &search{Graph: g, neighbours: make([]Set, len(g.Leaves))}
	for i, leaf := range g.Leaves {
		if leaf.Kind != plan.InnerJoin {
			s.bound |= Only(i)
			s.connect(leaf.Requires | Only(i))
		}
	}
	for _, class := range g.Classes {
		var leaves Set
		for _, m := range class {
			leaves |= Only(m.Input)
		}
		s.classes = append(s.classes, leaves)
		s.connect(leaves &^ s.bound)
	}
	for _, p := range g.Predicates {
		s.connect(p.Leaves)
	}
	return s
}

func (s *search) connect(leaves Set) {
	for leaf := range leaves.All() {
		s.neighbours[leaf] |= leaves
	}
}

// reach returns the leaves that share a condition with one of leaves.
func (s *search) reach(leaves Set) Set {
	var reach Set
	for leaf := range leaves.All() {
		reach |= s.neighbours[leaf]
	}
	return reach
}

// waiting reports whether leaves is a lone leaf that is not free.
func (s *search) waiting(leaves Set) bool { return s.bound.Covers(leaves) }

// joinable reports whether two disjoint sets, each a leaf or joinable itself, may be joined.
func (s *search) joinable(a, b Set) bool {
	if s.waiting(a) {
		a, b = b, a
	}
	return !s.waiting(a) && (!s.waiting(b) || a.Covers(s.Leaves[b.First()].Requires))
}

func (s *search) prepareCosts(mayFlip bool) {
	s.costed, s.mayFlip, s.sizes = true, mayFlip, map[Set]size{}
	free := make([][]cost.Member, len(s.Classes))
	for i, class := range s.Classes {
		for _, m := range class {
			if !s.bound.Has(m.Input) {
				free[i] = append(free[i], m)
			}
		}
		s.coverage = append(s.coverage, coverages(class))
	}
	s.equalities = cost.NewEqualities(free)
	for _, leaf := range s.Leaves {
		factor := leaf.Estimate.Rows
		if leaf.Kind != plan.InnerJoin {
			factor = leaf.Factor
		}
		s.logRows = append(s.logRows, safeLog(factor))
	}
	for _, p := range s.Predicates {
		s.logShares = append(s.logShares, safeLog(p.Selectivity))
	}
}

func safeLog(f float64) float64 { return math.Log(max(f, 1e-12)) }

func (s *search) sizeOf(leaves Set) size {
	if known, ok := s.sizes[leaves]; ok {
		return known
	}
	var result size
	if leaves.Len() == 1 {
		result.rows = s.Leaves[leaves.First()].Estimate.Rows
	} else {
		log := s.equalities.LogSelectivity(uint64(leaves))
		for leaf := range leaves.All() {
			log += s.logRows[leaf]
		}
		for i, p := range s.Predicates {
			if leaves.Covers(p.Leaves) {
				log += s.logShares[i]
			}
		}
		if s.Observed != nil {
			log += s.correct(leaves, log)
		}
		const maxLog = 200
		result.rows = math.Exp(min(max(log, 0), maxLog))
	}
	for _, c := range s.Columns {
		if leaves.Has(c.Leaf) && (c.Output || !leaves.Covers(c.Until)) {
			result.weight += c.Weight
		}
	}
	s.sizes[leaves] = result
	return result
}
