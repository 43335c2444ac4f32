package session

import (
	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// Statement returns the catalog and the data as the command sees them. The env that analyzes a
// command and the one that runs it have the same. The session begins it before the command
// starts, flushes it afterwards, and closes it with the portal.
func (e *env) Statement() *catalog.Statement {
	if s := e.session; e.statement == nil {
		if s.tx.store == nil {
			s.tx.store = s.config.Catalog.Begin(table.ReadCommitted)
		}
		e.statement = s.tx.store.Statement(catalog.Scope{
			Database: catalog.DefaultDatabaseOID, Role: catalog.SuperuserOID, Path: s.settings.now().searchPath,
		})
	}
	return e.statement
}

// checkWritable refuses a command, such as INSERT, in a read-only transaction.
func (s *Session) checkWritable(command string) error {
	if s.settings.now().get("transaction_read_only") == "on" {
		return pgerror.New(pgerror.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return nil
}
