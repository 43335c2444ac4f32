package executor

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/filters"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/memory"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/sql/vector"
)

// statement is what all the runs of one statement share.
type statement struct {
	Options
	ctx       context.Context
	meta      *plan.Metadata
	profiler  *profiler
	bytesRead atomic.Int64
	// remote says that a scan has met remote data, and limited holds each *plan.Scan that a limit may cut short.
	remote  atomic.Bool
	limited sync.Map
}

// run is one execution of a plan: the statement's, or that of a subquery or a lateral
// join's right side for one outer row. One goroutine, its driver, opens its operators;
// the run's workers only read it.
type run struct {
	*statement
	parent  *run
	threads int
	account *memory.Account
	// outer holds the value of each column that an enclosing run binds.
	outer map[expr.ColID]*expr.Expr
	ctes  map[int]sharedRows
	live  map[int]filters.Live
	// joinKeys holds the keys that joins offer for lookups, by serial.
	joinKeys map[int]*vector.Vector
	// constants holds a *constantSubquery for each uncorrelated *plan.Subquery met so far.
	constants sync.Map
	closing   sync.Mutex
	closers   []func()
}

// child returns a run within r in which params stand for values. The caller closes it.
func (r *run) child(threads int, params []expr.ColID, values []types.Value) *run {
	c := &run{statement: r.statement, parent: r, threads: threads, account: r.account.Part(), outer: r.outer}
	if len(params) > 0 {
		c.outer = make(map[expr.ColID]*expr.Expr, len(r.outer)+len(params))
		maps.Copy(c.outer, r.outer)
		for i, id := range params {
			c.outer[id] = expr.Const(r.meta.Column(id).Type, values[i])
		}
	}
	return c
}

// onClose adds something to do when the run ends. Workers may call it too.
func (r *run) onClose(closer func()) {
	r.closing.Lock()
	defer r.closing.Unlock()
	r.closers = append(r.closers, closer)
}

func (r *run) close() {
	for _, closer := range r.closers {
		closer()
	}
	r.closers, r.ctes, r.live, r.joinKeys = nil, nil, nil, nil
	r.account.Close()
}

// check returns the reason to stop, if the statement was cancelled. Every loop over batches calls it.
func (s *statement) check() error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	return nil
}

// open returns n's rows with exactly the given columns. Nothing is done until the flow is read.
func (r *run) open(n plan.Node, cols []expr.ColID) flow {
	rows := lazy(func() (flow, error) {
		if err := r.check(); err != nil {
			return nil, err
		}
		return r.start(n, cols)
	})
	return r.yielding(r.measured(n, r.posted(n, rows)))
}

func (r *run) yielding(f flow) flow {
	if r.Yield == nil {
		return f
	}
	return f.each(func() (step, error) {
		return func(b *vector.Batch) (*vector.Batch, error) { return b, r.Yield() }, nil
	})
}

func (r *run) start(n plan.Node, cols []expr.ColID) (flow, error) {
	switch n := n.(type) {
	case *plan.Scan:
		return r.scan(n, cols)
	case *plan.Values:
		return r.values(n).arrange(n.Cols, cols), nil
	case *plan.Filter:
		return r.filter(n, cols), nil
	case *plan.Project:
		return r.project(n, cols), nil
	case *plan.ProjectSet:
		return r.projectSet(n, cols), nil
	case *plan.Join:
		return r.join(n, cols)
	case *plan.Apply:
		return r.apply(n, cols), nil
	case *plan.Aggregate:
		return r.aggregate(n, cols)
	case *plan.GroupingSets:
		return r.groupingSets(n, cols)
	case *plan.Sort:
		return r.sort(n, cols)
	case *plan.Limit:
		return r.limit(n, cols)
	case *plan.DistinctOn:
		return r.distinctOn(n, cols), nil
	case *plan.SetOp:
		return r.setOp(n, cols)
	case *plan.With:
		return r.with(n, cols), nil
	case *plan.CTEScan:
		return r.cteScan(n, cols)
	case *plan.Recursive:
		return r.recursive(n).arrange(n.Cols, cols), nil
	case *plan.Window:
		return r.window(n, cols)
	}
	return nil, pgerror.Internal("cannot run a %T", n)
}

// bind replaces the parameters and outer columns in e by their values.
func (r *run) bind(e *expr.Expr) *expr.Expr {
	if len(r.outer) == 0 && len(r.Params) == 0 {
		return e
	}
	return e.Rewrite(func(n *expr.Expr) *expr.Expr {
		switch {
		case n.Op == expr.OpParam:
			return expr.Const(n.Type, r.Params[n.Index])
		case n.Op == expr.OpColumn && r.outer[n.Col] != nil:
			return r.outer[n.Col]
		}
		return n
	})
}

func (r *run) bindAll(exprs []*expr.Expr) []*expr.Expr {
	bound := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		bound[i] = r.bind(e)
	}
	return bound
}

func (r *run) refs(cols []expr.ColID) []*expr.Expr {
	refs := make([]*expr.Expr, len(cols))
	for i, id := range cols {
		refs[i] = r.meta.Ref(id)
	}
	return refs
}

func (r *run) scope(input []expr.ColID) expr.Scope {
	return expr.Scope{Env: r.Env, Input: input, Subquery: r.subqueryKernel}
}

func (r *run) publish(serial int, filter filters.Live) {
	if r.live == nil {
		r.live = map[int]filters.Live{}
	}
	r.live[serial] = filter
}

// hold is memory reserved for one thing. One goroutine uses it.
type hold struct {
	account *memory.Account
	size    int64
}

func (r *run) hold() hold { return hold{account: r.account} }

// resize reserves or releases so that the hold is of that size.
func (h *hold) resize(size int64) error {
	if size > h.size {
		if err := h.account.Reserve(size - h.size); err != nil {
			return err
		}
	} else if size < h.size {
		h.account.Release(h.size - size)
	}
	h.size = size
	return nil
}

func (h *hold) release() {
	h.account.Release(h.size)
	h.size = 0
}
