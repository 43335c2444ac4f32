package executor

import (
	"github.com/winnowdb/winnow/executor/spill"
	"github.com/winnowdb/winnow/executor/window"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// batchesPerChunk is the size of a chunk from which it ends with the next partition.
const batchesPerChunk = 128

// byChunk computes the window over sorted rows that do not fit in memory. It writes a few whole partitions to a file,
// each batch as a page, and computes those before it goes on. So what is held for each row adds up over one chunk only.
func (w *windowing) byChunk(next func() (*vector.Batch, error), colTypes []types.Type) flow {
	var boundaries runFinder
	var view taker
	var rest *vector.Batch
	return chain(func() (flow, error) {
		c := w.newChunk(colTypes)
		if err := c.add(rest); err != nil {
			return nil, err
		}
		for rest = nil; rest == nil; {
			b, err := next()
			if err != nil {
				return nil, err
			} else if b == nil {
				break
			}
			if len(w.partitionAt) > 0 {
				starts := boundaries.starts(columnsAt(b, w.partitionAt))
				if len(starts) > 0 && c.len() >= batchesPerChunk*w.r.BatchRows {
					rest = cloneBatch(view.slice(b.Cols, int(starts[0]), b.Len))
					b = view.slice(b.Cols, 0, int(starts[0]))
				}
			}
			if err := c.add(b); err != nil {
				return nil, err
			}
		}
		if c.len() == 0 {
			return nil, nil
		}
		f, err := w.compute(c.starts, c.columns, elementsAt(c.columns, w.passed))
		return f.then(c.file.close), err
	})
}

// chunk is sorted rows on disk, with a block for each column of each page.
type chunk struct {
	file    *spillFile
	starts  []int
	columns []window.Column
	blocks  [][]spill.Block
	buf     spill.Buffer
}

func (w *windowing) newChunk(colTypes []types.Type) *chunk {
	c := &chunk{file: w.r.newSpillFile(w.node, nil), starts: []int{0}, blocks: make([][]spill.Block, len(colTypes))}
	for i, t := range colTypes {
		c.columns = append(c.columns, window.Column{Type: t, Load: func(page int, into *vector.Vector) error {
			return c.file.file.ReadColumn(c.blocks[i][page], t, into)
		}})
	}
	return c
}

func (c *chunk) len() int { return c.starts[len(c.starts)-1] }

// add writes b as a page, if it has rows.
func (c *chunk) add(b *vector.Batch) error {
	if b == nil || b.Len == 0 {
		return nil
	}
	if c.starts = append(c.starts, c.len()+b.Len); c.len() > maxTableRows {
		return errTooManyRows
	}
	for i, v := range b.Cols {
		block, err := c.file.write(&vector.Batch{Len: b.Len, Cols: b.Cols[i : i+1]}, &c.buf)
		if err != nil {
			return err
		}
		c.blocks[i], c.columns[i].Nullable = append(c.blocks[i], block), c.columns[i].Nullable || v.Nulls != nil
	}
	return nil
}
