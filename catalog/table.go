package catalog

import (
	"context"
	"strings"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
	"github.com/winnowdb/winnow/storage/table"
)

// Table is a relation as one statement sees it.
type Table struct {
	// OID is 0 for the result of a function such as read_parquet.
	OID    uint32
	Schema string
	Name   string
	// Source holds the columns and the rows. It is nil for a view, which the binder expands.
	// That of a foreign table has its files' columns, which the binder matches by name.
	Source storage.Source
	// Relation is nil if OID is 0.
	Relation *Relation
	// Stored describes the table to the store. It is nil unless the rows are there.
	Stored *table.Table

	statement *Statement
}

// View returns the rows of a Stored table, once its statement has begun.
func (t *Table) View() *table.View { return t.statement.store.View(t.Stored) }

// Open returns a relation that the view t reads, or nil if its file is gone.
func (t *Table) Open(ctx context.Context, use *Use) (*Table, error) {
	r, err := t.statement.used(ctx, use)
	if r == nil {
		return nil, err
	}
	if err := t.Rights().Check(r, Select); err != nil {
		return nil, err
	}
	return t.statement.Table(ctx, r)
}

// Rights returns those with which the view t reads: its owner's, unless it has the option security_invoker.
func (t *Table) Rights() Rights {
	for _, option := range t.Relation.Options {
		if text, ok := strings.CutPrefix(option, "security_invoker="); ok {
			if on, _ := types.Parse(types.Bool, text, nil); on.Word != 0 {
				return t.statement.Rights()
			}
		}
	}
	return t.statement.Snapshot().Rights(t.Relation.Owner)
}

// used locks and returns what a view's name means. The right to use its schema counted when the view was made.
func (s *Statement) used(ctx context.Context, use *Use) (*Relation, error) {
	if use.Relation != 0 {
		return s.Lock(ctx, use.Relation, table.AccessShare)
	}
	found, err := s.findIn(ctx, s.SchemaNamed(use.Schema), use.Name)
	r := as[*Relation](found)
	if r == nil || r.Transient() {
		return r, err
	}
	return s.Lock(ctx, r.OID, table.AccessShare)
}

// Table returns a relation with its rows. The caller has locked one that is stored.
func (s *Statement) Table(ctx context.Context, r *Relation) (_ *Table, err error) {
	c := s.tx.catalog
	t := &Table{OID: r.OID, Schema: s.Snapshot().Schema(r.Schema).Name, Name: r.Name, Relation: r, statement: s}
	switch r.Kind {
	case KindTable, KindMaterialized:
		s.needsData = true
		t.Source = storedSource{t}
		t.Stored, err = c.Descriptor(r)
	case KindFile:
		t.Source, err = s.noteFiles(c.openPath(ctx, r.Path))
	case KindForeign:
		t.Source, err = s.noteFiles(c.openParquet(ctx, []string{r.Path}, nil))
	case KindSequence:
		t.Source, err = c.sequenceSource(r)
	case KindComputed:
		t.Source, err = r.compute(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// storedSource has its columns while a statement is bound, and its rows once that has begun.
type storedSource struct{ table *Table }

func (s storedSource) Columns() []storage.Column { return s.table.Relation.sourceColumns() }

func (s storedSource) Parts(ctx context.Context) ([]storage.Part, error) {
	return s.table.View().Parts(ctx)
}

func (s storedSource) NewReader(columns []int) storage.Reader {
	return s.table.View().NewReader(columns)
}

func (s storedSource) Statistics(ctx context.Context, columns []int) (*storage.Statistics, error) {
	return s.table.View().Statistics(ctx, columns)
}

func (r *Relation) sourceColumns() []storage.Column {
	columns, _ := Derive(r, func() ([]storage.Column, error) {
		columns := make([]storage.Column, len(r.Columns))
		for i, c := range r.Columns {
			columns[i] = storage.Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull}
		}
		return columns, nil
	})
	return columns
}

// KeyFunc is table.Index.Keys.
type KeyFunc = func(rows *vector.Batch, out *table.Keys) error

// SetIndexCompiler hands down what the catalog cannot do itself: the keys of an index that is not Plain
// or has NullsNotDistinct, from batches of the columns in Index.Reads. It is called before any statement.
func (c *Catalog) SetIndexCompiler(compile func(*Index) (KeyFunc, error)) { c.compileIndex = compile }

// Descriptor describes a table or a materialized view from a Snapshot to the store.
func (c *Catalog) Descriptor(r *Relation) (*table.Table, error) {
	return Derive(r, func() (*table.Table, error) {
		t := &table.Table{ID: r.Storage, Name: r.Name}
		for _, column := range r.Columns {
			stored := table.Column{ID: uint32(column.ID), Name: column.Name, Type: column.Type, NotNull: column.NotNull}
			if column.Missing != nil {
				value, err := types.ParseBinary(column.Type, column.Missing)
				if err != nil {
					return nil, err
				}
				stored.Missing = &value
			}
			t.Columns = append(t.Columns, stored)
		}
		for _, x := range r.Indexes {
			index, err := c.describeIndex(x)
			if err != nil {
				return nil, err
			}
			t.Indexes = append(t.Indexes, index)
		}
		return t, nil
	})
}

func (c *Catalog) describeIndex(x *Index) (index table.Index, err error) {
	index = table.Index{ID: x.OID, Unique: x.Unique}
	switch {
	case x.Plain() && !x.NullsNotDistinct:
		for _, k := range x.Keys {
			index.Columns = append(index.Columns, x.Table.Position(k.Column))
		}
	case c.compileIndex == nil:
		err = pgerror.Internal("nothing can compile index %s", x.Name)
	default:
		index.Columns = x.Table.Positions(x.Reads)
		index.Keys, err = c.compileIndex(x)
	}
	return index, err
}
