package modify

import (
	"errors"
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// This file tests a table's latest rows against a rule that DDL has just stored.

func (w *Writer) scan(columns []int, visit func(*vector.Batch) error) error {
	view, err := w.store.Latest(w.stored)
	if err != nil {
		return err
	}
	return Scan(w.command.Env.Context(), view, columns, visit)
}

// ValidateNotNull fails if a column has a NULL.
func (w *Writer) ValidateNotNull(id catalog.ColumnID) error {
	r := w.relation
	return w.scan([]int{r.Position(id)}, func(rows *vector.Batch) error {
		if !slices.Contains(rows.Cols[0].Nulls, true) {
			return nil
		}
		e := w.command.violation(pgerror.NotNullViolation, r, "", `column "%s" of relation "%s" contains null values`, r.Column(id).Name, r.Name)
		e.Column = r.Column(id).Name
		return e
	})
}

// Validate fails if a row breaks one of the table's check constraints or foreign keys.
func (w *Writer) Validate(c *catalog.Constraint) error {
	if c.Kind == catalog.ForeignKey {
		return w.validateForeignKey(c)
	}
	r, env := w.relation, w.command.Env
	condition, err := bindStored(env, r, c.Check, types.Bool)
	if err != nil {
		return err
	}
	var columns []int
	for id := range condition.Columns().All() {
		columns = append(columns, int(id)-1)
	}
	p, err := expr.NewProjection([]*expr.Expr{condition}, expr.Scope{Env: env, Input: columnIDs(columns)})
	if err != nil {
		return err
	}
	return w.scan(columns, func(rows *vector.Batch) error {
		verdict, err := p.Eval(rows, nil)
		if err != nil || firstFalse(verdict.Cols[0]) == rows.Len {
			return err
		}
		return w.command.violation(pgerror.CheckViolation, r, c.Name, `check constraint "%s" of relation "%s" is violated by some row`, c.Name, r.Name)
	})
}

// validateForeignKey locks no rows, since the caller keeps writers away from both tables.
func (w *Writer) validateForeignKey(key *catalog.Constraint) error {
	env := w.command.Env
	l, err := w.command.link(w.store, key, table.RowShare)
	if l == nil {
		return err
	}
	return w.scan(l.child.columns, func(rows *vector.Batch) error {
		values, err := w.command.referring(key, rows)
		if err != nil || values.Len == 0 {
			return err
		}
		keys, err := l.child.comparable(env, values)
		if err != nil {
			return err
		}
		parents, err := w.store.Latest(l.parent.stored)
		if err != nil {
			return err
		}
		m, err := l.parent.find(env, parents, keys, false)
		if row := slices.Index(m.found(values.Len), false); err == nil && row >= 0 {
			return l.missingError(values, row)
		}
		return err
	})
}

// BuildIndex fills one of the table's indexes. The caller holds at least a Share lock.
func (w *Writer) BuildIndex(x *catalog.Index) error {
	err := w.store.BuildIndex(w.command.Env.Context(), w.stored, w.relation.IndexPosition(x.OID))
	conflict, ok := errors.AsType[*table.Conflict](err)
	if !ok {
		return err
	}
	row, err := w.latest([]int64{conflict.With}, upTo(len(w.relation.Columns)))
	if err != nil {
		return err
	}
	key, err := w.indexKey(x, row, 0)
	if err != nil {
		return err
	}
	return w.command.violation(pgerror.UniqueViolation, w.relation, x.Name, `could not create unique index "%s"`, x.Name).
		WithDetail("Key %s is duplicated.", key)
}
