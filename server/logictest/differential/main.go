// Command differential runs generated queries over generated data on Winnow and on PostgreSQL 15, and prints
// those whose rows, column names, types or SQLSTATEs differ.
//
//	differential [flags]
//
// A round has its own seed, data, time zone and mode of the logic tests. The queries leave nothing to the plan:
// limits and order-sensitive calls come with a total order, floats are added only where that is exact, and a pick
// among equal values such as 0 and -0 is made to look the same. Read grammar.txt, then query.go and compare.go.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/server/logictest"
	"github.com/winnowdb/winnow/server/servertest"
)

const roundQueries = 500

var (
	url       = flag.String("url", "", "compare with the PostgreSQL at this postgres:// `URL`, and do not start one")
	queries   = flag.Int("queries", 5000, "how many queries to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first round")
	show      = flag.Int("show", 10, "print the `N` shortest queries that differ")
	avoidable = flag.Bool("avoidable", false, "also print those on which only Winnow meets an error that a plan may avoid")
	printData = flag.Bool("data", false, "print the statements that make the first round's tables, and stop")
)

func main() {
	flag.Parse()
	if *printData {
		fmt.Println(strings.Join(setup(*firstSeed), ";\n") + ";")
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "differential:", err)
		os.Exit(1)
	}
}

// tally is the verdicts so far.
type tally struct {
	counts      [different + 1]int
	differences []string
}

func run(ctx context.Context) (err error) {
	if *url == "" {
		postgres, err := servertest.StartPostgres()
		if err != nil {
			return err
		}
		defer postgres.Stop()
		*url = postgres.URL()
	}
	var t tally
	for done := 0; done < *queries && err == nil; done += roundQueries {
		err = t.round(ctx, *firstSeed+uint64(done/roundQueries), min(roundQueries, *queries-done))
	}
	slices.SortStableFunc(t.differences, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, difference := range t.differences[:min(*show, len(t.differences))] {
		fmt.Println(difference)
	}
	fmt.Printf("%d same rows, %d same error, %d avoidable errors in PostgreSQL and %d in Winnow alone, %d different\n",
		t.counts[sameRows], t.counts[sameError], t.counts[onlyPostgresFails], t.counts[avoidableError], t.counts[different])
	if err == nil && t.counts[different] > 0 {
		err = errors.New("some queries differ; -seed N -data prints the tables of a round")
	}
	return err
}

// setup returns the statements that start a round.
func setup(seed uint64) []string {
	r := rand.New(rand.NewPCG(seed, 0))
	zone := pick(r, []string{"UTC", "America/New_York", "Asia/Kolkata"})
	return append(schema(r), "SET TIME ZONE '"+zone+"'", "SET statement_timeout = '20s'")
}

func (t *tally) round(ctx context.Context, seed uint64, queries int) error {
	postgres, err := logictest.ConnectToScratch(ctx, *url)
	if err != nil {
		return err
	}
	defer postgres.Close()
	// Compiling a query would take far longer than running it.
	if err := postgres.Exec(ctx, "SET jit = off"); err != nil {
		return err
	}
	mode := logictest.Modes[seed%uint64(len(logictest.Modes))]
	server, winnow, err := mode.Start(ctx, "")
	if err != nil {
		return err
	}
	defer server.Stop()
	defer winnow.Close()
	for _, sql := range setup(seed) {
		if err := errors.Join(postgres.Exec(ctx, sql), winnow.Exec(ctx, sql)); err != nil {
			return fmt.Errorf("%.80s: %w", sql, err)
		}
	}
	for i := 1; i <= queries; i++ {
		s := generate(seed, uint64(i))
		var want, got outcome
		want.Result, want.err = postgres.Query(ctx, s.sql)
		got.Result, got.err = winnow.Query(ctx, s.sql)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		v, description := compare(s, want, got)
		if t.counts[v]++; v == different || v == avoidableError && *avoidable {
			t.differences = append(t.differences, fmt.Sprintf("-- seed %d, mode %s\n%s;\n%s\n", seed, mode.Name, s.sql, description))
		}
	}
	return nil
}
