package fuzztest

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

const (
	outOfMemory    = "53200"
	limitExceeded  = "54000"
	tooComplex     = "54001"
	tooManyColumns = "54011"
)

// list joins n copies of an item, in which # stands for the copy's number and ^ for the next.
func list(n int, item, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.NewReplacer("#", strconv.Itoa(i), "^", strconv.Itoa(i+1)).Replace(item)
	}
	return strings.Join(items, separator)
}

func nest(n int, before, core, after string) string {
	return strings.Repeat(before, n) + core + strings.Repeat(after, n)
}

const smallTable = "CREATE TABLE t (a int PRIMARY KEY, b int, s text); INSERT INTO t SELECT g, g % 7, 'x' || g FROM generate_series(1, 20) g"

func TestLimits(t *testing.T) {
	p := start(t)
	p.run(smallTable)
	views := func(n int, query string) string {
		return "CREATE VIEW v0 AS SELECT 1 a;" + list(n, "CREATE VIEW v^ AS "+query, ";") + fmt.Sprintf("; TABLE v%d", n)
	}
	for _, c := range []struct {
		name         string
		within, past int
		state        string
		sql          func(n int) string
	}{
		{"parentheses", 990, 100_000, tooComplex, func(n int) string { return "SELECT " + nest(n, "abs(", "1", ")") }},
		{"subqueries", 790, 1001, tooComplex, func(n int) string { return "SELECT * FROM " + nest(n, "(SELECT * FROM ", "t", ") x") }},
		{"operators", 3990, 100_000, tooComplex, func(n int) string { return "SELECT " + list(n, "1", "+") }},
		{"unions", 3990, 4010, tooComplex, func(n int) string { return list(n, "SELECT #", " UNION ALL ") }},
		{"tables", 300, 1001, tooComplex, func(n int) string { return "SELECT 1 FROM " + list(n, "(SELECT 1) t#", ",") }},
		{"WITH queries", 3000, 10_001, tooComplex, func(n int) string {
			return "WITH c0 AS (TABLE t), " + list(n, "c^ AS (SELECT a + 1 a FROM c#)", ",") + fmt.Sprint(" TABLE c", n)
		}},
		{"views", 100, 502, tooComplex, func(n int) string { return views(n, "TABLE v#") }},
		{"views that double", 5, 30, tooComplex, func(n int) string { return views(n, "TABLE v# UNION ALL TABLE v#") }},
		{"expressions across views", 2, 16, tooComplex, func(n int) string { return views(n, "SELECT (TABLE v#)"+strings.Repeat("+1", 700)+" a") }},
		{"a view's operators", 790, 3990, tooComplex, func(n int) string { return "CREATE VIEW v AS SELECT " + list(n, "1", "+") }},
		{"a view's unions", 790, 3990, tooComplex, func(n int) string { return "CREATE VIEW v AS " + list(n, "SELECT 1", " UNION ") }},
		{"a prepared query", 3990, 4010, tooComplex, func(n int) string {
			return "PREPARE deep AS SELECT " + list(n, "a", "+") + " FROM t; EXECUTE deep"
		}},
		{"tokens", 50_000, 600_000, limitExceeded, func(n int) string { return "SELECT 1 IN (" + strings.Repeat("0,", n) + "1)" }},
		{"result columns", 1664, 1665, tooManyColumns, func(n int) string { return "SELECT " + list(n, "#", ",") }},
		{"table columns", 1600, 1601, tooManyColumns, func(n int) string { return "CREATE TABLE w (" + list(n, "c# int", ",") + ")" }},
		{"arguments", 100, 101, "54023", func(n int) string { return "SELECT concat(" + list(n, "#", ",") + ")" }},
		{"parameters", 2, 65536, "42P02", func(n int) string { return fmt.Sprintf("PREPARE p AS SELECT $1::int, $%d::int", n) }},
		{"JSON", 10_000, 1_000_000, tooComplex, func(n int) string { return "SELECT '" + nest(n, "[", "", "]") + "'::jsonb" }},
		{"edited JSON", 4000, 6000, tooComplex, func(n int) string {
			return fmt.Sprintf("SELECT jsonb_set(j, array_fill('0'::text, ARRAY[%d]), j) FROM (SELECT '%s'::jsonb) v(j)", n, nest(n, "[", "1", "]"))
		}},
		{"array input", 6, 1_000_000, limitExceeded, func(n int) string { return "SELECT '" + nest(n, "{", "1", "}") + "'::int[]" }},
		{"array constructors", 6, 7, limitExceeded, func(n int) string { return "SELECT " + nest(n, "ARRAY[", "1", "]") }},
		{"records", 990, 1010, tooComplex, func(n int) string {
			return fmt.Sprintf("WITH RECURSIVE r(n, x) AS (SELECT 1, ROW() UNION ALL SELECT n + 1, ROW(ARRAY[x]) FROM r WHERE n < %d) SELECT count(x) FROM r", n)
		}},
		{"groups of a pattern", 400, 100_000, "2201B", func(n int) string { return "SELECT 'a' ~ '" + nest(n, "(", "a", ")") + "'" }},
		{"length of a pattern", 100_000, 2_000_000, "2201B", func(n int) string { return fmt.Sprintf("SELECT 'a' ~ repeat('a', %d)", n) }},
		{"a value", 10_000_000, 2_000_000_000, limitExceeded, func(n int) string { return fmt.Sprintf("SELECT length(repeat('a', %d))", n) }},
	} {
		for n, want := range map[int]string{c.within: succeeded, c.past: c.state} {
			p.run("BEGIN")
			if got := p.try(c.sql(n)); got != want {
				t.Errorf("%s: %d give %s, want %s", c.name, n, got, want)
			}
			p.run("ROLLBACK")
		}
	}
}

// Each of these makes a value far larger than its arguments, and than the program's memory.
func TestValuesBeyondMemory(t *testing.T) {
	p := startWithin(t, "64MB")
	for _, value := range []string{
		"repeat('a', 1000000000)",
		"lpad('', 200000000, '😀')",
		"array_fill(1, ARRAY[100000000])",
		"array_fill(repeat('a', 1000000), ARRAY[900])",
		"replace(repeat('a', 30000), 'a', repeat('b', 30000))",
		"regexp_replace(repeat('a', 1000000), '.+', repeat('\\&', 100000))",
		"format(repeat('%1$s', 100000), repeat('a', 1000000))",
		"array_to_string(array_fill(1, ARRAY[100000]), repeat('a', 1000000))",
		"array_fill(''::text, ARRAY[100000])::char(10000000)[]",
		"string_to_array(repeat('a', 10000000), NULL)",
		"('[' || repeat('0,', 5000000) || '0]')::jsonb",
		nest(40, "ROW(", "'\"'", ")"),
	} {
		if got := p.try("SELECT " + value); got != outOfMemory {
			t.Errorf("%.80s gives %s", value, got)
		}
	}
}

func TestMostParameters(t *testing.T) {
	const most = 65535
	p := start(t)
	params := make([][]byte, most)
	for i := range params {
		params[i] = []byte(strconv.Itoa(i))
	}
	if got := p.judge("the most parameters", func(ctx context.Context) error {
		return p.conn.ExecParams(ctx, "SELECT 1 IN ("+list(most, "$^", ",")+")", params, nil, nil, nil).Read().Err
	}); got != succeeded {
		t.Errorf("%d parameters give %s", most, got)
	}
}

// Long statements take other ways through the planner and the kernels than short ones.
func TestLongStatementsGiveTheirAnswers(t *testing.T) {
	p := start(t)
	p.run(smallTable)
	for sql, want := range map[string]string{
		"WITH c0 AS (TABLE t), " + list(300, "c^ AS (SELECT a + 1 a FROM c#)", ",") + " SELECT sum(a) FROM c300":                                                "6210",
		"WITH r AS (SELECT random() a), c0 AS (TABLE r), " + list(40, "c^ AS (TABLE c#)", ",") + " SELECT (TABLE c20) = (TABLE c40) AND (TABLE r) = (TABLE c9)": "t",
		"SELECT sum((WITH c0 AS (SELECT t.a), " + list(40, "c^ AS (SELECT a + 1 a FROM c#)", ",") + " SELECT (TABLE c40))) FROM t":                              "1010",
		"SELECT sum(" + nest(200, "(SELECT ", "a", ")") + ") FROM t":                                                                                            "210",
		"SELECT count(*) FROM t WHERE " + list(60, "EXISTS (SELECT FROM t u WHERE u.a = t.a AND u.b <> ^ + 5)", " AND "):                                        "17",
		"SELECT count(*) FROM t WHERE a = ANY (ARRAY(SELECT generate_series(11, 100000)))":                                                                      "10",
		"SELECT sum(x[g]) FROM (SELECT array_agg(g) FROM generate_series(1, 10000) g) v(x), generate_subscripts(x, 1) g":                                        "50005000",
		"SELECT sum((j -> g)::int) FROM (SELECT jsonb_agg(g) FROM generate_series(1, 5000) g) v(j), generate_series(-5001, 5000) g":                             "25005000",
		"SELECT j @> j, j @> (j || '{\"9999\": 0}') FROM (SELECT jsonb_object_agg(g, ARRAY[g]) FROM generate_series(1, 10000) g) v(j)":                          "t f",
		"SELECT j @> j, j @> (j || '[2.0]'), j @> (j || '[0]') FROM (SELECT jsonb_agg(g) FROM generate_series(1, 10000) g) v(j)":                                "t t f",
		"SELECT translate('abcé', repeat('x', 200) || 'éab', repeat('y', 200) || 'e1')":                                                                         "1ce",
	} {
		if got := fmt.Sprintf("%s", p.run(sql)[0]); got != "["+want+"]" {
			t.Errorf("%.200s gives %s, want %s", sql, got, want)
		}
	}
}
