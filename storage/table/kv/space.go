package kv

import (
	"sync"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// The room that is kept for the log, for flushes, and for the deletes that make more: this, or a quarter of a smaller disk.
const reserveBytes = 64 << 20

// space remembers the free room, since asking takes a system call.
type space struct {
	mu    sync.Mutex
	free  int64
	asked time.Time
}

// CheckSpace fails with 53100 unless the disk has room for size more bytes. On a disk that is
// quite full nothing could even be dropped, so whatever adds data asks first.
func (s *Store) CheckSpace(size int) error {
	sp := &s.space
	sp.mu.Lock()
	defer sp.mu.Unlock()
	if sp.free -= int64(size); sp.free >= 2*reserveBytes && time.Since(sp.asked) < 100*time.Millisecond {
		return nil
	}
	usage, err := s.fs.GetDiskUsage(s.dir)
	if err != nil {
		usage.AvailBytes = 1 << 60 // Some file systems do not say.
	}
	reserve := int64(reserveBytes)
	if usage.TotalBytes > 0 {
		reserve = min(reserve, int64(usage.TotalBytes/4))
	}
	sp.free, sp.asked = int64(usage.AvailBytes)-int64(size), time.Now()
	if sp.free < reserve {
		return pgerror.New(pgerror.DiskFull, "could not write to data directory %q: no space left on device", s.dir).
			WithDetail("Writes stop when less than %d MB are free.", reserve>>20).
			WithHint("Free some disk space, or drop tables.")
	}
	return nil
}

// Reclaim follows the removal of prefixes. Their files go only after a flush, which it brings forward if room is short.
func (s *Store) Reclaim() error {
	if s.CheckSpace(reserveBytes/4) == nil {
		return nil
	}
	return s.health.admit(func() error {
		_, err := s.db.AsyncFlush()
		return err
	})
}
