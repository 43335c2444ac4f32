package cost

import (
	"hash/fnv"
	"math"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/vector"
)

// Key names the rows of a subtree among the plans of one template, whatever the literals and the
// order of joins. That of a join is the sum of those of its inputs.
type Key uint64

// Observed holds the rows that subtrees gave when they ran. It never changes once in use.
type Observed map[Key]float64

// KeyOf returns the key of n.
func KeyOf(n plan.Node) Key {
	var sum Key
	for _, in := range n.Inputs() {
		sum += KeyOf(in)
	}
	switch n := n.(type) {
	case *plan.Join, *plan.Filter, *plan.Project:
		return sum
	case *plan.Scan:
		// A table's columns get consecutive ids, so any of them tells which mention of it this is.
		if len(n.Cols) > 0 && n.Positions[0] >= 0 {
			return namedKey(n.Alias, int(n.Cols[0])-n.Positions[0])
		}
		return namedKey(n.Alias, 0)
	case *plan.CTEScan:
		if len(n.Cols) > 0 {
			return namedKey(n.Name, int(n.Cols[0])-n.Positions[0])
		}
		return namedKey(n.Name, 0)
	}
	return Key(vector.Mix(uint64(sum) + 1))
}

func namedKey(name string, mention int) Key {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name))
	return Key(vector.Mix(h.Sum64() + uint64(mention)))
}

// Observe returns the counts in a profile of root. The plan should have no runtime filters, which thin its nodes.
func Observe(root plan.Node, profile plan.Profile) Observed {
	observed := Observed{}
	plan.Walk(root, func(n plan.Node) {
		// Of a node and the filter above it, which share a key, the filter comes first and counts.
		if actual, key := profile[n], KeyOf(n); actual != nil && actual.Loops > 0 && observed[key] == 0 {
			observed[key] = max(1, math.Round(float64(actual.Rows)/float64(actual.Loops)))
		}
	})
	return observed
}

// Trust makes the estimator take observed counts in place of its own.
func (e *Estimator) Trust(observed Observed) { e.observed = observed }

// Seen returns the observed rows for a key, if there are any to trust.
func (e *Estimator) Seen(key Key) (float64, bool) {
	rows, ok := e.observed[key]
	e.corrected = e.corrected || ok
	return rows, ok
}

// Trusting reports whether the estimator has observed counts, and Corrected whether it has used one.
func (e *Estimator) Trusting() bool  { return len(e.observed) > 0 }
func (e *Estimator) Corrected() bool { return e.corrected }

// correct gives r, the estimate of n, the rows that n was seen to have.
func (e *Estimator) correct(n plan.Node, r *Relation) {
	if !e.Trusting() {
		return
	}
	if rows, ok := e.Seen(KeyOf(n)); ok {
		r.Rows = rows
	}
}
