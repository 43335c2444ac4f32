// Package hashtable numbers the distinct keys of rows. Groups grows as keys come, for
// aggregates and set operations; Index is built once and then only read, for joins.
// Neither holds a pointer for each key. Read groups.go first.
package hashtable

import (
	"math/bits"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Absent is the id of a key that is not in the table.
const Absent = ^uint32(0)

// Groups gives each distinct key an id, counting from 0 in order of first appearance.
// NULL equals NULL. One goroutine inserts; after that, any number may look up.
type Groups struct {
	keys []*vector.Vector
	len  int
	// interned, if not nil, holds the groups in place of keys and slots.
	interned *interned

	// direct serves a single integer key while the keys lie close together. Then slots is unused.
	direct *directArray
	// nextLook, unless 0, is the number of groups at which to see whether they lie close together after all.
	nextLook int
	// A slot is empty (0), or the top 32 bits of the key's hash above id+1. Slots are probed
	// linearly from the place given by the hash's top bits, so growing needs no keys.
	slots []uint64
	shift uint

	cache  codeCache
	finder Finder
}

const minSlots = 64

// NewGroups returns an empty table for keys of one or more columns.
func NewGroups(keyTypes []types.Type) *Groups {
	g := &Groups{}
	for _, t := range keyTypes {
		g.keys = append(g.keys, vector.New(t, 0))
	}
	if len(keyTypes) == 1 && keyTypes[0].Layout() == types.LayoutInt {
		g.direct = &directArray{}
	}
	return g
}

// Len returns the number of groups.
func (g *Groups) Len() int {
	if g.interned != nil {
		return g.interned.groups.Len()
	}
	return g.len
}

// Keys returns each group's key, a flat vector for each column. They are valid until the next Insert.
func (g *Groups) Keys() []*vector.Vector {
	if g.interned != nil {
		return g.interned.keys((*vector.Vector).Take)
	}
	return g.keys
}

// CodedKeys is Keys, except that strings which repeat may be dictionary-coded.
func (g *Groups) CodedKeys() []*vector.Vector {
	if g.interned != nil {
		return g.interned.keys((*vector.Vector).Pick)
	}
	return g.keys
}

// Size returns the bytes that the table holds.
func (g *Groups) Size() int64 {
	size := 8*int64(len(g.slots)) + 4*int64(cap(g.cache.ids))
	if g.direct != nil {
		size += g.direct.size()
	}
	if g.interned != nil {
		size += g.interned.size()
	}
	for _, v := range g.keys {
		size += v.Size()
	}
	return size
}

// Insert returns the id of each row's key, adding those that are new. The result is valid until the next call.
func (g *Groups) Insert(keys []*vector.Vector) []uint32 {
	if g.direct == nil && g.nextLook > 0 && g.len >= g.nextLook {
		g.returnToDirect()
	}
	if g.direct != nil {
		if ids := g.insertDirect(keys[0]); ids != nil {
			return ids
		}
		g.leaveDirect()
	}
	if g.Len() == 0 {
		g.interned = newInterned(keys)
	}
	insert, limit := g.insertHashed, maxCachedCodes
	if g.interned != nil {
		insert, limit = g.interned.insert, maxCodesBeforeInterning
	}
	if ids := g.cache.lookup(keys, limit, insert); ids != nil {
		return ids
	}
	return insert(keys)
}

// reserve makes room for n groups at no more than half full.
func (g *Groups) reserve(n int) {
	if 2*n <= len(g.slots) {
		return
	}
	old := g.slots
	width := uint(bits.Len(uint(max(2*n, minSlots) - 1)))
	g.slots, g.shift = memory.Make[uint64](1<<width, 1<<width), 64-width
	for _, slot := range old {
		if slot != 0 {
			g.place(slot)
		}
	}
}

func (g *Groups) place(slot uint64) {
	at, mask := slot>>g.shift, uint64(len(g.slots)-1)
	for g.slots[at] != 0 {
		at = (at + 1) & mask
	}
	g.slots[at] = slot
}

func slotOf(hash uint64, id int) uint64 { return hash>>32<<32 | uint64(id+1) }

// insertHashed first trusts the 32 bits of hash in the slots, and then checks all the keys
// column by column. The rare false matches are then settled row by row.
func (g *Groups) insertHashed(keys []*vector.Vector) []uint32 {
	f := &g.finder
	hashes := f.Hash(keys)
	g.reserve(g.len + len(hashes))
	g.touch(f, hashes)
	slots, mask, shift := g.slots, uint64(len(g.slots)-1), g.shift&63
	added, rows, candidates := f.added[:0], f.rows[:0], f.candidates[:0]
	for i, h := range hashes {
		at := h >> shift
		for slots[at] != 0 && (slots[at]^h)>>32 != 0 {
			at = (at + 1) & mask
		}
		if slots[at] == 0 {
			slots[at] = slotOf(h, g.len+len(added))
			added = append(added, uint32(i))
		} else {
			rows, candidates = append(rows, uint32(i)), append(candidates, uint32(slots[at])-1)
		}
		f.ids[i] = uint32(slots[at]) - 1
	}
	f.added, f.rows, f.candidates = added, rows, candidates
	g.add(keys, added)
	for _, row := range g.falseMatches(f, keys) {
		if f.ids[row] = g.findRow(f, row); f.ids[row] == Absent {
			f.ids[row] = uint32(g.len)
			g.place(slotOf(hashes[row], g.len))
			g.add(keys, []uint32{row})
		}
	}
	return f.ids
}

func (g *Groups) add(keys []*vector.Vector, rows []uint32) {
	if len(rows) == 0 {
		return
	}
	for i, v := range keys {
		g.keys[i].Append(v, rows)
	}
	g.len += len(rows)
}

// touch loads the first slot of each hash in a loop with no branch, so that the cache misses of a large table overlap.
func (g *Groups) touch(f *Finder, hashes []uint64) {
	const cachedSlots = 1 << 15
	if len(g.slots) <= cachedSlots {
		return
	}
	var sum uint64
	for _, h := range hashes {
		sum += atomic.LoadUint64(&g.slots[h>>(g.shift&63)]) // Others may be claiming slots.
	}
	f.touched = sum
}

// falseMatches returns those of f.rows that do not have their candidate's key, some perhaps twice. It leaves the keys in f.flat.
func (g *Groups) falseMatches(f *Finder, keys []*vector.Vector) []uint32 {
	f.differing = f.differing[:0]
	for i := 0; i < len(keys) && len(f.rows) > 0; i++ {
		f.flat[i] = keys[i].Flat(&f.scratch[i])
		f.stored.Take(g.keys[i], f.candidates)
		f.differing = vector.AppendDiffering(f.differing, f.flat[i], f.rows, &f.stored)
	}
	return f.differing
}

func (g *Groups) findRow(f *Finder, row uint32) uint32 {
	h := f.hashes[row]
	for at := h >> g.shift; g.slots[at] != 0; at = (at + 1) & uint64(len(g.slots)-1) {
		if id := uint32(g.slots[at]) - 1; (g.slots[at]^h)>>32 == 0 && vector.SameRow(f.flat, int(row), g.keys, int(id)) {
			return id
		}
	}
	return Absent
}

// Finder is the memory that one goroutine uses for lookups. The zero value is ready.
type Finder struct {
	hashers          []vector.Hasher
	hashes           []uint64
	scratch          []vector.Vector
	flat             []*vector.Vector
	ids, added       []uint32
	rows, candidates []uint32
	differing        []uint32
	stored           vector.Vector
	numbers          *numbered
	touched          uint64
}

func (f *Finder) start(keys []*vector.Vector) {
	if f.hashers == nil {
		f.hashers, f.scratch = make([]vector.Hasher, len(keys)), make([]vector.Vector, len(keys))
		f.flat = make([]*vector.Vector, len(keys))
	}
	f.ids = vector.Room(f.ids, keys[0].Len)
}

// Hash returns a hash of each row's key, in f's memory.
func (f *Finder) Hash(keys []*vector.Vector) []uint64 {
	f.start(keys)
	f.hashes = f.hashers[0].Hash(keys[0])
	for c := 1; c < len(keys); c++ {
		for i, h := range f.hashers[c].Hash(keys[c]) {
			f.hashes[i] = bits.RotateLeft64(f.hashes[i], 23)*0x9e3779b97f4a7c15 + h
		}
	}
	return f.hashes
}

// Find returns the id of each row's key, or Absent, in f's memory.
func (g *Groups) Find(keys []*vector.Vector, f *Finder) []uint32 {
	if in := g.interned; in != nil {
		if f.numbers == nil {
			f.numbers = new(numbered)
		}
		return in.groups.Find(in.number(keys, f.numbers, false), f)
	}
	if g.direct != nil || g.slots == nil {
		return g.findDirect(keys, f)
	}
	hashes := f.Hash(keys)
	g.touch(f, hashes)
	slots, mask, shift := g.slots, uint64(len(g.slots)-1), g.shift&63
	rows, candidates := f.rows[:0], f.candidates[:0]
	for i, h := range hashes {
		at := h >> shift
		for slots[at] != 0 && (slots[at]^h)>>32 != 0 {
			at = (at + 1) & mask
		}
		id := uint32(slots[at]) - 1
		if f.ids[i] = id; id != Absent {
			rows, candidates = append(rows, uint32(i)), append(candidates, id)
		}
	}
	f.rows, f.candidates = rows, candidates
	for _, row := range g.falseMatches(f, keys) {
		f.ids[row] = g.findRow(f, row)
	}
	return f.ids
}
