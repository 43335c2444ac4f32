package constraints

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// maxCuts is the most cuts that are remembered of a value. Past that only the outermost are.
const maxCuts = 128

// cut is a place in a type's order: just before a value, or just after it.
type cut struct {
	at    types.Value
	after bool
}

// ranges is a set of values that are not NULL. Each cut, in ascending order, passes
// from inside the set to outside or back. The zero value holds every value.
type ranges struct {
	cuts      []cut
	startsOut bool
}

var noValues = ranges{startsOut: true}

// domain is what a value may be. The zero value allows anything.
type domain struct {
	ranges
	notNull bool
}

// hasRanges reports whether any two constants of t can be put in order.
func hasRanges(t types.Type) bool {
	return t.Ordered() && (t.Layout() != types.LayoutBytes || t.Bytewise() || t.OID == types.OIDBpchar || t.OID == types.OIDInterval)
}

// cutAfter knows that nothing lies between two whole numbers, so that x > 5 is x >= 6.
func cutAfter(t types.Type, v types.Value) cut {
	if t.Layout() == types.LayoutInt && v.Word < math.MaxInt64 {
		return cut{at: types.IntValue(v.Word + 1)}
	}
	return cut{v, true}
}

func compareCuts(t types.Type, a, b cut) int {
	switch order := types.Compare(t, a.at, b.at); {
	case order != 0 || a.after == b.after:
		return order
	case a.after:
		return 1
	}
	return -1
}

// comparing returns the values that stand in relation op to v.
func comparing(t types.Type, op expr.Op, v types.Value) ranges {
	switch op {
	case expr.OpEq:
		return ranges{[]cut{{at: v}, cutAfter(t, v)}, true}
	case expr.OpLt:
		return ranges{cuts: []cut{{at: v}}}
	case expr.OpLe:
		return ranges{cuts: []cut{cutAfter(t, v)}}
	}
	return comparing(t, op.Negate(), v).complement()
}

// listing returns the set of the given values, which it sorts.
func listing(t types.Type, values []types.Value) ranges {
	slices.SortFunc(values, func(a, b types.Value) int { return types.Compare(t, a, b) })
	r := noValues
	for _, v := range values {
		if last := len(r.cuts) - 1; last > 0 && compareCuts(t, cut{at: v}, r.cuts[last]) <= 0 {
			r.cuts[last] = cutAfter(t, v)
		} else {
			r.cuts = append(r.cuts, cut{at: v}, cutAfter(t, v))
		}
	}
	return r
}

func (r ranges) empty() bool { return r.startsOut && len(r.cuts) == 0 }

func (r ranges) endsOut() bool { return r.startsOut == (len(r.cuts)%2 == 0) }

func (r ranges) complement() ranges { return ranges{r.cuts, !r.startsOut} }

func (r ranges) intersect(t types.Type, other ranges) ranges {
	if len(r.cuts) == 0 && !r.startsOut || other.empty() {
		return other
	}
	if len(other.cuts) == 0 || r.empty() {
		return r
	}
	both := ranges{startsOut: r.startsOut || other.startsOut}
	for len(r.cuts)+len(other.cuts) > 0 {
		order := len(other.cuts) - len(r.cuts)
		if len(r.cuts) > 0 && len(other.cuts) > 0 {
			order = compareCuts(t, r.cuts[0], other.cuts[0])
		}
		var next cut
		if order <= 0 {
			next, r = r.cuts[0], ranges{r.cuts[1:], !r.startsOut}
		}
		if order >= 0 {
			next, other = other.cuts[0], ranges{other.cuts[1:], !other.startsOut}
		}
		if both.endsOut() != (r.startsOut || other.startsOut) {
			both.cuts = append(both.cuts, next)
		}
	}
	return both
}

func (r ranges) union(t types.Type, other ranges) ranges {
	return r.complement().intersect(t, other.complement()).complement()
}

// below reports whether every value in r is less than every value in other.
func (r ranges) below(t types.Type, other ranges) bool {
	return len(r.cuts) > 0 && len(other.cuts) > 0 && r.endsOut() && other.startsOut &&
		compareCuts(t, r.cuts[len(r.cuts)-1], other.cuts[0]) <= 0
}

// coarse returns r, with its gaps filled if it has too many.
func (r ranges) coarse() ranges {
	if len(r.cuts) <= maxCuts {
		return r
	}
	hull := ranges{startsOut: r.startsOut}
	if r.startsOut {
		hull.cuts = append(hull.cuts, r.cuts[0])
	}
	if r.endsOut() {
		hull.cuts = append(hull.cuts, r.cuts[len(r.cuts)-1])
	}
	return hull
}

func (d domain) intersect(t types.Type, other domain) domain {
	return domain{d.ranges.intersect(t, other.ranges).coarse(), d.notNull || other.notNull}
}

func (d domain) union(t types.Type, other domain) domain {
	return domain{d.ranges.union(t, other.ranges).coarse(), d.notNull && other.notNull}
}
