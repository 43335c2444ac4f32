package executor

import (
	"slices"

	"github.com/winnowdb/winnow/executor/window"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// windowInputs lists the expressions that a Window holds for each row, each once.
type windowInputs struct{ exprs []*expr.Expr }

func (w *windowInputs) add(exprs ...*expr.Expr) []int {
	places := make([]int, len(exprs))
	for i, e := range exprs {
		if places[i] = slices.IndexFunc(w.exprs, e.Equal); places[i] < 0 || e.Volatile() {
			places[i], w.exprs = len(w.exprs), append(w.exprs, e)
		}
	}
	return places
}

// callInputs returns a call's arguments, evaluated only on the rows that its filter takes, and then that filter.
func (r *run) callInputs(call plan.WindowCall) []*expr.Expr {
	inputs := r.bindAll(call.Args)
	if call.Filter == nil {
		return inputs
	}
	filter := r.bind(call.Filter)
	for i, arg := range inputs {
		if arg.CanFail() {
			inputs[i] = &expr.Expr{Op: expr.OpCase, Type: arg.Type, Args: []*expr.Expr{filter, arg, expr.Const(arg.Type, types.Null)}}
		}
	}
	return append(inputs, filter)
}

// windowing says where in its rows a Window finds each thing.
type windowing struct {
	r                            *run
	node                         *plan.Window
	passed, partitionAt, orderAt []int
	callAt                       [][]int
}

func (r *run) window(n *plan.Window, cols []expr.ColID) (flow, error) {
	var inputs windowInputs
	have := offeredBy(n.Input, expr.SetOf(cols...))
	w := &windowing{r: r, node: n, passed: inputs.add(r.refs(have)...)}
	w.partitionAt, w.orderAt = inputs.add(r.refs(n.Partition)...), inputs.add(r.refs(sortColumns(n.Order))...)
	for _, call := range n.Calls {
		w.callAt, have = append(w.callAt, inputs.add(r.callInputs(call)...)), append(have, call.Col)
	}
	keys, keyAt := append(make([]plan.SortKey, len(n.Partition)), n.Order...), slices.Concat(w.partitionAt, w.orderAt)
	runs := r.newSortedRuns(n, typesOf(inputs.exprs), keys, keyAt)
	spill := overflow(runs.add)
	if len(keys) == 0 {
		spill = nil // The one partition must fit anyway, and a merge on no keys would lose the input's order.
	}
	t, err := r.collectOr(r.evaluate(n.Input, inputs.exprs), runs.colTypes, spill)
	if err != nil {
		return nil, err
	}
	if t == nil {
		next, err := runs.merged()
		return w.byChunk(next, runs.colTypes).arrange(have, cols).then(runs.close), err
	}
	order, err := r.sorted(sortKeys(keys, &t.Batch, keyAt), t.Len)
	if err != nil || t.Len == 0 {
		return emptyFlow, err
	}
	for i, v := range t.Cols {
		if err := r.check(); err != nil {
			return nil, err
		}
		t.Cols[i] = new(vector.Vector)
		t.Cols[i].Take(v, order)
	}
	f, err := w.compute(t)
	return f.arrange(have, cols), err
}

// byChunk computes the window over sorted rows a few whole partitions at a time. Each partition must fit in memory.
func (w *windowing) byChunk(next func() (*vector.Batch, error), colTypes []types.Type) flow {
	var boundaries runFinder
	var view taker
	var rest *vector.Batch
	return chain(func() (flow, error) {
		t := &table{Batch: *newBatch(colTypes), hold: w.r.hold()}
		if rest != nil {
			appendRows(&t.Batch, rest.Cols, nil, rest.Len)
		}
		for rest = nil; rest == nil; {
			b, err := next()
			if err != nil {
				return nil, err
			} else if b == nil {
				break
			}
			end := b.Len
			if len(w.partitionAt) > 0 {
				starts := boundaries.starts(columnsAt(b, w.partitionAt))
				if len(starts) > 0 && t.Len >= rowsPerTask/vector.BatchRows*w.r.BatchRows {
					end = int(starts[0])
					rest = cloneBatch(view.slice(b.Cols, end, b.Len))
				}
			}
			appendRows(&t.Batch, view.slice(b.Cols, 0, end).Cols, nil, end)
			if err := t.resize(batchSize(&t.Batch)); err != nil {
				return nil, err
			}
		}
		if t.Len == 0 {
			return nil, nil
		}
		return w.compute(t)
	})
}

// compute returns the passed columns and the calls' results for the sorted rows of whole partitions.
func (w *windowing) compute(t *table) (flow, error) {
	r, calls := w.r, w.node.Calls
	if err := t.resize(t.size + int64(t.Len)*int64(8+window.BytesPerRow*len(calls))); err != nil {
		return nil, err
	}
	rows, err := window.NewRows(r.Env, t.Len, columnsAt(&t.Batch, w.partitionAt), columnsAt(&t.Batch, w.orderAt), w.node.Order)
	if err != nil {
		return nil, err
	}
	results, grown := make([]*vector.Vector, len(calls)), make([]hold, len(calls))
	err = r.parallel(len(calls), func(_, i int) (err error) {
		grown[i] = r.hold()
		results[i], err = r.windowCall(rows, calls[i], columnsAt(&t.Batch, w.callAt[i]), &grown[i])
		return err
	})
	for _, h := range grown {
		t.size += h.size
	}
	return r.emit(append(columnsAt(&t.Batch, w.passed), results...), t.Len, t.Len).then(t.release), err
}

func (r *run) windowCall(rows *window.Rows, call plan.WindowCall, inputs []*vector.Vector, grown *hold) (_ *vector.Vector, err error) {
	c := window.Call{Func: call.Func, Result: r.meta.Column(call.Col).Type, Args: inputs[:len(call.Args)], Frame: call.Frame, Grow: grown.resize}
	if call.Filter != nil {
		c.Filter = inputs[len(call.Args)]
	}
	for _, bound := range []*plan.FrameBound{&c.Frame.Start, &c.Frame.End} {
		if bound.Offset != nil {
			value, err := r.scalar(bound.Offset)
			if err != nil {
				return nil, err
			}
			bound.Offset = expr.Const(bound.Offset.Type, value)
		}
	}
	return rows.Compute(c)
}
