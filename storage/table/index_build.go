package table

import (
	"bytes"
	"context"
	"slices"

	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table/kv"
)

// An index is built from sorted runs of up to this size, which Pebble merges.
const buildRunBytes = 32 << 20

// indexOrigin is the state.version that an index was built from. partial says that the transaction had replaced or deleted some of its rows.
type indexOrigin struct {
	version uint64
	partial bool
}

// BuildIndex fills a new index from the latest rows. The caller holds at least a Share lock.
// A duplicate in a unique index is a *Conflict.
func (s *Statement) BuildIndex(ctx context.Context, t *Table, index int) error {
	tx, x := s.tx, &t.Indexes[index]
	st, err := s.beginWrite(ctx, t, nil)
	if err != nil {
		return err
	}
	v, err := s.Latest(t)
	if err != nil {
		return err
	}
	prefix := indexPrefix(t.ID, x.ID)
	tx.created = append(tx.created, prefix)
	if err := tx.reserve(prefix); err != nil {
		return err
	}
	st.mu.Lock()
	if st.builtAt == nil {
		st.builtAt = make(map[uint32]indexOrigin)
	}
	st.builtAt[x.ID] = indexOrigin{v.layers.base.version, v.layers.own != nil && v.layers.own.hidden.Len() > 0}
	st.mu.Unlock()

	var entries Keys
	memory := allowance{budget: tx.db.budget}
	defer memory.release()
	err = v.eachEntry(ctx, x, func(entry []byte, kind KeyKind) error {
		// The lists of entries double as they grow. The budget is asked now and then.
		if entries.Add(entry, kind); len(entries.data) < buildRunBytes && (entries.Len()%256 != 0 || memory.covers(2*int64(len(entries.data)))) {
			return nil
		}
		return loadRun(tx.db.kv, &entries)
	})
	if err == nil {
		err = loadRun(tx.db.kv, &entries)
	}
	if err == nil && x.Unique {
		err = findDuplicate(ctx, tx.db.kv, prefix, index)
	}
	return blame(t, err)
}

// loadRun sorts and stores entries, and empties the list.
func loadRun(store *kv.Store, entries *Keys) error {
	defer entries.Reset()
	order := vector.Sequence(nil, 0, entries.Len())
	slices.SortFunc(order, func(a, b uint32) int {
		return bytes.Compare(entries.at(int(a))[indexPrefixLen:], entries.at(int(b))[indexPrefixLen:])
	})
	return store.Load(len(entries.data), func(yield func(key, value []byte) bool) {
		for _, i := range order {
			if !yield(entries.at(int(i)), entryValue(entries.kinds[i])) {
				return
			}
		}
	})
}

func findDuplicate(ctx context.Context, store *kv.Store, prefix []byte, index int) error {
	var previous []byte
	seen := 0
	return store.Scan(prefix, func(suffix, value []byte) error {
		key, id := splitSuffix(suffix)
		if seen > 0 && len(value) == 0 && bytes.Equal(key, previous) {
			return &Conflict{Row: -1, Index: index, With: id}
		}
		previous = append(previous[:0], key...)
		if seen++; seen%vector.BatchRows == 0 {
			return ctx.Err()
		}
		return nil
	})
}

// eachEntry computes the entries that an index has for the view's rows. visit must not keep its argument.
func (v *View) eachEntry(ctx context.Context, x *Index, visit func(entry []byte, kind KeyKind) error) error {
	prefix := indexPrefix(v.table.ID, x.ID)
	var keys Keys
	var entry []byte
	return v.eachBatch(ctx, append(slices.Clip(x.Columns), storage.RowID), func(rows *vector.Batch) error {
		n := len(x.Columns)
		if err := x.keysOf(&vector.Batch{Len: rows.Len, Cols: rows.Cols[:n]}, &keys); err != nil {
			return err
		}
		for i, id := range rows.Cols[n].Words {
			if keys.kinds[i] != Excluded {
				entry = appendEntry(entry[:0], prefix, keys.at(i), id)
				if err := visit(entry, keys.kinds[i]); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// eachBatch scans columns of the view.
func (v *View) eachBatch(ctx context.Context, columns []int, visit func(*vector.Batch) error) error {
	units, err := v.Units(ctx)
	if err != nil {
		return err
	}
	r := v.NewReader(columns)
	defer r.Close()
	rows := &vector.Batch{Cols: make([]*vector.Vector, len(columns))}
	for _, u := range units {
		if err := r.Open(ctx, u); err != nil {
			return err
		}
		for start := 0; start < u.Rows(); start += vector.BatchRows {
			n := min(vector.BatchRows, u.Rows()-start)
			live, err := r.Live(start, n)
			for slot := 0; slot < len(columns) && err == nil; slot++ {
				rows.Cols[slot], err = r.Read(slot, start, n, live)
			}
			if err != nil {
				return err
			}
			rows.Len = rows.Cols[0].Len
			if err := visit(rows); err != nil {
				return err
			}
		}
	}
	return nil
}
