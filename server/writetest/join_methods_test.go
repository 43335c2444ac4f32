package writetest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

// joinKeys make a column of each kind of key from a small integer. Equal numerics and floats are written differently.
var joinKeys = []struct{ name, left, right string }{
	{"i", "(%s - 3)::int", "(%s - 3)::bigint"},
	{"s", "repeat('k', %s)", "repeat('k', %s)::varchar"},
	{"n", "(%s / 2.0)::numeric(9,1)", "%s * 0.500"},
	{"f", "coalesce(nullif(%[1]s, 5), 'NaN'::float8 + %[1]s)", "coalesce(nullif(%[1]s, 5), 'NaN'::float8 + %[1]s) * CASE %[1]s WHEN 0 THEN -1 ELSE 1 END"},
}

var joinForms = []string{
	"SELECT l.id, r.id FROM l JOIN r ON %s",
	"SELECT l.id, r.id FROM l LEFT JOIN r ON %s",
	"SELECT l.id, r.id FROM l RIGHT JOIN r ON %s",
	"SELECT l.id, r.id FROM l FULL JOIN r ON %s",
	"SELECT id, 0 FROM l WHERE EXISTS (SELECT FROM r WHERE %s)",
	"SELECT id, 0 FROM l WHERE NOT EXISTS (SELECT FROM r WHERE %s)",
	"SELECT id, (i IN (SELECT r.id %% 7 FROM r WHERE %s))::int FROM l",
	"SELECT id, (SELECT max(r.id) FROM r WHERE %s) FROM l",
}

func fillForJoins(c client, random *rand.Rand) {
	for _, table := range []string{"l", "r"} {
		columns := []string{"g AS id"}
		for _, key := range joinKeys {
			form := key.left
			if table == "r" {
				form = key.right
			}
			columns = append(columns, fmt.Sprintf(form, fmt.Sprintf("nullif(g * g * %d %% 101 %% 9, 8)", 1+random.IntN(100)))+" AS "+key.name)
		}
		c.run(fmt.Sprintf("CREATE TABLE %s AS SELECT %s FROM generate_series(1, %d) g", table, strings.Join(columns, ", "), 30+random.IntN(30)))
		for _, index := range []string{"i", "s, i", "n", "f, s"} {
			c.run("CREATE INDEX ON " + table + " (" + index + ")")
		}
	}
}

func randomJoin(random *rand.Rand) string {
	var conds []string
	for _, k := range random.Perm(len(joinKeys))[:1+random.IntN(2)] {
		conds = append(conds, fmt.Sprintf("l.%s %s r.%[1]s", joinKeys[k].name, []string{"=", "=", "=", "IS NOT DISTINCT FROM"}[random.IntN(4)]))
	}
	conds = append(conds, []string{"true", "true", "l.id < r.id", "r.id % 3 = 0", "l.id < 0"}[random.IntN(5)])
	return fmt.Sprintf(joinForms[random.IntN(len(joinForms))], strings.Join(conds, " AND ")) + " ORDER BY 1, 2"
}

// The reader's snapshot is older than another session's changes and an index, and it has changes of its own.
func TestJoinMethodsAgree(t *testing.T) {
	for seed, options := range []servertest.Options{{}, {BatchRows: 7}, {BatchRows: 16, SpillBytes: 1}} {
		random, server := rand.New(rand.NewPCG(uint64(seed), 9)), startServer(t, options)
		c, other := connect(t, server.URL()), connect(t, server.URL())
		fillForJoins(c, random)
		c.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
		other.run("UPDATE r SET i = i + 1, s = NULL WHERE id % 4 = 0; DELETE FROM l WHERE id % 4 = 0; CREATE INDEX ON r (i, n)")
		c.run("UPDATE r SET i = 2, n = 1 WHERE id % 8 = 1; DELETE FROM l WHERE id % 8 = 1")
		c.run("SET winnow.enabled_rules = build_fewer_rows")
		var plans strings.Builder
		for range 60 {
			sql := randomJoin(random)
			want := c.try("SET winnow.disabled_rules = 'hash_join, merge_join'; " + sql)
			for _, disabled := range []string{"", "hash_join, index_join", "hash_join", "hash_join, build_side, runtime_filters"} {
				c.run("SET winnow.disabled_rules = '" + disabled + "'")
				c.expect(sql, want)
				plans.WriteString(c.try("EXPLAIN " + sql))
			}
		}
		c.expect("COMMIT", "COMMIT")
		for _, title := range []string{"Merge Join", "Merge Full Join", "Merge Anti Join", "Merge Mark Join", "Index Join", "Index Right Join"} {
			if !strings.Contains(plans.String(), title) {
				t.Errorf("seed %d: no plan had a %s", seed, title)
			}
		}
	}
}

func TestAnIndexJoinScansIfTheKeysAreTooMany(t *testing.T) {
	c := connect(t, startServer(t, servertest.Options{}).URL())
	c.run("CREATE TABLE big AS SELECT g * 7001 % 300000 AS k, g AS v FROM generate_series(1, 300000) g; CREATE INDEX ON big (k)")
	// The planner cannot tell how many rows the series has.
	const sql = "EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) SELECT sum(v) FROM big JOIN generate_series(1, %d, 1) g ON k = g"
	for keys, read := range map[int]int{70: 70, 50_000: 300_000} {
		got := c.try(fmt.Sprintf(sql, keys)) + " "
		if !strings.Contains(got, "Index Join") || !strings.Contains(got, fmt.Sprintf("Rows Read: %d ", read)) {
			t.Errorf("%d keys: %s", keys, got)
		}
	}
}
