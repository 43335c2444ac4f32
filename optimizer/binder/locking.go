package binder

import (
	"cmp"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
	"github.com/winnowdb/winnow/storage/table"
)

var (
	rowModes = map[pg_query.LockClauseStrength]table.RowMode{
		pg_query.LockClauseStrength_LCS_FORKEYSHARE:    table.ForKeyShare,
		pg_query.LockClauseStrength_LCS_FORSHARE:       table.ForShare,
		pg_query.LockClauseStrength_LCS_FORNOKEYUPDATE: table.ForNoKeyUpdate,
		pg_query.LockClauseStrength_LCS_FORUPDATE:      table.ForUpdate,
	}
	waitPolicies = map[pg_query.LockWaitPolicy]table.Wait{
		pg_query.LockWaitPolicy_LockWaitSkip: table.SkipLocked, pg_query.LockWaitPolicy_LockWaitError: table.NoWait,
	}
)

// lockingClause is FOR UPDATE or one of its kin.
type lockingClause struct{ *pg_query.LockingClause }

func (c lockingClause) String() string { return rowModes[c.Strength].String() }

func (c lockingClause) refuse(format string) *pgerror.Error {
	return pgerror.New(pgerror.FeatureNotSupported, format, c)
}

// checkLocking refuses a locking clause on what is not a plain SELECT.
func (l *level) checkLocking(stmt *pg_query.SelectStmt) error {
	if len(stmt.LockingClause) == 0 {
		return nil
	}
	switch c := (lockingClause{stmt.LockingClause[0].GetLockingClause()}); {
	case isSetOperation(stmt):
		return c.refuse("%s is not allowed with UNION/INTERSECT/EXCEPT")
	case len(stmt.ValuesLists) > 0:
		return c.refuse("%s cannot be applied to VALUES")
	case l.opts.Statement == nil || l.definition != nil:
		return c.refuse("%s is not supported in this place")
	}
	return nil
}

// stackLocking is stack for a selection that locks its rows, after it is sorted and before it is limited.
func (l *level) stackLocking(s *selection, clauses []*pg_query.Node) (result, error) {
	first := lockingClause{clauses[0].GetLockingClause()}
	if reason := l.unlockable(s); reason != "" {
		return result{}, first.refuse("%s is not allowed with " + reason)
	}
	targets, err := l.lockedScans(clauses)
	if err != nil {
		return result{}, err
	}
	if len(targets) == 0 {
		return l.stack(s)
	}
	limit := s.limit
	s.limit, l.keepUnknown = plan.Limit{}, false
	res, err := l.stack(s)
	if err != nil {
		return result{}, err
	}
	bounds := l.compute(oneRow(), []*expr.Expr{cmp.Or(limit.Count, null(types.Int8)), cmp.Or(limit.Offset, null(types.Int8))})
	if l.recurses || l.correlated(res.node) || l.correlated(bounds.node) {
		return result{}, first.refuse("%s is not supported in a correlated or recursive subquery")
	}
	step := l.lockingStep(plan.LockStep, res, targets)
	l.steps = append(l.steps, step)
	res = result{node: l.output(step, res.ids(), expr.SetOf(res.ids()...)), columns: res.columns}
	if limit.Count != nil || limit.Offset != nil {
		step.Enough = l.alone(bounds.node, bounds.ids())
		limit.Input = res.node
		res.node = &limit
	}
	return res, nil
}

// unlockable names what keeps a selection's rows from being those of its tables, if anything does.
func (l *level) unlockable(s *selection) string {
	switch {
	case s.distinct || len(s.distinctOn) > 0:
		return "DISTINCT clause"
	case s.grouping != nil:
		return "GROUP BY clause"
	case s.having != nil:
		return "HAVING clause"
	case len(l.aggregates) > 0:
		return "aggregate functions"
	case len(l.windowCalls) > 0:
		return "window functions"
	case len(l.setCalls) > 0:
		return "set-returning functions in the target list"
	case s.withTies:
		return "WITH TIES"
	}
	return ""
}

// correlated reports whether node reads a value of a level above l.
func (l *level) correlated(node plan.Node) (found bool) {
	plan.Walk(node, func(n plan.Node) {
		plan.VisitExprs(n, func(e *expr.Expr) {
			for id := range e.Columns().All() {
				for above := l.parent; above != nil; above = above.parent {
					found = found || l.owners[id] == above
				}
			}
		})
	})
	return found
}

// lockedScans returns the scans that the clauses name, each with the strongest of what they ask.
func (l *level) lockedScans(clauses []*pg_query.Node) (targets []locked, err error) {
	for _, node := range clauses {
		c := lockingClause{node.GetLockingClause()}
		relations, err := l.lockedRelations(c)
		if err != nil {
			return nil, err
		}
		for _, r := range relations {
			scans, err := c.scansOf(r.node, r.outer != nil)
			if err != nil {
				return nil, err
			}
			for _, scan := range scans {
				i := slices.IndexFunc(targets, func(t locked) bool { return t.scan == scan })
				if i < 0 {
					i, targets = len(targets), append(targets, locked{scan, plan.Target{Table: scan.Table, Alias: scan.Alias}})
				}
				t := &targets[i]
				if t.Mode = max(t.Mode, rowModes[c.Strength]); t.Wait != table.NoWait {
					t.Wait = cmp.Or(waitPolicies[c.WaitPolicy], t.Wait)
				}
			}
		}
	}
	for _, t := range targets {
		if err := l.require(t.Table.Relation, catalog.Update); err != nil {
			return nil, err
		}
		if _, err := l.opts.Statement.Lock(l.ctx, t.Table.OID, table.RowShare); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func (l *level) lockedRelations(c lockingClause) (relations []*relation, err error) {
	if len(c.LockedRels) == 0 {
		return l.relations, nil
	}
	for _, node := range c.LockedRels {
		v := node.GetRangeVar()
		i := slices.IndexFunc(l.relations, func(r *relation) bool { return r.name == v.Relname })
		switch {
		case v.Schemaname != "":
			return nil, errorAt(v.Location, pgerror.SyntaxError, "%s must specify unqualified relation names", c)
		case i < 0:
			return nil, errorAt(v.Location, pgerror.UndefinedTable, `relation "%s" in %s clause not found in FROM clause`, v.Relname, c)
		}
		switch l.relations[i].node.(type) {
		case *plan.CTEScan:
			return nil, c.refuse("%s cannot be applied to a WITH query").At(v.Location)
		case *plan.ProjectSet:
			return nil, c.refuse("%s cannot be applied to a function").At(v.Location)
		}
		relations = append(relations, l.relations[i])
	}
	return relations, nil
}

// scansOf returns the scans of stored tables from which n's rows come. Files never change, so need no lock.
func (c lockingClause) scansOf(n plan.Node, padded bool) (scans []*plan.Scan, err error) {
	kind, transparent := plan.InnerJoin, true
	switch n := n.(type) {
	case nil:
		return nil, nil
	case *plan.Scan:
		switch {
		case n.Table.Stored == nil:
			return nil, nil
		case n.Table.Relation.Kind != catalog.KindTable:
			return nil, pgerror.New(pgerror.WrongObjectType, `cannot lock rows in %s "%s"`, n.Table.Relation.Kind, n.Table.Name)
		case padded:
			return nil, c.refuse("%s cannot be applied to the nullable side of an outer join")
		}
		return []*plan.Scan{n}, nil
	case *plan.Join:
		kind = n.Kind
	case *plan.Apply:
		kind = n.Kind
	case *plan.Filter, *plan.Project, *plan.Sort, *plan.Limit:
	default:
		transparent = false
	}
	for i, in := range n.Inputs() {
		below, err := c.scansOf(in, padded || kind == plan.FullJoin || kind == plan.RightJoin && i == 0 || kind == plan.LeftJoin && i == 1)
		if err != nil {
			return nil, err
		}
		scans = append(scans, below...)
	}
	if len(scans) > 0 && !transparent {
		return nil, c.refuse("%s is not allowed with a subquery or view that groups, combines or computes its rows")
	}
	return scans, nil
}
