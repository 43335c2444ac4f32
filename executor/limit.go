package executor

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
)

// rowCount evaluates a LIMIT or an OFFSET.
func (r *run) rowCount(e *expr.Expr, absent int64, code pgerror.Code, clause string) (int64, error) {
	if e == nil {
		return absent, nil
	}
	v, err := r.scalar(e)
	switch {
	case err != nil || v.Null:
		return absent, err
	case v.Word < 0:
		return 0, pgerror.New(code, "%s must not be negative", clause)
	}
	return v.Word, nil
}

func (r *run) limit(n *plan.Limit, cols []expr.ColID) (flow, error) {
	skip, err := r.rowCount(n.Offset, 0, pgerror.InvalidRowCountInOffset, "OFFSET")
	if err != nil {
		return nil, err
	}
	count, err := r.rowCount(n.Count, math.MaxInt64, pgerror.InvalidRowCountInLimit, "LIMIT")
	if err != nil || count == 0 {
		return emptyFlow, err
	}
	if count < math.MaxInt64 {
		r.noteLimit(n.Input)
	}
	input := slices.Concat(cols, n.Ties)
	in := r.inOrder(r.open(n.Input, input), 1)
	var out taker
	var runs runFinder
	done := false
	return serial(func() (*vector.Batch, error) {
		for !done {
			b, err := in.next()
			if b == nil {
				return nil, err
			}
			lo := int(min(skip, int64(b.Len)))
			hi := lo + int(min(count, int64(b.Len-lo)))
			skip, count = skip-int64(lo), count-int64(hi-lo)
			if done = count == 0; len(n.Ties) > 0 {
				starts := runs.starts(b.Cols[len(cols):])
				if done {
					at, _ := slices.BinarySearch(starts, uint32(hi))
					if hi, done = b.Len, at < len(starts); done {
						hi = int(starts[at])
					}
				}
			}
			if hi > lo {
				return out.slice(b.Cols[:len(cols)], lo, hi), nil
			}
		}
		in.close()
		return nil, nil
	}), nil
}

func (r *run) distinctOn(n *plan.DistinctOn, cols []expr.ColID) flow {
	in := r.inOrder(r.open(n.Input, slices.Concat(cols, n.Keys)), r.threads)
	var out taker
	var runs runFinder
	return serial(in.next).each(func() (step, error) {
		return func(b *vector.Batch) (*vector.Batch, error) {
			return out.take(b.Cols[:len(cols)], runs.starts(b.Cols[len(cols):])), nil
		}, nil
	})
}

// runFinder finds where the keys change in a series of batches.
type runFinder struct {
	last []*vector.Vector
	flat taker
	rows []uint32
}

// starts returns the rows whose keys, of which there is at least one, differ from those of the row before.
func (f *runFinder) starts(keys []*vector.Vector) []uint32 {
	keys, f.rows = f.flat.flatten(keys), f.rows[:0]
	if f.last == nil || !vector.SameRow(f.last, 0, keys, 0) {
		f.rows = append(f.rows, 0)
	}
	n := keys[0].Len
	for i := 1; i < n; i++ {
		if !vector.SameRow(keys, i-1, keys, i) {
			f.rows = append(f.rows, uint32(i))
		}
	}
	f.last = cloneBatch(new(taker).slice(keys, n-1, n)).Cols
	return f.rows
}
