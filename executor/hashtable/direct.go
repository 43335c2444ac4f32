package hashtable

import (
	"slices"

	"github.com/winnowdb/winnow/sql/vector"
)

const (
	pageBits = 10
	pageSize = 1 << pageBits
	// maxPages bounds the range of keys, and so the list of pages.
	maxPages = 1 << 18
	// Beyond freePages, the array must have a group for every entriesPerGroup entries.
	freePages       = 512
	entriesPerGroup = 32
)

// directArray maps integers to id+1 by position. Pages are made when first used,
// so a worker that sees only stretches of a wide range pays only for those.
type directArray struct {
	firstPage int64
	pages     []*[pageSize]uint32
	used      int
	null      uint32
}

func (d *directArray) size() int64 { return 8*int64(cap(d.pages)) + 4*pageSize*int64(d.used) }

// cover extends the list of pages over the keys from lo to hi, if that is not too wide.
func (d *directArray) cover(lo, hi int64) bool {
	if lo > hi {
		return true
	}
	first, last := lo>>pageBits, hi>>pageBits
	if d.pages == nil {
		d.firstPage = first
	}
	first, last = min(first, d.firstPage), max(last, d.firstPage+int64(len(d.pages))-1)
	if last-first >= maxPages {
		return false
	}
	if first < d.firstPage {
		d.pages = slices.Concat(make([]*[pageSize]uint32, d.firstPage-first), d.pages)
		d.firstPage = first
	}
	d.pages = append(d.pages, make([]*[pageSize]uint32, int(last-first+1)-len(d.pages))...)
	return true
}

// insertDirect returns nil, having done nothing, once the keys prove too sparse.
func (g *Groups) insertDirect(key *vector.Vector) []uint32 {
	d, f := g.direct, &g.finder
	keys := []*vector.Vector{key}
	f.start(keys)
	key = key.Flat(&f.scratch[0])
	if d.used > freePages+g.len*entriesPerGroup/pageSize || !d.cover(vector.WordBounds(key.Words, key.Nulls)) {
		return nil
	}
	added, next := vector.Room(f.added, key.Len), uint32(g.len)+1
	first, ids, nulls, pages, firstPage := next, f.ids[:len(key.Words)], key.Nulls, d.pages, d.firstPage
	for i, w := range key.Words {
		entry := &d.null
		if nulls == nil || !nulls[i] {
			page := pages[w>>pageBits-firstPage]
			if page == nil {
				page = new([pageSize]uint32)
				pages[w>>pageBits-firstPage] = page
				d.used++
			}
			entry = &page[w&(pageSize-1)]
		}
		// Written so that it compiles to conditional moves: whether a key is new is hard to predict.
		id, step := *entry, uint32(0)
		if id == 0 {
			id, step = next, 1
		}
		added[next-first] = uint32(i)
		*entry, ids[i], next = id, id-1, next+step
	}
	f.added = added
	g.add(keys, added[:next-first])
	return ids
}

// leaveDirect moves the groups to the hashed slots, under the same ids.
func (g *Groups) leaveDirect() {
	g.direct, g.nextLook = nil, 2*g.len+1
	g.reserve(g.len)
	var part vector.Vector
	for lo := 0; lo < g.len; lo += vector.BatchRows {
		part.Slice(g.keys[0], lo, min(lo+vector.BatchRows, g.len))
		for i, h := range g.finder.Hash([]*vector.Vector{&part}) {
			g.place(slotOf(h, lo+i))
		}
	}
}

// returnToDirect moves the groups back to a direct array, if they have filled in their range. Keys that come
// in no order look sparse at first, however dense they are. It looks each time that the groups have doubled.
func (g *Groups) returnToDirect() {
	g.nextLook = 2 * g.len
	key, d := g.keys[0], new(directArray)
	lo, hi := vector.WordBounds(key.Words, key.Nulls)
	if lo > hi || uint64(hi-lo) >= uint64(g.len*entriesPerGroup) || !d.cover(lo, hi) {
		return
	}
	for id, w := range key.Words {
		if key.IsNull(id) {
			d.null = uint32(id) + 1
			continue
		}
		page := &d.pages[w>>pageBits-d.firstPage]
		if *page == nil {
			*page = new([pageSize]uint32)
			d.used++
		}
		(*page)[w&(pageSize-1)] = uint32(id) + 1
	}
	g.direct, g.slots = d, nil
}

// findDirect also serves a table into which nothing was inserted.
func (g *Groups) findDirect(keys []*vector.Vector, f *Finder) []uint32 {
	f.start(keys)
	for i := range f.ids {
		f.ids[i] = Absent
	}
	d := g.direct
	if d == nil {
		return f.ids
	}
	key := keys[0].Flat(&f.scratch[0])
	for i, w := range key.Words {
		if at := uint64(w>>pageBits - d.firstPage); at < uint64(len(d.pages)) && d.pages[at] != nil {
			f.ids[i] = d.pages[at][w&(pageSize-1)] - 1
		}
	}
	for i, null := range key.Nulls {
		if null {
			f.ids[i] = d.null - 1
		}
	}
	return f.ids
}
