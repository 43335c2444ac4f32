package session

import (
	"context"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/executor"
	"github.com/winnowdb/winnow/optimizer"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/parser"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

// reusable is a bound statement that a prepared one can run again while the catalog and the settings
// stay the same. One that reads files or computed tables cannot, since those change unannounced.
type reusable struct {
	bound    *plan.Query
	catalog  catalog.Snapshot
	settings *values
	// source is the query as written, for steering to run again. It is empty for one within another kind of statement.
	source parser.Statement

	// The rest is worked out at the first reuse.
	examined, usable bool
	locks            map[catalog.OID]table.LockMode
	// generic holds the plan for any parameters of each query tried so far, or nil if their values matter.
	generic map[*plan.Query]*plan.Query
	points  executor.Points
}

func (r *reusable) examine() {
	r.examined, r.usable = true, true
	r.locks, r.generic, r.points = map[catalog.OID]table.LockMode{}, map[*plan.Query]*plan.Query{}, executor.Points{}
	lock := func(t *catalog.Table, mode table.LockMode) {
		r.usable, r.locks[t.OID] = r.usable && t.Stored != nil, max(r.locks[t.OID], mode)
	}
	for _, q := range r.bound.Queries() {
		plan.Walk(q.Root, func(n plan.Node) {
			if scan, ok := n.(*plan.Scan); ok {
				lock(scan.Table, table.AccessShare)
			}
		})
	}
	for _, step := range r.bound.Steps {
		for _, target := range step.Targets {
			if lock(target.Table, table.RowShare); step.Writes() {
				lock(target.Table, table.RowExclusive)
			}
		}
	}
}

// renew readies a command for another run, and reports whether it still holds.
func (s *Session) renew(ctx context.Context, cmd *command) (bool, error) {
	r, statement, now := cmd.reusable, cmd.statement, s.settings.now()
	if r == nil || r.settings != now || statement.Temp != s.tempSchema || s.tx.status == Failed {
		return false, nil
	}
	if !r.examined {
		r.examine()
	}
	for _, p := range s.portals {
		if p.env.statement == statement {
			return false, nil
		}
	}
	tx := s.store()
	if !r.usable || tx.Snapshot() != r.catalog {
		return false, nil
	}
	tx.SetLockTimeout(now.lockTimeout)
	for oid, mode := range r.locks {
		if err := tx.LockTable(ctx, uint64(oid), mode, table.Block); err != nil {
			return false, err
		}
	}
	if statement.Renew(tx); statement.Refresh() != r.catalog {
		return false, nil
	}
	s.settings.noteQuery()
	return true, s.fixIsolation()
}

// planner returns what plans the statement's queries for one run, each of them once.
func (s *Session) planner(env *env, r *reusable, args []types.Value) planFunc {
	var custom map[*plan.Query]*plan.Query
	return func(q *plan.Query) (*plan.Query, error) {
		if generic, err := r.genericPlan(env, q); generic != nil || err != nil {
			return generic, err
		}
		if custom[q] == nil {
			optimized, err := s.optimize(env, q, args)
			if err != nil {
				return nil, err
			}
			if custom == nil {
				custom = map[*plan.Query]*plan.Query{}
			}
			custom[q] = optimized.Query
		}
		return custom[q], nil
	}
}

// genericPlan returns the plan of q that serves for any parameters, or nil if there is none.
func (r *reusable) genericPlan(env *env, q *plan.Query) (*plan.Query, error) {
	generic, tried := r.generic[q]
	if r.usable && !tried {
		optimized, err := optimizer.Optimize(env.ctx, q, optimizer.Options{Env: env, Config: r.settings.rules.Reusable()})
		if err != nil {
			return nil, err
		}
		if suitsAnyParameters(optimized.Query) {
			generic = optimized.Query
			r.points.Add(generic)
		}
		r.generic[q] = generic
	}
	return generic, nil
}

// suitsAnyParameters reports whether a plan reads at most one row of each table, so that no other could be better.
func suitsAnyParameters(q *plan.Query) bool {
	suits := true
	plan.Walk(q.Root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			suits = suits && scan.Index != nil && scan.Index.Point
		}
	})
	return suits
}
