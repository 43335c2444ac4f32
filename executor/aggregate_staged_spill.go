package executor

import (
	"slices"

	"github.com/winnowdb/winnow/executor/spill"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// Staged rows are written as they are when memory runs short. At the end they are read back,
// rid of duplicates as EXCEPT would, and sorted as ORDER BY would, both of which can spill again.

// writtenRows is staged rows on disk.
type writtenRows struct {
	file   *spillFile
	blocks []spill.Block
	// to, unless nil, gives the present number of each group that they were written with.
	to []uint32
}

// stagedSize returns what the staged rows hold.
func (g *grouper) stagedSize() (size int64) {
	for _, s := range g.stages {
		if s != nil {
			size += s.size()
		}
	}
	return size
}

// spillStaged writes the staged rows of every call.
func (g *grouper) spillStaged() error {
	for _, s := range g.stages {
		if s != nil {
			if err := s.spill(g.r, g.node); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *stagedRows) spill(r *run, n plan.Node) error {
	if s.settle(); s.rows.Len == 0 {
		return nil
	}
	if s.own == nil {
		s.own = &writtenRows{file: r.newSpillFile(n, s.colTypes)}
		s.written = append(s.written, s.own)
	}
	blocks, err := s.own.file.writeAll(r.inOrder(r.emit(s.rows.Cols, s.rows.Len, s.rows.Len), 1).next)
	s.own.blocks = append(s.own.blocks, blocks...)
	s.empty()
	return err
}

func (w *writtenRows) read() flow {
	rows := w.file.read(w.blocks).then(w.file.close)
	if w.to == nil {
		return rows
	}
	return rows.each(func() (step, error) {
		var out vector.Batch
		var groups vector.Vector
		return func(b *vector.Batch) (*vector.Batch, error) {
			last := len(b.Cols) - 1
			groups.Reset(types.Int8, b.Len)
			for i, id := range b.Cols[last].Words {
				groups.Words[i] = int64(w.to[id])
			}
			out.Len, out.Cols = b.Len, append(append(out.Cols[:0], b.Cols[:last]...), &groups)
			return &out, nil
		}, nil
	})
}

// eachWritten visits the rows in the call's order, once all have been written.
func (s *stagedRows) eachWritten(r *run, n plan.Node, visit func(*vector.Batch) error) (err error) {
	var flows []flow
	for _, w := range s.written {
		flows = append(flows, w.read())
	}
	rows := concat(flows...)
	if s.call.Distinct {
		if rows, err = (comparison{r: r, node: n, kind: plan.Except, colTypes: s.colTypes}).of(rows, emptyFlow); err != nil {
			return err
		}
	}
	if keys, at := s.call.sortKeys(); len(keys) > 0 {
		if rows, err = r.newSortedRuns(n, s.colTypes, keys, at).sort(rows, nil); err != nil {
			return err
		}
	}
	return r.inOrder(rows, r.threads).forEach(func(b *vector.Batch) (bool, error) { return true, visit(b) })
}

func (g *grouper) hasWritten() bool {
	return slices.ContainsFunc(g.stages, func(s *stagedRows) bool { return s != nil && s.written != nil })
}
