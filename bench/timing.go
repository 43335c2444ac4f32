package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/winnowdb/winnow/bench/engine"
	"github.com/winnowdb/winnow/bench/stats"
)

// A measurement is what one engine took for one query.
type measurement struct {
	times []time.Duration
	peak  int64 // Resident bytes; zero if unknown.
}

// alternate times sql on each engine in turn, so that a drift in the machine's speed reaches all
// alike. The first round only warms up.
func (t *target) alternate(ctx context.Context, sql string, runs int, engines ...engine.Engine) ([]measurement, error) {
	results := make([]measurement, len(engines))
	for round := range runs + 1 {
		for i, e := range engines {
			measurable := e.Process().ResetPeak() == nil
			elapsed, err := limited(ctx, t, e.Time, sql)
			if err != nil {
				return nil, err
			}
			if round > 0 {
				results[i].times = append(results[i].times, elapsed)
			}
			if measurable {
				results[i].peak = max(results[i].peak, e.Process().Peak())
			}
		}
	}
	return results, nil
}

// bestMirrored returns each engine's best time. A round runs them in order and then in reverse,
// because a short query is slower after another engine's turn than after its own.
func (t *target) bestMirrored(ctx context.Context, sql string, rounds int, engines ...engine.Engine) ([]time.Duration, error) {
	back := slices.Clone(engines)
	slices.Reverse(back)
	m, err := t.alternate(ctx, sql, rounds, slices.Concat(engines, back)...)
	if err != nil {
		return nil, err
	}
	best := make([]time.Duration, len(engines))
	for i := range best {
		best[i] = slices.Min(slices.Concat(m[i].times, m[len(m)-1-i].times))
	}
	return best, nil
}

// timeAll prints a line for each query as soon as it is measured, and then the summary.
func (c *contest) timeAll(ctx context.Context, queries []query) {
	const line = "%-6s %10s %10s %7s %10s %10s\n"
	fmt.Printf("\n"+line, "query", "winnow ms", "DuckDB ms", "ratio", "winnow MB", "DuckDB MB")
	var ratios []float64
	var names []string
	var ourTotal, theirTotal time.Duration
	for _, q := range queries {
		m, err := c.alternate(ctx, q.sql, c.runs, c.winnow, c.duckDB)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			c.fail(q, err)
			continue
		}
		ours, theirs := stats.Median(m[0].times), stats.Median(m[1].times)
		ratio := float64(ours) / float64(theirs)
		ratios, names = append(ratios, ratio), append(names, q.String())
		ourTotal += ours
		theirTotal += theirs
		fmt.Printf(line, q, milliseconds(ours), milliseconds(theirs), fmt.Sprintf("%.2f", ratio),
			megabytes(m[0].peak), megabytes(m[1].peak))
	}
	if len(ratios) > 0 {
		fmt.Printf("%-6s %10s %10s\n", "total", milliseconds(ourTotal), milliseconds(theirTotal))
		fmt.Printf("geometric mean of %d ratios, from medians of %d runs: %.2f\n", len(ratios), c.runs, stats.GeoMean(ratios))
		if c.chart != "" {
			if err := drawChart(c.chart, c.title, names, ratios); err != nil {
				fmt.Println("could not draw the chart:", err)
			}
		}
	}
}

func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%.1f", d.Seconds()*1000)
}

func megabytes(bytes int64) string {
	if bytes == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f", float64(bytes)/1e6)
}
