package table

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/storage/table/trie"
)

// Statement is one command: a snapshot, and the transaction's writes before it. Several may be
// open at once, as cursors are. Its methods are for the transaction's goroutine, except View.
type Statement struct {
	tx     *Txn
	pin    *pin
	tables trie.Map[*changes]
	closed bool
	// read says that the snapshot has been used, so must not move.
	read atomic.Bool
	// written has the rows that the statement has inserted, updated or deleted, by table.
	written trie.Map[trie.Set]
	edit    trie.Edit
}

// Statement starts a statement, which must be closed.
func (tx *Txn) Statement() (*Statement, error) {
	if tx.ended {
		return nil, errEnded
	}
	if err := tx.flush(); err != nil {
		return nil, err
	}
	s := &Statement{tx: tx, tables: tx.freeze()}
	if tx.isolation == ReadCommitted {
		s.pin = tx.db.pin()
		return s, nil
	}
	if tx.snapshot == nil {
		tx.snapshot = tx.db.pin()
	}
	s.pin = tx.db.pins.share(tx.snapshot)
	return s, nil
}

// Refresh moves a ReadCommitted statement that has read no rows yet to a new snapshot, Views
// already made included. Call it after taking table locks, if the statement began before.
func (s *Statement) Refresh() {
	db := s.tx.db
	if s.tx.isolation == ReadCommitted && !s.closed && !s.read.Load() && s.pin.root != db.visible.Load() {
		old := s.pin
		s.pin = db.pin()
		db.pins.release(old)
	}
}

// Flush finishes the statement's buffered writes, so that a failure is reported as its own.
// The next statement, savepoint or commit does so otherwise.
func (s *Statement) Flush() error { return s.tx.flush() }

// Close releases the snapshot, which may outlive the transaction until then. Its Views become invalid.
func (s *Statement) Close() {
	if !s.closed {
		s.closed = true
		s.tx.db.pins.release(s.pin)
	}
}

// View returns t as the statement sees it, without the statement's own writes. It reads nothing yet.
func (s *Statement) View(t *Table) *View { return &View{db: s.tx.db, table: t, statement: s} }

// Latest returns t with all that is committed by now and all of the transaction's writes, this
// statement's too: the view for foreign keys, for ON CONFLICT and for rows found to be Updated.
func (s *Statement) Latest(t *Table) (*View, error) {
	tx := s.tx
	if err := tx.flushTable(t.ID); err != nil {
		return nil, err
	}
	// The statement's pin is older than this commit, so it protects the data as long as it stays.
	s.read.Store(true)
	tx.freeze()
	v := &View{db: tx.db, table: t, store: tx.db.store(t.ID)}
	var err error
	v.layers, err = tx.latest(v.store)
	return v, blame(t, err)
}

// layers returns a table as the statement sees it.
func (s *Statement) layers(st *store) (layers, error) {
	s.read.Store(true)
	if err := s.checkNotMoved(st.id); err != nil {
		return layers{}, err
	}
	base, err := s.tx.db.stateIn(s.pin.root, st)
	own, _ := s.tables.Get(uint64(st.id))
	return layers{base: base, own: own}, err
}

func (s *Statement) noteWritten(t *Table, ids []int64) {
	if s.edit == 0 {
		s.edit = trie.NewEdit()
	}
	written, _ := s.written.Get(uint64(t.ID))
	written.Add(s.edit, ids...)
	s.written.Put(s.edit, uint64(t.ID), written)
}
