package executor

import (
	"slices"
	"sort"

	"github.com/winnowdb/winnow/executor/spill"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// sortedRuns sorts rows that do not fit in memory: each load is sorted and written as a run, and the runs are merged.
type sortedRuns struct {
	*spillFile
	keys  []plan.SortKey
	keyAt []int
	// runs holds each worker's runs.
	runs [][][]spill.Block
}

func (r *run) newSortedRuns(n plan.Node, colTypes []types.Type, keys []plan.SortKey, keyAt []int) *sortedRuns {
	return &sortedRuns{spillFile: r.newSpillFile(n, colTypes), keys: keys, keyAt: keyAt, runs: make([][][]spill.Block, r.threads)}
}

// add is an overflow.
func (s *sortedRuns) add(worker int, pieces []piece) error {
	t, err := s.r.assemble(pieces, s.colTypes)
	if err != nil {
		return err
	}
	defer t.release()
	order, err := s.r.sorted(sortKeys(s.keys, &t.Batch, s.keyAt), t.Len)
	if err != nil {
		return err
	}
	// The merge holds a block of every run, so blocks are kept small.
	rows := s.r.rowsWithin(&t.Batch, blockBytes)
	var out taker
	run, err := s.writeAll(func() (*vector.Batch, error) {
		part := order[:min(rows, len(order))]
		order = order[len(part):]
		return out.take(t.Cols, part), s.r.check()
	})
	s.runs[worker] = append(s.runs[worker], run)
	return err
}

// bytesPerRun returns about what a merge holds for each run: a block as read and as decoded, and twice its rows being sorted.
func bytesPerRun(runs [][]spill.Block) int64 {
	largest := blockBytes
	for _, run := range runs {
		for _, block := range run {
			largest = max(largest, block.Size)
		}
	}
	return 4 * int64(largest)
}

// merged returns the source of all the rows in order.
func (s *sortedRuns) merged() (func() (*vector.Batch, error), error) {
	const leastFanIn = 4
	runs := slices.Concat(s.runs...)
	fanIn, each := leastFanIn, bytesPerRun(runs)
	for fanIn < len(runs) && !s.r.pressed(int64(fanIn+1)*each) {
		fanIn++
	}
	for len(runs) > fanIn {
		m := s.newMerge(runs[:fanIn])
		run, err := s.writeAll(func() (*vector.Batch, error) { return m.nextOf(blockBytes) })
		if err != nil {
			return nil, err
		}
		runs = append(runs[fanIn:], run)
	}
	return s.newMerge(runs).next, nil
}

// merge works a block at a time rather than a row at a time. The least of the last rows that the runs have
// in memory is a fence: no row still on disk sorts before it. All rows up to the fence are sorted together.
type merge struct {
	*sortedRuns
	heads []*runHead
	rows  *vector.Batch
	order []uint32
	out   taker
	held  hold
	// each is what is reserved for each head.
	each int64
}

// runHead is the block of a run that is in memory, of which the rows from at remain.
type runHead struct {
	blocks []spill.Block
	buf    spill.Buffer
	rows   *vector.Batch
	at     int
}

func (s *sortedRuns) newMerge(runs [][]spill.Block) *merge {
	m := &merge{sortedRuns: s, rows: newBatch(s.colTypes), held: s.r.hold(), each: bytesPerRun(runs) / 2}
	for _, run := range runs {
		m.heads = append(m.heads, &runHead{blocks: run, rows: new(vector.Batch)})
	}
	return m
}

func (m *merge) next() (*vector.Batch, error) { return m.nextOf(batchBytes) }

// nextOf returns the next rows, which take about that many bytes at most.
func (m *merge) nextOf(bytes int64) (*vector.Batch, error) {
	if len(m.order) == 0 {
		if err := m.advance(); err != nil {
			return nil, err
		}
	}
	part := m.order[:min(m.r.rowsWithin(m.rows, bytes), len(m.order))]
	m.order = m.order[len(part):]
	return m.out.take(m.rows.Cols, part), m.r.check()
}

func (m *merge) advance() (err error) {
	m.heads = slices.DeleteFunc(m.heads, func(h *runHead) bool { return h.at == h.rows.Len && len(h.blocks) == 0 })
	if err := m.held.resize(int64(len(m.heads)) * m.each); err != nil || len(m.heads) == 0 {
		return err
	}
	var fence *vector.Batch
	for _, h := range m.heads {
		if h.at == h.rows.Len {
			if h.rows, err = m.file.Read(h.blocks[0], &h.buf); err != nil {
				return err
			}
			h.at, h.blocks = 0, h.blocks[1:]
		}
		if fence == nil || m.before(h.rows, h.rows.Len-1, fence, fence.Len-1) {
			fence = h.rows
		}
	}
	resetBatch(m.rows)
	for _, h := range m.heads {
		n := sort.Search(h.rows.Len-h.at, func(i int) bool { return m.before(fence, fence.Len-1, h.rows, h.at+i) })
		if n > 0 {
			appendRows(m.rows, m.out.slice(h.rows.Cols, h.at, h.at+n).Cols, nil, n)
			h.at += n
		}
	}
	m.order, err = m.r.sorted(sortKeys(m.keys, m.rows, m.keyAt), m.rows.Len)
	return err
}

// before reports whether row i of a sorts before row j of b.
func (m *merge) before(a *vector.Batch, i int, b *vector.Batch, j int) bool {
	for k, key := range m.keys {
		x, y := a.Cols[m.keyAt[k]], b.Cols[m.keyAt[k]]
		if xNull, yNull := x.IsNull(i), y.IsNull(j); xNull != yNull {
			return xNull == key.NullsFirst
		} else if xNull {
			continue
		}
		if order := vector.Compare(x, i, y, j); order != 0 {
			return order < 0 != key.Desc
		}
	}
	return false
}
