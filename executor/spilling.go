package executor

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/executor/spill"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// minSpillBytes is the size below which an operator would free less by spilling than its buffers take.
const minSpillBytes = 4 << 20

// pressed reports whether an operator that holds that much should spill. It leaves twice as much
// room: its structures double as they grow, and the operators above it need some too.
func (r *run) pressed(size int64) bool {
	if r.SpillBytes > 0 {
		return size > r.SpillBytes
	}
	return size > minSpillBytes && 2*size > r.account.Room()
}

// spillFile is a node's temporary file, which is made when it is first written.
type spillFile struct {
	r        *run
	node     plan.Node
	colTypes []types.Type
	create   sync.Once
	file     *spill.File
	err      error
}

func (r *run) newSpillFile(n plan.Node, colTypes []types.Type) *spillFile {
	return &spillFile{r: r, node: n, colTypes: colTypes}
}

func (f *spillFile) write(b *vector.Batch, buf *spill.Buffer) (spill.Block, error) {
	f.create.Do(func() {
		if f.file, f.err = spill.Create(f.r.SpillDir, f.colTypes); f.err == nil {
			f.r.onClose(f.file.Close)
		}
	})
	if f.err != nil {
		return spill.Block{}, f.err
	}
	block, err := f.file.Write(b, buf)
	f.r.profiler.record(f.node, func(a *plan.Actual) { a.Spilled += int64(block.Size) })
	return block, err
}

// writeAll writes the batches that next yields.
func (f *spillFile) writeAll(next func() (*vector.Batch, error)) (blocks []spill.Block, _ error) {
	var buf spill.Buffer
	for {
		b, err := next()
		if b == nil || err != nil {
			return blocks, err
		}
		block, err := f.write(b, &buf)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
}

// collect returns all the rows in order: as pieces if they fit in memory, and otherwise as blocks of f.
func (f *spillFile) collect(rows flow) ([]piece, []spill.Block, error) {
	type placed struct {
		position int
		block    spill.Block
	}
	written := make([][]placed, f.r.threads)
	kept, _, err := f.r.gather(rows, func(worker int, pieces []piece) error {
		var buf spill.Buffer
		return f.r.eachPiece(pieces, func(p piece) error {
			block, err := f.write(p.Batch, &buf)
			written[worker] = append(written[worker], placed{p.position, block})
			return err
		})
	})
	all := slices.Concat(written...)
	slices.SortStableFunc(all, func(a, b placed) int { return a.position - b.position })
	blocks := make([]spill.Block, len(all))
	for i, p := range all {
		blocks[i] = p.block
	}
	sortPieces(kept)
	return kept, blocks, err
}

// close frees the file's space before the run ends.
func (f *spillFile) close() {
	if f.file != nil {
		f.file.Close()
	}
}

// read returns the flow of the blocks, each of which is a task and one batch.
func (f *spillFile) read(blocks []spill.Block) flow {
	return f.r.ranges(len(blocks), 1, func() func(lo, hi int) (*vector.Batch, error) {
		var buf spill.Buffer
		return func(i, _ int) (*vector.Batch, error) { return f.file.Read(blocks[i], &buf) }
	})
}

const (
	partitionBits  = 5
	partitionCount = 1 << partitionBits
	// blockBytes bounds what a worker buffers for one partition.
	blockBytes = 128 << 10
)

// partitions divides rows on disk by a hash of their keys, so that equal keys meet in one partition.
type partitions struct {
	*spillFile
	// salt makes rows that shared a partition part ways when it is divided again.
	salt uint64
	// newKeys returns a worker's way to a batch's keys. With no keys, all rows go to one partition.
	newKeys func() (step, error)
	workers []*partitioner
	// blocks and rows describe each partition, once finished.
	blocks [partitionCount][]spill.Block
	rows   [partitionCount]int
}

// partitioner is one worker's buffers.
type partitioner struct {
	keys    step
	finder  hashtable.Finder
	chosen  [partitionCount][]uint32
	pending [partitionCount]*vector.Batch
	blocks  [partitionCount][]spill.Block
	buf     spill.Buffer
	held    hold
}

func (r *run) newPartitions(n plan.Node, colTypes []types.Type, depth int, newKeys func() (step, error)) *partitions {
	return &partitions{spillFile: r.newSpillFile(n, colTypes), salt: uint64(depth), newKeys: newKeys, workers: make([]*partitioner, r.threads)}
}

// keysAt is the way to keys that are columns of the batch.
func keysAt(at []int) func() (step, error) {
	return func() (step, error) {
		return func(b *vector.Batch) (*vector.Batch, error) {
			return &vector.Batch{Len: b.Len, Cols: columnsAt(b, at)}, nil
		}, nil
	}
}

func (p *partitions) add(worker int, b *vector.Batch) (err error) {
	w := p.workers[worker]
	if w == nil {
		w = &partitioner{held: p.r.hold()}
		if w.keys, err = p.newKeys(); err != nil {
			return err
		}
		p.workers[worker] = w
	}
	keys, err := w.keys(b)
	if err != nil {
		return err
	}
	if len(keys.Cols) == 0 {
		w.chosen[0] = vector.Sequence(w.chosen[0], 0, b.Len)
	} else {
		for row, h := range w.finder.Hash(keys.Cols) {
			part := vector.Mix(h+p.salt) >> (64 - partitionBits)
			w.chosen[part] = append(w.chosen[part], uint32(row))
		}
	}
	var size int64
	for part, rows := range w.chosen {
		if len(rows) > 0 {
			if err := p.buffer(w, part, b, rows); err != nil {
				return err
			}
			w.chosen[part] = rows[:0]
		}
		if w.pending[part] != nil {
			size += batchSize(w.pending[part])
		}
	}
	return w.held.resize(size)
}

func (p *partitions) buffer(w *partitioner, part int, b *vector.Batch, rows []uint32) error {
	if w.pending[part] == nil {
		w.pending[part] = newBatch(p.colTypes)
	}
	pending := w.pending[part]
	if pending.Len+len(rows) > p.r.BatchRows {
		if err := p.flush(w, part); err != nil {
			return err
		}
	}
	appendRows(pending, b.Cols, rows, len(rows))
	size := filledSize(pending)
	if size <= blockBytes {
		return nil
	}
	err := p.flush(w, part)
	if size > 2*blockBytes {
		w.pending[part] = nil // Wide values would otherwise leave every partition with a large buffer.
	}
	return err
}

func (p *partitions) flush(w *partitioner, part int) error {
	pending := w.pending[part]
	if pending == nil || pending.Len == 0 {
		return nil
	}
	block, err := p.write(pending, &w.buf)
	w.blocks[part] = append(w.blocks[part], block)
	resetBatch(pending)
	return err
}

// addPieces is an overflow.
func (p *partitions) addPieces(worker int, pieces []piece) error {
	return p.r.eachPiece(pieces, func(piece piece) error { return p.add(worker, piece.Batch) })
}

// finish writes what is buffered, and reports whether there are any rows.
func (p *partitions) finish() (bool, error) {
	for i, w := range p.workers {
		if w == nil {
			continue
		}
		for part := range w.pending {
			if err := p.flush(w, part); err != nil {
				return false, err
			}
			for _, block := range w.blocks[part] {
				p.blocks[part], p.rows[part] = append(p.blocks[part], block), p.rows[part]+block.Rows
			}
		}
		w.held.release()
		p.workers[i] = nil
	}
	return p.file != nil, nil
}

// eachPart returns the flows that work gives for the partitions, one after another, and then frees the file.
func (p *partitions) eachPart(work func(part int) (flow, error)) flow {
	part := -1
	return chain(func() (flow, error) {
		if part++; part == partitionCount {
			return nil, nil
		}
		return work(part)
	}).then(p.close)
}
