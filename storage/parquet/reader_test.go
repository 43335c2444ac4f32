package parquet

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	parquetencoding "github.com/parquet-go/parquet-go/encoding"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

var encodingsByKind = map[parquetgo.Kind][]parquetencoding.Encoding{
	parquetgo.Boolean:           {&parquetgo.RLE},
	parquetgo.Int32:             {&parquetgo.DeltaBinaryPacked, &parquetgo.ByteStreamSplit},
	parquetgo.Int64:             {&parquetgo.DeltaBinaryPacked, &parquetgo.ByteStreamSplit},
	parquetgo.Float:             {&parquetgo.ByteStreamSplit},
	parquetgo.Double:            {&parquetgo.ByteStreamSplit},
	parquetgo.ByteArray:         {&parquetgo.DeltaLengthByteArray, &parquetgo.DeltaByteArray},
	parquetgo.FixedLenByteArray: {&parquetgo.DeltaByteArray, &parquetgo.ByteStreamSplit},
}

// variedOptions goes through the codecs, page versions and encodings as the seed grows.
func variedOptions(seed int, random *rand.Rand) WriteOptions {
	codecs := slices.Sorted(maps.Keys(writeCodecs))
	return WriteOptions{
		Codec: codecs[seed%len(codecs)], pageVersion: 1 + seed/len(codecs)%2, BloomFilters: true,
		encoding: func(kind parquetgo.Kind) parquetencoding.Encoding {
			choices := append([]parquetencoding.Encoding{&parquetgo.Plain, &parquetgo.RLEDictionary}, encodingsByKind[kind]...)
			return choices[random.IntN(len(choices))]
		},
	}
}

func TestReadsWhatWasWritten(t *testing.T) {
	for seed := range 24 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			tab, options := randomTable(random, 1+random.IntN(5000)), variedOptions(seed, random)
			options.RowGroupRows, options.PageBytes = 1500+random.IntN(3000), 1<<(7+random.IntN(12))
			source := open(tab.write(filepath.Join(t.TempDir(), "t.parquet"), options))
			if !slices.Equal(source.Columns(), tab.columns) {
				t.Fatalf("columns are %v, want %v", source.Columns(), tab.columns)
			}
			for c := range tab.columns {
				checkColumn(t, source, c, tab.values[c], random)
			}
		})
	}
}

// checkColumn compares selections, zones, page zones and Bloom filters with the column's values.
func checkColumn(t *testing.T, source storage.Source, column int, want []types.Value, random *rand.Rand) {
	t.Helper()
	typ, r := source.Columns()[column].Type, source.NewReader([]int{column})
	defer r.Close()
	for _, u := range must(unitsOf(source)) {
		values := want[:u.Rows()]
		want = want[u.Rows():]
		for range 4 {
			check(r.Open(context.Background(), u))
			checkSelections(t, r, typ, values, random)
		}
		checkZone(t, typ, u.Zone(column), values)
		for _, p := range must(r.Pages(0)) {
			checkZone(t, typ, p.Zone, values[p.Start:p.End])
		}
		for range 20 {
			if v := values[random.IntN(len(values))]; !must(r.MayContain(0, []types.Value{v})) {
				t.Fatalf("the Bloom filter denies the %v %s", typ, show(typ, v))
			}
		}
	}
	if len(want) > 0 {
		t.Fatalf("%d rows are missing", len(want))
	}
}

func checkSelections(t *testing.T, r storage.Reader, typ types.Type, want []types.Value, random *rand.Rand) {
	t.Helper()
	for start, n := 0, 0; start < len(want); start += n {
		n = min(1+random.IntN(1<<random.IntN(13)), len(want)-start)
		share, rows := []float64{-1, 0, 0.01, 0.1, 0.6, 1, 2, 2}[random.IntN(8)], []uint32{}
		for i := range n {
			if random.Float64() < share {
				rows = append(rows, uint32(i))
			}
		}
		if share < 0 {
			continue
		}
		selection := rows
		if share > 1 {
			selection = nil
		}
		got := must(r.Read(0, start, n, selection))
		if got.Len != len(rows) || got.Type != typ {
			t.Fatalf("got %d rows of %v, want %d of %v", got.Len, got.Type, len(rows), typ)
		}
		// Cloning follows the words of NULL rows too, which must be in range.
		got = got.Clone()
		for i, row := range rows {
			if g, w := got.Value(i), want[start+int(row)]; g != w && show(typ, g) != show(typ, w) {
				t.Fatalf("%v row %d is %s, want %s", typ, start+int(row), show(typ, g), show(typ, w))
			}
		}
	}
}

// checkZone fails if z claims what is not true of the values.
func checkZone(t *testing.T, typ types.Type, z filters.Zone, values []types.Value) {
	t.Helper()
	nulls, sawMin, sawMax := 0, !z.HasMin, !z.HasMax
	for _, v := range values {
		if v.Null {
			nulls++
			continue
		}
		if z.HasMin && types.Compare(typ, v, z.Min) < 0 || z.HasMax && types.Compare(typ, v, z.Max) > 0 {
			t.Fatalf("the %v %s lies outside its zone %+v", typ, show(typ, v), z)
		}
		sawMin, sawMax = sawMin || types.Compare(typ, v, z.Min) == 0, sawMax || types.Compare(typ, v, z.Max) == 0
	}
	if z.NullsKnown && z.Nulls != int64(nulls) || z.AllNull && nulls < len(values) || z.Exact && (!sawMin || !sawMax) {
		t.Fatalf("zone %+v is wrong about %d values of %v with %d NULLs", z, len(values), typ, nulls)
	}
}

func numbers(name string, n int, value func(i int) int64) table {
	values := make([]types.Value, n)
	for i := range values {
		values[i] = types.IntValue(value(i))
	}
	return table{[]storage.Column{{Name: name, Type: types.Int8}}, [][]types.Value{values}}
}

func identity(i int) int64 { return int64(i) }

func openFirstUnit(source storage.Source, columns ...int) storage.Reader {
	r := source.NewReader(columns)
	check(r.Open(context.Background(), must(unitsOf(source))[0]))
	return r
}

func TestDictionaryFallsBackToPlain(t *testing.T) {
	tab := numbers("n", 40000, identity)
	source := open(tab.write(filepath.Join(t.TempDir(), "t.parquet"), WriteOptions{PageBytes: 4000}))
	r := openFirstUnit(source, 0)
	defer r.Close()
	if must(r.Read(0, 0, 2048, nil)).Dict == nil || must(r.Read(0, 39000, 1000, nil)).Dict != nil {
		t.Fatal("want a coded start and a flat end")
	}
	checkColumn(t, source, 0, tab.values[0], rand.New(rand.NewPCG(1, 2)))
}

func TestSkipsWhatIsNotAskedFor(t *testing.T) {
	options := WriteOptions{Codec: "none", NoDictionary: true, PageBytes: 64 << 10, BloomFilters: true}
	source := open(numbers("n", 100000, func(i int) int64 { return int64(2 * i) }).write(filepath.Join(t.TempDir(), "t.parquet"), options))
	r := openFirstUnit(source, 0, storage.RowID)
	defer r.Close()
	if must(r.Read(0, 0, 2048, []uint32{})); r.BytesRead() != 0 {
		t.Errorf("read %d bytes for no rows", r.BytesRead())
	}
	v := must(r.Read(0, 90000, 2048, []uint32{7}))
	if v.Words[0] != 180014 || v.Nulls != nil || r.BytesRead() > 100<<10 {
		t.Errorf("got %v with NULLs %v for %d bytes", v.Words, v.Nulls, r.BytesRead())
	}
	if id := must(r.Read(1, 90000, 2048, []uint32{7})).Words[0]; id != 90007 {
		t.Errorf("row id is %d", id)
	}
	if pages := must(r.Pages(0)); len(pages) < 10 || pages[1].Zone.Min.Word != int64(2*pages[1].Start) {
		t.Errorf("pages are %+v", pages)
	}
	passed := 0
	for odd := int64(1); odd < 400; odd += 2 {
		if must(r.MayContain(0, []types.Value{types.IntValue(odd)})) {
			passed++
		}
	}
	if passed > 20 {
		t.Errorf("the Bloom filter passes %d of 200 absent values", passed)
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	tab := numbers("n", 50000, func(i int) int64 { return int64(i % 100) })
	for i := 0; i < 50000; i += 7 {
		tab.values[0][i] = types.Null
	}
	for _, plain := range []bool{false, true} {
		source := open(tab.write(filepath.Join(t.TempDir(), "t.parquet"), WriteOptions{NoDictionary: plain, PageBytes: 30000}))
		r, u, rows := source.NewReader([]int{0, 0}), must(unitsOf(source))[0], []uint32{1, 7, 900, 2000}
		allocations := testing.AllocsPerRun(3, func() {
			check(r.Open(context.Background(), u))
			for start := 0; start+vector.BatchRows <= u.Rows(); start += vector.BatchRows {
				must(r.Read(0, start, vector.BatchRows, nil))
				must(r.Read(1, start, vector.BatchRows, rows))
			}
		})
		if r.Close(); allocations > 0 {
			t.Errorf("plain=%v: %v allocations for a row group", plain, allocations)
		}
	}
}

func TestInvalidTextIsRefused(t *testing.T) {
	// The second value's length would complete the character that the first leaves open.
	values := []types.Value{types.TextValue("a\xc3"), types.TextValue(string(make([]byte, 0x85)))}
	for _, next := range []types.Value{values[1], types.TextValue("b")} {
		for _, plain := range []bool{false, true} {
			tab := table{[]storage.Column{{Name: "s", Type: types.Text}}, [][]types.Value{{values[0], next}}}
			_, err := scan(open(tab.write(filepath.Join(t.TempDir(), "t.parquet"), WriteOptions{NoDictionary: plain})), 0)
			wantError(t, err, pgerror.CharacterNotInRepertoire, "t.parquet", `column "s"`, "row group 0")
		}
	}
}

func TestCancel(t *testing.T) {
	source := open(numbers("n", 10, identity).write(filepath.Join(t.TempDir(), "t.parquet"), WriteOptions{}))
	ctx, cancel := context.WithCancel(context.Background())
	r := source.NewReader([]int{0})
	defer r.Close()
	check(r.Open(ctx, must(unitsOf(source))[0]))
	cancel()
	_, err := r.Read(0, 0, 10, nil)
	wantError(t, err, pgerror.QueryCanceled)
}

func TestRefusedWriteLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	for code, tabs := range map[pgerror.Code][]table{
		pgerror.DataException: {
			table{}.with("x", types.NumericOf(5, 2), "1", "NaN"),
			table{}.with("x", types.Interval, "-1 day"),
			table{}.with("x", types.Interval, "1 microsecond"),
			table{}.with("x", arrayOf(types.Int4), "{{1},{2}}"),
			table{}.with("x", types.Timestamp, "294276-12-31"),
		},
		pgerror.FeatureNotSupported: {table{}.with("x", types.Numeric, "1")},
		pgerror.DuplicateColumn:     {table{}.with("x", types.Int4, "1").with("x", types.Int4, "1")},
	} {
		for _, tab := range tabs {
			wantError(t, tab.tryWrite(filepath.Join(dir, "t.parquet"), WriteOptions{}), code, `"x"`)
		}
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("%s is left", left[0].Name())
	}
}
