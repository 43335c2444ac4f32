package executor

import (
	"github.com/winnowdb/winnow/executor/hashtable"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

var errManyRows = pgerror.New(pgerror.CardinalityViolation, "more than one row returned by a subquery used as an expression")

// probe streams one worker's left rows past the built side.
type probe struct {
	cursor
	j      *join
	keys   *expr.Projection
	cond   *expr.Filter
	test   *expr.Projection
	prober hashtable.Prober
	merger merger

	// left is the batch being joined. Its rows with an equal key that remain to be paired
	// are in rows, with their keys in ids; the first has had done partners already.
	left      *vector.Batch
	rows, ids []uint32
	done      uint32
	task      int
	// found marks the left rows with a partner, and unknown those whose test was NULL for one.
	found, unknown []bool

	leftRows, rightRows, chosen []uint32
	open                        []openRow
	condInput, out              pairer
	mark, flat                  vector.Vector
}

// openRow is a left row whose partners from index.Rows[at] up to [end] are still to be tried.
type openRow struct{ row, at, end uint32 }

func (j *join) newLeftKeys() (*expr.Projection, error) {
	keys := make([]*expr.Expr, len(j.keys))
	for i, key := range j.keys {
		keys[i] = key.Left
	}
	return expr.NewProjection(keys, j.r.scope(j.leftCols))
}

func (j *join) newProbe(in cursor) (_ cursor, err error) {
	p := &probe{cursor: in, j: j}
	p.keys, err = j.newLeftKeys()
	if err == nil && j.cond != nil {
		p.cond, err = expr.NewFilter(j.cond, j.r.scope(j.condCols))
	}
	if err == nil && j.test != nil {
		p.test, err = expr.NewProjection([]*expr.Expr{j.test}, j.r.scope(j.condCols))
	}
	return p, err
}

func (p *probe) seek(task int) error {
	p.left, p.task = nil, task
	return p.cursor.seek(task)
}

func (p *probe) next() (b *vector.Batch, err error) {
	for b == nil && err == nil {
		switch {
		case p.left == nil:
			if p.left, err = p.cursor.next(); p.left == nil {
				return nil, err
			}
			err = p.lookUp()
		case len(p.rows) > 0:
			if err = p.j.r.check(); err == nil {
				b, err = p.advance()
			}
		default:
			b, p.left = p.finish(), nil
		}
	}
	return b, err
}

func (p *probe) lookUp() error {
	n := p.left.Len
	if c := p.j.carried; c != nil {
		p.found, p.unknown = c.found[p.task], c.unknown[p.task]
	} else {
		p.found, p.unknown = vector.Resize(p.found, n), vector.Resize(p.unknown, n)
		clear(p.found)
		clear(p.unknown)
	}
	p.rows, p.done = nil, 0
	facts := p.j.nullAware
	if p.j.right.Len == 0 && (facts == nil || !facts.anyRow.Load()) {
		return nil
	}
	keys, err := p.keys.Eval(p.left, nil)
	if err != nil {
		return err
	}
	if facts != nil {
		anyNull := facts.anyNull.Load()
		for i := range p.unknown {
			p.unknown[i] = anyNull || keys.Cols[0].IsNull(i)
		}
	}
	if p.j.node.Merged {
		p.rows, p.ids, err = p.merger.merge(p.j, keys.Cols)
		return err
	}
	p.rows, p.ids = p.j.index.Probe(keys.Cols, n, &p.prober)
	return nil
}

// advance does some of the pairing that remains, and returns the rows that it yields, if any.
func (p *probe) advance() (*vector.Batch, error) {
	j := p.j
	switch {
	case j.kind == plan.SemiJoin || j.kind == plan.AntiJoin || j.kind == plan.MarkJoin:
		return nil, p.findAny()
	case (j.kind == plan.RightSemiJoin || j.kind == plan.RightAntiJoin) && p.cond == nil:
		p.markKeys()
		return nil, nil
	}
	p.nextPairs()
	if err := p.filterPairs(); err != nil {
		return nil, err
	}
	if j.matched != nil {
		for _, row := range p.rightRows {
			if !j.matched[row].Load() {
				j.matched[row].Store(true)
			}
		}
	}
	switch j.kind {
	case plan.RightSemiJoin, plan.RightAntiJoin:
		return nil, nil
	case plan.LeftJoin, plan.FullJoin, plan.SingleJoin:
		for _, row := range p.leftRows {
			if j.kind == plan.SingleJoin && p.found[row] {
				return nil, errManyRows
			}
			p.found[row] = true
		}
	}
	return p.pairs(&p.out, j.output), nil
}

// pairs returns some columns of the present pairs, or nil if there are none.
func (p *probe) pairs(out *pairer, columns []joinColumn) *vector.Batch {
	leftRows := p.leftRows
	if len(leftRows) == 0 {
		return nil
	}
	if p.j.index.Starts == nil && len(leftRows) == p.left.Len {
		leftRows = nil
	}
	return out.pair(columns, p.left, leftRows, p.j.right, p.rightRows)
}

// nextPairs moves up to a batch of pairs with equal keys to leftRows and rightRows.
func (p *probe) nextPairs() {
	x := p.j.index
	if x.Starts == nil {
		p.leftRows, p.rightRows = append(p.leftRows[:0], p.rows...), vector.Room(p.rightRows, len(p.ids))
		vector.Gather(p.rightRows, x.Rows, p.ids)
		p.rows = nil
		return
	}
	limit := p.j.r.BatchRows
	left, right := vector.Room(p.leftRows, limit), vector.Room(p.rightRows, limit)
	k, i, done := 0, 0, p.done
	for ; i < len(p.rows) && k < limit; i++ {
		partners := x.Rows[x.Starts[p.ids[i]]+done : x.Starts[p.ids[i]+1]]
		taken := min(len(partners), limit-k)
		for _, partner := range partners[:taken] {
			left[k], right[k] = p.rows[i], partner
			k++
		}
		if taken < len(partners) {
			done += uint32(taken)
			break
		}
		done = 0
	}
	p.rows, p.ids, p.done = p.rows[i:], p.ids[i:], done
	p.leftRows, p.rightRows = left[:k], right[:k]
}

// filterPairs keeps the pairs that meet the condition.
func (p *probe) filterPairs() error {
	if p.cond == nil || len(p.leftRows) == 0 {
		return nil
	}
	passed, err := p.cond.Select(p.pairs(&p.condInput, p.j.condInput))
	if err != nil {
		return err
	}
	vector.Gather(p.leftRows, p.leftRows, passed) // In place is safe: passed[i] >= i.
	vector.Gather(p.rightRows, p.rightRows, passed)
	p.leftRows, p.rightRows = p.leftRows[:len(passed)], p.rightRows[:len(passed)]
	return nil
}

// partners returns the range of index.Rows that has the key.
func (p *probe) partners(id uint32) (at, end uint32) {
	if starts := p.j.index.Starts; starts != nil {
		return starts[id], starts[id+1]
	}
	return id, id + 1
}

// markKeys marks the right rows of each key found, unless that has been done.
func (p *probe) markKeys() {
	rows, matched := p.j.index.Rows, p.j.matched
	for _, id := range p.ids {
		if at, end := p.partners(id); at < end && !matched[rows[at]].Load() {
			for _, row := range rows[at:end] {
				matched[row].Store(true)
			}
		}
	}
	p.rows = nil
}

// findAny settles which left rows have a partner. Each round tries a few more
// for every row that has none yet, so a row stops costing once it has one.
func (p *probe) findAny() error {
	rows := p.rows
	p.rows = nil
	if p.cond == nil && p.test == nil {
		for _, row := range rows {
			p.found[row] = true
		}
		return nil
	}
	p.open = p.open[:0]
	for i, row := range rows {
		at, end := p.partners(p.ids[i])
		p.open = append(p.open, openRow{row, at, end})
	}
	for len(p.open) > 0 {
		share := uint32(max(p.j.r.BatchRows/len(p.open), 1))
		p.leftRows, p.rightRows = p.leftRows[:0], p.rightRows[:0]
		for i := range p.open {
			o := &p.open[i]
			for stop := min(o.at+share, o.end); o.at < stop; o.at++ {
				p.leftRows, p.rightRows = append(p.leftRows, o.row), append(p.rightRows, p.j.index.Rows[o.at])
			}
		}
		if err := p.testPairs(); err != nil {
			return err
		}
		k := 0
		for _, o := range p.open {
			p.open[k] = o
			k += b2i(o.at < o.end) &^ b2i(p.found[o.row])
		}
		p.open = p.open[:k]
	}
	return nil
}

func (p *probe) testPairs() error {
	if err := p.j.r.check(); err != nil {
		return err
	}
	if err := p.filterPairs(); err != nil || len(p.leftRows) == 0 {
		return err
	}
	if p.test == nil {
		for _, row := range p.leftRows {
			p.found[row] = true
		}
		return nil
	}
	b, err := p.test.Eval(p.pairs(&p.condInput, p.j.condInput), nil)
	if err != nil {
		return err
	}
	v := b.Cols[0].Flat(&p.flat)
	for i, row := range p.leftRows {
		if v.IsNull(i) {
			p.unknown[row] = true
		} else if v.Words[i] != 0 {
			p.found[row] = true
		}
	}
	return nil
}

// finish returns the rows that the left batch yields once all its pairs are known, if any.
func (p *probe) finish() *vector.Batch {
	if p.j.carried != nil && !p.j.carried.last {
		return nil
	}
	switch p.j.kind {
	case plan.MarkJoin:
		return p.withMarks()
	case plan.SemiJoin, plan.AntiJoin, plan.LeftJoin, plan.FullJoin, plan.SingleJoin:
		p.chosen = vector.SelectBools(p.chosen, p.found, p.j.kind == plan.SemiJoin)
		if len(p.chosen) == p.left.Len {
			return p.out.pair(p.j.output, p.left, nil, nil, nil)
		}
		return p.out.pair(p.j.output, p.left, p.chosen, nil, nil)
	}
	return nil
}

func (p *probe) withMarks() *vector.Batch {
	p.mark.Reset(types.Bool, p.left.Len)
	nulls := p.mark.MakeNulls()
	for i, found := range p.found {
		p.mark.Words[i], nulls[i] = int64(b2i(found)), p.unknown[i] && !found
	}
	p.mark.DropUnusedNulls()
	b := p.out.pair(p.j.output, p.left, nil, nil, nil)
	for i, c := range p.j.output {
		if c.side == markColumn {
			b.Cols[i] = &p.mark
		}
	}
	return b
}
