package modify

import (
	"slices"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table"
)

// act carries CASCADE, SET NULL or SET DEFAULT to the rows that refer to an event's values.
func (l *link) act(e *keyEvent) error {
	c := l.command
	keys, err := l.parent.comparable(c.Env, &e.values)
	if err != nil {
		return err
	}
	deletes, mode := e.change == deleted && e.action() == catalog.Cascade, table.ForNoKeyUpdate
	if deletes {
		mode = table.ForUpdate
	}
	m, err := l.lock(&l.child, keys, true, mode)
	if err != nil || len(m.ids) == 0 {
		return err
	}
	w, err := c.writerIn(l.store, l.child.relation)
	if err != nil {
		return err
	}
	m = m.distinct()
	for lo := 0; lo < len(m.ids) && err == nil; lo += vector.BatchRows {
		hi := min(lo+vector.BatchRows, len(m.ids))
		if deletes {
			err = w.delete(m.ids[lo:hi])
		} else {
			err = l.repoint(w, e, matches{m.ids[lo:hi], m.keys[lo:hi]})
		}
	}
	if err != nil || e.action() != catalog.SetDefault {
		return err
	}
	// A default that equals the lost value changes no row, and so has not been checked.
	return l.checkLost(&e.values, catalog.NoAction)
}

// distinct returns each row once, in the order of ids.
func (m matches) distinct() matches {
	order := vector.Sequence(nil, 0, len(m.ids))
	slices.SortStableFunc(order, func(a, b uint32) int { return int(m.ids[a] - m.ids[b]) })
	order = slices.CompactFunc(order, func(a, b uint32) bool { return m.ids[a] == m.ids[b] })
	return matches{at(m.ids, order), at(m.keys, order)}
}

// repoint gives referencing rows the values that the action calls for.
func (l *link) repoint(w *Writer, e *keyEvent, m matches) error {
	r, changed := l.child.relation, l.child.columns
	if only := l.key.References.SetColumns; e.change == deleted && len(only) > 0 {
		changed = r.Positions(only)
	}
	old, err := w.latest(m.ids, upTo(len(r.Columns)))
	if err != nil {
		return err
	}
	values, err := l.newValues(e, changed, m.keys)
	if err != nil {
		return err
	}
	for i, position := range changed {
		old.Cols[position] = values.Cols[i]
	}
	_, err = w.update(m.ids, old, changed)
	return err
}

// newValues returns the changed columns of the rows that refer to the given ones of an event's values.
func (l *link) newValues(e *keyEvent, changed []int, keys []uint32) (*vector.Batch, error) {
	r, env := l.child.relation, l.command.Env
	columnTypes, exprs := make([]types.Type, len(changed)), make([]*expr.Expr, len(changed))
	for i, position := range changed {
		column := r.Columns[position]
		columnTypes[i], exprs[i] = column.Type, expr.Const(column.Type, types.Null)
		if e.action() == catalog.SetDefault && column.Default != "" {
			var err error
			if exprs[i], err = bindStored(env, r, column.Default, column.Type); err != nil {
				return nil, err
			}
		}
	}
	if e.action() == catalog.Cascade {
		return convert(env, gather(&e.replacements, keys), columnTypes)
	}
	p, err := expr.NewProjection(exprs, expr.Scope{Env: env})
	if err != nil {
		return nil, err
	}
	return p.Eval(&vector.Batch{Len: len(keys)}, nil)
}
