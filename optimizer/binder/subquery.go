package binder

import (
	pg_query "github.com/pganalyze/pg_query_go/v6"

	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/pgerror"
	"github.com/winnowdb/winnow/sql/types"
)

// subquery is a query within an expression, while that is being built.
type subquery struct {
	result
	outer  *level
	passed *closure
	// source is the expression as written, and volatileBefore is binder.volatileCalls at its start.
	source         *pg_query.Node
	volatileBefore int
}

func (l *level) newSubquery(source *pg_query.Node) *subquery {
	return &subquery{outer: l, passed: &closure{}, source: source, volatileBefore: l.volatileCalls}
}

// bindSubquery binds the query of link, which is source or a part of it.
func (l *level) bindSubquery(source *pg_query.Node, link *pg_query.SubLink) (s *subquery, err error) {
	if l.clause == inExecute {
		return nil, errorAt(link.Location, pgerror.FeatureNotSupported, "cannot use subquery in EXECUTE parameter")
	}
	defer l.barrier(true, "a subquery")()
	s = l.newSubquery(source)
	inner := l.child()
	inner.boundary = s.passed
	s.result, err = inner.statement(link.Subselect)
	return s, err
}

// finish returns the expression that runs sub, whose kind and result or test are set.
func (s *subquery) finish(sub *plan.Subquery, t types.Type) *expr.Expr {
	b := s.outer.binder
	sub.Serial, sub.Root, sub.Params = b.meta.NewSerial(), s.node, s.passed.params
	sub.HasVolatile = b.volatileCalls > s.volatileBefore
	b.sources[sub] = s.source
	return &expr.Expr{Op: expr.OpSubquery, Type: t, Args: s.passed.args, Sub: sub}
}

func (s *subquery) scalar() *expr.Expr {
	value := s.columns[0].value
	return s.finish(&plan.Subquery{Kind: plan.ScalarSubquery, Result: value.Col}, value.Type)
}

// quantified returns whether test holds for any row, or for all.
func (s *subquery) quantified(test *expr.Expr, all bool) *expr.Expr {
	if !all {
		return s.finish(&plan.Subquery{Kind: plan.AnySubquery, Test: test}, types.Bool)
	}
	if test.Op.IsComparison() {
		return not(s.quantified(expr.Predicate(test.Op.Negate(), test.Args...), false))
	}
	return not(s.quantified(not(test), false))
}

// take returns what stands within the subquery for an operand outside it. One of type
// unknown is a literal or a parameter of the statement, and stands for itself.
func (s *subquery) take(o operand) operand {
	if isUnknown(o.Type) {
		return o
	}
	return operand{s.passed.add(s.outer, o.Expr), o.node}
}

func (l *level) sublink(node *pg_query.Node) (*expr.Expr, error) {
	link := node.GetSubLink()
	s, err := l.bindSubquery(node, link)
	if err != nil {
		return nil, err
	}
	switch link.SubLinkType {
	case pg_query.SubLinkType_EXISTS_SUBLINK:
		return s.finish(&plan.Subquery{Kind: plan.ExistsSubquery}, types.Bool), nil
	case pg_query.SubLinkType_ANY_SUBLINK, pg_query.SubLinkType_ALL_SUBLINK:
		op := "="
		if len(link.OperName) > 0 {
			if op, err = l.builtinName(link.OperName, link.Location); err != nil {
				return nil, err
			}
		}
		test, err := s.compareWith(op, link.Testexpr, link.Location)
		if err != nil {
			return nil, err
		}
		return s.quantified(test, link.SubLinkType == pg_query.SubLinkType_ALL_SUBLINK), nil
	}
	if len(s.columns) != 1 {
		return nil, errorAt(link.Location, pgerror.SyntaxError, "subquery must return only one column")
	}
	if link.SubLinkType == pg_query.SubLinkType_ARRAY_SUBLINK {
		return s.array()
	}
	l.scalarNames[link] = s.columns[0].name
	return s.scalar(), nil
}

// compareWith binds the value or row to the left of the subquery, and compares it with the subquery's row.
func (s *subquery) compareWith(op string, node *pg_query.Node, location int32) (*expr.Expr, error) {
	l := s.outer
	// A volatile call on the left is made once, outside.
	before := l.volatileCalls
	left, err := l.term(node)
	s.volatileBefore += l.volatileCalls - before
	switch {
	case err != nil:
		return nil, err
	case len(left.operands) < len(s.columns):
		return nil, errorAt(location, pgerror.SyntaxError, "subquery has too many columns")
	case len(left.operands) > len(s.columns):
		return nil, errorAt(location, pgerror.SyntaxError, "subquery has too few columns")
	}
	lefts, rights := make([]operand, len(s.columns)), make([]operand, len(s.columns))
	for i, c := range s.columns {
		lefts[i], rights[i] = s.take(left.operands[i]), c.operand()
	}
	return l.compareRows(op, lefts, rights, location)
}

// rowSubquery binds (a, b) op (SELECT ...): the comparison on the only row, or NULL if there is none.
func (l *level) rowSubquery(op string, e *pg_query.A_Expr) (*expr.Expr, error) {
	s, err := l.bindSubquery(&pg_query.Node{Node: &pg_query.Node_AExpr{AExpr: e}}, e.Rexpr.GetSubLink())
	if err != nil {
		return nil, err
	}
	test, err := s.compareWith(op, e.Lexpr, e.Location)
	if err != nil {
		return nil, err
	}
	s.result = l.project(s.node, []column{{name: unnamed, value: test}})
	return s.scalar(), nil
}

// array returns ARRAY(subquery): array_agg in the subquery's order, and an empty array for no rows.
func (s *subquery) array() (*expr.Expr, error) {
	l, element := s.outer, s.columns[0].value
	m, err := function.Resolve("array_agg", []types.Type{element.Type})
	if err != nil {
		return nil, err
	}
	agg := l.newColumn("", "array_agg", m.Result)
	call := plan.AggregateCall{Col: agg.Col, Func: m.Func, Args: []*expr.Expr{element}, Order: s.order}
	t := m.Result
	t.Mod = element.Type.Mod
	value := &expr.Expr{Op: expr.OpCoalesce, Type: t, Args: []*expr.Expr{agg, arrayConst(t)}}
	s.result = l.project(&plan.Aggregate{Input: s.node, Calls: []plan.AggregateCall{call}}, []column{{name: "array", value: value}})
	return s.scalar(), nil
}
