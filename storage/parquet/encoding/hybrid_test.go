package encoding

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/storage/parquet/codec"
)

func randomRuns(random *rand.Rand, width int) (data []byte, values []uint32) {
	value := func() uint32 { return random.Uint32() >> (32 - width) }
	for range 1 + random.IntN(10) {
		n := 1 + random.IntN(40)
		if random.IntN(2) == 0 {
			v := value()
			data = append(append(data, byte(n<<1)), binary.LittleEndian.AppendUint32(nil, v)[:(width+7)/8]...)
			values = append(values, slices.Repeat([]uint32{v}, n)...)
			continue
		}
		packed := make([]byte, n*width)
		for i := range 8 * n {
			v := value()
			values = append(values, v)
			for b := range width {
				packed[(i*width+b)/8] |= byte(v>>b&1) << ((i*width + b) % 8)
			}
		}
		data = append(append(data, byte(n<<1|1)), packed...)
	}
	return slices.Grow(data, codec.Slack), values
}

func TestHybridAtEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 2000 {
		width := 1 + round%32
		data, values := randomRuns(random, width)
		var h Hybrid
		err := h.Reset(data, width)
		for at, n := 0, 0; at < len(values) && err == nil; at += n + random.IntN(20) {
			n = min(1+random.IntN(100), len(values)-at)
			got, want := make([]uint32, n), values[at:at+n]
			if random.IntN(2) == 0 {
				err = h.Read(got, at)
			} else {
				got, want = make([]uint32, 2), []uint32{want[n/2], want[n-1]}
				err = h.Pick(got, at, []uint32{uint32(n / 2), uint32(n - 1)})
			}
			if !slices.Equal(got, want) || Max(got) != slices.Max(want) {
				t.Fatalf("width %d at %d: got %v with maximum %d, want %v", width, at, got, Max(got), want)
			}
		}
		if err != nil || h.Read(make([]uint32, 1), len(values)) == nil {
			t.Fatalf("width %d: error %v within the runs, or none past them", width, err)
		}
	}
}

func TestLegacyLevels(t *testing.T) {
	// The example in the specification.
	runs := AppendLegacyLevels(nil, slices.Grow([]byte{0b00000101, 0b00111001, 0b01110111}, codec.Slack), 3, 8)
	var h Hybrid
	got := make([]uint32, 8)
	if h.Reset(slices.Grow(runs, codec.Slack), 3) != nil || h.Read(got, 0) != nil || !slices.Equal(got, []uint32{0, 1, 2, 3, 4, 5, 6, 7}) {
		t.Errorf("got %v", got)
	}
}
