package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// postponeSelectList moves what a query's select list computes, sort keys aside, above the sort of
// ORDER BY ... LIMIT, so that it runs on the winners only. It goes first, while that projection is still
// apart from those of subqueries: theirs stay below, and if they can fail, they stop the bound.
func (p *planner) postponeSelectList(n plan.Node) plan.Node {
	limit, ok := n.(*plan.Limit)
	if !ok || limit.Count == nil {
		return n
	}
	sort, ok := limit.Input.(*plan.Sort)
	if !ok {
		return n
	}
	project, ok := sort.Input.(*plan.Project)
	if !ok {
		return n
	}
	keys := expr.SetOf(sortColumns(sort.Keys)...)
	below, above := &plan.Project{Input: project.Input}, p.pick(nil, project.Cols)
	var carried expr.ColSet
	for i, e := range project.Exprs {
		if keys.Has(project.Cols[i]) || isTrivial(e) {
			below.Cols, below.Exprs = append(below.Cols, project.Cols[i]), append(below.Exprs, e)
		} else {
			above.Exprs[i] = e
			e.AddColumns(&carried)
		}
	}
	if len(below.Cols) == len(project.Cols) {
		return n
	}
	for id := range carried.Intersect(outputs(project.Input)).Minus(expr.SetOf(below.Cols...)).All() {
		below.Cols, below.Exprs = append(below.Cols, id), append(below.Exprs, p.meta.Ref(id))
	}
	p.fire(topN)
	above.Input = plan.WithInputs(sort, below)
	// A subquery may become a join, which would stand between the limit and the sort.
	if anyExpr(above, (*expr.Expr).HasSubquery) && !volatileHere(above) {
		return plan.WithInputs(above, plan.WithInputs(limit, above.Input))
	}
	return plan.WithInputs(limit, above)
}

// informScans lets a TopN tell the scans below it which rows it still needs, and where to look first.
func (p *planner) informScans(n plan.Node) plan.Node {
	sort, ok := n.(*plan.Sort)
	if !ok || sort.Top == 0 || len(sort.Keys) == 0 || !p.on(topNBound) && !p.on(topNScanOrder) {
		return n
	}
	t := topTracer{planner: p, sort: plan.WithInputs(sort, sort.Input).(*plan.Sort)}
	if t.sort.Input = t.trace(sort.Input, p.meta.Ref(sort.Keys[0].Col), true); t.sort.Input == sort.Input {
		return n
	}
	return t.sort
}

type topTracer struct {
	*planner
	sort *plan.Sort
}

// trace returns n with its scans informed, given that key is the first sort key of the rows that come
// of n's. whole says that each of n's rows reaches the sort, so that counting them proves a bound.
//
// It stops at whatever is volatile or can fail, which must see every row: skipping one could hide an error.
// The key itself is judged at the scan.
func (t topTracer) trace(n plan.Node, key *expr.Expr, whole bool) plan.Node {
	if volatileHere(n) || failsBeside(n, key) || key.Columns().Empty() {
		return n
	}
	into := func(key *expr.Expr, whole bool) plan.Node {
		first := n.Inputs()[0]
		if !key.Columns().SubsetOf(outputs(first)) {
			return n
		}
		return plan.MapInputs(n, func(in plan.Node) plan.Node {
			if in != first {
				return in
			}
			return t.trace(in, key, whole)
		})
	}
	switch n := n.(type) {
	case *plan.Scan:
		return t.inform(n, key, whole && len(n.Filters)+len(n.Live) == 0)
	case *plan.Project:
		if defs := definitions(n); cheapToInline(key, defs) {
			return into(key.Substitute(defs), whole)
		}
	case *plan.Filter:
		return into(key, false)
	case *plan.Join:
		// The right side is read before there is a bound. Where right rows are padded, a lost left row would add one.
		if n.Kind != plan.FullJoin && !n.Kind.DrivenByRight() {
			return into(key, whole && (n.Kind == plan.LeftJoin || n.Kind == plan.MarkJoin))
		}
	case *plan.SetOp:
		if n.Kind == plan.UnionAll {
			return plan.MapInputs(n, func(in plan.Node) plan.Node {
				return t.trace(in, key.Substitute(t.renaming(n.Cols, n.BranchCols[slices.Index(n.Branches, in)])), whole)
			})
		}
	}
	return n
}

// failsBeside reports whether n may fail in something other than computing key.
func failsBeside(n plan.Node, key *expr.Expr) bool {
	project, ok := n.(*plan.Project)
	if !ok {
		return failsHere(n)
	}
	inKey := key.Columns()
	for i, e := range project.Exprs {
		if !inKey.Has(project.Cols[i]) && mayFail(e) {
			return true
		}
	}
	return false
}

// failsOnlyAtEnds reports whether e can fail only by leaving its type's range as a column rises or falls. Then it has
// a zone only where it fails on no row, so the bound skips no error. A cast to a float also fails close to zero.
func (p *planner) failsOnlyAtEnds(e *expr.Expr) bool {
	return p.risesWith(e) != 0 && !e.Any(func(part *expr.Expr) bool {
		return part.CallCanFail() && part.Type.Layout() == types.LayoutFloat
	})
}

func (t topTracer) inform(n *plan.Scan, key *expr.Expr, whole bool) plan.Node {
	if key.HasSubquery() || mayFail(key) && !t.failsOnlyAtEnds(key) || !key.Columns().SubsetOf(outputs(n)) {
		return n
	}
	scan, first := *n, t.sort.Keys[0]
	if t.on(topNBound) {
		if t.sort.Live == 0 {
			t.sort.Live = t.meta.NewSerial()
		}
		t.fire(topNBound)
		scan.Live = append(slices.Clip(scan.Live), plan.LiveTarget{Serial: t.sort.Live, Expr: key})
	}
	if first.Col = t.risesWith(key); first.Col != 0 && t.on(topNScanOrder) {
		t.fire(topNScanOrder)
		if scan.Order = &first; whole && t.on(topNBound) {
			scan.Top = t.sort.Top
		}
	}
	if scan.Order == nil && len(scan.Live) == len(n.Live) {
		return n
	}
	return &scan
}

// risesWith returns the column of which e is an order-preserving function, or 0.
func (p *planner) risesWith(e *expr.Expr) expr.ColID {
	if e.Op == expr.OpCall && e.Monotone(p.env) {
		if varying := keep(e.Args, func(arg *expr.Expr) bool { return arg.Op != expr.OpConst }); len(varying) == 1 {
			return p.risesWith(varying[0])
		}
	}
	if e.Op == expr.OpColumn {
		return e.Col
	}
	return 0
}
