package kv

// DiskUsage returns the size of the store's files, and the free room on their disk, which is negative if unknown.
func (s *Store) DiskUsage() (used, free int64) {
	free = -1
	if usage, err := s.fs.GetDiskUsage(s.dir); err == nil {
		free = int64(usage.AvailBytes)
	}
	return int64(s.db.Metrics().DiskSpaceUsage()), free
}
