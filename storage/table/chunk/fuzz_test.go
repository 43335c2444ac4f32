package chunk

import (
	"math/rand/v2"
	"testing"

	"github.com/winnowdb/winnow/sql/vector"
)

// A chunk that parses must decode, and give the same for some rows as for all.
func FuzzChunk(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 3))
	for i, s := range shapes {
		for _, rows := range []int{5, 300} {
			if e := Encode(s.make(r, rows, 0.1), NewSketch())[0]; len(e.Data) < 8<<10 {
				f.Add(uint8(i), uint16(e.Rows), e.Data)
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, count uint16, data []byte) {
		typ, n := shapes[int(which)%len(shapes)].t, min(max(int(count), 1), MaxRows)
		c, err := Parse(data, typ, n)
		if err != nil {
			return
		}
		var all vector.Vector
		new(Decoder).Decode(&all, c, typ, 0, n, nil)
		for _, share := range []float64{0.1, 0.7} {
			var some vector.Vector
			start := n / 3
			rows := choose(rand.New(rand.NewPCG(4, 4)), n-start, share)
			new(Decoder).Decode(&some, c, typ, start, n-start, rows)
			for i, row := range rows {
				if got, want := some.Value(i), all.Value(start+int(row)); got != want {
					t.Fatalf("row %d is %v when chosen, and %v among all", start+int(row), got, want)
				}
			}
		}
	})
}
