package session

import (
	"context"
	"strconv"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// Statement returns the catalog and the data as the command sees them. The env that analyzes a
// command and the one that runs it have the same. The session begins it before the command
// starts, flushes it afterwards, and closes it with the portal.
func (e *env) Statement() *catalog.Statement {
	if s := e.session; e.statement == nil {
		now, tx := s.settings.now(), s.store()
		tx.SetLockTimeout(now.lockTimeout)
		e.statement = tx.Statement(catalog.Scope{Database: s.database, Role: now.currentUser, Temp: s.tempSchema, Path: now.searchPath})
		e.statement.Names = e.style.Names
	}
	return e.statement
}

// store returns the open transaction of the catalog and the stored tables.
func (s *Session) store() *catalog.Tx {
	if s.tx.store == nil {
		s.tx.store = s.config.Catalog.Begin(table.ReadCommitted)
		s.tx.store.SetLabel(s.pid)
	}
	return s.tx.store
}

// fixIsolation hands the isolation level to the store at a transaction's first query, after which it cannot change.
func (s *Session) fixIsolation() error {
	if s.tx.isolated || !s.settings.hasQueried() {
		return nil
	}
	s.tx.isolated = true
	if s.settings.now().get("transaction_isolation") != "repeatable read" {
		return nil
	}
	s.store().SetIsolation(table.RepeatableRead)
	// The snapshot dates from this query, even if it reads no table.
	first, err := s.store().Txn.Statement()
	if err == nil {
		first.Close()
	}
	return err
}

// checkWritable refuses a command, such as INSERT, in a read-only transaction.
func (s *Session) checkWritable(command string) error {
	if s.settings.now().get("transaction_read_only") == "on" {
		return pgerror.New(pgerror.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return nil
}

// TempSchema returns the name of the session's temporary schema, in which names are looked for from now on.
func (e *env) TempSchema() string {
	e.session.tempSchema = catalog.TempAlias + "_" + strconv.Itoa(int(e.session.pid))
	return e.session.tempSchema
}

// connect counts the session among its database's users, which keeps that from being dropped.
func (e *Engine) connect(ctx context.Context, s *Session) error {
	tx := e.config.Catalog.Begin(table.ReadCommitted)
	defer tx.Rollback()
	for {
		database := tx.Snapshot().DatabaseNamed(s.login.Database)
		if database == nil {
			return pgerror.New(pgerror.InvalidCatalogName, "database \"%s\" does not exist", s.login.Database)
		}
		if database.OID == s.database {
			e.users.add(s.database, 1)
			return nil
		}
		s.database = database.OID
		if err := tx.LockTable(ctx, uint64(s.database), table.AccessShare, table.Block); err != nil {
			return err
		}
	}
}
