package fuzztest

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

var smithFor = flag.Duration("sqlsmith", 0, "how long TestSQLsmith runs; it needs the program sqlsmith")

const roundQueries = 1000

// plannings are the settings that the rounds take in turn.
var plannings = []string{
	"SELECT 1",
	"SELECT set_config('winnow.enabled_rules', string_agg(name, ','), false) FROM winnow.rules WHERE category ~ 'off'",
	"SELECT set_config('winnow.disabled_rules', string_agg(name, ','), false) FROM winnow.rules WHERE category ~ 'default'",
}

// sqlsmith reads the server's catalog and writes the queries. They are sent from here, since
// sqlsmith itself neither reports SQLSTATEs nor notices a hang.
func TestSQLsmith(t *testing.T) {
	if *smithFor == 0 {
		t.Skip("make sqlsmith runs this")
	}
	p := start(t)
	p.createTables()
	states, total := map[string]int{}, 0
	deadline := time.Now().Add(*smithFor)
	for round := *seed; time.Now().Before(deadline); round++ {
		settings := plannings[round%uint64(len(plannings))] + "; SET statement_timeout = '1s'"
		p.reconnect()
		// The catalog has many more tables than the test, and would get nearly all the queries.
		queries := p.smith(round, round%4 == 0)
		p.run(settings)
		for _, sql := range queries {
			if time.Now().After(deadline) {
				break
			}
			states[p.try(fmt.Sprintf("BEGIN; -- seed %d\n%s", round, sql))]++
			total++
			// A query may call pg_terminate_backend on its own session.
			if p.conn.IsClosed() || p.conn.Exec(t.Context(), "ROLLBACK").Close() != nil {
				p.reconnect()
				p.run(settings)
			}
		}
	}
	t.Logf("%d queries, of which %.1f%% succeeded", total, 100*float64(states[succeeded])/float64(total))
	for _, state := range slices.SortedFunc(maps.Keys(states), func(a, b string) int { return cmp.Compare(states[b], states[a]) }) {
		t.Logf("%s %8d", state, states[state])
	}
	if states[succeeded] < total/4 {
		t.Error("too few queries succeeded for the run to show anything")
	}
}

// createTables makes stored and Parquet tables of every type.
func (p *program) createTables() {
	script, err := os.ReadFile("testdata/tables.sql")
	p.check(err)
	for sql := range strings.SplitSeq(strings.ReplaceAll(string(script), "$DIR", strings.ReplaceAll(p.dir, "'", "''")), ";\n") {
		if sql != "" {
			p.run(sql)
		}
	}
}

// smith returns the queries of one round.
func (p *program) smith(round uint64, withCatalog bool) []string {
	cmd := exec.CommandContext(p.t.Context(), "sqlsmith", "--dry-run", "--target="+p.url,
		fmt.Sprint("--seed=", round), fmt.Sprint("--max-queries=", roundQueries))
	if !withCatalog {
		cmd.Args = append(cmd.Args, "--exclude-catalog")
	}
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("sqlsmith: %v\n%s", err, &complaints)
	}
	return strings.Split(strings.TrimSpace(string(out)), ";\n")
}
