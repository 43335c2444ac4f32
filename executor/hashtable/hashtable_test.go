package hashtable

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// A column yields batches of one shape of key, chosen to reach each form of table.
type column struct {
	typ   types.Type
	value func(*rand.Rand) types.Value
	coded bool
}

func ints(n, step int64) column {
	return column{typ: types.Int8, value: func(r *rand.Rand) types.Value { return types.IntValue((r.Int64N(n) - n/2) * step) }}
}

func texts(n int, coded bool) column {
	return column{types.Text, func(r *rand.Rand) types.Value { return types.TextValue(fmt.Sprint(r.IntN(n))) }, coded}
}

var (
	floats = column{typ: types.Float8, value: func(r *rand.Rand) types.Value {
		return types.FloatValue([]float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), 1}[r.IntN(5)])
	}}
	numerics = column{typ: types.Numeric, value: func(r *rand.Rand) types.Value {
		return types.DecimalValue(types.NewDecimal(10*r.Int64N(30), r.IntN(3)))
	}}
	shapes = map[string][]column{
		"dense":           {ints(3000, 1)},
		"sparse":          {ints(3000, 1<<40)},
		"turns sparse":    {ints(5000, 4001)},
		"extremes":        {ints(2, math.MaxInt64), ints(3, math.MaxInt64)},
		"packed":          {ints(20, 1), ints(50, 3)},
		"packed sparsely": {ints(40, 1<<20), ints(40, 1<<20)},
		"codes":           {texts(5, true), ints(7, 1)},
		"interned":        {texts(300, true), ints(3000, 1<<40), texts(3, true)},
		"text":            {texts(2000, false)},
		"float, numeric":  {floats, numerics},
	}
)

func batch(r *rand.Rand, cols []column, n int, nulls, flat bool) []*vector.Vector {
	var vectors []*vector.Vector
	for _, c := range cols {
		values := make([]types.Value, n)
		for i := range values {
			if values[i] = c.value(r); nulls && r.IntN(10) == 0 {
				values[i] = types.Null
			}
		}
		v := vector.FromValues(c.typ, values...)
		if c.coded && !flat {
			v.Seal()
			coded := new(vector.Vector)
			coded.Pick(v, vector.Sequence(nil, 0, n))
			v = coded
		}
		vectors = append(vectors, v)
	}
	return vectors
}

func keyOf(cols []*vector.Vector, row int) (key string, hasNull bool) {
	var b []byte
	for _, v := range cols {
		if v.IsNull(row) {
			b, hasNull = append(b, 0), true
		} else {
			b = types.AppendKey(append(b, 1), v.Type, v.Value(row))
		}
	}
	return string(b), hasNull
}

func TestGroupsAgreeWithMap(t *testing.T) {
	for name, cols := range shapes {
		r := rand.New(rand.NewPCG(1, 2))
		var keyTypes []types.Type
		for _, c := range cols {
			keyTypes = append(keyTypes, c.typ)
		}
		g, want := NewGroups(keyTypes), map[string]uint32{}
		var finder Finder
		for round := range 30 {
			keys := batch(r, cols, 1+r.IntN(300), round%3 == 2, false)
			for row, id := range g.Find(keys, &finder) {
				key, _ := keyOf(keys, row)
				if known, ok := want[key]; ok && id != known || !ok && id != Absent {
					t.Fatalf("%s: Find gave %d, want %d (present: %v)", name, id, known, ok)
				}
			}
			ids := g.Insert(keys)
			stored := g.Keys()
			for row, id := range ids {
				key, _ := keyOf(keys, row)
				if held, _ := keyOf(stored, int(id)); held != key {
					t.Fatalf("%s: group %d holds another key", name, id)
				}
				want[key] = id
			}
			if g.Len() != len(want) {
				t.Fatalf("%s: %d groups, want %d", name, g.Len(), len(want))
			}
		}
	}
}

func TestGroupsKeepIDsWhenKeysProveDense(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	g, want := NewGroups([]types.Type{types.Int8}), map[types.Value]uint32{}
	left := false
	for range 60 {
		keys := batch(r, []column{ints(2*freePages*pageSize, 1)}, 2000, true, true)
		for row, id := range g.Insert(keys) {
			key := keys[0].Value(row)
			if known, ok := want[key]; ok && id != known || g.keys[0].Value(int(id)) != key {
				t.Fatalf("%v has id %d, and had %d", key, id, known)
			}
			want[key] = id
		}
		left = left || g.direct == nil
	}
	if !left || g.direct == nil || g.Len() != len(want) {
		t.Fatalf("left the array: %v; returned: %v; %d groups, want %d", left, g.direct != nil, g.Len(), len(want))
	}
}

// With this many keys, some share the 32 bits of hash that a slot keeps.
func TestGroupsTellApartKeysWithOneTag(t *testing.T) {
	const n = 400_000
	r := rand.New(rand.NewPCG(3, 4))
	g, keys := NewGroups([]types.Type{types.Int8}), vector.New(types.Int8, 2000)
	for range n / keys.Len {
		for i := range keys.Words {
			keys.Words[i] = r.Int64()
		}
		for row, id := range g.Insert([]*vector.Vector{keys}) {
			if g.keys[0].Words[id] != keys.Words[row] {
				t.Fatalf("group %d holds another key", id)
			}
		}
	}
	if g.Len() != n {
		t.Fatalf("%d groups, want %d", g.Len(), n)
	}
}

var twoWorkers = Builder{Reserve: func(int64) error { return nil }, Workers: 2, Parallel: func(tasks int, work func(worker, task int) error) error {
	var running sync.WaitGroup
	for worker := range 2 {
		running.Go(func() {
			for task := worker; task < tasks; task += 2 {
				_ = work(worker, task)
			}
		})
	}
	running.Wait()
	return nil
}}

func TestIndexTellsApartKeysWithOneTag(t *testing.T) {
	const distinct = 300_000
	r, keys := rand.New(rand.NewPCG(7, 8)), vector.New(types.Int8, 2*distinct)
	for i := range distinct {
		keys.Words[i] = r.Int64()
		keys.Words[distinct+i] = keys.Words[i]
	}
	x, err := NewIndex([]*vector.Vector{keys}, []bool{false}, nil, twoWorkers)
	if err != nil {
		t.Fatal(err)
	}
	rows, ids := x.Probe([]*vector.Vector{keys}, keys.Len, new(Prober))
	if len(rows) != keys.Len {
		t.Fatalf("%d of %d rows match", len(rows), keys.Len)
	}
	for row, id := range ids {
		first := uint32(row % distinct)
		if got := x.Rows[x.Starts[id]:x.Starts[id+1]]; !slices.Equal(got, []uint32{first, first + distinct}) {
			t.Fatalf("row %d matches %v", row, got)
		}
	}
}

func TestIndexCanBeStoppedBeforeEachTask(t *testing.T) {
	const tasks, passes = 3, 3 // Rows with repeated keys are numbered, counted and listed.
	keys := vector.New(types.Int8, tasks*taskRows)
	for i := range keys.Words {
		keys.Words[i] = int64(i % 1000)
	}
	for allowed := range tasks * passes {
		b, done := twoWorkers, 0
		b.Parallel = func(tasks int, work func(worker, task int) error) (err error) {
			for task := 0; task < tasks && err == nil; task++ {
				if done++; done > allowed {
					return context.Canceled
				}
				err = work(0, task)
			}
			return err
		}
		if _, err := NewIndex([]*vector.Vector{keys}, []bool{false}, nil, b); !errors.Is(err, context.Canceled) || done != allowed+1 {
			t.Errorf("stopped after %d tasks: began %d, error %v", allowed, done, err)
		}
	}
}

func TestIndexAgreesWithMap(t *testing.T) {
	for name, cols := range shapes {
		r := rand.New(rand.NewPCG(5, 6))
		for round := range 16 {
			build, nullSafe := batch(r, cols, []int{0, 1, 3000, taskRows + 3000}[round%4], round&4 != 0, true), round&8 != 0
			want := map[string][]uint32{}
			for row := range build[0].Len {
				if key, null := keyOf(build, row); nullSafe || !null {
					want[key] = append(want[key], uint32(row))
				}
			}
			x, err := NewIndex(build, slices.Repeat([]bool{nullSafe}, len(cols)), nil, twoWorkers)
			if err != nil {
				t.Fatal(err)
			}
			probe, got := batch(r, cols, 500, true, false), make([][]uint32, 500)
			rows, ids := x.Probe(probe, 500, new(Prober))
			for i, id := range ids {
				if x.Starts == nil {
					got[rows[i]] = x.Rows[id : id+1]
				} else {
					got[rows[i]] = x.Rows[x.Starts[id]:x.Starts[id+1]]
				}
			}
			for row := range got {
				if key, _ := keyOf(probe, row); !slices.Equal(got[row], want[key]) {
					t.Fatalf("%s, round %d: row %d matches %v, want %v", name, round, row, got[row], want[key])
				}
			}
		}
	}
}
