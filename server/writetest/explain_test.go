package writetest

import (
	"strings"
	"testing"
)

func TestPlans(t *testing.T) {
	_, c, _ := startPair(t)
	c.run("INSERT INTO t SELECT g, g % 2, g % 20000 FROM generate_series(4, 100000) g; CREATE INDEX ON t (k); CREATE INDEX ON t (v)")
	c.run("PREPARE one AS SELECT * FROM t WHERE id = $1")
	for sql, wanted := range map[string][]string{
		"EXECUTE one(5)":                               {"Index Scan using t_pkey on t", "Rows Read: 1 "},
		"SELECT * FROM t WHERE k IN (7, 8)":            {"Index Scan using t_k_idx on t", "Rows Read: 10 "},
		"SELECT * FROM t WHERE id BETWEEN 100 AND 119": {"Index Scan using t_pkey on t", "Rows Read: 20 "},
		"SELECT * FROM t WHERE v = 1":                  {"Seq Scan on t"},
		"SELECT * FROM t WHERE id > 100":               {"Seq Scan on t"},
		"SELECT * FROM o JOIN t ON t.k = o.w":          {"Index Join", "Index Scan using t_k_idx on t", "Rows Read: 10 "},

		"UPDATE t x SET v = 0 WHERE id = 9":                          {"Update on t x", "Index Scan"},
		"INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING":            {"Insert on t", "Conflict Arbiter Indexes: t_pkey"},
		"WITH d AS (DELETE FROM o RETURNING k) TABLE d":              {"CTE Scan on d", "CTE d", "Delete on o (actual rows=2"},
		"SELECT * FROM o ORDER BY k LIMIT 1 FOR UPDATE":              {"Limit", "LockRows"},
		"MERGE INTO o USING child ON k = p WHEN MATCHED THEN DELETE": {"Merge on o", "Hash Join"},
	} {
		c.run("BEGIN")
		got := strings.Join(strings.Fields(c.try("EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) "+sql)), " ")
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("%s: no %q in %s", sql, want, got)
			}
		}
		if json := c.try("EXPLAIN (VERBOSE, FORMAT JSON) " + sql); !strings.Contains(json, `"Plan Rows"`) {
			t.Errorf("%s: %s", sql, json)
		}
		c.run("ROLLBACK")
	}
	c.expect("EXPLAIN DELETE FROM o; SELECT count(*) FROM o", "2")
	c.expect("EXPLAIN ANALYZE DELETE FROM o; SELECT count(*) FROM o", "0")
	if got := c.try("SET winnow.disabled_rules = index_scan; EXPLAIN EXECUTE one(5)"); !strings.HasPrefix(got, "Seq Scan") {
		t.Errorf("without the rule: %s", got)
	}
}
