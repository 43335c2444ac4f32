package logictest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/server/servertest"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
	"github.com/winnowdb/winnow/storage/parquet"
)

// lab is a server over an empty folder, into which a test writes Parquet tables.
type lab struct {
	*testing.T
	dir  string
	conn *pgx.Conn
}

func newLab(t *testing.T) *lab {
	l := &lab{T: t, dir: t.TempDir()}
	server, err := servertest.Start(servertest.Options{Paths: []string{l.dir}})
	l.must(err)
	t.Cleanup(server.Stop)
	l.conn, err = pgx.Connect(t.Context(), server.URL()+"&default_query_exec_mode=simple_protocol")
	l.must(err)
	l.rows("SET winnow.threads = 4")
	return l
}

func (l *lab) must(err error) {
	if l.Helper(); err != nil {
		l.Fatal(err)
	}
}

func (l *lab) write(table string, options parquet.WriteOptions, names []string, cols ...*vector.Vector) {
	var columns []storage.Column
	for i, v := range cols {
		columns = append(columns, storage.Column{Name: names[i], Type: v.Type, NotNull: v.Nulls == nil})
	}
	path := filepath.Join(l.dir, table+".parquet")
	l.must(parquet.WriteBatch(l.Context(), files.Anywhere(), path, columns, options, &vector.Batch{Len: cols[0].Len, Cols: cols}))
}

func (l *lab) rows(sql string) (lines []string) {
	l.Helper()
	rows, err := l.conn.Query(l.Context(), sql)
	l.must(err)
	for rows.Next() {
		lines = append(lines, fmt.Sprintf("%q", rows.RawValues()))
	}
	if rows.Err() != nil {
		l.Fatalf("%s: %v", sql, rows.Err())
	}
	return lines
}

// work is what the scans of a plan read.
type work struct {
	Groups int `json:"Row Groups Read"`
	Rows   int `json:"Rows Read"`
	Bytes  int `json:"Bytes Read"`
	Plans  []work
}

func (w work) total() work {
	for _, child := range w.Plans {
		child = child.total()
		w.Groups, w.Rows, w.Bytes = w.Groups+child.Groups, w.Rows+child.Rows, w.Bytes+child.Bytes
	}
	return w
}

func (l *lab) work(sql, disabled string) work {
	l.Helper()
	l.rows("SET winnow.disabled_rules = '" + disabled + "'")
	var explained []struct{ Plan work }
	l.must(l.conn.QueryRow(l.Context(), "EXPLAIN (ANALYZE, FORMAT JSON) "+sql).Scan(&explained))
	return explained[0].Plan.total()
}

func TestScansSkipWhatIsNotNeeded(t *testing.T) {
	const groups, groupRows = 128, 4096
	l := newLab(t)
	rising, falling := vector.New(types.Int4, groups*groupRows), vector.New(types.Int4, groups*groupRows)
	for i := range rising.Words {
		rising.Words[i], falling.Words[i] = int64(i), int64(rising.Len-i)
	}
	options := parquet.WriteOptions{Codec: "none", RowGroupRows: groupRows, NoDictionary: true}
	l.write("rising", options, []string{"k"}, rising)
	l.write("falling", options, []string{"k"}, falling)
	l.rows("CREATE TABLE stored AS SELECT * FROM rising")
	const topN = "topn_bound, topn_scan_order"
	for _, c := range []struct {
		sql, rules string
		groups     int
	}{
		{"SELECT k FROM rising ORDER BY k DESC LIMIT 10", topN, 1},
		{"SELECT k FROM falling ORDER BY k LIMIT 10", topN, 1},
		{"SELECT k FROM falling ORDER BY k LIMIT 10 OFFSET 4090", topN, 2},
		{"SELECT k::bigint AS x FROM falling ORDER BY x FETCH FIRST 3 ROWS WITH TIES", topN, 1},
		{"SELECT k FROM stored ORDER BY k DESC LIMIT 10", topN, 1},
		{"SELECT k FROM rising ORDER BY k + 1 DESC LIMIT 10", topN, 1},
		{"SELECT k FROM rising ORDER BY date_trunc('second', to_timestamp(k) + interval '1 day') DESC LIMIT 10", topN, 1},
		{"SELECT k, (SELECT max(x) FROM (VALUES (1), (2)) v(x) WHERE x < k) FROM rising ORDER BY k DESC LIMIT 10", topN, 1},
		{"SELECT count(1) FROM rising", "zone_aggregates", 0},
		{"SELECT * FROM rising JOIN (VALUES (7), (500000)) v(x) ON k + 1 = x", "runtime_filters, infer_filters", 2},
		{"SELECT sum(k) FROM rising WHERE k BETWEEN 5000 AND 9000", "zone_map_pruning", 2},
		{"SELECT count(*), min(k), max(k) FROM rising WHERE k >= 100", "zone_aggregates", 1},
		{"SELECT count(*), min(k), max(k) FROM stored", "zone_aggregates", 0},
		{"SELECT * FROM rising JOIN (VALUES (7), (500000)) v(x) ON k = x", "runtime_filters, infer_filters", 2},
		{"SELECT * FROM stored JOIN (VALUES (-7), (-8)) v(x) ON k = x", "runtime_filters, infer_filters", 0},
	} {
		on, off := l.work(c.sql, ""), l.work(c.sql, c.rules)
		if on.Groups != c.groups || off.Groups < 4*max(on.Groups, 1) {
			t.Errorf("%s: read %d row groups, want %d; and %d without %s", c.sql, on.Groups, c.groups, off.Groups, c.rules)
		}
		if !strings.Contains(c.sql, "stored") && (on.Rows > c.groups*groupRows || 10*on.Bytes > off.Bytes) {
			t.Errorf("%s: read %d rows and %d bytes, against %d bytes", c.sql, on.Rows, on.Bytes, off.Bytes)
		}
	}
	if w := l.work("SELECT k FROM rising LIMIT 10", ""); w.Groups != 1 {
		t.Errorf("a plain LIMIT read %d row groups", w.Groups)
	}
}

func (l *lab) wantError(sql, code string) {
	l.Helper()
	var failure *pgconn.PgError
	if _, err := l.conn.Exec(l.Context(), sql); !errors.As(err, &failure) || failure.Code != code {
		l.Errorf("%s: got error %v, want SQLSTATE %s", sql, err, code)
	}
}

func TestSkippingNeitherHidesNorAddsErrors(t *testing.T) {
	l := newLab(t)
	l.write("t", parquet.WriteOptions{RowGroupRows: 3}, []string{"k", "d"},
		l.column(types.Int4, "1", "2", "3", "7", "8", "2147483647"),
		l.column(types.Date, "2020-01-01", "2020-01-02", "2020-01-03", "2021-01-01", "2022-01-01", "2023-01-01"))
	l.rows("CREATE TABLE far AS SELECT DATE '2000-01-01' + i AS d FROM generate_series(1, 70000) i UNION ALL VALUES (DATE '400000-01-01'), ('infinity')")
	l.wantError("SELECT k FROM t ORDER BY k + 1 LIMIT 1", "22003")
	l.wantError("SELECT d FROM far ORDER BY d::timestamp LIMIT 1", "22008")
	l.wantRows("SELECT k FROM t JOIN (VALUES (DATE '2021-01-01'), ('2022-01-02')) v(d) USING (d) ORDER BY k + 1 LIMIT 1", "7")
	l.wantRows("SELECT k FROM t WHERE d < '2023-01-01' ORDER BY k + 1 DESC LIMIT 1", "8")
	l.wantRows("SELECT k, (SELECT x FROM (VALUES (1), (8), (8)) v(x) WHERE x = k) FROM t ORDER BY k LIMIT 1", "1 1")
}

func TestScansSkipPagesOfOneRowGroup(t *testing.T) {
	l, ids := newLab(t), vector.New(types.Int8, 200000)
	for i := range ids.Words {
		ids.Words[i] = int64(i)
	}
	l.write("t", parquet.WriteOptions{RowGroupRows: ids.Len, PageBytes: 16 << 10, NoDictionary: true}, []string{"k"}, ids)
	for sql, want := range map[string]string{
		"SELECT sum(k) FROM t WHERE k > 199997":                       "399997",
		"SELECT k FROM t ORDER BY k LIMIT 1 OFFSET 3":                 "3",
		"SELECT k FROM t ORDER BY k DESC LIMIT 1 OFFSET 5000":         "194999",
		"SELECT k FROM t WHERE k % 7 = 1 ORDER BY k LIMIT 1 OFFSET 1": "8",
	} {
		l.wantRows(sql, want)
		if w := l.work(sql, ""); w.Rows > ids.Len/10 || w.Groups != 1 {
			t.Errorf("%s: read %d rows of %d row groups", sql, w.Rows, w.Groups)
		}
	}
}

// Local times are compared with an instant as the cast would have it, also where clocks skip or repeat an hour.
func TestLocalTimesAreSkippedByAnInstant(t *testing.T) {
	l, times := newLab(t), vector.New(types.Timestamp, 366*48)
	for i := range times.Words {
		times.Words[i] = int64(i) * 30 * 60 * types.MicrosPerSecond
	}
	l.write("t", parquet.WriteOptions{RowGroupRows: 1000}, []string{"ts"}, times)
	l.rows("SET TimeZone = 'Europe/Berlin'; SET winnow.threads = 1")
	if w := l.work("SELECT ts FROM t WHERE ts > timestamptz '2000-06-01' ORDER BY ts DESC LIMIT 5", ""); w.Groups != 1 {
		t.Errorf("read %d row groups", w.Groups)
	}
	for _, change := range []string{"2000-03-26", "2000-10-29"} {
		for hours := -28; hours <= 28; hours++ {
			sql := fmt.Sprintf(`SELECT count(*) FILTER (WHERE ts < %[1]s), count(*) FILTER (WHERE ts = %[1]s), count(*) FILTER (WHERE ts::date >= %[1]s) FROM t`,
				fmt.Sprintf("timestamptz '%s 01:00Z' + interval '%d hours'", change, hours))
			l.rows("SET winnow.disabled_rules = ''")
			got := l.rows(sql)
			l.rows("SET winnow.disabled_rules = 'unwrap_casts'")
			if want := l.rows(sql); !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", sql, got, want)
			}
		}
	}
}

// clustered returns a column whose stretches lie in ranges of their own, with some NULLs and odd values, as zone maps meet them.
func clustered(r *rand.Rand, t types.Type, n int) *vector.Vector {
	values, base, nulls := make([]types.Value, n), int64(0), 0
	for i := range values {
		if i%90 == 0 {
			base, nulls = r.Int64N(2000)-1000, []int{0, 0, 0, 2, 100}[r.IntN(5)]
		}
		switch x := base + r.Int64N(40); {
		case r.IntN(100) < nulls:
			values[i] = types.Null
		case t == types.Float8:
			values[i], _ = types.Parse(t, []string{fmt.Sprint(x), "NaN", "-Infinity", "-0"}[max(r.IntN(900)-896, 0)], nil)
		case t == types.Text:
			values[i] = types.TextValue(fmt.Sprintf("%s%05d", strings.Repeat("é", 40), x+1000))
		case t.OID == types.OIDNumeric:
			values[i] = types.DecimalValue(types.NewDecimal(x*50, 2))
		default:
			values[i] = types.IntValue(x)
		}
	}
	return vector.FromValues(t, values...)
}

func TestSkippingRulesKeepAnswers(t *testing.T) {
	l, r := newLab(t), rand.New(rand.NewPCG(6, 7))
	names := []string{"id", "i", "f", "s", "n", "d"}
	for table, n := range map[string]int{"big": 6000, "small": 200} {
		cols, own := []*vector.Vector{vector.New(types.Int8, n)}, rand.New(rand.NewPCG(uint64(n), 1))
		for i := range n {
			cols[0].Words[i] = int64(i)
		}
		for _, typ := range []types.Type{types.Int4, types.Float8, types.Text, types.NumericOf(9, 2), types.Date} {
			cols = append(cols, clustered(own, typ, n))
		}
		l.write(table, parquet.WriteOptions{RowGroupRows: 180, PageBytes: 256, BloomFilters: n > 1000}, names, cols...)
	}
	l.rows("CREATE TABLE stored AS SELECT * FROM big")
	l.rows("DELETE FROM stored WHERE id % 7 = 0 OR id > 5000")
	l.rows("UPDATE stored SET i = -i, f = -f WHERE id % 101 = 0")
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for range 400 {
		table, key := pick("big", "big", "stored", "(SELECT * FROM big UNION ALL SELECT * FROM stored)"), pick(names[1:]...)
		filter := pick("true", "true", "a.id % 3 = 0", "a.i > 0", "a.f IS NULL")
		join := fmt.Sprintf("%s JOIN (SELECT * FROM small WHERE id %% %s = 0) b ON a.%s %s b.%[3]s", pick("", "", "LEFT", "RIGHT"),
			pick("1", "5", "40", "1000"), pick(names...), pick("=", "=", "IS NOT DISTINCT FROM"))
		order := fmt.Sprintf("ORDER BY %s %s %s", pick("a."+key, "a."+key, "a.i::numeric", "a.d::timestamp", "a.i + 1", "date_trunc('month', a.d + interval '1 day')"), pick("ASC", "DESC"), pick("NULLS FIRST", "NULLS LAST"))
		limit := pick("LIMIT 1", "LIMIT 20", "LIMIT 5 OFFSET 400")
		sql := pick(
			fmt.Sprintf("SELECT * FROM %s a WHERE %s %s, id, i, f %s", table, filter, order, limit),
			fmt.Sprintf("WITH a AS (SELECT *, s AS again FROM %s) SELECT * FROM a WHERE %s %s, id, i, f %s", table+" x", filter, order, limit),
			fmt.Sprintf("SELECT id FROM %s a WHERE %s %s FETCH FIRST 30 ROWS WITH TIES", table, filter, order),
			fmt.Sprintf("SELECT a.id, b.id FROM %s a %s %s, 1, 2 %s", table, join, order, limit),
			fmt.Sprintf("SELECT count(*), sum(a.id), sum(b.id) FROM %s a %s WHERE %s", table, join, filter),
			fmt.Sprintf("SELECT count(*) FROM %s a WHERE %s %s IN (SELECT %[2]s FROM small WHERE id < 30)", table, key, pick("", "NOT")),
			fmt.Sprintf("SELECT count(*), count(%s), min(%[1]s), max(%[1]s) FROM %s a WHERE %s", pick("i", "s", "n", "d"), table, filter))
		l.rows("SET winnow.disabled_rules = ''; SET winnow.enabled_rules = 'predicate_transfer'")
		got := l.rows(sql)
		l.rows("SET winnow.disabled_rules = 'topn_bound, topn_scan_order, late_materialization, zone_aggregates, zone_map_pruning, runtime_filters'")
		want := l.rows(sql)
		if strings.Contains(sql, "TIES") {
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%s\n got %v\nwant %v", sql, got, want)
		}
	}
}
