package table

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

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
	opts, backup := Options{Dir: filepath.Join(t.TempDir(), "data")}, Options{Dir: filepath.Join(t.TempDir(), "copy")}
	db := must(Open(opts))
	table := create(db, series(0, 5000, 1)...)
	check(inTxn(db, func(tx *Txn) error { return modify(tx, table, 2, 4999, nil) }))
	check(db.SetNote("note", []byte("kept")))
	var value [1]int64
	must(db.Next("n", counting, value[:]))
	wantCode(t, openError(opts), pgerror.ObjectInUse)
	check(db.Backup(backup.Dir))
	check(db.Close())

	wantContents(t, readLatest(open(t, backup), table), 0, 1, 1, 1)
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

func TestFailedWriteIsNeverAcknowledged(t *testing.T) {
	for name, c := range map[string]struct {
		kind   errorfs.OpKind
		suffix string
		cause  error
		rows   int64
		want   pgerror.Code
		lasts  bool
	}{
		"sync of the log":     {errorfs.OpFileSyncData, ".log", syscall.EIO, 1, pgerror.IOError, true},
		"write to a full log": {errorfs.OpFileWrite, ".log", syscall.ENOSPC, 1, pgerror.DiskFull, true},
		"sync during a load":  {errorfs.OpFileSyncData, ".log", syscall.EIO, 9000, pgerror.IOError, true},
		"a new log":           {errorfs.OpCreate, ".log", syscall.ENOSPC, 9000, pgerror.DiskFull, true},
		"write of a segment":  {errorfs.OpFileWrite, ".sst", syscall.ENOSPC, 9000, pgerror.DiskFull, false},
		"sync of a segment":   {errorfs.OpFileSync, ".sst", io.ErrShortWrite, 9000, pgerror.IOError, false},
	} {
		t.Run(name, func(t *testing.T) {
			var failing atomic.Bool
			files := vfs.NewCrashableMem()
			db := must(Open(Options{Dir: "d", FS: errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if failing.Load() && op.Kind == c.kind && strings.HasSuffix(op.Path, c.suffix) {
					return c.cause
				}
				return nil
			}))}))
			table := create(db, 0, 0)
			write := func() error {
				return inTxn(db, func(tx *Txn) error { return insert(tx, table, series(1, c.rows, 0)...) })
			}
			failing.Store(true)
			wantCode(t, write(), c.want)
			failing.Store(false)
			wantContents(t, readLatest(db, table), 0, 0)
			wantContents(t, readLatest(open(t, Options{Dir: "d", FS: files.CrashClone(vfs.CrashCloneCfg{})}), table), 0, 0)
			if err := write(); c.lasts != (err != nil) {
				t.Errorf("the next write gives %v", err)
			}
			check(db.Close())
			if got := len(readLatest(open(t, Options{Dir: "d", FS: files}), table)); got != 1 && got != 1+int(c.rows) {
				t.Errorf("%d rows are there after a restart", got)
			}
		})
	}
}
