package table

import (
	"iter"
	"strings"

	"github.com/RaduBerinde/btreemap"

	"github.com/winnowdb/winnow/storage/table/kv"
)

// Meta is the metadata keys at one moment. It never changes. Its values are only for reading.
type Meta struct {
	// tree shares its nodes with other versions, so a change costs the same however many keys there are.
	tree *btreemap.BTreeMap[string, []byte]
}

// A nil value is a deletion.
type pair struct {
	key   string
	value []byte
}

func loadMeta(store *kv.Store) (*Meta, error) {
	const degree = 8
	m := &Meta{tree: btreemap.New[string, []byte](degree, strings.Compare)}
	return m, store.Scan([]byte{metaSpace}, func(key, value []byte) error {
		m.tree.ReplaceOrInsert(string(key), append([]byte{}, value...))
		return nil
	})
}

// Get returns the value of a key.
func (m *Meta) Get(key string) ([]byte, bool) {
	_, value, ok := m.tree.Get(key)
	return value, ok
}

// Scan yields the keys that begin with prefix, in order.
func (m *Meta) Scan(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for key, value := range m.tree.Ascend(btreemap.GE(prefix), btreemap.Max[string]()) {
			if !strings.HasPrefix(key, prefix) || !yield(key, value) {
				return
			}
		}
	}
}

// with returns m after the edits, of which the last for a key wins.
func (m *Meta) with(edits []pair) *Meta {
	if len(edits) == 0 {
		return m
	}
	// Clone writes to its receiver, which others may be reading.
	handle := *m.tree
	tree := handle.Clone()
	for _, e := range edits {
		if e.value == nil {
			tree.Delete(e.key)
		} else {
			tree.ReplaceOrInsert(e.key, e.value)
		}
	}
	return &Meta{tree: tree}
}

// Meta returns the latest committed metadata. The pointer stays the same until they change.
func (db *DB) Meta() *Meta { return db.visible.Load().meta }

// editedMeta remembers that result is base with the first of a transaction's edits.
type editedMeta struct {
	base, result *Meta
	edits        int
}

// Meta returns the latest committed metadata, whatever the isolation level, with the
// transaction's own changes. The pointer stays the same until either changes, and is
// DB.Meta's if there are no changes of its own.
func (tx *Txn) Meta() *Meta {
	m := &tx.meta
	if base := tx.db.Meta(); m.base != base || m.edits > len(tx.metaEdits) {
		*m = editedMeta{base: base, result: base}
	}
	m.result, m.edits = m.result.with(tx.metaEdits[m.edits:]), len(tx.metaEdits)
	return m.result
}

// SetMeta sets a key and keeps value. The last commit wins, so writers of a key hold a lock: see LockName.
func (tx *Txn) SetMeta(key string, value []byte) {
	if value == nil {
		value = []byte{}
	}
	tx.metaEdits = append(tx.metaEdits, pair{key, value})
}

// DeleteMeta removes a key.
func (tx *Txn) DeleteMeta(key string) { tx.metaEdits = append(tx.metaEdits, pair{key: key}) }
