package table

// CheckWritable returns the error that an insert would get now for a full disk or a failed write.
func (db *DB) CheckWritable() error {
	if err := db.kv.Err(); err != nil {
		return err
	}
	return db.kv.CheckSpace(0)
}

// DiskUsage returns the size of the stored data, and the free room on its disk, which is negative if unknown.
func (db *DB) DiskUsage() (used, free int64) { return db.kv.DiskUsage() }
