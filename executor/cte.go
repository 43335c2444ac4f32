package executor

import (
	"sync"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
)

// sharedRows returns a CTE's rows. The first caller computes them, and that may be a worker within a subquery.
type sharedRows func() (*table, error)

func (r *run) share(serial int, rows sharedRows) {
	if r.ctes == nil {
		r.ctes = map[int]sharedRows{}
	}
	r.ctes[serial] = rows
}

func (r *run) with(n *plan.With, cols []expr.ColID) flow {
	def := r.child(r.threads, nil, nil)
	r.closers = append(r.closers, def.close)
	r.share(n.Serial, sync.OnceValues(func() (*table, error) {
		return def.collect(def.open(n.Def, n.DefCols), r.meta.Types(n.DefCols))
	}))
	return r.open(n.Body, cols)
}

func (r *run) cteScan(n *plan.CTEScan, cols []expr.ColID) (flow, error) {
	owner := r
	for owner != nil && owner.ctes[n.Serial] == nil {
		owner = owner.parent
	}
	if owner == nil {
		return nil, pgerror.Internal("CTE %q is read outside its WITH", n.Name)
	}
	t, err := owner.ctes[n.Serial]()
	if err != nil {
		return nil, err
	}
	wanted := make([]*vector.Vector, len(cols))
	for i, place := range positions(n.Cols, cols) {
		wanted[i] = t.Cols[n.Positions[place]]
	}
	return r.emit(wanted, t.Len, rowsPerTask), nil
}

// recursive has a stage for each round, and computes a round only when it is asked for, so a LIMIT can end an endless recursion.
func (r *run) recursive(n *plan.Recursive) flow {
	seen := r.newTally(n.Cols)
	var last *table
	return func() (*stage, error) {
		if last != nil && last.Len == 0 {
			return nil, nil
		}
		round := r.child(r.threads, nil, nil)
		defer round.close()
		node, cols := n.Seed, n.SeedCols
		if previous := last; previous != nil {
			defer previous.release()
			node, cols = n.Step, n.StepCols
			round.share(n.Serial, func() (*table, error) { return previous, nil })
		}
		rows := round.open(node, cols)
		if n.Distinct {
			rows = round.keeping(rows, seen, firstTime)
		}
		var err error
		if last, err = r.collect(rows, r.meta.Types(n.Cols)); err != nil {
			return nil, err
		}
		return r.emit(last.Cols, last.Len, rowsPerTask)()
	}
}
