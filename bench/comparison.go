package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/winnowdb/winnow/bench/answer"
	"github.com/winnowdb/winnow/bench/engine"
	"github.com/winnowdb/winnow/bench/stats"
)

// configured is Winnow with a setting changed for each statement that it times. The two share a server.
type configured struct {
	*engine.Client
	name, value string
}

func (c configured) Time(ctx context.Context, sql string) (time.Duration, error) {
	if _, err := c.Client.Time(ctx, "SET "+c.name+" = "+engine.Literal(c.value)); err != nil {
		return 0, err
	}
	elapsed, err := c.Client.Time(ctx, sql)
	if err == nil {
		_, err = c.Client.Time(ctx, "RESET "+c.name)
	}
	return elapsed, err
}

// pair is both engines on one dataset, for the suites that show what a rule is worth.
type pair struct {
	*target
	dir    string
	winnow *engine.Client
	duckDB *engine.DuckDB
}

func (t *target) openPair(ctx context.Context, data dataset) (_ *pair, err error) {
	p := &pair{target: t}
	if err := t.validate(); err != nil {
		return nil, err
	}
	if p.dir, err = data.ensure(ctx, t); err != nil {
		return nil, err
	}
	if p.duckDB, err = duckDBOver(p.dir, t.threads); err != nil {
		return nil, err
	}
	if p.winnow, err = t.connect(ctx, p.dir); err != nil {
		p.duckDB.Close()
		return nil, err
	}
	return p, nil
}

func (p *pair) close() {
	p.winnow.Close()
	p.duckDB.Close()
}

func (p *pair) without(rules string) engine.Engine {
	return configured{p.winnow, "winnow.disabled_rules", rules}
}

// store copies tables into both engines' own storage, under names that end in _stored.
func (p *pair) store(ctx context.Context, tables ...string) error {
	for _, table := range tables {
		for _, e := range []engine.Engine{p.winnow, p.duckDB} {
			if _, err := limited(ctx, p.target, e.Time, fmt.Sprintf("CREATE TABLE %[1]s_stored AS SELECT * FROM %[1]s", table)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pair) check(ctx context.Context, sql string) error {
	got, err := limited(ctx, p.target, p.winnow.Query, sql)
	if err != nil {
		return err
	}
	return answer.Check(sql, got, func(sql string) (*answer.Result, error) { return limited(ctx, p.target, p.duckDB.Query, sql) }, nil)
}

const onOffLine = "%-34s %9s %9s %9s %9s %9s %s\n"

func printOnOffHeader() {
	fmt.Printf("\n"+onOffLine, "query (best of the runs)", "on ms", "off ms", "DuckDB ms", "off/on", "on/DuckDB", "row groups and bytes read")
}

// onOff checks a query and prints its times with some rules on and off, and in DuckDB.
func (p *pair) onOff(ctx context.Context, name, sql, rules string, runs int) error {
	if err := p.check(ctx, sql); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	best, err := p.bestMirrored(ctx, sql, runs, p.without(""), p.without(rules), p.duckDB)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	read, err := p.reads(ctx, sql)
	on, off, theirs := best[0], best[1], best[2]
	fmt.Printf(onOffLine, name, milliseconds(on), milliseconds(off), milliseconds(theirs), ratio(off, on), ratio(on, theirs),
		fmt.Sprintf("%d of %d, %d", read.Groups, read.Total, read.Bytes))
	return err
}

func ratio(a, b time.Duration) string { return fmt.Sprintf("%.2f", float64(a)/float64(b)) }

// planReads is a node of EXPLAIN's JSON, as far as scans count their work.
type planReads struct {
	Groups int64 `json:"Row Groups Read"`
	Total  int64 `json:"Row Groups Total"`
	Bytes  int64 `json:"Bytes Read"`
	Plans  []planReads
}

func (n planReads) sum() planReads {
	for _, child := range n.Plans {
		child = child.sum()
		n.Groups, n.Total, n.Bytes = n.Groups+child.Groups, n.Total+child.Total, n.Bytes+child.Bytes
	}
	return n
}

// reads returns what all of a query's scans read.
func (p *pair) reads(ctx context.Context, sql string) (planReads, error) {
	result, err := limited(ctx, p.target, p.winnow.Query, "EXPLAIN (ANALYZE, FORMAT JSON) "+sql)
	if err != nil {
		return planReads{}, err
	}
	var explained [1]struct{ Plan planReads }
	err = json.Unmarshal([]byte(result.Rows[0][0]), &explained)
	return explained[0].Plan.sum(), err
}

// doubtRounds is how many more rounds tell a loss of a few percent from noise.
const doubtRounds = 25

// toggled prints, for each query and for all, the time of one configuration over another's.
// A query whose ratio exceeds doubtAbove, unless that is 0, gets more rounds on both sides.
func (t *target) toggled(ctx context.Context, title string, queries []query, runs int, doubtAbove float64, with, without engine.Engine) error {
	fmt.Printf("\n%s (best of %d runs)\n", title, 2*runs)
	var ratios []float64
	for i, q := range queries {
		best, err := t.bestMirrored(ctx, q.sql, runs, with, without)
		if err != nil {
			return fmt.Errorf("%s: %w", q, err)
		}
		if doubtAbove > 0 && float64(best[0]) > doubtAbove*float64(best[1]) {
			more, err := t.bestMirrored(ctx, q.sql, doubtRounds, with, without)
			if err != nil {
				return fmt.Errorf("%s: %w", q, err)
			}
			best[0], best[1] = min(best[0], more[0]), min(best[1], more[1])
		}
		ratios = append(ratios, float64(best[0])/float64(best[1]))
		if fmt.Printf("%s %.2f  ", q, ratios[i]); i%10 == 9 || i == len(queries)-1 {
			fmt.Println()
		}
	}
	worst := slices.Index(ratios, slices.Max(ratios))
	fmt.Printf("geometric mean %.2f, worst %.2f (%s)\n", stats.GeoMean(ratios), ratios[worst], queries[worst])
	return nil
}
