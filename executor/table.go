package executor

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// table is rows held in memory, as one flat, sealed vector for each column.
type table struct {
	vector.Batch
	hold
}

func cloneBatch(b *vector.Batch) *vector.Batch {
	c := &vector.Batch{Len: b.Len, Cols: make([]*vector.Vector, len(b.Cols))}
	for i, v := range b.Cols {
		c.Cols[i] = v.Clone()
	}
	return c
}

// vectorOverhead is about what a vector takes beside its values, which counts when batches are small.
const vectorOverhead = 320

func batchSize(b *vector.Batch) int64 {
	size := int64(vectorOverhead * (len(b.Cols) + 1))
	for _, v := range b.Cols {
		size += v.Size()
	}
	return size
}

// filledSize returns the bytes that the values take of a flat batch that borrows nothing.
func filledSize(b *vector.Batch) (size int64) {
	for _, v := range b.Cols {
		size += int64(8*v.Len + len(v.Data))
	}
	return size
}

// newBatch returns a batch of no rows, to be appended to.
func newBatch(colTypes []types.Type) *vector.Batch {
	b := &vector.Batch{Cols: make([]*vector.Vector, len(colTypes))}
	for i, t := range colTypes {
		b.Cols[i] = vector.New(t, 0)
	}
	return b
}

// resetBatch empties a batch that is appended to, keeping its memory.
func resetBatch(b *vector.Batch) {
	b.Len = 0
	for _, v := range b.Cols {
		v.Reset(v.Type, 0)
	}
}

// appendRows copies n rows of cols to b: the given ones, or all if rows is nil.
func appendRows(b *vector.Batch, cols []*vector.Vector, rows []uint32, n int) {
	for i, v := range cols {
		b.Cols[i].Append(v, rows)
	}
	b.Len += n
}

// piece is a copied batch and its place in the order.
type piece struct {
	position int
	*vector.Batch
}

func sortPieces(pieces []piece) {
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.position, b.position) })
}

// collect reads all of f into a table, in order.
func (r *run) collect(f flow, colTypes []types.Type) (*table, error) {
	return r.collectOr(f, colTypes, nil)
}

// An overflow takes some of one worker's pieces off its hands, and releases their memory.
type overflow func(worker int, pieces []piece) error

// collectOr is collect while the rows fit in memory. If they do not, it hands them all to spill, a load at a time, and returns nil.
func (r *run) collectOr(f flow, colTypes []types.Type, spill overflow) (*table, error) {
	pieces, fit, err := r.gather(f, spill)
	if !fit || err != nil {
		return nil, err
	}
	return r.assemble(pieces, colTypes)
}

// gather is collectOr without joining the pieces, whose memory stays reserved.
func (r *run) gather(f flow, spill overflow) (_ []piece, fit bool, _ error) {
	pieces, sizes := make([][]piece, r.threads), make([]int64, r.threads)
	// total is the sum of sizes. load is a worker's part of the total at which memory first ran short, or 0.
	var total, load atomic.Int64
	unload := func(worker int) error {
		full := pieces[worker]
		total.Add(-sizes[worker])
		if pieces[worker], sizes[worker] = nil, 0; full == nil {
			return nil
		}
		return spill(worker, full)
	}
	err := r.drain(f, func(worker, position int, b *vector.Batch) error {
		b = cloneBatch(b)
		pieces[worker] = append(pieces[worker], piece{position, b})
		size := batchSize(b)
		if err := r.account.Reserve(size); err != nil || spill == nil {
			return err
		}
		size += rowOverhead * int64(b.Len)
		sizes[worker] += size
		// Memory may run short again at a smaller size, once other statements have started.
		held := total.Add(size)
		pressed := r.pressed(held)
		if pressed {
			load.CompareAndSwap(0, max(held/int64(r.threads), 1))
		}
		if limit := load.Load(); limit > 0 && sizes[worker] >= limit || pressed && sizes[worker] >= held/int64(r.threads) {
			return unload(worker)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, false, err
	case load.Load() > 0:
		return nil, false, r.parallel(r.threads, func(_, worker int) error { return unload(worker) })
	}
	return slices.Concat(pieces...), true, nil
}

// rowOverhead is about what sorting or indexing a table adds for each row.
const rowOverhead = 16

// eachPiece visits the pieces, and releases each one's memory.
func (r *run) eachPiece(pieces []piece, visit func(piece) error) error {
	for i, p := range pieces {
		if err := cmp.Or(r.check(), visit(p)); err != nil {
			return err
		}
		pieces[i].Batch = nil
		r.account.Release(batchSize(p.Batch))
	}
	return nil
}

// maxTableRows keeps row numbers clear of the sign bit, which marks an absent row.
const maxTableRows = 1<<31 - 1

// assemble joins pieces, whose memory is reserved, into a table that takes the reservation over.
func (r *run) assemble(pieces []piece, colTypes []types.Type) (*table, error) {
	sortPieces(pieces)
	t := &table{Batch: vector.Batch{Cols: make([]*vector.Vector, len(colTypes))}, hold: r.hold()}
	for _, p := range pieces {
		t.Len, t.size = t.Len+p.Len, t.size+batchSize(p.Batch)
	}
	if t.Len > maxTableRows {
		return nil, errTooManyRows
	}
	c := crew{tasks: len(colTypes)}
	err := c.run(min(r.threads, 1+t.Len/rowsPerTask), func(_, col int) (err error) {
		parts, size := make([]*vector.Vector, len(pieces)), int64(0)
		for i, p := range pieces {
			parts[i], p.Cols[col] = p.Cols[col], nil
			size += parts[i].Size()
		}
		twice := r.hold()
		defer twice.release()
		if err := twice.resize(size); err != nil {
			return err
		}
		t.Cols[col], err = vector.Concat(colTypes[col], parts, r.check)
		return err
	})
	if err != nil {
		return nil, err
	}
	return t, t.resize(batchSize(&t.Batch))
}

// rowsPerTask is how many rows held in memory are worth a worker's while.
const rowsPerTask = 1 << 15

// taskRows returns a size of task for n rows in memory, at which all the workers finish at about the same time.
func (r *run) taskRows(n int) int {
	const tasksPerWorker, least = 4, 4 * vector.BatchRows
	return min(max(n/(tasksPerWorker*r.threads)/vector.BatchRows*vector.BatchRows, least), rowsPerTask)
}

// ranges returns a stage over n numbered rows, with taskRows in each task. Each worker
// makes its own reader, which returns the batch for a range, or nil if that has no rows.
func (r *run) ranges(n, taskRows int, newReader func() func(lo, hi int) (*vector.Batch, error)) flow {
	return r.rangesOf(r.BatchRows, n, taskRows, newReader)
}

// rangesOf is ranges with at most that many rows in each.
func (r *run) rangesOf(most, n, taskRows int, newReader func() func(lo, hi int) (*vector.Batch, error)) flow {
	if n == 0 {
		return emptyFlow
	}
	return single(&stage{tasks: (n + taskRows - 1) / taskRows, newCursor: func() (cursor, error) {
		return &rangeCursor{r: r, rows: n, most: most, taskRows: taskRows, read: newReader()}, nil
	}})
}

type rangeCursor struct {
	r                    *run
	rows, most, taskRows int
	at, end              int
	read                 func(lo, hi int) (*vector.Batch, error)
}

func (c *rangeCursor) seek(task int) error {
	c.at, c.end = task*c.taskRows, min((task+1)*c.taskRows, c.rows)
	return nil
}

func (c *rangeCursor) next() (*vector.Batch, error) {
	for c.at < c.end {
		if err := c.r.check(); err != nil {
			return nil, err
		}
		lo := c.at
		c.at = min(lo+c.most, c.end)
		if b, err := c.read(lo, c.at); b != nil || err != nil {
			return b, err
		}
	}
	return nil, nil
}

func (c *rangeCursor) close() {}

// rowsWithin returns how many rows of b, which borrows nothing, take about that many bytes: at least one, and at most a batch.
func (r *run) rowsWithin(b *vector.Batch, bytes int64) int {
	return min(max(int(bytes*int64(b.Len)/max(filledSize(b), 1)), 1), r.BatchRows)
}

// emit returns the flow of n rows held in cols.
func (r *run) emit(cols []*vector.Vector, n, taskRows int) flow {
	return r.ranges(n, taskRows, func() func(lo, hi int) (*vector.Batch, error) {
		var out taker
		return func(lo, hi int) (*vector.Batch, error) { return out.slice(cols, lo, hi), nil }
	})
}

// emitInOrder returns the flow of the given rows of cols. It is one task, so that
// even an aggregate above it, which ignores positions, sees the rows in order.
func (r *run) emitInOrder(cols []*vector.Vector, order []uint32) flow {
	return r.ranges(len(order), len(order), func() func(lo, hi int) (*vector.Batch, error) {
		var out taker
		return func(lo, hi int) (*vector.Batch, error) { return out.take(cols, order[lo:hi]), nil }
	})
}

var errTooManyRows = pgerror.New(pgerror.ProgramLimitExceeded, "an intermediate result has more than %d rows", maxTableRows)
