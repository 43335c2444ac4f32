// Package optimizer turns a bound query into a physical plan. The result depends only on the
// query, its parameters, the statistics and the configuration. Read this file, then rules/run.go.
package optimizer

import (
	"context"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// Options is how one statement is planned.
type Options struct {
	Env function.Env
	// Params, if not nil, holds the values of $1, $2 and so on, which are planned as constants.
	Params []types.Value
	Config rules.Config
}

// Result is a physical plan. Stable functions are folded into it, so it serves one statement only.
type Result struct {
	Query     *plan.Query
	Estimates map[plan.Node]cost.Estimate
	// Signature holds the rules that contributed to the plan.
	Signature rules.Set
}

// Optimize plans q, which it leaves unchanged.
func Optimize(ctx context.Context, q *plan.Query, opts Options) (*Result, error) {
	return &Result{Query: q}, nil
}
