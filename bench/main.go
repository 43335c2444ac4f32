// Command bench checks Winnow's answers against DuckDB's and times the two side by side.
//
//	go run . SUITE [flags]
//
// A suite is one file, listed in suites below. Read tpch.go first: it names a data set (dataset.go)
// and hands its queries to a contest (contest.go).
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/winnowdb/winnow/bench/engine"
)

// A suite declares its flags, and returns what to run once they are parsed.
type suite struct {
	name, summary string
	declare       func(*flag.FlagSet) func(context.Context) error
}

var suites = []suite{
	{"tpch", "the 22 TPC-H queries over Parquet, beside DuckDB", tpchSuite},
	{"tpcds", "the 99 TPC-DS queries over Parquet, beside DuckDB", tpcdsSuite},
	{"stream", "server memory with a slow client, and the latency of cancel requests", streamSuite},
	{"stored", "stored tables: TPC-H beside DuckDB's, their size, and COPY and pgbench beside PostgreSQL", storedSuite},
	{"events", "dashboard queries over one wide table of 20 million events, beside DuckDB", eventsSuite},
	{"topn", "ORDER BY ... LIMIT with its rules on and off, beside DuckDB", topNSuite},
	{"filters", "joins with runtime filters and predicate transfer on and off", runtimeFiltersSuite},
	{"constraints", "planning time with many aliases beside DuckDB's, and row groups that a carried filter skips", constraintsSuite},
	{"steering", "recurring queries with the default rules and with those that tuning learns", steeringSuite},
	{"objects", "TopN and TPC-H over an object store with 20 ms of latency, beside local files", objectsSuite},
	{"files", "one day of 5,000 partitioned files, and scans of CSV, beside DuckDB", filesSuite},
	{"limits", "spilling under a memory limit, the gain from threads, and lookups beside a long scan", limitsSuite},
	{"scale", "TPC-H on ten times the data: how much longer it takes, and that it finishes in 1 GB", scaleSuite},
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return usage()
	}
	if args[0] == engine.DuckDBCommand {
		return engine.ServeDuckDB(ctx, os.Stdin, os.Stdout)
	}
	for _, s := range suites {
		if s.name != args[0] {
			continue
		}
		flags := flag.NewFlagSet(s.name, flag.ExitOnError)
		start := s.declare(flags)
		if err := flags.Parse(args[1:]); err != nil {
			return err
		}
		if flags.NArg() > 0 {
			return fmt.Errorf("unexpected argument %q", flags.Arg(0))
		}
		return start(ctx)
	}
	return usage()
}

func usage() error {
	var list string
	for _, s := range suites {
		list += fmt.Sprintf("\n  %-8s %s", s.name, s.summary)
	}
	return fmt.Errorf("name a suite; -h after it lists its flags%s", list)
}
