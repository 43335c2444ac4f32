package table

import "math/bits"

// LockWaiters returns the number of transactions that are waiting for a lock.
func (db *DB) LockWaiters() int { return db.locks.Waiting() }

// SetLabel names the transaction in Locks. It comes before any lock.
func (tx *Txn) SetLabel(label int32) { tx.owner.Label = label }

// Lock is a lock that a transaction holds or waits for.
type Lock struct {
	Label int32
	// Table is the number given to LockTable, and RowsOf the table of a lock on rows. A lock on a name has neither.
	Table  uint64
	RowsOf ID
	// Mode is, for rows, the one by which PostgreSQL shows such a lock.
	Mode    LockMode
	Granted bool
	// Blockers has the labels of the transactions that it waits for.
	Blockers []int32
}

// shownRowModes has the row modes, and then writing and awaitingWriter.
var shownRowModes = [...]LockMode{AccessShare, RowShare, Exclusive, AccessExclusive, Exclusive, Share}

// Locks returns the locks on tables, and all waits. Locks that are held on rows are too many to list.
func (db *DB) Locks() (locks []Lock) {
	for _, e := range db.locks.List(tableLocks) {
		l := Lock{Label: e.Label, Mode: LockMode(bits.TrailingZeros16(e.Bit)), Granted: e.Granted, Blockers: e.Blockers}
		switch e.Key.Space {
		case tableLocks:
			l.Table = e.Key.Word
		case nameLocks:
		default:
			l.RowsOf, l.Mode = ID(e.Key.Space), shownRowModes[l.Mode]
		}
		locks = append(locks, l)
	}
	return locks
}
