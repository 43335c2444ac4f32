package ddl

import (
	"context"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table"
)

// producer hands rows to visit.
type producer func(visit func(*vector.Batch) error) error

func (d *command) rowsOf(q *plan.Query) producer {
	return func(visit func(*vector.Batch) error) error {
		if err := d.stmt.Begin(); err != nil {
			return err
		}
		return d.host.Query(q, d.args, visit)
	}
}

// bindText binds a query that this package has written.
func (d *command) bindText(sql string, tables binder.Catalog) (*plan.Query, error) {
	node, err := parseQuery(sql)
	if err != nil {
		return nil, err
	}
	q, err := binder.Bind(d.ctx, node, binder.Options{Catalog: tables, Env: d.host})
	return q, unplaced(err)
}

// open returns the store's statement, and a stored relation as the store knows it.
func (d *command) open(r *catalog.Relation) (*table.Statement, *table.Table, error) {
	stored, err := d.stmt.Catalog().Descriptor(r)
	if err != nil {
		return nil, nil, err
	}
	store, err := d.stmt.Store()
	return store, stored, err
}

// latest returns all of a locked table's rows, even those that the transaction's snapshot is too old for.
func (d *command) latest(r *catalog.Relation) (*table.View, error) {
	store, stored, err := d.open(r)
	if err != nil {
		return nil, err
	}
	return store.Latest(stored)
}

// onlyTable is a binder.Catalog in which every name means one source.
type onlyTable struct {
	binder.Catalog
	source storage.Source
}

func (c onlyTable) Table(_ context.Context, _, name string) (*catalog.Table, error) {
	return &catalog.Table{Name: name, Source: c.source}, nil
}

func positions(r *catalog.Relation) []int {
	all := make([]int, len(r.Columns))
	for i := range all {
		all[i] = i
	}
	return all
}

// fill writes rows to the draft's storage, which is new. It checks nothing, and leaves the indexes to be built.
func (t *draft) fill(rows producer) (n int64, err error) {
	store, stored, err := t.open(&catalog.Relation{Header: t.Header, Columns: t.Columns, Storage: t.Storage})
	if err != nil {
		return 0, err
	}
	err = rows(func(batch *vector.Batch) error {
		n += int64(batch.Len)
		_, err := store.Insert(t.ctx, stored, batch)
		return err
	})
	if err != nil {
		return 0, err
	}
	return n, t.endStep()
}

// newStorage gives a relation, which is locked against all others, no rows.
func (t *draft) newStorage() (err error) {
	t.tx.Drop(t.Storage)
	return t.createStorage()
}

func (t *draft) createStorage() (err error) {
	for _, c := range t.Columns {
		c.Missing = nil
	}
	t.Storage, err = t.tx.Create(t.Temporary)
	return err
}

// replaceRows is newStorage with other rows, which may come from the old ones.
func (t *draft) replaceRows(rows producer) (int64, error) {
	old := t.Storage
	if err := t.createStorage(); err != nil {
		return 0, err
	}
	n, err := t.fill(rows)
	if err != nil {
		return 0, err
	}
	t.tx.Drop(old)
	t.tx.MarkMoved(t.Storage)
	for _, x := range t.Indexes {
		t.build(x)
	}
	return n, nil
}

// rewrite computes every row anew. values has an expression on the old row for each column that does not keep its value.
func (t *draft) rewrite(values map[catalog.ColumnID]*expr.Expr) error {
	var scope []expr.ColID
	for i := range t.old.Columns {
		scope = append(scope, expr.ColID(i+1))
	}
	exprs := make([]*expr.Expr, len(t.Columns))
	for i, c := range t.Columns {
		if exprs[i] = values[c.ID]; exprs[i] == nil {
			exprs[i] = expr.Column(scope[t.old.Position(c.ID)], c.Type)
		}
	}
	projection, err := expr.NewProjection(exprs, expr.Scope{Env: t.host, Input: scope})
	if err != nil {
		return err
	}
	view, err := t.latest(t.old)
	if err != nil {
		return err
	}
	_, err = t.replaceRows(func(visit func(*vector.Batch) error) error {
		return modify.Scan(t.ctx, view, positions(t.old), func(old *vector.Batch) error {
			rows, err := projection.Eval(old, nil)
			if err != nil {
				return err
			}
			return visit(rows)
		})
	})
	return err
}

// deleteRows deletes all rows of a relation that no one else is writing, and that nothing refers to.
func (d *command) deleteRows(r *catalog.Relation) error {
	store, stored, err := d.open(r)
	if err != nil {
		return err
	}
	view, err := store.Latest(stored)
	if err != nil {
		return err
	}
	err = modify.Scan(d.ctx, view, []int{storage.RowID}, func(rows *vector.Batch) error {
		ids := rows.Cols[0].Words[:rows.Len]
		if _, err := store.Claim(d.ctx, stored, ids, table.ForUpdate); err != nil {
			return err
		}
		return store.Delete(d.ctx, stored, ids)
	})
	if err != nil {
		return err
	}
	return d.endStep()
}

func (d *command) insertRows(r *catalog.Relation, rows producer) error {
	writes := &modify.Command{Statement: d.stmt, Env: d.host}
	w, err := writes.Writer(r)
	if err != nil {
		return err
	}
	err = rows(func(batch *vector.Batch) error {
		_, err := w.Insert(batch)
		return err
	})
	if err != nil {
		return err
	}
	return writes.Finish()
}
