package function

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"sync"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Random is the state of a session's random(). The zero value has no seed, and is unpredictable.
// After setseed it is xoroshiro128**, seeded as in PostgreSQL so that the sequences agree.
type Random struct {
	mu     sync.Mutex
	s0, s1 uint64
}

// Seeded is an Env whose session can call setseed.
type Seeded interface{ Random() *Random }

func init() {
	scalar("random", nil, types.Float8, loop(random, false)).volatile()
	scalar("setseed", takes(types.Float8), types.Void, env1(setSeed)).volatile()
}

func random(env Env, _ []*vector.Vector, out *vector.Vector) error {
	floats := out.Floats()
	if session, ok := env.(Seeded); ok && session.Random().fill(floats) {
		return nil
	}
	for i := range floats {
		floats[i] = rand.Float64()
	}
	return nil
}

// fill writes the next numbers, and reports whether there is a seed.
func (r *Random) fill(floats []float64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.s0|r.s1 == 0 {
		return false
	}
	for i := range floats {
		floats[i] = float64(bits.RotateLeft64(r.s0*5, 7)*9>>12) / (1 << 52)
		mixed := r.s0 ^ r.s1
		r.s0, r.s1 = bits.RotateLeft64(r.s0, 24)^mixed^mixed<<16, bits.RotateLeft64(mixed, 37)
	}
	return true
}

func setSeed(env Env, seed float64) (string, error) {
	session, ok := env.(Seeded)
	switch {
	case !ok:
		return "", pgerror.Unsupported("setseed in this place")
	case math.IsNaN(seed) || math.Abs(seed) > 1:
		return "", pgerror.New(pgerror.InvalidParameterValue, "setseed parameter %g is out of allowed range [-1,1]", seed)
	}
	state := uint64(int64(seed * (1<<52 - 1)))
	splitMix := func() uint64 {
		state += 0x9e3779b97f4a7c15
		x := (state ^ state>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		return x ^ x>>31
	}
	r := session.Random()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.s0, r.s1 = splitMix(), splitMix()
	return "", nil
}
