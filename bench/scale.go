package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/winnowdb/winnow/bench/answer"
	"github.com/winnowdb/winnow/bench/stats"
)

const (
	// growth is how many times larger the second data set is, and mostSlowdown how many times longer it may take.
	growth       = 10
	mostSlowdown = 12
)

func scaleSuite(flags *flag.FlagSet) func(context.Context) error {
	t := declareTarget(flags)
	runs := flags.Int("runs", 3, "timed runs of each query at each scale, after one to warm up")
	tight := flags.String("tight-limit", "1GB", "the --memory-limit `size` within which the larger scale must finish")
	return func(ctx context.Context) error {
		if *runs < 1 || t.client.URL != "" {
			return errors.New("this suite needs -winnow, and -runs must be positive")
		}
		larger := *t
		larger.scale *= growth
		bounded := larger
		bounded.memoryLimit = *tight
		known := references{}
		return errors.Join(slowdown(ctx, t, &larger, *runs, known), bounded.finishes(ctx, known))
	}
}

// references keeps DuckDB's answers for one data set, which take longer to get than Winnow's.
type references map[string]*answer.Result

// check compares Winnow's answer with DuckDB's, and returns how long Winnow took.
func (r references) check(ctx context.Context, p *pair, sql string) (time.Duration, error) {
	start := time.Now()
	got, err := limited(ctx, p.target, p.winnow.Query, sql)
	if err != nil {
		return 0, err
	}
	return time.Since(start), answer.Check(sql, got, func(sql string) (_ *answer.Result, err error) {
		if r[sql] == nil {
			r[sql], err = limited(ctx, p.target, p.duckDB.Query, sql)
		}
		return r[sql], err
	}, nil)
}

// openTPCH returns both engines on TPC-H, and its queries for the target's scale.
func (t *target) openTPCH(ctx context.Context) (*pair, []query, error) {
	queries, err := tpchQueries(t.scale, 0, 0)
	if err != nil {
		return nil, nil, err
	}
	p, err := t.openPair(ctx, tpchData)
	return p, queries, err
}

// slowdown times each query at two scales in turn, and checks the answers at the larger.
func slowdown(ctx context.Context, smaller, larger *target, runs int, known references) error {
	small, smallQueries, err := smaller.openTPCH(ctx)
	if err != nil {
		return err
	}
	defer small.close()
	large, largeQueries, err := larger.openTPCH(ctx)
	if err != nil {
		return err
	}
	defer large.close()

	const line = "%-6s %12s %12s %7s %10s\n"
	fmt.Printf("tpch at scales %g and %g, %d threads, medians of %d runs\n", small.scale, large.scale, large.threads, runs)
	fmt.Printf(line, "query", "smaller ms", "larger ms", "ratio", "larger MB")
	var smallTotal, largeTotal time.Duration
	var ratios []float64
	for i, q := range largeQueries {
		if _, err := known.check(ctx, large, q.sql); err != nil {
			return fmt.Errorf("%s: %w", q, err)
		}
		before, err := small.alternate(ctx, smallQueries[i].sql, runs, small.winnow)
		if err != nil {
			return fmt.Errorf("%s: %w", q, err)
		}
		after, err := large.alternate(ctx, q.sql, runs, large.winnow)
		if err != nil {
			return fmt.Errorf("%s: %w", q, err)
		}
		a, b := stats.Median(before[0].times), stats.Median(after[0].times)
		smallTotal, largeTotal, ratios = smallTotal+a, largeTotal+b, append(ratios, float64(b)/float64(a))
		fmt.Printf(line, q, milliseconds(a), milliseconds(b), ratio(b, a), megabytes(after[0].peak))
	}
	fmt.Printf(line, "total", milliseconds(smallTotal), milliseconds(largeTotal), ratio(largeTotal, smallTotal), "")
	fmt.Printf("geometric mean %.2f (the target is %d); all answers agree with DuckDB's\n\n", stats.GeoMean(ratios), mostSlowdown)
	if largeTotal > mostSlowdown*smallTotal {
		return fmt.Errorf("%d times the data took more than %d times as long", growth, mostSlowdown)
	}
	return nil
}

// finishes runs each query once under the target's memory limit, and checks its answer.
func (t *target) finishes(ctx context.Context, known references) error {
	p, queries, err := t.openTPCH(ctx)
	if err != nil {
		return err
	}
	defer p.close()
	const line = "%-6s %12s %10s\n"
	fmt.Printf("tpch at scale %g with --memory-limit %s\n"+line, t.scale, t.memoryLimit, "query", "ms", "peak MB")
	var failures []error
	var total time.Duration
	var highest int64
	for _, q := range queries {
		_ = p.winnow.Process().ResetPeak() // Where that fails, the peak is of the whole run.
		elapsed, err := known.check(ctx, p, q.sql)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", q, err))
			continue
		}
		peak := p.winnow.Process().Peak()
		total, highest = total+elapsed, max(highest, peak)
		fmt.Printf(line, q, milliseconds(elapsed), megabytes(peak))
	}
	fmt.Printf(line, "total", milliseconds(total), megabytes(highest))
	fmt.Printf("%d of %d answers agree with DuckDB's\n", len(queries)-len(failures), len(queries))
	return errors.Join(failures...)
}
