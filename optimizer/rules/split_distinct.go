package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// splitDistinct turns calls with DISTINCT on one argument into a grouping by that argument below the
// aggregate. That grouping is merged in parallel and can spill, which a call's own set of values cannot.
func (p *planner) splitDistinct(n plan.Node) plan.Node {
	a, ok := n.(*plan.Aggregate)
	if !ok {
		return n
	}
	first := slices.IndexFunc(a.Calls, func(call plan.AggregateCall) bool { return call.Distinct })
	if first < 0 || len(a.Calls[first].Args) != 1 || !copyable(a.Calls[first].Args[0]) {
		return n
	}
	arg := a.Calls[first].Args[0]
	input, value := a.Input, arg
	if arg.Op != expr.OpColumn || !outputs(input).Has(arg.Col) {
		input, value = p.compute(input, "distinct", arg)
	}
	s := splitter{planner: p, results: substitution{}}
	for _, call := range a.Calls {
		// The calls that list their values do so in order.
		plain := call.Filter == nil && call.Order == nil && p.meta.Column(call.Col).Type.Layout() != types.LayoutBytes
		if call.Distinct && plain && len(call.Args) == 1 && call.Args[0].Equal(arg) {
			s.final = append(s.final, plan.AggregateCall{Col: call.Col, Func: call.Func, Args: []*expr.Expr{value}})
		} else if !splittable(call) || !s.split(call) {
			return n
		}
	}
	p.fire(splitDistinct)
	keys := a.Keys
	if !slices.Contains(keys, value.Col) {
		keys = append(slices.Clip(keys), value.Col)
	}
	below := &plan.Aggregate{Input: input, Keys: keys, Calls: s.partial}
	return p.define(&plan.Aggregate{Input: below, Keys: a.Keys, Calls: s.final}, s.results, nil)
}
