package constraints

import (
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/types"
)

// What expressions and types say by themselves, with no Set.

// IsInteger reports whether t is smallint, integer or bigint.
func IsInteger(t types.Type) bool {
	return t.OID == types.OIDInt2 || t.OID == types.OIDInt4 || t.OID == types.OIDInt8
}

// EqualIsSame reports whether equal values of t cannot be told apart. A declared scale makes that so of numerics.
func EqualIsSame(t types.Type) bool {
	return t.EqualIsSame() || t.Mod >= 0 && (t.OID == types.OIDNumeric || t.OID == types.OIDBpchar)
}

// ComparesOnly reports whether op gives the same result for any equal arguments.
func ComparesOnly(op expr.Op) bool {
	return op >= expr.OpEq && op <= expr.OpIn || op == expr.OpIsNull || op == expr.OpIsNotNull
}

// IsStrict reports whether e is NULL wherever one of its arguments is.
func IsStrict(e *expr.Expr) bool {
	return e.Op.IsComparison() || e.Op == expr.OpNot || e.Op == expr.OpCall && e.Func.Strict
}

// StrictIn returns the columns of which any one being NULL makes e NULL.
func StrictIn(e *expr.Expr) expr.ColSet {
	switch {
	case e.Op == expr.OpColumn:
		return expr.SetOf(e.Col)
	case e.Op == expr.OpIn:
		return StrictIn(e.Args[0])
	case e.Op == expr.OpAnd || e.Op == expr.OpOr:
		return combine(e.Args, StrictIn, expr.ColSet.Intersect)
	case e.Op == expr.OpLet:
		return throughLet(e, StrictIn(e.Args[1]))
	case IsStrict(e):
		return combine(e.Args, StrictIn, expr.ColSet.Union)
	}
	return expr.ColSet{}
}

// RejectedBy returns the columns of which any one being NULL keeps cond from being true.
func RejectedBy(cond *expr.Expr) expr.ColSet { return rejected(cond, true) }

// rejected returns the columns of which any one being NULL keeps cond from having that value.
func rejected(cond *expr.Expr, value bool) expr.ColSet {
	alike := func(arg *expr.Expr) expr.ColSet { return rejected(arg, value) }
	switch op := cond.Op; {
	case op == expr.OpNot:
		return rejected(cond.Args[0], !value)
	case op == expr.OpAnd && value, op == expr.OpOr && !value:
		return combine(cond.Args, alike, expr.ColSet.Union)
	case op == expr.OpAnd, op == expr.OpOr:
		return combine(cond.Args, alike, expr.ColSet.Intersect)
	case op == expr.OpIsNotNull && value, op == expr.OpIsNull && !value:
		return StrictIn(cond.Args[0])
	case op == expr.OpLet:
		return throughLet(cond, alike(cond.Args[1]))
	case op == expr.OpCoalesce && len(cond.Args) == 2 && cond.Args[1].Op == expr.OpConst && cond.Args[1].Value == types.BoolValue(!value):
		return alike(cond.Args[0])
	}
	return StrictIn(cond)
}

// throughLet replaces the column that let binds, if it is among cols, by those that make it NULL.
func throughLet(let *expr.Expr, cols expr.ColSet) expr.ColSet {
	if !cols.Has(let.Col) {
		return cols
	}
	return cols.Minus(expr.SetOf(let.Col)).Union(StrictIn(let.Args[0]))
}

func combine(args []*expr.Expr, of func(*expr.Expr) expr.ColSet, merge func(a, b expr.ColSet) expr.ColSet) expr.ColSet {
	var set expr.ColSet
	for i, arg := range args {
		if i == 0 {
			set = of(arg)
		} else {
			set = merge(set, of(arg))
		}
	}
	return set
}
