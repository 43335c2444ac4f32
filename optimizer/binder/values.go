package binder

import (
	"fmt"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
)

// values binds VALUES and the ORDER BY and LIMIT after it.
func (l *level) values(stmt *pg_query.SelectStmt) (result, error) {
	byColumn, err := l.valuesByColumn(stmt.ValuesLists)
	if err != nil {
		return result{}, err
	}
	width := len(byColumn)
	node := &plan.Values{Rows: make([][]*expr.Expr, len(stmt.ValuesLists))}
	cells := make([]*expr.Expr, len(node.Rows)*width)
	for i := range node.Rows {
		node.Rows[i] = cells[i*width : (i+1)*width : (i+1)*width]
	}
	r := &relation{name: "*VALUES*"}
	for k, operands := range byColumn {
		values, t, err := l.unify("VALUES", operands)
		if err != nil {
			return result{}, err
		}
		for i, v := range values {
			node.Rows[i][k] = v
		}
		name := fmt.Sprint("column", k+1)
		ref := l.newColumn("", name, t)
		l.shareFields(ref, values...)
		node.Cols = append(node.Cols, ref.Col)
		r.columns = append(r.columns, column{name: name, value: ref, node: operands[0].node})
	}
	s := l.selectAll(node, r)
	if err := l.orderBy(s, stmt.SortClause); err != nil {
		return result{}, err
	}
	if err := l.limitClause(s, stmt); err != nil {
		return result{}, err
	}
	return l.stack(s)
}

func (l *level) valuesByColumn(rows []*pg_query.Node) ([][]operand, error) {
	defer l.enter(inValues)()
	var byColumn [][]operand
	for i, row := range rows {
		items := row.GetList().GetItems()
		operands, err := l.expandAll(items)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			byColumn = make([][]operand, len(operands))
		}
		if len(operands) != len(byColumn) {
			return nil, errorAt(locationOf(items[0]), pgerror.SyntaxError, "VALUES lists must all be the same length")
		}
		for k, o := range operands {
			byColumn[k] = append(byColumn[k], o)
		}
	}
	if len(byColumn) > maxTargets {
		return nil, errTooManyTargets
	}
	return byColumn, nil
}
