package executor

import (
	"sync"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/vector"
)

// sharedRows returns the columns of a CTE at some positions. The first caller computes
// the rows, and that may be a worker within a subquery.
type sharedRows func(reader *run, at []int) (flow, error)

func (t *table) shared(reader *run, at []int) (flow, error) {
	return reader.emit(columnsAt(&t.Batch, at), t.Len, reader.taskRows(t.Len)), nil
}

func (r *run) share(serial int, rows sharedRows) {
	if r.ctes == nil {
		r.ctes = map[int]sharedRows{}
	}
	r.ctes[serial] = rows
}

func (r *run) with(n *plan.With, cols []expr.ColID) flow {
	def := r.child(r.threads, nil, nil)
	r.onClose(def.close)
	compute := sync.OnceValues(func() (sharedRows, error) { return def.materialize(n) })
	r.share(n.Serial, func(reader *run, at []int) (flow, error) {
		rows, err := compute()
		if err != nil {
			return nil, err
		}
		return rows(reader, at)
	})
	return r.open(n.Body, cols)
}

func (r *run) materialize(n *plan.With) (sharedRows, error) {
	file := r.newSpillFile(n, r.meta.Types(n.DefCols))
	pieces, blocks, err := file.collect(r.open(n.Def, n.DefCols))
	if len(blocks) > 0 || err != nil {
		return func(_ *run, at []int) (flow, error) { return file.read(blocks).pick(at), nil }, err
	}
	rows := 0
	for _, p := range pieces {
		rows += p.Len
	}
	// Pieces that are mostly full are not worth copying again.
	if rows <= len(pieces)*r.BatchRows/4 {
		t, err := r.assemble(pieces, file.colTypes)
		return t.shared, err
	}
	return func(reader *run, at []int) (flow, error) {
		return reader.rangesOf(1, len(pieces), max(len(pieces)*reader.taskRows(rows)/rows, 1), func() func(i, _ int) (*vector.Batch, error) {
			return func(i, _ int) (*vector.Batch, error) { return pieces[i].Batch, nil }
		}).pick(at), nil
	}, nil
}

func (r *run) cteScan(n *plan.CTEScan, cols []expr.ColID) (flow, error) {
	owner := r
	for owner != nil && owner.ctes[n.Serial] == nil {
		owner = owner.parent
	}
	at := positions(n.Cols, cols)
	for i, place := range at {
		at[i] = n.Positions[place]
	}
	if owner != nil {
		return owner.ctes[n.Serial](r, at)
	}
	if rows := r.Inputs[n.Serial]; rows != nil {
		return r.emit(columnsAt(rows, at), rows.Len, rowsPerTask), nil
	}
	return nil, pgerror.Internal("CTE %q is read outside its WITH", n.Name)
}

// recursive has a stage for each round, and computes a round only when it is asked for, so a LIMIT can end an endless recursion.
func (r *run) recursive(n *plan.Recursive) flow {
	seen := r.newTally(r.meta.Types(n.Cols))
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
			round.share(n.Serial, previous.shared)
		}
		rows := round.open(node, cols)
		if n.Distinct {
			rows = round.unseen(rows, seen)
		}
		var err error
		if last, err = r.collect(rows, r.meta.Types(n.Cols)); err != nil {
			return nil, err
		}
		return r.emit(last.Cols, last.Len, rowsPerTask)()
	}
}
