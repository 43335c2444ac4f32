package ddl

import (
	"context"
	"slices"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// targetDatabase locks and returns a database that the command changes. With IF EXISTS it may be nil, after a notice.
func (d *command) targetDatabase(name string, mode table.LockMode, ifExists bool) (*catalog.Database, error) {
	for {
		before := d.snapshot()
		database := before.DatabaseNamed(name)
		if database == nil {
			return nil, d.missing(ifExists, pgerror.New(pgerror.InvalidCatalogName, `database "%s" does not exist`, name))
		}
		if err := d.mustOwn(database); err != nil {
			return nil, err
		}
		if err := d.tx.LockTable(d.ctx, uint64(database.OID), mode, table.Block); err != nil {
			return nil, err
		}
		if d.snapshot() == before {
			return database, nil
		}
	}
}

// fixedProperties lists, in lower case, the values that each such option of CREATE DATABASE can have.
var fixedProperties = map[string][]string{
	"template":          {"template0", "template1"},
	"encoding":          {"utf8", "utf-8", "unicode", "6"},
	"locale":            {"c", "posix"},
	"lc_collate":        {"c", "posix"},
	"lc_ctype":          {"c", "posix"},
	"locale_provider":   {"libc"},
	"tablespace":        {"pg_default"},
	"strategy":          {"wal_log", "file_copy"},
	"is_template":       {"false", "off", "0"},
	"allow_connections": {"true", "on", "1"},
}

func (d *command) createDatabase(stmt *pg.CreatedbStmt) error {
	if err := d.checkCreatesDatabases("create"); err != nil {
		return err
	}
	if _, err := distinctOptions(stmt.Options); err != nil {
		return err
	}
	header, err := d.newHeader(stmt.Dbname)
	if err != nil {
		return err
	}
	header.Database = 0
	database := &catalog.Database{Header: header, ConnectionLimit: -1}
	if err := each(stmt.Options, func(node *pg.Node) error { return d.setProperty(database, node.GetDefElem()) }); err != nil {
		return err
	}
	public, err := d.tx.NewOID()
	if err != nil {
		return err
	}
	return d.tx.AddDatabase(d.ctx, database, public)
}

func (d *command) setProperty(database *catalog.Database, option *pg.DefElem) error {
	value := optionText(option)
	switch allowed, fixed := fixedProperties[option.Defname]; {
	case option.Defname == "owner" && option.Arg != nil:
		role, err := d.role(&pg.RoleSpec{Roletype: pg.RoleSpecType_ROLESPEC_CSTRING, Rolename: value})
		if err != nil {
			return err
		}
		database.Owner = role.OID
		return d.rights().CheckMember(role)
	case option.Defname == "connection_limit" && option.Arg != nil:
		if database.ConnectionLimit = option.Arg.GetInteger().GetIval(); option.Arg.GetInteger() == nil || database.ConnectionLimit < -1 {
			return pgerror.New(pgerror.InvalidParameterValue, "invalid connection limit: %s", value)
		}
	case !fixed && option.Arg != nil:
		return pgerror.New(pgerror.SyntaxError, `option "%s" not recognized`, option.Defname).At(option.Location)
	case option.Arg != nil && !slices.Contains(allowed, strings.ToLower(value)):
		return pgerror.Unsupported(`a database with %s "%s"`, upper(option.Defname), value).WithHint(`Use "%s".`, allowed[0]).At(option.Location)
	}
	return nil
}

// awaitNoUsers gives sessions that are just leaving a database a moment to go. The caller's lock keeps new ones out.
func (d *command) awaitNoUsers(database *catalog.Database) error {
	const patience, pause = 5 * time.Second, 10 * time.Millisecond
	for waited := time.Duration(0); d.host.Users(database.OID) > 0; waited += pause {
		if waited >= patience {
			return pgerror.New(pgerror.ObjectInUse, `database "%s" is being accessed by other users`, database.Name)
		}
		select {
		case <-time.After(pause):
		case <-d.ctx.Done():
			return context.Cause(d.ctx)
		}
	}
	return nil
}

func (d *command) dropDatabase(stmt *pg.DropdbStmt) error {
	database, err := d.targetDatabase(stmt.Dbname, table.AccessExclusive, stmt.MissingOk)
	if database == nil {
		return err
	}
	if database.OID == d.stmt.Database {
		return pgerror.New(pgerror.ObjectInUse, "cannot drop the currently open database")
	}
	// The one option is FORCE.
	if len(stmt.Options) > 0 {
		if err := d.host.Disconnect(database.OID); err != nil {
			return err
		}
	}
	if err := d.awaitNoUsers(database); err != nil {
		return err
	}
	for _, schema := range d.snapshot().Schemas(database.OID) {
		if schema.Builtin() {
			continue
		}
		if err := d.tx.RemoveSchema(d.ctx, schema.OID); err != nil {
			return err
		}
	}
	return d.tx.Remove(d.ctx, database.OID)
}

func (d *command) renameDatabase(from, to string) error {
	database, err := d.targetDatabase(from, table.AccessExclusive, false)
	if err != nil {
		return err
	}
	if database.OID == d.stmt.Database {
		return pgerror.New(pgerror.FeatureNotSupported, "current database cannot be renamed")
	}
	if err := d.checkCreatesDatabases("rename"); err != nil {
		return err
	}
	if err := d.awaitNoUsers(database); err != nil {
		return err
	}
	return d.editHeader(database.OID, func(h *catalog.Header) { h.Name = to })
}
