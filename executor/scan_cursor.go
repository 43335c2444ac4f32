package executor

import (
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
	"github.com/winnowdb/winnow/storage"
)

// scanCursor reads units a range at a time. Each filter decodes its columns for the rows
// that are left, and the other columns are decoded only for the rows that pass them all.
type scanCursor struct {
	*scan
	reader storage.Reader
	held   hold
	// filters is in the order of evaluation, and active is those that the present unit needs.
	filters, active []*scanFilter
	slots           []scanSlot
	// spans is the ranges of the unit that remain to be read.
	spans []span
	// ranges counts those read of the unit, and retestAt is the next count at which to test its pages again.
	ranges, retestAt int

	// The range being read is n rows from start, of which rows are left: count of them, or all if rows is nil.
	start, n, count int
	rows, rowsBuf   []uint32

	out                 vector.Batch
	pace                pace
	unitsRead, rowsRead int64
	// bound is the TopN bound, once it has ruled out a unit of an ordered scan.
	bound *scanFilter
	// bytesRead is that of the readers before this one.
	bytesRead int64
	// beforeOutput, unless nil, is called when rows have passed the filters.
	beforeOutput func() error
}

type span = storage.Range

// scanSlot is one column within the range being read.
type scanSlot struct {
	// values holds the rows that are left, once decoded.
	values *vector.Vector
	// lastUse is the index in active of the last filter that reads it, or beyond them all if it is output.
	lastUse int
	// Dropping rows copies from one buffer to the other.
	buffers [2]vector.Vector
}

func (s *scan) newCursor() (cursor, error) { return s.newScanCursor() }

func (s *scan) newScanCursor() (*scanCursor, error) {
	c := &scanCursor{scan: s, held: s.r.hold(), pace: s.newPace(), slots: make([]scanSlot, len(s.cols))}
	c.out.Cols = make([]*vector.Vector, len(s.output))
	for i := range s.conds {
		f, err := s.newFilter(&s.conds[i])
		if err != nil {
			return nil, err
		}
		c.filters = append(c.filters, f)
	}
	c.reader = s.node.Table.Source.NewReader(s.sources)
	return c, nil
}

func (c *scanCursor) seek(task int) (err error) {
	if err := c.r.check(); err != nil {
		return err
	}
	if c.spans = nil; c.beyondBound(task) {
		return nil
	}
	t := c.tasks[task]
	if c.spans, err = c.prune(t); len(c.spans) == 0 || err != nil {
		return err
	}
	c.unitsRead += int64(b2i(t.begun == nil || !t.begun.Swap(true)))
	c.ranges, c.retestAt = 0, 0
	for i := range c.slots {
		c.slots[i].lastUse = -1
	}
	for i, f := range c.active {
		for _, slot := range f.slots {
			c.slots[slot].lastUse = i
		}
	}
	for _, slot := range c.output {
		c.slots[slot].lastUse = len(c.active)
	}
	return nil
}

func (c *scanCursor) next() (*vector.Batch, error) {
	for len(c.spans) > 0 {
		if err := c.r.check(); err != nil {
			return nil, err
		}
		s := &c.spans[0]
		c.start, c.n = s.Start, min(s.End-s.Start, c.rangeRows(s.Start))
		if s.Start += c.n; s.Start == s.End {
			c.spans = c.spans[1:]
		}
		if err := c.filterRange(); err != nil {
			return nil, err
		}
		if err := c.retestPages(); err != nil {
			return nil, err
		}
		if c.count > 0 {
			b, err := c.outputRange()
			if err == nil {
				c.noteWidth()
			}
			return b, err
		}
		c.noteWidth()
		if c.r.Yield != nil {
			if err := c.r.Yield(); err != nil {
				return nil, err
			}
		}
	}
	return nil, c.held.resize(c.reader.Size())
}

func (c *scanCursor) filterRange() (err error) {
	c.rowsRead += int64(c.n)
	for i := range c.slots {
		c.slots[i].values = nil
	}
	if c.rows, err = c.reader.Live(c.start, c.n); err != nil {
		return err
	}
	if c.count = c.n; c.rows != nil {
		c.count = len(c.rows)
	}
	for i, f := range c.active {
		if c.count == 0 {
			break
		}
		if f.resting || f.failed {
			continue
		}
		passed, err := f.apply(c)
		if err != nil {
			return err
		}
		if len(passed) < c.count {
			c.keep(passed, i)
		}
	}
	return nil
}

// keep drops all but the passed rows, also from the decoded columns that are needed after that filter.
func (c *scanCursor) keep(passed []uint32, filter int) {
	c.count = len(passed)
	c.rowsBuf = vector.Room(c.rowsBuf, c.n)
	if c.rows == nil {
		copy(c.rowsBuf, passed)
	} else {
		vector.Gather(c.rowsBuf, c.rows, passed) // In place is safe: passed[i] >= i.
	}
	c.rows = c.rowsBuf[:c.count]
	for i := range c.slots {
		if slot := &c.slots[i]; slot.values != nil && slot.lastUse > filter && c.count > 0 {
			spare := slot.spare()
			spare.Take(slot.values, passed)
			slot.values = spare
		}
	}
}

func (s *scanSlot) spare() *vector.Vector { return &s.buffers[b2i(s.values == &s.buffers[0])] }

// column returns the rows that are left of one column.
func (c *scanCursor) column(slot int) (_ *vector.Vector, err error) {
	s := &c.slots[slot]
	if s.values == nil {
		s.values, err = c.reader.Read(slot, c.start, c.n, c.rows)
	}
	return s.values, err
}

// outputRange keeps only strings dictionary-coded: other values are no larger than what a code saves.
func (c *scanCursor) outputRange() (*vector.Batch, error) {
	if c.beforeOutput != nil {
		if err := c.beforeOutput(); err != nil {
			return nil, err
		}
	}
	c.out.Len = c.count
	for i, slot := range c.output {
		v, err := c.column(slot)
		if err != nil {
			return nil, err
		}
		if s := &c.slots[slot]; v.Dict != nil && v.Type.Layout() != types.LayoutBytes {
			s.values = v.Flat(s.spare())
		}
		c.out.Cols[i] = c.slots[slot].values
	}
	return &c.out, nil
}

func (c *scanCursor) close() {
	c.record(func(a *plan.Actual) {
		a.UnitsRead, a.RowsRead, a.BytesRead = a.UnitsRead+c.unitsRead, a.RowsRead+c.rowsRead, a.BytesRead+c.bytesRead+c.reader.BytesRead()
		for _, f := range c.filters {
			if f.live != nil {
				f.report(&a.Live[f.target], c.r.Env.Style())
			}
		}
	})
	c.r.bytesRead.Add(c.bytesRead + c.reader.BytesRead())
	c.reader.Close()
	c.held.release()
}
