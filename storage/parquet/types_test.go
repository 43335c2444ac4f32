package parquet

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/winnowdb/winnow/sql/pgerror"
)

func save(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "t.parquet")
	check(os.WriteFile(path, data, 0o666))
	return path
}

// leafFile returns a file of one required column x.
func leafFile(field parquetgo.Node, values ...any) []byte {
	var out bytes.Buffer
	w := parquetgo.NewWriter(&out, parquetgo.NewSchema("schema", parquetgo.Group{"x": field}))
	for _, v := range values {
		must(w.WriteRows([]parquetgo.Row{{parquetgo.ValueOf(v).Level(0, 0, 0)}}))
	}
	check(w.Close())
	return out.Bytes()
}

func TestLogicalTypes(t *testing.T) {
	huge := append([]byte{0xff}, make([]byte, 17)...)
	for want, data := range map[string][]byte{
		"smallint: 255":                         leafFile(parquetgo.Uint(8), 255),
		"integer: 65535":                        leafFile(parquetgo.Uint(16), 65535),
		"bigint: 1 4294967295":                  leafFile(parquetgo.Uint(32), int32(1), int32(-1)),
		"numeric(20,0): 1 18446744073709551615": leafFile(parquetgo.Uint(64), 1, -1),
		"numeric(50,2): -0.01 2.56 -871122859317602466466238995025326621327.36": leafFile(
			parquetgo.Decimal(2, 50, parquetgo.ByteArrayType), []byte{0xff}, []byte{1, 0}, huge),
		"time without time zone: 00:00:01.5":      leafFile(parquetgo.TimeAdjusted(parquetgo.Millisecond, false), int32(1500)),
		"time with time zone: 00:00:00.000001+00": leafFile(parquetgo.Time(parquetgo.Nanosecond), 1999),
		"timestamp without time zone: 1969-12-31 23:59:59.999999 infinity": leafFile(
			parquetgo.TimestampAdjusted(parquetgo.Nanosecond, false), -1, math.MaxInt64),
		"timestamp with time zone: 1970-01-01 00:00:01+00 -infinity": leafFile(parquetgo.Timestamp(parquetgo.Millisecond), 1000, -math.MaxInt64),
		"timestamp without time zone: 1970-01-01 00:00:00.000002":    leafFile(parquetgo.Leaf(parquetgo.Int96Type), deprecated.Int96{2000, 0, 2440588}),
		"text: red": leafFile(parquetgo.Enum(), "red"),
	} {
		source := open(save(t, data))
		wantDump(t, source, "x "+want+"\n")
		checkZone(t, source.Columns()[0].Type, must(unitsOf(source))[0].Zone(0), must(scan(source, 0))[0])
	}
}

func TestValuesThatSQLCannotHold(t *testing.T) {
	for code, data := range map[pgerror.Code][]byte{
		pgerror.DatetimeFieldOverflow:     leafFile(parquetgo.Timestamp(parquetgo.Millisecond), math.MaxInt64/2),
		pgerror.NumericValueOutOfRange:    leafFile(parquetgo.Int(16), int32(1<<20)),
		pgerror.InvalidTextRepresentation: leafFile(parquetgo.JSON(), "{"),
	} {
		_, err := scan(open(save(t, data)), 0)
		wantError(t, err, code, `column "x"`)
	}
}

type point struct {
	X    *float64 `parquet:"x"`
	Tags []string `parquet:"tags,list"`
}

type nestedRow struct {
	Bare   []int32          `parquet:"bare"`
	Point  *point           `parquet:"point"`
	Points []point          `parquet:"points,list"`
	Grid   [][]int64        `parquet:"grid,list"`
	Names  map[int32]string `parquet:"names"`
}

func nestedFile() []byte {
	var out bytes.Buffer
	check(parquetgo.Write(&out, []nestedRow{
		{[]int32{1, 2}, &point{new(1.5), []string{`a"b`, "c"}}, []point{{}, {new(math.NaN()), []string{"d"}}}, [][]int64{{1}, {}, {2, 3}}, map[int32]string{7: "x"}},
		{},
	}))
	return out.Bytes()
}

func TestNesting(t *testing.T) {
	wantDump(t, open(save(t, nestedFile())), `
bare integer[]: {1,2} {}
point jsonb: {"x": 1.5, "tags": ["a\"b", "c"]} NULL
points jsonb: [{"x": null, "tags": []}, {"x": "NaN", "tags": ["d"]}] []
grid jsonb: [[1], [], [2, 3]] []
names jsonb: {"7": "x"} {}
`)
}

func TestUnreadableColumnFailsAlone(t *testing.T) {
	var out bytes.Buffer
	w := parquetgo.NewWriter(&out, parquetgo.NewSchema("schema", parquetgo.Group{"id": parquetgo.Int(32), "v": parquetgo.Variant()}))
	part := parquetgo.ValueOf([]byte{0})
	must(w.WriteRows([]parquetgo.Row{{parquetgo.Int32Value(4).Level(0, 0, 0), part.Level(0, 0, 1), part.Level(0, 0, 2)}}))
	check(w.Close())
	source := open(save(t, out.Bytes()))
	_, err := scan(source, 1)
	wantError(t, err, pgerror.FeatureNotSupported, `column "v"`, "VARIANT")
	if ids := must(scan(source, 0))[0]; ids[0].Word != 4 {
		t.Errorf("ids are %v", ids)
	}
}
