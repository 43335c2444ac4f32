package rules

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// fusion makes one plan that has the rows of several members, which read the same tables.
type fusion struct {
	meta *plan.Metadata
	// In terms of the fused plan's columns, values holds each member's columns, and own the conditions that pick its rows.
	values []substitution
	own    [][]*expr.Expr
}

func newFusion(meta *plan.Metadata, members int) *fusion {
	f := &fusion{meta: meta, own: make([][]*expr.Expr, members)}
	for range members {
		f.values = append(f.values, substitution{})
	}
	return f
}

// fuse takes a node of each member. It returns nil if they differ in more than filters, projections and aggregate calls.
func (f *fusion) fuse(nodes []plan.Node) plan.Node {
	if i := slices.IndexFunc(nodes, func(n plan.Node) bool { _, ok := n.(*plan.Project); return ok }); i >= 0 {
		return f.project(nodes, i)
	}
	if scans, ok := allOfKind[*plan.Scan](nodes); ok {
		return f.scan(scans)
	}
	if filters, ok := allOfKind[*plan.Filter](nodes); ok {
		if input := f.input(nodes, 0); input != nil {
			return filter(input, f.either(mapEach(filters, func(n *plan.Filter) []*expr.Expr { return n.Conds })))
		}
	}
	if joins, ok := allOfKind[*plan.Join](nodes); ok {
		left, right, before := f.input(nodes, 0), f.input(nodes, 1), f.ownCount()
		if left == nil || right == nil {
			return nil
		}
		// An OR of different keys would lose the hash join.
		if conds := f.either(mapEach(joins, func(n *plan.Join) []*expr.Expr { return n.Conds })); f.ownCount() == before {
			return &plan.Join{Left: left, Right: right, Conds: conds}
		}
	}
	if groupings, ok := allOfKind[*plan.Aggregate](nodes); ok {
		return f.aggregate(groupings)
	}
	return nil
}

func allOfKind[T plan.Node](nodes []plan.Node) ([]T, bool) {
	typed := make([]T, len(nodes))
	for i, n := range nodes {
		var ok bool
		if typed[i], ok = n.(T); !ok {
			return nil, false
		}
	}
	return typed, true
}

func (f *fusion) input(nodes []plan.Node, side int) plan.Node {
	return f.fuse(mapEach(nodes, func(n plan.Node) plan.Node { return n.Inputs()[side] }))
}

func (f *fusion) ownCount() int { return len(slices.Concat(f.own...)) }

// project leaves the projection of member i to be computed by those who read its columns.
func (f *fusion) project(nodes []plan.Node, i int) plan.Node {
	project, below := nodes[i].(*plan.Project), slices.Clone(nodes)
	below[i] = project.Input
	fused := f.fuse(below)
	if fused == nil {
		return nil
	}
	computed := func(e *expr.Expr) bool { return e.Op == expr.OpColumn && f.values[i][e.Col].Op != expr.OpColumn }
	values := substituteAll(project.Exprs, f.values[i])
	// Expressions on expressions could double in size with each projection.
	if !all(project.Exprs, func(e *expr.Expr) bool { return e.Op == expr.OpColumn || !e.Any(computed) }) {
		return nil
	}
	for k, id := range project.Cols {
		f.values[i][id] = values[k]
	}
	return fused
}

func (f *fusion) scan(scans []*plan.Scan) plan.Node {
	fused := &plan.Scan{Table: scans[0].Table, Alias: scans[0].Alias}
	for i, scan := range scans {
		for k, id := range scan.Cols {
			at := slices.Index(fused.Positions, scan.Positions[k])
			if at < 0 {
				at = len(fused.Cols)
				fused.Cols, fused.Positions = append(fused.Cols, f.meta.NewColumn(f.meta.Column(id))), append(fused.Positions, scan.Positions[k])
			}
			f.values[i][id] = f.meta.Ref(fused.Cols[at])
		}
	}
	fused.Filters = f.either(mapEach(scans, func(n *plan.Scan) []*expr.Expr { return n.Filters }))
	return fused
}

// either returns conditions that pass the rows that pass any member's, and adds to own those that not all members have.
func (f *fusion) either(conds [][]*expr.Expr) []*expr.Expr {
	for i := range conds {
		conds[i] = substituteAll(conds[i], f.values[i])
	}
	everyones := func(c *expr.Expr) bool {
		return all(conds, func(others []*expr.Expr) bool { return hasCondition(others, c) })
	}
	var arms []*expr.Expr
	takesAll := false
	for i := range conds {
		own := keep(conds[i], func(c *expr.Expr) bool { return !everyones(c) })
		f.own[i], takesAll = append(f.own[i], own...), takesAll || len(own) == 0
		if arm := expr.And(own...); !slices.ContainsFunc(arms, arm.Equal) {
			arms = append(arms, arm)
		}
	}
	if takesAll {
		return keep(conds[0], everyones)
	}
	return append(keep(conds[0], everyones), expr.Or(arms...))
}

// aggregate returns a grouping with the calls of all the members, or nil if their keys differ. Without
// keys it has one row whatever its input, so the members may want different rows: each call filters its own.
func (f *fusion) aggregate(groupings []*plan.Aggregate) plan.Node {
	below := &fusion{meta: f.meta, values: f.values, own: make([][]*expr.Expr, len(groupings))}
	fused := &plan.Aggregate{Input: below.fuse(mapEach(groupings, func(a *plan.Aggregate) plan.Node { return a.Input }))}
	if fused.Input == nil {
		return nil
	}
	for i, a := range groupings {
		// A filter would keep split_distinct from a call.
		if len(below.own[i]) > 0 && (len(a.Keys) > 0 || slices.ContainsFunc(a.Calls, func(call plan.AggregateCall) bool { return call.Distinct })) {
			return nil
		}
		var keys []expr.ColID
		for _, id := range a.Keys {
			if f.values[i][id].Op != expr.OpColumn {
				return nil
			}
			keys = append(keys, f.values[i][id].Col)
		}
		slices.Sort(keys)
		if keys = slices.Compact(keys); i > 0 && !slices.Equal(keys, fused.Keys) {
			return nil
		}
		fused.Keys = keys
		restated := plan.MapExprs(a, func(e *expr.Expr) *expr.Expr { return e.Substitute(f.values[i]) })
		for _, call := range restated.(*plan.Aggregate).Calls {
			own := call.Col
			if conds := below.own[i]; len(conds) > 0 {
				call.Filter = expr.And(orderConds(conds, []*expr.Expr{cmp.Or(call.Filter, expr.True)})...)
			}
			at := slices.IndexFunc(fused.Calls, func(other plan.AggregateCall) bool { return sameCall(call, other) })
			if at < 0 {
				call.Col = f.meta.NewColumn(f.meta.Column(own))
				at, fused.Calls = len(fused.Calls), append(fused.Calls, call)
			}
			f.values[i][own] = f.meta.Ref(fused.Calls[at].Col)
		}
	}
	return fused
}

func sameCall(a, b plan.AggregateCall) bool {
	return a.Func == b.Func && a.Distinct == b.Distinct && cmp.Or(a.Filter, expr.True).Equal(cmp.Or(b.Filter, expr.True)) &&
		slices.EqualFunc(a.Args, b.Args, (*expr.Expr).Equal)
}
