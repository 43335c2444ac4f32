package cost

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
)

// Disregard leaves a filter out of the estimates. It removes only rows that a join above
// would, and the estimate of that join takes no account of its having done so.
func (e *Estimator) Disregard(cond *expr.Expr) {
	if e.disregarded == nil {
		e.disregarded = map[*expr.Expr]bool{}
	}
	e.disregarded[cond] = true
}

func (e *Estimator) regarded(conds []*expr.Expr) []*expr.Expr {
	return slices.DeleteFunc(slices.Clone(conds), func(c *expr.Expr) bool { return e.disregarded[c] })
}
