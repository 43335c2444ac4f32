package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// A rewrite may spare an expression rows, but never shows it a row on which it would not have
// run and could fail, and never changes how often something volatile runs. This file says what can.

// mayFail reports whether e can raise an error on one row that it would not on another. A subquery
// with no arguments does not count, since it is the same for every row; nor does the overflow of
// numeric, which takes more than 131,000 digits.
func mayFail(e *expr.Expr) bool {
	switch {
	case e.Op == expr.OpTry:
		return false
	case isCorrelated(e), e.CallCanFail() && !isUnboundedArithmetic(e):
		return true
	}
	return slices.ContainsFunc(e.Args, mayFail)
}

func isUnboundedArithmetic(call *expr.Expr) bool {
	if call.Type != types.Numeric {
		return false
	}
	if call.Func.Kind == function.Cast {
		return constraints.IsInteger(call.Args[0].Type)
	}
	if call.Func.Kind != function.Operator {
		return false
	}
	if call.Func.Name == "/" {
		divisor := call.Args[1]
		return divisor.Op == expr.OpConst && divisor.Value.Decimal().Cmp(types.NewDecimal(0, 0)) != 0
	}
	return slices.Contains([]string{"+", "-", "*"}, call.Func.Name)
}

func isCorrelated(e *expr.Expr) bool { return e.Op == expr.OpSubquery && len(e.Args) > 0 }

// movable reports whether e may be evaluated on any rows, any number of times.
func movable(e *expr.Expr) bool { return !mayFail(e) && !e.Volatile() }

// copyable reports whether e may be evaluated again on the same rows, at no great cost.
func copyable(e *expr.Expr) bool { return !e.Volatile() && !e.Any(isCorrelated) }

func all[T any](s []T, test func(T) bool) bool {
	return !slices.ContainsFunc(s, func(v T) bool { return !test(v) })
}

func anyVolatile(es []*expr.Expr) bool { return slices.ContainsFunc(es, (*expr.Expr).Volatile) }

// anyExpr reports whether test holds for one of n's own expressions.
func anyExpr(n plan.Node, test func(*expr.Expr) bool) bool {
	found := false
	plan.VisitExprs(n, func(e *expr.Expr) { found = found || test(e) })
	return found
}

// anyNode reports whether test holds for n or a node below it, subqueries aside.
func anyNode(n plan.Node, test func(plan.Node) bool) bool {
	return test(n) || slices.ContainsFunc(n.Inputs(), func(in plan.Node) bool { return anyNode(in, test) })
}

// volatileHere reports whether n itself calls something volatile, so that it must see exactly the rows it does.
func volatileHere(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.ProjectSet:
		if slices.ContainsFunc(n.Calls, func(c plan.SetCall) bool { return c.Func.Volatility == function.Volatile }) {
			return true
		}
	case *plan.Apply:
		if plan.Volatile(n.Right) {
			return true
		}
	}
	return anyExpr(n, (*expr.Expr).Volatile)
}

// failsHere reports whether n itself may fail on rows that it was not meant to see.
func failsHere(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Join:
		if n.Kind == plan.SingleJoin {
			return true
		}
	case *plan.Apply, *plan.ProjectSet:
		return true
	case *plan.Aggregate:
		if slices.ContainsFunc(n.Calls, aggregateMayFail) {
			return true
		}
	}
	return anyExpr(n, mayFail)
}

// aggregateMayFail leaves out the sums of integers and numerics, which no table is large enough to overflow.
func aggregateMayFail(call plan.AggregateCall) bool {
	exact := constraints.IsInteger(call.Func.Result) || call.Func.Result.OID == types.OIDNumeric
	return call.Func.CanFail && (!exact || call.Func.OrderedSet)
}

// blindTo reports whether e gives the same result for any equal values of cols, as it would not for 1.0 and 1.00 cast to text.
func blindTo(e *expr.Expr, cols expr.ColSet) bool {
	if e.Op == expr.OpColumn {
		return !cols.Has(e.Col) || constraints.EqualIsSame(e.Type)
	}
	compares := constraints.ComparesOnly(e.Op)
	return all(e.Args, func(arg *expr.Expr) bool { return compares && arg.Op == expr.OpColumn || blindTo(arg, cols) })
}

// orderConds returns the distinct conjuncts of conds: those that cannot fail, and then the rest as they were.
func orderConds(conds ...[]*expr.Expr) []*expr.Expr {
	var safe, rest []*expr.Expr
	var seen exprSet
	for _, cond := range slices.Concat(conds...) {
		for _, c := range expr.Conjuncts(cond) {
			switch {
			case isConst(c, true):
			case c.Volatile():
				rest = append(rest, c)
			case !seen.add(c):
			case c.CanFail():
				rest = append(rest, c)
			default:
				safe = append(safe, c)
			}
		}
	}
	// A trial of a condition is of no use beside the condition itself.
	safe = slices.DeleteFunc(safe, func(c *expr.Expr) bool { return c.Op == expr.OpTry && seen.has(c.Args[0]) })
	return append(safe, rest...)
}

// trial returns a condition that cannot fail and passes every row that cond does, or fails on.
func trial(cond *expr.Expr) *expr.Expr {
	if !cond.CanFail() {
		return cond
	}
	return expr.Predicate(expr.OpTry, cond)
}

// exprSet is a set of trees. The zero value is empty.
type exprSet struct{ byHash map[uint64][]*expr.Expr }

func (s *exprSet) has(e *expr.Expr) bool { return slices.ContainsFunc(s.byHash[e.Hash()], e.Equal) }

// add puts e in s, and reports whether it is new.
func (s *exprSet) add(e *expr.Expr) bool {
	hash := e.Hash()
	if slices.ContainsFunc(s.byHash[hash], e.Equal) {
		return false
	}
	if s.byHash == nil {
		s.byHash = map[uint64][]*expr.Expr{}
	}
	s.byHash[hash] = append(s.byHash[hash], e)
	return true
}
