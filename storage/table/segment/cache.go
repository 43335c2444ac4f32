package segment

import (
	"sync"

	"github.com/axiomhq/hyperloglog"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table/chunk"
	"github.com/winnowdb/winnow/storage/table/kv"
)

// Cache keeps chunks in memory, still encoded. A hit is one atomic load, where asking Pebble
// takes microseconds. Evicted chunks are left to the collector, so vectors may go on borrowing from them.
type Cache struct {
	store *kv.Store
	limit int64

	mu     sync.Mutex
	pieces []*piece
	size   int64
	hand   int
}

// NewCache returns a cache of about limit bytes over store.
func NewCache(store *kv.Store, limit int64) *Cache { return &Cache{store: store, limit: limit} }

var errMissing = pgerror.New(pgerror.DataCorrupted, "a part of a stored segment is missing")

func (c *Cache) read(key []byte, use func([]byte) error) error {
	found, err := c.store.Read(key, use)
	if err == nil && !found {
		return errMissing
	}
	return err
}

func (c *Cache) chunk(s *Segment, column *Column, at int, t types.Type) (*chunk.Chunk, error) {
	p := &column.pieces[at]
	if parsed := p.cached.Load(); parsed != nil {
		if !p.used.Load() {
			p.used.Store(true)
		}
		return parsed, nil
	}
	if damage := p.damage.Load(); damage != nil {
		return nil, damage
	}
	var parsed *chunk.Chunk
	err := c.read(pieceKey(s.Prefix, column.id, uint32(at)), func(data []byte) (err error) {
		parsed, err = chunk.Parse(data, t, p.end-p.start)
		return err
	})
	if err == nil {
		c.admit(p, parsed)
	} else if e := pgerror.From(err); e.Code == pgerror.DataCorrupted {
		p.damage.Store(e)
	}
	return parsed, err
}

// admit evicts by the clock algorithm. A new chunk takes its victim's place just behind the hand.
func (c *Cache) admit(p *piece, parsed *chunk.Chunk) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !p.cached.CompareAndSwap(nil, parsed) {
		return
	}
	c.size += int64(parsed.Size())
	c.pieces = append(c.pieces, p)
	for c.size > c.limit {
		c.hand %= len(c.pieces)
		if victim := c.pieces[c.hand]; !victim.used.Swap(false) {
			c.size -= int64(victim.cached.Swap(nil).Size())
			last := len(c.pieces) - 1
			c.pieces[c.hand], c.pieces[last] = c.pieces[last], nil
			c.pieces = c.pieces[:last]
		}
		c.hand++
	}
}

// MergeDistinct adds a column's values to the sketch.
func (c *Cache) MergeDistinct(into *hyperloglog.Sketch, s *Segment, column *Column) error {
	return c.read(pieceKey(s.Prefix, column.id, sketchPiece), func(data []byte) error {
		var stored hyperloglog.Sketch
		if stored.UnmarshalBinary(data) != nil || into.Merge(&stored) != nil {
			return chunk.ErrMalformed
		}
		return nil
	})
}
