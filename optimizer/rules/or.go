package rules

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
)

// factorOr turns (a AND b) OR (a AND c) into a AND (b OR c), so that a join can hash on a.
// A condition that can fail stays behind whatever guards it.
func (p *planner) factorOr(e *expr.Expr) *expr.Expr {
	if e.Op != expr.OpOr {
		return e
	}
	common := keep(expr.Conjuncts(e.Args[0]), func(c *expr.Expr) bool {
		return c.Op != expr.OpConst && all(e.Args[1:], func(arm *expr.Expr) bool { return hasCondition(expr.Conjuncts(arm), c) }) && movable(c)
	})
	if len(common) == 0 || e.Volatile() {
		return e
	}
	arms := mapEach(e.Args, func(arm *expr.Expr) *expr.Expr {
		return expr.And(keep(expr.Conjuncts(arm), func(c *expr.Expr) bool { return !hasCondition(common, c) })...)
	})
	return p.tidyNode(expr.And(append(common, p.tidyNode(expr.Or(arms...)))...))
}

// hasCondition reports whether conds holds c, or c with its sides swapped.
func hasCondition(conds []*expr.Expr, c *expr.Expr) bool {
	return slices.ContainsFunc(conds, func(other *expr.Expr) bool {
		return other.Equal(c) ||
			c.Op.IsComparison() && other.Op == c.Op.Commute() && other.Args[0].Equal(c.Args[1]) && other.Args[1].Equal(c.Args[0])
	})
}
