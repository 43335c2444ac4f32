package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/bench/answer"
	"github.com/winnowdb/winnow/bench/engine"
)

// A query is one text that both engines run.
type query struct {
	number  int
	variant int // Variants, numbered from 1, are checked but not timed.
	sql     string
	slack   answer.Slack
}

func (q query) String() string {
	if q.variant > 0 {
		return fmt.Sprintf("Q%02d/%d", q.number, q.variant)
	}
	return fmt.Sprintf("Q%02d", q.number)
}

// A contest checks Winnow's answers against DuckDB's, and then times the queries that were right.
type contest struct {
	*target
	chosen             []int
	runs               int
	checkOnly, noCheck bool
	// chart, unless empty, is the file in which to draw the ratios under that title.
	chart, title string

	winnow, duckDB engine.Engine
	failed         []string
}

func declareContest(flags *flag.FlagSet) *contest {
	c := &contest{target: declareTarget(flags)}
	flags.IntVar(&c.runs, "runs", 5, "timed runs of each query, after one to warm up")
	flags.BoolVar(&c.checkOnly, "check-only", false, "check the answers and time nothing")
	flags.BoolVar(&c.noCheck, "no-check", false, "time without checking the answers")
	flags.BoolVar(&c.client.Psql, "psql", false, "get the answers to check through the psql program")
	flags.Func("queries", "comma-separated `numbers` of the queries to run (default all)", func(s string) error {
		for field := range strings.SplitSeq(s, ",") {
			n, err := strconv.Atoi(strings.TrimSpace(field))
			if err != nil {
				return err
			}
			c.chosen = append(c.chosen, n)
		}
		return nil
	})
	return c
}

func (c *contest) validate() error {
	switch {
	case c.runs < 1:
		return errors.New("-runs must be positive")
	case c.noCheck && (c.checkOnly || c.client.Psql):
		return errors.New("-no-check excludes -check-only and -psql")
	}
	return c.target.validate()
}

// choose applies the -queries flag.
func (c *contest) choose(all []query) ([]query, error) {
	for _, n := range c.chosen {
		if !slices.ContainsFunc(all, func(q query) bool { return q.number == n }) {
			return nil, fmt.Errorf("there is no query %d", n)
		}
	}
	return slices.DeleteFunc(all, func(q query) bool {
		return c.chosen != nil && !slices.Contains(c.chosen, q.number)
	}), nil
}

// overParquet holds the contest with both engines reading the dataset's files.
func (c *contest) overParquet(ctx context.Context, data dataset, queries []query) error {
	if err := c.validate(); err != nil {
		return err
	}
	queries, err := c.choose(queries)
	if err != nil {
		return err
	}
	dir, err := data.ensure(ctx, c.target)
	if err != nil {
		return err
	}
	duckDB, err := duckDBOver(dir, c.threads)
	if err != nil {
		return err
	}
	defer duckDB.Close()
	winnow, err := c.connect(ctx, dir)
	if err != nil {
		return err
	}
	defer winnow.Close()
	c.winnow, c.duckDB = winnow, duckDB
	c.title, c.chart = fmt.Sprintf("%s at scale %g, %d threads", data.name, c.scale, c.threads), dir+".svg"
	fmt.Println(c.title)
	return c.run(ctx, queries)
}

// run holds the contest between the engines that c has. A failing query does not stop the others.
func (c *contest) run(ctx context.Context, queries []query) error {
	if !c.noCheck {
		queries = c.checkAll(ctx, queries)
	}
	if !c.checkOnly {
		c.timeAll(ctx, slices.DeleteFunc(queries, func(q query) bool { return q.variant > 0 }))
	}
	if ctx.Err() == nil && len(c.failed) > 0 {
		return fmt.Errorf("%d failed: %s", len(c.failed), strings.Join(c.failed, " "))
	}
	return ctx.Err()
}

func (c *contest) fail(q query, err error) {
	c.failed = append(c.failed, q.String())
	fmt.Printf("%-6s FAILED: %v\n", q, err)
	if q.variant > 0 {
		fmt.Println(q.sql)
	}
}

// checkAll returns the queries that Winnow answers rightly.
func (c *contest) checkAll(ctx context.Context, queries []query) []query {
	reference := func(sql string) (*answer.Result, error) { return limited(ctx, c.target, c.duckDB.Query, sql) }
	var right []query
	empty := 0
	for _, q := range queries {
		got, err := limited(ctx, c.target, c.winnow.Query, q.sql)
		if err == nil {
			err = answer.Check(q.sql, got, reference, q.slack)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			c.fail(q, err)
			continue
		}
		if len(got.Rows) == 0 {
			empty++
		}
		right = append(right, q)
	}
	fmt.Printf("%d of %d answers agree with DuckDB's (%d of them empty)\n", len(right), len(queries), empty)
	return right
}
