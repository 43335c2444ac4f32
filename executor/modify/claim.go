package modify

import (
	"bytes"
	"math"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// lockAll is FOR UPDATE. It locks no row beyond those that a LIMIT needs.
func (s *stepRun) lockAll() error {
	wanted, err := s.enough()
	if err != nil || wanted == 0 {
		return err
	}
	return s.each(s.Input, func(rows *vector.Batch) (bool, error) {
		for lo := 0; lo < rows.Len && s.count < wanted; {
			hi := lo + int(min(int64(rows.Len-lo), wanted-s.count))
			locked, err := s.claim(slice(rows, lo, hi))
			if err == nil {
				err = s.emit(locked)
			}
			if err != nil {
				return false, err
			}
			lo = hi
		}
		return s.count < wanted, nil
	})
}

// enough returns LIMIT plus OFFSET. A negative one is left for the query's own Limit to refuse.
func (s *stepRun) enough() (int64, error) {
	if s.Enough == nil {
		return math.MaxInt64, nil
	}
	bounds, err := s.collect(s.Enough)
	if err != nil || bounds.Cols[0].IsNull(0) {
		return math.MaxInt64, err
	}
	count, offset := bounds.Cols[0].Value(0).Word, max(bounds.Cols[1].Value(0).Word, 0)
	if count <= 0 {
		return 0, nil
	}
	return count + min(offset, math.MaxInt64-count), nil
}

// claim locks the stored rows that input rows came from, and returns those that still
// qualify. A row that another transaction has changed is computed again from its new version.
func (s *stepRun) claim(rows *vector.Batch) (*vector.Batch, error) {
	states := make([]table.RowState, rows.Len)
	for target := range s.Targets {
		if err := s.lockTarget(rows, target, states); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(states, func(state table.RowState) bool { return state != table.Unchanged }) {
		return rows, nil
	}
	having := func(state table.RowState) []uint32 {
		return where(rows.Len, func(i int) bool { return states[i] == state })
	}
	if s.Kind == plan.MergeStep && slices.Contains(states, table.Written) {
		return nil, errTwice("MERGE", "Ensure that not more than one source row matches any one target row.")
	}
	var result shuffle
	unchanged := having(table.Unchanged)
	result.add(take(leading(rows, s.Width+len(s.Targets)), unchanged), unchanged)
	err := s.recheck(&result, rows, having(table.Updated), false)
	if err == nil && s.Kind == plan.MergeStep {
		err = s.recheck(&result, rows, having(table.Deleted), true)
	}
	return result.ordered(), err
}

// lockTarget locks one table's rows for the input rows that are still there, and notes what has become of them.
func (s *stepRun) lockTarget(rows *vector.Batch, target int, states []table.RowState) error {
	store, err := s.Statement.Store()
	if err != nil {
		return err
	}
	t, column := s.Targets[target], rows.Cols[s.Width+target]
	open := where(rows.Len, func(i int) bool { return states[i] <= table.Updated && !column.IsNull(i) })
	ids := at(words(column), open)
	var found []table.RowState
	if s.Writes() {
		found, err = store.Claim(s.Env.Context(), t.Table.Stored, ids, t.Mode)
	} else {
		found, err = store.LockRows(s.Env.Context(), t.Table.Stored, ids, t.Mode, t.Wait)
	}
	for i := 0; i < len(found) && err == nil; i++ {
		if found[i] == table.Updated && t.Mode == table.ForKeyShare {
			found[i], err = s.keyState(store, t.Table.Stored, ids[i:i+1])
		}
		states[open[i]] = max(states[open[i]], found[i])
	}
	return err
}

// keyState says whether an update has changed a row as far as FOR KEY SHARE cares.
func (s *stepRun) keyState(store *table.Statement, t *table.Table, id []int64) (table.RowState, error) {
	var columns []int
	for _, x := range t.Indexes {
		if x.Unique && x.Keys == nil {
			columns = append(columns, x.Columns...)
		}
	}
	latest, err := store.Latest(t)
	if err != nil {
		return 0, err
	}
	var keys [2][]byte
	for i, view := range []*table.View{store.View(t), latest} {
		row, err := view.Fetch(id, columns)
		if err != nil {
			return 0, err
		}
		keys[i] = appendKey(nil, row, 0)
	}
	if bytes.Equal(keys[0], keys[1]) {
		return table.Unchanged, nil
	}
	// A stronger lock fails under REPEATABLE READ, as this one must.
	_, err = store.LockRows(s.Env.Context(), t, id, table.ForShare, table.SkipLocked)
	return table.Updated, err
}

// recheck adds to result what the numbered input rows come to with the latest versions of their stored rows, or without those.
func (s *stepRun) recheck(result *shuffle, rows *vector.Batch, numbers []uint32, gone bool) (err error) {
	if len(numbers) == 0 {
		return nil
	}
	rows = take(rows, numbers)
	columns := make([]*vector.Vector, len(s.Recheck.Sources))
	for i, source := range s.Recheck.Sources {
		if source.Target < 0 {
			columns[i] = rows.Cols[source.Position]
		} else if columns[i], err = s.latestColumn(rows, source, gone); err != nil {
			return err
		}
	}
	again, numbers, err := s.rerun(&s.Recheck.Rerun, numbers, columns)
	if err == nil {
		result.add(again, numbers)
	}
	return err
}

func (s *stepRun) latestColumn(rows *vector.Batch, source plan.RecheckSource, gone bool) (*vector.Vector, error) {
	t := s.Targets[source.Target].Table.Stored
	if gone {
		nulls, columnType := new(vector.Vector), types.Int8
		if source.Position >= 0 {
			columnType = t.Columns[source.Position].Type
		}
		nulls.Fill(columnType, types.Null, rows.Len)
		return nulls, nil
	}
	store, err := s.Statement.Store()
	if err != nil {
		return nil, err
	}
	view, err := store.Latest(t)
	if err != nil {
		return nil, err
	}
	fetched, err := view.Fetch(s.ids(rows, source.Target), []int{source.Position})
	if err != nil {
		return nil, err
	}
	return fetched.Cols[0], nil
}
