package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/parquet/metadata"
)

func TestDoubtfulStatisticsClaimNothing(t *testing.T) {
	const absent = metadata.Absent
	le := func(n int32) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
	float := func(f float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)) }
	integer, double := metadata.Element{Type: format.Int32}, metadata.Element{Type: format.Double}
	unsigned := metadata.Element{Type: format.Int32, Logical: metadata.Logical{Annotation: metadata.Integer, Bits: 32}}
	text := metadata.Element{Type: format.ByteArray, Logical: metadata.Logical{Annotation: metadata.String}}
	for _, c := range []struct {
		name        string
		element     metadata.Element
		min, max    []byte
		nulls, nans int64
		exact       int8
		want        string
	}{
		{"complete", integer, le(-1), le(5), 0, absent, absent, "min -1 max 5 exact nulls 0"},
		{"missing", integer, nil, nil, absent, absent, absent, ""},
		{"no null count", integer, le(1), le(5), absent, absent, absent, "min 1 max 5 exact "},
		{"all null", integer, nil, nil, 10, absent, absent, "nulls 10 only"},
		{"all null yet bounded", integer, le(1), le(5), 10, absent, absent, ""},
		{"wrong length", integer, le(1)[:3], le(5), 1, absent, absent, "nulls 1"},
		{"unsigned", unsigned, le(1), le(-1), absent, absent, absent, "min 1 max 4294967295 exact "},
		{"unsigned compared as signed", unsigned, le(-1), le(1), absent, absent, absent, ""},
		{"blind to NaN", double, float(1), float(2), absent, absent, absent, "min 1 exact "},
		{"free of NaN", double, float(1), float(2), absent, 0, absent, "min 1 max 2 exact "},
		{"NaN as a bound", double, float(1), float(math.NaN()), absent, absent, absent, ""},
		{"zero of either sign", double, float(0), float(2), absent, 0, absent, "min 0 max 2 "},
		{"whole text", text, []byte("a"), []byte("b"), absent, absent, 1, "min a max b exact "},
		{"cut text", text, []byte("a"), []byte("b"), absent, absent, 0, "min a max c "},
		{"text that may be cut", text, []byte("a"), []byte("bbbbbbbbbbbbbbbb"), absent, absent, absent, "min a max bbbbbbbbbbbbbbbc "},
		{"INT96", metadata.Element{Type: format.Int96}, make([]byte, 12), make([]byte, 12), absent, absent, absent, ""},
	} {
		l := &leaf{maxDef: 1}
		must(l.describe(c.element))
		f := &file{footer: new(metadata.Footer), leaves: []*leaf{l}}
		z := f.newZoner(l).zone(&metadata.Statistics{Min: c.min, Max: c.max, Nulls: c.nulls, NaNs: c.nans, MinExact: c.exact, MaxExact: c.exact}, 10)
		got := ""
		say := func(holds bool, text string) {
			if holds {
				got += text
			}
		}
		bound := func(v types.Value) string { return show(l.typ, v) + " " }
		say(z.HasMin, "min "+bound(z.Min))
		say(z.HasMax, "max "+bound(z.Max))
		say(z.Exact && z.HasMin, "exact ")
		say(z.NullsKnown, fmt.Sprint("nulls ", z.Nulls))
		if say(z.AllNull, " only"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}
