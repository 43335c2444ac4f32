package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/catalog"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/storage/table"
)

// choice is what UPDATE and DELETE share: the rows to change, and what to return of them.
type choice struct {
	*destination
	rows     plan.Node
	returned []column
}

func (l *level) choose(d *destination, from []*pg_query.Node, where *pg_query.Node, returning []*pg_query.Node) (c choice, err error) {
	if where.GetCurrentOfExpr() != nil {
		return c, pgerror.Unsupported("WHERE CURRENT OF")
	}
	c.destination, c.rows = d, d.scan
	if len(from) > 0 {
		others, err := l.from(from)
		if err != nil {
			return c, err
		}
		if err := checkDistinctNames(c.entries, l.namespace); err != nil {
			return c, err
		}
		c.rows = &plan.Join{Left: c.scan, Right: others}
	}
	l.namespace = slices.Concat(c.entries, l.namespace)
	cond, err := l.optionalCondition(inWhere, where)
	if err != nil {
		return c, err
	}
	c.rows = filtered(c.rows, cond)
	c.returned, err = l.returningList(returning)
	return c, err
}

// change returns the step that is given values, which RETURNING knows as ids, and whatever else that reads.
func (l *level) change(kind plan.StepKind, c choice, mode table.RowMode, values []*expr.Expr, ids []expr.ColID) (*plan.Step, result) {
	for id := range columnsOf(valuesOf(c.returned)).Minus(expr.SetOf(ids...)).All() {
		values, ids = append(values, l.meta.Ref(id)), append(ids, id)
	}
	l.markOuterSides()
	step := l.lockingStep(kind, l.compute(c.rows, values), []locked{{c.scan, c.target(mode)}})
	return step, l.returning(step, c.returned, ids)
}

func (l *level) update(stmt *pg_query.UpdateStmt) (*plan.Step, result, error) {
	if err := l.with(stmt.WithClause); err != nil {
		return nil, result{}, err
	}
	d, err := l.destination(stmt.Relation, "update", catalog.Update)
	if err != nil {
		return nil, result{}, err
	}
	c, err := l.choose(d, stmt.FromClause, stmt.WhereClause, stmt.ReturningList)
	if err != nil {
		return nil, result{}, err
	}
	row, changed, err := l.assignments(c.destination, stmt.TargetList)
	if err != nil {
		return nil, result{}, err
	}
	step, res := l.change(plan.UpdateStep, c, table.ForNoKeyUpdate, row, c.cols)
	step.Changed = changed
	return step, res, nil
}

func (l *level) delete(stmt *pg_query.DeleteStmt) (*plan.Step, result, error) {
	if err := l.with(stmt.WithClause); err != nil {
		return nil, result{}, err
	}
	d, err := l.destination(stmt.Relation, "delete from", catalog.Delete)
	if err != nil {
		return nil, result{}, err
	}
	c, err := l.choose(d, stmt.UsingClause, stmt.WhereClause, stmt.ReturningList)
	if err != nil {
		return nil, result{}, err
	}
	step, res := l.change(plan.DeleteStep, c, table.ForUpdate, nil, nil)
	return step, res, nil
}
