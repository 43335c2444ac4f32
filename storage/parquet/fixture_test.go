package parquet

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/files"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, code pgerror.Code, mentions ...string) {
	t.Helper()
	if err == nil || pgerror.From(err).Code != code {
		t.Fatalf("got error %v, want SQLSTATE %s", err, code)
	}
	for _, m := range mentions {
		if !strings.Contains(err.Error(), m) {
			t.Errorf("error %q does not mention %q", err, m)
		}
	}
}

// table is values by column.
type table struct {
	columns []storage.Column
	values  [][]types.Value
}

// with adds a column of values in text, where NULL is spelled so.
func (tab table) with(name string, t types.Type, texts ...string) table {
	values := make([]types.Value, len(texts))
	for i, text := range texts {
		if values[i] = types.Null; text != "NULL" {
			values[i] = must(types.Parse(t, text, nil))
		}
	}
	return table{append(tab.columns, storage.Column{Name: name, Type: t}), append(tab.values, values)}
}

func (tab table) tryWrite(path string, options WriteOptions) error {
	batch := &vector.Batch{Len: len(tab.values[0])}
	for i, c := range tab.columns {
		batch.Cols = append(batch.Cols, vector.FromValues(c.Type, tab.values[i]...))
	}
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	return WriteBatch(context.Background(), files.Anywhere(), path, tab.columns, options, batch)
}

func (tab table) write(path string, options WriteOptions) string {
	check(tab.tryWrite(path, options))
	return path
}

func open(patterns ...string) storage.Source {
	return must(NewStore(files.Anywhere()).Open(context.Background(), patterns))
}

func unitsOf(source storage.Source) (units []storage.Unit, err error) {
	for _, p := range must(source.Parts(context.Background())) {
		some, err := p.Units(context.Background())
		if err != nil {
			return nil, err
		}
		units = append(units, some...)
	}
	return units, nil
}

// scan returns all the values of some columns.
func scan(source storage.Source, columns ...int) ([][]types.Value, error) {
	units, err := unitsOf(source)
	if err != nil {
		return nil, err
	}
	r, values := source.NewReader(columns), make([][]types.Value, len(columns))
	defer r.Close()
	for _, u := range units {
		if err := r.Open(context.Background(), u); err != nil {
			return nil, err
		}
		for start := 0; start < u.Rows(); start += vector.BatchRows {
			for slot := range columns {
				v, err := r.Read(slot, start, min(vector.BatchRows, u.Rows()-start), nil)
				if err != nil {
					return nil, err
				}
				for i := range v.Len {
					values[slot] = append(values[slot], v.Value(i))
				}
			}
		}
	}
	return values, nil
}

func show(t types.Type, v types.Value) string {
	if v.Null {
		return "NULL"
	}
	return string(types.AppendText(nil, t, v, nil))
}

// dump returns a line for each column: its name, type and values.
func dump(source storage.Source) string {
	var out strings.Builder
	for i, c := range source.Columns() {
		fmt.Fprintf(&out, "%s %v:", c.Name, c.Type)
		for _, v := range must(scan(source, i))[0] {
			out.WriteString(" " + show(c.Type, v))
		}
		out.WriteString("\n")
	}
	return out.String()
}

// generators make the value for a number, in each type that can be written.
var generators = []struct {
	typ  types.Type
	make func(n int64) string
}{
	{types.Bool, func(n int64) string { return fmt.Sprint(n%3 == 0) }},
	{types.Int2, func(n int64) string { return fmt.Sprint(int16(n)) }},
	{types.Int4, func(n int64) string { return fmt.Sprint(int32(n * 2654435761)) }},
	{types.Int8, func(n int64) string { return fmt.Sprint(n * n * n * n * n * 7919) }},
	{types.Float4, func(n int64) string { return fmt.Sprint(float32(n) / 7) }},
	{types.Float8, func(n int64) string { return fmt.Sprint(math.Log(float64(n + 1))) }},
	{types.NumericOf(9, 1), func(n int64) string { return fmt.Sprintf("%d.5", n) }},
	{types.NumericOf(15, 2), func(n int64) string { return fmt.Sprintf("%d.25", n) }},
	{types.NumericOf(38, 4), func(n int64) string { return fmt.Sprintf("%de%d", n, max(n%50-24, 0)) }},
	{types.NumericOf(30, 22), func(n int64) string { return fmt.Sprintf("%de-22", n) }},
	{types.Date, func(n int64) string { return special(n, fmt.Sprintf("%d-03-04", 2000+n%900)) }},
	{types.Time, func(n int64) string { return fmt.Sprintf("10:11:12.%d", n*n%1000000) }},
	{types.Timestamp, func(n int64) string { return special(n, fmt.Sprintf("%d-03-04 05:06:07.8", 2000+n%900)) }},
	{types.TimestampTZ, func(n int64) string { return fmt.Sprintf("1960-03-04 05:06:07.%d+02", n*n%1000000) }},
	{types.Interval, func(n int64) string { return fmt.Sprintf("1 month %d days 1.5 seconds", n*n%1000) }},
	{types.Text, func(n int64) string { return strings.Repeat(fmt.Sprint("é", n), int(n*n%37)) }},
	{types.Bytea, func(n int64) string { return fmt.Sprintf(`\xff%016x`, uint64(n)) }},
	{types.UUID, func(n int64) string { return fmt.Sprintf("%032x", uint64(n)) }},
	{types.JSON, func(n int64) string { return fmt.Sprintf(`{"n": %d}`, n) }},
	{arrayOf(types.Int4), func(n int64) string { return []string{"{}", fmt.Sprintf("{%d,NULL,3}", n), "{NULL}"}[n*n%7%3] }},
	{arrayOf(types.Text), func(n int64) string { return "{" + strings.Repeat("a,", int(n*n%5)) + fmt.Sprint(n) + "}" }},
}

func arrayOf(elem types.Type) types.Type {
	t, _ := types.ArrayOf(elem)
	return t
}

func special(n int64, usual string) string {
	if n == 1 || n == 2 {
		return []string{"infinity", "-infinity"}[n-1]
	}
	return usual
}

// randomTable has every type, each with its own variety of values and pattern of runs and NULLs.
func randomTable(random *rand.Rand, rows int) (tab table) {
	for i, g := range generators {
		variety := []int64{1, 5, 300, 100000}[random.IntN(4)]
		nulls := []float64{-1, 0, 0.02, 0.5, 0.99, 1}[random.IntN(6)]
		run := []int{1, 1, 40}[random.IntN(3)]
		texts := make([]string, rows)
		for r := range texts {
			switch {
			case r > 0 && random.IntN(run) > 0:
				texts[r] = texts[r-1]
			case random.Float64() < nulls:
				texts[r] = "NULL"
			default:
				texts[r] = g.make(random.Int64N(variety) - variety/10)
			}
		}
		tab = tab.with(fmt.Sprint("c", i), g.typ, texts...)
		tab.columns[i].NotNull = nulls < 0
	}
	return tab
}
