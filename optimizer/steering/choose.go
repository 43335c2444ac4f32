package steering

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/rules"
)

// Mode is how what was learned is used.
type Mode uint8

const (
	// On reuses a configuration that wins throughout, and otherwise asks the model.
	On Mode = iota
	// Off only keeps the history.
	Off
	// Explore tries the candidates on live queries.
	Explore
	// ReuseOnly and ModelOnly are the two halves of On, so that they can be compared.
	ReuseOnly
	ModelOnly
)

// Reason says why a configuration was chosen.
type Reason string

// The reasons. A plan that was not steered has none.
const (
	Pinned  Reason = "pinned"
	Reused  Reason = "best configuration"
	Tried   Reason = "measured on this query"
	ByModel Reason = "model"
	Bandit  Reason = "bandit"
)

// Query is a statement that is about to be planned.
type Query struct {
	Identity
	Owner   Owner
	Planner Planner
	Mode    Mode
	// Config is what the session's settings ask for. Only the default is steered.
	Config rules.Config
	// Statement is called only if the run is kept as a sample. It is nil for a query that is only explained.
	Statement func() Statement
}

// Choice is the plan for one run of a query.
type Choice struct {
	Plan   Plan
	Config rules.Config
	Reason Reason
	// Patience, unless 0, is how long to wait for the first rows. If they are late or fail, Fallback serves.
	Patience time.Duration

	advisor  *Advisor
	query    *Query
	template *template
	// abandoned is the choice whose fallback this is, and failed says that it was not merely late.
	abandoned *Choice
	failed    bool
}

// decision is a configuration that has not been planned yet.
type decision struct {
	config rules.Config
	reason Reason
	// need says what is missing for a decision.
	need     need
	observed cost.Observed
	patience time.Duration
}

type need uint8

const (
	needNothing need = iota
	needInputs
	needFeatures
	needCandidates
)

// facts is what has been worked out about a query, outside the advisor's lock.
type facts struct {
	base      Plan
	inputs    []Input
	hasInputs bool
	features  []float64
	searched  bool
}

// Choose plans a query. It plans once, unless the template is new or the model is asked, which takes the default plan too.
func (a *Advisor) Choose(ctx context.Context, q *Query) (_ *Choice, err error) {
	c := &Choice{advisor: a, query: q}
	var f facts
	if c.template, err = a.templateOf(ctx, q, &f); err != nil {
		return nil, err
	}
	d := a.decide(c.template, q, &f)
	for ; d.need != needNothing; d = a.decide(c.template, q, &f) {
		if err := a.supply(ctx, d.need, c.template, q, &f); err != nil {
			return nil, err
		}
	}
	if d.config != (rules.Config{}) {
		if c.Plan, err = q.Planner.Plan(ctx, d.config, d.observed); err == nil || d.reason == "" || ctx.Err() != nil {
			c.Config, c.Reason, c.Patience = d.config, d.reason, d.patience
			return c, err
		}
		a.update(func() bool { return a.withdraw(c.template, d.config, "gave no plan") })
	} else if d.reason == Pinned {
		c.Reason = Pinned
	}
	c.Plan, err = f.defaultPlan(ctx, q)
	return c, err
}

func (f *facts) defaultPlan(ctx context.Context, q *Query) (_ Plan, err error) {
	if f.base == nil {
		f.base, err = q.Planner.Plan(ctx, rules.Config{}, nil)
	}
	return f.base, err
}

// templateOf returns the query's template. A new one joins the history only when it has run.
func (a *Advisor) templateOf(ctx context.Context, q *Query, f *facts) (*template, error) {
	a.mu.Lock()
	t := a.templates[q.of(q.Owner)]
	a.mu.Unlock()
	if t != nil {
		return t, nil
	}
	base, err := f.defaultPlan(ctx, q)
	if err != nil {
		return nil, err
	}
	return &template{record: record{Identity: q.Identity, Owner: q.Owner, Signature: base.Signature().String()}}, nil
}

func (a *Advisor) supply(ctx context.Context, n need, t *template, q *Query, f *facts) error {
	if n == needInputs {
		f.inputs, f.hasInputs = q.Planner.Inputs(ctx), true
		a.update(func() bool { return a.checkInputs(t, f.inputs) })
		return nil
	}
	began := a.now()
	base, err := f.defaultPlan(ctx, q)
	if err != nil {
		return err
	}
	if n == needFeatures {
		f.features = featuresOf(base, f.inputs)
		took := a.now().Sub(began)
		a.update(func() bool { t.describing = appendLast(t.describing, took, describingRuns); return false })
		return nil
	}
	f.searched = true
	return a.seedArms(ctx, t, q.Planner, base)
}

// checkInputs expires what was learned on tables that have changed, and reports whether there was any.
func (a *Advisor) checkInputs(t *template, now []Input) bool {
	outdated := changed(t.Inputs, now)
	if t.Inputs == nil {
		// It is about to learn from the rest of its group.
		for _, other := range a.templates {
			if other.Owner.Database != t.Owner.Database {
				continue
			}
			if changed(other.Inputs, now) {
				outdated = true
			} else if other.Identity.Template == t.Identity.Template && t.Observed == nil {
				t.Observed = other.Observed
			}
		}
	}
	if outdated {
		a.expire(t.Owner.Database, now)
	}
	if t.Inputs == nil {
		t.Inputs = now
	}
	return outdated
}

// update changes the advisor's state, and saves it if change says so.
func (a *Advisor) update(change func() (save bool)) {
	save := func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		return change()
	}()
	if !save {
		return
	}
	if err := a.Save(); err != nil {
		a.log.Warn("learned plans could not be saved", "error", err)
	}
}

func (a *Advisor) decide(t *template, q *Query, f *facts) decision {
	a.mu.Lock()
	defer a.mu.Unlock()
	d := a.pick(t, q, f)
	d.observed = t.Observed
	if d.reason == "" || d.reason == Pinned {
		return d
	}
	if d.config == (rules.Config{}) || q.Mode != Explore && t.guard.controls > 0 {
		return decision{}
	}
	d.patience = a.patience(t)
	return d
}

func (a *Advisor) pick(t *template, q *Query, f *facts) decision {
	m := a.metricOf(t)
	g := a.groups[groupKey{t.Signature, m}]
	hasCandidates := g != nil && len(g.candidates) > 0
	switch {
	case q.Config != rules.Config{} || q.Mode == Off:
		return decision{config: q.Config}
	case t.pin != nil:
		return decision{config: *t.pin, reason: Pinned}
	case q.Mode == Explore && !f.searched && q.Statement != nil && t.wantsArms(m):
		return decision{need: needCandidates}
	case !hasCandidates || t.Stale && q.Mode != Explore:
		return decision{}
	case !f.hasInputs:
		return decision{need: needInputs}
	}
	l := t.Lessons[m]
	if l == nil {
		l = &lesson{}
	}
	allowed := l.allowed(g.candidates)
	if t.Observed == nil {
		allowed = slices.DeleteFunc(allowed, func(c rules.Config) bool { return c.Enabled()&rules.ObservedRows != 0 })
	}
	if q.Mode == Explore {
		return decision{config: a.draw(l, g, allowed, m), reason: Bandit}
	}
	return t.exploit(l, g, allowed, m, q, f)
}

// exploit chooses by the template's own trials if it has any, and otherwise by its live runs or its group's trials.
func (t *template) exploit(l *lesson, g *group, allowed []rules.Config, m Metric, q *Query, f *facts) decision {
	v := l.verdict
	if len(l.Evidence) == 0 {
		if proven, ok := l.provenArm(allowed); ok {
			return decision{config: proven, reason: Bandit}
		}
		if v = g.verdict; !g.speaksFor(q.Identity) {
			return decision{}
		}
	}
	var reuse decision
	if slices.Contains(allowed, v.best) {
		reuse = decision{config: v.best, reason: Reused}
	}
	switch e := l.on(q.Literals); {
	case q.Mode == ReuseOnly || q.Mode == On && !v.mixed:
		return reuse
	case e != nil && q.Mode == On:
		best, _ := e.fastest(allowed, m)
		return decision{config: best, reason: Tried}
	case g.model == nil || q.Mode == On && f.features == nil && !t.affordsModel():
		return reuse
	case f.features == nil:
		return decision{need: needFeatures}
	}
	if config, ok := g.predict(q.Identity, f.features, allowed, m); ok {
		return decision{config: config, reason: ByModel}
	}
	if q.Mode == ModelOnly {
		return decision{}
	}
	return reuse
}

// describingRuns is the number of times that describing a template is timed before it is judged.
const describingRuns = 3

// affordsModel reports whether the default plan, which the model needs, adds under 1 ms or 2% to the query. The
// least of a few timings is below the usual one, so it has to be well under.
func (t *template) affordsModel() bool {
	const always, share = 700 * time.Microsecond, 70
	return len(t.describing) < describingRuns || slices.Min(t.describing) < max(always, t.Total.over(int(max(t.Runs, 1))).Runtime/share)
}

// Query returns the id of the template.
func (c *Choice) Query() ID { return c.template.id() }

// Fallback returns the default plan, in place of one that has run out of patience or has failed.
func (c *Choice) Fallback(ctx context.Context, failed bool) (*Choice, error) {
	base, err := c.query.Planner.Plan(ctx, rules.Config{}, nil)
	return &Choice{Plan: base, advisor: c.advisor, query: c.query, template: c.template, abandoned: c, failed: failed}, err
}

// Finish records a run of the plan that gave all its rows.
func (c *Choice) Finish(usage Usage) {
	a, q := c.advisor, c.query
	estimate := c.estimate(usage)
	a.update(func() bool {
		t := a.remember(c.template)
		a.count(t, q, usage)
		t.Cost = cmp.Or(t.Cost, estimate)
		if c.Reason != "" {
			t.Steered++
		}
		if q.Config != (rules.Config{}) || c.Reason == Pinned {
			return false
		}
		if q.Mode == Explore {
			t.reward(a.metricOf(t), c.Config, usage)
		}
		return a.watch(t, c, usage)
	})
}

// estimate returns the cost of a default plan whose template has none yet, or 0. That takes about as long as planning,
// so it waits for a long run or a second one. A plan without a join has read no statistics, and is not made to.
func (c *Choice) estimate(usage Usage) float64 {
	const long = 50 * time.Millisecond
	c.advisor.mu.Lock()
	wanted := c.template.Cost == 0 && (c.template.Runs > 0 || usage.Runtime > long)
	c.advisor.mu.Unlock()
	if !wanted || c.Config != (rules.Config{}) || c.Plan.Signature()&rules.Joined == 0 {
		return 0
	}
	return c.Plan.Cost(nil)
}

// Interrupted records a run that failed or was cancelled. It counts against a choice only if it was already slow.
func (c *Choice) Interrupted(usage Usage) {
	a, t := c.advisor, c.template
	if c.Reason == "" || c.Reason == Pinned {
		return
	}
	a.update(func() bool {
		m := a.metricOf(t)
		if !slower(run{c.Config, c.query.Literals, usage}, t.defaults(m), m) {
			return false
		}
		if c.query.Mode == Explore {
			t.reward(m, c.Config, usage)
		}
		return a.watch(t, c, usage)
	})
}
