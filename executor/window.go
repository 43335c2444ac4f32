package executor

import (
	"slices"

	"github.com/winnowdb/winnow/executor/spill"
	"github.com/winnowdb/winnow/executor/window"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// windowInputs lists the expressions that a Window holds for each row, each once.
type windowInputs struct {
	exprs  []*expr.Expr
	byHash map[uint64]int
}

func (w *windowInputs) add(exprs ...*expr.Expr) []int {
	places := make([]int, len(exprs))
	if w.byHash == nil {
		w.byHash = map[uint64]int{}
	}
	for i, e := range exprs {
		hash := e.Hash()
		place, ok := w.byHash[hash]
		if !ok || !w.exprs[place].Equal(e) || e.Volatile() {
			place, w.exprs = len(w.exprs), append(w.exprs, e)
			w.byHash[hash] = place
		}
		places[i] = place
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
	rows, err := w.over(r.evaluate(n.Input, inputs.exprs), r.newSortedRuns(n, typesOf(inputs.exprs), keys, keyAt))
	return rows.arrange(have, cols), err
}

// over returns the passed columns and the calls' results.
func (w *windowing) over(input flow, runs *sortedRuns) (_ flow, err error) {
	var t *table
	var next func() (*vector.Batch, error)
	if len(runs.keys) == 0 { // A merge on no keys would lose the input's order.
		var pieces []piece
		var blocks []spill.Block
		if pieces, blocks, err = runs.collect(input); len(blocks) > 0 {
			next = w.r.inOrder(runs.read(blocks), 1).next
		} else if err == nil {
			t, err = w.r.assemble(pieces, runs.colTypes)
		}
	} else if t, err = w.r.collectOr(input, runs.colTypes, runs.add); t == nil && err == nil {
		next, err = runs.merged()
	}
	switch {
	case err != nil:
		return nil, err
	case t == nil:
		return w.byChunk(next, runs.colTypes).then(runs.close), nil
	}
	order, err := w.r.sorted(sortKeys(runs.keys, &t.Batch, runs.keyAt), t.Len)
	if err != nil || t.Len == 0 {
		return emptyFlow, err
	}
	if err := t.resize(t.size + 4*int64(t.Len)); err != nil {
		return nil, err
	}
	rows, err := w.inMemory(t, order)
	return rows.then(t.release), err
}

// inMemory leaves the rows where they are, and gathers each page when it is wanted.
func (w *windowing) inMemory(t *table, order []uint32) (flow, error) {
	var starts []int
	for at, rows := 0, w.r.rowsWithin(&t.Batch, batchBytes); at < t.Len; at += rows {
		starts = append(starts, at)
	}
	starts = append(starts, t.Len)
	paged := func(cols []*vector.Vector, take func(into, from *vector.Vector, rows []uint32)) (columns []window.Column) {
		for _, v := range cols {
			columns = append(columns, window.Column{Type: v.Type, Nullable: v.Nulls != nil, Load: func(page int, into *vector.Vector) error {
				take(into, v, order[starts[page]:starts[page+1]])
				return nil
			}})
		}
		return columns
	}
	// Strings that only pass through are not gathered, since a filter on the results may drop most rows.
	return w.compute(starts, paged(t.Cols, (*vector.Vector).Take), paged(columnsAt(&t.Batch, w.passed), (*vector.Vector).Pick))
}

// windowRowsPerTask is less than rowsPerTask, since a row of a window is more work than most.
const windowRowsPerTask = rowsPerTask / 4

// compute returns the passed columns and the calls' results for the sorted pages of whole partitions.
func (w *windowing) compute(starts []int, columns, passed []window.Column) (flow, error) {
	r, pages := w.r, len(starts)-1
	taskPages := max(pages*windowRowsPerTask/starts[pages], 1)
	account := r.account.Part()
	r.onClose(account.Close)
	rows, err := window.NewRows(window.Input{
		Env: r.Env, Account: account, Starts: starts,
		Partition: elementsAt(columns, w.partitionAt), Order: elementsAt(columns, w.orderAt), Keys: w.node.Order,
		EachPages: func(work func(first, end int) error) error {
			return r.parallel((pages+taskPages-1)/taskPages, func(_, task int) error {
				return work(task*taskPages, min((task+1)*taskPages, pages))
			})
		},
	})
	if err != nil {
		return nil, err
	}
	var makers []func() (window.Calculator, error)
	for _, c := range passed {
		makers = append(makers, c.Pass)
	}
	for i, call := range w.node.Calls {
		maker, err := r.prepareCall(rows, call, elementsAt(columns, w.callAt[i]))
		if err != nil {
			return nil, err
		}
		makers = append(makers, maker)
	}
	return r.rangesOf(1, pages, taskPages, func() func(page, _ int) (*vector.Batch, error) {
		calculators, out := make([]window.Calculator, len(makers)), &vector.Batch{Cols: make([]*vector.Vector, len(makers))}
		return func(page, _ int) (_ *vector.Batch, err error) {
			out.Len = starts[page+1] - starts[page]
			for i := 0; i < len(makers) && err == nil; i++ {
				if calculators[i] == nil {
					calculators[i], err = makers[i]()
				}
				if err == nil {
					out.Cols[i], err = calculators[i](page)
				}
			}
			if err != nil {
				return nil, err
			}
			return out, nil
		}
	}).then(account.Close), nil
}

func (r *run) prepareCall(rows *window.Rows, call plan.WindowCall, inputs []window.Column) (func() (window.Calculator, error), error) {
	c := window.Call{Func: call.Func, Result: r.meta.Column(call.Col).Type, Args: inputs[:len(call.Args)], Frame: call.Frame}
	if call.Filter != nil {
		c.Filter = &inputs[len(call.Args)]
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
	return rows.Prepare(c)
}
