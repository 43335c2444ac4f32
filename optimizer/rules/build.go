package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// Small ways to build and question nodes, which several rules share.

// substitution says what some columns stand for.
type substitution = map[expr.ColID]*expr.Expr

func mapEach[T, U any](s []T, f func(T) U) []U {
	out := make([]U, len(s))
	for i, v := range s {
		out[i] = f(v)
	}
	return out
}

// keep returns a new slice of the elements that pass.
func keep[T any](s []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(s), func(v T) bool { return !test(v) })
}

func substituteAll(es []*expr.Expr, with substitution) []*expr.Expr {
	return mapEach(es, func(e *expr.Expr) *expr.Expr { return e.Substitute(with) })
}

// renaming returns the substitution of to[i] for from[i].
func (p *planner) renaming(from, to []expr.ColID) substitution {
	with := make(substitution, len(from))
	for i, id := range from {
		with[id] = p.meta.Ref(to[i])
	}
	return with
}

func isConst(e *expr.Expr, value bool) bool {
	return e.Op == expr.OpConst && e.Value == types.BoolValue(value)
}

func isNull(e *expr.Expr) bool { return e.Op == expr.OpConst && e.Value.Null }

func null(t types.Type) *expr.Expr { return expr.Const(t, types.Null) }

func coalesce(e, otherwise *expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.OpCoalesce, Type: e.Type, Args: []*expr.Expr{e, otherwise}}
}

// allTrue is whether all conds are true. It is never NULL, and evaluates each only where those before are true.
func allTrue(conds []*expr.Expr) *expr.Expr {
	return expr.And(mapEach(conds, func(c *expr.Expr) *expr.Expr { return coalesce(c, expr.False) })...)
}

// onlyIf is value where all conds are true, and otherwise the other.
func onlyIf(conds []*expr.Expr, value, otherwise *expr.Expr) *expr.Expr {
	if len(conds) == 0 {
		return value
	}
	cond := conds[0]
	if len(conds) > 1 {
		cond = allTrue(conds)
	}
	return &expr.Expr{Op: expr.OpCase, Type: value.Type, Args: []*expr.Expr{cond, value, otherwise}}
}

func outputs(n plan.Node) expr.ColSet { return expr.SetOf(n.Output()...) }

func reads(e *expr.Expr, cols expr.ColSet) bool {
	return e.Any(func(n *expr.Expr) bool { return n.Op == expr.OpColumn && cols.Has(n.Col) })
}

func filter(input plan.Node, conds []*expr.Expr) plan.Node {
	if len(conds) == 0 {
		return input
	}
	return &plan.Filter{Input: input, Conds: conds}
}

// pick returns a projection that passes cols through.
func (p *planner) pick(input plan.Node, cols []expr.ColID) *plan.Project {
	return &plan.Project{Input: input, Cols: slices.Clone(cols), Exprs: mapEach(cols, p.meta.Ref)}
}

// extend returns input with more columns.
func (p *planner) extend(input plan.Node, cols []expr.ColID, exprs []*expr.Expr) plan.Node {
	if len(cols) == 0 {
		return input
	}
	project := p.pick(input, input.Output())
	project.Cols, project.Exprs = append(project.Cols, cols...), append(project.Exprs, exprs...)
	return project
}

// compute returns input with a column that holds e, and that column.
func (p *planner) compute(input plan.Node, name string, e *expr.Expr) (plan.Node, *expr.Expr) {
	id := p.meta.NewColumn(plan.Column{Name: name, Type: e.Type})
	return p.extend(input, []expr.ColID{id}, []*expr.Expr{e}), p.meta.Ref(id)
}

// twin returns a fresh column like id.
func (p *planner) twin(id expr.ColID) expr.ColID { return p.meta.NewColumn(p.meta.Column(id)) }

func passesThrough(n *plan.Project, i int) bool {
	return n.Exprs[i].Op == expr.OpColumn && n.Exprs[i].Col == n.Cols[i]
}

// definitions returns the columns that n computes or renames.
func definitions(n *plan.Project) substitution {
	return definitionsOf(n, outputs(n))
}

// definitionsOf is definitions for only some columns, which matters where a projection has thousands.
func definitionsOf(n *plan.Project, cols expr.ColSet) substitution {
	defs := make(substitution, min(cols.Len(), len(n.Cols)))
	for i, id := range n.Cols {
		if cols.Has(id) && !passesThrough(n, i) {
			defs[id] = n.Exprs[i]
		}
	}
	return defs
}

// onlyPicks reports whether n computes and renames nothing.
func onlyPicks(n *plan.Project) bool {
	for i := range n.Cols {
		if !passesThrough(n, i) {
			return false
		}
	}
	return true
}

// leftDriven returns j with its sides swapped if its right side drives it. j has no keys yet.
func leftDriven(j *plan.Join) *plan.Join {
	if !j.Kind.DrivenByRight() {
		return j
	}
	return &plan.Join{Kind: j.Kind.Mirror(), Left: j.Right, Right: j.Left, Conds: j.Conds}
}

// equatedSides returns cond as a key, if it equates an expression on left's columns with one on right's.
func equatedSides(cond *expr.Expr, left, right expr.ColSet) (plan.JoinKey, bool) {
	if cond.Op != expr.OpEq && cond.Op != expr.OpNotDistinct || !copyable(cond) {
		return plan.JoinKey{}, false
	}
	a, b := cond.Args[0], cond.Args[1]
	if reads(a, right) {
		a, b = b, a
	}
	ok := reads(a, left) && reads(b, right) && !reads(a, right) && !reads(b, left)
	return plan.JoinKey{Left: a, Right: b, NullSafe: cond.Op == expr.OpNotDistinct}, ok
}

// addReads adds the columns that n itself reads from its inputs to set.
func addReads(n plan.Node, set *expr.ColSet) {
	plan.VisitExprs(n, func(e *expr.Expr) { e.AddColumns(set) })
	add := func(ids ...expr.ColID) {
		for _, id := range ids {
			set.Add(id)
		}
	}
	addOrder := func(keys []plan.SortKey) { add(sortColumns(keys)...) }
	addCalls := func(calls []plan.AggregateCall) {
		for _, call := range calls {
			addOrder(call.Order)
		}
	}
	switch n := n.(type) {
	case *plan.Aggregate:
		add(n.Keys...)
		addCalls(n.Calls)
	case *plan.GroupingSets:
		add(n.Keys...)
		addCalls(n.Calls)
	case *plan.Sort:
		addOrder(n.Keys)
	case *plan.Limit:
		add(n.Ties...)
	case *plan.DistinctOn:
		add(n.Keys...)
	case *plan.SetOp:
		add(slices.Concat(n.BranchCols...)...)
	case *plan.With:
		add(n.DefCols...)
	case *plan.Recursive:
		add(slices.Concat(n.SeedCols, n.StepCols)...)
	case *plan.Window:
		add(n.Partition...)
		addOrder(n.Order)
	}
}

func sortColumns(keys []plan.SortKey) []expr.ColID {
	return mapEach(keys, func(k plan.SortKey) expr.ColID { return k.Col })
}

// constantCount returns the value of a LIMIT or OFFSET, if it is a valid constant.
func constantCount(e *expr.Expr) (int64, bool) {
	if e == nil || e.Op != expr.OpConst || e.Value.Null || e.Value.Word < 0 {
		return 0, false
	}
	return e.Value.Word, true
}

// limitRange returns the number of rows that n skips and the number of the last that it keeps, if both are known.
func limitRange(n *plan.Limit) (skipped, last int64, ok bool) {
	count, hasCount := constantCount(n.Count)
	skipped, hasOffset := constantCount(n.Offset)
	return skipped, skipped + count, hasCount && (hasOffset || n.Offset == nil) && skipped+count >= 0
}
