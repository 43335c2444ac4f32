package steering

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/optimizer/rules"
)

// Report is what one viewer may know.
type Report struct {
	Queries    []QueryReport
	Groups     []GroupReport
	Candidates []CandidateReport
	Trials     []TrialReport
}

// QueryReport describes a template.
type QueryReport struct {
	ID, Group ID
	Owner     Owner
	// SQL is that of its latest sample.
	SQL           string
	Samples       int
	Runs, Steered int64
	Cost          float64
	Total, Last   Usage
	Metric        Metric
	// State is "pinned", "stale", "withdrawn", "untested", "default", "reuse" or "model".
	State string
	// Config is the one that is pinned or reused.
	Config rules.Config
	// Default is the mean usage of the default plan in the trials, and Gain the share of the metric that steering saved there.
	Default Usage
	Gain    float64
	// Withdrawn describes the configurations that are barred.
	Withdrawn []string
}

// GroupReport describes the viewer's part of a group.
type GroupReport struct {
	ID                  ID
	Signature           string
	Queries, Candidates int
	Runs                int64
	Total               Usage
	Metric              Metric
	// Best wins throughout, unless it is the default.
	Best     rules.Config
	HasModel bool
}

// CandidateReport describes a candidate by the viewer's trials.
type CandidateReport struct {
	Group                ID
	Metric               Metric
	Config               rules.Config
	Trials, Wins, Losses int
	// Ratio is its total score in those trials over the default's.
	Ratio float64
	// Explored is the number of recent live runs that the bandit gave it, and Withdrawn of the queries for which it is barred.
	Explored, Withdrawn int
}

// TrialReport describes a trial.
type TrialReport struct {
	Trial
	Query, Group ID
	Sample       int
	Metric       Metric
	Config       rules.Config
}

// Report describes the viewer's queries.
func (a *Advisor) Report(v Viewer) (r Report) {
	a.mu.Lock()
	defer a.mu.Unlock()
	members := map[string][]*template{}
	var signatures []string
	for _, t := range a.matching(func(t *template) bool { return v.sees(t.Owner) }) {
		r.Queries, r.Trials = append(r.Queries, a.reportQuery(t)), append(r.Trials, reportTrials(t)...)
		if members[t.Signature] = append(members[t.Signature], t); len(members[t.Signature]) == 1 {
			signatures = append(signatures, t.Signature)
		}
	}
	for _, signature := range signatures {
		r.Groups = append(r.Groups, a.reportGroup(members[signature]))
		for m := range metricCount {
			for _, config := range cmp.Or(a.groups[groupKey{signature, m}], &group{}).candidates {
				r.Candidates = append(r.Candidates, reportCandidate(members[signature], config, m))
			}
		}
	}
	return r
}

func (a *Advisor) reportQuery(t *template) QueryReport {
	m := a.metricOf(t)
	l := cmp.Or(t.Lessons[m], &lesson{})
	r := QueryReport{
		ID: t.id(), Group: t.groupID(), Owner: t.Owner, Samples: len(t.Samples), Runs: t.Runs, Steered: t.Steered,
		Cost: t.Cost, Total: t.Total, Last: t.Last, Metric: m, Config: l.best, Gain: a.gainOf(t, m),
	}
	if len(t.Samples) > 0 {
		r.SQL = t.Samples[len(t.Samples)-1].SQL
	}
	for _, e := range l.Evidence {
		r.Default = r.Default.Plus(e.Default.over(len(l.Evidence)))
	}
	for _, config := range sortedConfigs(l.Barred) {
		r.Withdrawn = append(r.Withdrawn, Difference(config)+": "+l.Barred[config])
	}
	switch {
	case t.pin != nil:
		r.State, r.Config = "pinned", *t.pin
	case t.Stale:
		r.State = "stale"
	case l.mixed:
		r.State = "model"
	case l.best != rules.Config{}:
		r.State = "reuse"
	case len(l.Barred) > 0:
		r.State = "withdrawn"
	case len(l.Evidence) > 0:
		r.State = "default"
	default:
		r.State = "untested"
	}
	return r
}

// gainOf returns the share of the metric that the template's verdict saves on its samples.
func (a *Advisor) gainOf(t *template, m Metric) float64 {
	l, g := t.Lessons[m], a.groups[groupKey{t.Signature, m}]
	if l == nil || g == nil || l.verdict == (verdict{}) {
		return 0
	}
	var before, after float64
	for _, e := range l.Evidence {
		ratio := e.ratio(l.best, m)
		if l.mixed {
			_, ratio = e.fastest(l.allowed(g.candidates), m)
		}
		before, after = before+e.Default.score(m), after+ratio*e.Default.score(m)
	}
	return 1 - after/before
}

func (a *Advisor) reportGroup(members []*template) GroupReport {
	first := members[0]
	m := a.metricOf(first)
	g := cmp.Or(a.groups[groupKey{first.Signature, m}], &group{})
	r := GroupReport{
		ID: first.groupID(), Signature: first.Signature, Queries: len(members), Candidates: len(g.candidates),
		Metric: m, Best: g.best, HasModel: g.model != nil,
	}
	for _, t := range members {
		r.Runs, r.Total = r.Runs+t.Runs, r.Total.Plus(t.Total)
	}
	return r
}

func reportCandidate(members []*template, config rules.Config, m Metric) CandidateReport {
	r := CandidateReport{Group: members[0].groupID(), Metric: m, Config: config}
	var before, after float64
	for _, t := range members {
		l := cmp.Or(t.Lessons[m], &lesson{})
		if l.Barred[config] != "" {
			r.Withdrawn++
		}
		r.Explored += int(cmp.Or(l.Arms[config], &arm{}).Runs)
		for _, e := range slices.DeleteFunc(slices.Clone(l.Evidence), func(e *evidence) bool { return e.Trials[config].Outcome == "" }) {
			ratio := e.ratio(config, m)
			r.Trials, before, after = r.Trials+1, before+e.Default.score(m), after+ratio*e.Default.score(m)
			if ratio < winRatio {
				r.Wins++
			} else if ratio > lossRatio {
				r.Losses++
			}
		}
	}
	r.Ratio = after / max(before, 1)
	return r
}

func reportTrials(t *template) (trials []TrialReport) {
	for m, l := range t.Lessons {
		for i, e := range cmp.Or(l, &lesson{}).Evidence {
			for _, config := range sortedConfigs(e.Trials) {
				trials = append(trials, TrialReport{e.Trials[config], t.id(), t.groupID(), i + 1, Metric(m), config})
			}
		}
	}
	return trials
}
