package rules

import (
	"context"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// planner is the state of one statement's planning.
type planner struct {
	ctx       context.Context
	env       function.Env
	params    []types.Value
	config    Config
	meta      *plan.Metadata
	estimator *cost.Estimator
	fired     Set
	notes     Notes
	// unnested holds the serials of the subqueries whose plans have become part of another.
	unnested map[int]bool
}

// Notes lists, for EXPLAIN, the conditions that infer_filters added and those that prune_filters took away.
type Notes struct{ Inferred, Dropped []*expr.Expr }

// Outcome is a physical plan, the rules that contributed to it, and the estimator that they used.
type Outcome struct {
	Query     *plan.Query
	Signature Set
	Notes     Notes
	Estimator *cost.Estimator
}

// pass rewrites the plan of the statement or of one subquery, of whose columns only needed are read.
type pass func(root plan.Node, needed expr.ColSet) plan.Node

// Run plans q. If ctx ends, it stops early and the plan is not to be used.
func Run(ctx context.Context, q *plan.Query, env function.Env, params []types.Value, config Config, observed cost.Observed) Outcome {
	p := &planner{ctx: ctx, env: env, params: params, config: config, meta: q.Meta.Clone(), unnested: map[int]bool{}}
	p.estimator = cost.NewEstimator(ctx, env, p.meta, p.on(sampleEstimates))
	if p.on(observedRows) {
		p.estimator.Trust(observed)
	}
	var results expr.ColSet
	for _, result := range q.Results {
		results.Add(result.ID)
	}
	root := q.Root
	for _, step := range p.steps() {
		if ctx.Err() == nil {
			root = step(root, results)
		}
	}
	if p.estimator.Sampled() {
		p.fire(sampleEstimates)
	}
	if p.estimator.Corrected() {
		p.fire(observedRows)
	}
	return Outcome{&plan.Query{Root: root, Results: q.Results, Meta: p.meta, Params: q.Params}, p.fired, p.notes, p.estimator}
}

// steps is the order of the rules. Those that are not named here act within one of these.
func (p *planner) steps() []pass {
	return []pass{
		p.when(topN, everywhere(eachNode(p.postponeSelectList))),
		everywhere(eachNode(p.normalize)),
		p.when(inlineCTEs, everywhere(p.inlineLongWiths)),
		everywhere(eachNode(p.inlineCTE)),
		// Decorrelation wants filters where they were written, and inner subqueries done first.
		p.when(decorrelate, everywhere(eachNode(p.decorrelate))),
		p.when(mergeProjections, everywhere(eachNode(p.mergeProjections))),
		everywhere(eachNode(p.normalize)),
		p.when(inferFilters, everywhere(p.reduceOuterJoins)),
		p.when(pushFilters, everywhere(p.pushFilters)),
		p.when(pruneColumns, p.pruneColumns),
		p.when(mergeProjections, everywhere(eachNode(p.mergeProjections))),
		p.when(inferFilters, everywhere(p.inferFilters)),
		p.when(pruneFilters, everywhere(p.pruneFilters)),
		p.when(shareSubplans, p.shareSubplans),

		p.planJoins,
		p.when(orToUnion, everywhere(eachNode(p.uniteOr))),
		p.when(eagerAggregation, everywhere(eachNode(p.aggregateEagerly))),
		p.when(semiJoinReduction, everywhere(eachNode(p.reduceBySemiJoin))),
		p.when(predicateTransfer, everywhere(eachNode(p.transferPredicates))),
		p.when(splitDistinct, everywhere(eachNode(p.splitDistinct))),
		everywhere(eachNode(p.implement)),
		p.when(runtimeFilters, everywhere(p.placeRuntimeFilters)),
		p.when(pruneColumns, p.narrowColumns),
		p.when(indexScan, everywhere(eachNode(p.useIndex))),
		p.when(indexScan, everywhere(eachNode(p.joinByIndex))),
		p.when(lateMaterialization, everywhere(eachNode(p.materializePage))),
		p.when(lateMaterialization, everywhere(eachNode(p.materializeLate))),
		everywhere(eachNode(p.informScans)),
		p.when(zoneAggregates, everywhere(eachNode(p.aggregateZones))),
		p.when(zoneMapPruning, everywhere(eachNode(p.pruneByZones))),
	}
}

func (p *planner) on(r id) bool { return p.config.on(r) }

// fire puts r in the signature.
func (p *planner) fire(r id) { p.fired.add(r) }

func (p *planner) when(r id, step pass) pass {
	if p.on(r) {
		return step
	}
	return func(root plan.Node, _ expr.ColSet) plan.Node { return root }
}

// eachNode returns the pass that applies f to every node, inputs first.
func eachNode(f func(plan.Node) plan.Node) pass {
	return func(root plan.Node, _ expr.ColSet) plan.Node { return plan.Rewrite(root, f) }
}

// everywhere returns the pass that applies step to each subquery, the innermost first, and then to the plan itself.
func everywhere(step pass) pass {
	return func(root plan.Node, needed expr.ColSet) plan.Node {
		var subqueries *subqueryMapper
		whole := func(root plan.Node, needed expr.ColSet) plan.Node {
			return step(plan.Rewrite(root, subqueries.within), needed)
		}
		subqueries = newSubqueryMapper(whole)
		return whole(root, needed)
	}
}

// subqueryMapper applies a pass to the plans of subqueries. One that several expressions share stays shared, and so runs once.
type subqueryMapper struct {
	step pass
	done map[*plan.Subquery]*plan.Subquery
}

func newSubqueryMapper(step pass) *subqueryMapper {
	return &subqueryMapper{step, map[*plan.Subquery]*plan.Subquery{}}
}

// within maps the subqueries in n's own expressions.
func (m *subqueryMapper) within(n plan.Node) plan.Node { return plan.MapSubqueries(n, m.one) }

func (m *subqueryMapper) one(e *expr.Expr) *expr.Expr {
	if e.Op != expr.OpSubquery {
		return e
	}
	old := plan.SubqueryOf(e)
	if m.done[old] == nil {
		sub, needed := *old, expr.SetOf(old.Result)
		if sub.Test != nil {
			sub.Test.AddColumns(&needed)
			sub.Test = sub.Test.Rewrite(m.one)
		}
		sub.Root, m.done[old] = m.step(sub.Root, needed), old
		if sub.Root != old.Root || sub.Test != old.Test {
			m.done[old] = &sub
		}
	}
	if m.done[old] == old {
		return e
	}
	return plan.WithSubquery(e, m.done[old])
}
