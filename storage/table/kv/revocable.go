package kv

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
)

// Revocable is a batch of single keys that can be taken back. A batch whose sync has failed is in
// Pebble's memory all the same, and Resume would make it durable. After Start, Release or Revoke must follow.
type Revocable struct {
	*Batch
	// before shows the store as it was at Start. It is nil if the batch wrote nothing.
	before  *pebble.Iterator
	written []byte
}

// NewRevocable returns an empty batch.
func (s *Store) NewRevocable() *Revocable { return &Revocable{Batch: s.NewBatch()} }

// Start is Batch.Start.
func (r *Revocable) Start(sync bool) (err error) {
	if !r.b.Empty() {
		if r.before, err = r.store.db.NewIter(nil); err != nil {
			return translate(err)
		}
		r.written = r.b.Repr()
	}
	if err = r.Batch.Start(sync); err != nil {
		r.Release()
	}
	return err
}

// Release lets the batch stand.
func (r *Revocable) Release() {
	if r.before != nil {
		_ = r.before.Close() // Revoke has reported its error.
	}
	_ = r.b.Close() // It fails only the second time.
}

// Revoke gives the batch's keys the values that they had before it. It is for the time between a
// failure and Resume, and for the latest batch first. It may be called again if it fails.
func (r *Revocable) Revoke() error {
	undo := r.store.NewBatch()
	for writes := batchrepr.Read(r.written); len(writes) > 0; {
		_, key, _, _, err := writes.Next()
		if err != nil {
			return translate(err)
		}
		if r.before.SeekGE(key) && bytes.Equal(r.before.Key(), key) {
			undo.Set(key, r.before.Value())
		} else {
			undo.Delete(key)
		}
		if err := r.before.Error(); err != nil {
			return translate(err)
		}
	}
	if err := r.store.db.Apply(undo.b, pebble.NoSync); err != nil {
		return translate(err)
	}
	r.Release()
	return nil
}
