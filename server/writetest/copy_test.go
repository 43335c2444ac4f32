package writetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/servertest"
)

const sample = `
	CREATE TABLE src (id int, s text, n numeric(6,2), d date, a int[]);
	CREATE TABLE dst (id int, s text, n numeric(6,2), d date, a int[]);
	INSERT INTO src SELECT g, (ARRAY['', NULL, E'a\tb\n"c",\\', 'NULL', '../é'])[g % 5 + 1], g / 7.0, date '2026-01-01' + g % 3, ARRAY[g, NULL]
	FROM generate_series(1, 5000) g`

// startCopy returns a session with the sample, and the one folder that it may use.
func startCopy(t *testing.T) (client, string) {
	dir := t.TempDir()
	c := connect(t, startServer(t, servertest.Options{AllowPaths: []string{dir}}).URL())
	c.run(sample)
	return c, dir
}

func (c client) expectCopied() {
	c.t.Helper()
	c.expect("SELECT (SELECT count(*) FROM dst), count(*) FROM (TABLE src EXCEPT ALL TABLE dst) s", "5000,0")
	c.run("TRUNCATE dst")
}

func TestCopyRoundTrip(t *testing.T) {
	c, dir := startCopy(t)
	for _, options := range []string{"FORMAT text", "FORMAT csv, HEADER, DELIMITER ';'", "FORMAT binary"} {
		var data bytes.Buffer
		if tag, err := c.CopyTo(t.Context(), &data, "COPY src TO STDOUT ("+options+")"); err != nil || tag.RowsAffected() != 5000 {
			t.Fatal(tag, err)
		}
		if tag, err := c.CopyFrom(t.Context(), &data, "COPY dst FROM STDIN (FREEZE, "+options+")"); err != nil || tag.RowsAffected() != 5000 {
			t.Fatal(tag, err)
		}
		c.expectCopied()
	}
	for i, options := range [][2]string{
		{"FORMAT csv", "FORMAT csv"}, {"FORMAT binary", "FORMAT binary"}, {"FORMAT parquet, COMPRESSION zstd", "FORMAT parquet"},
		{"FORMAT parquet, PARTITION_BY (d, s)", "FORMAT parquet"},
	} {
		path := filepath.Join(dir, fmt.Sprint(i))
		c.expect(fmt.Sprintf("COPY src TO '%s' (%s)", path, options[0]), "COPY 5000")
		c.expect(fmt.Sprintf("COPY dst FROM '%s' (%s)", path, options[1]), "COPY 5000")
		c.expectCopied()
	}
	if files, _ := filepath.Glob(filepath.Join(dir, "3", "d=2026-01-0?", "s=*", "*.parquet")); len(files) != 15 {
		t.Errorf("the partitions are %q", files)
	}
}

func TestCopyColumnsAndWhere(t *testing.T) {
	c, _ := startCopy(t)
	c.run("CREATE TABLE t (id serial, a int, b text DEFAULT 'x', twice int GENERATED ALWAYS AS (a * 2) STORED)")
	if _, err := c.CopyFrom(t.Context(), strings.NewReader("5\n6\n7\n"), "COPY t (a) FROM STDIN WHERE a <> 6"); err != nil {
		t.Fatal(err)
	}
	c.expect("TABLE t", "1,5,x,10 3,7,x,14")
	var out bytes.Buffer
	if _, err := c.CopyTo(t.Context(), &out, "COPY (DELETE FROM t RETURNING b, id) TO STDOUT"); err != nil || out.String() != "x\t1\nx\t3\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestCopyBadRow(t *testing.T) {
	c, _ := startCopy(t)
	c.run("CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL CHECK (n > 0))")
	var good strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&good, "%d,1\n", i)
	}
	for _, bad := range []struct {
		tail        io.Reader
		code, where string
	}{
		{strings.NewReader("-1,x\n"), "22P02", `COPY t, line 3001, column n: "x"`},
		{strings.NewReader("-1\n"), "22P04", `COPY t, line 3001: "-1"`},
		{strings.NewReader("-1,\n"), "23502", "COPY t, line 3001"},
		{strings.NewReader("-1,1\n-2,0\n"), "23514", "COPY t, line 3002"},
		{strings.NewReader("7,1\n"), "23505", "COPY t, line 3001"},
		{iotest.ErrReader(errors.New("the disk is gone")), "57014", "COPY t, line 3001"},
	} {
		_, err := c.CopyFrom(t.Context(), io.MultiReader(strings.NewReader(good.String()), bad.tail), "COPY t FROM STDIN CSV WHERE id <> 2999")
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != bad.code || e.Where != bad.where {
			t.Errorf("want %s at %s, got %#v", bad.code, bad.where, err)
		}
		c.expect("SELECT count(*) FROM t", "0")
	}
}

func TestCopyLeavesNoPartialFiles(t *testing.T) {
	c, dir := startCopy(t)
	outside := t.TempDir()
	for _, options := range []string{"FORMAT csv", "FORMAT parquet", "FORMAT parquet, PARTITION_BY (d)"} {
		c.expect(fmt.Sprintf("COPY (SELECT d, 1 / (id - 4000) FROM src) TO '%s/out' (%s)", dir, options), "22012")
		c.expect(fmt.Sprintf("COPY src TO '%s/out' (%s)", outside, options), "42501")
	}
	c.expect(fmt.Sprintf("COPY (SELECT d, CASE id WHEN 5000 THEN 'NaN' ELSE n END FROM src) TO '%s' (FORMAT parquet, PARTITION_BY (d))", dir), "22000")
	c.expect(fmt.Sprintf("COPY src TO '%s/out' (FORMAT parquet, COMPRESSION zip)", dir), "22023")
	for _, folder := range []string{dir, outside} {
		if left, err := os.ReadDir(folder); len(left) > 0 || err != nil {
			t.Errorf("left %v, %v", left, err)
		}
	}
	c.expect(fmt.Sprintf("COPY dst FROM '%s/in'", outside), "42501")
	partitioned := fmt.Sprintf("COPY src TO '%s' (FORMAT parquet, PARTITION_BY (d))", dir)
	c.expect(partitioned, "COPY 5000")
	c.expect(partitioned, "58P02")
}

func TestCopyParquetColumns(t *testing.T) {
	c, dir := startCopy(t)
	path := filepath.Join(dir, "sums.parquet")
	c.run("COPY (SELECT sum(n) AS total, 1 / 3.0 AS third, '2026-01-02' AS day FROM src) TO '" + path + "' (FORMAT parquet)")
	c.run(`CREATE TABLE named (day date, third numeric, total numeric); CREATE TABLE placed (a numeric, b numeric, c text);
		CREATE TABLE mixed (third numeric, b numeric, c text); CREATE TABLE narrow (total numeric)`)
	from := " FROM '" + path + "' (FORMAT parquet)"
	c.expect("COPY named"+from+"; TABLE named", "2026-01-02,0.33333333333333333333,"+c.try("SELECT sum(n) FROM src"))
	c.expect("COPY placed"+from, "COPY 1")
	c.expect("COPY mixed"+from, "42703")
	c.expect("COPY narrow"+from, "42703")
	c.expect("COPY narrow (total)"+from, "COPY 1")
}

func TestLoadsKeepWithinTheBudget(t *testing.T) {
	t.Parallel()
	c := connect(t, startServer(t, servertest.Options{MemoryLimit: 12 << 20}).URL())
	c.run("CREATE TABLE t (id int, note text)")
	// As one segment, these rows would take 20 MB.
	const load = "INSERT INTO t SELECT g, g || repeat('x', 300) FROM generate_series(1, 60000) g"
	c.expect(load+"; CREATE INDEX ON t (note)", "CREATE INDEX")
	c.expect("SELECT count(*), sum(id), (SELECT id FROM t WHERE note = 59999 || repeat('x', 300)) FROM t", "60000,1800030000,59999")
	if plan := c.try("EXPLAIN (ANALYZE, FORMAT JSON) SELECT max(note) FROM t"); !regexp.MustCompile(`"Row Groups Total": ([3-9]|\d\d)`).MatchString(plan) {
		t.Errorf("the load gathered more than the budget allows: %s", plan)
	}
	c.expect(load+" WHERE 1 / (60000 - g) >= 0", "22012")
}
