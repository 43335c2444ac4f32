package table

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table/lock"
	"github.com/winnowdb/winnow/storage/table/trie"
)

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

// Bit m of a mode's entry says that it conflicts with mode m.
var (
	tableConflicts = [...]uint16{
		AccessShare:          0b1000_0000,
		RowShare:             0b1100_0000,
		RowExclusive:         0b1111_0000,
		ShareUpdateExclusive: 0b1111_1000,
		Share:                0b1110_1100,
		ShareRowExclusive:    0b1111_1100,
		Exclusive:            0b1111_1110,
		AccessExclusive:      0b1111_1111,
	}
	rowConflicts = [...]uint16{ForKeyShare: 0b1000, ForShare: 0b1100, ForNoKeyUpdate: 0b1110, ForUpdate: 0b1111}
)

func (m LockMode) lock() lock.Mode { return lock.Mode{Bit: 1 << m, Conflicts: tableConflicts[m]} }
func (m RowMode) lock() lock.Mode  { return lock.Mode{Bit: 1 << m, Conflicts: rowConflicts[m]} }

var (
	// writing marks a row whose index entries may not be what the last commit says. It blocks only awaitingWriter.
	writing        = lock.Mode{Bit: 1 << 4}
	awaitingWriter = lock.Mode{Bit: 1 << 5, Conflicts: writing.Bit, Momentary: true}
)

// The spaces of locks that are not on rows, for which the space is the table's ID.
const (
	tableLocks = 0
	nameLocks  = 1 << 63
)

func rowKey(id ID, word int64) lock.Key { return lock.Key{Space: uint64(id), Word: uint64(word)} }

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

// SetLockTimeout bounds each wait for a lock, which then fails with 55P03. 0 means no bound.
func (tx *Txn) SetLockTimeout(d time.Duration) { tx.owner.Timeout = d }

func (tx *Txn) acquire(ctx context.Context, key lock.Key, mask uint64, mode lock.Mode) error {
	switch err := tx.db.locks.Acquire(ctx, &tx.owner, key, mask, mode); {
	case errors.Is(err, lock.ErrDeadlock):
		return pgerror.New(pgerror.DeadlockDetected, "deadlock detected").
			WithDetail("This transaction would wait for a lock whose holder waits, directly or not, for this transaction.")
	case errors.Is(err, lock.ErrTimeout):
		return pgerror.New(pgerror.LockNotAvailable, "canceling statement due to lock timeout")
	default:
		return err
	}
}

func (tx *Txn) lockObject(ctx context.Context, key lock.Key, mode LockMode, wait Wait) error {
	switch {
	case tx.ended:
		return errEnded
	case wait == Block:
		return tx.acquire(ctx, key, 1, mode.lock())
	case tx.db.locks.Try(&tx.owner, key, 1, mode.lock()) != 0:
		return pgerror.New(pgerror.LockNotAvailable, "could not obtain lock on relation")
	}
	return nil
}

// LockTable locks a number that the caller chooses for a table, such as its OID, until the
// transaction ends. The store takes no table lock itself: writers need at least RowExclusive.
// A Statement started afterwards sees what the previous holder committed.
func (tx *Txn) LockTable(ctx context.Context, table uint64, mode LockMode, wait Wait) error {
	return tx.lockObject(ctx, lock.Key{Space: tableLocks, Word: table}, mode, wait)
}

var nameSeed = maphash.MakeSeed()

// LockName is LockTable for any string, such as a name that is being created.
func (tx *Txn) LockName(ctx context.Context, name string, mode LockMode, wait Wait) error {
	return tx.lockObject(ctx, lock.Key{Space: nameLocks, Word: maphash.String(nameSeed, name)}, mode, wait)
}

// lockAll waits for a lock on each of the rows.
func (tx *Txn) lockAll(ctx context.Context, id ID, ids []int64, mode lock.Mode) error {
	for len(ids) > 0 {
		w, mask, n := trie.LeadingWord(ids)
		if err := tx.acquire(ctx, rowKey(id, w), mask, mode); err != nil {
			return err
		}
		ids = ids[n:]
	}
	return nil
}

// hasWriter reports whether a transaction other than owner has written the row and not ended.
func (db *DB) hasWriter(owner *lock.Owner, id ID, row int64) bool {
	return db.locks.Try(owner, rowKey(id, row>>6), 1<<(row&63), awaitingWriter) != 0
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
	tx, states := s.tx, make([]RowState, len(ids))
	if tx.ended {
		return nil, errEnded
	}
	if wait == Block {
		if err := tx.lockAll(ctx, t.ID, ids, mode.lock()); err != nil {
			return nil, err
		}
	}
	for at := 0; wait != Block && at < len(ids); {
		w, mask, n := trie.LeadingWord(ids[at:])
		taken := tx.db.locks.Try(&tx.owner, rowKey(t.ID, w), mask, mode.lock())
		if taken != 0 && wait == NoWait {
			return nil, pgerror.New(pgerror.LockNotAvailable, "could not obtain lock on row in relation %q", t.Name)
		}
		for end := at + n; at < end; at++ {
			if taken>>(ids[at]&63)&1 != 0 {
				states[at] = Skipped
			}
		}
	}
	return states, blame(t, s.classify(t, ids, mode, states))
}

func (s *Statement) classify(t *Table, ids []int64, mode RowMode, states []RowState) error {
	tx, st := s.tx, s.tx.db.store(t.ID)
	written, _ := s.written.Get(uint64(t.ID))
	if err := tx.flushIfHolds(t.ID, ids, &written); err != nil {
		return err
	}
	seen, err := s.layers(st)
	if err != nil {
		return err
	}
	now, err := tx.latest(st)
	if err != nil {
		return err
	}
	for i, id := range ids {
		if states[i] == Skipped {
			continue
		}
		if written.Has(id) {
			states[i] = Written
			continue
		}
		var byOther bool
		states[i], byOther = compare(seen, now, id)
		if byOther && tx.isolation == RepeatableRead && (states[i] == Deleted || mode != ForKeyShare) {
			return errConcurrent(states[i])
		}
	}
	return nil
}

// compare says what has become of a row since a statement began, and whether by another transaction.
func compare(seen, now layers, id int64) (_ RowState, byOther bool) {
	p, own := now.locateOwn(id)
	if !own {
		p = now.base.locate(id)
	}
	switch {
	case !p.exists():
		// A row that the transaction both inserted and deleted is in none of its changes.
		_, wasOwn := seen.locateOwn(id)
		return Deleted, !own && !wasOwn
	case own && p != seen.locate(id), !own && p.version() > seen.base.version:
		return Updated, !own
	}
	return Unchanged, false
}

func errConcurrent(found RowState) error {
	if found == Deleted {
		return pgerror.New(pgerror.SerializationFailure, "could not serialize access due to concurrent delete")
	}
	return pgerror.New(pgerror.SerializationFailure, "could not serialize access due to concurrent update")
}

// flushIfHolds flushes the table's buffer if it has one of the rows, other than those to ignore.
func (tx *Txn) flushIfHolds(table ID, ids []int64, ignore *trie.Set) error {
	b := tx.bufferOf(table)
	if b != nil && slices.ContainsFunc(ids, func(id int64) bool { return (b.inserted.Has(id) || b.updated.Has(id)) && !ignore.Has(id) }) {
		return tx.flushTable(table)
	}
	return nil
}

// Claim is LockRows before Update (ForNoKeyUpdate) or Delete (ForUpdate). It blocks, and reports
// the repeats of an id as Written. The caller goes on with the Unchanged rows, and the Updated ones that still qualify.
func (s *Statement) Claim(ctx context.Context, t *Table, ids []int64, mode RowMode) ([]RowState, error) {
	states, err := s.LockRows(ctx, t, ids, mode, Block)
	if err != nil {
		return nil, err
	}
	var met trie.Set
	sorted, edit := slices.IsSorted(ids), trie.NewEdit()
	for i, id := range ids {
		if i > 0 && ids[i-1] == id || met.Has(id) {
			states[i] = Written
		} else if !sorted {
			met.Add(edit, id)
		}
	}
	return states, nil
}
