package hashtable

import (
	"cmp"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/memory"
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
	// keys is more than the greatest number of a key.
	keys int

	// Rows lists the build rows key by key: those of key k are Rows[Starts[k]:Starts[k+1]].
	// If no key has two rows, Starts is nil and the row is Rows[k].
	Rows, Starts []uint32
}

type keyRange struct {
	lo   int64
	size uint64
}

// Builder is what NewIndex may use.
type Builder struct {
	// Reserve is told the size before it is taken, and its error stops the work.
	Reserve func(size int64) error
	// Parallel does numbered tasks on up to Workers goroutines, numbered from 0, and returns the first error.
	Parallel func(tasks int, work func(worker, task int) error) error
	Workers  int
}

// taskRows is how many rows are worth a worker's while.
const taskRows = 8 * vector.BatchRows

// eachBatch visits the rows of cols a batch at a time, on all the workers.
func (b Builder) eachBatch(cols []*vector.Vector, visit func(cols []*vector.Vector, first int, p *Prober)) error {
	n, probers := cols[0].Len, make([]*Prober, b.Workers)
	return b.Parallel((n+taskRows-1)/taskRows, func(worker, task int) error {
		if probers[worker] == nil {
			probers[worker] = new(Prober)
		}
		views := make([]*vector.Vector, len(cols))
		for i := range views {
			views[i] = new(vector.Vector)
		}
		for lo := task * taskRows; lo < min((task+1)*taskRows, n); lo += vector.BatchRows {
			for i, v := range cols {
				views[i].Slice(v, lo, min(lo+vector.BatchRows, n))
			}
			visit(views, lo, probers[worker])
		}
		return nil
	})
}

// inOrder visits ids a task at a time on one worker, so that the work can be stopped between tasks.
func (b Builder) inOrder(ids []uint32, visit func(ids []uint32, first int)) (err error) {
	for lo := 0; lo < len(ids) && err == nil; lo += taskRows {
		err = b.Parallel(1, func(_, _ int) error {
			visit(ids[lo:min(lo+taskRows, len(ids))], lo)
			return nil
		})
	}
	return err
}

// NewIndex indexes rows by one or more flat key columns, which it may go on reading. A row with a NULL
// in a column that is not null-safe matches nothing. bitmap, if not nil, is the set of the only column.
func NewIndex(keys []*vector.Vector, nullSafe []bool, bitmap *filters.Bitmap, b Builder) (_ *Index, err error) {
	x, n := &Index{nullSafe: nullSafe}, keys[0].Len
	if keys, err = x.chooseForm(keys, bitmap, b); err != nil {
		return nil, err
	}
	ids := memory.Make[uint32](n, n)
	// repeats says that some row has no key or, if hashed, has another row's.
	var repeats atomic.Bool
	err = b.eachBatch(keys, func(keys []*vector.Vector, first int, p *Prober) {
		if x.number(ids[first:first+keys[0].Len], keys, first, &p.finder) {
			repeats.Store(true)
		}
	})
	switch {
	case err != nil:
		return nil, err
	case repeats.Load() || x.keys < n:
		err = x.listRows(ids, b)
	case x.groups != nil:
		x.Rows = ids
	default:
		x.Rows = memory.Make[uint32](n, n)
		err = b.eachBatch(keys, func(keys []*vector.Vector, first int, _ *Prober) {
			for i, id := range ids[first : first+keys[0].Len] {
				x.Rows[id] = uint32(first + i)
			}
		})
	}
	return x, cmp.Or(err, b.Reserve(x.Size()))
}

// chooseForm sets up the bitmap or the groups, and returns the keys as they are to be numbered.
func (x *Index) chooseForm(keys []*vector.Vector, bitmap *filters.Bitmap, b Builder) ([]*vector.Vector, error) {
	n, integers := keys[0].Len, true
	for i, v := range keys {
		integers = integers && v.Type.Layout() == types.LayoutInt && (!x.nullSafe[i] || v.Nulls == nil)
	}
	if integers {
		x.nullSafe = make([]bool, len(keys)) // No build key is NULL, so no NULL can match.
		if len(keys) > 1 && x.measure(keys) {
			packed, err := x.packAll(keys, b)
			if err != nil {
				return nil, err
			}
			keys = []*vector.Vector{packed}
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
		if b.Reserve(x.Size()+8*int64(n)) == nil {
			return keys, nil
		}
		x.bitmap, x.ranks = nil, nil // For keys that lie far apart, hashing takes less memory.
	}
	if err := b.Reserve(8 * int64(sharedSlots(n)+n)); err != nil {
		return nil, err
	}
	x.groups, x.keys = newShared(keys), n
	return keys, nil
}

func (x *Index) packAll(keys []*vector.Vector, b Builder) (*vector.Vector, error) {
	if err := b.Reserve(8 * int64(keys[0].Len)); err != nil {
		return nil, err
	}
	all := vector.New(types.Int8, keys[0].Len)
	if slices.ContainsFunc(keys, func(v *vector.Vector) bool { return v.Nulls != nil }) {
		all.MakeNulls()
	}
	return all, b.eachBatch(keys, func(keys []*vector.Vector, first int, p *Prober) {
		packed := x.pack(keys, p)
		if copy(all.Words[first:], packed.Words); packed.Nulls != nil {
			copy(all.Nulls[first:], packed.Nulls)
		}
	})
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

// number sets the ids of the rows from first, and reports whether any is Absent or is found to be another row's too.
func (x *Index) number(ids []uint32, keys []*vector.Vector, first int, f *Finder) (repeats bool) {
	if x.groups != nil {
		copy(ids, x.groups.claim(keys, first, f))
		for i, id := range ids {
			repeats = repeats || int(id) != first+i
		}
	} else {
		for i, w := range keys[0].Words {
			ids[i] = x.rank(min(uint64(w-x.bitmap.Min), x.bitmap.Span))
		}
	}
	for c, v := range keys {
		for i, null := range v.Nulls {
			if null && !x.nullSafe[c] {
				ids[i], repeats = Absent, true
			}
		}
	}
	return repeats
}

func (x *Index) rank(offset uint64) uint32 {
	return x.ranks[offset/64] + uint32(bits.OnesCount64(x.bitmap.Words[offset/64]&(1<<(offset%64)-1)))
}

// listRows sorts the rows by key number, keeping their order within a key.
func (x *Index) listRows(ids []uint32, b Builder) error {
	starts := memory.Make[uint32](x.keys+2, x.keys+2)
	err := b.inOrder(ids, func(ids []uint32, _ int) {
		for _, id := range ids {
			if id != Absent {
				starts[id+2]++
			}
		}
	})
	if err != nil {
		return err
	}
	total := uint32(0)
	for k, count := range starts {
		total += count
		starts[k] = total
	}
	rows := memory.Make[uint32](int(total), int(total))
	x.Rows, x.Starts = rows, starts[:x.keys+1]
	return b.inOrder(ids, func(ids []uint32, first int) {
		for i, id := range ids {
			if id != Absent {
				rows[starts[id+1]] = uint32(first + i)
				starts[id+1]++
			}
		}
	})
}

// CrossIndex returns the index of a join without keys, in which all n rows match every row.
func CrossIndex(n int) *Index {
	return &Index{Rows: vector.Sequence(nil, 0, n), Starts: []uint32{0, uint32(n)}}
}

// Size returns the bytes that the index holds.
func (x *Index) Size() int64 {
	size := 4 * int64(3*len(x.ranks)+len(x.Rows)+len(x.Starts))
	if x.groups != nil {
		size += 8 * int64(len(x.groups.slots))
		if x.ranges != nil {
			size += x.groups.keys[0].Size()
		}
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
