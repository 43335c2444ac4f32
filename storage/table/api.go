package table

import (
	"context"
	"iter"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// Options says where and how to open a DB.
type Options struct {
	// Dir is the data directory, which is created if missing. Empty means in memory.
	Dir string
	// FS replaces the operating system's files, for tests.
	FS vfs.FS
	// CacheBytes bounds the caches. 0 means 256 MB.
	CacheBytes int64
	// SegmentRows is the most rows in a segment. 0 means 65,536; tests make it tiny.
	SegmentRows int
	// Logger hears of failures in background work. Nil discards them.
	Logger *slog.Logger
}

// DB is an open data directory. It is safe for concurrent use.
type DB struct{}

// Open opens or creates a data directory. It refuses one of a newer format, or in use.
func Open(opts Options) (*DB, error) { panic("pending") }

// Close stops background work and closes the directory. Every transaction must have ended.
func (db *DB) Close() error { panic("pending") }

// Backup writes a consistent copy that opens as a data directory. dir must not exist.
func (db *DB) Backup(dir string) error { panic("pending") }

// Sequence says how a counter moves.
type Sequence struct {
	Start, Step, Min, Max int64
	Cycle                 bool
}

// Next fills out with the next values of the named counter, which begins at seq.Start, and returns
// how many it gave: fewer than asked if the sequence ran out. No transaction undoes it. A crash may skip values.
func (db *DB) Next(name string, seq Sequence, out []int64) (int, error) { panic("pending") }

// CounterState is where a counter stands: Next gives Value itself unless it is Used.
type CounterState struct {
	Value int64
	Used  bool
}

// Counter returns the state of a counter, or false if it has never been advanced or set.
func (db *DB) Counter(name string) (CounterState, bool, error) { panic("pending") }

// SetCounter moves a counter.
func (db *DB) SetCounter(name string, state CounterState) error { panic("pending") }

// DropCounter forgets a counter.
func (db *DB) DropCounter(name string) error { panic("pending") }

// Note returns the value of a key that is outside transactions, such as statistics, or nil.
func (db *DB) Note(key string) ([]byte, error) { panic("pending") }

// SetNote sets such a key, or deletes it if value is nil. A crash may lose the change.
func (db *DB) SetNote(key string, value []byte) error { panic("pending") }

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
type Txn struct{}

// Begin starts a transaction. It costs one allocation, and takes no snapshot yet.
func (db *DB) Begin(isolation Isolation) *Txn { panic("pending") }

// SetIsolation changes the level, which the caller allows only before the first query.
func (tx *Txn) SetIsolation(isolation Isolation) { panic("pending") }

// SetLockTimeout bounds each wait for a lock, which then fails with 55P03. 0 means no bound.
func (tx *Txn) SetLockTimeout(d time.Duration) { panic("pending") }

// Commit makes the writes durable, then visible, and releases the locks. If it fails, the
// transaction has been rolled back.
func (tx *Txn) Commit() error { panic("pending") }

// Rollback drops the writes and releases the locks. It does nothing once the transaction has ended.
func (tx *Txn) Rollback() { panic("pending") }

// Savepoint is a state of a transaction. Releasing one is forgetting it.
type Savepoint struct{}

// Savepoint returns the present state.
func (tx *Txn) Savepoint() (Savepoint, error) { panic("pending") }

// RollbackTo undoes the writes and locks since sp, which stays valid. Later savepoints do not.
func (tx *Txn) RollbackTo(sp Savepoint) { panic("pending") }

// Meta is the metadata keys at one moment. It never changes. Its values are only for reading.
type Meta struct{}

// Meta returns the latest committed metadata. The pointer stays the same until they change.
func (db *DB) Meta() *Meta { panic("pending") }

// Meta returns the latest committed metadata, whatever the isolation level, with the
// transaction's own changes. The pointer stays the same until either changes, and is
// DB.Meta's if there are no changes of its own.
func (tx *Txn) Meta() *Meta { panic("pending") }

// Get returns the value of a key.
func (m *Meta) Get(key string) ([]byte, bool) { panic("pending") }

// Scan yields the keys that begin with prefix, in order.
func (m *Meta) Scan(prefix string) iter.Seq2[string, []byte] { panic("pending") }

// Diff yields, in order, each key that differs from old, with its value in m or nil if it has none.
func (m *Meta) Diff(old *Meta) iter.Seq2[string, []byte] { panic("pending") }

// SetMeta sets a key and keeps value. The last commit wins, so writers of a key hold a lock: see LockName.
func (tx *Txn) SetMeta(key string, value []byte) { panic("pending") }

// DeleteMeta removes a key.
func (tx *Txn) DeleteMeta(key string) { panic("pending") }

// Create returns the id of a new, empty table. A temporary one vanishes at the next Open, and its commits are not synced.
func (tx *Txn) Create(temporary bool) (ID, error) { panic("pending") }

// Drop removes a table's rows and indexes, after the commit and once no snapshot needs them.
// The caller holds an AccessExclusive lock.
func (tx *Txn) Drop(id ID) { panic("pending") }

// DropIndex is Drop for the entries of the index with that Index.ID.
func (tx *Txn) DropIndex(id ID, index uint32) { panic("pending") }

// LockMode is the strength of a lock on a table or a name. Modes conflict as PostgreSQL's do.
type LockMode uint8

// The modes, from that of SELECT to that of DROP.
const (
	AccessShare LockMode = iota
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

// RowMode is the strength of a lock on a row. Modes conflict as PostgreSQL's do.
type RowMode uint8

// The modes, from that of a foreign key's check to that of DELETE.
const (
	ForKeyShare RowMode = iota
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

// Wait says what to do about a lock that another transaction holds.
type Wait uint8

const (
	// Block waits, until the context ends, the lock timeout passes (55P03) or a deadlock shows (40P01).
	Block Wait = iota
	// NoWait fails with 55P03.
	NoWait
	// SkipLocked leaves the row out. For other locks it is NoWait.
	SkipLocked
)

// LockTable locks a number that the caller chooses for a table, such as its OID, until the
// transaction ends. The store takes no table lock itself: writers need at least RowExclusive.
// A Statement started afterwards sees what the previous holder committed.
func (tx *Txn) LockTable(ctx context.Context, table uint64, mode LockMode, wait Wait) error {
	panic("pending")
}

// LockName is LockTable for any string, such as a name that is being created.
func (tx *Txn) LockName(ctx context.Context, name string, mode LockMode, wait Wait) error {
	panic("pending")
}

// Statement is one command: a snapshot, and the transaction's writes before it. Several may be
// open at once, as cursors are. Its methods are for the transaction's goroutine, except View.
type Statement struct{}

// Statement starts a statement, which must be closed.
func (tx *Txn) Statement() (*Statement, error) { panic("pending") }

// Refresh moves a ReadCommitted statement that has read no rows yet to a new snapshot, Views
// already made included. Call it after taking table locks, if the statement began before.
func (s *Statement) Refresh() { panic("pending") }

// Flush finishes the statement's buffered writes, so that a failure is reported as its own.
// The next statement, savepoint or commit does so otherwise.
func (s *Statement) Flush() error { panic("pending") }

// Close releases the snapshot, which may outlive the transaction until then. Its Views become invalid.
func (s *Statement) Close() { panic("pending") }

// View returns t as the statement sees it, without the statement's own writes. It reads nothing yet.
func (s *Statement) View(t *Table) *View { panic("pending") }

// Latest returns t with all that is committed by now and all of the transaction's writes, this
// statement's too: the view for foreign keys, for ON CONFLICT and for rows found to be Updated.
func (s *Statement) Latest(t *Table) (*View, error) { panic("pending") }

// Insert copies rows, which has a vector for each column, into t and its indexes. The rows get
// consecutive ids from first. A duplicate key waits for its writer to end, then fails with a *Conflict.
func (s *Statement) Insert(ctx context.Context, t *Table, rows *vector.Batch) (first int64, err error) {
	panic("pending")
}

// InsertOrSkip is Insert, but leaves out and reports, in order, the rows that conflict in one of the
// arbiter indexes, with a stored row or an earlier one of the batch. Their ids stay unused. Under
// RepeatableRead, a conflict with a row that the snapshot cannot see is 40001.
func (s *Statement) InsertOrSkip(ctx context.Context, t *Table, rows *vector.Batch, arbiters []int) (first int64, skipped []Conflict, err error) {
	panic("pending")
}

// RowState is what locking a row found.
type RowState uint8

const (
	// Unchanged is a row whose latest version is the one that the statement sees.
	Unchanged RowState = iota
	// Updated is a row with a newer version, which Latest has.
	Updated
	// Deleted is a row that is gone.
	Deleted
	// Skipped is a row that SkipLocked left alone.
	Skipped
	// Written is a row that this statement has inserted, updated or deleted.
	Written
)

// LockRows locks rows until the transaction ends. Under RepeatableRead another's update or delete
// is 40001, except that ForKeyShare reports Updated, for the caller to compare the key.
func (s *Statement) LockRows(ctx context.Context, t *Table, ids []int64, mode RowMode, wait Wait) ([]RowState, error) {
	panic("pending")
}

// Claim is LockRows before Update (ForNoKeyUpdate) or Delete (ForUpdate). It blocks, and reports
// the repeats of an id as Written. The caller goes on with the Unchanged rows, and the Updated ones that still qualify.
func (s *Statement) Claim(ctx context.Context, t *Table, ids []int64, mode RowMode) ([]RowState, error) {
	panic("pending")
}

// Update replaces distinct, claimed rows with rows, which has a vector for each column. Only the
// columns in changed may differ; nil means any. Duplicate keys fail as in Insert, checked row by row.
func (s *Statement) Update(ctx context.Context, t *Table, ids []int64, rows *vector.Batch, changed []int) error {
	panic("pending")
}

// Delete removes distinct, claimed rows.
func (s *Statement) Delete(ctx context.Context, t *Table, ids []int64) error { panic("pending") }

// BuildIndex fills a new index from the latest rows. The caller holds at least a Share lock.
// A duplicate in a unique index is a *Conflict.
func (s *Statement) BuildIndex(ctx context.Context, t *Table, index int) error { panic("pending") }

// Vacuum folds t's tail into segments, rewrites those that are small or have deleted rows, and drops
// dead index entries. t is as committed. It blocks nobody. The same is done in the background as needed.
func (db *DB) Vacuum(ctx context.Context, t *Table) error { panic("pending") }

// View is a table at one moment. It is a storage.Source, and safe for concurrent use.
// Wherever it takes columns, storage.RowID is one.
type View struct{ storage.Source }

// Usage is the size of a table.
type Usage struct {
	Rows     int64
	Segments int
	// Bytes is the size of the rows as stored, without indexes.
	Bytes int64
	// Changes counts the rows written since the DB was opened.
	Changes int64
}

// Usage returns the exact number of rows, and the room that they take.
func (v *View) Usage() (Usage, error) { panic("pending") }

// Fetch returns new vectors with the given columns of rows that exist in the view, in the order of ids.
func (v *View) Fetch(ids []int64, columns []int) (*vector.Batch, error) { panic("pending") }

// Find returns the ids of the rows whose key in an index lies in the ranges, which do not overlap, range by range in key order.
func (v *View) Find(ctx context.Context, index int, ranges []KeyRange) ([]int64, error) {
	panic("pending")
}

// Probe returns for each key the id of some row whose key begins with it, or NoRow. Only Comparable keys are looked for.
func (v *View) Probe(ctx context.Context, index int, keys *Keys) ([]int64, error) { panic("pending") }

// Lookup returns the rows that Find gives, as a source. It searches when its parts are asked for.
func (v *View) Lookup(index int, ranges []KeyRange) storage.Source { panic("pending") }
