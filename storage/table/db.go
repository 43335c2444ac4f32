package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/storage/table/kv"
	"github.com/winnowdb/winnow/storage/table/lock"
	"github.com/winnowdb/winnow/storage/table/segment"
)

// Options says where and how to open a DB.
type Options struct {
	// Dir is the data directory, which is created if missing. Empty means in memory.
	Dir string
	// FS replaces the operating system's files, for tests.
	FS vfs.FS
	// CacheBytes bounds the caches. 0 means 256 MB.
	CacheBytes int64
	// Budget, unless nil, is charged for the rows that large writes gather.
	Budget *memory.Budget
	// SegmentRows is the most rows in a segment. 0 means 65,536; tests make it tiny.
	SegmentRows int
	// Logger hears of failures in background work. Nil discards them.
	Logger *slog.Logger
}

// DB is an open data directory. It is safe for concurrent use.
type DB struct {
	kv     *kv.Store
	cache  *segment.Cache
	budget *memory.Budget
	log    *slog.Logger
	limits limits
	locks  lock.Manager
	// encoders has a slot for each segment that may be encoded at once.
	encoders chan struct{}

	stores   sync.Map // ID to *store
	counters counters

	// visible is the last durable commit, which new snapshots see.
	visible atomic.Pointer[root]
	// commitMu orders commits. logged is the last one in the log, and lastCommit tells when it is durable.
	commitMu   sync.Mutex
	logged     *root
	lastCommit *outcome
	// failed has the commits to revoke before writes resume. Each adds itself before its outcome is known.
	failed []*commit
	// abandoned counts the commits that were built and came to nothing.
	abandoned int

	pins       pins
	background background
}

// limits are the sizes at which rows change their form.
type limits struct {
	// A segment is cut at either size, as vectors.
	segmentRows, segmentBytes int
	// A statement's rows go straight to a segment from these sizes.
	directRows, directBytes int
	// A tail is folded at these sizes.
	tailRows, tailBytes int
}

func limitsFor(segmentRows int) limits {
	rows := min(cmp.Or(segmentRows, segment.MaxRows), segment.MaxRows)
	return limits{
		segmentRows: rows, segmentBytes: 24 << 20,
		directRows: min(rows, 1024), directBytes: 1 << 20,
		tailRows: min(2*rows, 4096), tailBytes: 8 << 20,
	}
}

// Open opens or creates a data directory. It refuses one of a newer format, or in use.
func Open(opts Options) (*DB, error) {
	log := cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	cacheBytes := cmp.Or(opts.CacheBytes, 256<<20)
	pebbleBytes := cacheBytes / 3
	store, err := kv.Open(opts.FS, opts.Dir, fileBoundaries, pebbleBytes, log)
	if err != nil {
		return nil, err
	}
	db := &DB{
		kv: store, cache: segment.NewCache(store, cacheBytes-pebbleBytes), budget: opts.Budget, log: log,
		limits: limitsFor(opts.SegmentRows), encoders: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)),
	}
	db.background.wake = make(chan struct{}, 1)
	meta, err := loadMeta(store)
	if err == nil {
		db.logged = &root{meta: meta}
		db.visible.Store(db.logged)
		err = db.recover()
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	db.background.stop = stop
	db.background.done.Go(func() { db.maintain(ctx) })
	db.background.done.Go(func() { db.guardWrites(ctx) })
	return db, nil
}

// recover deletes what was never published, was dropped or was temporary.
func (db *DB) recover() error {
	var prefixes [][]byte
	err := db.kv.Scan([]byte{garbageSpace}, func(prefix, _ []byte) error {
		if len(prefix) < tablePrefixes {
			return errMalformed
		}
		prefixes = append(prefixes, bytes.Clone(prefix))
		return nil
	})
	if err == nil {
		err = db.erase(prefixes)
	}
	for _, prefix := range prefixes {
		if prefix[0] == segmentSpace && len(prefix) > tablePrefixes {
			// A large load may have been cut short, and have left index entries.
			db.noteStale(db.store(idIn(prefix)), int64(db.limits.segmentRows))
		}
	}
	return err
}

// Close stops background work and closes the directory. Every transaction must have ended.
func (db *DB) Close() error {
	db.background.stop()
	db.background.done.Wait()
	if db.kv.Err() != nil {
		// One more try, so that commits that were reported as failed do not come back at the next start.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = db.resume(ctx)
	}
	var err error
	if db.kv.Err() == nil {
		err = errors.Join(db.collect(), db.saveCounters())
	}
	return errors.Join(err, db.kv.Close())
}

// Note returns the value of a key that is outside transactions, such as statistics, or nil.
func (db *DB) Note(key string) ([]byte, error) { return db.kv.Get(namedKey(noteSpace, key)) }

// SetNote sets such a key, or deletes it if value is nil. A crash may lose the change.
func (db *DB) SetNote(key string, value []byte) error {
	return db.kv.Set(namedKey(noteSpace, key), value, false)
}

// SyncNote is SetNote for a change that a crash must not lose.
func (db *DB) SyncNote(key string, value []byte) error {
	return db.kv.Set(namedKey(noteSpace, key), value, true)
}
