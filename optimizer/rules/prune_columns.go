package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// pruneColumns drops the columns and expressions that nothing reads. Volatile ones stay.
func (p *planner) pruneColumns(root plan.Node, needed expr.ColSet) plan.Node {
	return p.newPruner(false).prune(root, needed)
}

// narrowColumns is pruneColumns, and also drops each column as soon as its last reader is past,
// since an operator outputs all that it is given. The executor fuses the projections that this adds.
func (p *planner) narrowColumns(root plan.Node, needed expr.ColSet) plan.Node {
	return p.newPruner(true).prune(root, needed)
}

type pruner struct {
	*planner
	narrow     bool
	subqueries *subqueryMapper
	// wanted lists, for each enclosing With, the positions that its scans have asked for so far. That is their new order.
	wanted map[int][]int
}

func (p *planner) newPruner(narrow bool) *pruner {
	r := &pruner{planner: p, narrow: narrow, wanted: map[int][]int{}}
	r.subqueries = newSubqueryMapper(r.prune)
	return r
}

// chosen returns the elements of s whose index passes.
func chosen[T any](s []T, test func(i int) bool) []T {
	out := make([]T, 0, len(s))
	for i, v := range s {
		if test(i) {
			out = append(out, v)
		}
	}
	return out
}

func (r *pruner) prune(n plan.Node, needed expr.ColSet) plan.Node {
	n = r.pruneNode(n, needed)
	if !r.narrow {
		return n
	}
	switch n.(type) {
	case *plan.Scan, *plan.Filter, *plan.Join, *plan.Apply, *plan.ProjectSet, *plan.Window:
		if cols := n.Output(); !all(cols, needed.Has) {
			r.fire(pruneColumns)
			return r.pick(n, keep(cols, needed.Has))
		}
	}
	return n
}

func (r *pruner) pruneNode(n plan.Node, needed expr.ColSet) plan.Node {
	if with, ok := n.(*plan.With); ok {
		return r.pruneWith(with, needed)
	}
	if idle := idleInput(n, needed); idle != nil {
		r.fire(pruneColumns)
		return r.pruneNode(idle, needed)
	}
	trimmed := r.trim(n, needed)
	if len(trimmed.Inputs()) == 0 && len(trimmed.Output()) < len(n.Output()) {
		r.fire(pruneColumns)
	}
	trimmed = r.subqueries.within(trimmed)
	var below expr.ColSet
	switch trimmed.(type) {
	case *plan.Project, *plan.Aggregate, *plan.GroupingSets, *plan.SetOp, *plan.Recursive:
	default:
		below = needed.Clone()
	}
	addReads(trimmed, &below)
	if project, ok := trimmed.(*plan.Project); ok {
		return plan.WithInputs(project, r.pruneNode(project.Input, below))
	}
	return plan.MapInputs(trimmed, func(in plan.Node) plan.Node { return r.prune(in, below) })
}

// idleInput returns the input to put in place of a node that only adds columns which are not needed, or nil.
func idleInput(n plan.Node, needed expr.ColSet) plan.Node {
	switch n := n.(type) {
	case *plan.Window:
		if !slices.ContainsFunc(n.Calls, func(c plan.WindowCall) bool { return needed.Has(c.Col) }) && !volatileHere(n) {
			return n.Input
		}
	case *plan.Join:
		if keepsEachLeftRowOnce(n) && !needed.Has(n.Mark) && !slices.ContainsFunc(n.Right.Output(), needed.Has) &&
			!volatileHere(n) && !plan.Volatile(n.Right) {
			return n.Left
		}
	}
	return nil
}

func keepsEachLeftRowOnce(j *plan.Join) bool {
	if j.Kind != plan.LeftJoin {
		return j.Kind == plan.MarkJoin || j.Kind == plan.SingleJoin
	}
	groups, ok := j.Right.(*plan.Aggregate)
	if !ok {
		return atMostOneRow(j.Right)
	}
	var equated expr.ColSet
	left, right := outputs(j.Left), outputs(j.Right)
	for _, cond := range j.Conds {
		if key, ok := equatedSides(cond, left, right); ok && key.Right.Op == expr.OpColumn {
			equated.Add(key.Right.Col)
		}
	}
	return all(groups.Keys, equated.Has)
}

// trim returns n without those of its own columns that are not needed.
func (r *pruner) trim(n plan.Node, needed expr.ColSet) plan.Node {
	switch n := n.(type) {
	case *plan.Scan:
		read := needed.Clone()
		addReads(n, &read)
		scan, wanted := *n, func(i int) bool { return read.Has(n.Cols[i]) }
		scan.Cols, scan.Positions = chosen(n.Cols, wanted), chosen(n.Positions, wanted)
		return &scan
	case *plan.CTEScan:
		return r.trimCTEScan(n, needed)
	case *plan.Values:
		wanted := mapEach(n.Cols, needed.Has)
		for _, row := range n.Rows {
			for i, e := range row {
				wanted[i] = wanted[i] || e.Volatile()
			}
		}
		isWanted := func(i int) bool { return wanted[i] }
		return &plan.Values{Cols: chosen(n.Cols, isWanted), Rows: mapEach(n.Rows, func(row []*expr.Expr) []*expr.Expr { return chosen(row, isWanted) })}
	case *plan.Project:
		wanted := func(i int) bool { return needed.Has(n.Cols[i]) || n.Exprs[i].Volatile() }
		return &plan.Project{Input: n.Input, Cols: chosen(n.Cols, wanted), Exprs: chosen(n.Exprs, wanted)}
	case *plan.Aggregate:
		calls := neededCalls(n.Calls, needed)
		if len(calls)+len(n.Keys) > 0 {
			return &plan.Aggregate{Input: n.Input, Keys: n.Keys, Calls: calls}
		}
		if !plan.Volatile(n.Input) {
			return &plan.Values{Rows: [][]*expr.Expr{{}}}
		}
	case *plan.GroupingSets:
		sets := *n
		sets.Calls = neededCalls(n.Calls, needed)
		return &sets
	case *plan.Window:
		window := *n
		window.Calls = keep(n.Calls, func(c plan.WindowCall) bool { return needed.Has(c.Col) || volatileCall(c.Args, c.Filter) })
		return &window
	case *plan.SetOp:
		if n.Kind == plan.UnionAll {
			wanted := func(i int) bool { return needed.Has(n.Cols[i]) }
			branchCols := mapEach(n.BranchCols, func(cols []expr.ColID) []expr.ColID { return chosen(cols, wanted) })
			return &plan.SetOp{Kind: n.Kind, Branches: n.Branches, BranchCols: branchCols, Cols: chosen(n.Cols, wanted)}
		}
	}
	return n
}

func volatileCall(args []*expr.Expr, filter *expr.Expr) bool {
	return anyVolatile(args) || filter != nil && filter.Volatile()
}

func neededCalls(calls []plan.AggregateCall, needed expr.ColSet) []plan.AggregateCall {
	return keep(calls, func(c plan.AggregateCall) bool { return needed.Has(c.Col) || volatileCall(c.Args, c.Filter) })
}

func (r *pruner) trimCTEScan(n *plan.CTEScan, needed expr.ColSet) plan.Node {
	scan, isNeeded := *n, func(i int) bool { return needed.Has(n.Cols[i]) }
	scan.Cols, scan.Positions = chosen(n.Cols, isNeeded), chosen(n.Positions, isNeeded)
	if wanted, ok := r.wanted[n.Serial]; ok {
		for i, position := range scan.Positions {
			if !slices.Contains(wanted, position) {
				wanted = append(wanted, position)
			}
			scan.Positions[i] = slices.Index(wanted, position)
		}
		r.wanted[n.Serial] = wanted
	}
	return &scan
}

func (r *pruner) pruneWith(n *plan.With, needed expr.ColSet) plan.Node {
	with := *n
	r.wanted[n.Serial] = nil
	with.Body = r.prune(n.Body, needed)
	if countScans(with.Body, n.Serial) == 0 {
		return with.Body
	}
	with.DefCols = mapEach(r.wanted[n.Serial], func(position int) expr.ColID { return n.DefCols[position] })
	with.Def = r.prune(n.Def, expr.SetOf(with.DefCols...))
	return &with
}
