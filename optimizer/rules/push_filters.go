package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// maxInlined is the most nodes of definitions that a filter takes on to get below a projection.
// Stacked projections that each use a column twice would otherwise double it every time.
const maxInlined = 200

func (p *planner) pushFilters(root plan.Node, _ expr.ColSet) plan.Node { return p.push(root, nil) }

// passage is what a node lets through to one of its inputs.
type passage struct {
	// allows reports whether a condition means the same there.
	allows func(*expr.Expr) bool
	// keepsRows says that every row of that input shows in the output, so a condition that can fail meets no new value.
	keepsRows bool
}

// sink divides ordered conds into those to test below and those to test above. One that can fail and
// would meet new rows below stays, and sends a trial down: WHERE 1/a.x > 0 must not fail on a row of a that joins nothing.
func (p *planner) sink(conds []*expr.Expr, through passage) (down, stay []*expr.Expr) {
	for i, c := range conds {
		switch {
		case c.Volatile():
			stay = append(stay, conds[i:]...)
			return down, stay
		case !copyable(c) || !through.allows(c):
			stay = append(stay, c)
		case !mayFail(c) || through.keepsRows && len(stay) == 0:
			down = append(down, c)
		default:
			down, stay = append(down, trial(c)), append(stay, c)
		}
	}
	if len(down) > 0 {
		p.fire(pushFilters)
	}
	return down, stay
}

func avoiding(cols expr.ColSet) func(*expr.Expr) bool {
	return func(e *expr.Expr) bool { return !reads(e, cols) }
}

// onKeys allows the conditions that read no column of n but keys, and cannot tell the rows of a group apart.
func onKeys(n plan.Node, keys []expr.ColID) func(*expr.Expr) bool {
	keySet := expr.SetOf(keys...)
	others := outputs(n).Minus(keySet)
	return func(e *expr.Expr) bool { return !reads(e, others) && blindTo(e, keySet) }
}

func always(*expr.Expr) bool { return true }

// translate returns conds in terms of an input.
func (p *planner) translate(conds []*expr.Expr, with substitution) []*expr.Expr {
	return mapEach(conds, func(c *expr.Expr) *expr.Expr { return p.tidy(c.Substitute(with)) })
}

// push returns the rows of n that pass conds, with those and n's own filters as far down as they can go.
func (p *planner) push(n plan.Node, conds []*expr.Expr) plan.Node {
	conds = orderConds(conds)
	if slices.ContainsFunc(conds, neverTrue) && !plan.Volatile(n) && !anyVolatile(conds) {
		p.fire(pushFilters)
		return empty(n)
	}
	if len(conds) > 0 && volatileHere(n) {
		return filter(p.push(n, nil), conds)
	}
	switch n := n.(type) {
	case *plan.Filter:
		return p.push(n.Input, slices.Concat(n.Conds, conds))
	case *plan.Scan:
		down, stay := p.sink(conds, passage{always, true})
		scan := *n
		scan.Filters = orderConds(n.Filters, down)
		return filter(&scan, stay)
	case *plan.Join:
		return p.pushIntoJoin(n, conds)
	case *plan.SetOp:
		return p.pushIntoSetOp(n, conds)
	case *plan.With:
		return p.pushIntoWith(n, conds)
	}
	var down []*expr.Expr
	if len(conds) > 0 {
		through, with := p.passageOf(n)
		if through.allows != nil {
			down, conds = p.sink(conds, through)
		}
		if len(with) > 0 {
			down = p.translate(down, with)
		}
	}
	inputs := slices.Clone(n.Inputs())
	for i, in := range inputs {
		inputs[i], down = p.push(in, down), nil
	}
	return filter(emptied(plan.WithInputs(n, inputs...)), conds)
}

// passageOf returns what n lets through to its first input, and what n's columns stand for there.
func (p *planner) passageOf(n plan.Node) (passage, substitution) {
	switch n := n.(type) {
	case *plan.Project:
		defs := definitions(n)
		return passage{func(c *expr.Expr) bool { return cheapToInline(c, defs) }, true}, defs
	case *plan.Sort:
		return passage{always, true}, nil
	case *plan.ProjectSet:
		return passage{avoiding(outputs(n).Minus(outputs(n.Input))), false}, nil
	case *plan.Apply:
		return passage{avoiding(outputs(n.Right)), n.Kind == plan.LeftJoin}, nil
	case *plan.Aggregate:
		// With no keys there is a row even for no input.
		if len(n.Keys) > 0 {
			return passage{onKeys(n, n.Keys), true}, nil
		}
	case *plan.GroupingSets:
		var common []expr.ColID
		for i, id := range n.Cols {
			if all(n.Sets, func(set []int) bool { return slices.Contains(set, i) }) {
				common = append(common, id)
			}
		}
		if common != nil {
			return passage{onKeys(n, common), true}, p.renaming(n.Cols, n.Keys)
		}
	case *plan.DistinctOn:
		return passage{onKeys(n, n.Keys), true}, nil
	case *plan.Window:
		return passage{onKeys(n, n.Partition), true}, nil
	}
	return passage{}, nil
}

func cheapToInline(cond *expr.Expr, defs substitution) bool {
	nodes := 0
	return !cond.Any(func(e *expr.Expr) bool {
		def := defs[e.Col]
		return e.Op == expr.OpColumn && def != nil && !isTrivial(def) && def.Any(func(part *expr.Expr) bool {
			nodes++
			return nodes > maxInlined || isCorrelated(part)
		})
	})
}

func neverTrue(cond *expr.Expr) bool { return isConst(cond, false) || isNull(cond) }

func empty(n plan.Node) plan.Node { return &plan.Values{Cols: n.Output()} }

func isEmpty(n plan.Node) bool {
	values, ok := n.(*plan.Values)
	return ok && len(values.Rows) == 0
}

// emptied returns no rows in place of a node that an empty input leaves with none.
func emptied(n plan.Node) plan.Node {
	none := false
	switch n := n.(type) {
	case *plan.Project, *plan.Sort, *plan.Window, *plan.DistinctOn, *plan.ProjectSet, *plan.Apply:
		none = isEmpty(n.Inputs()[0])
	case *plan.Aggregate:
		none = isEmpty(n.Input) && len(n.Keys) > 0
	case *plan.Join:
		none = isEmpty(n.Left) && n.Kind != plan.FullJoin || isEmpty(n.Right) && n.Kind.DropsUnmatchedLeft()
	}
	if none && !plan.Volatile(n) {
		return empty(n)
	}
	return n
}

func (p *planner) pushIntoJoin(n *plan.Join, conds []*expr.Expr) plan.Node {
	j := *leftDriven(n)
	var left, right []*expr.Expr
	if j.Kind == plan.InnerJoin && !anyVolatile(j.Conds) {
		first := slices.IndexFunc(conds, (*expr.Expr).Volatile)
		if first < 0 {
			first = len(conds)
		}
		if first > 0 {
			p.fire(pushFilters)
		}
		j.Conds, conds = orderConds(j.Conds, conds[:first]), conds[first:]
	}
	if j.Kind != plan.FullJoin && len(j.Conds)+len(conds) > 0 {
		onLeft, onRight := avoiding(outputs(j.Right).Union(expr.SetOf(j.Mark))), avoiding(outputs(j.Left))
		if j.Kind == plan.InnerJoin || j.Kind == plan.SemiJoin {
			left, j.Conds = p.sinkToSide(j.Conds, j.Left, passage{onLeft, false})
		}
		right, j.Conds = p.sinkToSide(j.Conds, j.Right, passage{onRight, false})
		var above []*expr.Expr
		above, conds = p.sinkToSide(conds, j.Left, passage{onLeft, !j.Kind.DropsUnmatchedLeft() && j.Kind != plan.AntiJoin})
		left = append(left, above...)
	}
	j.Left, j.Right = p.push(j.Left, left), p.push(j.Right, right)
	return filter(emptied(&j), conds)
}

// sinkToSide is sink for one side of a join. An equality that joins two tables there goes down even if it can fail, to be their key.
func (p *planner) sinkToSide(conds []*expr.Expr, side plan.Node, through passage) (down, stay []*expr.Expr) {
	isKey := func(c *expr.Expr) bool {
		return c.Op == expr.OpEq && mayFail(c) && through.allows(c) && joinsWithin(side, c)
	}
	down, stay = p.sink(keep(conds, func(c *expr.Expr) bool { return !isKey(c) }), through)
	return append(down, keep(conds, isKey)...), stay
}

// joinsWithin reports whether the equality is between the two sides of a join in n.
func joinsWithin(n plan.Node, equality *expr.Expr) bool {
	return anyNode(n, func(n plan.Node) bool {
		j, ok := n.(*plan.Join)
		if ok && j.Kind == plan.InnerJoin {
			_, ok = equatedSides(equality, outputs(j.Left), outputs(j.Right))
			return ok
		}
		return false
	})
}

func passageOfSetOp(n *plan.SetOp) passage {
	if n.Kind == plan.UnionAll {
		return passage{always, true}
	}
	return passage{onKeys(n, n.Cols), false}
}

func (p *planner) pushIntoSetOp(n *plan.SetOp, conds []*expr.Expr) plan.Node {
	down, stay := p.sink(conds, passageOfSetOp(n))
	op := &plan.SetOp{Kind: n.Kind, Cols: n.Cols}
	for b, branch := range n.Branches {
		branch = p.push(branch, p.translate(down, p.renaming(n.Cols, n.BranchCols[b])))
		if n.Kind != plan.UnionAll || !isEmpty(branch) {
			op.Branches, op.BranchCols = append(op.Branches, branch), append(op.BranchCols, n.BranchCols[b])
		}
	}
	switch len(op.Branches) {
	case 0:
		return empty(n)
	case 1:
		return filter(&plan.Project{Input: op.Branches[0], Cols: n.Cols, Exprs: mapEach(op.BranchCols[0], p.meta.Ref)}, stay)
	}
	return filter(op, stay)
}

// pushIntoWith also spares a shared CTE the rows that none of its scans wants.
func (p *planner) pushIntoWith(n *plan.With, conds []*expr.Expr) plan.Node {
	with := *n
	with.Body = p.push(n.Body, conds)
	var wanted []*expr.Expr
	plan.Walk(with.Body, func(node plan.Node) {
		f, ok := node.(*plan.Filter)
		if !ok {
			return
		}
		if scan, ok := scanOf(f.Input, n.Serial); ok {
			cols := outputs(scan)
			own := keep(f.Conds, func(c *expr.Expr) bool { return movable(c) && !c.HasSubquery() && c.Columns().SubsetOf(cols) })
			inDef := p.renaming(scan.Cols, mapEach(scan.Positions, func(i int) expr.ColID { return n.DefCols[i] }))
			wanted = append(wanted, expr.And(own...).Substitute(inDef))
		}
	})
	var down []*expr.Expr
	if !n.Materialized && len(wanted) > 0 && len(wanted) == countScans(with.Body, n.Serial) &&
		!slices.ContainsFunc(wanted, func(c *expr.Expr) bool { return isConst(c, true) }) {
		down = append(down, p.tidy(expr.Or(wanted...)))
	}
	with.Def = p.push(n.Def, down)
	return &with
}
