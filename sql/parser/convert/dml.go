package convert

import (
	"github.com/auxten/postgresql-parser/pkg/sql/sem/tree"
	pg "github.com/pganalyze/pg_query_go/v6"
)

func (c *converter) statement(stmt tree.Statement) *pg.Node {
	switch s := stmt.(type) {
	case *tree.Select:
		return selectNode(c.query(s))
	case *tree.Insert:
		return c.insert(s)
	case *tree.Update:
		return c.update(s)
	case *tree.Delete:
		return c.delete(s)
	}
	return c.refuse()
}

func (c *converter) insert(s *tree.Insert) *pg.Node {
	out := &pg.InsertStmt{WithClause: c.with(s.With), Override: pg.OverridingKind_OVERRIDING_NOT_SET}
	c.expect("insert", "into")
	out.Relation = c.targetTable(s.Table)
	out.Cols = parenList(c, s.Columns, func(column tree.Name) *pg.Node {
		return pg.MakeResTargetNodeWithName(c.name(column), nowhere)
	})
	if s.DefaultValues() {
		c.expect("default", "values")
	} else {
		out.SelectStmt = selectNode(c.query(s.Rows))
	}
	out.ReturningList = c.returning(s.Returning)
	return &pg.Node{Node: &pg.Node_InsertStmt{InsertStmt: out}}
}

func (c *converter) update(s *tree.Update) *pg.Node {
	out := &pg.UpdateStmt{WithClause: c.with(s.With)}
	c.expect("update")
	out.Relation = c.targetTable(s.Table)
	c.expect("set")
	out.TargetList = list(c, s.Exprs, func(set *tree.UpdateExpr) *pg.Node {
		column := c.name(set.Names[0])
		c.expect("=")
		return pg.MakeResTargetNodeWithNameAndVal(column, c.expr(set.Expr), nowhere)
	})
	out.FromClause = c.from(s.From)
	out.WhereClause = c.condition("where", s.Where)
	out.ReturningList = c.returning(s.Returning)
	return &pg.Node{Node: &pg.Node_UpdateStmt{UpdateStmt: out}}
}

func (c *converter) delete(s *tree.Delete) *pg.Node {
	out := &pg.DeleteStmt{WithClause: c.with(s.With)}
	c.expect("delete", "from")
	out.Relation = c.targetTable(s.Table)
	out.WhereClause = c.condition("where", s.Where)
	out.ReturningList = c.returning(s.Returning)
	return &pg.Node{Node: &pg.Node_DeleteStmt{DeleteStmt: out}}
}

func (c *converter) targetTable(table tree.TableExpr) *pg.RangeVar {
	relation := c.table(table).GetRangeVar()
	if relation == nil {
		c.refuse()
	}
	return relation
}

func (c *converter) returning(clause tree.ReturningClause) []*pg.Node {
	targets, ok := clause.(*tree.ReturningExprs)
	if !ok {
		return nil
	}
	c.expect("returning")
	return list(c, *targets, c.target)
}
