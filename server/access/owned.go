package access

import (
	"fmt"
	"maps"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// contents returns the stored objects of a database, each schema after its relations.
func (e *Env) contents(database catalog.OID) (objects []catalog.Object) {
	for _, schema := range e.snapshot().Schemas(database) {
		if schema.Builtin() {
			continue
		}
		for _, r := range e.snapshot().Relations(schema.OID) {
			objects = append(objects, r)
		}
		objects = append(objects, schema)
	}
	return objects
}

// ties describes what keeps a role from being dropped.
func (e *Env) ties(role catalog.OID) (ties []string) {
	for _, database := range e.snapshot().Databases() {
		place := ""
		if database.OID != e.Statement.Database {
			place = " in database " + database.Name
		}
		for _, tie := range e.tiesIn(database, role) {
			ties = append(ties, tie+place)
		}
	}
	return ties
}

func (e *Env) tiesIn(database *catalog.Database, role catalog.OID) (ties []string) {
	for _, object := range append(e.contents(database.OID), database) {
		schema, isSchema := object.(*catalog.Schema)
		switch h := object.Head(); {
		case isSchema && schema.Temporary:
			continue
		case h.Owner == role:
			ties = append(ties, fmt.Sprintf("owner of %s %s", catalog.Noun(object), h.Name))
		case mentions(h.ACL, role):
			ties = append(ties, fmt.Sprintf("privileges for %s %s", catalog.Noun(object), h.Name))
		}
		if !isSchema {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(schema.FileACLs)) {
			if mentions(schema.FileACLs[name], role) {
				ties = append(ties, "privileges for table "+name)
			}
		}
	}
	if slices.ContainsFunc(database.DefaultACLs, func(d catalog.DefaultACL) bool {
		return (d.Schema == 0 || e.snapshot().Schema(d.Schema) != nil) && (d.Role == role || mentions(d.ACL, role))
	}) {
		ties = append(ties, "default privileges")
	}
	return ties
}

// owners returns the roles of REASSIGN OWNED or DROP OWNED.
func (e *Env) owners(specs []*pg_query.Node, action string) ([]*catalog.Role, error) {
	roles, err := e.roles(specs)
	for _, role := range roles {
		if !e.rights().Inherits(role.OID) {
			return nil, denied("permission denied to %s objects", action)
		}
		if role.Predefined() {
			return nil, pgerror.New(pgerror.DependentObjectsStillExist,
				"cannot %s objects owned by role %s because they are required by the database system", action, role.Name)
		}
	}
	return roles, err
}

// inReach returns the objects of this database, and the databases.
func (e *Env) inReach() []catalog.Object {
	objects := e.contents(e.Statement.Database)
	for _, database := range e.snapshot().Databases() {
		objects = append(objects, database)
	}
	return objects
}

func (e *Env) reassignOwned(stmt *pg_query.ReassignOwnedStmt) error {
	roles, err := e.owners(stmt.Roles, "reassign")
	if err != nil {
		return err
	}
	heir, err := e.role(stmt.Newrole)
	if err != nil {
		return err
	}
	if !e.rights().Inherits(heir.OID) {
		return denied("permission denied to reassign objects")
	}
	for _, object := range e.inReach() {
		if !slices.ContainsFunc(roles, func(r *catalog.Role) bool { return r.OID == object.Head().Owner }) {
			continue
		}
		err := edit(e, object.Head().OID, func(latest catalog.Object) error {
			latest.Head().SetOwner(heir.OID)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Env) dropOwned(stmt *pg_query.DropOwnedStmt) error {
	roles, err := e.owners(stmt.Roles, "drop")
	if err != nil {
		return err
	}
	var owned []catalog.Object
	for _, role := range roles {
		for _, object := range e.inReach() {
			if object.Head().Owner == role.OID && catalog.ClassOf(object) != catalog.Databases {
				owned = append(owned, object)
			} else if err := e.strip(object, role.OID); err != nil {
				return err
			}
		}
	}
	return e.Drop(owned, stmt.Behavior == pg_query.DropBehavior_DROP_CASCADE)
}

// strip takes away a role's privileges on an object, and those that the object keeps for others.
func (e *Env) strip(object catalog.Object, role catalog.OID) error {
	schema, isSchema := object.(*catalog.Schema)
	if h := object.Head(); h.OID != e.Statement.Database && !mentions(h.ACL, role) && (!isSchema || schema.FileACLs == nil) {
		return nil
	}
	return edit(e, object.Head().OID, func(latest catalog.Object) error {
		if h := latest.Head(); h.Owner != role {
			h.ACL = without(h.ACL, role, h.Owner)
		}
		switch o := latest.(type) {
		case *catalog.Schema:
			for name, acl := range o.FileACLs {
				o.FileACLs[name] = without(acl, role, catalog.SuperuserOID)
			}
		case *catalog.Database:
			if o.OID == e.Statement.Database {
				o.DefaultACLs = defaultsWithout(o.DefaultACLs, role)
			}
		}
		return nil
	})
}

func defaultsWithout(defaults []catalog.DefaultACL, role catalog.OID) (kept []catalog.DefaultACL) {
	for _, d := range defaults {
		if d.ACL = without(d.ACL, role, d.Role); d.Role != role && (d.Schema == 0 || len(d.ACL) > 0) {
			kept = append(kept, d)
		}
	}
	return kept
}
