package table

import (
	"io"

	"github.com/winnowdb/winnow/storage/table/kv"
)

// Backup writes all that was committed at one moment. It delays commits by one sync, and works while writes have stopped.
func (db *DB) Backup(w io.Writer) error {
	image, err := db.freeze()
	if err != nil {
		return err
	}
	defer image.Close()
	return image.Backup(w)
}

// freeze waits for the commits that are under way, since the copy must not have one that goes on to fail.
func (db *DB) freeze() (*kv.Image, error) {
	db.commitMu.Lock()
	defer db.commitMu.Unlock()
	if err := db.settleCommits(); err != nil {
		return nil, err
	}
	return db.kv.NewImage()
}

// Restore makes a data directory of what Backup wrote. dir must be missing or empty, and does not open until it is complete.
func Restore(dir string, backup io.Reader) error { return kv.Restore(dir, fileBoundaries, backup) }
