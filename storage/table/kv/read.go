package kv

import (
	"bytes"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// After returns the least key that is greater than all that begin with prefix, which has a byte below 0xff.
func After(prefix []byte) []byte {
	n := len(prefix)
	for prefix[n-1] == 0xff {
		n--
	}
	end := bytes.Clone(prefix[:n])
	end[n-1]++
	return end
}

// Read hands the value of key to use, which must not keep it, or reports false if there is none.
func (s *Store) Read(key []byte, use func(value []byte) error) (bool, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, translate(err)
	}
	err = use(value)
	_ = closer.Close() // It only repeats the error that Get returned.
	return true, err
}

// Get returns a copy of the value of key, or nil.
func (s *Store) Get(key []byte) (value []byte, err error) {
	_, err = s.Read(key, func(v []byte) error {
		value = append([]byte{}, v...)
		return nil
	})
	return value, err
}

// Cursor reads ranges of keys as they were at its first use. It is for one goroutine.
type Cursor struct {
	store *Store
	it    *pebble.Iterator
}

// NewCursor returns a cursor, which must be closed.
func (s *Store) NewCursor() *Cursor { return &Cursor{store: s} }

// Each visits the keys from low up to high while visit returns true. It must not keep its arguments.
func (c *Cursor) Each(low, high []byte, visit func(key, value []byte) bool) (err error) {
	if bytes.Compare(low, high) >= 0 {
		return nil
	}
	if c.it != nil {
		c.it.SetBounds(low, high)
	} else if c.it, err = c.store.db.NewIter(&pebble.IterOptions{LowerBound: low, UpperBound: high}); err != nil {
		return translate(err)
	}
	for ok := c.it.SeekGE(low); ok; ok = c.it.Next() {
		value, err := c.it.ValueAndErr()
		if err != nil {
			return translate(err)
		}
		if !visit(c.it.Key(), value) {
			break
		}
	}
	return translate(c.it.Error())
}

// Close releases the cursor.
func (c *Cursor) Close() {
	if c.it != nil {
		_ = c.it.Close() // Each has reported its error.
		c.it = nil
	}
}

// Scan visits the keys that begin with prefix, without it, until visit fails.
func (s *Store) Scan(prefix []byte, visit func(suffix, value []byte) error) (failure error) {
	c := s.NewCursor()
	defer c.Close()
	err := c.Each(prefix, After(prefix), func(key, value []byte) bool {
		failure = visit(key[len(prefix):], value)
		return failure == nil
	})
	if err != nil {
		return err
	}
	return failure
}

// Size returns about how much room the keys with a prefix take, with their values.
func (s *Store) Size(prefix []byte) (int64, error) {
	onDisk, err := s.db.EstimateDiskUsage(prefix, After(prefix))
	if onDisk > 0 || err != nil {
		return int64(onDisk), translate(err)
	}
	// They are all still in memory, so there are few.
	var size int64
	err = s.Scan(prefix, func(suffix, value []byte) error {
		size += int64(len(suffix) + len(value))
		return nil
	})
	return size, err
}
