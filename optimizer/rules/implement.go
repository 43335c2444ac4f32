package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
)

// implement chooses the operator that runs n.
func (p *planner) implement(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Join:
		if p.on(hashJoin) || p.on(mergeJoin) || !p.on(nestedLoopJoin) {
			n = withKeys(n)
			n.Merged = len(n.Keys) > 0 && !p.on(hashJoin) && p.on(mergeJoin)
		}
		switch {
		case n.Merged:
			p.fire(mergeJoin)
		case n.Hashed():
			p.fire(hashJoin)
		default:
			p.fire(nestedLoopJoin)
		}
		return n
	case *plan.Limit:
		if _, last, ok := limitRange(n); ok && last > 0 && p.on(topN) {
			return plan.MapInputs(n, func(in plan.Node) plan.Node { return p.keepTop(in, last, n.Ties) })
		}
	}
	return n
}

// withKeys moves a join's equalities to its keys. A key is evaluated on every row of its side, so
// one that can fail is taken only if no other is there, or if it only adds or subtracts a constant.
func withKeys(n *plan.Join) *plan.Join {
	j := *n
	left, right := outputs(j.Left), outputs(j.Right)
	if j.Test != nil && j.Test.Op == expr.OpEq && !reads(j.Test.Args[0], left) && !reads(j.Test.Args[1], right) {
		j.Test = j.Test.WithArgs(j.Test.Args[1], j.Test.Args[0])
	}
	for _, acceptable := range [...]func(*expr.Expr) bool{harmlessKey, always} {
		j.Conds = nil
		for _, cond := range n.Conds {
			if key, ok := equatedSides(cond, left, right); ok && acceptable(key.Left) && acceptable(key.Right) {
				j.Keys = append(j.Keys, key)
			} else {
				j.Conds = append(j.Conds, cond)
			}
		}
		if len(j.Keys) > 0 {
			break
		}
	}
	return &j
}

func harmlessKey(e *expr.Expr) bool {
	if e.Op == expr.OpCall && e.Func.Kind == function.Operator && (e.Func.Name == "+" || e.Func.Name == "-") &&
		len(e.Args) == 2 && e.Args[1].Op == expr.OpConst {
		e = e.Args[0]
	}
	return !mayFail(e)
}

// keepTop tells the sort at the top of n, if there is one, that only its first rows are wanted.
func (p *planner) keepTop(n plan.Node, rows int64, ties []expr.ColID) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		return plan.MapInputs(n, func(in plan.Node) plan.Node { return p.keepTop(in, rows, ties) })
	case *plan.Sort:
		if keys := sortColumns(n.Keys); ties == nil || all(keys, func(id expr.ColID) bool { return slices.Contains(ties, id) }) {
			p.fire(topN)
			sort := *n
			sort.Top, sort.WithTies = rows, ties != nil
			return &sort
		}
	}
	return n
}

// pruneByZones lets a scan that has anything to test skip units by their zone maps.
func (p *planner) pruneByZones(n plan.Node) plan.Node {
	scan, ok := n.(*plan.Scan)
	if !ok || len(scan.Filters)+len(scan.Live) == 0 {
		return n
	}
	p.fire(zoneMapPruning)
	pruned := *scan
	pruned.Prune = true
	return &pruned
}
