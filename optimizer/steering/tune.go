package steering

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/pgerror"
)

const (
	// plansPerSearch are run, and the best keptPerSearch of those that win become candidates.
	plansPerSearch, keptPerSearch = 10, 3
	// passes is the most searches for one template in one tuning.
	passes = 3
	// firstSamples is the number of a template's samples on which its winners are checked at once. The rest wait for the end of the pass.
	firstSamples = 3
	// worthTuning is the runtime below which no gain could be told from noise.
	worthTuning = time.Millisecond
)

var (
	errOutOfTime = errors.New("the budget is spent")
	errInTheWay  = errors.New("another session waits for a table that it reads")
)

// Request is a call for tuning.
type Request struct {
	Viewer Viewer
	Budget time.Duration
	Metric Metric
	// Open binds a sample. It fails unless that is a query which its owner may run and which has no effects.
	// The job may call giveWay, from any goroutine, to have its work cut short and itself closed.
	Open func(ctx context.Context, owner Owner, s Statement, giveWay func()) (Job, error)
	// Report takes a line on the progress. It names queries by id, not by text.
	Report func(line string)
}

type tuner struct {
	Request
	advisor  *Advisor
	ctx      context.Context
	deadline time.Time
	// changed holds the groups whose models are behind their trials.
	changed map[groupKey]bool
	// crowded says that some job has been.
	crowded bool
}

// task is a template in the queue, with a copy of what tuning reads outside the lock.
type task struct {
	*template
	samples  []sample
	priority float64
	// broken holds the samples that could not be run.
	broken map[uint64]bool
}

func (t *tuner) remaining() time.Duration {
	if t.ctx.Err() != nil {
		return 0
	}
	return t.deadline.Sub(t.advisor.now())
}

func (t *tuner) locked(f func()) { t.advisor.update(func() bool { f(); return false }) }

func (t *tuner) report(format string, args ...any) { t.Report(fmt.Sprintf(format, args...)) }

// Tune searches for better configurations for the viewer's queries, until there is nothing left to
// try or the budget is spent. From then on the metric is the one by which those queries are steered.
// If ctx ends, what has been learned is kept.
func (a *Advisor) Tune(ctx context.Context, r Request) error {
	if !a.tuning.TryLock() {
		return pgerror.New(pgerror.ObjectInUse, "another session is tuning")
	}
	defer a.tuning.Unlock()
	// The last part of the budget is for training, and the very last for saving.
	const trainingShare, savingShare = 16, 50
	whole, stop := context.WithTimeout(ctx, r.Budget-r.Budget/savingShare)
	defer stop()
	work, stopWork := context.WithTimeout(whole, r.Budget-r.Budget/trainingShare)
	defer stopWork()
	t := &tuner{Request: r, advisor: a, ctx: work, deadline: a.now().Add(r.Budget - r.Budget/trainingShare), changed: map[groupKey]bool{}}
	queue := t.queue()
	t.report("tuning %d queries for %s", len(queue), r.Metric)
	t.survey(queue)
	for pass := 0; pass < passes && t.remaining() > 0; pass++ {
		for i, task := range queue {
			if t.remaining() > 0 && t.improve(task) {
				t.report("pass %d, query %d of %d (id %d): %s", pass+1, i+1, len(queue), task.id(), t.describe(task))
			}
		}
		for _, task := range queue {
			t.check(task, maxSamples, func(g *group, _ *lesson) []rules.Config { return g.candidates })
		}
	}
	spent := t.remaining() <= 0
	t.train(whole)
	if err := cmp.Or(a.Save(), context.Cause(ctx)); err != nil {
		return err
	}
	t.summarize(queue, spent)
	return nil
}

// queue lists the templates that are worth tuning, those that have taken longest first.
func (t *tuner) queue() (queue []*task) {
	a := t.advisor
	t.locked(func() {
		a.latest, a.metrics[t.Viewer.Role] = t.Metric, t.Metric
		for _, x := range a.matching(func(x *template) bool { return t.Viewer.sees(x.Owner) }) {
			a.metrics[x.Owner.Role] = t.Metric
			samples := slices.SortedStableFunc(slices.Values(x.Samples), func(p, q sample) int { return cmp.Compare(q.Runtime, p.Runtime) })
			if x.pin != nil || len(samples) == 0 || samples[0].Runtime < worthTuning {
				continue
			}
			// Those that an earlier tuning did not reach come before those that it did.
			searches := 0
			if l := x.Lessons[t.Metric]; l != nil {
				for _, e := range l.Evidence {
					searches += e.Searches
				}
			}
			queue = append(queue, &task{x, samples, x.Total.score(t.Metric) / float64(1+100*searches), map[uint64]bool{}})
		}
	})
	sortQueue(queue)
	return queue
}

func sortQueue(queue []*task) {
	slices.SortStableFunc(queue, func(x, y *task) int { return cmp.Compare(y.priority, x.priority) })
}

// survey plans without running, and moves forward the queries with a clearly cheaper plan, and those that run far longer than their cost says.
func (t *tuner) survey(queue []*task) {
	const budgetShare, clearlyCheaper, farLonger, boost = 10, 0.8, 3, 4
	until := t.remaining() - t.Budget/budgetShare
	for _, task := range queue {
		if len(queue) == 1 || t.remaining() <= max(until, 0) {
			break
		}
		t.with(task, task.samples[0], func(b *bench) error {
			s := newSearch(t.ctx, b.job, b.base, b.observed)
			if s.trySingles(); s.leastCost() < clearlyCheaper {
				task.priority *= boost
			}
			if float64(task.samples[0].Runtime.Microseconds()) > farLonger*s.base.cost {
				task.priority *= boost
			}
			return nil
		})
	}
	sortQueue(queue)
}

// with opens a sample for some work, and reports whether that was done. A sample that fails is left out from then on.
func (t *tuner) with(task *task, s sample, work func(*bench) error) bool {
	if task.broken[s.Literals] || t.remaining() <= 0 {
		return false
	}
	whole := t.ctx
	ctx, stop := context.WithCancelCause(whole)
	defer func() { stop(nil); t.ctx = whole }()
	t.ctx = ctx
	err := t.open(task, s, func() { stop(errInTheWay) }, work)
	if err != nil && errors.Is(context.Cause(ctx), errInTheWay) {
		t.report("a sample of query %d is put off: %v", task.id(), errInTheWay)
	} else if err != nil && t.remaining() > 0 {
		task.broken[s.Literals] = true
		t.report("a sample of query %d is left out: %v", task.id(), err)
	}
	return err == nil
}

func (t *tuner) open(task *task, s sample, giveWay func(), work func(*bench) error) error {
	job, err := t.Open(t.ctx, task.Owner, s.Statement, giveWay)
	if err != nil {
		return err
	}
	defer job.Close()
	if job.Identity().Template != task.Identity.Template {
		return errors.New("its meaning has changed")
	}
	b := &bench{tuner: t, job: job}
	if b.base, err = job.Plan(t.ctx, rules.Config{}, nil); err != nil {
		return err
	}
	b.inputs = job.Inputs(t.ctx)
	estimate := b.base.Cost(nil)
	t.locked(func() {
		t.advisor.checkInputs(task.template, b.inputs)
		if task.Stale {
			task.Signature = b.base.Signature().String()
		}
		b.observed, task.Cost = task.Observed, estimate
	})
	if err = work(b); errors.Is(err, errCrowded) {
		b.answer = nil
		err = work(b)
	}
	if job.Crowded() && !t.crowded {
		t.crowded = true
		t.report("the server is busy, so trials run on one thread and are compared by its CPU time")
	}
	return err
}

// improve searches on one sample, and checks what wins there on a few others.
func (t *tuner) improve(task *task) bool {
	s, known, ok := t.nextSample(task)
	if !ok || !t.with(task, s, func(b *bench) error { return t.search(task, s, known, b) }) {
		return false
	}
	t.check(task, firstSamples, func(g *group, l *lesson) []rules.Config {
		return slices.DeleteFunc(slices.Clone(g.candidates), func(c rules.Config) bool {
			return !slices.ContainsFunc(l.Evidence, func(e *evidence) bool { return e.ratio(c, t.Metric) < winRatio })
		})
	})
	return true
}

// nextSample returns, of those searched least often, the sample that takes most under its best configuration, and its trials.
func (t *tuner) nextSample(task *task) (next sample, known evidence, ok bool) {
	most := 0.0
	t.locked(func() {
		for _, s := range task.samples {
			e, left := &evidence{}, Usage{Runtime: s.Runtime}.score(Runtime)
			if l := task.Lessons[t.Metric]; l != nil && l.on(s.Literals) != nil {
				e = l.on(s.Literals)
				_, ratio := e.fastest(l.allowed(sortedConfigs(e.Trials)), t.Metric)
				left = ratio * e.Default.score(Runtime)
			}
			if !task.broken[s.Literals] && (!ok || e.Searches < known.Searches || e.Searches == known.Searches && left > most) {
				next, known, most, ok = s, evidence{Trials: maps.Clone(e.Trials), Searches: e.Searches}, left, true
			}
		}
	})
	return next, known, ok
}

func (t *tuner) search(task *task, s sample, known evidence, b *bench) error {
	if err := b.runDefault(); err != nil {
		return err
	}
	if b.observed == nil {
		b.observe()
	}
	found := newSearch(t.ctx, b.job, b.base, b.observed)
	found.trySingles()
	// Planning may take about as long as running the plans will.
	const leastPlanning = 100 * time.Millisecond
	until := t.remaining() - min(max(leastPlanning, plansPerSearch/2*b.usage.Runtime), t.remaining()/4)
	found.trySamples(uint64(known.Searches), func() bool { return t.remaining() > max(until, 0) })
	trials, err := b.measure(found.cheapest(plansPerSearch, func(c rules.Config) bool { return known.Trials[c].Outcome != "" }), 1)
	if err != nil {
		return err
	}
	winners := t.winners(trials)
	// Two winners that change different things may do better together.
	if len(winners) > 1 {
		if both := rules.Flipping(winners[0].Flipped() | winners[1].Flipped()); trials[both].Outcome == "" {
			if more, err := b.measure([]rules.Config{both}, 1); err == nil {
				maps.Copy(trials, more)
				winners = t.winners(trials)
			}
		}
	}
	t.keep(task, s, b, trials, func(g *group, e *evidence) {
		e.Searches++
		g.add(winners...)
	})
	return nil
}

// winners returns the few configurations that win by most.
func (t *tuner) winners(trials map[rules.Config]Trial) []rules.Config {
	won := slices.DeleteFunc(sortedConfigs(trials), func(c rules.Config) bool { return trials[c].Ratio(t.Metric) >= winRatio })
	slices.SortStableFunc(won, func(x, y rules.Config) int {
		return cmp.Compare(penalized(trials[x].Ratio(t.Metric), x), penalized(trials[y].Ratio(t.Metric), y))
	})
	return won[:min(len(won), keptPerSearch)]
}

// check runs some of the group's candidates on the samples on which they have not run: up to most of them, from the slowest to the fastest.
func (t *tuner) check(task *task, most int, which func(*group, *lesson) []rules.Config) {
	for i, s := range task.samples {
		var missing []rules.Config
		t.locked(func() {
			g, l := t.advisor.groups[groupKey{task.Signature, t.Metric}], cmp.Or(task.Lessons[t.Metric], &lesson{})
			if g == nil {
				return
			}
			missing = l.allowed(which(g, l))
			if e := l.on(s.Literals); e != nil {
				missing = slices.DeleteFunc(missing, func(c rules.Config) bool { return e.Trials[c].Outcome != "" })
			} else if !spread(i, len(task.samples), most) {
				missing = nil
			}
		})
		if len(missing) == 0 {
			continue
		}
		t.with(task, s, func(b *bench) error {
			if err := b.runDefault(); err != nil {
				return err
			}
			if b.observed == nil && slices.ContainsFunc(missing, func(c rules.Config) bool { return c.Enabled()&rules.ObservedRows != 0 }) {
				b.observe()
			}
			trials, err := b.measure(missing, 2)
			if err == nil {
				t.keep(task, s, b, trials, func(*group, *evidence) {})
			}
			return err
		})
	}
}

// spread reports whether i is among most indexes spread evenly over n, the first and the last included.
func spread(i, n, most int) bool {
	return n <= most || i == 0 || i*(most-1)/(n-1) != (i-1)*(most-1)/(n-1)
}

// keep stores trials, and draws the conclusions.
func (t *tuner) keep(task *task, s sample, b *bench, trials map[rules.Config]Trial, more func(*group, *evidence)) {
	features := featuresOf(b.base, b.inputs)
	t.locked(func() {
		if t.advisor.templates[task.id()] != task.template || changed(task.Inputs, b.inputs) {
			return
		}
		key, l := groupKey{task.Signature, t.Metric}, task.lessonFor(t.Metric)
		e := l.on(s.Literals)
		if e == nil {
			e = &evidence{Literals: s.Literals, Trials: map[rules.Config]Trial{}}
			l.Evidence = appendLast(l.Evidence, e, maxEvidence)
		}
		e.Features, e.Default, task.Observed, task.Stale = features, b.usage, b.observed, false
		for config, trial := range trials {
			if e.Trials[config] = trial; trial.Outcome == Disagreed {
				l.Barred[config] = "gave a different answer"
			}
		}
		g := t.advisor.groupFor(key)
		more(g, e)
		e.forgetLosers(g.candidates)
		t.advisor.conclude(key)
		t.changed[key] = true
	})
}

// forgetLosers bounds the trials that are kept of configurations other than candidates.
func (e *evidence) forgetLosers(candidates []rules.Config) {
	const most = 2 * passes * plansPerSearch
	others := slices.DeleteFunc(sortedConfigs(e.Trials), func(c rules.Config) bool { return slices.Contains(candidates, c) })
	for _, config := range others[min(len(others), most):] {
		delete(e.Trials, config)
	}
}

func (t *tuner) describe(task *task) (line string) {
	t.locked(func() {
		l := cmp.Or(task.Lessons[t.Metric], &lesson{})
		line = "the default plan is the best found"
		if gain := t.advisor.gainOf(task.template, t.Metric); gain > 0 && l.mixed {
			line = fmt.Sprintf("%.0f%% less, with a configuration for each query", 100*gain)
		} else if gain > 0 {
			line = fmt.Sprintf("%.0f%% less, with %s", 100*gain, Difference(l.best))
		}
	})
	return line
}

func (t *tuner) summarize(queue []*task, spent bool) {
	measured, improved := 0, 0
	t.locked(func() {
		for _, task := range queue {
			if l := task.Lessons[t.Metric]; l != nil && len(l.Evidence) > 0 {
				measured++
			}
			if t.advisor.gainOf(task.template, t.Metric) > 0 {
				improved++
			}
		}
	})
	why := "tuning is done"
	if spent {
		why = errOutOfTime.Error()
	}
	t.report("%s: %d of %d queries measured, %d improved", why, measured, len(queue), improved)
}
