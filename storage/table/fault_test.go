package table

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/winnowdb/winnow/sql/pgerror"
)

func openError(opts Options) error {
	db, err := Open(opts)
	if err == nil {
		return db.Close()
	}
	return err
}

func TestDirectory(t *testing.T) {
	opts := Options{Dir: filepath.Join(t.TempDir(), "data")}
	db := must(Open(opts))
	table := create(db, series(0, 5000, 1)...)
	check(inTxn(db, func(tx *Txn) error { return modify(tx, table, 2, 4999, nil) }))
	check(db.SetNote("note", []byte("kept")))
	var value [1]int64
	must(db.Next("n", counting, value[:]))
	wantCode(t, openError(opts), pgerror.ObjectInUse)
	check(db.Close())

	db = must(Open(opts))
	wantContents(t, readLatest(db, table), 0, 1, 1, 1)
	if must(db.Next("n", counting, value[:])); value[0] != 2 || string(must(db.Note("note"))) != "kept" {
		t.Errorf("a restart lost the note, or moved the counter to %d", value[0])
	}
	check(db.Close())

	check(os.WriteFile(filepath.Join(opts.Dir, "FORMAT"), []byte("2\n"), 0o600))
	if err := openError(opts); err == nil || !strings.Contains(err.Error(), "format version 2") {
		t.Errorf("a newer format gives %v", err)
	}
}

func TestCorruptSegmentNamesTheTable(t *testing.T) {
	opts := Options{Dir: t.TempDir(), SegmentRows: 200}
	db := must(Open(opts))
	table := create(db, series(0, 2000, 0)...)
	check(db.Close())
	// Chunks have the greatest keys, so they are flushed last.
	path := slices.Max(must(filepath.Glob(filepath.Join(opts.Dir, "store", "*.sst"))))
	data := must(os.ReadFile(path))
	data[len(data)/3] ^= 1
	check(os.WriteFile(path, data, 0o600))
	v := viewOf(t, open(t, opts), table)
	_, err := scan(v, 0, 1, 2)
	if err == nil {
		_, err = v.Statistics(ctx, []int{0, 1, 2})
	}
	if wantCode(t, err, pgerror.DataCorrupted); !strings.Contains(err.Error(), `"pairs"`) {
		t.Errorf("got %v", err)
	}
}

// shrinkingFS reports as much free room as it is told to.
type shrinkingFS struct {
	vfs.FS
	free atomic.Uint64
}

func (f *shrinkingFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: f.free.Load()}, nil
}

func TestWritesStopOnAFullDiskAndResume(t *testing.T) {
	files := &shrinkingFS{FS: vfs.NewMem()}
	files.free.Store(100 << 20)
	db := open(t, Options{Dir: "d", FS: files})
	table := create(db, 1, 1, 2, 2)
	write := func() error { return inTxn(db, func(tx *Txn) error { return insert(tx, table, 3, 3) }) }
	files.free.Store(1 << 20)
	wantCode(t, write(), pgerror.DiskFull)
	check(inTxn(db, func(tx *Txn) error { return modify(tx, table, 2, 2, nil) }))
	wantContents(t, readLatest(db, table), 1, 1)
	files.free.Store(1 << 30)
	check(write())
}

// fault is one kind of operation failing on the files whose path has a part.
type fault struct {
	kind  errorfs.OpKind
	part  string
	cause error
}

// wrap returns files on which the fault happens while on is set.
func (f fault) wrap(files vfs.FS, on *atomic.Bool) vfs.FS {
	return errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if on.Load() && op.Kind == f.kind && strings.Contains(op.Path+"$", f.part) {
			return f.cause
		}
		return nil
	}))
}

func awaitWrites(db *DB) {
	for db.kv.Err() != nil {
		time.Sleep(time.Millisecond)
	}
}

func TestFailedWriteIsNeverAcknowledged(t *testing.T) {
	for name, c := range map[string]struct {
		fault
		rows int64
		want pgerror.Code
	}{
		"sync of the log":       {fault{errorfs.OpFileSyncData, ".log", syscall.EIO}, 1, pgerror.IOError},
		"write to a full log":   {fault{errorfs.OpFileWrite, ".log", syscall.ENOSPC}, 1, pgerror.DiskFull},
		"sync during a load":    {fault{errorfs.OpFileSyncData, ".log", syscall.EIO}, 9000, pgerror.IOError},
		"a new log":             {fault{errorfs.OpCreate, ".log", syscall.ENOSPC}, 9000, pgerror.DiskFull},
		"write of a segment":    {fault{errorfs.OpFileWrite, ".sst", syscall.ENOSPC}, 9000, pgerror.DiskFull},
		"sync of a segment":     {fault{errorfs.OpFileSync, ".sst", io.ErrShortWrite}, 9000, pgerror.IOError},
		"write to the manifest": {fault{errorfs.OpFileWriteAt, "MANIFEST", syscall.ENOSPC}, 9000, pgerror.DiskFull},
		"sync of the manifest":  {fault{errorfs.OpFileSync, "MANIFEST", syscall.EIO}, 9000, pgerror.IOError},
		"sync of the directory": {fault{errorfs.OpFileSync, "store$", syscall.EIO}, 9000, pgerror.IOError},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var failing atomic.Bool
			files := vfs.NewCrashableMem()
			crashed := func() *DB { return open(t, Options{Dir: "d", FS: files.CrashClone(vfs.CrashCloneCfg{})}) }
			db := open(t, Options{Dir: "d", FS: c.wrap(files, &failing)})
			table := create(db, 0, 0)
			write := func(value int64) error {
				return inTxn(db, func(tx *Txn) error { return insert(tx, table, series(1, c.rows, value)...) })
			}
			failing.Store(true)
			wantCode(t, write(1), c.want)
			wantContents(t, readLatest(db, table), 0, 0)
			if got := len(readLatest(crashed(), table)); got != 1 && got != 1+int(c.rows) {
				t.Errorf("%d rows are there after a crash", got)
			}
			failing.Store(false)
			awaitWrites(db)
			wantContents(t, readLatest(crashed(), table), 0, 0)
			check(write(2))
			wantContents(t, readLatest(crashed(), table), append(series(1, c.rows, 2), 0, 0)...)
		})
	}
}

func TestFailedCommitIsTakenBack(t *testing.T) {
	var failing atomic.Bool
	files := vfs.NewCrashableMem()
	db := open(t, Options{Dir: "d", FS: fault{errorfs.OpFileSyncData, ".log", syscall.EIO}.wrap(files, &failing), SegmentRows: 100})
	changed, dropped := create(db, series(0, 300, 0)...), create(db, 1, 1)
	check(inTxn(db, func(tx *Txn) error { tx.SetMeta("kept", []byte("old")); return insert(tx, changed, 300, 0) }))

	tx := db.Begin(ReadCommitted)
	check(errors.Join(modify(tx, changed, 0, 150, nil), modify(tx, changed, 151, 300, plus(1))))
	tx.Drop(dropped.ID)
	tx.SetMeta("kept", []byte("new"))
	tx.SetMeta("added", nil)
	failing.Store(true)
	wantCode(t, tx.Commit(), pgerror.IOError)
	failing.Store(false)
	awaitWrites(db)

	check(inTxn(db, func(tx *Txn) error { return insert(tx, dropped, 2, 2) }))
	for _, db := range []*DB{db, open(t, Options{Dir: "d", FS: files.CrashClone(vfs.CrashCloneCfg{}), SegmentRows: 100})} {
		wantContents(t, readLatest(db, changed), series(0, 301, 0)...)
		wantContents(t, readLatest(db, dropped), 1, 1, 2, 2)
		if got := maps.Collect(db.Meta().Scan("")); len(got) != 1 || string(got["kept"]) != "old" {
			t.Errorf("the metadata is %q", got)
		}
		wantNoOrphans(t, db, changed, dropped)
	}
}

func TestFailingFlushStopsWritersRatherThanHoldsThem(t *testing.T) {
	var failing atomic.Bool
	db := open(t, Options{Dir: "d", CacheBytes: 1 << 20, FS: fault{errorfs.OpFileWrite, ".sst", syscall.ENOSPC}.wrap(vfs.NewMem(), &failing)})
	failing.Store(true)
	var err error
	for i := 0; err == nil; i++ {
		err = db.SetNote(strconv.Itoa(i), make([]byte, 100<<10))
	}
	wantCode(t, err, pgerror.DiskFull)
	failing.Store(false)
	awaitWrites(db)
	check(db.SyncNote("last", []byte{1}))
}

func TestOpenOnAFailingDiskLosesNothing(t *testing.T) {
	files := vfs.NewCrashableMem()
	table := create(open(t, Options{Dir: "d", FS: files}), 1, 1)
	for _, f := range []fault{
		{errorfs.OpFileWrite, ".sst", syscall.ENOSPC},
		{errorfs.OpFileWriteAt, "MANIFEST", syscall.ENOSPC},
		{errorfs.OpCreate, "marker", syscall.ENOSPC},
		{errorfs.OpCreate, ".log", syscall.ENOSPC},
		{errorfs.OpFileSync, "store$", syscall.ENOSPC},
	} {
		var failing atomic.Bool
		failing.Store(true)
		crashed := files.CrashClone(vfs.CrashCloneCfg{})
		wantCode(t, openError(Options{Dir: "d", FS: f.wrap(crashed, &failing)}), pgerror.DiskFull)
		wantContents(t, readLatest(open(t, Options{Dir: "d", FS: crashed}), table), 1, 1)
	}
}
