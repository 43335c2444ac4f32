package table

import (
	"io"

	"github.com/winnowdb/winnow/storage/table/kv"
)

// Backup writes all that was committed at one moment. It blocks nobody, and needs no room on the disk.
func (db *DB) Backup(w io.Writer) error { return db.kv.Backup(w) }

// Restore makes a data directory of what Backup wrote. dir must be missing or empty, and does not open until it is complete.
func Restore(dir string, backup io.Reader) error { return kv.Restore(dir, fileBoundaries, backup) }
