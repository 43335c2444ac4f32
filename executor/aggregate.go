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
	// exprs is the keys and then the inputs of the calls that have no filter and are not byArm.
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
	// first is where the inputs begin in exprs, if they are there.
	first int
}

// staged reports whether the call's rows must all be seen before any is added.
func (c *aggregateCall) staged() bool { return c.Distinct || len(c.Order) > 0 }

// orderless reports whether the result is the same to the last digit, in whatever order the rows are added.
func (c *aggregateCall) orderless() bool {
	if c.staged() {
		return false
	}
	switch c.Func.Name {
	case "count":
		return true
	case "min", "max":
		return c.Args[0].Type.EqualIsSame()
	case "sum", "avg":
		return c.typ.Layout() == types.LayoutInt || c.typ.Layout() == types.LayoutNumeric
	}
	return false
}

// needsOrder reports whether the call must get its rows in the order of the input, as it would in PostgreSQL.
func (c *aggregateCall) needsOrder() bool { return c.Func.Lists && !c.staged() }

// byArm reports whether the call takes the values of its CASE or COALESCE an arm at a time.
func (c *aggregateCall) byArm() bool {
	return c.Filter == nil && len(c.Args) == 1 && c.Func.Strict && c.orderless() && expr.HasArms(c.inputs[0])
}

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

func (a *aggregation) over(input plan.Node) ([]flow, error) {
	return a.group(a.ordered(a.r.open(input, a.input)))
}

// ordered makes the input one task, if some call needs that. Its rows are still computed in parallel.
func (a *aggregation) ordered(input flow) flow {
	for i := range a.calls {
		if a.calls[i].needsOrder() {
			return serial(a.r.inOrder(input, a.r.threads).next)
		}
	}
	return input
}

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
			workers[worker].addGroupers()
		}
		return workers[worker].absorb(worker, b)
	})
	workers = slices.DeleteFunc(workers, func(w *aggregateWorker) bool { return w == nil })
	if err == nil && len(a.sets) > 1 {
		err = a.r.parallel(len(workers), func(_, i int) error { return workers[i].derive() })
	}
	if err != nil {
		return nil, err
	}
	flows := make([]flow, len(a.sets))
	for s, set := range a.sets {
		var groupers []*grouper
		for _, w := range workers {
			groupers = append(groupers, w.groupers[s])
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
		if call.Filter != nil {
			c.Filter = r.bind(call.Filter)
			c.Filter.AddColumns(&read)
		} else if !c.byArm() {
			a.exprs = append(a.exprs, c.inputs...)
		}
		a.calls = append(a.calls, c)
	}
	a.input = listOf(read)
	return a
}

// aggregateWorker evaluates each call's inputs once, for all the sets.
type aggregateWorker struct {
	*aggregation
	// groupers has one for each set. Those that are fed take the rows, and the derived ones wait.
	groupers, fed, derived []*grouper
	projection             *expr.Projection
	feeds                  []callFeed

	cutter cutter
	cut    func(*cutter) *vector.Batch

	full         bool
	known, rest  taker
	found, other []uint32
}

func (a *aggregation) newWorker() (_ *aggregateWorker, err error) {
	w := &aggregateWorker{aggregation: a, feeds: make([]callFeed, len(a.calls))}
	scope := a.r.scope(a.input)
	for i := range a.calls {
		if err := w.feeds[i].compile(&a.calls[i], scope); err != nil {
			return nil, err
		}
	}
	w.projection, err = expr.NewProjection(a.exprs, scope)
	w.cut = paced(w.projection.Made())
	return w, err
}

func (w *aggregateWorker) addGroupers() {
	for _, set := range w.sets {
		w.groupers = append(w.groupers, w.newGrouper(set))
	}
	w.fed, w.derived = w.splitSets(w.groupers)
}

func (w *aggregateWorker) absorb(worker int, b *vector.Batch) error {
	if !w.full {
		err := w.add(b, w.fed)
		// Each derived set may come to be as large as the others together.
		if err == nil && len(w.derived) > 0 && w.r.pressed(w.size.Load()*int64(1+len(w.derived))) {
			err = w.derive()
		}
		w.full = len(w.derived) == 0 && w.r.pressed(w.size.Load())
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
	for i := range w.feeds {
		err := w.feeds[i].feed(b, values, func(inputs []*vector.Vector, rows []uint32) error {
			for _, g := range groupers {
				if err := g.update(i, inputs, rows, b.Len); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, g := range groupers {
		if err := g.reserve(); err != nil {
			return err
		}
	}
	return nil
}
