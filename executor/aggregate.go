package executor

import (
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// aggregation groups one input by one or more sets of keys. Each worker
// fills a grouper of its own for each set, and those are merged at the end.
type aggregation struct {
	r     *run
	node  plan.Node
	keys  []expr.ColID
	sets  [][]int
	calls []aggregateCall
	input []expr.ColID
	// exprs is the keys and then the inputs of the calls that have no filter.
	exprs []*expr.Expr

	// size is what all the groupers hold. Once that is too much, a worker adds no more groups,
	// and sends the rows of others to their set's overflow, which has been partitioned depth times.
	size     *atomic.Int64
	overflow []*partitions
	depth    int
	// known, if not nil, holds what was found without reading.
	known *grouper
}

type aggregateCall struct {
	plan.AggregateCall
	typ types.Type
	// inputs is the arguments and then the columns of Order.
	inputs []*expr.Expr
	// first is where the inputs begin in exprs, if there is no filter.
	first int
}

// staged reports whether the call's rows must all be seen before any is added.
func (c *aggregateCall) staged() bool { return c.Distinct || len(c.Order) > 0 }

func (c *aggregateCall) newAccumulator(env function.Env) function.Accumulator {
	acc := c.Func.NewAccumulator(env, typesOf(c.Args), c.typ)
	if directed, ok := acc.(function.Directed); ok {
		keys := make([]function.SortKey, len(c.Order))
		for i, key := range c.Order {
			keys[i] = function.SortKey{Descending: key.Desc, NullsFirst: key.NullsFirst}
		}
		directed.SetOrder(keys)
	}
	return acc
}

func (r *run) aggregate(n *plan.Aggregate, cols []expr.ColID) (flow, error) {
	all := make([]int, len(n.Keys))
	for i := range all {
		all[i] = i
	}
	a := r.newAggregation(n, n.Keys, [][]int{all}, n.Calls)
	var flows []flow
	var err error
	if scan, ok := n.Input.(*plan.Scan); ok && n.FromZones {
		flows, err = a.overZones(scan)
	} else {
		flows, err = a.over(n.Input)
	}
	if err != nil {
		return nil, err
	}
	return flows[0].arrange(n.Output(), cols), nil
}

func (r *run) groupingSets(n *plan.GroupingSets, cols []expr.ColID) (flow, error) {
	flows, err := r.newAggregation(n, n.Keys, n.Sets, n.Calls).over(n.Input)
	if err != nil {
		return nil, err
	}
	output := n.Output()
	callCols := output[len(n.Cols)+1:]
	for s, set := range n.Sets {
		var have []expr.ColID
		for _, k := range set {
			have = append(have, n.Cols[k])
		}
		have = append(have, callCols...)
		exprs := r.refs(cols)
		for i, id := range cols {
			if id == n.SetIndex {
				exprs[i] = expr.Const(exprs[i].Type, types.IntValue(int64(s)))
			} else if !slices.Contains(have, id) {
				exprs[i] = expr.Const(exprs[i].Type, types.Null)
			}
		}
		flows[s] = r.compute(flows[s], have, exprs)
	}
	return concat(flows...), nil
}

func (a *aggregation) over(input plan.Node) ([]flow, error) { return a.group(a.r.open(input, a.input)) }

// group returns, for each set, the flow of its keys and then the calls' results.
func (a *aggregation) group(input flow) ([]flow, error) {
	a.size, a.overflow = new(atomic.Int64), make([]*partitions, len(a.sets))
	for s, set := range a.sets {
		a.overflow[s] = a.newOverflow(set)
	}
	workers := make([]*aggregateWorker, a.r.threads)
	err := a.r.drain(input, func(worker, _ int, b *vector.Batch) (err error) {
		if workers[worker] == nil {
			if workers[worker], err = a.newWorker(); err != nil {
				return err
			}
			for _, set := range a.sets {
				workers[worker].groupers = append(workers[worker].groupers, a.newGrouper(set))
			}
		}
		return workers[worker].absorb(worker, b)
	})
	if err != nil {
		return nil, err
	}
	flows := make([]flow, len(a.sets))
	for s, set := range a.sets {
		var groupers []*grouper
		for _, w := range workers {
			if w != nil {
				groupers = append(groupers, w.groupers[s])
			}
		}
		if a.known != nil {
			groupers = append(groupers, a.known)
		} else if groupers == nil {
			groupers = append(groupers, a.newGrouper(set))
		}
		if flows[s], err = a.finish(groupers, a.overflow[s]); err != nil {
			return nil, err
		}
	}
	return flows, nil
}

func (r *run) newAggregation(n plan.Node, keys []expr.ColID, sets [][]int, calls []plan.AggregateCall) *aggregation {
	a := &aggregation{r: r, node: n, keys: keys, sets: sets, exprs: r.refs(keys)}
	read := expr.SetOf(keys...)
	for _, call := range calls {
		c := aggregateCall{AggregateCall: call, typ: r.meta.Column(call.Col).Type, first: len(a.exprs)}
		c.inputs = append(r.bindAll(call.Args), r.refs(sortColumns(call.Order))...)
		read = read.Union(withInputs(nil, c.inputs...))
		if call.Filter == nil {
			a.exprs = append(a.exprs, c.inputs...)
		} else {
			c.Filter = r.bind(call.Filter)
			c.Filter.AddColumns(&read)
		}
		a.calls = append(a.calls, c)
	}
	a.input = listOf(read)
	return a
}

// aggregateWorker evaluates each call's inputs once, for all the sets.
type aggregateWorker struct {
	*aggregation
	groupers   []*grouper
	projection *expr.Projection
	feeds      []callFeed

	cutter cutter
	cut    func(*cutter) *vector.Batch

	full         bool
	known, rest  taker
	found, other []uint32
}

// callFeed prepares the rows of one call.
type callFeed struct {
	filter        *expr.Filter
	projection    *expr.Projection
	flat, present taker
	kept          []uint32
}

func (a *aggregation) newWorker() (_ *aggregateWorker, err error) {
	w := &aggregateWorker{aggregation: a, feeds: make([]callFeed, len(a.calls))}
	scope := a.r.scope(a.input)
	for i, call := range a.calls {
		if call.Filter == nil {
			continue
		}
		if w.feeds[i].filter, err = expr.NewFilter(call.Filter, scope); err != nil {
			return nil, err
		}
		if w.feeds[i].projection, err = expr.NewProjection(call.inputs, scope); err != nil {
			return nil, err
		}
	}
	w.projection, err = expr.NewProjection(a.exprs, scope)
	w.cut = paced(w.projection.Made())
	return w, err
}

func (w *aggregateWorker) absorb(worker int, b *vector.Batch) error {
	if !w.full {
		err := w.add(b, w.groupers)
		w.full = w.r.pressed(w.size.Load())
		return err
	}
	for s, g := range w.groupers {
		rest, err := w.addKnown(b, g)
		if rest != nil {
			err = w.overflow[s].add(worker, rest)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add aggregates all of b's rows in each of the groupers.
func (w *aggregateWorker) add(b *vector.Batch, groupers []*grouper) (err error) {
	for w.cutter.left = b; w.cutter.left != nil && err == nil; {
		err = w.addSlice(w.cut(&w.cutter), groupers)
	}
	return err
}

func (w *aggregateWorker) addSlice(b *vector.Batch, groupers []*grouper) error {
	values, err := w.projection.Eval(b, nil)
	if err != nil {
		return err
	}
	for _, g := range groupers {
		g.assign(values)
	}
	for i := range w.calls {
		inputs, rows, err := w.feeds[i].prepare(&w.calls[i], b, values)
		if err != nil {
			return err
		}
		if rows != nil && len(rows) == 0 {
			continue
		}
		for _, g := range groupers {
			if err := g.update(i, inputs, rows, b.Len); err != nil {
				return err
			}
		}
	}
	for _, g := range groupers {
		if err := g.reserve(); err != nil {
			return err
		}
	}
	return nil
}

// prepare returns a call's flat inputs on the rows of b that it takes, and those rows, or nil for all.
func (f *callFeed) prepare(call *aggregateCall, b, values *vector.Batch) (inputs []*vector.Vector, rows []uint32, err error) {
	if f.filter == nil {
		inputs = values.Cols[call.first : call.first+len(call.inputs)]
	} else {
		if rows, err = f.filter.Select(b); len(rows) == 0 {
			return nil, []uint32{}, err
		}
		if values, err = f.projection.Eval(b, rows); err != nil {
			return nil, nil, err
		}
		inputs = values.Cols
	}
	args := inputs[call.Func.Direct:len(call.Args)]
	if call.Func.Strict && slices.ContainsFunc(args, func(v *vector.Vector) bool { return v.Nulls != nil }) {
		f.kept = vector.Sequence(f.kept, 0, values.Len)
		for _, v := range args {
			f.kept = vector.DropNulls(f.kept, v.Nulls)
		}
		if len(f.kept) == 0 {
			return nil, f.kept, nil
		}
		inputs = f.present.take(inputs, f.kept).Cols
		for _, v := range inputs[call.Func.Direct:len(call.Args)] {
			v.Nulls = nil
		}
		if rows != nil {
			vector.Gather(f.kept, rows, f.kept)
		}
		rows = f.kept
	}
	if call.staged() {
		return inputs, rows, nil
	}
	return f.flat.flatten(inputs), rows, nil
}
