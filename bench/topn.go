package main

import (
	"context"
	"flag"
	"fmt"
)

// wideRows makes 512 row groups of 32,768 rows. Each has a range of k to itself, and their order is shuffled.
// Every group holds the whole range of mixed.
const wideRows = `SELECT (i // 32768 * 197 + 11) % 512 * 32768 + i * 7919 % 32768 AS k, i * 2654435761 % 16777259 AS mixed,
	(i * 31 % 100)::INTEGER AS kind, TIMESTAMP '2025-01-01' + to_seconds(i) AS at, (hash(i) % 100000 / 100)::DECIMAL(9,2) AS amount,
	hash(i, 1) % 1000 / 7 AS score, 'user-' || hash(i, 2) % 50000 AS who, 'https://example.com/p/' || hash(i, 3) % 10000000 AS url
	FROM range(16777216) t(i)`

// The small fixtures are Apache Doris's: 128 groups of 4,096 plain integers in disjoint ranges, the best last.
const plainGroups = "ROW_GROUP_SIZE 4096, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0"

var topNData = dataset{name: "topn", files: []file{
	{"rising", "SELECT i::INTEGER AS k FROM range(524288) t(i)", plainGroups},
	{"falling", "SELECT (524287 - i)::INTEGER AS k FROM range(524288) t(i)", plainGroups},
	{"wide", wideRows, "ROW_GROUP_SIZE 32768"},
}}

func topNSuite(flags *flag.FlagSet) func(context.Context) error {
	t := declareTarget(flags)
	runs := flags.Int("runs", 7, "rounds of two timed runs of each query")
	return func(ctx context.Context) error {
		p, err := t.openPair(ctx, topNData)
		if err != nil {
			return err
		}
		defer p.close()
		if err := p.store(ctx, "rising"); err != nil {
			return err
		}
		fmt.Println("TopN with topn_bound and topn_scan_order on and off")
		printOnOffHeader()
		for _, q := range [][2]string{
			{"128 groups, ASC", "SELECT k FROM falling ORDER BY k LIMIT 10"},
			{"128 groups, DESC", "SELECT k FROM rising ORDER BY k DESC LIMIT 10"},
			{"stored, DESC", "SELECT k FROM rising_stored ORDER BY k DESC LIMIT 10"},
			{"wide", "SELECT * FROM wide ORDER BY k DESC LIMIT 100"},
			{"wide, filter", "SELECT * FROM wide WHERE kind = 7 ORDER BY k DESC LIMIT 100"},
			{"wide, OFFSET", "SELECT * FROM wide ORDER BY k LIMIT 100 OFFSET 1000"},
			{"wide, filter, OFFSET", "SELECT * FROM wide WHERE kind < 50 ORDER BY k LIMIT 100 OFFSET 1000"},
			{"wide, overlapping groups", "SELECT * FROM wide ORDER BY mixed LIMIT 100"},
		} {
			if err := p.onOff(ctx, q[0], q[1], "topn_bound, topn_scan_order", *runs); err != nil {
				return err
			}
		}
		return nil
	}
}
