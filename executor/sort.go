package executor

import (
	"slices"

	"github.com/winnowdb/winnow/executor/sorter"
	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// sorted returns the numbers of n rows in the order of the keys.
func (r *run) sorted(keys []sorter.Key, n int) ([]uint32, error) {
	scratch := r.hold()
	defer scratch.release()
	if err := scratch.resize(int64(n) * sorter.BytesPerRow); err != nil {
		return nil, err
	}
	return sorter.Sort(r.ctx, keys, n, r.parallel)
}

// sortKeys pairs the keys with b's columns at the positions.
func sortKeys(keys []plan.SortKey, b *vector.Batch, at []int) []sorter.Key {
	paired := make([]sorter.Key, len(keys))
	for i, key := range keys {
		paired[i] = sorter.Key{Column: b.Cols[at[i]], Desc: key.Desc, NullsFirst: key.NullsFirst}
	}
	return paired
}

func (r *run) sort(n *plan.Sort, cols []expr.ColID) (_ flow, err error) {
	keyCols := sortColumns(n.Keys)
	input := listOf(expr.SetOf(slices.Concat(cols, keyCols)...))
	keyAt := positions(input, keyCols)
	cut := func(b *vector.Batch, order []uint32) []uint32 { return top(n, b, keyAt, order) }
	runs := r.newSortedRuns(n, r.meta.Types(input), n.Keys, keyAt)
	var rows flow
	if n.Top > 0 && len(n.Keys) > 0 && r.topFits(n.Top, len(input)) {
		var t *table
		if t, err = r.collectTop(n, input, keyAt); err == nil {
			rows, err = runs.sortTable(t, cut)
		}
	} else {
		rows, err = runs.sort(r.open(n.Input, input), cut)
	}
	return rows.arrange(input, cols), err
}

// A trim returns the part that is wanted of an order of b's rows.
type trim func(b *vector.Batch, order []uint32) []uint32

// sort returns the rows in order, from memory if they fit. Only then is cut used, which may be nil.
func (s *sortedRuns) sort(rows flow, cut trim) (flow, error) {
	t, err := s.r.collectOr(rows, s.colTypes, s.add)
	if err != nil {
		return nil, err
	} else if t != nil {
		return s.sortTable(t, cut)
	}
	next, err := s.merged()
	return serial(next).then(s.close), err
}

func (s *sortedRuns) sortTable(t *table, cut trim) (flow, error) {
	order, err := s.r.sorted(sortKeys(s.keys, &t.Batch, s.keyAt), t.Len)
	if err != nil {
		return nil, err
	}
	if cut != nil {
		order = cut(&t.Batch, order)
	}
	return s.r.emitInOrder(t.Cols, order).then(t.release), nil
}

// topFits guesses whether every worker can hold its candidates for a TopN, which cannot spill.
func (r *run) topFits(rows int64, columns int) bool {
	const bytesPerValue = 32
	return rows <= vector.BatchRows || rows < maxTableRows && !r.pressed(2*rows*int64(r.threads*columns*bytesPerValue))
}

// top cuts an order of b's rows to those that n must keep.
func top(n *plan.Sort, b *vector.Batch, keyAt []int, order []uint32) []uint32 {
	if n.Top == 0 || n.Top >= int64(len(order)) {
		return order
	}
	end, keys := int(n.Top), columnsAt(b, keyAt)
	for n.WithTies && end < len(order) && vector.SameRow(keys, int(order[end]), keys, int(order[end-1])) {
		end++
	}
	return order[:end]
}

// topRows is one worker's candidates for a TopN. They pile up to twice what is
// needed and are then sorted and cut, which moves the bound that all workers share.
type topRows struct {
	rows    *vector.Batch
	limit   int64
	scratch filters.Scratch
	held    hold
}

// collectTop returns some of the input's rows, among which are the first n.Top.
func (r *run) collectTop(n *plan.Sort, input []expr.ColID, keyAt []int) (*table, error) {
	colTypes := r.meta.Types(input)
	bound := filters.NewBound(r.orderOf(n.Keys[0]))
	if n.Live != 0 {
		r.publish(n.Live, bound)
	}
	workers := make([]topRows, r.threads)
	for i := range workers {
		workers[i] = topRows{rows: newBatch(colTypes), limit: n.Top, held: r.hold()}
	}
	err := r.drain(r.open(n.Input, input), func(worker, _ int, b *vector.Batch) error {
		w := &workers[worker]
		rows := bound.Select(b.Cols[keyAt[0]], &w.scratch)
		if len(rows) == 0 {
			return nil
		}
		if appendRows(w.rows, b.Cols, rows, len(rows)); int64(w.rows.Len) >= w.limit {
			if err := w.cut(r, n, keyAt, colTypes); err != nil {
				return err
			}
			bound.Tighten(w.rows.Cols[keyAt[0]].Value(w.rows.Len - 1))
		}
		return w.held.resize(batchSize(w.rows))
	})
	if err != nil {
		return nil, err
	}
	var pieces []piece
	for _, w := range workers {
		if w.rows.Len > 0 {
			pieces = append(pieces, piece{Batch: w.rows})
		}
	}
	return r.assemble(pieces, colTypes)
}

func (w *topRows) cut(r *run, n *plan.Sort, keyAt []int, colTypes []types.Type) error {
	order, err := r.sorted(sortKeys(n.Keys, w.rows, keyAt), w.rows.Len)
	if err != nil {
		return err
	}
	order = top(n, w.rows, keyAt, order)
	kept := newBatch(colTypes)
	appendRows(kept, w.rows.Cols, order, len(order))
	w.rows, w.limit = kept, 2*int64(len(order))
	return nil
}
