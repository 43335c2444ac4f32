package steering

import (
	"context"
	"math"

	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/optimizer/rules"
)

// Planner plans one query, with its parameters, under any configuration.
type Planner interface {
	Plan(ctx context.Context, config rules.Config, observed cost.Observed) (Plan, error)
	Inputs(ctx context.Context) []Input
}

// Plan is a physical plan. All but Result and Signature take some work.
type Plan interface {
	Result() *optimizer.Result
	Signature() rules.Set
	// Fingerprints returns a hash of the whole plan, and one of its operators without their expressions.
	Fingerprints() (whole, skeleton uint64)
	// Cost is in microseconds. It is by the same estimates whatever the configuration, so that plans compare.
	Cost(observed cost.Observed) float64
	// Features describes the operators by numbers, as many for every plan, each a logarithm.
	Features() []float64
}

// NewPlanner returns the planner of a bound query. The configuration and counts in opts do not matter.
func NewPlanner(bound *plan.Query, opts optimizer.Options) Planner { return &planner{bound, opts} }

type planner struct {
	bound *plan.Query
	opts  optimizer.Options
}

func (p *planner) Inputs(ctx context.Context) []Input { return inputsOf(ctx, p.bound) }

func (p *planner) Plan(ctx context.Context, config rules.Config, observed cost.Observed) (Plan, error) {
	opts := p.opts
	opts.Config, opts.Observed = config, observed
	result, err := optimizer.Optimize(ctx, p.bound, opts)
	if err != nil {
		return nil, err
	}
	return &physical{result, func() *cost.Estimator { return cost.NewEstimator(ctx, opts.Env, result.Query.Meta, true) }}, nil
}

type physical struct {
	result       *optimizer.Result
	newEstimator func() *cost.Estimator
}

func (p *physical) Result() *optimizer.Result { return p.result }
func (p *physical) Signature() rules.Set      { return p.result.Signature }

func (p *physical) Fingerprints() (whole, skeleton uint64) {
	var h hash
	plan.Walk(p.result.Query.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Project, *plan.Filter:
			return
		case *plan.Scan:
			h = h.text(n.Alias).word(uint64(len(n.Live)))
		case *plan.Join:
			h = h.word(uint64(n.Kind)).flag(n.Hashed()).flag(n.Merged).flag(n.Indexed)
		}
		h = h.word(uint64(kindOf(n)))
	})
	return uint64(hash(0).text(plan.Format(p.result.Query.Root, p.result.Query.Meta))), uint64(h)
}

func (p *physical) Cost(observed cost.Observed) float64 {
	e := p.newEstimator()
	e.Trust(observed)
	return e.Filtered(p.result.Query.Root) / 1000
}

// operatorKind sorts nodes for features and hashes.
type operatorKind uint8

const (
	scanKind operatorKind = iota
	joinKind
	groupKind
	sortKind
	filterKind
	otherKind
	kindCount
)

func kindOf(n plan.Node) operatorKind {
	switch n.(type) {
	case *plan.Scan:
		return scanKind
	case *plan.Join, *plan.Apply:
		return joinKind
	case *plan.Aggregate, *plan.GroupingSets:
		return groupKind
	case *plan.Sort, *plan.Window:
		return sortKind
	case *plan.Filter:
		return filterKind
	}
	return otherKind
}

// Features are the plan's cost, the count and the rows of each kind of operator, and the rows of each scan, in buckets by its alias.
func (p *physical) Features() []float64 {
	const scanBuckets = 16
	var counts, rows [kindCount]float64
	var scans [scanBuckets]float64
	root := p.result.Query.Root
	plan.Walk(root, func(n plan.Node) {
		kind, estimate := kindOf(n), p.result.Estimate(n).Rows
		counts[kind], rows[kind] = counts[kind]+1, rows[kind]+estimate
		if scan, ok := n.(*plan.Scan); ok {
			scans[hash(0).text(scan.Alias)>>32%scanBuckets] += math.Log1p(estimate)
		}
	})
	features := append([]float64{math.Log1p(p.result.Estimate(root).Cost)}, scans[:]...)
	for kind := range kindCount {
		features = append(features, math.Log1p(counts[kind]), math.Log1p(rows[kind]))
	}
	return features
}
