package executor

import (
	"slices"

	"github.com/winnowdb/winnow/executor/sorter"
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

func (r *run) window(n *plan.Window, cols []expr.ColID) (flow, error) {
	var inputs windowInputs
	have := offeredBy(n.Input, expr.SetOf(cols...))
	passed := inputs.add(r.refs(have)...)
	partitionAt, orderAt := inputs.add(r.refs(n.Partition)...), inputs.add(r.refs(sortColumns(n.Order))...)
	callAt := make([][]int, len(n.Calls))
	for i, call := range n.Calls {
		callAt[i], have = inputs.add(r.callInputs(call)...), append(have, call.Col)
	}
	t, err := r.collect(r.evaluate(n.Input, inputs.exprs), typesOf(inputs.exprs))
	if err != nil {
		return nil, err
	}
	var keys []sorter.Key
	for _, v := range columnsAt(&t.Batch, partitionAt) {
		keys = append(keys, sorter.Key{Column: v})
	}
	order, err := r.sorted(append(keys, sortKeys(n.Order, &t.Batch, orderAt)...), t.Len)
	if err != nil || t.Len == 0 {
		return emptyFlow, err
	}
	if err := t.resize(t.size + int64(t.Len)*int64(8+window.BytesPerRow*len(n.Calls))); err != nil {
		return nil, err
	}
	for i, v := range t.Cols {
		t.Cols[i] = new(vector.Vector)
		t.Cols[i].Take(v, order)
	}
	rows := window.NewRows(r.Env, t.Len, columnsAt(&t.Batch, partitionAt), columnsAt(&t.Batch, orderAt), n.Order)
	results := make([]*vector.Vector, len(n.Calls))
	err = r.parallel(len(n.Calls), func(_, i int) (err error) {
		if results[i], err = r.windowCall(rows, n.Calls[i], columnsAt(&t.Batch, callAt[i])); err != nil {
			return err
		}
		return r.account.Reserve(int64(len(results[i].Data)))
	})
	output := append(columnsAt(&t.Batch, passed), results...)
	return r.emit(output, t.Len, t.Len).arrange(have, cols).then(t.release), err
}

func (r *run) windowCall(rows *window.Rows, call plan.WindowCall, inputs []*vector.Vector) (_ *vector.Vector, err error) {
	c := window.Call{Func: call.Func, Result: r.meta.Column(call.Col).Type, Args: inputs[:len(call.Args)], Frame: call.Frame}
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
