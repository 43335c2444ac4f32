package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// draft is a relation that is being made or changed. A step changes the definition, and leaves what
// it needs of the existing rows for save to do once the whole definition is stored.
type draft struct {
	*catalog.Relation
	*command
	// old is the stored version, or nil if the relation is new.
	old *catalog.Relation
	// onRows lists the index builds and the validations that are due.
	onRows []func(*modify.Writer, *catalog.Relation) error
}

// newRelation starts a relation under the name in v. With IF NOT EXISTS it may be nil, after a notice.
func (d *command) newRelation(kind catalog.Kind, v *pg.RangeVar, ifNotExists bool) (*draft, error) {
	schema, err := d.creationSchema(v)
	if err != nil {
		return nil, err
	}
	if free, err := d.reserve(schema.OID, v.Relname); err != nil {
		return nil, err
	} else if !free {
		return nil, d.existing(ifNotExists, errRelationExists(v.Relname))
	}
	r := &catalog.Relation{Kind: kind, Temporary: schema.Temporary, Unlogged: v.Relpersistence == "u"}
	if r.Header, err = d.newHeader(v.Relname); err != nil {
		return nil, err
	}
	r.Schema = schema.OID
	if kind != catalog.KindSequence {
		if r.RowType, err = d.tx.NewOID(); err != nil {
			return nil, err
		}
	}
	if kind == catalog.KindTable || kind == catalog.KindMaterialized {
		r.Storage, err = d.tx.Create(r.Temporary)
	}
	return &draft{Relation: r, command: d}, err
}

func (d *command) newHeader(name string) (catalog.Header, error) {
	oid, err := d.tx.NewOID()
	return catalog.Header{OID: oid, Name: name, Database: d.stmt.Database, Owner: d.stmt.Role}, err
}

// edit changes and saves a stored relation, which the caller has locked.
func (d *command) edit(oid catalog.OID, change func(*draft) error) error {
	r, err := catalog.Edit[*catalog.Relation](d.ctx, d.tx, oid)
	if err != nil {
		return err
	}
	t := &draft{Relation: r, command: d, old: d.snapshot().Relation(oid)}
	if err := change(t); err != nil {
		return err
	}
	return t.save()
}

// later notes work on the rows. A new relation has none.
func (t *draft) later(work func(w *modify.Writer, stored *catalog.Relation) error) {
	if t.old != nil {
		t.onRows = append(t.onRows, work)
	}
}

func (t *draft) save() error {
	if err := t.tx.Put(t.ctx, t.Relation); err != nil {
		return err
	}
	stored := t.snapshot().Relation(t.OID)
	if len(t.onRows) == 0 {
		return nil
	}
	w, err := (&modify.Command{Statement: t.stmt, Env: t.host}).Writer(stored)
	if err != nil {
		return err
	}
	for _, work := range t.onRows {
		if err := work(w, stored); err != nil {
			return err
		}
	}
	return t.endStep()
}

// endStep ends the store's statement, so that the next one has this one's rows behind it.
func (d *command) endStep() error {
	defer d.stmt.Close()
	return d.stmt.Flush()
}

// column returns a column that must exist.
func (t *draft) column(name string) (*catalog.Column, error) {
	if c := t.ColumnNamed(name); c != nil {
		return c, nil
	}
	return nil, errNoColumn(t.Relation, name)
}

// freeRelationName reports whether an index or a sequence of t can have a name, and if so keeps it.
func (t *draft) freeRelationName(name string) (bool, error) {
	if name == t.Name || slices.ContainsFunc(t.Indexes, func(x *catalog.Index) bool { return x.Name == name }) {
		return false, nil
	}
	return t.reserve(t.Schema, name)
}

// freeConstraintName reports whether no constraint in t's schema has a name.
func (t *draft) freeConstraintName(name string) (bool, error) {
	return t.ConstraintNamed(name) == nil && t.snapshot().ConstraintsNamed(t.Schema, name) == nil, nil
}

func errConstraintExists(r *catalog.Relation, name string) error {
	return pgerror.New(pgerror.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, r.Name)
}

// checkNoPending refuses to change a table whose rows may still have to be checked against a foreign key.
func (d *command) checkNoPending(r *catalog.Relation, action string) error {
	deferrable := func(c *catalog.Constraint) bool { return c.Deferrable }
	if d.host.ChecksPending() && slices.ContainsFunc(slices.Concat(r.Constraints, d.snapshot().ForeignKeysTo(r.OID)), deferrable) {
		return pgerror.New(pgerror.ObjectInUse, `cannot %s "%s" because it has pending trigger events`, action, r.Name)
	}
	return nil
}
