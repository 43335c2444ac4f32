package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/bench/engine"
)

type steeringWorkload struct {
	data    dataset
	queries func(context.Context) ([]recurring, error)
	// budget is that of tuning for runtime, which has the target, and otherBudget that for each other metric.
	budget, otherBudget time.Duration
	// target is the most that the steered runtime may be, as a share of the default's.
	target float64
}

var steeringWorkloads = map[string]steeringWorkload{
	"skewed": {skewedData, skewedWorkload, 20 * time.Second, 10 * time.Second, 0.5},
	"tpcds":  {tpcdsData, tpcdsWorkload, 4 * time.Minute, 45 * time.Second, 0.9},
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
	budget := flags.Duration("budget", 0, "the budget of each tuning (default 20s for skewed and 4m for tpcds; less for cpu and io)")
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
				w.budget, w.otherBudget = *budget, *budget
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
		s, budget := steeringRun{p, metric, runs}, w.otherBudget
		switch metric {
		case "runtime":
			budget = w.budget
		case "io":
			s.runs = 1 // Bytes hardly vary.
		}
		if err := s.tune(ctx, queries, budget); err != nil {
			return err
		}
		fmt.Printf("\n%s, tuned for %s in %s and measured on other values (%s; best of %d runs)\n", w.data.name, metric, budget, metricColumns[metric], s.runs)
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
