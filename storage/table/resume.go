package table

import (
	"context"
	"time"
)

// guardWrites lets writes resume each time that a failure of the disk has stopped them.
func (db *DB) guardWrites(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-db.kv.Stopped():
		}
		db.log.Error("writes have stopped", "error", db.kv.Err())
		for db.resume(ctx) != nil {
			if sleep(ctx, time.Second); ctx.Err() != nil {
				return
			}
		}
		db.log.Info("writes have resumed")
		db.background.signal()
	}
}

func (db *DB) resume(ctx context.Context) error {
	if err := db.revokeFailed(); err != nil {
		return err
	}
	return db.kv.Resume(ctx)
}

// revokeFailed takes back the commits that reached the log but were reported as failed. Writes have stopped.
func (db *DB) revokeFailed() error {
	db.commitMu.Lock()
	defer db.commitMu.Unlock()
	return db.settleCommits()
}

// settleCommits leaves Pebble with the visible commits and no others, for as long as the caller holds commitMu.
func (db *DB) settleCommits() error {
	if db.lastCommit != nil {
		<-db.lastCommit.done
	}
	for n := len(db.failed); n > 0; n-- {
		c := db.failed[n-1]
		if err := c.batch.Revoke(); err != nil {
			return err
		}
		db.abandon(c)
		db.failed = db.failed[:n-1]
	}
	db.failed, db.lastCommit, db.logged = nil, nil, db.visible.Load()
	return nil
}

// abandon undoes what building a commit has changed outside its root.
func (db *DB) abandon(c *commit) {
	for _, s := range c.dropped {
		s.dropped = false
	}
	db.abandoned++
}
