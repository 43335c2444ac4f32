package lock

import (
	"errors"
	"runtime"
	"testing"
)

var (
	shared    = Mode{Bit: 1, Conflicts: 2}
	exclusive = Mode{Bit: 2, Conflicts: 3}
	first     = Key{Word: 1}
	second    = Key{Word: 2}
)

// start begins to acquire a lock, and returns once that has ended or waits.
func start(t *testing.T, m *Manager, o *Owner, key Key, mode Mode) <-chan error {
	done := make(chan error, 1)
	go func() { done <- m.Acquire(t.Context(), o, key, 1, mode) }()
	for waits := false; !waits && len(done) == 0; runtime.Gosched() {
		m.mu.Lock()
		waits = o.waiting != nil
		m.mu.Unlock()
	}
	return done
}

func granted(t *testing.T, done <-chan error) {
	t.Helper()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestReadersDoNotStarveAWriter(t *testing.T) {
	var m Manager
	var reader, writer, late Owner
	granted(t, start(t, &m, &reader, first, shared))
	writes, reads := start(t, &m, &writer, first, exclusive), start(t, &m, &late, first, shared)
	granted(t, start(t, &m, &reader, first, shared))
	m.Release(&reader, 0)
	if granted(t, writes); m.Waiting() != 1 {
		t.Fatal("the late reader did not wait")
	}
	m.Release(&writer, 0)
	granted(t, reads)
	if m.Release(&late, 0); len(m.queues) != 0 {
		t.Errorf("%d queues are left", len(m.queues))
	}
}

func TestWaitingForOnesTurnIsNoDeadlock(t *testing.T) {
	var m Manager
	var a, b, writer Owner
	granted(t, start(t, &m, &a, first, shared))
	granted(t, start(t, &m, &b, second, exclusive))
	writes := start(t, &m, &writer, first, exclusive)
	polite, closing := start(t, &m, &b, first, shared), start(t, &m, &a, second, shared)
	granted(t, polite)
	m.Release(&b, 0)
	granted(t, closing)
	m.Release(&a, 0)
	granted(t, writes)
}

func TestTwoUpgradesDeadlock(t *testing.T) {
	var m Manager
	var a, b Owner
	m.Try(&a, first, 1, shared)
	m.Try(&b, first, 1, shared)
	upgrade := start(t, &m, &a, first, exclusive)
	if err := <-start(t, &m, &b, first, exclusive); !errors.Is(err, ErrDeadlock) {
		t.Fatalf("got %v", err)
	}
	m.Release(&b, 0)
	granted(t, upgrade)
}

func TestReleaseToMark(t *testing.T) {
	var m Manager
	var a, b Owner
	m.Try(&a, first, 0b001, exclusive)
	mark := a.Mark()
	m.Try(&a, first, 0b011, exclusive)
	m.Release(&a, mark)
	if taken := m.Try(&b, first, 0b111, shared); taken != 0b001 {
		t.Errorf("%03b is still held", taken)
	}
}
