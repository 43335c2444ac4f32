package access

import (
	"math/bits"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// classes gives the class that each kind of target stands for, and what errors call it.
var classes = map[pg_query.ObjectType]struct {
	class catalog.Class
	noun  string
}{
	pg_query.ObjectType_OBJECT_DATABASE: {catalog.Databases, "database"},
	pg_query.ObjectType_OBJECT_SCHEMA:   {catalog.Schemas, "schema"},
	pg_query.ObjectType_OBJECT_TABLE:    {catalog.Tables, "relation"},
	pg_query.ObjectType_OBJECT_SEQUENCE: {catalog.Sequences, "sequence"},
	pg_query.ObjectType_OBJECT_FUNCTION: {catalog.Functions, "function"},
	pg_query.ObjectType_OBJECT_ROUTINE:  {catalog.Functions, "routine"},
	pg_query.ObjectType_OBJECT_TYPE:     {catalog.Types, "type"},
}

func errUnsupportedTarget(stmt *pg_query.GrantStmt) error {
	return pgerror.Unsupported("%s ON %s", verb(stmt.IsGrant), strings.TrimPrefix(stmt.Objtype.String(), "OBJECT_"))
}

func (e *Env) grant(stmt *pg_query.GrantStmt) error {
	target, ok := classes[stmt.Objtype]
	if !ok {
		return errUnsupportedTarget(stmt)
	}
	objects, err := e.targets(stmt, target.class)
	if err != nil {
		return err
	}
	allowed := target.class.All()
	if target.class == catalog.Tables {
		// TABLE may name a sequence.
		allowed |= catalog.Sequences.All()
	}
	change, err := e.readChange(stmt, allowed, target.noun)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := e.grantOn(object, change); err != nil {
			return err
		}
	}
	return nil
}

func (e *Env) targets(stmt *pg_query.GrantStmt, class catalog.Class) (objects []catalog.Object, err error) {
	for _, node := range stmt.Objects {
		found := make([]catalog.Object, 1)
		switch name := node.GetString_().GetSval(); {
		case stmt.Targtype == pg_query.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA:
			found, err = e.allInSchema(name, class)
		case class == catalog.Databases:
			found[0], err = e.database(name)
		case class == catalog.Schemas:
			found[0], err = e.schema(name)
		case class == catalog.Tables || class == catalog.Sequences:
			found[0], err = e.relation(node.GetRangeVar(), class)
		default:
			err = errUnsupportedTarget(stmt)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func (e *Env) allInSchema(name string, class catalog.Class) (objects []catalog.Object, err error) {
	schema, err := e.schema(name)
	if err != nil {
		return nil, err
	}
	if err := e.rights().Check(schema, catalog.Usage); err != nil {
		return nil, err
	}
	relations, err := e.Statement.Relations(e.Context, schema)
	for _, r := range relations {
		if catalog.ClassOf(r) == class {
			objects = append(objects, r)
		}
	}
	return objects, err
}

func (e *Env) relation(v *pg_query.RangeVar, class catalog.Class) (catalog.Object, error) {
	name := v.Relname
	if v.Schemaname != "" {
		if _, err := e.schema(v.Schemaname); err != nil {
			return nil, err
		}
		name = v.Schemaname + "." + name
	}
	found, err := e.Statement.Find(e.Context, v.Schemaname, v.Relname)
	switch _, isIndex := found.(*catalog.Index); {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, pgerror.New(pgerror.UndefinedTable, `relation "%s" does not exist`, name)
	case isIndex:
		return nil, pgerror.New(pgerror.WrongObjectType, `"%s" is an index`, v.Relname)
	case class == catalog.Sequences && catalog.ClassOf(found) != class:
		return nil, pgerror.New(pgerror.WrongObjectType, `"%s" is not a sequence`, v.Relname)
	}
	return found, nil
}

func (e *Env) grantOn(object catalog.Object, change aclChange) error {
	all := catalog.ClassOf(object).All()
	if !change.all && change.privileges&^all != 0 {
		if catalog.ClassOf(object) != catalog.Sequences {
			return pgerror.New(pgerror.InvalidGrantOperation, "invalid privilege type USAGE for table")
		}
		e.Notify("WARNING", pgerror.New(pgerror.InvalidGrantOperation,
			`sequence "%s" only supports USAGE, SELECT, and UPDATE privileges`, object.Head().Name))
	}
	if err := e.rights().Check(object, all); err != nil && !e.rights().Owns(object) {
		return err
	}
	wanted := change.privileges & all
	grantor, options := e.bestGrantor(object, wanted)
	if change.privileges = options; options == 0 || options != wanted && !change.all {
		e.warnPartial(object, change)
	}
	if options == 0 {
		return nil
	}
	return e.editACL(object, func(acl []catalog.Grant, owner catalog.OID) ([]catalog.Grant, error) {
		return change.apply(acl, owner, grantor)
	})
}

func (e *Env) warnPartial(object catalog.Object, change aclChange) {
	code, some, outcome := pgerror.PrivilegeNotGranted, "no", "were granted"
	if !change.add {
		code, outcome = pgerror.PrivilegeNotRevoked, "could be revoked"
	}
	if change.privileges != 0 {
		some = "not all"
	}
	e.Notify("WARNING", pgerror.New(code, `%s privileges %s for "%s"`, some, outcome, object.Head().Name))
}

// bestGrantor returns the role, of those whose rights the user has, that can pass on the most of what is wanted.
func (e *Env) bestGrantor(object catalog.Object, wanted catalog.Privileges) (grantor catalog.OID, options catalog.Privileges) {
	rights := e.rights()
	if rights.Owns(object) {
		return object.Head().Owner, wanted
	}
	held := map[catalog.OID]catalog.Privileges{}
	for _, g := range e.snapshot().EffectiveACL(object) {
		if !rights.Inherits(g.Grantee) {
			continue
		}
		if held[g.Grantee] |= g.Grantable & wanted; bits.OnesCount32(uint32(held[g.Grantee])) > bits.OnesCount32(uint32(options)) {
			grantor, options = g.Grantee, held[g.Grantee]
		}
	}
	return grantor, options
}

// editACL stores what change makes of an object's effective ACL.
func (e *Env) editACL(object catalog.Object, change func(acl []catalog.Grant, owner catalog.OID) ([]catalog.Grant, error)) error {
	h := object.Head()
	if r, ok := object.(*catalog.Relation); ok && r.Kind == catalog.KindFile {
		return edit(e, h.Schema, func(schema *catalog.Schema) (err error) {
			if schema.FileACLs == nil {
				schema.FileACLs = map[string][]catalog.Grant{}
			}
			schema.FileACLs[h.Name], err = change(e.snapshot().EffectiveACL(r), h.Owner)
			return err
		})
	}
	if catalog.ClassOf(object) != catalog.Databases && h.Database == 0 {
		return pgerror.Unsupported("changing the privileges of system %s %s", catalog.Noun(object), h.Name)
	}
	return edit(e, h.OID, func(latest catalog.Object) (err error) {
		latest.Head().ACL, err = change(e.snapshot().EffectiveACL(latest), latest.Head().Owner)
		return err
	})
}
