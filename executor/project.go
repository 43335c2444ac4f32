package executor

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// evaluate returns a flow of the values of bound expressions over n's rows.
func (r *run) evaluate(n plan.Node, exprs []*expr.Expr) flow {
	if !slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return e.Op != expr.OpColumn }) {
		cols := make([]expr.ColID, len(exprs))
		for i, e := range exprs {
			cols[i] = e.Col
		}
		return r.open(n, cols)
	}
	input := listOf(withInputs(nil, exprs...))
	return r.compute(r.open(n, input), input, exprs)
}

// compute returns a flow of the values of bound expressions over f, whose columns are input.
func (r *run) compute(f flow, input []expr.ColID, exprs []*expr.Expr) flow {
	return f.wrap(func(in cursor) (cursor, error) {
		p, err := expr.NewProjection(exprs, r.scope(input))
		return pacedStep(in, p.Made(), func(b *vector.Batch) (*vector.Batch, error) { return p.Eval(b, nil) }), err
	})
}

func typesOf(exprs []*expr.Expr) []types.Type {
	ts := make([]types.Type, len(exprs))
	for i, e := range exprs {
		ts[i] = e.Type
	}
	return ts
}

// project computes the columns asked for, and those whose expressions may have effects.
func (r *run) project(n *plan.Project, cols []expr.ColID) flow {
	wanted := expr.SetOf(cols...)
	var have []expr.ColID
	var exprs []*expr.Expr
	for i, e := range n.Exprs {
		if wanted.Has(n.Cols[i]) || e.Volatile() {
			have, exprs = append(have, n.Cols[i]), append(exprs, r.bind(e))
		}
	}
	return r.evaluate(n.Input, exprs).arrange(have, cols)
}

func (r *run) filter(n *plan.Filter, cols []expr.ColID) flow {
	cond := r.bind(expr.And(n.Conds...))
	input := listOf(withInputs(cols, cond))
	from := positions(input, cols)
	return r.open(n.Input, input).wrap(func(in cursor) (cursor, error) {
		filter, err := expr.NewFilter(cond, r.scope(input))
		wanted := &vector.Batch{Cols: make([]*vector.Vector, len(cols))}
		var out taker
		return pacedStep(in, filter.Made(), func(b *vector.Batch) (*vector.Batch, error) {
			rows, err := filter.Select(b)
			if err != nil {
				return nil, err
			}
			wanted.Len = b.Len
			pickColumns(wanted.Cols, b.Cols, from)
			return out.keep(wanted, rows), nil
		}), err
	})
}

func (r *run) values(n *plan.Values) flow {
	colTypes := r.meta.Types(n.Cols)
	return r.ranges(len(n.Rows), len(n.Rows), func() func(lo, hi int) (*vector.Batch, error) {
		out := newBatch(colTypes)
		return func(lo, hi int) (*vector.Batch, error) {
			out.Len = hi - lo
			for c, v := range out.Cols {
				v.Reset(colTypes[c], out.Len)
			}
			for i, row := range n.Rows[lo:hi] {
				for c, e := range row {
					value, err := r.scalar(e)
					if err != nil {
						return nil, err
					}
					out.Cols[c].Set(i, value)
				}
			}
			for _, v := range out.Cols {
				v.Narrow()
			}
			return out, nil
		}
	})
}

// scalar evaluates an expression that reads no input.
func (r *run) scalar(e *expr.Expr) (types.Value, error) {
	if e = r.bind(e); !e.HasSubquery() {
		return expr.Fold(r.Env, e)
	}
	p, err := expr.NewProjection([]*expr.Expr{e}, r.scope(nil))
	if err != nil {
		return types.Null, err
	}
	b, err := p.Eval(&vector.Batch{Len: 1}, nil)
	if err != nil {
		return types.Null, err
	}
	return b.Cols[0].Value(0), nil
}

// rowValues returns one row of cols, in buf's memory.
func rowValues(buf []types.Value, cols []*vector.Vector, row int) []types.Value {
	buf = buf[:0]
	for _, v := range cols {
		buf = append(buf, v.Value(row))
	}
	return buf
}
