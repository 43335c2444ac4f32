// Package access runs the statements about roles and privileges, and makes and reads password
// verifiers. A parse tree comes in, and changes to the catalog go out. What the privileges allow is
// for catalog.Rights to say. Read access.go, then role.go and grant.go.
package access

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// Env is what a statement needs of its session.
type Env struct {
	Context   context.Context
	Statement *catalog.Statement
	// SessionUser may differ from Statement.Role after SET ROLE.
	SessionUser catalog.OID
	Style       *types.Style
	Notify      func(severity string, notice *pgerror.Error)
	// EditSettings returns a list of name=value as a SET or RESET leaves it.
	EditSettings func(settings []string, change *pg_query.VariableSetStmt) ([]string, error)
	// Drop drops schemas and relations.
	Drop func(objects []catalog.Object, cascade bool) error
}

// Command is one of this package's statements.
type Command struct {
	Tag string
	run func(*Env) error
}

// Find returns the command for a statement, or nil if it is not about roles or privileges.
func Find(node *pg_query.Node) *Command {
	switch n := node.Node.(type) {
	case *pg_query.Node_CreateRoleStmt:
		return command("CREATE ROLE", (*Env).createRole, n.CreateRoleStmt)
	case *pg_query.Node_AlterRoleStmt:
		return command("ALTER ROLE", (*Env).alterRole, n.AlterRoleStmt)
	case *pg_query.Node_AlterRoleSetStmt:
		return command("ALTER ROLE", (*Env).alterRoleSettings, n.AlterRoleSetStmt)
	case *pg_query.Node_AlterDatabaseSetStmt:
		return command("ALTER DATABASE", (*Env).alterDatabaseSettings, n.AlterDatabaseSetStmt)
	case *pg_query.Node_DropRoleStmt:
		return command("DROP ROLE", (*Env).dropRoles, n.DropRoleStmt)
	case *pg_query.Node_GrantRoleStmt:
		return command(verb(n.GrantRoleStmt.IsGrant)+" ROLE", (*Env).grantRoles, n.GrantRoleStmt)
	case *pg_query.Node_GrantStmt:
		return command(verb(n.GrantStmt.IsGrant), (*Env).grant, n.GrantStmt)
	case *pg_query.Node_AlterDefaultPrivilegesStmt:
		return command("ALTER DEFAULT PRIVILEGES", (*Env).alterDefaults, n.AlterDefaultPrivilegesStmt)
	case *pg_query.Node_ReassignOwnedStmt:
		return command("REASSIGN OWNED", (*Env).reassignOwned, n.ReassignOwnedStmt)
	case *pg_query.Node_DropOwnedStmt:
		return command("DROP OWNED", (*Env).dropOwned, n.DropOwnedStmt)
	case *pg_query.Node_RenameStmt:
		if n.RenameStmt.RenameType == pg_query.ObjectType_OBJECT_ROLE {
			return command("ALTER ROLE", (*Env).renameRole, n.RenameStmt)
		}
	}
	return nil
}

func command[S any](tag string, run func(*Env, S) error, stmt S) *Command {
	return &Command{Tag: tag, run: func(e *Env) error { return run(e, stmt) }}
}

func verb(isGrant bool) string {
	if isGrant {
		return "GRANT"
	}
	return "REVOKE"
}

// rolesLock is held, until its transaction ends, by any statement of this package. So no two
// can between them make a cycle of members, or leave a privilege with a role that is gone.
const rolesLock = "roles"

// Run runs the command.
func (c *Command) Run(e *Env) error {
	if err := e.Statement.Tx().LockName(e.Context, rolesLock, table.AccessExclusive, table.Block); err != nil {
		return err
	}
	e.Statement.Refresh()
	return c.run(e)
}

func (e *Env) snapshot() catalog.Snapshot { return e.Statement.Snapshot() }

func (e *Env) rights() catalog.Rights { return e.Statement.Rights() }

// edit stores what change makes of an object.
func edit[T catalog.Object](e *Env, oid catalog.OID, change func(T) error) error {
	tx := e.Statement.Tx()
	defer e.Statement.Refresh()
	object, err := catalog.Edit[T](e.Context, tx, oid)
	if err != nil {
		return err
	}
	e.Statement.Refresh()
	if err := change(object); err != nil {
		return err
	}
	return tx.Put(e.Context, object)
}

// role returns the role that a RoleSpec names, which may not be PUBLIC.
func (e *Env) role(spec *pg_query.RoleSpec) (*catalog.Role, error) {
	oid := e.Statement.Role
	switch spec.Roletype {
	case pg_query.RoleSpecType_ROLESPEC_CSTRING:
		return e.roleNamed(spec.Rolename)
	case pg_query.RoleSpecType_ROLESPEC_PUBLIC:
		return e.roleNamed("public")
	case pg_query.RoleSpecType_ROLESPEC_SESSION_USER:
		oid = e.SessionUser
	}
	if role := e.snapshot().Role(oid); role != nil {
		return role, nil
	}
	return nil, pgerror.New(pgerror.UndefinedObject, "invalid role OID: %d", oid)
}

func (e *Env) roleNamed(name string) (*catalog.Role, error) {
	if role := e.snapshot().RoleNamed(name); role != nil {
		return role, nil
	}
	return nil, pgerror.New(pgerror.UndefinedObject, `role "%s" does not exist`, name)
}

func (e *Env) roles(specs []*pg_query.Node) (roles []*catalog.Role, err error) {
	roles = make([]*catalog.Role, len(specs))
	for i, spec := range specs {
		if roles[i], err = e.role(spec.GetRoleSpec()); err != nil {
			return nil, err
		}
	}
	return roles, nil
}

func (e *Env) database(name string) (*catalog.Database, error) {
	if database := e.snapshot().DatabaseNamed(name); database != nil {
		return database, nil
	}
	return nil, pgerror.New(pgerror.InvalidCatalogName, `database "%s" does not exist`, name)
}

func (e *Env) schema(name string) (*catalog.Schema, error) {
	if schema := e.Statement.SchemaNamed(name); schema != nil {
		return schema, nil
	}
	return nil, pgerror.New(pgerror.InvalidSchemaName, `schema "%s" does not exist`, name)
}

func (e *Env) notice(format string, args ...any) {
	e.Notify("NOTICE", pgerror.New(pgerror.SuccessfulCompletion, format, args...))
}

func denied(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InsufficientPrivilege, format, args...)
}
