package chunk

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

var words = strings.Fields("the quick brown foxes sleep furiously above ironic deposits and carefully wake pending requests blithely größer 数据")

func sentence(r *rand.Rand, n int) types.Value {
	var b strings.Builder
	for range n {
		b.WriteString(words[r.IntN(len(words))] + " ")
	}
	return types.TextValue(b.String())
}

type shape struct {
	name string
	t    types.Type
	// bits bounds the stored size of a row.
	bits  float64
	value func(r *rand.Rand, i int64) types.Value
}

var shapes = []shape{
	{"constant", types.Int8, 0.1, func(*rand.Rand, int64) types.Value { return types.IntValue(-7) }},
	{"small", types.Int4, 12.1, func(r *rand.Rand, _ int64) types.Value { return types.IntValue(r.Int64N(4000) - 2000) }},
	{"sorted", types.Int8, 9.3, func(r *rand.Rand, i int64) types.Value { return types.IntValue(1<<40 + 3*i + r.Int64N(3)) }},
	{"runs", types.Int8, 1, func(_ *rand.Rand, i int64) types.Value { return types.IntValue(int64(vector.Mix(uint64(i / 200)))) }},
	{"steps", types.Timestamp, 17.1, func(r *rand.Rand, _ int64) types.Value { return types.IntValue(5 + 1e6*r.Int64N(86400)) }},
	{"wide", types.Int8, 56.1, func(r *rand.Rand, _ int64) types.Value { return types.IntValue(r.Int64N(1 << 56)) }},
	{"any", types.Int8, 64.1, func(r *rand.Rand, _ int64) types.Value { return types.IntValue(int64(r.Uint64())) }},
	{"extremes", types.Int8, 1.1, func(r *rand.Rand, _ int64) types.Value { return types.IntValue(math.MaxInt64 + r.Int64N(2)) }},
	{"floats", types.Float8, 2.1, func(r *rand.Rand, _ int64) types.Value {
		return types.FloatValue([]float64{math.NaN(), math.Copysign(0, -1), 0, -1.5}[r.IntN(4)])
	}},
	{"prices", types.Numeric, 20.1, func(r *rand.Rand, _ int64) types.Value { return types.DecimalValue(types.NewDecimal(r.Int64N(1e6), 2)) }},
	{"mixed scales", types.Numeric, 100, func(r *rand.Rand, _ int64) types.Value {
		return types.DecimalValue(types.NewDecimal(r.Int64N(1e6), r.IntN(3)))
	}},
	{"few scales", types.Numeric, 3.1, func(r *rand.Rand, _ int64) types.Value { return types.DecimalValue(types.NewDecimal(1, r.IntN(8))) }},
	{"flags", types.Text, 5.2, func(r *rand.Rand, _ int64) types.Value { return sentence(r, r.IntN(2)) }},
	{"comments", types.Text, 100, func(r *rand.Rand, _ int64) types.Value { return sentence(r, 4+r.IntN(4)) }},
	{"articles", types.Text, 400, func(r *rand.Rand, i int64) types.Value {
		return sentence(r, map[bool]int{true: 90000, false: 12}[i == 9])
	}},
	{"noise", types.Bytea, 80, func(r *rand.Rand, _ int64) types.Value {
		return types.TextValue(string(binary.BigEndian.AppendUint64(nil, r.Uint64())))
	}},
}

func (s shape) make(r *rand.Rand, n int, nulls float64) *vector.Vector {
	values := make([]types.Value, n)
	for i := range values {
		if values[i] = s.value(r, int64(i)); r.Float64() < nulls {
			values[i] = types.Null
		}
	}
	return vector.FromValues(s.t, values...)
}

func choose(r *rand.Rand, n int, share float64) []uint32 {
	if share == 1 {
		return nil
	}
	rows := []uint32{}
	for i := range n {
		if r.Float64() < share {
			rows = append(rows, uint32(i))
		}
	}
	return rows
}

func TestRoundTrip(t *testing.T) {
	for _, s := range shapes {
		t.Run(s.name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 1))
			for _, c := range []struct {
				n     int
				nulls float64
			}{{1, 0}, {7, 1}, {129, 0.5}, {5000, 0.1}, {MaxRows + 3000, 0}} {
				v := s.make(r, c.n, c.nulls)
				at, size := 0, 0
				for _, e := range Encode(v, NewSketch()) {
					var part vector.Vector
					part.Slice(v, at, at+e.Rows)
					checkChunk(t, r, e, &part)
					at, size = at+e.Rows, size+len(e.Data)
				}
				if bits := 8 * float64(size) / float64(c.n); at != c.n || c.n > MaxRows && bits > s.bits {
					t.Errorf("%d of %d rows are stored, in %.2f bits each", at, c.n, bits)
				}
			}
		})
	}
}

func checkChunk(t *testing.T, r *rand.Rand, e Encoded, want *vector.Vector) {
	c, err := Parse(e.Data, want.Type, e.Rows)
	if err != nil {
		t.Fatal(err)
	}
	z, exact := e.Zone, storage.ZoneOf(want)
	for _, order := range []int{types.Compare(want.Type, exact.Min, z.Min), types.Compare(want.Type, z.Max, exact.Max)} {
		if z.Nulls != exact.Nulls || z.AllNull != exact.AllNull || z.HasMax != exact.HasMax || order < 0 || z.Exact && order != 0 {
			t.Fatalf("got the zone %+v, want %+v", z, exact)
		}
	}
	var d Decoder
	var out vector.Vector
	for try := range 24 {
		start := r.IntN(e.Rows) &^ (try & 7)
		n := 1 + r.IntN(min(e.Rows-start, 2048))
		if try == 0 {
			start, n = 0, e.Rows
		}
		rows := choose(r, n, []float64{1, 0.7, 0.05}[try%3])
		d.Decode(&out, c, want.Type, start, n, rows)
		if rows == nil {
			rows = vector.Sequence(nil, 0, n)
		}
		for i, row := range rows {
			if got, want := out.Value(i), want.Value(start+int(row)); got != want || out.Len != len(rows) {
				t.Fatalf("row %d is %v, want %v", start+int(row), got, want)
			}
		}
	}
}

func TestDamagedChunkIsRefusedOrDecodes(t *testing.T) {
	r, refused := rand.New(rand.NewPCG(2, 2)), 0
	for _, s := range shapes {
		e := Encode(s.make(r, 700, 0.01), NewSketch())[0]
		for range 300 {
			data := append([]byte{}, e.Data[:len(e.Data)-r.IntN(20)/19]...)
			near := min(len(data), 1<<r.IntN(12))
			data[[]int{r.IntN(near), len(data) - 1 - r.IntN(near)}[r.IntN(2)]] = byte(r.Uint32())
			c, err := Parse(data, s.t, e.Rows)
			if err != nil {
				refused++
				continue
			}
			var out, flat vector.Vector
			new(Decoder).Decode(&out, c, s.t, 0, e.Rows, choose(r, e.Rows, []float64{1, 0.1}[r.IntN(2)]))
			for v, i := out.Flat(&flat), 0; v.Spanned() && i < v.Len; i++ {
				v.Bytes(i)
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	for _, s := range shapes {
		r := rand.New(rand.NewPCG(3, 3))
		e := Encode(s.make(r, 2048, 0.1), NewSketch())[0]
		c, _ := Parse(e.Data, s.t, e.Rows)
		var d Decoder
		var out vector.Vector
		for _, rows := range [][]uint32{nil, choose(r, e.Rows, 0.7), choose(r, e.Rows, 0.1)} {
			if n := testing.AllocsPerRun(3, func() { d.Decode(&out, c, s.t, 0, e.Rows, rows) }); n > 0 {
				t.Errorf("%s: %v allocations", s.name, n)
			}
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, s := range shapes {
		v := s.make(rand.New(rand.NewPCG(4, 4)), 4*MaxRows, 0)
		b.Run(s.name, func(b *testing.B) {
			for b.Loop() {
				Encode(v, NewSketch())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*v.Len), "ns/row")
		})
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, s := range shapes {
		r := rand.New(rand.NewPCG(4, 4))
		e := Encode(s.make(r, 2048, 0), NewSketch())[0]
		c, _ := Parse(e.Data, s.t, e.Rows)
		for _, share := range []float64{1, 0.05} {
			rows := choose(r, e.Rows, share)
			b.Run(fmt.Sprint(s.name, "/", share), func(b *testing.B) {
				var d Decoder
				var out vector.Vector
				for b.Loop() {
					d.Decode(&out, c, s.t, 0, e.Rows, rows)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*e.Rows), "ns/row")
			})
		}
	}
}
