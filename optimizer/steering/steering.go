// Package steering learns which configuration of the optimizer's rules suits a recurring query. It
// follows Negi et al., "Steering Query Optimizers" (SIGMOD 2021), and Bao. It touches no data: it is
// handed functions that plan and run. Queries and measurements come in, and plans go out.
//
// A live query passes through choose.go, and its run through history.go and guard.go. Tuning is
// tune.go, which finds configurations by search.go, measures them by trial.go, and draws
// conclusions by lesson.go and model.go. docs/steering.md describes the method.
package steering

import (
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Metric is what tuning makes smaller.
type Metric uint8

// The metrics.
const (
	Runtime Metric = iota
	CPU
	IO
	metricCount
)

var metricNames = [metricCount]string{"runtime", "cpu", "io"}

func (m Metric) String() string { return metricNames[m] }

// ParseMetric returns the metric of that name, or error 22023.
func ParseMetric(name string) (Metric, error) {
	if i := slices.Index(metricNames[:], strings.ToLower(name)); i >= 0 {
		return Metric(i), nil
	}
	return 0, pgerror.New(pgerror.InvalidParameterValue, "unknown metric %q", name).
		WithHint("Valid metrics are: %s.", strings.Join(metricNames[:], ", "))
}

// Usage is what planning and running a query took.
type Usage struct {
	Runtime, CPU time.Duration
	Bytes        int64
}

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Runtime + v.Runtime, u.CPU + v.CPU, u.Bytes + v.Bytes}
}

func (u Usage) over(n int) Usage {
	return Usage{u.Runtime / time.Duration(n), u.CPU / time.Duration(n), u.Bytes / int64(n)}
}

// least keeps the lower of each measure: noise only ever adds.
func (u Usage) least(v Usage) Usage {
	return Usage{min(u.Runtime, v.Runtime), min(u.CPU, v.CPU), min(u.Bytes, v.Bytes)}
}

// score is the measure plus what is too little to matter, so that the ratio of two tiny ones is near 1.
func (u Usage) score(m Metric) float64 {
	const negligibleTime, negligibleBytes = time.Millisecond, 16 << 10
	switch m {
	case CPU:
		return float64(u.CPU + negligibleTime)
	case IO:
		return float64(u.Bytes + negligibleBytes)
	}
	return float64(u.Runtime + negligibleTime)
}

// Owner is who ran a query, and where.
type Owner struct{ Database, Role uint32 }

// Viewer is who tunes, pins, forgets or looks.
type Viewer struct {
	Owner
	// Superuser extends that to every role's queries in the database.
	Superuser bool
}

func (v Viewer) sees(o Owner) bool { return o == v.Owner || v.Superuser && o.Database == v.Database }

// Store keeps what was learned between runs of the program.
type Store interface {
	// Load returns nil if nothing was saved.
	Load() ([]byte, error)
	Save(state []byte) error
}

// Advisor holds the history and what was learned from it. It is safe for concurrent use.
type Advisor struct {
	store Store
	log   *slog.Logger
	now   func() time.Time
	// tuning is held by Tune, and saving orders the writes to the store.
	tuning, saving sync.Mutex

	mu        sync.Mutex
	random    *rand.Rand
	templates map[ID]*template
	groups    map[groupKey]*group
	// metrics holds the metric for which each role's queries were tuned last, and latest that of the last tuning.
	metrics map[uint32]Metric
	latest  Metric
	// textBytes is the size of the samples, and floor the worth of the template that was evicted last.
	textBytes int
	floor     time.Duration
}

// New returns an advisor that knows what the store holds, or nothing if that cannot be read.
func New(store Store, log *slog.Logger) *Advisor {
	a := &Advisor{store: store, log: log, now: time.Now, random: rand.New(rand.NewPCG(1, 1))}
	a.reset()
	if err := a.load(); err != nil {
		log.Warn("learned plans cannot be read, so queries get their default plans", "error", err)
		a.reset()
	}
	return a
}

func (a *Advisor) reset() {
	a.templates, a.groups, a.metrics = map[ID]*template{}, map[groupKey]*group{}, map[uint32]Metric{}
	a.latest, a.textBytes = Runtime, 0
}

func (a *Advisor) metricOf(t *template) Metric {
	if m, ok := a.metrics[t.Owner.Role]; ok {
		return m
	}
	return a.latest
}
