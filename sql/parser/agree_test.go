package parser

import (
	"bufio"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// agree reports whether the first route takes sql. If so, the second must give the same.
func agree(t testing.TB, sql string) bool {
	t.Helper()
	first, err := Parse(sql)
	if err != nil || len(first) == 0 || !first[0].Fast {
		return false
	}
	second, err := ParseFull(sql)
	if err != nil || len(first) != len(second) {
		t.Fatalf("%.500q: the first route gives %d statements, the second %d and error %v", sql, len(first), len(second), err)
	}
	for i, want := range second {
		forgetLocations(want.Node.ProtoReflect())
		if got := first[i]; got.Text != want.Text || !proto.Equal(got.Node, want.Node) {
			t.Fatalf("%.500q: the routes differ\nfirst:  %.5000v\nsecond: %.5000v", sql, got, want)
		}
	}
	return true
}

func forgetLocations(m protoreflect.Message) {
	if field := m.Descriptor().Fields().ByName("location"); field != nil {
		m.Set(field, protoreflect.ValueOfInt32(-1))
	}
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				forgetLocations(value.List().Get(i).Message())
			}
		default:
			forgetLocations(value.Message())
		}
		return true
	})
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func corpus(t testing.TB, name string) []string {
	var statements []string
	for line := range strings.Lines(readFile(t, filepath.Join("testdata", name))) {
		if !strings.HasPrefix(line, "--") {
			statements = append(statements, strings.TrimSpace(line))
		}
	}
	return statements
}

func tpch(t testing.TB) []string {
	paths, err := filepath.Glob("../../testdata/tpch/q*.sql")
	if err != nil || len(paths) != 22 {
		t.Fatalf("found %d TPC-H queries, error %v", len(paths), err)
	}
	var queries []string
	for _, path := range paths {
		queries = append(queries, readFile(t, path))
	}
	return queries
}

func TestCorpusTakesItsRoute(t *testing.T) {
	for _, sql := range corpus(t, "first.sql") {
		if !agree(t, sql) {
			t.Errorf("the first route refuses %s", sql)
		}
	}
	for _, sql := range append(corpus(t, "second.sql"), "select 'a'\n'b'", "select 1 -- a\r+ 2") {
		if agree(t, sql) {
			t.Errorf("the first route takes %s", sql)
		}
	}
}

func TestFirstRouteTakesTPCH(t *testing.T) {
	date := regexp.MustCompile(`date ('[^']*')`)
	for _, spelling := range []string{"date $1", "CAST($1 AS date)"} {
		taken := 0
		for _, sql := range tpch(t) {
			if agree(t, date.ReplaceAllString(sql, spelling)) {
				taken++
			}
		}
		if taken != 22 {
			t.Errorf("with %s, the first route takes %d of the 22 queries", spelling, taken)
		}
	}
}

// TestSQLLogicTestAgrees reads the *.test and *.test.gz files under $WINNOW_SQLLOGICTEST.
func TestSQLLogicTestAgrees(t *testing.T) {
	root := os.Getenv("WINNOW_SQLLOGICTEST")
	if root == "" {
		t.Skip("WINNOW_SQLLOGICTEST does not name a folder of sqllogictest files")
	}
	files := 0
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".test") {
			return err
		}
		files++
		// Upstream's select1 to select5 hold only everyday queries.
		everyday := strings.HasPrefix(entry.Name(), "select")
		taken, records := 0, logicRecords(t, path)
		for _, record := range records {
			if agree(t, record.sql) {
				taken++
			} else if everyday && record.query {
				t.Errorf("%s: the first route refuses %s", path, record.sql)
			}
		}
		t.Logf("%s: the first route takes %d of %d", path, taken, len(records))
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files, error %v", files, err)
	}
}

type logicRecord struct {
	sql   string
	query bool
}

func logicRecords(t *testing.T, path string) []logicRecord {
	var reader io.Reader = strings.NewReader(readFile(t, path))
	if strings.HasSuffix(path, ".gz") {
		var err error
		if reader, err = gzip.NewReader(reader); err != nil {
			t.Fatal(err)
		}
	}
	var records []logicRecord
	lines := bufio.NewScanner(reader)
	for lines.Scan() {
		kind, _, _ := strings.Cut(lines.Text(), " ")
		if kind != "query" && kind != "statement" {
			continue
		}
		record := logicRecord{query: kind == "query"}
		for lines.Scan() && lines.Text() != "" && lines.Text() != "----" {
			record.sql += lines.Text() + "\n"
		}
		records = append(records, record)
	}
	if err := lines.Err(); err != nil {
		t.Fatal(err)
	}
	return records
}

func BenchmarkRoutes(b *testing.B) {
	workloads := []struct {
		name       string
		statements []string
	}{
		{"tpch", tpch(b)},
		{"point", []string{"SELECT abalance FROM accounts WHERE aid = $1"}},
		{"update", []string{"UPDATE accounts SET abalance = abalance + 5 WHERE aid = 42"}},
		{"insert", []string{"INSERT INTO t VALUES (0, 'a', 0)" + strings.Repeat(", (12, 'some text', 1.5)", 1000)}},
	}
	for _, w := range workloads {
		for _, route := range []string{"first", "second"} {
			b.Run(w.name+"/"+route, func(b *testing.B) {
				for b.Loop() {
					for _, sql := range w.statements {
						if _, err := parse(sql, route == "first"); err != nil {
							b.Fatal(err)
						}
					}
				}
			})
		}
	}
}
