package steering

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/optimizer/rules"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

func TestSpanAndSearch(t *testing.T) {
	q := simQuery{newWorld(t, nil), 1, 1}
	s := newSearch(t.Context(), q, simPlan{}, nil)
	if s.span != simulated {
		t.Fatalf("the span is %s", s.span)
	}
	s.trySamples(0, func() bool { return true })
	// Four rules give 16 configurations, of which four repeat a plan and one is the default.
	if len(s.tried) != 16 || len(s.found) != 11 {
		t.Errorf("%d configurations gave %d plans", len(s.tried), len(s.found))
	}
	for config := range s.tried {
		if outside := offByDefault &^ s.span; config.Flipped()&^s.span != outside {
			t.Errorf("%s does not have the rules outside the span on", Difference(config))
		}
	}
	cheapest := s.cheapest(plansPerSearch, nil)
	if len(cheapest) != plansPerSearch || slices.ContainsFunc(cheapest[:simulated.Len()], func(c rules.Config) bool { return c.Flipped().Len() > 1 }) {
		t.Errorf("the cheapest are %v", cheapest)
	}
}

func TestAMisleadingRuleDoesNotTakeEveryPlace(t *testing.T) {
	plans := []*alternative{
		{config: rules.Flipping(greedy), cost: 90}, {config: rules.Flipping(greedy | buildSide), cost: 90},
		{config: rules.Flipping(greedy | joinOrder), cost: 90}, {config: rules.Flipping(forceEager), cost: 105},
	}
	if chosen := varied(plans, 2); chosen[0].config.Flipped() != greedy || chosen[1].config.Flipped() != forceEager {
		t.Errorf("chose %s, and %s", Difference(chosen[0].config), Difference(chosen[1].config))
	}
}

func TestAFlipThatGainsLittleIsLeftOut(t *testing.T) {
	w := newWorld(t, func(flipped rules.Set, _ int) float64 {
		if flipped&forceEager == 0 {
			return 1
		}
		return 0.5 - 0.001*float64(flipped.Len())
	})
	w.noise = rand.New(constantSource{})
	w.live(On, 1, 1, 2, 3)
	w.tune(Runtime)
	w.expect(1, 4, forceEager, Reused)
}

type constantSource struct{}

func (constantSource) Uint64() uint64 { return 0 }

func TestAWinnerIsReusedWithOnePlanning(t *testing.T) {
	w := tunedWorld(t)
	before := w.plans
	if w.expect(1, 50, forceEager, Reused); w.plans != before+1 {
		t.Errorf("planned %d times", w.plans-before)
	}
	w.expect(2, 1, forceEager, Reused) // Another template of the group.
	if c := w.choose(alice, Off, 1, 1); c.Reason != "" || c.Config.Flipped() != 0 {
		t.Errorf("steered while off")
	}
	r := w.Report(alice)
	if q := r.Queries[0]; len(r.Queries) != 1 || q.State != "reuse" || math.Abs(q.Gain-0.7) > 0.05 {
		t.Errorf("reported %+v", r.Queries)
	}
	if !slices.ContainsFunc(r.Trials, func(trial TrialReport) bool { return trial.Outcome == CutOff }) {
		t.Errorf("no slow candidate was cut off")
	}
}

func TestNoiseIsNoGain(t *testing.T) {
	w := newWorld(t, func(rules.Set, int) float64 { return 1 })
	w.live(On, 1, 1, 2, 3)
	w.tune(Runtime)
	w.expect(1, 4, 0, "")
}

func TestTheModelChoosesWhereNothingWinsThroughout(t *testing.T) {
	w := newWorld(t, func(flipped rules.Set, value int) float64 {
		switch {
		case flipped == 0:
			return 1
		case flipped == greedy && value < 100, flipped == buildSide && value > 10_000:
			return 0.4
		}
		return 2
	})
	w.live(On, 1, 2, 20, 500, 2000, 50_000, 900_000)
	w.tune(Runtime)
	for range 2 {
		w.expect(1, 7, greedy, ByModel)
		w.expect(1, 1000, 0, "")
		w.expect(1, 200_000, buildSide, ByModel)
		w.expect(1, 20, greedy, Tried)
		w.restart()
	}
	// The model needs the default plan, which may take too long to make.
	w.planning = 10 * time.Millisecond
	for range describingRuns {
		w.expect(1, 7, greedy, ByModel)
	}
	w.expect(1, 7, 0, "")
}

func TestEachMetricHasItsOwnLesson(t *testing.T) {
	w := tunedWorld(t)
	w.tune(IO)
	if flipped := w.live(On, 1, 9); flipped == 0 || flipped&forceEager != 0 {
		t.Errorf("for io, flipped [%s]", flipped)
	}
	w.tune(Runtime)
	w.expect(1, 9, forceEager, Reused)
}

func TestADifferentAnswerIsNeverUsed(t *testing.T) {
	w := newWorld(t, only(forceEager, 0.3))
	w.wrong = forceEager
	w.live(On, 1, 1, 2)
	w.tune(Runtime)
	w.expect(1, 1, 0, "")
}

func TestTuningEndsWithinItsBudgetAndGoesOnLater(t *testing.T) {
	w := newWorld(t, only(forceEager, 0.3))
	for template := range uint64(6) {
		w.live(On, template, 1, 2)
	}
	const budget = 4 * time.Second
	tested := 0
	for range 3 {
		began, before := w.clock, tested
		if err := w.Tune(t.Context(), w.request(alice, budget, Runtime)); err != nil || w.clock.Sub(began) > budget {
			t.Fatalf("took %v: %v", w.clock.Sub(began), err)
		}
		if tested = len(slices.DeleteFunc(w.Report(alice).Queries, func(q QueryReport) bool { return q.State == "untested" })); tested <= before {
			t.Fatalf("still %d queries are tested", tested)
		}
	}
}

func TestTrialsAloneAndInACrowdAreNotCompared(t *testing.T) {
	for quietRuns := range 12 {
		w := newWorld(t, only(forceEager, 0.5))
		w.quietRuns = quietRuns
		w.live(On, 1, 1, 2, 3)
		w.tune(Runtime)
		w.expect(1, 99, forceEager, Reused)
	}
}

func TestTuningCanBeCancelled(t *testing.T) {
	w := newWorld(t, only(forceEager, 0.3))
	w.live(On, 1, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := w.request(alice, time.Hour, Runtime)
	r.Report = func(line string) {
		if err := w.Tune(ctx, r); err == nil {
			t.Errorf("two tunings ran at once")
		}
		if strings.HasPrefix(line, "pass 1") {
			cancel()
		}
	}
	if err := w.Tune(ctx, r); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	w.restart()
	w.expect(1, 2, forceEager, Reused)
}

func TestTheGuardWithdrawsWhatHasBecomeSlower(t *testing.T) {
	w := tunedWorld(t)
	w.factor = only(forceEager, 1.5)
	for value := range 8 * len(w.Report(alice).Candidates) {
		w.live(On, 1, 10+value)
	}
	w.restart()
	w.expect(1, 5, 0, "")
	if q := w.Report(alice).Queries[0]; q.State != "withdrawn" {
		t.Errorf("the state is %s", q.State)
	}
}

func TestTheGuardKeepsAChoiceWhenEverythingSlowsDown(t *testing.T) {
	w := tunedWorld(t)
	quiet := w.factor
	w.factor = func(flipped rules.Set, value int) float64 { return 10 * quiet(flipped, value) }
	w.live(On, 1, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21)
	w.expect(1, 5, forceEager, Reused)
}

func TestAuditsNoticeABetterDefault(t *testing.T) {
	w := tunedWorld(t)
	slow := only(forceEager, 3)
	w.factor = func(flipped rules.Set, value int) float64 { return slow(flipped, value) / 10 }
	w.live(On, 1, slices.Repeat([]int{7}, 2*firstAudit)...)
	w.expect(1, 7, 0, "")
}

func TestARunawayIsWithdrawnAtOnce(t *testing.T) {
	w := tunedWorld(t)
	c := w.choose(alice, On, 1, 9)
	fallback, err := c.Fallback(t.Context(), false)
	if err != nil || c.Patience == 0 {
		t.Fatalf("patience %v: %v", c.Patience, err)
	}
	fallback.Finish(Usage{Runtime: 100 * time.Millisecond})
	if w.choose(alice, On, 1, 9).Config == c.Config {
		t.Errorf("it is still chosen")
	}
}

func TestNoPlanFallsBackToTheDefault(t *testing.T) {
	w := tunedWorld(t)
	w.unplannable = forceEager
	w.expect(1, 9, 0, "")
}

func TestChangedTablesSendItBackForTesting(t *testing.T) {
	for name, input := range map[string]Input{"rows": {Table: 1, Rows: 2e6}, "schema": {Table: 1, Schema: 1, Rows: 1e6}} {
		t.Run(name, func(t *testing.T) {
			w := tunedWorld(t)
			w.input.Rows *= 1.1
			w.expect(1, 9, forceEager, Reused)
			w.input = input
			w.expect(2, 9, 0, "")
			w.expect(1, 9, 0, "")
			w.tune(Runtime)
			w.expect(1, 9, forceEager, Reused)
		})
	}
}

func TestTheBanditSettlesOnTheBestArm(t *testing.T) {
	w := newWorld(t, only(greedy, 0.5))
	best := 0
	for i := range 100 {
		if w.live(Explore, 1, i+1) == greedy && i >= 50 {
			best++
		}
	}
	if best < 45 {
		t.Errorf("%d of the last 50 runs had the best arm", best)
	}
	w.expect(1, 1, greedy, Bandit)
}

func TestStateIsKeptByRuleName(t *testing.T) {
	w := tunedWorld(t)
	if !bytes.Contains(w.store.data, []byte("force_eager_aggregation")) {
		t.Fatalf("saved %s", w.store.data)
	}
	var e envelope
	var s state
	if err := errors.Join(json.Unmarshal(w.store.data, &e), json.Unmarshal(e.State, &s)); err != nil {
		t.Fatal(err)
	}
	s.Rules[0] += ", a_rule_that_is_gone"
	s.Templates[0].Pin = "a_rule_that_is_gone;"
	w.reset()
	if err := w.restore(s); err != nil {
		t.Fatal(err)
	}
	w.expect(1, 9, 0, "")
	w.tune(Runtime)
	w.expect(1, 9, forceEager, Reused)
}

func TestUnreadableStateGivesDefaultPlans(t *testing.T) {
	w := tunedWorld(t)
	good := w.store.data
	for _, bad := range [][]byte{{}, []byte("junk"), good[:len(good)/2], bytes.Replace(good, []byte(`"Runs":3`), []byte(`"Runs":4`), 1)} {
		w.store.data = bad
		w.restart()
		w.expect(1, 9, 0, "")
	}
}

func TestPinForgetAndPrivacy(t *testing.T) {
	w := tunedWorld(t)
	q, pinned := w.Report(alice).Queries[0], rules.Flipping(buildSide)
	if r := w.Report(bob); r.Queries != nil || r.Trials != nil || w.Pin(bob, q.ID, &pinned) == nil || w.Forget(bob, q.Group) == nil {
		t.Errorf("another user reaches the query")
	}
	if err := w.Pin(alice, q.Group, &pinned); err != nil {
		t.Fatal(err)
	}
	w.restart()
	w.expect(1, 9, buildSide, Pinned)
	if err := w.Forget(Viewer{bob.Owner, true}, Everything); err != nil {
		t.Fatal(err)
	}
	w.expect(1, 9, 0, "")
}

func TestTheHistoryIsBounded(t *testing.T) {
	w := tunedWorld(t)
	for i := range 2 * maxTemplates {
		w.live(Off, uint64(2+i), 1)
		w.live(Off, 0, i+1)
	}
	if samples := w.templates[Identity{}.of(alice.Owner)].Samples; len(w.templates) != maxTemplates || len(samples) != maxSamples {
		t.Errorf("%d templates, %d samples", len(w.templates), len(samples))
	}
	w.expect(1, 9, forceEager, Reused)
}

func TestAnswers(t *testing.T) {
	digest := func(rows ...float64) *Answer {
		a := &Answer{}
		for i := 0; i < len(rows); i += 2 {
			a.Add(&vector.Batch{Len: 1, Cols: []*vector.Vector{
				vector.FromValues(types.Int8, types.IntValue(int64(rows[i]))), vector.FromValues(types.Float8, types.FloatValue(rows[i+1])),
			}})
		}
		return a
	}
	want := digest(1, 0.3, 2, 5, 3, math.NaN())
	if !digest(3, math.NaN(), 2, 5, 1, 0.30000000000000004).agrees(want) {
		t.Errorf("the order or the last digit matters")
	}
	for i, other := range []*Answer{digest(), digest(1, 0.3, 2, 5), digest(1, 5, 2, 0.3, 3, math.NaN()), digest(1, 0.3, 4, 5, 3, math.NaN()), digest(1, 0.3, 2, 5, 3, 0)} {
		if other.agrees(want) {
			t.Errorf("answer %d agrees", i)
		}
	}
}
