package executor

import (
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/vector"
	store "github.com/winnowdb/winnow/storage/table"
)

// An index join reads its right side, and looks all those keys up at once in an index of a table on its left side.
// The number of keys is known by then, so where the estimate was far too low the table is scanned instead.

// offerKeys lets the scans on the left side have the keys of the whole right side.
func (j *join) offerKeys(keys []*vector.Vector) {
	for i, key := range j.keys {
		if key.Lookup == 0 || j.depth > 0 || j.r.Unfiltered || keys[i].Len > plan.MaxJoinedKeys {
			continue
		}
		if j.r.joinKeys == nil {
			j.r.joinKeys = map[int]*vector.Vector{}
		}
		j.r.joinKeys[key.Lookup] = keys[i]
	}
}

// joinedRanges returns a range for each right row of the join that a scan serves, unless they are too many.
func (r *run) joinedRanges(n *plan.Scan) (ranges []store.KeyRange, ok bool) {
	const bytesPerRange = 128
	var keys []*vector.Vector
	var size int64
	for _, serial := range n.Index.Joined {
		v := r.joinKeys[serial]
		if v == nil || v.Len > n.Index.MaxKeys {
			return nil, false
		}
		keys, size = append(keys, v), size+v.Size()
	}
	size += int64(keys[0].Len) * bytesPerRange
	if r.pressed(size) || r.account.Reserve(size) != nil {
		return nil, false
	}
rows:
	for row := range keys[0].Len {
		var key []byte
		for _, v := range keys {
			if v.IsNull(row) {
				continue rows
			}
			key = store.AppendRowKeyPart(key, v, row)
		}
		ranges = append(ranges, store.KeyRange{Low: key, High: key})
	}
	return ranges, true
}
