package rules

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
)

// reductionRatio is how many times larger than one side of a join the other must be for a reduction to pay.
const reductionRatio = 20

// reduceBySemiJoin thins the large side of a join by a semi join with the small side, where the join's own
// runtime filter cannot: a single or mark join must build its right side, and no filter passes a window.
func (p *planner) reduceBySemiJoin(n plan.Node) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || j.Kind == plan.FullJoin || volatileHere(j) {
		return n
	}
	for large, side := range j.Inputs() {
		// The rows of the large side that match nothing must leave no trace.
		if large == 0 && !j.Kind.DropsUnmatchedLeft() || large == 1 && (j.Kind == plan.RightJoin || j.Kind == plan.RightAntiJoin) {
			continue
		}
		if j.Kind != plan.SingleJoin && j.Kind != plan.MarkJoin && belowWindows(side, nil) == nil {
			continue
		}
		small := j.Inputs()[1-large]
		keys := columnKeys(j.Conds, side, small)
		at := belowWindows(side, keys)
		if at == nil && large == 1 && (j.Kind == plan.SingleJoin || j.Kind == plan.MarkJoin) {
			at = side
		}
		if at == nil || keys == nil || p.estimator.Of(at).Rows < max(reductionRatio*p.estimator.Of(small).Rows, vector.BatchRows) {
			continue
		}
		p.fire(semiJoinReduction)
		with, scan := p.share(small)
		p.defineCTE(with)
		again, fresh := p.duplicate(scan, scan.Cols)
		rename := p.renaming(scan.Cols, fresh)
		semi := &plan.Join{Kind: plan.SemiJoin, Left: at, Right: again}
		for _, key := range keys {
			semi.Conds = append(semi.Conds, key.Equality().Substitute(rename))
		}
		inputs := []plan.Node{scan, scan}
		inputs[large] = replaceNode(side, at, semi)
		with.Body = plan.WithInputs(j, inputs...)
		return with
	}
	return n
}

// columnKeys returns the equalities between a column of left and an expression on right that cannot fail.
func columnKeys(conds []*expr.Expr, left, right plan.Node) []plan.JoinKey {
	var keys []plan.JoinKey
	leftCols, rightCols := outputs(left), outputs(right)
	for _, cond := range conds {
		if key, ok := equatedSides(cond, leftCols, rightCols); ok && key.Left.Op == expr.OpColumn && !cond.CanFail() {
			keys = append(keys, key)
		}
	}
	return keys
}

// belowWindows returns the input of the lowest window at the top of n whose partitions the keys select whole, or nil.
func belowWindows(n plan.Node, keys []plan.JoinKey) plan.Node {
	within := func(cols []expr.ColID) bool {
		return all(keys, func(k plan.JoinKey) bool { return slices.Contains(cols, k.Left.Col) })
	}
	switch n := n.(type) {
	case *plan.Filter, *plan.Project:
		if input := n.Inputs()[0]; !volatileHere(n) && within(input.Output()) {
			return belowWindows(input, keys)
		}
	case *plan.Window:
		if !volatileHere(n) && within(n.Partition) {
			return cmp.Or(belowWindows(n.Input, keys), n.Input)
		}
	}
	return nil
}
