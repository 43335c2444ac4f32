package convert

import (
	"slices"

	"github.com/auxten/postgresql-parser/pkg/sql/sem/tree"
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/parser/lexical"
)

func (c *converter) call(e *tree.FuncExpr) *pg.Node {
	out := &pg.FuncCall{Funcformat: pg.CoercionForm_COERCE_EXPLICIT_CALL, Location: nowhere}
	switch name, ordinary := e.Func.FunctionReference.(*tree.UnresolvedName); {
	case ordinary:
		out.Funcname = c.dottedName(name)
		c.arguments(e, out)
	case len(e.Exprs) < 2:
		return c.refuse()
	case c.accept("extract"):
		c.extract(e.Exprs[1], out)
	default:
		c.expect("substring")
		c.substring(e.Exprs, out)
	}
	return &pg.Node{Node: &pg.Node_FuncCall{FuncCall: out}}
}

func (c *converter) arguments(e *tree.FuncExpr, out *pg.FuncCall) {
	c.expect("(")
	if out.AggStar = c.accept("*"); !out.AggStar {
		if out.AggDistinct = c.accept("distinct"); !out.AggDistinct {
			c.accept("all")
		}
		out.Args = list(c, e.Exprs, c.expr)
	}
	c.expect(")")
}

// extractFields is a list because PostgreSQL allows few of its keywords as a field.
var extractFields = []string{
	"year", "quarter", "month", "week", "day", "dow", "doy", "hour", "minute", "second", "epoch",
}

func (c *converter) extract(source tree.Expr, out *pg.FuncCall) {
	c.expect("(")
	field := c.take(lexical.Name)
	if !slices.Contains(extractFields, field) {
		c.refuse()
	}
	c.expect("from")
	out.Funcname, out.Funcformat = builtin("extract"), pg.CoercionForm_COERCE_SQL_SYNTAX
	out.Args = []*pg.Node{pg.MakeAConstStrNode(field, nowhere), c.expr(source)}
	c.expect(")")
}

func (c *converter) substring(args tree.Exprs, out *pg.FuncCall) {
	c.expect("(")
	out.Args = []*pg.Node{c.expr(args[0])}
	if c.accept("from") {
		out.Funcname, out.Funcformat = builtin("substring"), pg.CoercionForm_COERCE_SQL_SYNTAX
		out.Args = append(out.Args, c.expr(args[1]))
		if len(args) > 2 {
			c.expect("for")
			out.Args = append(out.Args, c.expr(args[2]))
		}
	} else {
		c.expect(",")
		out.Funcname = []*pg.Node{str("substring")}
		out.Args = append(out.Args, list(c, args[1:], c.expr)...)
	}
	c.expect(")")
}

func (c *converter) coalesce(e *tree.CoalesceExpr) *pg.Node {
	c.expect("coalesce")
	out := &pg.CoalesceExpr{Args: parenList(c, e.Exprs, c.expr), Location: nowhere}
	return &pg.Node{Node: &pg.Node_CoalesceExpr{CoalesceExpr: out}}
}

func (c *converter) nullIf(e *tree.NullIfExpr) *pg.Node {
	c.expect("nullif")
	args := parenList(c, tree.Exprs{e.Expr1, e.Expr2}, c.expr)
	return operation(pg.A_Expr_Kind_AEXPR_NULLIF, "=", args[0], args[1])
}
