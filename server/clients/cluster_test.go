//go:build clients && cluster

package clients

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/server/servertest"
)

// recipe returns the script of docs/cluster.md whose first line names it.
func recipe(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../../docs/cluster.md")
	if err != nil {
		t.Fatal(err)
	}
	found := regexp.MustCompile("(?s)```\\w+\n((?:--|#) " + regexp.QuoteMeta(name) + ".*?)```").FindSubmatch(page)
	if found == nil {
		t.Fatalf("the page has no script %s", name)
	}
	return string(found[1])
}

// cluster is three nodes with a region each, and a single node with all of them.
type cluster struct {
	single  database
	nodes   []database
	servers []*servertest.Server
	// folder may be read and written by all.
	folder string
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{folder: t.TempDir()}
	c.single = newWinnow(t, servertest.Options{AllowPaths: []string{c.folder}})
	c.single.psql(t, `
		CREATE TABLE orders AS SELECT i AS id, i % 3 AS region, DATE '2026-01-01' + i % 20 AS day,
			(i * 7919 % 100003 / 100.0)::numeric(9,2) AS total, 'c' || i % 101 AS customer FROM generate_series(1, 60000) i;
		CREATE TABLE items AS SELECT id AS order_id, region, id * n % 50 AS product, (id + n) % 9 + 1 AS quantity FROM orders, generate_series(1, 2) n;
		CREATE TABLE products AS SELECT i AS id, 'p' || i AS name FROM generate_series(0, 49) i`)
	for region := range 3 {
		shard := filepath.Join(c.folder, fmt.Sprint("shard", region))
		if err := os.Mkdir(shard, 0o700); err != nil {
			t.Fatal(err)
		}
		c.single.psql(t, fmt.Sprintf(`
			COPY (SELECT * FROM orders WHERE region = %[1]d) TO '%[2]s/orders.parquet' (FORMAT parquet);
			COPY (SELECT * FROM items WHERE region = %[1]d) TO '%[2]s/_items.parquet' (FORMAT parquet);
			COPY products TO '%[2]s/products.parquet' (FORMAT parquet)`, region, shard))
		server, err := servertest.Start(servertest.Options{Paths: []string{shard}, AllowPaths: []string{c.folder}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Stop)
		host, port, _ := net.SplitHostPort(server.Address)
		c.nodes, c.servers = append(c.nodes, database{host, port, "postgres"}), append(c.servers, server)
		c.nodes[region].psql(t, fmt.Sprintf("CREATE TABLE items AS SELECT * FROM read_parquet('%s/_items.parquet')", shard))
	}
	return c
}

// rows returns a query's rows, unaligned.
func (d database) rows(t *testing.T, sql string) string {
	t.Helper()
	return d.psql(t, "\\pset format unaligned\n\\pset tuples_only\n"+sql)
}

// wantInPlan checks that each pattern matches so many times.
func wantInPlan(t *testing.T, plan string, times int, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if n := len(regexp.MustCompile(pattern).FindAllString(plan, -1)); n != times {
			t.Errorf("%q is in the plan %d times, want %d:\n%s", pattern, n, times, plan)
		}
	}
}

func TestClusterUnderPostgres(t *testing.T) {
	c, postgres := newCluster(t), newPostgres(t)
	postgres.psql(t, fmt.Sprintf("\\set host 127.0.0.1\n\\set ports %s,%s,%s\n%s", c.nodes[0].port, c.nodes[1].port, c.nodes[2].port, recipe(t, "shards.sql")))
	const async, join = "Async Foreign Scan", "orders o JOIN items i ON i.order_id = o.id AND i.region = o.region"
	nodeSchema := regexp.MustCompile(`node\d\.`)
	for _, q := range []struct {
		name, sql string
		// single is the query for a single node, if it differs by more than the nodes' schemas.
		single string
		// Each of pushed is in the plan once for each node.
		nodes  int
		pushed []string
	}{
		{"filter", "SELECT id, day FROM orders WHERE customer = 'c7' AND day < '2026-01-03'", "", 3, []string{async, `Remote SQL: .*day < .*`}},
		{"aggregate", "SELECT region, customer, count(*), avg(total) FROM orders GROUP BY 1, 2 HAVING min(id) < 50", "", 3, []string{async, "Remote SQL: .*GROUP BY 1, 2 HAVING"}},
		{"join", "SELECT o.id, quantity FROM " + join + " WHERE customer = 'c1' AND product = 3", "", 3, []string{async, "Remote SQL: .*INNER JOIN"}},
		{"join and aggregate", "SELECT o.region, sum(quantity * total) FROM " + join + " GROUP BY 1", "", 3, []string{async, "Remote SQL: .*INNER JOIN.*GROUP BY"}},
		{"sort", "SELECT * FROM orders ORDER BY total DESC, id", "", 3, []string{"Remote SQL: .*ORDER BY total DESC"}},
		{"one region", "SELECT count(*), max(customer) FROM orders WHERE region = 1", "", 1, []string{"Remote SQL"}},
		{"limit", "SELECT * FROM node1.orders ORDER BY total, id LIMIT 5 OFFSET 2", "SELECT * FROM orders WHERE region = 1 ORDER BY total, id LIMIT 5 OFFSET 2",
			1, []string{"Remote SQL: .*ORDER BY .* LIMIT 5.* OFFSET 2"}},
		{"join across nodes", "SELECT name, sum(quantity) FROM items JOIN products p ON p.id = product GROUP BY 1", "", 3, []string{async}},
		{"total.sql", recipe(t, "total.sql"), "SELECT customer, sum(total) FROM orders GROUP BY 1", 3, []string{async, "Remote SQL: .*GROUP BY"}},
		{"top.sql", recipe(t, "top.sql"), "SELECT id, total FROM orders ORDER BY total DESC, id LIMIT 5", 3, []string{"Remote SQL: .*ORDER BY .* LIMIT 5"}},
	} {
		t.Run(q.name, func(t *testing.T) {
			sorted := func(sql string) string { return "SELECT * FROM (" + sql + ") q ORDER BY 1, 2" }
			same(t, postgres.rows(t, sorted(q.sql)), c.single.rows(t, sorted(cmp.Or(q.single, nodeSchema.ReplaceAllString(q.sql, "")))))
			wantInPlan(t, postgres.rows(t, "EXPLAIN VERBOSE "+q.sql), q.nodes, q.pushed...)
		})
	}
	t.Run("remote estimates", func(t *testing.T) {
		wantInPlan(t, postgres.rows(t, "EXPLAIN SELECT * FROM orders"), 3, "Foreign Scan .* rows=20000 ")
	})
	t.Run("writes", func(t *testing.T) {
		const writes = `INSERT INTO items SELECT -i, i % 3, 99, i FROM generate_series(1, 2500) i;
			SELECT region, count(*), sum(quantity) FROM items GROUP BY 1 ORDER BY 1`
		same(t, postgres.rows(t, writes), c.single.rows(t, writes))
	})
	t.Run("a node goes away", func(t *testing.T) {
		c.servers[2].Stop()
		out := postgres.rows(t, "\\set ON_ERROR_STOP off\nSELECT count(*) FROM orders;\n\\echo :LAST_ERROR_MESSAGE")
		same(t, out, "could not connect to server \"node2\"\n")
		same(t, postgres.rows(t, "SELECT count(*) FROM orders WHERE region < 2"), "40000\n")
	})
}

// SPARK_PYTHON names a Python that has pyspark.
func TestClusterUnderSpark(t *testing.T) {
	c := newCluster(t)
	c.nodes[0].psql(t, fmt.Sprintf("COPY (SELECT * FROM read_parquet('%[1]s/shard*/orders.parquet')) TO '%[1]s/by_winnow' (FORMAT parquet, PARTITION_BY (day))", c.folder))
	python := cmp.Or(os.Getenv("SPARK_PYTHON"), "python3")
	cmd := exec.CommandContext(t.Context(), python, "-c", recipe(t, "recipe.py"), jdbcJar, c.folder, c.nodes[0].jdbcURL(), c.nodes[1].jdbcURL(), c.nodes[2].jdbcURL())
	var log strings.Builder
	cmd.Dir, cmd.Stderr = t.TempDir(), &log
	cmd.Env = []string{
		"PATH=" + filepath.Dir(python) + ":" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TZ=UTC", "PYSPARK_PYTHON=" + python,
		"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost", "SPARK_LOCAL_DIRS=" + cmd.Dir,
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC", // A short run is over before the optimizing compiler pays.
	}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s\n%s", err, out, &log)
	}
	shown := map[string]string{}
	for _, section := range regexp.MustCompile(`(?m)^== ([a-z ]+)\n((?:(?:[^=\n].*|== [A-Z].*)?\n)*)`).FindAllStringSubmatch(string(out), -1) {
		shown[section[1]] = section[2]
	}
	const totals = "SELECT customer, count(*) AS n, sum(total) AS total FROM orders WHERE total > 100 GROUP BY 1"
	for name, sql := range map[string]string{
		"filter":    "SELECT id, day FROM orders WHERE customer = 'c7' AND day < '2026-01-05' ORDER BY id",
		"aggregate": totals + " ORDER BY 1",
		"top":       "SELECT id, total FROM orders ORDER BY total DESC, id LIMIT 5",
		"parquet":   "SELECT day, count(*), sum(total), max(customer) FROM orders GROUP BY 1 ORDER BY 1",
	} {
		t.Run(name, func(t *testing.T) { same(t, shown[name], c.single.rows(t, sql)) })
	}
	// An adaptive plan is printed twice, as it began and as it ended.
	plan := func(name string) string {
		final, _, _ := strings.Cut(shown[name+" plan"], "Initial Plan")
		return final
	}
	wantInPlan(t, plan("filter"), 3, `PushedFilters: \[[^\]]*customer = 'c7'[^\]]*day < `)
	wantInPlan(t, plan("aggregate"), 3, `PushedAggregates: \[COUNT\(\*\), SUM\(total\)\]`, `PushedFilters: \[[^\]]*total > 100`)
	wantInPlan(t, plan("top"), 3, `PushedTopN: ORDER BY \[total DESC[^\]]*\] LIMIT 5`)

	same(t, c.nodes[0].rows(t, "SELECT *, count(*) FROM totals GROUP BY 1, 2, 3 ORDER BY 1"), c.single.rows(t, "SELECT *, 2 FROM ("+totals+") q ORDER BY 1"))
	const all = "SELECT id, region, day, total, customer, pg_typeof(day) FROM %s ORDER BY id"
	same(t, c.nodes[0].rows(t, fmt.Sprintf(all, "read_parquet('"+c.folder+"/by_spark')")), c.single.rows(t, fmt.Sprintf(all, "orders")))
}
