package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// pruneFilters drops the conditions that are known to hold, and the subtrees whose conditions contradict each other.
func (p *planner) pruneFilters(root plan.Node, _ expr.ColSet) plan.Node {
	if !anyNode(root, func(n plan.Node) bool { return len(condsOf(n)) > 0 || intersects(n) }) {
		return root
	}
	root, _ = p.sift(root, constraints.NewDeriver(p.env, p.meta))
	return root
}

// sift returns n without what is redundant, and its constraints.
func (p *planner) sift(n plan.Node, d *constraints.Deriver) (plan.Node, *constraints.Set) {
	if p.ctx.Err() != nil {
		return n, d.NewSet()
	}
	var inputs []*constraints.Set
	with, _ := n.(*plan.With)
	n = plan.MapInputs(n, func(in plan.Node) plan.Node {
		in, known := p.sift(in, d)
		if inputs = append(inputs, known); with != nil && len(inputs) == 1 {
			d.DefineCTE(with, known)
		}
		return in
	})
	known, verdict := d.Judge(n, inputs...)
	switch j, _ := n.(*plan.Join); {
	case isEmpty(n):
	case known.Impossible() && !plan.Volatile(n):
		p.fire(pruneFilters)
		n = empty(n)
	case verdict.NeverTrue && j != nil && j.Kind != plan.FullJoin && !isEmpty(j.Right) && !volatileHere(j) && !plan.Volatile(j.Right):
		p.fire(pruneFilters)
		n = plan.WithInputs(j, j.Left, empty(j.Right))
	case len(verdict.Redundant) > 0 && !verdict.NeverTrue:
		p.fire(pruneFilters)
		p.notes.Dropped = append(p.notes.Dropped, keep(verdict.Redundant, func(c *expr.Expr) bool { return !slices.Contains(p.notes.Inferred, c) })...)
		n = withConds(n, verdict.Needed)
	}
	return n, known
}

// condsOf returns the conditions that n tests.
func condsOf(n plan.Node) []*expr.Expr {
	switch n := n.(type) {
	case *plan.Scan:
		return n.Filters
	case *plan.Filter:
		return n.Conds
	case *plan.Join:
		return n.Conds
	case *plan.Apply:
		return n.Conds
	}
	return nil
}

func withConds(n plan.Node, conds []*expr.Expr) plan.Node {
	n = plan.WithInputs(n, n.Inputs()...)
	switch n := n.(type) {
	case *plan.Scan:
		n.Filters = conds
	case *plan.Filter:
		return filter(n.Input, conds)
	case *plan.Join:
		n.Conds = conds
	case *plan.Apply:
		n.Conds = conds
	}
	return n
}
