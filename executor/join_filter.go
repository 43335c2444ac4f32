package executor

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// maxFilteredStrings bounds the keys of a runtime filter that are strings. More seldom pay for their hashing.
const maxFilteredStrings = 1 << 20

// keySource returns a new flow of one key's values on all of a join's right side.
type keySource func(key int) flow

// publishFromMemory makes the runtime filters of j.right. It returns the bitmap of the only key, if it made one.
func (j *join) publishFromMemory() (*filters.Bitmap, error) {
	return j.publishFilters(j.right.Len, func(key int) flow {
		return j.r.emit(columnsAt(&j.right.Batch, j.keyAt[key:key+1]), j.right.Len, rowsPerTask)
	})
}

// publishFromDisk makes the runtime filters of a right side that has spilled, so that less of the left side does.
func (j *join) publishFromDisk(right *partitions) error {
	blocks, rows := slices.Concat(right.blocks[:]...), 0
	for _, n := range right.rows {
		rows += n
	}
	_, err := j.publishFilters(rows, func(key int) flow { return right.read(blocks).pick(j.keyAt[key : key+1]) })
	return err
}

func (j *join) publishFilters(rows int, values keySource) (only *filters.Bitmap, _ error) {
	if j.depth > 0 || j.r.Unfiltered {
		return nil, nil
	}
	for i, key := range j.keys {
		typ := j.rightTypes[j.keyAt[i]]
		if key.Live == 0 || !key.BoundsOnly && typ.Layout() == types.LayoutBytes && rows > maxFilteredStrings {
			continue
		}
		summary, err := j.r.summarize(values(i), typ)
		if err != nil {
			return nil, err
		}
		// The join itself needs the room more.
		if key.BoundsOnly || summary.KeysSize() > j.r.account.Room()/4 {
			j.r.publish(key.Live, summary.MinMax(key.NullSafe))
			continue
		}
		filter, err := j.r.fillKeys(values(i), rows, summary, key.NullSafe)
		if err != nil {
			return nil, err
		}
		if j.r.publish(key.Live, filter); len(j.keys) == 1 {
			only = filter.Bitmap()
		}
	}
	return only, nil
}

func (r *run) summarize(values flow, typ types.Type) (*filters.Summary, error) {
	summaries, flat := make([]*filters.Summary, r.threads), make([]*vector.Vector, r.threads)
	err := r.drain(values, func(worker, _ int, b *vector.Batch) error {
		if summaries[worker] == nil {
			summaries[worker], flat[worker] = filters.NewSummary(typ), new(vector.Vector)
		}
		summaries[worker].Add(b.Cols[0].Flat(flat[worker]))
		return nil
	})
	all := filters.NewSummary(typ)
	for _, s := range summaries {
		if s != nil {
			all.Merge(s)
		}
	}
	return all, err
}

// fillKeys gives each worker a filter of its own, and merges them. Workers share filters
// where clearing and merging one each would cost more than adding the rows does.
func (r *run) fillKeys(values flow, rows int, summary *filters.Summary, nullSafe bool) (*filters.Keys, error) {
	type shard struct {
		sync.Mutex
		keys    *filters.Keys
		scratch filters.Scratch
	}
	size := summary.KeysSize()
	affordable := min(8*int64(rows), r.account.Room()/4) / max(size, 1)
	shards := make([]shard, max(1, min(affordable, int64(r.threads), int64(1+rows/rowsPerTask))))
	held := r.hold()
	if err := held.resize(size * int64(len(shards))); err != nil {
		return nil, err
	}
	for i := range shards {
		shards[i].keys = summary.Keys(nullSafe)
	}
	err := r.drain(values, func(worker, _ int, b *vector.Batch) error {
		s := &shards[worker%len(shards)]
		s.Lock()
		defer s.Unlock()
		s.keys.Add(b.Cols[0], &s.scratch)
		return nil
	})
	if err != nil {
		return nil, err
	}
	keys := shards[0].keys
	for i := 1; i < len(shards); i++ {
		keys.Merge(shards[i].keys)
	}
	keys.Seal()
	return keys, held.resize(size)
}
