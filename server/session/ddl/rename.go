package ddl

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// renamedIn returns the kind of object that follows ALTER in a RENAME.
func renamedIn(stmt *pg.RenameStmt) pg.ObjectType {
	switch stmt.RenameType {
	case pg.ObjectType_OBJECT_COLUMN:
		return stmt.RelationType
	case pg.ObjectType_OBJECT_TABCONSTRAINT:
		return pg.ObjectType_OBJECT_TABLE
	}
	return stmt.RenameType
}

func (d *command) rename(stmt *pg.RenameStmt) error {
	kind := renamedIn(stmt)
	switch kind {
	case pg.ObjectType_OBJECT_SCHEMA:
		return d.renameSchema(stmt.Subname, stmt.Newname)
	case pg.ObjectType_OBJECT_DATABASE:
		return d.renameDatabase(stmt.Subname, stmt.Newname)
	case pg.ObjectType_OBJECT_INDEX:
		kind = pg.ObjectType_OBJECT_TABLE
	}
	object, err := d.altered(kind, stmt.Relation, table.AccessExclusive, stmt.MissingOk)
	if object == nil {
		return err
	}
	r := tableOf(object)
	_, isIndex := object.(*catalog.Index)
	switch ofPart := stmt.Subname != ""; {
	case ofPart && (isIndex || r.Kind == catalog.KindSequence):
		return pgerror.New(pgerror.WrongObjectType, `cannot rename columns of relation "%s"`, object.Head().Name).WithDetail("%s", notFor(object))
	case stmt.RenameType == pg.ObjectType_OBJECT_COLUMN:
		return d.edit(r.OID, func(t *draft) error { return t.renameColumn(stmt.Subname, stmt.Newname) })
	case ofPart:
		return d.edit(r.OID, func(t *draft) error { return t.renameConstraint(stmt.Subname, stmt.Newname) })
	case isIndex:
		return d.edit(r.OID, func(t *draft) error { return t.renameIndex(t.Index(object.Head().OID), stmt.Newname) })
	}
	if err := d.rights().Check(d.snapshot().Schema(r.Schema), catalog.Create); err != nil {
		return err
	}
	if err := d.claim(r.Schema, stmt.Newname); err != nil {
		return err
	}
	return d.move(r, r.Schema, stmt.Newname)
}

// claim is reserve for a name that must be free.
func (d *command) claim(schema catalog.OID, name string) error {
	free, err := d.reserve(schema, name)
	if err == nil && !free {
		return errRelationExists(name)
	}
	return err
}

func (t *draft) renameColumn(from, to string) error {
	c := t.ColumnNamed(from)
	switch {
	case c == nil:
		return pgerror.New(pgerror.UndefinedColumn, `column "%s" does not exist`, from)
	case t.ColumnNamed(to) != nil:
		return pgerror.New(pgerror.DuplicateColumn, `column "%s" of relation "%s" already exists`, to, t.Name)
	}
	if err := t.checkColumnName(to); err != nil {
		return err
	}
	c.Name = to
	return each(rowExprs(t.Relation), func(text *string) error {
		return editExpr(text, func(n *pg.Node) bool {
			if ref := n.GetColumnRef(); ref != nil && names(ref.Fields)[0] == from {
				ref.Fields[0] = pg.MakeStrNode(to)
			}
			return true
		})
	})
}

func (t *draft) renameConstraint(from, to string) error {
	switch c := t.ConstraintNamed(from); {
	case c == nil:
		return pgerror.New(pgerror.UndefinedObject, `constraint "%s" for table "%s" does not exist`, from, t.Name)
	case c.Kind == catalog.PrimaryKey || c.Kind == catalog.Unique:
		return t.renameIndex(t.Index(c.Index), to)
	case t.ConstraintNamed(to) != nil:
		return errConstraintExists(t.Relation, to)
	default:
		c.Name = to
		return nil
	}
}

// renameIndex renames its constraint too.
func (t *draft) renameIndex(x *catalog.Index, to string) error {
	if err := t.claim(t.Schema, to); err != nil {
		return err
	}
	if c := x.Constraint(); c != nil {
		if t.ConstraintNamed(to) != nil {
			return errConstraintExists(t.Relation, to)
		}
		c.Name = to
	}
	x.Name = to
	return nil
}

// move gives a relation another schema or name.
func (d *command) move(r *catalog.Relation, schema catalog.OID, name string) error {
	old := d.snapshot().QualifiedName(&r.Header)
	err := d.edit(r.OID, func(t *draft) error {
		t.Schema, t.Name = schema, name
		return nil
	})
	if err != nil {
		return err
	}
	return d.followName(r.OID, old)
}

// followName rewrites the literals that name a relation, once it is no longer called old. Names
// in FROM need no such care: a view has the numbers of what it reads.
func (d *command) followName(oid catalog.OID, old string) error {
	name := d.snapshot().QualifiedName(&d.snapshot().Relation(oid).Header)
	replace := func(n *pg.Node) bool {
		if literal := relationLiteral(n); literal != nil && literal.Sval == old {
			literal.Sval = name
		}
		return true
	}
	return each(d.snapshot().Dependents(oid), func(r *catalog.Relation) error {
		if !namesInLiteral(r, oid) {
			return nil
		}
		// A statement that has read the old text must not go on to look the old name up.
		if r, err := d.stmt.Lock(d.ctx, r.OID, table.AccessExclusive); r == nil {
			return err
		}
		return d.edit(r.OID, func(t *draft) error {
			if t.Query == nil {
				return each(rowExprs(t.Relation), func(text *string) error { return editExpr(text, replace) })
			}
			node, err := parseQuery(t.Query.SQL)
			if err == nil {
				walk(node, replace)
				t.Query.SQL, err = queryText(node)
			}
			return err
		})
	})
}

func namesInLiteral(r *catalog.Relation, oid catalog.OID) bool {
	return r.Query != nil && slices.Contains(r.Query.Sequences, oid) ||
		slices.ContainsFunc(r.Columns, func(c *catalog.Column) bool { return slices.Contains(c.Sequences, oid) }) ||
		slices.ContainsFunc(r.Constraints, func(c *catalog.Constraint) bool { return slices.Contains(c.Sequences, oid) })
}

// ownedSequences locks and returns the sequences that a table's columns own.
func (d *command) ownedSequences(oid catalog.OID) ([]*catalog.Relation, error) {
	var owned []*catalog.Relation
	for _, r := range d.snapshot().Dependents(oid) {
		if r.Sequence == nil {
			continue
		}
		if r, err := d.stmt.Lock(d.ctx, r.OID, table.AccessExclusive); err != nil {
			return nil, err
		} else if r != nil {
			owned = append(owned, r)
		}
	}
	return owned, nil
}

func (d *command) setSchema(stmt *pg.AlterObjectSchemaStmt) error {
	object, err := d.altered(stmt.ObjectType, stmt.Relation, table.AccessExclusive, stmt.MissingOk)
	if object == nil {
		return err
	}
	r, ok := object.(*catalog.Relation)
	switch {
	case !ok:
		return pgerror.New(pgerror.WrongObjectType, `cannot change schema of index "%s"`, object.Head().Name).WithHint("Change the schema of the table instead.")
	case r.Sequence != nil && r.Sequence.Table != 0:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot move an owned sequence into another schema")
	case r.Temporary || strings.HasPrefix(stmt.Newschema, catalog.TempAlias):
		return pgerror.New(pgerror.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	}
	schema, err := d.creationSchema(&pg.RangeVar{Schemaname: stmt.Newschema, Relname: r.Name, Location: -1})
	if err != nil || schema.OID == r.Schema {
		return err
	}
	owned, err := d.ownedSequences(r.OID)
	if err != nil {
		return err
	}
	return each(append(owned, r), func(r *catalog.Relation) error {
		if err := d.claim(schema.OID, r.Name); err != nil {
			return err
		}
		return d.move(r, schema.OID, r.Name)
	})
}
