package function

import (
	"math/rand/v2"

	"github.com/winnowdb/winnow/sql/types"
)

func init() {
	scalar("sample_draw", takes(types.Int8, types.Float8), types.Float8, pure2(sampleDraw))
}

// sampleDraw is random() for TABLESAMPLE ... REPEATABLE: a number in [0, 1) that the row's id and the seed decide.
func sampleDraw(rowID int64, seed float64) float64 {
	var source rand.PCG
	source.Seed(uint64(types.FloatKey(seed)), uint64(rowID))
	return float64(source.Uint64()>>11) / (1 << 53)
}
