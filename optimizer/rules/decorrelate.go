package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// decorrelate turns the subqueries in n's own expressions into joins below it, or n itself into a
// join if it is lateral. What it cannot turn runs once for each row. lift.go says how a subquery's plan is opened.
func (p *planner) decorrelate(n plan.Node) plan.Node {
	if apply, ok := n.(*plan.Apply); ok {
		return p.decorrelateApply(apply)
	}
	if !anyExpr(n, func(e *expr.Expr) bool { return e.Any(isUnnestable) }) {
		return n
	}
	switch n := n.(type) {
	case *plan.Filter:
		return p.decorrelateFilter(n)
	case *plan.Join:
		return p.decorrelateJoin(n)
	case *plan.Project, *plan.ProjectSet, *plan.Aggregate, *plan.GroupingSets, *plan.Window:
		input := n.Inputs()[0]
		order, ok := orderOf(input)
		if !ok {
			return n
		}
		// An aggregate's FILTER keeps rows from its arguments.
		u := &unnester{planner: p, input: input, onlySafe: hasFilteredCall(n)}
		result := plan.MapExprs(n, func(e *expr.Expr) *expr.Expr { return u.replace(e, site{}) })
		return plan.WithInputs(result, reordered(u.input, input, order))
	}
	return n
}

// isUnnestable leaves out the scalar and EXISTS subqueries with no arguments, which the executor runs once.
func isUnnestable(e *expr.Expr) bool {
	return e.Op == expr.OpSubquery && (len(e.Args) > 0 || plan.SubqueryOf(e).Kind == plan.AnySubquery) && !e.Volatile() &&
		!tooManyJoins(plan.SubqueryOf(e).Root)
}

// maxUnnestedJoins bounds the plan of a subquery that is opened. Each level of nesting
// would open all the joins of the levels within it again.
const maxUnnestedJoins = 128

func tooManyJoins(root plan.Node) bool {
	joins := 0
	return anyNode(root, func(n plan.Node) bool {
		if _, ok := n.(*plan.Join); ok {
			joins++
		}
		return joins > maxUnnestedJoins
	})
}

func hasFilteredCall(n plan.Node) bool {
	filtered := func(c plan.AggregateCall) bool { return c.Filter != nil }
	switch n := n.(type) {
	case *plan.Aggregate:
		return slices.ContainsFunc(n.Calls, filtered)
	case *plan.GroupingSets:
		return slices.ContainsFunc(n.Calls, filtered)
	case *plan.Window:
		return slices.ContainsFunc(n.Calls, func(c plan.WindowCall) bool { return c.Filter != nil })
	}
	return false
}

// orderOf returns the order that a Sort gives the rows of n, if any. ok is false if n no longer offers its columns.
func orderOf(n plan.Node) (order []plan.SortKey, ok bool) {
	switch n := n.(type) {
	case *plan.Sort:
		return n.Keys, true
	case *plan.With:
		return orderOf(n.Body)
	case *plan.Filter, *plan.Project, *plan.ProjectSet, *plan.Limit, *plan.Apply, *plan.DistinctOn:
		order, ok = orderOf(n.Inputs()[0])
		return order, ok && all(sortColumns(order), outputs(n).Has)
	}
	return nil, true
}

// reordered gives joined the order of the original, which joins do not keep.
func reordered(joined, original plan.Node, order []plan.SortKey) plan.Node {
	if joined == original || order == nil {
		return joined
	}
	return &plan.Sort{Input: joined, Keys: order}
}

func (p *planner) decorrelateFilter(n *plan.Filter) plan.Node {
	order, ok := orderOf(n.Input)
	if !ok || volatileHere(n) {
		return n
	}
	// Whatever can go first does, and so do the keys of joins.
	early := func(c *expr.Expr) bool {
		return !c.Any(isUnnestable) && (movable(c) || c.Op == expr.OpEq && joinsWithin(n.Input, c))
	}
	input := filter(n.Input, keep(n.Conds, early))
	u, joined := &unnester{planner: p, input: input}, false
	for _, cond := range n.Conds {
		if early(cond) {
			continue
		}
		before := u.input
		if u.semiJoin(cond) {
			joined = true
			continue
		}
		cond = u.replace(cond, site{})
		joined = joined || u.input != before
		u.input = filter(u.input, []*expr.Expr{cond})
	}
	if !joined {
		return n
	}
	return reordered(u.input, input, order)
}

func (p *planner) decorrelateJoin(n *plan.Join) plan.Node {
	if n.Kind == plan.InnerJoin && !volatileHere(n) {
		return p.decorrelateFilter(&plan.Filter{Input: &plan.Join{Left: n.Left, Right: n.Right}, Conds: n.Conds})
	}
	// A subquery on one side is joined to all of that side's rows, so must not be able to fail.
	left := &unnester{planner: p, input: n.Left, onlySafe: true}
	right := &unnester{planner: p, input: n.Right, onlySafe: true}
	j := plan.MapExprs(n, func(e *expr.Expr) *expr.Expr {
		return right.replace(left.replace(e, site{hidden: outputs(n.Right)}), site{hidden: outputs(left.input)})
	})
	return plan.WithInputs(j, left.input, right.input)
}

// unnester joins subqueries to input.
type unnester struct {
	*planner
	input plan.Node
	// onlySafe leaves alone any subquery that can fail.
	onlySafe bool
}

// site is where a subquery stands within an expression.
type site struct {
	// guards must all be true for it to be evaluated. They are never NULL.
	guards []*expr.Expr
	// branch says that CASE or COALESCE may skip it altogether.
	branch bool
	// hidden holds columns that can be read there, but that input does not offer.
	hidden expr.ColSet
}

func (s site) guarded(guard *expr.Expr) site {
	s.guards = append(slices.Clip(s.guards), guard)
	return s
}

// replace returns e with columns of joins in place of its subqueries.
func (u *unnester) replace(e *expr.Expr, at site) *expr.Expr {
	if e.Op == expr.OpTry || !e.Any(isUnnestable) {
		return e
	}
	args, next := slices.Clone(e.Args), at
	for i, arg := range e.Args {
		here := next
		if e.Op == expr.OpCase && i%2 == 1 {
			here = next.guarded(coalesce(args[i-1], expr.False))
		}
		args[i] = u.replace(arg, here)
		switch e.Op {
		case expr.OpAnd:
			next = next.guarded(coalesce(args[i], expr.True))
		case expr.OpOr:
			next = next.guarded(notTrue(args[i]))
		case expr.OpCoalesce:
			next, next.branch = next.guarded(expr.Predicate(expr.OpIsNull, args[i])), true
		case expr.OpCase:
			if next.branch = true; i%2 == 1 {
				next = next.guarded(notTrue(args[i-1]))
			}
		case expr.OpLet:
			next.hidden = next.hidden.Union(expr.SetOf(e.Col))
		}
	}
	if e = e.WithArgs(args...); isUnnestable(e) {
		if value := u.valueOf(e, at); value != nil {
			return value
		}
	}
	return e
}

func notTrue(e *expr.Expr) *expr.Expr { return expr.Predicate(expr.OpNot, coalesce(e, expr.False)) }

// open lifts a subquery's plan, or returns nil.
func (u *unnester) open(e *expr.Expr, at site) (*lifter, *lifted, *plan.Subquery) {
	sub := plan.SubqueryOf(e)
	if u.unnested[sub.Serial] {
		copied, _ := plan.Copy(&plan.Values{Rows: [][]*expr.Expr{{e}}}, u.meta)
		sub = plan.SubqueryOf(copied.(*plan.Values).Rows[0][0])
	}
	root := sub.Root
	if sub.Kind == plan.ExistsSubquery {
		root = existence(root)
	}
	risky := anyNode(root, failsHere) || sub.Kind == plan.ScalarSubquery && !atMostOneRow(root) ||
		slices.ContainsFunc(e.Args, mayFail) || sub.Test != nil && mayFail(sub.Test)
	if !risky {
		at.guards = nil
	}
	unusable := func(e *expr.Expr) bool { return reads(e, at.hidden) || !copyable(e) }
	if risky && u.onlySafe || slices.ContainsFunc(at.guards, unusable) || slices.ContainsFunc(e.Args, unusable) {
		return nil, nil, nil
	}
	l := u.newLifter(u.input, sub.Params, e.Args, at.guards)
	inner := l.open(root)
	// What does not depend on the outer row runs even if no row takes the branch.
	if inner == nil || at.branch && inner.bound == nil && !l.usedDomain && anyNode(inner.node, failsHere) {
		return nil, nil, nil
	}
	u.unnested[sub.Serial] = true
	return l, inner, sub
}

// existence returns a plan that has a row just when n has.
func existence(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		return existence(n.Input)
	case *plan.Sort:
		return existence(n.Input)
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return existence(n.Input)
		}
	case *plan.Limit:
		if skipped, last, ok := limitRange(n); ok && skipped == 0 && last > 0 {
			return existence(n.Input)
		}
	}
	return n
}

func atMostOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Values:
		return len(n.Rows) <= 1
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Limit:
		skipped, last, ok := limitRange(n)
		return ok && last-skipped <= 1 && n.Ties == nil || atMostOneRow(n.Input)
	case *plan.Filter, *plan.Project, *plan.Sort:
		return atMostOneRow(n.Inputs()[0])
	}
	return false
}

// semiJoin applies a condition that is [NOT] EXISTS or IN as a join, and reports whether it could.
// NOT IN is NULL if the subquery holds a NULL, so it is no anti join.
func (u *unnester) semiJoin(cond *expr.Expr) bool {
	kind := plan.SemiJoin
	if cond.Op == expr.OpNot {
		kind, cond = plan.AntiJoin, cond.Args[0]
	}
	if !isUnnestable(cond) {
		return false
	}
	if sub := plan.SubqueryOf(cond); sub.Kind == plan.ScalarSubquery || sub.Kind == plan.AnySubquery && kind == plan.AntiJoin {
		return false
	}
	l, inner, sub := u.open(cond, site{})
	if inner == nil {
		return false
	}
	var tests []*expr.Expr
	if sub.Test != nil {
		tests = append(tests, inner.resolve(sub.Test))
	}
	if !inner.padded {
		u.input = l.finish(l.toOuter(l.join(kind, l.outer, inner, tests)))
		return true
	}
	found := allTrue(slices.Concat(inner.having, tests))
	if kind == plan.AntiJoin {
		found = expr.Predicate(expr.OpNot, found)
	}
	u.input = l.finish(filter(l.toOuter(l.join(plan.LeftJoin, l.outer, inner, nil)), []*expr.Expr{found.Substitute(l.args)}))
	return true
}

// valueOf joins a subquery to input and returns its value, or nil if it cannot.
func (u *unnester) valueOf(e *expr.Expr, at site) *expr.Expr {
	l, inner, sub := u.open(e, at)
	if inner == nil {
		return nil
	}
	var join *plan.Join
	var value *expr.Expr
	switch {
	case sub.Kind == plan.ScalarSubquery:
		kind := plan.SingleJoin
		if inner.single {
			kind = plan.LeftJoin
		}
		var defs substitution
		join, defs = l.outerJoin(kind, l.outer, inner, nil)
		value = u.meta.Ref(sub.Result).Substitute(defs)
	case inner.padded:
		join, value = l.join(plan.LeftJoin, l.outer, inner, nil), expr.True
		if sub.Test != nil {
			value = inner.resolve(sub.Test)
		}
		value = onlyIf(inner.having, value, expr.False)
	default:
		join = l.join(plan.MarkJoin, l.outer, inner, nil)
		join.Mark = u.meta.NewColumn(plan.Column{Name: "found", Type: e.Type})
		if sub.Test != nil {
			join.Test = inner.resolve(sub.Test)
		}
		value = u.meta.Ref(join.Mark)
	}
	join = l.toOuter(join)
	if marked, mark := u.splitRowMark(join); marked != nil {
		u.input = l.finish(marked)
		return mark
	}
	u.input = l.finish(join)
	return value.Substitute(l.args)
}

func (p *planner) decorrelateApply(n *plan.Apply) plan.Node {
	order, ok := orderOf(n.Left)
	if !ok || volatileHere(n) {
		return n
	}
	l := p.newLifter(n.Left, n.Params, n.Args, nil)
	if n.Kind == plan.InnerJoin {
		if stacked := l.stack(n.Right); stacked != nil {
			return p.decorrelate(filter(l.finish(stacked), n.Conds))
		}
	}
	inner := l.open(n.Right)
	if inner == nil {
		return n
	}
	var result plan.Node
	defs := inner.defs
	switch {
	case n.Kind == plan.LeftJoin:
		var join *plan.Join
		join, defs = l.outerJoin(plan.LeftJoin, l.outer, inner, n.Conds)
		result = l.toOuter(join)
	case inner.padded:
		conds := slices.Concat(inner.having, substituteAll(n.Conds, defs))
		result = filter(l.toOuter(l.join(plan.LeftJoin, l.outer, inner, nil)), substituteAll(conds, l.args))
	default:
		result = l.toOuter(l.join(plan.InnerJoin, l.outer, inner, substituteAll(n.Conds, defs)))
	}
	return reordered(l.finish(p.define(result, defs, l.args)), n.Left, order)
}

// stack returns the right side of an inner lateral join with the outer rows in place of its one row
// of no columns, as for a function in FROM. It returns nil if the right side reads anything else.
func (l *lifter) stack(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Values:
		if len(n.Rows) == 1 {
			return l.extend(l.outer, n.Cols, substituteAll(n.Rows[0], l.args))
		}
	case *plan.Project, *plan.Filter, *plan.ProjectSet:
		input := l.stack(n.Inputs()[0])
		if input == nil {
			return nil
		}
		if project, ok := n.(*plan.Project); ok {
			return l.define(input, definitions(project), l.args)
		}
		return plan.MapExprs(plan.WithInputs(n, input), func(e *expr.Expr) *expr.Expr { return e.Substitute(l.args) })
	}
	return nil
}
