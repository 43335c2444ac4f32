package explain

import (
	"math"

	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/plan"
)

// shownCost turns microseconds into PostgreSQL's unit, which stands for about ten of them.
// postgres_fdw weighs a node's costs against its own when it decides what to send.
func shownCost(microseconds float64) decimal { return decimal(math.Round(microseconds*10) / 100) }

// startupCost is the part of a node's cost that comes before its first row. From it, postgres_fdw
// learns that it cannot have a sort's first rows cheaply, and sends the LIMIT along.
func startupCost(r *optimizer.Result, n plan.Node) float64 {
	total := r.Estimate(n).Cost
	switch n := n.(type) {
	case *plan.Sort, *plan.Aggregate, *plan.GroupingSets, *plan.Window:
		return total
	case *plan.Join:
		return min(total, startupCost(r, n.Left)+r.Estimate(n.Right).Cost)
	case *plan.With:
		return min(total, startupCost(r, n.Body)+r.Estimate(n.Def).Cost)
	case *plan.SetOp:
		if n.Kind != plan.UnionAll {
			return total
		}
	}
	if inputs := n.Inputs(); len(inputs) > 0 {
		return min(total, startupCost(r, inputs[0]))
	}
	return 0
}
