package writetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet"
)

// startDrifted returns what connects to a new server, which has yet to read the table events. Of its 150 days, the 70th has a wider x and one more column.
func startDrifted(t *testing.T) func() client {
	dir := t.TempDir()
	events := filepath.Join(dir, "events")
	c := connect(t, startServer(t, servertest.Options{AllowPaths: []string{dir}}).URL())
	c.run("COPY (SELECT 100 + g AS day, g AS x FROM generate_series(1, 150) g) TO '" + events + "' (FORMAT parquet, PARTITION_BY (day))")
	c.run("COPY (SELECT 9000000000 AS x, 'new' AS note) TO '" + events + "/day=170/wide.parquet' (FORMAT parquet)")
	return func() client {
		return connect(t, startServer(t, servertest.Options{Paths: []string{dir}}).URL())
	}
}

func TestFilesThatDoNotFitArePlannedAgain(t *testing.T) {
	fresh := startDrifted(t)
	for sql, want := range map[string]string{
		"SELECT sum(x) FROM events":                                   "9000011325",
		"SELECT * FROM events WHERE day = 170 ORDER BY x":             "170,70, 170,9000000000,new",
		"SELECT count(note) FROM events":                              "1",
		"SELECT x FROM events JOIN (SELECT 170 AS day) d USING (day)": "70 9000000000",
		"CREATE TABLE t AS TABLE events; SELECT max(note) FROM t":     "new",
		`CREATE TABLE t (x bigint); INSERT INTO t VALUES (1); INSERT INTO t SELECT generate_series(1, 5000) UNION ALL SELECT x FROM events;
			SELECT count(*) FROM t`: "5152",
		"SELECT nothing FROM events": "42703",
	} {
		c := fresh()
		c.expect(sql, want)
	}

	c := fresh()
	var out strings.Builder
	if _, err := c.CopyTo(t.Context(), &out, "COPY (SELECT x FROM events) TO STDOUT (HEADER)"); err != nil || strings.Count(out.String(), "\n") != 152 {
		t.Errorf("COPY gave %d lines, %v", strings.Count(out.String(), "\n"), err)
	}
}

func TestDescribedColumnsSurviveANewPlan(t *testing.T) {
	fresh := startDrifted(t)
	extended := func(c client, sql string) string {
		result := c.ExecParams(t.Context(), sql, [][]byte{[]byte("170")}, nil, nil, nil).Read()
		if result.Err != nil {
			return stateOf(result.Err)
		}
		return show(result)
	}
	c := fresh()
	if got := extended(c, "SELECT sum(x)::text FROM events WHERE day = $1"); got != "9000000070" {
		t.Errorf("a result of the same type: %s", got)
	}
	c = fresh()
	const wider = "SELECT max(x) FROM events WHERE day = $1"
	if first, second := extended(c, wider), extended(c, wider); first != "40001" || second != "9000000000" {
		t.Errorf("a result of another type: %s, and then %s", first, second)
	}
}

func TestPathsAsParameters(t *testing.T) {
	dir := t.TempDir()
	url := startServer(t, servertest.Options{AllowPaths: []string{dir}}).URL()
	c, numbers, words := connect(t, url), filepath.Join(dir, "it's.parquet"), filepath.Join(dir, "words.csv")
	literal := "'" + strings.ReplaceAll(numbers, "'", "''") + "'"
	c.run("COPY (SELECT generate_series(1, 4) AS n) TO " + literal + " (FORMAT parquet)")
	if err := os.WriteFile(words, []byte("a:b\nx:y\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec"} {
		conn, err := pgx.Connect(t.Context(), url+"&default_query_exec_mode="+mode)
		if err != nil {
			t.Fatal(err)
		}
		expect := func(want, sql string, args ...any) {
			t.Helper()
			rows, _ := conn.Query(t.Context(), sql, args...)
			values, err := pgx.CollectRows(rows, pgx.CollectableRow.Values)
			got := fmt.Sprint(values)
			if err != nil {
				got = stateOf(err)
			}
			if got != want {
				t.Errorf("%s: %s gave %s, want %s", mode, sql, got, want)
			}
		}
		expect("[[3] [4]]", "SELECT * FROM read_parquet($1) WHERE n > $2", numbers, 2)
		expect("[[8]]", "SELECT count(*) FROM read_parquet(ARRAY[$1, $1 || ''])", numbers)
		expect("[[x y]]", "SELECT * FROM read_csv($1, delimiter => $2)", words, ":")
		expect("[[x:y]]", "SELECT * FROM read_csv($1, delimiter => $2)", words, ",")
		expect("42501", "SELECT * FROM read_csv($1)", filepath.Join(t.TempDir(), "other.csv"))
		expect("22004", "SELECT * FROM read_csv($1)", nil)
		expect("[]", "CREATE TABLE "+mode+" AS SELECT * FROM read_parquet($1)", numbers)
		c.expect("SELECT sum(n) FROM "+mode, "10")
		_ = conn.Close(t.Context())
	}
	c.run("PREPARE p AS SELECT sum(n) FROM read_parquet($1) WHERE n < $2")
	c.expect("EXECUTE p("+literal+", 4)", "6")
	c.run("EXPLAIN EXECUTE p(" + literal + ", 4)")
	c.expect("EXECUTE p", "42601")
	c.expect("CREATE VIEW v AS SELECT * FROM read_parquet($1)", "42P02")
}

func TestLongColumnNames(t *testing.T) {
	c, dir := startCopy(t)
	long, path := strings.Repeat("How Are You? ", 6), filepath.Join(dir, "survey.parquet")
	batch := &vector.Batch{Len: 1, Cols: []*vector.Vector{vector.FromValues(types.Int4, types.IntValue(7))}}
	if err := parquet.WriteBatch(t.Context(), files.Anywhere(), path, []storage.Column{{Name: long, Type: types.Int4}}, parquet.WriteOptions{}, batch); err != nil {
		t.Fatal(err)
	}
	c.expect(`SELECT "`+long+`" FROM read_parquet('`+path+`')`, "7")
}

func TestLateRowsDecideTheScale(t *testing.T) {
	c, dir := startCopy(t)
	const rows = "SELECT CASE id WHEN 5000 THEN 0.125 ELSE id END AS n FROM src ORDER BY id"
	c.run("COPY (" + rows + ") TO '" + dir + "/n.parquet' (FORMAT parquet)")
	c.expect("SELECT min(n), max(n) FROM read_parquet('"+dir+"/n.parquet')", "0.125,4999.000")
}
