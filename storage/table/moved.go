package table

import (
	"strconv"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// movedKey is the metadata key that says that a storage holds rows which were copied from an older one.
func movedKey(id ID) string { return "\x00moved/" + strconv.FormatUint(uint64(id), 10) }

// MarkMoved records that a new storage takes over the rows of another. A snapshot from before
// then would find it empty, and so fails instead.
func (tx *Txn) MarkMoved(id ID) { tx.SetMeta(movedKey(id), nil) }

func (tx *Txn) forgetMoved(id ID) {
	if _, moved := tx.Meta().Get(movedKey(id)); moved {
		tx.DeleteMeta(movedKey(id))
	}
}

// checkNotMoved fails if the rows came to this storage after the transaction's snapshot.
func (s *Statement) checkNotMoved(id ID) error {
	latest, seen := s.tx.db.Meta(), s.pin.root.meta
	if s.tx.isolation == ReadCommitted || latest == seen {
		return nil
	}
	_, now := latest.Get(movedKey(id))
	if _, then := seen.Get(movedKey(id)); now && !then {
		return pgerror.New(pgerror.SerializationFailure, "could not serialize access due to a concurrent rewrite of the table")
	}
	return nil
}
