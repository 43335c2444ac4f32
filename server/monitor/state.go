package monitor

import (
	"context"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/winnowdb/winnow/server/session"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// engineState reads an engine whenever it is asked.
type engineState struct {
	mu sync.RWMutex
	// engine is nil once it may be closed, since a request can outlive its HTTP server.
	engine *session.Engine
}

func (s *engineState) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.engine = nil
}

// trouble says why the server cannot take writes, or is empty. Anyone may ask, so it names no path.
func (s *engineState) trouble(serving context.Context) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.engine == nil || serving.Err() != nil {
		return "stopping"
	}
	switch err := s.engine.Store().CheckWritable(); {
	case err == nil:
		return ""
	case pgerror.From(err).Code == pgerror.DiskFull:
		return "disk full: reads go on, and writes are refused"
	}
	return "store failed: reads go on, and writes are refused"
}

var (
	connections       = prometheus.NewDesc("winnow_connections", "Sessions that are logged in.", []string{"state"}, nil)
	oldestTransaction = describe("winnow_oldest_transaction_seconds", "The age of the oldest open transaction.")
	lockWaiters       = describe("winnow_lock_waiters", "Transactions that wait for a lock.")
	memoryUsed        = describe("winnow_query_memory_bytes", "Memory that queries have reserved.")
	memoryLimit       = describe("winnow_query_memory_limit_bytes", "Memory that queries may reserve.")
	storedBytes       = describe("winnow_stored_bytes", "The size of the stored tables and the catalog on disk.")
	freeBytes         = describe("winnow_disk_free_bytes", "Free room on the disk of the data directory.")
	writable          = describe("winnow_writable", "1, or 0 while a full disk or a failed store stops writes.")
)

func describe(name, help string) *prometheus.Desc { return prometheus.NewDesc(name, help, nil, nil) }

// Describe implements prometheus.Collector.
func (s *engineState) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, out) }

// Collect implements prometheus.Collector.
func (s *engineState) Collect(out chan<- prometheus.Metric) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.engine == nil {
		return
	}
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	census, budget, store := s.engine.Census(), s.engine.Budget(), s.engine.Store()
	gauge(connections, float64(census.Active), "active")
	gauge(connections, float64(census.Idle), "idle")
	gauge(connections, float64(census.IdleInTransaction), "idle_in_transaction")
	gauge(oldestTransaction, census.OldestTransaction.Seconds())
	gauge(lockWaiters, float64(store.LockWaiters()))
	gauge(memoryUsed, float64(budget.Used()))
	gauge(memoryLimit, float64(budget.Limit()))
	used, free := store.DiskUsage()
	if gauge(storedBytes, float64(used)); free >= 0 {
		gauge(freeBytes, float64(free))
	}
	if store.CheckWritable() == nil {
		gauge(writable, 1)
	} else {
		gauge(writable, 0)
	}
}
