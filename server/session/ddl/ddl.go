// Package ddl runs the statements that define and maintain objects. A parse tree comes in; changes
// to the catalog and the rows go into the session's transaction, and a command tag goes out. Names,
// notices, errors and locks are PostgreSQL's.
//
// Read ddl.go, then draft.go for how a relation is changed, and depend.go for what a drop takes with it.
package ddl

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/binder"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Host is the session as one statement sees it.
type Host interface {
	function.Env
	binder.Catalog
	Statement() *catalog.Statement
	// Query runs a plan, and hands its rows to visit.
	Query(q *plan.Query, args []types.Value, visit func(*vector.Batch) error) error
	// Notify sends a NOTICE or a WARNING.
	Notify(severity string, notice *pgerror.Error)
	// TempSchema returns the name of the session's temporary schema.
	TempSchema() string
	// Users returns the number of sessions that are connected to a database.
	Users(database catalog.OID) int
	// Disconnect asks those sessions to end.
	Disconnect(database catalog.OID) error
	// ChecksPending reports whether the transaction has put off checks of foreign keys.
	ChecksPending() bool
}

// Command is a statement that is ready to run.
type Command struct {
	// Name is what errors call it, and its tag unless it counts rows.
	Name   string
	Params []types.Type
	// Alone says that it cannot run inside a transaction block.
	Alone bool
	// ReadOnly says that a read-only transaction may run it.
	ReadOnly bool

	run func(*command) error
}

// Run runs the command, and returns its tag.
func (c *Command) Run(host Host, args []types.Value) (tag string, err error) {
	d := newCommand(host)
	d.tag, d.args = c.Name, args
	err = c.run(d)
	return d.tag, err
}

// command is the state of a running Command.
type command struct {
	host Host
	ctx  context.Context
	stmt *catalog.Statement
	tx   *catalog.Tx
	args []types.Value
	tag  string
}

func newCommand(host Host) *command {
	stmt := host.Statement()
	return &command{host: host, ctx: host.Context(), stmt: stmt, tx: stmt.Tx()}
}

// Takes reports whether a statement is one of this package's.
func Takes(node *pg.Node) bool {
	return firstSelect(node.GetSelectStmt()).GetIntoClause() != nil || commandFor(node) != nil
}

// Analyze returns the command for a statement that the package Takes. Only the query
// of CREATE TABLE AS is bound now, with opts; all other names are looked up when the command runs.
func Analyze(ctx context.Context, node *pg.Node, opts binder.Options) (*Command, error) {
	if stmt := selectInto(node.GetSelectStmt()); stmt != nil {
		return analyzeCreateAs(ctx, "SELECT INTO", stmt, opts)
	}
	if stmt := node.GetCreateTableAsStmt(); stmt.GetObjtype() == pg.ObjectType_OBJECT_TABLE {
		return analyzeCreateAs(ctx, "CREATE TABLE AS", stmt, opts)
	}
	return commandFor(node), nil
}

func commandFor(node *pg.Node) *Command {
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		return does("CREATE TABLE", n.CreateStmt, (*command).createTable)
	case *pg.Node_CreateForeignTableStmt:
		return does("CREATE FOREIGN TABLE", n.CreateForeignTableStmt, (*command).createForeignTable)
	case *pg.Node_ViewStmt:
		return does("CREATE VIEW", n.ViewStmt, (*command).createView)
	case *pg.Node_CreateTableAsStmt:
		return does("CREATE MATERIALIZED VIEW", n.CreateTableAsStmt, (*command).createMaterialized)
	case *pg.Node_RefreshMatViewStmt:
		return does("REFRESH MATERIALIZED VIEW", n.RefreshMatViewStmt, (*command).refresh)
	case *pg.Node_IndexStmt:
		return does("CREATE INDEX", n.IndexStmt, (*command).createIndex).alone(n.IndexStmt.Concurrent)
	case *pg.Node_CreateSeqStmt:
		return does("CREATE SEQUENCE", n.CreateSeqStmt, (*command).createSequence)
	case *pg.Node_AlterSeqStmt:
		return does("ALTER SEQUENCE", n.AlterSeqStmt, (*command).alterSequence)
	case *pg.Node_CreateSchemaStmt:
		return does("CREATE SCHEMA", n.CreateSchemaStmt, (*command).createSchema)
	case *pg.Node_CreatedbStmt:
		return does("CREATE DATABASE", n.CreatedbStmt, (*command).createDatabase).alone(true)
	case *pg.Node_DropdbStmt:
		return does("DROP DATABASE", n.DropdbStmt, (*command).dropDatabase).alone(true)
	case *pg.Node_AlterTableStmt:
		return doesTo("ALTER", n.AlterTableStmt.Objtype, n.AlterTableStmt, (*command).alterTable)
	case *pg.Node_RenameStmt:
		return doesTo("ALTER", renamedIn(n.RenameStmt), n.RenameStmt, (*command).rename)
	case *pg.Node_AlterObjectSchemaStmt:
		return doesTo("ALTER", n.AlterObjectSchemaStmt.ObjectType, n.AlterObjectSchemaStmt, (*command).setSchema)
	case *pg.Node_AlterOwnerStmt:
		return doesTo("ALTER", n.AlterOwnerStmt.ObjectType, n.AlterOwnerStmt, (*command).alterOwner)
	case *pg.Node_DropStmt:
		return doesTo("DROP", n.DropStmt.RemoveType, n.DropStmt, (*command).drop).alone(n.DropStmt.Concurrent)
	case *pg.Node_CommentStmt:
		return does("COMMENT", n.CommentStmt, (*command).comment)
	case *pg.Node_TruncateStmt:
		return does("TRUNCATE TABLE", n.TruncateStmt, (*command).truncate)
	case *pg.Node_LockStmt:
		return does("LOCK TABLE", n.LockStmt, (*command).lock).readOnly()
	case *pg.Node_VacuumStmt:
		if n.VacuumStmt.IsVacuumcmd {
			return does("VACUUM", n.VacuumStmt, (*command).vacuum).alone(true).readOnly()
		}
		return does("ANALYZE", n.VacuumStmt, (*command).vacuum).readOnly()
	case *pg.Node_ClusterStmt:
		return does("CLUSTER", n.ClusterStmt, (*command).cluster).alone(n.ClusterStmt.Relation == nil).readOnly()
	case *pg.Node_ReindexStmt:
		return does("REINDEX", n.ReindexStmt, (*command).reindex).alone(n.ReindexStmt.Relation == nil).readOnly()
	}
	return nil
}

// does gives each run a copy of the statement, since binding rewrites literals and a prepared one runs again.
func does[S message](name string, stmt S, run func(*command, S) error) *Command {
	return &Command{Name: name, run: func(d *command) error { return run(d, clone(stmt)) }}
}

// doesTo is does for a statement on a kind of object. It is nil for a kind that is not this package's.
func doesTo[S message](verb string, kind pg.ObjectType, stmt S, run func(*command, S) error) *Command {
	noun, ok := nouns[kind]
	if !ok {
		return nil
	}
	return does(verb+" "+upper(noun), stmt, run)
}

func (c *Command) alone(alone bool) *Command {
	if c != nil {
		c.Alone = alone
	}
	return c
}

func (c *Command) readOnly() *Command { c.ReadOnly = true; return c }

// snapshot returns the catalog with all that the command has done so far.
func (d *command) snapshot() catalog.Snapshot { return d.stmt.Refresh() }

func (d *command) binderOptions() binder.Options {
	d.stmt.Refresh()
	return binder.Options{Catalog: d.host, Env: d.host, Statement: d.stmt}
}

func (d *command) notice(code pgerror.Code, format string, args ...any) {
	d.host.Notify("NOTICE", pgerror.New(code, format, args...))
}

// missing returns err, which says that an object does not exist, unless IF EXISTS makes a notice of it.
func (d *command) missing(ifExists bool, err *pgerror.Error) error {
	if !ifExists {
		return err
	}
	d.notice(pgerror.SuccessfulCompletion, "%s, skipping", err.Message)
	return nil
}

// existing is missing for IF NOT EXISTS.
func (d *command) existing(ifNotExists bool, err *pgerror.Error) error {
	if !ifNotExists {
		return err
	}
	d.notice(err.Code, "%s, skipping", err.Message)
	return nil
}

// each calls f on the items until it fails.
func each[T any](items []T, f func(T) error) error {
	for _, item := range items {
		if err := f(item); err != nil {
			return err
		}
	}
	return nil
}
