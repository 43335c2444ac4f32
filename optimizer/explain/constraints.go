package explain

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// notes is what VERBOSE tells about constraints.
type notes struct {
	known    map[plan.Node]constraints.Summary
	inferred map[*expr.Expr]bool
	// dropped holds the conditions that no node has shown yet.
	dropped []*expr.Expr
}

func newNotes(r *optimizer.Result) *notes {
	n := &notes{r.Constraints(), map[*expr.Expr]bool{}, slices.Clone(r.Notes.Dropped)}
	for _, cond := range r.Notes.Inferred {
		n.inferred[cond] = true
	}
	return n
}

// addConstraints comes after the node's children, so that a dropped condition shows at the lowest node that has its columns.
func (d *describer) addConstraints(it *item, n plan.Node) {
	sum := d.notes.known[n]
	known := listOf(sum.Conds, d.Expr)
	if sum.Impossible {
		known = list{"false"}
	}
	it.addList("Constraints", known)
	var aliases, inferred list
	for _, def := range sum.Definitions {
		if def.Value.Op == expr.OpColumn {
			aliases = append(aliases, d.ownName(def.Col)+" = "+d.ownName(def.Value.Col))
		}
	}
	it.addList("Same Columns", aliases)
	plan.VisitExprs(n, func(cond *expr.Expr) {
		if d.notes.inferred[cond] {
			inferred = append(inferred, d.Expr(cond))
		}
	})
	it.addList("Inferred Conditions", inferred)
	if len(d.notes.dropped) > 0 {
		cols := expr.SetOf(n.Output()...)
		d.addDropped(it, func(cond *expr.Expr) bool { return cond.Columns().SubsetOf(cols) })
	}
}

// addDropped shows the dropped conditions that belong to it. The root takes those whose columns nothing reads any more.
func (d *describer) addDropped(it *item, belongs func(*expr.Expr) bool) {
	const key = "Dropped Conditions"
	var dropped list
	if last := len(it.details) - 1; last >= 0 && it.details[last].key == key {
		dropped, it.details = it.details[last].value.(list), it.details[:last]
	}
	d.notes.dropped = slices.DeleteFunc(d.notes.dropped, func(cond *expr.Expr) bool {
		if !belongs(cond) {
			return false
		}
		dropped = append(dropped, d.Expr(cond))
		return true
	})
	it.addList(key, dropped)
}
