package convert

import (
	"github.com/auxten/postgresql-parser/pkg/sql/sem/tree"
	pg "github.com/pganalyze/pg_query_go/v6"
)

func selectNode(s *pg.SelectStmt) *pg.Node { return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: s}} }

// query puts WITH, ORDER BY and LIMIT on the query that they surround. If that is in
// parentheses it may have its own, and PostgreSQL allows only one of each.
func (c *converter) query(s *tree.Select) *pg.SelectStmt {
	with := c.with(s.With)
	out := c.queryBody(s.Select)
	if with != nil && out.WithClause != nil ||
		len(s.OrderBy) > 0 && len(out.SortClause) > 0 ||
		s.Limit != nil && out.LimitOption != pg.LimitOption_LIMIT_OPTION_DEFAULT {
		c.refuse()
	}
	if with != nil {
		out.WithClause = with
	}
	if len(s.OrderBy) > 0 {
		c.expect("order", "by")
		out.SortClause = list(c, s.OrderBy, c.sortKey)
	}
	if s.Limit != nil {
		c.limit(s.Limit, out)
	}
	return out
}

func (c *converter) queryBody(body tree.SelectStatement) *pg.SelectStmt {
	if paren, ok := body.(*tree.ParenSelect); ok {
		c.expect("(")
		inner := c.query(paren.Select)
		c.expect(")")
		return inner
	}
	out := &pg.SelectStmt{Op: pg.SetOperation_SETOP_NONE, LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT}
	switch s := body.(type) {
	case *tree.SelectClause:
		c.selectClause(s, out)
	case *tree.UnionClause:
		c.setOperation(s, out)
	case *tree.ValuesClause:
		c.expect("values")
		out.ValuesLists = list(c, s.Rows, func(row tree.Exprs) *pg.Node {
			return pg.MakeListNode(parenList(c, row, c.expr))
		})
	default:
		c.refuse()
	}
	return out
}

func (c *converter) selectClause(s *tree.SelectClause, out *pg.SelectStmt) {
	c.expect("select")
	switch {
	case len(s.DistinctOn) > 0:
		c.expect("distinct", "on")
		out.DistinctClause = parenList(c, s.DistinctOn, c.expr)
	case s.Distinct:
		c.expect("distinct")
		out.DistinctClause = []*pg.Node{{}}
	default:
		c.accept("all")
	}
	out.TargetList = list(c, s.Exprs, c.target)
	out.FromClause = c.from(s.From.Tables)
	out.WhereClause = c.condition("where", s.Where)
	if len(s.GroupBy) > 0 {
		c.expect("group", "by")
		out.GroupClause = list(c, s.GroupBy, c.expr)
	}
	out.HavingClause = c.condition("having", s.Having)
}

func (c *converter) setOperation(s *tree.UnionClause, out *pg.SelectStmt) {
	out.Larg = c.query(s.Left)
	switch s.Type {
	case tree.UnionOp:
		c.expect("union")
		out.Op = pg.SetOperation_SETOP_UNION
	case tree.IntersectOp:
		c.expect("intersect")
		out.Op = pg.SetOperation_SETOP_INTERSECT
	case tree.ExceptOp:
		c.expect("except")
		out.Op = pg.SetOperation_SETOP_EXCEPT
	}
	if out.All = c.accept("all"); !out.All {
		c.accept("distinct")
	}
	out.Rarg = c.query(s.Right)
}

func (c *converter) with(with *tree.With) *pg.WithClause {
	if with == nil {
		return nil
	}
	c.expect("with")
	if with.Recursive {
		c.expect("recursive")
	}
	return &pg.WithClause{Ctes: list(c, with.CTEList, c.cte), Recursive: with.Recursive, Location: nowhere}
}

func (c *converter) cte(cte *tree.CTE) *pg.Node {
	out := &pg.CommonTableExpr{Ctematerialized: pg.CTEMaterialize_CTEMaterializeDefault, Location: nowhere}
	out.Ctename = c.name(cte.Name.Alias)
	out.Aliascolnames = c.nameList(cte.Name.Cols)
	c.expect("as", "(")
	out.Ctequery = c.statement(cte.Stmt)
	c.expect(")")
	return &pg.Node{Node: &pg.Node_CommonTableExpr{CommonTableExpr: out}}
}

func (c *converter) target(t tree.SelectExpr) *pg.Node {
	if _, star := t.Expr.(tree.UnqualifiedStar); star {
		c.expect("*")
		return pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, nowhere), nowhere)
	}
	value, label := c.expr(t.Expr), ""
	if t.As != "" {
		c.accept("as")
		label = c.name(tree.Name(t.As))
	}
	return pg.MakeResTargetNodeWithNameAndVal(label, value, nowhere)
}

func (c *converter) condition(keyword string, where *tree.Where) *pg.Node {
	if where == nil {
		return nil
	}
	c.expect(keyword)
	return c.expr(where.Expr)
}

func (c *converter) sortKey(order *tree.Order) *pg.Node {
	key, direction := c.expr(order.Expr), pg.SortByDir_SORTBY_DEFAULT
	if c.accept("asc") {
		direction = pg.SortByDir_SORTBY_ASC
	} else if c.accept("desc") {
		direction = pg.SortByDir_SORTBY_DESC
	}
	return pg.MakeSortByNode(key, direction, pg.SortByNulls_SORTBY_NULLS_DEFAULT, nowhere)
}

func (c *converter) limit(limit *tree.Limit, out *pg.SelectStmt) {
	out.LimitOption = pg.LimitOption_LIMIT_OPTION_COUNT
	if limit.Count != nil {
		c.expect("limit")
		out.LimitCount = c.expr(limit.Count)
	}
	if limit.Offset != nil {
		c.expect("offset")
		out.LimitOffset = c.expr(limit.Offset)
	}
}
