package rules

import (
	"maps"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// mergeProjections drops a projection that computes nothing (columns are named by id, so more
// do no harm), folds one into the one above, and lifts one that keeps two joins apart.
func (p *planner) mergeProjections(n plan.Node) plan.Node {
	merged := n
	switch n := n.(type) {
	case *plan.Filter:
		return p.clearTheWay(n)
	case *plan.Project:
		merged = p.mergeProject(n)
	case *plan.Join:
		merged = p.liftProjections(n)
	}
	if merged != n {
		p.fire(mergeProjections)
	}
	return merged
}

func (p *planner) mergeProject(n *plan.Project) plan.Node {
	if onlyPicks(n) {
		return n.Input
	}
	below, ok := n.Input.(*plan.Project)
	if !ok || anyVolatile(below.Exprs) || slices.ContainsFunc(below.Exprs, func(e *expr.Expr) bool { return deeperThan(e, maxMergedDepth) }) {
		return n
	}
	defs := definitions(below)
	// Nothing may come to be computed twice.
	var used expr.ColSet
	repeats := anyExpr(n, func(e *expr.Expr) bool {
		return e.Any(func(e *expr.Expr) bool {
			if e.Op != expr.OpColumn || defs[e.Col] == nil || isTrivial(defs[e.Col]) {
				return false
			}
			again := used.Has(e.Col)
			used.Add(e.Col)
			return again
		})
	})
	if repeats {
		return n
	}
	return &plan.Project{Input: below.Input, Cols: n.Cols, Exprs: substituteAll(n.Exprs, defs)}
}

// maxMergedDepth keeps a stack of projections from becoming one expression deeper than the parser allows.
const maxMergedDepth = 100

func deeperThan(e *expr.Expr, depth int) bool {
	return depth == 0 || slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return deeperThan(arg, depth-1) })
}

// clearTheWay moves a filter below a projection, so that the next one can merge with that. In a stack of
// them each condition is then translated once, where push_filters would translate it again at every level.
func (p *planner) clearTheWay(n *plan.Filter) plan.Node {
	if !p.on(pushFilters) || volatileHere(n) {
		return n
	}
	switch below := n.Input.(type) {
	case *plan.Filter:
		if !volatileHere(below) {
			return filter(below.Input, slices.Concat(below.Conds, n.Conds))
		}
	case *plan.Project:
		defs := definitionsOf(below, expr.And(n.Conds...).Columns())
		if !volatileHere(below) && all(n.Conds, func(c *expr.Expr) bool { return copyable(c) && cheapToInline(c, defs) }) {
			p.fire(pushFilters)
			return plan.WithInputs(below, p.clearTheWay(&plan.Filter{Input: below.Input, Conds: substituteAll(n.Conds, defs)}))
		}
	}
	return n
}

func isTrivial(e *expr.Expr) bool { return e.Op == expr.OpColumn || e.Op == expr.OpConst }

// liftProjections moves a projection of a join above the next join, so that the two can be reordered.
// It stays on a side that may be padded with NULLs, where a constant would not be.
func (p *planner) liftProjections(j *plan.Join) plan.Node {
	if j.Kind == plan.FullJoin || j.Kind.DrivenByRight() {
		return j
	}
	inputs, defs := j.Inputs(), substitution{}
	for i, in := range inputs {
		project, ok := in.(*plan.Project)
		if !ok || i == 1 && j.Kind != plan.InnerJoin || !overJoin(project.Input) || !all(project.Exprs, copyable) {
			continue
		}
		var computed expr.ColSet
		for k, e := range project.Exprs {
			if e.Op != expr.OpColumn {
				computed.Add(project.Cols[k])
			}
		}
		if !anyExpr(j, func(e *expr.Expr) bool { return reads(e, computed) }) {
			inputs[i] = project.Input
			maps.Copy(defs, definitions(project))
		}
	}
	if slices.Equal(inputs, j.Inputs()) {
		return j
	}
	join := plan.MapExprs(plan.WithInputs(j, inputs...), func(e *expr.Expr) *expr.Expr { return e.Substitute(defs) })
	lifted := p.pick(join, j.Output())
	lifted.Exprs = substituteAll(lifted.Exprs, defs)
	return lifted
}

// overJoin reports whether n is a join, or filters of one.
func overJoin(n plan.Node) bool {
	if f, ok := n.(*plan.Filter); ok {
		return overJoin(f.Input)
	}
	_, ok := n.(*plan.Join)
	return ok
}
