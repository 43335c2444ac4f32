package session

import (
	"sync"
	"syscall"
	"time"

	"github.com/winnowdb/winnow/optimizer/steering"
)

// load knows how many queries are computing. Goroutines have no CPU clocks of their own, so it
// shares the process's CPU time equally among the queries that were computing while it was spent.
type load struct {
	mu sync.Mutex
	// active counts all the queries, and users those that are not trials.
	active, users int
	// cpu and at are the readings at the last change.
	cpu time.Duration
	at  time.Time
	// share is the CPU time of a query that had always been computing, and busy is how long users' queries have been.
	share, busy time.Duration
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// change counts a query in or out, and returns the two clocks.
func (l *load) change(by int, user bool) (now time.Time, share time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, cpu := time.Now(), processCPU()
	if l.active > 0 {
		l.share += (cpu - l.cpu) / time.Duration(l.active)
	}
	if l.users > 0 {
		l.busy += now.Sub(l.at)
	}
	if l.cpu, l.at, l.active = cpu, now, l.active+by; user {
		l.users += by
	}
	return now, l.share
}

// measure counts a query as computing until the function that it returns is called, which adds the times to usage.
func (l *load) measure(usage *steering.Usage, user bool) (stop func()) {
	began, before := l.change(1, user)
	return func() {
		ended, after := l.change(-1, user)
		usage.Runtime, usage.CPU = usage.Runtime+ended.Sub(began), usage.CPU+after-before
	}
}

// usersBusy returns how long users' queries have been computing in all, and whether one is now.
func (l *load) usersBusy() (total time.Duration, now bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.users > 0 {
		return l.busy + time.Since(l.at), true
	}
	return l.busy, false
}
