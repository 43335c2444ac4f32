package convert

import (
	"slices"

	"github.com/auxten/postgresql-parser/pkg/sql/sem/tree"
	pg "github.com/pganalyze/pg_query_go/v6"
)

func (c *converter) expr(expr tree.Expr) *pg.Node {
	if c.refused {
		return nil
	}
	switch e := expr.(type) {
	case *tree.UnresolvedName:
		return pg.MakeColumnRefNode(c.dottedName(e), nowhere)
	case *tree.ParenExpr:
		c.expect("(")
		inner := c.expr(e.Expr)
		c.expect(")")
		return inner
	case *tree.UnaryExpr:
		c.expect("-")
		return negate(c.expr(e.Expr))
	case *tree.BinaryExpr:
		return c.infix(c.expr(e.Left), e.Operator.String(), e.Right)
	case *tree.ComparisonExpr:
		return c.comparison(e)
	case *tree.RangeCond:
		return c.between(e)
	case *tree.AndExpr:
		return c.connect(e, "and", pg.BoolExprType_AND_EXPR, splitAnd)
	case *tree.OrExpr:
		return c.connect(e, "or", pg.BoolExprType_OR_EXPR, splitOr)
	case *tree.NotExpr:
		c.expect("not")
		return not(c.expr(e.Expr))
	case *tree.CaseExpr:
		return c.caseExpr(e)
	case *tree.CastExpr:
		return c.cast(e)
	case *tree.FuncExpr:
		return c.call(e)
	case *tree.CoalesceExpr:
		return c.coalesce(e)
	case *tree.NullIfExpr:
		return c.nullIf(e)
	case *tree.Tuple:
		return c.row(e)
	case *tree.Subquery:
		if e.Exists {
			c.expect("exists")
			return c.subLink(pg.SubLinkType_EXISTS_SUBLINK, nil, e)
		}
		return c.subLink(pg.SubLinkType_EXPR_SUBLINK, nil, e)
	}
	return c.literal(expr)
}

func (c *converter) dottedName(name *tree.UnresolvedName) []*pg.Node {
	fields := make([]*pg.Node, 0, name.NumParts)
	// The tree holds the parts last to first.
	for i := name.NumParts - 1; i >= 0; i-- {
		if i == 0 && name.Star {
			c.expect("*")
			return append(fields, pg.MakeAStarNode())
		}
		fields = append(fields, str(c.name(tree.Name(name.Parts[i]))))
		if i > 0 {
			c.expect(".")
		}
	}
	return fields
}

func operation(kind pg.A_Expr_Kind, operator string, left, right *pg.Node) *pg.Node {
	return pg.MakeAExprNode(kind, []*pg.Node{str(operator)}, left, right, nowhere)
}

func not(arg *pg.Node) *pg.Node {
	return pg.MakeBoolExprNode(pg.BoolExprType_NOT_EXPR, []*pg.Node{arg}, nowhere)
}

func (c *converter) infix(left *pg.Node, operator string, right tree.Expr) *pg.Node {
	c.expect(operator)
	return operation(pg.A_Expr_Kind_AEXPR_OP, operator, left, c.expr(right))
}

func (c *converter) comparison(e *tree.ComparisonExpr) *pg.Node {
	left := c.expr(e.Left)
	switch e.Operator {
	case tree.EQ, tree.LT, tree.GT, tree.LE, tree.GE:
		return c.infix(left, e.Operator.String(), e.Right)
	case tree.NE:
		return c.infix(left, "<>", e.Right)
	case tree.IsDistinctFrom, tree.IsNotDistinctFrom:
		return c.nullTest(left, e.Right)
	case tree.In, tree.NotIn:
		return c.in(left, e.Right)
	case tree.Like, tree.NotLike:
		operator := c.negatable("like", "~~", "!~~")
		return operation(pg.A_Expr_Kind_AEXPR_LIKE, operator, left, c.expr(e.Right))
	case tree.ILike, tree.NotILike:
		operator := c.negatable("ilike", "~~*", "!~~*")
		return operation(pg.A_Expr_Kind_AEXPR_ILIKE, operator, left, c.expr(e.Right))
	}
	return c.refuse()
}

// negatable consumes a keyword that may have NOT before it, and returns the operator's name.
func (c *converter) negatable(keyword, plain, negated string) string {
	name := plain
	if c.accept("not") {
		name = negated
	}
	c.expect(keyword)
	return name
}

func (c *converter) nullTest(arg *pg.Node, right tree.Expr) *pg.Node {
	out := &pg.NullTest{Arg: arg, Nulltesttype: pg.NullTestType_IS_NULL, Location: nowhere}
	c.expect("is")
	if c.accept("not") {
		out.Nulltesttype = pg.NullTestType_IS_NOT_NULL
	}
	c.null(right)
	return &pg.Node{Node: &pg.Node_NullTest{NullTest: out}}
}

func (c *converter) in(left *pg.Node, right tree.Expr) *pg.Node {
	operator := c.negatable("in", "=", "<>")
	switch r := right.(type) {
	case *tree.Subquery:
		link := c.subLink(pg.SubLinkType_ANY_SUBLINK, left, r)
		if operator == "<>" {
			return not(link)
		}
		return link
	case *tree.Tuple:
		return operation(pg.A_Expr_Kind_AEXPR_IN, operator, left, pg.MakeListNode(parenList(c, r.Exprs, c.expr)))
	}
	return c.refuse()
}

func (c *converter) between(e *tree.RangeCond) *pg.Node {
	left := c.expr(e.Left)
	name := c.negatable("between", "BETWEEN", "NOT BETWEEN")
	low := c.expr(e.From)
	c.expect("and")
	kind := pg.A_Expr_Kind_AEXPR_BETWEEN
	if e.Not {
		kind = pg.A_Expr_Kind_AEXPR_NOT_BETWEEN
	}
	return operation(kind, name, left, pg.MakeListNode([]*pg.Node{low, c.expr(e.To)}))
}

func splitAnd(e tree.Expr) (left, right tree.Expr) {
	if and, ok := e.(*tree.AndExpr); ok {
		return and.Left, and.Right
	}
	return e, nil
}

func splitOr(e tree.Expr) (left, right tree.Expr) {
	if or, ok := e.(*tree.OrExpr); ok {
		return or.Left, or.Right
	}
	return e, nil
}

// connect flattens a chain of ANDs or of ORs, whose length has no bound, without recursion.
func (c *converter) connect(
	e tree.Expr, keyword string, op pg.BoolExprType, split func(tree.Expr) (left, right tree.Expr),
) *pg.Node {
	var rest []tree.Expr
	first, right := split(e)
	for ; right != nil; first, right = split(first) {
		rest = append(rest, right)
	}
	// PostgreSQL extends a first operand of the same kind, though it is in parentheses.
	node := c.expr(first)
	if node.GetBoolExpr().GetBoolop() != op {
		node = pg.MakeBoolExprNode(op, append(make([]*pg.Node, 0, len(rest)+1), node), nowhere)
	}
	out := node.GetBoolExpr()
	for _, operand := range slices.Backward(rest) {
		c.expect(keyword)
		out.Args = append(out.Args, c.expr(operand))
	}
	return node
}

func (c *converter) caseExpr(e *tree.CaseExpr) *pg.Node {
	out := &pg.CaseExpr{Location: nowhere}
	c.expect("case")
	if e.Expr != nil {
		out.Arg = c.expr(e.Expr)
	}
	for _, arm := range e.Whens {
		c.expect("when")
		cond := c.expr(arm.Cond)
		c.expect("then")
		out.Args = append(out.Args, pg.MakeCaseWhenNode(cond, c.expr(arm.Val), nowhere))
	}
	if e.Else != nil {
		c.expect("else")
		out.Defresult = c.expr(e.Else)
	}
	c.expect("end")
	return &pg.Node{Node: &pg.Node_CaseExpr{CaseExpr: out}}
}

func (c *converter) row(e *tree.Tuple) *pg.Node {
	if len(e.Exprs) < 2 {
		return c.refuse()
	}
	out := &pg.RowExpr{
		Args:      parenList(c, e.Exprs, c.expr),
		RowFormat: pg.CoercionForm_COERCE_IMPLICIT_CAST,
		Location:  nowhere,
	}
	return &pg.Node{Node: &pg.Node_RowExpr{RowExpr: out}}
}

func (c *converter) subLink(kind pg.SubLinkType, test *pg.Node, sub *tree.Subquery) *pg.Node {
	out := &pg.SubLink{
		SubLinkType: kind,
		Testexpr:    test,
		Subselect:   selectNode(c.queryBody(sub.Select)),
		Location:    nowhere,
	}
	return &pg.Node{Node: &pg.Node_SubLink{SubLink: out}}
}
