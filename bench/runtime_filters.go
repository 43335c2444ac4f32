package main

import (
	"context"
	"flag"
	"fmt"
)

// The build sides are not empty, and nothing about them can be carried to lineitem while planning.
const (
	joinOfNothing    = "SELECT count(*), sum(l_extendedprice) FROM lineitem%[1]s JOIN (SELECT -s_suppkey AS k FROM supplier%[1]s WHERE s_name LIKE '%%7%%') s ON l_orderkey = k"
	joinOfEverything = "SELECT count(*), sum(l_extendedprice) FROM lineitem%[1]s JOIN supplier%[1]s ON l_suppkey = s_suppkey WHERE s_name LIKE '%%#%%'"
)

func runtimeFiltersSuite(flags *flag.FlagSet) func(context.Context) error {
	t := declareTarget(flags)
	runs := flags.Int("runs", 3, "rounds of two timed runs of each TPC query; the two joins get ten times as many")
	return func(ctx context.Context) error {
		tpch, err := tpchQueries(t.scale, 0, 0)
		if err != nil {
			return err
		}
		tpcds, err := tpcdsQueries(ctx)
		if err != nil {
			return err
		}
		if err := t.filtersOn(ctx, tpchData, tpch, *runs); err != nil {
			return err
		}
		return t.filtersOn(ctx, tpcdsData, tpcds, *runs)
	}
}

func (t *target) filtersOn(ctx context.Context, data dataset, queries []query, runs int) error {
	p, err := t.openPair(ctx, data)
	if err != nil {
		return err
	}
	defer p.close()
	if data.name == tpchData.name {
		if err := p.lineitemJoins(ctx, 10*runs); err != nil {
			return err
		}
	}
	if err := t.toggled(ctx, data.name+": time with runtime_filters over time without", queries, runs, 1.05, p.without(""), p.without("runtime_filters")); err != nil {
		return err
	}
	transfer := configured{p.winnow, "winnow.enabled_rules", "predicate_transfer"}
	return t.toggled(ctx, data.name+": time with predicate_transfer over time without", queries, runs, 0, transfer, p.winnow)
}

func (p *pair) lineitemJoins(ctx context.Context, runs int) error {
	if err := p.store(ctx, "lineitem", "supplier"); err != nil {
		return err
	}
	fmt.Println("Joins of lineitem with runtime_filters on and off")
	printOnOffHeader()
	for _, storage := range [][2]string{{"Parquet", ""}, {"stored", "_stored"}} {
		for _, join := range [][2]string{{"no row matches", joinOfNothing}, {"every row matches", joinOfEverything}} {
			if err := p.onOff(ctx, storage[0]+", "+join[0], fmt.Sprintf(join[1], storage[1]), "runtime_filters", runs); err != nil {
				return err
			}
		}
	}
	return nil
}
