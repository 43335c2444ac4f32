package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// lifter joins one subquery, or the right side of one lateral join, to the outer rows.
type lifter struct {
	*planner
	// outer is the rows to join with. args gives each parameter in their terms, and only those that pass guard reach the subquery.
	outer  plan.Node
	params expr.ColSet
	args   substitution
	guard  []*expr.Expr

	// used lists the parameters that the subquery's plan mentions. Their distinct values are the domain.
	used       []expr.ColID
	hasDomain  bool
	usedDomain bool
	// shared, if not nil, computes the outer rows once, for the domains and for outer, which scans it.
	shared *plan.With
}

func (p *planner) newLifter(outer plan.Node, params []expr.ColID, args, guards []*expr.Expr) *lifter {
	l := &lifter{planner: p, outer: outer, params: expr.SetOf(params...), args: substitution{}}
	if len(guards) > 0 {
		var guard *expr.Expr
		l.outer, guard = p.compute(l.outer, "reached", expr.And(guards...))
		l.guard = []*expr.Expr{guard}
	}
	for i, arg := range args {
		if !movable(arg) {
			l.outer, arg = p.compute(l.outer, p.meta.Column(params[i]).Name, onlyIf(l.guard, arg, null(arg.Type)))
		}
		l.args[params[i]] = arg
	}
	return l
}

// open lifts the whole of the subquery's plan, or returns nil.
func (l *lifter) open(root plan.Node) *lifted {
	l.used = slices.Collect(freeColumns(root).Intersect(l.params).All())
	// The domain holds one of any equal values, which the plan must not tell apart.
	l.hasDomain = l.on(decorrelateByDomain) &&
		all(l.used, func(id expr.ColID) bool { return l.meta.Column(id).Type.Ordered() }) &&
		!anyNode(root, func(n plan.Node) bool { return anyExpr(n, func(e *expr.Expr) bool { return !blindTo(e, l.params) }) })
	return l.lift(root)
}

// toOuter puts the arguments in place of the parameters in a join with the outer rows.
func (l *lifter) toOuter(j *plan.Join) *plan.Join {
	j.Conds = slices.Concat(l.guard, j.Conds)
	return plan.MapExprs(j, func(e *expr.Expr) *expr.Expr { return e.Substitute(l.args) }).(*plan.Join)
}

// finish completes a plan that has taken the subquery in.
func (l *lifter) finish(n plan.Node) plan.Node {
	l.fire(decorrelate)
	if l.usedDomain {
		l.fire(decorrelateByDomain)
	}
	if l.shared == nil {
		return n
	}
	l.shared.Body = n
	return l.shared
}

// domain returns the distinct values that the used parameters take, and their columns.
func (l *lifter) domain() (plan.Node, []expr.ColID) {
	l.usedDomain = true
	cols := l.outer.Output()
	if l.shared == nil && !cheapToRepeat(l.outer) {
		l.shared, l.outer = l.share(l.outer)
	}
	rows, fresh := l.duplicate(l.outer, cols)
	rename := l.renaming(cols, fresh)
	values := &plan.Project{
		Input: filter(rows, substituteAll(l.guard, rename)),
		Cols:  mapEach(l.used, l.twin),
		Exprs: mapEach(l.used, func(param expr.ColID) *expr.Expr { return l.args[param].Substitute(rename) }),
	}
	return &plan.Aggregate{Input: values, Keys: values.Cols}, values.Cols
}

// cheapToRepeat reports whether n only reads and filters one table.
func cheapToRepeat(n plan.Node) bool {
	return !anyNode(n, func(n plan.Node) bool {
		switch n.(type) {
		case *plan.Scan, *plan.CTEScan, *plan.Values, *plan.Filter, *plan.Project:
			return anyExpr(n, func(e *expr.Expr) bool { return e.Volatile() || e.HasSubquery() })
		}
		return true
	})
}

// boundTo returns the lifted form of a plan whose rows say in cols which values of the used parameters they belong to.
func (l *lifter) boundTo(node plan.Node, cols []expr.ColID) *lifted {
	s := &lifted{node: node, bound: l.renaming(l.used, cols)}
	for _, param := range l.used {
		s.conds = append(s.conds, expr.Predicate(expr.OpNotDistinct, s.bound[param], l.meta.Ref(param)))
	}
	return s
}

// bind settles the conds and defs of s by a join with the domain. It returns nil if there is none, or for nil.
func (l *lifter) bind(s *lifted) *lifted {
	if s == nil || s.bound != nil {
		return s
	}
	if !l.hasDomain {
		return nil
	}
	domain, cols := l.domain()
	result := l.boundTo(nil, cols)
	join := &plan.Join{Left: domain, Right: s.node, Conds: substituteAll(s.conds, result.bound)}
	if s.padded {
		join.Kind = plan.LeftJoin
	}
	result.node = l.define(filter(join, substituteAll(s.having, result.bound)), s.defs, result.bound)
	result.single, result.order, result.lostOrder = s.single, s.order, s.lostOrder
	return result
}

// unpad returns s with the rows of its empty groups made real.
func (l *lifter) unpad(s *lifted) *lifted {
	if s == nil || !s.padded {
		return s
	}
	return l.bind(s)
}
