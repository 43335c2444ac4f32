package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/bench/engine"
)

func limitsSuite(flags *flag.FlagSet) func(context.Context) error {
	t := declareTarget(flags)
	return func(ctx context.Context) error {
		if err := t.spilling(ctx); err != nil {
			return err
		}
		p, err := t.openPair(ctx, tpchData)
		if err != nil {
			return err
		}
		defer p.close()
		queries, err := tpchQueries(t.scale, 0, 0)
		if err != nil {
			return err
		}
		title := fmt.Sprintf("tpch: time with one thread over time with %d", t.threads)
		if err := t.toggled(ctx, title, queries, 3, 0, configured{p.winnow, "winnow.threads", "1"}, p.winnow); err != nil {
			return err
		}
		return p.fairness(ctx, queries[0].sql)
	}
}

// spilling runs statements that need several times the memory that the server is given.
func (t *target) spilling(ctx context.Context) error {
	defer func(old string) { t.memoryLimit = old }(t.memoryLimit)
	t.memoryLimit = "256MB"
	p, err := t.openPair(ctx, tpchData)
	if err != nil {
		return err
	}
	defer p.close()
	fmt.Printf("With --memory-limit %s (the target is a peak of 384 MB, which is %s million bytes)\n", t.memoryLimit, megabytes(384<<20))
	const whole = "SELECT * FROM lineitem ORDER BY l_comment, l_orderkey, l_linenumber"
	for _, q := range []struct{ name, sql, check string }{
		{"full sort", whole, fmt.Sprintf("%s OFFSET %d", whole, int(5990000*t.scale))},
		{name: "a group for each row", sql: `SELECT count(*), sum(q), max(c) FROM (
			SELECT sum(l_quantity) AS q, max(l_comment) AS c FROM lineitem GROUP BY l_orderkey, l_linenumber) g`},
		{name: "self-join", sql: `SELECT count(*), max(a.l_comment), max(b.l_comment), sum(a.l_tax * b.l_extendedprice)
			FROM lineitem a JOIN lineitem b ON a.l_orderkey = b.l_orderkey AND a.l_linenumber <= b.l_linenumber AND a.l_comment <> b.l_comment`},
		{name: "window", sql: `SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY l_suppkey ORDER BY l_comment) AS r FROM lineitem) w`},
		{name: "one window partition", sql: `SELECT sum(r), max(c) FROM (
			SELECT rank() OVER w AS r, lag(l_comment) OVER w AS c FROM lineitem WINDOW w AS (ORDER BY l_comment, l_orderkey)) w`},
		{name: "EXCEPT", sql: `SELECT count(*) FROM (
			SELECT l_comment, l_partkey FROM lineitem EXCEPT SELECT l_comment, l_partkey FROM lineitem WHERE l_linenumber > 1) e`},
		{name: "distinct counts", sql: "SELECT count(DISTINCT l_comment), count(DISTINCT l_orderkey) FROM lineitem"},
	} {
		if q.check == "" {
			q.check = q.sql
		}
		if err := p.check(ctx, q.check); err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		m, err := p.alternate(ctx, q.sql, 1, p.winnow)
		if err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
		fmt.Printf("%-22s %8s ms, peak %s million bytes\n", q.name, milliseconds(m[0].times[0]), megabytes(m[0].peak))
	}
	return nil
}

// fairness times lookups by key while another session keeps every core busy.
func (p *pair) fairness(ctx context.Context, long string) error {
	const lookups = 500
	if _, err := p.winnow.Time(ctx, "CREATE TABLE keyed AS SELECT * FROM customer"); err != nil {
		return err
	}
	if _, err := p.winnow.Time(ctx, "ALTER TABLE keyed ADD PRIMARY KEY (c_custkey)"); err != nil {
		return err
	}
	stop, err := keepRunning(ctx, p.winnow, long)
	if err != nil {
		return err
	}
	var times []time.Duration
	for i := 0; i < lookups && err == nil; i++ {
		time.Sleep(3 * time.Millisecond)
		var elapsed time.Duration
		elapsed, err = p.winnow.Time(ctx, fmt.Sprintf("SELECT * FROM keyed WHERE c_custkey = %d", 1+i*i%1500))
		times = append(times, elapsed)
	}
	if stopErr := stop(); err == nil {
		err = stopErr
	}
	slices.Sort(times)
	fmt.Printf("\nA lookup by key beside a long scan: median %s ms, 99th percentile %s ms (the target is 20)\n",
		milliseconds(times[len(times)/2]), milliseconds(times[len(times)*99/100]))
	return err
}

// keepRunning repeats sql in a second session of the client's server until stop is called.
func keepRunning(ctx context.Context, client *engine.Client, sql string) (stop func() error, _ error) {
	conn, err := pgconn.Connect(ctx, client.URL())
	if err != nil {
		return nil, err
	}
	stopping, stopped := make(chan struct{}), make(chan error)
	go func() {
		for {
			err := conn.Exec(ctx, sql).Close()
			select {
			case <-stopping:
				if err == nil {
					err = conn.Close(ctx)
				}
				stopped <- err
				return
			default:
			}
		}
	}()
	return func() error {
		close(stopping)
		return <-stopped
	}, nil
}
