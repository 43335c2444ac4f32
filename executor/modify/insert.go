package modify

import (
	"errors"
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// inserter is an InsertStep while it runs.
type inserter struct {
	*stepRun
	// row is nil if the input is whole rows.
	row   *expr.Projection
	where *expr.Filter
}

func (s *stepRun) insertAll() (err error) {
	in := inserter{stepRun: s}
	if !slices.EqualFunc(s.Insert.Row, s.Insert.Cols, func(e *expr.Expr, id expr.ColID) bool { return e.Op == expr.OpColumn && e.Col == id }) {
		if in.row, err = expr.NewProjection(s.Insert.Row, expr.Scope{Env: s.Env, Input: s.Insert.Cols}); err != nil {
			return err
		}
	}
	if s.Insert.Where != nil {
		if in.where, err = expr.NewFilter(s.Insert.Where, expr.Scope{Env: s.Env, Input: s.Insert.RowCols}); err != nil {
			return err
		}
	}
	if s.Input != nil {
		return s.all(in.insert)
	}
	for {
		rows, err := s.Stream.Next()
		if rows == nil {
			return err
		}
		err = in.insert(rows)
		if bad, ok := errors.AsType[*RowError](err); ok {
			return s.Stream.Locate(bad.Err, bad.Row)
		} else if err != nil {
			return err
		}
	}
}

func (in inserter) insert(rows *vector.Batch) (err error) {
	if in.row != nil {
		if rows, err = in.row.Eval(rows, nil); err != nil {
			return err
		}
	}
	if in.where == nil {
		return in.store(rows)
	}
	passed, err := in.where.Select(rows)
	if err != nil || len(passed) == 0 {
		return err
	}
	err = in.store(take(rows, passed))
	if bad, ok := errors.AsType[*RowError](err); ok {
		bad.Row = int(passed[bad.Row])
	}
	return err
}

func (in inserter) store(rows *vector.Batch) error {
	if len(in.Insert.Arbiters) == 0 {
		rows, err := in.writer.Insert(rows)
		if err != nil {
			return err
		}
		return in.emit(rows)
	}
	rows, err := in.writer.complete(rows)
	if err != nil {
		return err
	}
	// The writer's memory is used again by the updates.
	u := upsert{stepRun: in.stepRun, locked: map[int64]bool{}}
	appendTo(&u.proposed, rows)
	together := max(rows.Len, 1)
	if in.updatesUniqueKey() {
		together = 1 // A row may need a key that the update for an earlier one frees.
	}
	for pending := range slices.Chunk(vector.Sequence(nil, 0, rows.Len), together) {
		for len(pending) > 0 {
			if pending, err = u.round(pending); err != nil {
				return err
			}
		}
	}
	return in.emit(u.done.ordered())
}

func (in *inserter) updatesUniqueKey() bool {
	return slices.ContainsFunc(in.writer.stored.Indexes, func(x table.Index) bool {
		return x.Unique && slices.ContainsFunc(x.Columns, func(c int) bool { return slices.Contains(in.Changed, c) })
	})
}

// upsert is one batch under ON CONFLICT. Its rows are known by their positions in proposed.
type upsert struct {
	*stepRun
	proposed vector.Batch
	done     shuffle
	// locked holds the stored rows that were locked before the latest try, whose keys have therefore stayed.
	locked map[int64]bool
}

// round tries to insert the pending rows, and returns those that need another try: their
// rival had changed by the time it was locked, or was met by an earlier row of the round.
func (u *upsert) round(pending []uint32) (again []uint32, err error) {
	w := u.writer
	conflicts, err := w.insertOrSkip(take(&u.proposed, pending), u.Insert.Arbiters)
	if err != nil {
		return nil, err
	}
	inserted := at(pending, unskipped(len(pending), conflicts))
	u.done.add(take(&u.proposed, inserted), inserted)
	if u.Insert.Upsert == nil || len(conflicts) == 0 {
		return nil, nil
	}
	rivals := make([]int64, len(conflicts))
	for i, c := range conflicts {
		rivals[i] = c.With
	}
	states, err := w.store.LockRows(u.Env.Context(), w.stored, rivals, table.ForNoKeyUpdate, table.Block)
	if err != nil {
		return nil, err
	}
	if slices.Contains(states, table.Written) {
		return nil, errTwice("ON CONFLICT DO UPDATE", "Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
	}
	var numbers []uint32
	rivalOf, met := map[uint32]int64{}, map[int64]bool{}
	for i, c := range conflicts {
		number := pending[c.Row]
		if met[c.With] || states[i] != table.Unchanged && !u.locked[c.With] {
			again = append(again, number)
		} else {
			numbers, rivalOf[number] = append(numbers, number), c.With
		}
		met[c.With], u.locked[c.With] = true, true
	}
	return again, u.update(numbers, rivalOf)
}

// update is DO UPDATE for proposed rows whose rivals are distinct and locked.
func (u *upsert) update(numbers []uint32, rivalOf map[uint32]int64) error {
	rivals := func() []int64 {
		ids := make([]int64, len(numbers))
		for i, number := range numbers {
			ids[i] = rivalOf[number]
		}
		return ids
	}
	if len(numbers) == 0 {
		return nil
	}
	stored, err := u.writer.latest(rivals(), upTo(len(u.proposed.Cols)))
	if err != nil {
		return err
	}
	rows, numbers, err := u.rerun(u.Insert.Upsert, numbers, slices.Concat(stored.Cols, take(&u.proposed, numbers).Cols))
	if err != nil || rows.Len == 0 {
		return err
	}
	if rows, err = u.writer.update(rivals(), rows, u.Changed); err == nil {
		u.done.add(rows, numbers)
	}
	return err
}
