package binder

import (
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// caseOf returns a CASE of conditions and results in turn, and then the ELSE.
func caseOf(t types.Type, args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.OpCase, Type: t, Args: args}
}

func (l *level) caseExpr(c *pg_query.CaseExpr) (*expr.Expr, error) {
	s := sharing{level: l}
	var subject *operand
	if c.Arg != nil {
		o, err := l.settled(c.Arg)
		if err != nil {
			return nil, err
		}
		subject = new(s.share(o))
	}
	// ELSE comes first, since it weighs most in choosing the type.
	results := append(make([]operand, 0, len(c.Args)+1), operand{Expr: null(types.Unknown)})
	args := make([]*expr.Expr, 2*len(c.Args)+1)
	for i, node := range c.Args {
		when := node.GetCaseWhen()
		var err error
		if args[2*i], err = l.caseCondition(subject, when); err != nil {
			return nil, err
		}
		result, err := l.operand(when.Result)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	if c.Defresult != nil {
		var err error
		if results[0], err = l.operand(c.Defresult); err != nil {
			return nil, err
		}
	}
	values, t, err := l.unify("CASE", results)
	if err != nil {
		return nil, err
	}
	args[len(args)-1] = values[0]
	for i, v := range values[1:] {
		args[2*i+1] = v
	}
	e := s.around(caseOf(t, args...))
	return e, l.checkNoSets(e, "CASE")
}

func (l *level) caseCondition(subject *operand, when *pg_query.CaseWhen) (*expr.Expr, error) {
	if subject == nil {
		return l.condition(when.Expr, "CASE/WHEN")
	}
	value, err := l.operand(when.Expr)
	if err != nil {
		return nil, err
	}
	return l.operator("=", *subject, value, when.Location)
}

// checkNoSets refuses set-returning calls in a construct that may not evaluate all its arguments.
func (l *level) checkNoSets(e *expr.Expr, construct string) error {
	if len(l.setCalls) == 0 {
		return nil
	}
	if location, found := l.findCall(bySet, e); found {
		return misplacedSet(location, "set-returning functions are not allowed in "+construct)
	}
	return nil
}

func (l *level) unified(construct string, nodes []*pg_query.Node) ([]*expr.Expr, types.Type, error) {
	operands, err := l.operands(nodes)
	if err != nil {
		return nil, types.Type{}, err
	}
	return l.unify(construct, operands)
}

func (l *level) coalesce(c *pg_query.CoalesceExpr) (*expr.Expr, error) {
	args, t, err := l.unified("COALESCE", c.Args)
	if err != nil {
		return nil, err
	}
	e := &expr.Expr{Op: expr.OpCoalesce, Type: t, Args: args}
	return e, l.checkNoSets(e, "COALESCE")
}

func (l *level) minMax(m *pg_query.MinMaxExpr) (*expr.Expr, error) {
	name := minMaxName(m)
	args, t, err := l.unified(strings.ToUpper(name), m.Args)
	if err != nil {
		return nil, err
	}
	e, err := l.builtin(name, args...)
	if err != nil {
		return nil, err
	}
	return expr.Call(e.Func, t, e.Args...), nil
}

// nullIf binds NULLIF, whose type is the one that = takes on its left.
func (l *level) nullIf(e *pg_query.A_Expr) (*expr.Expr, error) {
	operands, err := l.operands([]*pg_query.Node{e.Lexpr, e.Rexpr})
	if err != nil {
		return nil, err
	}
	s := sharing{level: l}
	left := s.share(operands[0])
	equal, err := l.operator("=", left, operands[1], e.Location)
	if err != nil {
		return nil, err
	}
	value := equal.Args[0]
	switch {
	case left.Type.OID == types.OIDDate || left.Type.OID == types.OIDTimestamp:
		// PostgreSQL compares these with later types directly, where we cast.
		value = left.Expr
	case value.Type.OID == types.OIDVarchar:
		if value, err = l.coerce(operand{Expr: value}, types.Text); err != nil {
			return nil, err
		}
	}
	return s.around(caseOf(value.Type, equal, null(value.Type), value)), nil
}

// testNull returns IS NULL, or IS NOT NULL, of a value as a whole.
func testNull(e *expr.Expr, isNull bool) *expr.Expr {
	if e.Op == expr.OpConst {
		e = expr.Const(textIfUnknown(e.Type), e.Value)
	}
	if isNull {
		return expr.Predicate(expr.OpIsNull, e)
	}
	return expr.Predicate(expr.OpIsNotNull, e)
}

// nullTest binds IS [NOT] NULL, which holds for a row if it holds for every field.
func (l *level) nullTest(t *pg_query.NullTest) (*expr.Expr, error) {
	isNull := t.Nulltesttype == pg_query.NullTestType_IS_NULL
	arg, err := l.term(t.Arg)
	if err != nil {
		return nil, err
	}
	s := sharing{level: l}
	fields := exprsOf(arg.operands)
	if !arg.isRow && l.fieldsOf(fields[0]) != nil {
		if fields, err = l.fieldValues(s.share(arg.operands[0]).Expr); err != nil {
			return nil, err
		}
	}
	return s.around(expr.And(mapped(fields, func(e *expr.Expr) *expr.Expr { return testNull(e, isNull) })...)), nil
}

func (l *level) booleanTest(t *pg_query.BooleanTest) (*expr.Expr, error) {
	arg, err := l.condition(t.Arg, strings.ReplaceAll(t.Booltesttype.String(), "_", " "))
	if err != nil {
		return nil, err
	}
	is := func(value *expr.Expr) *expr.Expr { return expr.Predicate(expr.OpNotDistinct, arg, value) }
	switch t.Booltesttype {
	case pg_query.BoolTestType_IS_TRUE:
		return is(expr.True), nil
	case pg_query.BoolTestType_IS_NOT_TRUE:
		return not(is(expr.True)), nil
	case pg_query.BoolTestType_IS_FALSE:
		return is(expr.False), nil
	case pg_query.BoolTestType_IS_NOT_FALSE:
		return not(is(expr.False)), nil
	}
	return testNull(arg, t.Booltesttype == pg_query.BoolTestType_IS_UNKNOWN), nil
}
