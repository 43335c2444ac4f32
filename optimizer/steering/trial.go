package steering

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/rules"
)

// ErrCutOff is what a Job returns for a run that reaches its limit.
var ErrCutOff = errors.New("the run was cut off")

var (
	errUnstable = errors.New("its answer differs from run to run")
	errCrowded  = errors.New("the server has become too busy to measure as before")
)

// Job is a sample that is bound, with its owner's rights, to one snapshot of the data.
type Job interface {
	Planner
	Identity() Identity
	// Run plans and runs the query for at most limit, below the priority of users' queries.
	Run(ctx context.Context, config rules.Config, observed cost.Observed, limit time.Duration) (Usage, *Answer, error)
	// Observe is Run without runtime filters, for the rows of each node.
	Observe(ctx context.Context, config rules.Config, observed cost.Observed, limit time.Duration) (cost.Observed, error)
	// Crowded reports whether runs share the machine with users' queries, so that their runtime is the CPU time
	// of one thread. Any run may make it true, and it then stays so.
	Crowded() bool
	Close()
}

// rounds is the most runs of a configuration in a trial. The default runs before each, and the least usage counts.
const rounds = 3

// clearWin is a ratio that noise does not explain.
const clearWin = 0.6

// bench measures configurations on one job.
type bench struct {
	*tuner
	job      Job
	base     Plan
	inputs   []Input
	observed cost.Observed
	// usage and answer are the default's.
	usage  Usage
	answer *Answer
	// besideUsers says that the job was crowded when the default was measured.
	besideUsers bool
}

// runDefault measures the default plan once more.
func (b *bench) runDefault() error {
	usage, answer, err := b.run(rules.Config{}, b.remaining())
	switch {
	case err != nil:
		return err
	case b.answer == nil:
		b.usage, b.answer, b.besideUsers = usage, answer, b.job.Crowded()
	case !answer.agrees(b.answer):
		return errUnstable
	}
	b.usage = b.usage.least(usage)
	return nil
}

func (b *bench) run(config rules.Config, limit time.Duration) (Usage, *Answer, error) {
	if b.remaining() <= 0 {
		return Usage{}, nil, errOutOfTime
	}
	usage, answer, err := b.job.Run(b.ctx, config, b.observed, min(limit, b.remaining()))
	if err != nil && b.remaining() <= 0 {
		err = errOutOfTime
	} else if b.answer != nil && b.besideUsers != b.job.Crowded() {
		err = errCrowded
	}
	return usage, answer, err
}

// limit is the time after which a candidate is already slower than the default. For the other metrics it may be somewhat slower.
func (b *bench) limit() time.Duration {
	const slack = 5 * time.Millisecond
	factor := [metricCount]float64{Runtime: 1.25, CPU: 2, IO: 2}[b.Metric]
	return time.Duration(factor*float64(b.usage.Runtime)) + slack
}

// observe counts the rows of the default plan's joins, and then of those that the counts make look better.
func (b *bench) observe() {
	const attempts, slowdown = 3, 6
	// These rules put nodes between joins, after their order is chosen.
	plain, _ := rules.NewConfig([]string{"eager_aggregation", "semi_join_reduction"}, nil)
	config := rules.Flipping(plain.Flipped() | rules.ObservedRows)
	var before []uint64
	for range attempts {
		p, err := b.job.Plan(b.ctx, config, b.observed)
		if err != nil || p.Signature()&rules.Joined == 0 || b.remaining() <= 0 {
			return
		}
		_, skeleton := p.Fingerprints()
		if slices.Contains(before, skeleton) {
			return
		}
		before = append(before, skeleton)
		seen, err := b.job.Observe(b.ctx, config, b.observed, min(slowdown*b.limit(), b.remaining()))
		if err != nil {
			return
		}
		maps.Copy(seen, b.observed)
		b.observed = seen
	}
}

// entrant is a plan in a trial, and the configurations that give it.
type entrant struct {
	Trial
	configs  []rules.Config
	attempts int
}

// enter groups configurations by their plans.
func (b *bench) enter(configs []rules.Config) []*entrant {
	basePrint, _ := b.base.Fingerprints()
	baseCost := max(b.base.Cost(b.observed), 1)
	byPlan := map[uint64]*entrant{}
	var entrants []*entrant
	for _, config := range configs {
		p, err := b.job.Plan(b.ctx, config, b.observed)
		if err != nil {
			entrants = append(entrants, &entrant{Trial: Trial{Outcome: Failed}, configs: []rules.Config{config}})
			continue
		}
		whole, _ := p.Fingerprints()
		if byPlan[whole] == nil {
			byPlan[whole] = &entrant{Trial: Trial{Outcome: CutOff, CostRatio: p.Cost(b.observed) / baseCost}}
			if entrants = append(entrants, byPlan[whole]); whole == basePrint {
				byPlan[whole].Outcome = SamePlan
			}
		}
		byPlan[whole].configs = append(byPlan[whole].configs, config)
	}
	return entrants
}

// undecided reports whether another run is worth its time. Noise can make any run look slow, so a
// configuration that has won elsewhere gets more chances than one that is being screened.
func (b *bench) undecided(e *entrant, chances int) bool {
	e.Default = b.usage
	switch ratio := e.Ratio(b.Metric); {
	case e.Outcome != Measured && e.Outcome != CutOff:
		return false
	case e.attempts < chances:
		return true
	case b.Metric == IO:
		// Bytes hardly vary.
		return false
	case ratio < clearWin:
		return e.Runs < 2
	default:
		return ratio < 1+float64(chances-1)*(slowRatio-winRatio)
	}
}

// measure runs a trial of each configuration. If the budget ends first, it returns those that are settled or have clearly won.
func (b *bench) measure(configs []rules.Config, chances int) (map[rules.Config]Trial, error) {
	entrants := b.enter(configs)
	if b.remaining() <= 0 {
		return nil, errOutOfTime
	}
	err := b.race(entrants, chances)
	if err != nil && !errors.Is(err, errOutOfTime) {
		return nil, err
	}
	trials := map[rules.Config]Trial{}
	for _, e := range entrants {
		if open := b.undecided(e, chances); open && err != nil && e.Ratio(b.Metric) >= clearWin {
			continue
		}
		for _, config := range e.configs {
			trials[config] = e.Trial
		}
	}
	if len(trials) == 0 {
		return nil, err
	}
	return trials, nil
}

func (b *bench) race(entrants []*entrant, chances int) error {
	for round := range rounds {
		running := slices.Clone(entrants)
		if round > 0 && chances == 1 {
			// Only the few that may be kept are worth more runs.
			rank := func(e *entrant) float64 { e.Default = b.usage; return penalized(e.Ratio(b.Metric), e.configs[0]) }
			slices.SortStableFunc(running, func(x, y *entrant) int { return cmp.Compare(rank(x), rank(y)) })
			running = running[:min(len(running), keptPerSearch)]
		}
		running = slices.DeleteFunc(running, func(e *entrant) bool { return !b.undecided(e, chances) })
		if len(running) == 0 {
			break
		}
		if err := b.runDefault(); err != nil {
			return err
		}
		for _, e := range running {
			if err := b.attempt(e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) attempt(e *entrant) error {
	usage, answer, err := b.run(e.configs[0], b.limit())
	if errors.Is(err, errOutOfTime) || errors.Is(err, errCrowded) {
		return err
	}
	switch e.attempts++; {
	case errors.Is(err, ErrCutOff):
	case err != nil:
		e.Outcome = Failed
	case !answer.agrees(b.answer):
		e.Outcome = Disagreed
	case e.Runs == 0:
		e.Outcome, e.Usage, e.Runs = Measured, usage, 1
	default:
		e.Usage, e.Runs = e.Usage.least(usage), e.Runs+1
	}
	return nil
}
