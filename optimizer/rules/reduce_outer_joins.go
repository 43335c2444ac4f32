package rules

import (
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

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
		below = rejected.Union(rejectedBy(expr.And(n.Conds...)))
	case *plan.Project:
		for i, id := range n.Cols {
			if rejected.Has(id) {
				below = below.Union(strictIn(n.Exprs[i]))
			}
		}
	case *plan.Aggregate:
		below = rejected.Intersect(expr.SetOf(n.Keys...))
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
		p.fire(reduceOuterJoins)
	}
	var left, right expr.ColSet
	switch own := rejectedBy(expr.And(j.Conds...)); j.Kind {
	case plan.InnerJoin, plan.SemiJoin:
		left = rejected.Union(own)
		right = left
	case plan.LeftJoin, plan.SingleJoin, plan.AntiJoin, plan.MarkJoin:
		left, right = rejected, own
	}
	j.Left, j.Right = p.reduce(j.Left, left), p.reduce(j.Right, right)
	return &j
}

// strictIn returns the columns of which any one being NULL makes e NULL.
func strictIn(e *expr.Expr) expr.ColSet {
	switch {
	case e.Op == expr.OpColumn:
		return expr.SetOf(e.Col)
	case e.Op == expr.OpIn:
		return strictIn(e.Args[0])
	case e.Op == expr.OpAnd || e.Op == expr.OpOr:
		return combine(e.Args, strictIn, expr.ColSet.Intersect)
	case isStrict(e):
		return combine(e.Args, strictIn, expr.ColSet.Union)
	}
	return expr.ColSet{}
}

// rejectedBy returns the columns of which any one being NULL keeps cond from being true.
func rejectedBy(cond *expr.Expr) expr.ColSet {
	switch cond.Op {
	case expr.OpAnd:
		return combine(cond.Args, rejectedBy, expr.ColSet.Union)
	case expr.OpOr:
		return combine(cond.Args, rejectedBy, expr.ColSet.Intersect)
	case expr.OpIsNotNull:
		return strictIn(cond.Args[0])
	}
	return strictIn(cond)
}

func combine(args []*expr.Expr, of func(*expr.Expr) expr.ColSet, merge func(a, b expr.ColSet) expr.ColSet) expr.ColSet {
	var set expr.ColSet
	for i, arg := range args {
		if i == 0 {
			set = of(arg)
		} else {
			set = merge(set, of(arg))
		}
	}
	return set
}
