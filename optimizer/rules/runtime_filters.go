package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
)

const (
	// usefulCoverage is the share of a scan's rows that an unfiltered build side may match for its filter to be worth building.
	usefulCoverage = 0.9
	// maxBuildRatio is how many times larger than its target a build side may be.
	maxBuildRatio = 2
	// maxScanFilters keeps hundreds of joins on one key from each filtering every scan of the others.
	maxScanFilters = 32
)

// livePlacer decides, from the top down, which keys publish a filter and which scans apply it.
type livePlacer struct {
	*planner
	keys    map[*plan.Join][]plan.JoinKey
	targets map[*plan.Scan][]plan.LiveTarget
}

func (p *planner) placeRuntimeFilters(root plan.Node, _ expr.ColSet) plan.Node {
	l := livePlacer{p, map[*plan.Join][]plan.JoinKey{}, map[*plan.Scan][]plan.LiveTarget{}}
	l.decide(root)
	if len(l.keys) == 0 {
		return root
	}
	p.fire(runtimeFilters)
	return l.rewrite(root)
}

func (l livePlacer) rewrite(n plan.Node) plan.Node {
	result := plan.WithInputs(n, mapEach(n.Inputs(), l.rewrite)...)
	switch n := n.(type) {
	case *plan.Scan:
		result.(*plan.Scan).Live = l.targets[n]
	case *plan.Join:
		if keys := l.keys[n]; keys != nil {
			result.(*plan.Join).Keys = keys
		}
	}
	return result
}

func (l livePlacer) decide(n plan.Node) {
	j, ok := n.(*plan.Join)
	if !ok {
		for _, in := range n.Inputs() {
			l.decide(in)
		}
		return
	}
	l.decide(j.Right)
	if j.Kind.DropsUnmatchedLeft() && !volatileHere(j) {
		for i, key := range j.Keys {
			l.publish(j, i, targetsOf(j, key))
		}
	}
	l.decide(j.Left)
}

// target is an expression on a scan's columns.
type target struct {
	scan  *plan.Scan
	value *expr.Expr
}

// targetsOf returns the scans on the left side of j whose rows can be dropped by one of its keys.
func targetsOf(j *plan.Join, key plan.JoinKey) []target {
	return trace(j.Left, key.Left, slices.ContainsFunc(j.Keys, func(k plan.JoinKey) bool { return mayFail(k.Left) }))
}

func (l livePlacer) publish(j *plan.Join, key int, targets []target) {
	for _, t := range targets {
		if len(l.targets[t.scan]) == maxScanFilters {
			continue
		}
		if !l.pays(j, j.Keys[key].Right, t) {
			if !l.on(allRuntimeFilters) {
				continue
			}
			l.fire(allRuntimeFilters)
		}
		if l.keys[j] == nil {
			l.keys[j] = slices.Clone(j.Keys)
		}
		k := &l.keys[j][key]
		if k.Live == 0 {
			k.Live = l.meta.NewSerial()
		}
		if k.BoundsOnly = l.on(minMaxFilters); k.BoundsOnly {
			l.fire(minMaxFilters)
		}
		if !slices.ContainsFunc(l.targets[t.scan], func(old plan.LiveTarget) bool { return old.Serial == k.Live && old.Expr.Equal(t.value) }) {
			l.targets[t.scan] = append(l.targets[t.scan], plan.LiveTarget{Serial: k.Live, Expr: t.value})
		}
	}
}

// pays reports whether a filter may remove enough to be worth building. One that turns out not to
// switches itself off, so the doubt goes to any build side that something has thinned.
func (l livePlacer) pays(j *plan.Join, key *expr.Expr, t target) bool {
	if anyNode(j.Right, l.receivesFilter) {
		return true
	}
	build, scan := l.estimator.Of(j.Right), l.estimator.Of(t.scan)
	if anyNode(j.Right, removesRows) {
		return build.Rows <= maxBuildRatio*scan.Rows || build.Rows <= vector.BatchRows
	}
	return build.Rows <= maxBuildRatio*scan.Rows && cost.Coverage(cost.Scope{build}.Column(key), cost.Scope{scan}.Column(t.value)) < usefulCoverage
}

func (l livePlacer) receivesFilter(n plan.Node) bool {
	scan, ok := n.(*plan.Scan)
	return ok && len(l.targets[scan]) > 0
}

// removesRows reports whether n may offer only some of a table's keys.
func removesRows(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Scan:
		return slices.ContainsFunc(n.Filters, func(c *expr.Expr) bool { return c.Op != expr.OpIsNotNull })
	case *plan.Join:
		return len(n.Conds) > 0 || n.Kind != plan.InnerJoin && n.Kind != plan.LeftJoin
	case *plan.Project, *plan.Aggregate, *plan.Sort:
		return false
	}
	return true
}

// trace finds the scans in n whose rows can be dropped by what value would be, given that a join above drops the rows of n by it.
//
// A filter may start late, stop early or let a row through. Below a grouping or on the inner side of an
// outer join it then changes rows, though only those that the join drops. That is harmless unless
// something on the way can fail on them, which fragile says.
func trace(n plan.Node, value *expr.Expr, fragile bool) []target {
	if volatileHere(n) || value.Columns().Empty() {
		return nil
	}
	fragileBelow := fragile || failsHere(n)
	switch n := n.(type) {
	case *plan.Scan:
		if !value.HasSubquery() && !value.Volatile() && value.Columns().SubsetOf(outputs(n)) {
			return []target{{n, value}}
		}
	case *plan.Project:
		if defs := definitionsOf(n, value.Columns()); cheapToInline(value, defs) {
			return trace(n.Input, value.Substitute(defs), fragileBelow)
		}
	case *plan.Filter, *plan.Sort, *plan.ProjectSet, *plan.Apply:
		return traceInto(n.Inputs()[0], value, fragileBelow)
	case *plan.With:
		return trace(n.Body, value, fragile)
	case *plan.Aggregate:
		if (!fragile || len(n.Calls) == 0) && onKeys(n, n.Keys)(value) {
			return trace(n.Input, value, fragileBelow)
		}
	case *plan.SetOp:
		return traceUnion(n, value, fragile)
	case *plan.Join:
		return traceJoin(n, value, fragileBelow)
	}
	return nil
}

func traceInto(input plan.Node, value *expr.Expr, fragile bool) []target {
	if !value.Columns().SubsetOf(outputs(input)) {
		return nil
	}
	return trace(input, value, fragile)
}

func traceUnion(n *plan.SetOp, value *expr.Expr, fragile bool) []target {
	if n.Kind != plan.UnionAll {
		return nil
	}
	var targets []target
	for b, branch := range n.Branches {
		targets = append(targets, trace(branch, value.Rewrite(func(e *expr.Expr) *expr.Expr {
			if i := slices.Index(n.Cols, e.Col); e.Op == expr.OpColumn && i >= 0 {
				return expr.Column(n.BranchCols[b][i], e.Type)
			}
			return e
		}), fragile)...)
	}
	return targets
}

// traceJoin follows value into the side that has it, unless that may be padded, and to the other side through a key that equals it.
func traceJoin(j *plan.Join, value *expr.Expr, fragile bool) []target {
	if j.Kind == plan.FullJoin {
		return nil
	}
	own, other := j.Left, j.Right
	swapped := j.Kind.DrivenByRight() || j.Kind == plan.InnerJoin && reads(value, outputs(j.Right))
	if swapped {
		own, other = other, own
	}
	targets := traceInto(own, value, fragile)
	if fragile && j.Kind != plan.InnerJoin && j.Kind != plan.SemiJoin && j.Kind != plan.RightSemiJoin {
		return targets
	}
	for _, key := range j.Keys {
		if swapped {
			key.Left, key.Right = key.Right, key.Left
		}
		if key.Left.Equal(value) {
			targets = append(targets, trace(other, key.Right, fragile)...)
		}
	}
	return targets
}
