package binder

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

var setOperationNames = map[pg_query.SetOperation]string{
	pg_query.SetOperation_SETOP_UNION:     "UNION",
	pg_query.SetOperation_SETOP_INTERSECT: "INTERSECT",
	pg_query.SetOperation_SETOP_EXCEPT:    "EXCEPT",
}

func isSetOperation(stmt *pg_query.SelectStmt) bool { return stmt.Larg != nil }

func (l *level) setOperation(stmt *pg_query.SelectStmt) (result, error) {
	name := setOperationNames[stmt.Op]
	union, except := stmt.Op == pg_query.SetOperation_SETOP_UNION, stmt.Op == pg_query.SetOperation_SETOP_EXCEPT
	lift := l.barrier(!union && stmt.All, name)
	left, err := l.branch(stmt.Larg)
	lift()
	if err != nil {
		return result{}, err
	}
	lift = l.barrier(!union && stmt.All || except, name)
	right, err := l.branch(stmt.Rarg)
	lift()
	if err != nil {
		return result{}, err
	}
	return l.combine(stmt, left, right)
}

// branch binds a side of a set operation, leaving its literals for the other side to give a type.
func (l *level) branch(stmt *pg_query.SelectStmt) (result, error) {
	child := l.child()
	child.keepUnknown = true
	return child.query(stmt)
}

// combine joins the bound sides of a set operation, and binds the ORDER BY and LIMIT after it.
func (l *level) combine(stmt *pg_query.SelectStmt, left, right result) (result, error) {
	left, right, columns, err := l.alignBranches(stmt, left, right)
	if err != nil {
		return result{}, err
	}
	res := result{columns: columns}
	op := &plan.SetOp{Kind: setOpKind(stmt), Cols: res.ids()}
	addBranch(op, left, !stmt.All && isSetOperation(stmt.Larg))
	addBranch(op, right, !stmt.All && isSetOperation(stmt.Rarg))
	switch {
	case op.Kind != plan.UnionAll || stmt.All:
		res.node = op
	case len(columns) == 0:
		res.node = &plan.Limit{Input: op, Count: expr.Const(types.Int8, types.IntValue(1))}
	default:
		res.node = &plan.Aggregate{Input: op, Keys: op.Cols}
	}

	s := l.selectAll(res.node, &relation{columns: columns})
	if err := l.orderBy(s, stmt.SortClause); err != nil {
		return result{}, err
	}
	if len(s.targets) > s.visible {
		return result{}, errorAt(locationOf(s.targets[s.visible].node), pgerror.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
			WithDetail("Only result column names can be used, not expressions or functions.").
			WithHint("Add the expression/function to every SELECT, or move the UNION into a FROM clause.")
	}
	l.namespace = nil
	if err := l.limitClause(s, stmt); err != nil {
		return result{}, err
	}
	return s.stackOrder(res), nil
}

func setOpKind(stmt *pg_query.SelectStmt) plan.SetOpKind {
	switch intersect := stmt.Op == pg_query.SetOperation_SETOP_INTERSECT; {
	case stmt.Op == pg_query.SetOperation_SETOP_UNION:
		return plan.UnionAll
	case intersect && stmt.All:
		return plan.IntersectAll
	case intersect:
		return plan.Intersect
	case stmt.All:
		return plan.ExceptAll
	}
	return plan.Except
}

// addBranch adds a side to op. A union takes over the branches of a union below it, so that a
// long chain is one node; with dropDistinct, also those of one that removes duplicates.
func addBranch(op *plan.SetOp, side result, dropDistinct bool) {
	node, ids := side.node, side.ids()
	if distinct, ok := node.(*plan.Aggregate); ok && dropDistinct {
		node = distinct.Input
	}
	if below, ok := node.(*plan.SetOp); ok && op.Kind == plan.UnionAll && below.Kind == plan.UnionAll && slices.Equal(below.Cols, ids) {
		op.Branches, op.BranchCols = append(op.Branches, below.Branches...), append(op.BranchCols, below.BranchCols...)
		return
	}
	op.Branches, op.BranchCols = append(op.Branches, side.node), append(op.BranchCols, ids)
}

// alignBranches casts both sides to their common types, and returns fresh columns of those.
func (l *level) alignBranches(stmt *pg_query.SelectStmt, left, right result) (_, _ result, columns []column, err error) {
	name := setOperationNames[stmt.Op]
	if len(left.columns) != len(right.columns) {
		location := int32(-1)
		if len(right.columns) > 0 {
			location = locationOf(right.columns[0].node)
		}
		return left, right, nil, errorAt(location, pgerror.SyntaxError, "each %s query must have the same number of columns", name)
	}
	lefts, rights := slices.Clone(left.columns), slices.Clone(right.columns)
	for i, c := range left.columns {
		values, t, err := l.unify(name, []operand{c.operand(), rights[i].operand()})
		if err == nil && (stmt.Op != pg_query.SetOperation_SETOP_UNION || !stmt.All) {
			err = checkGroupable(t, c.node)
		}
		if err != nil {
			return left, right, nil, err
		}
		lefts[i].value, rights[i].value = values[0], values[1]
		ref := l.newColumn("", c.name, t)
		l.shareFields(ref, values...)
		columns = append(columns, column{name: c.name, value: ref, node: c.node, anyCase: c.anyCase})
	}
	return l.recast(left, lefts), l.recast(right, rights), columns, nil
}

// recast returns res with its columns replaced by expressions on them.
func (l *level) recast(res result, columns []column) result {
	if slices.Equal(valuesOf(res.columns), valuesOf(columns)) {
		return res
	}
	return l.project(res.node, columns)
}
