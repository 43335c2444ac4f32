package executor

import (
	"sync"
	"time"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/vector"
)

// profiler gathers the counts of EXPLAIN ANALYZE. Workers count on their own, and add up when they close.
type profiler struct {
	mu      sync.Mutex
	profile plan.Profile
}

// record lets update change n's counts. A nil profiler records nothing.
func (p *profiler) record(n plan.Node, update func(*plan.Actual)) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.profile[n] == nil {
		p.profile[n] = new(plan.Actual)
	}
	update(p.profile[n])
}

// measured counts the rows and time of n's flow. A stage's time is the mean over its workers.
func (r *run) measured(n plan.Node, f flow) flow {
	if r.profiler == nil {
		return f
	}
	loops, workers := int64(1), 1
	timed := flow(func() (*stage, error) {
		start := time.Now()
		s, err := f()
		r.profiler.record(n, func(a *plan.Actual) { a.Loops, a.Time = a.Loops+loops, a.Time+time.Since(start) })
		if loops = 0; s != nil {
			workers = max(min(r.threads, s.tasks), 1)
		}
		return s, err
	})
	return timed.wrap(func(in cursor) (cursor, error) {
		return &measuredCursor{cursor: in, profiler: r.profiler, node: n, workers: workers}, nil
	})
}

type measuredCursor struct {
	cursor
	profiler *profiler
	node     plan.Node
	workers  int
	rows     int64
	time     time.Duration
}

func (c *measuredCursor) seek(task int) error {
	start := time.Now()
	err := c.cursor.seek(task)
	c.time += time.Since(start)
	return err
}

func (c *measuredCursor) next() (*vector.Batch, error) {
	start := time.Now()
	b, err := c.cursor.next()
	if c.time += time.Since(start); b != nil {
		c.rows += int64(b.Len)
	}
	return b, err
}

func (c *measuredCursor) close() {
	c.cursor.close()
	c.profiler.record(c.node, func(a *plan.Actual) {
		a.Rows, a.Time = a.Rows+c.rows, a.Time+c.time/time.Duration(c.workers)
	})
}
