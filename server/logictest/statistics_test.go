package logictest

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/parquet"
)

// bareFooter is a footer without indexes or a writer's name, in which each statistic can be left out.
type bareFooter struct {
	Version int32                  `thrift:"1,required"`
	Schema  []format.SchemaElement `thrift:"2,required"`
	Rows    int64                  `thrift:"3,required"`
	Groups  []struct {
		Chunks []struct {
			Offset int64 `thrift:"2,required"`
			Meta   struct {
				Type         int32           `thrift:"1,required"`
				Codec        int32           `thrift:"4,required"`
				Values       int64           `thrift:"5,required"`
				Uncompressed int64           `thrift:"6,required"`
				Compressed   int64           `thrift:"7,required"`
				DataAt       int64           `thrift:"9,required"`
				DictionaryAt int64           `thrift:"11,optional"`
				Statistics   chunkStatistics `thrift:"12,optional"`
			} `thrift:"3,required"`
		} `thrift:"1,required"`
		Rows int64 `thrift:"3,required"`
	} `thrift:"4,required"`
}

type chunkStatistics struct {
	DeprecatedMax []byte `thrift:"1,optional"`
	DeprecatedMin []byte `thrift:"2,optional"`
	Nulls         *int64 `thrift:"3,optional"`
	Max           []byte `thrift:"5,optional"`
	Min           []byte `thrift:"6,optional"`
	MaxExact      *bool  `thrift:"7,optional"`
}

// restate gives one row group of a table's first column other statistics.
func (l *lab) restate(table string, group int, statistics chunkStatistics) {
	path := filepath.Join(l.dir, table+".parquet")
	data, err := os.ReadFile(path)
	l.must(err)
	end := len(data) - 8
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	var footer bareFooter
	l.must(thrift.Unmarshal(new(thrift.CompactProtocol), data[start:end], &footer))
	footer.Groups[group].Chunks[0].Meta.Statistics = statistics
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	l.must(err)
	data = binary.LittleEndian.AppendUint32(append(data[:start], encoded...), uint32(len(encoded)))
	l.must(os.WriteFile(path, append(data, "PAR1"...), 0o600))
}

func (l *lab) column(t types.Type, texts ...string) *vector.Vector {
	values := make([]types.Value, len(texts))
	for i, text := range texts {
		var err error
		if values[i] = types.Null; text != "NULL" {
			values[i], err = types.Parse(t, text, nil)
		}
		l.must(err)
	}
	return vector.FromValues(t, values...)
}

func (l *lab) wantRows(sql string, want ...string) {
	l.Helper()
	for i, value := range want {
		if want[i] = fmt.Sprintf("%q", strings.Fields(value)); value == "NULL" {
			want[i] = `[""]`
		}
	}
	if got := l.rows(sql); !slices.Equal(got, want) {
		l.Errorf("%s: got %v, want %v", sql, got, want)
	}
}

// Each file has three row groups of two rows. The winner is in the second, whose statistics would rule it out if they were taken at their word.
func TestDoubtfulStatisticsExcludeNoGroup(t *testing.T) {
	l := newLab(t)
	long := strings.Repeat("m", 16)
	integer := func(n uint32) []byte { return binary.LittleEndian.AppendUint32(nil, n) }
	float := func(f float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)) }
	none := new(int64(0))
	for _, c := range []struct {
		name       string
		typ        types.Type
		values     []string
		statistics chunkStatistics
		order      string
		winner     string
	}{
		{"missing", types.Int4, []string{"5", "6", "1", "9", "3", "4"}, chunkStatistics{}, "DESC", "9"},
		{"missing_asc", types.Int4, []string{"5", "6", "-1", "9", "3", "4"}, chunkStatistics{}, "ASC", "-1"},
		{"no_null_count", types.Int4, []string{"5", "6", "1", "NULL", "3", "4"}, chunkStatistics{Min: integer(1), Max: integer(1)}, "DESC", "NULL"},
		{"blind_to_nan", types.Float8, []string{"5", "6", "1", "NaN", "3", "4"}, chunkStatistics{Min: float(1), Max: float(1), Nulls: none}, "DESC", "NaN"},
		{"nan_as_bound", types.Float8, []string{"5", "6", "NaN", "1", "3", "4"}, chunkStatistics{Min: float(math.NaN()), Max: float(math.NaN()), Nulls: none}, "ASC", "1"},
		{"signed_bytes", types.Text, []string{"x", "y", "é", "a", "c", "d"}, chunkStatistics{DeprecatedMin: []byte("é"), DeprecatedMax: []byte("a"), Nulls: none}, "DESC", "é"},
		{"cut", types.Text, []string{"ma", "mb", "a", "mz", "c", "d"}, chunkStatistics{Min: []byte("a"), Max: []byte("m"), MaxExact: new(false), Nulls: none}, "DESC", "mz"},
		{"cut_silently", types.Text, []string{long + "a", long + "b", "a", long + "z", "c", "d"}, chunkStatistics{Min: []byte("a"), Max: []byte(long), Nulls: none}, "DESC", long + "z"},
	} {
		l.write(c.name, parquet.WriteOptions{RowGroupRows: 2}, []string{"k"}, l.column(c.typ, c.values...))
		l.restate(c.name, 1, c.statistics)
		top := fmt.Sprintf("SELECT k FROM %s ORDER BY k %s LIMIT 1", c.name, c.order)
		l.wantRows(top, c.winner)
		l.wantRows(fmt.Sprintf("SELECT count(*) FROM %s a JOIN (%s) b ON a.k IS NOT DISTINCT FROM b.k", c.name, top), "1")
		if c.winner != "NULL" {
			l.wantRows(fmt.Sprintf("SELECT count(*) FROM %s WHERE k = '%s'", c.name, c.winner), "1")
			l.wantRows(fmt.Sprintf("SELECT %s(k) FROM %s", map[string]string{"ASC": "min", "DESC": "max"}[c.order], c.name), c.winner)
		}
	}
	// The same edit with sound statistics does exclude the group, so the cases above are not passed by ignoring all.
	l.write("sound", parquet.WriteOptions{RowGroupRows: 2}, []string{"k"}, l.column(types.Int4, "5", "6", "1", "2", "3", "4"))
	l.restate("sound", 1, chunkStatistics{Min: integer(1), Max: integer(2), Nulls: none})
	if w := l.work("SELECT k FROM sound ORDER BY k DESC LIMIT 1", ""); w.Groups != 1 {
		t.Errorf("with sound statistics %d row groups are read", w.Groups)
	}
}

func TestZonesFollowColumnsInAnotherOrder(t *testing.T) {
	l := newLab(t)
	l.must(os.Mkdir(filepath.Join(l.dir, "t"), 0o700))
	options := parquet.WriteOptions{RowGroupRows: 2}
	l.write("t/1", options, []string{"a", "b"}, l.column(types.Int4, "1", "2", "3", "4"), l.column(types.Int4, "50", "51", "52", "53"))
	l.write("t/2", options, []string{"b", "a"}, l.column(types.Int4, "0", "1", "2", "3"), l.column(types.Int4, "92", "93", "90", "91"))
	for sql, want := range map[string]string{
		"SELECT a, b FROM t ORDER BY a DESC LIMIT 1": "93 1",
		"SELECT a, b FROM t ORDER BY a LIMIT 1":      "1 50",
		"SELECT a, b FROM t ORDER BY b DESC LIMIT 1": "4 53",
		"SELECT a, b FROM t ORDER BY b LIMIT 1":      "92 0",
	} {
		l.wantRows(sql, want)
		if w := l.work(sql, ""); w.Groups != 1 {
			t.Errorf("%s: read %d row groups", sql, w.Groups)
		}
	}
}

func TestDictionariesRuleOutRowGroups(t *testing.T) {
	const groups, groupRows = 8, 3000
	l := newLab(t)
	texts := make([]string, groups*groupRows)
	for i := range texts {
		texts[i] = []string{"apple", "zebra", "mango"}[i%3]
	}
	texts[groupRows+7], texts[2*groupRows+9] = "kiwi", "NULL"
	l.write("t", parquet.WriteOptions{RowGroupRows: groupRows, PageBytes: 512}, []string{"s"}, l.column(types.Text, texts...))
	for from, want := range map[string]struct{ rows, groups int }{
		"t WHERE s = 'kiwi'":                             {1, 1},
		"t WHERE s IN ('fig', 'lime')":                   {0, 0},
		"t WHERE s LIKE '%iw%'":                          {1, 1},
		"t WHERE coalesce(s, 'kiwi') = 'kiwi'":           {2, 2},
		"t JOIN (VALUES ('kiwi'), ('x')) v(s) USING (s)": {1, 1},
	} {
		sql := "SELECT count(*) FROM " + from
		if w := l.work(sql, "infer_filters"); w.Groups != want.groups {
			t.Errorf("%s: read %d row groups, want %d", sql, w.Groups, want.groups)
		}
		l.wantRows(sql, fmt.Sprint(want.rows))
	}
}

// A writer gives up a dictionary that grows too large, and the values that come later are not in it.
func TestRowsBeyondADictionaryAreRead(t *testing.T) {
	l := newLab(t)
	texts := make([]string, 40000)
	for i := range texts {
		texts[i] = fmt.Sprintf("%0100d", i*7919%len(texts))
	}
	l.write("t", parquet.WriteOptions{RowGroupRows: len(texts), PageBytes: 4096}, []string{"s"}, l.column(types.Text, texts...))
	for _, text := range []string{texts[0], texts[len(texts)-1]} {
		l.wantRows("SELECT count(*) FROM t WHERE s = '"+text+"'", "1")
	}
	if w := l.work("SELECT count(*) FROM t WHERE s LIKE '%x%'", ""); w.Rows == 0 || w.Rows == len(texts) {
		t.Errorf("read %d of %d rows, where only the coded ones can be skipped", w.Rows, len(texts))
	}
}
