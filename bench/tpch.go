package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
)

var tpchData = dataset{name: "tpch", generator: "CALL dbgen(sf = %g)"}

const (
	tpchQueryCount = 22
	tpchQueryFile  = "../testdata/tpch/q%02d.sql"
)

func tpchSuite(flags *flag.FlagSet) func(context.Context) error {
	c := declareContest(flags)
	variants := flags.Int("variants", 0, "also check this many sets of other substitution values")
	seed := flags.Uint64("seed", 1, "seed of the variants")
	return func(ctx context.Context) error {
		if *variants < 0 || *variants > 0 && c.noCheck {
			return errors.New("-variants must not be negative, and excludes -no-check")
		}
		queries, err := tpchQueries(c.scale, *variants, *seed)
		if err != nil {
			return err
		}
		return c.overParquet(ctx, tpchData, queries)
	}
}

// tpchQueries returns each query with the specification's validation values, followed by its variants.
func tpchQueries(scale float64, variants int, seed uint64) ([]query, error) {
	var queries []query
	for number := 1; number <= tpchQueryCount; number++ {
		text, err := os.ReadFile(fmt.Sprintf(tpchQueryFile, number))
		if err != nil {
			return nil, fmt.Errorf("%w (run from the bench folder)", err)
		}
		for variant := range variants + 1 {
			var changes []string
			if variant > 0 {
				changes = newDraw(seed, number, variant).substitutions(number)
			}
			if number == 11 { // Its fraction follows the scale.
				changes = append(changes, "0.0001", strconv.FormatFloat(1/(10000*scale), 'f', -1, 32))
			}
			sql, err := substitute(string(text), changes)
			if err != nil {
				return nil, fmt.Errorf("query %d: %w", number, err)
			}
			queries = append(queries, query{number: number, variant: variant, sql: sql})
		}
	}
	return queries, nil
}
