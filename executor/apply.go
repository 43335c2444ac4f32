package executor

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// lateral runs the right side of an Apply for one left row at a time.
type lateral struct {
	r         *run
	node      *plan.Apply
	rightCols []expr.ColID
	cond      *expr.Filter

	inner   *run
	rows    *stream
	left    *vector.Batch
	row     uint32
	matched bool

	repeats    []uint32
	pairs      vector.Batch
	beside, to taker
}

func (r *run) apply(n *plan.Apply, cols []expr.ColID) flow {
	args, cond := r.bindAll(n.Args), r.bind(expr.And(n.Conds...))
	needed := withInputs(cols, append(args, cond)...)
	left, right := offeredBy(n.Left, needed), offeredBy(n.Right, needed)
	both := slices.Concat(left, right)
	return r.expand(r.open(n.Left, left), left, args, r.meta.Types(right), func() (_ expander, err error) {
		l := &lateral{r: r, node: n, rightCols: right}
		if len(n.Conds) > 0 {
			l.cond, err = expr.NewFilter(cond, r.scope(both))
		}
		return l, err
	}).arrange(both, cols)
}

func (l *lateral) start(args []types.Value, in *vector.Batch, row int) error {
	l.close()
	l.inner = l.r.child(1, l.node.Params, args)
	l.rows = l.inner.inOrder(l.inner.open(l.node.Right, l.rightCols), 1)
	l.left, l.row, l.matched = in, uint32(row), false
	return nil
}

func (l *lateral) more() (*vector.Batch, error) {
	for {
		b, err := l.rows.next()
		switch {
		case err != nil:
			return nil, err
		case b == nil && (l.matched || l.node.Kind != plan.LeftJoin):
			return nil, nil
		case b == nil:
			l.to.start(len(l.rightCols), 1)
			for i, t := range l.r.meta.Types(l.rightCols) {
				l.to.vectors[i].Fill(t, types.Null, 1)
			}
			b = &l.to.out
		case l.cond != nil:
			if b, err = l.filter(b); err != nil {
				return nil, err
			}
		}
		if b != nil {
			l.matched = true
			return b, nil
		}
	}
}

func (l *lateral) filter(right *vector.Batch) (*vector.Batch, error) {
	l.repeats = vector.Room(l.repeats, right.Len)
	for i := range l.repeats {
		l.repeats[i] = l.row
	}
	l.pairs.Len = right.Len
	l.pairs.Cols = append(append(l.pairs.Cols[:0], l.beside.take(l.left.Cols, l.repeats).Cols...), right.Cols...)
	passed, err := l.cond.Select(&l.pairs)
	return l.to.keep(right, passed), err
}

func (l *lateral) close() {
	if l.inner != nil {
		l.inner.close()
	}
}
