package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"syscall"
	"time"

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
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return pgerror.DiskFull
	}
	return pgerror.IOError
}

func translate(err error) error {
	if err == nil {
		return nil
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

// Start puts the batch in the log, where reads see it. Wait must follow if it succeeds.
func (b *Batch) Start(sync bool) error {
	s := b.store
	if err := s.Err(); err != nil {
		return err
	}
	if b.syncing = sync && !s.options.DisableWAL && !b.b.Empty(); b.syncing {
		return translate(s.db.ApplyNoSyncWait(b.b, pebble.Sync))
	}
	return translate(s.db.Apply(b.b, pebble.NoSync))
}

// Wait returns once the batch is durable, if Start asked for that. Batches that wait together share a sync.
func (b *Batch) Wait() error {
	if b.syncing {
		if err := b.b.SyncWait(); err != nil {
			return translate(err)
		}
	}
	return cmp.Or(translate(b.b.Close()), b.store.Err())
}

// Commit is Start and Wait.
func (b *Batch) Commit(sync bool) error {
	if err := b.Start(sync); err != nil {
		return err
	}
	return b.Wait()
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

// flush moves the log's contents to files.
// It gives up waiting if that takes long, as it does on a failing disk.
func (s *Store) flush() error {
	done, err := s.db.AsyncFlush()
	if err != nil {
		return translate(err)
	}
	select {
	case <-done:
	case <-time.After(5 * time.Second):
	}
	return nil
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
		err = translate(s.db.Ingest(context.Background(), []string{path}))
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

// The room that is kept for the log, for flushes, and for the deletes that make more.
const reserveBytes = 64 << 20

// space remembers the free room, since asking takes a system call.
type space struct {
	mu    sync.Mutex
	free  int64
	asked time.Time
}

// CheckSpace fails with 53100 unless the disk has room for size more bytes. Pebble
// does not survive a full disk, so whatever adds data asks first.
func (s *Store) CheckSpace(size int) error {
	sp := &s.space
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if sp.free -= int64(size); sp.free >= 2*reserveBytes && time.Since(sp.asked) < 100*time.Millisecond {
		return nil
	}
	usage, err := s.fs.GetDiskUsage(s.dir)
	if err != nil {
		usage.AvailBytes = 1 << 60 // Some file systems do not say.
	}
	sp.free, sp.asked = int64(usage.AvailBytes)-int64(size), time.Now()
	if sp.free < reserveBytes {
		return pgerror.New(pgerror.DiskFull, "could not write to data directory %q: no space left on device", s.dir).
			WithDetail("Writes stop when less than %d MB are free.", reserveBytes>>20).
			WithHint("Free some disk space, or drop tables.")
	}
	return nil
}
