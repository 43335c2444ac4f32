package deparse

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/types"
)

// PostgreSQL keeps BETWEEN and IN as the comparisons that they stand for, and prints those.

func (p *printer) operatorForm(e *pg_query.A_Expr) form {
	switch e.Kind {
	case pg_query.A_Expr_Kind_AEXPR_OP_ANY, pg_query.A_Expr_Kind_AEXPR_OP_ALL:
		return quantified
	case pg_query.A_Expr_Kind_AEXPR_NULLIF:
		return closed
	case pg_query.A_Expr_Kind_AEXPR_DISTINCT:
		return test
	case pg_query.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return not
	case pg_query.A_Expr_Kind_AEXPR_BETWEEN, pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return and
	case pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN, pg_query.A_Expr_Kind_AEXPR_BETWEEN_SYM:
		return or
	case pg_query.A_Expr_Kind_AEXPR_IN:
		switch items := e.Rexpr.GetList().GetItems(); {
		case len(items) == 1:
		case p.isList(items):
			return quantified
		case lastName(e.Name) == "=":
			return or
		default:
			return and
		}
	}
	if e.Lexpr == nil {
		return test
	}
	return form(lastName(e.Name))
}

func isConstant(n node) bool {
	return n.GetAConst() != nil || n.GetTypeCast() != nil && isConstant(n.GetTypeCast().Arg)
}

// isList reports whether the items of IN are constants that were given one type.
func (p *printer) isList(items []node) bool {
	return !slices.ContainsFunc(items, func(n node) bool {
		return !isConstant(n) || p.castOf(n).OID != p.castOf(items[0]).OID || isArray(p.castOf(n))
	})
}

// composite prints something that has parentheses of its own unless Pretty.
func (p *printer) composite(inner func()) { p.enclose(!p.Pretty, inner) }

func (p *printer) side(n node, op string, parent form, first bool) {
	p.operandAs(n, p.operatorCast(n, op), parent, first)
}

func (p *printer) infix(left node, op string, right node) {
	p.composite(func() {
		p.side(left, op, form(op), true)
		p.write(" ", op, " ")
		p.side(right, op, form(op), false)
	})
}

func (p *printer) operatorExpr(e *pg_query.A_Expr) {
	switch op := lastName(e.Name); e.Kind {
	case pg_query.A_Expr_Kind_AEXPR_OP_ANY, pg_query.A_Expr_Kind_AEXPR_OP_ALL:
		p.quantify(e.Lexpr, op, e.Kind == pg_query.A_Expr_Kind_AEXPR_OP_ALL, func() { p.argument(e.Rexpr) })
	case pg_query.A_Expr_Kind_AEXPR_NULLIF:
		p.write("NULLIF(")
		p.list([]node{e.Lexpr, e.Rexpr}, func(n node) { p.side(n, op, closed, true) })
		p.write(")")
	case pg_query.A_Expr_Kind_AEXPR_DISTINCT:
		p.distinctFrom(e)
	case pg_query.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		p.composite(func() {
			p.write("NOT ")
			p.distinctFrom(e)
		})
	case pg_query.A_Expr_Kind_AEXPR_IN:
		p.inList(e, op)
	case pg_query.A_Expr_Kind_AEXPR_BETWEEN, pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg_query.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		p.between(e)
	default:
		if e.Lexpr != nil {
			p.infix(e.Lexpr, op, e.Rexpr)
			return
		}
		p.composite(func() {
			p.write(op, " ")
			p.operand(e.Rexpr, test, true)
		})
	}
}

func (p *printer) quantify(left node, op string, all bool, array func()) {
	p.composite(func() {
		p.side(left, op, quantified, true)
		p.write(" ", op, map[bool]string{false: " ANY ", true: " ALL "}[all])
		p.enclose(true, array)
	})
}

func (p *printer) distinctFrom(e *pg_query.A_Expr) {
	p.composite(func() {
		p.side(e.Lexpr, "=", test, true)
		p.write(" IS DISTINCT FROM ")
		p.side(e.Rexpr, "=", test, false)
	})
}

func (p *printer) inList(e *pg_query.A_Expr, op string) {
	switch items, f := e.Rexpr.GetList().GetItems(), p.operatorForm(e); f {
	case quantified:
		p.quantify(e.Lexpr, op, op != "=", func() {
			// There are no operators on varchar.
			relabel := p.castOf(items[0]).OID == types.OIDVarchar
			p.enclose(relabel && !p.Pretty, func() { p.array(&pg_query.A_ArrayExpr{Elements: items}) })
			p.writeIf(relabel, "::text[]")
		})
	case and, or:
		p.composite(func() {
			for i, item := range items {
				p.writeIf(i > 0, " "+string(f)+" ")
				p.infix(e.Lexpr, op, item)
			}
		})
	default:
		p.infix(e.Lexpr, op, items[0])
	}
}

func (p *printer) between(e *pg_query.A_Expr) {
	low, within, high, either := ">=", and, "<=", or
	if e.Kind == pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN || e.Kind == pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM {
		low, within, high, either = "<", or, ">", and
	}
	symmetric := e.Kind == pg_query.A_Expr_Kind_AEXPR_BETWEEN_SYM || e.Kind == pg_query.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	bounds := e.Rexpr.GetList().GetItems()
	pair := func(from, to node) {
		p.enclose(!p.Pretty || symmetric && within == or, func() {
			p.infix(e.Lexpr, low, from)
			p.write(" ", string(within), " ")
			p.infix(e.Lexpr, high, to)
		})
	}
	p.enclose(symmetric && !p.Pretty, func() {
		if pair(bounds[0], bounds[1]); symmetric {
			p.write(" ", string(either), " ")
			pair(bounds[1], bounds[0])
		}
	})
}
