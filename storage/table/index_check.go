package table

import (
	"sync"

	"github.com/winnowdb/winnow/storage/table/kv"
)

// checker tells which entries of an index count: those whose row exists and has their key.
type checker struct {
	index  *Index
	prefix []byte
	// keys and ids are the entries to check.
	keys Keys
	ids  []int64

	fetcher fetcher
	actual  Keys
	places  []place
	entries []int
	low     []byte
	high    []byte
}

// A lookup of one row would otherwise spend most of its time allocating.
var checkers = sync.Pool{New: func() any { return new(checker) }}

func newChecker(db *DB, t *Table, x *Index) *checker {
	c := checkers.Get().(*checker)
	c.index, c.prefix = x, indexPrefix(t.ID, x.ID)
	c.fetcher.db, c.fetcher.table, c.fetcher.columns = db, t, x.Columns
	c.reset()
	return c
}

func (c *checker) release() { checkers.Put(c) }

func (c *checker) reset() {
	c.keys.Reset()
	c.ids = c.ids[:0]
}

// bounds returns the Pebble keys between which the entries of a range lie. They are valid until the next call.
func (c *checker) bounds(r KeyRange) (low, high []byte) {
	c.low, c.high = append(append(c.low[:0], c.prefix...), r.Low...), append(append(c.high[:0], c.prefix...), r.High...)
	low, high = c.low, c.high
	if r.ExcludeLow && len(r.Low) > 0 {
		low = kv.After(low)
	}
	if !r.ExcludeHigh || len(r.High) == 0 {
		high = kv.After(high)
	}
	return low, high
}

func (c *checker) add(entry []byte) {
	key, id := splitEntry(entry)
	c.keys.Add(key, Comparable)
	c.ids = append(c.ids, id)
}

// keysAt returns the keys that rows have. They are valid until the next call.
func (c *checker) keysAt(places []place) (*Keys, error) {
	rows, err := c.fetcher.fetch(places)
	if err != nil {
		return nil, err
	}
	return &c.actual, c.index.keysOf(rows, &c.actual)
}

// check visits, in order, those of the added entries that count in l.
func (c *checker) check(l layers, visit func(entry int, p place)) error {
	c.places, c.entries = c.places[:0], c.entries[:0]
	for i, id := range c.ids {
		if p := l.locate(id); p.exists() {
			c.places, c.entries = append(c.places, p), append(c.entries, i)
		}
	}
	if len(c.places) == 0 {
		return nil
	}
	actual, err := c.keysAt(c.places)
	if err != nil {
		return err
	}
	for i, entry := range c.entries {
		if actual.matches(i, c.keys.at(entry)) {
			visit(entry, c.places[i])
		}
	}
	return nil
}
