package kv

import (
	"errors"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// guard is the file system that Pebble sees. Pebble ends the process if it cannot write its log or its
// manifest, or sync its directory, so the guard reports success and tells the store instead. From then
// on the directory stays as a crash at that moment would have left it:
//
//   - The log is dead. What is written to it goes nowhere, and no batch counts as durable.
//   - Changes to the manifest, and the removals that rely on them, wait in a backlog, in order.
//
// Pebble's memory still has everything, so Store.Resume can make the directory whole again.
type guard struct {
	vfs.FS
	// dir is Pebble's directory. Other paths are not guarded.
	dir    string
	health *health
	// logErr is why the log is dead, or nil.
	logErr atomic.Pointer[pgerror.Error]
	// opened is false until Pebble has opened. A failure before then is final.
	opened atomic.Bool
	// troubled is when background work last failed, in nanoseconds.
	troubled atomic.Int64

	mu      sync.Mutex
	backlog []func() error
}

func (g *guard) Unwrap() vfs.FS { return g.FS }

func (g *guard) fail(what string, err error) {
	failure := writeFailure(what, err)
	g.logErr.CompareAndSwap(nil, failure)
	g.health.fail(failure)
}

// onLog does something to the log, unless that is dead: then nobody knows what is in it, so it is left alone.
func (g *guard) onLog(operation func() error) (done bool) {
	if g.logErr.Load() != nil {
		return false
	}
	err := operation()
	if err != nil {
		g.fail("the log", err)
	}
	return err == nil
}

// inOrder does an operation now, or else once it and all before it succeed. It must be safe to repeat.
func (g *guard) inOrder(operation func() error) {
	var err error
	if g.catchUp() == nil {
		if err = operation(); err == nil {
			return
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.backlog = append(g.backlog, operation)
	if err != nil {
		g.fail("the list of stored files", err)
	}
}

// catchUp works off the backlog.
func (g *guard) catchUp() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.givenUp() {
		return g.health.err()
	}
	for ; len(g.backlog) > 0; g.backlog = g.backlog[1:] {
		if err := g.backlog[0](); err != nil {
			return err
		}
	}
	return nil
}

func (g *guard) givenUp() bool { return !g.opened.Load() && g.health.err() != nil }

// reviveLog lets the next log be a real one. The caller has flushed all that the earlier ones had.
func (g *guard) reviveLog() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.backlog) == 0 {
		g.logErr.Store(nil)
	}
}

func void() (vfs.File, error) { return vfs.NewMem().Create("void", vfs.WriteCategoryUnspecified) }

func (g *guard) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	create := func() (vfs.File, error) { return g.FS.Create(name, category) }
	switch base := g.PathBase(name); {
	case g.PathDir(name) != g.dir:
	case strings.HasSuffix(base, ".log"):
		return g.createLog(create)
	case strings.HasPrefix(base, "MANIFEST-"), strings.HasPrefix(base, "marker."):
		return g.createOrdered(create)
	case strings.HasSuffix(base, ".sst"):
		return g.createTable(create)
	}
	return create()
}

func (g *guard) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := g.createLog(func() (vfs.File, error) {
		file, err := g.FS.ReuseForWrite(old, name, category)
		if errors.Is(err, fs.ErrNotExist) {
			return g.FS.Create(name, category) // The old log was a void one.
		}
		return file, err
	})
	if _, reused := file.(logFile); !reused {
		_ = g.Remove(old) // Otherwise the next Open does.
	}
	return file, err
}

func (g *guard) Remove(name string) error {
	if g.PathDir(name) != g.dir || g.catchUp() == nil {
		return g.FS.Remove(name)
	}
	g.inOrder(func() error {
		_ = g.FS.Remove(name) // Otherwise the next Open does.
		return nil
	})
	return nil
}

func (g *guard) OpenDir(name string) (vfs.File, error) {
	file, err := g.FS.OpenDir(name)
	if err != nil || name != g.dir {
		return file, err
	}
	return directory{file, g}, nil
}

// retryPause spaces out attempts to write, which Pebble repeats without a pause of its own.
const retryPause = 100 * time.Millisecond

func (g *guard) createTable(create func() (vfs.File, error)) (vfs.File, error) {
	if g.givenUp() {
		return void() // Pebble's Open returns only once its flush has succeeded.
	}
	time.Sleep(min(retryPause, time.Until(time.Unix(0, g.troubled.Load()).Add(retryPause))))
	// Behind a backlog, the file of a failed attempt could not be removed, and would take the room that the backlog needs.
	if err := g.catchUp(); err != nil {
		return nil, err
	}
	return create()
}

func (g *guard) createLog(create func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	if !g.onLog(func() (err error) { file, err = create(); return err }) {
		return void()
	}
	return logFile{file, g}, nil
}

func (g *guard) createOrdered(create func() (vfs.File, error)) (vfs.File, error) {
	unused, err := void()
	f := &orderedFile{File: unused, guard: g}
	g.inOrder(func() (err error) { f.real, err = create(); return err })
	return f, err
}
