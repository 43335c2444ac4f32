package hashtable

import (
	"math/bits"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Index finds the rows of a join's build side by key. It first turns a key into a number:
// dense integers by their rank in a bitmap, which needs no hashing and keeps the locality
// of sorted input, and other keys through Groups.
type Index struct {
	nullSafe []bool
	// ranges, if not nil, packs several integer columns into one.
	ranges []keyRange

	bitmap *filters.Bitmap
	// ranks holds, for each word of the bitmap, the number of bits set in those before it.
	ranks  []uint32
	groups *Groups
	keys   int

	// Rows lists the build rows key by key: those of key k are Rows[Starts[k]:Starts[k+1]].
	// If no key has two rows, Starts is nil and the row is Rows[k].
	Rows, Starts []uint32
}

type keyRange struct {
	lo   int64
	size uint64
}

// NewIndex indexes rows by one or more flat key columns. A row with a NULL in a column that is not
// null-safe matches nothing. bitmap, if not nil, is the set of the only column. grow is told the
// size now and then, and its error stops the work.
func NewIndex(keys []*vector.Vector, nullSafe []bool, bitmap *filters.Bitmap, grow func(size int64) error) (*Index, error) {
	x := &Index{nullSafe: nullSafe}
	n := keys[0].Len
	if err := grow(int64(n) * 8); err != nil {
		return nil, err
	}
	var p Prober
	keys = x.chooseForm(keys, bitmap, &p)
	ids := make([]uint32, n)
	parts, views := make([]vector.Vector, len(keys)), make([]*vector.Vector, len(keys))
	for lo := 0; lo < n; lo += vector.BatchRows {
		hi := min(lo+vector.BatchRows, n)
		for i, v := range keys {
			parts[i].Slice(v, lo, hi)
			views[i] = &parts[i]
		}
		x.number(ids[lo:hi], views)
		if err := grow(x.Size() + int64(n)*8); err != nil {
			return nil, err
		}
	}
	if x.groups != nil {
		x.keys = x.groups.Len()
	}
	x.listRows(ids)
	return x, grow(x.Size())
}

// chooseForm sets up the bitmap or the groups, and returns the keys as they are to be numbered.
func (x *Index) chooseForm(keys []*vector.Vector, bitmap *filters.Bitmap, p *Prober) []*vector.Vector {
	integers := true
	for i, v := range keys {
		integers = integers && v.Type.Layout() == types.LayoutInt && (!x.nullSafe[i] || v.Nulls == nil)
	}
	if integers {
		x.nullSafe = make([]bool, len(keys)) // No build key is NULL, so no NULL can match.
		if len(keys) > 1 && x.measure(keys) {
			keys = []*vector.Vector{x.pack(keys, p)}
		}
	}
	if integers && len(keys) == 1 {
		if x.bitmap = bitmap; bitmap == nil {
			lo, hi := vector.WordBounds(keys[0].Words, keys[0].Nulls)
			x.bitmap = filters.NewBitmap(keys[0].Words, keys[0].Nulls, lo, hi)
		}
	}
	if x.bitmap != nil {
		x.ranks = make([]uint32, len(x.bitmap.Words))
		for i, w := range x.bitmap.Words {
			x.ranks[i] = uint32(x.keys)
			x.keys += bits.OnesCount64(w)
		}
		return keys
	}
	keyTypes := make([]types.Type, len(keys))
	for i, v := range keys {
		keyTypes[i] = v.Type
	}
	x.groups = NewGroups(keyTypes)
	x.groups.direct = nil
	return keys
}

// measure sets ranges if the columns' values together fit one word.
func (x *Index) measure(keys []*vector.Vector) bool {
	var ranges []keyRange
	width := 0
	for _, v := range keys {
		lo, hi := vector.WordBounds(v.Words, v.Nulls)
		if width += bits.Len64(uint64(hi - lo)); lo > hi || width > 62 {
			return false
		}
		ranges = append(ranges, keyRange{lo, uint64(hi-lo) + 1})
	}
	x.ranges = ranges
	return true
}

// pack returns the columns as one, which is NULL where one of them is NULL or out of range.
func (x *Index) pack(keys []*vector.Vector, p *Prober) *vector.Vector {
	p.packed.Reset(types.Int8, keys[0].Len)
	words, nulls := p.packed.Words, p.packed.MakeNulls()
	clear(words)
	for c, v := range keys {
		r := x.ranges[c]
		for i, w := range v.Flat(&p.flat).Words {
			digit := uint64(w - r.lo)
			words[i] = words[i]*int64(r.size) + int64(digit)
			if digit >= r.size {
				nulls[i] = true
			}
		}
		for i, null := range v.Nulls {
			nulls[i] = nulls[i] || null
		}
	}
	p.packed.DropUnusedNulls()
	return &p.packed
}

func (x *Index) number(ids []uint32, keys []*vector.Vector) {
	if x.groups != nil {
		copy(ids, x.groups.Insert(keys))
	} else {
		for i, w := range keys[0].Words {
			ids[i] = x.rank(min(uint64(w-x.bitmap.Min), x.bitmap.Span))
		}
	}
	for c, v := range keys {
		for i, null := range v.Nulls {
			if null && !x.nullSafe[c] {
				ids[i] = Absent
			}
		}
	}
}

func (x *Index) rank(offset uint64) uint32 {
	return x.ranks[offset/64] + uint32(bits.OnesCount64(x.bitmap.Words[offset/64]&(1<<(offset%64)-1)))
}

// listRows sorts the rows by key number, keeping their order within a key.
func (x *Index) listRows(ids []uint32) {
	if x.keys == len(ids) && !hasAbsent(ids) {
		x.Rows = make([]uint32, len(ids))
		for row, id := range ids {
			x.Rows[id] = uint32(row)
		}
		return
	}
	starts := make([]uint32, x.keys+2)
	for _, id := range ids {
		if id != Absent {
			starts[id+2]++
		}
	}
	for k := 2; k < len(starts); k++ {
		starts[k] += starts[k-1]
	}
	x.Rows = make([]uint32, starts[x.keys+1])
	for row, id := range ids {
		if id != Absent {
			x.Rows[starts[id+1]] = uint32(row)
			starts[id+1]++
		}
	}
	x.Starts = starts[:x.keys+1]
}

func hasAbsent(ids []uint32) bool {
	var signs uint32
	for _, id := range ids {
		signs |= id
	}
	return signs>>31 != 0
}

// CrossIndex returns the index of a join without keys, in which all n rows match every row.
func CrossIndex(n int) *Index {
	return &Index{Rows: vector.Sequence(nil, 0, n), Starts: []uint32{0, uint32(n)}}
}

// Size returns the bytes that the index holds.
func (x *Index) Size() int64 {
	size := 4 * int64(3*len(x.ranks)+len(x.Rows)+len(x.Starts))
	if x.groups != nil {
		size += x.groups.Size()
	}
	return size
}

// Prober is the memory that one goroutine uses to probe one Index. The zero value is ready.
type Prober struct {
	finder       Finder
	flat, packed vector.Vector
	one          [1]*vector.Vector
	rows, ids    []uint32
}

// Probe returns which of the n rows have a match, and the number of the key of each, in p's memory.
func (x *Index) Probe(keys []*vector.Vector, n int, p *Prober) (rows, ids []uint32) {
	if x.ranges != nil {
		p.one[0] = x.pack(keys, p)
		keys = p.one[:]
	}
	p.ids = vector.Room(p.ids, n)
	switch {
	case len(x.Rows) == 0:
		p.rows = vector.Room(p.rows, 0)
	case x.bitmap != nil:
		key := keys[0].Flat(&p.flat)
		p.rows = vector.DropNulls(x.bitmap.Select(p.rows, key.Words), key.Nulls)
		for i, row := range p.rows {
			p.ids[i] = x.rank(uint64(key.Words[row] - x.bitmap.Min))
		}
	case x.groups != nil:
		found := x.groups.Find(keys, &p.finder)
		p.rows = vector.Room(p.rows, n)
		k := 0
		for i, id := range found {
			p.rows[k] = uint32(i)
			k += int(^id >> 31)
		}
		p.rows = p.rows[:k]
		for c, v := range keys {
			if !x.nullSafe[c] {
				p.rows = vector.DropNulls(p.rows, v.Nulls)
			}
		}
		vector.Gather(p.ids, found, p.rows)
	default:
		p.rows = vector.Sequence(p.rows, 0, n)
		clear(p.ids)
	}
	return p.rows, p.ids[:len(p.rows)]
}
