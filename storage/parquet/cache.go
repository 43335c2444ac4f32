package parquet

import (
	"container/list"
	"sync"
)

// cache keeps the values that were used last, up to a total size in bytes.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	free    int64
	recent  list.List // of *cached[K, V], the latest first
	entries map[K]*list.Element
}

type cached[K comparable, V any] struct {
	key   K
	value V
	size  int64
}

func newCache[K comparable, V any](limit int64) *cache[K, V] {
	return &cache[K, V]{free: limit, entries: map[K]*list.Element{}}
}

func (c *cache[K, V]) get(key K) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		return value, false
	}
	c.recent.MoveToFront(e)
	return e.Value.(*cached[K, V]).value, true
}

// put keeps the value even if it alone is over the limit, until the next one comes.
func (c *cache[K, V]) put(key K, value V, size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil {
		c.remove(e)
	}
	for c.free < size && c.recent.Len() > 0 {
		c.remove(c.recent.Back())
	}
	c.entries[key] = c.recent.PushFront(&cached[K, V]{key, value, size})
	c.free -= size
}

func (c *cache[K, V]) remove(e *list.Element) {
	entry := c.recent.Remove(e).(*cached[K, V])
	delete(c.entries, entry.key)
	c.free += entry.size
}
