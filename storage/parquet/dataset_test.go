package parquet

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
)

func wantDump(t *testing.T, source storage.Source, want string) {
	t.Helper()
	if got := dump(source); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%swant%s", got, want)
	}
}

func one(name string, t types.Type, text, path string) string {
	return table{}.with(name, t, text).write(path, WriteOptions{})
}

func TestColumnsMatchByNameAndWiden(t *testing.T) {
	t.Chdir(t.TempDir())
	table{}.with("i", types.Int2, "1").with("d", types.NumericOf(5, 1), "1.5").with("f", types.Int4, "3").
		with("t", types.Date, "2020-01-02").with("a", arrayOf(types.Int4), "{1}").with("old", types.Text, "x").
		write("d/a.parquet", WriteOptions{})
	table{}.with("new", types.Bool, "t").with("a", arrayOf(types.Int8), "{2}").with("t", types.Timestamp, "2021-01-01 10:00").
		with("f", types.Float4, "0.5").with("d", types.NumericOf(20, 18), "2").with("I", types.Int8, "9000000000").
		write("d/sub/b.PARQUET", WriteOptions{NoDictionary: true})
	for _, ignored := range []string{"_SUCCESS", ".a.parquet.crc", "_x.parquet", ".x.parquet", "README", "notes.txt"} {
		check(os.WriteFile("d/"+ignored, []byte("not Parquet"), 0o666))
	}
	one("i", types.Int4, "7", "d/_temporary/c.parquet")
	one("i", types.Int4, "8", "d/z_000000")
	source := open("d")
	wantDump(t, source, `
i bigint: 1 9000000000 8
d numeric(22,18): 1.500000000000000000 2.000000000000000000 NULL
f double precision: 3 0.5 NULL
t timestamp without time zone: 2020-01-02 00:00:00 2021-01-01 10:00:00 NULL
a bigint[]: {1} {2} NULL
old text: x NULL NULL
new boolean: NULL t NULL
`)
	for c, column := range source.Columns() {
		values := must(scan(source, c))[0]
		for i, u := range must(unitsOf(source)) {
			checkZone(t, column.Type, u.Zone(c), values[i:i+1])
		}
	}
	if ids := must(scan(source, storage.RowID))[0]; ids[0].Word >= ids[1].Word || ids[1].Word >= ids[2].Word {
		t.Errorf("row ids are %v", ids)
	}
}

func TestConflictFailsOnlyItsColumn(t *testing.T) {
	t.Chdir(t.TempDir())
	table{}.with("x", types.Int4, "1").with("y", types.Int8, "9007199254740993").with("z", types.Int4, "1").write("a.parquet", WriteOptions{})
	table{}.with("x", types.Text, "a").with("y", types.Float8, "1").with("z", types.Int4, "2").write("b.parquet", WriteOptions{})
	source := open("*.parquet")
	_, err := scan(source, 0)
	wantError(t, err, pgerror.DatatypeMismatch, "a.parquet", "b.parquet")
	_, err = scan(source, 1)
	wantError(t, err, pgerror.NumericValueOutOfRange, "a.parquet")
	if z := must(scan(source, 2))[0]; len(z) != 2 {
		t.Errorf("z is %v", z)
	}
}

func TestPathColumn(t *testing.T) {
	t.Chdir(t.TempDir())
	paths, store := []string{one("x", types.Int4, "1", "b.parquet"), one("x", types.Int4, "2", "a.parquet")}, NewStore(files.Anywhere())
	wantDump(t, must(store.OpenWithPaths(context.Background(), paths, "file")), "x integer: 1 2\nfile text: b.parquet a.parquet\n")
	_, err := store.OpenWithPaths(context.Background(), paths, "x")
	wantError(t, err, pgerror.DuplicateColumn)
}

func TestPartitions(t *testing.T) {
	t.Chdir(t.TempDir())
	one("x", types.Int4, "1", "e/day=2026-01-01/n=5/code=007/city=S%C3%A3o%20Paulo/a.parquet")
	one("x", types.Int4, "2", "e/day=2026-01-02/n=__HIVE_DEFAULT_PARTITION__/code=12/a.parquet")
	source := open("e/**/*.parquet")
	wantDump(t, source, `
x integer: 1 2
day date: 2026-01-01 2026-01-02
n bigint: 5 NULL
code text: 007 12
city text: São Paulo NULL
`)
	parts := must(source.Parts(context.Background()))
	if z := parts[1].Zone(1); !z.HasMin || !z.NoNulls() || show(types.Date, z.Max) != "2026-01-02" || !parts[1].Zone(2).AllNull {
		t.Errorf("the second part has the zones %+v and %+v", z, parts[1].Zone(2))
	}
}

func TestStoredValuesOutrankTheirFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	one("date", types.Timestamp, "2026-01-01 10:30", "e/date=2026-01-01/a.parquet")
	wantDump(t, open("e"), "date timestamp without time zone: 2026-01-01 10:30:00\n")
	one("city", types.Text, "New York", "f/city=new_york/a.parquet")
	wantDump(t, open("f"), "city text: New York\n")
	one("n", types.Int4, "7", "g/n=07/a.parquet")
	if z := must(open("g").Parts(t.Context()))[0].Zone(0); !z.HasMin {
		t.Error("a folder that agrees with its file does not prune")
	}
}

// countingSystem counts the files that are opened and the reads from them.
type countingSystem struct {
	files.System
	opens, reads atomic.Int64
}

type countingFile struct {
	files.File
	system *countingSystem
}

func (s *countingSystem) Open(ctx context.Context, path string) (files.File, error) {
	s.opens.Add(1)
	f, err := s.System.Open(ctx, path)
	return countingFile{f, s}, err
}

func (f countingFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	f.system.reads.Add(1)
	return f.File.ReadAt(ctx, p, offset)
}

func TestLargePartitionedDatasetOpensFewFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, data := context.Background(), must(os.ReadFile(one("x", types.Int4, "1", "seed.parquet")))
	for day := range 2 * maxSurveyed {
		check(os.MkdirAll(fmt.Sprintf("e/day=%d", 100+day), 0o777))
		check(os.WriteFile(fmt.Sprintf("e/day=%d/a.parquet", 100+day), data, 0o666))
	}
	table{}.with("x", types.Int8, "2").with("y", types.Text, "a").write("e/day=150/a.parquet", WriteOptions{})
	system := &countingSystem{System: files.Anywhere()}
	store := NewStore(system)
	source := must(store.Open(ctx, []string{"e"}))
	if opens := system.opens.Load(); opens > 2 {
		t.Errorf("%d files were opened", opens)
	}
	if stats := must(source.Statistics(ctx, []int{1})); stats.Rows != 2*maxSurveyed || stats.Columns[0].Distinct != 2*maxSurveyed {
		t.Errorf("statistics are %+v", stats)
	}
	_, err := scan(source, 0)
	wantError(t, err, pgerror.SerializationFailure, "day=150")
	source = must(store.Open(ctx, []string{"e"}))
	if values := must(scan(source, 0, 1)); values[0][50].Word != 2 || values[1][50].Bytes != "a" {
		t.Errorf("the second time, the odd file gives %v and %v", values[0][50], values[1][50])
	}
}

func TestOneMisfitStandsForItsSchema(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx := context.Background()
	narrow, wide := must(os.ReadFile(one("x", types.Int4, "1", "a.parquet"))), must(os.ReadFile(one("x", types.Int8, "1", "b.parquet")))
	for day := range 2*maxSurveyed + 1 {
		check(os.MkdirAll(fmt.Sprintf("e/day=%d", 100+day), 0o777))
		check(os.WriteFile(fmt.Sprintf("e/day=%d/000000_0", 100+day), [][]byte{narrow, wide}[day%2], 0o666))
	}
	check(os.WriteFile("e/day=150/000001_0", nil, 0o666))
	system := &countingSystem{System: files.Anywhere()}
	store := NewStore(system)
	source := must(store.Open(ctx, []string{"e"}))
	if opens := system.opens.Load(); opens > 2 {
		t.Errorf("%d files without an extension were opened", opens)
	}
	if _, err := scan(source, 0); !pgerror.From(err).Replan {
		t.Errorf("the first scan gave %v", err)
	}
	source = must(store.Open(ctx, []string{"e"}))
	if surveyed, rows := len(source.(*dataset).surveyed), len(must(scan(source, 0))[0]); surveyed != 3 || rows != 2*maxSurveyed+1 {
		t.Errorf("%d files were surveyed, and %d rows read", surveyed, rows)
	}
}

func TestVagueNames(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, name := range []string{"a.c000", "b.parquet.gzip", "c.parquet.tmp", "d.bak"} {
		one("x", types.Int4, fmt.Sprint(i), "d/"+name)
	}
	check(os.WriteFile("d/e.csv.gz", []byte("not Parquet"), 0o666))
	wantDump(t, open("d"), "x integer: 0 1\n")
}

func TestChangesAreNoticed(t *testing.T) {
	t.Chdir(t.TempDir())
	system := &countingSystem{System: files.Anywhere()}
	store := NewStore(system)
	now := func() storage.Source { return must(store.Open(context.Background(), []string{"d"})) }
	one("x", types.Int4, "1", "d/a.parquet")
	old := now()
	must(old.Statistics(context.Background(), []int{0}))
	reads := system.reads.Load()
	if must(now().Statistics(context.Background(), []int{0})); system.reads.Load() != reads {
		t.Error("the footer or the sample of an unchanged file was read again")
	}
	one("x", types.Int4, "2", "d/a.parquet")
	one("x", types.Int4, "3", "d/b.parquet")
	wantDump(t, now(), "x integer: 2 3\n")
	if sample := must(now().Statistics(context.Background(), []int{0})).Sample; sample.Len != 2 || sample.Cols[0].Words[0] != 2 {
		t.Errorf("the sample is %v", sample.Cols[0].Words)
	}
	_, err := scan(old, 0)
	wantError(t, err, pgerror.SerializationFailure, "a.parquet")
}

func TestOpenErrors(t *testing.T) {
	t.Chdir(t.TempDir())
	check(os.Mkdir("empty", 0o777))
	check(os.WriteFile("zero.parquet", nil, 0o666))
	check(os.WriteFile("text.parquet", []byte("a,b,c\n1,2,3\n4,5,6\n"), 0o666))
	check(os.WriteFile("secret.parquet", []byte("PARE\x00\x00\x00\x00\x04\x00\x00\x00PARE"), 0o666))
	check(os.WriteFile("greedy.parquet", []byte("PAR1\x29\xfc\xff\xff\xff\xff\x07\x00\x08\x00\x00\x00PAR1"), 0o666))
	for pattern, code := range map[string]pgerror.Code{
		"missing.parquet": pgerror.UndefinedFile, "missing/*.parquet": pgerror.UndefinedFile, "*.nothing": pgerror.UndefinedFile,
		"empty": pgerror.UndefinedFile, "": pgerror.UndefinedFile, "[": pgerror.InvalidParameterValue,
		"zero.parquet": pgerror.DataCorrupted, "text.parquet": pgerror.DataCorrupted, "greedy.parquet": pgerror.DataCorrupted,
		"secret.parquet": pgerror.FeatureNotSupported,
	} {
		_, err := NewStore(files.Anywhere()).Open(context.Background(), []string{pattern})
		wantError(t, err, code, strings.Split(pattern, "/")[0])
	}
}

func TestCacheDropsTheLeastRecent(t *testing.T) {
	c := newCache[string, int](10)
	c.put("a", 1, 4)
	c.put("b", 2, 4)
	c.get("a")
	c.put("c", 3, 4)
	_, hasA := c.get("a")
	if _, hasB := c.get("b"); hasB || !hasA {
		t.Errorf("has a: %v, has b: %v", hasA, hasB)
	}
}
