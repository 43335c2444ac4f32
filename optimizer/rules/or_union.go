package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// maxCopiedNodes bounds the copies that one rewrite makes of a subtree, which nesting would multiply.
const maxCopiedNodes = 256

func smallEnoughToCopy(n plan.Node, copies int) bool {
	nodes := 0
	plan.Walk(n, func(plan.Node) { nodes++ })
	return nodes*copies <= maxCopiedNodes
}

// uniteOr turns an inner join on a = b OR c = d, which would test every pair of rows, into a hash
// join for each arm. Each leaves out the pairs that an earlier arm has, so their union repeats none.
func (p *planner) uniteOr(n plan.Node) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || j.Kind != plan.InnerJoin || !p.on(hashJoin) {
		return n
	}
	left, right := outputs(j.Left), outputs(j.Right)
	hashable := func(cond *expr.Expr) bool {
		_, ok := equatedSides(cond, left, right)
		return ok
	}
	at := slices.IndexFunc(j.Conds, func(cond *expr.Expr) bool {
		return cond.Op == expr.OpOr && movable(cond) && !cond.HasSubquery() &&
			all(cond.Args, func(arm *expr.Expr) bool { return slices.ContainsFunc(expr.Conjuncts(arm), hashable) })
	})
	if at < 0 || slices.ContainsFunc(j.Conds, hashable) {
		return n
	}
	arms, rest := j.Conds[at].Args, slices.Delete(slices.Clone(j.Conds), at, at+1)
	if !repeatable(j) || !smallEnoughToCopy(j, len(arms)) || !p.unionPays(j, len(arms)) {
		return n
	}
	p.fire(orToUnion)
	union := &plan.SetOp{Kind: plan.UnionAll, Cols: j.Output()}
	for i, arm := range arms {
		unseen := mapEach(arms[:i], func(earlier *expr.Expr) *expr.Expr {
			return expr.Predicate(expr.OpNot, coalesce(earlier, expr.False))
		})
		conds := orderConds([]*expr.Expr{arm}, unseen, rest)
		branch, cols := p.duplicate(&plan.Join{Left: j.Left, Right: j.Right, Conds: conds}, union.Cols)
		union.Branches, union.BranchCols = append(union.Branches, branch), append(union.BranchCols, cols)
	}
	return union
}

// unionPays reports whether running both sides once for each arm costs clearly less than testing the pairs.
func (p *planner) unionPays(j *plan.Join, arms int) bool {
	left, right := p.estimator.Of(j.Left), p.estimator.Of(j.Right)
	price := func(hashed bool) float64 {
		return left.Cost + right.Cost + cost.Join(cost.Side{Rows: left.Rows}, cost.Side{Rows: right.Rows}, cost.Side{}, hashed)
	}
	const margin = 2
	return margin*float64(arms)*price(true) < price(false)
}
