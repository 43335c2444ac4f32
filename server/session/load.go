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
	mu     sync.Mutex
	active int
	// cpu is the reading at the last change, and share the CPU time of a query that had always been computing.
	cpu, share time.Duration
}

func processCPU() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// change counts a query in or out, and returns the two clocks.
func (l *load) change(by int) (now time.Time, share time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, cpu := time.Now(), processCPU()
	if l.active > 0 {
		l.share += (cpu - l.cpu) / time.Duration(l.active)
	}
	l.cpu, l.active = cpu, l.active+by
	return now, l.share
}

// measure counts a query as computing until the function that it returns is called, which adds the times to usage.
func (l *load) measure(usage *steering.Usage) (stop func()) {
	began, before := l.change(1)
	return func() {
		ended, after := l.change(-1)
		usage.Runtime, usage.CPU = usage.Runtime+ended.Sub(began), usage.CPU+after-before
	}
}
