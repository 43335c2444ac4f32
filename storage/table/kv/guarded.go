package kv

import "github.com/cockroachdb/pebble/v2/vfs"

// logFile is a write-ahead log, whose failures go to the guard.
type logFile struct {
	vfs.File
	guard *guard
}

func (f logFile) Write(p []byte) (int, error) {
	f.guard.onLog(func() error {
		_, err := f.File.Write(p)
		return err
	})
	return len(p), nil
}

func (f logFile) Sync() error {
	f.guard.onLog(f.File.Sync)
	return nil
}

func (f logFile) SyncData() error {
	f.guard.onLog(f.File.SyncData)
	return nil
}

func (f logFile) Close() error {
	err := f.File.Close()
	f.guard.onLog(func() error { return err })
	return nil
}

// orderedFile is a manifest, or the marker that names one. Pebble only appends to it, syncs it and closes it.
type orderedFile struct {
	vfs.File
	guard *guard
	// real is nil while its creation is in the backlog.
	real     vfs.File
	synced   int64
	unsynced []byte
}

func (f *orderedFile) Write(p []byte) (int, error) {
	f.unsynced = append(f.unsynced, p...)
	return len(p), nil
}

// Sync writes the bytes anew at each attempt, since the system may drop those of a failed sync and then report success.
func (f *orderedFile) Sync() error {
	data, offset := f.unsynced, f.synced
	f.unsynced, f.synced = nil, offset+int64(len(data))
	f.guard.inOrder(func() error {
		if _, err := f.real.WriteAt(data, offset); err != nil {
			return err
		}
		return f.real.Sync()
	})
	return nil
}

func (f *orderedFile) Close() error {
	if len(f.unsynced) > 0 {
		_ = f.Sync() // It never fails.
	}
	f.guard.inOrder(func() error {
		_ = f.real.Close() // All of it is synced.
		return nil
	})
	return nil
}

// directory is Pebble's own, opened to be synced.
type directory struct {
	vfs.File
	guard *guard
}

// Sync opens the directory again, as the backlog may outlast this handle.
func (d directory) Sync() error {
	d.guard.inOrder(func() error { return syncDir(d.guard.FS, d.guard.dir) })
	return nil
}
