package steering

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/winnowdb/winnow/optimizer/rules"
)

const (
	inputBuckets, templateBuckets = 4, 8
	// confidentRatio is the predicted ratio below which the model's choice is taken.
	confidentRatio = 0.88
)

// featuresOf describes a query by the sizes of its tables and by its default plan.
func featuresOf(base Plan, inputs []Input) []float64 {
	sizes := make([]float64, inputBuckets)
	for _, in := range inputs {
		sizes[in.Table>>32%inputBuckets] += math.Log1p(in.Rows)
	}
	return append(sizes, base.Features()...)
}

// model predicts the logarithm of a configuration's ratio on a query of its group.
type model struct {
	// Rules names the inputs that say how the configuration differs from the default.
	Rules   []string
	Network *network
}

// input joins the features of a query, its template and a configuration. Planning every candidate
// would take too long, so a plan's cost is the default's, with the ratio that the trials saw.
func (m *model) input(g *group, template uint64, features []float64, config rules.Config) []float64 {
	x := make([]float64, templateBuckets+len(m.Rules), templateBuckets+len(m.Rules)+len(features)+1)
	x[template>>32%templateBuckets] = 1
	for _, name := range config.Flipped().Names() {
		if i, ok := slices.BinarySearch(m.Rules, name); ok {
			x[templateBuckets+i] = 1
		}
	}
	var costs []float64
	for _, p := range g.pointsFor(template) {
		if trial := p.Trials[config]; trial.CostRatio > 0 {
			costs = append(costs, math.Log(trial.CostRatio))
		}
	}
	return append(append(x, features...), average(costs))
}

// pointsFor returns the template's own points, or all if it has none.
func (g *group) pointsFor(template uint64) []point {
	if own := slices.DeleteFunc(slices.Clone(g.points), func(p point) bool { return p.Template != template }); len(own) > 0 {
		return own
	}
	return g.points
}

// predict returns the candidate that is expected to win by most. A network can be sure and
// wrong, so a candidate counts only if it lost on none of the measured queries nearest to this one.
func (g *group) predict(id Identity, features []float64, candidates []rules.Config, m Metric) (best rules.Config, ok bool) {
	near, least := nearest(g.pointsFor(id.Template), features), math.Log(confidentRatio)
	for _, config := range candidates {
		if len(near) == 0 || slices.ContainsFunc(near, func(p point) bool { return p.ratio(config, m) > lossRatio }) {
			continue
		}
		if predicted := g.model.Network.predict(g.model.input(g, id.Template, features, config)); predicted < least {
			best, least, ok = config, predicted, true
		}
	}
	return best, ok
}

// nearest returns the points that are about as near to the features as the nearest is.
func nearest(points []point, features []float64) (near []point) {
	const reach, same = 1.5, 0.3
	distances := make([]float64, len(points))
	for i, p := range points {
		if distances[i] = math.Inf(1); len(p.Features) == len(features) {
			distances[i] = floats.Distance(p.Features, features, 2)
		}
	}
	for i, p := range points {
		if distances[i] <= reach*slices.Min(distances)+same {
			near = append(near, p)
		}
	}
	return near
}

// examples returns an untrained model for the group, and what to train it on.
func (g *group) examples(metric Metric) (m *model, inputs [][]float64, targets []float64) {
	var flipped rules.Set
	for _, config := range g.candidates {
		flipped |= config.Flipped()
	}
	m = &model{Rules: slices.Sorted(slices.Values(flipped.Names()))}
	for _, p := range g.points {
		for _, config := range g.candidates {
			if trial, ok := p.Trials[config]; ok {
				inputs, targets = append(inputs, m.input(g, p.Template, p.Features, config)), append(targets, math.Log(trial.Ratio(metric)))
			}
		}
	}
	return m, inputs, targets
}

// train fits the models of the groups that have new trials. One that is not reached has none, and reuses its best configuration.
func (t *tuner) train(ctx context.Context) {
	for _, key := range slices.SortedFunc(maps.Keys(t.changed), func(x, y groupKey) int { return cmp.Compare(x.signature, y.signature) }) {
		var g *group
		var m *model
		var inputs [][]float64
		var targets []float64
		t.locked(func() {
			g = cmp.Or(t.advisor.groups[key], &group{})
			g.model = nil
			m, inputs, targets = g.examples(key.metric)
		})
		if m.Network = fit(ctx, inputs, targets); m.Network != nil {
			t.locked(func() { g.model = m })
		}
	}
}
