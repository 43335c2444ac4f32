package table

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// interrupted does something once a backup has begun to write.
type interrupted struct {
	bytes.Buffer
	meanwhile func()
}

func (w *interrupted) Write(p []byte) (int, error) {
	if w.Len() == 0 {
		w.meanwhile()
	}
	return w.Buffer.Write(p)
}

func TestBackupHoldsOneMoment(t *testing.T) {
	db := open(t, Options{Dir: t.TempDir()})
	table := create(db, series(0, 100000, 1)...)
	check(inTxn(db, func(tx *Txn) error { return modify(tx, table, 2, 99999, nil) }))
	check(db.SetNote("note", []byte("kept")))
	backup := interrupted{meanwhile: func() {
		check(inTxn(db, func(tx *Txn) error { return modify(tx, table, 0, 1, nil) }))
		check(db.Vacuum(t.Context(), table))
		check(db.SetNote("note", nil))
	}}
	check(db.Backup(&backup))

	dir := filepath.Join(t.TempDir(), "copy")
	check(Restore(dir, bytes.NewReader(backup.Bytes())))
	wantCode(t, Restore(dir, &backup), pgerror.DuplicateFile)
	restored := open(t, Options{Dir: dir})
	wantContents(t, readLatest(restored, table), 0, 1, 1, 1)
	if note := must(restored.Note("note")); string(note) != "kept" {
		t.Errorf("the note is %q", note)
	}
}

func TestBackupOfAFailedStoreOmitsTheFailedCommit(t *testing.T) {
	var broken atomic.Bool
	db := must(Open(Options{Dir: "d", FS: errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if broken.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return errorfs.ErrInjected
		}
		return nil
	}))}))
	table := create(db, 1, 1)
	broken.Store(true)
	wantCode(t, inTxn(db, func(tx *Txn) error { return insert(tx, table, 2, 2) }), pgerror.IOError)
	var backup bytes.Buffer
	check(db.Backup(&backup))
	broken.Store(false)
	check(db.Close())

	dir := t.TempDir()
	check(Restore(dir, &backup))
	wantContents(t, readLatest(open(t, Options{Dir: dir}), table), 1, 1)
}

func TestDamagedBackupLeavesNothing(t *testing.T) {
	db := open(t, Options{})
	create(db, series(0, 10, 1)...)
	var backup bytes.Buffer
	check(db.Backup(&backup))
	whole, dir := backup.Bytes(), t.TempDir()
	restore := func(data []byte) error {
		err := Restore(dir, bytes.NewReader(data))
		if left := must(os.ReadDir(dir)); len(left) > 0 {
			t.Fatalf("%v, and %v is left", err, left)
		}
		return err
	}
	changed := func(at int) []byte {
		data := bytes.Clone(whole)
		data[at] ^= 0x40
		return data
	}
	const versionEnd = len("winnow backup\n") + 4
	for _, at := range []int{0, versionEnd, versionEnd + 8, len(whole) / 2, len(whole) - 9, len(whole) - 1} {
		wantCode(t, restore(whole[:at]), pgerror.DataCorrupted)
		wantCode(t, restore(changed(at)), pgerror.DataCorrupted)
	}
	if err := restore(changed(versionEnd - 1)); err == nil || !strings.Contains(err.Error(), "format version 65") {
		t.Errorf("another format gives %v", err)
	}
}
