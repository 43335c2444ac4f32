package kv

import (
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// pace holds writers back while a flush lags behind them. Pebble would do so itself,
// but would not let them go when the flush fails, as on a full disk.
type pace struct {
	// flushed is nil unless a flush is running, and is closed at its end.
	flushed atomic.Pointer[chan struct{}]
	// written counts the bytes since the last flush began.
	written atomic.Int64
}

// keepPace precedes a write of size bytes.
func (s *Store) keepPace(size int) {
	if before := s.pace.written.Add(int64(size)) - int64(size); before > int64(s.options.MemTableSize) {
		if flushed := s.pace.flushed.Load(); flushed != nil {
			<-*flushed
		}
	}
}

// complaintInterval spaces out the log's reports of a failure that lasts.
const complaintInterval = 10 * time.Second

// listener hears of Pebble's background work.
func (s *Store) listener(log *slog.Logger) *pebble.EventListener {
	// The error of a flush or a compaction comes again as a background error, unless it is harmless.
	var flushErr, compactionErr atomic.Pointer[error]
	flushErr.Store(new(error))
	compactionErr.Store(new(error))
	var complained atomic.Int64
	complain := func(message string, err error) {
		if now := time.Now().UnixNano(); now-complained.Load() > int64(complaintInterval) {
			complained.Store(now)
			log.Error(message, "error", err)
		}
	}
	return &pebble.EventListener{
		// The read that met the damage reports it.
		DataCorruption: func(pebble.DataCorruptionInfo) {},
		FlushBegin: func(pebble.FlushInfo) {
			s.pace.written.Store(0)
			s.pace.flushed.Store(new(make(chan struct{})))
		},
		FlushEnd: func(info pebble.FlushInfo) {
			flushErr.Store(&info.Err)
			close(*s.pace.flushed.Swap(nil))
		},
		CompactionEnd: func(info pebble.CompactionInfo) { compactionErr.Store(&info.Err) },
		BackgroundError: func(err error) {
			switch {
			case errors.Is(err, *flushErr.Load()):
				s.guard.troubled.Store(time.Now().UnixNano())
				s.health.fail(writeFailure("stored data", err))
			case errors.Is(err, *compactionErr.Load()):
				s.guard.troubled.Store(time.Now().UnixNano())
				complain("could not compact stored data", err)
			case pebble.IsCorruptionError(err):
				// Pebble reads the statistics of a damaged file again and again, holding no lock.
				complain("a stored file is corrupt", err)
				time.Sleep(retryPause)
			default:
				complain("background work failed", err)
			}
		},
	}
}
