package rules

import (
	"slices"

	"github.com/winnowdb/winnow/optimizer/constraints"
	"github.com/winnowdb/winnow/optimizer/plan"
	"github.com/winnowdb/winnow/sql/expr"
	"github.com/winnowdb/winnow/sql/function"
	"github.com/winnowdb/winnow/sql/types"
)

// normalize applies the rules for expressions to n's own, and puts its conditions in the order in which they are to run.
func (p *planner) normalize(n plan.Node) plan.Node {
	switch n := plan.MapExprs(n, p.tidy).(type) {
	case *plan.Filter:
		return filter(n.Input, p.conditions(n.Conds))
	case *plan.Join:
		j := *leftDriven(n)
		j.Conds = p.conditions(j.Conds)
		return &j
	default:
		return n
	}
}

func (p *planner) conditions(conds []*expr.Expr) []*expr.Expr {
	conds = orderConds(conds)
	for i, cond := range conds {
		conds[i] = p.try(simplifyExpressions, cond, nullSafeEquality)
	}
	return conds
}

// tidy applies the rules for expressions to all of e.
func (p *planner) tidy(e *expr.Expr) *expr.Expr { return e.Rewrite(p.tidyNode) }

func (p *planner) tidyNode(e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpColumn || e.Op == expr.OpConst {
		return e
	}
	e = p.try(foldConstants, e, p.fold)
	e = p.try(simplifyExpressions, e, p.simplify)
	e = p.try(unwrapCasts, e, p.unwrapCast)
	return p.try(factorOr, e, p.factorOr)
}

// try applies a rule that returns its argument when it has nothing to do.
func (p *planner) try(r id, e *expr.Expr, rule func(*expr.Expr) *expr.Expr) *expr.Expr {
	if !p.on(r) {
		return e
	}
	result := rule(e)
	if result != e {
		p.fire(r)
	}
	return result
}

// fold computes a node whose arguments are constants. One that fails is left as it is, to fail if a row reaches it.
func (p *planner) fold(e *expr.Expr) *expr.Expr {
	switch {
	case e.Op == expr.OpParam && e.Index < len(p.params):
		return expr.Const(e.Type, p.params[e.Index])
	case e.Op == expr.OpParam, e.Op == expr.OpSubquery, e.Op == expr.OpCall && e.Func.Volatility == function.Volatile:
		return e
	case p.config.reusable && e.Op == expr.OpCall && e.Func.Volatility == function.Stable:
		return e
	case !all(e.Args, func(arg *expr.Expr) bool { return arg.Op == expr.OpConst }):
		if constraints.IsStrict(e) && slices.ContainsFunc(e.Args, isNull) && !e.Volatile() {
			return null(e.Type)
		}
		return e
	}
	if value, err := expr.Fold(p.env, e); err == nil {
		return expr.Const(e.Type, value)
	}
	return e
}

func (p *planner) simplify(e *expr.Expr) *expr.Expr {
	switch e.Op {
	case expr.OpAnd, expr.OpOr:
		return simplifyConnective(e)
	case expr.OpNot:
		return p.simplifyNot(e)
	case expr.OpCase:
		return simplifyCase(e)
	case expr.OpCoalesce:
		return simplifyCoalesce(e)
	case expr.OpIn:
		if len(e.Args) == 2 {
			return p.simplify(expr.Predicate(expr.OpEq, e.Args...))
		}
	case expr.OpLet:
		if value := e.Args[0]; value.Op == expr.OpColumn || value.Op == expr.OpConst {
			return p.tidy(e.Args[1].Substitute(substitution{e.Col: value}))
		}
	case expr.OpTry:
		if !e.Args[0].CanFail() {
			return e.Args[0]
		}
	}
	if e.Op.IsComparison() {
		return p.simplifyComparison(e)
	}
	return e
}

func (p *planner) simplifyComparison(e *expr.Expr) *expr.Expr {
	left, right := e.Args[0], e.Args[1]
	if left.Op == expr.OpConst && right.Op != expr.OpConst {
		left, right = right, left
		e = expr.Predicate(e.Op.Commute(), left, right)
	}
	if left.Type.OID != types.OIDBool || right.Op != expr.OpConst || right.Value.Null || e.Op != expr.OpEq && e.Op != expr.OpNe {
		return e
	}
	if isConst(right, e.Op == expr.OpEq) {
		return left
	}
	return p.not(left)
}

func connect(op expr.Op, args []*expr.Expr) *expr.Expr {
	if op == expr.OpAnd {
		return expr.And(args...)
	}
	return expr.Or(args...)
}

func simplifyConnective(e *expr.Expr) *expr.Expr {
	decisive := e.Op == expr.OpOr
	var args []*expr.Expr
	for _, arg := range connect(e.Op, e.Args).Args {
		if isConst(arg, !decisive) {
			continue
		}
		if isConst(arg, decisive) && !anyVolatile(args) {
			return arg
		}
		args = append(args, arg)
	}
	if e.Op == expr.OpOr {
		args = gatherEqualities(args)
	}
	if slices.Equal(args, e.Args) {
		return e
	}
	return connect(e.Op, args)
}

// gatherEqualities turns x = 1 OR x = 2 into x IN (1, 2).
func gatherEqualities(arms []*expr.Expr) []*expr.Expr {
	if anyVolatile(arms) {
		return arms
	}
	var result []*expr.Expr
	// lists holds, by column, the place in result of its first equality and all its arguments so far.
	type list struct {
		at   int
		args []*expr.Expr
	}
	lists := map[expr.ColID]*list{}
	for _, arm := range arms {
		if arm.Op != expr.OpEq && arm.Op != expr.OpIn || arm.Args[0].Op != expr.OpColumn ||
			!all(arm.Args[1:], func(c *expr.Expr) bool { return c.Op == expr.OpConst }) {
			result = append(result, arm)
			continue
		}
		if l := lists[arm.Args[0].Col]; l != nil {
			l.args = append(l.args, arm.Args[1:]...)
			result[l.at] = expr.Predicate(expr.OpIn, slices.Clip(l.args)...)
			continue
		}
		lists[arm.Args[0].Col] = &list{len(result), slices.Clone(arm.Args)}
		result = append(result, arm)
	}
	return result
}

func (p *planner) not(e *expr.Expr) *expr.Expr { return p.simplifyNot(expr.Predicate(expr.OpNot, e)) }

func (p *planner) simplifyNot(e *expr.Expr) *expr.Expr {
	switch arg := e.Args[0]; {
	case arg.Op == expr.OpNot:
		return arg.Args[0]
	case arg.Op.IsComparison():
		return expr.Predicate(arg.Op.Negate(), arg.Args...)
	case arg.Op == expr.OpIsNull:
		return expr.Predicate(expr.OpIsNotNull, arg.Args...)
	case arg.Op == expr.OpIsNotNull:
		return expr.Predicate(expr.OpIsNull, arg.Args...)
	case arg.Op == expr.OpAnd:
		return expr.Or(mapEach(arg.Args, p.not)...)
	case arg.Op == expr.OpOr:
		return expr.And(mapEach(arg.Args, p.not)...)
	}
	return e
}

// choice returns e with only args left, or the last of them if that is all.
func choice(e *expr.Expr, args []*expr.Expr) *expr.Expr {
	switch {
	case len(args) == 1 && args[0].Type.OID == e.Type.OID:
		return args[0]
	case len(args) == 1 || len(args) == len(e.Args):
		return e
	}
	return e.WithArgs(args...)
}

func simplifyCase(e *expr.Expr) *expr.Expr {
	var args []*expr.Expr
	for i := 0; i+1 < len(e.Args); i += 2 {
		if cond := e.Args[i]; isConst(cond, true) {
			return choice(e, append(args, e.Args[i+1]))
		} else if cond.Op != expr.OpConst {
			args = append(args, cond, e.Args[i+1])
		}
	}
	return choice(e, append(args, e.Args[len(e.Args)-1]))
}

func simplifyCoalesce(e *expr.Expr) *expr.Expr {
	var args []*expr.Expr
	for _, arg := range e.Args {
		if !isNull(arg) {
			if args = append(args, arg); arg.Op == expr.OpConst {
				break
			}
		}
	}
	if args == nil {
		return null(e.Type)
	}
	return choice(e, args)
}

// nullSafeEquality turns the condition a = b OR (a IS NULL AND b IS NULL) into one that a join can
// hash on. The two differ only in being NULL or false, which a filter does not tell apart.
func nullSafeEquality(cond *expr.Expr) *expr.Expr {
	if cond.Op != expr.OpOr || len(cond.Args) != 2 || !movable(cond) {
		return cond
	}
	equal, nulls := cond.Args[0], cond.Args[1]
	if nulls.Op == expr.OpEq {
		equal, nulls = nulls, equal
	}
	if equal.Op != expr.OpEq || nulls.Op != expr.OpAnd || len(nulls.Args) != 2 {
		return cond
	}
	tests := mapEach(equal.Args, func(side *expr.Expr) *expr.Expr { return expr.Predicate(expr.OpIsNull, side) })
	if !nulls.Equal(expr.And(tests...)) && !nulls.Equal(expr.And(tests[1], tests[0])) {
		return cond
	}
	return expr.Predicate(expr.OpNotDistinct, equal.Args...)
}
