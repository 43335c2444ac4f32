package steering

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/rules"
)

const (
	maxConfigurations = 1000
	// hopelessCost is how many times the default's cost a plan may have and still be run.
	hopelessCost = 50
)

var (
	offByDefault = rules.InCategory(rules.OffByDefault)
	switchable   = []rules.Set{rules.InCategory(rules.Implementation), rules.InCategory(rules.OnByDefault), offByDefault}
)

// allBut returns the configuration in which every rule is on, except those.
func allBut(off rules.Set) rules.Config { return rules.Flipping(off ^ offByDefault) }

// alternative is a plan other than the default, with the simplest configuration that is known to give it.
type alternative struct {
	// config leaves off the rules that were on to no effect.
	config          rules.Config
	whole, skeleton uint64
	cost            float64
}

// search looks for the plans that one query can have.
type search struct {
	ctx      context.Context
	planner  Planner
	observed cost.Observed

	base alternative
	// span is the rules that can change the plan.
	span  rules.Set
	tried map[rules.Config]bool
	// found is keyed by the plan's fingerprint.
	found map[uint64]*alternative
}

func newSearch(ctx context.Context, planner Planner, base Plan, observed cost.Observed) *search {
	s := &search{ctx: ctx, planner: planner, observed: observed, tried: map[rules.Config]bool{}, found: map[uint64]*alternative{}}
	s.base.whole, s.base.skeleton = base.Fingerprints()
	s.base.cost = max(base.Cost(observed), 1)
	s.findSpan(base.Signature())
	return s
}

// findSpan starts with all rules on, switches off those that contribute, and plans again until no new one does.
func (s *search) findSpan(byDefault rules.Set) {
	required := rules.InCategory(rules.Required)
	for {
		fresh := s.signature(allBut(s.span)) &^ s.span &^ required
		if fresh == 0 {
			break
		}
		s.span |= fresh
	}
	// That misses a rule which acts within one that went off in an earlier round.
	for rule := range (offByDefault &^ s.span).Each() {
		s.span |= s.signature(rules.Flipping(rule)) & rule
	}
	s.span |= byDefault &^ required
}

func (s *search) signature(config rules.Config) rules.Set {
	if p, err := s.planner.Plan(s.ctx, config, s.observed); err == nil {
		return p.Signature()
	}
	return 0
}

// try plans with those rules of the span off, and all others on.
func (s *search) try(off rules.Set) {
	config := allBut(off)
	if s.tried[config] || s.ctx.Err() != nil {
		return
	}
	s.tried[config] = true
	p, err := s.planner.Plan(s.ctx, config, s.observed)
	if err != nil {
		return
	}
	whole, skeleton := p.Fingerprints()
	config = rules.Flipping(config.Disabled() | config.Enabled()&p.Signature())
	switch known := s.found[whole]; {
	case whole == s.base.whole:
	case known == nil:
		s.found[whole] = &alternative{config, whole, skeleton, p.Cost(s.observed)}
	case config.Flipped().Len() < known.config.Flipped().Len():
		known.config = config
	}
}

// trySingles flips each rule of the span alone.
func (s *search) trySingles() {
	for rule := range s.span.Each() {
		s.try(s.span&offByDefault ^ rule)
	}
}

// trySamples draws each category's rules on its own, until there are enough configurations or more says to stop.
// Most rules are as they are by default for good reason, so a draw flips each with a chance that leaves few flipped.
func (s *search) trySamples(seed uint64, more func() bool) {
	random := rand.New(rand.NewPCG(seed, s.base.whole))
	for draws := 0; draws < 4*maxConfigurations && len(s.tried) < maxConfigurations && more(); draws++ {
		var flipped rules.Set
		for _, category := range switchable {
			within := s.span & category
			chance := min(0.5, random.ExpFloat64()/float64(max(within.Len(), 1)))
			if category == offByDefault {
				chance = random.Float64() / 2
			}
			for rule := range within.Each() {
				if random.Float64() < chance {
					flipped |= rule
				}
			}
		}
		s.try(s.span&offByDefault ^ flipped)
	}
}

// flipPenalty counts against a configuration for each rule that it flips. What a flip costs is often
// beyond the estimates and the samples, so of two that look alike the simpler is safer.
const flipPenalty = 0.03

func penalized(measure float64, c rules.Config) float64 {
	return measure * (1 + flipPenalty*float64(c.Flipped().Len()))
}

// cheapest returns the configurations of up to n plans, leaving out those that skip knows. Many
// plans differ only in an expression and cost the same, so those with operators of their own come first.
func (s *search) cheapest(n int, skip func(rules.Config) bool) []rules.Config {
	all := slices.SortedFunc(maps.Values(s.found), func(x, y *alternative) int {
		return cmp.Or(cmp.Compare(penalized(x.cost, x.config), penalized(y.cost, y.config)), compareConfigs(x.config, y.config))
	})
	var distinct, variants []*alternative
	seen := map[uint64]bool{s.base.skeleton: true}
	for _, x := range all {
		switch {
		case x.cost > hopelessCost*s.base.cost || x.config == rules.Config{} || skip != nil && skip(x.config):
		case seen[x.skeleton]:
			variants = append(variants, x)
		default:
			distinct = append(distinct, x)
		}
		seen[x.skeleton] = true
	}
	// A fifth of the places are kept for the variants.
	distinct = varied(distinct, n-min(len(variants), n/5))
	var configs []rules.Config
	for _, x := range slices.Concat(distinct, varied(variants, n-len(distinct))) {
		if config := s.simplest(x); skip == nil || !skip(config) {
			configs = append(configs, config)
		}
	}
	return configs
}

// varied returns up to n of the plans, the cheapest first. A plan counts as dearer for each of its flips that
// those before it have, since a rule that misleads the estimates would otherwise take every place.
func varied(plans []*alternative, n int) (chosen []*alternative) {
	const repeatPenalty = 1.25
	rank := func(x *alternative) float64 {
		repeats := 0
		for _, before := range chosen {
			repeats += (x.config.Flipped() & before.config.Flipped()).Len()
		}
		return penalized(x.cost, x.config) * math.Pow(repeatPenalty, float64(repeats))
	}
	for len(chosen) < n && len(plans) > 0 {
		next := slices.MinFunc(plans, func(x, y *alternative) int { return cmp.Compare(rank(x), rank(y)) })
		chosen, plans = append(chosen, next), slices.DeleteFunc(plans, func(x *alternative) bool { return x == next })
	}
	return chosen
}

// simplest undoes the flips that a plan does not need, which could do harm to the plans of other queries.
func (s *search) simplest(x *alternative) rules.Config {
	config := x.config
	for rule := range x.config.Flipped().Each() {
		if fewer := rules.Flipping(config.Flipped() &^ rule); fewer != (rules.Config{}) {
			if p, err := s.planner.Plan(s.ctx, fewer, s.observed); err == nil {
				if whole, _ := p.Fingerprints(); whole == x.whole {
					config = fewer
				}
			}
		}
	}
	return config
}

// leastCost returns the cost of the cheapest plan over that of the default.
func (s *search) leastCost() float64 {
	least := s.base.cost
	for _, x := range s.found {
		least = min(least, x.cost)
	}
	return least / s.base.cost
}

// compareConfigs puts the simpler first.
func compareConfigs(x, y rules.Config) int {
	return cmp.Or(cmp.Compare(x.Flipped().Len(), y.Flipped().Len()), cmp.Compare(x.Flipped(), y.Flipped()))
}

func sortedConfigs[V any](m map[rules.Config]V) []rules.Config {
	return slices.SortedFunc(maps.Keys(m), compareConfigs)
}
