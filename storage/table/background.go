package table

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/sql/pgerror"
)

// background is the goroutine that folds tails, sweeps indexes and erases garbage.
type background struct {
	stop context.CancelFunc
	done sync.WaitGroup
	wake chan struct{}

	mu    sync.Mutex
	queue []*store
	// collectMu lets whoever collects know that all that could be erased is.
	collectMu sync.Mutex
}

// While garbage waits for snapshots to end, it is looked at this often.
const collectInterval = 200 * time.Millisecond

func (b *background) signal() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *background) schedule(stores ...*store) {
	for _, s := range stores {
		b.mu.Lock()
		if !slices.Contains(b.queue, s) {
			b.queue = append(b.queue, s)
		}
		b.mu.Unlock()
		b.signal()
	}
}

func (b *background) take() (stores []*store) {
	b.mu.Lock()
	defer b.mu.Unlock()
	stores, b.queue = b.queue, nil
	return stores
}

// noteStale counts index entries that have died.
func (db *DB) noteStale(s *store, n int64) {
	if s.stale.Add(n) >= int64(db.limits.directRows) {
		db.background.schedule(s)
	}
}

func (db *DB) maintain(ctx context.Context) {
	for {
		var later <-chan time.Time
		if db.pins.hasGarbage() {
			later = time.After(collectInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-db.background.wake:
		case <-later:
		}
		if db.kv.Err() != nil {
			continue // The work is kept for when writes resume.
		}
		for _, s := range db.background.take() {
			if err := db.tidy(ctx, s, nil); err != nil && ctx.Err() == nil {
				db.log.Error("could not tidy a table", "table", s.id, "error", err)
				sleep(ctx, time.Second) // The next commit asks again, and the cause may last.
			}
		}
		if err := db.collect(); err != nil {
			db.log.Error("could not erase dropped data", "error", err)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Vacuum folds t's tail into segments, rewrites those that are small or have deleted rows, and drops
// dead index entries. t is as committed. It blocks nobody. The same is done in the background as needed.
func (db *DB) Vacuum(ctx context.Context, t *Table) error {
	if err := db.tidy(ctx, db.store(t.ID), t); err != nil {
		return blame(t, err)
	}
	return db.collect()
}

// tidy does all that can be done if it is given the table, and otherwise what has become worth its cost.
func (db *DB) tidy(ctx context.Context, s *store, t *Table) (err error) {
	defer pgerror.Recover(&err)
	s.tidyMu.Lock()
	defer s.tidyMu.Unlock()
	st, err := db.stateIn(db.visible.Load(), s)
	if err != nil {
		return err
	}
	thorough := t != nil
	for _, job := range db.limits.planRewrites(&st.rowSet, thorough) {
		if err := db.rewrite(ctx, s, t, job); err != nil {
			return err
		}
	}
	t = newest(t, st.table)
	entries := st.live
	if t != nil {
		entries *= int64(len(t.Indexes))
	}
	if stale := s.stale.Load(); thorough || stale >= int64(db.limits.directRows) && stale > entries/5 {
		s.stale.Add(-stale)
		return db.sweep(ctx, s, t)
	}
	return nil
}
