package rules

import (
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// splitRowMark keeps (a, b) NOT IN (SELECT ...) from testing every pair of rows. It returns a plan and its mark, or nil.
//
// Rows with no NULL are equal or not, which a hash table tells. Only a pair with a NULL on either side
// can be unknown, so the mark is the OR of three: over the equal rows, over the right rows that
// have a NULL, and, for a left row that has one, over all.
func (p *planner) splitRowMark(j *plan.Join) (plan.Node, *expr.Expr) {
	if j.Kind != plan.MarkJoin || len(j.Conds) > 0 || j.Test == nil || j.Test.Op != expr.OpAnd || !movable(j.Test) {
		return nil, nil
	}
	var leftNulls, rightNulls []*expr.Expr
	for _, cond := range j.Test.Args {
		key, ok := equatedSides(cond, outputs(j.Left), outputs(j.Right))
		if !ok || key.NullSafe {
			return nil, nil
		}
		leftNulls = append(leftNulls, expr.Predicate(expr.OpIsNull, key.Left))
		rightNulls = append(rightNulls, expr.Predicate(expr.OpIsNull, key.Right))
	}
	with, scan := p.share(j.Right)
	with.Body = j.Left
	var marks []*expr.Expr
	addMark := func(right plan.Node, conds []*expr.Expr, test *expr.Expr) {
		right, fresh := plan.Copy(right, p.meta)
		rename := substitution{}
		for old, id := range fresh {
			rename[old] = p.meta.Ref(id)
		}
		join := &plan.Join{Kind: plan.MarkJoin, Left: with.Body, Right: right, Conds: substituteAll(conds, rename), Mark: p.twin(j.Mark)}
		if test != nil {
			join.Test = test.Substitute(rename)
		}
		with.Body, marks = join, append(marks, p.meta.Ref(join.Mark))
	}
	addMark(scan, j.Test.Args, nil)
	addMark(filter(scan, []*expr.Expr{expr.Or(rightNulls...)}), nil, j.Test)
	// As a key, the flag turns away a left row with no NULL at once.
	flagged, flag := p.compute(scan, "flag", expr.True)
	addMark(flagged, []*expr.Expr{expr.Predicate(expr.OpEq, expr.Or(leftNulls...), flag)}, j.Test)
	return with, expr.Or(marks...)
}
