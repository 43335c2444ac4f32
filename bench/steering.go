package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/bench/engine"
)

type steeringWorkload struct {
	data    dataset
	queries func(context.Context) ([]recurring, error)
	budget  time.Duration
	// target is the most that the steered runtime may be, as a share of the default's.
	target float64
}

var steeringWorkloads = map[string]steeringWorkload{
	"skewed": {skewedData, skewedWorkload, time.Minute, 0.5},
	"tpcds":  {tpcdsData, tpcdsWorkload, 4 * time.Minute, 0.9},
}

// metricColumns gives each metric of the last run, in milliseconds or megabytes.
var metricColumns = map[string]string{"runtime": "last_runtime_ms", "cpu": "last_cpu_ms", "io": "last_bytes_read / 1e6"}

// A way is the settings under which a query is measured.
type way struct{ steering, method, disabled, enabled string }

var (
	byDefault = way{steering: "off"}
	steered   = way{steering: "on"}
	exploring = way{steering: "explore"}
	// tableWays are the table's first columns.
	tableWays = []way{byDefault, steered, {steering: "on", method: "reuse"}, {steering: "on", method: "model"}}
)

// steeringRun is one workload, tuned for one metric.
type steeringRun struct {
	*pair
	metric string
	runs   int
}

func steeringSuite(flags *flag.FlagSet) func(context.Context) error {
	t := declareTarget(flags)
	workloads := flags.String("workloads", "skewed,tpcds", "which workloads")
	metrics := flags.String("metrics", "runtime,cpu,io", "the metrics to tune for, one after another")
	budget := flags.Duration("budget", 0, "the budget of each tuning (default 1m for skewed, 4m for tpcds)")
	only := flags.String("only", "", "a `regexp` for the names of the queries to keep")
	runs := flags.Int("runs", 3, "runs of each query in each way, of which the best counts")
	return func(ctx context.Context) error {
		keep, err := regexp.Compile(*only)
		if err != nil {
			return err
		}
		var failures []error
		for name := range strings.SplitSeq(*workloads, ",") {
			w, ok := steeringWorkloads[name]
			if !ok {
				return fmt.Errorf("unknown workload %q; there are skewed and tpcds", name)
			}
			if *budget > 0 {
				w.budget = *budget
			}
			failures = append(failures, w.run(ctx, t, strings.Split(*metrics, ","), keep, max(*runs, 1)))
		}
		return errors.Join(failures...)
	}
}

func (w steeringWorkload) run(ctx context.Context, t *target, metrics []string, keep *regexp.Regexp, runs int) error {
	queries, err := w.queries(ctx)
	if err != nil {
		return err
	}
	queries = slices.DeleteFunc(queries, func(q recurring) bool { return !keep.MatchString(q.name) })
	p, err := t.openPair(ctx, w.data)
	if err != nil {
		return err
	}
	defer p.close()
	var missed []error
	for _, metric := range metrics {
		s := steeringRun{p, metric, runs}
		if err := s.tune(ctx, queries, w.budget); err != nil {
			return err
		}
		fmt.Printf("\n%s, tuned for %s in %s and measured on other values (%s; best of %d runs)\n", w.data.name, metric, w.budget, metricColumns[metric], runs)
		result, err := s.table(ctx, queries)
		if err != nil {
			return err
		}
		if metric == "runtime" {
			missed = append(missed, result.check(w))
		}
	}
	return errors.Join(missed...)
}

func (s steeringRun) exec(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := limited(ctx, s.target, s.winnow.Time, sql); err != nil {
			return fmt.Errorf("%.60s: %w", sql, err)
		}
	}
	return nil
}

func (s steeringRun) use(ctx context.Context, w way) error {
	if w.method == "" {
		w.method = "auto"
	}
	return s.exec(ctx, "SET winnow.steering = "+engine.Literal(w.steering), "SET winnow.steering_method = "+engine.Literal(w.method),
		"SET winnow.disabled_rules = "+engine.Literal(w.disabled), "SET winnow.enabled_rules = "+engine.Literal(w.enabled))
}

// tune starts from an empty history, so that the texts measured for one metric are not tuned on for the next.
func (s steeringRun) tune(ctx context.Context, queries []recurring, budget time.Duration) error {
	if err := errors.Join(s.use(ctx, byDefault), s.exec(ctx, "CALL winnow.forget()")); err != nil {
		return err
	}
	for _, q := range queries {
		if err := s.exec(ctx, q.training...); err != nil {
			return err
		}
	}
	_, err := s.winnow.Time(ctx, fmt.Sprintf("CALL winnow.tune(budget => '%d ms', metric => %s)", budget.Milliseconds(), engine.Literal(s.metric)))
	return err
}

// steeringResult is what the targets are checked against.
type steeringResult struct {
	// share is the steered total over the default's.
	share          float64
	slower, costly []string
}

func (r steeringResult) check(w steeringWorkload) (err error) {
	if r.share > w.target {
		err = fmt.Errorf("%s takes %.2f of the default's time, not %.2f", w.data.name, r.share, w.target)
	}
	if r.slower != nil {
		err = errors.Join(err, fmt.Errorf("steered queries more than 10%% slower: %s", strings.Join(r.slower, ", ")))
	}
	if r.costly != nil {
		err = errors.Join(err, fmt.Errorf("choosing adds more than 1 ms and 2%%: %s", strings.Join(r.costly, ", ")))
	}
	return err
}

func (s steeringRun) table(ctx context.Context, queries []recurring) (result steeringResult, _ error) {
	const line = "%-20s %9s %9s %9s %9s %9s %10s %9s  %s\n"
	show := func(name string, v [6]float64, added, how string) {
		cell := func(i int) string { return fmt.Sprintf("%.1f", v[i]) }
		fmt.Printf(line, name, cell(0), cell(1), cell(2), cell(3), cell(4), cell(5), added, how)
	}
	fmt.Printf(line, "query", "default", "steered", "reused", "model", "bandit", "best known", "choice ms", "steered by")
	var totals [6]float64
	for _, q := range queries {
		added, how, err := s.choice(ctx, q.unseen[0])
		if err != nil {
			return result, fmt.Errorf("%s: %w", q.name, err)
		}
		row, err := s.row(ctx, q)
		if err != nil {
			return result, fmt.Errorf("%s: %w", q.name, err)
		}
		show(q.name, row, fmt.Sprintf("%+.2f", added), how)
		for i, v := range row {
			totals[i] += v
		}
		// Where the plan is the default one, a difference is noise.
		if how != "" && row[1] > 1.1*row[0] {
			result.slower = append(result.slower, q.name)
		}
		if added > max(1, 0.02*row[0]/float64(len(q.unseen))) {
			result.costly = append(result.costly, q.name)
		}
	}
	result.share = totals[1] / totals[0]
	show("total", totals, "", fmt.Sprintf("steered/default %.2f", result.share))
	return result, nil
}

// row measures a query in the table's ways, by the bandit, and under each configuration that has won a trial on it.
func (s steeringRun) row(ctx context.Context, q recurring) (row [6]float64, _ error) {
	texts := make([]string, len(q.training))
	for i, sql := range q.training {
		texts[i] = engine.Literal(strings.TrimRight(sql, "; \n"))
	}
	found, err := s.winnow.Query(ctx, "SELECT query_id FROM winnow.queries WHERE EXISTS (SELECT FROM (VALUES ("+
		strings.Join(texts, "), (")+")) t(text) WHERE strpos(text, query) > 0)")
	if err != nil || len(found.Rows) != 1 {
		return row, errors.Join(err, errors.New("it is not in the history"))
	}
	id := found.Rows[0][0]
	winners, err := s.winnow.Query(ctx, "SELECT disabled_rules, enabled_rules FROM winnow.trials WHERE query_id = "+id+
		" AND ratio < 0.92 GROUP BY 1, 2 ORDER BY min(ratio) LIMIT 4")
	if err != nil {
		return row, err
	}
	ways := slices.Clone(tableWays)
	for _, w := range winners.Rows {
		ways = append(ways, way{steering: "off", disabled: w[0], enabled: w[1]})
	}
	for _, sql := range q.unseen {
		best, err := s.measure(ctx, id, sql, ways)
		if err != nil {
			return row, err
		}
		bandit, err := s.explore(ctx, id, sql)
		if err != nil {
			return row, err
		}
		for i, v := range append(best[:len(tableWays):len(tableWays)], bandit, slices.Min(best)) {
			row[i] += v
		}
	}
	return row, nil
}

// measure takes the ways in turn, and returns the best of each.
func (s steeringRun) measure(ctx context.Context, id, sql string, ways []way) ([]float64, error) {
	best := slices.Repeat([]float64{math.Inf(1)}, len(ways))
	for range s.runs {
		for i, w := range ways {
			v, err := s.once(ctx, id, sql, w)
			if err != nil {
				return nil, err
			}
			best[i] = min(best[i], v)
		}
	}
	return best, nil
}

// explore returns the median of the bandit's runs after the first few, since its best would hide what exploring costs.
func (s steeringRun) explore(ctx context.Context, id, sql string) (float64, error) {
	const learning = 3
	values := make([]float64, learning+s.runs)
	for i := range values {
		var err error
		if values[i], err = s.once(ctx, id, sql, exploring); err != nil {
			return 0, err
		}
	}
	return slices.Sorted(slices.Values(values[learning:]))[s.runs/2], nil
}

// once runs a query, and returns the metric as the server measured it.
func (s steeringRun) once(ctx context.Context, id, sql string, w way) (float64, error) {
	if err := errors.Join(s.use(ctx, w), s.exec(ctx, sql)); err != nil {
		return 0, err
	}
	result, err := s.winnow.Query(ctx, "SELECT "+metricColumns[s.metric]+" FROM winnow.queries WHERE query_id = "+id)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(result.Rows[0][0], 64)
}

// choice returns what steering adds to the time that it takes to plan with the chosen rules, and how it chose them.
func (s steeringRun) choice(ctx context.Context, sql string) (added float64, how string, _ error) {
	var explained [1]struct {
		Time    float64 `json:"Planning Time"`
		Steered struct {
			By       string   `json:"Chosen By"`
			Enabled  []string `json:"Enabled Rules"`
			Disabled []string `json:"Disabled Rules"`
		}
	}
	least, ways := [2]float64{math.Inf(1), math.Inf(1)}, [2]way{steered, byDefault}
	for i := range 20 {
		if err := s.use(ctx, ways[i%2]); err != nil {
			return 0, "", err
		}
		result, err := s.winnow.Query(ctx, "EXPLAIN (FORMAT JSON) "+sql)
		if err == nil {
			err = json.Unmarshal([]byte(result.Rows[0][0]), &explained)
		}
		if err != nil {
			return 0, "", err
		}
		chosen := explained[0].Steered
		least[i%2], ways[1].disabled, ways[1].enabled = min(least[i%2], explained[0].Time), strings.Join(chosen.Disabled, ","), strings.Join(chosen.Enabled, ",")
	}
	if by := explained[0].Steered.By; by != "" {
		how = fmt.Sprintf("%s: on [%s], off [%s]", by, ways[1].enabled, ways[1].disabled)
	}
	return least[0] - least[1], how, nil
}
