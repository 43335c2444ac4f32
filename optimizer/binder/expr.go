package binder

import (
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// operand is a bound expression and the text that it came from, which may be nil.
type operand struct {
	*expr.Expr
	node *pg_query.Node
}

func (o operand) location() int32 { return locationOf(o.node) }

func exprsOf(operands []operand) []*expr.Expr {
	exprs := make([]*expr.Expr, len(operands))
	for i, o := range operands {
		exprs[i] = o.Expr
	}
	return exprs
}

func typesOf(operands []operand) []types.Type {
	ts := make([]types.Type, len(operands))
	for i, o := range operands {
		ts[i] = o.Type
	}
	return ts
}

// expr binds an expression. A string, a NULL or an open parameter comes back with
// type unknown, and whatever takes it must coerce or settle it.
func (l *level) expr(node *pg_query.Node) (*expr.Expr, error) {
	if l.exprDepth == maxExprDepth {
		return nil, errExprTooDeep
	}
	l.exprDepth++
	e, err := l.exprByKind(node)
	l.exprDepth--
	if err == nil && l.annotating() {
		l.notes.Types[node] = e.Type
	}
	return e, err
}

func (l *level) exprByKind(node *pg_query.Node) (*expr.Expr, error) {
	switch n := node.GetNode().(type) {
	case *pg_query.Node_ColumnRef:
		c, err := l.columnRef(n.ColumnRef)
		return c.value, err
	case *pg_query.Node_AConst:
		return literal(n.AConst)
	case *pg_query.Node_ParamRef:
		return l.param(n.ParamRef)
	case *pg_query.Node_AExpr:
		return l.operatorExpr(n.AExpr)
	case *pg_query.Node_BoolExpr:
		return l.connective(n.BoolExpr)
	case *pg_query.Node_FuncCall:
		return l.funcCall(n.FuncCall)
	case *pg_query.Node_TypeCast:
		return l.typeCast(n.TypeCast)
	case *pg_query.Node_SubLink:
		return l.sublink(node)
	case *pg_query.Node_NullTest:
		return l.nullTest(n.NullTest)
	case *pg_query.Node_BooleanTest:
		return l.booleanTest(n.BooleanTest)
	case *pg_query.Node_CaseExpr:
		return l.caseExpr(n.CaseExpr)
	case *pg_query.Node_CoalesceExpr:
		return l.coalesce(n.CoalesceExpr)
	case *pg_query.Node_MinMaxExpr:
		return l.minMax(n.MinMaxExpr)
	case *pg_query.Node_SqlvalueFunction:
		return l.valueFunction(n.SqlvalueFunction)
	case *pg_query.Node_GroupingFunc:
		return l.groupingFunc(n.GroupingFunc)
	case *pg_query.Node_CollateClause:
		return l.collate(n.CollateClause)
	case *pg_query.Node_RowExpr:
		return l.rowExpr(n.RowExpr)
	case *pg_query.Node_AArrayExpr:
		return l.arrayExpr(n.AArrayExpr, nil)
	case *pg_query.Node_AIndirection:
		return l.indirection(n.AIndirection.Arg, n.AIndirection.Indirection)
	case *pg_query.Node_SetToDefault:
		return nil, errorAt(n.SetToDefault.Location, pgerror.SyntaxError, "DEFAULT is not allowed in this context")
	}
	return nil, pgerror.Unsupported("this kind of expression").At(locationOf(node))
}

func (l *level) operand(node *pg_query.Node) (operand, error) {
	e, err := l.expr(node)
	return operand{e, node}, err
}

func (l *level) operandIn(c *clause, node *pg_query.Node) (operand, error) {
	defer l.enter(c)()
	return l.operand(node)
}

func (l *level) operands(nodes []*pg_query.Node) ([]operand, error) {
	operands := make([]operand, len(nodes))
	for i, node := range nodes {
		var err error
		if operands[i], err = l.operand(node); err != nil {
			return nil, err
		}
	}
	return operands, nil
}

// settled binds an expression whose context gives it no type.
func (l *level) settled(node *pg_query.Node) (operand, error) {
	o, err := l.operand(node)
	if err == nil {
		o.Expr, err = l.settle(o)
	}
	return o, err
}

// condition binds the boolean argument of a construct.
func (l *level) condition(node *pg_query.Node, construct string) (*expr.Expr, error) {
	o, err := l.operand(node)
	if err != nil {
		return nil, err
	}
	return l.argument(o, types.Bool, construct)
}

func null(t types.Type) *expr.Expr { return expr.Const(t, types.Null) }

func integer(i int) *expr.Expr { return expr.Const(types.Int4, types.IntValue(int64(i))) }

func not(e *expr.Expr) *expr.Expr { return expr.Predicate(expr.OpNot, e) }

func literal(c *pg_query.A_Const) (*expr.Expr, error) {
	switch v := c.Val.(type) {
	case nil:
		return null(types.Unknown), nil
	case *pg_query.A_Const_Ival:
		return integer(int(v.Ival.GetIval())), nil
	case *pg_query.A_Const_Sval:
		return expr.Const(types.Unknown, types.TextValue(v.Sval.GetSval())), nil
	case *pg_query.A_Const_Boolval:
		return expr.Const(types.Bool, types.BoolValue(v.Boolval.GetBoolval())), nil
	case *pg_query.A_Const_Fval:
		return number(v.Fval.GetFval(), c.Location)
	}
	return nil, pgerror.Unsupported("a bit string").At(c.Location)
}

// number returns a literal in the narrowest of integer, bigint and numeric that holds it.
func number(text string, location int32) (*expr.Expr, error) {
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		if int64(int32(i)) == i {
			return integer(int(i)), nil
		}
		return expr.Const(types.Int8, types.IntValue(i)), nil
	}
	v, err := types.Parse(types.Numeric, text, nil)
	if err != nil {
		return nil, placed(err, location)
	}
	return expr.Const(types.Numeric, v), nil
}

func (l *level) connective(e *pg_query.BoolExpr) (*expr.Expr, error) {
	construct := strings.TrimSuffix(e.Boolop.String(), "_EXPR")
	args := make([]*expr.Expr, len(e.Args))
	for i, node := range e.Args {
		var err error
		if args[i], err = l.condition(node, construct); err != nil {
			return nil, err
		}
	}
	switch e.Boolop {
	case pg_query.BoolExprType_AND_EXPR:
		return expr.And(args...), nil
	case pg_query.BoolExprType_OR_EXPR:
		return expr.Or(args...), nil
	}
	return not(args[0]), nil
}

// collate accepts the collations that order by bytes, as all text is ordered.
func (l *level) collate(c *pg_query.CollateClause) (*expr.Expr, error) {
	e, err := l.expr(c.Arg)
	if err != nil {
		return nil, err
	}
	t := e.Type
	if elem, ok := t.Elem(); ok {
		t = elem
	}
	switch t.OID {
	case types.OIDUnknown, types.OIDText, types.OIDVarchar, types.OIDBpchar, types.OIDName:
	default:
		return nil, errorAt(c.Location, pgerror.DatatypeMismatch, "collations are not supported by type %s", label(e.Type))
	}
	name, err := l.builtinName(c.Collname, c.Location)
	if err != nil {
		return nil, err
	}
	switch name {
	case "C", "POSIX", "default", "ucs_basic":
		return e, nil
	}
	return nil, errorAt(c.Location, pgerror.UndefinedObject, `collation "%s" for encoding "UTF8" does not exist`, name).
		WithHint(`The collations are "C", "POSIX" and "default".`)
}

// maxRepeated is the most nodes that an operand may have and still be repeated. It keeps
// nested BETWEEN, NULLIF and CASE from growing exponentially.
const maxRepeated = 32

// sharing lets operands be used several times, binding to a column those that must be evaluated once.
type sharing struct {
	level *level
	lets  []*expr.Expr
}

// share returns what to use in o's place.
func (s *sharing) share(o operand) operand {
	size := 0
	tooLarge := func(*expr.Expr) bool { size++; return size > maxRepeated }
	if !o.Any(tooLarge) && !o.Volatile() && !o.HasSubquery() {
		return o
	}
	ref := s.level.derive(s.level.newColumnFor("", o.Expr), byLet, -1)
	s.lets = append(s.lets, &expr.Expr{Op: expr.OpLet, Col: ref.Col, Args: []*expr.Expr{o.Expr}})
	return operand{ref, o.node}
}

func (s *sharing) shareAll(operands []operand) []operand {
	shared := make([]operand, len(operands))
	for i, o := range operands {
		shared[i] = s.share(o)
	}
	return shared
}

// around returns body within the bindings.
func (s *sharing) around(body *expr.Expr) *expr.Expr {
	for i := len(s.lets) - 1; i >= 0; i-- {
		let := s.lets[i]
		let.Type, let.Args = body.Type, append(let.Args, body)
		body = let
	}
	return body
}
