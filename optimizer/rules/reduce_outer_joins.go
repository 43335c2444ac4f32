package rules

import (
	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// reduceOuterJoins is the part of infer_filters that comes before filters are moved, since an outer join stops them.
func (p *planner) reduceOuterJoins(root plan.Node, _ expr.ColSet) plan.Node {
	return p.reduce(root, expr.ColSet{})
}

// reduce drops the padding of the outer joins in n, given that a row with a NULL in any of rejected is discarded above.
func (p *planner) reduce(n plan.Node, rejected expr.ColSet) plan.Node {
	if volatileHere(n) {
		return plan.MapInputs(n, func(in plan.Node) plan.Node { return p.reduce(in, expr.ColSet{}) })
	}
	var below expr.ColSet
	switch n := n.(type) {
	case *plan.Join:
		return p.reduceJoin(n, rejected)
	case *plan.Filter:
		below = rejected.Union(constraints.RejectedBy(expr.And(n.Conds...)))
	case *plan.Project:
		for i, id := range n.Cols {
			if rejected.Has(id) {
				below = below.Union(constraints.StrictIn(n.Exprs[i]))
			}
		}
	case *plan.Aggregate:
		below = rejected.Intersect(expr.SetOf(n.Keys...))
	case *plan.Window:
		below = rejected.Intersect(expr.SetOf(n.Partition...))
	case *plan.DistinctOn:
		below = rejected.Intersect(expr.SetOf(n.Keys...))
	case *plan.SetOp:
		for _, cols := range n.BranchCols {
			for i, id := range cols {
				if rejected.Has(n.Cols[i]) && n.Kind == plan.UnionAll {
					below.Add(id)
				}
			}
		}
	case *plan.Sort, *plan.ProjectSet, *plan.With:
		below = rejected
	}
	return plan.MapInputs(n, func(in plan.Node) plan.Node { return p.reduce(in, below) })
}

func (p *planner) reduceJoin(n *plan.Join, rejected expr.ColSet) plan.Node {
	j := *n
	if j.Kind == plan.FullJoin && rejected.Intersects(outputs(j.Left)) {
		j.Kind = plan.LeftJoin
	} else if j.Kind == plan.FullJoin && rejected.Intersects(outputs(j.Right)) {
		j.Kind, j.Left, j.Right = plan.LeftJoin, j.Right, j.Left
	}
	if j.Kind == plan.LeftJoin && rejected.Intersects(outputs(j.Right)) {
		j.Kind = plan.InnerJoin
	}
	if j.Kind != n.Kind {
		p.fire(inferFilters)
	}
	var left, right expr.ColSet
	switch own := constraints.RejectedBy(expr.And(j.Conds...)); j.Kind {
	case plan.InnerJoin, plan.SemiJoin:
		left = rejected.Union(own)
		right = left
	case plan.LeftJoin, plan.SingleJoin, plan.AntiJoin, plan.MarkJoin:
		left, right = rejected, own
	}
	j.Left, j.Right = p.reduce(j.Left, left), p.reduce(j.Right, right)
	return &j
}
