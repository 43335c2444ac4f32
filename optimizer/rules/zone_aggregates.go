package rules

import (
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
)

// aggregateZones lets count, min and max over a whole scan take what they can from its zone maps.
func (p *planner) aggregateZones(n plan.Node) plan.Node {
	a, ok := n.(*plan.Aggregate)
	if !ok || len(a.Keys) > 0 {
		return n
	}
	input := a.Input
	if project, ok := input.(*plan.Project); ok && onlyPicks(project) {
		input = project.Input
	}
	scan, ok := input.(*plan.Scan)
	if !ok || !all(a.Calls, func(call plan.AggregateCall) bool {
		plain := all(call.Args, func(arg *expr.Expr) bool { return isTrivial(arg) && arg.Columns().SubsetOf(outputs(scan)) })
		name := call.Func.Name
		return plain && call.Filter == nil && !call.Distinct && call.Order == nil && (name == "count" || name == "min" || name == "max")
	}) {
		return n
	}
	p.fire(zoneAggregates)
	return &plan.Aggregate{Input: scan, Calls: a.Calls, FromZones: true}
}
