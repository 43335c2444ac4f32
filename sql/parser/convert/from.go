package convert

import (
	"github.com/auxten/postgresql-parser/pkg/sql/sem/tree"
	pg "github.com/pganalyze/pg_query_go/v6"
)

func (c *converter) from(tables tree.TableExprs) []*pg.Node {
	if len(tables) > 0 {
		c.expect("from")
	}
	return list(c, tables, c.table)
}

func (c *converter) table(table tree.TableExpr) *pg.Node {
	switch t := table.(type) {
	case *tree.AliasedTableExpr:
		return c.aliased(c.table(t.Expr), t.As)
	case *tree.TableName:
		return c.tableName(t)
	case *tree.JoinTableExpr:
		return c.join(t)
	case *tree.ParenTableExpr:
		c.expect("(")
		inner := c.table(t.Expr)
		c.expect(")")
		return inner
	case *tree.Subquery:
		sub := &pg.RangeSubselect{Subquery: selectNode(c.queryBody(t.Select))}
		return &pg.Node{Node: &pg.Node_RangeSubselect{RangeSubselect: sub}}
	case *tree.RowsFromExpr:
		if call, ok := t.Items[0].(*tree.FuncExpr); ok {
			// Each function is paired with its column definitions, here none.
			return pg.MakeSimpleRangeFunctionNode([]*pg.Node{pg.MakeListNode([]*pg.Node{c.call(call), {}})})
		}
	}
	return c.refuse()
}

func (c *converter) aliased(table *pg.Node, as tree.AliasClause) *pg.Node {
	if as.Alias == "" {
		if table.GetRangeSubselect() != nil {
			return c.refuse() // PostgreSQL 15 wants an alias here.
		}
		return table
	}
	c.accept("as")
	alias := &pg.Alias{Aliasname: c.name(as.Alias), Colnames: c.nameList(as.Cols)}
	switch t := table.GetNode().(type) {
	case *pg.Node_RangeVar:
		t.RangeVar.Alias = alias
	case *pg.Node_RangeSubselect:
		t.RangeSubselect.Alias = alias
	case *pg.Node_RangeFunction:
		t.RangeFunction.Alias = alias
	case *pg.Node_JoinExpr:
		t.JoinExpr.Alias = alias
	}
	return table
}

func (c *converter) tableName(t *tree.TableName) *pg.Node {
	out := &pg.RangeVar{Inh: true, Relpersistence: "p", Location: nowhere}
	if t.ExplicitCatalog {
		out.Catalogname = c.name(t.CatalogName)
		c.expect(".")
	}
	if t.ExplicitSchema {
		out.Schemaname = c.name(t.SchemaName)
		c.expect(".")
	}
	out.Relname = c.name(t.TableName)
	return &pg.Node{Node: &pg.Node_RangeVar{RangeVar: out}}
}

var outerJoins = map[string]pg.JoinType{
	"left":  pg.JoinType_JOIN_LEFT,
	"right": pg.JoinType_JOIN_RIGHT,
	"full":  pg.JoinType_JOIN_FULL,
}

func (c *converter) join(j *tree.JoinTableExpr) *pg.Node {
	out := &pg.JoinExpr{Larg: c.table(j.Left), Jointype: pg.JoinType_JOIN_INNER}
	out.IsNatural = c.accept("natural")
	if outer, ok := outerJoins[c.peek()]; ok {
		out.Jointype = outer
		c.expect(c.peek())
		c.accept("outer")
	} else if !c.accept("inner") {
		c.accept("cross")
	}
	c.expect("join")
	out.Rarg = c.table(j.Right)
	switch cond := j.Cond.(type) {
	case *tree.OnJoinCond:
		c.expect("on")
		out.Quals = c.expr(cond.Expr)
	case *tree.UsingJoinCond:
		c.expect("using")
		out.UsingClause = c.nameList(cond.Cols)
	}
	return &pg.Node{Node: &pg.Node_JoinExpr{JoinExpr: out}}
}
