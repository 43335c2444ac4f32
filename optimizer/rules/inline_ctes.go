package rules

import (
	"fmt"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// inlineCTE drops a CTE that nothing reads, and puts one that is read once in the place of its scan.
func (p *planner) inlineCTE(n plan.Node) plan.Node {
	with, ok := n.(*plan.With)
	if !ok || p.ctx.Err() != nil {
		return n
	}
	// A recursion may end only because its reader stops, so no setting may have it computed in full.
	_, recursive := with.Def.(*plan.Recursive)
	if !recursive && !p.on(inlineCTEs) {
		return n
	}
	scans := countScans(with.Body, with.Serial)
	if scans > 1 && p.on(inlineCTEs) && p.on(inlineSharedCTEs) && !with.Materialized && !isTotal(with.Def) && inlinable(with) && repeatable(with.Def) && smallEnoughToCopy(with.Def, scans) {
		p.fire(inlineSharedCTEs)
		return p.replaceScans(with, func() (plan.Node, []expr.ColID) { return p.duplicate(with.Def, with.DefCols) })
	}
	if scans > 1 || scans == 1 && (with.Materialized && !recursive || !inlinable(with)) {
		return n
	}
	if p.on(inlineCTEs) {
		p.fire(inlineCTEs)
	}
	return p.replaceScans(with, func() (plan.Node, []expr.ColID) { return with.Def, with.DefCols })
}

// isTotal reports whether n is the one row of a grouping without keys, whose work no reader's filter can spare.
func isTotal(n plan.Node) bool {
	if project, ok := n.(*plan.Project); ok {
		return isTotal(project.Input)
	}
	a, ok := n.(*plan.Aggregate)
	return ok && len(a.Keys) == 0
}

func scanOf(n plan.Node, serial int) (*plan.CTEScan, bool) {
	scan, ok := n.(*plan.CTEScan)
	return scan, ok && scan.Serial == serial
}

func countScans(n plan.Node, serial int) int {
	count := 0
	plan.Walk(n, func(n plan.Node) {
		if _, ok := scanOf(n, serial); ok {
			count++
		}
	})
	return count
}

// inlinable reports whether the CTE may be computed where it is read. A subquery or the right side
// of a lateral join sees outer columns only as its own parameters, so cannot take one that reads any.
func inlinable(with *plan.With) bool {
	if plan.Volatile(with.Def) {
		return false
	}
	return freeColumns(with.Def).Empty() || !anyNode(with.Body, func(n plan.Node) bool {
		if apply, ok := n.(*plan.Apply); ok && countScans(apply.Right, with.Serial) > 0 {
			return true
		}
		return !all(plan.Subqueries(n), func(sub *plan.Subquery) bool { return countScans(sub.Root, with.Serial) == 0 })
	})
}

// freeColumns returns the columns that n reads from an enclosing subquery or lateral join.
func freeColumns(n plan.Node) expr.ColSet {
	var read, defined expr.ColSet
	anyNode(n, func(n plan.Node) bool {
		addReads(n, &read)
		defined = defined.Union(outputs(n))
		if apply, ok := n.(*plan.Apply); ok {
			defined = defined.Union(expr.SetOf(apply.Params...))
		}
		return false
	})
	return read.Minus(defined)
}

// replaceScans returns the body of with, with each scan of it replaced by what def returns: a plan and its DefCols.
func (p *planner) replaceScans(with *plan.With, def func() (plan.Node, []expr.ColID)) plan.Node {
	return everywhere(eachNode(func(n plan.Node) plan.Node {
		scan, ok := scanOf(n, with.Serial)
		if !ok {
			return n
		}
		input, cols := def()
		return p.inPlaceOf(scan, input, cols)
	}))(with.Body, expr.ColSet{})
}

// inPlaceOf gives the cols of a CTE's plan the ids of one of its scans.
func (p *planner) inPlaceOf(scan *plan.CTEScan, def plan.Node, cols []expr.ColID) plan.Node {
	return &plan.Project{Input: def, Cols: scan.Cols, Exprs: mapEach(scan.Positions, func(i int) *expr.Expr { return p.meta.Ref(cols[i]) })}
}

// duplicate returns a copy of n with fresh ids, and what cols are called in it.
func (p *planner) duplicate(n plan.Node, cols []expr.ColID) (plan.Node, []expr.ColID) {
	copied, fresh := plan.Copy(n, p.meta)
	return copied, mapEach(cols, func(id expr.ColID) expr.ColID { return fresh[id] })
}

// share returns a CTE that computes n, whose Body is yet to be set, and a scan of it that can take n's place.
func (p *planner) share(n plan.Node) (*plan.With, *plan.CTEScan) {
	with := &plan.With{Serial: p.meta.NewSerial()}
	with.Name = fmt.Sprint("shared_", with.Serial)
	scan := &plan.CTEScan{Serial: with.Serial, Name: with.Name, Cols: n.Output()}
	with.Def, with.DefCols = p.duplicate(n, scan.Cols)
	for i := range scan.Cols {
		scan.Positions = append(scan.Positions, i)
	}
	return with, scan
}

// repeatable reports whether two runs of n give the same rows. A limit, for one, may choose others.
func repeatable(n plan.Node) bool {
	same := !plan.Volatile(n)
	plan.Walk(n, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Limit, *plan.DistinctOn, *plan.Window, *plan.GroupingSets:
			same = false
		case *plan.Aggregate:
			same = same && all(n.Calls, func(c plan.AggregateCall) bool {
				return c.Func.Result.Layout() == types.LayoutInt || c.Func.Result.Layout() == types.LayoutNumeric
			})
		}
	})
	return same
}
