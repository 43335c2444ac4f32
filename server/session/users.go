package session

import (
	"sync"

	"github.com/winnowdb/winnow/catalog"
)

// databaseUsers counts the sessions of each database.
type databaseUsers struct {
	mu     sync.Mutex
	counts map[catalog.OID]int
}

func (u *databaseUsers) add(database catalog.OID, change int) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.counts == nil {
		u.counts = map[catalog.OID]int{}
	}
	u.counts[database] += change
	return u.counts[database]
}

// Users returns the number of sessions that are connected to a database.
func (e *env) Users(database catalog.OID) int { return e.session.engine.users.add(database, 0) }

// Disconnect asks the sessions that are connected to a database to end.
func (e *env) Disconnect(database catalog.OID) error {
	for _, s := range e.session.engine.sessions.all() {
		if s.database != database {
			continue
		}
		if _, err := e.Signal(s.pid, true, 0); err != nil {
			return err
		}
	}
	return nil
}
