package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/bench/engine"
)

// slowerRatio is the most that a steered query may take, over its default.
const slowerRatio = 1.1

// freeChoice is the milliseconds that choosing may add to any query.
const freeChoice = 1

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
	var totals, unseenTotals [6]float64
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
			if totals[i] += v; !slices.Contains(q.training, q.unseen[0]) {
				unseenTotals[i] += v
			}
		}
		// Where the plan is the default one, a difference is noise.
		if how != "" && row[1] > slowerRatio*row[0] {
			result.slower = append(result.slower, q.name)
		}
		if added > max(freeChoice, 0.02*row[0]/float64(len(q.unseen))) {
			result.costly = append(result.costly, q.name)
		}
	}
	result.share = totals[1] / totals[0]
	show("total", totals, "", fmt.Sprintf("steered/default %.2f", result.share))
	if unseenTotals != totals && unseenTotals[0] > 0 {
		show("with other values", unseenTotals, "", fmt.Sprintf("steered/default %.2f", unseenTotals[1]/unseenTotals[0]))
	}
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

// measure takes the ways in turn, and returns the best of each. The first two are the default and
// the steered. A later one that comes to the same rules as an earlier one shares its figure.
func (s steeringRun) measure(ctx context.Context, id, sql string, ways []way) ([]float64, error) {
	rules := slices.Clone(ways)
	for i, w := range ways {
		if w.steering != "off" {
			chosen, err := s.explain(ctx, sql, w)
			if err != nil {
				return nil, err
			}
			rules[i] = chosen.byHand()
		}
	}
	best := slices.Repeat([]float64{math.Inf(1)}, len(ways))
	// Noise only adds, so a steered query that looks slower has further rounds, as do the other ways.
	for round := 0; round < s.runs || round < 3*s.runs && rules[1] != byDefault && best[1] > slowerRatio*best[0]; round++ {
		for i, w := range ways {
			if same := slices.Index(rules, rules[i]); same < i && w != steered {
				best[i] = best[same]
				continue
			}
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

// explained is what EXPLAIN says of planning a query.
type explained struct {
	Time    float64 `json:"Planning Time"`
	Steered struct {
		By       string   `json:"Chosen By"`
		Enabled  []string `json:"Enabled Rules"`
		Disabled []string `json:"Disabled Rules"`
	}
}

// byHand returns the way that has the same rules with no steering.
func (e explained) byHand() way {
	list := func(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), ", ") }
	return way{steering: "off", disabled: list(e.Steered.Disabled), enabled: list(e.Steered.Enabled)}
}

func (s steeringRun) explain(ctx context.Context, sql string, w way) (explained, error) {
	if err := s.use(ctx, w); err != nil {
		return explained{}, err
	}
	var plans [1]explained
	result, err := s.winnow.Query(ctx, "EXPLAIN (FORMAT JSON) "+sql)
	if err == nil {
		err = json.Unmarshal([]byte(result.Rows[0][0]), &plans)
	}
	return plans[0], err
}

// choice returns what steering adds to the time that it takes to plan with the chosen rules, and how it chose them.
func (s steeringRun) choice(ctx context.Context, sql string) (added float64, how string, _ error) {
	with, without := math.Inf(1), math.Inf(1)
	// Noise only adds, so there are further rounds while the choice looks costly.
	for round := 0; round < 3*s.runs || round < 10*s.runs && with-without > freeChoice; round++ {
		chosen, err := s.explain(ctx, sql, steered)
		if err != nil {
			return 0, "", err
		}
		rules := chosen.byHand()
		plain, err := s.explain(ctx, sql, rules)
		if err != nil {
			return 0, "", err
		}
		with, without, how = min(with, chosen.Time), min(without, plain.Time), ""
		if by := chosen.Steered.By; by != "" {
			how = fmt.Sprintf("%s: on [%s], off [%s]", by, rules.enabled, rules.disabled)
		}
	}
	return with - without, how, nil
}
