package joinorder

// Strategy is which orders Cheapest tries.
type Strategy uint8

const (
	// Exhaustive tries every connected order.
	Exhaustive Strategy = iota
	// LeftDeep tries those in which each join adds a single leaf.
	LeftDeep
	// Greedy joins the two subtrees with the smallest result until one is left.
	Greedy
)

// SidePolicy is a set of reasons to build the side that costs more. They fail differently from the costs when estimates are wrong.
type SidePolicy uint8

const (
	// FewerRows builds the side with fewer rows.
	FewerRows SidePolicy = 1 << iota
	// StreamLargest builds the side without the costliest leaf.
	StreamLargest
)

// better chooses between the two ways round of one join.
func (s *search) better(cheaper, other *Tree) *Tree {
	if other.cost < cheaper.cost {
		cheaper, other = other, cheaper
	}
	switch {
	case s.Sides&FewerRows != 0 && other.Right.rows < other.Left.rows:
		other.forced = FewerRows
	case s.Sides&StreamLargest != 0 && s.costliest(other.Right.Leaves) < s.costliest(other.Left.Leaves):
		other.forced = StreamLargest
	default:
		return cheaper
	}
	return other
}

func (s *search) costliest(leaves Set) (most float64) {
	for i := range leaves.All() {
		most = max(most, s.Leaves[i].Estimate.Cost)
	}
	return most
}

// Forced returns the policies that overruled the costs in some join.
func (t *Tree) Forced() SidePolicy {
	if t.Left == nil {
		return 0
	}
	return t.forced | t.Left.Forced() | t.Right.Forced()
}

// correction is the logarithm of observed over estimated rows, and the size of the observed set that it comes from.
type correction struct {
	log     float64
	support int
}

// correct returns what to add to the logarithm of a set's estimated rows. A set that was never
// observed is taken to be as far off as the largest observed set within it.
func (s *search) correct(leaves Set, logRows float64) float64 {
	var best correction
	if rows, ok := s.Observed(leaves); ok {
		best = correction{safeLog(rows) - logRows, leaves.Len()}
	}
	for leaf := range leaves.All() {
		if c := s.corrections[leaves&^Only(leaf)]; c.support > best.support {
			best = c
		}
	}
	if s.corrections == nil {
		s.corrections = map[Set]correction{}
	}
	s.corrections[leaves] = best
	return best.log
}
