package steering

import (
	"cmp"
	"context"
	"maps"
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
	config   rules.Config
	skeleton uint64
	cost     float64
}

// search looks for the plans that one query can have.
type search struct {
	ctx      context.Context
	planner  Planner
	observed cost.Observed

	base      alternative
	basePrint uint64
	// span is the rules that can change the plan.
	span  rules.Set
	tried map[rules.Config]bool
	// found is keyed by the plan's fingerprint.
	found map[uint64]*alternative
}

func newSearch(ctx context.Context, planner Planner, base Plan, observed cost.Observed) *search {
	s := &search{ctx: ctx, planner: planner, observed: observed, tried: map[rules.Config]bool{}, found: map[uint64]*alternative{}}
	s.basePrint, s.base.skeleton = base.Fingerprints()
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
	case whole == s.basePrint:
	case known == nil:
		s.found[whole] = &alternative{config, skeleton, p.Cost(s.observed)}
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
	random := rand.New(rand.NewPCG(seed, s.basePrint))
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

// cheapest returns the configurations of up to n plans, leaving out those that skip knows. Many
// plans differ only in an expression and cost the same, so those with operators of their own come first.
func (s *search) cheapest(n int, skip func(rules.Config) bool) []rules.Config {
	// Each flipped rule counts against a plan, since what it costs is often beyond the estimates.
	const flipPenalty = 0.03
	rank := func(x *alternative) float64 { return x.cost * (1 + flipPenalty*float64(x.config.Flipped().Len())) }
	all := slices.SortedFunc(maps.Values(s.found), func(x, y *alternative) int {
		return cmp.Or(cmp.Compare(rank(x), rank(y)), compareConfigs(x.config, y.config))
	})
	var distinct, variants []rules.Config
	seen := map[uint64]bool{s.base.skeleton: true}
	for _, x := range all {
		switch {
		case x.cost > hopelessCost*s.base.cost || x.config == rules.Config{} || skip != nil && skip(x.config):
		case seen[x.skeleton]:
			variants = append(variants, x.config)
		default:
			distinct = append(distinct, x.config)
		}
		seen[x.skeleton] = true
	}
	// A fifth of the places are kept for the variants.
	distinct = distinct[:min(len(distinct), n-min(len(variants), n/5))]
	return append(distinct, variants[:min(len(variants), n-len(distinct))]...)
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
