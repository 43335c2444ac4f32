package executor

import (
	"github.com/winnowdb/winnow/executor/spill"
	"github.com/winnowdb/winnow/sql/vector"
)

// A right side too large for memory is partitioned on disk, and so is the left. Each pair of partitions is then
// a join of its own, which may be partitioned again. A partition that will not divide, because its rows share a
// key or the join has none, is taken a slice at a time, and the left partition is read again for each slice.

// carried is what the left rows have found in the slices so far, by block.
type carried struct {
	found, unknown [][]bool
	// last marks the slice after which the left rows are settled.
	last bool
}

func (j *join) newRightPartitions() *partitions {
	return j.r.newPartitions(j.node, j.rightTypes, j.depth, func() (step, error) {
		return func(b *vector.Batch) (*vector.Batch, error) {
			keys := &vector.Batch{Len: b.Len, Cols: columnsAt(b, j.keyAt)}
			j.noteRight(keys.Cols)
			return keys, nil
		}, nil
	})
}

// part returns a join like j, for some of its rows.
func (j *join) part() *join {
	part := *j
	part.depth, part.held = j.depth+1, j.r.hold()
	return &part
}

func (j *join) byPartition(leftRows flow, right *partitions) (flow, error) {
	if _, err := right.finish(); err != nil {
		return nil, err
	}
	if err := j.publishFromDisk(right); err != nil {
		return nil, err
	}
	left := j.r.newPartitions(j.node, j.r.meta.Types(j.leftCols), j.depth, func() (step, error) {
		keys, err := j.newLeftKeys()
		return func(b *vector.Batch) (*vector.Batch, error) { return keys.Eval(b, nil) }, err
	})
	if err := j.r.drain(leftRows, func(worker, _ int, b *vector.Batch) error { return left.add(worker, b) }); err != nil {
		return nil, err
	}
	_, err := left.finish()
	total := 0
	for _, rows := range right.rows {
		total += rows
	}
	return right.eachPart(func(part int) (flow, error) {
		switch rows := right.rows[part]; {
		case rows == 0 && left.rows[part] == 0:
			return emptyFlow, nil
		case rows > total/2 || rows <= j.r.BatchRows:
			return j.bySlice(left, right, part)
		}
		return j.part().execute(left.read(left.blocks[part]), right.read(right.blocks[part]))
	}).then(left.close), err
}

func (j *join) bySlice(left, right *partitions, part int) (flow, error) {
	state, held := new(carried), j.r.hold()
	for _, block := range left.blocks[part] {
		state.found, state.unknown = append(state.found, make([]bool, block.Rows)), append(state.unknown, make([]bool, block.Rows))
	}
	blocks := right.blocks[part]
	return chain(func() (_ flow, err error) {
		if state.last {
			return nil, nil
		}
		n := j.blocksThatFit(blocks)
		slice := j.part()
		if slice.right, err = j.r.collect(right.read(blocks[:n]), j.rightTypes); err != nil {
			return nil, err
		}
		blocks, slice.carried, state.last = blocks[n:], state, n == len(blocks)
		return slice.inMemory(left.read(left.blocks[part]))
	}).then(held.release), held.resize(2 * int64(left.rows[part]))
}

// blocksThatFit returns how many of the blocks to hold at once: at least one.
func (j *join) blocksThatFit(blocks []spill.Block) int {
	var size int64
	for i, block := range blocks {
		// The size is not yet reserved, so it counts half as much again against the room.
		if size += int64(block.Size + block.Rows*(8*len(j.rightTypes)+rowOverhead)); i > 0 && j.r.pressed(size*3/2) {
			return i
		}
	}
	return len(blocks)
}
