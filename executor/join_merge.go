package executor

import (
	"sort"

	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/executor/sorter"
	"github.com/winnowdb/winnow/sql/vector"
)

// A merge join sorts its right side once. Each batch of left rows is sorted on its own and merged with that, so the
// workers share the left side and its rows keep their order. Rows that are in order already are not sorted.
// What is done with the pairs, and with a right side too large for memory, is the same as in a hash join.

// sortRight lists the right rows key by key, in order, less those that a NULL keeps from matching.
func (j *join) sortRight(keys []*vector.Vector) error {
	order, err := j.r.keyOrder(keys)
	if err != nil {
		return err
	}
	for i, key := range j.keys {
		if !key.NullSafe {
			order = vector.DropNulls(order, keys[i].Nulls)
		}
	}
	if err := j.held.resize(8 * int64(j.right.Len)); err != nil {
		return err
	}
	starts := make([]uint32, 0, len(order)+1)
	for i, row := range order {
		if i%vector.BatchRows == 0 {
			if err := j.r.check(); err != nil {
				return err
			}
		}
		if i == 0 || !vector.SameRow(keys, int(row), keys, int(order[i-1])) {
			starts = append(starts, uint32(i))
		}
	}
	j.index = &hashtable.Index{Rows: order, Starts: append(starts, uint32(len(order)))}
	return nil
}

// keyOrder returns the rows of flat columns in ascending order, NULLs last.
func (r *run) keyOrder(keys []*vector.Vector) ([]uint32, error) {
	n, inOrder := keys[0].Len, 1
	for inOrder < n && compareKeys(keys, inOrder-1, keys, inOrder) <= 0 {
		inOrder++
	}
	if inOrder >= n {
		return vector.Sequence(nil, 0, n), nil
	}
	ascending := make([]sorter.Key, len(keys))
	for i, v := range keys {
		ascending[i].Column = v
	}
	return r.sorted(ascending, n)
}

// compareKeys orders row i of a and row j of b as keyOrder does.
func compareKeys(a []*vector.Vector, i int, b []*vector.Vector, j int) int {
	for c, x := range a {
		xNull, yNull := x.IsNull(i), b[c].IsNull(j)
		order := b2i(xNull) - b2i(yNull)
		if !xNull && !yNull {
			order = vector.Compare(x, i, b[c], j)
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// merger is the memory in which one worker merges its batches.
type merger struct {
	flat      taker
	found     []bool
	rows, ids []uint32
}

// merge returns which left rows have a match, in ascending order, and the number of the key of each.
func (m *merger) merge(j *join, keys []*vector.Vector) (rows, ids []uint32, _ error) {
	left, right, x := m.flat.flatten(keys), columnsAt(&j.right.Batch, j.keyAt), j.index
	order, err := j.r.keyOrder(left)
	if err != nil {
		return nil, nil, err
	}
	m.found, m.ids = vector.Resize(m.found, len(order)), vector.Room(m.ids, len(order))
	at, end := 0, len(x.Starts)-1
	for _, row := range order {
		at, m.found[row] = gallop(at, end, func(key int) int { return compareKeys(left, int(row), right, int(x.Rows[x.Starts[key]])) })
		m.ids[row] = uint32(at)
	}
	m.rows = vector.SelectBools(m.rows, m.found, true)
	vector.Gather(m.ids, m.ids, m.rows) // In place is safe: rows[i] >= i.
	return m.rows, m.ids[:len(m.rows)], nil
}

// gallop is sort.Find from lo up to hi, in steps that double, so that it costs little if the place is near lo.
func gallop(lo, hi int, compare func(int) int) (at int, found bool) {
	for step := 1; lo < hi; step *= 2 {
		last := min(lo+step, hi) - 1
		switch order := compare(last); {
		case order == 0:
			return last, true
		case order < 0:
			at, found = sort.Find(last-lo, func(i int) int { return compare(lo + i) })
			return lo + at, found
		}
		lo = last + 1
	}
	return hi, false
}
