package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/bench/engine"
	"github.com/winnowdb/winnow/bench/stats"
)

const (
	streamMemoryTarget = 300e6
	cancelTarget       = 100 * time.Millisecond
	cancelPatience     = 10 * time.Second
	queryCanceled      = "57014"

	// The slow client stalls long enough for a server without back-pressure to pile up rows,
	// and then pauses for a millisecond after every few.
	clientStall  = 3 * time.Second
	rowsPerPause = 500
)

// Cancels are sent at several moments, so as to meet a query in its different phases.
var cancelDelays = []time.Duration{20 * time.Millisecond, 100 * time.Millisecond, 300 * time.Millisecond, time.Second}

type longQuery struct {
	name    string
	sql     string
	stalled bool // The client reads nothing until it cancels.
}

var longQueries = []longQuery{
	{name: "scan", sql: "SELECT * FROM lineitem"},
	{name: "scan, client stalled", sql: "SELECT * FROM lineitem", stalled: true},
	{name: "sort", sql: "SELECT * FROM lineitem ORDER BY l_comment, l_partkey"},
	{name: "many groups", sql: `SELECT max(n) FROM (
		SELECT count(DISTINCT l_suppkey) AS n FROM lineitem GROUP BY l_comment, l_partkey) g`},
	{name: "large hash join", sql: `SELECT max(a.l_shipdate - b.l_commitdate)
		FROM lineitem a JOIN lineitem b ON a.l_comment = b.l_comment`},
	{name: "exploding hash join", sql: `SELECT sum(a.l_tax * b.l_discount)
		FROM lineitem a JOIN lineitem b ON a.l_shipmode = b.l_shipmode`},
	{name: "nested loop, no match", sql: `SELECT count(*)
		FROM lineitem a, orders b WHERE a.l_partkey + b.o_custkey < 0`},
	{name: "correlated subquery", sql: `SELECT sum((
		SELECT max(l_tax) FROM lineitem WHERE l_partkey + o_orderkey > l_suppkey)) FROM orders`},
}

func streamSuite(flags *flag.FlagSet) func(context.Context) error {
	t := declareTarget(flags)
	return func(ctx context.Context) error {
		if err := t.validate(); err != nil {
			return err
		}
		dir, err := tpchData.ensure(ctx, t)
		if err != nil {
			return err
		}
		client, err := t.connect(ctx, dir)
		if err != nil {
			return err
		}
		defer client.Close()
		// Memory comes first, while the server's heap is still small.
		return errors.Join(measureStream(ctx, t, client), measureCancels(ctx, client))
	}
}

func measureStream(ctx context.Context, t *target, client *engine.Client) error {
	count, err := limited(ctx, t, client.Query, "SELECT count(*) FROM lineitem")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	unmeasurable := client.Process().ResetPeak()
	start := time.Now()
	rows, err := client.Send(ctx, "SELECT * FROM lineitem")
	if err != nil {
		return err
	}
	time.Sleep(clientStall)
	n := 0
	for ; rows.NextRow(); n++ {
		if n%rowsPerPause == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	if _, err := rows.Close(); err != nil {
		return fmt.Errorf("streaming: %w", err)
	}
	peak := client.Process().Peak()
	fmt.Printf("streamed %d rows to a slow client in %.1f s; peak server memory %s MB (target: under %s)\n",
		n, time.Since(start).Seconds(), megabytes(peak), megabytes(streamMemoryTarget))
	switch {
	case len(count.Rows) != 1 || count.Rows[0][0] != strconv.Itoa(n):
		return fmt.Errorf("streamed %d rows, but count(*) is %v", n, count.Rows)
	case unmeasurable != nil:
		return fmt.Errorf("measuring memory needs Linux, and -pid with -url: %w", unmeasurable)
	case peak >= streamMemoryTarget:
		return errors.New("streaming missed its memory target")
	}
	return nil
}

func measureCancels(ctx context.Context, client *engine.Client) error {
	fmt.Printf("\n%-22s %8s %10s %10s   (target: under %v)\n", "cancel of", "samples", "median ms", "worst ms", cancelTarget)
	var failures []error
	for _, q := range longQueries {
		latencies, err := cancelLatencies(ctx, client, q)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("cancel of %s: %w", q.name, err))
			continue
		}
		worst := slices.Max(latencies)
		fmt.Printf("%-22s %8d %10s %10s\n", q.name, len(latencies), milliseconds(stats.Median(latencies)), milliseconds(worst))
		if worst >= cancelTarget {
			failures = append(failures, fmt.Errorf("cancel of %s missed its target", q.name))
		}
	}
	return errors.Join(failures...)
}

// cancelLatencies returns at least one sample, or an error.
func cancelLatencies(ctx context.Context, client *engine.Client, q longQuery) ([]time.Duration, error) {
	var latencies []time.Duration
	for _, delay := range cancelDelays {
		latency, err := cancelAfter(ctx, client, q, delay)
		if err != nil {
			return nil, err
		}
		if latency > 0 {
			latencies = append(latencies, latency)
		}
	}
	if latencies == nil {
		return nil, errors.New("the query always finished first; raise -scale")
	}
	return latencies, nil
}

// cancelAfter returns the time from a cancel request to the query's end, or zero if the query
// finished first. A query that ignores the request counts with all the time that it ran on.
func cancelAfter(ctx context.Context, client *engine.Client, q longQuery, delay time.Duration) (time.Duration, error) {
	conn, err := client.Conn(ctx)
	if err != nil {
		return 0, err
	}
	ctx, stop := context.WithTimeout(ctx, delay+cancelPatience)
	defer stop()
	var sent, ended time.Time
	sending, done := make(chan struct{}), make(chan error, 1)
	go func() {
		// One message, because a server may drop a cancel that falls between Bind and Execute.
		rows := conn.Exec(ctx, q.sql)
		if q.stalled {
			<-sending
		}
		err := rows.Close()
		ended = time.Now()
		done <- err
	}()
	select {
	case err := <-done:
		return 0, err
	case <-time.After(delay):
	}
	sent = time.Now()
	close(sending)
	sendErr := conn.CancelRequest(ctx)
	err = <-done
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == queryCanceled {
		err = nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("the query still ran %v after the request", cancelPatience)
	}
	return ended.Sub(sent), errors.Join(sendErr, err)
}
