package session

import (
	"time"

	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/storage/table"
)

// Census is what the sessions are doing at one moment.
type Census struct {
	Active, Idle, IdleInTransaction int
	// OldestTransaction is the age of the oldest one that is open.
	OldestTransaction time.Duration
}

// Census looks at every session.
func (e *Engine) Census() (c Census) {
	for _, s := range e.sessions.all() {
		d := s.activity.now()
		switch {
		case d.active:
			c.Active++
		case d.status == Idle:
			c.Idle++
		default:
			c.IdleInTransaction++
		}
		if !d.began.IsZero() {
			c.OldestTransaction = max(c.OldestTransaction, time.Since(d.began))
		}
	}
	return c
}

// Store returns the data directory.
func (e *Engine) Store() *table.DB { return e.config.Catalog.Store() }

// Budget returns the memory of all queries.
func (e *Engine) Budget() *memory.Budget { return e.config.Budget }
