package table

import (
	"slices"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table/lock"
	"github.com/winnowdb/winnow/storage/table/trie"
)

// Isolation is a transaction's isolation level.
type Isolation uint8

const (
	// ReadCommitted gives each statement a snapshot of its own.
	ReadCommitted Isolation = iota
	// RepeatableRead gives all statements the snapshot of the first.
	RepeatableRead
)

// Txn is a transaction, for one goroutine at a time. After an error from a write, it must
// be rolled back, wholly or to a savepoint.
type Txn struct {
	db        *DB
	isolation Isolation
	ended     bool
	owner     lock.Owner
	// snapshot is that of a RepeatableRead transaction.
	snapshot *pin

	// tables has the changes by table. A statement or a savepoint keeps a copy, and then edit is renewed.
	tables trie.Map[*changes]
	edit   trie.Edit
	// buffers hold rows on their way into tables.
	buffers []*buffer

	metaEdits []pair
	meta      editedMeta
	// created and drops list the key prefixes of tables and indexes.
	created, drops [][]byte
	// unpublished has the prefixes written so far, which are garbage unless a commit takes them.
	unpublished map[string]struct{}
	// indexed counts the index entries written, which a rollback leaves dead.
	indexed []entryCount
}

type entryCount struct {
	store *store
	n     int64
}

var errEnded = pgerror.New(pgerror.NoActiveSQLTransaction, "the transaction has ended")

// Begin starts a transaction. It costs one allocation, and takes no snapshot yet.
func (db *DB) Begin(isolation Isolation) *Txn { return &Txn{db: db, isolation: isolation} }

// SetIsolation changes the level, which the caller allows only before the first query.
func (tx *Txn) SetIsolation(isolation Isolation) { tx.isolation = isolation }

// Rollback drops the writes and releases the locks. It does nothing once the transaction has ended.
func (tx *Txn) Rollback() {
	if tx.ended {
		return
	}
	tx.RollbackTo(Savepoint{})
	tx.ended = true
	if tx.snapshot != nil {
		tx.db.pins.release(tx.snapshot)
	}
	var g garbage
	for prefix := range tx.unpublished {
		g.prefixes = append(g.prefixes, []byte(prefix))
	}
	tx.db.discard(g)
}

// Savepoint is a state of a transaction. Releasing one is forgetting it.
type Savepoint struct {
	tables                                    trie.Map[*changes]
	locks, metaEdits, created, drops, indexed int
}

// Savepoint returns the present state.
func (tx *Txn) Savepoint() (Savepoint, error) {
	err := tx.flush()
	return Savepoint{
		tables: tx.freeze(), locks: tx.owner.Mark(), metaEdits: len(tx.metaEdits),
		created: len(tx.created), drops: len(tx.drops), indexed: len(tx.indexed),
	}, err
}

// RollbackTo undoes the writes and locks since sp, which stays valid. Later savepoints do not.
func (tx *Txn) RollbackTo(sp Savepoint) {
	if tx.ended {
		return
	}
	for _, b := range tx.buffers {
		_, _ = b.segments.wait() // The rows are unwanted, but must not be written after their removal.
	}
	tx.buffers, tx.tables, tx.edit = nil, sp.tables, 0
	tx.metaEdits, tx.created, tx.drops = tx.metaEdits[:sp.metaEdits], tx.created[:sp.created], tx.drops[:sp.drops]
	if tx.meta.edits > sp.metaEdits {
		tx.meta = editedMeta{}
	}
	tx.db.locks.Release(&tx.owner, sp.locks)
	for _, e := range tx.indexed[sp.indexed:] {
		tx.db.noteStale(e.store, e.n)
	}
	tx.indexed = tx.indexed[:sp.indexed]
}

// freeze returns the changes so far, which later writes leave as they are.
func (tx *Txn) freeze() trie.Map[*changes] {
	tx.edit = 0
	return tx.tables
}

// change returns the changes to t, for writing with their edit.
func (tx *Txn) change(s *store, t *Table) *changes {
	if tx.edit == 0 {
		tx.edit = trie.NewEdit()
	}
	ch, _ := tx.tables.Get(uint64(t.ID))
	if ch == nil || ch.edit != tx.edit {
		next := &changes{store: s}
		if ch != nil {
			*next = *ch
		}
		ch, next.edit = next, tx.edit
		tx.tables.Put(tx.edit, uint64(t.ID), ch)
	}
	ch.table = newest(t, ch.table)
	return ch
}

// latest returns the last commit under the transaction's changes, without buffered rows. It is valid until the next write.
func (tx *Txn) latest(s *store) (layers, error) {
	base, err := tx.db.stateIn(tx.db.visible.Load(), s)
	own, _ := tx.tables.Get(uint64(s.id))
	return layers{base: base, own: own}, err
}

// reserve notes that the transaction is about to write under the prefixes.
func (tx *Txn) reserve(prefixes ...[]byte) error {
	if tx.unpublished == nil {
		tx.unpublished = make(map[string]struct{})
	}
	for _, prefix := range prefixes {
		tx.unpublished[string(prefix)] = struct{}{}
	}
	return tx.db.recordGarbage(prefixes...)
}

// Create returns the id of a new, empty table. A temporary one vanishes at the next Open, and its commits are not synced.
func (tx *Txn) Create(temporary bool) (ID, error) {
	if tx.ended {
		return 0, errEnded
	}
	number, err := tx.db.newNumber()
	if err != nil {
		return 0, err
	}
	s := &store{id: ID(number), temporary: temporary}
	s.opened.Store(new(state))
	tx.db.stores.Store(s.id, s)
	tx.created = append(tx.created, allPrefixes(s.id)...)
	return s.id, tx.reserve(allPrefixes(s.id)...)
}

// Drop removes a table's rows and indexes, after the commit and once no snapshot needs them.
// The caller holds an AccessExclusive lock.
func (tx *Txn) Drop(id ID) {
	tx.drops = append(tx.drops, allPrefixes(id)...)
	tx.forgetMoved(id)
}

// DropIndex is Drop for the entries of the index with that Index.ID.
func (tx *Txn) DropIndex(id ID, index uint32) { tx.drops = append(tx.drops, indexPrefix(id, index)) }

func (tx *Txn) bufferOf(id ID) *buffer {
	for _, b := range tx.buffers {
		if b.store.id == id {
			return b
		}
	}
	return nil
}

// flushTable moves a table's buffered rows into its changes.
func (tx *Txn) flushTable(id ID) error {
	b := tx.bufferOf(id)
	if b == nil {
		return nil
	}
	tx.buffers = slices.DeleteFunc(tx.buffers, func(other *buffer) bool { return other == b })
	return blame(b.segments.table, b.drain(tx))
}

func (tx *Txn) flush() error {
	for len(tx.buffers) > 0 {
		if err := tx.flushTable(tx.buffers[0].store.id); err != nil {
			return err
		}
	}
	return nil
}
