package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/bench/engine"
)

const (
	fiveColumns = `SELECT (i % 7)::INTEGER AS a, (i % 5)::INTEGER AS b, (i % 11)::INTEGER AS c, (i % 3)::INTEGER AS d,
		(i % 13)::INTEGER AS e FROM range(10000) t(i)`

	planningTarget = 10 * time.Millisecond
	growthTarget   = 12
)

var constraintsData = dataset{name: "constraints", files: []file{
	{"t", fiveColumns, "COMPRESSION snappy"},
	{"u", fiveColumns, "COMPRESSION snappy"},
	{"visits", "SELECT i AS id, hash(i) % 1000 AS page FROM range(4194304) t(i)", "ROW_GROUP_SIZE 32768"},
	{"clicks", "SELECT i // 2 AS visit, (hash(i) % 100)::INTEGER AS seconds FROM range(8388608) t(i)", "ROW_GROUP_SIZE 32768"},
}}

// aliasQuery says one CASE over five columns, and again through aliases above a join on all five.
func aliasQuery(aliases int) string {
	var list []string
	for _, c := range "abcde" {
		for i := range aliases {
			list = append(list, fmt.Sprintf("%c AS %[1]c%d", c, i))
		}
	}
	return `SELECT s.* FROM (SELECT ` + strings.Join(list, ", ") + ` FROM t
		WHERE CASE WHEN a > b THEN a + c WHEN c > d THEN d * e ELSE b - e END > 10) s
		JOIN u ON s.a0 = u.a AND s.b0 = u.b AND s.c0 = u.c AND s.d0 = u.d AND s.e0 = u.e
		WHERE CASE WHEN s.a1 > s.b0 THEN s.a1 + s.c1 WHEN s.c1 > s.d0 THEN s.d0 * s.e1 ELSE s.b0 - s.e1 END > 10`
}

// stackedQuery renames columns at each level, and says its filters again.
func stackedQuery(levels int) string {
	sql := "SELECT a, b, c, d, e FROM t"
	for i := range levels {
		sql = fmt.Sprintf("SELECT b AS a, a AS b, c, d, e + 1 AS e FROM (%s) s WHERE a > %d AND c + d > 1", sql, -i)
	}
	return "SELECT s.* FROM (" + sql + ") s JOIN u ON s.a = u.a AND s.c = u.c AND s.d = u.d"
}

// caseQuery says a long CASE below a join and again above it.
func caseQuery(arms int) string {
	cond := func(x, y string) string {
		var text strings.Builder
		for i := range arms {
			fmt.Fprintf(&text, " WHEN %s > %d THEN %s + %[2]d", x, arms-i, y)
		}
		return "CASE" + text.String() + " END > 10"
	}
	return "SELECT s.* FROM (SELECT a, b, a AS x, b AS y FROM t WHERE " + cond("a", "b") +
		") s JOIN u ON s.a = u.a AND s.b = u.b WHERE " + cond("s.x", "s.y")
}

func constraintsSuite(flags *flag.FlagSet) func(context.Context) error {
	t := declareTarget(flags)
	runs := flags.Int("runs", 15, "timed runs of each query")
	return func(ctx context.Context) error {
		p, err := t.openPair(ctx, constraintsData)
		if err != nil {
			return err
		}
		defer p.close()
		missed, err := p.planningGrowth(ctx, *runs)
		if err != nil {
			return err
		}
		if err := p.carriedFilter(ctx, *runs); err != nil || !missed {
			return err
		}
		return errors.New("planning with 300 aliases a column missed its target")
	}
}

// planningGrowth prints the planning times of each query at two sizes, and reports whether the aliases missed their target.
func (p *pair) planningGrowth(ctx context.Context, runs int) (missed bool, err error) {
	const line = "%-28s %12s %8s %12s %12s\n"
	fmt.Printf("Planning, best of %d runs. EXPLAIN includes parsing and printing.\n\n", runs)
	fmt.Printf(line, "query", "planning ms", "growth", "EXPLAIN ms", "DuckDB's ms")
	for i, q := range []struct {
		unit  string
		small int
		text  func(int) string
	}{{"aliases a column", 30, aliasQuery}, {"stacked projections", 5, stackedQuery}, {"CASE arms", 100, caseQuery}} {
		var before time.Duration
		for _, size := range []int{q.small, 10 * q.small} {
			sql := q.text(size)
			planning, err := p.planningTime(ctx, sql, runs)
			if err != nil {
				return false, err
			}
			m, err := p.alternate(ctx, "EXPLAIN "+sql, 3, p.winnow, p.duckDB)
			if err != nil {
				return false, err
			}
			growth := ""
			if before > 0 {
				growth = ratio(planning, before)
				missed = missed || i == 0 && (planning >= planningTarget || planning > growthTarget*before)
			}
			fmt.Printf(line, fmt.Sprint(size, " ", q.unit), fmt.Sprintf("%.2f", planning.Seconds()*1000), growth,
				milliseconds(slices.Min(m[0].times)), milliseconds(slices.Min(m[1].times)))
			before = planning
		}
	}
	return missed, nil
}

// planningTime returns the least time for binding and optimizing that EXPLAIN reports.
func (p *pair) planningTime(ctx context.Context, sql string, runs int) (time.Duration, error) {
	var times []time.Duration
	for range max(runs, 1) {
		result, err := limited(ctx, p.target, p.winnow.Query, "EXPLAIN (FORMAT JSON) "+sql)
		if err != nil {
			return 0, err
		}
		var explained [1]struct {
			Milliseconds float64 `json:"Planning Time"`
		}
		if err := json.Unmarshal([]byte(result.Rows[0][0]), &explained); err != nil {
			return 0, err
		}
		times = append(times, time.Duration(explained[0].Milliseconds*float64(time.Millisecond)))
	}
	return slices.Min(times), nil
}

// carriedFilter times a join with the rules that filter a scan by its partner's keys off, so that only inference skips row groups.
func (p *pair) carriedFilter(ctx context.Context, runs int) error {
	const (
		sql    = "SELECT count(*), sum(c.seconds) FROM visits v JOIN clicks c ON c.visit = v.id WHERE v.id BETWEEN 2000000 AND 2100000"
		others = "runtime_filters"
		line   = "%-28s %12s %20s\n"
	)
	if err := p.check(ctx, sql); err != nil {
		return err
	}
	fmt.Printf("\n%s\n\n"+line, sql, "without "+others, "best ms", "row groups read")
	for _, c := range [][2]string{{"infer_filters on", others}, {"infer_filters off", others + ", infer_filters"}} {
		if _, err := p.winnow.Time(ctx, "SET winnow.disabled_rules = "+engine.Literal(c[1])); err != nil {
			return err
		}
		m, err := p.alternate(ctx, sql, max(runs, 1), p.winnow)
		if err != nil {
			return err
		}
		read, err := p.reads(ctx, sql)
		if err != nil {
			return err
		}
		fmt.Printf(line, c[0], milliseconds(slices.Min(m[0].times)), fmt.Sprintf("%d of %d", read.Groups, read.Total))
	}
	return nil
}
