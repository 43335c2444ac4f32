package executor

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/vector"
)

const (
	// readAheadBytes is about the most that each worker copies in one round.
	readAheadBytes = 1 << 20
	// maxRoundTasks is the most tasks for each worker in one round.
	maxRoundTasks = 32
)

// stream reads a flow in order, for a consumer that may be slow or stop early.
//
// It works in rounds. In each, workers read the next few tasks at once and copy the rows, until
// they have a bounded amount; a task that is cut short keeps its cursor. The consumer then gets the
// copies, and reads the rest of such a task itself. So selective work runs in parallel, bulk passes
// through uncopied, and no worker ever waits for the consumer.
type stream struct {
	r    *run
	flow flow

	stage    *stage
	nextTask int
	// width is the number of tasks in the next round. It doubles, so that a consumer that stops early wastes little.
	width   int
	cursors []cursor
	queue   []readAhead
	held    hold
}

// readAhead is what a round read of one task.
type readAhead struct {
	batches []*vector.Batch
	// rest, if not nil, has the rows after batches.
	rest cursor
	// err is raised only once the rows before it have been consumed.
	err error
}

// inOrder returns a stream whose first round has that many tasks.
func (r *run) inOrder(f flow, width int) *stream {
	s := &stream{r: r, flow: f, width: width, cursors: make([]cursor, r.threads), held: r.hold()}
	r.onClose(s.close)
	return s
}

// next returns the next rows, or nil at the end.
func (s *stream) next() (*vector.Batch, error) {
	for {
		for ; len(s.queue) > 0; s.queue = s.queue[1:] {
			head := &s.queue[0]
			if len(head.batches) > 0 {
				b := head.batches[0]
				head.batches[0], head.batches = nil, head.batches[1:]
				return b, nil
			}
			if head.err != nil {
				return nil, head.err
			}
			if head.rest != nil {
				if b, err := head.rest.next(); b != nil || err != nil {
					return b, err
				}
			}
		}
		for s.stage == nil || s.nextTask == s.stage.tasks {
			closeAll(s.cursors)
			var err error
			s.nextTask = 0
			if s.stage, err = s.flow(); s.stage == nil {
				s.close()
				return nil, err
			}
		}
		if err := s.round(); err != nil {
			return nil, err
		}
	}
}

func (s *stream) round() error {
	first, tasks := s.nextTask, min(s.width, s.stage.tasks-s.nextTask)
	s.width = min(2*s.width, maxRoundTasks*s.r.threads)
	if tasks == 1 || s.r.threads == 1 {
		c, err := cursorAt(s.stage, &s.cursors[0], first)
		s.queue, s.nextTask = []readAhead{{rest: c}}, first+1
		return err
	}
	limit := int64(readAheadBytes * min(s.r.threads, tasks))
	if err := s.held.resize(limit); err != nil {
		return err
	}
	queue := make([]readAhead, tasks)
	var copied atomic.Int64
	c := s.r.newCrew(tasks)
	err := c.run(s.r.threads, func(worker, task int) error {
		slot := &queue[task]
		slot.rest, slot.err = cursorAt(s.stage, &s.cursors[worker], first+task)
		for slot.err == nil && copied.Load() < limit {
			var b *vector.Batch
			if b, slot.err = slot.rest.next(); b == nil && slot.err == nil {
				slot.rest = nil
				return nil
			} else if b != nil {
				b = cloneBatch(b)
				slot.batches = append(slot.batches, b)
				copied.Add(batchSize(b))
			}
		}
		c.stopped.Store(true) // This worker's cursor is taken, and the round is full or has failed.
		return nil
	})
	started := min(int(c.next.Load()), tasks)
	s.queue, s.nextTask = queue[:started], first+started
	return err
}

// close may be called before the end. The stream then has no more rows.
func (s *stream) close() {
	closeAll(s.cursors)
	s.flow, s.stage, s.queue = emptyFlow, nil, nil
	s.held.release()
}

// forEach visits the remaining rows until visit returns false or fails, and closes the stream.
func (s *stream) forEach(visit func(*vector.Batch) (more bool, err error)) error {
	defer s.close()
	for {
		b, err := s.next()
		if b == nil {
			return err
		}
		if more, err := visit(b); !more || err != nil {
			return err
		}
	}
}
