package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// role returns the role that is to own something.
func (d *command) role(spec *pg.RoleSpec) (*catalog.Role, error) {
	name := spec.Rolename
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CSTRING:
	case pg.RoleSpecType_ROLESPEC_PUBLIC:
		name = "public"
	case pg.RoleSpecType_ROLESPEC_SESSION_USER:
		name, _ = d.host.Setting("session_authorization")
	default:
		name = d.host.User()
	}
	if role := d.snapshot().RoleNamed(name); role != nil {
		return role, nil
	}
	return nil, pgerror.New(pgerror.UndefinedObject, `role "%s" does not exist`, name)
}

// editHeader changes the header of a database, a role, a schema or a relation.
func (d *command) editHeader(oid catalog.OID, change func(*catalog.Header)) error {
	object, err := catalog.Edit[catalog.Object](d.ctx, d.tx, oid)
	if err != nil {
		return err
	}
	change(object.Head())
	return d.tx.Put(d.ctx, object)
}

func (d *command) setOwner(oid catalog.OID, spec *pg.RoleSpec) error {
	role, err := d.role(spec)
	if err != nil {
		return err
	}
	if err := d.checkHandOver(d.snapshot().Object(oid), role); err != nil {
		return err
	}
	return d.editHeader(oid, func(h *catalog.Header) { h.SetOwner(role.OID) })
}

// setRelationOwner hands over a table's sequences with it.
func (d *command) setRelationOwner(r *catalog.Relation, spec *pg.RoleSpec) error {
	role, err := d.role(spec)
	if err != nil {
		return err
	}
	if r.Sequence != nil && r.Sequence.Table != 0 && role.OID != r.Owner {
		return pgerror.New(pgerror.FeatureNotSupported, `cannot change owner of sequence "%s"`, r.Name).
			WithDetail(`Sequence "%s" is linked to table "%s".`, r.Name, d.snapshot().Relation(r.Sequence.Table).Name)
	}
	owned, err := d.ownedSequences(r.OID)
	if err != nil {
		return err
	}
	return each(append(owned, r), func(r *catalog.Relation) error { return d.setOwner(r.OID, spec) })
}

func (d *command) alterOwner(stmt *pg.AlterOwnerStmt) error {
	name := stmt.Object.GetString_().GetSval()
	if stmt.ObjectType == pg.ObjectType_OBJECT_DATABASE {
		database, err := d.targetDatabase(name, table.AccessShare, false)
		if err != nil {
			return err
		}
		return d.setOwner(database.OID, stmt.Newowner)
	}
	schema, err := d.targetSchema(name, table.AccessShare, false)
	if err != nil {
		return err
	}
	return d.setOwner(schema.OID, stmt.Newowner)
}
