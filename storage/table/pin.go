package table

import (
	"slices"
	"sync"
)

// pin is a snapshot in use. While it is, nothing that it or a later snapshot can see is erased.
type pin struct {
	root         *root
	ticket       uint64
	users        int
	older, newer *pin
}

// pins lists the snapshots in use by age, and what waits for them to end.
type pins struct {
	mu             sync.Mutex
	oldest, newest *pin
	lastTicket     uint64
	garbage        []garbage
}

// garbage can be erased once the pins up to ticket are gone.
type garbage struct {
	ticket   uint64
	prefixes [][]byte
	// aged are segments whose versions nobody will need then.
	aged []*run
}

func (db *DB) pin() *pin {
	p, ps := &pin{users: 1}, &db.pins
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.lastTicket++
	p.root, p.ticket, p.older = db.visible.Load(), ps.lastTicket, ps.newest
	if ps.newest == nil {
		ps.oldest = p
	} else {
		ps.newest.newer = p
	}
	ps.newest = p
	return p
}

func (ps *pins) share(p *pin) *pin {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p.users++
	return p
}

func (ps *pins) release(p *pin) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if p.users--; p.users > 0 {
		return
	}
	if p.older == nil {
		ps.oldest = p.newer
	} else {
		p.older.newer = p.newer
	}
	if p.newer == nil {
		ps.newest = p.older
	} else {
		p.newer.older = p.older
	}
	p.older, p.newer = nil, nil
}

// statesInUse returns the states of a loaded table that some snapshot sees or will see, oldest first.
func (db *DB) statesInUse(s *store) (states []*state) {
	db.pins.mu.Lock()
	defer db.pins.mu.Unlock()
	for p := db.pins.oldest; p != nil; p = p.newer {
		states = append(states, p.root.stateOf(s))
	}
	states = append(states, db.visible.Load().stateOf(s))
	return slices.CompactFunc(states, func(a, b *state) bool { return a.version == b.version })
}

// discard hands over what no new snapshot can see.
func (db *DB) discard(g garbage) {
	if len(g.prefixes) == 0 && len(g.aged) == 0 {
		return
	}
	db.pins.mu.Lock()
	g.ticket = db.pins.lastTicket
	db.pins.garbage = append(db.pins.garbage, g)
	db.pins.mu.Unlock()
	db.background.signal()
}

func (ps *pins) hasGarbage() bool {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return len(ps.garbage) > 0
}

// collect erases the garbage that no snapshot can see any more.
func (db *DB) collect() error {
	db.background.collectMu.Lock()
	defer db.background.collectMu.Unlock()
	var prefixes [][]byte
	ps := &db.pins
	ps.mu.Lock()
	ps.garbage = slices.DeleteFunc(ps.garbage, func(g garbage) bool {
		if ps.oldest != nil && ps.oldest.ticket <= g.ticket {
			return false
		}
		for _, r := range g.aged {
			r.versions.Store(nil)
		}
		prefixes = append(prefixes, g.prefixes...)
		return true
	})
	ps.mu.Unlock()
	err := db.erase(prefixes)
	if err != nil {
		ps.mu.Lock()
		defer ps.mu.Unlock()
		ps.garbage = append(ps.garbage, garbage{prefixes: prefixes})
	}
	return err
}

// erase deletes what is under the prefixes, with their records as garbage.
func (db *DB) erase(prefixes [][]byte) error {
	if len(prefixes) == 0 {
		return nil
	}
	var tables []ID
	b := db.kv.NewBatch()
	for _, prefix := range prefixes {
		b.DeletePrefix(prefix)
		b.Delete(garbageKey(prefix))
		if prefix[0] == tableSpace {
			tables = append(tables, idIn(prefix))
		}
	}
	if err := b.Commit(false); err != nil {
		return err
	}
	if err := db.forget(tables); err != nil {
		return err
	}
	return db.kv.Reclaim()
}

// recordGarbage has the next Open erase the prefixes, unless a commit publishes them first.
func (db *DB) recordGarbage(prefixes ...[]byte) error {
	b := db.kv.NewBatch()
	for _, prefix := range prefixes {
		b.Set(garbageKey(prefix), nil)
	}
	return b.Commit(false)
}
