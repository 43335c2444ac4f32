package executor

import (
	"slices"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/vector"
)

// A flow is an operator's rows, as a series of stages. Each call returns the next stage, or
// nil at the end, and promises that the one before has been read to its end. Operators that
// need all their input first, such as a sort, do that work within the first call.
//
// Most flows have one stage. UNION ALL has one for each branch, and a right join has a second
// for the rows that stayed unmatched.
type flow func() (*stage, error)

// A stage is rows divided into numbered tasks, such as row groups, which workers may read at the
// same time, each through a cursor of its own. The rows' order is that of the tasks.
type stage struct {
	tasks     int
	newCursor func() (cursor, error)
}

// A cursor is one worker's pipeline: a source, wrapped in the transforms above it.
// All its state is its own, so it can be left between any two batches.
type cursor interface {
	// seek moves to the start of a task.
	seek(task int) error
	// next returns the task's next rows, at least one, or nil at its end. They are valid until the next call.
	next() (*vector.Batch, error)
	close()
}

func emptyFlow() (*stage, error) { return nil, nil }

// single returns the flow of one stage.
func single(s *stage) flow {
	return func() (*stage, error) {
		next := s
		s = nil
		return next, nil
	}
}

// lazy returns a flow that calls start when its first stage is asked for.
func lazy(start func() (flow, error)) flow {
	var started flow
	return func() (_ *stage, err error) {
		if started == nil {
			if started, err = start(); err != nil {
				return nil, err
			}
		}
		return started()
	}
}

// chain returns the stages of the flows that more yields, until it yields nil. It asks for each when the one before has ended.
func chain(more func() (flow, error)) flow {
	current := flow(emptyFlow)
	return func() (_ *stage, err error) {
		for current != nil {
			if s, err := current(); s != nil || err != nil {
				return s, err
			}
			current = nil // Lets the collector have what the flow held.
			if current, err = more(); err != nil {
				return nil, err
			}
		}
		return nil, nil
	}
}

// concat returns the stages of the flows in turn.
func concat(flows ...flow) flow {
	return chain(func() (next flow, _ error) {
		if len(flows) > 0 {
			next, flows[0], flows = flows[0], nil, flows[1:]
		}
		return next, nil
	})
}

// then returns f, and calls done once all its rows have been read.
func (f flow) then(done func()) flow {
	return concat(f, func() (*stage, error) {
		done()
		return nil, nil
	})
}

// wrap puts a transform around each cursor of f.
func (f flow) wrap(transform func(in cursor) (cursor, error)) flow {
	return func() (*stage, error) {
		s, err := f()
		if s == nil {
			return nil, err
		}
		return &stage{tasks: s.tasks, newCursor: func() (cursor, error) {
			in, err := s.newCursor()
			if err != nil {
				return nil, err
			}
			out, err := transform(in)
			if err != nil {
				in.close()
			}
			return out, err
		}}, nil
	}
}

// A step turns one batch into another, or into nil for no rows.
type step func(*vector.Batch) (*vector.Batch, error)

// each passes every batch of f through a step, of which each worker makes its own.
func (f flow) each(newStep func() (step, error)) flow {
	return f.wrap(func(in cursor) (cursor, error) {
		s, err := newStep()
		return &stepCursor{in, s}, err
	})
}

type stepCursor struct {
	cursor
	step step
}

func (c *stepCursor) next() (*vector.Batch, error) {
	for {
		b, err := c.cursor.next()
		if b == nil {
			return nil, err
		}
		if b, err = c.step(b); err != nil {
			return nil, err
		} else if b != nil {
			return b, nil
		}
	}
}

// arrange turns f, whose columns are have, into a flow of the columns want.
func (f flow) arrange(have, want []expr.ColID) flow {
	if slices.Equal(have, want) {
		return f
	}
	return f.pick(positions(have, want))
}

// pick returns the flow of f's columns at the positions.
func (f flow) pick(from []int) flow {
	return f.each(func() (step, error) {
		out := &vector.Batch{Cols: make([]*vector.Vector, len(from))}
		return func(b *vector.Batch) (*vector.Batch, error) {
			out.Len = b.Len
			pickColumns(out.Cols, b.Cols, from)
			return out, nil
		}, nil
	})
}

// serial returns the flow of one task whose batches come from next.
func serial(next func() (*vector.Batch, error)) flow {
	return single(&stage{tasks: 1, newCursor: func() (cursor, error) { return funcCursor(next), nil }})
}

type funcCursor func() (*vector.Batch, error)

func (funcCursor) seek(int) error                 { return nil }
func (c funcCursor) next() (*vector.Batch, error) { return c() }
func (funcCursor) close()                         {}
