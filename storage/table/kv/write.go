package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/winnowdb/winnow/sql/pgerror"
)

func codeOf(err error) pgerror.Code {
	switch {
	case pebble.IsCorruptionError(err):
		return pgerror.DataCorrupted
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG):
		return pgerror.DiskFull
	}
	return pgerror.IOError
}

func translate(err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*pgerror.Error](err); ok {
		return known
	}
	return pgerror.New(codeOf(err), "could not access stored data: %v", err)
}

// Batch is writes that reach the disk together, and after those of earlier batches.
type Batch struct {
	store   *Store
	b       *pebble.Batch
	syncing bool
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s, b: s.db.NewBatch()} }

// Set adds a write. Like the next two, it copies its arguments, and Pebble's
// version can fail only on an indexed batch, which this is not.
func (b *Batch) Set(key, value []byte) { _ = b.b.Set(key, value, nil) }

// Delete adds the removal of a key.
func (b *Batch) Delete(key []byte) { _ = b.b.Delete(key, nil) }

// DeletePrefix adds the removal of all keys that begin with prefix.
func (b *Batch) DeletePrefix(prefix []byte) { _ = b.b.DeleteRange(prefix, After(prefix), nil) }

// What an entry takes in Pebble's memory besides its key and value, roughly.
const entryOverhead = 48

// Start puts the batch in the log, where reads see it. Wait must follow if it succeeds.
func (b *Batch) Start(sync bool) error {
	s := b.store
	s.keepPace(b.b.Len() + entryOverhead*int(b.b.Count()))
	return s.health.admit(func() error {
		if b.syncing = sync && !s.options.DisableWAL && !b.b.Empty(); b.syncing {
			return s.db.ApplyNoSyncWait(b.b, pebble.Sync)
		}
		return s.db.Apply(b.b, pebble.NoSync)
	})
}

// Wait returns once the batch is durable, if Start asked for that. Batches that wait together share a sync.
// If it fails, writes have stopped.
func (b *Batch) Wait() error {
	g := b.store.guard
	if b.syncing {
		if err := b.b.SyncWait(); err != nil {
			g.fail("the log", err)
		}
	}
	if err := g.logErr.Load(); err != nil {
		return err
	}
	return nil
}

// Commit is Start and Wait.
func (b *Batch) Commit(sync bool) error {
	if err := b.Start(sync); err != nil {
		return err
	}
	return cmp.Or(b.Wait(), translate(b.b.Close()))
}

// Set writes one key, or deletes it if value is nil.
func (s *Store) Set(key, value []byte, sync bool) error {
	b := s.NewBatch()
	if value == nil {
		b.Delete(key)
	} else {
		b.Set(key, value)
	}
	return b.Commit(sync)
}

// Sync makes all earlier batches durable.
func (s *Store) Sync() error {
	if s.options.DisableWAL {
		return nil
	}
	b := s.NewBatch()
	_ = b.b.LogData(nil, nil) // It never fails.
	return b.Commit(true)
}

// Below this size, writing twice through the log is cheaper than a file of its own.
const minIngestBytes = 128 << 10

// Load writes ascending keys of about size bytes. If a crash keeps any, it keeps all earlier batches too.
func (s *Store) Load(size int, pairs iter.Seq2[[]byte, []byte]) error {
	if err := s.CheckSpace(size); err != nil {
		return err
	}
	if size < minIngestBytes {
		b := s.NewBatch()
		for key, value := range pairs {
			b.Set(key, value)
		}
		return b.Commit(false)
	}
	path := s.fs.PathJoin(s.dir, stagingDir, fmt.Sprintf("%d.sst", s.staged.Add(1)))
	err := translate(s.writeTable(path, pairs))
	if err == nil {
		err = s.Sync()
	}
	if err == nil {
		err = s.health.admit(func() error { return s.db.Ingest(context.Background(), []string{path}) })
	}
	if err != nil {
		_ = s.fs.Remove(path) // Otherwise the next Open does.
	}
	return err
}

func (s *Store) writeTable(path string, pairs iter.Seq2[[]byte, []byte]) error {
	f, err := s.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(f), s.options.MakeWriterOptions(0, s.db.TableFormat()))
	for key, value := range pairs {
		if err = w.Set(key, value); err != nil {
			break
		}
	}
	return errors.Join(err, w.Close())
}
