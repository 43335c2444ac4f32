package rules

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// maxSharers bounds the work of comparing subplans.
const maxSharers = 64

// shareSubplans computes alike parts of a plan once, as a CTE: whole groupings, and then inputs of
// groupings that differ only in filters. The CTE keeps the rows that any of them wants, and each filters those again.
// That saves scans, but holds rows in memory and stops the runtime filters from above, so it is for steering to try.
func (p *planner) shareSubplans(root plan.Node, needed expr.ColSet) plan.Node {
	before := root
	for _, part := range []func(*plan.Aggregate) plan.Node{func(a *plan.Aggregate) plan.Node { return a }, groupedRows} {
		for p.ctx.Err() == nil {
			members := p.alike(shareableParts(root, part))
			if members == nil {
				break
			}
			root = p.shareAmong(root, members)
		}
	}
	if root == before {
		return root
	}
	p.fire(shareSubplans)
	return p.when(pruneColumns, p.pruneColumns)(root, needed)
}

// groupedRows returns the input of a grouping, below any projections.
func groupedRows(a *plan.Aggregate) plan.Node {
	n := a.Input
	for project, ok := n.(*plan.Project); ok; project, ok = n.(*plan.Project) {
		n = project.Input
	}
	return n
}

func shareableParts(root plan.Node, part func(*plan.Aggregate) plan.Node) (parts []plan.Node) {
	plan.Walk(root, func(n plan.Node) {
		if a, ok := n.(*plan.Aggregate); ok && len(parts) < maxSharers {
			if n = part(a); !slices.Contains(parts, n) && !anyNode(n, unshareable) && freeColumns(n).Empty() {
				parts = append(parts, n)
			}
		}
	})
	return parts
}

// unshareable reports whether n is of a kind that does not fuse, or must not see the rows that another subplan wants.
func unshareable(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Scan, *plan.Filter, *plan.Project:
	case *plan.Join:
		if n.Kind != plan.InnerJoin {
			return true
		}
	case *plan.Aggregate:
		if !all(n.Calls, func(call plan.AggregateCall) bool { return call.Order == nil }) {
			return true
		}
	default:
		return true
	}
	return failsHere(n) || volatileHere(n) || len(plan.Subqueries(n)) > 0
}

// alike returns the first two or more parts that fuse, or nil.
func (p *planner) alike(parts []plan.Node) []plan.Node {
	for i := range parts {
		members := parts[i : i+1 : i+1]
		for _, other := range parts[i+1:] {
			// A trial makes columns, which are not to stay.
			if more := append(slices.Clip(members), other); sameTables(members[0], other) && newFusion(p.meta.Clone(), len(more)).fuse(more) != nil {
				members = more
			}
		}
		if len(members) > 1 {
			return members
		}
	}
	return nil
}

// sameTables reports whether two subplans have the same scans in the same places.
func sameTables(a, b plan.Node) bool {
	for len(a.Inputs()) == 1 {
		a = a.Inputs()[0]
	}
	for len(b.Inputs()) == 1 {
		b = b.Inputs()[0]
	}
	x, xScans := a.(*plan.Scan)
	y, yScans := b.(*plan.Scan)
	if xScans && yScans {
		return x.Table == y.Table || x.Table.OID != 0 && x.Table.OID == y.Table.OID
	}
	return slices.EqualFunc(a.Inputs(), b.Inputs(), sameTables)
}

// shareAmong replaces each member by a scan of a new CTE, which goes at the root.
func (p *planner) shareAmong(root plan.Node, members []plan.Node) plan.Node {
	f := newFusion(p.meta, len(members))
	with := &plan.With{Serial: p.meta.NewSerial(), Def: f.fuse(members)}
	with.Name, with.DefCols = fmt.Sprint("shared_", with.Serial), with.Def.Output()
	with.Body = everywhere(eachNode(func(n plan.Node) plan.Node {
		i := slices.Index(members, n)
		if i < 0 {
			return n
		}
		scan := &plan.CTEScan{Serial: with.Serial, Name: with.Name, Cols: mapEach(with.DefCols, p.twin)}
		for position := range scan.Cols {
			scan.Positions = append(scan.Positions, position)
		}
		rename := p.renaming(with.DefCols, scan.Cols)
		return &plan.Project{
			Input: filter(scan, substituteAll(f.own[i], rename)), Cols: n.Output(),
			Exprs: mapEach(n.Output(), func(id expr.ColID) *expr.Expr { return f.values[i][id].Substitute(rename) }),
		}
	}))(root, expr.ColSet{})
	return with
}
