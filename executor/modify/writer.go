// Package modify is the write path. A bound statement that writes or locks rows comes in, or
// batches of rows for a table; checked rows go to the store. It runs on the session's goroutine,
// where it may wait for locks, and leaves the reading to the executor.
//
// Read writer.go for how rows are checked and stored, foreign.go for foreign keys, and run.go for statements.
package modify

import (
	"errors"
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// Command is the writes of one SQL command, to any tables. Finish ends it.
type Command struct {
	Statement *catalog.Statement
	// Env gives the context too.
	Env function.Env
	// Deferred takes the checks that wait for the end of the transaction. If it is nil, none waits.
	Deferred *Deferred

	// pending is what foreign keys ask for once all rows are written.
	pending []*keyEvent
}

// Writer checks rows and writes them to one table. A row is a value for each column, of the column's type.
type Writer struct {
	command  *Command
	relation *catalog.Relation
	stored   *table.Table
	store    *table.Statement
	rules    *rowRules

	generated, checks *expr.Projection
	row               vector.Batch
	// outgoing and incoming are the foreign keys from the table and to it.
	outgoing, incoming []*catalog.Constraint
}

// Writer returns a writer for a table or a materialized view from a catalog snapshot, which the caller has locked.
func (c *Command) Writer(r *catalog.Relation) (*Writer, error) {
	store, err := c.Statement.Store()
	if err != nil {
		return nil, err
	}
	return c.writerIn(store, r)
}

func (c *Command) writerIn(store *table.Statement, r *catalog.Relation) (_ *Writer, err error) {
	w := &Writer{command: c, relation: r, store: store}
	if w.stored, err = c.Statement.Catalog().Descriptor(r); err != nil {
		return nil, err
	}
	if w.rules, err = rulesOf(r, c.Env); err != nil {
		return nil, err
	}
	if w.generated, err = w.compile(w.rules.generated); err != nil {
		return nil, err
	}
	w.outgoing = w.rules.foreignKeys
	if slices.ContainsFunc(r.Indexes, func(x *catalog.Index) bool { return x.Unique }) {
		w.incoming = c.Statement.Snapshot().ForeignKeysTo(r.OID)
	}
	w.checks, err = w.compile(w.rules.conditions)
	return w, err
}

// compile returns what evaluates expressions on the table's rows, or nil if there are none.
func (w *Writer) compile(exprs []*expr.Expr) (*expr.Projection, error) {
	if len(exprs) == 0 {
		return nil, nil
	}
	return expr.NewProjection(exprs, expr.Scope{Env: w.command.Env, Input: w.rules.ids})
}

// WithoutForeignKeys is for rewriting a table, whose keys are validated afterwards if at all.
func (w *Writer) WithoutForeignKeys() *Writer {
	w.outgoing, w.incoming = nil, nil
	return w
}

// RowError is the failure of one row of a batch.
type RowError struct {
	Row int
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// Insert adds rows. It computes generated columns, whatever they hold, and returns the rows
// as they were stored, which are valid until the writer's next call.
func (w *Writer) Insert(rows *vector.Batch) (*vector.Batch, error) {
	rows, err := w.complete(rows)
	if err != nil {
		return nil, err
	}
	_, err = w.insertOrSkip(rows, nil)
	return rows, err
}

// insertOrSkip adds complete rows, but for those that conflict in one of the arbiter indexes.
func (w *Writer) insertOrSkip(rows *vector.Batch, arbiters []int) ([]table.Conflict, error) {
	_, skipped, err := w.store.InsertOrSkip(w.command.Env.Context(), w.stored, rows, arbiters)
	if err != nil {
		return nil, w.worded(err, rows)
	}
	for _, key := range w.outgoing {
		values := pick(rows, w.relation.Positions(key.Columns))
		if len(skipped) > 0 {
			values = take(values, unskipped(rows.Len, skipped))
		}
		if err := w.referenced(key, values); err != nil {
			return nil, err
		}
	}
	return skipped, nil
}

func unskipped(n int, skipped []table.Conflict) []uint32 {
	gone := make([]uint32, len(skipped))
	for i, c := range skipped {
		gone[i] = uint32(c.Row)
	}
	return vector.Without(vector.Sequence(nil, 0, n), gone)
}

// update replaces distinct, locked rows, in which only the changed columns differ. It returns what Insert does.
func (w *Writer) update(ids []int64, rows *vector.Batch, changed []int) (*vector.Batch, error) {
	rows, err := w.complete(rows)
	if err != nil {
		return nil, err
	}
	if len(w.rules.generatedAt) > 0 {
		changed = slices.Concat(changed, w.rules.generatedAt)
	}
	gained, err := w.beforeUpdate(ids, rows, changed)
	if err != nil {
		return nil, err
	}
	if err := w.store.Update(w.command.Env.Context(), w.stored, ids, rows, changed); err != nil {
		return nil, w.worded(err, rows)
	}
	for i, values := range gained {
		if err := w.referenced(w.outgoing[i], values); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// delete removes distinct, locked rows.
func (w *Writer) delete(ids []int64) error {
	if err := w.beforeDelete(ids); err != nil {
		return err
	}
	return w.store.Delete(w.command.Env.Context(), w.stored, ids)
}

// latest returns columns of locked rows as they are now.
func (w *Writer) latest(ids []int64, columns []int) (*vector.Batch, error) {
	view, err := w.store.Latest(w.stored)
	if err != nil {
		return nil, err
	}
	return view.Fetch(ids, columns)
}

// complete computes the generated columns of rows, and checks NOT NULL and CHECK.
func (w *Writer) complete(rows *vector.Batch) (*vector.Batch, error) {
	if w.generated != nil {
		values, err := w.generated.Eval(rows, nil)
		if err != nil {
			return nil, err
		}
		w.row = vector.Batch{Len: rows.Len, Cols: append(w.row.Cols[:0], rows.Cols...)}
		for i, position := range w.rules.generatedAt {
			w.row.Cols[position] = values.Cols[i]
		}
		rows = &w.row
	}
	return rows, w.check(rows)
}

// check reports the first row that breaks a rule, by the first rule that it breaks.
func (w *Writer) check(rows *vector.Batch) error {
	var broken error
	end := rows.Len
	for i, c := range w.relation.Columns {
		if nulls := rows.Cols[i].Nulls; c.NotNull && nulls != nil {
			if row := slices.Index(nulls[:end], true); row >= 0 {
				end, broken = row, w.nullError(c, rows, row)
			}
		}
	}
	if w.checks != nil && end > 0 {
		var before []uint32
		if end < rows.Len {
			before = vector.Sequence(nil, 0, end)
		}
		verdicts, err := w.checks.Eval(rows, before)
		if err != nil {
			return err
		}
		for i, verdict := range verdicts.Cols {
			if row := firstFalse(verdict); row < min(end, verdict.Len) {
				end, broken = row, w.checkError(w.rules.checks[i], rows, row)
			}
		}
	}
	if broken != nil {
		return &RowError{end, broken}
	}
	return nil
}

// firstFalse returns the first row of a boolean vector that is false, or its length.
func firstFalse(v *vector.Vector) int {
	v = v.Flat(new(vector.Vector))
	for i, word := range v.Words {
		if word == 0 && !v.IsNull(i) {
			return i
		}
	}
	return v.Len
}

// worded turns the store's report of a duplicate key in rows into PostgreSQL's.
func (w *Writer) worded(err error, rows *vector.Batch) error {
	conflict, ok := errors.AsType[*table.Conflict](err)
	if !ok {
		return err
	}
	return &RowError{conflict.Row, w.duplicateError(w.relation.Indexes[conflict.Index], rows, conflict.Row)}
}
