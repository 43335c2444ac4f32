package table

// LockWaiters returns the number of transactions that are waiting for a lock.
func (db *DB) LockWaiters() int { return db.locks.Waiting() }
