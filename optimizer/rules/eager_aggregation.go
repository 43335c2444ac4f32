package rules

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// eagerMargin is the share of the present cost that two groupings must come under, since the number of groups is a rough guess.
const eagerMargin = 0.75

// eager is a grouping whose calls can be computed in two steps.
type eager struct {
	*planner
	keys  []expr.ColID
	sets  float64
	calls []plan.AggregateCall
	// args holds the columns that the calls read, and input is the joins below the grouping.
	args  expr.ColSet
	input plan.Node
}

// spot is a node below the joins at which to group first.
type spot struct {
	node plan.Node
	// keys holds its columns that are read above it, other than by the calls.
	keys []expr.ColID
	// joins counts the joins above it, and padded says that one of them may put NULLs in its place.
	joins  int
	padded bool
}

// aggregateEagerly groups the rows that an aggregate's arguments come from before they are joined to the rest. A
// join that repeats such a group repeats its partial result, just as it would have repeated each of its rows.
func (p *planner) aggregateEagerly(n plan.Node) plan.Node {
	e := eager{planner: p, sets: 1}
	switch n := n.(type) {
	case *plan.Aggregate:
		e.keys, e.calls, e.input = n.Keys, n.Calls, n.Input
	case *plan.GroupingSets:
		e.keys, e.calls, e.input, e.sets = n.Keys, n.Calls, n.Input, float64(len(n.Sets))
	case *plan.SetOp:
		return p.distinctEagerly(n)
	default:
		return n
	}
	keyDefs, ok := e.resolve()
	if !ok || e.sets == 1 && !overJoin(e.input) {
		return n
	}
	read := expr.SetOf(e.keys...)
	for _, def := range keyDefs {
		def.AddColumns(&read)
	}
	spots := e.spots(spot{node: e.input}, read)
	at, ok := e.cheapest(n, spots)
	forced := !ok && len(spots) > 0 && p.on(forceEagerGrouping)
	if forced {
		at = e.fewestGroups(spots)
	} else if !ok {
		return n
	}
	s := splitter{planner: p, padded: at.padded, results: substitution{}}
	if !all(e.calls, s.split) {
		return n
	}
	p.fire(eagerAggregation)
	if forced {
		p.fire(forceEagerGrouping)
	}
	input := p.define(replaceNode(e.input, at.node, &plan.Aggregate{Input: at.node, Keys: at.keys, Calls: s.partial}), keyDefs, nil)
	final := plan.WithInputs(n, input)
	switch final := final.(type) {
	case *plan.Aggregate:
		final.Calls = s.final
	case *plan.GroupingSets:
		final.Calls = s.final
	}
	return p.define(final, s.results, nil)
}

// distinctEagerly does the same for the branches of INTERSECT and EXCEPT, to which repeated rows make no difference.
func (p *planner) distinctEagerly(n *plan.SetOp) plan.Node {
	if n.Kind != plan.Intersect && n.Kind != plan.Except {
		return n
	}
	return plan.MapInputs(n, func(branch plan.Node) plan.Node {
		distinct := &plan.Aggregate{Input: branch, Keys: slices.Collect(expr.SetOf(n.BranchCols[slices.Index(n.Branches, branch)]...).All())}
		if grouped := p.aggregateEagerly(distinct); grouped != plan.Node(distinct) {
			return grouped.Inputs()[0]
		}
		return branch
	})
}

// resolve looks through a projection below the grouping, and returns the keys that it computes.
func (e *eager) resolve() (keyDefs substitution, ok bool) {
	keyDefs = substitution{}
	var defs substitution
	if project, ok := e.input.(*plan.Project); ok && !volatileHere(project) {
		e.input, defs = project.Input, definitions(project)
		for _, id := range e.keys {
			if defs[id] != nil {
				keyDefs[id] = defs[id]
			}
		}
	}
	resolved := plan.MapExprs(&plan.Aggregate{Calls: e.calls}, func(arg *expr.Expr) *expr.Expr { return arg.Substitute(defs) })
	e.calls = resolved.(*plan.Aggregate).Calls
	addReads(resolved, &e.args)
	// The arguments will meet rows that the joins drop.
	return keyDefs, !anyExpr(resolved, func(arg *expr.Expr) bool { return !movable(arg) }) && all(e.calls, splittable)
}

func splittable(call plan.AggregateCall) bool {
	if call.Distinct || call.Order != nil {
		return false
	}
	switch call.Func.Name {
	case "count", "min", "max":
		return true
	case "sum", "avg":
		return constraints.IsInteger(call.Args[0].Type) || call.Args[0].Type.OID == types.OIDNumeric
	}
	return false
}

// spots lists at and the places below it that offer all the arguments, given the columns read above it.
func (e *eager) spots(at spot, read expr.ColSet) []spot {
	cols := outputs(at.node)
	if !e.args.SubsetOf(cols) || at.padded && !all(e.calls, func(c plan.AggregateCall) bool { return skipsPadding(c, cols) }) {
		return nil
	}
	var spots []spot
	at.keys = keep(at.node.Output(), read.Has)
	if len(at.keys) > 0 && (at.joins > 0 || e.sets > 1) && all(at.keys, func(id expr.ColID) bool { return constraints.EqualIsSame(e.meta.Column(id).Type) }) {
		spots = append(spots, at)
	}
	if volatileHere(at.node) {
		return spots
	}
	read = read.Clone()
	addReads(at.node, &read)
	switch n := at.node.(type) {
	case *plan.Filter:
		return append(spots, e.spots(spot{node: n.Input, joins: at.joins, padded: at.padded}, read)...)
	case *plan.Join:
		kind, driver, other := n.Kind, n.Left, n.Right
		if kind.DrivenByRight() {
			kind, driver, other = kind.Mirror(), other, driver
		}
		if kind != plan.FullJoin {
			spots = append(spots, e.spots(spot{node: driver, joins: at.joins + 1, padded: at.padded}, read)...)
		}
		if kind == plan.InnerJoin || kind == plan.LeftJoin {
			spots = append(spots, e.spots(spot{node: other, joins: at.joins + 1, padded: at.padded || kind == plan.LeftJoin}, read)...)
		}
	}
	return spots
}

// skipsPadding reports whether a call is count(*), or ignores a row whose cols are all NULL.
func skipsPadding(call plan.AggregateCall, cols expr.ColSet) bool {
	if len(call.Args) == 0 {
		return call.Filter == nil
	}
	return constraints.StrictIn(call.Args[0]).Intersects(cols)
}

// cheapest returns the spot that saves most, if any saves enough.
func (e *eager) cheapest(grouping plan.Node, spots []spot) (best spot, ok bool) {
	// Few rows are not worth a second grouping.
	if len(spots) == 0 || e.estimator.Of(e.input).Rows < vector.BatchRows {
		return best, false
	}
	joined, result := e.estimator.Of(e.input), e.estimator.Of(grouping)
	calls := float64(len(e.calls))
	weight := e.estimator.Weight(e.estimator.Of(grouping.Inputs()[0]), e.keys) + calls
	saved := 0.0
	for _, at := range spots {
		in := e.estimator.Of(at.node)
		groups := e.estimator.Groups(in, at.keys)
		// Runtime filters spare the first grouping the rows that the joins would drop.
		share := 1.0
		if e.on(runtimeFilters) {
			share = min(1, joined.Rows/in.Rows)
		}
		above := func(rows float64) float64 {
			passing := cost.Side{Rows: rows, Weight: weight}
			return cost.Grouping(e.sets*rows, min(result.Rows, e.sets*rows), weight) + float64(at.joins)*cost.Join(passing, cost.Side{}, passing, true)
		}
		first := cost.Grouping(in.Rows*share, groups*share, e.estimator.Weight(in, at.keys)+calls)
		if saving := eagerMargin*above(joined.Rows) - first - above(joined.Rows*groups/in.Rows); saving > saved && 2*groups <= in.Rows {
			best, saved, ok = at, saving, true
		}
	}
	return best, ok
}

// fewestGroups returns the spot whose grouping is expected to keep the least share of its rows, and of equals the lowest.
func (e *eager) fewestGroups(spots []spot) (best spot) {
	const nearlyUnique = 0.8
	least := math.Inf(1)
	for _, at := range spots {
		in := e.estimator.Of(at.node)
		share := e.estimator.Groups(in, at.keys) / in.Rows
		// Several keys may go together far more than is expected, but not if one is unique by itself.
		if slices.ContainsFunc(at.keys, func(id expr.ColID) bool { return e.estimator.Groups(in, []expr.ColID{id}) > nearlyUnique*in.Rows }) {
			share++
		}
		if share <= least {
			best, least = at, share
		}
	}
	return best
}

func replaceNode(n, old, replacement plan.Node) plan.Node {
	if n == old {
		return replacement
	}
	return plan.MapInputs(n, func(in plan.Node) plan.Node { return replaceNode(in, old, replacement) })
}

// splitter makes, of each call, partial ones, final ones that combine those, and an expression for its result.
type splitter struct {
	*planner
	padded         bool
	partial, final []plan.AggregateCall
	results        substitution
}

func (s *splitter) split(call plan.AggregateCall) bool {
	t := s.meta.Column(call.Col).Type
	var result *expr.Expr
	switch name := call.Func.Name; name {
	case "min", "max", "sum":
		result = s.twoSteps(name, name, call)
	case "count":
		if result = castTo(s.twoSteps(name, "sum", call), t); result != nil {
			result = coalesce(result, expr.Const(t, types.IntValue(0)))
		}
	case "avg":
		// Where the count is 0 the sum is NULL, and so is the quotient.
		sum, count := castTo(s.twoSteps("sum", "sum", call), t), castTo(s.twoSteps("count", "sum", call), t)
		if divide, err := function.ResolveOperator("/", []types.Type{t, t}); err == nil && sum != nil && count != nil {
			result = expr.Call(divide.Func, t, sum, count)
		}
	}
	s.results[call.Col] = castTo(result, t)
	return s.results[call.Col] != nil
}

// twoSteps returns the column of second over first over the call's arguments, or nil if there are no such functions.
func (s *splitter) twoSteps(first, second string, call plan.AggregateCall) *expr.Expr {
	partial := s.add(&s.partial, first, call.Args, call.Filter)
	if partial == nil {
		return nil
	}
	if s.padded && len(call.Args) == 0 {
		partial = coalesce(partial, expr.Const(partial.Type, types.IntValue(1)))
	}
	return s.add(&s.final, second, []*expr.Expr{partial}, nil)
}

func (s *splitter) add(calls *[]plan.AggregateCall, name string, args []*expr.Expr, filter *expr.Expr) *expr.Expr {
	match, err := function.Resolve(name, mapEach(args, func(e *expr.Expr) types.Type { return e.Type }))
	if err != nil || !slices.EqualFunc(match.Args, args, func(t types.Type, arg *expr.Expr) bool { return t.OID == arg.Type.OID }) {
		return nil
	}
	col := s.meta.NewColumn(plan.Column{Name: name, Type: match.Result})
	*calls = append(*calls, plan.AggregateCall{Col: col, Func: match.Func, Args: args, Filter: filter})
	return s.meta.Ref(col)
}

// castTo returns e as type t, or nil if it cannot be or e is nil.
func castTo(e *expr.Expr, t types.Type) *expr.Expr {
	if e == nil || e.Type.OID == t.OID {
		return e
	}
	if cast, ok := function.FindCast(e.Type, t, function.Explicit); ok {
		return expr.Call(cast, t, e)
	}
	return nil
}
