package joinorder

import (
	"slices"
)

// The exhaustive search takes on at most that many subtrees, and that many ways to pair sets of them.
const (
	maxParts = 12
	maxPairs = 1200
)

// Written joins the leaves one by one in the order given, except that a leaf waits until a
// condition connects it. If chooseSides, each join builds its cheaper side.
func Written(g *Graph, chooseSides bool) *Tree {
	s := newSearch(g)
	if chooseSides {
		s.prepareCosts(true)
	}
	tree := s.leaf(0)
	for range len(g.Leaves) - 1 {
		tree = s.join(tree, s.leaf(s.next(tree.Leaves)))
	}
	return tree
}

// next returns the first leaf that may be joined to done, preferring an equality to another condition, and that to none.
func (s *search) next(done Set) int {
	var equated Set
	for _, leaves := range s.classes {
		if leaves&done&^s.bound != 0 {
			equated |= leaves
		}
	}
	for _, candidates := range [...]Set{equated | s.bound, s.reach(done), ^Set(0)} {
		for leaf := range s.Leaves {
			if candidates.Has(leaf) && !done.Has(leaf) && s.joinable(done, Only(leaf)) {
				return leaf
			}
		}
	}
	panic("no leaf can be joined")
}

// Cheapest returns the tree of least estimated cost that it finds. It joins greedily, the
// smallest result first, until few enough subtrees are left to try every connected order of them.
func Cheapest(g *Graph, chooseSides bool) *Tree {
	s := newSearch(g)
	s.prepareCosts(chooseSides)
	parts := make([]*Tree, len(g.Leaves))
	for i := range parts {
		parts[i] = s.leaf(i)
	}
	for len(parts) > 1 {
		if len(parts) <= maxParts && g.Strategy != Greedy {
			if pairs := s.enumerate(parts); pairs != nil {
				return s.cheapestOf(parts, pairs)
			}
		}
		parts = s.joinSmallest(parts)
	}
	return parts[0]
}

// joinSmallest joins the two parts whose result is smallest: connected ones, if there are any.
func (s *search) joinSmallest(parts []*Tree) []*Tree {
	for _, connected := range [...]bool{true, false} {
		first, second, least := -1, -1, 0.0
		for i, a := range parts {
			reach := s.reach(a.Leaves)
			for j := i + 1; j < len(parts); j++ {
				b := parts[j]
				if connected && reach&b.Leaves == 0 || !s.joinable(a.Leaves, b.Leaves) {
					continue
				}
				if rows := s.sizeOf(a.Leaves | b.Leaves).rows; first < 0 || rows < least {
					first, second, least = i, j, rows
				}
			}
		}
		if first >= 0 {
			parts[first] = s.join(parts[first], parts[second])
			return slices.Delete(parts, second, second+1)
		}
	}
	panic("no parts can be joined")
}

// subset is a connected set of parts.
type subset struct{ leaves, reach Set }

// enumerate lists every way to make a connected set of parts from two others, smaller sets first.
// It returns nil if there are too many, or if the parts are not all connected.
func (s *search) enumerate(parts []*Tree) [][2]Set {
	bySize := make([][]subset, len(parts)+1)
	for _, part := range parts {
		bySize[1] = append(bySize[1], subset{part.Leaves, s.reach(part.Leaves)})
	}
	var pairs [][2]Set
	seen := map[Set]bool{}
	for n := 2; n <= len(parts); n++ {
		for small := 1; small <= n/2 && (small == 1 || s.Strategy != LeftDeep); small++ {
			for _, a := range bySize[small] {
				for _, b := range bySize[n-small] {
					if a.leaves&b.leaves != 0 || a.reach&b.leaves == 0 || 2*small == n && a.leaves > b.leaves || !s.joinable(a.leaves, b.leaves) {
						continue
					}
					if pairs = append(pairs, [2]Set{a.leaves, b.leaves}); len(pairs) > maxPairs {
						return nil
					}
					if both := a.leaves | b.leaves; !seen[both] {
						seen[both] = true
						bySize[n] = append(bySize[n], subset{both, a.reach | b.reach})
					}
				}
			}
		}
	}
	if len(bySize[len(parts)]) == 0 {
		return nil
	}
	return pairs
}

func (s *search) cheapestOf(parts []*Tree, pairs [][2]Set) *Tree {
	best := map[Set]*Tree{}
	var all Set
	for _, part := range parts {
		best[part.Leaves], all = part, all|part.Leaves
	}
	for _, pair := range pairs {
		t := s.join(best[pair[0]], best[pair[1]])
		if old := best[t.Leaves]; old == nil || t.cost < old.cost {
			best[t.Leaves] = t
		}
	}
	return best[all]
}
