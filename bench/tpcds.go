package main

import (
	"context"
	"flag"

	"github.com/winnowdb/winnow/bench/answer"
	"github.com/winnowdb/winnow/bench/engine"
)

var tpcdsData = dataset{name: "tpcds", generator: "CALL dsdgen(sf = %g)"}

// In query 78 DuckDB rounds a float to two places, so an exact half can go down by a hundredth.
var tpcdsSlack = map[int]answer.Slack{78: {"ratio": 0.0101}}

func tpcdsSuite(flags *flag.FlagSet) func(context.Context) error {
	c := declareContest(flags)
	return func(ctx context.Context) error {
		queries, err := tpcdsQueries(ctx)
		if err != nil {
			return err
		}
		return c.overParquet(ctx, tpcdsData, queries)
	}
}

func tpcdsQueries(ctx context.Context) ([]query, error) {
	duck := engine.NewDuckDB()
	defer duck.Close()
	texts, err := duck.Query(ctx, "SELECT query FROM tpcds_queries() ORDER BY query_nr")
	if err != nil {
		return nil, err
	}
	var queries []query
	for i, row := range texts.Rows {
		queries = append(queries, query{number: i + 1, sql: row[0], slack: tpcdsSlack[i+1]})
	}
	return queries, nil
}
