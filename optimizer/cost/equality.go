package cost

import (
	"math"
	"math/bits"

	"github.com/winnowdb/winnow/sql/expr"
)

// Member is one of several expressions that a join requires to be equal.
type Member struct {
	// Input numbers the relation, below 64, that the expression reads.
	Input int
	Column
}

// Equalities gives the share of the combinations of any of some relations' rows that pass classes of equalities.
//
// Only the values within the bounds of all members of a class can match. Among those, each
// smaller domain is taken to lie within the larger ones, as a foreign key's does.
type Equalities struct {
	classes [][]trimmed
	// composite lists, by ascending later input, the pairs of inputs that share a key of several columns.
	composite []composite
}

// trimmed is a member cut to the bounds of its class.
type trimmed struct {
	Member
	// within is the share of the rows that are left, and domain that of the values.
	within, domain float64
}

// composite corrects for columns of one key not being independent.
type composite struct {
	earlier, later int
	factor         float64
}

// NewEqualities prepares the estimates for classes, each of which has at most one member for an input.
func NewEqualities(classes [][]Member) *Equalities {
	q := &Equalities{}
	for _, class := range classes {
		q.classes = append(q.classes, trim(class))
	}
	q.findComposites()
	return q
}

func trim(class []Member) []trimmed {
	var common span
	for _, m := range class {
		common = common.intersect(m.span)
	}
	members := make([]trimmed, len(class))
	for i, m := range class {
		overlap := max(m.span.overlap(common), 0.01/m.Domain)
		members[i] = trimmed{m, max(1-m.Nulls, 1e-6) * m.shareWithin(common, overlap), max(1, m.Domain*overlap)}
	}
	return members
}

// shareWithin returns the share of c's rows within s, which covers overlap of its bounds. The two differ
// where a filter aims at the rows that matter, as one for a year does in a calendar of centuries.
func (c Column) shareWithin(s span, overlap float64) float64 {
	if overlap > 0.5 || c.origin == nil || c.origin.kept == c.origin.rows {
		return overlap
	}
	most := min(1, overlap*c.origin.rows/c.origin.kept)
	if c.sample == nil || len(c.origin.passing) == 0 {
		return most
	}
	within := 0.0
	for _, row := range c.origin.passing {
		if at, ok := position(c.sample.Type, c.sample.Value(int(row))); ok && at >= s.lo && at <= s.hi {
			within++
		}
	}
	if within == 0 {
		return overlap
	}
	return min(most, within/float64(len(c.origin.passing)))
}

// compositeKey gathers the classes that join the rows of the same two origins.
type compositeKey struct {
	earlier, later int
	small, large   *origin
	columns        int
	// product and widest are the product and the greatest of the classes' domains.
	product, widest float64
	// referenced says that the small side has every value of the large one, so that it may be the table referred to.
	referenced bool
}

func (q *Equalities) findComposites() {
	var keys []*compositeKey
	for _, class := range q.classes {
		for i, a := range class {
			for _, b := range class[:i] {
				if a.origin != nil && b.origin != nil {
					keys = addToKey(keys, a, b)
				}
			}
		}
	}
	for _, k := range keys {
		if k.columns < 2 {
			continue
		}
		// The combinations that occur are about as many as the rows of the table that the other refers to.
		combinations := k.large.rows
		if k.referenced {
			combinations = k.small.rows
		}
		q.composite = append(q.composite, composite{k.earlier, k.later, max(1, k.product/max(combinations, k.widest))})
	}
}

func addToKey(keys []*compositeKey, small, large trimmed) []*compositeKey {
	if small.origin.rows > large.origin.rows {
		small, large = large, small
	}
	earlier, later := min(small.Input, large.Input), max(small.Input, large.Input)
	var key *compositeKey
	for _, k := range keys {
		if k.earlier == earlier && k.later == later && k.small == small.origin && k.large == large.origin {
			key = k
		}
	}
	if key == nil {
		key = &compositeKey{earlier: earlier, later: later, small: small.origin, large: large.origin, product: 1, referenced: true}
		keys = append(keys, key)
	}
	domain := max(small.domain, large.domain)
	key.columns, key.product, key.widest = key.columns+1, min(key.product*domain, maxRows), max(key.widest, domain)
	key.referenced = key.referenced && small.domain >= 0.8*large.domain
	return keys
}

// LogSelectivity returns the logarithm of the share for the inputs whose bits are set.
func (q *Equalities) LogSelectivity(inputs uint64) float64 {
	log := 0.0
	for _, class := range q.classes {
		share, least, present := 1.0, math.Inf(1), 0
		for _, m := range class {
			if inputs>>m.Input&1 != 0 {
				share, least, present = share*m.within/m.domain, min(least, m.domain), present+1
			}
		}
		if present > 1 {
			log += math.Log(max(share*least, 1/maxRows/maxRows))
		}
	}
	// An input is corrected once, however many others share its key.
	var factors [64]float64
	var corrected uint64
	for _, c := range q.composite {
		if both := uint64(1)<<c.earlier | 1<<c.later; inputs&both == both {
			factors[c.later], corrected = max(factors[c.later], c.factor), corrected|1<<c.later
		}
	}
	for ; corrected != 0; corrected &= corrected - 1 {
		log += math.Log(factors[bits.TrailingZeros64(corrected)])
	}
	return log
}

// Coverage returns the share of target's rows whose value is among those of source.
func Coverage(source, target Column) float64 {
	class := trim([]Member{{0, source}, {1, target}})
	from, to := class[0], class[1]
	values := source.Distinct * min(1, from.within/max(1-source.Nulls, 1e-6))
	return to.within * min(1, values/max(from.domain, to.domain))
}

// Matches is how the rows on the left of a join pair with those on the right.
type Matches struct {
	// Fanout is the mean number of matches of a left row, and Matched the share that has any.
	Fanout, Matched float64
}

// Matches estimates a join of left, which may be several relations, with right.
func (e *Estimator) Matches(left Scope, right *Relation, conds []*expr.Expr) Matches {
	var classes [][]Member
	both := append(Scope{right}, left...)
	matched, residual := 1.0, 1.0
	for _, cond := range conds {
		l, r, ok := equatedSides(cond, left, Scope{right})
		if !ok {
			residual *= e.Selectivity(cond, both)
			continue
		}
		classes = append(classes, []Member{{0, l}, {1, r}})
		matched = min(matched, Coverage(r, l))
	}
	fanout := right.Rows * math.Exp(NewEqualities(classes).LogSelectivity(0b11))
	matched = max(min(matched, fanout), 1/maxRows)
	return Matches{fanout * residual, matched * (1 - math.Pow(1-residual, fanout/matched))}
}

func (s Scope) readBy(e *expr.Expr) bool {
	return e.Any(func(n *expr.Expr) bool {
		if n.Op != expr.OpColumn {
			return false
		}
		_, ok := s.lookup(n.Col)
		return ok
	})
}

func equatedSides(cond *expr.Expr, left, right Scope) (l, r Column, ok bool) {
	if cond.Op != expr.OpEq && cond.Op != expr.OpNotDistinct {
		return l, r, false
	}
	a, b := cond.Args[0], cond.Args[1]
	if right.readBy(a) {
		a, b = b, a
	}
	if right.readBy(a) || left.readBy(b) || !left.readBy(a) || !right.readBy(b) {
		return l, r, false
	}
	return left.Column(a), right.Column(b), true
}
