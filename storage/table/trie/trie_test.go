package trie

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCopiesKeepTheirContents(t *testing.T) {
	type version struct {
		m    Map[int]
		want map[uint64]int
	}
	r, edit := rand.New(rand.NewPCG(1, 1)), NewEdit()
	now := version{want: map[uint64]int{}}
	var kept []version
	for i := range 20000 {
		key := r.Uint64N(64) << (r.UintN(uint(1+i/1500)) * 5)
		if _, had := now.want[key]; r.IntN(2) == 0 {
			now.m.Put(edit, key, i)
			now.want[key] = i
		} else if _, ok := now.m.Delete(edit, key); ok != had {
			t.Fatalf("deleting %d reports %v", key, ok)
		} else {
			delete(now.want, key)
		}
		if r.IntN(100) == 0 {
			kept, edit = append(kept, version{now.m, maps.Clone(now.want)}), NewEdit()
		}
	}
	for _, v := range kept {
		var keys []uint64
		for key := range v.m.All() {
			if keys = append(keys, key); !has(&v.m, key, v.want[key]) {
				t.Fatalf("key %d has lost its value", key)
			}
		}
		if want := slices.Sorted(maps.Keys(v.want)); !slices.Equal(keys, want) || v.m.Len() != len(want) {
			t.Fatalf("got the keys %v, want %v", keys, want)
		}
	}
}

func has(m *Map[int], key uint64, want int) bool {
	got, ok := m.Get(key)
	return ok && got == want
}

func TestSet(t *testing.T) {
	var s Set
	s.Add(NewEdit(), 1<<40, 64, 0, 63, 64)
	var got []int64
	for w, mask := range s.Words() {
		got = slices.AppendSeq(got, Members(w, mask))
	}
	if !slices.Equal(got, []int64{0, 63, 64, 1 << 40}) || s.Len() != 4 || !s.Has(63) || s.Has(62) {
		t.Errorf("got %v", got)
	}
}
