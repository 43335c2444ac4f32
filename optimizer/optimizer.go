// Package optimizer turns a bound query into a physical plan. The result depends only on the
// query, its parameters, the statistics and the configuration. Read this file, then rules/run.go.
package optimizer

import (
	"context"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// Options is how one statement is planned.
type Options struct {
	Env function.Env
	// Params, if not nil, holds the values of $1, $2 and so on, which are planned as constants.
	Params []types.Value
	Config rules.Config
	// Observed is what the rule observed_rows trusts.
	Observed cost.Observed
}

// Result is a physical plan. Stable functions are folded into it, so it serves one statement only.
type Result struct {
	Query *plan.Query
	// Signature holds the rules that contributed to the plan.
	Signature rules.Set
	Notes     rules.Notes

	env       function.Env
	estimator *cost.Estimator
}

// Estimate is what the planner expects of one run of a node, runtime filters aside.
type Estimate struct {
	Rows float64
	// Cost is the CPU time of the node and those below it, in microseconds.
	Cost float64
	// Width is the mean size of a row in bytes.
	Width float64
}

// Optimize plans q, which it leaves unchanged.
func Optimize(ctx context.Context, q *plan.Query, opts Options) (_ *Result, err error) {
	defer pgerror.Recover(&err)
	out := rules.Run(ctx, q, opts.Env, opts.Params, opts.Config, opts.Observed)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return &Result{Query: out.Query, Signature: out.Signature, Notes: out.Notes, env: opts.Env, estimator: out.Estimator}, nil
}

// Estimate returns the estimate of one of the plan's nodes. It is worked out when asked for, so
// that a plan with no choice to make reads no statistics. One goroutine may call it at a time.
func (r *Result) Estimate(n plan.Node) Estimate {
	r.estimator.Of(r.Query.Root) // Tells it about the CTEs that n may read.
	e := r.estimator.Of(n)
	return Estimate{Rows: e.Rows, Cost: e.Cost / 1000, Width: r.estimator.Width(n)}
}

// Constraints returns what is known of the rows of each of the plan's nodes.
func (r *Result) Constraints() map[plan.Node]constraints.Summary {
	known := map[plan.Node]constraints.Summary{}
	deriver := constraints.NewDeriver(r.env, r.Query.Meta)
	plan.Walk(r.Query.Root, func(root plan.Node) {
		// This reaches the roots of subqueries too.
		if _, done := known[root]; !done {
			deriver.Walk(root, func(n plan.Node, s *constraints.Set) { known[n] = s.Summary(n.Output()) })
		}
	})
	return known
}
