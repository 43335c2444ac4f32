package steering

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/cost"
	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func set(names ...string) rules.Set {
	config, err := rules.NewConfig(names, nil)
	enabled, _ := rules.NewConfig(nil, names)
	if err != nil {
		panic(err)
	}
	return config.Flipped() | enabled.Flipped()
}

var (
	joinOrder, buildSide = set("join_order"), set("build_side")
	greedy, forceEager   = set("greedy_join_order"), set("force_eager_aggregation")
	// simulated is the rules that matter to the simulated queries. greedy acts only within joinOrder.
	simulated = joinOrder | buildSide | greedy | forceEager

	alice = Viewer{Owner: Owner{Database: 1, Role: 10}}
	bob   = Viewer{Owner: Owner{Database: 1, Role: 11}}
)

type memoryStore struct{ data []byte }

func (m *memoryStore) Load() ([]byte, error)  { return m.data, nil }
func (m *memoryStore) Save(data []byte) error { m.data = data; return nil }

// world is a server with its own clock, in which a query is a template and one number.
type world struct {
	*testing.T
	*Advisor
	store memoryStore
	clock time.Time
	noise *rand.Rand
	// factor multiplies the default's runtime under the rules that differ from their default.
	factor func(flipped rules.Set, value int) float64
	// wrong and unplannable are rules that, when flipped, give another answer, or no plan.
	wrong, unplannable rules.Set
	input              Input
	plans              int
	planning           time.Duration
	// After quietRuns of trials the server is crowded, and they take four times as long.
	runs, quietRuns int
}

func newWorld(t *testing.T, factor func(rules.Set, int) float64) *world {
	w := &world{T: t, noise: rand.New(rand.NewPCG(3, 4)), factor: factor, input: Input{Table: 1, Rows: 1e6}, quietRuns: math.MaxInt}
	w.restart()
	return w
}

// only makes one rule worth a factor, and every other a little harmful.
func only(rule rules.Set, factor float64) func(rules.Set, int) float64 {
	return func(flipped rules.Set, _ int) float64 {
		harm := 1 + 0.3*float64((flipped&^rule).Len())
		if flipped&rule == 0 {
			return harm
		}
		return harm * factor
	}
}

func (w *world) restart() {
	w.Advisor = New(&w.store, slog.New(slog.DiscardHandler))
	w.now = func() time.Time { return w.clock }
}

type simQuery struct {
	*world
	template uint64
	value    int
}

type simPlan struct {
	flipped rules.Set
	value   int
}

func (p simPlan) Result() *optimizer.Result      { return nil }
func (p simPlan) Signature() rules.Set           { return rules.Joined | (joinOrder | buildSide ^ p.flipped) }
func (p simPlan) Fingerprints() (uint64, uint64) { return uint64(p.flipped), uint64(p.flipped) }
func (p simPlan) Cost(cost.Observed) float64     { return 1000 * float64(1+p.flipped.Len()) }
func (p simPlan) Features() []float64            { return []float64{math.Log(float64(p.value))} }

func (q simQuery) Plan(_ context.Context, config rules.Config, _ cost.Observed) (Plan, error) {
	q.plans++
	q.clock = q.clock.Add(q.planning)
	flipped := config.Flipped() & simulated
	if flipped&joinOrder != 0 {
		flipped &^= greedy
	}
	if flipped&q.unplannable != 0 {
		return nil, errors.New("no plan")
	}
	return simPlan{flipped, q.value}, nil
}

func (q simQuery) Inputs(context.Context) []Input { return []Input{q.input} }
func (q simQuery) Identity() Identity             { return Identity{q.template, uint64(q.value), 1} }
func (q simQuery) Crowded() bool                  { return q.runs > q.quietRuns }
func (q simQuery) Close()                         {}

// usage has up to 5% of noise. A plan reads the fewer bytes the slower it is, so that the metrics disagree.
func (q simQuery) usage(p Plan) Usage {
	factor := q.factor(p.(simPlan).flipped, q.value)
	runtime := time.Duration(factor * (1 + q.noise.Float64()/20) * float64(100*time.Millisecond))
	return Usage{runtime, runtime, int64(1e8 / factor)}
}

func (q simQuery) Run(ctx context.Context, config rules.Config, _ cost.Observed, limit time.Duration) (Usage, *Answer, error) {
	p, err := q.Plan(ctx, config, nil)
	if err != nil {
		return Usage{}, nil, err
	}
	usage, answer := q.usage(p), &Answer{}
	if q.runs++; q.Crowded() {
		usage.Runtime *= 4
	}
	if q.clock = q.clock.Add(min(usage.Runtime, limit)); usage.Runtime > limit {
		return Usage{}, nil, ErrCutOff
	}
	answer.Add(&vector.Batch{Len: 1, Cols: []*vector.Vector{vector.FromValues(types.Int8, types.IntValue(int64(config.Flipped()&q.wrong)))}})
	return usage, answer, nil
}

func (q simQuery) Observe(context.Context, rules.Config, cost.Observed, time.Duration) (cost.Observed, error) {
	return cost.Observed{1: 1}, nil
}

func (w *world) choose(v Viewer, mode Mode, template uint64, value int) *Choice {
	w.Helper()
	q := simQuery{w, template, value}
	c, err := w.Choose(w.Context(), &Query{Identity: q.Identity(), Owner: v.Owner, Planner: q, Mode: mode, Statement: func() Statement {
		return Statement{SQL: strconv.FormatUint(template, 10) + " " + strconv.Itoa(value)}
	}})
	if err != nil {
		w.Fatal(err)
	}
	return c
}

// live runs a template of alice's with each value, and returns the rules that were flipped for the last.
func (w *world) live(mode Mode, template uint64, values ...int) (flipped rules.Set) {
	w.Helper()
	for _, value := range values {
		c := w.choose(alice, mode, template, value)
		c.Finish(simQuery{w, template, value}.usage(c.Plan))
		flipped = c.Config.Flipped()
	}
	return flipped
}

func (w *world) request(v Viewer, budget time.Duration, m Metric) Request {
	return Request{Viewer: v, Budget: budget, Metric: m, Report: func(line string) { w.Log(line) },
		Open: func(_ context.Context, _ Owner, s Statement, _ func()) (Job, error) {
			first, second, _ := strings.Cut(s.SQL, " ")
			template, _ := strconv.ParseUint(first, 10, 64)
			value, err := strconv.Atoi(second)
			return simQuery{w, template, value}, err
		}}
}

func (w *world) tune(m Metric) {
	w.Helper()
	if err := w.Tune(w.Context(), w.request(alice, time.Hour, m)); err != nil {
		w.Fatal(err)
	}
}

func (w *world) expect(template uint64, value int, flipped rules.Set, reason Reason) {
	w.Helper()
	if c := w.choose(alice, On, template, value); c.Config.Flipped() != flipped || c.Reason != reason {
		w.Fatalf("template %d with %d: got [%s] as %q, want [%s] as %q", template, value, c.Config.Flipped(), c.Reason, flipped, reason)
	}
}

// tunedWorld has learned that template 1 takes a third of the time with forceEager.
func tunedWorld(t *testing.T) *world {
	w := newWorld(t, only(forceEager, 0.3))
	w.live(On, 1, 1, 2, 3)
	w.tune(Runtime)
	w.expect(1, 99, forceEager, Reused)
	return w
}
