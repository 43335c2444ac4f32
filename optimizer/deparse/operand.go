package deparse

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/types"
)

// This file prints operands: their casts and parentheses, and literals.

// form is what decides whether an expression needs parentheses within another: one of these, or an operator.
type form string

const (
	// closed needs none anywhere. As a parent, it has separators of its own.
	closed form = "closed"
	// test is a subquery or an IS test, and quantified is ANY or ALL over an array.
	test       form = "test"
	quantified form = "quantified"
	cast       form = "cast"
	and        form = "AND"
	or         form = "OR"
	not        form = "NOT"
)

func (f form) isLogical() bool { return f == and || f == or || f == not }

// rank is above 0 for arithmetic, and higher for what binds tighter.
func (f form) rank() int { return map[form]int{"+": 1, "-": 1, "*": 2, "/": 2, "%": 2}[f] }

func (f form) needsParentheses(parent form, first bool) bool {
	switch {
	case f == closed || parent == closed:
		return false
	case f == quantified:
		return true
	case f.isLogical():
		return parent != or && (parent != and || f == or)
	case f.rank() > 0 && parent.rank() > 0:
		return f.rank() < parent.rank() || f.rank() == parent.rank() && !first
	}
	return !parent.isLogical()
}

func (p *printer) formOf(n node) form {
	switch n := n.Node.(type) {
	case *pg_query.Node_AExpr:
		return p.operatorForm(n.AExpr)
	case *pg_query.Node_BoolExpr:
		return form(strings.TrimSuffix(n.BoolExpr.Boolop.String(), "_EXPR"))
	case *pg_query.Node_SubLink, *pg_query.Node_NullTest, *pg_query.Node_BooleanTest, *pg_query.Node_CollateClause:
		return test
	case *pg_query.Node_TypeCast:
		if p.changesNothing(n.TypeCast) {
			return p.formOf(n.TypeCast.Arg)
		}
	}
	return closed
}

// operand prints an argument of parent, with its implicit cast.
func (p *printer) operand(n node, parent form, first bool) {
	p.operandAs(n, p.castOf(n), parent, first)
}

// argument prints an argument of something that has separators of its own.
func (p *printer) argument(n node) { p.operand(n, closed, true) }

// bare prints an expression without its implicit cast.
func (p *printer) bare(n node) {
	if n.GetAConst() != nil && p.notes.Types[n] == types.Unknown {
		p.literal(n, types.Of(p.castOf(n).OID))
	} else {
		p.expr(n)
	}
}

// castOf returns the type that its context gives to an expression. That may be its own.
func (p *printer) castOf(n node) types.Type {
	if t, ok := p.notes.Casts[n]; ok {
		return t
	}
	return p.notes.Types[n]
}

func (p *printer) operandAs(n node, t types.Type, parent form, first bool) {
	switch own := p.notes.Types[n]; {
	case own == types.Unknown && n.GetAConst() != nil:
		p.literal(n, types.Of(t.OID))
	case own.OID != t.OID && own != types.Unknown:
		p.castTo(n, types.Of(t.OID))
	default:
		p.enclose(p.Pretty && p.formOf(n).needsParentheses(parent, first), func() { p.expr(n) })
	}
}

func (p *printer) castTo(n node, t types.Type) {
	p.enclose(!p.Pretty || p.formOf(n).needsParentheses(cast, true), func() { p.bare(n) })
	p.write("::", t.SQL())
}

func (p *printer) changesNothing(c *pg_query.TypeCast) bool {
	return p.notes.Types[c.Arg] == p.notes.Named[c.TypeName] && c.Arg.GetAArrayExpr() == nil
}

func (p *printer) typeCast(c *pg_query.TypeCast) {
	switch to, array := p.notes.Named[c.TypeName], c.Arg.GetAArrayExpr(); {
	case c.Arg.GetAConst() != nil && p.notes.Types[c.Arg] == types.Unknown:
		p.literal(c.Arg, to)
	case array != nil && isArray(to):
		p.array(array)
		p.writeIf(len(array.Elements) == 0 || to.Mod >= 0, "::"+to.SQL())
	case p.changesNothing(c):
		p.expr(c.Arg)
	default:
		p.castTo(c.Arg, to)
	}
}

func isArray(t types.Type) bool {
	_, ok := t.Elem()
	return ok
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// literal prints a constant as a value of type t, which is the zero Type for one that was never bound.
func (p *printer) literal(n node, t types.Type) {
	c := n.GetAConst()
	text := c.GetSval().GetSval() + c.GetFval().GetFval()
	switch {
	case c.GetIval() != nil:
		text = string(types.AppendText(nil, types.Int4, types.IntValue(int64(c.GetIval().Ival)), nil))
	case c.GetBoolval() != nil:
		text = map[bool]string{true: "true", false: "false"}[c.GetBoolval().Boolval]
	}
	typed, style := types.Known(t.OID) && t != types.Unknown, p.Binder.Env.Style()
	if v, err := types.ParseUnmodified(t, text, style); typed && err == nil && !c.Isnull {
		if text = string(types.AppendText(nil, t, v, style)); t == types.Bool {
			text = map[string]string{"t": "true", "f": "false"}[text]
		}
	}
	unsigned := text != "" && text[0] >= '0' && text[0] <= '9'
	switch {
	case c.Isnull:
		p.write("NULL")
	case !typed && c.GetSval() == nil, t == types.Bool, t == types.Int4 && unsigned:
		p.write(text)
		return
	case t.OID == types.OIDNumeric && unsigned && strings.Contains(text, "."):
		p.write(text)
		typed = t.Mod >= 0
	default:
		p.write(quote(text))
	}
	p.writeIf(typed, "::"+t.SQL())
}

// families lists the types among which PostgreSQL has operators that take any two, where the binder may cast.
var families = [][]types.OID{
	{types.OIDInt2, types.OIDInt4, types.OIDInt8}, {types.OIDFloat4, types.OIDFloat8},
	{types.OIDDate, types.OIDTimestamp, types.OIDTimestampTZ},
}

// operatorCast is castOf for a side of an operator, as PostgreSQL would have it.
func (p *printer) operatorCast(n node, op string) types.Type {
	own, t := p.notes.Types[n], p.castOf(n)
	if t.OID == types.OIDVarchar {
		return types.Text
	}
	comparison := slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, op)
	for i, family := range families {
		if slices.Contains(family, own.OID) && slices.Contains(family, t.OID) && (comparison || i == 0 && form(op).rank() > 0 && op != "%") {
			return own
		}
	}
	return t
}
