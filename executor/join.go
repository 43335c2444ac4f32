package executor

import (
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// join is what the workers of one Join share: its built right side.
type join struct {
	r    *run
	node *plan.Join
	kind plan.JoinKind
	keys []plan.JoinKey
	// cond and test are the conditions beyond the keys, or nil.
	cond, test *expr.Expr
	// nullAware is set for a MarkJoin that hashes on its test, so that a NULL on either side gives NULL.
	nullAware *rightFacts

	// leftCols and rightCols are what each side supplies, and condCols what the conditions read.
	leftCols, rightCols, condCols []expr.ColID
	output, condInput             []joinColumn

	// The right rows are rightCols and then any other keys.
	rightTypes []types.Type
	keyAt      []int
	// depth is how many times the rows have been partitioned, and carried is set if they are a slice of a partition.
	depth   int
	carried *carried

	right *table
	index *hashtable.Index
	held  hold
	// matched marks the right rows that found a partner, for the kinds that output right rows by that.
	matched []atomic.Bool
}

// rightFacts is about the whole right side, even if it is joined in parts.
type rightFacts struct{ anyRow, anyNull atomic.Bool }

type joinSide uint8

const (
	leftSide joinSide = iota
	rightSide
	markColumn
)

// joinColumn says where a column of the pairs comes from.
type joinColumn struct {
	side     joinSide
	position int
	typ      types.Type
}

func (r *run) join(n *plan.Join, cols []expr.ColID) (flow, error) {
	j := r.newJoin(n, cols)
	exprs := r.refs(j.rightCols)
	for _, key := range j.keys {
		at := slices.IndexFunc(exprs, key.Right.Equal)
		if at < 0 {
			at, exprs = len(exprs), append(exprs, key.Right)
		}
		j.keyAt = append(j.keyAt, at)
	}
	j.rightTypes = typesOf(exprs)
	return j.execute(r.open(n.Left, j.leftCols), r.evaluate(n.Right, exprs))
}

// execute joins two flows, in memory if the right one fits.
func (j *join) execute(left, right flow) (_ flow, err error) {
	parts := j.newRightPartitions()
	if j.right, err = j.r.collectOr(right, j.rightTypes, parts.addPieces); err != nil {
		return nil, err
	}
	if j.right == nil {
		return j.byPartition(left, parts)
	}
	return j.inMemory(left)
}

// keepsLeft reports whether left rows without a partner are output.
func (j *join) keepsLeft() bool {
	return slices.Contains([]plan.JoinKind{plan.LeftJoin, plan.FullJoin, plan.SingleJoin, plan.AntiJoin, plan.MarkJoin}, j.kind)
}

// inMemory joins left with j.right.
func (j *join) inMemory(left flow) (flow, error) {
	if err := j.build(); err != nil {
		return nil, err
	}
	release := func() {
		j.right.release()
		j.held.release()
	}
	pairs := flow(emptyFlow)
	if len(j.index.Rows) > 0 || j.keepsLeft() || j.carried != nil {
		pairs = left.wrap(j.newProbe)
	}
	switch j.kind {
	case plan.RightJoin, plan.FullJoin, plan.RightSemiJoin, plan.RightAntiJoin:
		j.matched = make([]atomic.Bool, j.right.Len)
		return concat(pairs, j.rightRows()).then(release), j.held.resize(j.held.size + 4*int64(j.right.Len))
	}
	return pairs.then(release), nil
}

func (r *run) newJoin(n *plan.Join, cols []expr.ColID) *join {
	j := &join{r: r, node: n, kind: n.Kind, held: r.hold()}
	for _, key := range n.Keys {
		key.Left, key.Right = r.bind(key.Left), r.bind(key.Right)
		j.keys = append(j.keys, key)
	}
	var read expr.ColSet
	if len(n.Conds) > 0 {
		j.cond = r.bind(expr.And(n.Conds...))
		j.cond.AddColumns(&read)
	}
	if n.Test != nil {
		if j.test = r.bind(n.Test); !j.hashOnTest(n) {
			j.test.AddColumns(&read)
		}
	}
	j.condCols = listOf(read)
	needed := withInputs(cols).Union(read)
	j.rightCols = offeredBy(n.Right, needed)
	for _, key := range j.keys {
		key.Left.AddColumns(&needed)
	}
	j.leftCols = offeredBy(n.Left, needed)
	j.output, j.condInput = j.locate(cols), j.locate(j.condCols)
	return j
}

// hashOnTest makes the test of an uncorrelated IN the join's key, if it has that form.
func (j *join) hashOnTest(n *plan.Join) bool {
	if len(j.keys) > 0 || j.cond != nil || j.test.Op != expr.OpEq || j.test.Volatile() {
		return false
	}
	left, right := j.test.Args[0], j.test.Args[1]
	if !left.Columns().SubsetOf(expr.SetOf(n.Left.Output()...)) || !right.Columns().SubsetOf(expr.SetOf(n.Right.Output()...)) {
		return false
	}
	j.keys, j.test, j.nullAware = []plan.JoinKey{{Left: left, Right: right}}, nil, new(rightFacts)
	return true
}

func (j *join) locate(cols []expr.ColID) []joinColumn {
	located := make([]joinColumn, len(cols))
	for i, id := range cols {
		located[i] = joinColumn{side: markColumn, typ: j.r.meta.Column(id).Type}
		if at, ok := slices.BinarySearch(j.leftCols, id); ok {
			located[i].side, located[i].position = leftSide, at
		} else if at, ok := slices.BinarySearch(j.rightCols, id); ok {
			located[i].side, located[i].position = rightSide, at
		}
	}
	return located
}

// build indexes the right side, and publishes its runtime filters if it is the whole of it.
func (j *join) build() (err error) {
	if len(j.keys) == 0 {
		j.index = hashtable.CrossIndex(j.right.Len)
		return j.held.resize(j.index.Size())
	}
	keys, nullSafe := columnsAt(&j.right.Batch, j.keyAt), make([]bool, len(j.keyAt))
	for i, key := range j.keys {
		nullSafe[i] = key.NullSafe
	}
	bitmap, err := j.publishFromMemory()
	if err != nil {
		return err
	}
	j.noteRight(keys)
	j.offerKeys(keys)
	if j.node.Merged {
		return j.sortRight(keys)
	}
	j.index, err = hashtable.NewIndex(keys, nullSafe, bitmap, hashtable.Builder{Reserve: j.held.resize, Parallel: j.r.parallel, Workers: j.r.threads})
	return err
}

// noteRight records what a null-aware join must know of some of the right rows' keys.
func (j *join) noteRight(keys []*vector.Vector) {
	if j.nullAware != nil && keys[0].Len > 0 {
		j.nullAware.anyRow.Store(true)
		if slices.Contains(keys[0].Nulls, true) {
			j.nullAware.anyNull.Store(true)
		}
	}
}

// rightRows is the last stage of the joins that output right rows by whether they matched.
func (j *join) rightRows() flow {
	want := j.kind == plan.RightSemiJoin
	return j.r.ranges(j.right.Len, j.r.taskRows(j.right.Len), func() func(lo, hi int) (*vector.Batch, error) {
		var rows []uint32
		var out pairer
		return func(lo, hi int) (*vector.Batch, error) {
			rows = vector.Room(rows, hi-lo)
			k := 0
			for row := lo; row < hi; row++ {
				rows[k] = uint32(row)
				k += b2i(j.matched[row].Load() == want)
			}
			return out.pair(j.output, nil, nil, j.right, rows[:k]), nil
		}
	})
}

// pairer makes batches of pairs of rows.
type pairer struct{ taker }

// pair returns the columns for leftRows[i] beside rightRows[i], or nil if there are no rows. A side
// that is nil is all NULL. If leftRows is nil, all the left rows pass through uncopied.
func (p *pairer) pair(columns []joinColumn, left *vector.Batch, leftRows []uint32, right *table, rightRows []uint32) *vector.Batch {
	n := max(len(leftRows), len(rightRows))
	if left != nil && leftRows == nil {
		n = left.Len
	}
	if n == 0 {
		return nil
	}
	p.start(len(columns), n)
	for i, c := range columns {
		switch {
		case c.side == leftSide && left != nil && leftRows == nil:
			p.out.Cols[i] = left.Cols[c.position]
		case c.side == leftSide && left != nil:
			p.vectors[i].Take(left.Cols[c.position], leftRows)
		case c.side == rightSide && right != nil:
			p.vectors[i].Pick(right.Cols[c.position], rightRows)
		case c.side != markColumn:
			p.vectors[i].Fill(c.typ, types.Null, n)
		}
	}
	return &p.out
}
