package access

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// roleOptions holds the argument of each option of CREATE ROLE or ALTER ROLE, by the grammar's name for it.
type roleOptions map[string]*pg_query.Node

func readOptions(nodes []*pg_query.Node) (roleOptions, error) {
	options := roleOptions{}
	for _, node := range nodes {
		option := node.GetDefElem()
		if options.has(option.Defname) {
			return nil, pgerror.New(pgerror.SyntaxError, "conflicting or redundant options").At(option.Location)
		}
		options[option.Defname] = option.Arg
	}
	return options, nil
}

func (o roleOptions) has(name string) bool {
	_, ok := o[name]
	return ok
}

// applyOptions sets a role's attributes. Its memberships are the caller's concern.
func (e *Env) applyOptions(role *catalog.Role, options roleOptions) error {
	flags := map[string]*bool{
		"superuser": &role.Superuser, "inherit": &role.Inherit, "createrole": &role.CreateRole, "createdb": &role.CreateDB,
		"canlogin": &role.Login, "isreplication": &role.Replication, "bypassrls": &role.BypassRLS,
	}
	for name, flag := range flags {
		if options.has(name) {
			*flag = options[name].GetBoolean().GetBoolval()
		}
	}
	if options.has("sysid") {
		e.notice("SYSID can no longer be specified")
	}
	if options.has("connectionlimit") {
		if role.ConnectionLimit = options["connectionlimit"].GetInteger().GetIval(); role.ConnectionLimit < -1 {
			return pgerror.New(pgerror.InvalidParameterValue, "invalid connection limit: %d", role.ConnectionLimit)
		}
	}
	if options.has("validUntil") {
		until, err := types.Parse(types.TimestampTZ, options["validUntil"].GetString_().GetSval(), e.Style)
		if err != nil {
			return err
		}
		role.ValidUntil = &until.Word
	}
	if options.has("password") {
		return e.setPassword(role, options["password"].GetString_())
	}
	return nil
}

func (e *Env) setPassword(role *catalog.Role, password *pg_query.String) (err error) {
	switch role.Verifier = ""; {
	case password == nil:
	case password.Sval == "":
		e.notice("empty string is not a valid password, clearing password")
	default:
		role.Verifier, err = NewVerifier(password.Sval)
	}
	return err
}

func checkName(name string) error {
	if strings.HasPrefix(name, "pg_") {
		return pgerror.New(pgerror.ReservedName, `role name "%s" is reserved`, name).WithDetail(`Role names starting with "pg_" are reserved.`)
	}
	return nil
}

// checkManages fails unless the current user may create, alter, rename or drop a role like this.
func (e *Env) checkManages(role *catalog.Role, action string) error {
	switch user := e.rights().Role; {
	case user.Superuser:
	case role.Superuser:
		return denied("must be superuser to %s superusers", action)
	case role.Replication:
		return denied("must be superuser to %s replication users", action)
	case role.BypassRLS:
		return denied("must be superuser to %s bypassrls users", action)
	case !user.CreateRole:
		return denied("permission denied to %s role", action)
	}
	return nil
}

func (e *Env) createRole(stmt *pg_query.CreateRoleStmt) error {
	options, err := readOptions(stmt.Options)
	if err != nil {
		return err
	}
	role := &catalog.Role{Inherit: true, ConnectionLimit: -1, Login: stmt.StmtType == pg_query.RoleStmtType_ROLESTMT_USER}
	role.Name = stmt.Role
	if err := e.applyOptions(role, options); err != nil {
		return err
	}
	if err := e.checkManages(role, "create"); err != nil {
		return err
	}
	if err := checkName(role.Name); err != nil {
		return err
	}
	if role.OID, err = e.Statement.Tx().NewOID(); err != nil {
		return err
	}
	if err := e.Statement.Tx().Put(e.Context, role); err != nil {
		return err
	}
	e.Statement.Refresh()
	return e.addFirstMemberships(role, options)
}

func (e *Env) addFirstMemberships(role *catalog.Role, options roleOptions) error {
	groups, err := e.roles(options["addroleto"].GetList().GetItems())
	if err != nil {
		return err
	}
	for _, group := range groups {
		if err := e.changeMember(group, role, membershipChange{add: true}); err != nil {
			return err
		}
	}
	if err := e.changeMembers(role, options["adminmembers"].GetList().GetItems(), membershipChange{add: true, admin: true}); err != nil {
		return err
	}
	return e.changeMembers(role, options["rolemembers"].GetList().GetItems(), membershipChange{add: true})
}

// alterable returns a role that is not one of PostgreSQL's own.
func (e *Env) alterable(spec *pg_query.RoleSpec) (*catalog.Role, error) {
	if err := checkName(spec.Rolename); err != nil {
		return nil, err
	}
	return e.role(spec)
}

func (e *Env) alterRole(stmt *pg_query.AlterRoleStmt) error {
	options, err := readOptions(stmt.Options)
	if err != nil {
		return err
	}
	old, err := e.alterable(stmt.Role)
	if err != nil {
		return err
	}
	members := options["rolemembers"].GetList().GetItems()
	if err := e.changeMembers(old, members, membershipChange{add: stmt.Action > 0}); err != nil {
		return err
	}
	if delete(options, "rolemembers"); len(options) == 0 {
		return nil
	}
	return edit(e, old.OID, func(role *catalog.Role) error {
		if err := e.applyOptions(role, options); err != nil {
			return err
		}
		if role.OID == catalog.SuperuserOID && !role.Superuser {
			return denied("permission denied to alter role").WithDetail("The bootstrap user must have the SUPERUSER attribute.")
		}
		if role.OID == e.Statement.Role && len(options) == 1 && options.has("password") {
			return nil
		}
		if err := e.checkManages(old, "alter"); err != nil {
			return err
		}
		return e.checkManages(role, "alter")
	})
}

func (e *Env) renameRole(stmt *pg_query.RenameStmt) error {
	old, err := e.alterable(&pg_query.RoleSpec{Roletype: pg_query.RoleSpecType_ROLESPEC_CSTRING, Rolename: stmt.Subname})
	switch {
	case err != nil:
		return err
	case old.OID == e.SessionUser:
		return pgerror.New(pgerror.FeatureNotSupported, "session user cannot be renamed")
	case old.OID == e.Statement.Role:
		return pgerror.New(pgerror.FeatureNotSupported, "current user cannot be renamed")
	case old.Name == stmt.Newname:
		return pgerror.New(pgerror.DuplicateObject, `role "%s" already exists`, old.Name)
	}
	if err := e.checkManages(old, "rename"); err != nil {
		return err
	}
	return edit(e, old.OID, func(role *catalog.Role) error {
		role.Name = stmt.Newname
		return checkName(role.Name)
	})
}

func (e *Env) dropRoles(stmt *pg_query.DropRoleStmt) error {
	if err := e.checkManages(&catalog.Role{}, "drop"); err != nil {
		return err
	}
	for _, node := range stmt.Roles {
		spec := node.GetRoleSpec()
		if spec.Roletype != pg_query.RoleSpecType_ROLESPEC_CSTRING {
			return pgerror.New(pgerror.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		}
		role, err := e.role(spec)
		if err == nil {
			err = e.dropRole(role)
		}
		if role == nil && stmt.MissingOk {
			e.notice(`role "%s" does not exist, skipping`, spec.Rolename)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (e *Env) dropRole(role *catalog.Role) error {
	switch {
	case role.OID == e.Statement.Role:
		return pgerror.New(pgerror.ObjectInUse, "current user cannot be dropped")
	case role.OID == e.SessionUser:
		return pgerror.New(pgerror.ObjectInUse, "session user cannot be dropped")
	case role.Predefined():
		return pgerror.New(pgerror.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", role.Name)
	}
	if err := e.checkManages(role, "drop"); err != nil {
		return err
	}
	if ties := e.ties(role.OID); len(ties) > 0 {
		return pgerror.New(pgerror.DependentObjectsStillExist, `role "%s" cannot be dropped because some objects depend on it`, role.Name).
			WithDetail("%s", strings.Join(ties[:min(len(ties), maxTies)], "\n"))
	}
	for _, member := range e.snapshot().Roles() {
		if slices.ContainsFunc(member.MemberOf, inGroup(role.OID)) {
			if err := e.removeMember(role, member, false); err != nil {
				return err
			}
		}
	}
	defer e.Statement.Refresh()
	return e.Statement.Tx().Remove(e.Context, role.OID)
}

// maxTies is the most objects that an error lists.
const maxTies = 100

func (e *Env) alterRoleSettings(stmt *pg_query.AlterRoleSetStmt) error {
	if stmt.Role == nil && stmt.Database == "" {
		return pgerror.Unsupported("ALTER ROLE ALL without IN DATABASE")
	}
	if stmt.Role == nil {
		return e.alterDatabaseSettings(&pg_query.AlterDatabaseSetStmt{Dbname: stmt.Database, Setstmt: stmt.Setstmt})
	}
	old, err := e.alterable(stmt.Role)
	if err == nil && old.OID != e.Statement.Role {
		err = e.checkManages(old, "alter")
	}
	if err != nil {
		return err
	}
	return edit(e, old.OID, func(role *catalog.Role) (err error) {
		if stmt.Database == "" {
			role.Settings, err = e.EditSettings(role.Settings, stmt.Setstmt)
			return err
		}
		database, err := e.database(stmt.Database)
		if err != nil {
			return err
		}
		if role.SettingsIn == nil {
			role.SettingsIn = map[catalog.OID][]string{}
		}
		settings, err := e.EditSettings(role.SettingsIn[database.OID], stmt.Setstmt)
		if role.SettingsIn[database.OID] = settings; len(settings) == 0 {
			delete(role.SettingsIn, database.OID)
		}
		return err
	})
}

func (e *Env) alterDatabaseSettings(stmt *pg_query.AlterDatabaseSetStmt) error {
	old, err := e.database(stmt.Dbname)
	if err != nil {
		return err
	}
	if err := e.rights().CheckOwner(old); err != nil {
		return err
	}
	return edit(e, old.OID, func(database *catalog.Database) (err error) {
		database.Settings, err = e.EditSettings(database.Settings, stmt.Setstmt)
		return err
	})
}
