package executor

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
)

// pool has a slot for each task that helpers of all statements may be working on at once.
// Helpers queue for a slot before every task, so statements get equal shares.
var pool = make(chan struct{}, runtime.GOMAXPROCS(0))

// crew shares numbered tasks among workers.
type crew struct {
	tasks int
	// unpooled workers take no slots, because they may wait for the network.
	unpooled bool
	next     atomic.Int64
	// done is closed when no more tasks are to be started.
	done    chan struct{}
	stopped atomic.Bool
	mu      sync.Mutex
	err     error
}

// fail records the first error and stops the others.
func (c *crew) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
	}
	c.stopped.Store(true)
}

// runOne does the next task, and reports whether there was one.
func (c *crew) runOne(worker int, work func(worker, task int) error) bool {
	if c.stopped.Load() {
		return false
	}
	task := int(c.next.Add(1)) - 1
	if task >= c.tasks {
		return false
	}
	if err := guard(func() error { return work(worker, task) }); err != nil {
		c.fail(err)
	}
	return true
}

func guard(f func() error) (err error) {
	defer pgerror.Recover(&err)
	return f()
}

// run does the tasks in ascending order on up to that many workers, numbered from 0. The calling
// goroutine is worker 0 and needs no slot, so a statement always makes progress, however busy the pool is.
func (c *crew) run(workers int, work func(worker, task int) error) error {
	c.done = make(chan struct{})
	pool := pool
	if c.unpooled {
		pool = make(chan struct{}, workers)
	}
	var helpers sync.WaitGroup
	for worker := 1; worker < min(workers, c.tasks); worker++ {
		helpers.Go(func() {
			for more := true; more; <-pool {
				select {
				case pool <- struct{}{}:
					more = c.runOne(worker, work)
				case <-c.done:
					return
				}
			}
		})
	}
	for c.runOne(0, work) {
	}
	close(c.done)
	helpers.Wait()
	return c.err
}

func (s *statement) newCrew(tasks int) *crew { return &crew{tasks: tasks, unpooled: s.remote.Load()} }

// parallel does the tasks on the run's workers.
func (r *run) parallel(tasks int, work func(worker, task int) error) error {
	return r.parallelOn(r.threads, tasks, work)
}

func (r *run) parallelOn(workers, tasks int, work func(worker, task int) error) error {
	return r.newCrew(tasks).run(workers, func(worker, task int) error {
		if err := r.check(); err != nil {
			return err
		}
		return work(worker, task)
	})
}

// A sink absorbs a batch on behalf of one worker. Positions order the batches: those that
// share one come from the same worker, in order.
type sink func(worker, position int, b *vector.Batch) error

// drain feeds all of f to a sink.
func (r *run) drain(f flow, absorb sink) error {
	for first := 0; ; {
		s, err := f()
		if s == nil {
			return err
		}
		if err := r.drainStage(s, first, absorb); err != nil {
			return err
		}
		first += s.tasks
	}
}

func (r *run) drainStage(s *stage, first int, absorb sink) error {
	cursors := make([]cursor, min(r.threads, s.tasks))
	defer closeAll(cursors)
	c := r.newCrew(s.tasks)
	return c.run(r.threads, func(worker, task int) error {
		in, err := cursorAt(s, &cursors[worker], task)
		for err == nil && !c.stopped.Load() {
			var b *vector.Batch
			if b, err = in.next(); b == nil {
				break
			}
			err = absorb(worker, first+task, b)
		}
		return err
	})
}

// cursorAt moves *slot to a task, and first makes the cursor if there is none. Its batches are safe to copy.
func cursorAt(s *stage, slot *cursor, task int) (cursor, error) {
	if *slot == nil {
		c, err := s.newCursor()
		if err != nil {
			return nil, err
		}
		*slot = bounded(c)
	}
	return *slot, (*slot).seek(task)
}

func closeAll(cursors []cursor) {
	for i, c := range cursors {
		if c != nil {
			c.close()
			cursors[i] = nil
		}
	}
}
