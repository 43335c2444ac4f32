package csv

import (
	"bytes"
	"compress/gzip"
	"context"
	standard "encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
)

type given = map[string]string

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func storeOf(unitBytes int) *Store {
	s := NewStore(files.Anywhere())
	s.unitBytes = unitBytes
	return s
}

// show returns the columns and then the rows, or the error.
func show(s *Store, pattern string, options given) string {
	source, err := s.Open(context.Background(), []string{pattern}, options)
	var text string
	if err == nil {
		text, err = scan(source)
	}
	if err != nil {
		return string(pgerror.From(err).Code) + " " + strings.ReplaceAll(err.Error(), filepath.Dir(pattern)+"/", "")
	}
	return text
}

func scan(source storage.Source) (string, error) {
	var columns []int
	var header []string
	for i, c := range source.Columns() {
		columns, header = append(columns, i), append(header, c.Name+" "+c.Type.Name())
	}
	lines, reader := []string{strings.Join(header, "|")}, source.NewReader(columns)
	defer reader.Close()
	for _, p := range source.(*dataset).parts {
		for _, u := range p.units {
			if err := reader.Open(context.Background(), u); err != nil {
				return "", err
			}
			rows := make([][]string, u.Rows())
			for slot := range columns {
				v, err := reader.Read(slot, 0, u.Rows(), nil)
				if err != nil {
					return "", err
				}
				for i := range rows {
					if rows[i] = append(rows[i], "∅"); !v.IsNull(i) {
						rows[i][slot] = string(types.AppendText(nil, v.Type, v.Value(i), nil))
					}
				}
			}
			for _, row := range rows {
				lines = append(lines, strings.Join(row, "|"))
			}
		}
	}
	return strings.Join(lines, "; "), nil
}

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	text, err := e.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func zipped(t *testing.T, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress", err)
	}
	return b.String()
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "zip,name,price,day\n01234,José €,1234.50,2026-02-01\n98765,\"a\"\"b\",,2026-03-25\n00012,,-7.25,\n"
	const want = `zip text|name text|price numeric|day date; 01234|José €|1234.50|2026-02-01; 98765|a"b|∅|2026-03-25; 00012|∅|-7.25|∅`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":            clean,
		"byte-order mark":  utf8Mark + clean,
		"CRLF":             with("\n", "\r\n"),
		"CR":               with("\n", "\r"),
		"no last newline":  strings.TrimSuffix(clean, "\n"),
		"UTF-16":           encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), with(",", "\t")),
		"UTF-16, unmarked": encoded(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean),
		"Windows-1252":     encoded(t, charmap.Windows1252, clean),
		"gzip":             zipped(t, encoded(t, charmap.Windows1252, clean)),
		"decimal commas":   with(",", ";", "1234.50", "1.234,50", "7.25", "7,25"),
		"accounting":       with("1234.50", `"1,234.50"`, "-7.25", "(7.25)"),
		"dollars":          with("1234.50", `"$1,234.50"`, "-7.25", "-$7.25"),
		"euros":            with(",", ";", "1234.50", "1.234,50\u00a0€", "7.25", "7,25 €"),
		"title":            "Sales, by day\n\n" + clean,
		"dated title":      "Sales\n2026-03-31\n\n" + clean,
		"title and year":   "Sales,,,\n2026,,,\n" + clean,
		"short years":      with("2026-02-01", "01.02.26", "2026-03-25", "25.03.26"),
		"long dates":       with("2026-02-01", `"Sunday, February 1, 2026"`, "2026-03-25", "Wed 25th March 2026"),
		"padded title":     "Sales,,,\n" + clean,
		"comments":         "# made today\n" + clean,
		"separator line":   "sep=|\n" + with(",", "|"),
		"empty rows":       with("\n", "\n,,,\n \n"),
		"last separator":   with("\n", ",\n"),
		"spaces":           with(",", ", "),
		"NA":               with(",,", ",NA,", ",\n", ",N/A\n"),
		"backslash":        with(`""`, `\"`),
		"day first":        with("2026-02-01", "01.02.2026", "2026-03-25", "25.03.2026"),
		"month first":      with("2026-02-01", "2/1/26", "2026-03-25", "3/25/26"),
		"month names":      with("2026-02-01", `"Feb 1, 2026"`, "2026-03-25", "25-MAR-26"),
	} {
		for _, size := range []int{1, unitBytes} {
			if got := show(storeOf(size), write(t, t.TempDir(), "f.csv", text), nil); got != want {
				t.Errorf("%s: got %s", name, got)
			}
		}
	}
}

func TestDetectionAndOptions(t *testing.T) {
	for _, c := range []struct {
		text    string
		options given
		// want is the whole result, or the start of an error.
		want string
	}{
		{"1,x\n2,y\n", nil, "column1 int8|column2 text; 1|x; 2|y"},
		{"land,2025,2026\nx,1,2\n", nil, "land text|2025 int8|2026 int8; x|1|2"},
		{"land,1/22/20,1/23/20\nx,1,2\n", nil, "land text|1/22/20 int8|1/23/20 int8; x|1|2"},
		{"2026-01-01,2026-01-02,x\n,,y\n2026-01-03,,z\n", nil, "column1 date|column2 date|column3 text; 2026-01-01|2026-01-02|x; ∅|∅|y; 2026-01-03|∅|z"},
		{",0,1\n0,5,6\n", nil, "column1 int8|0 int8|1 int8; 0|5|6"},
		{"1,2,3\n4.5,5.5,6.5\n", nil, "column1 float8|column2 float8|column3 float8; 1|2|3; 4.5|5.5|6.5"},
		{"land,1,2,3\nx,0.5,1.5,2.5\n", nil, `22P04 cannot read CSV file "f.csv", line 1: the row is ambiguous: it may be data, or a header`},
		{"land,1,2,3\nx,0.5,1.5,2.5\n", given{"header": "true"}, "land text|1 numeric|2 numeric|3 numeric; x|0.5|1.5|2.5"},
		{"\"x\"\t\"y\"\n\"r\"\t5\t\"a\"\n", nil, "column1 text|x int8|y text; r|5|a"},
		{"x\ty\na\t5\t\n", nil, "x text|y int8; a|5"},
		{"x,y\na,1,5\n", nil, `22P04 cannot read CSV file "f.csv", line 2: expected 2 fields, found 3`},
		{"a\nx\ny\n\nz\n2\n", nil, "a text; x; y; z; 2"},
		{"Prices\n\nprice\n1\n2\n", nil, "price int8; 1; 2"},
		{"a\n1\n\nx\n2\n", nil, "a text; 1; x; 2"},
		{"Report,Sales,\nYear,2026,\n,,\na,b,c\nx,1,2\n", nil, `22P04 cannot read CSV file "f.csv", line 4: the row is ambiguous: it looks like the header`},
		{"Report,Sales,\nYear,2026,\n,,\na,b,c\nx,1,2\n", given{"skip": "3"}, "a text|b int8|c int8; x|1|2"},
		{"a,b\n-,-\n1,2\n", nil, `22P04 cannot read CSV file "f.csv", line 2: the row is ambiguous`},
		{"a,b\nx,1\nTotal (1 item),1\nSource: us,\n", nil, `22P04 cannot read CSV file "f.csv", line 3: the last row is ambiguous`},
		{"a,b\nx,1\nTotal,1\ny,2\n", nil, "a text|b int8; x|1; Total|1; y|2"},
		{"a,b\n $1.50 ,\"₹1,23,456.50\"\n $-   ,₹5.00\n", nil, "a numeric|b numeric; 1.50|123456.50; 0|5.00"},
		{"a,b\nx,€1.234\n", nil, `22P02 cannot read CSV file "f.csv", line 2: number "€1.234" in column "b" is ambiguous`},
		{"a,b,c\n10.30.00,1.2.10,x\n", nil, "a text|b text|c text; 10.30.00|1.2.10|x"},
		{",a,a\n0,1,2\n", nil, "column1 int8|a int8|a_2 int8; 0|1|2"},
		{"a,b\n", nil, "a text|b text"},
		{"a,b,c\n1e3,12E3,true\n2.5,1,FALSE\n", nil, "a float8|b text|c bool; 1000|12E3|t; 2.5|1|f"},
		{"a,b\n12345678901234567890,9007199254740993\n1,0.5\n", nil, "a numeric|b numeric; 12345678901234567890|9007199254740993; 1|0.5"},
		{"a,b\n+4930123456,10.100.200.250\n", nil, "a text|b text; +4930123456|10.100.200.250"},
		{"a,b\nNA,x\nDE,NA\n", nil, "a text|b text; NA|x; DE|∅"},
		{"a,b\n5\" disk, x \n", given{"trim": "false"}, "a text|b text; 5\" disk| x "},
		{"a,b,c\n2026-01-02T03:04:05+01:00,13 Jan 2026 1:05 PM,1:02:03\n", nil,
			"a timestamptz|b timestamp|c time; 2026-01-02 02:04:05+00|2026-01-13 13:05:00|01:02:03"},
		{"a,b\n01/02/2026,13/02/2026\n", nil, "a date|b date; 2026-02-01|2026-02-13"},
		{"a\n01/01/2026\n01/02/2026\n", nil, `22007 cannot read CSV file "f.csv", line 3: date "01/02/2026" in column "a" is ambiguous`},
		{"a\n01/02/2026\n", given{"date_order": "mdy"}, "a date; 2026-01-02"},
		{"a\n13/02/2026\n", given{"date_order": "MDY"}, `22P02 cannot read CSV file "f.csv", line 2: column "a"`},
		{"a\n01-02-26\n", given{"types": "a date"}, `22P02 cannot read CSV file "f.csv", line 2: column "a"`},
		{"a\n01/02/2026\n", given{"all_text": "true"}, "a text; 01/02/2026"},
		{"a;b\n1.234;x\n", nil, `22P02 cannot read CSV file "f.csv", line 2: number "1.234" in column "a" is ambiguous`},
		{"a;b\n1.234;x\n", given{"decimal": ","}, "a int8|b text; 1234|x"},
		{"a;b\n1.234;0,5\n", nil, "a int8|b numeric; 1234|0.5"},
		{"a,b\n1.234,x\n", nil, "a numeric|b text; 1.234|x"},
		{"a;b,c\nd;e,f\n", nil, `22P04 cannot read CSV file "f.csv": the separator is ambiguous`},
		{"a\n1,5\n2,5\n", nil, `22P04 cannot read CSV file "f.csv", line 2: expected 1 fields, found 2`},
		{"a,b\nx,1\ny,2\nTotal,3\n", nil, `22P04 cannot read CSV file "f.csv", line 4: the last row is ambiguous`},
		{"a,b\nx,1\nTotal,1\n\n", given{"skip_last": "1"}, "a text|b int8; x|1"},
		{"a,b\nkg,m\n1,2\n", nil, `22P04 cannot read CSV file "f.csv", line 2: the row is ambiguous`},
		{"a,b\nkg,m\n1,2\n", given{"header_rows": "2"}, "a int8|b int8; 1|2"},
		{"Values,\nid,name\nx,y\nz,w\n", nil, `22P04 cannot read CSV file "f.csv", line 1: the row is ambiguous: it may be the header, or a title`},
		{"Values,\nid,name\nx,y\n", given{"skip": "1"}, "id text|name text; x|y"},
		{"a,b,c,d\n\"$1,234\",$1,$,5%\n($5),€2,$$,6%\n", nil, "a int8|b text|c text|d text; 1234|$1|$|5%; -5|€2|$$|6%"},
		{"a\n$1\n€2\n", given{"types": "a numeric"}, `22P02 cannot read CSV file "f.csv": column "a" has amounts in several currencies`},
		{"a,b\n12.0,1.00\n,20.00\n", given{"types": "b integer"}, "a numeric|b int4; 12.0|1; ∅|20"},
		{"a\n12.5\n", given{"types": "a integer"}, `22P02 cannot read CSV file "f.csv", line 2: column "a"`},
		{"a,b,c,d\n46023,46023,46023.5208333333,20260101\n", given{"types": "b date, c timestamp, d date"},
			"a int8|b date|c timestamp|d date; 46023|2026-01-01|2026-01-01 12:30:00|2026-01-01"},
		{"a,b\n1,2\n3\n", nil, `22P04 cannot read CSV file "f.csv", line 3: expected 2 fields, found 1`},
		{"a,b\n1,2\n3", given{"null_padding": "true"}, "a int8|b int8; 1|2; 3|∅"},
		{"a,b\n1,2\n3,\"x\n", nil, `22P04 cannot read CSV file "f.csv", line 3: a quote is never closed`},
		{"a,b\n1,\"x\n2,\"y\n", nil, `22P04 cannot read CSV file "f.csv", line 2: text follows a closing quote`},
		{"a\néé\n\xe9\n", nil, `22021 cannot read CSV file "f.csv", line 3: the text is not valid UTF-8`},
		{"\x1f\x8b\x08", nil, `XX001 cannot read CSV file "f.csv"`},
		{"junk\n1,-9\n2,3\n", given{"skip": "1", "names": "x, y", "null": "-9", "types": "x numeric(3,1)"}, "x numeric|y int8; 1.0|∅; 2.0|3"},
		{"a\n1\nx\n", given{"types": "a integer"}, `22P02 cannot read CSV file "f.csv", line 3: column "a": invalid input syntax`},
		{"a\n", given{"types": "b text"}, `42703 column "b"`},
		{"a\n", given{"colour": "red"}, `22023 read_csv has no option "colour"`},
		{"", nil, `22P04 cannot read CSV file "f.csv": it is empty`},
	} {
		got := show(storeOf(unitBytes), write(t, t.TempDir(), "f.csv", c.text), c.options)
		if isError := c.want[0] <= '9' || c.want[0] == 'X'; got != c.want && (!isError || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%q %v:\n got %s\nwant %s", c.text, c.options, got, c.want)
		}
	}
}

func TestLateRowsDecideTheTypes(t *testing.T) {
	text := "a,b,c\n" + strings.Repeat("1,1,1\n", 60000) + "0.5,007,\"\xe9\"\n"
	got := show(storeOf(4096), write(t, t.TempDir(), "f.csv", zipped(t, text)), nil)
	if !strings.HasPrefix(got, "a float8|b text|c text; 1|1|1; ") || !strings.HasSuffix(got, "; 0.5|007|é") || strings.Count(got, ";") != 60001 {
		t.Errorf("got %.60s ... %s", got, got[len(got)-20:])
	}
}

func TestSeveralFilesAndChanges(t *testing.T) {
	dir, s := t.TempDir(), storeOf(unitBytes)
	write(t, dir, "1.csv", "id,price\n1,2\n")
	write(t, dir, "2.csv", "Price;note;id\n2,5;x;2\n")
	pattern := filepath.Join(dir, "*.csv")
	if got, want := show(s, pattern, nil), "id int8|price numeric|note text; 1|2|∅; 2|2.5|x"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	source, err := s.Open(context.Background(), []string{dir}, nil)
	if err != nil {
		t.Fatal(err)
	}
	stats, err := source.Statistics(context.Background(), []int{2})
	if err != nil || stats.Rows != 2 || stats.Columns[0].NullFraction != 0.5 {
		t.Errorf("got statistics %+v, %v", stats, err)
	}
	write(t, dir, "1.csv", "id,price\nx1,2\n")
	if _, err := scan(source); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("a changed file gave %v", err)
	}
	if got, want := show(s, pattern, nil), "id text|price numeric|note text; x1|2|∅; 2|2.5|x"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPartitionFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"d/day=2026-01-01/n=1/id=9", "d/day=NULL/n=2"} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		write(t, dir, "f.csv", "id\n5\n")
	}
	s := storeOf(unitBytes)
	if got, want := show(s, "d", given{"types": "n text"}), "id int8|day date|n text; 5|2026-01-01|1; 5|∅|2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := show(s, "d", given{"types": "day integer"}); !strings.HasPrefix(got, "22P02") {
		t.Errorf("a type that does not fit gave %s", got)
	}
}

func TestDecodedTextsShareTemporaryFiles(t *testing.T) {
	spools, temporaries := &spooler{inMemory: maxSpoolsInMemory}, map[io.ReaderAt]bool{}
	var kept []*spool
	for i := range 100 {
		s, err := spools.keep(strings.NewReader(fmt.Sprint("text ", i)))
		if err != nil {
			t.Fatal(err)
		}
		temporary, _, _ := s.text.(*io.SectionReader).Outer()
		kept, temporaries[temporary] = append(kept, s), true
	}
	for i, s := range kept {
		if text, err := io.ReadAll(files.Whole(t.Context(), s)); string(text) != fmt.Sprint("text ", i) || len(temporaries) != 1 {
			t.Fatalf("text %d is %q, in one of %d files: %v", i, text, len(temporaries), err)
		}
	}
}

func TestQuotedNewlinesAcrossUnits(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(r *rapid.T) {
		records, want := [][]string{{"id", "note"}}, "id int8|note text"
		for i, note := range rapid.SliceOfN(rapid.StringMatching(`[x",\n 1é]{0,40}x`), 1, 50).Draw(r, "notes") {
			records, want = append(records, []string{fmt.Sprint(i), note}), fmt.Sprintf("%s; %d|%s", want, i, note)
		}
		var text strings.Builder
		if err := standard.NewWriter(&text).WriteAll(records); err != nil {
			r.Fatal(err)
		}
		if got := show(storeOf(rapid.IntRange(1, 300).Draw(r, "size")), write(t, dir, "f.csv", text.String()), nil); got != want {
			r.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestNoInputIsAnInternalError(t *testing.T) {
	dir := t.TempDir()
	pieces := []string{",", ",", ";", "\n", "\n", "\r", `"`, `\`, " ", "1", "234", ".", "-", "(", ")", "e", "NA", "1/2/", "2026", "12:30", "\xe9", "#", "Total", "$", "€"}
	options := []given{nil, {"null_padding": "true"}, {"header": "false", "skip_last": "1"}, {"quote": "", "trim": "true"}}
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(r, "text"), "")
		got := show(storeOf(16), write(t, dir, "f.csv", text), rapid.SampledFrom(options).Draw(r, "options"))
		if strings.HasPrefix(got, "XX00") || strings.Contains(got, "invalid input") || strings.Contains(got, "contradicts") {
			r.Fatalf("%q gave %s", text, got)
		}
	})
}
