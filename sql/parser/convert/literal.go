package convert

import (
	"strconv"
	"strings"

	"github.com/auxten/postgresql-parser/pkg/sql/sem/tree"
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/parser/lexical"
)

func (c *converter) literal(expr tree.Expr) *pg.Node {
	switch e := expr.(type) {
	case *tree.NumVal:
		// The parser has folded the signs into the number.
		if c.accept("-") {
			return negate(c.literal(e))
		}
		return c.number()
	case *tree.StrVal:
		return c.quoted()
	case *tree.DBool:
		c.expect(strconv.FormatBool(bool(*e)))
		return constant(&pg.A_Const{Val: &pg.A_Const_Boolval{Boolval: &pg.Boolean{Boolval: bool(*e)}}})
	case *tree.DInterval:
		return c.interval()
	case *tree.Placeholder:
		c.take(lexical.Param)
		return pg.MakeParamRefNode(int32(e.Idx)+1, nowhere)
	case tree.DefaultVal:
		c.expect("default")
		return &pg.Node{Node: &pg.Node_SetToDefault{SetToDefault: &pg.SetToDefault{Location: nowhere}}}
	}
	c.null(expr)
	return constant(&pg.A_Const{Isnull: true})
}

func (c *converter) null(expr tree.Expr) {
	if expr != tree.DNull {
		c.refuse()
	}
	c.expect("null")
}

func constant(value *pg.A_Const) *pg.Node {
	value.Location = nowhere
	return &pg.Node{Node: &pg.Node_AConst{AConst: value}}
}

// number keeps as text whatever is not a 32-bit integer, as PostgreSQL does.
func (c *converter) number() *pg.Node {
	text := c.take(lexical.Number)
	if !strings.Contains(text, ".") {
		if n, err := strconv.ParseInt(text, 10, 32); err == nil {
			return pg.MakeAConstIntNode(n, nowhere)
		}
	}
	return constant(&pg.A_Const{Val: &pg.A_Const_Fval{Fval: &pg.Float{Fval: text}}})
}

// negate folds the sign into a number, even one in parentheses, as PostgreSQL does.
func negate(node *pg.Node) *pg.Node {
	switch value := node.GetAConst().GetVal().(type) {
	case *pg.A_Const_Ival:
		value.Ival.Ival = -value.Ival.Ival
	case *pg.A_Const_Fval:
		digits, negative := strings.CutPrefix(value.Fval.Fval, "-")
		if !negative {
			digits = "-" + digits
		}
		value.Fval.Fval = digits
	default:
		return operation(pg.A_Expr_Kind_AEXPR_OP, "-", nil, node)
	}
	return node
}

func (c *converter) quoted() *pg.Node {
	text := c.take(lexical.String)
	if c.refused {
		return nil
	}
	return pg.MakeAConstStrNode(strings.ReplaceAll(text[1:len(text)-1], "''", "'"), nowhere)
}

// intervalFields holds the bits that PostgreSQL puts in an interval's type modifier.
var intervalFields = map[string]int64{
	"month": 1 << 1, "year": 1 << 2, "day": 1 << 3, "hour": 1 << 10, "minute": 1 << 11, "second": 1 << 12,
}

func (c *converter) interval() *pg.Node {
	c.expect("interval")
	text, typ := c.quoted(), newType(builtin("interval"))
	if bit, ok := intervalFields[c.peek()]; ok {
		c.take(lexical.Name)
		typ.Typmods = []*pg.Node{pg.MakeAConstIntNode(bit, nowhere)}
	}
	return typeCast(text, typ)
}

func (c *converter) cast(e *tree.CastExpr) *pg.Node {
	switch e.SyntaxMode {
	case tree.CastPrepend:
		typ := c.typeName()
		return typeCast(c.quoted(), typ)
	case tree.CastShort:
		arg := c.expr(e.Expr)
		c.expect("::")
		return typeCast(arg, c.typeName())
	}
	c.expect("cast", "(")
	arg := c.expr(e.Expr)
	c.expect("as")
	node := typeCast(arg, c.typeName())
	c.expect(")")
	return node
}

func typeCast(arg *pg.Node, typ *pg.TypeName) *pg.Node {
	return &pg.Node{Node: &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: arg, TypeName: typ, Location: nowhere}}}
}

func newType(names []*pg.Node) *pg.TypeName {
	return &pg.TypeName{Names: names, Typemod: -1, Location: nowhere}
}

// keywordTypes holds the types that PostgreSQL's grammar renames and qualifies.
var keywordTypes = map[string]string{
	"smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8", "real": "float4",
	"numeric": "numeric", "decimal": "numeric", "boolean": "bool", "varchar": "varchar",
	"timestamp": "timestamp", "interval": "interval",
}

func (c *converter) typeName() *pg.TypeName {
	if c.accept("double") {
		c.expect("precision")
		return newType(builtin("float8"))
	}
	name, ok := keywordTypes[c.peek()]
	if !ok {
		return newType([]*pg.Node{str(c.take(lexical.Name))})
	}
	c.take(lexical.Keyword)
	typ := newType(builtin(name))
	if (name == "numeric" || name == "varchar") && c.accept("(") {
		for more := true; more; more = c.accept(",") {
			typ.Typmods = append(typ.Typmods, c.number())
		}
		c.expect(")")
	}
	return typ
}
