package hashtable

import (
	"math/bits"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/vector"
)

// sharedSlots returns the number of slots for n rows, which are then at most two thirds full.
func sharedSlots(n int) int { return 1 << bits.Len(uint(max(n+n/2, minSlots)-1)) }

// newShared returns a table for rows that are all known, which any number of goroutines may fill with claim.
// It copies no keys and never grows. A key's id is the number of one of its rows.
func newShared(keys []*vector.Vector) *Groups {
	size := sharedSlots(keys[0].Len)
	return &Groups{keys: keys, len: keys[0].Len, slots: memory.Make[uint64](size, size), shift: uint(64 - bits.Len(uint(size-1)))}
}

// claim returns the ids of the table's rows from first, whose keys are given, in f's memory.
func (g *Groups) claim(keys []*vector.Vector, first int, f *Finder) []uint32 {
	hashes := f.Hash(keys)
	g.touch(f, hashes)
	f.rows, f.candidates = f.rows[:0], f.candidates[:0]
	for i, h := range hashes {
		id, _ := g.claimFrom(h>>(g.shift&63), h, first+i)
		if f.ids[i] = id; int(id) != first+i {
			f.rows, f.candidates = append(f.rows, uint32(i)), append(f.candidates, id)
		}
	}
	for _, row := range g.falseMatches(f, keys) {
		own := first + int(row)
		id, next := g.claimFrom(hashes[row]>>g.shift, hashes[row], own)
		for !vector.SameRow(g.keys, own, g.keys, int(id)) {
			id, next = g.claimFrom(next, hashes[row], own)
		}
		f.ids[row] = id
	}
	return f.ids
}

// claimFrom probes from a place until it fills an empty slot with the row, or meets
// one with the same bits of hash. It returns that slot's row, and the place after it.
func (g *Groups) claimFrom(at, hash uint64, row int) (id uint32, next uint64) {
	for mask := uint64(len(g.slots) - 1); ; {
		slot := atomic.LoadUint64(&g.slots[at])
		if slot == 0 {
			if slot = slotOf(hash, row); !atomic.CompareAndSwapUint64(&g.slots[at], 0, slot) {
				continue
			}
		}
		if at = (at + 1) & mask; (slot^hash)>>32 == 0 {
			return uint32(slot) - 1, at
		}
	}
}
