package steering

import (
	"math/bits"
	"slices"
	"time"

	"github.com/winnowdb/winnow/optimizer/rules"
)

// Live runs differ in their parameters and in the load beside them, so a slow one proves little.
// After several, the next few get the default plan, and the choice is judged against those.
const (
	// slowRatio is the score, over the default's, above which a live run counts as slow.
	slowRatio = 1.1
	// Suspicion takes slowRuns of the last watchedRuns, and is settled by controlRuns.
	watchedRuns, slowRuns, controlRuns = 5, 3, 3
	baselineRuns                       = 16
	// firstAudit is the number of steered runs after which one gets the default plan anyway, in case
	// that has become better. The interval then grows fourfold each time, up to lastAudit.
	firstAudit, lastAudit = 64, 1024
)

type run struct {
	config   rules.Config
	literals uint64
	usage    Usage
}

// guard watches the live runs of one template.
type guard struct {
	// steered and baseline are the latest steered and default runs.
	steered, baseline []run
	uses              uint
	// controls is the number of runs that are to get the default plan next, and suspect says that they settle a suspicion.
	controls int
	suspect  bool
}

func appendLast[T any](s []T, v T, most int) []T {
	if len(s) >= most {
		s = slices.Delete(s, 0, 1)
	}
	return append(s, v)
}

// defaults returns the known runs of the default plan, the latest last.
func (t *template) defaults(m Metric) []run {
	var runs []run
	if l := t.Lessons[m]; l != nil {
		for _, e := range l.Evidence {
			runs = append(runs, run{literals: e.Literals, usage: e.Default})
		}
	}
	return append(runs, t.guard.baseline...)
}

// slower reports whether r was slow beside the default's runs of the same query or, if there are none, beside all.
func slower(r run, defaults []run, m Metric) bool {
	var same, all []float64
	for _, d := range defaults {
		if all = append(all, d.usage.score(m)); d.literals == r.literals {
			same = appendLast(same, d.usage.score(m), controlRuns)
		}
	}
	if same != nil {
		all = same
	}
	slices.Sort(all)
	return len(all) > 0 && r.usage.score(m) > slowRatio*all[len(all)/2]
}

// watch takes in a run, and reports whether that led to a withdrawal.
func (a *Advisor) watch(t *template, c *Choice, usage Usage) (withdrawn bool) {
	g, m, r := &t.guard, a.metricOf(t), run{c.Config, c.query.Literals, usage}
	if c.Config == (rules.Config{}) {
		g.baseline, g.controls = appendLast(g.baseline, r, baselineRuns), max(g.controls-1, 0)
	} else if c.query.Mode != Explore {
		g.steered, g.uses = appendLast(g.steered, r, watchedRuns), g.uses+1
		if len(t.defaults(m)) == 0 || auditDue(g.uses) {
			g.controls = max(g.controls, 1)
		}
	}
	switch lost := c.abandoned; {
	case lost != nil && c.failed:
		return a.withdraw(t, lost.Config, "failed where the default did not")
	case lost != nil && slowRatio*usage.Runtime.Seconds() < lost.Patience.Seconds():
		return a.withdraw(t, lost.Config, "ran far longer than the default")
	case len(g.steered) < slowRuns || g.controls > 0:
		return false
	}
	return a.review(t, m)
}

func auditDue(uses uint) bool {
	return uses%lastAudit == 0 || uses >= firstAudit && uses&(uses-1) == 0 && bits.TrailingZeros(uses)%2 == 0
}

func (a *Advisor) review(t *template, m Metric) (withdrawn bool) {
	g, defaults := &t.guard, t.defaults(m)
	if g.suspect {
		defaults = defaults[max(len(defaults)-controlRuns, 0):]
	}
	slow := slices.DeleteFunc(slices.Clone(g.steered), func(r run) bool { return !slower(r, defaults, m) })
	if !g.suspect {
		if len(slow) >= slowRuns {
			g.suspect, g.controls = true, controlRuns
		}
		return false
	}
	if g.suspect, g.steered = false, nil; len(slow) < slowRuns {
		// It was the machine or the parameters, so the older runs of the default are no measure.
		g.baseline = slices.Clone(defaults)
		return false
	}
	for _, r := range slow {
		withdrawn = a.withdraw(t, r.config, "was slower than the default") || withdrawn
	}
	return withdrawn
}

// withdraw bars a configuration for a template, and reports whether that is news.
func (a *Advisor) withdraw(t *template, config rules.Config, why string) bool {
	m := a.metricOf(t)
	l := t.lessonFor(m)
	if l.Barred[config] != "" {
		return false
	}
	l.Barred[config] = why
	a.conclude(groupKey{t.Signature, m})
	return true
}

// patience is well beyond the longest that the default plan is known to have taken: on the template, or else in its group.
func (a *Advisor) patience(t *template) time.Duration {
	const factor, least = 4, 250 * time.Millisecond
	m := a.metricOf(t)
	var longest time.Duration
	for _, r := range t.defaults(m) {
		longest = max(longest, r.usage.Runtime)
	}
	if longest == 0 {
		for _, p := range a.groups[groupKey{t.Signature, m}].points {
			longest = max(longest, p.Default.Runtime)
		}
	}
	return least + factor*longest
}
