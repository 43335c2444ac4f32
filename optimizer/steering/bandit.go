package steering

import (
	"context"
	"math"
	"time"

	"github.com/winnowdb/winnow/optimizer/rules"
)

// Thompson sampling: each arm has a normal belief about the logarithm of its score. One value is
// drawn from each, and the lowest runs. So an arm is tried about as often as it may be the best.
const (
	// memory is the number of runs beyond which older ones fade, so that a change is noticed.
	memory = 50
	// The standard deviations of the belief in an arm that has had no live run: with trials on the template, and without.
	triedSpread, untriedSpread = 0.1, 0.5
	leastNoise                 = 0.05
	// leastDefaultRuns come before any other arm is tried, since all are judged against them.
	leastDefaultRuns = 2
	// seededArms is the number of candidates that exploring finds for a template that was never tuned.
	seededArms = 5
	// worthExploring is the runtime below which that search would cost more than it can gain.
	worthExploring = 5 * time.Millisecond
)

// arm is the live runs of one configuration: the mean and the variance of the logarithms of their scores.
type arm struct{ Runs, Mean, Variance float64 }

func (t *template) reward(m Metric, config rules.Config, usage Usage) {
	l := t.Lessons[m]
	if l == nil {
		if t.Inputs == nil {
			return // It has had no candidates to choose among.
		}
		l = t.lessonFor(m)
	}
	if l.Arms[config] == nil {
		l.Arms[config] = &arm{}
	}
	x := l.Arms[config]
	delta := math.Log(usage.score(m)) - x.Mean
	x.Runs = min(x.Runs+1, memory)
	x.Mean += delta / x.Runs
	x.Variance = (1 - 1/x.Runs) * (x.Variance + delta*delta/x.Runs)
}

// noise returns the variance of one run, pooled over the arms, with one imagined run for a start.
func (l *lesson) noise() float64 {
	const imagined = 0.2
	sum, freedom := imagined*imagined, 1.0
	for _, config := range sortedConfigs(l.Arms) {
		x := l.Arms[config]
		sum, freedom = sum+x.Variance*x.Runs, freedom+x.Runs-1
	}
	return max(sum/freedom, leastNoise*leastNoise)
}

// prior returns the mean and the deviation of the logarithm of a configuration's ratio, by the trials.
func (l *lesson) prior(g *group, config rules.Config, m Metric) (mean, spread float64) {
	var own, others []float64
	for _, p := range g.points {
		if trial, ok := p.Trials[config]; ok && l.on(p.evidence.Literals) == p.evidence {
			own = append(own, math.Log(trial.Ratio(m)))
		} else if ok {
			others = append(others, math.Log(trial.Ratio(m)))
		}
	}
	if own != nil {
		return average(own), triedSpread
	}
	return average(others), untriedSpread
}

func average(values []float64) (mean float64) {
	for _, v := range values {
		mean += v / float64(len(values))
	}
	return mean
}

func (a *Advisor) draw(l *lesson, g *group, candidates []rules.Config, m Metric) (best rules.Config) {
	base := l.Arms[rules.Config{}]
	if base == nil || base.Runs < leastDefaultRuns {
		return best
	}
	noise := l.noise()
	least := base.Mean + a.random.NormFloat64()*math.Sqrt(noise/base.Runs)
	for _, config := range candidates {
		mean, spread := l.prior(g, config, m)
		// The prior is relative to the default, and so shares the doubt about that.
		precision := 1 / (spread*spread + noise/base.Runs)
		weighted := (base.Mean + mean) * precision
		if x := l.Arms[config]; x != nil {
			precision, weighted = precision+x.Runs/noise, weighted+x.Mean*x.Runs/noise
		}
		if drawn := weighted/precision + a.random.NormFloat64()/math.Sqrt(precision); drawn < least {
			best, least = config, drawn
		}
	}
	return best
}

// provenArm returns the arm whose live runs beat the default's by most, beyond doubt.
func (l *lesson) provenArm(candidates []rules.Config) (best rules.Config, ok bool) {
	const leastRuns, deviations = 8, 3
	base := l.Arms[rules.Config{}]
	if base == nil || base.Runs < leastDefaultRuns {
		return best, false
	}
	least, noise := base.Mean+math.Log(winRatio), l.noise()
	for _, config := range candidates {
		if x := l.Arms[config]; x != nil && x.Runs >= leastRuns {
			if bound := x.Mean + deviations*math.Sqrt(noise/x.Runs+noise/base.Runs); bound < least {
				best, least, ok = config, bound, true
			}
		}
	}
	return best, ok
}

// wantsArms reports whether the template recurs, takes a while, and has been neither tuned nor explored.
func (t *template) wantsArms(m Metric) bool {
	return t.Lessons[m] == nil && t.Runs >= 2 && t.Total.Runtime >= time.Duration(t.Runs)*worthExploring
}

// seedArms gives the template's group the cheapest plans that differ from its default by one rule.
func (a *Advisor) seedArms(ctx context.Context, t *template, planner Planner, base Plan) error {
	s := newSearch(ctx, planner, base, nil)
	s.trySingles()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	found := s.cheapest(seededArms, nil)
	a.update(func() bool {
		key := groupKey{t.Signature, a.metricOf(t)}
		t.lessonFor(key.metric)
		t.Stale = false
		a.groupFor(key).add(found...)
		a.conclude(key)
		return false
	})
	return nil
}
