package lock

// deadlocked reports whether o, which has just begun to wait, waits for itself. A cycle
// that exists only because somebody waits for their turn is undone by letting them go first.
func (m *Manager) deadlocked(o *Owner) bool {
	if len(o.held) == 0 {
		return false // It is last in its queue and holds nothing, so nobody waits for it.
	}
	for o.waiting != nil {
		s := search{goal: o, seen: map[*Owner]bool{}}
		if !s.reaches(o) {
			return false
		}
		if s.polite == nil {
			return true
		}
		s.polite.urgent = true
		m.serve(s.polite.queue)
	}
	return false
}

type search struct {
	goal *Owner
	seen map[*Owner]bool
	// polite is a request on the path found that waits there only for its turn.
	polite *request
}

// reaches reports whether a chain of waits leads from o to the goal.
func (s *search) reaches(o *Owner) bool {
	r := o.waiting
	if r == nil || s.seen[o] {
		return false
	}
	s.seen[o] = true
	for _, h := range r.queue.holds {
		if r.conflictsWith(h) && (h.owner == s.goal || s.reaches(h.owner)) {
			return true
		}
	}
	for _, earlier := range r.ahead() {
		if earlier == s.goal || s.reaches(earlier) {
			s.polite = r
			return true
		}
	}
	return false
}
