package executor

import (
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// An expander yields, for one input row at a time, more columns to go beside it.
type expander interface {
	// start begins the rows for these arguments, given the input row.
	start(args []types.Value, in *vector.Batch, row int) error
	// more returns the next of them, or nil at the end.
	more() (*vector.Batch, error)
	close()
}

// expandCursor repeats each input row beside the rows that an expander yields for it, and gathers those into full batches.
type expandCursor struct {
	cursor
	r        *run
	expander expander
	args     *expr.Projection

	in, argCols *vector.Batch
	row         int
	started     bool
	values      []types.Value

	repeats  []uint32
	added    *vector.Batch
	repeated taker
	out      vector.Batch
}

// expand returns f, whose columns are input, with the expander's columns of those types after them.
func (r *run) expand(f flow, input []expr.ColID, args []*expr.Expr, added []types.Type, newExpander func() (expander, error)) flow {
	return f.wrap(func(in cursor) (_ cursor, err error) {
		c := &expandCursor{cursor: in, r: r, added: newBatch(added)}
		if c.args, err = expr.NewProjection(args, r.scope(input)); err == nil {
			c.expander, err = newExpander()
		}
		return c, err
	})
}

func (c *expandCursor) seek(task int) error {
	c.in, c.started = nil, false
	return c.cursor.seek(task)
}

func (c *expandCursor) next() (_ *vector.Batch, err error) {
	c.repeats = c.repeats[:0]
	resetBatch(c.added)
	for len(c.repeats) == 0 {
		if c.in == nil || c.row == c.in.Len {
			if c.in, err = c.cursor.next(); c.in == nil {
				return nil, err
			}
			c.row = 0
			if c.argCols, err = c.args.Eval(c.in, nil); err != nil {
				return nil, err
			}
		}
		for c.row < c.in.Len && len(c.repeats) < c.r.BatchRows {
			if err := c.advance(); err != nil {
				return nil, err
			}
		}
	}
	c.out.Len = len(c.repeats)
	c.out.Cols = append(append(c.out.Cols[:0], c.repeated.take(c.in.Cols, c.repeats).Cols...), c.added.Cols...)
	return &c.out, nil
}

func (c *expandCursor) advance() error {
	if err := c.r.check(); err != nil {
		return err
	}
	if !c.started {
		c.started, c.values = true, rowValues(c.values, c.argCols.Cols, c.row)
		if err := c.expander.start(c.values, c.in, c.row); err != nil {
			return err
		}
	}
	b, err := c.expander.more()
	if b == nil {
		c.started, c.row = false, c.row+1
		return err
	}
	appendRows(c.added, b.Cols, nil, b.Len)
	for range b.Len {
		c.repeats = append(c.repeats, uint32(c.row))
	}
	return nil
}

func (c *expandCursor) close() {
	c.expander.close()
	c.cursor.close()
}
