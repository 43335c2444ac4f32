package executor

import (
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage/progress"
)

// posted shows on the statement's progress board how many of a scan's tasks are read. It leaves other nodes' flows as they are.
func (r *run) posted(n plan.Node, f flow) flow {
	scan, ok := n.(*plan.Scan)
	if !ok || r.Progress == nil {
		return f
	}
	var step *progress.Step
	counted := flow(func() (*stage, error) {
		step.End()
		s, err := f()
		if s != nil && s.tasks > 0 {
			step = r.Progress.Begin("scanning", scan.Alias, int64(s.tasks))
			r.onClose(step.End)
		}
		return s, err
	})
	return counted.wrap(func(in cursor) (cursor, error) { return postedCursor{in, step}, nil })
}

type postedCursor struct {
	cursor
	step *progress.Step
}

func (c postedCursor) next() (*vector.Batch, error) {
	b, err := c.cursor.next()
	if b == nil {
		c.step.Advance(1)
	}
	return b, err
}
