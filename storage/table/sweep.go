package table

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/table/kv"
	"github.com/winnowdb/winnow/storage/table/lock"
)

// sweep deletes the index entries that count for no snapshot. In an index that t, which may be nil,
// does not describe, those are only the entries of rows that are gone.
func (db *DB) sweep(ctx context.Context, s *store, t *Table) error {
	p := db.pin()
	defer db.pins.release(p)
	low := prefixOf(indexSpace, s.id)
	high := kv.After(low)
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		entries, err := db.readEntries(low, high)
		if err != nil || len(entries) == 0 {
			return err
		}
		low = append(bytes.Clone(entries[len(entries)-1]), 0)
		// Most entries count in the last commit, which needs no lock to see.
		if entries, err = db.deadIn(db.visible.Load().stateOf(s), t, entries); err == nil {
			err = db.deleteDead(s, t, entries)
		}
		if err != nil {
			return err
		}
	}
}

// readEntries returns the next entries of one index.
func (db *DB) readEntries(low, high []byte) (entries [][]byte, err error) {
	cursor := db.kv.NewCursor()
	defer cursor.Close()
	var data []byte
	err = cursor.Each(low, high, func(entry, _ []byte) bool {
		if len(entries) > 0 && !bytes.HasPrefix(entry, entries[0][:indexPrefixLen]) {
			return false
		}
		data = append(data, entry...)
		entries = append(entries, data[len(data)-len(entry):])
		return len(entries) < vector.BatchRows
	})
	return entries, err
}

// deadIn keeps those entries of one index that do not count in a state.
func (db *DB) deadIn(st *state, t *Table, entries [][]byte) ([][]byte, error) {
	at := -1
	if t != nil && len(entries) > 0 {
		id := binary.BigEndian.Uint32(entries[0][tablePrefixes:])
		at = slices.IndexFunc(t.Indexes, func(x Index) bool { return x.ID == id })
	}
	if at < 0 {
		return slices.DeleteFunc(entries, func(entry []byte) bool {
			_, id := splitEntry(entry)
			return st.locate(id).exists()
		}), nil
	}
	c := newChecker(db, t, &t.Indexes[at])
	defer c.release()
	for _, entry := range entries {
		c.add(entry)
	}
	err := c.check(layers{base: st}, func(i int, _ place) { entries[i] = nil })
	return slices.DeleteFunc(entries, func(entry []byte) bool { return entry == nil }), err
}

func (db *DB) deleteDead(s *store, t *Table, entries [][]byte) (err error) {
	if len(entries) == 0 {
		return nil
	}
	// No writer can revive an entry meanwhile, and one that has ended has published its rows.
	s.indexMu.Lock()
	defer s.indexMu.Unlock()
	var nobody lock.Owner
	suspects := len(entries)
	entries = slices.DeleteFunc(entries, func(entry []byte) bool {
		_, id := splitEntry(entry)
		return db.hasWriter(&nobody, s.id, id)
	})
	for _, st := range db.statesInUse(s) {
		if entries, err = db.deadIn(st, t, entries); err != nil {
			return err
		}
	}
	// Entries that a snapshot still needs call for another sweep, but less each time, as the snapshot may last.
	s.stale.Add(int64(suspects-len(entries)) / 2)
	b := db.kv.NewBatch()
	for _, entry := range entries {
		b.Delete(entry)
	}
	return b.Commit(false)
}
