package session

import (
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor/modify"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// Status says whether a session is in a transaction block.
type Status uint8

const (
	// Idle is outside a block, where a transaction ends with the request that began it.
	Idle Status = iota
	// InTransaction is between BEGIN and COMMIT or ROLLBACK.
	InTransaction
	// Failed is in a block after an error, where only a rollback is taken.
	Failed
)

// transaction is the state of the open transaction. Whatever must follow its fate
// takes part in four places: mark, undo, commit and rollback.
type transaction struct {
	status  Status
	started time.Time
	// store is the transaction of the catalog and the stored tables.
	store *catalog.Tx
	// isolated says that the store has been given the isolation level.
	isolated bool
	// defined says that DDL has run, perhaps earlier in a pipeline.
	defined bool
	// deferred holds the checks of foreign keys that wait for the commit.
	deferred modify.Deferred
	// marks holds the start of the transaction and then its savepoints. It is empty if none is open.
	marks []mark
	// severalStatements says that Run was given more than one, which count as a block for most purposes.
	severalStatements bool
}

// mark is a state to which a transaction can go back.
type mark struct {
	name     string
	settings settingLayers
	clock    uint64
	// store is not set in the first mark.
	store    table.Savepoint
	deferred modify.Deferred
}

func (t *transaction) inBlock() bool { return t.status != Idle || t.severalStatements }

// Status returns the state of the transaction.
func (s *Session) Status() Status { return s.tx.status }

func (s *Session) ensureTransaction() {
	if len(s.tx.marks) == 0 {
		s.tx.started = s.requestTime
		s.settings.begin()
		s.mark("", table.Savepoint{})
	}
}

func (s *Session) mark(name string, store table.Savepoint) {
	s.tx.marks = append(s.tx.marks, mark{name: name, settings: s.settings.save(), clock: s.clock, store: store, deferred: s.tx.deferred.Save()})
}

// undo goes back to mark i, which stays.
func (s *Session) undo(i int) {
	m := s.tx.marks[i]
	s.tx.marks = s.tx.marks[:i+1]
	s.settings.restore(m.settings)
	s.tx.deferred = m.deferred.Save()
	s.dropPortals(func(p *portal) bool { return p.made > m.clock })
	if i > 0 {
		s.tx.store.RollbackTo(m.store)
	} else if s.tx.store != nil {
		s.tx.store.Rollback()
		s.tx.store = nil
	}
}

// commit ends the transaction, which has been rolled back if it fails.
func (s *Session) commit() error {
	s.dropPortals(func(p *portal) bool { return !p.hold })
	if s.tx.store != nil {
		if err := s.commitStore(); err != nil {
			s.rollback()
			return err
		}
	}
	s.finish()
	return nil
}

func (s *Session) commitStore() (err error) {
	defer pgerror.Recover(&err)
	if err := s.checkDeferred(); err != nil {
		return err
	}
	if err := s.holdCursors(); err != nil {
		return err
	}
	if err := s.applyOnCommit(); err != nil {
		return err
	}
	return s.tx.store.Commit()
}

func (s *Session) rollback() {
	if len(s.tx.marks) > 0 {
		s.undo(0)
		s.finish()
	}
}

func (s *Session) finish() {
	s.settings.commit()
	s.dropPortals(func(p *portal) bool { return !p.hold })
	s.tx = transaction{marks: s.tx.marks[:0]}
	s.clock++
}

func (s *Session) commitImplicit() error {
	if s.tx.status != Idle {
		return nil
	}
	return s.commit()
}

// Abort fails the transaction after an error. A block is undone to its last savepoint, and awaits a rollback.
func (s *Session) Abort() {
	if s.tx.status == Idle {
		s.rollback()
		return
	}
	s.undo(len(s.tx.marks) - 1)
	s.tx.status = Failed
}

// checkUsable refuses work in a failed transaction, unless it is allowed there.
func (s *Session) checkUsable(allowed bool) error {
	if s.tx.status == Failed && !allowed {
		return pgerror.New(pgerror.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	return nil
}

func endsFailure(node *pg_query.Node) bool {
	switch node.GetTransactionStmt().GetKind() {
	case pg_query.TransactionStmtKind_TRANS_STMT_COMMIT,
		pg_query.TransactionStmtKind_TRANS_STMT_ROLLBACK,
		pg_query.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return true
	}
	return false
}

func errOutsideBlock(statement string) *pgerror.Error {
	return pgerror.New(pgerror.NoActiveSQLTransaction, "%s can only be used in transaction blocks", statement)
}

func (s *Session) runTransaction(stmt *pg_query.TransactionStmt) (tag string, err error) {
	switch stmt.Kind {
	case pg_query.TransactionStmtKind_TRANS_STMT_BEGIN:
		return "BEGIN", s.beginBlock(stmt.Options)
	case pg_query.TransactionStmtKind_TRANS_STMT_START:
		return "START TRANSACTION", s.beginBlock(stmt.Options)
	case pg_query.TransactionStmtKind_TRANS_STMT_COMMIT:
		if s.tx.status != Failed {
			return s.endBlock("COMMIT", true, stmt.Chain)
		}
		return s.endBlock("ROLLBACK", false, stmt.Chain)
	case pg_query.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return s.endBlock("ROLLBACK", false, stmt.Chain)
	case pg_query.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		if s.tx.status == Idle {
			return "", errOutsideBlock("SAVEPOINT")
		}
		savepoint, err := s.store().Savepoint()
		if err == nil {
			s.mark(stmt.SavepointName, savepoint)
		}
		return "SAVEPOINT", err
	case pg_query.TransactionStmtKind_TRANS_STMT_RELEASE:
		i, err := s.findSavepoint("RELEASE SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.tx.marks = s.tx.marks[:i]
		}
		return "RELEASE", err
	case pg_query.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		i, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.undo(i)
			s.tx.status = InTransaction
		}
		return "ROLLBACK", err
	}
	return "", pgerror.Unsupported("two-phase commit")
}

// beginBlock makes a block of the open transaction, with what it has done so far.
func (s *Session) beginBlock(modes []*pg_query.Node) error {
	if s.tx.status != Idle {
		s.warn(pgerror.ActiveSQLTransaction, "there is already a transaction in progress")
	}
	if err := s.setModes("", modes, true); err != nil {
		return err
	}
	s.tx.status = InTransaction
	return nil
}

func (s *Session) endBlock(tag string, commit, chain bool) (string, error) {
	if s.tx.status == Idle {
		if chain {
			return "", errOutsideBlock(tag + " AND CHAIN")
		}
		s.warn(pgerror.NoActiveSQLTransaction, "there is no transaction in progress")
	}
	before := s.settings.now()
	if !commit {
		s.rollback()
	} else if err := s.commit(); err != nil {
		return "", err
	}
	if !chain {
		return tag, nil
	}
	s.ensureTransaction()
	s.tx.status = InTransaction
	for _, mode := range transactionModes {
		if err := s.settings.set(mode, before.get(mode), true); err != nil {
			return "", err
		}
	}
	return tag, nil
}

func (s *Session) findSavepoint(statement, name string) (int, error) {
	if s.tx.status == Idle {
		return 0, errOutsideBlock(statement)
	}
	for i := len(s.tx.marks) - 1; i > 0; i-- {
		if s.tx.marks[i].name == name {
			return i, nil
		}
	}
	return 0, pgerror.New(pgerror.InvalidSavepointSpecification, "savepoint \"%s\" does not exist", name)
}
