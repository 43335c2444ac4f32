package table

import (
	"context"
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table/segment"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// beginWrite checks that rows, which is nil for a delete, can be written, and returns the loaded table.
func (s *Statement) beginWrite(ctx context.Context, t *Table, rows *vector.Batch) (*store, error) {
	db := s.tx.db
	if s.tx.ended {
		return nil, errEnded
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := db.kv.Err(); err != nil {
		return nil, err
	}
	if rows != nil {
		if len(rows.Cols) != len(t.Columns) {
			return nil, pgerror.Internal("%d vectors for the %d columns of %q", len(rows.Cols), len(t.Columns), t.Name)
		}
		size := 0
		for i, v := range rows.Cols {
			if v.Len != rows.Len || v.Type.Layout() != t.Columns[i].Type.Layout() {
				return nil, pgerror.Internal("a vector does not fit column %q of %q", t.Columns[i].Name, t.Name)
			}
			size += segment.RawSize(v)
		}
		if err := db.kv.CheckSpace(min(size, db.limits.directBytes)); err != nil {
			return nil, err
		}
	}
	st := db.store(t.ID)
	_, err := s.layers(st)
	return st, blame(t, err)
}

// Insert copies rows, which has a vector for each column, into t and its indexes. The rows get
// consecutive ids from first. A duplicate key waits for its writer to end, then fails with a *Conflict.
func (s *Statement) Insert(ctx context.Context, t *Table, rows *vector.Batch) (first int64, err error) {
	first, _, err = s.InsertOrSkip(ctx, t, rows, nil)
	return first, err
}

// InsertOrSkip is Insert, but leaves out and reports, in order, the rows that conflict in one of the
// arbiter indexes, with a stored row or an earlier one of the batch. Their ids stay unused. Under
// RepeatableRead, a conflict with a row that the snapshot cannot see is 40001.
func (s *Statement) InsertOrSkip(ctx context.Context, t *Table, rows *vector.Batch, arbiters []int) (first int64, skipped []Conflict, err error) {
	tx := s.tx
	st, err := s.beginWrite(ctx, t, rows)
	if err != nil || rows.Len == 0 {
		return 0, nil, err
	}
	if first, err = tx.db.newRows(st, rows.Len); err != nil {
		return 0, nil, err
	}
	ids := make([]int64, rows.Len)
	for i := range ids {
		ids[i] = first + int64(i)
	}
	if err := tx.lockAll(ctx, t.ID, ids, writing); err != nil {
		return 0, nil, err
	}
	w := indexWriter{statement: s, store: st, table: t, ids: ids, arbiters: arbiters}
	if skipped, err = w.insert(ctx, rows); err != nil {
		return 0, nil, blame(t, err)
	}
	var kept []uint32
	if len(skipped) > 0 {
		ids, kept = without(ids, skipped)
	}
	if len(ids) == 0 {
		return first, skipped, nil
	}
	b, err := tx.bufferFor(st, t)
	if err != nil {
		return 0, nil, err
	}
	b.inserted.Add(b.edit, ids...)
	s.noteWritten(t, ids)
	tx.change(st, t).written += int64(len(ids))
	return first, skipped, b.segments.add(ids, rows.Cols, kept)
}

// without returns the ids and positions of the rows that are not skipped.
func without(ids []int64, skipped []Conflict) (rest []int64, rows []uint32) {
	for i, id := range ids {
		if len(skipped) > 0 && skipped[0].Row == i {
			skipped = skipped[1:]
		} else {
			rest, rows = append(rest, id), append(rows, uint32(i))
		}
	}
	return rest, rows
}

// Update replaces distinct, claimed rows with rows, which has a vector for each column. Only the
// columns in changed may differ; nil means any. Duplicate keys fail as in Insert, checked row by row.
func (s *Statement) Update(ctx context.Context, t *Table, ids []int64, rows *vector.Batch, changed []int) error {
	tx := s.tx
	st, err := s.beginWrite(ctx, t, rows)
	if err != nil || len(ids) == 0 {
		return err
	}
	places, err := s.take(ctx, st, t, ids, ForNoKeyUpdate)
	if err != nil {
		return err
	}
	w := indexWriter{statement: s, store: st, table: t, ids: ids}
	if err := w.update(ctx, places, rows, changed); err != nil {
		return blame(t, err)
	}
	b, err := tx.bufferFor(st, t)
	if err != nil {
		return err
	}
	s.remove(st, t, ids).stale += w.moved
	b.updated.Add(b.edit, ids...)
	return b.segments.add(ids, rows.Cols, nil)
}

// Delete removes distinct, claimed rows.
func (s *Statement) Delete(ctx context.Context, t *Table, ids []int64) error {
	st, err := s.beginWrite(ctx, t, nil)
	if err != nil || len(ids) == 0 {
		return err
	}
	if _, err := s.take(ctx, st, t, ids, ForUpdate); err != nil {
		return err
	}
	s.remove(st, t, ids).stale += int64(len(ids) * len(t.Indexes))
	return nil
}

// take makes sure that rows are locked, distinct and there, so that no slip of the caller's damages a table.
func (s *Statement) take(ctx context.Context, st *store, t *Table, ids []int64, mode RowMode) ([]place, error) {
	tx := s.tx
	if err := tx.lockAll(ctx, t.ID, ids, mode.lock()); err != nil {
		return nil, err
	}
	if err := tx.lockAll(ctx, t.ID, ids, writing); err != nil {
		return nil, err
	}
	if err := tx.flushIfHolds(t.ID, ids, new(trie.Set)); err != nil {
		return nil, err
	}
	sorted := ids
	if !slices.IsSorted(ids) {
		sorted = slices.Sorted(slices.Values(ids))
	}
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return nil, pgerror.Internal("row %d of %q is written twice at once", sorted[i], t.Name)
		}
	}
	now, err := tx.latest(st)
	if err != nil {
		return nil, err
	}
	return now.locateAll(t, ids)
}

func (l layers) locateAll(t *Table, ids []int64) ([]place, error) {
	places := make([]place, len(ids))
	for i, id := range ids {
		if places[i] = l.locate(id); !places[i].exists() {
			return nil, pgerror.Internal("row %d of %q does not exist", id, t.Name)
		}
	}
	return places, nil
}

// remove takes the present versions of rows out of the transaction's sight.
func (s *Statement) remove(st *store, t *Table, ids []int64) *changes {
	s.noteWritten(t, ids)
	ch := s.tx.change(st, t)
	ch.written += int64(len(ids))
	for len(ids) > 0 {
		w, mask, n := trie.LeadingWord(ids)
		var own uint64
		for _, id := range ids[:n] {
			if ch.rows.locate(id).exists() {
				own |= 1 << (id & 63)
			}
		}
		ch.rows.dropRuns(ch.edit, ch.rows.removeWord(ch.edit, w, own, nil), nil)
		ch.hidden.AddWord(ch.edit, w, mask&^own)
		ids = ids[n:]
	}
	return ch
}
