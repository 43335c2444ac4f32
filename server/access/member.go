package access

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// membershipChange adds or removes a member. With admin it adds the option too, or removes only that.
type membershipChange struct{ add, admin bool }

func inGroup(group catalog.OID) func(catalog.Membership) bool {
	return func(m catalog.Membership) bool { return m.Role == group }
}

func (e *Env) grantRoles(stmt *pg_query.GrantRoleStmt) error {
	change := membershipChange{add: stmt.IsGrant}
	for _, node := range stmt.Opt {
		option := node.GetDefElem()
		if option.Defname != "admin" {
			return pgerror.Unsupported("option \"%s\" of a membership", option.Defname)
		}
		change.admin = !stmt.IsGrant || option.Arg.GetBoolean().GetBoolval()
	}
	if err := e.checkGrantedBy(stmt.Grantor); err != nil {
		return err
	}
	for _, node := range stmt.GrantedRoles {
		if len(node.GetAccessPriv().Cols) > 0 {
			return pgerror.New(pgerror.InvalidGrantOperation, "column names cannot be included in GRANT/REVOKE ROLE")
		}
		group, err := e.roleNamed(node.GetAccessPriv().PrivName)
		if err == nil {
			err = e.changeMembers(group, stmt.GranteeRoles, change)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkGrantedBy takes the clause GRANTED BY, which may be nil, if it changes nothing.
func (e *Env) checkGrantedBy(spec *pg_query.RoleSpec) error {
	if spec == nil {
		return nil
	}
	grantor, err := e.role(spec)
	if err == nil && grantor.OID != e.Statement.Role {
		return pgerror.New(pgerror.FeatureNotSupported, "grantor must be current user")
	}
	return err
}

func (e *Env) changeMembers(group *catalog.Role, specs []*pg_query.Node, change membershipChange) error {
	members, err := e.roles(specs)
	if err != nil {
		return err
	}
	for _, member := range members {
		if err := e.changeMember(group, member, change); err != nil {
			return err
		}
	}
	return nil
}

func (e *Env) changeMember(group, member *catalog.Role, change membershipChange) error {
	switch rights := e.rights(); {
	case group.Superuser && !rights.Role.Superuser:
		return denied("must be superuser to alter superusers")
	case !rights.Role.CreateRole && !rights.AdminOf(group.OID):
		return denied(`must have admin option on role "%s"`, group.Name)
	case change.add:
		return e.addMember(group, member, change.admin)
	}
	return e.removeMember(group, member, change.admin)
}

func (e *Env) addMember(group, member *catalog.Role, admin bool) error {
	if e.snapshot().InGroup(group.OID, member.OID) {
		return pgerror.New(pgerror.InvalidGrantOperation, `role "%s" is a member of role "%s"`, group.Name, member.Name)
	}
	return edit(e, member.OID, func(role *catalog.Role) error {
		switch i := slices.IndexFunc(role.MemberOf, inGroup(group.OID)); {
		case i < 0:
			role.MemberOf = append(role.MemberOf, catalog.Membership{Role: group.OID, Grantor: e.Statement.Role, Admin: admin})
		case admin && !role.MemberOf[i].Admin:
			role.MemberOf[i].Admin = true
		default:
			e.notice(`role "%s" is already a member of role "%s"`, member.Name, group.Name)
		}
		return nil
	})
}

func (e *Env) removeMember(group, member *catalog.Role, onlyAdmin bool) error {
	return edit(e, member.OID, func(role *catalog.Role) error {
		switch i := slices.IndexFunc(role.MemberOf, inGroup(group.OID)); {
		case i < 0:
			e.Notify("WARNING", pgerror.New(pgerror.Warning, `role "%s" is not a member of role "%s"`, member.Name, group.Name))
		case onlyAdmin:
			role.MemberOf[i].Admin = false
		default:
			role.MemberOf = slices.Delete(role.MemberOf, i, i+1)
		}
		return nil
	})
}
