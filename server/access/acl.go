package access

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
)

var privilegeNames = map[string]catalog.Privileges{
	"insert": catalog.Insert, "select": catalog.Select, "update": catalog.Update, "delete": catalog.Delete,
	"truncate": catalog.Truncate, "references": catalog.References, "trigger": catalog.Trigger,
	"execute": catalog.Execute, "usage": catalog.Usage, "create": catalog.Create,
	"temporary": catalog.Temporary, "temp": catalog.Temporary, "connect": catalog.Connect,
}

// aclChange is a GRANT or a REVOKE, apart from its objects.
type aclChange struct {
	add bool
	// option adds the grant option too, or removes only that.
	option, cascade bool
	// all says that ALL was written, and so that privileges is whatever can be had.
	all        bool
	privileges catalog.Privileges
	// grantees has 0 for PUBLIC.
	grantees []catalog.OID
}

// readChange reads a statement that may name the allowed privileges, which are those of noun.
func (e *Env) readChange(stmt *pg_query.GrantStmt, allowed catalog.Privileges, noun string) (aclChange, error) {
	c := aclChange{
		add: stmt.IsGrant, option: stmt.GrantOption, cascade: stmt.Behavior == pg_query.DropBehavior_DROP_CASCADE,
		all: len(stmt.Privileges) == 0,
	}
	if c.all {
		c.privileges = allowed
	}
	for _, node := range stmt.Privileges {
		name := node.GetAccessPriv().PrivName
		switch privilege, known := privilegeNames[name]; {
		case len(node.GetAccessPriv().Cols) > 0:
			return c, pgerror.Unsupported("a privilege on columns").WithHint("Grant it on a view of those columns.")
		case !known:
			return c, pgerror.New(pgerror.SyntaxError, `unrecognized privilege type "%s"`, name)
		case privilege&allowed == 0:
			return c, pgerror.New(pgerror.InvalidGrantOperation, "invalid privilege type %s for %s", strings.ToUpper(name), noun)
		default:
			c.privileges |= privilege
		}
	}
	for _, node := range stmt.Grantees {
		grantee, err := e.grantee(node.GetRoleSpec(), c)
		if err != nil {
			return c, err
		}
		c.grantees = append(c.grantees, grantee)
	}
	return c, e.checkGrantedBy(stmt.Grantor)
}

func (e *Env) grantee(spec *pg_query.RoleSpec, c aclChange) (catalog.OID, error) {
	if spec.Roletype != pg_query.RoleSpecType_ROLESPEC_PUBLIC {
		role, err := e.role(spec)
		if err != nil {
			return 0, err
		}
		return role.OID, nil
	}
	if c.add && c.option {
		return 0, pgerror.New(pgerror.InvalidGrantOperation, "grant options can only be granted to roles")
	}
	return 0, nil
}

// apply returns a changed copy of the ACL of an object of owner's. It is never nil.
func (c aclChange) apply(acl []catalog.Grant, owner, grantor catalog.OID) ([]catalog.Grant, error) {
	acl = append([]catalog.Grant{}, acl...)
	for _, grantee := range c.grantees {
		g := catalog.Grant{Grantee: grantee, Grantor: grantor, Privileges: c.privileges}
		if c.option {
			g.Grantable = c.privileges
		}
		i := slices.IndexFunc(acl, func(item catalog.Grant) bool { return item.Grantee == grantee && item.Grantor == grantor })
		switch {
		case c.add:
			acl = catalog.AddGrant(acl, g)
		case i >= 0:
			if acl[i].Grantable &^= c.privileges; !c.option {
				acl[i].Privileges &^= c.privileges
			}
		}
	}
	if removeUnfounded(acl, owner) && !c.cascade {
		return nil, pgerror.New(pgerror.DependentObjectsStillExist, "dependent privileges exist").WithHint("Use CASCADE to revoke them too.")
	}
	return slices.DeleteFunc(acl, func(g catalog.Grant) bool { return g.Privileges == 0 }), nil
}

// removeUnfounded takes away what no chain of grant options leads to from the owner, and reports whether there was any.
func removeUnfounded(acl []catalog.Grant, owner catalog.OID) (found bool) {
	options := map[catalog.OID]catalog.Privileges{owner: ^catalog.Privileges(0)}
	for grown := true; grown; {
		grown = false
		for _, g := range acl {
			if more := g.Grantable & options[g.Grantor] &^ options[g.Grantee]; more != 0 {
				options[g.Grantee] |= more
				grown = true
			}
		}
	}
	for i, g := range acl {
		found = found || g.Privileges&^options[g.Grantor] != 0
		acl[i].Privileges &= options[g.Grantor]
		acl[i].Grantable &= options[g.Grantor]
	}
	return found
}

func mentions(acl []catalog.Grant, role catalog.OID) bool {
	return slices.ContainsFunc(acl, func(g catalog.Grant) bool { return g.Grantee == role || g.Grantor == role })
}

// without returns a copy of an ACL with nothing for a role, nor anything that it has passed on.
func without(acl []catalog.Grant, role, owner catalog.OID) []catalog.Grant {
	acl = slices.DeleteFunc(slices.Clone(acl), func(g catalog.Grant) bool { return g.Grantee == role })
	removeUnfounded(acl, owner)
	return slices.DeleteFunc(acl, func(g catalog.Grant) bool { return g.Privileges == 0 })
}
