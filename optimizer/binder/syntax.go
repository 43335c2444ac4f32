package binder

import (
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v6"
)

// names returns the parts of a dotted name or a list of names. A star is "*".
func names(nodes []*pg_query.Node) []string {
	parts := make([]string, len(nodes))
	for i, n := range nodes {
		if n.GetAStar() != nil {
			parts[i] = "*"
		} else {
			parts[i] = n.GetString_().GetSval()
		}
	}
	return parts
}

func lastName(nodes []*pg_query.Node) string { return nodes[len(nodes)-1].GetString_().GetSval() }

func endsInStar(nodes []*pg_query.Node) bool { return nodes[len(nodes)-1].GetAStar() != nil }

// bareName returns the name that node is, if it is a column reference of one part.
func bareName(node *pg_query.Node) (string, bool) {
	fields := node.GetColumnRef().GetFields()
	if len(fields) != 1 || endsInStar(fields) {
		return "", false
	}
	return lastName(fields), true
}

// locationOf returns where an expression begins in the text, or -1.
func locationOf(node *pg_query.Node) int32 {
	switch n := node.GetNode().(type) {
	case *pg_query.Node_AExpr:
		return leftmost(n.AExpr.Location, n.AExpr.Lexpr)
	case *pg_query.Node_BoolExpr:
		return leftmost(n.BoolExpr.Location, n.BoolExpr.Args[0])
	case *pg_query.Node_NullTest:
		return leftmost(n.NullTest.Location, n.NullTest.Arg)
	case *pg_query.Node_BooleanTest:
		return leftmost(n.BooleanTest.Location, n.BooleanTest.Arg)
	case *pg_query.Node_SubLink:
		return leftmost(n.SubLink.Location, n.SubLink.Testexpr)
	case *pg_query.Node_FuncCall:
		return leftmost(n.FuncCall.Location, n.FuncCall.Args...)
	case *pg_query.Node_TypeCast:
		return leftmost(n.TypeCast.Location, n.TypeCast.Arg)
	case *pg_query.Node_CollateClause:
		return locationOf(n.CollateClause.Arg)
	case *pg_query.Node_AIndirection:
		return locationOf(n.AIndirection.Arg)
	case *pg_query.Node_SortBy:
		return locationOf(n.SortBy.Node)
	case nil:
		return -1
	}
	m := node.ProtoReflect()
	inner := m.Get(m.WhichOneof(m.Descriptor().Oneofs().Get(0))).Message().Interface()
	if located, ok := inner.(interface{ GetLocation() int32 }); ok {
		return located.GetLocation()
	}
	return -1
}

func leftmost(location int32, nodes ...*pg_query.Node) int32 {
	for _, node := range nodes {
		if other := locationOf(node); other >= 0 && (location < 0 || other < location) {
			location = other
		}
	}
	return location
}

// unnamed is the name of a result column that nothing else names.
const unnamed = "?column?"

// nameOf returns the name of a bound item of the select list that has no alias. A name that
// is not firm, such as a type's, gives way to that of a cast or CASE around it.
func (b *binder) nameOf(node *pg_query.Node) (name string, firm bool) {
	switch n := node.GetNode().(type) {
	case *pg_query.Node_ColumnRef:
		return lastField(n.ColumnRef.Fields)
	case *pg_query.Node_AIndirection:
		if name, ok := lastField(n.AIndirection.Indirection); ok {
			return name, true
		}
		return b.nameOf(n.AIndirection.Arg)
	case *pg_query.Node_FuncCall:
		return lastName(n.FuncCall.Funcname), true
	case *pg_query.Node_AExpr:
		if n.AExpr.Kind == pg_query.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif", true
		}
	case *pg_query.Node_TypeCast:
		return b.firmNameOr(n.TypeCast.Arg, lastName(n.TypeCast.TypeName.Names))
	case *pg_query.Node_CaseExpr:
		return b.firmNameOr(n.CaseExpr.Defresult, "case")
	case *pg_query.Node_CollateClause:
		return b.nameOf(n.CollateClause.Arg)
	case *pg_query.Node_SubLink:
		return b.sublinkName(n.SubLink)
	case *pg_query.Node_GroupingFunc:
		return "grouping", true
	case *pg_query.Node_AArrayExpr:
		return "array", true
	case *pg_query.Node_RowExpr:
		return "row", true
	case *pg_query.Node_CoalesceExpr:
		return "coalesce", true
	case *pg_query.Node_MinMaxExpr:
		return minMaxName(n.MinMaxExpr), true
	case *pg_query.Node_SqlvalueFunction:
		return valueFunctionName(n.SqlvalueFunction), true
	}
	return unnamed, false
}

func lastField(nodes []*pg_query.Node) (string, bool) {
	for i := len(nodes) - 1; i >= 0; i-- {
		if s := nodes[i].GetString_(); s != nil {
			return s.Sval, true
		}
	}
	return unnamed, false
}

func (b *binder) firmNameOr(node *pg_query.Node, fallback string) (string, bool) {
	if name, firm := b.nameOf(node); firm {
		return name, true
	}
	return fallback, false
}

func (b *binder) sublinkName(link *pg_query.SubLink) (string, bool) {
	switch link.SubLinkType {
	case pg_query.SubLinkType_EXISTS_SUBLINK:
		return "exists", true
	case pg_query.SubLinkType_ARRAY_SUBLINK:
		return "array", true
	case pg_query.SubLinkType_EXPR_SUBLINK:
		return b.scalarNames[link], true
	}
	return unnamed, false
}

func minMaxName(n *pg_query.MinMaxExpr) string {
	if n.Op == pg_query.MinMaxOp_IS_GREATEST {
		return "greatest"
	}
	return "least"
}

// valueFunctionName returns the keyword, such as current_date.
func valueFunctionName(n *pg_query.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.Op.String(), "SVFOP_"), "_N"))
}
