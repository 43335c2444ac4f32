package copyformat

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

var target = Target{Table: "t", Columns: []storage.Column{{Name: "a", Type: types.Int4}, {Name: "b", Type: types.Text}}, Unlisted: []string{"c"}}

// optionList reads "name=value name".
func optionList(text string) (list []Option) {
	for _, word := range strings.Fields(text) {
		name, value, has := strings.Cut(word, "=")
		if strings.HasPrefix(name, "force") {
			list = append(list, Option{Name: name, Columns: strings.Split(value, ","), Location: -1})
		} else {
			list = append(list, Option{Name: name, Value: value, HasValue: has, Location: -1})
		}
	}
	return list
}

func describe(err error) string {
	e := pgerror.From(err)
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", e.Code, e.Message, e.Where))
}

// decode returns each row after its line number, and then the error.
func decode(options, input string, blockBytes int) (lines []string) {
	o, err := ParseOptions(optionList(options), From)
	if err != nil {
		return []string{describe(err)}
	}
	d, err := NewDecoder(strings.NewReader(input), o, target, 3)
	if err != nil {
		return []string{describe(err)}
	}
	defer d.Close()
	d.blockBytes = blockBytes
	for {
		batch, err := d.Next()
		if err != nil {
			return append(lines, describe(err))
		}
		if batch == nil {
			return lines
		}
		for row := range batch.Len {
			lines = append(lines, fmt.Sprintf("%d:%s", d.Line(row), showRow(batch, row)))
		}
	}
}

func showRow(batch *vector.Batch, row int) string {
	var cells []string
	for _, v := range batch.Cols {
		if cells = append(cells, "∅"); !v.IsNull(row) {
			cells[len(cells)-1] = string(types.AppendText(nil, v.Type, v.Value(row), nil))
		}
	}
	return strings.Join(cells, "|")
}

func TestDecode(t *testing.T) {
	const binaryHeader = binarySignature + "\x00\x00\x00\x00\x00\x00\x00\x00"
	for _, c := range []struct{ options, input, want string }{
		{"", "1\ta\\tb\\\n\\x41\\101\\q\n\\N\t\\\\N", "1:1|a\tb\nAAq; 2:∅|\\N"},
		{"", "1\ta\r\n2\t\r\n\\.\r\nrest", "1:1|a; 2:2|"},
		{"", "1\ta\r2\tb\r", "1:1|a; 2:2|b"},
		{"", "1\ta\n2\tb\r\n", "1:1|a; 22P04 literal carriage return found in data COPY t, line 2"},
		{"", "1\ta\r\n2\tb\n", "1:1|a; 22P04 literal newline found in data COPY t, line 2"},
		{"", "1\ta\\.x\n", "22P04 end-of-copy marker corrupt COPY t, line 1"},
		{"", "1\ta\n2\t\\xff\n", `1:1|a; 22021 invalid byte sequence for encoding "UTF8": 0xff COPY t, line 2`},
		{"", "1,a\n", `22P02 invalid input syntax for type integer: "1,a" COPY t, line 1, column a: "1,a"`},
		{"", "1\n", `22P04 missing data for column "b" COPY t, line 1: "1"`},
		{"", "1\ta\t\n", "22P04 extra data after last expected column COPY t, line 1: \"1\ta\t\""},
		{"format=csv header", "a,b\n1,\"x\n\"\"y\"z\n,\"\"\n\\.\n3,c\n", "3:1|x\n\"yz; 4:∅|"},
		{"format=csv", "1,a\n2,\"b\n", "1:1|a; 22P04 unterminated CSV quoted field COPY t, line 3: \"2,\"b\n\""},
		{"format=csv quote=' escape=\\", `1,'a\'b\\c\d'`, `1:1|a'b\c\d`},
		{"format=csv force_not_null=b", ",\n", "1:∅|"},
		{"format=csv force_null=a,b null=N", `"N","N"`, "1:∅|∅"},
		{"format=csv header=match", "a,c\n", `22P04 column name mismatch in header line field 2: got "c", expected "b" COPY t, line 1: "a,c"`},
		{"encoding=WIN1252", "1\t\x80\n2\t\x81\n", `1:1|€; 22P05 character with byte sequence 0x81 in encoding "WIN1252" has no equivalent in encoding "UTF8" COPY t, line 2`},
		{"format=binary", "PGCOPY", "22P04 COPY file signature not recognized"},
		{"format=binary", binaryHeader + "\x00\x01", "22P04 row field count is 1, expected 2 COPY t, line 1"},
		{"format=binary", binaryHeader + "\x00\x02\x00\x00\x00\x04\x00", "22P04 unexpected EOF in COPY data COPY t, line 1, column a"},
		{"format=binary", binaryHeader + "\xff\xff!", "22P04 received copy data after EOF marker COPY t, line 1"},
		{"format=json", "", `22023 COPY format "json" not recognized`},
		{"header header", "", "42601 conflicting or redundant options"},
		{"quote=x", "", "0A000 COPY quote available only in CSV mode"},
		{"format=csv force_null=c", "", `42P10 FORCE_NULL column "c" not referenced by COPY`},
	} {
		for _, size := range []int{1, 7, blockBytes} {
			if got := strings.Join(decode(c.options, c.input, size), "; "); got != c.want {
				t.Errorf("%s %q in blocks of %d:\n got %q\nwant %q", c.options, c.input, size, got, c.want)
			}
		}
	}
}

func TestErrorFarIntoTheInput(t *testing.T) {
	const good = 3*vector.BatchRows + 5
	lines := decode("format=csv", strings.Repeat("1,a\n", good)+"x,b\n2,c,d\n", 10000)
	want := fmt.Sprintf(`22P02 invalid input syntax for type integer: "x" COPY t, line %d, column a: "x"`, good+1)
	if len(lines) != good+1 || lines[good] != want || lines[good-1] != fmt.Sprintf("%d:1|a", good) {
		t.Errorf("got %d lines that end in %q", len(lines), lines[len(lines)-2:])
	}
}

func encode(options string, batch *vector.Batch) ([]byte, error) {
	o, err := ParseOptions(optionList(options), To)
	if err != nil {
		return nil, err
	}
	e, err := NewEncoder(o, target)
	if err != nil {
		return nil, err
	}
	out, err := e.AppendHeader(nil)
	for row := 0; row < batch.Len && err == nil; row++ {
		out, err = e.AppendRow(out, batch, row)
	}
	return e.AppendTrailer(out), err
}

func batchOf(texts ...types.Value) *vector.Batch {
	numbers := make([]types.Value, len(texts))
	for i := range numbers {
		numbers[i] = types.IntValue(int64(i))
	}
	return &vector.Batch{Len: len(texts), Cols: []*vector.Vector{vector.FromValues(types.Int4, numbers...), vector.FromValues(types.Text, texts...)}}
}

func TestEncode(t *testing.T) {
	batch := batchOf(types.Null, types.TextValue(""), types.TextValue("é,\"\t\\"))
	for options, want := range map[string]string{
		"":                         "0\t\\N\n1\t\n2\té,\"\\t\\\\\n",
		"format=csv header":        "a,b\n0,\n1,\"\"\n2,\"é,\"\"\t\\\"\n",
		"encoding=latin1 null=-":   "0\t-\n1\t\n2\t\xe9,\"\\t\\\\\n",
		"format=csv force_quote=a": "\"0\",\n\"1\",\"\"\n\"2\",\"é,\"\"\t\\\"\n",
	} {
		if got, err := encode(options, batch); err != nil || !bytes.Equal(got, []byte(want)) {
			t.Errorf("%s: got %q, %v; want %q", options, got, err, want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	all := []string{"", "delimiter=| header", "format=csv", "format=csv escape=\\ header null=N", "format=csv encoding=win1252", "format=binary"}
	rapid.Check(t, func(t *rapid.T) {
		options, values := rapid.SampledFrom(all).Draw(t, "options"), []types.Value{types.Null}
		for _, s := range rapid.SliceOf(rapid.StringMatching(`[\\.N",|\t\r\n é€]{0,6}`)).Draw(t, "texts") {
			values = append(values, types.TextValue(s))
		}
		batch := batchOf(values...)
		data, err := encode(options, batch)
		if err != nil {
			t.Fatal(err)
		}
		var got, want []string
		for _, line := range decode(options, string(data), rapid.IntRange(1, 200).Draw(t, "size")) {
			_, row, _ := strings.Cut(line, ":")
			got = append(got, row)
		}
		for row := range batch.Len {
			want = append(want, showRow(batch, row))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
