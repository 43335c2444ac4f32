package rules

import (
	"maps"
	"slices"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Lifting takes every mention of a subquery's parameters to the top of its plan, where a join with the
// outer rows can deal with them. An equality passes a grouping, a window or a limit by adding to its keys.
// Where something cannot pass, the plan below is joined to the distinct values of the parameters
// (domain.go), after which only equalities with those are left.

// lifted stands for a correlated plan: the rows of node, which mentions no parameter, that pass conds, with defs added.
type lifted struct {
	node  plan.Node
	conds []*expr.Expr
	defs  substitution

	// bound, if not nil, gives a column of node for each parameter. Then conds only equates
	// the two, there are no defs, and node holds no row that the original would not have met.
	bound substitution
	// padded marks an aggregate without keys, which has a row even if none passes conds. That row is
	// all NULL, defs make the right values of it, and then having applies.
	padded bool
	having []*expr.Expr
	// single says that at most one row passes conds.
	single bool
	// order is the order that the rows should have, and lostOrder says that they have one that cannot be told.
	order     []plan.SortKey
	lostOrder bool
}

// resolve returns e in terms of node and the parameters.
func (s *lifted) resolve(e *expr.Expr) *expr.Expr { return e.Substitute(s.defs) }

// exposed reports whether node has rows that the original would have dropped before they could fail.
func (s *lifted) exposed() bool { return len(s.conds) > 0 && s.bound == nil }

// lift returns nil if n cannot be lifted.
func (l *lifter) lift(n plan.Node) *lifted {
	if !anyNode(n, l.mentionsParams) {
		order, ok := orderOf(n)
		return &lifted{node: n, single: atMostOneRow(n), order: order, lostOrder: !ok}
	}
	switch n := n.(type) {
	case *plan.Values:
		if len(n.Rows) != 1 {
			return nil
		}
		s := &lifted{node: &plan.Values{Rows: [][]*expr.Expr{{}}}, single: true}
		return l.liftProject(&plan.Project{Cols: n.Cols, Exprs: n.Rows[0]}, s)
	case *plan.Join:
		return l.liftJoin(leftDriven(n))
	case *plan.SetOp:
		return l.liftSetOp(n)
	case *plan.With:
		return l.liftWith(n)
	case *plan.Filter, *plan.Project, *plan.Sort, *plan.ProjectSet, *plan.Aggregate, *plan.Window, *plan.Limit, *plan.DistinctOn:
		if s := l.lift(n.Inputs()[0]); s != nil {
			return l.liftUnary(n, s)
		}
	}
	return nil
}

func (l *lifter) mentionsParams(n plan.Node) bool {
	return anyExpr(n, func(e *expr.Expr) bool { return reads(e, l.params) })
}

func (l *lifter) liftUnary(n plan.Node, s *lifted) *lifted {
	switch n := n.(type) {
	case *plan.Filter:
		return l.liftFilter(n.Conds, s)
	case *plan.Project:
		return l.liftProject(n, s)
	case *plan.Sort:
		s.order, s.lostOrder = n.Keys, false
		return s
	case *plan.ProjectSet:
		if s = l.bind(s); s != nil {
			s.node, s.single = s.over(n), false
			s.lostOrder = true
		}
		return s
	}
	s, keys := l.partition(n, s)
	if s == nil {
		return nil
	}
	switch n := n.(type) {
	case *plan.Aggregate:
		return l.liftAggregate(n, s, keys)
	case *plan.Window:
		window := s.over(n).(*plan.Window)
		window.Partition = union(keys, n.Partition)
		s.node = window
		return s
	case *plan.Limit:
		skipped, last, ok := limitRange(n)
		if !ok || n.Ties != nil {
			return nil
		}
		s.single = last-skipped <= 1
		return l.keepNumbered(s, keys, skipped, last)
	case *plan.DistinctOn:
		return l.keepNumbered(s, union(keys, n.Keys), 0, 1)
	}
	return nil
}

// over returns a copy of n with node as its input, and with the bound columns in place of the parameters.
func (s *lifted) over(n plan.Node) plan.Node {
	return plan.MapExprs(plan.WithInputs(n, s.node), func(e *expr.Expr) *expr.Expr { return e.Substitute(s.bound) })
}

func union(a, b []expr.ColID) []expr.ColID {
	return slices.Concat(a, keep(b, func(id expr.ColID) bool { return !slices.Contains(a, id) }))
}

// staysBelow reports whether a resolved expression can be evaluated on node as it is.
func (l *lifter) staysBelow(e *expr.Expr, s *lifted) bool {
	return !s.padded && (s.bound != nil || !reads(e, l.params) && (!s.exposed() || !mayFail(e)))
}

func (l *lifter) liftFilter(conds []*expr.Expr, s *lifted) *lifted {
	var below []*expr.Expr
	for _, cond := range conds {
		switch cond = s.resolve(cond); {
		case s.padded:
			s.having = append(s.having, cond)
		case l.staysBelow(cond, s):
			below = append(below, cond.Substitute(s.bound))
		default:
			below = append(below, l.impliedEquality(cond, s)...)
			s.conds = append(s.conds, cond)
		}
	}
	s.node = filter(s.node, below)
	return s
}

// impliedEquality keeps two tables joined that are equated to the same outer value.
func (l *lifter) impliedEquality(cond *expr.Expr, s *lifted) []*expr.Expr {
	cols := outputs(s.node)
	key, ok := equatedSides(cond, cols, l.params)
	if !ok || key.NullSafe || !movable(cond) {
		return nil
	}
	for _, earlier := range s.conds {
		if other, ok := equatedSides(earlier, cols, l.params); ok && movable(earlier) && other.Right.Equal(key.Right) {
			return []*expr.Expr{expr.Predicate(expr.OpEq, other.Left, key.Left)}
		}
	}
	return nil
}

// liftProject keeps all of its input's columns, which conds may need.
func (l *lifter) liftProject(n *plan.Project, s *lifted) *lifted {
	below, above := substitution{}, substitution{}
	for id, def := range definitions(n) {
		if def = s.resolve(def); l.staysBelow(def, s) {
			below[id] = def
		} else {
			above[id] = def
		}
	}
	maps.Copy(above, s.defs)
	s.node, s.defs = l.define(s.node, below, s.bound), above
	return s
}

// define returns input with the columns of defs, in which with is substituted.
func (p *planner) define(input plan.Node, defs, with substitution) plan.Node {
	cols := slices.Sorted(maps.Keys(defs))
	return p.extend(input, cols, mapEach(cols, func(id expr.ColID) *expr.Expr { return defs[id].Substitute(with) }))
}

// partition readies s to be the input of n, which works on groups of rows. It returns the
// columns that hold one value for each outer row, and so must be added to the keys of the groups.
func (l *lifter) partition(n plan.Node, s *lifted) (*lifted, []expr.ColID) {
	cols := outputs(s.node)
	passes := func(cond *expr.Expr) bool {
		key, ok := equatedSides(cond, cols, l.params)
		return !reads(cond, cols) || ok && !mayFail(key.Left)
	}
	if s.padded || len(s.defs) > 0 || !all(s.conds, passes) || l.mentionsParams(n) || s.exposed() && failsHere(n) {
		if s = l.bind(s); s == nil {
			return nil, nil
		}
		cols = outputs(s.node)
	}
	var keys []expr.ColID
	for i, cond := range s.conds {
		if key, ok := equatedSides(cond, cols, l.params); ok {
			if key.Left.Op != expr.OpColumn {
				s.node, key.Left = l.compute(s.node, "key", key.Left)
			}
			s.conds[i], keys = key.Equality(), union(keys, []expr.ColID{key.Left.Col})
		}
	}
	return s, keys
}

func (l *lifter) liftAggregate(n *plan.Aggregate, s *lifted, keys []expr.ColID) *lifted {
	if s.lostOrder && !all(n.Calls, ignoresOrder) {
		return nil
	}
	aggregate := s.over(n).(*plan.Aggregate)
	aggregate.Keys, aggregate.Calls = union(keys, n.Keys), slices.Clone(aggregate.Calls)
	for i, call := range n.Calls {
		if !ignoresOrder(call) {
			aggregate.Calls[i].Order = s.order
		}
	}
	result := &lifted{node: aggregate, conds: s.conds, bound: s.bound, single: len(aggregate.Keys) == len(keys)}
	if len(n.Keys) > 0 {
		return result
	}
	// The row of an empty group is padding, on which count must still be 0.
	result.padded, result.bound, result.defs = true, nil, substitution{}
	for i, call := range n.Calls {
		empty, ok := l.emptyResult(call)
		if !ok {
			return nil
		}
		aggregate.Calls[i].Col = l.twin(call.Col)
		result.defs[call.Col] = l.meta.Ref(aggregate.Calls[i].Col)
		if !isNull(empty) {
			result.defs[call.Col] = coalesce(result.defs[call.Col], empty)
		}
	}
	return result
}

// ignoresOrder reports whether the order of an aggregate's input does not show in its result.
func ignoresOrder(call plan.AggregateCall) bool {
	return call.Func.Result.Layout() != types.LayoutBytes || len(call.Order) > 0 || call.Distinct ||
		call.Func.Name == "min" || call.Func.Name == "max"
}

// emptyResult returns what an aggregate gives for no rows. One that gives anything but NULL never gives NULL.
func (l *lifter) emptyResult(call plan.AggregateCall) (*expr.Expr, bool) {
	if call.Func.OrderedSet {
		return nil, false
	}
	t := l.meta.Column(call.Col).Type
	accumulator := call.Func.NewAccumulator(l.env, mapEach(call.Args, func(e *expr.Expr) types.Type { return e.Type }), t)
	accumulator.Grow(1)
	out := vector.New(t, 1)
	if accumulator.Result(0, out) != nil {
		return nil, false
	}
	return expr.Const(t, out.Value(0)), true
}

// keepNumbered keeps, of each partition, the rows after the first skipped up to number last.
func (l *lifter) keepNumbered(s *lifted, partition []expr.ColID, skipped, last int64) *lifted {
	rowNumber, err := function.Resolve("row_number", nil)
	if err != nil || s.lostOrder {
		return nil
	}
	number := l.meta.NewColumn(plan.Column{Name: "row_number", Type: rowNumber.Result})
	frame := plan.Frame{Start: plan.FrameBound{Kind: plan.UnboundedPreceding}, End: plan.FrameBound{Kind: plan.CurrentRow}}
	window := &plan.Window{Input: s.node, Partition: partition, Order: s.order, Calls: []plan.WindowCall{{Col: number, Func: rowNumber.Func, Frame: frame}}}
	compare := func(op expr.Op, bound int64) *expr.Expr {
		return expr.Predicate(op, l.meta.Ref(number), expr.Const(types.Int8, types.IntValue(bound)))
	}
	conds := []*expr.Expr{compare(expr.OpLe, last)}
	if skipped > 0 {
		conds = append(conds, compare(expr.OpGt, skipped))
	}
	s.node = filter(window, conds)
	return s
}

func (l *lifter) liftJoin(n *plan.Join) *lifted {
	left, right := l.unpad(l.lift(n.Left)), l.lift(n.Right)
	if n.Kind != plan.LeftJoin && n.Kind != plan.SingleJoin {
		right = l.unpad(right)
	}
	if left == nil || right == nil || n.Kind == plan.FullJoin {
		return nil
	}
	if n.Kind == plan.InnerJoin {
		return l.liftFilter(n.Conds, l.crossJoin(left, right))
	}
	if right.node != n.Right || len(right.conds)+len(right.defs)+len(left.defs) > 0 || l.mentionsParams(n) || left.exposed() && failsHere(n) {
		if left = l.bind(left); left == nil {
			return nil
		}
	}
	var join *plan.Join
	var defs substitution
	if n.Kind == plan.LeftJoin || n.Kind == plan.SingleJoin {
		join, defs = l.outerJoin(n.Kind, left.node, right, n.Conds)
	} else {
		join = l.join(n.Kind, left.node, right, substituteAll(n.Conds, right.defs))
		if join.Mark = n.Mark; n.Test != nil {
			join.Test = right.resolve(n.Test)
		}
	}
	node := plan.MapExprs(join, func(e *expr.Expr) *expr.Expr { return e.Substitute(left.bound) })
	return &lifted{node: l.define(node, defs, left.bound), conds: left.conds, bound: left.bound}
}

func (l *lifter) crossJoin(left, right *lifted) *lifted {
	join := &plan.Join{Left: left.node, Right: right.node}
	if right.bound != nil {
		left, right = right, left
	}
	if left.bound != nil {
		join.Conds = substituteAll(right.conds, left.bound)
		return &lifted{node: l.define(join, right.defs, left.bound), conds: left.conds, bound: left.bound}
	}
	defs := substitution{}
	maps.Copy(defs, left.defs)
	maps.Copy(defs, right.defs)
	return &lifted{node: join, conds: slices.Concat(left.conds, right.conds), defs: defs}
}

// join returns a join of left with the rows of s that pass conds too, which are resolved. It may mention the parameters.
func (l *lifter) join(kind plan.JoinKind, left plan.Node, s *lifted, conds []*expr.Expr) *plan.Join {
	return &plan.Join{Kind: kind, Left: left, Right: s.node, Conds: orderConds(s.conds, conds)}
}

// outerJoin is join for a LeftJoin or a SingleJoin, with conds that are not resolved. It
// also returns the defs of s, changed to be NULL where there is no match.
func (l *lifter) outerJoin(kind plan.JoinKind, left plan.Node, s *lifted, conds []*expr.Expr) (*plan.Join, substitution) {
	conds, defs := substituteAll(conds, s.defs), substitution{}
	if s.padded {
		for id, def := range s.defs {
			defs[id] = onlyIf(slices.Concat(s.having, conds), def, null(def.Type))
		}
		return l.join(plan.LeftJoin, left, s, nil), defs
	}
	cols := outputs(s.node)
	var matched *expr.Expr
	for _, id := range slices.Sorted(maps.Keys(s.defs)) {
		if defs[id] = s.defs[id]; mayFail(defs[id]) || !constraints.StrictIn(defs[id]).Intersects(cols) {
			if matched == nil {
				s.node, matched = l.compute(s.node, "matched", expr.True)
			}
			defs[id] = onlyIf([]*expr.Expr{matched}, defs[id], null(defs[id].Type))
		}
	}
	return l.join(kind, left, s, conds), defs
}

func (l *lifter) liftSetOp(n *plan.SetOp) *lifted {
	op := &plan.SetOp{Kind: n.Kind}
	for b, branch := range n.Branches {
		s := l.bind(l.lift(branch))
		if s == nil {
			return nil
		}
		bound := mapEach(l.used, func(param expr.ColID) expr.ColID { return s.bound[param].Col })
		op.Branches, op.BranchCols = append(op.Branches, s.node), append(op.BranchCols, slices.Concat(n.BranchCols[b], bound))
	}
	bound := mapEach(l.used, l.twin)
	op.Cols = slices.Concat(n.Cols, bound)
	return l.boundTo(op, bound)
}

func (l *lifter) liftWith(n *plan.With) *lifted {
	if anyNode(n.Def, l.mentionsParams) {
		if !inlinable(n) || !repeatable(n.Def) {
			return nil
		}
		return l.lift(l.replaceScans(n, func() (plan.Node, []expr.ColID) { return l.duplicate(n.Def, n.DefCols) }))
	}
	s := l.lift(n.Body)
	// A subquery that reads the CTE must not leave its scope.
	if s == nil || slices.ContainsFunc(slices.Concat(s.conds, s.having, slices.Collect(maps.Values(s.defs))), (*expr.Expr).HasSubquery) {
		return nil
	}
	s.node = plan.WithInputs(n, n.Def, s.node)
	return s
}
