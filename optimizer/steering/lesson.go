package steering

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnowdb/winnow/optimizer/rules"
)

// Ratios to the default's score.
const (
	// A configuration wins below winRatio, and loses above lossRatio.
	winRatio  = 0.92
	lossRatio = 1.04
	// cutOffRatio stands for the score of a run that was not left to finish.
	cutOffRatio = 3
	// nearBest is how far one configuration may fall short of the best for each query, and still be used for all.
	nearBest = 1.1
)

const (
	maxCandidates = 12
	maxEvidence   = 2 * maxSamples
)

// Outcome is how a trial ended.
type Outcome string

// The outcomes.
const (
	Measured  Outcome = "measured"
	SamePlan  Outcome = "same plan"
	CutOff    Outcome = "cut off"
	Disagreed Outcome = "different answer"
	Failed    Outcome = "failed"
)

// Trial is a configuration measured on one query beside the default.
type Trial struct {
	Outcome        Outcome
	Runs           int
	Usage, Default Usage
	// CostRatio is the estimated cost of its plan over that of the default.
	CostRatio float64
}

// Ratio returns the trial's score over the default's.
func (t Trial) Ratio(m Metric) float64 {
	switch t.Outcome {
	case Measured:
		return t.Usage.score(m) / t.Default.score(m)
	case SamePlan:
		return 1
	}
	return cutOffRatio
}

// evidence is the trials on one sample.
type evidence struct {
	Literals uint64
	Features []float64
	Default  Usage
	Trials   map[rules.Config]Trial
	Searches int
}

// ratio takes a configuration that was not tried for one that lost.
func (e *evidence) ratio(c rules.Config, m Metric) float64 { return e.Trials[c].Ratio(m) }

// fastest returns the configuration that wins by most, which is the default if none does.
func (e *evidence) fastest(among []rules.Config, m Metric) (best rules.Config, ratio float64) {
	ratio = 1
	for _, c := range among {
		if r := e.ratio(c, m); r < winRatio && (ratio == 1 || penalized(r, c) < penalized(ratio, best)) {
			best, ratio = c, r
		}
	}
	return best, ratio
}

// lesson is what is known of one template for one metric.
type lesson struct {
	Evidence []*evidence
	// Barred holds the configurations that are not to be used, with the reason.
	Barred map[rules.Config]string
	Arms   map[rules.Config]*arm

	// verdict is drawn from those.
	verdict
}

func (t *template) lessonFor(m Metric) *lesson {
	if t.Lessons[m] == nil {
		t.Lessons[m] = &lesson{Barred: map[rules.Config]string{}, Arms: map[rules.Config]*arm{}}
	}
	return t.Lessons[m]
}

func (l *lesson) on(literals uint64) *evidence {
	if i := slices.IndexFunc(l.Evidence, func(e *evidence) bool { return e.Literals == literals }); i >= 0 {
		return l.Evidence[i]
	}
	return nil
}

// allowed returns the candidates that are not barred.
func (l *lesson) allowed(candidates []rules.Config) []rules.Config {
	return slices.DeleteFunc(slices.Clone(candidates), func(c rules.Config) bool { return l.Barred[c] != "" })
}

// verdict is what a set of trials says.
type verdict struct {
	// best wins in total and loses nowhere. It is the default if no configuration does.
	best rules.Config
	// mixed says that choosing for each query would be clearly better than that.
	mixed bool
}

func judge(all []*evidence, candidates []rules.Config, m Metric) (v verdict) {
	var byDefault, ideal float64
	for _, e := range all {
		_, ratio := e.fastest(candidates, m)
		byDefault, ideal = byDefault+e.Default.score(m), ideal+ratio*e.Default.score(m)
	}
	least := byDefault
	for _, c := range candidates {
		total := 0.0
		for _, e := range all {
			if total += e.ratio(c, m) * e.Default.score(m); e.ratio(c, m) > lossRatio {
				total = math.Inf(1)
			}
		}
		if total < winRatio*byDefault && (least == byDefault || penalized(total, c) < penalized(least, v.best)) {
			v.best, least = c, total
		}
	}
	v.mixed = least > nearBest*ideal
	return v
}

type groupKey struct {
	signature string
	metric    Metric
}

// group is the templates that share a default signature, for one metric.
type group struct {
	candidates []rules.Config
	model      *model

	verdict
	// points is the members' evidence.
	points []point
}

type point struct {
	*evidence
	Identity
}

func (a *Advisor) groupFor(key groupKey) *group {
	if a.groups[key] == nil {
		a.groups[key] = &group{}
	}
	return a.groups[key]
}

func (a *Advisor) concludeGroups(signature string) {
	for m := range metricCount {
		a.conclude(groupKey{signature, m})
	}
}

// conclude draws the verdicts of a group and of its members from their trials.
func (a *Advisor) conclude(key groupKey) {
	g := a.groups[key]
	if g == nil {
		return
	}
	members := a.matching(func(t *template) bool { return t.Signature == key.signature })
	if len(members) == 0 {
		delete(a.groups, key)
		return
	}
	g.points = nil
	var all []*evidence
	var lessons []*lesson
	for _, t := range members {
		if l := t.Lessons[key.metric]; l != nil {
			lessons, all = append(lessons, l), append(all, l.Evidence...)
			for _, e := range l.Evidence {
				g.points = append(g.points, point{e, t.Identity})
			}
		}
	}
	trusted := g.candidates
	for _, l := range lessons {
		l.verdict, trusted = judge(l.Evidence, l.allowed(g.candidates), key.metric), l.allowed(trusted)
	}
	g.verdict = judge(all, trusted, key.metric)
	g.trim(lessons, key.metric)
}

// trim drops the candidates that save least, if there are too many, though none that a template reuses.
func (g *group) trim(lessons []*lesson, m Metric) {
	if len(g.candidates) <= maxCandidates {
		return
	}
	saved := map[rules.Config]float64{g.best: math.Inf(1)}
	for _, p := range g.points {
		best, ratio := p.fastest(g.candidates, m)
		saved[best] += (1 - ratio) * p.Default.score(m)
	}
	for _, l := range lessons {
		saved[l.best] = math.Inf(1)
	}
	slices.SortStableFunc(g.candidates, func(x, y rules.Config) int { return cmp.Compare(saved[y], saved[x]) })
	for len(g.candidates) > maxCandidates && !math.IsInf(saved[g.candidates[len(g.candidates)-1]], 1) {
		g.candidates = g.candidates[:len(g.candidates)-1]
	}
}

func (g *group) add(candidates ...rules.Config) {
	for _, c := range candidates {
		if !slices.Contains(g.candidates, c) {
			g.candidates = append(g.candidates, c)
		}
	}
}

// speaksFor reports whether the trials may be carried to a template that has none. Estimates go
// wrong because of the data, so it takes trials on the same tables, or on several templates.
func (g *group) speaksFor(id Identity) bool {
	const several = 3
	var templates []uint64
	for _, p := range g.points {
		if p.Tables == id.Tables {
			return true
		}
		if !slices.Contains(templates, p.Template) {
			templates = append(templates, p.Template)
		}
	}
	return len(templates) >= several
}
