package lock

import "slices"

// Entry is a lock that an owner holds or waits for.
type Entry struct {
	Label int32
	Key   Key
	// Bit is that of the mode.
	Bit     uint16
	Granted bool
	// Blockers has the labels of those that it waits for: holders, and those ahead of it.
	Blockers []int32
}

// List returns all requests that wait, and the locks that are held in one space.
func (m *Manager) List(space uint64) (entries []Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, q := range m.queues {
		if key.Space == space {
			for _, h := range q.holds {
				entries = append(entries, Entry{Label: h.owner.Label, Key: key, Bit: h.bit, Granted: true})
			}
		}
		for _, r := range q.waiters {
			entries = append(entries, Entry{Label: r.owner.Label, Key: key, Bit: r.mode.Bit, Blockers: r.blockers()})
		}
	}
	return entries
}

func (r *request) blockers() (labels []int32) {
	for _, h := range r.queue.holds {
		if r.conflictsWith(h) {
			labels = append(labels, h.owner.Label)
		}
	}
	for _, earlier := range r.ahead() {
		labels = append(labels, earlier.Label)
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}
