package kv

import (
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// Err returns the failure that has stopped all writes, if there is one.
func (s *Store) Err() error {
	if e := s.failure.Load(); e != nil {
		return e
	}
	return nil
}

// onLog does something to the log, unless that has failed: then nobody knows what is in it, so it is left alone.
func (s *Store) onLog(operation func() error) {
	if s.Err() != nil {
		return
	}
	if err := operation(); err != nil {
		s.failure.CompareAndSwap(nil, pgerror.New(codeOf(err), "could not write to the log: %v", err).
			WithHint("Reads go on. To write again, remove the cause and restart the server."))
	}
}

// logFS keeps failures of the write-ahead log from Pebble, which would end the process.
// The store notes them instead, and acknowledges no write from then on.
type logFS struct {
	vfs.FS
	store *Store
}

func (f logFS) Unwrap() vfs.FS { return f.FS }

func (f logFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(name, func() (vfs.File, error) { return f.FS.Create(name, category) })
}

func (f logFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.create(name, func() (vfs.File, error) { return f.FS.ReuseForWrite(old, name, category) })
}

func (f logFS) create(name string, create func() (vfs.File, error)) (file vfs.File, err error) {
	if !strings.HasSuffix(name, ".log") {
		return create()
	}
	created := false
	f.store.onLog(func() error {
		file, err = create()
		created = err == nil
		return err
	})
	if !created {
		return vfs.NewMem().Create("void", vfs.WriteCategoryUnspecified)
	}
	return logFile{file, f.store}, nil
}

type logFile struct {
	vfs.File
	store *Store
}

func (f logFile) Write(p []byte) (int, error) {
	f.store.onLog(func() error {
		_, err := f.File.Write(p)
		return err
	})
	return len(p), nil
}

func (f logFile) Sync() error {
	f.store.onLog(f.File.Sync)
	return nil
}

func (f logFile) SyncData() error {
	f.store.onLog(f.File.SyncData)
	return nil
}

func (f logFile) Close() error {
	err := f.File.Close()
	f.store.onLog(func() error { return err })
	return nil
}
