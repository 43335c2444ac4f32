package kv

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// health says whether the store takes writes.
type health struct {
	// writers is held for reading from the check of failure until the write is in Pebble.
	writers sync.RWMutex
	failure atomic.Pointer[pgerror.Error]
	stopped chan struct{}

	mu       sync.Mutex
	failures int
}

func writeFailure(what string, err error) *pgerror.Error {
	return pgerror.New(codeOf(err), "could not write %s: %v", what, err).
		WithHint("Reads go on. Writes resume by themselves once the cause is gone.")
}

func (h *health) err() error {
	if e := h.failure.Load(); e != nil {
		return e
	}
	return nil
}

func (h *health) fail(e *pgerror.Error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures++; h.failure.CompareAndSwap(nil, e) {
		select {
		case h.stopped <- struct{}{}:
		default:
		}
	}
}

func (h *health) count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failures
}

// reopen lets writes in again, if there have been no more failures than that.
func (h *health) reopen(failures int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures == failures {
		h.failure.Store(nil)
	}
	return h.failures == failures
}

// admit runs a write unless writes have stopped.
func (h *health) admit(write func() error) error {
	h.writers.RLock()
	defer h.writers.RUnlock()
	if err := h.err(); err != nil {
		return err
	}
	return translate(write())
}

// Err returns the failure that has stopped all writes, if there is one.
func (s *Store) Err() error { return s.health.err() }

// Stopped gives a value each time that writes stop. They stay so until Resume succeeds.
func (s *Store) Stopped() <-chan struct{} { return s.health.stopped }

// Resume makes all batches durable, even those that failed, and lets writes in again. It tries until ctx ends.
// Nothing that may have been lost is trusted: the batches are flushed from memory to new files, and a new log begins.
func (s *Store) Resume(ctx context.Context) error {
	// Writes that were let in before the failure must be part of the flush.
	s.health.writers.Lock()
	failures := s.health.count()
	s.health.writers.Unlock()
	for !s.mend(ctx) || !s.health.reopen(failures) {
		select {
		case <-ctx.Done():
			return s.Err()
		case <-time.After(retryPause):
		}
		failures = s.health.count()
	}
	return nil
}

func (s *Store) mend(ctx context.Context) bool {
	g := s.guard
	// Only if the log is dead already is the one that this flush begins a void one, which no restart will look for.
	dead := g.logErr.Load() != nil
	if g.catchUp() != nil || s.flush(ctx) != nil || g.catchUp() != nil {
		return false
	}
	if dead {
		if g.reviveLog(); s.flush(ctx) != nil {
			return false
		}
	}
	return g.logErr.Load() == nil
}

// flush moves the log's contents to files, and begins a new log. On a failing disk it lasts until ctx ends.
func (s *Store) flush(ctx context.Context) error {
	done, err := s.db.AsyncFlush()
	if err != nil {
		return translate(err)
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
