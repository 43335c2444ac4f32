package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/bench/engine"
)

// TestMain lets the test program be DuckDB's child process too.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == engine.DuckDBCommand {
		main()
		return
	}
	m.Run()
}

// written has values of each of Winnow's types, and the type that DuckDB must find. Both read a value's text, unless it has a
// spelling for DuckDB after an arrow. An empty type in DuckDB is Winnow's name.
var written = []struct{ ours, theirs, values string }{
	{"boolean", "", "true|false"},
	{"smallint", "", "-32768|0|32767"},
	{"integer", "", "-2147483648|2147483647"},
	{"bigint", "", "-9223372036854775808|9223372036854775807"},
	{"oid", "bigint", "0|4294967295"},
	{"real", "", "0.1|-0|NaN|Infinity|-Infinity|1e-45|3.4028235e38"},
	{"double precision", "", "0.1|-0|NaN|Infinity|-Infinity|5e-324|1.7976931348623157e308"},
	{"numeric(9,2)", "", "-9999999.99|0|0.01"},
	{"numeric(18,18)", "", "-0.999999999999999999|0.5"},
	{"numeric(38,5)", "", "-999999999999999999999999999999999.99999|-1|18446744073709551616"},
	{"numeric", "numeric(38,21)", "1|-2.50|12345678901234567|0.000000000000000000001"},
	{"numeric(60,3)", "numeric(38,3)", "1.5|-1e30"},
	{"numeric(5,-2)", "numeric(38,0)", "1234500|-100"},
	{"numeric(2,5)", "numeric(38,5)", "0.00012"},
	{"text", "", "|it's|日本語 🙂|NULL|" + strings.Repeat("é", 300)},
	{"varchar(5)", "text", "abcde|a "},
	{"char(3)", "text", "abc|a→a  "},
	{"name", "text", "pg_class"},
	{`"char"`, "text", "r"},
	{"regtype", "text", "int4→integer"},
	{"bytea", "", `|\x00ff→\x00\xff|abc`},
	{"uuid", "", "00000000-0000-0000-0000-000000000001|ffeeddcc-bbaa-9988-7766-554433221100"},
	{"json", "", `{"b": 1,  "a": [null]}|"x"`},
	{"jsonb", "json", `{"b":1,"a":[null]}→{"a": [null], "b": 1}|1.50`},
	{"date", "", "1970-01-01|1969-12-31|2026-02-28|0044-03-15 BC→0044-03-15 (BC)|20000-01-01|infinity|-infinity"},
	{"time", "", "00:00:00|23:59:59.999999|24:00:00"},
	{"timetz", "", "00:00:00+00|12:34:56.789012+00"},
	{"timestamp", "", "1969-12-31 23:59:59.999999|2026-01-02 03:04:05.678901|0001-01-01|200000-01-01|infinity|-infinity"},
	{"timestamptz", "", "2026-01-02 03:04:05.678901+05:30|1900-01-01 00:00:00+00|infinity|-infinity"},
	{"interval", "", "0 seconds|14 months 3 days 04:05:06.789|1000 hours"},
}

// refused has values that Parquet cannot hold, as Winnow shows them.
var refused = map[string]string{
	"numeric": "NaN|Infinity|1000000000000000000000000000000000000000", "numeric(9,2)": "NaN",
	"interval": "-1 days|00:00:00.000001|1200:00:00", "timetz": "12:00:00+02", "integer[]": "{{1},{2}}|[0:0]={1}",
}

func startWinnow(t *testing.T, dir string) *engine.Client {
	program := os.Getenv("WINNOW_PROGRAM")
	if program == "" {
		program = filepath.Join(t.TempDir(), "winnow")
		if out, err := exec.CommandContext(t.Context(), "go", "-C", "..", "build", "-o", program, ".").CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	winnow, err := engine.NewClient(t.Context(), engine.ClientConfig{Program: program, Args: []string{"--allow-path", dir}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(winnow.Close)
	return winnow
}

// rowsOf returns a query of about 3,000 rows: for each value and NULL a stretch, alone and in arrays of each kind.
func rowsOf(typ string, values []string) string {
	rows := []string{fmt.Sprintf("(0, NULL::%[1]s, NULL::%[1]s[]), (1, NULL::%[1]s, ARRAY[]::%[1]s[])", typ)}
	for i, value := range values {
		rows = append(rows, fmt.Sprintf("(%d, %[2]s::%[3]s, ARRAY[%[2]s::%[3]s, NULL]::%[3]s[])", i+2, engine.Literal(value), typ))
	}
	return fmt.Sprintf("SELECT k, v, a FROM (VALUES %s) t (k, v, a), generate_series(1, 700) g ORDER BY k", strings.Join(rows, ", "))
}

func TestDuckDBReadsWhatWinnowWrites(t *testing.T) {
	dir := t.TempDir()
	winnow, duckDB := startWinnow(t, dir), engine.NewDuckDB()
	defer duckDB.Close()
	codecs := []string{"snappy", "zstd", "gzip", "brotli", "lz4", "none"}
	for i, c := range written {
		t.Run(c.ours, func(t *testing.T) {
			var ours, theirs []string
			for value := range strings.SplitSeq(c.values, "|") {
				spellings := strings.Split(value, "→")
				ours, theirs = append(ours, spellings[0]), append(theirs, spellings[len(spellings)-1])
			}
			path, typ := engine.Literal(filepath.Join(dir, fmt.Sprint(i, ".parquet"))), cmp.Or(c.theirs, c.ours)
			write := fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet, COMPRESSION %s, ROW_GROUP_SIZE 1000)", rowsOf(c.ours, ours), path, codecs[i%len(codecs)])
			if _, err := winnow.Time(t.Context(), write); err != nil {
				t.Fatal(err)
			}
			// Text tells -0 from 0. The filters have DuckDB use the statistics.
			const shown = "SELECT k, typeof(v), v::text, typeof(a), a::text, count(*) FROM %s WHERE %s GROUP BY ALL ORDER BY k"
			filters := []string{"true", "v IS NULL"}
			for _, value := range theirs {
				filters = append(filters, fmt.Sprintf("v = %s::%s", engine.Literal(value), typ))
			}
			for _, filter := range filters {
				got, err := duckDB.Query(t.Context(), fmt.Sprintf(shown, path, filter))
				if err != nil {
					t.Fatal(err)
				}
				want, err := duckDB.Query(t.Context(), fmt.Sprintf(shown, "("+rowsOf(typ, theirs)+")", filter))
				if err != nil {
					t.Fatal(err)
				}
				if len(want.Rows) == 0 || fmt.Sprint(got.Rows) != fmt.Sprint(want.Rows) {
					t.Errorf("where %s:\n got %v\nwant %v", filter, got.Rows, want.Rows)
				}
			}
		})
	}

	t.Run("partitions", func(t *testing.T) {
		const rows = `SELECT g, DATE '2026-01-01' + (g % 3)::integer AS day, (ARRAY['a/b=c', 'São Paulo', NULL])[g % 3 + 1] AS city FROM generate_series(1, 9) t (g)`
		folder := filepath.Join(dir, "partitions")
		if _, err := winnow.Time(t.Context(), "COPY ("+rows+") TO "+engine.Literal(folder)+" (FORMAT parquet, PARTITION_BY (day, city))"); err != nil {
			t.Fatal(err)
		}
		got, err := duckDB.Query(t.Context(), "SELECT g, day, city FROM read_parquet("+engine.Literal(folder+"/*/*/*.parquet")+") ORDER BY g")
		want, wantErr := duckDB.Query(t.Context(), rows)
		if err != nil || wantErr != nil || fmt.Sprint(got.Rows) != fmt.Sprint(want.Rows) {
			t.Errorf("got %v, %v\nwant %v, %v", got.Rows, err, want.Rows, wantErr)
		}
	})

	t.Run("refused", func(t *testing.T) {
		path := filepath.Join(dir, "refused.parquet")
		for typ, values := range refused {
			for value := range strings.SplitSeq(values, "|") {
				_, err := winnow.Time(t.Context(), fmt.Sprintf("COPY (SELECT %s::%s AS odd) TO %s (FORMAT parquet)", engine.Literal(value), typ, engine.Literal(path)))
				if _, statErr := os.Stat(path); err == nil || !strings.Contains(err.Error(), value+` of column "odd"`) || statErr == nil {
					t.Errorf("%s %s: %v", typ, value, err)
				}
			}
		}
	})
}
