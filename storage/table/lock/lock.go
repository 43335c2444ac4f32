// Package lock makes transactions wait for each other. A request names up to 64 things at once,
// as bits under one key, so that locks on many rows are bitmaps. Waiters are served in order, and
// a request that would close a cycle of waits fails. Read lock.go, then deadlock.go.
package lock

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// Key names 64 things that can be locked.
type Key struct{ Space, Word uint64 }

// Mode is the strength of a lock.
type Mode struct {
	// Bit is this mode's own; a request waits for the modes whose bits are in Conflicts.
	Bit, Conflicts uint16
	// Momentary requests only wait, and hold nothing afterwards.
	Momentary bool
}

// Why a wait ends without the lock, other than its context.
var (
	ErrDeadlock = errors.New("deadlock detected")
	ErrTimeout  = errors.New("lock timeout")
)

// Manager holds all locks. The zero value is ready, and it is safe for concurrent use.
type Manager struct {
	mu     sync.Mutex
	queues map[Key]*queue
	spare  []*queue
}

const maxSpare = 256

// Owner is a transaction, for one goroutine at a time. The zero value holds nothing.
type Owner struct {
	// Timeout bounds each wait, unless it is 0.
	Timeout time.Duration
	// Label names the owner in List.
	Label int32
	// held has an entry for each of the owner's holds, oldest first. Those below floor never grow.
	held    []*queue
	floor   int
	waiting *request
}

type queue struct {
	key     Key
	holds   []hold
	waiters []*request
}

type hold struct {
	owner *Owner
	mask  uint64
	// place is the hold's index in owner.held.
	place int
	bit   uint16
}

type request struct {
	owner *Owner
	queue *queue
	mask  uint64
	mode  Mode
	// urgent requests do not wait for their turn, only for holders.
	urgent  bool
	granted chan struct{}
}

func (r *request) conflictsWith(h hold) bool {
	return h.owner != r.owner && h.mask&r.mask != 0 && r.mode.Conflicts&h.bit != 0
}

// taken returns the part of the request that others hold.
func (r *request) taken() (mask uint64) {
	for _, h := range r.queue.holds {
		if r.conflictsWith(h) {
			mask |= h.mask & r.mask
		}
	}
	return mask
}

// ahead returns the owners of the earlier requests that r must let go first.
func (r *request) ahead() (owners []*Owner) {
	for _, w := range r.queue.waiters {
		if w == r || r.urgent {
			break
		}
		if w.mask&r.mask != 0 && r.mode.Conflicts&w.mode.Bit != 0 {
			owners = append(owners, w.owner)
		}
	}
	return owners
}

func (r *request) free() bool { return r.taken() == 0 && len(r.ahead()) == 0 }

func (r *request) grant() {
	o, q := r.owner, r.queue
	if r.mode.Momentary || r.mask == 0 {
		return
	}
	for i := range q.holds {
		if h := &q.holds[i]; h.owner == o && h.bit == r.mode.Bit && (h.place >= o.floor || r.mask&^h.mask == 0) {
			h.mask |= r.mask
			return
		}
	}
	q.holds = append(q.holds, hold{owner: o, mask: r.mask, place: len(o.held), bit: r.mode.Bit})
	o.held = append(o.held, q)
}

func (m *Manager) newRequest(o *Owner, key Key, mask uint64, mode Mode) request {
	q := m.queues[key]
	if q == nil {
		if n := len(m.spare); n > 0 {
			q, m.spare = m.spare[n-1], m.spare[:n-1]
		} else {
			q = new(queue)
		}
		if m.queues == nil {
			m.queues = make(map[Key]*queue)
		}
		q.key, m.queues[key] = key, q
	}
	// Those in the queue may be waiting for this very owner.
	holder := len(q.waiters) > 0 && slices.ContainsFunc(q.holds, func(h hold) bool { return h.owner == o && h.mask&mask != 0 })
	return request{owner: o, queue: q, mask: mask, mode: mode, urgent: holder}
}

// Try locks those of the things in mask that nobody else holds, and returns the rest.
func (m *Manager) Try(o *Owner, key Key, mask uint64, mode Mode) (taken uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.newRequest(o, key, mask, mode)
	taken = r.taken()
	r.mask &^= taken
	r.grant()
	m.forgetIfIdle(r.queue)
	return taken
}

// Acquire locks all the things in mask, waiting if need be.
func (m *Manager) Acquire(ctx context.Context, o *Owner, key Key, mask uint64, mode Mode) error {
	m.mu.Lock()
	r := m.newRequest(o, key, mask, mode)
	if r.free() {
		r.grant()
		m.forgetIfIdle(r.queue)
		m.mu.Unlock()
		return nil
	}
	w := &request{owner: o, queue: r.queue, mask: mask, mode: mode, urgent: r.urgent, granted: make(chan struct{})}
	w.queue.waiters, o.waiting = append(w.queue.waiters, w), w
	if m.deadlocked(o) {
		m.withdraw(w)
		m.mu.Unlock()
		return ErrDeadlock
	}
	m.mu.Unlock()
	return m.await(ctx, w)
}

func (m *Manager) await(ctx context.Context, r *request) (err error) {
	var expired <-chan time.Time
	if r.owner.Timeout > 0 {
		expired = time.After(r.owner.Timeout)
	}
	select {
	case <-r.granted:
		return nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-expired:
		err = ErrTimeout
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.owner.waiting == r {
		m.withdraw(r)
	}
	return err
}

func (m *Manager) withdraw(r *request) {
	r.queue.waiters = slices.DeleteFunc(r.queue.waiters, func(w *request) bool { return w == r })
	r.owner.waiting = nil
	m.serve(r.queue)
}

// serve grants the waiting requests that have become free.
func (m *Manager) serve(q *queue) {
	for i := 0; i < len(q.waiters); {
		r := q.waiters[i]
		if !r.free() {
			i++
			continue
		}
		q.waiters = slices.Delete(q.waiters, i, i+1)
		r.grant()
		r.owner.waiting = nil
		close(r.granted)
	}
	m.forgetIfIdle(q)
}

func (m *Manager) forgetIfIdle(q *queue) {
	if len(q.holds) == 0 && len(q.waiters) == 0 {
		delete(m.queues, q.key)
		if len(m.spare) < maxSpare {
			m.spare = append(m.spare, q)
		}
	}
}

// Mark returns a point to which Release can go back.
func (o *Owner) Mark() int {
	o.floor = len(o.held)
	return o.floor
}

// Release gives up the locks taken since mark. Mark 0 is all of them.
func (m *Manager) Release(o *Owner, mark int) {
	o.floor = mark
	// In rounds, so that the end of a large transaction does not hold up the others.
	for len(o.held) > mark {
		keep := max(mark, len(o.held)-1024)
		m.mu.Lock()
		for place := len(o.held) - 1; place >= keep; place-- {
			q := o.held[place]
			q.holds = slices.DeleteFunc(q.holds, func(h hold) bool { return h.owner == o && h.place == place })
			m.serve(q)
		}
		m.mu.Unlock()
		o.held = o.held[:keep]
	}
}

// Waiting returns the number of requests that wait.
func (m *Manager) Waiting() (n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, q := range m.queues {
		n += len(q.waiters)
	}
	return n
}
