// Package kv is Pebble made safe to serve from: ordered keys go in and come out, while a full
// disk, a failed sync and damaged files become errors with a SQLSTATE rather than the end of the
// process. It also owns the directory's lock and format version. Read open.go, write.go, then guard.go.
package kv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// FormatVersion is the version of everything that docs/storage.md describes.
const FormatVersion = 1

// The contents of a data directory.
const (
	formatFile = "FORMAT"
	pebbleDir  = "store"
	stagingDir = "staging"
)

// Store is an open data directory. It is safe for concurrent use.
type Store struct {
	db      *pebble.DB
	options *pebble.Options
	fs      vfs.FS
	dir     string
	staged  atomic.Uint64
	space   space
	pace    pace
	health  health
	guard   *guard
}

// Open opens or creates the directory dir of files. If dir is empty, the store is in memory.
// None of its files has keys on both sides of one of the ascending boundaries, which are first bytes.
func Open(files vfs.FS, dir string, boundaries []byte, cacheBytes int64, log *slog.Logger) (*Store, error) {
	s := &Store{fs: files, dir: dir}
	volatile := dir == "" && files == nil
	switch {
	case volatile:
		s.fs = vfs.NewMem()
	case files == nil:
		s.fs = vfs.Default
	}
	if dir == "" {
		s.dir = "data"
	}
	s.health.stopped = make(chan struct{}, 1)
	s.guard = &guard{FS: s.fs, dir: s.fs.PathJoin(s.dir, pebbleDir), health: &s.health}
	s.options = s.pebbleOptions(boundaries, cacheBytes, log)
	s.options.DisableWAL = volatile
	if err := s.open(); err != nil {
		var known *pgerror.Error
		if errors.As(err, &known) {
			return nil, known
		}
		return nil, pgerror.New(codeOf(err), "could not open data directory %q: %v", dir, err)
	}
	return s, nil
}

func (s *Store) pebbleOptions(boundaries []byte, cacheBytes int64, log *slog.Logger) *pebble.Options {
	o := &pebble.Options{
		FS:                 s.guard,
		FormatMajorVersion: pebble.FormatValueSeparation,
		CacheSize:          cacheBytes,
		MemTableSize:       uint64(min(max(cacheBytes/4, 1<<20), 16<<20)),
		// Out of reach, so that only keepPace holds writers back.
		MemTableStopWritesThreshold: 256,
		L0StopWritesThreshold:       1000,
		FlushDelayDeleteRange:       10 * time.Second,
		Logger:                      logger{log},
		EventListener:               s.listener(log),
	}
	// Segments are compressed already, and index keys share their prefixes.
	o.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	// Otherwise each flush would span all keys, and compacting it would rewrite data that has not changed.
	o.Experimental.SpanPolicyFunc = func(start []byte) (policy pebble.SpanPolicy, end []byte, err error) {
		for _, boundary := range boundaries {
			if len(start) == 0 || start[0] < boundary {
				return policy, []byte{boundary}, nil
			}
		}
		return policy, nil, nil
	}
	o.EnsureDefaults()
	return o
}

func (s *Store) open() (err error) {
	isNew, err := s.checkFormat()
	if err != nil {
		return err
	}
	if isNew {
		if err := s.writeFormat(s.dir); err != nil {
			return err
		}
	}
	path := s.guard.dir
	if err := s.makeDir(path); err != nil {
		return err
	}
	if s.options.Lock, err = pebble.LockDirectory(path, s.fs); err != nil {
		if errors.Is(err, fs.ErrPermission) && errors.As(err, new(*fs.PathError)) {
			return err
		}
		return pgerror.New(pgerror.ObjectInUse, "data directory %q is in use by another process", s.dir).
			WithDetail("Locking it failed: %v.", err)
	}
	staging := s.fs.PathJoin(s.dir, stagingDir)
	if err = errors.Join(s.fs.RemoveAll(staging), s.fs.MkdirAll(staging, 0o700)); err == nil {
		s.db, err = pebble.Open(path, s.options)
		// Pebble does not mark all damage as such, for one a file that is missing or cut short.
		if err != nil && s.Err() == nil && (errors.Is(err, fs.ErrNotExist) || !errors.As(err, new(syscall.Errno))) {
			err = pgerror.New(pgerror.DataCorrupted, "data directory %q is corrupt: %v", s.dir, err).WithHint("Restore it from a backup.")
		}
	}
	if err != nil {
		return errors.Join(err, s.options.Lock.Close())
	}
	if err := s.Err(); err != nil {
		return errors.Join(err, s.Close())
	}
	s.guard.opened.Store(true)
	return nil
}

func (s *Store) checkFormat() (isNew bool, err error) {
	f, err := s.fs.Open(s.fs.PathJoin(s.dir, formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := s.fs.Stat(s.fs.PathJoin(s.dir, pebbleDir)); err == nil {
			return false, pgerror.New(pgerror.DataCorrupted, "data directory %q has no %s file", s.dir, formatFile)
		}
		return true, nil
	}
	if err != nil {
		return false, err
	}
	text, err := io.ReadAll(io.LimitReader(f, 64))
	if err := errors.Join(err, f.Close()); err != nil {
		return false, err
	}
	switch version, err := strconv.Atoi(strings.TrimSpace(string(text))); {
	case err != nil || version < 1:
		return false, pgerror.New(pgerror.DataCorrupted, "the %s file of data directory %q holds no version", formatFile, s.dir)
	case version > FormatVersion:
		return false, pgerror.New(pgerror.ObjectNotInPrerequisiteState,
			"data directory %q has format version %d, but this program reads only up to version %d", s.dir, version, FormatVersion).
			WithHint("Use a newer release of winnow.")
	}
	return false, nil
}

func (s *Store) writeFormat(dir string) error {
	if err := s.makeDir(dir); err != nil {
		return err
	}
	path := s.fs.PathJoin(dir, formatFile)
	f, err := s.fs.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, FormatVersion)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := s.fs.Rename(path+".new", path); err != nil {
		return err
	}
	return syncDir(s.fs, dir)
}

// makeDir creates a directory and its missing parents so that they survive a crash.
func (s *Store) makeDir(dir string) error {
	parent := s.fs.PathDir(dir)
	if _, err := s.fs.Stat(dir); err == nil || parent == dir {
		return nil
	}
	if err := s.makeDir(parent); err != nil {
		return err
	}
	if err := s.fs.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDir(s.fs, parent)
}

func syncDir(files vfs.FS, dir string) error {
	d, err := files.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// Close closes the store and unlocks its directory.
func (s *Store) Close() error {
	if !s.options.DisableWAL && s.Err() == nil && s.CheckSpace(0) == nil {
		// With no log to replay, the next Open is quick.
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_ = s.flush(ctx)
	}
	return errors.Join(translate(s.db.Close()), translate(s.options.Lock.Close()))
}

type logger struct{ log *slog.Logger }

func (logger) Infof(string, ...any) {}

func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf ends the process. Behind the guard, Pebble calls it only when its own invariants are broken.
func (l logger) Fatalf(format string, args ...any) { pebble.DefaultLogger.Fatalf(format, args...) }
