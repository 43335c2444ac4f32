package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// longWith is the number of WITH queries from which a walk of the plan for each costs more than it should.
const longWith = 32

// inlineLongWiths does inlineCTE's work on long WITH lists, as generated SQL has them, with
// one walk for all the queries that are plainly safe to inline. It leaves the rest to inlineCTE.
func (p *planner) inlineLongWiths(n plan.Node, needed expr.ColSet) plan.Node {
	var list []*plan.With
	body := n
	for with, ok := n.(*plan.With); ok; with, ok = body.(*plan.With) {
		list, body = append(list, with), with.Body
	}
	if len(list) < longWith {
		return plan.MapInputs(n, func(in plan.Node) plan.Node { return p.inlineLongWiths(in, needed) })
	}
	scans := map[int]int{}
	plan.Walk(n, func(n plan.Node) {
		if scan, ok := n.(*plan.CTEScan); ok {
			scans[scan.Serial]++
		}
	})
	inlined := map[int]*plan.With{}
	replace := everywhere(eachNode(func(n plan.Node) plan.Node {
		if scan, ok := n.(*plan.CTEScan); ok && inlined[scan.Serial] != nil {
			return p.inPlaceOf(scan, inlined[scan.Serial].Def, inlined[scan.Serial].DefCols)
		}
		return n
	}))
	var kept []*plan.With
	for _, original := range list {
		with := *original
		// The queries already inlined into it are neither volatile nor correlated, so need no second look.
		safe := scans[with.Serial] == 1 && !with.Materialized && !plan.Volatile(with.Def) && freeColumns(with.Def).Empty()
		if with.Def = replace(p.inlineLongWiths(with.Def, needed), needed); safe {
			inlined[with.Serial] = &with
			p.fire(inlineCTEs)
		} else {
			kept = append(kept, &with)
		}
	}
	body = replace(p.inlineLongWiths(body, needed), needed)
	for _, with := range slices.Backward(kept) {
		with.Body, body = body, with
	}
	return body
}
