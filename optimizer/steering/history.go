package steering

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/types"
)

// The bounds of the history.
const (
	maxTemplates      = 1000
	maxSamples        = 8
	maxStatementBytes = 64 << 10
	maxTextBytes      = 8 << 20
)

// Statement is what it takes to run a query again.
type Statement struct {
	SQL   string
	Types []types.OID
	// Args holds each parameter in its binary form, or nil for NULL.
	Args [][]byte
	// Settings holds those that bear on its meaning or its speed.
	Settings map[string]string
}

func (s Statement) size() int {
	size := len(s.SQL)
	for _, arg := range s.Args {
		size += len(arg) + 1
	}
	for name, value := range s.Settings {
		size += len(name) + len(value)
	}
	return size
}

// sample is a run of a template that is kept for tuning.
type sample struct {
	Statement
	Literals uint64
	Runtime  time.Duration
}

// record is the part of a template that names no rule in a way that a change of the rules could break.
type record struct {
	Identity Identity
	Owner    Owner
	// Signature is the default one of its first run, which makes it a member of that group.
	Signature string
	// Cost is that of a default plan in microseconds, or 0 if none has been estimated.
	Cost          float64
	Samples       []sample
	Runs, Steered int64
	Total, Last   Usage
	// Stale says that what was learned has been dropped, and nothing applies until it is tuned again.
	Stale bool
}

// learned is the part of a template that holds only for its tables as they were, and for one set of rules.
type learned struct {
	Inputs   []Input
	Observed cost.Observed
	Lessons  [metricCount]*lesson
}

// template is a recurring query of one owner.
type template struct {
	record
	learned
	pin   *rules.Config
	guard guard
	// describing is how long it took of late to work out the features of its queries.
	describing []time.Duration
	// worth decides which is evicted: the time it has taken, on top of the floor at its last run.
	worth time.Duration
}

func (t *template) id() ID { return t.Identity.of(t.Owner) }

func (t *template) groupID() ID { return hash(0).text(t.Signature).id() }

func (t *template) precious() bool { return t.pin != nil || t.Lessons != [metricCount]*lesson{} }

// remember adds a template, unless another session just has, and returns the one that counts.
func (a *Advisor) remember(t *template) *template {
	if known := a.templates[t.id()]; known != nil {
		return known
	}
	if len(a.templates) >= maxTemplates {
		a.evict(nil)
	}
	t.worth = a.floor + t.Total.Runtime
	a.templates[t.id()] = t
	for _, s := range t.Samples {
		a.textBytes += s.size()
	}
	return t
}

// evict drops the template of least worth. One that has been tuned or pinned goes last.
func (a *Advisor) evict(except *template) {
	var victim *template
	for _, t := range a.templates {
		if t != except && (victim == nil || victim.precious() && !t.precious() || victim.precious() == t.precious() && t.worth < victim.worth) {
			victim = t
		}
	}
	a.floor = max(a.floor, victim.worth)
	a.drop(victim)
}

func (a *Advisor) drop(t *template) {
	delete(a.templates, t.id())
	for _, s := range t.Samples {
		a.textBytes -= s.size()
	}
	if t.precious() {
		a.concludeGroups(t.Signature)
	}
}

// count adds a finished run to the history.
func (a *Advisor) count(t *template, q *Query, usage Usage) {
	t.Runs, t.Total, t.Last = t.Runs+1, t.Total.Plus(usage), usage
	t.worth = a.floor + t.Total.Runtime
	at, wanted := a.placeForSample(t, q.Literals, usage.Runtime)
	if !wanted {
		return
	}
	s := sample{q.Statement(), q.Literals, usage.Runtime}
	if s.SQL == "" || s.size() > maxStatementBytes {
		return
	}
	if at < len(t.Samples) {
		a.textBytes -= t.Samples[at].size()
		t.Samples = slices.Delete(t.Samples, at, at+1)
	}
	t.Samples = append(t.Samples, s)
	for a.textBytes += s.size(); a.textBytes > maxTextBytes; {
		a.evict(t)
	}
}

// placeForSample keeps the slowest run, and of the others a random few that lean to the recent.
func (a *Advisor) placeForSample(t *template, literals uint64, runtime time.Duration) (at int, wanted bool) {
	const leastChance = 1.0 / 32
	slowest := 0
	for i, s := range t.Samples {
		if s.Literals == literals {
			return 0, false
		}
		if s.Runtime > t.Samples[slowest].Runtime {
			slowest = i
		}
	}
	if len(t.Samples) < maxSamples {
		return len(t.Samples), true
	}
	at = (slowest + 1 + a.random.IntN(maxSamples-1)) % maxSamples
	return at, runtime > t.Samples[slowest].Runtime || a.random.Float64() < max(leastChance, maxSamples/float64(t.Runs))
}

// expire sends back for testing all that was learned on tables that are no longer as they were.
func (a *Advisor) expire(database uint32, now []Input) {
	signatures := map[string]bool{}
	for _, t := range a.templates {
		if t.Owner.Database == database && changed(t.Inputs, now) {
			t.learned, t.guard, t.Stale = learned{}, guard{}, true
			signatures[t.Signature] = true
		}
	}
	for signature := range signatures {
		a.concludeGroups(signature)
	}
}

// matching returns the templates that pass a test, in a fixed order.
func (a *Advisor) matching(test func(*template) bool) []*template {
	found := slices.DeleteFunc(slices.Collect(maps.Values(a.templates)), func(t *template) bool { return !test(t) })
	slices.SortFunc(found, func(x, y *template) int { return cmp.Compare(x.id(), y.id()) })
	return found
}
