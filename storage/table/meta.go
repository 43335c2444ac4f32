package table

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/storage/table/kv"
)

// Meta is the metadata keys at one moment. It never changes. Its values are only for reading.
type Meta struct {
	// pairs is sorted by key.
	pairs []pair
}

// A nil value is a deletion.
type pair struct {
	key   string
	value []byte
}

func loadMeta(store *kv.Store) (*Meta, error) {
	m := new(Meta)
	return m, store.Scan([]byte{metaSpace}, func(key, value []byte) error {
		m.pairs = append(m.pairs, pair{string(key), append([]byte{}, value...)})
		return nil
	})
}

func (m *Meta) search(key string) (int, bool) {
	return slices.BinarySearchFunc(m.pairs, key, func(p pair, key string) int { return strings.Compare(p.key, key) })
}

// Get returns the value of a key.
func (m *Meta) Get(key string) ([]byte, bool) {
	if at, ok := m.search(key); ok {
		return m.pairs[at].value, true
	}
	return nil, false
}

// Scan yields the keys that begin with prefix, in order.
func (m *Meta) Scan(prefix string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		at, _ := m.search(prefix)
		for _, p := range m.pairs[at:] {
			if !strings.HasPrefix(p.key, prefix) || !yield(p.key, p.value) {
				return
			}
		}
	}
}

// Diff yields, in order, each key that differs from old, with its value in m or nil if it has none.
func (m *Meta) Diff(old *Meta) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		now, before := m.pairs, old.pairs
		for more := true; more && len(now)+len(before) > 0; {
			switch {
			case len(now) > 0 && len(before) > 0 && now[0].key == before[0].key:
				more = bytes.Equal(now[0].value, before[0].value) || yield(now[0].key, now[0].value)
				now, before = now[1:], before[1:]
			case len(before) == 0 || len(now) > 0 && now[0].key < before[0].key:
				more, now = yield(now[0].key, now[0].value), now[1:]
			default:
				more, before = yield(before[0].key, nil), before[1:]
			}
		}
	}
}

// with returns m after the edits, of which the last for a key wins.
func (m *Meta) with(edits []pair) *Meta {
	if len(edits) == 0 {
		return m
	}
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b pair) int { return strings.Compare(a.key, b.key) })
	pairs, from := make([]pair, 0, len(m.pairs)+len(edits)), 0
	for i, e := range edits {
		if i+1 < len(edits) && edits[i+1].key == e.key {
			continue
		}
		at, found := m.search(e.key)
		if pairs, from = append(pairs, m.pairs[from:at]...), at; found {
			from++
		}
		if e.value != nil {
			pairs = append(pairs, e)
		}
	}
	return &Meta{pairs: append(pairs, m.pairs[from:]...)}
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
